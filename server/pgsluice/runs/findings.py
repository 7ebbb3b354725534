"""A job's findings worked out apart from its runs, so that no refresh waits for them.

They are worked out on a second model, which is loaded from the snapshot and then dropped. Until the end, only
rows that no refresh touches are written. The job's lock is taken for the last two updates and the commit.
"""

from contextlib import suppress

from psycopg import errors
from psycopg.rows import dict_row

from pgsluice import database, jobs, memory
from pgsluice.capture.source import Report, Source
from pgsluice.database import Connection
from pgsluice.publishing import Mirrors, Publisher
from pgsluice.runs.cached import resume, signature
from pgsluice.runs.heartbeats import beating
from pgsluice.runs.leases import SILENCE
from pgsluice.shards.context import RunContext
from pgsluice_miners.options.maintenance import Maintenance

_SQL = database.queries("runs")


class Overtaken(Exception):
    """A run has brought newer findings, or is about to; or the job has changed or gone."""


def find_apart(connection: Connection, job_id: int, report: Report) -> None:
    """If they are overtaken, nothing is written, and they stay due."""
    # These are met where someone else writes the same rows. We give way.
    conflicts = errors.LockNotAvailable, errors.SerializationFailure, errors.UniqueViolation
    try:
        with suppress(Overtaken, *conflicts), beating(lambda: connection.execute(""), SILENCE / 6):
            _find(connection, job_id, report)
    finally:
        memory.collect()


def _find(connection: Connection, job_id: int, report: Report) -> None:
    with database.transaction(connection, _settings("REPEATABLE READ")):
        state = connection.cursor(row_factory=dict_row).execute(_SQL["findings_state"], [job_id]).fetchone()
        if state is None:
            raise Overtaken
        job = jobs.load(connection, job_id)
        if (state["signature"], state["published_version"]) != (signature(job), job.version):
            raise Overtaken
        model, mirrors = (
            resume(RunContext(connection, job, report), None, state["snapshot_head"]).model,
            Mirrors(),
        )
        with connection.transaction(force_rollback=True):
            source = Source(connection, job, report)
            source.take_nothing()
            model.apply(source)
        # The results are those that are stored. Setting them gives the findings their rows' ids.
        with connection.transaction(force_rollback=True):
            model.results(Publisher(connection, state["set_id"], 0, 0, mirrors), Maintenance.NEVER)

    report("testing the findings")
    with database.transaction(connection, _settings("READ COMMITTED")):
        connection.execute(_SQL["findings_state"], [job_id])  # for the job's time zone and search path
        publisher = Publisher(connection, state["set_id"], 0, 0, mirrors)
        notice = model.findings(publisher)
        publisher.write_rows()
        _take_lease(connection, job_id, report)
        if not connection.execute(_SQL["findings_found"], state | {"notice": notice}).rowcount:
            raise Overtaken
        publisher.write()


def _settings(isolation: str) -> str:
    """No lock is waited for as long as PostgreSQL takes to pick the victim of a deadlock."""
    return _SQL["settings"].format(isolation=isolation, idle=SILENCE) + "; SET LOCAL lock_timeout = '200ms'"


def _take_lease(connection: Connection, job_id: int, report: Report) -> None:
    """Wait for the run under way, unless anyone waits for us."""
    while True:
        with suppress(errors.LockNotAvailable), connection.transaction():
            connection.execute(_SQL["wait_for_lease"], [job_id])
            return
        if database.value(connection, _SQL["is_in_the_way"]):
            raise Overtaken
        report("waiting for a run")
