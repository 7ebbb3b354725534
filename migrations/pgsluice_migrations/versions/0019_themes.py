"""The themes of texts."""

from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.execute("ALTER TABLE sluice_internal.job ADD theme_count integer")
