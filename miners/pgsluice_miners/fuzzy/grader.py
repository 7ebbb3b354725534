"""Turning one shard's baskets of quantities into paths of terms."""

import numpy as np

from pgsluice_miners.baskets.batch import Baskets
from pgsluice_miners.baskets.quantities import Quantities
from pgsluice_miners.core import Array, Ragged, offsets_of, with_room
from pgsluice_miners.fuzzy.book import TermBook, widened
from pgsluice_miners.fuzzy.entries import Entries
from pgsluice_miners.fuzzy.terms import Cases
from pgsluice_miners.options.settings import TreeOptions

# Entries graded at once, which bounds the memory of a build.
_BATCH = 1 << 18


class Grader:
    def __init__(self, options: TreeOptions, quantities: Quantities) -> None:
        self._keeps_one, self._quantities = options.strongest_only, quantities
        self.entries, self.book = Entries(), TermBook(options)
        # By item and position: the term's count, which decides the strongest.
        self._weights = np.zeros((0, 1), np.int64)

    def drop(self, ids: Array) -> None:
        if self._keeps_one:
            _, items, quantities = self.entries.of_baskets(ids)
            self._weigh(items.values, quantities, -1)
        self.entries.drop(ids)

    def cases(self, items: Array) -> Cases:
        held, quantities, _ = self.entries.of_items(items)
        keys, baskets = np.unique(held.astype(np.int64) << 32 | quantities, return_counts=True)
        used, places = np.unique(keys & 0xFFFFFFFF, return_inverse=True)
        return Cases(keys >> 32, places, baskets, self._quantities.values[used])

    def weigh(self, new: Baskets, refitted: Array, items: int) -> Array:
        """Each term's count, once `new` has been added and the items `refitted` have other terms."""
        self._weights = widened(with_room(self._weights, items), self.book.member_at.shape[1])
        self._weights[refitted] = 0
        others = ~np.isin(new.items.values, refitted, kind="table")
        self._weigh(new.items.values[others], new.quantities[others], 1)
        held, quantities, _ = self.entries.of_items(refitted)
        self._weigh(held, quantities, 1)
        return self._weights[:items]

    def paths(self, baskets: Baskets) -> Ragged:
        """The members of these baskets, with their degrees."""
        book, (_, contents, quantities) = self.book, baskets
        # An entry has two terms at most. Pages that aren't written take no memory.
        members, degrees = np.empty(2 * len(quantities), np.int32), np.empty(2 * len(quantities), np.uint16)
        sizes, used = np.empty(len(quantities), np.uint8), 0
        for first in range(0, len(quantities), _BATCH):
            part = slice(first, first + _BATCH)
            items = contents.values[part]
            positions, grades = book.grade(items, quantities[part], self._quantities.values)
            keep = (
                (grades > 0) & (positions == book.strongest[items, None]) if self._keeps_one else grades > 0
            )
            sizes[part] = keep[:, 0].view(np.uint8) + keep[:, 1]
            new = slice(used, used := used + int(np.count_nonzero(keep)))
            members[new], degrees[new] = book.member_at[items[:, None], positions][keep], grades[keep]
        lengths = np.add.reduceat(sizes, contents.offsets[:-1], dtype=np.int64) if len(sizes) else sizes
        return Ragged(offsets_of(lengths), members[:used], degrees[:used])

    def _weigh(self, items: Array, quantities: Array, sign: int) -> None:
        for first in range(0, len(items), _BATCH):
            part = slice(first, first + _BATCH)
            positions, degrees = self.book.grade(items[part], quantities[part], self._quantities.values)
            cells = items[part, None].astype(np.int64) * self._weights.shape[1] + positions
            np.add.at(self._weights.reshape(-1), cells.ravel(), sign * degrees.ravel().astype(np.int64))
