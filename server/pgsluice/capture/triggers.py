"""Changing the triggers of many tables, one in each transaction, so that no writer waits for all."""

import time
from collections.abc import Callable

from pgsluice import database
from pgsluice.database import Connection

# Seconds between two tables, for each table of the whole change. After any DDL, a session looks through all
# its cached plans, and it has some for each trigger that it has fired: 10 ms for a change among 2,000.
# Without a pause such a writer would fall behind, and one of its writes would take many seconds.
_PAUSE = 0.000025


def prepare(connection: Connection, job_id: int, between: Callable[[float], None]) -> None:
    """Mend a job's plan and triggers. `between` hears after each transaction what share is done."""
    preparing = f"SELECT sluice_internal.prepare({job_id})::oid[]"
    if unfit := database.alone(connection, preparing, durable=True)[0][0]:
        _fit(connection, "fit_patiently", unfit, between)
        database.alone(connection, preparing, durable=True)


def sweep(connection: Connection, between: Callable[[float], None] = lambda done: None) -> None:
    """Remove what no job needs. It raises at the first table that is locked: the rest can wait."""
    surplus = database.alone(connection, "SELECT relation::oid FROM sluice_internal.surplus")
    _fit(connection, "fit", [table for (table,) in surplus], between)


def _fit(connection: Connection, function: str, tables: list[int], between: Callable[[float], None]) -> None:
    for done, table in enumerate(tables):
        database.alone(connection, f"SELECT sluice_internal.{function}(ARRAY[{table}::oid::regclass])")
        between(done / len(tables))
        time.sleep(_PAUSE * len(tables))
