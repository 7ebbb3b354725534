"""One run's writes to the result tables."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from pgsluice import database
from pgsluice.database import Connection, wire
from pgsluice.publishing.mirror import BATCH, Columns, Describe, Difference, Mirror, Table, write
from pgsluice_miners.core import Array, Strings

MOST_EVENTS = 100_000


class _NewIds:
    """Reserves more than it is asked for, so that a thousand segments, or runs, need few round trips."""

    def __init__(self) -> None:
        self._spare, self._extra = np.zeros(0, np.int64), 32

    def take(self, connection: Connection, count: int) -> Array:
        if count > len(self._spare):
            query, self._extra = database.queries("runs")["new_ids"], min(2 * self._extra, 4096)
            reserved = connection.execute(query, [count + self._extra], binary=True).fetchall()[0][0]
            self._spare = np.append(self._spare, wire.values(wire.unpack(reserved), "int8"))
        ids, self._spare = self._spare[:count], self._spare[count:]
        return ids


class Publication:
    """Collects the differences of several tables, then writes them and logs what happened to the rules."""

    def __init__(self, connection: Connection, set_id: int, memory: dict[str, Any]) -> None:
        self.connection, self.set_id = connection, set_id
        # What this process knows of the set's published rows. It is emptied when that may be out of date.
        self.memory = memory
        # Rows by (table, "added" or "updated" or "removed"). Whoever writes rows by itself counts them here.
        self.changes: Counter[tuple[str, str]] = Counter()
        self._differences: dict[str, list[Difference]] = {}
        self._new_ids = partial(memory.setdefault("new ids", _NewIds()).take, connection)
        self._prefix = ""  # of the names of the set's tables

    def of_segment(self, set_id: int) -> Self:
        """For a segment's result set. What is set there is written with the rest."""
        other = copy(self)
        other.set_id, other._prefix, other.memory = (
            set_id,
            "segment_",
            self.memory.setdefault(f"set {set_id}", {}),
        )
        return other

    def own(self, table: Table) -> Table:
        """The table of this sort that has the set's rows."""
        return replace(table, name=self._prefix + table.name)

    def drop_segments(self, set_ids: list[int] | None = None) -> None:
        """Remove the result sets of these segments, or of all."""
        for (set_id,) in self.connection.execute(
            database.queries("runs")["drop_segments"], [self.set_id, set_ids]
        ):
            self.memory.pop(f"set {set_id}", None)
            self.changes["result_set", "removed"] += 1

    def mirror(
        self, table: Table, key_sql: Sequence[str], to_keys: Callable[..., Strings] = lambda keys: keys
    ) -> Mirror:
        """A table's mirror, read from the database unless it is in memory."""
        if table.name not in self.memory:
            self.memory[table.name] = Mirror(self.connection, self.set_id, table, key_sql, to_keys)
        mirror: Mirror = self.memory[table.name]
        return mirror

    def set(self, mirror: Mirror, keys: Strings, values: Columns, describe: Describe) -> Difference:
        """Have a table hold these rows. Their ids are known at once; nothing is written before `write`."""
        difference = mirror.compare(self._new_ids, keys, values, describe)
        self._differences.setdefault(difference.table.name, []).append(difference)
        return difference

    def without_waiting(self) -> AbstractContextManager[object]:
        """Lets PostgreSQL work on one statement while the next is made, unless they would fill the memory."""
        rows = sum(each.size for differences in self._differences.values() for each in differences)
        return self.connection.pipeline() if rows <= BATCH else nullcontext()

    def write(self, run_id: int, events: int) -> int:
        """Write all that was set. Takes and returns the number of rule events ever logged for the set."""
        joins = database.queries("runs")["other_joins"]
        self.connection.execute(joins, ["off"])
        events = self._write(run_id, events)
        self.connection.execute(joins, [None])
        return events

    def _write(self, run_id: int, events: int) -> int:
        rules, before = next(iter(self._differences.get("rule", [])), None), events
        if rules:
            events = self._log(run_id, "vanished", rules.removed, events)
        for name, differences in self._differences.items():
            write(self.connection, differences)
            for difference in differences:
                self.changes[name, "added"] += len(difference.added)
                self.changes[name, "updated"] += len(difference.updated) + len(difference.redescribed)
                self.changes[name, "removed"] += len(difference.removed)
        if rules:
            events = self._log(run_id, "appeared", rules.ids[rules.added], events)
        if events > max(before, MOST_EVENTS):
            self.connection.execute(
                database.queries("runs")["trim_events"], [self.set_id, events - MOST_EVENTS]
            )
        self._differences.clear()
        return events

    def set_now(self, mirror: Mirror, keys: Strings, values: Columns, describe: Describe) -> None:
        """As `set`, but written at once: for findings, which come after `write`."""
        write(self.connection, [mirror.compare(self._new_ids, keys, values, describe)])

    def replace(self, table: str, types: Mapping[str, str], columns: Columns) -> None:
        """Replace all the set's rows in a small table that has no ids."""
        self.connection.execute(f"DELETE FROM sluice_internal.{table} WHERE set_id = {self.set_id}".encode())
        rows = ", ".join(f"pg_catalog.unnest(%b)::{type_}" for type_ in types.values())
        target = f"sluice_internal.{table} (set_id, {', '.join(types)})"
        self.connection.execute(
            f"INSERT INTO {target} SELECT {self.set_id}, {rows}".encode(),
            [wire.pack(columns[name], type_) for name, type_ in types.items()],
        )

    def clear(self, *tables: str) -> None:
        """Remove the set's rows from tables that its kind doesn't use. It may have been of another kind."""
        for table in tables:
            owner = "set_id = %s"
            if table == "cluster_member":
                owner = "cluster_id IN (SELECT id FROM sluice_internal.cluster WHERE set_id = %s)"
            deleted = self.connection.execute(
                f"DELETE FROM sluice_internal.{table} WHERE {owner}".encode(), [self.set_id]
            )
            self.changes[table, "removed"] += deleted.rowcount

    def _log(self, run_id: int, event: str, ids: Array, after: int) -> int:
        if len(ids) == 0:
            return after
        packed = wire.pack(ids[:MOST_EVENTS], "int8")
        parameters = {"set_id": self.set_id, "after": after, "run_id": run_id, "event": event, "ids": packed}
        self.connection.execute(database.queries("runs")["log_events"], parameters)
        return after + min(len(ids), MOST_EVENTS)
