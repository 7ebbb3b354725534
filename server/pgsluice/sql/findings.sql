-- job: What the screen of findings says of a job.
SELECT kind, coalesce(to_regclass(source)::text, source) AS source, baskets, graph_format,
    item_column, attribute_column IS NOT NULL AS has_attributes, min_confidence,
    max_consequent, targets, (SELECT sum(count) FROM sluice.items WHERE job = %(job)s) AS lines,
    (SELECT count(*) FROM sluice.items WHERE job = %(job)s) AS items
FROM sluice.jobs WHERE job = %(job)s

-- items: The commonest items.
SELECT label, support FROM sluice.items WHERE job = %(job)s ORDER BY count DESC, item LIMIT %(most)s

-- findings: Those of one type. The best of each family or segment come first, so that none fills the screen.
SELECT headline, items, count(*) OVER () AS total
FROM sluice.findings f WHERE job = %(job)s AND type = %(type)s
ORDER BY row_number() OVER (PARTITION BY segment, (
    SELECT jsonb_object_agg(finding_id, family) FROM sluice.insights WHERE job = %(job)s) -> finding_id::text ORDER BY rank), rank
LIMIT %(most)s

-- published_terms: Each item's baskets, terms and peaks. A peak's text is the shortest that reads back the same.
SELECT i.item, i.count, t.terms, t.peaks
FROM sluice_internal.item_unpacked i JOIN (
    SELECT set_id, item, pg_catalog.array_agg(term ORDER BY position) AS terms,
        pg_catalog.array_agg(peak::text ORDER BY position) AS peaks
    FROM sluice_internal.term GROUP BY set_id, item HAVING pg_catalog.count(DISTINCT peak) = pg_catalog.count(*)
) t USING (set_id, item)
JOIN sluice_internal.published USING (set_id) WHERE job_id = %s

-- amounts_vary: Whether quantities differ is known only to the source, so this asks the planner's statistics.
SELECT s.n_distinct NOT IN (0, 1)
FROM sluice.jobs j JOIN pg_class c ON c.oid = to_regclass(j.source)
JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (c.relnamespace::regnamespace::name, c.relname, j.quantity_column)
WHERE j.job = %(job)s

-- ledger: What a job remembers of its findings.
SELECT state FROM sluice_internal.ledger WHERE set_id = %s

-- keep_ledger: Store it.
INSERT INTO sluice_internal.ledger VALUES (%s, %s) ON CONFLICT (set_id) DO UPDATE SET state = excluded.state

-- log_news: Record the events of one look.
SELECT sluice_internal.log_news(%s::integer, %s::json)

-- note_seen: Note when findings were first seen, unless they have been before.
INSERT INTO sluice_internal.finding_seen SELECT %s, pg_catalog.unnest(%b), pg_catalog.now() ON CONFLICT DO NOTHING

-- headline: That of a stored finding.
SELECT headline FROM sluice_internal.finding WHERE set_id = %s AND finding_id = %s

-- last_run: When the latest run of a job began.
SELECT max(started_at) FROM sluice.runs WHERE job = %s

-- news: The net change among a job's findings since a moment.
SELECT * FROM sluice.news(%s, %s)

-- headlines: The same in sentences.
SELECT headline FROM sluice.news(%s, %s, each_type => false)
