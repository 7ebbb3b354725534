"""The long-running server: its scheduler and its metrics."""
