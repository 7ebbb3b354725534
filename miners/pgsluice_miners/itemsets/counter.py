"""The `Counter` of one tree's baskets. It serves until the tree next changes."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.baskets.index import History, Index
from pgsluice_miners.core import Array, Ragged, Stride, Strings, distinct, kernel, workers
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.itemsets.counting import newest_first
from pgsluice_miners.itemsets.lookup import Lookup, occurrences


class TreeCounter:
    def __init__(
        self, history: History, sizes: Array, weights: Array, unit: int, likely: Array, first_item: int = 0
    ) -> None:
        """`sizes` is by position. The members `likely` to be asked for have their lists gathered at once."""
        self._history, self._sizes, self._members = history, sizes, likely
        self.unit, self.member_counts, self.size_counts = unit, weights, np.bincount(sizes)
        firsts = np.flatnonzero(np.append(len(sizes) > 0, history.times[1:] != history.times[:-1]))
        self.times, self.time_counts = history.times[firsts], np.diff(firsts, append=len(sizes))
        self.first_item = first_item
        self._lookup: Lookup | None = None
        self._classes: dict[Strata, Array] = {}

    def count(self, itemsets: Array, since: Array, strata: Strata) -> Array:
        rows, firsts = np.ascontiguousarray(itemsets, np.int32), np.searchsorted(self._history.times, since)
        out = np.empty((len(rows), 1 if self.unit == 1 else 2, np.prod(strata.shape)))
        if strata == Strata() and (rows < 0).all():
            out[:, :, 0] = (len(self._sizes) - firsts[:, None]) * [1, self.unit][: out.shape[1]]
            return out
        if strata not in self._classes:
            dtype = np.uint16 if out.shape[2] <= 1 << 16 else np.uint32
            by_size = np.searchsorted(strata.sizes, np.arange(len(self.size_counts)), "right").astype(dtype)
            self._classes[strata] = by_size[self._sizes]
            starts = np.searchsorted(self._history.times, np.array(strata.periods, np.int64))
            offsets = np.arange(0, out.shape[2], strata.shape[1]).astype(dtype)
            lengths = np.diff(starts, prepend=0, append=len(self._sizes))
            self._classes[strata] += np.repeat(offsets, lengths)
        groups = newest_first(distinct(Strings.of_rows(rows))[1], firsts)
        lookup, classes = self._lookup_for(rows), self._classes[strata]
        workers.run(_count, len(lookup.tids.values), lookup, (rows, firsts, groups), classes, self.unit, out)
        return out

    def pairs(self, first: int, last: int, largest: int) -> csr_array:
        items, times = np.arange(self.first_item, len(self.member_counts)), self._history.times
        tids = self._lookup_for(items).tids.between(self.first_item, len(self.member_counts))
        start, end = np.searchsorted(times, first), np.searchsorted(times, last, "right")
        tids = tids.where((tids.values >= int(start)) & (tids.values < int(end)))
        tids = tids.where(self._sizes[tids.values] <= largest)
        cells = np.ones(len(tids.values), np.int32), tids.values - start, tids.offsets
        held = csr_array(cells, shape=(len(items), end - start))
        return held @ held.T

    def _lookup_for(self, rows: Array) -> Lookup:
        others = rows[np.isin(rows, np.append(self._members, -1), invert=True, kind="table")]
        # With no change since its base, a history gives every member's list at once.
        if self._lookup is None or (len(others) and len(self._history.changed)):
            self._members = np.union1d(self._members, others)
            tids = _resized(self._history.index(self._members).tids, len(self.member_counts))
            self._lookup = Lookup.of(tids, len(self._sizes))
        return self._lookup

    def with_items(self, contents: Ragged, width: int) -> "TreeCounter":
        """A counter in which each item is a member too, whatever its quantity. `contents` is by position.

        An item's terms can't stand in for it: `strongest_only` and `alpha_cut` leave some quantities in none.
        """
        history, first_item, unit = self._history, len(self.member_counts), self.unit
        terms, items = _resized(history.index(self._members).tids, first_item), contents.transposed(width)
        degrees = np.append(terms.degrees, np.full(len(items.values), unit, np.uint16))
        index = Index(history.ids, history.times, Ragged.stacked([terms, items])._replace(degrees=degrees))
        weights = np.append(self.member_counts, items.lengths * unit)
        return TreeCounter(
            History(history.tree, index), self._sizes, weights, unit, self._members, first_item
        )


def _resized(tids: Ragged, members: int) -> Ragged:
    """With a row for each member. A tree may have spare rows, or none for members that came after it."""
    return tids._replace(offsets=tids.offsets[np.minimum(np.arange(members + 1), tids.height)])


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
                if measures > 1:
                    degree = degrees[np.uint64(left)]
                    counts[0, at] += 2 * degree >= unit
                    counts[1, at] += degree
                else:
                    counts[0, at] += 1
            for measure in range(measures):
                for at in range(width):
                    out[query, measure, at] = counts[measure, at]
