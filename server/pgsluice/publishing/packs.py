"""Numbers that change in many rows at once, stored as arrays with those of other rows.

An update of a row costs PostgreSQL some 80 bytes of WAL and 4 µs, however little it changes. One deleted old
basket moves a count in thousands of rules. So such a number lies in a *pack*, at its row's *slot*, and one
update serves `SIZE` rows. PostgreSQL logs only the stretch of an array that differs, so a lone change costs
no more than it would in its row. A row whose numbers are all 0 has no slot.
"""

import numpy as np

from pgsluice import database
from pgsluice.database import Connection, wire
from pgsluice.publishing.tables import Columns, Difference, Table
from pgsluice_migrations import PACK_SIZE as SIZE
from pgsluice_miners.core import Array, Ragged, offsets_of, with_room


class Packs:
    """One result set's. Its slots start at its id times 2³², and a pack's id is their `SIZE`th part."""

    def __init__(self, connection: Connection, table: Table, set_id: int, slots: Array) -> None:
        """`slots` are the stored ones, by the mirror's row."""
        arrays = {name: f"{type_}[]" for name, type_ in table.packed.items()}
        # Segments' rows lie apart, but not their packs.
        self._table = Table(f"{table.name.removeprefix('segment_')}_pack", (), {}, arrays, width=SIZE)
        self._set_id, self._first, rows = set_id, set_id << 32, np.flatnonzero(slots != wire.NULL)
        # By row, its slot from the first on; and by pack and place, its row. -1 is none.
        self._slots = np.where(slots == wire.NULL, -1, slots - self._first)
        self._owners = np.full((self._slots.max(initial=0) // SIZE + 1, SIZE), -1, np.int32)
        self._owners.ravel()[self._slots[rows]] = rows
        # They are looked up, so that a rebuild mends a pack that somebody has deleted.
        query = f"SELECT ARRAY(SELECT id FROM sluice_internal.{self._table.name} WHERE set_id = %s)"
        stored = np.array(database.value(connection, query, [set_id]), np.int64) - self._first // SIZE
        self._is_stored: Array = np.isin(np.arange(len(self._owners)), stored)

    def slots(self, rows: Array, size: int) -> Array:
        """As they are stored. The mirror now has `size` rows."""
        self._slots = with_room(self._slots, size, -1)
        return np.where(self._slots[rows] < 0, wire.NULL, self._slots[rows] + self._first)

    def repack(self, changed: Array, gone: Array, numbers: Columns) -> Difference:
        """The rows `changed` are new or have other numbers. `numbers` has those of all rows."""
        needs = np.any([numbers[name][changed] != 0 for name in self._table.fixed], axis=0)
        changed, leaving = changed[needs], np.append(gone, changed[~needs])
        freed = self._slots[leaving[self._slots[leaving] >= 0]]
        self._owners.ravel()[freed], self._slots[leaving] = -1, -1
        if len(new := changed[self._slots[changed] < 0]):
            # Rows with like numbers tend to change together, as those of the best sellers do.
            self._place(new[np.lexsort([numbers[name][new] for name in list(self._table.fixed)[::-1]])[::-1]])
        emptied, written = np.unique(freed // SIZE), np.unique(self._slots[changed] // SIZE)
        emptied = emptied[(self._owners[emptied] < 0).all(axis=1)]
        kept, owners, first = self._is_stored[written], self._owners[written], self._first // SIZE
        self._is_stored[written], self._is_stored[emptied] = True, False

        def describe(at: Array) -> dict[str, Ragged]:
            return {
                name: _arrays(np.where(owners[at] < 0, 0, numbers[name][owners[at]]))
                for name in self._table.fixed
            }

        ids, added = first + written, np.flatnonzero(~kept)
        return Difference(
            self._table, self._set_id, ids, {}, describe, added, first + emptied, kept, {}, True
        )

    def _place(self, rows: Array) -> None:
        """Give them the first free slots."""
        packs = (int(np.count_nonzero(self._owners >= 0)) + len(rows)) // SIZE + 1
        self._owners, self._is_stored = with_room(self._owners, packs, -1), with_room(self._is_stored, packs)
        self._slots[rows] = free = np.flatnonzero(self._owners < 0)[: len(rows)]
        self._owners.ravel()[free] = rows


def _arrays(matrix: Array) -> Ragged:
    """A row of nothing but 0 is left empty, and so stored as NULL."""
    is_filled = np.count_nonzero(matrix, axis=1) > 0
    return Ragged(offsets_of(SIZE * is_filled), matrix[is_filled].ravel())
