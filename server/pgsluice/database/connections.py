"""Connections to PostgreSQL, and the named queries in `sql/`."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from queue import Empty, Full, LifoQueue
from typing import Any, Self

import psycopg
from psycopg.abc import Params
from psycopg.conninfo import conninfo_to_dict

from pgsluice.errors import Unreachable, UsageError

log = logging.getLogger(__name__)

Connection = psycopg.Connection[tuple[Any, ...]]

_MOST_IDLE = 4


def connect(url: str) -> Connection:
    """Open a connection in autocommit mode; use `transaction()` for more than one statement."""
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # libpq's own message quotes the URL, password and all.
        raise UsageError(
            "the database URL can't be read: write it as postgresql://user:password@host:port/database, "
            "with special characters percent-encoded"
        ) from None
    if "@" in str(given.get("host", ""))[1:] or not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
        # Part of the password has landed in the host or the port, which an error would print.
        raise UsageError(
            "the database URL has a wrong host or port: in a password, write @ as %40 and / as %2F"
        )
    defaults: dict[str, Any] = {"connect_timeout": 10, "application_name": "pgsluice"}
    # A peer that has vanished is noticed within a minute. The system's own probes would take over ten.
    defaults |= {"keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
    try:
        # Prepared statements would not survive pgbouncer's transaction mode.
        connection = psycopg.connect(
            autocommit=True, prepare_threshold=None, **{**defaults, **given, "client_encoding": "UTF8"}
        )
    except psycopg.OperationalError as error:
        raise Unreachable(f"can't connect to the database: {str(error).splitlines()[0]}") from None
    # psycopg reads timestamps in no other style. Poolers keep this setting with the client.
    if not str(connection.info.parameter_status("DateStyle")).startswith("ISO"):
        connection.execute("SET DateStyle = ISO")
    connection.add_notice_handler(_log_warning)
    return connection


def _log_warning(notice: psycopg.errors.Diagnostic) -> None:
    """Our functions warn, with a code of their own, of what they should do and can't."""
    if notice.sqlstate == "SLUIC":
        log.warning("%s", notice.message_primary, extra={"action": "session_not_ended"})


def describe(error: BaseException) -> str:
    """An error's message. The database's comes with its hint, and without the context."""
    if not isinstance(error, psycopg.Error):
        return str(error)
    message = error.diag.message_primary or str(error).strip().partition("\n")[0]
    return f"{message} ({error.diag.message_hint})" if error.diag.message_hint else message


def value(connection: Connection, query: str | bytes, parameters: Params | None = None) -> Any:
    """The first column of a query's first row, or None if it has no row."""
    row = connection.execute(query, parameters).fetchone()
    return row[0] if row else None


def untimed(connection: Connection) -> str:
    """SQL that lifts the role's and the database's timeouts. It is for one transaction, as a pooler needs."""
    kinds = ["statement", "lock", "idle_in_transaction_session"]
    kinds += ["transaction"] * (connection.info.server_version >= 170000)
    return "; ".join(f"SET LOCAL {kind}_timeout = 0" for kind in kinds)


def alone(connection: Connection, query: str, durable: bool = False) -> list[tuple[Any, ...]]:
    """The rows of a query that runs as a READ COMMITTED transaction of its own, whatever the default.

    It goes in one message, so it ends even if this process freezes. Unless `durable`, its commit is flushed
    only with a later one.
    """
    flush = "" if durable else "SET LOCAL synchronous_commit = off; "
    cursor = connection.execute(
        f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {untimed(connection)}; {flush}{query}"
    )
    while cursor.nextset():
        pass
    return cursor.fetchall() if cursor.description else []


@contextmanager
def transaction(connection: Connection, settings: str) -> Iterator[None]:
    """A transaction with no timeouts but those in `settings`. They go in one message with BEGIN."""
    try:
        connection.execute(f"BEGIN; {untimed(connection)}; {settings}")
        yield
    except BaseException:
        with suppress(psycopg.Error):
            connection.rollback()
        raise
    connection.commit()


@cache
def queries(file: str) -> dict[str, str]:
    """The queries in `sql/<file>.sql`. Each starts with a line `-- name: purpose`."""
    text = (Path(__file__).parents[1] / "sql" / f"{file}.sql").read_text("utf-8")
    _, *parts = re.split(r"^-- (\w+): .*\n", text, flags=re.MULTILINE)
    return {name: query.strip() for name, query in zip(parts[::2], parts[1::2], strict=True)}


class Pool:
    """Connections kept open between uses, and replaced when they break. Any thread may take any number.

    psycopg's own pool connects in the background, so a wrong URL would show as a timeout. SQLAlchemy's would
    have every run import all of SQLAlchemy.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        self._idle: LifoQueue[Connection] = LifoQueue(_MOST_IDLE)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close those that are not in use."""
        with suppress(Empty):
            while True:
                self._idle.get_nowait().close()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        connection = self._take()
        try:
            yield connection
        finally:
            try:
                connection.rollback()
                self._idle.put_nowait(connection)
            except (psycopg.Error, Full):
                connection.close()

    def _take(self) -> Connection:
        with suppress(Empty):
            while True:
                connection = self._idle.get_nowait()
                with suppress(psycopg.Error):
                    connection.execute("")
                    return connection
                connection.close()
        return connect(self._url)
