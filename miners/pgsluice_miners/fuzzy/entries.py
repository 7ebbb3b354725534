"""The quantities in every basket, to be found by basket or by item. Refitting an item's terms needs them."""

import numpy as np

from pgsluice_miners.baskets.lines import Baskets
from pgsluice_miners.core import Array, Ragged, lean_kernel, offsets_of, spans, with_room


class Entries:
    """An entry is an item in a basket. They are only appended: one is in use while in its basket's range."""

    def __init__(self) -> None:
        self.used = 0
        # By entry. `_earlier` links the entries of one item.
        self.basket, self.item, self.quantity, self._earlier = (np.zeros(0, np.int32) for _ in range(4))
        # By basket id.
        self._start, self.sizes = np.zeros(0, np.int64), np.zeros(0, np.int64)
        # By item.
        self._newest = np.zeros(0, np.int32)
        self.counts = np.zeros(0, np.int64)

    def reserve(self, ids: int, items: int) -> None:
        self._start, self.sizes = with_room(self._start, ids), with_room(self.sizes, ids)
        self._newest, self.counts = with_room(self._newest, items, -1), with_room(self.counts, items)

    def replace(self, ids: Array, baskets: Baskets) -> None:
        """Drop the baskets `ids`, then add `baskets`."""
        np.subtract.at(self.counts, self.item[self.of_baskets(ids)], 1)
        items, sizes = baskets.items.values, baskets.items.lengths
        np.add.at(self.counts, items, 1)
        self.sizes[ids], new = 0, slice(self.used, self.used + len(items))
        self._start[baskets.ids], self.sizes[baskets.ids] = self.used + baskets.items.offsets[:-1], sizes
        columns = (with_room(old, new.stop) for old in (self.basket, self.item, self.quantity, self._earlier))
        self.basket, self.item, self.quantity, self._earlier = columns
        self.basket[new] = np.repeat(baskets.ids.astype(np.int32), sizes)
        self.item[new], self.quantity[new] = items, baskets.quantities
        _link(self.item, new.start, new.stop, self._newest, self._earlier)
        self.used = new.stop

    def of_baskets(self, ids: Array) -> Array:
        """The entries of these baskets, one basket after another."""
        return spans(self._start[ids], self.sizes[ids])

    def of_items(self, items: Array) -> Array:
        """The entries of these distinct items."""
        entries = np.empty(self.counts[items].sum(), np.int64)
        _collect(self._newest[items], self._earlier, self.basket, self._start, self.sizes, entries)
        return entries

    def baskets(self, ids: Array) -> tuple[Ragged, Array]:
        """The items of these baskets, and the quantities beside them."""
        entries = self.of_baskets(ids)
        return Ragged(offsets_of(self.sizes[ids]), self.item[entries]), self.quantity[entries]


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
