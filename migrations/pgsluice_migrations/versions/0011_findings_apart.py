"""Findings have counts of their own, and a job counts the baskets that hold only returns."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_SCHEMA = "sluice_internal"


def upgrade() -> None:
    op.add_column("result_set", sa.Column("return_baskets", sa.BigInteger), schema=_SCHEMA)
    op.add_column("job_state", sa.Column("findings_at", sa.DateTime(timezone=True)), schema=_SCHEMA)
