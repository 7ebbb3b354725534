"""The server: it runs each job when the database says that it is due.

Due times live in our tables, so several servers share them and a restart forgets nothing. Whichever server
takes a job's lock first runs it. APScheduler wakes the server at those times. It may drop a submission, so
the server also polls, and starts the runs itself.
"""

import logging
import os
import selectors
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

import psycopg
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler

from pgsluice import database
from pgsluice.capture import triggers
from pgsluice.database import Connection, Pool, schema
from pgsluice.errors import PgsluiceError, Unreachable
from pgsluice.runs import Outcome, Request, Runner
from pgsluice_miners.core import threads

if TYPE_CHECKING:
    from pgsluice.shards.cluster import DaskCluster

log = logging.getLogger(__name__)
_SQL = database.queries("servers")

# All in seconds.
POLL = 0.5
HEARTBEAT = 5
GRACE = 5  # for runs under way to finish after a stop
LONGEST_RECONNECT = 8
REST = 3
SWEEP = 10
BUSY = 0.5  # a job that runs again within this is busy


class Due(NamedTuple):
    """A row of the query `due`."""

    job_id: int
    name: str
    at: datetime
    seconds: float
    is_long: bool  # likely to read or mine everything
    is_last_try: bool  # if this run kills its process too, the job is given up on


