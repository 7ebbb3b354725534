"""Columns of other tables."""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.execute("ALTER TABLE sluice_internal.job ADD joins jsonb")
