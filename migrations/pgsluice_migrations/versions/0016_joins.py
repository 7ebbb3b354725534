"""Columns of other tables."""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE sluice_internal.job ADD joins jsonb;
        ALTER TABLE sluice_internal.change ADD route smallint NOT NULL DEFAULT 0;
        ALTER TABLE sluice_internal.subscription ADD route smallint NOT NULL DEFAULT 0,
            DROP CONSTRAINT subscription_pkey, ADD PRIMARY KEY (job_id, relation, route);
        ALTER TABLE sluice_internal.subscription ALTER route DROP DEFAULT
        """
    )
