"""Counting given itemsets by intersecting their members' tid lists, as Eclat does (Zaki, 2000).

An itemset costs about a binary search for each member and each basket of its shortest list.

>>> index = Index(np.arange(3), np.arange(3), Ragged.of_lists([[0, 1, 2], [0, 2]]).crisp())
>>> lifetimes(index, np.array([[0, -1], [0, 1]], np.int32), np.array([3, 2, 1])).start.tolist()
[0, 2]
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged, Stride, kernel, lean_kernel, offsets_of, workers


class Lifetimes(NamedTuple):
    """One entry for each itemset."""

    total: Array  # its count in all baskets
    start: Array  # the earliest position from which it reaches its minimum count; -1 if there is none
    since_start: Array  # its count from there on
    last: Array  # the position where it last occurs; -1 if it never does
    gap: Array  # a lower bound on what it lacks at any occurrence before `start`


def lifetimes(index: Index, rows: Array, minima: Array, rate: float = 0.0) -> Lifetimes:
    """Each itemset's longest lifetime, given each position's minimum count, at least `rate` a basket."""
    integers = (np.empty(len(rows), np.int64) for _ in range(4))
    out = Lifetimes(*integers, np.empty(len(rows)))  # type: ignore[call-arg]
    workers.run(_lifetimes, len(index.tids.values), index.tids, np.ascontiguousarray(rows), minima, rate, out)
    return out


def rarest(lengths: Array, rows: Array) -> Array:
    """The length of each itemset's shortest list, which bounds its occurrences."""
    # Members beyond `lengths` have come since, and occur nowhere; the padding must never be the least.
    table = np.concatenate([lengths, [0, np.iinfo(np.int64).max]])
    shortest: Array = table[np.minimum(rows, len(lengths))].min(axis=1, initial=table[-1])
    return shortest


def newest_first(groups: Array, firsts: Array) -> Ragged:
    """A row of queries for each group, from the latest first position back, so that one pass serves all."""
    order = np.argsort(groups.astype(np.int64) * (firsts.max(initial=0) + 1) - firsts, kind="stable")
    return Ragged(offsets_of(np.bincount(groups)), order)


def histograms(index: Index, rows: Array, since: Array, unit: int, distinct_degrees: int) -> csr_array:
    """For each itemset, how many baskets at or after its time hold it to each degree from 0 to `unit`.

    Equal itemsets that stand together share one pass.
    """
    rows, firsts = np.ascontiguousarray(rows), np.searchsorted(index.times, since)
    groups = newest_first(offsets_of((rows[1:] != rows[:-1]).any(axis=1))[: len(rows)], firsts)
    offsets = offsets_of(np.minimum(rarest(index.tids.lengths, rows), distinct_degrees))
    out = np.zeros(offsets[-1], np.int64), np.zeros(offsets[-1], np.int32), offsets
    workers.run(_histograms, len(index.tids.values), index.tids, len(index), rows, firsts, groups, unit, out)
    matrix = csr_array(out, shape=(len(rows), unit + 1))
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix


@lean_kernel
def intersect(lists: Ragged, row: Array, first: int, positions: Array, degrees: Array) -> int:
    """Write where an itemset occurs from position `first` on, with its degrees. Returns how many."""
    offsets, values, weights = lists
    lead = row[0]
    for member in row:
        if member >= len(offsets) - 1:
            return 0
        if member >= 0 and offsets[member + 1] - offsets[member] < offsets[lead + 1] - offsets[lead]:
            lead = member
    low, stop = offsets[lead], offsets[lead + 1]
    high = stop if first else low
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < first else (low, middle)
    found = stop - low
    for i in range(found):
        positions[i], degrees[i] = values[np.uint64(low + i)], weights[np.uint64(low + i)]
    for member in row:
        if member < 0 or member == lead or found == 0:
            continue
        at, stop, kept = offsets[member], offsets[member + 1], 0
        # Leaps of the two lists' ratio, then halving without branches: good for like and unlike lengths.
        leap = 1
        while 2 * leap * (offsets[lead + 1] - offsets[lead]) <= stop - at:
            leap *= 2
        for i in range(found):
            position = positions[i]
            while at + leap <= stop and values[np.uint64(at + leap - 1)] < position:
                at += leap
            step = leap >> 1
            while step:
                at += step * (values[np.uint64(min(at + step, stop) - 1)] < position)
                step >>= 1
            if at >= stop:
                break
            positions[np.uint64(kept)] = position
            degrees[np.uint64(kept)] = min(degrees[i], weights[np.uint64(at)])
            kept += values[np.uint64(at)] == position
        found = kept
    return found  # type: ignore[no-any-return]


@kernel
def _lifetimes(
    lists: Ragged, rows: Array, minima: Array, rate: float, out: Lifetimes, stride: Stride
) -> None:
    positions, degrees = np.empty(len(minima), np.int32), np.empty(len(minima), np.uint16)
    for i in range(stride[0], len(rows), stride[1]):
        found = intersect(lists, rows[i], np.int64(0), positions, degrees)  # type: ignore[arg-type]
        total = np.int64(degrees[:found].sum())
        start, rest, gap = -1, total, np.inf
        for j in range(found):
            position = positions[j]
            if rest >= minima[position]:
                start = position
                break
            # Two lower bounds on the unrounded minimum: the second is tight unless times are equal.
            gap = min(gap, max(minima[position] - 1.0, rate * (len(minima) - position)) - rest)
            rest -= degrees[j]
        out.total[i], out.start[i], out.since_start[i], out.gap[i] = total, start, rest, gap
        out.last[i] = positions[found - 1] if found else -1


@kernel
def _histograms(
    lists: Ragged, size: int, rows: Array, firsts: Array, groups: Ragged, unit: int, out: Any, stride: Stride
) -> None:
    """Sweep each itemset's occurrences from the newest back, noting the counts at each start asked for."""
    (bounds, order, _), (out_counts, out_degrees, offsets) = groups, out
    positions, degrees = np.empty(size, np.int32), np.empty(size, np.uint16)
    counts, seen = np.zeros(unit + 1, np.int64), np.empty(unit + 1, np.int32)
    for group in range(stride[0], len(bounds) - 1, stride[1]):
        oldest = order[bounds[group + 1] - 1]
        left, met = intersect(lists, rows[oldest], firsts[oldest], positions, degrees), 0
        for query in order[bounds[group] : bounds[group + 1]]:
            first = firsts[query]
            while left and positions[np.uint64(left - 1)] >= first:
                left -= 1
                degree = degrees[np.uint64(left)]
                if counts[degree] == 0:
                    seen[met] = degree
                    met += 1
                counts[degree] += 1
            for i in range(met):
                out_degrees[offsets[query] + i], out_counts[offsets[query] + i] = seen[i], counts[seen[i]]
        for i in range(met):
            counts[seen[i]] = 0
