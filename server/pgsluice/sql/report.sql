-- The planner expects about one row of each view for a job, and would join two of them by a nested loop. So a
-- query here reads one view, and looks others up by an id's index, in a jsonb object or in a hashed IN.

-- settings: One snapshot, in which keys are written as a run writes them. Compiling would outlast these queries.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET LOCAL DateStyle = ISO;
SET LOCAL IntervalStyle = postgres;
SET LOCAL extra_float_digits = 3;
SET LOCAL bytea_output = hex;
SET LOCAL jit = off;
SET LOCAL work_mem = '64MB'

-- zone: A moment is a number in the baskets' order, or a time on the job's wall clock in seconds since 1970.
SELECT set_config('TimeZone', timezone, true) FROM sluice.jobs WHERE job = %(job)s

-- job: The job's state, and the options that explain its results.
SELECT job, kind, state, source, baskets, min_support, min_count, min_confidence, max_length, max_basket_size,
    self_tuning, item_column, graph_format, content_words, value_column,
    segment_column, filter, exclude_items, targets, timezone, ignored_lines, ignored_for, left_out_baskets,
    return_baskets, left(error, %(width)s) AS error, notice, time_column,
    extract(epoch FROM checked_at::timestamp)::float8 AS checked_at,
    coalesce(extract(epoch FROM window_start::timestamp)::float8, window_start_number) AS window_start,
    coalesce(extract(epoch FROM oldest_time::timestamp)::float8, oldest_time_number) AS oldest,
    coalesce(extract(epoch FROM newest_time::timestamp)::float8, newest_time_number) AS newest,
    coalesce((SELECT period_start FROM sluice.timelines WHERE job = %(job)s LIMIT 1), window_start) IS NOT NULL AS dated
FROM sluice.jobs WHERE job = %(job)s

-- since_date: From when events count, and from which moment of the data onsets do.
SELECT since, extract(epoch FROM since::timestamp)::float8 FROM CAST(%(since)s AS timestamptz) since

-- since_interval: The same. Events go back from the job's last look, and onsets from its newest basket.
SELECT coalesce(findings_at, now()) - back, extract(epoch FROM (newest_time - back)::timestamp)::float8
FROM sluice.jobs, CAST(%(since)s AS interval) back WHERE job = %(job)s

-- news: The events, the most important first; then the changes that began in that time, of which a first run tells none.
-- Where several types tell of the same items at once, the first will do.
WITH events AS MATERIALIZED (
    SELECT *, first_value(type) OVER (PARTITION BY items, happened_at ORDER BY event_id) AS first
    FROM sluice.news(%(job)s, %(noticed_from)s) WITH ORDINALITY
)
SELECT finding_id, event, headline, CASE WHEN NOT %(graph)s THEN array_to_string(items, ', ') END AS subject,
    items AS subject_items, NULL::text[] AS subject_terms
FROM (
    SELECT finding_id, event, headline, items, 0 AS part, ordinality AS place FROM events WHERE type = first
    UNION ALL
    SELECT finding_id, NULL, headline, items, 1, rank
    FROM (SELECT * FROM sluice.trends UNION ALL SELECT * FROM sluice.declines) c
    WHERE job = %(job)s AND finding_id NOT IN (SELECT finding_id FROM events)
      AND coalesce(extract(epoch FROM onset::timestamp)::float8, onset_number) >= %(news_from)s
) n ORDER BY part, place, finding_id

-- totals: How many rows the job has for each of the page's tables.
SELECT coalesce(patterns, 0) AS patterns, coalesce(rules, 0) AS rules,
    (SELECT count(*) FROM sluice.items WHERE job = %(job)s) AS items,
    (SELECT count(*) FROM sluice.insights WHERE job = %(job)s) AS insights,
    (SELECT count(*) FROM sluice.trends WHERE job = %(job)s) AS trends,
    (SELECT count(*) FROM sluice.declines WHERE job = %(job)s) AS declines,
    (SELECT count(*) FROM sluice.differences WHERE job = %(job)s) AS differences,
    (SELECT count(*) FROM sluice.bundles WHERE job = %(job)s) AS bundles,
    (SELECT count(*) FROM sluice.follow_ups WHERE job = %(job)s) AS follow_ups,
    (SELECT count(*) FROM sluice.themes WHERE job = %(job)s) AS themes,
    (SELECT count(*) FROM sluice.clusters WHERE job = %(job)s) AS clusters,
    (SELECT count(*) FROM sluice.segment_patterns WHERE job = %(job)s AND length = 1) AS segment_items,
    (SELECT coalesce(sum(rules), 0)::bigint FROM sluice.segments WHERE job = %(job)s) AS segment_rules
