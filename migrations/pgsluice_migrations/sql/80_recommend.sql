-- Partners, substitutes, and suggestions for a basket. As in every public view, a new column goes at the end.

-- All counts are from the run that found the partners, so the measures agree even while those lag.
-- The score is the one that chose them. Ranking here spares rewriting a row whenever two of them swap places.
CREATE OR REPLACE VIEW sluice.partners WITH (security_barrier = false) AS
SELECT j.job, a.item, a.label, b.item AS partner, b.label AS partner_label, b.count::bigint,
    b.count::float8 / p.count AS confidence,
    b.count::float8 * j.partner_baskets / (p.count::float8 * b.own_count) AS lift,
    b.score, b.rank::integer, b.weight::float8 / 1000000 AS weight, b.on_offer
FROM sluice_internal.readable_item a
JOIN sluice_internal.published j USING (set_id),
LATERAL (SELECT * FROM sluice_internal.partner p WHERE p.id = a.id OFFSET 0) p,
LATERAL (
    SELECT i.item, i.label, i.on_offer, u.count, u.weight, q.count AS own_count, score,
        row_number() OVER (ORDER BY score DESC, i.item COLLATE "C") AS rank
    FROM unnest(p.partner_ids, p.counts, p.weights) u(id, count, weight),
    -- OFFSET 0 makes these look-ups. With stale statistics, a join might scan both tables for every item.
    LATERAL (SELECT q.count FROM sluice_internal.partner q WHERE q.id = u.id OFFSET 0) q,
    LATERAL (SELECT i.item, i.label, i.on_offer FROM sluice_internal.item_unpacked i WHERE i.id = u.id OFFSET 0) i,
    LATERAL (SELECT u.count / sqrt((p.count + 50)::float8 * (q.count + 50)) AS score) s
) b;

-- They were on offer when they were found. One that no longer is goes at once.
CREATE OR REPLACE VIEW sluice.substitutes WITH (security_barrier = false) AS
SELECT j.job, a.item, a.label, b.item AS substitute, b.label AS substitute_label, b.score::float8 / 100 AS score, b.rank::integer
FROM sluice_internal.readable_item a
JOIN sluice_internal.published j USING (set_id),
LATERAL (SELECT * FROM sluice_internal.substitute s WHERE s.id = a.id OFFSET 0) s,
LATERAL (
    SELECT i.item, i.label, u.score, row_number() OVER (ORDER BY u.place) AS rank
    FROM unnest(s.substitute_ids, s.scores) WITH ORDINALITY u(id, score, place),
    LATERAL (SELECT i.item, i.label FROM sluice_internal.item_unpacked i WHERE i.id = u.id AND i.on_offer OFFSET 0) i
) b;

-- The ids of up to n best sellers on offer, the best first: from all of a result set, or those `among`.
-- This and the next are called under the settings of `offers`.
CREATE OR REPLACE FUNCTION sluice_internal.best_sellers(result_set integer, n integer, among bigint[], but bigint[])
RETURNS bigint[] LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF among IS NULL THEN
        -- The index gives the order, so the look-ups end with the last that is needed.
        RETURN ARRAY(SELECT id FROM (
            SELECT o.id, o.sales, i.item
            FROM (SELECT id, sales FROM sluice_internal.offer WHERE set_id = result_set AND sales > 0 ORDER BY sales DESC OFFSET 0) o,
            LATERAL (SELECT item FROM sluice_internal.item_unpacked i WHERE i.id = o.id AND i.on_offer OFFSET 0) i
            WHERE o.id NOT IN (SELECT unnest(but)) ORDER BY o.sales DESC FETCH FIRST (n) ROWS WITH TIES
        ) best ORDER BY sales DESC, item COLLATE "C" LIMIT n);
    END IF;
    RETURN ARRAY(
        SELECT a.id FROM unnest(among) a(id),
        LATERAL (SELECT sales FROM sluice_internal.offer o WHERE o.id = a.id AND sales > 0 OFFSET 0) o,
        LATERAL (SELECT item FROM sluice_internal.item_unpacked i WHERE i.id = a.id AND i.on_offer OFFSET 0) i
        WHERE a.id NOT IN (SELECT unnest(but)) ORDER BY o.sales DESC, i.item COLLATE "C" LIMIT n);
END $$;

