"""A copy in memory of one result set's rows in a result table, against which new results are compared."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pgsluice.database import Connection, wire
from pgsluice.publishing import packs
from pgsluice.publishing.packs import Packs, Repacking
from pgsluice_miners.core import Array, Dictionary, Strings
from pgsluice_miners.core.arrays import batches

Columns = Mapping[str, Array]
# The fixed columns of the rows at these places.
Describe = Callable[[Array], Columns]

BATCH = 100_000  # rows in one statement


@dataclass(frozen=True)
class Table:
    """A table in `sluice_internal` with `id` and `set_id`. Columns map to SQL types, as `wire` names them."""

    name: str
    values: Mapping[str, str]  # compared at every run
    fixed: Mapping[str, str]  # follow from a row's key, so they are worked out only when it is written
    packed: Mapping[str, str] = field(default_factory=dict)  # numbers that are compared too, and lie in packs

    @property
    def packs(self) -> str:
        """Segments' rows lie apart, but not their packs."""
        return f"{self.name.removeprefix('segment_')}_pack"

    @property
    def in_row(self) -> Mapping[str, str]:
        """The columns of a stored row that can change."""
        return {**self.values, "slot": "int8"} if self.packed else self.values


@dataclass
class Difference:
    """What must be written to make a table hold some rows. Places count those rows."""

    table: Table
    set_id: int
    ids: Array  # of all the rows; one that was there before keeps its id
    values: Columns
    describe: Describe
    added: Array  # places
    changed: Columns  # for each of `values`, whether it differs in a row that stays
    removed: Array  # ids
    repacking: Repacking | None
    redescribed: Array = field(
        default_factory=lambda: np.zeros(0, np.int64)
    )  # places whose fixed columns changed

    @cached_property
    def updated(self) -> Array:
        return self.changed_in(self.changed)

    def changed_in(self, columns: Iterable[str]) -> Array:
        """The places of the rows that stay, but differ in any of these."""
        flags = [np.zeros(len(self.ids), np.bool_), *(self.changed[name] for name in columns)]
        return np.flatnonzero(np.any(flags, axis=0))

    @property
    def size(self) -> int:
        """The rows to be written."""
        return len(self.added) + len(self.updated) + len(self.redescribed) + len(self.removed)

    def columns(self, places: Array, types: Mapping[str, str]) -> Columns:
        columns = {name: column[places] for name, column in self.values.items() if name in types}
        columns |= self.describe(places) if types.keys() & self.table.fixed.keys() else {}
        return columns | {"id": self.ids[places], "set_id": np.full(len(places), self.set_id)}


def write(connection: Connection, differences: Sequence[Difference]) -> None:
    """Those of one table. Never by TRUNCATE: a reader with an older snapshot must still see its rows."""
    table = differences[0].table
    target = f"sluice_internal.{table.name}"

    def send(statement: str, places: list[Array], types: Mapping[str, str]) -> None:
        types = {"id": "int8", **types}
        rows = ", ".join(f"pg_catalog.unnest(%b) AS {name}" for name in types)
        pieces = [
            (difference, own[first : first + BATCH])
            for difference, own in zip(differences, places, strict=True)
            for first in range(0, len(own), BATCH)
        ]
        for batch in batches(np.array([len(own) for _, own in pieces]), BATCH) if pieces else ():
            parts = [difference.columns(own, types) for difference, own in pieces[batch]]
            arrays = [
                wire.pack(np.concatenate([part[name] for part in parts]), types[name]) for name in types
            ]
            connection.execute(statement.format(f"(SELECT {rows}) u").encode(), arrays)

    if len(removed := np.concatenate([each.removed for each in differences])):
        connection.execute(f"DELETE FROM {target} WHERE id = ANY (%b)".encode(), [wire.pack(removed, "int8")])
    moved = {
        name: type_ for name, type_ in table.in_row.items() if any(d.changed[name].any() for d in differences)
    }
    for types, places in (
        (moved, [each.changed_in(moved) for each in differences]),
        (table.fixed, [each.redescribed for each in differences]),
    ):
        settings = ", ".join(f"{name} = u.{name}::{type_}" for name, type_ in types.items())
        send(f"UPDATE {target} t SET {settings} FROM {{}} WHERE t.id = u.id", places, types)
    types = {"set_id": "int8", **table.in_row, **table.fixed}
    casts = ", ".join(f"{name}::{type_}" for name, type_ in types.items())
    insert = f"INSERT INTO {target} (id, {', '.join(types)}) SELECT id, {casts} FROM {{}}"
    send(insert, [each.added for each in differences], types)
    if repackings := [each.repacking for each in differences if each.repacking]:
        packs.write(connection, table.packs, table.packed, repackings)


