-- The tables that foreign keys, or the option `joins`, lead to from a job's source.
--
-- A *link* joins one more table, many to one. It has the table's `name` and `relation`, the `parent`'s name, the
-- parent's columns that are the `holders` of the table's `key`, and the condition to join `on`. A query knows each
-- table by its bare name. Nothing relies on a foreign key being valid, or even enforced.

CREATE OR REPLACE FUNCTION sluice_internal.names_of(relation regclass, numbers smallint[])
RETURNS text[] LANGUAGE sql STABLE
RETURN ARRAY(SELECT attname::text COLLATE "default" FROM unnest(numbers) WITH ORDINALITY u(number, place)
             JOIN pg_attribute ON attrelid = relation AND attnum = number ORDER BY place);

-- Where one table leads. An entry of `joins` takes the place of all foreign keys to its table.
CREATE OR REPLACE FUNCTION sluice_internal.steps_from(parent regclass, source regclass, joins jsonb)
RETURNS TABLE (relation regclass, holders text[], key text[]) LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY
    WITH declared AS (
        SELECT DISTINCT confrelid::regclass AS relation, sluice_internal.names_of(conrelid, conkey) AS holders,
            sluice_internal.names_of(confrelid, confkey) AS key
        FROM pg_constraint k JOIN pg_index ON indexrelid = conindid
        -- A key with a PERIOD may match many rows. One to a partitioned table has a copy for each partition.
        WHERE conrelid = parent AND contype = 'f' AND NOT indisexclusion
          AND NOT EXISTS (SELECT FROM pg_constraint p WHERE p.oid = k.conparentid AND p.conrelid = k.conrelid)
    ), given AS (
        SELECT to_regclass(e.key) AS relation, cardinality(names) AS width, ARRAY(
            SELECT attname::text COLLATE "default" FROM unnest(names) WITH ORDINALITY u(name, place)
            JOIN pg_attribute ON attrelid = parent AND attnum > 0 AND (
                name = sluice_internal.bare_name(parent) || '.' || attname OR parent = source AND name = attname)
            ORDER BY place) AS holders
        FROM jsonb_each_text(joins) e, sluice_internal.listed(source, e.value) names
    )
    SELECT * FROM declared d WHERE NOT EXISTS (SELECT FROM given g WHERE g.relation = d.relation)
    UNION ALL
    SELECT g.relation, g.holders, coalesce(
        (SELECT min(d.key) FROM declared d WHERE (d.relation, d.holders) = (g.relation, g.holders)),
        (SELECT sluice_internal.names_of(conrelid, conkey) FROM pg_constraint WHERE conrelid = g.relation AND contype = 'p'))
    FROM given g WHERE cardinality(g.holders) = width;
END $$;

-- All steps that can be taken from the source, if none is taken from the table `last`.
CREATE OR REPLACE FUNCTION sluice_internal.steps(source regclass, joins jsonb, last regclass DEFAULT NULL)
RETURNS TABLE (parent regclass, relation regclass, holders text[], key text[])
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
    WITH RECURSIVE step(parent, relation, holders, key) AS (
        SELECT source, * FROM sluice_internal.steps_from(source, source, joins)
        UNION
        SELECT s.relation, n.* FROM step s, sluice_internal.steps_from(s.relation, source, joins) n
        WHERE s.relation <> source AND s.relation IS DISTINCT FROM last
    )
    SELECT * FROM step WHERE relation <> source
$$;

-- The tables that a job can name. Of two with one name, that is the source, or else the one in `joins`.
CREATE OR REPLACE FUNCTION sluice_internal.tables_from(source regclass, joins jsonb)
RETURNS TABLE (name text, relation regclass) LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT name, relation FROM (
        SELECT name, relation, rank() OVER (PARTITION BY name ORDER BY relation <> source,
            relation NOT IN (SELECT to_regclass(given) FROM jsonb_object_keys(joins) given))
        FROM (SELECT source UNION SELECT relation FROM sluice_internal.steps(source, joins)) t(relation),
            sluice_internal.bare_name(relation) name
    ) ranked WHERE rank = 1
$$;

-- Columns of a table, as an option names them.
CREATE OR REPLACE FUNCTION sluice_internal.as_named(source regclass, relation regclass, names text[])
RETURNS text LANGUAGE sql STABLE
RETURN (SELECT string_agg(concat(sluice_internal.bare_name(nullif(relation, source)) || '.', name), ', ') FROM unnest(names) name);

-- The links that lead to a table, the source's first.
CREATE OR REPLACE FUNCTION sluice_internal.way_to(target regclass, source regclass, joins jsonb)
RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    name text := sluice_internal.bare_name(target);
    step record;
    holders jsonb;
    key jsonb;
