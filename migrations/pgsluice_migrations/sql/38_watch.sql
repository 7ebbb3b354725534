-- Working out the option `watch`, and checking it against the view.
--
-- We ask the planner how it would read one basket of the view. If it restricts every scan of a table to the rows
-- whose watched column equals that basket's key, then no other row of the table can affect the basket.

-- Stands for a key's value in that plan. Being stable, it is pushed down like a constant, but not folded.
CREATE OR REPLACE FUNCTION sluice_internal.some_key(place integer, value anyelement)
RETURNS anyelement LANGUAGE plpgsql STABLE AS 'BEGIN RETURN value; END';

-- For each table that the view scans and each place in the key, the columns that hold that part of the key,
-- as it is or after a cast to its type.
CREATE OR REPLACE FUNCTION sluice_internal.key_holders(view regclass, keys jsonb)
RETURNS TABLE (relation regclass, place bigint, name text) LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET enable_partition_pruning = off SET constraint_exclusion = off SET jit = off AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (VERBOSE, FORMAT JSON) SELECT * FROM %s r WHERE %s', view, (
        SELECT string_agg(format('r.%I::%s %s sluice_internal.some_key(%s, NULL::%2$s)',
                                 k ->> 'name', k ->> 'type', k ->> 'equals', n), ' AND ')
        FROM jsonb_array_elements(keys) WITH ORDINALITY u(k, n))) INTO plan;
    RETURN QUERY
    WITH scans AS (
        SELECT format('%I.%I', s ->> 'Schema', s ->> 'Relation Name')::regclass AS scanned, s ->> 'Alias' AS alias,
            -- A varchar is compared as text, which puts brackets round the key.
            replace(concat(s ->> 'Filter', s ->> 'Index Cond', s ->> 'Recheck Cond'),
                    ' (sluice_internal.some_key(', ' sluice_internal.some_key(') AS conditions
        FROM jsonb_path_query(plan, 'strict $.** ? (exists(@."Relation Name"))') s
    )
    SELECT scanned, n, attname::text COLLATE "default"
    FROM scans JOIN pg_attribute ON attrelid = scanned AND attnum > 0 AND NOT attisdropped,
         jsonb_array_elements(keys) WITH ORDINALITY u(k, n)
    GROUP BY scanned, n, attname
    HAVING bool_and(EXISTS (
        SELECT FROM unnest(ARRAY['%s', '(%s)::%s', '%2$s(%1$s)'] || CASE
            WHEN k ->> 'base' = 'varchar' THEN ARRAY['(%s)::text', '((%s)::%s)::text'] END) form
        WHERE strpos(conditions, format('(%s %s sluice_internal.some_key(%s,',
            format(form, format('%I.%I', alias, attname), format_type((k ->> 'type')::regtype, -1)),
            replace(k ->> 'equals', 'OPERATOR(pg_catalog.=)', '='), n)) > 0));
END $$;

-- A `watch` of all the view's tables that hold the whole key; NULL if none does.
CREATE OR REPLACE FUNCTION sluice_internal.watch_for(view regclass, keys jsonb)
RETURNS jsonb LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT jsonb_object_agg(top, names) FROM (
        SELECT top::text, string_agg(name, ', ' ORDER BY place) AS names FROM (
            SELECT top, place, min(name) AS name
            FROM sluice_internal.key_holders(view, keys) JOIN sluice_internal.relations_behind(view) USING (relation)
            WHERE name !~ '^\s|,|\s$' GROUP BY top, place  -- a list can't hold other names
        ) holders GROUP BY top HAVING count(*) = jsonb_array_length(keys)) tables
$$;

-- The tables that `watch` names, each with its columns. For a source that is no view, that is the source.
CREATE OR REPLACE FUNCTION sluice_internal.watched(j sluice_internal.job, keys jsonb)
RETURNS TABLE (relation regclass, columns jsonb) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    entry record;
BEGIN
    IF (SELECT relkind FROM pg_class WHERE oid = j.source::regclass) <> 'v' THEN
        IF j.watch IS NOT NULL THEN
            PERFORM sluice_internal.refuse('watch is for views, and %s is none: leave it out', j.source);
        END IF;
        RETURN QUERY SELECT j.source::regclass, keys;
    END IF;
    FOR entry IN SELECT * FROM jsonb_each_text(j.watch) LOOP
        relation := sluice_internal.qualified('watch', entry.key, '');
        columns := sluice_internal.columns_of(relation, 'watch', coalesce(entry.value, ''));
        IF NOT EXISTS (SELECT FROM sluice_internal.relations_behind(j.source::regclass) b
                       WHERE b.top = watched.relation AND b.kind <> 'v') AND sluice_internal.trees_are_readable() THEN
            PERFORM sluice_internal.refuse('watch: %s is not a base table of %s', entry.key, j.source);
        ELSIF jsonb_array_length(columns) <> jsonb_array_length(keys) THEN
            PERFORM sluice_internal.refuse('watch: %s needs a column for each in basket_column', entry.key);
        END IF;
        RETURN NEXT;
    END LOOP;
END $$;

-- Each table that stores rows of a watched one, `top`. If `is_proven`, a change to it affects only the basket whose
-- key is in `columns`. If not, `better` lists the columns that do hold the key, where there are any.
CREATE OR REPLACE FUNCTION sluice_internal.checked_watch(j sluice_internal.job, keys jsonb)
RETURNS TABLE (relation regclass, top regclass, columns jsonb, is_proven boolean, better text)
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    WITH holders AS MATERIALIZED (
        SELECT relation, place, array_agg(name ORDER BY name) AS names
        FROM sluice_internal.key_holders(j.source::regclass, keys) WHERE j.watch IS NOT NULL GROUP BY 1, 2
    )
    SELECT b.relation, w.relation, w.columns,
        j.watch IS NULL OR bool_and((c ->> 'name' = ANY (h.names)) IS TRUE
                                    AND c ->> 'canonical' IS NOT NULL AND c -> 'virtual' = 'false'),
        CASE WHEN count(h.names) = count(*) AND bool_or(c ->> 'name' <> ALL (h.names) AND c -> 'virtual' = 'false')
             THEN string_agg(h.names[1], ', ' ORDER BY n) END
    FROM sluice_internal.watched(j, keys) w
    JOIN sluice_internal.relations_behind(w.relation) b ON b.kind = 'r'
    CROSS JOIN jsonb_array_elements(w.columns) WITH ORDINALITY u(c, n)
    LEFT JOIN holders h ON h.relation = b.relation AND h.place = n
    GROUP BY b.relation, w.relation, w.columns
$$;
