"""Lifetimes from the times at which itemsets occur. Unlike lifetimes, those add up over sets of baskets.

>>> from fractions import Fraction
>>> from pgsluice_miners.core import Ragged
>>> index = Index(np.arange(4), Ragged.of_lists([[0, 2, 3]]).crisp())
>>> seen, none = occurrences(index, np.zeros((1, 1), np.int32)), np.zeros(0, np.int64)
>>> starts(seen, (index.times, none, none), MinCount(Fraction(1), 1)).since.tolist()
[2]
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import (
    Array,
    Dictionary,
    Stride,
    Strings,
    inlined,
    kernel,
    lean_kernel,
    with_room,
    workers,
)
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.itemsets.counting import rarest
from pgsluice_miners.itemsets.lookup import Lookup, look_up, lookup_of
from pgsluice_miners.options.min_count import MinCount

# The rising times of some baskets, of those added to them, and of those removed.
Timeline = tuple[Array, Array, Array]
_MOST_PERIODS = 8192


class _Calendar(NamedTuple):
    """A look-up in a timeline is slow. Periods of 2 ** `shift` from the time `first` bound it at once."""

    timeline: Timeline
    first: int
    last: int  # an earlier or later time belongs to the first or last period
    shift: int
    bounds: Array  # the baskets from each period's start on, and then 0

    @classmethod
    def of(cls, timeline: Timeline, periods: int) -> "_Calendar":
        base = timeline[0] if len(timeline[0]) else np.zeros(1, np.int64)
        # A few stray times must not stretch the periods, nor their span overflow.
        first, last = int(base[len(base) // 100]), int(base[-1 - len(base) // 100])
        last = min(last, first + 2**62)
        shift = ((last - first) // periods).bit_length()
        edges = first + (np.arange(((last - first) >> shift) + 1) << shift)
        edges[0] = ALWAYS
        return cls(timeline, first, last, shift, np.append(baskets_from(timeline, edges), 0))


def baskets_from(timeline: Timeline, times: Array) -> Array:
    """How many baskets are at or after each of these rising times."""
    base, added, removed = (len(each) - _places(each, times) for each in timeline)
    baskets: Array = base + added - removed
    return baskets


class Occurrences(NamedTuple):
    """A row for each itemset: the distinct rising times at which it occurs, and its count at each."""

    offsets: Array
    times: Array
    counts: Array

    @classmethod
    def empty(cls, rows: int, room: int) -> "Occurrences":
        return cls(np.zeros(rows + 1, np.int64), np.empty(room, np.int64), np.empty(room, np.int64))

    def trimmed(self) -> "Occurrences":
        return self._replace(times=self.times[: self.offsets[-1]], counts=self.counts[: self.offsets[-1]])

    def plus(self, other: "Occurrences", sign: int = 1, rows: Array | None = None) -> "Occurrences":
        """These rows, or all, each with the next row of `other`."""
        rows = np.arange(len(self.offsets) - 1) if rows is None else rows.astype(np.int64)
        out = Occurrences.empty(
            len(rows), (self.offsets[rows + 1] - self.offsets[rows]).sum() + len(other.times)
        )
        _merge(self, rows, other, sign, out)
        return out.trimmed()


class KnownOccurrences:
    """Those of each itemset that was asked for, in baskets that don't change.

    The same few are, again and again.
    """

    def __init__(self, most: int) -> None:
        self._most, self._rows, self._all = most, Dictionary(), Occurrences.empty(0, 0)

    def plus(self, rows: Array, find: Callable[[Array], Occurrences], other: Occurrences) -> Occurrences:
        """Those of these distinct itemsets, with `other`. `find` gives the ones that aren't known."""
        if self._all.offsets[len(self._rows)] > self._most:
            self._rows = Dictionary()
        known = len(self._rows)
        numbers = self._rows.add(Strings.of_rows(rows))
        if len(self._rows) > known:
            new, used = find(rows[numbers >= known]), self._all.offsets[known]
            sizes = len(self._rows) + 1, used + len(new.times), used + len(new.times)
            self._all = Occurrences(*map(with_room, self._all, sizes))
            self._all.offsets[known : sizes[0]] = used + new.offsets
            self._all.times[used : sizes[1]], self._all.counts[used : sizes[1]] = new.times, new.counts
        return self._all.plus(other, rows=numbers)


class Starts(NamedTuple):
    """One entry for each itemset."""

    total: Array  # its count in all baskets
    recent: Array  # its count from `since` on
    since: Array  # the earliest time from which it reaches its minimum count; ALWAYS if there is none
    last: Array  # when it last occurs, or ALWAYS
    gap: Array  # a lower bound on what it lacks at any occurrence before `since`


