"""Rules between two patterns against their simpler rules, over all graphs.

Those tests ask for the same counts over and over, so every two patterns are counted once, into a triangle of
four bytes a pair. That costs the sum, over all graphs, of the square of their patterns.

>>> pairs = Pairs(Ragged.of_lists([range(12), range(10)]), Ragged.of_lists([[-1], [-1]]), 24)
>>> pairs.together(np.array([[1, 0]])).tolist(), np.exp(pairs.weakest(np.array([[1, 0]]))).round(3).tolist()
([10], [0.001])
"""

from typing import Any

import numpy as np
from scipy import special

from pgsluice_miners.core import Array, Ragged, Stride, inlined, lean_kernel, offsets_of, workers
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.core.bits import prefetch
from pgsluice_miners.graphs.sets import crossed
from pgsluice_miners.stats.contrast import Contrast, log_chance

# Tests that are held at once.
_BATCH = 100_000
# Logarithms of factorials are large, and their differences are rounded by less than this.
_ROUNDING = 1e-4


class Pairs:
    """Patterns go by their places in `covers`. A rule is a row of two: its left side and its right."""

    def __init__(self, covers: Ragged, simpler: Ragged, graphs: int) -> None:
        """The commonest come first. `simpler` has those that are more general than each, and −1 for none."""
        self._simpler, self._graphs = simpler, graphs
        self._counts = np.zeros((covers.height + 1) * (covers.height + 2) // 2, np.int32)
        self._counts[0] = graphs
        holders = covers.transposed(graphs)
        given = covers, holders.offsets, holders.values.astype(np.uint16), self._counts
        workers.run(_count, len(covers.values), *given, each=4)

    def together(self, rules: Array) -> Array:
        counts: Array = self._counts[_cell.py_func(*rules.T)]  # type: ignore[attr-defined]
        return counts

    def promising(self, needed: Array, may_follow: Array, lengths: Array, levels: Array) -> Array:
        """All rules whose tests may reach the level for the sum of their sides' `lengths`. Most will.

        Two patterns give one rule, from the rarer unless only that `may_follow`. It needs the count that its
        left side has in `needed`.
        """
        marks = np.zeros(len(self._counts), np.bool_)
        tests = (
            needed,
            may_follow,
            lengths,
            levels + _ROUNDING,
            special.gammaln(np.arange(self._graphs + 1) + 1),
        )
        workers.run(_sift, len(marks), self._counts, self._simpler, tests, marks, each=4)
        cells, starts = np.flatnonzero(marks), offsets_of(np.arange(len(needed) + 1) + 1)
        rarer = np.searchsorted(starts, cells, "right") - 1
        rules = np.column_stack([rarer, cells - starts[rarer]]) - 1
        return np.where(may_follow[rules[:, 1:]], rules, rules[:, ::-1])

    def weakest(self, rules: Array) -> Array:
        """For each rule, the highest log p-value against chance and against any simpler rule."""

        def task(part: slice) -> Array:
            left, right = rules[part].T
            starts, simple_left, simple_right = crossed(self._simpler.take(left), self._simpler.take(right))
            left, right = left.repeat(np.diff(starts)), right.repeat(np.diff(starts))
            table = (left, right), (left, simple_right), (simple_left, right), (simple_left, simple_right)
            counts = (self.together(np.column_stack(pair))[:, None].astype(float) for pair in table)
            logs: Array = np.maximum.reduceat(log_chance(Contrast(*counts)), starts[:-1])
            return logs

        return np.concatenate(workers.map(task, batches(self._simpler.lengths[rules].prod(axis=1), _BATCH)))


@inlined
def _cell(one: Any, other: Any) -> Any:
    """Where two patterns' count stands. Row and column 0 are for −1."""
    row = np.maximum(one, other) + 1
    return (row * (row + 1) >> 1) + np.minimum(one, other) + 1


@lean_kernel
def _count(covers: Ragged, starts: Array, holders: Array, counts: Array, stride: Stride) -> None:
    """A graph's `holders` are its patterns, in rising order."""
    offsets, graphs, _ = covers
    for pattern in range(stride[0], len(offsets) - 1, stride[1]):
        first, end = offsets[pattern], offsets[pattern + 1]
        counts[_cell(pattern, -1)] = counts[_cell(pattern, pattern)] = end - first
        row = counts[_cell(pattern, 0) :]
        for place in range(first, end):
            prefetch(starts, graphs[min(place + 8, end - 1)])
            for line in range(4):
                prefetch(holders, starts[graphs[min(place + 4, end - 1)]] + 32 * line)
            holder = np.uint64(starts[graphs[place]])
            while holders[holder] < pattern:
                row[holders[holder]] += 1
                holder += np.uint64(1)


@inlined
def _may_pass(count: int, group: int, hits: int, total: int, level: float, factorials: Array) -> bool:
    """No p-value of a `Contrast` is below the chance of just its count, which takes no logarithm to find."""
    ways = factorials[group] + factorials[total - group] + factorials[hits] + factorials[total - hits]
    ways -= factorials[count] + factorials[group - count] + factorials[hits - count]
    chance: float = ways - factorials[total - group - hits + count] - factorials[total]
    return (count * total > group * hits) & (chance <= level)


@lean_kernel
def _sift(counts: Array, simpler: Ragged, tests: Any, marks: Array, stride: Stride) -> None:
    (starts, parts, _), (needed, may_follow, lengths, levels, factorials) = simpler, tests
    for rarer in range(stride[0], len(needed), stride[1]):
        row = _cell(rarer, 0)
        for commoner in range(rarer):
            count = counts[row + commoner]
            left, right = (rarer, commoner) if may_follow[commoner] else (commoner, rarer)
            if count < needed[left] or not may_follow[right]:
                continue
            level = levels[lengths[left] + lengths[right]]
            passes = _may_pass(
                count, counts[row - 1], counts[_cell(commoner, -1)], counts[0], level, factorials
            )
            for one in parts[starts[rarer] : starts[rarer + 1]]:
                for other in parts[starts[commoner] : starts[commoner + 1]]:
                    if not passes:
                        break
                    group, hits = counts[_cell(rarer, other)], counts[_cell(one, commoner)]
                    passes = _may_pass(count, group, hits, counts[_cell(one, other)], level, factorials)
                if not passes:
                    break
            marks[row + commoner] = passes
