"""What read rights are granted on. See `sql/65_readable.sql`."""

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

from pgsluice_migrations.tables.parts import metadata, of_job, required

sa.Sequence("every_job", metadata=metadata, schema=metadata.schema)

# A job gets its gate when it is first granted.
sa.Table("gate", metadata, of_job(primary_key=True), required("sequence", pg.REGCLASS))
