"""Families of insights, declines and timelines."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    # Stored trends take their texts from their patterns. Those whose pattern has gone were hidden already.
    op.execute(
        """
        ALTER TABLE sluice_internal.insight ADD family integer, ADD quantity_matters boolean;
        ALTER TABLE sluice_internal.trend ALTER pattern_id DROP NOT NULL,
            ADD support_now float8, ADD pattern text, ADD items text[], ADD terms text[];
        UPDATE sluice_internal.trend t SET pattern = p.pattern, items = p.items, terms = p.terms
        FROM sluice_internal.pattern p WHERE p.id = t.pattern_id;
        DELETE FROM sluice_internal.trend WHERE items IS NULL;
        ALTER TABLE sluice_internal.trend ALTER pattern SET NOT NULL, ALTER items SET NOT NULL;
        CREATE TABLE sluice_internal.decline (LIKE sluice_internal.trend, PRIMARY KEY (set_id, rank));
        CREATE TABLE sluice_internal.period (
            set_id integer, position integer, start timestamptz, start_number float8, baskets bigint NOT NULL,
            PRIMARY KEY (set_id, position)
        );
        CREATE TABLE sluice_internal.timeline (
            id bigint PRIMARY KEY, set_id integer NOT NULL, key text NOT NULL, pattern_id bigint,
            pattern text NOT NULL, items text[] NOT NULL, terms text[], counts bigint[] NOT NULL
        ) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05);
        CREATE INDEX timeline_set ON sluice_internal.timeline (set_id)
        """
    )
