-- What we read from PostgreSQL's parse trees. Their text is no public format, so `trees_are_readable` tries
-- every pattern on the server at hand before a plan relies on one.

-- Each pattern with a query that must match it. Where it has a reason, a match rules out triggers.
CREATE OR REPLACE VIEW sluice_internal.tree_pattern(name, pattern, example, reread_reason) AS
WITH reasons(unsteady, entangled) AS (VALUES (
    'its view or filter uses the clock, or a function whose result can change',
    'its view has a window function, DISTINCT ON, LIMIT or a reused WITH, so baskets may affect each other'))
SELECT p.* FROM reasons, LATERAL (VALUES
    ('relation', ':rtekind 0 :relid (\d+)', 'SELECT FROM pg_am', NULL),
    ('function', ':(?:funcid|opfuncid|aggfnoid) (\d+)', 'SELECT now(), 1 + 1, count(*)', NULL),
    ('whole row', ':varattno 0 ', 'SELECT a::text FROM pg_am a', NULL),
    ('subquery', '\{SUBLINK ', 'SELECT (SELECT 1)', NULL),
    ('system column', ':varattno -[1-5] ', 'SELECT ctid::text FROM pg_am',
     'its view or filter uses a system column, which can change without a write'),
    ('clock', '\{SQLVALUEFUNCTION ', 'SELECT current_date', unsteady),
    ('sample', '\{TABLESAMPLECLAUSE ', 'SELECT FROM pg_am TABLESAMPLE system (1)', unsteady),
    ('late time', '\{COERCEVIAIO :arg \{CONST [^}]*\} :resulttype (1082|1083|1114|1184|1266) ',
     'SELECT ''now''::text::date', unsteady),
    ('window', ':hasWindowFuncs true', 'SELECT rank() OVER ()', entangled),
    ('distinct on', ':hasDistinctOn true', 'SELECT DISTINCT ON (1) 1', entangled),
    ('limit', ':limitCount \{', 'SELECT 1 LIMIT 1', entangled),
    ('offset', ':limitOffset \{', 'SELECT 1 OFFSET 1', entangled),
    ('reused with', ':cterefcount ([2-9]|\d\d)', 'WITH w AS (SELECT) SELECT FROM w a, w b', entangled),
    ('recursion', ':cterecursive true', 'WITH RECURSIVE w(n) AS (SELECT 1 UNION TABLE w) TABLE w', entangled)
) p;

CREATE OR REPLACE FUNCTION sluice_internal.pattern_for(wanted text)
RETURNS text LANGUAGE sql STABLE
RETURN (SELECT pattern FROM sluice_internal.tree_pattern WHERE name = wanted);

CREATE OR REPLACE FUNCTION sluice_internal.oids_in(tree text, pattern_name text)
RETURNS oid[] LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN ARRAY(SELECT DISTINCT m[1]::oid FROM regexp_matches(tree, sluice_internal.pattern_for(pattern_name), 'g') m);

-- A query as PostgreSQL understands it under the search path `path`: its text with every name qualified and every
-- literal settled, its parse tree, and the `relation` and `name` of each column that it reads. The view that this
-- takes is rolled back.
CREATE OR REPLACE FUNCTION sluice_internal.parse(query text, path text, OUT sql text, OUT tree text, OUT reads jsonb)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    probe text := format('sluice_internal.probe_%s', pg_backend_pid());
    making text := format('CREATE VIEW %s AS %s', probe, query);
BEGIN
    PERFORM set_config('search_path', path, true);
    EXECUTE making;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    PERFORM set_config('DateStyle', 'ISO', true), set_config('IntervalStyle', 'postgres', true),
            set_config('extra_float_digits', '3', true);
    sql := pg_get_viewdef(probe::regclass);
    SELECT ev_action::text INTO tree FROM pg_rewrite WHERE ev_class = probe::regclass;
    reads := (SELECT coalesce(jsonb_agg(jsonb_build_object('relation', relation, 'name', name)), '[]')
              FROM sluice_internal.view_reads WHERE view = probe::regclass);
    RAISE SQLSTATE 'SLUIC';
EXCEPTION WHEN SQLSTATE 'SLUIC' THEN
    NULL;
END $$;

-- The columns that each view names. A reference to a whole row is not among them.
CREATE OR REPLACE VIEW sluice_internal.view_reads AS
SELECT w.ev_class AS view, a.attrelid AS relation, a.attname::text COLLATE "default" AS name
FROM pg_rewrite w
JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = w.oid AND d.refclassid = 'pg_class'::regclass
JOIN pg_attribute a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid;

CREATE OR REPLACE FUNCTION sluice_internal.trees_are_readable()
RETURNS boolean LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT bool_and(tree ~ pattern AND CASE name
        WHEN 'relation' THEN 'pg_am'::regclass = ANY (sluice_internal.oids_in(tree, name))
        WHEN 'function' THEN sluice_internal.oids_in(tree, name)
            @> '{now(),"int4pl(integer,integer)",count()}'::regprocedure[]::oid[]
        ELSE true END)
    FROM sluice_internal.tree_pattern, sluice_internal.parse(example, '')
$$;

-- A query with a job's filter. The source has a scope of its own, so that a bare name is its column whatever the
-- other tables have, and so that PostgreSQL writes each column back with its table.
CREATE OR REPLACE FUNCTION sluice_internal.filter_query(source regclass, others regclass[], filter text)
RETURNS text LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
RETURN format(E'SELECT FROM %sLATERAL (SELECT FROM %s AS %I WHERE (%s\n)) filtered_rows',
              (SELECT string_agg(format('%s AS %I, ', t, sluice_internal.bare_name(t)), '') FROM unnest(others) t),
              source, sluice_internal.bare_name(source), filter);

