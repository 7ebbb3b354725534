-- baskets: From `source`, which has the job's rows under fixed names: its baskets, and what each holds.
CREATE TABLE rejected AS SELECT DISTINCT basket FROM source WHERE octet_length(item) > 2000;
CREATE TABLE line AS
SELECT *, sum(quantity) OVER (PARTITION BY basket, item) > 0 AS is_sold FROM source
WHERE NOT is_ignored AND basket NOT IN (TABLE rejected);
CREATE TABLE basket AS
SELECT basket, min(at) AS at, min(segment) AS segment, coalesce(min(customer), 'of ' || basket) AS customer,
    count(DISTINCT item) FILTER (WHERE is_sold) AS size
FROM line GROUP BY 1 HAVING bool_or(is_sold);
CREATE TABLE held AS
SELECT basket, member AS item, sum(quantity) AS quantity, sum(value) AS value, bool_or(member = item) AS is_product
FROM line, unnest(ARRAY[item, category]) member WHERE is_sold AND member IS NOT NULL GROUP BY 1, 2;
CREATE INDEX ON held (item, basket)

-- degrees: A basket's degree in an item that it holds is 1.
CREATE TABLE degree AS SELECT basket, item, '' AS term, 1.0 AS degree, value FROM held

-- fuzzy: Its degree in each term. Peaks are those of the last rebuild.
CREATE TABLE IF NOT EXISTS public.peak AS
SELECT item, peak, row_number() OVER rising AS position, lag(peak) OVER rising AS low, lead(peak) OVER rising AS high,
    (ARRAY[['Any', NULL, NULL], ['Low', 'High', NULL], ['Low', 'Middle', 'High']])
        [count(*) OVER (PARTITION BY item)][row_number() OVER rising] AS term
FROM (SELECT DISTINCT item, unnest(percentile_disc(ARRAY[0.1, 0.5, 0.9]) WITHIN GROUP (ORDER BY quantity)) AS peak
      FROM held GROUP BY 1) p
WINDOW rising AS (PARTITION BY item ORDER BY peak);
INSERT INTO degree
SELECT basket, item, term, round(55440 * share) / 55440, value FROM held JOIN public.peak USING (item),
    least(1, (quantity - low) / (peak - low), (high - quantity) / (high - peak)) share
WHERE share > 0

-- itemsets: All that the views speak of, each with the baskets in which it occurs.
CREATE TABLE occurrence AS
SELECT named(items, terms), basket, at, segment, min(degree)::float8 AS degree, sum(value) AS value
FROM (SELECT DISTINCT ON (named(items, terms)) * FROM asked) a
CROSS JOIN unnest(items, terms) u (item, term)
JOIN degree d ON d.item = u.item AND d.term = coalesce(u.term, '') JOIN basket USING (basket)
GROUP BY items, terms, basket, at, segment HAVING count(*) = cardinality(items);
CREATE INDEX ON occurrence (named);
CREATE INDEX ON basket (at);
ANALYZE occurrence, basket, held, line

-- functions: An itemset's name, in any order of its members, and its baskets from some time on, in a segment or in all.
CREATE FUNCTION named(items text[], terms text[]) RETURNS text IMMUTABLE
RETURN (SELECT string_agg(DISTINCT concat(item, '/', term), '|') FROM unnest(items, terms) u (item, term));

CREATE FUNCTION holders(name text, since timestamptz DEFAULT NULL, store text DEFAULT NULL)
RETURNS TABLE (basket text, at timestamptz, segment text, degree float8, value numeric) LANGUAGE sql STABLE AS $$
    SELECT basket, at, segment, degree, value FROM occurrence
    WHERE named = name AND at >= coalesce(since, '-infinity') AND (store IS NULL OR segment = store)
$$;

CREATE FUNCTION baskets(since timestamptz DEFAULT NULL, store text DEFAULT NULL) RETURNS float8 LANGUAGE sql STABLE AS $$
    SELECT count(*) FROM basket WHERE at >= coalesce(since, '-infinity') AND (store IS NULL OR segment = store)
$$;

CREATE FUNCTION total(name text, since timestamptz DEFAULT NULL, store text DEFAULT NULL) RETURNS float8 LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(degree), 0) FROM holders(name, since, store)
$$

