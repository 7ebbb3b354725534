"""Changing the triggers of many tables, a few in each transaction, so that no writer waits for all."""

from collections.abc import Callable

from pgsluice import database
from pgsluice.capture.source import literal
from pgsluice.database import Connection


def prepare(connection: Connection, job_id: int, between: Callable[[float], None]) -> None:
    """Mend a job's plan and triggers. `between` hears after each transaction what share is done."""
    preparing = f"SELECT sluice_internal.prepare({job_id})::oid[]"
    if unfit := database.alone(connection, preparing, durable=True)[0][0]:
        _fit(connection, "fit_patiently", unfit, between)
        database.alone(connection, preparing, durable=True)


def sweep(connection: Connection, between: Callable[[float], None] = lambda done: None) -> None:
    """Remove what no job needs. It raises at the first table that is locked: the rest can wait."""
    surplus = database.value(connection, "SELECT ARRAY(SELECT relation::oid FROM sluice_internal.surplus)")
    _fit(connection, "fit_some", surplus, between)


def _fit(connection: Connection, function: str, tables: list[int], between: Callable[[float], None]) -> None:
    total = len(tables)
    while tables:
        fitting = f"SELECT sluice_internal.{function}({literal(tables)}::oid[]::regclass[])::oid[]"
        ((tables,),) = database.alone(connection, fitting)
        between(1 - len(tables) / total)
