"""The `Counter` of one index."""

from typing import Any

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged, Stride, Strings, distinct, kernel, workers
from pgsluice_miners.core.arrays import narrowed
from pgsluice_miners.counts.counter import Holders, Strata
from pgsluice_miners.itemsets.counting import newest_first, rarest
from pgsluice_miners.itemsets.lookup import NO_LISTS, Lookup, look_up


class IndexCounter:
    parts = 1
    quantities: Any = None  # those of its baskets, once findings have asked for them

    def __init__(
        self, index: Index, sizes: Array, segments: tuple[Array, int], unit: int, items: Ragged | None = None
    ) -> None:
        """`sizes` is by position. So is the first of `segments`; the second stands for none.

        Beside an index of terms, `items` has the lists of the items, which are then the last members. Their
        terms can't stand in for them: `strongest_only` and `alpha_cut` leave some quantities in none.
        """
        self.unit, self.size_counts = unit, np.bincount(sizes)
        self.segment_counts = np.bincount(segments[0], minlength=segments[1] + 1)
        self._times, self._sizes, self._segments = index.times, narrowed(sizes), narrowed(segments[0])
        firsts = np.flatnonzero(np.append(len(sizes) > 0, index.times[1:] != index.times[:-1]))
        self.times = index.times[firsts] if len(firsts) < len(sizes) else index.times
        self.time_counts = np.diff(firsts, append=len(sizes)).astype(np.int32)
        lists = (NO_LISTS, index.tids) if unit == 1 and items is None else (index.tids, items or NO_LISTS)
        self._lookup, self._classes = Lookup.of(*lists, unit, len(sizes)), dict[Strata, Array]()
        self.item_lists, lengths = lists[1], np.concatenate([each.lengths for each in lists])
        self.first_item, self.member_counts = lists[0].height, lengths * unit
        self.lengths, self._entries = lengths, int(lengths.sum())
        if unit > 1:
            self.member_counts[: self.first_item] = _sums(index.tids)

    def count(self, itemsets: Array, since: Array, strata: Strata, segments: Array | None = None) -> Array:
        rows, firsts = np.ascontiguousarray(itemsets, np.int32), np.searchsorted(self._times, since)
        width = int(np.prod(strata.shape)) * (len(self.segment_counts) if strata.by_segment else 1)
        out = np.empty((len(rows), 1 if self.unit == 1 else 2, width))
        if strata == Strata() and segments is None and (rows < 0).all():
            out[:, :, 0] = (len(self._sizes) - firsts[:, None]) * [1, self.unit][: out.shape[1]]
            return out
        within = np.full(len(rows), -1) if segments is None else segments.astype(np.int64)
        groups = distinct(Strings.of_rows(rows))[1]
        if segments is not None:
            groups = distinct(Strings.of_numbers(groups, within))[1]
        queries, classes = (
            (rows, firsts, within, newest_first(groups, firsts)),
            self._classes_of(strata, width),
        )
        workers.run(_count, self._entries, self._lookup, queries, (classes, self._segments), self.unit, out)
        return out

    def _classes_of(self, strata: Strata, width: int) -> Array:
        if strata not in self._classes:
            dtype = np.uint16 if width <= 1 << 16 else np.uint32
            by_size = np.searchsorted(strata.sizes, np.arange(len(self.size_counts)), "right").astype(dtype)
            starts = np.searchsorted(self._times, np.array(strata.periods, np.int64))
            offsets = np.arange(0, np.prod(strata.shape), strata.shape[1]).astype(dtype)
            classes = by_size[self._sizes] + np.repeat(
                offsets, np.diff(starts, prepend=0, append=len(self._sizes))
            )
            if strata.by_segment:
                classes += (self._segments.astype(np.int64) * np.prod(strata.shape)).astype(dtype)
            self._classes[strata] = classes
        return self._classes[strata]

    def occurrences(self, itemsets: Array) -> Ragged:
        """The positions of the baskets that hold each. None is empty. A term must fit to a half or more."""
        rows = np.ascontiguousarray(itemsets, np.int32)
        return _occurrences(self._lookup, rows, int(rarest(self.lengths, rows).sum()), len(self._times))

    def holders(self, members: Array, first: int) -> Holders:
        if members[0] >= self.first_item:
            lists, members = self.item_lists, members - self.first_item
        else:
            lists = self._lookup.terms
            lists = lists.where(lists.degrees >= (self.unit + 1) // 2)
        held = Ragged(lists.offsets, lists.values).transposed(len(self._times), members)
        if first == 0:
            return Holders(self._times, self._segments, self._sizes, held)
        at = np.flatnonzero(held.where(held.values >= first).lengths)
        return Holders(self._times[at], self._segments[at], self._sizes[at], held.take(at))


@kernel
def _sums(tids: Ragged) -> Array:
    sums = np.zeros(len(tids.offsets) - 1, np.int64)
    for member in range(len(sums)):
        sums[member] = tids.degrees[tids.offsets[member] : tids.offsets[member + 1]].sum()
    return sums


@kernel
def _occurrences(lookup: Lookup, rows: Array, most: int, baskets: int) -> Ragged:
    offsets, positions = np.zeros(len(rows) + 1, np.int64), np.empty(most, np.int32)
    degrees, used = np.empty(baskets, np.uint16), 0
    for row in range(len(rows)):
        found = positions[used:]
        for i in range(look_up(lookup, rows[row], np.int64(0), found, degrees)):  # type: ignore[arg-type]
            positions[used] = found[i]
            used += 2 * degrees[i] >= lookup.unit
        offsets[row + 1] = used
    return Ragged(offsets, positions[:used], degrees[:0])


@kernel
def _fuzzy_totals(degrees: Array, unit: int) -> Array:
    fitting, total = 0, 0
    for i in range(len(degrees)):
        fitting += 2 * degrees[i] >= unit
        total += degrees[i]
    return np.array([fitting, total])


@kernel
def _count(
    lookup: Lookup, queries: Any, baskets: tuple[Array, Array], unit: int, out: Array, stride: Stride
) -> None:
    """Sweep each itemset's occurrences from the newest back, noting the counts at each start asked for."""
    (rows, firsts, within, (bounds, order, _)), (classes, segments) = queries, baskets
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
            left = look_up(lookup, rows[oldest], firsts[oldest], positions, degrees)
        if within[oldest] >= 0:
            found, left = left, 0
            for i in range(found):
                positions[left], degrees[left] = positions[i], degrees[i]
                left += segments[np.uint32(positions[i])] == within[oldest]
        counts.fill(0)
        for query in order[bounds[group] : bounds[group + 1]]:
            first = firsts[query]
            if width == 1:
                # Sums in registers, with no look at each basket's stratum, take a fraction of the time.
                start = np.searchsorted(positions[:left], first)
                if measures > 1:
                    counts[:, 0] += _fuzzy_totals(degrees[start:left], unit)
                else:
                    counts[0, 0] += left - start
                left = start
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
