"""What the commands and the demo print."""
