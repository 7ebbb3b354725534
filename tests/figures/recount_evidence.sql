-- insights: Those of a rule. With terms, a range holds just the quantities whose degree is a half or more.
WITH side AS (
    SELECT * FROM unnest(v.antecedent_items || v.consequent_items, v.antecedent_terms || v.consequent_terms,
        v.quantity_from, v.quantity_to) WITH ORDINALITY u (item, term, low, high, place)
    WHERE v.quantity_matters),
within AS (
    SELECT basket, count(*) FILTER (WHERE place <= v.size) = v.size AS has_left,
        count(*) = (SELECT count(*) FROM side) AS has_all, array_agg(quantity::float8 ORDER BY place) AS quantities
    FROM side JOIN held USING (item) WHERE quantity BETWEEN coalesce(low, 0) AND coalesce(high, 'infinity') GROUP BY 1),
relative AS MATERIALIZED (
    SELECT rank, antecedent_items || consequent_items AS items FROM sluice.insights WHERE family = v.family AND v.value IS NOT NULL),
toward AS (
    SELECT DISTINCT basket, item, value FROM (
        SELECT *, count(*) OVER (PARTITION BY rank, basket) = cardinality(items) AS has_all
        FROM relative JOIN held ON item = ANY (items)) h WHERE has_all)
SELECT r.*, p.*, (SELECT sum(value) FROM toward HAVING NOT EXISTS (
    SELECT FROM line WHERE ARRAY[item, category] <@ ARRAY(SELECT unnest(items) FROM relative))) AS family_value
FROM ({rules}) r LEFT JOIN (
    SELECT count(*) FILTER (WHERE has_all) AS plain_count, count(*) FILTER (WHERE has_left) AS plain_antecedent_count,
        (SELECT quantities FROM within WHERE has_all GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 1) AS usual_quantities
    FROM within) p ON v.quantity_matters
WHERE NOT EXISTS (
    SELECT FROM side JOIN held h USING (item) LEFT JOIN degree USING (basket, item, term)
    WHERE (quantity BETWEEN coalesce(low, 0) AND coalesce(high, 'infinity')) <> (coalesce(degree, 0) >= 0.5))

-- bundles: The bits of a number say which of the items a basket holds, or a part has.
WITH holder AS (
    SELECT bit_or(1 << array_position(v.items, item) - 1) AS has, sum(value) AS value
    FROM held WHERE item = ANY (v.items) AND is_product GROUP BY basket),
part AS (
    SELECT bits, (1 << cardinality(v.items)) - 1 - bits AS rest, count(*), sum(value) AS value
    FROM generate_series(1, (1 << cardinality(v.items)) - 1) bits JOIN holder ON has & bits = bits GROUP BY 1)
SELECT count, expected_count, value, value * (1 - expected_count / count) AS extra_value
FROM part, (SELECT max(x.count * y.count) / baskets() AS expected_count FROM part x JOIN part y ON y.bits = x.rest) e
WHERE rest = 0 AND count > expected_count AND (SELECT count(*) FROM sluice.bundles WHERE family = v.family) <= 3

-- follow_ups: A period's first purchases of the follower are shared out over the visits of those who lack it.
WITH bought AS (SELECT DISTINCT customer, at::date AS day, item FROM held JOIN basket USING (basket) WHERE is_product),
tried AS (SELECT customer, item, min(day) AS day FROM bought GROUP BY 1, 2),
visit AS (
    SELECT customer, day, count(*) AS items, count(tried) AS news, (rank() OVER (ORDER BY day) - 1) / 50 AS period
    FROM bought LEFT JOIN tried USING (customer, item, day) GROUP BY 1, 2),
firsts AS (
    SELECT customer, min(day) FILTER (WHERE item = v.item) AS x, min(day) FILTER (WHERE item = v.follower) AS y
    FROM tried GROUP BY 1),
period AS (
    SELECT count(*) FILTER (WHERE day = y) AS tries, sum(items) FILTER (WHERE day > x) / sum(items) AS by_items,
        sum(news) FILTER (WHERE day > x) / greatest(sum(news), 1) AS by_news
    FROM visit JOIN firsts USING (customer) WHERE y IS NULL OR day <= y GROUP BY period)
SELECT c.*, e.*, customers / item_customers::float8 AS confidence, customers / expected_customers AS lift,
    (SELECT label FROM sluice.items WHERE item = v.item), (SELECT label FROM sluice.items WHERE item = v.follower) AS follower_label
FROM (SELECT count(*) FILTER (WHERE y > x) AS customers, count(x) AS item_customers,
          percentile_cont(0.5) WITHIN GROUP (ORDER BY y - x) FILTER (WHERE y > x) AS median_days FROM firsts) c,
    (SELECT greatest(sum(tries * by_items), sum(tries * by_news)) AS expected_customers FROM period) e
