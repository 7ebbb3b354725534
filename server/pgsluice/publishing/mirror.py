"""A copy in memory of one result set's rows in a table. It knows their ids, and spares needless writes."""

from collections.abc import Callable

import numpy as np

from pgsluice.database import Connection, wire
from pgsluice.publishing.packs import Packs
from pgsluice.publishing.tables import Difference, Rows, Table
from pgsluice_miners.core import Array, Dictionary, Strings, with_room


class Mirror:
    """Its arrays go by the number of a row's key. An id of 0 means that no row has that key."""

    def __init__(self, connection: Connection, set_id: int, table: Table) -> None:
        """Read the stored rows."""
        self._table, self._set_id, self._codec = table, set_id, wire.codec_of(connection)
        types = {name: wire.as_read(type_) for name, type_ in {**table.in_row, **table.packed}.items()}
        selected = ["id", *(f"{name}::{type_}" for name, type_ in types.items()), *table.key]
        rows = f"{table.name}_unpacked" if table.packed else table.name
        query = f"SELECT {wire.gathered(selected)} FROM sluice_internal.{rows} WHERE set_id = {set_id}"
        sent, *columns = map(wire.unpack, connection.execute(query.encode(), binary=True).fetchall()[0])
        ids, self._keys = wire.values(sent, "int8"), Dictionary()
        numbers = self._keys.add(table.to_keys(*columns[len(types) :]))
        # A row whose key is unknown, or is another's too, gets one that no model has. So it will be deleted.
        is_stray = np.ones(len(ids), np.bool_)
        is_stray[np.unique(numbers, return_index=True)[1]] = False
        strays = np.flatnonzero(is_stray | (numbers < 0))
        numbers[strays] = self._keys.add(Strings.of_numbers(*[-1 - strays] * 3))
        order = np.argsort(numbers)
        self._ids, self._size = ids[order], len(ids)
        self._values = {
            name: wire.values(column, type_)[order]
            for (name, type_), column in zip(types.items(), columns, strict=False)
        }
        self._packs = Packs(connection, table, set_id, self._values.pop("slot")) if table.packed else None

    @property
    def is_wasteful(self) -> bool:
        """It keeps the keys of rows that have gone."""
        return len(self._keys) > 2 * self._size + 1000

    def ids(self, keys: Strings) -> Array:
        """NULL where there is no such row."""
        ids = np.append(self._ids, 0)[self._keys.find(keys)]
        return np.where(ids > 0, ids, wire.NULL)

    def take_in(self, rows: Rows, new_ids: Callable[[int], Array]) -> list[Difference]:
        """Hold these rows from now on. Returns what must be written to the table, and to any packs."""
        at, size = self._keys.add(rows.keys), len(self._keys)
        self._ids = with_room(self._ids, size)
        ids = self._ids[at]
        if rows.stays is None:
            stays, is_gone = np.ones(len(at), np.bool_), self._ids > 0
            is_gone[at] = False
            gone = np.flatnonzero(is_gone)
        else:
            stays, gone = rows.stays, at[~rows.stays & (ids > 0)]
        kept, added, removed = stays & (ids > 0), np.flatnonzero(stays & (ids == 0)), self._ids[gone]
        ids[added] = new_ids(len(added)) if rows.ids is None else rows.ids[added]
        self._ids[at[added]], self._ids[gone] = ids[added], 0
        self._size += len(added) - len(gone)

        values, changed = {name: wire.as_stored(rows.values[name], self._codec) for name in self._values}, {}
        for name, column in values.items():
            stored = self._values[name] = with_room(self._values[name], size)
            changed[name], stored[at] = kept & _differ(stored[at], column), column
        difference = Difference(
            self._table, self._set_id, ids, values, rows.describe, added, removed, kept, changed
        )
        if not self._packs:
            return [difference]
        had = self._packs.slots(at, size)
        packs = self._packs.repack(
            at[difference.changed_in(*self._table.packed) | stays & ~kept], gone, self._values
        )
        values["slot"] = self._packs.slots(at, size)
        changed["slot"] = kept & (values["slot"] != had)
        return [difference, packs]


def _differ(old: Array, new: Array) -> Array:
    differs: Array = old != new
    # NaN stands for NULL.
    return differs & ((old == old) | (new == new)) if old.dtype.kind == "f" else differs
