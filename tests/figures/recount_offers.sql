-- items: A value is net of returns. A label is the commonest of the newest 20 baskets.
SELECT count, count / baskets() AS support, (SELECT sum(value) FROM line WHERE v.item IN (item, category)) AS value,
    coalesce((SELECT mode() WITHIN GROUP (ORDER BY btrim(label)) FROM line WHERE item = v.item AND basket IN (
        SELECT basket FROM held JOIN basket USING (basket) WHERE item = v.item ORDER BY at DESC FETCH FIRST 20 ROWS WITH TIES
    )), v.item) AS label,
    CASE WHEN NOT v.is_graph THEN last_seen END AS last_seen, r.*,
    -- Whether it has stopped is a judgement, but for what is in the newest basket, or has sold well and long ago.
    CASE WHEN v.is_graph THEN NULL WHEN last_seen = newest THEN true
         WHEN count > 100 AND last_seen < newest - interval '60 days' THEN false ELSE v.on_offer END AS on_offer
FROM (SELECT count(*), max(at) AS last_seen FROM held JOIN basket USING (basket) WHERE item = v.item HAVING count(*) > 0) c
CROSS JOIN (SELECT max(at) AS newest FROM basket) n
LEFT JOIN (
    SELECT count(DISTINCT customer) AS customers,
        count(DISTINCT customer) FILTER (WHERE gap > 0) / count(DISTINCT customer)::float8 AS repeat_share,
        percentile_cont(0.5) WITHIN GROUP (ORDER BY nullif(gap, 0)) AS repeat_days
    FROM (SELECT customer, at::date - lag(at::date) OVER (PARTITION BY customer ORDER BY at) AS gap
          FROM held JOIN basket USING (basket) WHERE item = v.item) visit
    HAVING count(*) > 0
) r ON (SELECT customer_column IS NOT NULL FROM sluice.jobs)

-- substitutes: The score is an estimate. Both are products, the substitute is on offer, and the ranks follow the scores.
SELECT a.label, b.label AS substitute_label, least(v.score, 1, (
    SELECT min(score) FROM sluice.substitutes s WHERE s.item = v.item AND s.rank < v.rank)) AS score
FROM sluice.items a, sluice.items b
WHERE a.item = v.item AND b.item = v.substitute AND b.on_offer AND a.item <> b.item AND v.rank <= 5
    AND (SELECT bool_and(is_product) FROM held WHERE item IN (a.item, b.item))

-- next_items: Not a view. What the function should say of a customer's past with an item.
SELECT count(*) AS times_bought, max(at) AS last_bought, max(at) + interval '24 hours' * coalesce(
    percentile_cont(0.5) WITHIN GROUP (ORDER BY nullif(gap, 0)), (SELECT repeat_days FROM sluice.items WHERE item = %(item)s)) AS due_at
FROM (SELECT at, at::date - lag(at::date) OVER (ORDER BY at) AS gap
      FROM held JOIN basket USING (basket) WHERE item = %(item)s AND customer = %(customer)s) visit