FROM sluice.jobs WHERE job = %(job)s

-- items: The commonest items, and any other that the page mentions.
SELECT item AS code, nullif(left(label, %(width)s), left(item, %(width)s)) AS label, count, value,
    customers, round(repeat_share * customers) AS repeaters, repeat_days, on_offer, usual_quantities,
    coalesce(extract(epoch FROM last_seen::timestamp)::float8, last_seen_number) AS last_seen,
    (SELECT jsonb_object_agg(item, terms) FROM (
        SELECT item, jsonb_agg(jsonb_build_array(term, peak) ORDER BY position) AS terms
        FROM sluice.terms WHERE job = %(job)s GROUP BY item
    ) t) -> item AS terms
FROM (
    SELECT *, row_number() OVER (ORDER BY count DESC, item COLLATE "C") AS place FROM sluice.items WHERE job = %(job)s
) i
WHERE place <= %(items)s OR item IN (SELECT unnest(%(mentioned)s::text[])) ORDER BY place

-- partners: Those of the commonest items.
SELECT item, partner, count, round(count / confidence) AS antecedent_count, lift FROM sluice.partners
WHERE job = %(job)s AND (item IN (
    SELECT item FROM sluice.items WHERE job = %(job)s ORDER BY count DESC, item COLLATE "C" LIMIT %(partnered)s)) IS TRUE
ORDER BY antecedent_count DESC, item COLLATE "C", rank

-- substitutes: Those of the same items.
SELECT item, substitute FROM sluice.substitutes
WHERE job = %(job)s AND (item IN (
    SELECT item FROM sluice.items WHERE job = %(job)s ORDER BY count DESC, item COLLATE "C" LIMIT %(partnered)s)) IS TRUE
ORDER BY item COLLATE "C", rank

-- patterns: The commonest patterns. Columns x, x_items and x_terms make one subject.
SELECT left(pattern, %(width)s) AS subject, items AS subject_items, terms AS subject_terms, count, baskets, value,
    cluster_id AS cluster, coalesce(extract(epoch FROM since::timestamp)::float8, since_number) AS since
FROM sluice.patterns WHERE job = %(job)s ORDER BY count DESC, pattern_id LIMIT %(patterns)s

-- phrases: Those of patterns that are short enough to be held whole.
SELECT pattern, left(phrase, %(width)s) AS phrase FROM sluice.phrases
WHERE job = %(job)s AND length(pattern) <= %(width)s ORDER BY length(pattern), pattern LIMIT %(patterns)s

-- best_rules: The insights, the strongest in each cell of a grid of support and confidence, and the top by each measure.
WITH measured AS MATERIALIZED (
    SELECT rule_id, count, support, confidence, lift, leverage FROM sluice.rules WHERE job = %(job)s
), first AS (
    SELECT (max(ARRAY[coalesce(lift, count), rule_id]))[2]::bigint AS rule_id
    FROM measured, (SELECT ln(min(support)) AS low, ln(max(support)) + 1e-9 AS high FROM measured) span
    GROUP BY width_bucket(ln(support), low, high, 60), floor(40 * confidence)
    UNION SELECT rule_id FROM sluice.insights WHERE job = %(job)s AND rule_id IS NOT NULL
)
SELECT rule_id FROM measured
ORDER BY rule_id IN (SELECT rule_id FROM first) DESC, least(
    row_number() OVER (ORDER BY count DESC, rule_id),
    row_number() OVER (ORDER BY confidence DESC, count DESC, rule_id),
    row_number() OVER (ORDER BY lift DESC NULLS LAST, rule_id),
    row_number() OVER (ORDER BY leverage DESC NULLS LAST, rule_id)), rule_id
LIMIT %(rules)s

-- rules: All, or those chosen. Side by side, the rules of one pattern take little room once compressed.
SELECT left(antecedent, %(width)s) AS antecedent, antecedent_items, antecedent_terms,
    left(consequent, %(width)s) AS consequent, consequent_items, consequent_terms,
    count, antecedent_count, baskets, lift, value, antecedent_cluster, consequent_cluster,
    coalesce(extract(epoch FROM since::timestamp)::float8, since_number) AS since
