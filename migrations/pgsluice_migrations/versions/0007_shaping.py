"""Options that shape the question, segments, values and shards."""

from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.execute(
        """
        ALTER TABLE sluice_internal.job
            ADD category_column text, ADD attribute_column text, ADD fold_items boolean, ADD targets text[],
            ADD value_column text, ADD max_age text, ADD segment_column text,
            ADD language text, ADD content_words boolean, ADD ignore_fields text[], ADD shards integer;
        ALTER TABLE sluice_internal.job_state
            ADD snapshot_parts bytea[] NOT NULL DEFAULT '{}', ADD shard_facts jsonb;
        CREATE TABLE sluice_internal.snapshot_part (
            job_id integer REFERENCES sluice_internal.job ON DELETE CASCADE, name bytea, piece integer,
            data bytea NOT NULL, PRIMARY KEY (job_id, name, piece)
        ) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1);
        ALTER TABLE sluice_internal.snapshot_part ALTER data SET STORAGE EXTERNAL;
        ALTER TABLE sluice_internal.result_set
            ADD window_start timestamptz, ADD window_start_number float8, ADD window_moves_at timestamptz,
            ADD spellings jsonb;
        ALTER TABLE sluice_internal.item ADD value float8;
        ALTER TABLE sluice_internal.pattern ADD value float8, ADD is_closed boolean, ADD is_maximal boolean;
        CREATE TABLE sluice_internal.difference (
            set_id integer, rank integer, segment text NOT NULL, pattern text NOT NULL, items text[] NOT NULL,
            terms text[], count float8 NOT NULL, rest_count float8 NOT NULL, p_value float8 NOT NULL,
            baskets bigint NOT NULL, rest_baskets bigint NOT NULL, PRIMARY KEY (set_id, rank)
        )
        """
    )
    for table in ("pattern", "rule"):
        op.execute(
            f"""
            CREATE TABLE sluice_internal.segment_{table} (
                LIKE sluice_internal.{table} INCLUDING DEFAULTS, PRIMARY KEY (id)
            ) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05);
            CREATE INDEX segment_{table}_set ON sluice_internal.segment_{table} (set_id)
            """
        )
    # A paused job may never run again. The patterns that are one item longer tell what is closed or maximal.
    op.execute(
        """
        WITH part AS (
            SELECT set_id, items[: n - 1] || items[n + 1 :] AS items, count, baskets_before,
                coalesce(terms[: n - 1] || terms[n + 1 :], '{}') AS terms
            FROM sluice_internal.pattern, generate_series(1, length) n WHERE items IS NOT NULL
        ), found AS (
            SELECT p.id, count(part.set_id) = 0 AS is_maximal,
                bool_or(part.count = p.count AND part.baskets_before = p.baskets_before)
                    IS NOT TRUE AS is_closed
            FROM sluice_internal.pattern p LEFT JOIN part
                ON (part.set_id, part.items, part.terms) = (p.set_id, p.items, coalesce(p.terms, '{}'))
            WHERE p.items IS NOT NULL GROUP BY p.id
        )
        UPDATE sluice_internal.pattern p SET is_closed = found.is_closed, is_maximal = found.is_maximal
        FROM found WHERE found.id = p.id
        """
    )
