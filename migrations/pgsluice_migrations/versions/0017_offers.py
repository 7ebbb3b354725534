"""Customers, and what to offer them."""

from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.execute("ALTER TABLE sluice_internal.job ADD customer_column text, ADD available_column text")
