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

-- Why triggers can't see every change to a job's input, or NULL if they can. `tree` is all of its parsed
-- views and its filter.
CREATE OR REPLACE FUNCTION sluice_internal.reread_reason(j sluice_internal.job, keys jsonb, relations oid[], tree text)
RETURNS text LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(
        (SELECT 'it is a view without watch' FROM pg_class
         WHERE oid = j.source::regclass AND relkind = 'v' AND j.watch IS NULL),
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
            WHEN keys @? '$[*] ? (@.virtual == true)' THEN 'its key is a virtual column, which triggers see as NULL'
            WHEN keys @? '$[*] ? (@.canonical == null)'
                THEN 'its key has a type or collation whose equal values can be spelled in many ways'
        END)
$$;

-- The columns that a job reads of each table that stores its rows. `named` are those it names in its source.
CREATE OR REPLACE FUNCTION sluice_internal.columns_read(j sluice_internal.job, named text[], whole_rows boolean)
RETURNS TABLE (relation regclass, reads text[]) LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH behind AS MATERIALIZED (
        SELECT b.* FROM unnest(ARRAY[j.source, j.hierarchy]::regclass[]) root, sluice_internal.relations_behind(root) b
    ), used(top, name) AS MATERIALIZED (
        SELECT j.source::regclass::oid, unnest(named)
        UNION SELECT j.hierarchy::regclass, unnest('{child,parent}'::text[])
        UNION SELECT r.relation, r.name FROM behind v JOIN sluice_internal.view_reads r ON r.view = v.relation
    ), columns AS (
        SELECT b.relation, a.attname::text COLLATE "default" AS name, a.attgenerated = 'v' AS is_virtual,
            whole_rows OR (b.top::oid, a.attname::text COLLATE "default") IN (TABLE used) AS is_read
        FROM behind b JOIN pg_attribute a ON a.attrelid = b.relation AND a.attnum > 0 AND NOT a.attisdropped
        WHERE b.kind = 'r'
    )
    -- A trigger sees a virtual column as NULL, so any column might be the one that changed it.
    SELECT b.relation, coalesce(CASE WHEN bool_or(is_read AND is_virtual) THEN array_agg(DISTINCT name)
                                     ELSE array_agg(DISTINCT name) FILTER (WHERE is_read) END, '{}')
    FROM behind b LEFT JOIN columns USING (relation) WHERE b.kind = 'r' GROUP BY b.relation
$$;

-- A digest of all in the catalog that a plan rests on. The xmin of a row changes whenever the row does, so
-- this also notices a column rewritten with the same type.
CREATE OR REPLACE FUNCTION sluice_internal.catalog_digest(j sluice_internal.job)
RETURNS text LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    relations oid[] := (j.plan ->> 'relations')::oid[];
    used name[] := (j.plan ->> 'used_columns')::name[];
