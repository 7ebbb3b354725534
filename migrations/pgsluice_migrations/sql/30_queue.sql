-- The way from a write to a run.
--
-- A trigger adds one row to `inbox`, however many jobs read its table. Before each run, `deliver` moves those
-- rows to `change`, the queue of each job that they concern. A row without keys is a marker: it asks for a rebuild.
-- Any other names the *route* in the job's plan by which a run gets from those keys to baskets.
--
-- Triggers only ever insert: reading a table or updating a counter would abort SERIALIZABLE writers. What else
-- they need is in sequences, which stand outside transactions. `inbox_size` roughly counts the rows since the last
-- delivery. Where a change can't be queued, `skipped` gets the writer's transaction id, and every job rebuilds.
-- They are set with setval(), as nextval() would change what lastval() tells the writer.

-- Count one more row in the inbox, and tell whether there is room for it. It has no SET, so that it is inlined.
CREATE OR REPLACE FUNCTION sluice_internal.inbox_has_room()
RETURNS boolean LANGUAGE sql
RETURN setval('sluice_internal.inbox_size', coalesce(pg_sequence_last_value('sluice_internal.inbox_size'), 0) + 1)
    <= {{most_queued}};

-- A session remembers what it last put in the inbox as its own `currval` of two more sequences. No other role can
-- set those, as any could a setting, and a subscription's worker doesn't undo them after each row.
--   last_entry  a hash of it; the lines of one basket mostly come together, and are queued once;
--   last_write  the (sub)transaction that inserted it, above 18 bits that count the transaction's rows.
-- These functions have no SET, so that they are inlined. Their names were looked up when they were made.

-- An error in a new session.
CREATE OR REPLACE FUNCTION sluice_internal.last_write()
RETURNS bigint LANGUAGE sql
RETURN currval('sluice_internal.last_write');

-- Whether a write is this transaction's, and was not rolled back.
CREATE OR REPLACE FUNCTION sluice_internal.is_live(write bigint)
RETURNS boolean LANGUAGE sql
RETURN CASE WHEN write >> 18 >= txid_current() THEN txid_status(write >> 18) = 'in progress' END IS TRUE;

CREATE OR REPLACE FUNCTION sluice_internal.rows_counted(write bigint)
RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN write & 262143;

CREATE OR REPLACE FUNCTION sluice_internal.write_of(writer xid)
RETURNS bigint LANGUAGE sql
RETURN (txid_current() + ((writer::text::bigint - txid_current()) & 4294967295)) << 18;

CREATE OR REPLACE FUNCTION sluice_internal.is_last(entry bigint)
RETURNS boolean LANGUAGE sql
RETURN currval('sluice_internal.last_entry') = entry;

-- The entry is set last: an interruption must not leave it beside an earlier write that still stands.
CREATE OR REPLACE FUNCTION sluice_internal.remember(entry bigint, write bigint)
RETURNS bigint LANGUAGE sql
RETURN CASE WHEN setval('sluice_internal.last_write', write) IS NOT NULL
            THEN setval('sluice_internal.last_entry', entry) END;

CREATE OR REPLACE FUNCTION sluice_internal.hash_of(marks text)
RETURNS bigint LANGUAGE sql
RETURN hashtextextended(marks COLLATE "C", txid_current());

-- The setting `pgsluice.marked` spares a huge write most of the trigger. As in '<3><5> 812', it lists the tables that
-- have queued a marker and so need queue no more, and the (sub)transaction of the last. Any role can set it, so it
-- counts only while it is the last entry of all sessions. `currval` won't do: here its error would reach the writer.
CREATE OR REPLACE FUNCTION sluice_internal.marks_hold(marks text)
RETURNS boolean LANGUAGE sql
RETURN CASE WHEN pg_sequence_last_value('sluice_internal.last_entry') = sluice_internal.hash_of(marks)
            THEN txid_status(split_part(marks, ' ', 2)::bigint) = 'in progress' ELSE false END;

-- Have a table's jobs rebuild; failing that, all jobs. Each marker takes a subtransaction id, so it counts for 100 rows.
CREATE OR REPLACE FUNCTION sluice_internal.queue_marker(changed_table oid, mark text)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    marks text := current_setting('pgsluice.marked', true);
    write bigint;
    writer xid;
BEGIN
    BEGIN
        write := CASE WHEN sluice_internal.is_live(sluice_internal.last_write()) THEN sluice_internal.last_write() END;
        -- A subscription's worker has undone the setting.
        IF sluice_internal.is_last(sluice_internal.hash_of(marks)) IS NOT TRUE THEN
            marks := mark || ' ' || (write >> 18);
        END IF;
        marks := CASE WHEN write IS NOT NULL AND sluice_internal.is_last(sluice_internal.hash_of(marks)) THEN marks END;
    EXCEPTION WHEN OTHERS THEN
        marks := NULL;
    END;
    IF (strpos(marks, mark) > 0) IS NOT TRUE THEN
        BEGIN
            IF sluice_internal.rows_counted(write) >= 250000 OR NOT sluice_internal.inbox_has_room() THEN
                RAISE program_limit_exceeded;
            END IF;
            INSERT INTO sluice_internal.inbox (relation) VALUES (changed_table) RETURNING xmin INTO writer;
            write := sluice_internal.write_of(writer) + coalesce(sluice_internal.rows_counted(write), 0) + 100;
        EXCEPTION WHEN OTHERS THEN
            PERFORM setval('sluice_internal.skipped', txid_current());
            write := sluice_internal.write_of(xid(pg_current_xact_id())) + 250000;
        END;
        marks := concat(split_part(marks, ' ', 1), mark, ' ', write >> 18);
    END IF;
    PERFORM sluice_internal.remember(sluice_internal.hash_of(marks), write), set_config('pgsluice.marked', marks, true);
