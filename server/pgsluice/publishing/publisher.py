"""One run's writes to the result tables, and the events that those make."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from pgsluice import database
from pgsluice.database import Connection, wire
from pgsluice.publishing import writing
from pgsluice.publishing.mirror import Mirror
from pgsluice.publishing.tables import BATCH, Difference, Rows, Table
from pgsluice_miners.core import Array, Strings

MOST_EVENTS = 100_000
_SQL = database.queries("runs")


class Mirrors(dict[tuple[str, int | None], Mirror]):
    """What a process knows of one job's published rows, by table and by a segment's result set."""

    def __init__(self) -> None:
        self._spare, self._extra = np.zeros(0, np.int64), 32

    def new_ids(self, connection: Connection, count: int) -> Array:
        """Reserves more than it is asked for, so that a thousand segments, or runs, need few round trips."""
        if count > len(self._spare):
            self._extra = min(2 * self._extra, 4096)
            [(reserved,)] = connection.execute(_SQL["new_ids"], [count + self._extra], binary=True)
            self._spare = np.append(self._spare, wire.values(wire.unpack(reserved), "int8"))
        ids, self._spare = self._spare[:count], self._spare[count:]
        return ids


class Publisher:
    """Collects the differences of several tables, and then writes them. `events` counts those ever logged.

    Where a method takes a `segment`, that is the id of a segment's result set, and None is the job's own.
    """

    def __init__(
        self, connection: Connection, set_id: int, run_id: int, events: int, mirrors: Mirrors
    ) -> None:
        self.connection, self.set_id = connection, set_id
        self._run_id, self._events, self._mirrors = run_id, events, mirrors
        for place in [place for place, mirror in mirrors.items() if mirror.is_wasteful]:
            del mirrors[place]
        # Rows by (table, "added" or "updated" or "removed").
        self.changes: Counter[tuple[str, str]] = Counter()
        self._differences: defaultdict[str, list[Difference]] = defaultdict(list)
        self._notes: defaultdict[int, dict[str, Any]] = defaultdict(dict)

    def knows(self, table: Table, segment: int | None = None) -> bool:
        """Whether the table is as this process left it. If not, a model must set all of its rows."""
        return (table.name, segment) in self._mirrors

    def forget(self) -> None:
        """The model's keys now mean something else."""
        self._mirrors.clear()

    def set(self, table: Table, rows: Rows, segment: int | None = None) -> Difference:
        """The rows' ids are known at once, but nothing is written before `write`."""
        mirror = self._mirror(table, segment)
        differences = mirror.take_in(rows, lambda count: self._mirrors.new_ids(self.connection, count))
        for each in differences:
            self._differences[each.table.name].append(each)
        return differences[0]

    def ids(self, table: Table, keys: Strings) -> Array:
        """Those of the job's rows with these keys, or NULL."""
        return self._mirror(table, None).ids(keys)

    def note(self, columns: Mapping[str, Any], segment: int | None = None) -> None:
        """Set columns of the result set's own row."""
        self._notes[segment or self.set_id] |= columns

    def add(self, table: str, types: writing.Types, columns: writing.Sent, if_absent: bool = False) -> None:
        """This and `remove` write at once. They serve a table that has too many rows for a mirror."""
        self.changes[table, "added"] += writing.insert(self.connection, table, types, columns, if_absent)

    def remove(self, table: str, types: writing.Types, columns: writing.Sent) -> None:
        self._allow_scans(False)
        self.changes[table, "removed"] += writing.delete(self.connection, table, types, columns)
        self._allow_scans(True)

    def clear(self, *tables: str) -> None:
        """Remove the job's rows from tables that its kind doesn't use. It may have been of another kind."""
        for table in tables:
            owner = "set_id = %s"
            if table == "cluster_member":
                owner = "cluster_id IN (SELECT id FROM sluice_internal.cluster WHERE set_id = %s)"
            statement = f"DELETE FROM sluice_internal.{table} WHERE {owner}"
            self.changes[table, "removed"] += self.connection.execute(
                statement.encode(), [self.set_id]
            ).rowcount

    def drop_segments(self, segments: list[int] | None = None) -> None:
        """Remove these result sets, or those of all segments."""
        gone = {
            set_id for (set_id,) in self.connection.execute(_SQL["drop_segments"], [self.set_id, segments])
        }
        self.changes["result_set", "removed"] += len(gone)
        for place in [place for place in self._mirrors if place[1] in gone]:
            del self._mirrors[place]

    def without_waiting(self) -> AbstractContextManager[object]:
        """Lets PostgreSQL work on one statement while the next is made, unless they would fill the memory."""
        rows = sum(len(each.added) + each.updated for own in self._differences.values() for each in own)
        return self.connection.pipeline() if rows <= BATCH else nullcontext()

    def write(self) -> None:
        """Write all that was set and noted."""
        self.write_rows()
        for set_id, columns in self._notes.items():
            writing.assign(self.connection, "result_set", f"id = {set_id}", columns)
        self._notes.clear()

    def write_rows(self) -> None:
        """Write what was set. The result set's own row, which every run updates, is not touched yet."""
        if not self._differences:
            return
        self._allow_scans(False)
        rules = self._differences.get("rule", ())
        for each in rules:
            self._log("vanished", each.removed)
        for name, differences in self._differences.items():
            writing.write(self.connection, differences)
            for each in () if name.endswith("_pack") else differences:
                self.changes[name, "added"] += len(each.added)
                self.changes[name, "updated"] += each.updated
                self.changes[name, "removed"] += len(each.removed)
        for each in rules:
            self._log("appeared", each.ids[each.added])
        self._allow_scans(True)
        self._differences.clear()

    def _mirror(self, table: Table, segment: int | None) -> Mirror:
        if not self.knows(table, segment):
            own = table if segment is None else replace(table, name=f"segment_{table.name}")
            self._mirrors[table.name, segment] = Mirror(self.connection, segment or self.set_id, own)
        return self._mirrors[table.name, segment]

    def _allow_scans(self, is_allowed: bool) -> None:
        self.connection.execute(_SQL["other_joins"], [None if is_allowed else "off"])

    def _log(self, event: str, ids: Array) -> None:
        if len(ids := ids[:MOST_EVENTS]):
            own = {"set_id": self.set_id, "after": self._events, "run_id": self._run_id, "event": event}
            self.connection.execute(_SQL["log_events"], own | {"ids": wire.pack(ids, "int8")})
            self._events += len(ids)
            self.note({"events": self._events})
            if self._events > MOST_EVENTS:
                self.connection.execute(_SQL["trim_events"], [self.set_id, self._events - MOST_EVENTS])