BEGIN
    RETURN encode(sha256(convert_to(ROW(
        j.kind, j.basket_column, j.item_column, j.label_column, j.quantity_column, j.time_column, j.graph_column,
        j.category_column, j.attribute_column, j.value_column, j.segment_column, j.customer_column, j.available_column,
        j.filter_sql, j.filter_path, j.watch, j.source, j.hierarchy, sluice_internal.has_new_identifier(j),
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
    named text[];
    filter record;
    relations oid[];
    tree text;
    passes_rows boolean;
    whole_rows boolean;
    reason text;
    watch jsonb := '{}';
BEGIN
    source := sluice_internal.qualified('source', j.source, '');
    columns := sluice_internal.job_columns(j);
    PERFORM sluice_internal.columns_of(
        sluice_internal.qualified('hierarchy', j.hierarchy, '')::regclass, 'hierarchy', 'child, parent');
    PERFORM sluice_internal.watched(j, columns -> 'basket');
    SELECT * INTO filter FROM sluice_internal.parse_filter(source, j.filter_sql, j.filter_path, is_raw => false);

    SELECT array_agg(DISTINCT b.relation::oid), concat(string_agg(b.tree, ' '), filter.tree) INTO relations, tree
    FROM unnest(ARRAY[source, j.hierarchy::regclass]) root, sluice_internal.relations_behind(root) b;
    reason := coalesce(
        sluice_internal.reread_reason(j, columns -> 'basket', relations, tree),
        CASE WHEN filter.tree ~ sluice_internal.pattern_for('subquery') THEN 'its filter has a subquery' END);

    named := sluice_internal.names_in(columns) || filter.reads;
    passes_rows := tree ~ sluice_internal.pattern_for('whole row');
    whole_rows := passes_rows OR btrim(j.attribute_column) IS NOT DISTINCT FROM '*';
    IF reason IS NULL THEN
        WITH checked AS MATERIALIZED (
            SELECT * FROM sluice_internal.checked_watch(j, columns -> 'basket')
            WHERE relation NOT IN (SELECT relation FROM sluice_internal.relations_behind(j.hierarchy::regclass))
        )
        SELECT ARRAY(
            SELECT DISTINCT ON (r.relation) ROW(
                j.id, r.relation, sluice_internal.names_in(c.columns), r.reads)::sluice_internal.subscription
            FROM sluice_internal.columns_read(j, named, whole_rows) r
            LEFT JOIN checked c ON c.relation = r.relation AND c.is_proven ORDER BY r.relation, c.top
        ), jsonb_build_object(
            -- The types that queued keys were written from.
            'key_types', jsonb_agg(DISTINCT jsonb_path_query_array(c.columns, '$[*].type')) FILTER (WHERE is_proven),
            'unproven_watch', string_agg(DISTINCT top::text, ', ') FILTER (WHERE NOT is_proven),
            'wrong_watch', min(format('the view takes its key from %s (%s), not from (%s)', top, better,
                array_to_string(sluice_internal.names_in(c.columns), ', '))) FILTER (WHERE better IS NOT NULL))
        INTO wanted, watch FROM checked c;
    END IF;

    plan := watch || jsonb_build_object(
        'columns', columns,
        'passed_over', sluice_internal.passed_over(columns -> 'passed_over'),
        'reread', reason,
        'source_id', source::oid,
        'alias', (SELECT relname FROM pg_class WHERE oid = source),
        'lock', ARRAY(SELECT oid::regclass::text FROM pg_class
                      WHERE oid IN (source, j.hierarchy::regclass) AND relkind IN ('r', 'p', 'v')),
        -- The tables that can be read page by page in the source's place, if that gives the same rows.
        'heaps', (SELECT CASE WHEN bool_and(b.kind IN ('r', 'p') AND has_table_privilege(b.relation, 'SELECT'))
                               AND NOT bool_or(c.relrowsecurity OR NOT has_schema_privilege(c.relnamespace, 'USAGE'))
                               AND sluice_internal.other_storage(relations) IS NULL
                               AND NOT passes_rows
                              THEN array_agg(b.relation::text) FILTER (WHERE b.kind = 'r') END
                  FROM sluice_internal.relations_behind(source) b JOIN pg_class c ON c.oid = b.relation),
        'relations', relations::text,
        'functions', sluice_internal.oids_in(tree, 'function')::text,
        'used_columns', CASE WHEN reason IS NULL AND NOT whole_rows THEN ARRAY(
            SELECT unnest(reads) FROM unnest(wanted) UNION SELECT unnest(named))::text END);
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
        FOR indexing IN SELECT k.statement FROM sluice_internal.key_index k, sluice_internal.loaded_table l
                        WHERE k.job_id = j.id AND k.is_missing AND l.table_id = j.source::regclass AND j.plan ->> 'reread' IS NULL LOOP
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
    IF unfit <> '{}' AND greatest(cardinality(unfit), (SELECT count(*) FROM sluice_internal.subscription WHERE job_id = job)) > sluice_internal.few() THEN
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

-- Whether an index lets a run find a few baskets' rows without scanning the table.
CREATE OR REPLACE VIEW sluice_internal.key_index AS
SELECT j.id AS job_id, c.relkind IN ('r', 'p') AND NOT EXISTS (
    SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
    WHERE i.indrelid = c.oid AND j.plan #> '{columns,basket}' @> jsonb_build_array(jsonb_build_object('name', a.attname))
) AS is_missing,
    format('CREATE INDEX ON %s (%s)', j.source, (
        SELECT string_agg(quote_ident(k ->> 'name'), ', ') FROM jsonb_array_elements(j.plan #> '{columns,basket}') k
    )) AS statement
FROM sluice_internal.job j JOIN pg_class c ON c.oid = (j.plan ->> 'source_id')::oid;
