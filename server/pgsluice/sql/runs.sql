-- job: A job's options in force, its plan and its fixed terms.
SELECT * FROM sluice_internal.load_job(%s::integer)

-- begin_lease: The transaction that holds a job's run lock. It ends if this process falls silent.
BEGIN ISOLATION LEVEL READ COMMITTED; {untimed};
SET LOCAL idle_in_transaction_session_timeout = '{silence}s'

-- lease: Take a job's run lock if it is free.
SELECT sluice_internal.try_lease(%s::integer)

-- put_off: Turn a run that has begun into a request for a rebuild.
UPDATE sluice_internal.run SET status = 'queued', mode = 'rebuild', started_at = NULL WHERE id = ANY ({run_ids})

-- start: Begin a run, now that we hold its job's lock.
SELECT * FROM sluice_internal.start_run({job_id}, {request.scheduled}, {request.rebuild})

-- settings: For a run's transaction. Texts must not depend on the session, nor rows on row-level security.
SET TRANSACTION ISOLATION LEVEL {isolation};
SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL extra_float_digits = 3;
SET LOCAL bytea_output = hex; SET LOCAL row_security = off; SET LOCAL jit = off;
SET LOCAL idle_in_transaction_session_timeout = '{idle}s'; SET LOCAL cursor_tuple_fraction = 1

-- state: Lock a job's state. This takes the snapshot that the whole run reads in.
SELECT s.*, pg_catalog.set_config('TimeZone', s.timezone, true),
    pg_catalog.set_config('search_path', pg_catalog.concat_ws(
        ', ', s.filter_path, nullif(pg_catalog.current_setting('search_path'), '')), true)
FROM sluice_internal.lock_state(%s::integer) s

-- begin_findings: Take a job's settings for findings apart from a run, unless others came first. It locks nothing.
SELECT pg_catalog.set_config('TimeZone', %(timezone)s, true), pg_catalog.set_config('search_path', pg_catalog.concat_ws(
    ', ', %(filter_path)s::text, nullif(pg_catalog.current_setting('search_path'), '')), true)
FROM sluice_internal.job_state WHERE job_id = %(job_id)s AND findings_at IS NOT DISTINCT FROM %(findings_at)s

-- wait_for_lease: Take a job's run lock.
SELECT FROM sluice_internal.lease WHERE job_id = %s FOR UPDATE

-- is_in_the_way: Whether anyone waits for a lock of ours.
SELECT EXISTS (SELECT FROM pg_catalog.pg_locks
               WHERE NOT granted AND pg_catalog.pg_backend_pid() = ANY (pg_catalog.pg_blocking_pids(pid)))

-- findings_found: Record them, unless others came first. They stay due if the data has changed meanwhile.
UPDATE sluice_internal.job_state
SET notice = %(notice)s, findings_at = %(now)s,
    findings_due_at = CASE WHEN changed_at IS DISTINCT FROM %(changed_at)s THEN findings_due_at END
WHERE job_id = %(job_id)s AND findings_at IS NOT DISTINCT FROM %(findings_at)s AND signature = %(signature)s

-- needs_rebuild: Whether a marker is queued; NULL if nothing is.
SELECT pg_catalog.bool_or(keys IS NULL) FROM sluice_internal.queued(%s::integer)

-- clear_queue: Consume the visible changes. Those of transactions that commit later stay.
DELETE FROM sluice_internal.change WHERE job_id = %s

-- finish: Record a good run.
SELECT sluice_internal.finish_run(%s::integer, %s::bigint[], %s, %s::bigint)

-- notify: Tell listeners that a job's results changed. It arrives with the commit.
SELECT pg_catalog.pg_notify('sluice_results', %s)

-- other_joins: Set to off or, with NULL, back. The planner would rather scan a table than look up a twentieth of its rows.
SELECT pg_catalog.set_config(name, %s, true) FROM (VALUES ('enable_seqscan'), ('enable_hashjoin'), ('enable_mergejoin')) v(name)

-- log_events: Record that rules appeared or vanished. Look-ups by id alone are quick whatever the statistics say.
INSERT INTO sluice_internal.rule_event
SELECT %(set_id)s, %(after)s + pg_catalog.row_number() OVER (), %(run_id)s, pg_catalog.now(), %(event)s, r.id,
    coalesce(r.antecedent, (SELECT pattern FROM sluice_internal.pattern WHERE id = r.antecedent_id)),
    coalesce(r.consequent, (SELECT pattern FROM sluice_internal.pattern WHERE id = r.consequent_id))
FROM sluice_internal.rule r WHERE r.id = ANY (%(ids)b)

-- trim_events: Bound the history.
DELETE FROM sluice_internal.rule_event WHERE set_id = %s AND number <= %s

-- new_ids: Reserve ids for result rows.
SELECT pg_catalog.array_send(pg_catalog.array_agg(pg_catalog.nextval('sluice_internal.result_id')))
FROM pg_catalog.generate_series(1, %s::integer)

-- page_ranges: The first page of each range in which these tables are read.
SELECT heap, first
FROM pg_catalog.unnest(%s::text[]) heap, pg_catalog.generate_series(
    0, pg_catalog.pg_relation_size(heap::regclass) / pg_catalog.current_setting('block_size')::integer - 1, %s) first

-- segments: The result sets of a job's segments.
SELECT * FROM sluice_internal.result_set WHERE job_id = %s AND segment IS NOT NULL

-- new_segments: Make some more.
INSERT INTO sluice_internal.result_set (job_id, job_name, segment) SELECT %s, %s, pg_catalog.unnest(%s::text[]) RETURNING *

-- drop_segments: Remove these segments of the job with this result set, or with NULL all of them.
WITH gone AS (
    DELETE FROM sluice_internal.result_set
    WHERE job_id = (SELECT job_id FROM sluice_internal.result_set WHERE id = %s) AND segment IS NOT NULL
      AND coalesce(id = ANY (%s::integer[]), true) RETURNING id
), patterns AS (
    DELETE FROM sluice_internal.segment_pattern WHERE set_id = ANY (ARRAY(TABLE gone))
), rules AS (
    DELETE FROM sluice_internal.segment_rule WHERE set_id = ANY (ARRAY(TABLE gone))
), pattern_packs AS (
    DELETE FROM sluice_internal.pattern_pack WHERE set_id = ANY (ARRAY(TABLE gone))
), rule_packs AS (
    DELETE FROM sluice_internal.rule_pack WHERE set_id = ANY (ARRAY(TABLE gone))
)
TABLE gone
