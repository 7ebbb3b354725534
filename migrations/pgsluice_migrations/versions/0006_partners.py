"""Each item's partners."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute(
        """
        CREATE TABLE sluice_internal.partner (
            id bigint PRIMARY KEY, set_id integer NOT NULL, count bigint NOT NULL, digest bigint NOT NULL,
            partner_ids bigint[] NOT NULL, counts integer[] NOT NULL, weights integer[] NOT NULL
        ) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05);
        CREATE INDEX partner_set ON sluice_internal.partner (set_id);
        CREATE TABLE sluice_internal.partner_total (set_id integer PRIMARY KEY, baskets bigint NOT NULL)
        """
    )
    # The next run is to find the partners, even if no basket has changed.
    op.execute("UPDATE sluice_internal.job_state SET findings_due_at = now() WHERE checked_at IS NOT NULL")
