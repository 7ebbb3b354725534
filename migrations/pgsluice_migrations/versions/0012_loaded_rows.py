"""What `mine` needs to replace one file's rows, and to tell its own choices from the user's."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql as pg

revision = "0012"
down_revision = "0011"

_SCHEMA = "sluice_internal"


def upgrade() -> None:
    op.add_column("loaded_table", sa.Column("compared_by", sa.Text), schema=_SCHEMA)
    op.add_column("loaded_file", sa.Column("path", sa.Text), schema=_SCHEMA)
    op.add_column("loaded_file", sa.Column("number", sa.Integer), schema=_SCHEMA)
    op.create_table(
        "superseded_row",
        sa.Column("table_id", pg.REGCLASS, nullable=False),
        sa.Column("file", sa.Integer, nullable=False),
        sa.Column("later_file", sa.Integer, nullable=False),
        sa.Column("content", pg.JSONB, nullable=False),
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        schema=_SCHEMA,
    )
    job = sa.ForeignKey(f"{_SCHEMA}.job.id", ondelete="CASCADE")
    op.create_table(
        "guess",
        sa.Column("job_id", sa.Integer, job, primary_key=True, autoincrement=False),
        sa.Column("options", pg.JSONB, nullable=False),
        schema=_SCHEMA,
    )