END $$;

-- Each key in the inbox, with the jobs that need it. NULL is a marker. Jobs with the same needs share the work.
CREATE OR REPLACE VIEW sluice_internal.undelivered AS
SELECT s.job_ids, s.route, CASE WHEN i.keys IS NOT NULL AND i.key_columns @> s.key_columns THEN ARRAY(
    SELECT i.keys[n][array_position(i.key_columns, name)] FROM unnest(s.key_columns) name) END COLLATE "C" AS key
FROM (SELECT relation, route, key_columns, reads, array_agg(job_id) AS job_ids
      FROM sluice_internal.subscription GROUP BY relation, route, key_columns, reads) s
JOIN sluice_internal.inbox i ON i.relation = s.relation::oid AND (i.changed IS NULL OR i.changed && s.reads)
JOIN (VALUES (1), (2)) places(n) ON n <= coalesce(array_length(i.keys, 1), 1);

-- What a run of this job must take in. It includes what was committed between the delivery and the run's
-- snapshot. That is delivered to the next run as well, which only reads those baskets once more.
CREATE OR REPLACE FUNCTION sluice_internal.queued(job integer)
RETURNS TABLE (keys text[], route smallint) LANGUAGE plpgsql STABLE ROWS 10
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT c.keys, c.route FROM sluice_internal.change c WHERE job_id = job
    UNION ALL
    SELECT CASE WHEN key IS NOT NULL THEN ARRAY[key] END COLLATE "default", u.route
    FROM sluice_internal.undelivered u WHERE job = ANY (job_ids);
END $$;

-- Consume a job's queue. For each route it gives the keys, each as the text of an array.
CREATE OR REPLACE FUNCTION sluice_internal.take_queued(job integer)
RETURNS TABLE (route smallint, keys text[]) LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    RETURN QUERY WITH taken AS (DELETE FROM sluice_internal.change WHERE job_id = job)
    SELECT k.route, array_agg(DISTINCT key) COLLATE "default" FROM (
        SELECT q.route, array_agg(part ORDER BY n)::text COLLATE "C" AS key
        FROM sluice_internal.queued(job) WITH ORDINALITY q, unnest(q.keys) WITH ORDINALITY u(part, n)
        GROUP BY q.route, q.ordinality, (n - 1) / array_length(q.keys, 2)) k
    GROUP BY k.route;
END $$;

-- Take a job's run lock if it is free. It is a row's, since any role could take an advisory lock.
CREATE OR REPLACE FUNCTION sluice_internal.try_lease(job integer)
RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM FROM sluice_internal.lease WHERE job_id = job FOR UPDATE SKIP LOCKED;
    -- No one need wait for a job that is gone.
    RETURN FOUND OR NOT EXISTS (SELECT FROM sluice_internal.lease WHERE job_id = job);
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
    LOCK TABLE sluice_internal.delivery IN EXCLUSIVE MODE;
    WITH gone AS (
        DELETE FROM sluice_internal.inbox RETURNING 1
    ), needed AS (
        SELECT job_ids, route, key, bool_or(key IS NULL) OVER job AS rebuilds, row_number() OVER job / 10000 AS batch
        FROM (SELECT DISTINCT job_ids, route, key FROM sluice_internal.undelivered) u WINDOW job AS (PARTITION BY job_ids)
    ), delivered AS (
        INSERT INTO sluice_internal.change
        SELECT unnest(job_ids), array_agg(key) FILTER (WHERE NOT rebuilds), route
        FROM needed WHERE key IS NULL OR NOT rebuilds GROUP BY job_ids, route, batch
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
            PERFORM sluice_internal.replace_queue_by_marker(job) WHERE sluice_internal.try_lease(job);
        END LOOP;
    END IF;
END $$;

-- Not by `pg_sequence_last_value`, which takes the same lock as `setval`.
CREATE OR REPLACE FUNCTION sluice_internal.last_skip()
RETURNS bigint LANGUAGE sql
RETURN (SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM sluice_internal.skipped);

-- After a skipped change, put one marker in place of a job's queue. The skips count as dealt with only when every
-- transaction that skipped has ended, and so let go of the sequence: one that commits later needs another rebuild.
CREATE OR REPLACE FUNCTION sluice_internal.apply_skips(job integer)
RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    skip bigint := sluice_internal.last_skip();
BEGIN
    IF skip <> (SELECT skips_seen FROM sluice_internal.job_state WHERE job_id = job) THEN
        PERFORM sluice_internal.replace_queue_by_marker(job);
        UPDATE sluice_internal.job_state SET skips_seen = skip
        WHERE job_id = job AND NOT EXISTS (
            SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
            WHERE datname = current_database() AND relation = 'sluice_internal.skipped'::regclass AND mode = 'RowExclusiveLock');
    END IF;
END $$;
