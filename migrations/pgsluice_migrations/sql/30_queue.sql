-- The way from a write to a run.
--
-- A trigger adds one row to `inbox`, however many jobs read its table. Before each run, `deliver` moves those
-- rows to `change`, the queue of each job that they concern. A row without keys is a marker: it asks for a rebuild.
--
-- Triggers only ever insert: reading a table or updating a counter would abort SERIALIZABLE writers. What else
-- they need is in sequences, which stand outside transactions. `inbox_size` roughly counts the rows since the last
-- delivery. Where a change can't be queued, `skipped` gets the writer's transaction id, and every job rebuilds.
-- They are set with setval(), as nextval() would change what lastval() tells the writer.

-- The first half of our advisory locks' keys. The second is a job's id, or 0.
CREATE OR REPLACE FUNCTION sluice_internal.lock_space(purpose text)
RETURNS integer LANGUAGE sql IMMUTABLE
RETURN {{lock_base}} + array_position('{run,skip,deliver,work,help}', purpose);

-- The sessions in this database that hold such a lock.
CREATE OR REPLACE FUNCTION sluice_internal.lock_holders(purpose text, job integer)
RETURNS SETOF integer LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    SELECT pid FROM pg_locks
    WHERE locktype = 'advisory' AND granted AND objsubid = 2 AND objid = job
      AND classid = sluice_internal.lock_space(purpose)
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
$$;

-- Count one more row in the inbox, and tell whether there is room for it. It has no SET, so that it is inlined.
CREATE OR REPLACE FUNCTION sluice_internal.inbox_has_room()
RETURNS boolean LANGUAGE sql
RETURN setval('sluice_internal.inbox_size', coalesce(pg_sequence_last_value('sluice_internal.inbox_size'), 0) + 1)
    <= {{most_queued}};

-- Have a table's jobs rebuild; failing that, all jobs.
CREATE OR REPLACE FUNCTION sluice_internal.queue_marker(changed_table oid)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT sluice_internal.inbox_has_room() THEN
        RAISE program_limit_exceeded;
    END IF;
    INSERT INTO sluice_internal.inbox (relation) VALUES (changed_table);
EXCEPTION WHEN OTHERS THEN
    -- No one takes this lock exclusively. It only shows `settle_skips` that the transaction is still open.
    PERFORM pg_advisory_xact_lock_shared(sluice_internal.lock_space('skip'), 0),
            setval('sluice_internal.skipped', pg_current_xact_id()::text::bigint);
END $$;

-- Each key in the inbox, with the jobs that need it. NULL is a marker. Jobs with the same needs share the work.
CREATE OR REPLACE VIEW sluice_internal.undelivered AS
SELECT s.job_ids, CASE WHEN i.keys IS NOT NULL AND i.key_columns @> s.key_columns THEN ARRAY(
    SELECT i.keys[n][array_position(i.key_columns, name)] FROM unnest(s.key_columns) name) END COLLATE "C" AS key
FROM (SELECT relation, key_columns, reads, array_agg(job_id) AS job_ids
      FROM sluice_internal.subscription GROUP BY relation, key_columns, reads) s
JOIN sluice_internal.inbox i ON i.relation = s.relation::oid AND (i.changed IS NULL OR i.changed && s.reads)
JOIN (VALUES (1), (2)) places(n) ON n <= coalesce(array_length(i.keys, 1), 1);

-- What a run of this job must take in. It includes what was committed between the delivery and the run's
-- snapshot. That is delivered to the next run as well, which only reads those baskets once more.
CREATE OR REPLACE FUNCTION sluice_internal.queued(job integer)
RETURNS TABLE (keys text[]) LANGUAGE plpgsql STABLE ROWS 10
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT c.keys FROM sluice_internal.change c WHERE job_id = job
    UNION ALL
    SELECT CASE WHEN key IS NOT NULL THEN ARRAY[key] END COLLATE "default"
    FROM sluice_internal.undelivered WHERE job = ANY (job_ids);
END $$;

-- The caller must hold the job's run lock.
CREATE OR REPLACE FUNCTION sluice_internal.replace_queue_by_marker(job integer)
RETURNS void LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    DELETE FROM sluice_internal.change WHERE job_id = job;
    INSERT INTO sluice_internal.change VALUES (job, NULL);
$$;

-- Empty the inbox into the jobs' queues. It needs READ COMMITTED. Its plan is mostly made while the inbox is
-- empty, and must also serve a full one, hence no nested loop.
CREATE OR REPLACE FUNCTION sluice_internal.deliver()
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off SET enable_nestloop = off AS $$
DECLARE
    moved bigint;
    job integer;
BEGIN
    PERFORM pg_advisory_xact_lock(sluice_internal.lock_space('deliver'), 0);
    WITH gone AS (
        DELETE FROM sluice_internal.inbox RETURNING 1
    ), needed AS (
        SELECT job_ids, key, bool_or(key IS NULL) OVER job AS rebuilds, row_number() OVER job / 10000 AS batch
        FROM (SELECT DISTINCT job_ids, key FROM sluice_internal.undelivered) u WINDOW job AS (PARTITION BY job_ids)
    ), delivered AS (
        INSERT INTO sluice_internal.change
        SELECT unnest(job_ids), array_agg(key) FILTER (WHERE NOT rebuilds)
        FROM needed WHERE key IS NULL OR NOT rebuilds GROUP BY job_ids, batch
    )
    SELECT count(*) INTO moved FROM gone;
    IF pg_sequence_last_value('sluice_internal.inbox_size') > 1 THEN
        PERFORM setval('sluice_internal.inbox_size', 1);
    END IF;

    -- Paused and failing jobs consume nothing. Measuring their queues takes a scan, so it is done now and then.
    IF moved > 0 AND setval('sluice_internal.delivered',
            coalesce(pg_sequence_last_value('sluice_internal.delivered'), 0) + moved) > {{most_queued}} / 10 THEN
        PERFORM setval('sluice_internal.delivered', 1);
        DELETE FROM sluice_internal.change WHERE job_id NOT IN (SELECT id FROM sluice_internal.job);
        FOR job IN SELECT job_id FROM sluice_internal.change GROUP BY job_id
                   HAVING sum(coalesce(array_length(keys, 1), 1)) > {{most_queued}} LOOP
            PERFORM sluice_internal.replace_queue_by_marker(job)
            WHERE pg_try_advisory_xact_lock(sluice_internal.lock_space('run'), job);
        END LOOP;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION sluice_internal.last_skip()
RETURNS bigint LANGUAGE sql
RETURN coalesce(pg_sequence_last_value('sluice_internal.skipped'), 0);

-- After a skipped change, put one marker in place of a job's queue. The skips count as dealt with only when every
-- transaction that skipped has ended: one that commits later needs another rebuild.
CREATE OR REPLACE FUNCTION sluice_internal.settle_skips(job integer)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    skip bigint := sluice_internal.last_skip();
BEGIN
    IF skip <> (SELECT skips_seen FROM sluice_internal.job_state WHERE job_id = job) THEN
        PERFORM sluice_internal.replace_queue_by_marker(job);
        UPDATE sluice_internal.job_state SET skips_seen = skip
        WHERE job_id = job AND NOT EXISTS (SELECT FROM sluice_internal.lock_holders('skip', 0));
    END IF;
END $$;
