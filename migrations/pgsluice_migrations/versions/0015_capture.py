"""Locks move to where no other role can reach them, a crash leaves a trace, and jobs join other tables.

This holds up writers, so it comes after all that rewrites stored results.
"""

from alembic import context, op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    if left_over := context.config.attributes.get("old_triggers"):
        op.execute(left_over)
    op.execute(
        """
        CREATE SEQUENCE sluice_internal.last_entry MINVALUE -9223372036854775808;
        CREATE SEQUENCE sluice_internal.last_write MINVALUE -9223372036854775808;
        CREATE TABLE sluice_internal.lease (job_id integer PRIMARY KEY);
        INSERT INTO sluice_internal.lease SELECT id FROM sluice_internal.job;
        CREATE TABLE sluice_internal.delivery (id integer PRIMARY KEY);
        CREATE UNLOGGED TABLE sluice_internal.uptime (since timestamptz NOT NULL);
        INSERT INTO sluice_internal.uptime VALUES (now());
        ALTER TABLE sluice_internal.capture ADD key_columns text[];
        ALTER TABLE sluice_internal.capture RENAME seal TO checksum;
        DROP TABLE sluice_internal.pulse;
        CREATE TABLE sluice_internal.heartbeat (job_id integer PRIMARY KEY, at timestamptz NOT NULL);
        ALTER TABLE sluice_internal.job_state DROP needs_reread;
        ALTER TABLE sluice_internal.job ADD changed_at timestamptz NOT NULL DEFAULT now();
        ALTER TABLE sluice_internal.run ADD asked_at timestamptz NOT NULL DEFAULT now();

        ALTER TABLE sluice_internal.job ADD joins jsonb;
        ALTER TABLE sluice_internal.change ADD route smallint NOT NULL DEFAULT 0;
        ALTER TABLE sluice_internal.subscription ADD route smallint NOT NULL DEFAULT 0,
            DROP CONSTRAINT subscription_pkey, ADD PRIMARY KEY (job_id, relation, route);
        ALTER TABLE sluice_internal.subscription ALTER route DROP DEFAULT
        """
    )
