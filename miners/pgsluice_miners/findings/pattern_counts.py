"""Counts of one mining's patterns from any time on, in all baskets or by basket size."""

from functools import cached_property

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings, sort_rows, stack_rows
from pgsluice_miners.counts.counter import Counter, Strata
from pgsluice_miners.counts.results import Results

# As a pattern's number: the empty itemset.
EMPTY = -1
# Each size up to this is a class of its own. Larger ones share a class with those within about 6%.
_EXACT_SIZES = 32
_CLASSES_PER_DOUBLING = 12


class PatternCounts:
    """Patterns go by their places in `results.patterns`, and counts have the shape of `Counter.count`.

    The first `cuts` measures count baskets, and the last is the published count times `unit`.
    """

    def __init__(self, results: Results, counter: Counter) -> None:
        self.results, self.patterns, self.counter = results, results.patterns, counter
        self.baskets, self.unit = int(counter.size_counts.sum()), counter.unit
        self.members = int(np.count_nonzero(counter.member_counts))
        self.cuts, self._measures = (1, 1) if self.unit == 1 else (2, 3)
        self.lengths: Array = (self.patterns.rows >= 0).sum(axis=1)
        self._rows = stack_rows(self.patterns.rows, np.full((1, 1), -1))
        sizes = np.flatnonzero(counter.size_counts)
        steps = _EXACT_SIZES + np.ceil(_CLASSES_PER_DOUBLING * np.log2(sizes / _EXACT_SIZES))
        firsts = np.unique(np.where(sizes <= _EXACT_SIZES, sizes, steps), return_index=True)[1]
        self._by_size, baskets = Strata(sizes=tuple(sizes[firsts[1:]])), counter.size_counts[sizes]
        self.mean_sizes = np.add.reduceat(sizes * baskets, firsts) / np.add.reduceat(baskets, firsts)

    def items(self, numbers: Array) -> Array:
        """The items of these patterns, padded with -1."""
        items: Array = np.append(self.results.member_items, -1)[self._rows[numbers]]
        return items

    def find(self, *parts: Array) -> Array:
        """The numbers of the patterns made of these itemset matrices, side by side; `EMPTY` if empty."""
        return self._known.find(Strings.of_rows(sort_rows(np.hstack(parts)))).astype(np.int64)

    def pooled(self, numbers: Array, since: Array) -> Array:
        """Counts from the times `since` on, with all baskets in one stratum."""
        counts = np.empty((len(numbers), self._measures, 1))
        # A crisp pattern's count over its own lifetime is known.
        known = (numbers != EMPTY) & (since == self.patterns.since[numbers]) & (self.unit == 1)
        counts[known, 0, 0] = self.patterns.counts[numbers[known]]
        counts[~known] = self.counter.count(self._rows[numbers[~known]], since[~known], Strata())
        return counts

    def by_size(self, numbers: Array, since: Array) -> Array:
        """Counts from the times `since` on, by size class. `mean_sizes` has the mean size of each."""
        return self.counter.count(self._rows[numbers], since, self._by_size)

    @cached_property
    def _known(self) -> Dictionary:
        return Dictionary(Strings.of_rows(self.patterns.rows))
