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

-- identifying: How some of these columns identify someone.
SELECT name, reason FROM sluice_internal.identifying_columns(
    %(source)s::regclass, sluice_internal.columns_of(%(source)s::regclass, 'basket_column', %(key)s),
    (SELECT jsonb_agg(sluice_internal.columns_of(%(source)s::regclass, 'attribute_column', name) -> 0)
     FROM unnest(%(names)s::text[]) name))
WHERE reason IS NOT NULL
