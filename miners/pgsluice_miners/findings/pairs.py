"""The search among all pairs of members, frequent or not, for those that could pass the tests of findings.

A shop has millions of pairs, and a full test takes microseconds. So each pair is first scored by the
log-likelihood ratio of a 2 × 2 table that the full tests include, and only the best are kept.

Members are numbered from the commonest down, and one member's pairs with all commoner ones are counted at a
time. A search costs the sum of the squares of the baskets' sizes, and memory in step with the lines.

>>> from pgsluice_miners.api import lines_of, mine_lines
>>> miner, results = mine_lines(lines_of([["tea", "milk"], ["jam", "rye"], ["jam"]] * 30), min_support=1)
>>> counted = miner.counted(results)
>>> counted.names[counted.counts.item_pairs.going_together(0.1, 5.0)].tolist()
[['tea', 'milk'], ['rye', 'jam']]
"""

from collections.abc import Callable, Iterator
from math import ceil, log
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from pgsluice_miners.core import Array, Stride, inlined, kernel, lean_kernel, workers
from pgsluice_miners.core.arrays import batches, commonest_first
from pgsluice_miners.counts.counter import BasketCounter, Holders, Strata
from pgsluice_miners.counts.holdings import Holdings, count_row, gather, row_for
from pgsluice_miners.counts.pairs import LARGEST_BASKET
from pgsluice_miners.findings.counts import EMPTY, MOST_CELLS, Counts
from pgsluice_miners.stats.contrast import room_ratio, share_by_room

# The pairs that one search passes on to the full tests. Of those, at most 1,000 are shown.
MOST_PAIRS = 20_000
# Two things are one if this share of the baskets of each holds both.
INSEPARABLE = 0.9
# Members of baskets that are fetched from several shards at once.
MOST_FETCHED = 8_000_000
_SIZES_PER_DOUBLING = 4
# A test's −log p exceeds its table's log-likelihood ratio by less than this.
_SLACK = 4

# For a matrix of pairs of members: which of them are looked for.
Allowed = Callable[[Array], Array]


class _Rows(NamedTuple):
    """Some members, with all their baskets. Those are in order of stratum."""

    held: Holdings
    ends: Array  # by stratum: after its last basket
    least: int  # baskets that a pair must share


