"""Families of insights, declines and timelines."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
