-- Partners, and suggestions from them. As in every public view, a new column goes at the end.

-- All counts are from the run that found the partners, so the measures agree even while those lag.
-- The score is the one that chose them. Ranking here spares rewriting a row whenever two of them swap places.
CREATE OR REPLACE VIEW sluice.partners WITH (security_barrier = false) AS
SELECT j.job, a.item, a.label, b.item AS partner, b.label AS partner_label, b.count::bigint,
    b.count::float8 / p.count AS confidence,
    b.count::float8 * j.partner_baskets / (p.count::float8 * b.own_count) AS lift,
    b.score, b.rank::integer, b.weight::float8 / 1000000 AS weight
FROM sluice_internal.readable_item a
JOIN sluice_internal.published j USING (set_id)
JOIN sluice_internal.readable_partner p ON p.id = a.id,
LATERAL (
    SELECT i.item, i.label, u.count, u.weight, q.count AS own_count, score,
        row_number() OVER (ORDER BY score DESC, i.item COLLATE "C") AS rank
    FROM unnest(p.partner_ids, p.counts, p.weights) u(id, count, weight),
    -- OFFSET 0 makes these look-ups. With stale statistics, a join might scan both tables for every item.
    LATERAL (SELECT q.count FROM sluice_internal.partner q WHERE q.id = u.id OFFSET 0) q,
    LATERAL (SELECT i.item, i.label FROM sluice_internal.item i WHERE i.id = u.id OFFSET 0) i,
    LATERAL (SELECT u.count / sqrt((p.count + 50)::float8 * (q.count + 50)) AS score) s
) b;

-- Planning a query, or compiling it to machine code, would take many times as long as running it. So each has
-- one plan, which the settings and OFFSET 0 keep to index look-ups even if it is made while the tables are empty.
CREATE OR REPLACE FUNCTION sluice_internal.offers(job text, items text[], n integer, reader name)
RETURNS TABLE (item text, label text, confidence float8, lift float8, rule_id bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    wanted integer := sluice_internal.job_id(job, reader);
    j record;
    known bigint[]; -- the ids of the basket's items, the commonest first
BEGIN
    SELECT s.set_id, s.unit, s.spellings, s.partner_baskets AS baskets, k.graph INTO j
    FROM sluice_internal.published s JOIN sluice_internal.job o ON o.id = s.job_id
    JOIN sluice_internal.kind k ON k.name = o.kind
    WHERE s.job_id = wanted;
    IF j.graph THEN
        PERFORM sluice_internal.refuse('recommend is for jobs on baskets, and %L is of the kind graph', job);
    END IF;
    IF (n > 0) IS NOT TRUE THEN
        RETURN;
    END IF;
    known := ARRAY(
        SELECT i.id
        FROM (SELECT DISTINCT coalesce(j.spellings ->> u, u) COLLATE "C" FROM unnest(items) u) given(item),
        LATERAL (SELECT i.id, i.set_id, i.count FROM sluice_internal.item_unpacked i
                 WHERE i.item = given.item COLLATE "default" OFFSET 0) i
        WHERE i.set_id = j.set_id ORDER BY i.count DESC, given.item);

    RETURN QUERY
    WITH best AS (
        -- The item with the most weight for an offer is its reason. Packed into one number, max() finds it cheaply.
        SELECT v.id, sum(v.weight) AS total, max((v.weight::bigint << 32) - v.place) AS strongest
        -- Only so many items are asked, which bounds the time that a huge basket takes.
        FROM unnest(known[1:200]) WITH ORDINALITY AS k(id, place),
        LATERAL (SELECT k.place, unnest(p.partner_ids) AS id, unnest(p.weights) AS weight
                 FROM sluice_internal.partner p WHERE p.id = k.id) v
        GROUP BY v.id HAVING v.id NOT IN (SELECT unnest(known))
        ORDER BY total DESC FETCH FIRST (n) ROWS WITH TIES
    ), offer AS (
        SELECT best.id, b.item, b.label, b.count, best.total, known[-best.strongest & 4294967295] AS reason_id
        FROM best, LATERAL (SELECT * FROM sluice_internal.item_unpacked b WHERE b.id = best.id OFFSET 0) b
        ORDER BY best.total DESC, b.count, b.item COLLATE "C" LIMIT n
    )
    SELECT b.item, b.label, p.shared / p.count, p.shared * j.baskets / (p.count::float8 * q.count), (
        -- A rule says the same if it spans the whole history, and its sides count every basket of their items
        -- in full. A fuzzy term does so only if it stands for any quantity.
        SELECT min(r.id)
        FROM (SELECT w.id, w.set_id, w.since, w.since_number FROM sluice_internal.pattern w
              WHERE w.items = CASE WHEN a.item COLLATE "C" < b.item THEN ARRAY[a.item, b.item]
                                   ELSE ARRAY[b.item, a.item] END OFFSET 0) w,
        LATERAL (SELECT * FROM sluice_internal.rule r WHERE r.pattern_id = w.id OFFSET 0) r,
        LATERAL (SELECT y.items, y.count FROM sluice_internal.pattern y WHERE y.id = r.consequent_id OFFSET 0) y,
        LATERAL (SELECT x.count FROM sluice_internal.pattern x WHERE x.id = r.antecedent_id OFFSET 0) x
        WHERE w.set_id = j.set_id AND w.since IS NULL AND w.since_number IS NULL AND y.items[1] = b.item
            AND x.count = a.count * j.unit AND y.count = b.count * j.unit)
    FROM offer b,
    LATERAL (SELECT a.item, a.count FROM sluice_internal.item_unpacked a WHERE a.id = b.reason_id OFFSET 0) a,
    LATERAL (SELECT p.count, p.counts[array_position(p.partner_ids, b.id)]::float8 AS shared
             FROM sluice_internal.partner p WHERE p.id = b.reason_id OFFSET 0) p,
    LATERAL (SELECT q.count FROM sluice_internal.partner q WHERE q.id = b.id OFFSET 0) q
    ORDER BY b.total DESC, b.count, b.item COLLATE "C";
END $$;

CREATE OR REPLACE FUNCTION sluice.recommend(job text, items text[], n integer DEFAULT 5)
RETURNS TABLE (item text, label text, confidence float8, lift float8, rule_id bigint) LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM sluice_internal.offers(job, items, n, current_user);
END;

COMMENT ON FUNCTION sluice.recommend IS
    'Up to n items to offer with a basket, by the sum of their weights in sluice.partners. The measures and the rule are those of the basket''s item with the most weight.';
