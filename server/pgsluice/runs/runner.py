"""What surrounds a run's transaction: the record of the run, retries and failures."""

import logging
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING

import psycopg
from psycopg import errors, sql

from pgsluice import database, jobs, memory
from pgsluice.capture import triggers
from pgsluice.database import Connection, Pool, schema, wire
from pgsluice.errors import PgsluiceError, Unreachable
from pgsluice.runs import leases
from pgsluice.runs.cached import CachedModel, FindingsCost
from pgsluice.runs.failures import failure_of
from pgsluice.runs.findings import DueFindings, Overtaken
from pgsluice.runs.leases import GaveWay, Lease
from pgsluice.runs.run import NeedsRebuild, Outcome, Request, Run, StalePlan
from pgsluice.shards.context import ShardLost

if TYPE_CHECKING:
    from pgsluice.shards.cluster import DaskCluster

log = logging.getLogger(__name__)
_SQL = database.queries("runs")

# Seconds for which a run keeps trying while the user's DDL holds its source.
LOCK_PATIENCE = 30
KEPT_GIVING_WAY = "other statements kept locking the source, and this run gave way to each"
# After this many new rows in a table, the planner's statistics can't wait for autovacuum.
_ANALYZE_AFTER = 5000
# A new job's rules can't either, as reads are planned by their number.
_ANALYZE_RULES_AFTER = 100


