"""The quantities in every basket, to be found by basket or by item. Refitting an item's terms needs them."""

import numpy as np

from pgsluice_miners.baskets.batch import Baskets
from pgsluice_miners.core import Array, Ragged, lean_kernel, with_room
from pgsluice_miners.core.shelf import Shelf


class Entries:
    """An entry is an item in a basket."""

    def __init__(self) -> None:
        # Each entry's item, quantity and basket, and the item's entry before it.
        self.shelf = Shelf(*[np.int32] * 4)
        # By item.
        self._newest, self.counts = np.zeros(0, np.int32), np.zeros(0, np.int64)

    def reserve(self, items: int) -> None:
        self._newest, self.counts = with_room(self._newest, items, -1), with_room(self.counts, items)

    def add(self, baskets: Baskets) -> None:
        items, sizes, first = baskets.items.values, baskets.items.lengths, self.shelf.used
        np.add.at(self.counts, items, 1)
        self.shelf.put(
            baskets.ids, sizes, items, baskets.quantities, baskets.ids.astype(np.int32).repeat(sizes)
        )
        _link(self.shelf.columns[0], first, self.shelf.used, self._newest, self.shelf.columns[3])

    def drop(self, ids: Array) -> None:
        np.subtract.at(self.counts, self.shelf.take(ids, 1)[1], 1)
        self.shelf.drop(ids)

    def of_baskets(self, ids: Array) -> Baskets:
        offsets, items, quantities = self.shelf.take(ids, 2)
        return Baskets(ids, Ragged(offsets, items), quantities)

    def of_items(self, items: Array) -> tuple[Array, ...]:
        """The item, the quantity and the basket of each entry of these distinct items."""
        shelf, places = self.shelf, np.empty(self.counts[items].sum(), np.int64)
        _collect(self._newest[items], shelf.columns[3], shelf.columns[2], shelf.starts, shelf.sizes, places)
        return tuple(column[places] for column in shelf.columns[:3])


@lean_kernel
def _link(items: Array, first: int, last: int, newest: Array, earlier: Array) -> None:
    for entry in range(first, last):
        earlier[entry] = newest[items[entry]]
        newest[items[entry]] = entry


@lean_kernel
def _collect(heads: Array, earlier: Array, baskets: Array, starts: Array, sizes: Array, out: Array) -> None:
    found = 0
    for head in heads:
        entry = head
        while entry >= 0:
            if 0 <= entry - starts[baskets[entry]] < sizes[baskets[entry]]:
                out[found] = entry
                found += 1
            entry = earlier[entry]