class Mirror:
    def __init__(
        self,
        connection: Connection,
        set_id: int,
        table: Table,
        key_sql: Sequence[str],
        to_keys: Callable[..., Strings] = lambda keys: keys,
    ) -> None:
        """Read the stored rows. `to_keys` makes their keys from the columns `key_sql`; NULL matches none."""
        self._table, self._set_id, self._codec = table, set_id, wire.codec_of(connection)
        self._packs = Packs(connection, set_id, table.packs) if table.packed else None
        # An array travels, and is compared, as its text.
        types = {
            name: "text" if type_.endswith("[]") else "int8" if type_ == "int4" else type_
            for name, type_ in {**table.in_row, **table.packed}.items()
        }
        selected = ["id", *(f"{name}::{type_}" for name, type_ in types.items()), *key_sql]
        rows = f"{table.name}_unpacked" if table.packed else table.name
        query = f"SELECT {wire.gathered(selected)} FROM sluice_internal.{rows} WHERE set_id = {set_id}"
        ids, *columns = map(wire.unpack, connection.execute(query.encode(), binary=True).fetchall()[0])
        stored = wire.values(ids, "int8")
        self._keys = Dictionary()
        numbers = self._keys.add(to_keys(*columns[len(types) :]))
        # By key number, and last for an unknown key: the place of its row, or -1 if it is not published.
        self._places = np.full(len(self._keys) + 1, -1)
        self._places[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
        self._ids = stored
        self._values: Columns = {
            name: wire.values(column, type_)
            for (name, type_), column in zip(types.items(), columns, strict=False)
        }

    def stored(self, keys: Strings, name: str) -> tuple[Array, Array]:
        """The places of those `keys` that are published, and their stored values in one column."""
        rows = self._places[self._keys.find(keys)]
        return np.flatnonzero(rows >= 0), self._values[name][rows[rows >= 0]]

    def compare(
        self, new_ids: Callable[[int], Array], keys: Strings, values: Columns, describe: Describe
    ) -> Difference:
        """The difference to rows with these distinct keys, which the mirror holds from now on."""
        values = {name: wire.as_stored(column, self._codec) for name, column in values.items()}
        numbers = self._keys.add(keys)
        rows = self._places.take(numbers, mode="clip")
        added, ids = np.flatnonzero(rows < 0), np.append(self._ids, 0)[rows]
        ids[added], is_gone = new_ids(len(added)), np.ones(len(self._ids) + 1, np.bool_)
        is_gone[rows] = False
        table, repacking = self._table, None
        changed = {
            name: _differ(self._values[name], rows, values[name]) for name in (*table.values, *table.packed)
        }
        if self._packs:
            had, numbers_changed = (
                np.append(self._values["slot"], wire.NULL)[rows],
                [changed[n] for n in table.packed],
            )
            slots, repacking = self._packs.repack(
                had, {name: values[name] for name in table.packed}, np.any(numbers_changed, axis=0)
            )
            values, changed["slot"] = {**values, "slot": slots}, slots != had
        for flags in changed.values():
            flags[added] = False
        removed = self._ids[is_gone[:-1]]
        if len(self._keys) > len(ids) * 5 // 4 + 100:
            # Forget the keys of rows that have gone.
            self._keys, numbers = Dictionary(keys), np.arange(len(ids))
        self._places = np.full(len(self._keys) + 1, -1)
        self._places[numbers] = np.arange(len(ids))
        self._ids, self._values = ids, {name: values[name].copy() for name in changed}
        return Difference(table, self._set_id, ids, values, describe, added, changed, removed, repacking)


def _differ(old: Array, rows: Array, new: Array) -> Array:
    if len(old) == 0:
        return np.zeros(len(new), np.bool_)
    old = old.take(rows)
    differs: Array = old != new
    # NaN stands for NULL.
    return differs & ((old == old) | (new == new)) if old.dtype.kind == "f" else differs