def occurrences(index: Index, rows: Array) -> Occurrences:
    room = rarest(index.tids.lengths, rows)
    out, most = Occurrences.empty(len(rows), room.sum()), room.max(initial=0)
    work = np.empty(most, np.int32), np.empty(most, np.uint16)
    _occurrences(lookup_of(index), index.times, np.ascontiguousarray(rows), work, out)
    return out.trimmed()


def starts(seen: Occurrences, timeline: Timeline, minimum: MinCount, margin: int = 0) -> Starts:
    """Each itemset's longest lifetime, with the minimum counts lowered by `margin`."""
    count = len(seen.offsets) - 1
    out = Starts._make([*np.empty((4, count), np.int64), np.empty(count)])
    calendar = _Calendar.of(timeline, min(len(seen.times) // 32 + 1, _MOST_PERIODS))
    workers.run(_starts, len(seen.times) // 16, seen, calendar, minimum.as_integers(), margin, out, each=1)
    return out


@kernel
def _places(values: Array, rising: Array) -> Array:
    """As `np.searchsorted`, but each search sets out from the last, and so stays in the cache."""
    places, at = np.empty(len(rising), np.int64), 0
    for i in range(len(rising)):
        leap = 1
        while at + leap <= len(values) and values[np.uint64(at + leap - 1)] < rising[i]:
            at, leap = at + leap, 2 * leap
        while leap > 1:
            leap >>= 1
            at += leap * (at + leap <= len(values) and values[np.uint64(at + leap - 1)] < rising[i])
        places[i] = at
    return places


@kernel
def _occurrences(
    lookup: Lookup, times: Array, rows: Array, work: tuple[Array, Array], out: Occurrences
) -> None:
    (positions, degrees), used = work, 0
    for i in range(len(rows)):
        for j in range(look_up(lookup, rows[i], np.int64(0), positions, degrees)):  # type: ignore[arg-type]
            time = times[np.uint32(positions[j])]
            if j == 0 or time != out.times[used - 1]:
                out.times[used], out.counts[used] = time, 0
                used += 1
            out.counts[used - 1] += degrees[j]
        out.offsets[i + 1] = used


@lean_kernel
def _merge(one: Occurrences, rows: Array, other: Occurrences, sign: int, out: Occurrences) -> None:
    used = 0
    for row in range(len(out.offsets) - 1):
        i, stop = one.offsets[rows[row]], one.offsets[rows[row] + 1]
        for j in range(other.offsets[row], other.offsets[row + 1] + 1):
            is_over = j == other.offsets[row + 1]
            while i < stop and (is_over or one.times[i] < other.times[j]):
                out.times[used], out.counts[used] = one.times[i], one.counts[i]
                used, i = used + 1, i + 1
            if not is_over:
                out.times[used], out.counts[used] = other.times[j], sign * other.counts[j]
                if i < stop and one.times[i] == other.times[j]:
                    out.counts[used] += one.counts[i]
                    i += 1
                used += out.counts[used] != 0
        out.offsets[row + 1] = used


@inlined
def _baskets_from(timeline: Timeline, time: int) -> int:
    base, added, removed = timeline
    before = np.searchsorted(base, time) + np.searchsorted(added, time) - np.searchsorted(removed, time)
    return len(base) + len(added) - len(removed) - before  # type: ignore[return-value]


@lean_kernel
def _starts(
    seen: Occurrences, calendar: _Calendar, minimum: tuple[int, ...], margin: int, out: Starts, stride: Stride
) -> None:
    (offsets, times, counts), (whole, numerator, denominator, least) = seen, minimum
    timeline, first, last, shift, bounds = calendar
    rate = whole + numerator / denominator
    for row in range(stride[0], len(offsets) - 1, stride[1]):
        start, stop, rest, gap = offsets[row], offsets[row + 1], 0, np.inf
        for at in range(start, stop):
            rest += counts[np.uint64(at)]
        out.total[row], out.since[row] = rest, ALWAYS
        out.last[row] = times[stop - 1] if stop > start else ALWAYS
        for at in range(start, stop):
            time = times[np.uint64(at)]
            period = np.uint64(min(max(time, first), last) - first) >> np.uint64(shift)
            most, baskets = bounds[period], bounds[period + np.uint64(1)]
            lacks = max(rate * baskets, least) - margin - rest
            # The bound serves if it is well above 0, or no new least. Floats are trusted only so far.
            if lacks <= 2 * rate * (most - baskets) + 1e-9 * rest and lacks <= gap + 1e-9 * rest:
                baskets = _baskets_from(timeline, time)
                needed = baskets * whole + (baskets * numerator + denominator - 1) // denominator
                if rest >= max(needed, least) - margin:
                    out.since[row] = time
                    break
                lacks = max(rate * baskets, least) - margin - rest
            gap, rest = min(gap, lacks), rest - counts[np.uint64(at)]
        out.recent[row], out.gap[row] = rest, gap