-- jobs: This and the later queries give what a row `v` of that view should hold.
SELECT baskets() AS baskets, (SELECT count(*) FROM source WHERE is_ignored) AS ignored_lines,
    (SELECT count(DISTINCT basket) FROM line) - baskets() AS return_baskets, 0 AS left_out_baskets, 0 AS pending_changes,
    (SELECT count(*) FROM sluice.patterns) AS patterns, (SELECT count(*) FROM sluice.rules) AS rules,
    (SELECT min(at) FROM basket WHERE v.time_column IS NOT NULL) AS oldest_time,
    (SELECT max(at) FROM basket WHERE v.time_column IS NOT NULL) AS newest_time

-- runs: `touched` is kept by the test.
SELECT baskets AS changed_baskets FROM public.touched WHERE run_id = v.run_id

-- rejected
SELECT (SELECT basket FROM rejected WHERE basket = v.key) AS key

-- terms
SELECT peak, position FROM public.peak WHERE item = v.item AND term = v.term

-- patterns
SELECT sum(degree) AS count, n AS baskets, sum(degree) / n AS support, sum(value) AS value,
    CASE WHEN v.last_seen IS NOT NULL THEN max(at) END AS last_seen, v.size AS length
FROM holders(v.whole, v.since, v.segment), baskets(v.since, v.segment) n GROUP BY n

-- rules: Under independence, each basket of one side is as likely to meet any basket of the other.
SELECT count, a AS antecedent_count, b AS consequent_count, n AS baskets, count / n AS support, count / a AS confidence,
    e AS expected_count, count / e AS lift, (count - e) / n AS leverage,
    (a - e) / nullif(round((a - count)::numeric, 8), 0) AS conviction, value, v.size AS antecedent_length
FROM (SELECT sum(degree) AS count, sum(value) AS value FROM holders(v.whole, v.since, v.segment)) w,
    total(v.x, v.since, v.segment) a, total(v.y, v.since, v.segment) b, baskets(v.since, v.segment) n,
    LATERAL (
        SELECT CASE WHEN NOT (v.is_graph AND b = count AND v.lift IS NULL) THEN sum(least(x.degree, y.degree) * x.n * y.n) END
        FROM (SELECT degree, count(*) AS n FROM holders(v.x, v.since, v.segment) GROUP BY 1) x,
            (SELECT degree, count(*) AS n FROM holders(v.y, v.since, v.segment) GROUP BY 1) y) o (overlap),
    LATERAL (SELECT overlap / n AS e) e

-- trends: "Now" is some stretch of the newest baskets: a twentieth or more of all, unless that is over half since the onset.
SELECT (total(v.whole) - later) / (baskets() - n) AS support_before, later / n AS support_after, (
    SELECT share FROM (
        SELECT count(*) OVER newest AS size, sum(coalesce(degree, 0)) OVER newest / count(*) OVER newest AS share
        FROM basket b LEFT JOIN holders(v.whole) USING (basket) WINDOW newest AS (ORDER BY b.at DESC)) s
    WHERE size BETWEEN least((SELECT baskets()) / 20, n / 2) - 1 AND n / 2 + 1 ORDER BY abs(share - v.support_now) LIMIT 1
) AS support_now,
    CASE WHEN ago >= (SELECT min(at) FROM basket)
         THEN (total(v.whole, ago) - total(v.whole, until)) / (baskets(ago) - baskets(until)) END AS support_year_ago
FROM total(v.whole, v.onset) later, baskets(v.onset) n,
    (SELECT v.onset - interval '1 year' AS ago, max(at) - interval '1 year -1 microsecond' AS until FROM basket) y

-- findings: Each is a row of its type's view, whose headline the test reads.
SELECT rank, headline FROM (
    SELECT 'insight' AS type, finding_id, rank, headline FROM sluice.insights
    UNION ALL SELECT 'trend', finding_id, rank, headline FROM sluice.trends
    UNION ALL SELECT 'decline', finding_id, rank, headline FROM sluice.declines
    UNION ALL SELECT 'difference', finding_id, rank, headline FROM sluice.differences
    UNION ALL SELECT 'bundle', finding_id, rank, headline FROM sluice.bundles
    UNION ALL SELECT 'follow_up', finding_id, rank, headline FROM sluice.follow_ups
) f WHERE (f.type, f.finding_id) = (v.type, v.finding_id)

-- timelines: The history is of 40 weeks.
SELECT count, n AS baskets, count / n AS support
FROM (SELECT coalesce(sum(degree), 0) AS count FROM holders(v.whole) WHERE date_trunc('week', at) = v.period_start) c,
    (SELECT count(*) AS n FROM basket WHERE at >= v.period_start AND at < v.period_start + interval '7 days') n