class Server:
    def __init__(self, url: str, workers: int = 4, cluster: "DaskCluster | None" = None) -> None:
        self._url, self._id = url, uuid4()
        # Each is called after a run with the job's name, the outcome and the seconds taken.
        self.observers: list[Callable[[str, Outcome, float], None]] = [_log_run]
        # When the database last answered, by `time.monotonic`; None before it has.
        self.heard_at: float | None = None
        self._pool = Pool(url)
        self._runner = Runner(self._pool, cluster)
        # One worker is kept for updates, so that they never wait behind rebuilds.
        self._most_long = max(workers - 1, 1)
        self._workers = ThreadPoolExecutor(self._most_long + 1)
        self._finders = ThreadPoolExecutor(self._most_long, initializer=threads.workers.spare_a_core)
        # By default, what is a second late is dropped.
        self._scheduler = BackgroundScheduler(job_defaults={"misfire_grace_time": None}, timezone=UTC)
        self._scheduler.add_job(self._sweep, "interval", seconds=SWEEP, next_run_time=datetime.now(UTC))
        self._lock = threading.Lock()
        self._booked: dict[int, datetime] = {}  # jobs with APScheduler, for a time to come
        self._busy: dict[int, Due] = {}  # jobs that have been given a worker
        self._overdue: set[str] = set()
        self._started: dict[int, float] = {}  # when each job last had its turn
        self._ran_at: dict[int, float] = {}  # and when its last run ended
        self._resting: dict[int, float] = {}  # jobs that could not start, and until when they wait
        self._stopping = False
        self._bell, self._ring = socket.socketpair()
        self._ring.setblocking(False)

    def stop(self) -> None:
        """Make `serve` return. Safe in a signal handler and from any thread."""
        self._stopping = True
        self._wake()

    def serve(self) -> None:
        self._scheduler.start()
        log.info("serving", extra={"action": "server_started"})
        pause = POLL
        try:
            while not self._stopping:
                try:
                    with database.connect(self._url) as connection:
                        pause = POLL
                        self._watch(connection)
                except (
                    psycopg.OperationalError,
                    psycopg.errors.ReadOnlySqlTransaction,
                    Unreachable,
                ) as error:
                    cause = database.describe(error)
                    log.warning("%s; trying again in %g s", cause, pause, extra={"action": "database_lost"})
                    self._sleep(pause)
                    pause = min(2 * pause, LONGEST_RECONNECT)
        finally:
            self._shut_down()

    def _watch(self, connection: Connection) -> None:
        # Behind a pooler, LISTEN would stay on a session that then serves other clients.
        if connection.info.backend_pid == database.value(connection, "SELECT pg_catalog.pg_backend_pid()"):
            connection.execute("LISTEN sluice_wake")
        connection.add_notify_handler(lambda _: self._wake())
        me, beat_at = {"id": self._id, "host": socket.gethostname(), "pid": os.getpid()}, 0.0
        while not self._stopping:
            if time.monotonic() >= beat_at:
                schema.require_current(connection)
                connection.execute(_SQL["heartbeat"], me)
                # Else one busy table with a rare schedule would fill the inbox, and every job would rebuild.
                database.alone(connection, "SELECT sluice_internal.deliver()")
                self._log_overdue(connection)
                beat_at = time.monotonic() + HEARTBEAT
            self._book(connection)
            self.heard_at = time.monotonic()
            self._sleep(POLL, connection)
        connection.execute(_SQL["leave"], [self._id])

    def _log_overdue(self, connection: Connection) -> None:
        overdue: dict[str, datetime] = dict(connection.execute(_SQL["overdue"]).fetchall())
        for name in overdue.keys() - self._overdue:
            since = overdue[name].isoformat(" ", "seconds")
            log.warning("%s: overdue since %s", name, since, extra={"action": "job_overdue", "job": name})
        self._overdue = set(overdue)

    def _book(self, connection: Connection) -> None:
        jobs = [Due(*row) for row in connection.execute(_SQL["due"])]
        active = {job.job_id for job in jobs}
        self._runner.keep_only(active)
        with self._lock:
            for job_id in set(self._booked) - active:
                self._unbook(job_id)
            for job in sorted(jobs, key=lambda job: self._started.get(job.job_id, 0)):
                if job.job_id in self._busy or self._resting.get(job.job_id, 0) > time.monotonic():
                    continue
                if job.seconds > 0 and self._booked.get(job.job_id) != job.at:
                    # A booking only rings the bell: by then the job may have run elsewhere, or been changed.
                    self._unbook(job.job_id)
                    self._booked[job.job_id] = job.at
                    when = datetime.now(UTC) + timedelta(seconds=job.seconds)
                    self._scheduler.add_job(self._wake, "date", id=str(job.job_id), run_date=when)
                elif job.seconds <= 0 and self._has_room_for(job):
                    self._unbook(job.job_id)
                    self._busy[job.job_id], self._started[job.job_id] = job, time.monotonic()
                    self._workers.submit(self._run, job)

    def _has_room_for(self, job: Due) -> bool:
        if len(self._busy) > self._most_long:
            return False
        # A run that kills the process takes the others with it. Jobs on their last try therefore run one at a
        # time, so that only the culprit is given up on.
        if job.is_last_try and any(other.is_last_try for other in self._busy.values()):
            return False
        return not job.is_long or sum(other.is_long for other in self._busy.values()) < self._most_long

    def _unbook(self, job_id: int) -> None:
        self._booked.pop(job_id, None)
        with suppress(JobLookupError):
            self._scheduler.remove_job(str(job_id))

    def _run(self, job: Due) -> None:
        started, outcome, name = time.monotonic(), None, job.name
        # A failure that can't be recorded leaves the job due.
        rest: float = REST
        try:
            if not self._stopping:
                is_busy = started < self._ran_at.get(job.job_id, 0) + BUSY
                request = Request(scheduled=True, is_busy=is_busy, update_only=not job.is_long)
                outcome, self._ran_at[job.job_id] = self._runner.run(job.job_id, request), time.monotonic()
        except (psycopg.Error, PgsluiceError) as error:
            cause = database.describe(error)
            log.warning("%s: can't run: %s", name, cause, extra={"action": "run_not_started", "job": name})
        except Exception:
            log.exception("%s: can't run", name, extra={"action": "internal_error", "job": name})
        else:
            # So does another server's run of it. Without a rest, this would spin.
            rest = 0 if outcome else POLL / 2
        finally:
            with self._lock:
                self._resting[job.job_id] = time.monotonic() + rest
                del self._busy[job.job_id]
                if outcome and outcome.findings_due:
                    self._finders.submit(self._find, job.job_id)
        self._wake()
        if outcome:
            for observer in self.observers:
                observer(name, outcome, time.monotonic() - started)

    def _find(self, job_id: int) -> None:
        if not self._stopping:
            self._runner.find(job_id)

    def _sweep(self) -> None:
        """What fails here is tried again, and `_watch` reports a lost database."""

        def between(_: float) -> None:
            if self._stopping:
                raise PgsluiceError("stopping")

        with suppress(psycopg.Error, PgsluiceError), self._pool.connection() as connection:
            triggers.sweep(connection, between)

    def _wake(self) -> None:
        with suppress(OSError):
            self._ring.send(b"!")

    def _sleep(self, seconds: float, connection: Connection | None = None) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._bell, selectors.EVENT_READ)
            if connection:
                selector.register(connection.fileno(), selectors.EVENT_READ)
            if any(key.fileobj is self._bell for key, _ in selector.select(seconds)):
                self._bell.recv(4096)

    def _shut_down(self) -> None:
        self._stopping = True
        deadline = time.monotonic() + GRACE
        while self._busy and time.monotonic() < deadline:
            time.sleep(0.05)
        self._runner.stop()
        self._workers.shutdown()
        self._finders.shutdown()
        self._scheduler.shutdown()
        self._pool.close()
        self._bell.close()
        self._ring.close()
        log.info("stopped", extra={"action": "server_stopped"})


def _log_run(name: str, outcome: Outcome, seconds: float) -> None:
    facts = {"job": name, "seconds": round(seconds, 3)}
    if outcome.error:
        log.error("%s: failed: %s", name, outcome.error, extra=facts | {"action": "run_failed"})
    elif outcome.changed_baskets or outcome.changes:
        facts |= {"action": "run_finished", "mode": outcome.mode, "changed_baskets": outcome.changed_baskets}
        log.info("%s: %s in %.2f s", name, outcome, seconds, extra=facts)