BEGIN
    IF target = source THEN
        RETURN '[]';
    END IF;
    SELECT s.*, way, array_agg(way) OVER () AS ways INTO step
    FROM sluice_internal.steps(source, joins, last => target) s, sluice_internal.as_named(source, s.parent, s.holders) way
    WHERE s.relation = target ORDER BY way;
    IF cardinality(step.ways) > 1 THEN
        PERFORM sluice_internal.refuse('several foreign keys lead to %s: (%s). Choose one, as in joins => %L', name,
            (SELECT string_agg(way, ') and (' ORDER BY way) FROM unnest(step.ways) way), jsonb_build_object(name, step.way)::text);
    ELSIF step.key IS NULL THEN
        PERFORM sluice_internal.refuse('joins: %s needs a primary key', target::text);
    ELSIF cardinality(step.key) <> cardinality(step.holders) THEN
        PERFORM sluice_internal.refuse('joins: %s needs a column for each of its primary key (%s), not "%s"',
                                       name, array_to_string(step.key, ', '), step.way);
    END IF;
    SELECT jsonb_agg(sluice_internal.column_of(step.parent, 'joins', h)), jsonb_agg(sluice_internal.column_of(target, 'joins', k))
    INTO holders, key FROM unnest(step.holders, step.key) u(h, k);
    RETURN sluice_internal.way_to(step.parent, source, joins) || jsonb_build_object(
        'name', name, 'relation', sluice_internal.qualified('joins', target::text, ''),
        'parent', sluice_internal.bare_name(step.parent), 'holders', holders, 'key', key,
        -- The casts only strip domains, so indexes serve.
        'on', (SELECT string_agg(format('%I.%I::%s %s %I.%I::%s', name, k ->> 'name', k ->> 'type', k ->> 'equals',
                                        sluice_internal.bare_name(step.parent), h ->> 'name', h ->> 'type'), ' AND ')
               FROM ROWS FROM (jsonb_array_elements(key), jsonb_array_elements(holders)) u(k, h)));
END $$;

-- The links that lead to the tables with these names, each after its parent's.
CREATE OR REPLACE FUNCTION sluice_internal.links_to(names text[], source regclass, joins jsonb)
RETURNS jsonb LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    links jsonb;
    link jsonb;
BEGIN
    IF coalesce(names, '{}') = '{}' THEN
        RETURN '[]';
    END IF;
    SELECT coalesce(jsonb_agg(l ORDER BY place, l), '[]') INTO links FROM (
        SELECT DISTINCT u.* FROM sluice_internal.tables_from(source, joins) t,
            jsonb_array_elements(sluice_internal.way_to(t.relation, source, joins)) WITH ORDINALITY u(l, place)
        WHERE t.name = ANY (names)) ways;
    PERFORM sluice_internal.refuse('the job would read two tables named %s: %s. Name the one that you mean in joins, '
                                   'or join them in a view', name, string_agg(relation, ' and ' ORDER BY relation))
    FROM (SELECT l ->> 'name', l ->> 'relation' FROM jsonb_array_elements(links) l
          UNION SELECT sluice_internal.bare_name(source), source::text) t(name, relation) GROUP BY name HAVING count(*) > 1;
    FOR link IN SELECT jsonb_array_elements(links) LOOP
        BEGIN
            EXECUTE (SELECT 'SELECT ' || string_agg(format('NULL::%s %s NULL::%s', k ->> 'type', k ->> 'equals', h ->> 'type'), ', ')
                     FROM ROWS FROM (jsonb_array_elements(link -> 'key'), jsonb_array_elements(link -> 'holders')) u(k, h));
        EXCEPTION WHEN undefined_function OR ambiguous_function THEN
            PERFORM sluice_internal.refuse('joins: the key of %s can''t be compared with %s of %s: %s', link ->> 'name',
                array_to_string(sluice_internal.names_in(link -> 'holders'), ', '), link ->> 'parent', SQLERRM);
        END;
    END LOOP;
    RETURN links;
END $$;

-- What follows the source after FROM.
CREATE OR REPLACE FUNCTION sluice_internal.left_joins(links jsonb)
RETURNS text LANGUAGE sql STABLE
RETURN (SELECT coalesce(string_agg(format(' LEFT JOIN %s AS %I ON %s', l ->> 'relation', l ->> 'name', l ->> 'on'), ''), '')
        FROM jsonb_array_elements(links) l);

-- Refuse an entry of `joins` that leads nowhere, even if no option needs it.
CREATE OR REPLACE FUNCTION sluice_internal.check_joins(source regclass, joins jsonb)
RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM sluice_internal.refuse(CASE WHEN relation = source THEN 'joins: %s is the source, which can''t be joined to itself' ELSE
        'joins: %s needs the column that holds its primary key, not %L: one of the source''s, or table.column of a table that it leads to'
        END, key, value)
    FROM jsonb_each_text(joins), CAST(sluice_internal.qualified('joins', key, '') AS regclass) relation
    WHERE relation NOT IN (SELECT s.relation FROM sluice_internal.steps(source, joins) s);
    PERFORM sluice_internal.way_to(key::regclass, source, joins) FROM jsonb_object_keys(joins) key;
END $$;

-- As `column_of`, for a name that may be `table.column`. A column of a joined table also has `table` and `column`.
CREATE OR REPLACE FUNCTION sluice_internal.joined_column(source regclass, joins jsonb, option text, named text)
RETURNS jsonb LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    t record;
    own text;