-- segments
SELECT baskets(NULL, v.segment) AS baskets,
    (SELECT count(*) FROM sluice.segment_patterns WHERE segment = v.segment) AS patterns,
    (SELECT count(*) FROM sluice.segment_rules WHERE segment = v.segment) AS rules

-- differences
SELECT count, n AS baskets, count / n AS support, total(v.whole) - count AS rest_count, baskets() - n AS rest_baskets,
    (total(v.whole) - count) / (baskets() - n) AS rest_support
FROM total(v.whole, NULL, v.segment) count, baskets(NULL, v.segment) n

-- partners
SELECT count, count / a AS confidence, count * baskets() / (a * b) AS lift, count / sqrt((a + 50) * (b + 50)) AS score,
    (SELECT label FROM sluice.items WHERE item = v.partner) AS partner_label
FROM (SELECT count(*) FROM held x JOIN held y USING (basket) WHERE x.item = v.item AND y.item = v.partner) c,
    (SELECT count(*)::float8 AS a FROM held WHERE item = v.item) a,
    (SELECT count(*)::float8 AS b FROM held WHERE item = v.partner) b

-- pattern_items
SELECT u.*, (SELECT label FROM sluice.items WHERE item = u.item)
FROM sluice.patterns p, unnest(p.items, p.terms) u (item, term) WHERE p.pattern_id = v.pattern_id AND u.item = v.item

-- rule_items
SELECT CASE WHEN v.item = ANY (antecedent_items) THEN 'antecedent' WHEN v.item = ANY (consequent_items) THEN 'consequent' END AS side
FROM sluice.rules WHERE rule_id = v.rule_id

-- rule_events: `rules_before` has the rules that each run found there. It is kept by the test.
SELECT CASE WHEN was THEN 'vanished' ELSE 'appeared' END AS event
FROM (SELECT (v.run_id, v.rule_id) IN (TABLE public.rules_before) AS was) r
WHERE v.run_id < (SELECT max(run_id) FROM sluice.runs) OR was <> (v.rule_id IN (SELECT rule_id FROM sluice.rules))

-- graphs: Graphs of one shape have the same concepts and relations, and so are equally similar to any other.
CREATE TABLE shape AS
SELECT basket, ARRAY(SELECT DISTINCT type FROM concept WHERE graph = basket ORDER BY 1) AS concepts, ARRAY(
    SELECT DISTINCT concat_ws('/', a.type, label, b.type) FROM relation r
    JOIN concept a ON (a.graph, a.id) = (r.graph, r.origin) JOIN concept b ON (b.graph, b.id) = (r.graph, r.target)
    WHERE r.graph = basket ORDER BY 1) AS relations
FROM basket;
ALTER TABLE shape ADD id bigint;
UPDATE shape SET id = (SELECT min(basket::bigint) FROM shape s WHERE s.relations = shape.relations);
CREATE FUNCTION dice(a text[], b text[]) RETURNS float8
RETURN 2.0 * (SELECT count(*) FROM unnest(a) x WHERE x = ANY (b)) / (cardinality(a) + cardinality(b));
CREATE TABLE similar_shapes AS
SELECT a.id AS a, b.id AS b, dice(a.concepts, b.concepts) * (1 + dice(a.relations, b.relations)) / 2 AS similarity
FROM shape a, shape b WHERE a.id::text = a.basket AND b.id::text = b.basket;
CREATE INDEX ON similar_shapes (a, b)

-- clusters
SELECT count(*) AS size, (
    WITH own AS (SELECT DISTINCT id FROM holders(v.whole) JOIN shape USING (basket))
    SELECT min(similarity) FROM similar_shapes WHERE a IN (TABLE own) AND b IN (TABLE own)) AS cohesion
FROM holders(v.whole)

-- cluster_members
SELECT basket AS graph FROM sluice.clusters c, holders(c.description || '/') WHERE c.cluster_id = v.cluster_id AND basket = v.graph

-- cluster_links: A parent has all the graphs of its child, and more.
SELECT v.parent_id FROM sluice.clusters p, sluice.clusters c
WHERE p.cluster_id = v.parent_id AND c.cluster_id = v.child_id AND p.size > c.size
    AND NOT EXISTS (SELECT basket FROM holders(c.description || '/') EXCEPT SELECT basket FROM holders(p.description || '/'))
