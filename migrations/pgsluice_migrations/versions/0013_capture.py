"""Locks and a session's memory move to where no other role can reach them, and a crash leaves a trace."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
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
        ALTER TABLE sluice_internal.run ADD asked_at timestamptz NOT NULL DEFAULT now()
        """
    )
