"""Counts of a rule's two sides over its pattern's lifetime.

A side's *histogram* from some time on tells how many baskets hold it to each degree. Histograms add up over
baskets, so those of the last run are kept and follow each change; only new ones read the history.
Comparing two costs their number of distinct degrees. For degrees 1, 2 and 2, 2 the overlap is 1 + 1 + 2 + 2:

>>> _overlap(np.array([0, 2, 3]), np.array([1, 2, 2], np.int32), np.array([1, 1, 2]), np.array([[0], [1]]))
array([6.])
"""

import numpy as np
from scipy.sparse import csr_array, vstack

from pgsluice_miners.baskets.index import History, Index
from pgsluice_miners.core import Array, Dictionary, Strings, distinct, kernel, stack_rows
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.counts.results import ALWAYS, Patterns
from pgsluice_miners.fuzzy.fuzzifier import Fuzzifier
from pgsluice_miners.itemsets.counting import histograms, rarest
from pgsluice_miners.itemsets.rules import Counted

# Entries of histograms held at once. Quantities with many distinct values could otherwise fill the memory.
_BUDGET = 8_000_000

_Batch = tuple[Array, Array, csr_array]


class RuleCounts:
    _matrix: csr_array
    _known: Dictionary

    def __init__(self, fuzzy: Fuzzifier | None) -> None:
        self._fuzzy, self._unit = fuzzy, fuzzy.unit if fuzzy else 1
        self._used: list[_Batch] = []
        self.end_run()

    def apply(self, removed: Index, added: Index) -> None:
        """Follow one change."""
        self._used = []
        for index, sign in ((added, 1), (removed, -1)):
            if len(index) and len(self._since):
                change = histograms(index, self._rows, self._since, self._unit, self._distinct_degrees)
                self._matrix = self._matrix + sign * change

    def count(self, history: History, patterns: Patterns, whole: Array, left: Array, right: Array) -> Counted:
        """The counts of the patterns `left` and `right` in the lifetimes of `whole`, and their overlap.

        The overlap is the sum of the lesser degree over all pairs of baskets: n times the expected count.
        """
        sums, overlap = patterns.counts[np.array([left, right])], np.full(len(whole), np.nan)
        # Over the whole history, crisp sides have their own patterns' counts.
        unknown = np.flatnonzero((patterns.since[whole] != ALWAYS) | (self._unit > 1))
        if len(unknown) == 0:
            return sums[0], sums[1], overlap
        sizes = np.minimum(rarest(history.tree.header.baskets, patterns.rows), self._distinct_degrees)
        for part in map(unknown.__getitem__, batches(sizes[left[unknown]] + sizes[right[unknown]], _BUDGET)):
            sides, starts = np.concatenate([left[part], right[part]]), np.tile(patterns.since[whole[part]], 2)
            places, numbers = distinct(Strings.of_numbers(sides, starts))
            order = np.argsort(sides[places], kind="stable")
            places, numbers = places[order], np.argsort(order)[numbers].reshape(2, -1)
            matrix = self._histograms(history, patterns.rows[sides[places]], starts[places])
            sums[:, part] = (matrix @ np.arange(self._unit + 1))[numbers]
            if self._unit > 1:
                offsets, degrees = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
                overlap[part] = _overlap(offsets, degrees, matrix.data, numbers)
        return sums[0], sums[1], overlap

    def end_run(self) -> None:
        """Keep the histograms that this run used, and no others."""
        empty = csr_array((0, self._unit + 1), dtype=np.int64)
        none = np.zeros((0, 1), np.int32), np.zeros(0, np.int64), empty
        rows, since, matrices = zip(none, *self._used, strict=True)
        self._rows, self._since, self._used = stack_rows(*rows), np.concatenate(since), []
        self._matrix, self._known = vstack(matrices, format="csr"), Dictionary()
        numbers = self._known.add(_keys(self._rows, self._since))
        self._places = np.empty(len(self._known), np.int64)
        self._places[numbers] = np.arange(len(numbers))

    @property
    def _distinct_degrees(self) -> int:
        return self._fuzzy.distinct_degrees if self._fuzzy else 1

    def _histograms(self, history: History, rows: Array, since: Array) -> csr_array:
        places = np.append(self._places, -1)[self._known.find(_keys(rows, since))]
        new = np.flatnonzero(places < 0)
        matrix = self._matrix
        if len(new):
            index = history.index(rows[new])
            fresh = histograms(index, rows[new], since[new], self._unit, self._distinct_degrees)
            places[new] = matrix.shape[0] + np.arange(len(new))
            matrix = vstack([matrix, fresh], format="csr")
        matrix = matrix[places]
        if matrix.nnz + sum(batch[2].nnz for batch in self._used) <= _BUDGET:
            self._used.append((rows, since, matrix))
        return matrix


def _keys(rows: Array, since: Array) -> Strings:
    sides = Strings.of_rows(rows)
    joined = np.column_stack([np.ascontiguousarray(since).view(np.int32).reshape(-1, 2), rows])
    return Strings.of_rows(joined)._replace(lengths=sides.lengths + 8)


@kernel
def _overlap(offsets: Array, degrees: Array, counts: Array, pairs: Array) -> Array:
    """From the highest degree down, each basket pairs at its own degree with the other side's above it."""
    out = np.empty(pairs.shape[1])
    for rule in range(len(out)):
        left, right = pairs[0, rule], pairs[1, rule]
        i, j = offsets[left + 1] - 1, offsets[right + 1] - 1
        above_left = above_right = total = 0.0
        while i >= offsets[left] or j >= offsets[right]:
            if j < offsets[right] or (i >= offsets[left] and degrees[i] >= degrees[j]):
                total += degrees[i] * (counts[i] * above_right)
                above_left += counts[i]
                i -= 1
            else:
                total += degrees[j] * (counts[j] * above_left)
                above_right += counts[j]
                j -= 1
        out[rule] = total
    return out
