"""Bundles, follow-ups, and quantities in plain ranges."""

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    """Only functions and views change."""
