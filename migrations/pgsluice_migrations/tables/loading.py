"""What `load` remembers."""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.tables.parts import TIME, key, metadata, required

# The tables that `load` made, and the files in each table. A regclass, unlike an oid, survives a restore.
sa.Table("loaded_table", metadata, key("table_id", pg.REGCLASS))

sa.Table(
    "loaded_file",
    metadata,
    key("table_id", pg.REGCLASS),
    key("digest", sa.Text),
    required("name", sa.Text),
    required("row_count", sa.BigInteger),
    required("loaded_at", TIME, "now()"),
)
