"""All findings lie in one table, with ids that last, events, and the alerts that wait to be sent."""

from alembic import op

revision = "0011"
down_revision = "0010"

# What the views of each type showed. The job's next run gives them their keys and their full sentences.
INSIGHTS = """
    SELECT i.*, x.items AS antecedent_items, x.terms AS antecedent_terms, y.items AS consequent_items,
        y.terms AS consequent_terms, x.length AS antecedent_length,
        whole / unit AS count, a / unit AS antecedent_count,
        b / unit AS consequent_count, e AS expected_count, whole / (unit * baskets) AS support,
        whole / a AS confidence, whole / unit / e AS lift, (whole / unit - e) / baskets AS leverage,
        (a / unit - e) / nullif((a - whole) / unit, 0) AS conviction,
        ARRAY(SELECT DISTINCT unnest(x.items || y.items) COLLATE "C" ORDER BY 1) AS items
    FROM (
        SELECT i.set_id, i.rank, i.family, i.p_value, i.quantity_matters, i.rule_id, r.pattern_id,
            r.antecedent_id, r.consequent_id, x.pattern AS antecedent, y.pattern AS consequent,
            s.unit::float8, p.count AS whole,
            x.count + coalesce(k.antecedent_offset[place], 0) AS a,
            y.count + coalesce(k.consequent_offset[place], 0) AS b,
            s.baskets - coalesce(k.baskets_before[place], 0) AS baskets,
            nullif(k.overlap[place], 0) AS overlap, p.value, p.since, p.since_number,
            NULL::bigint AS antecedent_cluster, NULL::bigint AS consequent_cluster
        FROM insight i JOIN rule r ON r.id = i.rule_id AND r.antecedent_cluster IS NULL
        JOIN result_set s ON s.id = r.set_id JOIN pattern p ON p.id = r.pattern_id
        JOIN pattern x ON x.id = r.antecedent_id JOIN pattern y ON y.id = r.consequent_id
        LEFT JOIN rule_pack k ON k.id = r.slot / 32, LATERAL (SELECT r.slot % 32 + 1 AS place) place
        UNION ALL
        SELECT i.set_id, i.rank, i.family, i.p_value, false, r.id, r.pattern_id, x.id, y.id,
            i.antecedent, i.consequent, 1, i.count, i.antecedent_count, i.consequent_count, i.baskets,
            NULL, NULL, NULL, NULL, x.cluster_id, coalesce(r.consequent_cluster, y.cluster_id)
        FROM graph_insight i JOIN pattern x ON x.id = i.antecedent_id JOIN pattern y ON y.id = i.consequent_id
        LEFT JOIN rule r ON r.id = i.rule_id
    ) i JOIN pattern x ON x.id = i.antecedent_id JOIN pattern y ON y.id = i.consequent_id,
    LATERAL (SELECT coalesce(overlap, (a / unit) * (b / unit)) / baskets AS e) e
"""
DIFFERENCES = (
    "SELECT *, count / baskets AS support, rest_count / rest_baskets AS rest_support FROM difference"
)
FINDINGS = {
    "insight": (INSIGHTS, "NULL", "antecedent || ' goes with ' || consequent || '.'"),
    "trend": ("TABLE trend", "NULL", "pattern || ' has become more common.'"),
    "decline": ("TABLE decline", "NULL", "pattern || ' has become less common.'"),
    "difference": (DIFFERENCES, "segment", "pattern || ' sets ' || segment || ' apart.'"),
}
# A graph pattern went by its text.
IDENTITIES = """
    SELECT f.id, j.name, f.type, f.segment, coalesce(j.fold_items, false), CASE
        WHEN j.kind <> 'graph' THEN f.items
        WHEN f.type <> 'insight' THEN ARRAY[f.facts ->> 'pattern']
        ELSE ARRAY(SELECT string_agg(f.facts ->> side, '; ' ORDER BY f.facts ->> side COLLATE "C")
                   FROM unnest('{antecedent,consequent}'::text[]) side) END
    FROM sluice_internal.finding f JOIN sluice_internal.result_set s ON s.id = f.set_id
    JOIN sluice_internal.job j ON j.id = s.job_id
"""