FROM sluice.rules WHERE job = %(job)s AND (%(chosen)s::bigint[] IS NULL OR rule_id = ANY (%(chosen)s::bigint[]))
ORDER BY count DESC, pattern_id, rule_id

-- insights: Each with the subject of its timeline: its two sides as one set. With terms, it counts whole baskets.
SELECT i.finding_id, i.rank, i.family, i.headline,
    left(i.antecedent, %(width)s) AS antecedent, i.antecedent_items, i.antecedent_terms,
    left(i.consequent, %(width)s) AS consequent, i.consequent_items, i.consequent_terms,
    left(least(i.antecedent COLLATE "C", i.consequent) || %(separator)s || greatest(i.antecedent COLLATE "C", i.consequent),
         %(width)s) AS subject,
    both_sides.items AS subject_items, CASE WHEN i.antecedent_terms IS NOT NULL THEN both_sides.terms END AS subject_terms,
    coalesce(i.plain_count, i.count) AS count, coalesce(i.plain_antecedent_count, i.antecedent_count) AS antecedent_count,
    i.baskets, CASE WHEN NOT i.quantity_matters THEN i.lift END AS lift, i.value, i.family_value,
    i.quantity_from, i.quantity_to, i.usual_quantities, i.antecedent_cluster, i.consequent_cluster
FROM sluice.insights i, LATERAL (
    SELECT array_agg(item ORDER BY item COLLATE "C") AS items, array_agg(term ORDER BY item COLLATE "C") AS terms
    FROM (SELECT DISTINCT * FROM unnest(i.antecedent_items || i.consequent_items, i.antecedent_terms || i.consequent_terms)) u(item, term)
) both_sides
WHERE i.job = %(job)s ORDER BY i.rank LIMIT %(findings)s

-- changes: The trends, or the declines. The value is that of the whole history.
SELECT c.finding_id, c.rank, c.headline,
    left(c.pattern, %(width)s) AS subject, c.items AS subject_items, c.terms AS subject_terms,
    coalesce(extract(epoch FROM c.onset::timestamp)::float8, c.onset_number) AS onset,
    c.support_before, c.support_after, c.support_now, c.nature, c.support_year_ago,
    coalesce((SELECT i.value FROM sluice.items i WHERE i.job = c.job AND i.item = c.items[1] AND cardinality(c.items) = 1),
             (SELECT p.value FROM sluice.patterns p WHERE p.pattern_id = c.pattern_id AND p.whole_history)) AS value
FROM (SELECT * FROM sluice.trends WHERE %(rising)s UNION ALL SELECT * FROM sluice.declines WHERE NOT %(rising)s) c
WHERE c.job = %(job)s ORDER BY c.rank LIMIT %(findings)s

-- bundles: By what they make beyond chance.
SELECT finding_id, rank, headline, left(pattern, %(width)s) AS subject, items AS subject_items,
    NULL::text[] AS subject_terms, count, expected_count, value, extra_value
FROM sluice.bundles WHERE job = %(job)s ORDER BY rank LIMIT %(findings)s

-- follow_ups: As rules, from the item to its follower.
SELECT finding_id, rank, headline,
    left(label, %(width)s) AS antecedent, ARRAY[item] AS antecedent_items, NULL::text[] AS antecedent_terms,
    left(follower_label, %(width)s) AS consequent, ARRAY[follower] AS consequent_items, NULL::text[] AS consequent_terms,
    customers AS count, item_customers AS antecedent_count, lift, median_days
FROM sluice.follow_ups WHERE job = %(job)s ORDER BY rank LIMIT %(findings)s

-- themes: The subject is as trends and timelines write it.
SELECT finding_id, rank, headline, theme_id, theme, phrases, size,
    left(format('%%s (%%s)', theme, items[1]), %(width)s) AS subject, items AS subject_items, NULL::text[] AS subject_terms
FROM sluice.themes WHERE job = %(job)s ORDER BY rank LIMIT %(findings)s

-- periods: Those that have baskets. Any one timeline has them all.
SELECT coalesce(extract(epoch FROM period_start::timestamp)::float8, period_start_number) AS start, max(baskets) AS baskets
FROM sluice.timelines WHERE job = %(job)s AND left(pattern, %(width)s) = %(timeline)s
GROUP BY period_start, period_start_number ORDER BY period_start, period_start_number

