"""The quantities in every basket, to be found by basket or by item. Refitting an item's terms needs them."""

import numpy as np

from pgsluice_miners.baskets.batch import Baskets
from pgsluice_miners.core import Array, Ragged, lean_kernel, with_room
from pgsluice_miners.core.arrays import narrowed
from pgsluice_miners.core.ragged_store import RaggedStore


class Entries:
    """An entry is an item in a basket. Entries are linked by item only once that is needed."""

    def __init__(self) -> None:
        self.stored = RaggedStore(np.uint16, np.uint16)  # each entry's item and quantity
        # For each basket that was ever added: its id, and its first entry.
        self._rows, self._ids, self._firsts = 0, np.zeros(0, np.int32), np.zeros(0, np.int32)
        # For the first `_linked` entries: the item's entry before it.
        self._linked, self._earlier = 0, np.zeros(0, np.int32)
        # By item.
        self._newest, self.counts = np.zeros(0, np.int32), np.zeros(0, np.int64)

    def for_a_copy(self) -> dict[str, object]:
        """It can't find entries by item."""
        return dict.fromkeys(("_ids", "_firsts", "_earlier"))

    def reserve(self, items: int) -> None:
        self._newest, self.counts = with_room(self._newest, items, -1), with_room(self.counts, items)

    def add(self, baskets: Baskets) -> None:
        ids, items, quantities = baskets
        np.add.at(self.counts, items.values, 1)
        self.stored.put(ids, items.lengths, narrowed(items.values), narrowed(quantities))
        new = slice(self._rows, self._rows + len(ids))
        self._rows, self._ids = new.stop, with_room(self._ids, new.stop)
        self._firsts = with_room(self._firsts, new.stop)
        self._ids[new], self._firsts[new] = ids, self.stored.starts[ids]

    def drop(self, ids: Array) -> None:
        np.subtract.at(self.counts, self.stored.take(ids, 1)[1], 1)
        self.stored.drop(ids)

    def of_baskets(self, ids: Array) -> Baskets:
        offsets, items, quantities = self.stored.take(ids)
        return Baskets(ids, Ragged(offsets, items), quantities)

    def of_items(self, items: Array) -> tuple[Array, ...]:
        """The item, the quantity and the basket of each entry of these distinct items."""
        stored = self.stored
        places, ids = np.empty((2, self.counts[items].sum()), np.int32)
        if len(places):
            self._earlier = with_room(self._earlier, stored.used)
            _link(stored.columns[0], self._linked, stored.used, self._newest, self._earlier)
            self._linked, rows = stored.used, (self._ids, self._firsts[: self._rows])
            _collect(self._newest[items], self._earlier, rows, stored.starts, stored.sizes, places, ids)
        return *(column[places] for column in stored.columns), ids


@lean_kernel
def _link(items: Array, first: int, last: int, newest: Array, earlier: Array) -> None:
    for entry in range(first, last):
        earlier[entry] = newest[items[entry]]
        newest[items[entry]] = entry


@lean_kernel
def _collect(
    heads: Array,
    earlier: Array,
    rows: tuple[Array, Array],
    starts: Array,
    sizes: Array,
    out: Array,
    ids: Array,
) -> None:
    """Write the entries in use on the chains from `heads`, and their baskets."""
    found, (row_ids, firsts) = 0, rows
    for head in heads:
        entry, row = head, len(firsts) - 1
        while entry >= 0:
            # The entry's row is the last that starts at or before it. Leap back past that, and then halve.
            step = 1
            while firsts[max(row - step, 0)] > entry:
                step *= 2
            while step:
                row -= step * (row >= step and firsts[row - step + 1] > entry)
                step //= 2
            if sizes[row_ids[row]] and starts[row_ids[row]] == firsts[row]:
                out[found], ids[found] = entry, row_ids[row]
                found += 1
            entry = earlier[entry]
