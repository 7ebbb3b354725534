-- Working out how a job's source is read and captured.

-- Why the rows of these relations are not all in ordinary pages, where row triggers and ranges of ctid see them.
-- TimescaleDB moves a hypertable's rows into compressed chunks, and Citus keeps a table's rows in its shards.
CREATE OR REPLACE FUNCTION sluice_internal.other_storage(relations oid[])
RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    reason text;
BEGIN
    IF EXISTS (SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
               WHERE nspname = 'timescaledb_information' AND relname = 'hypertables') THEN
        SELECT format('%s is a hypertable of TimescaleDB', min(c.oid)::regclass) INTO reason
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        JOIN timescaledb_information.hypertables h ON (h.hypertable_schema, h.hypertable_name) = (nspname, relname)
        WHERE c.oid = ANY (relations) HAVING count(*) > 0;
    END IF;
    IF reason IS NULL AND to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL THEN
        SELECT format('%s is kept in shards by Citus', min(logicalrelid::oid)::regclass) INTO reason
        FROM pg_dist_partition WHERE logicalrelid::oid = ANY (relations) HAVING count(*) > 0;
    END IF;
    RETURN coalesce(reason, (
        SELECT format('%s is stored by the access method %s', c.oid::regclass, amname)
        FROM pg_class c JOIN pg_am a ON a.oid = relam
        WHERE c.oid = ANY (relations) AND amname <> 'heap' ORDER BY c.oid LIMIT 1), (
        -- Such as the table behind a continuous aggregate, which the list of hypertables leaves out.
        SELECT format('%s is managed by TimescaleDB', c.oid::regclass)
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE c.oid = ANY (relations) AND nspname = '_timescaledb_internal' ORDER BY c.oid LIMIT 1));
END $$;

-- Why triggers can't see every change to a job's input, or NULL if they can. `keys` are the columns of the basket's key
-- and of the joins, and `tree` is all of its parsed views and its filter.
CREATE OR REPLACE FUNCTION sluice_internal.reread_reason(j sluice_internal.job, keys jsonb, relations oid[], tree text)
RETURNS text LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(
        (SELECT 'it is a view, and its key is in a joined table' FROM pg_class
         WHERE oid = j.source::regclass AND relkind = 'v' AND keys @? '$[*].table'),
        (SELECT format('%s is a %s', oid::regclass, CASE relkind WHEN 'f' THEN 'foreign table' ELSE 'materialized view' END)
         FROM pg_class WHERE oid = ANY (relations) AND relkind IN ('f', 'm') LIMIT 1),
        (SELECT format('role %s does not own %s', current_user, oid::regclass) FROM pg_class
         WHERE oid = ANY (relations) AND relkind <> 'v'
           AND (NOT pg_has_role(relowner, 'USAGE') OR relnamespace = 'pg_catalog'::regnamespace) LIMIT 1),
        (SELECT 'it reads the results of jobs' FROM pg_class
         WHERE oid = ANY (relations) AND relnamespace = 'sluice_internal'::regnamespace LIMIT 1),
        sluice_internal.other_storage(relations),
        sluice_internal.tree_reread_reason(tree),
        CASE
            WHEN keys @? '$[*] ? (@.virtual == true)' THEN 'a key is a virtual column, which triggers see as NULL'
            WHEN keys @? '$[*] ? (@.canonical == null)'
                THEN 'a key has a type or collation whose equal values can be spelled in many ways'
        END)
$$;

-- A digest of all in the catalog that a plan rests on. The xmin of a row changes whenever the row does, so
-- this also notices a column rewritten with the same type.
CREATE OR REPLACE FUNCTION sluice_internal.catalog_digest(j sluice_internal.job)
RETURNS text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    relations oid[] := (j.plan ->> 'relations')::oid[];
    used name[] := (j.plan ->> 'used_columns')::name[];
    reachable oid[] := (j.plan ->> 'reachable')::oid[];
