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
from pgsluice_miners.itemsets.counting import intersect, rarest
from pgsluice_miners.options.min_count import MinCount

# The rising times of some baskets, of those added to them, and of those removed.
Timeline = tuple[Array, Array, Array]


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
    _occurrences(index.tids, index.times, np.ascontiguousarray(rows), work, out)
    return out.trimmed()


def starts(seen: Occurrences, timeline: Timeline, minimum: MinCount, margin: int = 0) -> Starts:
    """Each itemset's longest lifetime, with the minimum counts lowered by `margin`."""
    count = len(seen.offsets) - 1
    out = Starts._make([*np.empty((4, count), np.int64), np.empty(count)])
    workers.run(_starts, len(seen.times), seen, timeline, minimum.as_integers(), margin, out, each=1)
    return out


@lean_kernel
def _occurrences(
    lists: tuple[Array, ...], times: Array, rows: Array, work: tuple[Array, Array], out: Occurrences
) -> None:
    (positions, degrees), used = work, 0
    for i in range(len(rows)):
        for j in range(intersect(lists, rows[i], np.int64(0), positions, degrees)):  # type: ignore[arg-type]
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


@kernel
def _starts(
    seen: Occurrences, timeline: Timeline, minimum: tuple[int, ...], margin: int, out: Starts, stride: Stride
) -> None:
    """A look-up in the timeline is slow.

    So leap over occurrences that all lack at least half as much as one.
    """
    (offsets, times, counts), (whole, numerator, denominator, least) = seen, minimum
    rate = whole + numerator / denominator
    for row in range(stride[0], len(offsets) - 1, stride[1]):
        at, stop = offsets[row], offsets[row + 1]
        rest = out.total[row] = counts[at:stop].sum()
        out.since[row], out.gap[row], leap = ALWAYS, np.inf, 1
        out.last[row] = times[stop - 1] if stop > at else ALWAYS
        lack = 0.0
        while at < stop:
            end = min(at + leap, stop)
            baskets = _baskets_from(timeline, times[end - 1])
            needed = (
                max(baskets * whole + (baskets * numerator + denominator - 1) // denominator, least) - margin
            )
            lacks = max(rate * baskets, least) - margin - rest
            if end - at > 1 and (rest >= needed or lacks < min(lack / 2, out.gap[row])):
                leap = (end - at) // 2
            elif rest >= needed:
                out.since[row] = times[at]
                break
            else:
                lack, out.gap[row] = lacks if end - at == 1 else max(lack, lacks), min(out.gap[row], lacks)
                rest, at, leap = rest - counts[at:end].sum(), end, 2 * leap
        out.recent[row] = rest
