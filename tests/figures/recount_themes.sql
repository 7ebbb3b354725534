-- themes
SELECT n AS size, n::float8 / (SELECT count(*) FROM basket) AS share
FROM (SELECT count(*) AS n FROM sluice.theme_members m JOIN basket b ON b.basket = m.graph WHERE theme_id = v.theme_id) s

-- theme_members: From the stored vectors, whose bytes are signed. Equal texts count once.
WITH own AS (
    SELECT place, is_it, x / sqrt(sum(x * x) OVER (PARTITION BY digest)) AS x
    FROM (SELECT digest, bool_or(graph = v.graph) AS is_it FROM sluice_internal.theme_member WHERE theme_id = v.theme_id GROUP BY 1) m
    JOIN sluice_internal.text_vector USING (digest), generate_series(0, length(vector) - 1) place,
    LATERAL (SELECT (get_byte(vector, place) + 128) % 256 - 128.0::float8 AS x) b
)
SELECT round((sum(centre * it) / sqrt(sum(centre * centre)))::numeric, 2) AS typicality
FROM (SELECT sum(x) AS centre, sum(x) FILTER (WHERE is_it) AS it FROM own GROUP BY place) s

-- phrases: Its last word stands in some text.
SELECT v.phrase FROM graphs WHERE body ILIKE '%' || substring(v.phrase, '\w+$') || '%' LIMIT 1
