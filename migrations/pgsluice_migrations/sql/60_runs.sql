-- The bookkeeping of runs.

-- A tag tells other sessions that a transaction does a job's `work`, or is there to `help`. It is an advisory lock
-- that nothing waits for. Its second key is random, so that no one can hold it first.
CREATE OR REPLACE FUNCTION sluice_internal.tag(purpose text, job integer)
RETURNS integer LANGUAGE sql IMMUTABLE
RETURN ({{lock_base}} + 2 * (job % 100000000) + (purpose = 'help')::integer + 1);

CREATE OR REPLACE FUNCTION sluice_internal.add_tag(purpose text, job integer)
RETURNS boolean LANGUAGE sql
RETURN pg_try_advisory_xact_lock_shared(sluice_internal.tag(purpose, job), hashtext(gen_random_uuid()::text));

-- Any role could take such a lock too. Only those that may run jobs count.
CREATE OR REPLACE FUNCTION sluice_internal.tagged(purpose text, job integer)
RETURNS integer[] LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT ARRAY(
        SELECT l.pid FROM pg_locks l, pg_stat_clear_snapshot(), pg_stat_get_activity(l.pid) a
        WHERE locktype = 'advisory' AND granted AND objsubid = 2 AND classid = sluice_internal.tag(purpose, job)
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND (has_table_privilege(usesysid, 'sluice_internal.lease'::regclass, 'UPDATE') OR pg_has_role(
              usesysid, (SELECT relowner FROM pg_class WHERE oid = 'sluice_internal.lease'::regclass), 'MEMBER')))
$$;

-- A session belongs to the role that logged in, which a role that it has been SET to may not signal.
CREATE OR REPLACE FUNCTION sluice_internal.end_sessions(pids integer[], wait_ms integer)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET role = 'none' AS $$
DECLARE
    pid integer;
BEGIN
    FOREACH pid IN ARRAY pids LOOP
        BEGIN
            PERFORM pg_terminate_backend(pid, wait_ms);
        EXCEPTION WHEN insufficient_privilege THEN
            RAISE WARNING USING ERRCODE = 'SLUIC', MESSAGE = format(
                'role %s can''t end process %s, so others may wait for its locks: %s', session_user, pid, SQLERRM);
        END;
    END LOOP;
END $$;

-- When each job should next run, unless it is paused or has been given up on. A run marked as running may have
-- lost its process, which only trying the job's lock can tell. So it counts as a death here.
CREATE OR REPLACE VIEW sluice_internal.due AS
SELECT j.id AS job_id, j.name,
    CASE WHEN is_asked THEN now() WHEN s.failures > 0 THEN s.next_run_at
         ELSE least(s.next_run_at, s.next_rebuild_at, s.findings_due_at) END AS due_at,
    (j.plan ->> 'reread' IS NOT NULL OR j.version <> s.published_version OR s.signature IS NULL
        OR s.next_rebuild_at <= now() OR r.rebuilds) IS TRUE AS is_long,
    s.deaths + (r.running IS TRUE)::integer + 1 >= {{most_deaths}} AS is_last_try
FROM sluice_internal.job j JOIN sluice_internal.job_state s ON s.job_id = j.id,
LATERAL (SELECT bool_or(mode = 'rebuild') AS rebuilds, bool_or(status = 'running') AS running
         FROM sluice_internal.run WHERE job_id = j.id AND status IN ('queued', 'running')) r,
LATERAL (SELECT j.version <> s.seen_version OR r.running IS NOT NULL AS is_asked) a
WHERE NOT j.paused AND (s.deaths < {{most_deaths}} OR is_asked);

-- A server asks before each run, and planning the view takes longer than reading it.
CREATE OR REPLACE FUNCTION sluice_internal.due_jobs()
RETURNS SETOF sluice_internal.due LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN QUERY TABLE sluice_internal.due;
END $$;

CREATE OR REPLACE VIEW sluice_internal.live_server AS
SELECT host, pid, started_at, seen_at FROM sluice_internal.server WHERE seen_at > now() - interval '20 seconds';

-- The jobs that have been due for over a minute with a live server, and that no process has worked on in that time.
CREATE OR REPLACE VIEW sluice_internal.overdue AS
SELECT job_id, d.name, since
FROM sluice_internal.due d JOIN sluice_internal.job j ON j.id = d.job_id JOIN sluice_internal.job_state s USING (job_id)
LEFT JOIN sluice_internal.heartbeat h USING (job_id),
LATERAL (SELECT min(asked_at) FILTER (WHERE status IN ('queued', 'running')) AS asked_at,
                greatest(max(started_at), max(finished_at), h.at) AS worked_at,
                CASE WHEN j.version <> s.seen_version THEN j.changed_at END AS changed_at
         FROM sluice_internal.run WHERE job_id = j.id) r,
-- A long run, or a pause, may end after the next run was due.
greatest(least(d.due_at, r.asked_at, r.changed_at), r.worked_at, r.changed_at) since
WHERE since < now() - interval '1 minute' AND EXISTS (TABLE sluice_internal.live_server);

