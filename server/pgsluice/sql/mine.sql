-- source: A source's full name, and its own.
SELECT q.name, c.relname
FROM sluice_internal.qualified('source', %s, sluice_internal.search_path()) q (name)
JOIN pg_class c ON c.oid = q.name::regclass

-- first_job: The first of these names that a job has.
SELECT job FROM unnest(%s::text[]) WITH ORDINALITY u (job, place) JOIN sluice.jobs USING (job) ORDER BY place LIMIT 1

-- table: The source of the job, or else a table by its name.
SELECT coalesce(
    (SELECT coalesce(to_regclass(source)::text, source) FROM sluice.jobs WHERE job = %(job)s), quote_ident(%(job)s::name))

-- job: Whether the job reads this source, the one that it reads, its options as given, and those that were guessed.
SELECT to_regclass(source) IS NOT DISTINCT FROM to_regclass(%s), source, (to_jsonb(j) - 'plan')::text, g.options
FROM sluice_internal.job j LEFT JOIN sluice_internal.guess g ON g.job_id = j.id WHERE name = %s

-- is_table: Whether a source is an ordinary table.
SELECT relkind = 'r' FROM pg_class WHERE oid = to_regclass(%s)

-- first_on_table: The job that a new one is named after, or else the first that `mine` has run on this source.
SELECT name FROM sluice_internal.job j, starts_with(%(job)s, name || '_') is_stem
WHERE to_regclass(source) = %(source)s::regclass AND (is_stem OR id IN (SELECT job_id FROM sluice_internal.guess))
ORDER BY is_stem DESC, length(name) * is_stem::integer DESC, id LIMIT 1

-- remember: The options that were guessed for a job.
INSERT INTO sluice_internal.guess VALUES (sluice_internal.job_id(%s), %s)
ON CONFLICT (job_id) DO UPDATE SET options = excluded.options

-- joinable: The columns that are at most so many joins from a source, or that a job names; and each as a filter has it.
SELECT name, table_name, relation::text, column_name, held_by, concat(quote_ident(table_name) || '.', quote_ident(column_name))
FROM sluice_internal.joinable_columns(%s::regclass, %s::jsonb) WHERE steps <= %s OR name = ANY (%s::text[])

-- direct_ways: The source's own foreign keys to tables that other ways lead to as well, the shortest name last.
SELECT relation::text, array_to_string(holders, ', ') FROM sluice_internal.steps_from(%(source)s::regclass, %(source)s::regclass, NULL)
WHERE relation NOT IN (SELECT relation FROM sluice_internal.joinable_columns(%(source)s::regclass))
    AND has_table_privilege(relation, 'SELECT')
ORDER BY length(holders::text) DESC, 1, 2

-- joined_query: The query for some of them.
SELECT sluice_internal.joined_query(%s::regclass, %s::text[], %s::jsonb)

-- schema_beside: That for the other tables of some lines, and whether it is still to be made. None if the role can't make it.
SELECT name, to_regnamespace(quote_ident(name)) IS NULL FROM CAST(left(%s, 50) || '_tables' AS name) name
WHERE to_regnamespace(quote_ident(name)) IS NOT NULL OR has_database_privilege(current_database(), 'CREATE')

-- keys_among: How many keys a table has, and which of some texts are among them. 7.0 is the key 7.
SELECT count(DISTINCT key), array_agg(DISTINCT key) FILTER (WHERE key = ANY ({texts}::text[]))
FROM {table}, regexp_replace(btrim({key}::text), '^([0-9]+)[.]0*$', '\1') key

-- keep_last: Of the rows with one key, all but the last of the latest file go, as do those without a key.
WITH gone AS (
    DELETE FROM {table} WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM (SELECT ctid, {key}, row_number() OVER (PARTITION BY {key} ORDER BY {file} DESC, ctid DESC) FROM {table}) r(ctid, key, place)
        WHERE place > 1 OR key IS NULL))
    RETURNING 1)
SELECT count(*) FROM gone

-- primary_key: Its column, if a table has one.
SELECT (SELECT (sluice_internal.names_of(conrelid, conkey))[1] FROM pg_constraint WHERE conrelid = {table_id} AND contype = 'p')

-- identifying: How some of these columns identify someone.
SELECT name, reason FROM sluice_internal.identifying_columns(
    %(source)s::regclass, sluice_internal.columns_of(%(source)s::regclass, 'basket_column', %(key)s),
    (SELECT jsonb_agg(sluice_internal.columns_of(%(source)s::regclass, 'attribute_column', name) -> 0)
     FROM unnest(%(names)s::text[]) name))
WHERE reason IS NOT NULL
