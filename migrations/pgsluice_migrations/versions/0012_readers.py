"""Read rights by job, and nothing about one row for readers."""

from alembic import op

revision = "0012"
down_revision = "0011"

_RETYPE = """
    SELECT concat('ALTER TABLE sluice_internal.', relname, ' ALTER ', quote_ident(attname),
                  ' TYPE ', format_type(atttypid, atttypmod))
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
    WHERE relnamespace = 'sluice_internal'::regnamespace AND attnum > 0 AND NOT attisdropped AND relkind = 'r'
      AND (relname = 'result_set' OR c.oid IN (SELECT attrelid FROM pg_attribute WHERE attname = 'set_id'))
      AND atttypid <> ALL ('{int4,int8,bool}'::regtype[])
"""


def upgrade() -> None:
    op.execute(
        """
        CREATE SEQUENCE sluice_internal.every_job;
        CREATE TABLE sluice_internal.gate (
            job_id integer PRIMARY KEY REFERENCES sluice_internal.job ON DELETE CASCADE,
            sequence regclass NOT NULL
        );
        ALTER TABLE sluice_internal.job ADD keep_names boolean;
        ALTER TABLE sluice_internal.run ADD error_detail text;
        UPDATE sluice_internal.run SET error_detail = error WHERE error IS NOT NULL
        """
    )
    # Giving a column its own type drops its statistics, which readers could probe, and rewrites nothing.
    for (statement,) in op.get_bind().exec_driver_sql(_RETYPE).fetchall():
        op.execute(statement)
    # Any other message may quote a row.
    for table in ("run", "job_state"):
        op.execute(
            f"UPDATE sluice_internal.{table} SET error = 'the run failed: see error_detail in sluice.runs' "
            "WHERE error !~ '^((the|its) process |there are more patterns and rules )'"
        )