BEGIN
    RETURN encode(sha256(convert_to(ROW(
        j.kind, j.basket_column, j.item_column, j.label_column, j.quantity_column, j.time_column, j.graph_column,
        j.category_column, j.attribute_column, j.value_column, j.segment_column, j.customer_column, j.available_column,
        j.filter_sql, j.filter_path, j.watch, j.joins, j.source, j.hierarchy, sluice_internal.has_new_identifier(j),
        to_regclass(j.source)::oid, to_regclass(j.hierarchy)::oid,
        current_setting('server_version_num')::integer / 10000, sluice_internal.other_storage(relations),
        -- A crash empties an unlogged table, and no trigger sees that.
        ARRAY(SELECT ROW(oid, relnamespace, relname, relkind, relowner, relrowsecurity, relforcerowsecurity,
                         CASE relpersistence WHEN 'u' THEN (SELECT extract(epoch FROM min(since)) FROM sluice_internal.uptime) END)
              FROM pg_class WHERE oid = ANY (relations) ORDER BY oid),
        ARRAY(SELECT ROW(attrelid, attnum, a.xmin, ARRAY(
                  SELECT enumlabel FROM pg_type t JOIN pg_enum ON enumtypid IN (t.oid, t.typbasetype, t.typelem)
                  WHERE t.oid = atttypid ORDER BY enumsortorder))
              FROM pg_attribute a WHERE attrelid = ANY (relations) AND attnum > 0
                AND (used IS NULL OR attname = ANY (used)) ORDER BY attrelid, attnum),
        ARRAY(SELECT ROW(inhrelid, inhparent, xmin) FROM pg_inherits
              WHERE inhparent = ANY (relations) ORDER BY inhrelid, inhparent),
        -- By what they say, so that a key can be validated, renamed or made again at no cost.
        ARRAY(SELECT DISTINCT ROW(conrelid, conkey, confrelid, confkey)::text FROM pg_constraint WHERE conrelid = ANY (reachable)
              AND CASE contype WHEN 'f' THEN confrelid WHEN 'p' THEN conrelid END = ANY ((j.plan ->> 'joined')::oid[]) ORDER BY 1),
        ARRAY(SELECT xmin FROM pg_rewrite WHERE ev_class = ANY (relations) ORDER BY oid),
        ARRAY(SELECT xmin FROM pg_proc WHERE oid = ANY ((j.plan ->> 'functions')::oid[]) ORDER BY oid)
    )::text, 'UTF8')), 'hex');
END $$;

-- And of the epochs of its triggers; NULL while any is not in place.
CREATE OR REPLACE FUNCTION sluice_internal.capture_digest(job integer)
RETURNS text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    RETURN (SELECT encode(sha256(convert_to(epochs::text, 'UTF8')), 'hex')
            FROM (SELECT ARRAY(SELECT epoch FROM sluice_internal.coverage WHERE job_id = job ORDER BY relation) OFFSET 0) e(epochs)
            WHERE array_position(epochs, NULL) IS NULL);
END $$;

-- While this is what the job has stored, a read sees all earlier writes, and every later write is queued.
-- A job whose triggers are still being fitted has stored only the first half.
CREATE OR REPLACE FUNCTION sluice_internal.fingerprint(j sluice_internal.job)
RETURNS text LANGUAGE sql STABLE
RETURN sluice_internal.catalog_digest(j) || ' ' || coalesce(sluice_internal.capture_digest(j.id), 'unfit');

-- A job's plan, and what it needs of each table. Its locks on the source are rolled back.
CREATE OR REPLACE FUNCTION sluice_internal.plan_of(j sluice_internal.job, OUT plan jsonb, OUT wanted sluice_internal.subscription[])
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    source regclass;
    columns jsonb;
    source_key jsonb;
    filter record;
    links jsonb;
    joined regclass[];
    routes jsonb;
    relations oid[];
    tree text;
    passes_rows boolean;
    whole_rows boolean;
    reason text;
    watch jsonb := '{}';
