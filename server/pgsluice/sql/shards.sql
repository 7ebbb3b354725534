-- store: A piece of a part. One that is already there is written again only if it is damaged.
INSERT INTO sluice_internal.snapshot_part AS p VALUES (%s, %b, %s, %b)
ON CONFLICT (job_id, name, piece) DO UPDATE SET data = excluded.data WHERE p.data <> excluded.data

-- load: A part's pieces.
SELECT data FROM sluice_internal.snapshot_part WHERE job_id = %s AND name = %b ORDER BY piece

-- keep_only: Name the parts of a job's new base, and remove the others.
WITH named AS (UPDATE sluice_internal.job_state SET snapshot_parts = %(names)s::bytea[] WHERE job_id = %(job)s)
DELETE FROM sluice_internal.snapshot_part WHERE job_id = %(job)s AND name <> ALL (%(names)s::bytea[])

-- identity: The session's database and role, and what tells that database from one of the same name.
SELECT datname::text, current_user::text, oid, extract(epoch FROM pg_catalog.pg_postmaster_start_time())
FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()

-- settings: Those that a run has taken from its job.
SELECT pg_catalog.current_setting('TimeZone'), pg_catalog.current_setting('search_path')

-- begin_help: Take part in a job's run, with its settings.
SELECT sluice_internal.begin_help(%s), pg_catalog.set_config('TimeZone', %s, true),
    pg_catalog.set_config('search_path', %s, true)