class Runner:
    """Runs jobs, from any thread, and keeps their models in memory between runs."""

    def __init__(self, pool: Pool, cluster: "DaskCluster | None" = None) -> None:
        self._pool, self._cluster = pool, cluster
        self._cached: dict[int, CachedModel] = {}
        self._findings: dict[int, FindingsCost] = {}  # of those worked out since the job's last run
        self._due: dict[int, DueFindings] = {}  # under way, or waiting for `find`
        self._working: set[Connection] = set()
        self._stopping = False

    def keep_only(self, job_ids: Collection[int]) -> None:
        """Free the memory of all other jobs."""
        for job_id in set(self._cached) - set(job_ids):
            self._cached.pop(job_id, None)

    def stop(self) -> None:
        """Make the runs under way fail at their next step or statement."""
        self._stopping = True
        for connection in list(self._working):
            with suppress(psycopg.Error):
                connection.cancel_safe(timeout=2)

    def run(self, job_id: int, request: Request) -> Outcome | None:
        """Bring a job up to date. A failure is recorded and returned. None: a scheduled run had no turn."""
        with self._pool.connection() as connection:
            schema.require_current(connection)
            database.alone(connection, "SELECT sluice_internal.deliver()")
            if not request.scheduled:
                with suppress(psycopg.Error):
                    triggers.sweep(connection, partial(request.report, "removing unused triggers"))
        with leases.opened(self._pool, job_id) as lease:
            while not lease.take():
                if request.scheduled:
                    return None
                request.report("waiting for another run")
                time.sleep(0.1)
            with self._pool.connection() as connection:
                start = _SQL["start"].format(job_id=job_id, request=request)
                ((rebuild, run_ids, refusal),) = database.alone(connection, start)
            if refusal:
                return Outcome(error=refusal)
            if run_ids is None:
                return None
            return self._recorded(lease, run_ids, replace(request, rebuild=rebuild, cluster=self._cluster))

    def find(self, job_id: int) -> None:
        """Work out the findings that a scheduled run has left due. Runs of the job may go on meanwhile."""

        def report(step: str, done: float | None = None) -> None:
            if self._stopping:
                raise Overtaken

        started = time.monotonic()
        memory.give_back()
        try:
            with self._pool.connection() as connection:
                wire.spell_signs(connection)
                self._due[job_id].find(connection, report)
            self._findings[job_id] = FindingsCost(timedelta(seconds=time.monotonic() - started))
        except Exception as error:
            self._put_findings_off(job_id, error)
        del self._due[job_id]
        memory.collect()

    def _put_findings_off(self, job_id: int, error: Exception) -> None:
        cause, self._findings[job_id] = failure_of(error).summary, FindingsCost(has_failed=True)
        log.warning("findings are left to the next run: %s", cause, extra={"action": "findings_put_off"})

    def _recorded(self, lease: Lease, run_ids: list[int], request: Request) -> Outcome | None:
        def report(step: str, done: float | None = None) -> None:
            if self._stopping:
                raise PgsluiceError("stopping")
            request.report(step, done)

        ids = sql.Literal(run_ids).as_string() + "::bigint[]"
        try:
            return self._retried(lease, run_ids, replace(request, report=report))
        except NeedsRebuild:
            with self._pool.connection() as connection:
                database.alone(connection, _SQL["put_off"].format(run_ids=ids))
            return None
        except (Exception, KeyboardInterrupt) as error:
            interrupted = self._stopping or isinstance(error, KeyboardInterrupt)
            said = failure_of(
                PgsluiceError("the process was stopped during this run") if interrupted else error
            )
            # Without a connection the record stays `running`, and the next run marks it failed.
            with suppress(psycopg.OperationalError, Unreachable), self._pool.connection() as connection:
                wire.spell_signs(connection)
                texts = ", ".join(sql.Literal(text).as_string(connection) for text in said)
                failure = f"{lease.job_id}, {ids}, {texts}, {interrupted}"
                database.alone(connection, f"SELECT sluice_internal.fail_run({failure})", durable=True)
            if isinstance(error, KeyboardInterrupt):
                raise
            return Outcome(error=said.detail)

    def _retried(self, lease: Lease, run_ids: list[int], request: Request) -> Outcome:
        deadline, conflicts = time.monotonic() + LOCK_PATIENCE, 0
        while True:
            try:
                return self._attempt(lease, run_ids, request)
            except errors.LockNotAvailable:
                if time.monotonic() > deadline:
                    raise PgsluiceError("another transaction keeps the source locked") from None
                request.report("waiting for a lock on the source")
                time.sleep(0.1)
            except ShardLost as error:
                if (conflicts := conflicts + 1) > 5:
                    raise
                log.warning("%s; trying again", error, extra={"action": "shards_lost"})
                # The scheduler may not know yet.
                time.sleep(0.2 * conflicts)
            except (GaveWay, StalePlan, errors.SerializationFailure, errors.DeadlockDetected) as error:
                if (conflicts := conflicts + 1) > 5:
                    changing = "the source or the job kept changing under this run"
                    raise PgsluiceError(KEPT_GIVING_WAY if isinstance(error, GaveWay) else changing) from None
                if isinstance(error, GaveWay):
                    log.info("a run gave way to a lock on its source", extra={"action": "run_gave_way"})
                    time.sleep(1)
                    deadline = time.monotonic() + LOCK_PATIENCE
                else:
                    self._repair(lease, request)
            lease.renew()

    def _repair(self, lease: Lease, request: Request) -> None:
        def between(done: float) -> None:
            lease.renew()
            lease.beat(connection)
            request.report("putting the triggers in place", done)

        with self._pool.connection() as connection:
            triggers.prepare(connection, lease.job_id, between)

    def _attempt(self, lease: Lease, run_ids: list[int], request: Request) -> Outcome:
        with self._pool.connection() as connection:
            wire.spell_signs(connection)
            # The model is out of the cache until the commit is certain.
            run = Run(connection, run_ids, request, self._cached.pop(lease.job_id, None))
            if run.cached and (cost := self._findings.pop(lease.job_id, None)):
                run.cached.findings_cost = cost
            job = run.cached.job if run.cached else _load(connection, lease.job_id)
            self._working.add(connection)
            try:
                outcome = run.execute(job, lease)
            finally:
                self._working.discard(connection)
            if run.cached and not job.rereads:
                self._cached[job.id] = run.cached
            for (table, change), rows in outcome.changes.items():
                is_new = table == "rule" and outcome.mode == "rebuild"
                if change == "added" and rows >= (_ANALYZE_RULES_AFTER if is_new else _ANALYZE_AFTER):
                    database.alone(connection, f"ANALYZE (SKIP_LOCKED) sluice_internal.{table}")
            # Nothing may fail after this: a copy that no one is told of would keep the next from being made.
            if outcome.findings_due:
                outcome.findings_due = job.id not in self._due and self._copy_for_findings(job.id, run)
            return outcome

    def _copy_for_findings(self, job_id: int, run: Run) -> bool:
        """The run has committed, so it stays good even if there is no room for the copy."""
        try:
            self._due[job_id] = run.due_findings()
        except Exception as error:
            self._put_findings_off(job_id, error)
        return job_id in self._due


def _load(connection: Connection, job_id: int) -> jobs.Job:
    """In a transaction, which lifts the role's timeouts, and ends if this process freezes."""
    idle = f"SET LOCAL idle_in_transaction_session_timeout = '{leases.SILENCE}s'"
    with database.transaction(connection, idle):
        return jobs.load(connection, job_id)
