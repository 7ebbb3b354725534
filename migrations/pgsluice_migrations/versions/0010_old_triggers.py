"""The triggers and the two sequences that each job had of its own go.

This locks the user's tables until the upgrade commits, so it is left to revision 0015.
"""

from alembic import context

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    context.config.attributes["old_triggers"] = r"""
        DO $$
        DECLARE
            old record;
        BEGIN
            FOR old IN SELECT oid::regprocedure AS name FROM pg_proc
                       WHERE pronamespace = 'sluice_internal'::regnamespace AND proname ~ '^capture_' LOOP
                EXECUTE 'DROP FUNCTION ' || old.name || ' CASCADE';
            END LOOP;
            INSERT INTO sluice_internal.change SELECT job_id FROM sluice_internal.job_state
            WHERE pg_sequence_last_value(to_regclass('sluice_internal.skipped_' || job_id)) <> skips_seen;
            UPDATE sluice_internal.job_state SET skips_seen = 0;
            FOR old IN SELECT oid::regclass AS name FROM pg_class
                       WHERE relnamespace = 'sluice_internal'::regnamespace
                         AND relname ~ '^(queued|skipped)_\d+$' LOOP
                EXECUTE 'DROP SEQUENCE ' || old.name;
            END LOOP;
        END $$
        """
