-- settings: One snapshot, in which times come as UTC. Compiling these queries takes longer than they do.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET LOCAL TimeZone = 'UTC';
SET LOCAL jit = off;
SET LOCAL work_mem = '64MB'

-- job: The job's state, and the options that explain its results.
SELECT job, kind, state, source, baskets, patterns, rules, min_support, min_count, min_confidence, max_length,
    to_jsonb(checked_at) AS checked_at, error, notice,
    (SELECT count(*) FROM sluice.clusters WHERE job = %(job)s) AS clusters,
    (SELECT count(*) FROM sluice.insights WHERE job = %(job)s) AS insights,
    (SELECT count(*) FROM sluice.trends WHERE job = %(job)s) AS trends,
    (SELECT count(DISTINCT item) FROM sluice.terms WHERE job = %(job)s AND position = 2) AS items_with_terms
FROM sluice.jobs WHERE job = %(job)s

-- choice: In one pass, the top rules by each measure, and the strongest in each cell of a grid of support and confidence.
WITH measured AS MATERIALIZED (
    SELECT rule_id, count, support, confidence, lift, leverage FROM sluice.rules WHERE job = %(job)s
)
SELECT rule_id, bool_or(plotted) AS plotted
FROM (
    SELECT (max(ARRAY[coalesce(lift, count), rule_id]))[2]::bigint, true
    FROM measured, (SELECT ln(min(support)) AS low, ln(max(support)) + 1e-9 AS high FROM measured) span
    GROUP BY width_bucket(ln(support), low, high, 60), floor(40 * confidence)
    UNION ALL (SELECT rule_id, false FROM measured ORDER BY count DESC, confidence DESC, rule_id LIMIT %(top)s)
    UNION ALL (SELECT rule_id, false FROM measured ORDER BY confidence DESC, count DESC, rule_id LIMIT %(top)s)
    UNION ALL (SELECT rule_id, false FROM measured ORDER BY lift DESC, count DESC, rule_id LIMIT %(top)s)
    UNION ALL (SELECT rule_id, false FROM measured ORDER BY leverage DESC, count DESC, rule_id LIMIT %(top)s)
    UNION ALL SELECT rule_id, false FROM sluice.insights WHERE job = %(job)s
) chosen (rule_id, plotted)
GROUP BY rule_id

-- all_rules: For a job whose rules all fit.
SELECT rule_id, true AS plotted FROM sluice.rules WHERE job = %(job)s

-- ranks: The insights' order.
SELECT rule_id, rank FROM sluice.insights WHERE job = %(job)s

-- rules: The chosen rules, those that add most to chance first. A moment is a text for a time, or a number.
SELECT rule_id, left(antecedent, %(width)s) AS antecedent, left(consequent, %(width)s) AS consequent,
    antecedent_length, count, support, confidence, lift,
    coalesce(to_jsonb(since), to_jsonb(since_number)) AS since
FROM sluice.rules WHERE rule_id = ANY (%(ids)s::bigint[])
ORDER BY leverage DESC, count * confidence DESC, antecedent, consequent

-- patterns: The commonest patterns.
SELECT left(pattern, %(width)s) AS pattern, length, count, support,
    coalesce(to_jsonb(since), to_jsonb(since_number)) AS since
FROM sluice.patterns WHERE job = %(job)s ORDER BY count DESC, pattern_id LIMIT %(rows)s

-- lifetimes: The strongest of the patterns that are frequent only of late.
SELECT left(pattern, %(width)s) AS pattern, count, baskets, support,
    coalesce(to_jsonb(since), to_jsonb(since_number)) AS start,
    coalesce(to_jsonb(last_seen), to_jsonb(last_seen_number)) AS last_seen
FROM sluice.patterns WHERE job = %(job)s AND NOT whole_history
ORDER BY support DESC, count DESC, pattern_id LIMIT %(bars)s

-- trends: The first trends. Each still holds, so one that is no up-to-date pattern runs to the newest period.
SELECT left(t.pattern, %(width)s) AS pattern, t.support_before, t.support_after,
    coalesce(to_jsonb(t.onset), to_jsonb(t.onset_number)) AS start,
    coalesce(to_jsonb(coalesce(p.last_seen, greatest(t.onset, newest.start))),
             to_jsonb(coalesce(p.last_seen_number, greatest(t.onset_number, newest.number)))) AS last_seen
FROM sluice.trends t LEFT JOIN sluice.patterns p USING (pattern_id),
    (SELECT max(period_start), max(period_start_number) FROM sluice.timelines WHERE job = %(job)s) newest (start, number)
WHERE t.job = %(job)s ORDER BY t.rank LIMIT %(bars)s

-- terms: The commonest items that have several terms.
SELECT left(i.label, %(width)s) AS label, t.terms, t.peaks
FROM (
    SELECT item, array_agg(term ORDER BY position) AS terms, array_agg(peak ORDER BY position) AS peaks
    FROM sluice.terms WHERE job = %(job)s GROUP BY item HAVING count(*) > 1
) t JOIN sluice.items i ON i.job = %(job)s AND i.item = t.item
ORDER BY i.count DESC, i.item LIMIT %(rows)s

-- clusters: The largest clusters. Parents are larger than their children, so none is missing.
WITH largest AS MATERIALIZED (
    SELECT cluster_id, left(description, %(width)s) AS description, size, cohesion, cohesion_exact
    FROM sluice.clusters WHERE job = %(job)s ORDER BY size DESC, cluster_id LIMIT %(rows)s
), above AS (
    SELECT l.child_id AS cluster_id, array_agg(l.parent_id ORDER BY l.parent_id) AS parents
    FROM sluice.cluster_links l WHERE l.job = %(job)s GROUP BY l.child_id
)
SELECT c.*, coalesce(a.parents, '{}') AS parents
FROM largest c LEFT JOIN above a USING (cluster_id) ORDER BY size DESC, cluster_id