-- Called with a job's new error, or with NULL for a good run, before its state is set. Only a turn is told.
CREATE OR REPLACE FUNCTION sluice_internal.tell_turn(job integer, error text)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    INSERT INTO sluice_internal.alert (receiver, job, about, body)
    SELECT r.digest, j.name, CASE WHEN tell_turn.error IS NULL THEN 'recovery' ELSE 'failure' END,
        coalesce(tell_turn.error, 'Its results are up to date again.')
    FROM sluice_internal.job j JOIN sluice_internal.job_state s ON s.job_id = j.id, sluice_internal.receiver r
    WHERE j.id = tell_turn.job AND (s.error IS NULL) <> (tell_turn.error IS NULL)
$$;

-- Begin a run, with the job's run lock held elsewhere. It serves every queued request. For a job that has been
-- given up on, it returns only `refusal`, and for a scheduled run that is no longer due, nothing.
CREATE OR REPLACE FUNCTION sluice_internal.start_run(
    job integer, scheduled boolean, INOUT rebuild boolean, OUT run_ids bigint[], OUT refusal text
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    s sluice_internal.job_state;
    job_version bigint := (SELECT version FROM sluice_internal.job j WHERE id = job);
    died integer;
BEGIN
    IF scheduled AND NOT EXISTS (SELECT FROM sluice_internal.due WHERE job_id = job AND due_at <= now()) THEN
        RETURN;
    ELSIF EXISTS (SELECT FROM sluice_internal.run WHERE job_id = job AND status = 'running') THEN
        -- That run has lost the lock, but its transaction may live on, and hold ours up.
        PERFORM sluice_internal.end_sessions(sluice_internal.tagged('work', job), 5000);
    END IF;
    INSERT INTO sluice_internal.uptime SELECT now() WHERE NOT EXISTS (TABLE sluice_internal.uptime);
    WITH dead AS (
        UPDATE sluice_internal.run
        SET status = 'failed', finished_at = now(), error = 'the process died or lost its connection during this run'
        WHERE job_id = job AND status = 'running' RETURNING mode, started_at
    )
    -- A restart or crash of the database is no fault of the job's.
    SELECT rebuild OR bool_or(mode = 'rebuild') IS TRUE, (max(started_at) >= greatest(
        pg_postmaster_start_time(), (SELECT min(since) FROM sluice_internal.uptime)) IS TRUE)::integer
    INTO rebuild, died FROM dead;
    SELECT * INTO s FROM sluice_internal.job_state WHERE job_id = job;
    IF NOT FOUND THEN
        refusal := 'the job was dropped';
        RETURN;
    END IF;
    WITH claimed AS (
        UPDATE sluice_internal.run SET status = 'running', started_at = now()
        WHERE job_id = job AND status = 'queued' RETURNING id, mode
    )
    SELECT array_agg(id ORDER BY id), rebuild OR (s.next_rebuild_at <= now() OR bool_or(mode = 'rebuild')) IS TRUE
    INTO run_ids, rebuild FROM claimed;

    s.deaths := s.deaths + died;
    IF s.seen_version <> job_version OR s.deaths >= {{most_deaths}} AND run_ids IS NOT NULL THEN
        s.deaths := 0;
    ELSIF s.deaths >= {{most_deaths}} THEN
        refusal := format(
            'its process died or froze in %s runs in a row, most likely for lack of memory, so it is not tried again: '
            'give the server more memory or mine less (a filter, a higher min_support), '
            'then call sluice.refresh or alter the job', s.deaths);
        PERFORM sluice_internal.tell_turn(job, refusal);
        UPDATE sluice_internal.job_state SET deaths = s.deaths, error = refusal, next_run_at = NULL, next_rebuild_at = NULL
        WHERE job_id = job;
        RETURN;
    END IF;
    UPDATE sluice_internal.job_state SET deaths = s.deaths, seen_version = job_version
    WHERE job_id = job AND (deaths, seen_version) <> (s.deaths, job_version);
    PERFORM sluice_internal.apply_skips(job);
    -- Workers store these for a run, which may then never commit.
    PERFORM sluice_internal.end_help(job);
    DELETE FROM sluice_internal.snapshot_part WHERE job_id = job AND name <> ALL (s.snapshot_parts);

    IF run_ids IS NULL THEN
        INSERT INTO sluice_internal.run (job_id, mode, status, started_at)
        VALUES (job, CASE WHEN rebuild THEN 'rebuild' ELSE 'update' END, 'running', now())
        RETURNING ARRAY[id] INTO run_ids;
    END IF;
    DELETE FROM sluice_internal.run
    WHERE job_id = job AND status IN ('ok', 'failed')
      AND id <= (SELECT id FROM sluice_internal.run WHERE job_id = job ORDER BY id DESC OFFSET 1000 LIMIT 1);
END $$;

-- Record a good run, last in its transaction.
CREATE OR REPLACE FUNCTION sluice_internal.finish_run(job integer, run_ids bigint[], how text, baskets bigint)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM sluice_internal.tell_turn(job, NULL) FROM sluice_internal.job_state WHERE job_id = job AND error IS NOT NULL;
    UPDATE sluice_internal.job_state s
    SET checked_at = now(), error = NULL, failures = 0, deaths = 0, seen_version = j.version,
        next_run_at = sluice_internal.next_time('schedule', j.schedule, j.timezone, now()),
        next_rebuild_at = sluice_internal.next_time('rebuild_schedule', j.rebuild_schedule, j.timezone, s.rebuilt_at)
    FROM sluice_internal.job_in_force j WHERE j.id = job AND s.job_id = job;
    UPDATE sluice_internal.run SET status = 'ok', mode = how, changed_baskets = baskets, finished_at = clock_timestamp()
    WHERE id = ANY (run_ids);
END $$;

-- Retries wait 2, 4, 8, ... seconds, up to 15 minutes. A run that was stopped is no fault of its job, which
-- is simply due again. A run whose commit went through unheard stays ok.
CREATE OR REPLACE FUNCTION sluice_internal.fail_run(job integer, run_ids bigint[], message text, detail text, stopped boolean)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT sluice_internal.tell_turn(job, message)
    WHERE NOT stopped AND EXISTS (SELECT FROM sluice_internal.run WHERE id = ANY (run_ids) AND status = 'running');
    WITH failed AS (
        UPDATE sluice_internal.run SET status = 'failed', finished_at = now(), error = message, error_detail = detail
        WHERE id = ANY (run_ids) AND status = 'running' RETURNING id
    )
    UPDATE sluice_internal.job_state
    SET error = CASE WHEN stopped THEN error ELSE message END,
        failures = failures + (NOT stopped)::integer, deaths = deaths * stopped::integer,
        next_run_at = now() + make_interval(secs => least(2 ^ least(failures + 1, 10), 900) * (NOT stopped)::integer)
    WHERE job_id = job AND EXISTS (SELECT FROM failed);
$$;

-- Called first in a run's transaction, which `guard` and `start_run` know by its tag.
CREATE OR REPLACE FUNCTION sluice_internal.begin_work(job integer)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM sluice_internal.add_tag('work', job);
    PERFORM FROM sluice_internal.job_state WHERE job_id OPERATOR(pg_catalog.=) job FOR NO KEY UPDATE;
    BEGIN
        -- Else a long query would keep its locks after its process was killed.
        PERFORM pg_catalog.set_config('client_connection_check_interval', '500', true);
    EXCEPTION WHEN invalid_parameter_value THEN
        NULL;  -- the server's platform can't do it
    END;
END $$;

-- Called first in the transaction of a worker that helps a run. It must not outlast that run.
CREATE OR REPLACE FUNCTION sluice_internal.begin_help(job integer)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM sluice_internal.add_tag('help', job);
    IF sluice_internal.tagged('work', job) = '{}' THEN
        RAISE 'the run has ended';
    END IF;
END $$;

CREATE OR REPLACE FUNCTION sluice_internal.end_help(job integer)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM sluice_internal.job j WHERE id = job AND shards IS NOT NULL) THEN
        PERFORM sluice_internal.end_sessions(sluice_internal.tagged('help', job), 0);
    END IF;