-- How many of an item to offer with these lines. The miners' `offers/quantities.py` explains it.
CREATE OR REPLACE FUNCTION sluice_internal.quantity_for(offer bigint, ids bigint[], amounts float8[])
RETURNS float8 LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (
        WITH line AS MATERIALIZED (
            SELECT l.amount, ln(l.amount) - s.usual AS scale, 1 / count(*) OVER ()::float8 + 10 * coalesce(
                (SELECT p.weights[array_position(p.partner_ids, offer)] / 1e6::float8 FROM sluice_internal.partner p WHERE p.id = l.id),
                0) AS say
            FROM unnest(ids, amounts) l(id, amount),
            LATERAL (SELECT usual FROM sluice_internal.sold_quantity s WHERE s.id = l.id OFFSET 0) s
            WHERE l.amount IS NOT NULL
        ), own AS (
            SELECT u.quantity, u.share * (SELECT coalesce(sum(say), 0) + 0.2 FROM line WHERE u.quantity = least(
                    greatest(amount, s.quantities[1]), s.quantities[cardinality(s.quantities)]))
                / (1 + 3 * coalesce((SELECT sum(say * scale) / sum(say) FROM line) - u.scale, 0) ^ 2) ^ 2 AS chance
            FROM sluice_internal.sold_quantity s, unnest(s.quantities, s.shares, s.scales) u(quantity, share, scale)
            WHERE s.id = offer
        )
        SELECT min(quantity)
        FROM (SELECT quantity, sum(chance) OVER (ORDER BY quantity) / sum(chance) OVER () AS up_to FROM own) own
        WHERE up_to >= 0.4999);
END $$;

-- Planning a query, or compiling it to machine code, would take many times as long as running it. So each has
-- one plan, which the settings and OFFSET 0 keep to index look-ups even if it is made while the tables are empty.
CREATE OR REPLACE FUNCTION sluice_internal.offers(job text, items text[], n integer, among text[], quantities float8[], reader name)
RETURNS TABLE (item text, label text, confidence float8, lift float8, rule_id bigint, reason text, quantity float8)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    wanted integer := sluice_internal.job_id(job, reader);
    j record;
    known bigint[]; -- the ids of the basket's items, the commonest first
    amounts float8[]; -- beside those
    allowed bigint[];
    offered bigint[] := '{}';
    offer_id bigint;
