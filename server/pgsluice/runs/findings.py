"""A job's findings worked out apart from its runs, so that no refresh waits for them.

They are worked out on a copy of the model, which shares its baskets' lines. Until the end, only rows that no
refresh touches are written. The job's lock is taken for the last two updates and the commit.
"""

from contextlib import suppress
from typing import Any

from psycopg import errors

from pgsluice import database
from pgsluice.capture.source import Report
from pgsluice.database import Connection
from pgsluice.jobs import Job
from pgsluice.publishing import Publisher, Table
from pgsluice.runs.cached import CachedModel
from pgsluice.runs.heartbeats import beating
from pgsluice.runs.leases import SILENCE
from pgsluice.shards.context import RunContext
from pgsluice_miners.core.copies import copied

_SQL = database.queries("runs")


class Overtaken(Exception):
    """A run has brought newer findings, or is about to; or the job has changed or gone."""


class DueFindings:
    """Those of a model as a run has just left it, with the job's `state` after that run."""

    def __init__(self, cached: CachedModel, job: Job, state: dict[str, Any]) -> None:
        self._job, self._state = job, state
        self._model = copied(cached.model, shared=(RunContext,))
        self._mirrors = copied(cached.mirrors, shared=(Table,))

    def find(self, connection: Connection, report: Report) -> None:
        """If they are overtaken, nothing is written, and they stay due."""
        # These are met where someone else writes the same rows. We give way.
        conflicts = errors.LockNotAvailable, errors.SerializationFailure, errors.UniqueViolation
        # No lock is waited for as long as PostgreSQL takes to pick the victim of a deadlock.
        settings = _SQL["settings"].format(isolation="READ COMMITTED", idle=SILENCE)
        with (
            suppress(Overtaken, *conflicts),
            beating(lambda: connection.execute(""), SILENCE / 6),
            database.transaction(connection, f"{settings}; SET LOCAL lock_timeout = '200ms'"),
        ):
            if not connection.execute(_SQL["begin_findings"], self._state).rowcount:
                raise Overtaken
            self._model.load(RunContext(connection, self._job, report), (), ())
            publisher = Publisher(connection, self._state["set_id"], 0, 0, self._mirrors)
            notice = self._model.findings(publisher)
            publisher.write_rows()
            self._take_lease(connection, report)
            if not connection.execute(_SQL["findings_found"], self._state | {"notice": notice}).rowcount:
                raise Overtaken
            publisher.write()

    def _take_lease(self, connection: Connection, report: Report) -> None:
        """Wait for the run under way, unless anyone waits for us."""
        while True:
            with suppress(errors.LockNotAvailable), connection.transaction():
                connection.execute(_SQL["wait_for_lease"], [self._job.id])
                return
            if database.value(connection, _SQL["is_in_the_way"]):
                raise Overtaken
            report("waiting for a run")
