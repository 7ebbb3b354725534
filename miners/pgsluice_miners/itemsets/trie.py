"""Itemsets with permanent numbers, each linked to those that it is the prefix of.

Finding the itemsets that some baskets hold starts from their single members, and goes on only from those
that they do hold. So it costs about what it finds, however many others there are.

>>> from pgsluice_miners.core import Ragged
>>> trie = Trie(np.array([[0, -1], [1, -1], [2, -1], [0, 1], [0, 2]], np.int32))
>>> sorted(trie.perhaps_in(Index(np.arange(1), Ragged.of_lists([[0], [], [0]]))).tolist())
[0, 2, 4]
"""

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Dictionary, Strings, kernel, stack_rows, with_room
from pgsluice_miners.core.links import Links

NO_ITEMSETS = np.zeros((0, 1), np.int32)


class Trie:
    """An itemset's number is its *slot*. Each must come with its subsets, or after them."""

    def __init__(self, rows: Array = NO_ITEMSETS) -> None:
        self._rows, self._known, self._extensions, self._members = NO_ITEMSETS, Dictionary(), Links(), 0
        self.add(rows)

    def __len__(self) -> int:
        return len(self._known)

    @property
    def rows(self) -> Array:
        return self._rows[: len(self)]

    @property
    def singles(self) -> Array:
        """The slots of the itemsets of one member."""
        return self._extensions.to(np.array([-1]))

    def find(self, rows: Array) -> Array:
        """Their slots; -1 for those that have none."""
        return self._known.find(Strings.of_rows(rows))

    def add(self, rows: Array) -> Array:
        """The slots of these distinct itemsets, with new ones for those not seen before."""
        known = len(self)
        slots = self._known.add(Strings.of_rows(rows))
        if len(new := rows[slots >= known]):
            if new.shape[1] > self._rows.shape[1]:
                self._rows = stack_rows(self._rows, new[:0])
            self._rows = with_room(self._rows, len(self), -1)
            self._rows[known : len(self), : new.shape[1]] = new
            self._members = max(self._members, int(new.max()) + 1)
            new[np.arange(len(new)), (new >= 0).sum(axis=1) - 1] = -1
            self._extensions.add(self.find(new))
        return slots

    def perhaps_in(self, *indexes: Index) -> Array:
        """The slots of all itemsets that a basket of these indexes holds, and of a few more."""
        # A member has a bit for each of its baskets, by position modulo 64. The last entry is for padding.
        bits = np.append(np.zeros(self._members, np.int64), -1)
        for index in indexes:
            _mark(index.tids.offsets[: self._members + 1], index.tids.values, bits)
        found = [_sharing_a_bit(self._rows, self.singles, bits)]
        while len(found[-1]):
            found.append(_sharing_a_bit(self._rows, self._extensions.to(found[-1]), bits))
        return np.concatenate(found)


@kernel
def _mark(offsets: Array, positions: Array, bits: Array) -> None:
    for member in range(len(offsets) - 1):
        for position in positions[offsets[member] : offsets[member + 1]]:
            bits[member] |= 1 << (position & 63)


@kernel
def _sharing_a_bit(rows: Array, slots: Array, bits: Array) -> Array:
    kept = 0
    for slot in slots:
        shared = -1
        for column in range(rows.shape[1]):
            shared &= bits[rows[slot, column]]
        slots[kept] = slot
        kept += shared != 0
    return slots[:kept].copy()
