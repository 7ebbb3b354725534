"""Creating, upgrading, checking and removing our two schemas."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar, cast

import psycopg
from psycopg import errors

from pgsluice import database
from pgsluice.database.connections import Connection
from pgsluice.errors import PgsluiceError
from pgsluice_migrations import FOLDER, HEAD, LOCK_BASE
from pgsluice_migrations.definitions import comments, scripts

if TYPE_CHECKING:
    from sqlalchemy import Engine

T = TypeVar("T")

log = logging.getLogger(__name__)
_SQL = database.queries("schema")
# Seconds for which a change to the schemas keeps trying to get its locks.
PATIENCE = 15


def _is_installed(connection: Connection) -> bool:
    return database.value(connection, _SQL["installed"]) is not None


def is_reader(connection: Connection) -> bool:
    """Whether the schemas are there, and the role may use no more than the public one."""
    return database.value(connection, _SQL["installed"]) is False


def revision(connection: Connection) -> str | None:
    """The schemas' revision. None if they aren't there, or were restored from a dump without their rows."""
    if (is_open := database.value(connection, _SQL["installed"])) is None:
        return None
    found: str | None = database.value(connection, _SQL["revision" if is_open else "defined_revision"])
    return found


def _refuse_newer(found: str | None) -> None:
    if found is not None and (found > HEAD or not found.isdigit()):
        raise PgsluiceError(
            f"the database's schema (revision {found}) is newer than this program's: upgrade pgsluice"
        )


def is_current(connection: Connection) -> bool:
    """Whether nothing is left to migrate. A schema from a later program is refused."""
    _refuse_newer(found := revision(connection))
    return found == HEAD


def require_current(connection: Connection) -> None:
    if is_current(connection):
        return
    if found := revision(connection):
        state = f"'s schema (revision {found}) is older than this program's"
    elif _is_installed(connection):
        state = "'s pgsluice schema was restored without its rows"
    else:
        state = " has no pgsluice schema yet"
    raise PgsluiceError(f"the database{state}: run `pgsluice migrate`")


def engine(url: str) -> "Engine":
    """The database as Alembic wants it. SQLAlchemy is slow to import, and nothing else needs it."""
    from sqlalchemy import NullPool, create_engine

    return create_engine(
        "postgresql+psycopg://",
        creator=lambda: database.connect(url),
        isolation_level="READ COMMITTED",
        use_native_hstore=False,
        poolclass=NullPool,
    )


def migrate(url: str) -> bool:
    """Create or upgrade the schemas in one transaction. Returns whether there was anything to do."""
    from alembic import command
    from alembic.config import Config

    def attempt() -> bool:
        with engine(url).begin() as bound:
            connection = cast(Connection, bound.connection.driver_connection)
            _take_turn(connection)
            if is_current(connection):
                return False
            afterwards = _clear_definitions(connection) if _is_installed(connection) else _create(connection)
            config = Config(attributes={"connection": bound})
            config.set_main_option("script_location", str(FOLDER).replace("%", "%%"))
            command.upgrade(config, "head")
            for script in scripts():
                connection.execute(script.encode())
            afterwards()
        return True

    return _patiently(attempt)


def _create(connection: Connection) -> Callable[[], None]:
    if connection.info.server_version < 140000:
        raise PgsluiceError("pgsluice needs PostgreSQL 14 or later")
    # Not IF NOT EXISTS: `uninstall` would later drop a schema of that name that is the user's own.
    connection.execute("CREATE SCHEMA sluice; CREATE SCHEMA sluice_internal")
    return lambda: None


def _clear_definitions(connection: Connection) -> Callable[[], None]:
    """Take the functions and views out of the way of the revisions. Returns what to do once they are back."""
    _execute_each(connection, "act_as_owner")
    if revision(connection) is None:
        _refuse_newer(found := database.value(connection, _SQL["defined_revision"]))
        if found:
            connection.execute("INSERT INTO sluice_internal.alembic_version VALUES (%s)", [found])
    _lock_tables(connection)
    grants = _statements(connection, "grants")
    for step in ("hollow_views", "drop_definitions"):
        _execute_each(connection, step)

    def restore() -> None:
        for statement in grants:
            with suppress(errors.UndefinedFunction, errors.UndefinedTable), connection.transaction():
                connection.execute(statement)
        for (job_id,) in connection.execute(_SQL["clear_signatures"]).fetchall():
            _install(connection, job_id)
        _execute_each(connection, "drop_orphans")

    return restore


def _install(connection: Connection, job_id: int) -> None:
    """Replace a job's plan and triggers."""
    try:
        with connection.transaction():
            connection.execute("SELECT sluice_internal.install(%s)", [job_id])
    except (psycopg.DataError, psycopg.ProgrammingError):
        # Its source is broken. Its next run will say so.
        connection.execute("UPDATE sluice_internal.job SET fingerprint = NULL WHERE id = %s", [job_id])


def uninstall(connection: Connection) -> None:
    """Remove every trigger and both schemas. Anything of the user's that depends on them stops it."""

    def attempt() -> None:
        with connection.transaction():
            _take_turn(connection)
            if not _is_installed(connection):
                raise PgsluiceError("pgsluice is not installed in this database")
            if theirs := database.value(connection, _SQL["foreign_dependents"], [list(comments())]):
                raise PgsluiceError(
                    f"these depend on pgsluice, and would be lost; drop or move them first: {theirs}"
                )
            _lock_tables(connection)
            connection.execute("DROP SCHEMA sluice, sluice_internal CASCADE")

    _patiently(attempt)


def _take_turn(connection: Connection) -> None:
    """No table may be there to lock. Any role can take an advisory lock, so a wait names the holder."""
    connection.execute(f"{database.untimed(connection)}; SET LOCAL search_path = pg_catalog, pg_temp")
    for holder in connection.execute(_SQL["turn_holder"], [LOCK_BASE]):
        log.info("Waiting for process %s of role %s, which holds the lock for changing the schemas.", *holder)
    connection.execute("SELECT pg_advisory_xact_lock(%s, 0)", [LOCK_BASE])


def _lock_tables(connection: Connection) -> None:
    """Wait for runs and for autovacuum, which holds up no writer. From then on, wait only briefly."""
    _execute_each(connection, "wait_for_runs")
    connection.execute("SET LOCAL lock_timeout = '2s'")
    _execute_each(connection, "lock_against_autovacuum")
    connection.execute("SET LOCAL lock_timeout = '300ms'")


def _patiently(attempt: Callable[[], T]) -> T:
    """Writers queue behind a waiting lock. So an attempt that misses one lets go of all, and is repeated."""
    from sqlalchemy.exc import OperationalError

    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return attempt()
        except (psycopg.OperationalError, OperationalError) as error:
            if not isinstance(
                getattr(error, "orig", error), errors.LockNotAvailable | errors.DeadlockDetected
            ):
                raise
        if time.monotonic() > deadline:
            raise PgsluiceError(
                "another transaction holds a lock on a source or a view: try again when it has ended"
            )
        time.sleep(1)


def _statements(connection: Connection, query: str) -> list[str]:
    """The statements that a query writes. It may ask for the names of our public views."""
    return [text for (text,) in connection.execute(_SQL[query], {"views": list(comments())})]


def _execute_each(connection: Connection, query: str) -> None:
    for statement in _statements(connection, query):
        connection.execute(statement)
