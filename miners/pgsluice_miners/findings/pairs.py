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
from math import log
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from pgsluice_miners.core import Array, Ragged, Stride, inlined, kernel, lean_kernel, workers
from pgsluice_miners.core.arrays import batches, commonest_first, narrowed
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.counts.pairs import LARGEST_BASKET, count_row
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

    baskets: Ragged
    tids: Ragged
    strata: Array  # by basket
    end: int  # after the last of the members
    least: int  # baskets that a pair must share


class PairSearch:
    """Among these members, which are all items or all terms. Searches give pairs with the best first."""

    def __init__(self, counts: Counts, members: Array, least: int, allowed: Allowed) -> None:
        self._counts, self._least, self._allowed = counts, least, allowed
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
        self._by_time: _Rows | None = None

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
        return self._search(_together, Strata(), allowed, margins, total, confidence * (1 - 1e-9), level / 2)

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
        return self._search(_stepping, strata, None, sums, not strata.by_segment, level - _SLACK)

    def _by_stratum(self, members: Array, strata: Strata) -> csr_array:
        width = len(self._counts.counter.segment_counts) if strata.by_segment else max(strata.shape)
        parts = np.array_split(members, len(members) * width // MOST_CELLS + 1)
        counts = [csr_array(self._counts.count(part[:, None], strata=strata)) for part in parts]
        table: csr_array = vstack(counts, format="csr")
        return table

    def _search(self, scan: Any, strata: Strata, allowed: Allowed | None, *arguments: object) -> Array:
        """`scan` fills a buffer with rows of two members and a score, and says at which member it stopped."""
        found = [np.zeros((0, 3))]

        def task(rows: _Rows, member: int, stride: Stride) -> None:
            best, out = found[0], np.empty((2 * MOST_PAIRS + rows.end, 3))
            member += stride[0]
            while member < rows.end:
                used, member = scan(rows, *arguments, member, stride[1], out)
                pairs = self._members[out[:used, :2].astype(np.int64)]
                is_wanted = self._allowed(pairs) & (allowed is None or allowed(pairs))
                best = _best(np.vstack([best, out[:used][is_wanted]]))
            found.append(best)

        for first, rows in self._rows(strata):
            workers.run(task, len(rows.tids.values), rows, first)
        pairs: Array = self._members[_best(np.vstack(found))[:, :2].astype(np.int64)]
        return pairs

    def _rows(self, strata: Strata) -> Iterator[tuple[int, _Rows]]:
        usual_size = int(self._held.sum()) // max(self._counts.baskets, 1) + 1
        parts = batches(self._held * usual_size * (self._counts.counter.parts > 1), MOST_FETCHED)
        for part in parts if len(self._members) > 1 else ():
            if strata.by_segment:
                self._by_time = None
                yield part.start, self._fetched(part, by_segment=True)
                continue
            rows = self._by_time or self._fetched(part, by_segment=False)
            self._by_time = rows if len(parts) == 1 else None
            yield part.start, rows._replace(strata=np.searchsorted(strata.periods, rows.strata, "right"))

    def _fetched(self, part: slice, by_segment: bool) -> _Rows:
        """Its strata are the segments, or else the times."""
        held = self._counts.counter.holders(self._members[: part.stop], part.start)
        strata = held.segments.astype(np.int64) if by_segment else held.times
        order = np.argsort(strata, kind="stable")
        order = order[held.sizes[order] < self._too_large]
        baskets = Ragged(held.members.offsets, narrowed(held.members.values))
        del held  # before as much again is made
        tids = baskets.transposed(part.stop, order)
        if (order != np.arange(len(order))).any():
            tids = Ragged(tids.offsets, order.astype(np.int32)[tids.values])
        return _Rows(baskets, tids, strata, int(part.stop), self._least)


def _best(found: Array) -> Array:
    """Ties go by the members, so the choice doesn't depend on how the work was split."""
    if len(found) > MOST_PAIRS:
        found = found[found[:, 2] >= np.partition(found[:, 2], -MOST_PAIRS)[-MOST_PAIRS]]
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
    rows: _Rows, margins: Any, total: int, confidence: float, least: float, first: int, step: int, out: Array
) -> tuple[int, int]:
    """`margins` has each member's baskets, their due share by room, and their classes of size."""
    held, shares, by_size, weights = margins
    row, seen, used = np.zeros(rows.end, np.int32), np.empty(rows.end + 1, np.uint32), 0
    for one in range(first, rows.end, step):
        if used + one > len(out):
            return used, one
        rates, group = by_size[one] * weights, float(held[one])
        for other in seen[: count_row(rows.baskets, rows.tids, one, row, seen, one)]:
            count, hits, row[other] = float(row[other]), float(held[other]), 0
            pooled = group * hits / total
            if count < max(rows.least, confidence * group, pooled):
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
    return used, rows.end


@kernel
def _stepping(
    rows: _Rows, sums: Any, is_timed: bool, least: float, first: int, step: int, out: Array
) -> tuple[int, int]:
    """`sums` has each member's strata, and running totals of its baskets in those.

    In time, the inside of a split is all periods up to one. Else it is one segment.
    """
    (baskets, tids, strata, width, _), (starts, known, totals) = rows, sums
    row, inside, seen = np.zeros(width, np.int32), np.zeros(width, np.int32), np.empty(width + 1, np.uint32)
    counts, best, used = np.empty(width), np.empty(width), 0
    span = Ragged(np.zeros(2, np.int64), tids.values, tids.degrees)
    for one in range(first, width, step):
        if used + one > len(out):
            return used, one
        size, twin, start, end = 0, width, tids.offsets[one], tids.offsets[one + 1]
        for other in seen[: count_row(baskets, tids, one, row, seen, one)]:
            count, row[other] = row[other], 0
            if count >= rows.least:
                seen[size], counts[size], best[size], inside[other] = other, count, least, 0
                size += 1
                if count >= INSEPARABLE * (totals[starts[other + 1]] - totals[starts[other]]):
                    twin = min(twin, int(other))
        total, at = float(end - start), start
        while at < end and size:
            span.offsets[0], stratum = at, strata[tids.values[at]]
            while at < end and strata[tids.values[at]] == stratum:
                at += 1
            span.offsets[1] = at
            count_row(baskets, span, 0, inside, None, one)
            group = float(at - (start if is_timed else span.offsets[0]))
            share = group / total
            for i in range(size):
                other, hits = seen[i], counts[i]
                count = float(inside[other])
                inside[other] *= is_timed
                # Pearson's test, with no division: nearly every pair ends here.
                spread = hits * (total - hits) * share * (1 - share)
                if (count - hits * share) ** 2 * total <= best[i] * spread:
                    continue
                low, high = starts[other], starts[other + 1]
                place = low + np.searchsorted(known[low:high], stratum, "right")
                before = low if is_timed else place - (place > low and known[place - 1] == stratum)
                its_group, its_total = totals[place] - totals[before], totals[high] - totals[low]
                its_mean = hits * its_group / its_total
                if (count - hits * share) * (count - its_mean) <= 0:
                    continue
                if _pearson(count, its_mean, its_group, hits, its_total) > best[i]:
                    score = _score(count, hits * share, group, hits, total)
                    if score > best[i]:
                        its_score = _score(count, its_mean, its_group, hits, its_total)
                        best[i] = max(best[i], min(score, its_score))
        for i in range(size):
            # One twin is enough to tell a pair that stands alone from a part of a kit.
            if seen[i] == twin:
                best[i] = np.inf
            if best[i] > least:
                out[used, 0], out[used, 1], out[used, 2] = one, seen[i], best[i]
                used += 1
    return used, width
