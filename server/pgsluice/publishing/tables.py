"""A result table, the rows that a model has for it, and what must be written for those."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgsluice.database import wire
from pgsluice_miners.core import Array, Ragged, Strings

Columns = Mapping[str, Array]
# The fixed columns of the rows at these places. A `Ragged` is a column of arrays of numbers.
Describe = Callable[[Array], Mapping[str, Array | Ragged]]

BATCH = 100_000  # values of one column in one statement


def number_keys(*stored: Strings) -> Strings:
    """A `to_keys` for keys that `Strings.of_numbers` makes."""
    return Strings.of_numbers(*(wire.values(column, "int8") for column in stored))


@dataclass(frozen=True)
class Table:
    """A table in `sluice_internal` with `id` and `set_id`. Columns map to SQL types, as `wire` names them."""

    name: str
    key: Sequence[str]  # SQL for the parts of a stored row's key
    values: Mapping[str, str]  # compared with what is stored
    fixed: Mapping[str, str]  # follow from a row's key, so they are worked out only when it is written
    packed: Mapping[str, str] = field(default_factory=dict)  # numbers that are compared too, and lie in packs
    to_keys: Callable[..., Strings] = lambda text: text  # makes keys of those parts; NULL matches none
    width: int = 1  # about how many values a row has in one column

    @property
    def in_row(self) -> Mapping[str, str]:
        """The compared columns of a stored row."""
        return {**self.values, "slot": "int8"} if self.packed else self.values


class Rows(NamedTuple):
    """Upserts and deletes, with distinct keys. Rows that are as they were may be among them."""

    keys: Strings
    values: Columns  # at least the table's `values` and `packed`
    describe: Describe
    stays: Array | None = None  # by row, False to delete it. With None these are all rows, and any other goes
    ids: Array | None = None  # for a table whose rows have the ids of another's

    @classmethod
    def of(cls, table: Table, keys: Strings, columns: Columns) -> "Rows":
        """All rows, from all of their columns."""
        return cls(keys, columns, lambda at: {name: columns[name][at] for name in table.fixed})

    @classmethod
    def none(cls, table: Table) -> "Rows":
        return cls.of(
            table, Strings.of([]), dict.fromkeys([*table.values, *table.packed], np.zeros(0, np.int64))
        )


@dataclass
class Difference:
    """What must be written for some `Rows`. Places and masks go by those."""

    table: Table
    set_id: int
    ids: Array  # a row keeps its id while it stays; 0 for one that neither was stored nor will be
    values: Columns
    describe: Describe
    added: Array  # places
    removed: Array  # ids
    kept: Array  # whether it was stored, and stays
    changed: Columns  # for each of `values`, whether it differs in a row that is kept
    redescribed: Array | bool = False  # whether its fixed columns must be written again, if it is kept

    def changed_in(self, *columns: str) -> Array:
        flags: Array = np.logical_or.reduce([np.zeros_like(self.kept), *(self.changed[n] for n in columns)])
        return flags

    @cached_property
    def updated(self) -> int:
        return int(np.count_nonzero(self.changed_in(*self.changed) | self.kept & self.redescribed))

    def columns(self, places: Array, types: Mapping[str, str]) -> Mapping[str, Array | Ragged]:
        described = self.describe(places) if types.keys() & self.table.fixed.keys() else {}
        own = {"id": self.ids[places], "set_id": np.full(len(places), self.set_id)}
        return {
            **described,
            **own,
            **{name: self.values[name][places] for name in self.values if name in types},
        }
