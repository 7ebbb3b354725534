-- job: What the screen of findings says of a job.
SELECT kind, coalesce(to_regclass(source)::text, source) AS source, baskets, graph_format,
    item_column IS NOT NULL AS has_items, attribute_column IS NOT NULL AS has_attributes, min_confidence,
    max_consequent, targets, (SELECT sum(count) FROM sluice.items WHERE job = %(job)s) AS lines,
    (SELECT count(*) FROM sluice.items WHERE job = %(job)s) AS items,
    (SELECT count(*) FROM sluice.insights WHERE job = %(job)s) AS insights,
    (SELECT count(*) FROM sluice.trends WHERE job = %(job)s) AS trends,
    (SELECT count(*) FROM sluice.declines WHERE job = %(job)s) AS declines,
    (SELECT count(*) FROM sluice.differences WHERE job = %(job)s) AS differences
FROM sluice.jobs WHERE job = %(job)s

-- items: The commonest items.
SELECT label, support FROM sluice.items WHERE job = %(job)s ORDER BY count DESC, item LIMIT %(most)s

-- insights: The best of each family first, so that one group of items doesn't fill the screen.
SELECT antecedent, consequent, antecedent_items || consequent_items AS items, count, confidence, lift,
    consequent_count / baskets AS usual, quantity_matters
FROM sluice.insights WHERE job = %(job)s
ORDER BY row_number() OVER (PARTITION BY family ORDER BY rank), rank LIMIT %(most)s

-- trends: The first trends.
SELECT pattern, support_before, support_after, coalesce(onset::date::text, onset_number::numeric::text) AS onset
FROM sluice.trends WHERE job = %(job)s ORDER BY rank LIMIT %(most)s

-- declines: The first declines.
SELECT pattern, support_before, support_after, coalesce(onset::date::text, onset_number::numeric::text) AS onset
FROM sluice.declines WHERE job = %(job)s ORDER BY rank LIMIT %(most)s

-- differences: The best of each segment first.
SELECT segment, pattern, count, baskets, rest_count, rest_baskets FROM sluice.differences WHERE job = %(job)s
ORDER BY row_number() OVER (PARTITION BY segment ORDER BY rank), rank LIMIT %(most)s

-- published_terms: Each item's baskets, terms and peaks. A peak's text is the shortest that reads back the same.
SELECT i.item, i.count, t.terms, t.peaks
FROM sluice_internal.item_unpacked i JOIN (
    SELECT set_id, item, pg_catalog.array_agg(term ORDER BY position) AS terms,
        pg_catalog.array_agg(peak::text ORDER BY position) AS peaks
    FROM sluice_internal.term GROUP BY set_id, item HAVING pg_catalog.count(DISTINCT peak) = pg_catalog.count(*)
) t USING (set_id, item)
WHERE set_id = %s

-- amounts_vary: Whether quantities differ is known only to the source, so this asks the planner's statistics.
SELECT s.n_distinct NOT IN (0, 1)
FROM sluice.jobs j JOIN pg_class c ON c.oid = to_regclass(j.source)
JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (c.relnamespace::regnamespace::name, c.relname, j.quantity_column)
WHERE j.job = %(job)s
