-- The planner can't tell how few subsets a basket has. Left alone, it would compile the query to machine code
-- at every call, which takes a hundred times as long as running it.
CREATE OR REPLACE FUNCTION sluice.recommend(job text, items text[], n integer DEFAULT 5)
RETURNS TABLE (item text, label text, confidence float8, lift float8, rule_id bigint)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan
SET jit = off SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    j record;
    r record;
    known text[];     -- the basket's items that are patterns, in the order of a pattern's items
    singles bigint[]; -- those patterns
    sides bigint[];   -- all the patterns that the basket holds
    spent bigint[];   -- right sides that have nothing more to offer
    offered text[];
    taken text[];
BEGIN
    -- Until a change of options is published, the stored rules may be longer than max_length.
    SELECT p.set_id AS id, o.kind, k.fuzzy OR k.graph AS is_unfit, p.clock, p.patterns,
        CASE WHEN s.published_version = o.version THEN o.max_length - 1 END AS longest
    INTO j
    FROM sluice_internal.job_in_force o JOIN sluice_internal.job_state s ON s.job_id = o.id
    JOIN sluice_internal.published p USING (job_id) JOIN sluice_internal.kind k ON k.name = o.kind
    WHERE o.name = recommend.job;
    IF NOT FOUND THEN
        PERFORM sluice_internal.job_id(job);
    ELSIF j.is_unfit THEN
        PERFORM sluice_internal.refuse('recommend is for the kinds frequent and up_to_date, and %L is %s', job, j.kind);
    END IF;
    SELECT array_agg(b.item), array_agg(b.id) INTO known, singles
    FROM (SELECT DISTINCT i COLLATE "C" AS item, p.id
          FROM unnest(items) i,
          LATERAL (SELECT p.id, p.set_id FROM sluice_internal.pattern p WHERE p.items = ARRAY[i] OFFSET 0) p
          WHERE p.set_id = j.id ORDER BY 1) b;
    IF known IS NULL OR (n > 0) IS NOT TRUE THEN
        RETURN;
    END IF;
    taken := known;
    spent := '{}';
    IF 10 * cardinality(known) ^ 2 < j.patterns THEN
        -- Subsets of the basket grow only while they are patterns.
        WITH RECURSIVE subsets(id, members, newest) AS (
            SELECT singles[place], known[place:place], place FROM generate_series(1, cardinality(known)) place
            UNION ALL
            SELECT p.id, p.items, s.place
            FROM (SELECT members, generate_series(newest + 1, cardinality(known)) AS place
                  FROM subsets WHERE (cardinality(members) >= j.longest) IS NOT TRUE) s,
            LATERAL (SELECT p.id, p.items, p.set_id FROM sluice_internal.pattern p
                     WHERE p.items = s.members || known[s.place] OFFSET 0) p
            WHERE p.set_id = j.id
        )
        SELECT array_agg(s.id) INTO sides FROM subsets s;
    ELSE
        -- A large basket has more subsets to try than the job has patterns. IN is hashed, and <@ is not.
        sides := ARRAY(
            SELECT p.id FROM sluice_internal.pattern p
            WHERE p.set_id = j.id AND (p.length > j.longest) IS NOT TRUE AND CASE
                WHEN p.items[1] NOT IN (SELECT unnest(known)) THEN false
                WHEN p.items[p.length] NOT IN (SELECT unnest(known)) THEN false
                ELSE p.items[2:p.length - 1] <@ known END);
    END IF;
    -- Rules are sorted by what their own rows hold, and the rest is looked up for the first few alone.
    FOR r IN
        SELECT u.id, u.pattern_id, u.consequent_id, u.count, u.antecedent_count, u.consequent_offset
        FROM sluice_internal.rule u
        WHERE u.antecedent_id = ANY (sides) AND u.consequent_id NOT IN (SELECT unnest(singles))
        ORDER BY u.count::float8 / u.antecedent_count DESC, u.count DESC, u.id
    LOOP
        CONTINUE WHEN r.consequent_id = ANY (spent);
        SELECT y.items, r.count::float8 * (j.clock - p.baskets_before)
                        / (r.antecedent_count::float8 * (y.count + r.consequent_offset))
        INTO offered, lift
        FROM sluice_internal.pattern y, sluice_internal.pattern p
        WHERE y.id = r.consequent_id AND p.id = r.pattern_id;
        CONTINUE WHEN lift <= 1;
        spent := spent || r.consequent_id;
        FOREACH item IN ARRAY offered LOOP
            CONTINUE WHEN item = ANY (taken);
            SELECT i.label INTO label FROM sluice_internal.item i WHERE i.item = recommend.item AND i.set_id + 0 = j.id;
            confidence := r.count::float8 / r.antecedent_count;
            rule_id := r.id;
            RETURN NEXT;
            taken := taken || item;
            IF cardinality(taken) - cardinality(known) = n THEN
                RETURN;
            END IF;
        END LOOP;
    END LOOP;
END $$;

COMMENT ON FUNCTION sluice.recommend IS
    'Up to n items to offer with a basket, each by its most confident rule that has a lift above 1.';
