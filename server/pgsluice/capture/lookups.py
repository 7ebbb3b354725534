"""Columns of joined tables that say something of an item but nothing of a basket, such as its name.

A line carries the key of the row that has the value, and the value is looked up when it is needed. So a
change to it reads no line.
"""

import numpy as np
import psycopg

from pgsluice.capture.routes import Route, routes_of
from pgsluice.database import Connection, wire
from pgsluice.jobs import Job, quoted


class Lookup:
    """The table that has the column of one role."""

    def __init__(self, job: Job, route: Route) -> None:
        self._route = route
        (self._relation,) = (link["relation"] for link in job.plan["links"] if link["name"] == route.table)
        (self._column,) = job.columns(str(route.looked_up))
        # What the job's rows call the key.
        self.name = quoted(f"key for {route.looked_up}")

    @property
    def key(self) -> str:
        """SQL for the key of the table's row, written as a queued one is; NULL where a line has none."""
        parts = [column.within(self._route.table) for column in self._route.columns]
        listed = ", ".join(f'{part}::text COLLATE "C"' for part in parts)
        return f"CASE WHEN {parts[0]} IS NOT NULL THEN ARRAY[{listed}]::text END"

    def read(self, connection: Connection, value: str, keys: list[str]) -> list[tuple[str, str | None]]:
        """The key and `value` of each row that has one of these keys. `value` is SQL, as for a line."""
        table, column = self._route.table, self._column
        same = " AND ".join(
            f"{part.within(table)}::{part.type} {part.equals} {part.within('queued_row')}"
            for part in self._route.columns
        )
        query = (
            f"SELECT r.{self.name}, {value} FROM ("
            f"SELECT {self.key} AS {self.name}, {column.within(table)} AS {quoted(column.name)} "
            f"FROM {self._relation} AS {quoted(table)} "
            f"WHERE EXISTS (SELECT FROM ({self._route.rows('$1')}) queued_row WHERE {same})) r"
        )
        packed = wire.pack(np.array(keys, object), "text")
        # Outside a run, nothing makes us give way to the user's DDL. Rolling back lets go of the lock.
        with connection.transaction(force_rollback=True):
            return psycopg.RawCursor(connection).execute(query, [packed]).fetchall()


def lookups_of(job: Job) -> dict[str, Lookup]:
    """By role."""
    return {route.looked_up: Lookup(job, route) for route in routes_of(job).values() if route.looked_up}
