"""One run's transaction. The queue, the snapshot and the results change in a single commit or not at all."""

import json
import logging
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import psycopg
from psycopg import errors
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb

from pgsluice import database, jobs, memory
from pgsluice.capture.source import Report, Source
from pgsluice.database import Connection
from pgsluice.database.packed import Unusable
from pgsluice.errors import many
from pgsluice.jobs import Job
from pgsluice.kinds.base import Outgrown
from pgsluice.publishing import Mirrors, Publisher, writing
from pgsluice.runs import leases
from pgsluice.runs.cached import CachedModel, FindingsCost, resume, signature
from pgsluice.runs.findings import DueFindings
from pgsluice.runs.leases import Lease
from pgsluice.shards.context import RunContext
from pgsluice_miners.core import Array
from pgsluice_miners.core.checksums import count_differences
from pgsluice_miners.options.maintenance import Maintenance

if TYPE_CHECKING:
    from pgsluice.shards.cluster import DaskCluster

log = logging.getLogger(__name__)
_SQL = database.queries("runs")

# A server lets the findings and the notice wait this long, or 8 times what they take. With the run itself,
# that is under ten seconds, or under ten times.
FINDINGS_LAG = timedelta(seconds=7)


class StalePlan(Exception):
    """The catalog or the options have changed since the job's plan was made."""


class NeedsRebuild(Exception):
    """A run that may only update can't."""


@dataclass(frozen=True)
class Request:
    rebuild: bool = False
    scheduled: bool = False  # by a server: skip it unless it is due and free, and let the findings lag
    is_busy: bool = False  # the job has only just run, so the next refresh may come at once
    update_only: bool = False  # if it needs a rebuild, queue a request for one and stop
    verify: bool = False
    algorithm: str | None = None  # that `verify` mines a basket job with
    is_last: bool = False  # no later run will use the model in memory
    report: Report = lambda step, done=None: None
    cluster: "DaskCluster | None" = None  # for the jobs that have shards


@dataclass
class Outcome:
    mode: str = "update"
    changed_baskets: int = 0
    noun: str = "basket"
    error: str | None = None
    findings_due: bool = False  # the caller is to have them worked out, by `Runner.find`
    drifted_baskets: int = 0  # in which the updated model differed from the source
    # Rows by (table, "added" or "updated" or "removed"): those written, and those that a fresh mining would.
    changes: Counter[tuple[str, str]] = field(default_factory=Counter)
    differences: Counter[tuple[str, str]] = field(default_factory=Counter)

    def __str__(self) -> str:
        if self.mode == "update" and not self.changed_baskets and not self.changes:
            return "no change"
        rules = f"rules +{self.changes['rule', 'added']:,} −{self.changes['rule', 'removed']:,}"
        return f"{self.mode} of {many(self.changed_baskets, self.noun)} ({rules})"


