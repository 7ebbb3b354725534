-- due: The seconds until each job that isn't paused should run, by the database's clock.
SELECT job_id, name, due_at, extract(epoch FROM due_at - pg_catalog.now())::float8, is_long, is_last_try
FROM sluice_internal.due_jobs()

-- heartbeat: Say that this server is alive, and forget those long gone.
WITH gone AS (
    DELETE FROM sluice_internal.server WHERE id IN (
        SELECT id FROM sluice_internal.server
        WHERE seen_at < pg_catalog.now() - interval '1 hour' AND id <> %(id)s FOR UPDATE SKIP LOCKED)
)
INSERT INTO sluice_internal.server VALUES (%(id)s, %(host)s, %(pid)s, pg_catalog.now(), pg_catalog.now())
ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at

-- run_heartbeat: Say that the process which runs a job is alive.
INSERT INTO sluice_internal.heartbeat VALUES ({job_id}, pg_catalog.now()) ON CONFLICT (job_id) DO UPDATE SET at = excluded.at

-- leave: Sign off.
DELETE FROM sluice_internal.server WHERE id = %s

-- live: The servers that have been heard from lately.
SELECT * FROM sluice_internal.live_server ORDER BY started_at

-- overdue: The jobs that a server should have begun by now.
SELECT name, since FROM sluice_internal.overdue

-- status: Each job's freshness, and whether it fails a check with this greatest age.
SELECT j.job, j.kind, j.state, j.checked_at, j.refreshed_at, j.pending_changes, j.next_run_at, d.since AS overdue_since,
    j.error, j.state = 'failed' OR j.state <> 'paused'
        AND coalesce(j.checked_at, o.created_at) < pg_catalog.now() - %s::interval AS is_stale
FROM sluice.jobs j JOIN sluice_internal.job o ON o.name = j.job LEFT JOIN sluice_internal.overdue d ON d.job_id = o.id
ORDER BY j.job

-- shards: Where they were at each job's last change.
SELECT job, shard, worker, baskets, memory FROM sluice_internal.shard ORDER BY job, shard

-- metrics: Each job's state and gauges.
SELECT job, state, baskets, patterns, rules, pending_changes, shards,
    (SELECT count(DISTINCT worker) FROM sluice_internal.shard s WHERE s.job = jobs.job) AS workers,
    coalesce(extract(epoch FROM pg_catalog.now() - d.since), 0)::float8 AS overdue_seconds,
    extract(epoch FROM checked_at)::float8 AS checked_timestamp_seconds,
    extract(epoch FROM refreshed_at)::float8 AS refreshed_timestamp_seconds
FROM sluice.jobs LEFT JOIN sluice_internal.overdue d ON d.name = job

-- keep_receiver: Have alerts kept for a receiver.
SELECT sluice_internal.keep_receiver(pg_catalog.decode('{digest}', 'hex'))

-- sending: For the transaction in which an alert is sent. It ends if this process freezes.
SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '{patience}s'

-- take_alert: The oldest that waits for a receiver, unless another server has it. It is gone with the commit.
DELETE FROM sluice_internal.alert WHERE id = (
    SELECT id FROM sluice_internal.alert
    WHERE id = (SELECT min(id) FROM sluice_internal.alert WHERE receiver = %s) FOR UPDATE SKIP LOCKED)
RETURNING job, about, body
