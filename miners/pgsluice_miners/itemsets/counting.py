"""Counting given itemsets by intersecting their members' tid lists, as Eclat does (Zaki, 2000).

An itemset costs about a binary search for each member and each basket of its shortest list.

>>> index = Index(np.arange(3), Ragged.of_lists([[0, 1, 2], [0, 2]]).crisp())
>>> lifetimes(index, np.array([[0, -1], [0, 1]], np.int32), np.array([3, 2, 1])).start.tolist()
[0, 2]
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.baskets.index import Index, Values
from pgsluice_miners.core import Array, Ragged, Stride, inlined, kernel, lean_kernel, offsets_of, workers
from pgsluice_miners.counts.results import ALWAYS


class Lifetimes(NamedTuple):
    """One entry for each itemset."""

    total: Array  # its count in all baskets
    start: Array  # the earliest position from which it reaches its minimum count; -1 if there is none
    since_start: Array  # its count from there on
    last: Array  # the position where it last occurs; -1 if it never does


def lifetimes(index: Index, rows: Array, minima: Array) -> Lifetimes:
    """Each itemset's longest lifetime, given each position's minimum count."""
    out = Lifetimes(*np.empty((4, len(rows)), np.int64))
    # A single member's list is only read through.
    size = len(index.tids.values) // (16 if rows.shape[1] == 1 else 1)
    workers.run(_lifetimes, size, index.tids, np.ascontiguousarray(rows), minima, out)
    return out


def totals(index: Index, rows: Array) -> tuple[Array, Array, Array]:
    """Each itemset's count, and the times when it first and last occurs, or ALWAYS."""
    seen = lifetimes(index, rows, np.zeros(len(index), np.int64))
    if len(index) == 0:
        return seen.total, np.full(len(rows), ALWAYS), np.full(len(rows), ALWAYS)
    first, last = (np.where(at < 0, ALWAYS, index.times[at]) for at in (seen.start, seen.last))
    return seen.total, first, last


def values(index: Index, rows: Array, spans: Array, describes: Array) -> csr_array:
    """The value of each itemset's members, in the baskets that hold it from one time up to another.

    A member that `describes` its basket has all of its value, so it counts only where there is no other.
    """
    counted = np.where(np.append(describes, True)[rows], -1, rows)
    counted[:, 0] = np.where((counted < 0).all(axis=1), rows[:, 0], counted[:, 0])
    out, queries = np.zeros((len(rows), 2), np.int64), (np.ascontiguousarray(rows), counted)
    bounds = np.searchsorted(index.times, spans)
    workers.run(_values, len(index.tids.values), index.tids, index.values, queries, bounds, out)
    return csr_array(out)


def values_together(index: Index, rows: Array, groups: Array) -> Array:
    """By group of itemsets, the value of the lines that count toward any of them. Groups rise from 0."""
    assert index.values
    out = np.zeros((groups.max(initial=-1) + 1, 2), np.int64)
    _values_together(index.tids, index.values, np.ascontiguousarray(rows), groups, out)
    return out


@kernel
def rarest(lengths: Array, rows: Array) -> Array:
    """The length of each itemset's shortest list, which bounds its occurrences."""
    shortest = np.full(len(rows), np.iinfo(np.int64).max)
    for i in range(len(rows)):
        for member in rows[i]:
            # Members beyond `lengths` have come since, and occur nowhere.
            if member >= 0:
                shortest[i] = min(shortest[i], lengths[member] if member < len(lengths) else 0)
    return shortest


def newest_first(groups: Array, firsts: Array) -> Ragged:
    """A row of queries for each group, from the latest first position back, so that one pass serves all."""
    order = np.argsort(groups.astype(np.int64) * (firsts.max(initial=0) + 1) - firsts, kind="stable")
    return Ragged(offsets_of(np.bincount(groups)), order)


def histograms(index: Index, rows: Array, spans: Array, unit: int) -> csr_array:
    """For each itemset, how many baskets from one time up to another hold it to each degree from 0 to `unit`.

    Equal itemsets with one end that stand together share one pass.
    """
    rows, bounds = np.ascontiguousarray(rows), np.searchsorted(index.times, spans)
    is_new = (rows[1:] != rows[:-1]).any(axis=1) | (bounds[1:, 1] != bounds[:-1, 1])
    groups = newest_first(offsets_of(is_new)[: len(rows)], bounds[:, 0])
    offsets = offsets_of(np.minimum(rarest(index.tids.lengths, rows), index.distinct_degrees))
    out = np.zeros(offsets[-1], np.int64), np.zeros(offsets[-1], np.int32), offsets
    workers.run(_histograms, len(index.tids.values), index.tids, len(index), rows, bounds, groups, unit, out)
    matrix = csr_array(out, shape=(len(rows), unit + 1))
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix


@lean_kernel
def _first_from(values: Array, low: int, high: int, position: int) -> int:
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[np.uint64(middle)] < position else (low, middle)
    return low