BEGIN
    SELECT s.set_id, s.unit, s.spellings, s.partner_baskets AS baskets, o.kind, k.graph, k.fuzzy INTO j
    FROM sluice_internal.published s JOIN sluice_internal.job o ON o.id = s.job_id
    JOIN sluice_internal.kind k ON k.name = o.kind
    WHERE s.job_id = wanted;
    IF j.graph THEN
        PERFORM sluice_internal.refuse('recommend is for jobs on baskets, and %L is of the kind graph', job);
    ELSIF quantities IS NOT NULL AND NOT j.fuzzy THEN
        PERFORM sluice_internal.refuse('quantities are for the fuzzy kinds, and %L is of the kind %s', job, j.kind);
    ELSIF cardinality(quantities) <> coalesce(cardinality(items), 0) OR NOT (0 < ALL (quantities) AND 1e300 > ALL (quantities)) THEN
        RAISE invalid_parameter_value USING MESSAGE = 'quantities must have a number above 0 for each of the items';
    ELSIF (n > 0) IS NOT TRUE THEN
        RETURN;
    END IF;
    SELECT coalesce(array_agg(id), '{}'), array_agg(amount) INTO known, amounts FROM (
        SELECT i.id, given.amount
        FROM (SELECT coalesce(j.spellings ->> u, u) COLLATE "C", sum(q) FROM unnest(items, quantities) l(u, q) GROUP BY 1) given(item, amount),
        LATERAL (SELECT i.id, i.set_id, i.count FROM sluice_internal.item_unpacked i
                 WHERE i.item = given.item COLLATE "default" OFFSET 0) i
        WHERE i.set_id = j.set_id ORDER BY i.count DESC, given.item) ordered;
    IF among IS NOT NULL THEN
        allowed := ARRAY(
            SELECT DISTINCT i.id FROM unnest(among) u,
            LATERAL (SELECT i.id, i.set_id FROM sluice_internal.item i WHERE i.item = coalesce(j.spellings ->> u, u) OFFSET 0) i
            WHERE i.set_id = j.set_id);
    END IF;

    reason := 'partner';
    FOR offer_id, item, label, confidence, lift, rule_id IN
        WITH vote AS (
            -- The measures are those of the item with the most weight. Packed into one number, max() finds it cheaply.
            SELECT v.id, sum(v.weight) AS total, max((v.weight::bigint << 32) - v.place) AS strongest
            -- Only so many items are asked, which bounds the time that a huge basket takes.
            FROM unnest(known[1:200]) WITH ORDINALITY AS k(id, place),
            LATERAL (SELECT k.place, unnest(p.partner_ids) AS id, unnest(p.weights) AS weight
                     FROM sluice_internal.partner p WHERE p.id = k.id) v
            GROUP BY v.id HAVING v.id NOT IN (SELECT unnest(known)) AND (allowed IS NULL OR v.id IN (SELECT unnest(allowed)))
            ORDER BY total DESC OFFSET 0
        ), best AS (
            SELECT vote.id, b.item, b.label, b.count, vote.total, known[-vote.strongest & 4294967295] AS reason_id
            FROM vote, LATERAL (SELECT b.item, b.label, b.count FROM sluice_internal.item_unpacked b
                                WHERE b.id = vote.id AND b.on_offer OFFSET 0) b
            ORDER BY vote.total DESC FETCH FIRST (n) ROWS WITH TIES
        )
        SELECT b.id, b.item, b.label, p.shared / p.count, p.shared * j.baskets / (p.count::float8 * q.count), (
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
        FROM (SELECT * FROM best ORDER BY best.total DESC, best.count, best.item COLLATE "C" LIMIT n) b,
        LATERAL (SELECT a.item, a.count FROM sluice_internal.item_unpacked a WHERE a.id = b.reason_id OFFSET 0) a,
        LATERAL (SELECT p.count, p.counts[array_position(p.partner_ids, b.id)]::float8 AS shared
                 FROM sluice_internal.partner p WHERE p.id = b.reason_id OFFSET 0) p,
        LATERAL (SELECT q.count FROM sluice_internal.partner q WHERE q.id = b.id OFFSET 0) q
        ORDER BY b.total DESC, b.count, b.item COLLATE "C"
    LOOP
        offered := offered || offer_id;
        quantity := CASE WHEN quantities IS NOT NULL THEN sluice_internal.quantity_for(offer_id, known[1:200], amounts[1:200]) END;
        RETURN NEXT;
    END LOOP;

    IF cardinality(offered) < n THEN
        RETURN QUERY
        SELECT i.item, i.label, NULL::float8, NULL::float8, NULL::bigint, 'popular',
            CASE WHEN quantities IS NOT NULL THEN sluice_internal.quantity_for(b.id, known[1:200], amounts[1:200]) END
        FROM unnest(sluice_internal.best_sellers(j.set_id, n - cardinality(offered), allowed, known || offered)) WITH ORDINALITY b(id, place),
        LATERAL (SELECT i.item, i.label FROM sluice_internal.item i WHERE i.id = b.id OFFSET 0) i
        ORDER BY b.place;
    END IF;
END $$;

-- A function can't gain columns, so that of an earlier release must go. If a user's view rests on it, it stays
-- under another name.
DO $$
BEGIN
    DROP FUNCTION sluice.recommend(text, text[], integer);
EXCEPTION
    WHEN undefined_function THEN NULL;
    WHEN dependent_objects_still_exist THEN ALTER FUNCTION sluice.recommend(text, text[], integer) RENAME TO earlier_recommend;
END $$;

CREATE OR REPLACE FUNCTION sluice.recommend(
    job text, items text[], n integer DEFAULT 5, among text[] DEFAULT NULL, quantities float8[] DEFAULT NULL)
RETURNS TABLE (item text, label text, confidence float8, lift float8, rule_id bigint, reason text, quantity float8)
LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT * FROM sluice_internal.offers(job, items, n, among, quantities, current_user);
END;

DO $$
BEGIN
    IF to_regproc('sluice.earlier_recommend') IS NOT NULL THEN
        CREATE OR REPLACE FUNCTION sluice.earlier_recommend(job text, items text[], n integer DEFAULT 5)
        RETURNS TABLE (item text, label text, confidence float8, lift float8, rule_id bigint) LANGUAGE sql STABLE
        BEGIN ATOMIC
            SELECT item, label, confidence, lift, rule_id FROM sluice.recommend(job, items, n);
        END;
        COMMENT ON FUNCTION sluice.earlier_recommend IS 'sluice.recommend, for views that were made when it had five columns.';
    END IF;
END $$;

COMMENT ON FUNCTION sluice.recommend IS
    'n items on offer to go with a basket: partners, by the sum of their weights in sluice.partners, and then recent best sellers. The measures and the rule are those of the basket''s item with the most weight.';
