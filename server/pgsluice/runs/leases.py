"""A job's run lock, and the guard that keeps its run out of the user's way.

The lock sits in a transaction on a connection of its own. So it spans a run's several transactions, works
through a pooler, and goes with the process. Exactness rests on the state's row lock, not on this.
"""

import logging
import selectors
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg.pq import DiagnosticField

from pgsluice import database
from pgsluice.database import Connection, Pool
from pgsluice.runs.heartbeats import beating

log = logging.getLogger(__name__)
_SQL = database.queries("runs")

# Seconds without a sign of life after which the database cuts a process loose. It gives six in that time.
SILENCE = 30.0
# Likewise between a run's taking its locks and the start of its guard, which needs the run's snapshot.
UNGUARDED = 1.5


class GaveWay(Exception):
    """A run's transaction was ended because it held up someone's lock, or stalled where it might have."""


class Lease:
    def __init__(self, pool: Pool, connection: Connection, job_id: int) -> None:
        self._pool, self._connection, self.job_id = pool, connection, job_id

    def take(self) -> bool:
        """Whether the lock is ours now."""
        return bool(database.value(self._connection, _SQL["lease"], [self.job_id]))

    def renew(self) -> None:
        """Give a sign of life between two transactions. Raises if the lock is lost."""
        self._connection.execute(f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE}s'")

    def beat(self, connection: Connection) -> None:
        """Tell the guard and `status` that this process is at work."""
        database.alone(connection, database.queries("servers")["run_heartbeat"].format(job_id=self.job_id))

    @contextmanager
    def guarding(self, worker: Connection) -> Iterator[Callable[[int], None]]:
        """Wrap a run's transaction on `worker` in this, and call what it gives with the backend's process id.

        From then on `sluice_internal.guard` watches it, in place of a timeout that a long mining would hit.
        """
        is_sent = is_guarded = False

        def start(pid: int) -> None:
            nonlocal is_sent, is_guarded
            guard = f"SELECT sluice_internal.guard({self.job_id}, {pid}, '{SILENCE} seconds')"
            self._connection.pgconn.send_query(guard.encode())
            is_sent = True
            worker.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            is_guarded = True

        failure = None
        try:
            with beating(self._beat_apart, SILENCE / 6):
                yield start
        except psycopg.Error as error:
            failure = error
        finally:
            gave_way = is_sent and self._verdict()
        if failure:
            stalled = worker.broken and not is_guarded
            raise GaveWay if gave_way or stalled else failure

    def _verdict(self) -> bool:
        """Wait for the guard, which ends with the transaction."""
        pgconn, gave_way = self._connection.pgconn, False
        with suppress(psycopg.OperationalError), selectors.DefaultSelector() as selector:
            selector.register(pgconn.socket, selectors.EVENT_READ)
            while True:
                while pgconn.is_busy():
                    selector.select()
                    pgconn.consume_input()
                if (result := pgconn.get_result()) is None:
                    break
                if cause := result.error_field(DiagnosticField.MESSAGE_PRIMARY):
                    message = "a run lost its guard: %s"
                    log.warning(message, cause.decode(errors="replace"), extra={"action": "guard_lost"})
                gave_way = result.ntuples > 0 and result.get_value(0, 0) == b"t"
        return gave_way

    def _beat_apart(self) -> None:
        """The run's two connections are both busy, so this borrows a third for a moment."""
        with self._pool.connection() as connection:
            self.beat(connection)


@contextmanager
def opened(pool: Pool, job_id: int) -> Iterator[Lease]:
    """A lease that is yet to be taken."""
    with pool.connection() as connection:
        try:
            connection.execute(
                _SQL["begin_lease"].format(silence=SILENCE, untimed=database.untimed(connection))
            )
            yield Lease(pool, connection, job_id)
        finally:
            with suppress(psycopg.Error):
                connection.rollback()