@lean_kernel
def _between(lists: Ragged, row: Array, first: int, end: int, positions: Array, degrees: Array) -> int:
    """Write where an itemset occurs from position `first` up to `end`, with its degrees. Returns how many."""
    offsets, values, weights = lists
    lead = row[0]
    for member in row:
        if member >= len(offsets) - 1:
            return 0
        if member >= 0 and offsets[member + 1] - offsets[member] < offsets[lead + 1] - offsets[lead]:
            lead = member
    low, stop = offsets[lead], offsets[lead + 1]
    low = _first_from(values, low, stop, first) if first else low
    found = (_first_from(values, low, stop, end) if low < stop and end <= values[stop - 1] else stop) - low
    for i in range(found):
        positions[i], degrees[i] = values[np.uint64(low + i)], weights[np.uint64(low + i)]
    for member in row:
        if member < 0 or member == lead or found == 0:
            continue
        at, stop = offsets[member], offsets[member + 1]
        at = _first_from(values, at, stop, first) if first else at
        found = keep_listed(values[at:stop], weights[at:stop], positions[:found], degrees)
    return found


@inlined
def keep_listed(held: Array, weights: Array, positions: Array, degrees: Array) -> int:
    """Move to the front the positions that a tid list has, and return how many. It may have no degrees."""
    # Leaps of the two lists' ratio, then halving without branches: good for like and unlike lengths.
    at, stop, kept, leap = 0, len(held), 0, 1
    while 2 * leap * max(len(positions), 1) <= stop:
        leap *= 2
    for i in range(len(positions)):
        position = positions[i]
        while at + leap <= stop and held[np.uint64(at + leap - 1)] < position:
            at += leap
        step = leap >> 1
        while step:
            at += step * (held[np.uint64(min(at + step, stop) - 1)] < position)
            step >>= 1
        if at >= stop:
            break
        positions[np.uint64(kept)] = position
        degrees[np.uint64(kept)] = min(degrees[i], weights[np.uint64(at)]) if len(weights) else degrees[i]
        kept += held[np.uint64(at)] == position
    return kept


@kernel
def _lifetimes(lists: Ragged, rows: Array, minima: Array, out: Lifetimes, stride: Stride) -> None:
    positions, degrees = np.empty(len(minima), np.int32), np.empty(len(minima), np.uint16)
    offsets = lists.offsets
    for i in range(stride[0], len(rows), stride[1]):
        # In a few changed baskets, most itemsets lack a member altogether.
        is_possible = True
        for column in range(rows.shape[1]):
            member = rows[i, column]
            is_possible &= member < 0 or (member < len(offsets) - 1 and offsets[member + 1] > offsets[member])
        found = _between(lists, rows[i], np.int64(0), len(minima), positions, degrees) if is_possible else 0  # type: ignore[arg-type]
        total = 0
        for j in range(found):
            total += degrees[j]
        start, rest = -1, total
        for j in range(found):
            if rest >= minima[positions[j]]:
                start = positions[j]
                break
            rest -= degrees[j]
        out.total[i], out.start[i], out.since_start[i] = total, start, rest
        out.last[i] = positions[found - 1] if found else -1


@kernel
def _values(lists: Ragged, held: Values, queries: Any, bounds: Array, out: Array, stride: Stride) -> None:
    rows, counted = queries
    positions, degrees = np.empty(len(held.starts), np.int32), np.empty(len(held.starts), np.uint16)
    for i in range(stride[0], len(rows), stride[1]):
        for position in positions[: _between(lists, rows[i], bounds[i, 0], bounds[i, 1], positions, degrees)]:
            for entry in range(held.starts[position], held.starts[position] + held.sizes[position]):
                for column in range(counted.shape[1]):
                    if held.members[entry] == counted[i, column]:
                        out[i, 0] += held.values[entry, 0]
                        out[i, 1] += held.values[entry, 1]


@kernel
def _values_together(lists: Ragged, held: Values, rows: Array, groups: Array, out: Array) -> None:
    positions, degrees = np.empty(len(held.starts), np.int32), np.empty(len(held.starts), np.uint16)
    counted_for = np.full(len(held.members), -1, np.int32)
    for i, group in enumerate(groups):
        found = _between(lists, rows[i], np.int64(0), len(positions), positions, degrees)  # type: ignore[arg-type]
        for position in positions[:found]:
            for entry in range(held.starts[position], held.starts[position] + held.sizes[position]):
                for column in range(rows.shape[1]):
                    if held.members[entry] == rows[i, column] and counted_for[entry] != group:
                        counted_for[entry] = group
                        out[group, 0] += held.values[entry, 0]
                        out[group, 1] += held.values[entry, 1]


@kernel
def _histograms(
    lists: Ragged, size: int, rows: Array, spans: Array, groups: Ragged, unit: int, out: Any, stride: Stride
) -> None:
    """Sweep each itemset's occurrences from the newest back, noting the counts at each start asked for."""
    (bounds, order, _), (out_counts, out_degrees, offsets) = groups, out
    positions, degrees = np.empty(size, np.int32), np.empty(size, np.uint16)
    counts, seen = np.zeros(unit + 1, np.int64), np.empty(unit + 1, np.int32)
    for group in range(stride[0], len(bounds) - 1, stride[1]):
        oldest = order[bounds[group + 1] - 1]
        left, met = _between(lists, rows[oldest], spans[oldest, 0], spans[oldest, 1], positions, degrees), 0
        for query in order[bounds[group] : bounds[group + 1]]:
            first = spans[query, 0]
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
