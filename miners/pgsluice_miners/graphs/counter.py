"""Graphs behind the `Counter` that findings use. A graph is a basket of the patterns that cover it."""

from functools import cached_property

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.core.arrays import commonest_first
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings.counts import POOLED, Counts
from pgsluice_miners.graphs.sets import as_matrix
from pgsluice_miners.itemsets.counter import IndexCounter

# The pairs of so many of the commonest patterns are counted all at once.
_PAIRED = 2000


class CoverCounts(Counts):
    """`with_pairs` suits the tests of rules, which would compare the same long lists over and over."""

    def __init__(self, covers: Ragged, times: Array, sizes: Array, with_pairs: bool = False) -> None:
        """`covers` has each pattern's graphs, by their places among the rising `times`."""
        no_segments = np.zeros(len(times), np.int32), 0
        super().__init__(IndexCounter(Index(times, covers.crisp()), sizes, no_segments, unit=1))
        self._covers, self._with_pairs = covers, with_pairs

    def _count(self, rows: Array, since: Array, strata: Strata, segments: Array | None) -> Array:
        if not self._with_pairs or strata != POOLED or rows.shape[1] != 2 or (since != ALWAYS).any():
            return super()._count(rows, since, strata, segments)
        places, table = self._pairs
        one, other = places[rows].T
        counts: Array = table[one, other, None, None].astype(float)
        if (unknown := (one < 0) | (other < 0)).any():
            counts[unknown] = super()._count(rows[unknown], since[unknown], strata, segments)
        return counts

    @cached_property
    def _pairs(self) -> tuple[Array, Array]:
        """Each pattern's place in the table, or −1, and the table. The padding holds in every graph."""
        common = commonest_first(self._covers.lengths)[:_PAIRED]
        every = Ragged(np.array([0, self.baskets]), np.arange(self.baskets, dtype=np.int32))
        held = as_matrix(Ragged.stacked([self._covers.take(common), every]), self.baskets).astype(np.int32)
        places = np.full(self._covers.height + 1, -1)
        places[np.append(common, -1)] = np.arange(len(common) + 1)
        return places, (held @ held.T).toarray()