class Run:
    """`cached` is the model in memory, before and after. It must be thrown away unless `execute` returns."""

    def __init__(
        self, connection: Connection, run_ids: list[int], request: Request, cached: CachedModel | None
    ) -> None:
        self._connection, self._run_ids, self._request, self.cached = connection, run_ids, request, cached
        self._outcome = Outcome()
        # What the run writes to the job's state.
        self._settings: dict[str, Any] = {}

    def execute(self, planned: Job, lease: Lease) -> Outcome:
        settings = _SQL["settings"].format(isolation="REPEATABLE READ", idle=leases.UNGUARDED)
        with lease.guarding(self._connection) as guard, database.transaction(self._connection, settings):
            self._begin(planned)
            guard(self._state["pid"])
            self._work()
            self._finish()
        return self._outcome

    def due_findings(self) -> DueFindings:
        """After a run whose outcome says that they are due."""
        assert self.cached
        return DueFindings(self.cached, self._job, self._state | self._settings)

    def _work(self) -> None:
        job, state, request = self._job, self._state, self._request
        queued = database.value(self._connection, _SQL["needs_rebuild"], [job.id])
        is_lost = job.rereads or queued or state["overflowed"] or state["signature"] != signature(job)
        due = state["findings_due_at"]
        findings = request.verify or not request.scheduled or (due is not None and due <= state["now"])
        has_changed = queued is not None or state["published_version"] != job.version or state["window_moves"]
        has_news = has_changed or (due and findings)
        if has_changed:
            self._settings["changed_at"] = state["now"]
        if not (is_lost or request.rebuild or has_news or request.verify):
            return
        self._context = RunContext(self._connection, job, request.report)
        if request.cluster and job.options.shards:
            snapshot = database.value(self._connection, "SELECT pg_catalog.pg_export_snapshot()")
            self._context = replace(self._context, new_shards=request.cluster.new_shards, snapshot=snapshot)
        if is_lost:
            self.cached = None
        else:
            self._update()
        expected = self._rebuild() if self.cached is None or request.rebuild else None
        assert self.cached
        if has_news or self._outcome.mode == "rebuild":
            # Reading the source again mostly gives the stored base, which can stay unless it is in doubt.
            is_sound = job.rereads or expected is not None
            self._publish(self.cached, findings or self._outcome.mode == "rebuild", is_sound)
        if expected is not None:
            self._note_drift(count_differences(expected, self.cached.model.checksums()))
        if request.verify:
            self._verify(self.cached)

    def _begin(self, planned: Job) -> None:
        connection = self._connection
        # Lock before the snapshot is taken, or a table truncated in between would read as empty. Never wait
        # while holding a lock: that could deadlock with the user's DDL, and the user might be the victim.
        try:
            for relation in planned.plan["lock"]:
                connection.execute(f"LOCK TABLE {relation} IN ACCESS SHARE MODE NOWAIT")
        except (errors.UndefinedTable, errors.InvalidSchemaName, errors.WrongObjectType):
            raise StalePlan from None
        state = connection.cursor(row_factory=dict_row).execute(_SQL["state"], [planned.id]).fetchone()
        self._job = jobs.load(connection, planned.id)
        if state is None or not state["plan_holds"] or self._job.plan != planned.plan:
            raise StalePlan
        self._state = state
        self._outcome.noun = self._job.kind.noun

    def _update(self) -> None:
        """Apply the queued changes to the stored model. If that can't be done, drop the model."""
        connection, job = self._connection, self._job
        source = Source(connection, job, self._request.report)
        self._request.report("applying changes")
        try:
            self.cached = resume(self._context, self.cached, self._state["snapshot_head"])
            try:
                with connection.transaction():
                    source.take_changes()
            except psycopg.DataError as error:
                # A watched column may hold a value that the view's key type can't.
                return self._drop_model(error, "key_unreadable")
            self._outcome.changed_baskets = self.cached.model.apply(source)
        except Unusable as error:
            self._drop_model(error, "snapshot_unusable")
        except Outgrown as error:
            self._drop_model(error, "outgrown", logging.INFO)

    def _drop_model(self, cause: Exception, action: str, level: int = logging.WARNING) -> None:
        name, self.cached = self._job.name, None
        log.log(level, "%s: %s; rebuilding", name, cause, extra={"action": action, "job": name})

    def _rebuild(self) -> Array | None:
        """Read the whole source. If there is an updated model, returns its checksums, which must stay."""
        if self._request.update_only:
            raise NeedsRebuild
        job, now = self._job, self._state["now"]
        source = Source(self._connection, job, self._request.report)
        expected = self.cached.model.checksums() if self.cached else None
        self.cached = None
        self.cached = CachedModel.empty(self._context)
        self._request.report("reading the source")
        self._connection.execute(_SQL["clear_queue"], [job.id])
        # An upgrade clears the signature. It must change no result, as terms that were fitted anew would.
        is_upgrade = self._state["signature"] is None and self._state["published_version"] == job.version
        baskets = self.cached.model.apply(source, keep_terms=is_upgrade)
        self._outcome.mode, self._outcome.changed_baskets = "rebuild", baskets
        self._settings |= {"signature": signature(job), "rebuilt_at": now}
        return expected

    def _note_drift(self, drifted: int) -> None:
        if drifted:
            self._outcome.drifted_baskets = drifted
            self._settings |= {"drifted_baskets": drifted, "drifted_at": self._state["now"]}
            message = "%s: the updated model had drifted from the source: %d differed, and are now right"
            facts = {"action": "drift_found", "job": self._job.name, "drifted_baskets": drifted}
            log.warning(message, self._job.name, drifted, extra=facts)

    def _publish(self, cached: CachedModel, findings: bool, is_sound: bool) -> None:
        connection, job, state = self._connection, self._job, self._state
        if cached.publication != state["publication"]:
            cached.mirrors.clear()
        cached.publication = uuid4()
        publisher = self._publisher(state["events"], cached.mirrors)
        if self._outcome.mode == "rebuild" and not job.columns("segment"):
            publisher.drop_segments()
        self._request.report("mining")
        maintenance = self._maintenance(findings)
        refreshed = cached.model.results(publisher, maintenance)
        self._outcome.changed_baskets += refreshed.also_changed
        self._request.report("publishing")
        publisher.note((summary := refreshed.summary).columns(job))
        with publisher.without_waiting():
            publisher.write()
            cached.store(connection, state["snapshot_head"] if is_sound else None, maintenance.can_wait)
        if self._outcome.mode == "rebuild":
            self._settings["basket_query"] = refreshed.basket_query
        self._settings |= {
            "shard_facts": refreshed.shard_facts and Jsonb(refreshed.shard_facts),
            "publication": cached.publication,
            "published_version": job.version,
            "snapshot_head": cached.head.checksum,
            "findings_due_at": (not findings and state["findings_due_at"])
            or state["now"] + max(FINDINGS_LAG, 8 * cached.findings_cost.took),
        }
        self._outcome.changes = changes = +publisher.changes
        # A notice that no longer fits must not wait, and with no results the findings cost nothing.
        empty = not summary.patterns or not state["patterns"] or bool(summary.rules) != bool(state["rules"])
        is_urgent = empty or state["published_version"] != job.version or self._outcome.mode == "rebuild"
        # Shards may lie in other processes, where no copy of the model reaches.
        may_lag = self._request.scheduled and not (job.options.shards or cached.findings_cost.has_failed)
        if findings and may_lag and not is_urgent:
            self._outcome.findings_due = True
        elif findings or is_urgent:
            self._request.report("testing the findings")
            started = time.monotonic()
            memory.give_back()
            # Findings may also be written apart from a run, so the mirrors of their tables are not kept.
            (mirrors := Mirrors()).update(cached.mirrors)
            notice = cached.model.findings(publisher := self._publisher(state["events"], mirrors))
            publisher.write()
            self._settings |= {"notice": notice, "findings_at": state["now"], "findings_due_at": None}
            cached.findings_cost = FindingsCost(timedelta(seconds=time.monotonic() - started))
        if changes or state["baskets"] != summary.baskets:
            self._settings["refreshed_at"] = state["now"]
            news = {"appeared": changes["rule", "added"], "vanished": changes["rule", "removed"]}
            connection.execute(
                _SQL["notify"], [json.dumps({"job": job.name, "run_id": self._run_ids[-1], **news})]
            )

    def _maintenance(self, findings: bool) -> Maintenance:
        """The run at which the findings fall due also does the upkeep that those before it have put off."""
        if self._request.is_last:
            return Maintenance.NEVER
        if not findings:
            return Maintenance.DEFERRED
        return (
            Maintenance.LIGHT if self._request.is_busy and self._outcome.mode == "update" else Maintenance.NOW
        )

    def _publisher(self, events: int, mirrors: Mirrors) -> Publisher:
        return Publisher(self._connection, self._state["set_id"], self._run_ids[-1], events, mirrors)

    def _verify(self, cached: CachedModel) -> None:
        """Publish a fresh mining over the stored results, note what that wrote, and undo it."""
        self._request.report("mining the source afresh")
        query, rows = (
            "SELECT * FROM sluice_internal.result_set WHERE id = %s",
            self._connection.cursor(row_factory=dict_row),
        )
        (state,) = rows.execute(query, [self._state["set_id"]])
        # Nothing is chosen anew: the thresholds in force count as given.
        in_force = {name: state[name] for name in ("min_support", "min_count", "max_length")}
        job = replace(self._job, mining_options={**self._job.mining_options, **in_force})
        with self._connection.transaction(force_rollback=True):
            publisher = self._publisher(state["events"], Mirrors())
            fresh = type(cached.model)(
                replace(self._context, job=job, algorithm=self._request.algorithm), cached.model
            )
            fresh.apply(Source(self._connection, job, self._request.report))
            found = fresh.results(publisher, Maintenance.NEVER).summary.columns(job)
            publisher.write()
        names = "baskets", "ignored_lines", "patterns", "rules", "unit", "left_out_baskets", "return_baskets"
        publisher.changes["job", "updated"] = any(state[name] != found[name] for name in names)
        self._outcome.differences = +publisher.changes

    def _finish(self) -> None:
        connection, job, outcome = self._connection, self._job, self._outcome
        if self._settings:
            writing.assign(connection, "job_state", f"job_id = {job.id}", self._settings)
        connection.execute(_SQL["finish"], [job.id, self._run_ids, outcome.mode, outcome.changed_baskets])