END $$;

-- Watch over a run's transaction until it ends. This runs in the database, so it works while the run's process is
-- busy or frozen. Returns true if it ended the transaction because someone waited for one of its table locks,
-- as writers queue behind such a waiter. If the process gives no heartbeat for `silence`, it ends both sessions.
-- Those of the run's workers end with it.
CREATE OR REPLACE FUNCTION sluice_internal.guard(job integer, worker integer, silence interval)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '50ms' AS $$
DECLARE
    started timestamptz := clock_timestamp();
    remaining interval;
BEGIN
    LOOP
        BEGIN
            PERFORM FROM sluice_internal.job_state WHERE job_id = job FOR SHARE;
            RAISE SQLSTATE 'SLUIC';  -- gives the lock back
        EXCEPTION
            WHEN SQLSTATE 'SLUIC' THEN
                PERFORM sluice_internal.end_help(job);
                RETURN false;
            WHEN lock_not_available THEN NULL;
        END;
        remaining := greatest(started, (SELECT at FROM sluice_internal.heartbeat WHERE job_id = job))
            + silence - clock_timestamp();
        -- Once this returns, the session's idle timeout takes over, and must not count the silence from the start.
        PERFORM set_config('idle_in_transaction_session_timeout',
                           greatest(1000 * extract(epoch FROM remaining), 1)::integer::text, true);
        IF remaining < '0' OR EXISTS (SELECT FROM pg_locks WHERE NOT granted AND locktype = 'relation'
                                      AND worker = ANY (pg_blocking_pids(pid))) THEN
            PERFORM sluice_internal.end_sessions(ARRAY[worker], 200) WHERE worker = ANY (sluice_internal.tagged('work', job));
            PERFORM sluice_internal.end_help(job);
            PERFORM sluice_internal.end_sessions(ARRAY[pg_backend_pid()], 0) WHERE remaining < '0';
            RETURN true;
        END IF;
    END LOOP;
END $$;
