"""Each item's partners."""
