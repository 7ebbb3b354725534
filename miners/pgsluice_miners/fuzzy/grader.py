"""Turning one shard's baskets of quantities into baskets of terms."""

import numpy as np

from pgsluice_miners.baskets.batch import Baskets
from pgsluice_miners.baskets.quantities import Quantities
from pgsluice_miners.core import Array, Ragged, lean_kernel, with_room
from pgsluice_miners.core.arrays import batches, narrowest
from pgsluice_miners.fuzzy.book import TermBook, widened
from pgsluice_miners.fuzzy.entries import Entries
from pgsluice_miners.fuzzy.terms import Cases
from pgsluice_miners.options.settings import MinerOptions

# Entries graded at once, which bounds the memory of a build.
_BATCH = 1 << 18


class Grader:
    def __init__(self, options: MinerOptions, quantities: Quantities) -> None:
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

    def members(self, baskets: Baskets) -> Ragged:
        """The members of these baskets, with their degrees."""
        book, (_, contents, quantities) = self.book, baskets
        # An entry has two terms at most. Pages that aren't written take no memory.
        members: Array = np.empty(2 * len(quantities), narrowest(len(book.member_items)))
        degrees = np.empty(2 * len(quantities), np.uint16)
        offsets = np.zeros(contents.height + 1, np.int64)
        terms = book.member_at, book.strongest if self._keeps_one else book.strongest[:0]
        for part in batches(contents.lengths, _BATCH):
            bounds = contents.offsets[part.start : part.stop + 1]
            items = contents.values[bounds[0] : bounds[-1]].astype(np.int32)
            grades = book.grade(items, quantities[bounds[0] : bounds[-1]], self._quantities.values)
            _write_terms(
                Ragged(bounds - bounds[0], items),
                grades,
                terms,
                Ragged(offsets[part.start :], members, degrees),
            )
        return Ragged(offsets, members[: offsets[-1]], degrees[: offsets[-1]])

    def _weigh(self, items: Array, quantities: Array, sign: int) -> None:
        for first in range(0, len(items), _BATCH):
            part = slice(first, first + _BATCH)
            cases, positions, degrees = self.book.grade(
                items[part], quantities[part], self._quantities.values
            )
            cells = items[part, None].astype(np.int64) * self._weights.shape[1] + positions[cases]
            np.add.at(
                self._weights.reshape(-1), cells.ravel(), sign * degrees[cases].ravel().astype(np.int64)
            )


@lean_kernel
def _write_terms(
    baskets: Ragged, grades: tuple[Array, Array, Array], terms: tuple[Array, Array], out: Ragged
) -> None:
    """Append each basket's terms to `out`. If any are named as the strongest, only those."""
    (cases, positions, degrees), (member_at, strongest), used = grades, terms, out.offsets[0]
    for basket in range(len(baskets.offsets) - 1):
        for entry in range(baskets.offsets[basket], baskets.offsets[basket + 1]):
            item, case = baskets.values[entry], cases[entry]
            for side in range(2):
                position, degree = positions[case, side], degrees[case, side]
                out.values[used], out.degrees[used] = member_at[item, position], degree
                used += (degree > 0) & (len(strongest) == 0 or position == strongest[item])
        out.offsets[basket + 1] = used
