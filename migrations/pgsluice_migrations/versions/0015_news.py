"""Findings that last, their events, and the alerts that wait to be sent."""

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    """Only functions and views change."""
