"""What `load` and `mine` remember."""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.tables.parts import TIME, key, metadata, of_job, required

# The tables that `load` made, and the files in each table. A regclass, unlike an oid, survives a restore.
sa.Table(
    "loaded_table",
    metadata,
    key("table_id", pg.REGCLASS),
    # The columns by which `mine` last looked for baskets that two files hold.
    sa.Column("compared_by", sa.Text),
)

sa.Table(
    "loaded_file",
    metadata,
    key("table_id", pg.REGCLASS),
    key("digest", sa.Text),
    required("name", sa.Text),
    required("row_count", sa.BigInteger),
    required("loaded_at", TIME, "now()"),
    sa.Column("path", sa.Text),
    # What its rows have in the table's column `sluice_file`, if they have anything.
    sa.Column("number", sa.Integer),
)

# The rows of baskets that a later file holds too. They go back if that file changes.
sa.Table(
    "superseded_row",
    metadata,
    required("table_id", pg.REGCLASS),
    required("file", sa.Integer),
    required("later_file", sa.Integer),
    required("content", pg.JSONB),
    sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
)

# The options that `mine` chose for a job. One that has another value by now, or is not here, is the user's.
sa.Table("guess", metadata, of_job(primary_key=True, autoincrement=False), required("options", pg.JSONB))