BEGIN
    source := sluice_internal.qualified('source', j.source, '');
    PERFORM sluice_internal.check_joins(source, j.joins);
    columns := sluice_internal.job_columns(j);
    source_key := sluice_internal.deciding_columns(NULL, columns -> 'basket', source, j.joins);
    PERFORM sluice_internal.columns_of(
        sluice_internal.qualified('hierarchy', j.hierarchy, '')::regclass, 'hierarchy', 'child, parent');
    SELECT * INTO filter FROM sluice_internal.parse_filter(source, j.joins, j.filter_sql, j.filter_path, is_raw => false);
    links := sluice_internal.links_to(sluice_internal.tables_in(columns) || filter.tables, source, j.joins);
    joined := ARRAY(SELECT l ->> 'relation' FROM jsonb_array_elements(links) l);

    SELECT array_agg(DISTINCT b.relation::oid), concat(string_agg(b.tree, ' '), filter.tree) INTO relations, tree
    FROM unnest(ARRAY[source, j.hierarchy::regclass] || joined) root, sluice_internal.relations_behind(root) b;
    reason := coalesce(
        sluice_internal.reread_reason(j, columns -> 'basket' || jsonb_path_query_array(links, '$[*].key[*]')
                                         || jsonb_path_query_array(links, '$[*].holders[*]'), relations, tree),
        CASE WHEN filter.tree ~ sluice_internal.pattern_for('subquery') THEN 'its filter has a subquery' END);
    IF reason IS NULL AND j.watch IS NULL AND (SELECT relkind FROM pg_class WHERE oid = source) = 'v' THEN
        j.watch := sluice_internal.watch_for(source, source_key);
        reason := CASE WHEN j.watch IS NULL THEN 'it is a view, and none of its tables has a column with the basket''s key' END;
    END IF;

    routes := sluice_internal.routes_of(j, columns, source_key, links, filter.reads);
    passes_rows := tree ~ sluice_internal.pattern_for('whole row');
    whole_rows := passes_rows OR btrim(j.attribute_column) IS NOT DISTINCT FROM '*';
    IF reason IS NULL THEN
        WITH checked AS MATERIALIZED (
            SELECT * FROM sluice_internal.checked_watch(j, source_key)
        ), numbered AS MATERIALIZED (
            SELECT * FROM ROWS FROM (jsonb_to_recordset(routes) AS (relation regclass, "table" text, looked_up text, columns jsonb))
                WITH ORDINALITY r(top, owner, looked_up, columns, route)
        ), needed AS (
            SELECT DISTINCT ON (n.relation, n.looked_up, r.relation) r.relation, sluice_internal.names_in(t.columns) AS keys,
                r.reads, coalesce(t.route, 0) AS route
            FROM sluice_internal.columns_named(source, columns, links, filter.reads) n
            CROSS JOIN sluice_internal.columns_read(n.relation, n.names,
                n.looked_up IS NULL AND (passes_rows OR whole_rows AND n.link IS NULL)) r
            LEFT JOIN checked c ON n.link IS NULL AND c.relation = r.relation AND c.is_proven
            LEFT JOIN numbered t ON t.top = CASE WHEN n.link IS NULL THEN c.top ELSE n.relation END
                AND t.owner = sluice_internal.bare_name(n.relation) AND t.looked_up IS NOT DISTINCT FROM n.looked_up
            ORDER BY n.relation, n.looked_up, r.relation, t.route
        )
        SELECT ARRAY(
            SELECT ROW(j.id, relation, keys, ARRAY(SELECT DISTINCT unnest(array_agg(name) FILTER (WHERE name IS NOT NULL)) ORDER BY 1),
                       route)::sluice_internal.subscription
            FROM (TABLE needed UNION ALL SELECT relation, NULL, reads, 0
                  FROM sluice_internal.columns_read(j.hierarchy::regclass, '{child,parent}', passes_rows)) n
            LEFT JOIN unnest(reads) name ON true GROUP BY relation, route, keys ORDER BY relation, route
        ), jsonb_build_object(
            'unproven_watch', string_agg(DISTINCT top::text, ', ') FILTER (WHERE NOT is_proven),
            'wrong_watch', min(format('the view takes its key from %s (%s), not from (%s)', top, better,
                array_to_string(sluice_internal.names_in(c.columns), ', '))) FILTER (WHERE better IS NOT NULL))
        INTO wanted, watch FROM checked c;
    END IF;

    plan := watch || jsonb_build_object(
        'watch', j.watch,
        'source_key', source_key,
        'links', links,
        'left_joins', sluice_internal.left_joins(links),
        'filter', filter.sql,
        'routes', routes,
        'reads', ARRAY(SELECT DISTINCT format('%s.%I', relation, name)
                       FROM sluice_internal.columns_named(source, columns, links, filter.reads), unnest(names) name ORDER BY 1)::text,
        'joined', joined::oid[]::text,
        'reachable', (SELECT array_agg(relation::oid ORDER BY relation)::text
                      FROM sluice_internal.tables_from(source, j.joins) WHERE joined <> '{}'),
        'columns', columns,
        'passed_over', sluice_internal.passed_over(columns -> 'passed_over'),
        'reread', reason,
        'source_id', source::oid,
        'alias', sluice_internal.bare_name(source),
        'lock', ARRAY(SELECT oid::regclass::text FROM pg_class
                      WHERE oid = ANY (ARRAY[source, j.hierarchy::regclass] || joined) AND relkind IN ('r', 'p', 'v') ORDER BY oid),
        -- The tables that can be read page by page in the source's place, if that gives the same rows.
        'heaps', (SELECT CASE WHEN bool_and(b.kind IN ('r', 'p') AND has_table_privilege(b.relation, 'SELECT'))
                               AND NOT bool_or(c.relrowsecurity OR NOT has_schema_privilege(c.relnamespace, 'USAGE'))
                               AND sluice_internal.other_storage(relations) IS NULL
                               AND NOT passes_rows AND coalesce(filter.tree, '') !~ sluice_internal.pattern_for('system column')
                              THEN array_agg(b.relation::text) FILTER (WHERE b.kind = 'r') END
                  FROM sluice_internal.relations_behind(source) b JOIN pg_class c ON c.oid = b.relation),
        'relations', relations::text,
        'functions', sluice_internal.oids_in(tree, 'function')::text,
        'used_columns', CASE WHEN reason IS NULL AND NOT whole_rows THEN ARRAY(
            SELECT unnest(reads) FROM unnest(wanted) UNION SELECT unnest(sluice_internal.names_in(columns)) ORDER BY 1)::text END);
    RAISE SQLSTATE 'SLUIC';