-- As `parse`, for a job's filter, with the joined `tables` that it names. `is_raw` says that it comes from the user,
-- and not from an earlier call.
CREATE OR REPLACE FUNCTION sluice_internal.parse_filter(
    source regclass, joins jsonb, filter text, path text, is_raw boolean,
    OUT sql text, OUT tree text, OUT reads jsonb, OUT tables text[]
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bare text := format('SELECT FROM %s AS %I WHERE %s', source, sluice_internal.bare_name(source), filter);
    checking refcursor;
    others regclass[];
    other regclass;
BEGIN
    IF source IS NULL OR filter IS NULL THEN
        RETURN;
    END IF;
    others := ARRAY(SELECT relation FROM sluice_internal.tables_from(source, joins)
                    WHERE relation <> source AND strpos(lower(filter), lower(replace(name, '"', '""'))) > 0 ORDER BY name);
    BEGIN
        -- A cursor takes one statement only, and text that parses both bare and in brackets closes no bracket of ours.
        IF is_raw THEN
            BEGIN
                PERFORM set_config('search_path', path, true);
                OPEN checking FOR EXECUTE bare;
                CLOSE checking;
                PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
            EXCEPTION WHEN undefined_table OR undefined_column THEN
                NULL;  -- Names are looked up only once all the text has parsed.
            END;
        END IF;
        -- A table's name may also stand in a literal, a longer name or a subquery.
        FOREACH other IN ARRAY others LOOP
            BEGIN
                PERFORM sluice_internal.parse(sluice_internal.filter_query(source, array_remove(others, other), filter), path);
                others := array_remove(others, other);
            EXCEPTION WHEN undefined_table OR undefined_column THEN
                NULL;
            END;
        END LOOP;
        SELECT substring(p.sql FROM '\n +WHERE\s(.*)\) filtered_rows\w*;$'), p.tree, p.reads INTO sql, tree, reads
        FROM sluice_internal.parse(sluice_internal.filter_query(source, others, filter), path) p;
    EXCEPTION
        WHEN invalid_cursor_definition THEN
            PERFORM sluice_internal.refuse('filter must be one SQL condition, without a semicolon');
        WHEN OTHERS THEN
            PERFORM sluice_internal.refuse('filter must be an SQL condition on the rows of %s%s: %s', source::text,
                CASE SQLSTATE WHEN '42P01' THEN ', and of the tables that its foreign keys or joins lead to' END, SQLERRM);
    END;
    tables := ARRAY(SELECT sluice_internal.bare_name(unnest(others)));
    IF sql IS NULL THEN
        PERFORM sluice_internal.refuse('filter can''t be used with this version of PostgreSQL: put it in a view');
    ELSIF filter ~* '''(now|today|yesterday|tomorrow)''' AND sql !~* '''(now|today|yesterday|tomorrow)''' THEN
        PERFORM sluice_internal.refuse(
            'filter: a literal such as ''today'' would stay fixed at this moment; write current_date or now()');
    END IF;
END $$;

-- Every relation whose rows reach `root`, through views, partitions and inheritance. `top` is the relation
-- that was named on the way there, and `tree` is a view's parsed query.
CREATE OR REPLACE FUNCTION sluice_internal.relations_behind(root regclass)
RETURNS TABLE (relation regclass, top regclass, kind "char", tree text)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE behind(relation, top) AS (
        SELECT root::oid, root::oid
        UNION
        SELECT next.* FROM behind b, LATERAL (
            SELECT inhrelid, b.top FROM pg_inherits WHERE inhparent = b.relation
            UNION ALL
            SELECT named, named
            FROM pg_rewrite w JOIN pg_class v ON v.oid = w.ev_class AND v.relkind = 'v',
                 unnest(sluice_internal.oids_in(w.ev_action::text, 'relation')) named
            WHERE w.ev_class = b.relation AND w.ev_type = '1'
        ) next
    )
    SELECT b.relation, b.top, c.relkind, w.ev_action::text
    FROM behind b JOIN pg_class c ON c.oid = b.relation
    LEFT JOIN pg_rewrite w ON w.ev_class = c.oid AND w.ev_type = '1' AND c.relkind = 'v'
$$;

-- Why triggers can't serve these parsed views and filter, or NULL if they can.
CREATE OR REPLACE FUNCTION sluice_internal.tree_reread_reason(tree text)
RETURNS text LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT CASE WHEN tree = '' THEN NULL
    WHEN NOT sluice_internal.trees_are_readable()
        THEN 'pgsluice can''t tell what a view or filter reads on this version of PostgreSQL'
    ELSE (
        SELECT min(reread_reason) FROM sluice_internal.tree_pattern
        -- Most built-in stable functions are so only for settings such as the time zone, which runs pin.
        WHERE tree ~ pattern OR name = 'clock' AND EXISTS (
            SELECT FROM pg_proc
            WHERE oid = ANY (sluice_internal.oids_in(tree, 'function')) AND provolatile <> 'i'
              AND (provolatile = 'v' OR pronamespace <> 'pg_catalog'::regnamespace OR pronargs = 0
                   OR proname ~ '^(age$|current_|pg_|has_|to_reg|txid_|(table|schema|database)_to_xml)'))
    ) END
$$;
