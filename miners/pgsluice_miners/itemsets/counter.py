"""The `Counter` of one tree's baskets. It serves until the tree next changes."""

from typing import Any

import numpy as np

from pgsluice_miners.baskets.index import History
from pgsluice_miners.core import Array, Stride, Strings, distinct, kernel, workers
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.itemsets.counting import newest_first
from pgsluice_miners.itemsets.lookup import Lookup, occurrences
from pgsluice_miners.itemsets.onsets import find_onsets


class TreeCounter:
    def __init__(self, history: History, sizes: Array, weights: Array, unit: int, likely: Array) -> None:
        """`sizes` is by position. The members `likely` to be asked for have their lists gathered at once."""
        self._history, self._sizes, self._members = history, sizes, likely
        self.unit, self.member_counts, self.size_counts = unit, weights, np.bincount(sizes)
        self.times = np.append(history.times[:1], history.times[1:][np.diff(history.times) != 0])
        self._lookup: Lookup | None = None
        self._classes: dict[Strata, Array] = {}

    def count(self, itemsets: Array, since: Array, strata: Strata) -> Array:
        rows, firsts = np.ascontiguousarray(itemsets, np.int32), np.searchsorted(self._history.times, since)
        out = np.empty((len(rows), 1 if self.unit == 1 else 3, np.prod(strata.shape)))
        if strata == Strata() and (rows < 0).all():
            out[:, :, 0] = (len(self._sizes) - firsts[:, None]) * [1, 1, self.unit][-out.shape[1] :]
            return out
        if strata not in self._classes:
            dtype = np.uint16 if out.shape[2] <= 1 << 16 else np.uint32
            by_size = np.searchsorted(strata.sizes, np.arange(len(self.size_counts)), "right").astype(dtype)
            self._classes[strata] = by_size[self._sizes]
            for first in np.searchsorted(self._history.times, strata.periods):
                self._classes[strata][first:] += strata.shape[1]
        groups = newest_first(distinct(Strings.of_rows(rows))[1], firsts)
        lookup, classes = self._lookup_for(rows), self._classes[strata]
        workers.run(_count, len(lookup.tids.values), lookup, (rows, firsts, groups), classes, self.unit, out)
        return out

    def onsets(self, itemsets: Array, floors: Array) -> Array:
        rows = np.ascontiguousarray(itemsets, np.int32)
        return find_onsets(self._lookup_for(rows), self._history.times, self._sizes, self.unit, rows, floors)

    def _lookup_for(self, rows: Array) -> Lookup:
        others = rows[np.isin(rows, np.append(self._members, -1), invert=True, kind="table")]
        if self._lookup is None or len(others):
            self._members = np.union1d(self._members, others)
            self._lookup = Lookup.of(self._history.index(self._members))
        return self._lookup


@kernel
def _count(lookup: Lookup, queries: Any, classes: Array, unit: int, out: Array, stride: Stride) -> None:
    """Sweep each itemset's occurrences from the newest back, noting the counts at each start asked for."""
    rows, firsts, (bounds, order, _) = queries
    positions, degrees = np.empty(len(classes), np.int32), np.empty(len(classes), np.uint16)
    _, measures, width = out.shape
    counts = np.zeros((measures, width), np.int64)
    for group in range(stride[0], len(bounds) - 1, stride[1]):
        oldest = order[bounds[group + 1] - 1]
        if rows[oldest, 0] < 0:
            left = len(classes)
            for position in range(left):
                positions[position], degrees[position] = position, unit
        else:
            left = occurrences(lookup, rows[oldest], firsts[oldest], positions, degrees)
        counts.fill(0)
        for query in order[bounds[group] : bounds[group + 1]]:
            first = firsts[query]
            while left and positions[np.uint64(left - 1)] >= first:
                left -= 1
                at = classes[np.uint32(positions[np.uint64(left)])]
                counts[0, at] += 1
                if measures > 1:
                    degree = degrees[np.uint64(left)]
                    counts[1, at] += 2 * degree > unit
                    counts[2, at] += degree
            for measure in range(measures):
                for at in range(width):
                    out[query, measure, at] = counts[measure, at]