EXCEPTION WHEN SQLSTATE 'SLUIC' THEN
    NULL;
END $$;

-- Store a job's plan, and begin to put its triggers in place.
CREATE OR REPLACE FUNCTION sluice_internal.install(job_id integer)
RETURNS regclass[] LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '7s' SET jit = off AS $$
DECLARE
    j sluice_internal.job;
    planned record;
    indexing text;
    before regclass[] := ARRAY(SELECT relation FROM sluice_internal.subscription s WHERE s.job_id = install.job_id);
BEGIN
    SELECT * INTO j FROM sluice_internal.job WHERE id = job_id;
    planned := sluice_internal.plan_of(j);
    j.plan := planned.plan;
    j.fingerprint := sluice_internal.catalog_digest(j);
    -- Nothing is locked, so a partition may have slipped in before the digest. Then the next run plans again.
    IF sluice_internal.plan_of(j)::text <> planned::text THEN
        j.fingerprint := NULL;
    END IF;
    UPDATE sluice_internal.job SET plan = j.plan, fingerprint = j.fingerprint, generation = gen_random_uuid() WHERE id = j.id;
    PERFORM sluice_internal.subscribe(j.id, planned.wanted);
    BEGIN
        FOR indexing IN SELECT k.statement FROM sluice_internal.missing_index k JOIN sluice_internal.loaded_table l ON l.table_id = k.relation
                        WHERE k.job_id = j.id LOOP
            PERFORM set_config('lock_timeout', '200ms', true);
            EXECUTE indexing;
        END LOOP;
    EXCEPTION WHEN object_in_use OR lock_not_available THEN
        UPDATE sluice_internal.job SET fingerprint = NULL WHERE id = j.id;
    END;
    RETURN sluice_internal.cover(j.id, ARRAY(SELECT unnest(before) INTERSECT SELECT relation FROM sluice_internal.surplus));
