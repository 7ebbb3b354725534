"""The `Counter` of one index."""

from typing import Any

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged, Stride, Strings, distinct, inlined, kernel, workers
from pgsluice_miners.core.arrays import narrowed
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.counts.holdings import Holdings
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.itemsets.counting import newest_first, rarest
from pgsluice_miners.itemsets.lookup import NO_LISTS, Lookup, Spare, look_up, spare_for, wanting_bits

# With this many occurrences in a period, it is quicker to look for its start than at each one's class.
_LONG = 24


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
        places, groups = distinct(Strings.of_rows(rows))
        if segments is not None:
            places, groups = distinct(Strings.of_numbers(groups, within))
        wanted = wanting_bits(self._lookup, rows[places])
        queries = rows, firsts, within, newest_first(groups, firsts), wanted, np.argsort(wanted)
        starts = np.searchsorted(self._times, np.array([ALWAYS, *strata.periods], np.int64))
        baskets = self._classes_of(strata, starts, width), self._segments, starts
        workers.run(_count, self._entries, self._lookup, queries, baskets, out)
        return out

    def _classes_of(self, strata: Strata, starts: Array, width: int) -> Array:
        """Each basket's stratum. The last few are kept, as tests take turns with them."""
        classes = self._classes.pop(strata, None)
        if classes is None:
            dtype = np.uint8 if width <= 1 << 8 else np.uint32
            offsets = np.arange(0, np.prod(strata.shape), strata.shape[1]).astype(dtype)
            classes = np.repeat(offsets, np.diff(starts, append=len(self._sizes)))
            if strata.sizes:
                by_size = np.searchsorted(strata.sizes, np.arange(len(self.size_counts)), "right")
                classes += by_size.astype(dtype)[self._sizes]
            if strata.by_segment:
                classes += (self._segments.astype(np.uint32) * int(np.prod(strata.shape))).astype(dtype)
        self._classes = dict([*self._classes.items(), (strata, classes)][-5:])
        return classes

    def occurrences(self, itemsets: Array) -> Ragged:
        """The positions of the baskets that hold each. None is empty. A term must fit to a half or more."""
        rows = np.ascontiguousarray(itemsets, np.int32)
        return _occurrences(self._lookup, rows, int(rarest(self.lengths, rows).sum()), len(self._times))

    def holdings(self, members: Array) -> tuple[Array, Array, Array, Holdings]:
        """The fields of `Holders`, for all baskets."""
        if members[0] >= self.first_item:
            held = Holdings.of(self.item_lists, members - self.first_item, len(self._times))
        else:
            held = Holdings.of(self._lookup.terms, members, len(self._times), (self.unit + 1) // 2)
        return self._times, self._segments, self._sizes, held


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


@inlined
def _add_up(degrees: Array, unit: int, counts: Array, at: int) -> None:
    fitting, total = 0, 0
    for i in range(len(degrees)):
        fitting += 2 * degrees[i] >= unit
        total += degrees[i]
    counts[0, at] += fitting
    counts[1, at] += total


@kernel
def _count(lookup: Lookup, queries: Any, baskets: Any, out: Array, stride: Stride) -> None:
    """Sweep each itemset's occurrences from the newest back, noting the counts at each start asked for."""
    (rows, firsts, within, (bounds, order, _), wanted, turns), (classes, segments, starts) = queries, baskets
    positions, degrees = np.empty(len(classes), np.int32), np.empty(len(classes), np.uint16)
    (_, measures, width), unit, words = out.shape, lookup.unit, lookup.bits.shape[1]
    counts, turn = np.zeros((2, width), np.int64), -1
    spare = Spare(np.int64(-1), np.zeros(words, np.uint64), np.empty(words, np.int32))  # type: ignore[arg-type]
    for place, group in enumerate(turns):
        # Itemsets that want the same spare bitset go to one task.
        turn += place == 0 or wanted[group] < 0 or wanted[group] != wanted[turns[place - 1]]
        if turn % stride[1] != stride[0]:
            continue
        if wanted[group] >= 0 and wanted[group] != spare.member:
            spare = spare_for(lookup, wanted[group], spare)
        oldest = order[bounds[group + 1] - 1]
        is_graded = False
        for member in rows[oldest]:
            is_graded |= 0 <= member < len(lookup.terms.offsets) - 1
        if rows[oldest, 0] < 0:
            left = len(classes)
            for position in range(left):
                positions[position] = position
        else:
            left = look_up(lookup, rows[oldest], firsts[oldest], positions, degrees, spare)
        if within[oldest] >= 0:
            found, left = left, 0
            for i in range(found):
                positions[left], degrees[left] = positions[i], degrees[i]
                left += segments[np.uint32(positions[i])] == within[oldest]
        counts.fill(0)
        for query in order[bounds[group] : bounds[group + 1]]:
            first = np.searchsorted(positions[:left], firsts[query]) if firsts[query] else 0
            if width == len(starts) and (width == 1 or left - first > _LONG * width):
                for at in range(width - 1, -1, -1):
                    start = first + (np.searchsorted(positions[first:left], starts[at]) if at else 0)
                    if is_graded:
                        _add_up(degrees[start:left], unit, counts, at)
                    else:
                        counts[0, at] += left - start
                    left = start
            for i in range(np.uint64(first), np.uint64(left)):
                at = classes[np.uint32(positions[i])]
                if is_graded:
                    counts[0, at] += 2 * degrees[i] >= unit
                    counts[1, at] += degrees[i]
                else:
                    counts[0, at] += 1
            left = first
            for at in range(width):
                out[query, measures - 1, at] = counts[1, at] if is_graded else counts[0, at] * unit
                out[query, 0, at] = counts[0, at]