class PairSearch:
    """Among these members, which are all items or all terms. Searches give pairs with the best first."""

    def __init__(
        self, counts: Counts, counter: BasketCounter, members: Array, least: int, allowed: Allowed
    ) -> None:
        self._counts, self._counter, self._least, self._allowed = counts, counter, least, allowed
        sizes, means = counts.size_classes(_SIZES_PER_DOUBLING)
        baskets = counts.count(EMPTY, strata=sizes)[0]
        # A stocktake of 100,000 items would take minutes, and the tests for size give it no weight anyway.
        median = means[np.searchsorted(baskets.cumsum(), counts.baskets / 2)]
        classes = 1 + int(np.searchsorted(sizes.sizes, max(LARGEST_BASKET, 4 * median), "right"))
        self._too_large = (*sizes.sizes, np.inf)[classes - 1]
        by_size = self._by_stratum(members, sizes)[:, :classes].astype(np.float32)
        held = by_size.astype(np.int64).sum(axis=1)
        order = commonest_first(held)[: np.count_nonzero(held >= least)]
        self._members, self._held, self._by_size = members[order], held[order], by_size[order]
        self._size_baskets, self._mean_sizes = baskets[:classes], means[:classes]
        self._by_time: Holders | None = None

    def going_together(self, confidence: float, level: float, allowed: Allowed | None = None) -> Array:
        """Those that meet more often than their baskets' sizes explain, with −log p near `level` or above."""
        by_size, held, total = self._by_size.toarray(), self._held, int(self._size_baskets.sum())
        lines = by_size @ self._mean_sizes
        ratio = room_ratio(lines - held, held, self._size_baskets @ self._mean_sizes - lines, total)
        margins = (
            held,
            share_by_room(held, total, ratio, 1),
            by_size,
            1 / np.maximum(self._size_baskets, 1).astype(np.float32),
        )
        # Within classes of size the one table is only a likeness of the test, so half of the level will do.
        return self._search(_together, Strata(), allowed, level / 2, margins, total, confidence * (1 - 1e-9))

    def stepping(self, strata: Strata, level: float) -> Array:
        """Those with a step among the baskets of each member: from a period on, or into a segment.

        Also those that hardly sell apart, whose step is their members' own.
        """
        table = self._by_stratum(self._members, strata)
        sums = (
            table.indptr.astype(np.int64),
            table.indices.astype(np.int32),
            np.append(0, table.data.cumsum()),
        )
        return self._search(_stepping, strata, None, level - _SLACK, sums, not strata.by_segment)

    def let_go(self) -> None:
        """Of the baskets. Another search fetches them again."""
        self._by_time = None

    def _by_stratum(self, members: Array, strata: Strata) -> csr_array:
        width = len(self._counts.counter.segment_counts) if strata.by_segment else max(strata.shape)
        parts = np.array_split(members, len(members) * width // MOST_CELLS + 1)
        counts = [csr_array(self._counts.count(part[:, None], strata=strata)) for part in parts]
        table: csr_array = vstack(counts, format="csr")
        return table

    def _search(
        self, scan: Any, strata: Strata, allowed: Allowed | None, least: float, *more: object
    ) -> Array:
        """`scan` fills a buffer with rows of two members and a score, and says at which member it stopped."""
        found = [np.zeros((0, 3))]

        def task(rows: _Rows, member: int, stride: Stride) -> None:
            nonlocal least
            best, width = found[0], len(rows.held.starts)
            member, out = member + stride[0], np.empty((MOST_PAIRS + width, 3))
            while member < width:
                used, member = scan(rows, least, *more, member, stride[1], out)
                pairs = self._members[out[:used, :2].astype(np.int64)]
                is_wanted = self._allowed(pairs) & (allowed is None or allowed(pairs))
                best = _best(np.vstack([best, out[:used][is_wanted]]))
                if len(best) >= MOST_PAIRS:
                    least = max(least, np.nextafter(best[:, 2].min(), 0))
            found.append(best)

        for first, rows in self._rows(strata):
            workers.run(task, len(rows.held.members), rows, first)
        best = _in_order(_best(np.vstack(found)))
        pairs: Array = self._members[best[:, :2].astype(np.int64)]
        return pairs

    def _rows(self, strata: Strata) -> Iterator[tuple[int, _Rows]]:
        usual_size = int(self._held.sum()) // max(self._counts.baskets, 1) + 1
        parts = batches(self._held * usual_size * (self._counts.counter.parts > 1), MOST_FETCHED)
        for part in parts if len(self._members) > 1 else ():
            found = self._by_time or self._fetched(part)
            self._by_time = found if len(parts) == 1 else None
            if strata.by_segment:
                found = found.take(np.argsort(found.segments, kind="stable"))
                ends = np.bincount(found.segments).cumsum()
            else:
                ends = np.append(
                    found.times.searchsorted(np.array(strata.periods, np.int64)), len(found.times)
                )
            yield part.start, _Rows(found.held, ends, self._least)

    def _fetched(self, part: slice) -> Holders:
        found = self._counter.holders(self._members[: part.stop], part.start)
        fits = found.sizes < self._too_large
        return found if fits.all() else found.take(np.flatnonzero(fits))


def _best(found: Array) -> Array:
    """In any order."""
    if len(found) > MOST_PAIRS:
        found = found[found[:, 2] >= np.partition(found[:, 2], -MOST_PAIRS)[-MOST_PAIRS]]
    return _in_order(found) if len(found) > 2 * MOST_PAIRS else found


def _in_order(found: Array) -> Array:
    """Ties go by the members, so the choice doesn't depend on how the work was split."""
    best: Array = found[np.lexsort((found[:, 1], found[:, 0], -found[:, 2]))[:MOST_PAIRS]]
    return best


@inlined
def _cell(count: float, mean: float) -> float:
    return count * log(count / max(mean, 1e-9)) if count > 0 else 0.0


@lean_kernel
def _score(count: float, mean: float, group: float, hits: float, total: float) -> float:
    """The log-likelihood ratio of a 2 × 2 table with this count, against one with the `mean` instead."""
    rest = total - group - hits
    both, neither = _cell(count, mean), _cell(rest + count, rest + mean)
    return both + neither + _cell(group - count, group - mean) + _cell(hits - count, hits - mean)


@lean_kernel
def _pearson(count: float, mean: float, group: float, hits: float, total: float) -> float:
    """Pearson's statistic for the same table. It is no less than the score, and takes no logarithms."""
    spread = group * hits * (total - group) * (total - hits)
    return (count - mean) ** 2 * total**3 / spread if spread > 0 else 0.0


@kernel
def _together(
    rows: _Rows, least: float, margins: Any, total: int, confidence: float, first: int, step: int, out: Array
) -> tuple[int, int]:
    """`margins` has each member's baskets, their due share by room, and their classes of size."""
    held, shares, by_size, weights = margins
    row, used = row_for(rows.held), 0
    for one in range(first, len(row.counts), step):
        if used + one > len(out):
            return used, one
        rates, group = by_size[one] * weights, float(held[one])
        for other in row.seen[
            : count_row(rows.held, one, one, max(rows.least, ceil(confidence * group)), row)
        ]:
            count, hits, row.counts[other] = float(row.counts[other]), float(held[other]), 0
            pooled = group * hits / total
            if count < pooled:
                continue
            if _pearson(count, pooled, group, hits, float(total)) < least:
                continue
            in_classes = 0.0
            for size in range(len(rates)):
                in_classes += rates[size] * by_size[other, size]
            # A pair must beat chance, and one of the two tests for size.
            mean = max(pooled, min(in_classes, hits * shares[one], group * shares[other]))
            score = _score(count, mean, group, hits, float(total)) if count > mean else 0.0
            if score >= least:
                out[used, 0], out[used, 1], out[used, 2] = one, other, score
                used += 1
    return used, len(row.counts)


@kernel
def _stepping(
    rows: _Rows, least: float, sums: Any, is_timed: bool, first: int, step: int, out: Array
) -> tuple[int, int]:
    """`sums` has each member's strata, and running totals of its baskets in those.

    In time, the inside of a split is all periods up to one. Else it is one segment.
    """
    (held, ends, _), (starts, _, totals), row, used = rows, sums, row_for(rows.held), 0
    # The next four go by the places of the others, from 1. Place 0 takes those that share too few baskets.
    places, width = row.counts, len(row.counts)
    inside, hits = np.zeros(width + 1, np.int32), np.zeros(width + 1)
    best, bounds = np.zeros(width + 1), np.zeros(width + 1)
    flags = np.zeros(width // 8 + 1, np.uint64)
    is_far = flags.view(np.uint8)
    for one in range(first, width, step):
        if used + one > len(out):
            return used, one
        seen = row.seen[: count_row(held, one, one, rows.least, row)]
        twin, start, end = width, held.starts[one], held.ends[one]
        total, size, at, stratum = float(end - start), len(seen) + 1, start, 0
        for i in range(1, size):
            other = seen[i - 1]
            hits[i], places[other], best[i], inside[i] = places[other], i, least, 0
            bounds[i] = least * hits[i] * (total - hits[i]) / total
            if hits[i] >= INSEPARABLE * (totals[starts[other + 1]] - totals[starts[other]]):
                twin = min(twin, int(other))
        while at < end and size > 1:
            while ends[stratum] <= held.holders[at]:
                stratum += 1
            before = after = at
            while after < end and held.holders[np.uint64(after)] < ends[stratum]:
                after += 1
            while at < after:
                at, count = gather(held, at, after, one, row, None)
                for place in range(count):
                    inside[np.uint32(places[np.uint32(row.gathered[place])])] += 1
            group = float(at - (start if is_timed else before))
            share = group / total
            # Pearson's test, for many pairs at once: nearly every pair ends here.
            for i in range(size):
                is_far[i] = (inside[i] - hits[i] * share) ** 2 > bounds[i] * (share * (1 - share))
            is_far[0] = False
            for word in range((size + 7) // 8):
                for i in range(8 * word, min(8 * word + 8, size) if flags[word] else 0):
                    if is_far[i]:
                        table = float(inside[i]), group, hits[i], total
                        best[i] = _step(table, sums, seen[i - 1], stratum, is_timed, best[i])
                        bounds[i] = best[i] * hits[i] * (total - hits[i]) / total
            if not is_timed:
                inside[:size] = 0
        for i in range(1, size):
            places[seen[i - 1]] = 0
            # One twin is enough to tell a pair that stands alone from a part of a kit.
            if seen[i - 1] == twin:
                best[i] = np.inf
            if best[i] > least:
                out[used, 0], out[used, 1], out[used, 2] = one, seen[i - 1], best[i]
                used += 1
    return used, width


@lean_kernel
def _step(table: Any, sums: Any, other: int, stratum: int, is_timed: bool, best: float) -> float:
    """The lower of a split's scores among the baskets of each member, unless that is below the `best`."""
    (count, group, hits, total), (starts, known, totals) = table, sums
    excess = count - hits * group / total
    # A bound on the score that takes one logarithm. Unlike Pearson's, it is close for a tiny group too.
    most = count * log(total / group) if excess > 0 else (hits - count) * log(total / (total - group))
    if most + (excess * total) ** 2 / ((total - hits) * group * (total - group)) <= best:
        return best
    score = _score(count, hits * (group / total), group, hits, total)
    if score <= best:
        return best
    low, high = starts[other], starts[other + 1]
    place = low + np.searchsorted(known[low:high], stratum, "right")
    before = low if is_timed else place - (place > low and known[place - 1] == stratum)
    its_group, its_total = totals[place] - totals[before], totals[high] - totals[low]
    its_mean = hits * its_group / its_total
    if excess * (count - its_mean) <= 0 or _pearson(count, its_mean, its_group, hits, its_total) <= best:
        return best
    return max(best, min(score, _score(count, its_mean, its_group, hits, its_total)))