END $$;

-- Fit the triggers of a job and of the tables that it has left, and complete its fingerprint. Or else return the
-- tables that are yet to be fitted.
CREATE OR REPLACE FUNCTION sluice_internal.cover(job integer, left_behind regclass[] DEFAULT '{}')
RETURNS regclass[] LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    unfit regclass[] := ARRAY(SELECT relation FROM sluice_internal.coverage WHERE job_id = job AND epoch IS NULL
                              UNION SELECT unnest(left_behind) ORDER BY 1);
BEGIN
    -- For many tables even the digest takes too long to hold a lock meanwhile.
    IF unfit <> '{}' AND greatest(cardinality(unfit), (SELECT count(DISTINCT relation) FROM sluice_internal.subscription WHERE job_id = job)) > sluice_internal.few() THEN
        RETURN unfit;
    END IF;
    PERFORM sluice_internal.fit_patiently(unfit);
    UPDATE sluice_internal.job j SET fingerprint = fingerprint || coalesce(' ' || sluice_internal.capture_digest(job), '')
    WHERE id = job;
    RETURN '{}';
EXCEPTION WHEN object_in_use THEN
    -- The caller's own query is reading the table.
    RETURN unfit;
END $$;

-- Mend a job's plan and triggers, if its options or the catalog have changed under them. If this returns tables,
-- they must be fitted in transactions of their own, and it must be called again.
CREATE OR REPLACE FUNCTION sluice_internal.prepare(job_id integer)
RETURNS regclass[] LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '7s' AS $$
DECLARE
    j sluice_internal.job;
BEGIN
    SELECT * INTO j FROM sluice_internal.job WHERE id = job_id FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN '{}';
    ELSIF split_part(j.fingerprint, ' ', 1) IS DISTINCT FROM sluice_internal.catalog_digest(j) THEN
        RETURN sluice_internal.install(job_id);
    ELSIF split_part(j.fingerprint, ' ', 2) <> '' THEN
        IF split_part(j.fingerprint, ' ', 2) = sluice_internal.capture_digest(job_id) THEN
            RETURN '{}';
        END IF;
        UPDATE sluice_internal.job SET fingerprint = split_part(fingerprint, ' ', 1), generation = gen_random_uuid()
        WHERE id = job_id;
    END IF;
    RETURN sluice_internal.cover(job_id);
END $$;

-- The indexes without which a table is scanned for a few rows: those of some baskets, those that hold the key of a
-- changed row, or those of a customer.
CREATE OR REPLACE VIEW sluice_internal.missing_index AS
SELECT j.id AS job_id, c.oid::regclass AS relation, format('CREATE INDEX ON %s.%I (%s)', c.relnamespace::regnamespace, c.relname,
    (SELECT string_agg(quote_ident(name), ', ') FROM unnest(names) name)) COLLATE "default" AS statement
FROM sluice_internal.job j, LATERAL (
    SELECT coalesce(k ->> 'table', j.plan ->> 'alias'), array_agg(coalesce(k ->> 'column', k ->> 'name') ORDER BY place)
    FROM unnest('{basket,customer}'::text[]) role, jsonb_array_elements(j.plan -> 'columns' -> role) WITH ORDINALITY u(k, place)
    WHERE role = 'customer' OR j.plan ->> 'reread' IS NULL GROUP BY role, 1
    UNION
    SELECT l ->> 'parent', ARRAY(SELECT h ->> 'name' FROM jsonb_array_elements(l -> 'holders') h)
    FROM jsonb_array_elements(j.plan -> 'links') l WHERE j.plan ->> 'reread' IS NULL
) sought(owner, names)
JOIN pg_class c ON c.relname = owner::name AND c.relkind IN ('r', 'p')
WHERE c.oid = ANY ((j.plan ->> 'source_id')::oid || (j.plan ->> 'joined')::oid[]) AND NOT EXISTS (
    SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
    WHERE i.indrelid = c.oid AND a.attname = ANY (names::name[]));