def upgrade() -> None:
    moves = "".join(
        f"""INSERT INTO finding SELECT nextval('result_id'), set_id, '', '{type_}', {segment}, items, rank,
            {headline}, row_to_json(f), 0 FROM ({rows}) f;"""
        for type_, (rows, segment, headline) in FINDINGS.items()
    )
    op.execute(
        f"""
        SET LOCAL search_path = pg_catalog, sluice_internal, pg_temp; SET LOCAL extra_float_digits = 3;
        CREATE TABLE sluice_internal.finding (
            id bigint PRIMARY KEY, set_id integer NOT NULL, key text NOT NULL, type text NOT NULL,
            segment text, items text[] NOT NULL, rank integer NOT NULL, headline text NOT NULL,
            facts json NOT NULL, finding_id bigint NOT NULL
        ) WITH (fillfactor = 45, autovacuum_vacuum_scale_factor = 0.05);
        CREATE INDEX finding_set ON finding (set_id);
        {moves}
        ALTER TABLE period DROP CONSTRAINT period_pkey,
            ADD id bigint PRIMARY KEY DEFAULT nextval('result_id');
        ALTER TABLE period ALTER id DROP DEFAULT;
        CREATE INDEX period_set ON period (set_id);
        ALTER TABLE timeline DROP pattern_id;
        ALTER TABLE job_state ADD findings_at timestamptz, ADD changed_at timestamptz;
        ALTER TABLE result_set ADD return_baskets bigint, ADD partner_baskets bigint,
            ADD oldest_time timestamptz, ADD newest_time timestamptz,
            ADD oldest_time_number float8, ADD newest_time_number float8;
        UPDATE result_set SET partner_baskets = t.baskets FROM partner_total t WHERE t.set_id = id;
        DROP TABLE insight, graph_insight, trend, decline, difference, partner_total;
        SET LOCAL search_path = pg_catalog, pg_temp
        """
    )
    op.execute(
        """
        CREATE TABLE sluice_internal.finding_seen (
            set_id integer, finding_id bigint, at timestamptz NOT NULL, PRIMARY KEY (set_id, finding_id));
        CREATE TABLE sluice_internal.ledger (set_id integer PRIMARY KEY, state text NOT NULL);
        CREATE TABLE sluice_internal.finding_event (
            id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, set_id integer NOT NULL,
            happened_at timestamptz NOT NULL, finding_id bigint NOT NULL, type text NOT NULL,
            items text[] NOT NULL, event text NOT NULL, headline text NOT NULL, weight float8 NOT NULL);
        CREATE INDEX finding_event_set ON sluice_internal.finding_event (set_id, happened_at);
        CREATE TABLE sluice_internal.receiver (digest bytea PRIMARY KEY, seen_at timestamptz NOT NULL);
        CREATE TABLE sluice_internal.alert (
            id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, receiver bytea NOT NULL,
            job text NOT NULL, about text NOT NULL, body text NOT NULL);
        CREATE INDEX alert_receiver ON sluice_internal.alert (receiver, id)
        """
    )
    if rows := op.get_bind().exec_driver_sql(IDENTITIES).fetchall():
        from pgsluice_miners.news import finding_id

        op.get_bind().exec_driver_sql(
            "UPDATE sluice_internal.finding SET finding_id = u.finding_id "
            "FROM unnest(%s::bigint[], %s::bigint[]) u (id, finding_id) WHERE finding.id = u.id",
            ([row[0] for row in rows], [finding_id(*row[1:]) for row in rows]),
        )
        op.execute(
            "INSERT INTO sluice_internal.finding_seen "
            "SELECT DISTINCT set_id, finding_id, now() FROM sluice_internal.finding"
        )