BEGIN
    IF strpos(named, '.') = 0 OR named = ANY (sluice_internal.column_names(source)) THEN
        RETURN sluice_internal.column_of(source, option, named);
    END IF;
    SELECT * INTO t FROM sluice_internal.tables_from(source, joins) WHERE starts_with(named, name || '.')
    ORDER BY length(name) DESC, relation;
    IF NOT FOUND THEN
        PERFORM sluice_internal.refuse(
            '%s: %s has no column "%s", and no foreign key leads from it to a table "%s"%s. Add one, or name the column that '
            'holds that table''s primary key in joins', option, source::text, named, split_part(named, '.', 1),
            (SELECT ', only to ' || string_agg(name, ', ' ORDER BY name) FROM sluice_internal.tables_from(source, joins)
             WHERE relation <> source));
    END IF;
    own := substr(named, length(t.name) + 2);
    RETURN sluice_internal.column_of(t.relation, option, own) || CASE WHEN t.relation = source THEN '{}'
        ELSE jsonb_build_object('name', named, 'table', t.name, 'column', own) END;
END $$;

-- The names of the joined tables in any nesting of such columns.
CREATE OR REPLACE FUNCTION sluice_internal.tables_in(columns jsonb)
RETURNS text[] LANGUAGE sql IMMUTABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(SELECT DISTINCT name #>> '{}' FROM jsonb_path_query(columns, 'strict $.**.table', silent => true) name);

-- The columns of a table that decide which basket a line is in: its parts of the basket's key, and the holders that
-- lead to the other parts. `owner` is its name, or NULL for the source.
CREATE OR REPLACE FUNCTION sluice_internal.deciding_columns(owner text, basket jsonb, source regclass, joins jsonb)
RETURNS jsonb LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(jsonb_agg(c ORDER BY place, c), '[]') FROM (
        SELECT c, min(place) AS place FROM (
            SELECT c - 'table' - 'column' || jsonb_build_object('name', coalesce(c -> 'column', c -> 'name')), place
            FROM jsonb_array_elements(basket) WITH ORDINALITY u(c, place) WHERE c ->> 'table' IS NOT DISTINCT FROM owner
            UNION ALL
            SELECT jsonb_array_elements(l -> 'holders'), NULL
            FROM jsonb_array_elements(sluice_internal.links_to(sluice_internal.tables_in(basket), source, joins)) l
            WHERE l ->> 'parent' = coalesce(owner, sluice_internal.bare_name(source))
        ) u(c, place) GROUP BY c) once
$$;

-- For `mine`: the columns that a job on this source could name. `held_by` is as `joins` takes it.
CREATE OR REPLACE FUNCTION sluice_internal.joinable_columns(source regclass, joins jsonb DEFAULT NULL)
RETURNS TABLE (name text, table_name text, relation regclass, column_name text, steps integer, held_by text, is_key boolean)
LANGUAGE plpgsql AS $$
DECLARE
    t record;
    links jsonb;
    tables jsonb := '[]';
BEGIN
    joins := sluice_internal.qualified_keys('joins', joins, sluice_internal.search_path());
    FOR t IN SELECT * FROM sluice_internal.tables_from(source, joins) LOOP
        BEGIN
            links := sluice_internal.links_to(ARRAY[t.name], source, joins);
            tables := tables || jsonb_build_object('relation', t.relation::oid, 'steps', jsonb_array_length(links), 'link', links -> -1);
        EXCEPTION WHEN invalid_parameter_value OR insufficient_privilege THEN
            NULL;  -- Several ways lead to it, or the role may not read it.
        END;
    END LOOP;
    RETURN QUERY
    SELECT sluice_internal.as_named(source, f.relation, ARRAY[c]), link ->> 'name', f.relation::regclass, c, f.steps,
        (SELECT string_agg(concat(CASE WHEN f.steps > 1 THEN link ->> 'parent' || '.' END, h), ', ')
         FROM unnest(sluice_internal.names_in(link -> 'holders')) h),
        (c = ANY (sluice_internal.names_in(link -> 'key'))) IS TRUE
    FROM jsonb_to_recordset(tables) f(relation oid, steps integer, link jsonb),
        unnest(sluice_internal.column_names(f.relation)) WITH ORDINALITY u(c, place)
    ORDER BY f.steps, link ->> 'name', place;
END $$;

-- And a query for some of them, joined as a job would.
CREATE OR REPLACE FUNCTION sluice_internal.joined_query(source regclass, names text[], joins jsonb DEFAULT NULL)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    alias text := sluice_internal.bare_name(source);
    columns jsonb;
BEGIN
    joins := sluice_internal.qualified_keys('joins', joins, sluice_internal.search_path());
    columns := (SELECT jsonb_agg(sluice_internal.joined_column(source, joins, 'source', name)) FROM unnest(names) name);
    RETURN format('SELECT %s FROM %s AS %I%s', (
        SELECT string_agg(format('%I.%I AS %I', coalesce(c ->> 'table', alias), coalesce(c ->> 'column', c ->> 'name'), c ->> 'name'), ', ')
        FROM jsonb_array_elements(columns) c
    ), source, alias, sluice_internal.left_joins(sluice_internal.links_to(sluice_internal.tables_in(columns), source, joins)));
END $$;
