"""The phrases of texts' patterns, and the time that a job's baskets span."""

from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE sluice_internal.result_set ADD oldest_time timestamptz, ADD newest_time timestamptz,
            ADD oldest_time_number double precision, ADD newest_time_number double precision;
        CREATE TABLE sluice_internal.phrase (
            id bigint PRIMARY KEY, set_id integer NOT NULL, pattern text NOT NULL, phrase text NOT NULL
        );
        CREATE INDEX phrase_set ON sluice_internal.phrase (set_id)
        """
    )