-- timelines: A count for each period, of all subjects or only those of some items.
SELECT left(pattern, %(width)s) AS subject, items AS subject_items, terms AS subject_terms,
    array_agg(count ORDER BY period_start, period_start_number) AS counts
FROM sluice.timelines WHERE job = %(job)s GROUP BY pattern, items, terms
HAVING %(only)s::text[] IS NULL OR items <@ %(only)s::text[] ORDER BY sum(count) DESC, pattern LIMIT %(timelines)s

-- segments: The largest first.
SELECT segment AS name, baskets, rules FROM sluice.segments WHERE job = %(job)s ORDER BY baskets DESC, segment COLLATE "C"

-- differences: With the value in the segment, where a pattern of its whole history tells it.
SELECT d.finding_id, d.rank, d.headline, d.segment,
    left(d.pattern, %(width)s) AS subject, d.items AS subject_items, d.terms AS subject_terms,
    d.count, d.baskets, d.rest_count, d.rest_baskets,
    ((SELECT jsonb_object_agg((segment, items)::text, value) FROM sluice.segment_patterns
      WHERE job = %(job)s AND whole_history AND value IS NOT NULL) ->> (d.segment, d.items)::text)::float8 AS value
FROM sluice.differences d WHERE d.job = %(job)s ORDER BY d.rank LIMIT %(findings)s

-- segment_items: Each item in the segments where it is frequent.
SELECT segment, left(pattern, %(width)s) AS subject, items AS subject_items, terms AS subject_terms, count, baskets, value,
    coalesce(extract(epoch FROM since::timestamp)::float8, since_number) AS since
FROM sluice.segment_patterns WHERE job = %(job)s AND length = 1
ORDER BY count DESC, pattern_id LIMIT %(segment_items)s

-- segment_rules: As many for each segment: those that add most to chance.
SELECT segment, left(antecedent, %(width)s) AS antecedent, antecedent_items, antecedent_terms,
    left(consequent, %(width)s) AS consequent, consequent_items, consequent_terms,
    count, antecedent_count, baskets, lift, value,
    coalesce(extract(epoch FROM since::timestamp)::float8, since_number) AS since
FROM (
    SELECT *, row_number() OVER (PARTITION BY segment ORDER BY leverage DESC, rule_id) AS place
    FROM sluice.segment_rules WHERE job = %(job)s ORDER BY place, rule_id LIMIT %(segment_rules)s
) r ORDER BY segment, place

-- clusters: The largest clusters. Parents are larger than their children, so none is missing.
WITH largest AS MATERIALIZED (
    SELECT * FROM sluice.clusters WHERE job = %(job)s ORDER BY size DESC, cluster_id LIMIT %(clusters)s
), above AS (
    SELECT child_id, array_agg(parent_id ORDER BY parent_id) AS parents FROM sluice.cluster_links
    WHERE job = %(job)s AND (child_id IN (SELECT cluster_id FROM largest)) IS TRUE GROUP BY child_id
)
SELECT cluster_id AS id, left(description, %(width)s) AS subject, NULL::text[] AS subject_items,
    NULL::text[] AS subject_terms, size, cohesion, cohesion_exact,
    coalesce((SELECT jsonb_object_agg(child_id, parents) FROM above) -> cluster_id::text, '[]') AS parents
FROM largest ORDER BY size DESC, cluster_id

-- members: For each pair of clusters, a fair sample of the keys that are in both: the same one in every report.
SELECT ARRAY(
    SELECT graph FROM (
        SELECT graph FROM sluice.cluster_members WHERE job = %(job)s AND cluster_id = pair.one
        INTERSECT SELECT graph FROM sluice.cluster_members WHERE job = %(job)s AND cluster_id = pair.other
    ) m ORDER BY hashtext(graph), graph COLLATE "C" LIMIT %(each)s)
FROM unnest(%(ones)s::bigint[], %(others)s::bigint[]) WITH ORDINALITY pair (one, other, place) ORDER BY place

-- theme_members: The most typical first.
SELECT graph, theme_id FROM sluice.theme_members WHERE job = %(job)s ORDER BY typicality DESC, graph COLLATE "C"
