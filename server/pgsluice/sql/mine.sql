-- source: A source's full name, and its own.
SELECT q.name, c.relname
FROM sluice_internal.qualified('source', %s, sluice_internal.search_path()) q (name)
JOIN pg_class c ON c.oid = q.name::regclass

-- first_job: The first of these names that a job has.
SELECT job FROM unnest(%s::text[]) WITH ORDINALITY u (job, place) JOIN sluice.jobs USING (job) ORDER BY place LIMIT 1

-- table: The source of the job, or else a table by its name.
SELECT coalesce(
    (SELECT coalesce(to_regclass(source)::text, source) FROM sluice.jobs WHERE job = %(job)s), quote_ident(%(job)s::name))

-- job: Whether the job reads this source, and its options.
SELECT to_regclass(source) IS NOT DISTINCT FROM to_regclass(%s), to_jsonb(j) FROM sluice.jobs j WHERE job = %s
