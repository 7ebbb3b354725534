"""Counts of a rule's two sides over its pattern's lifetime.

A side's *histogram* from some time on tells how many baskets hold it to each degree. Comparing two costs
their number of distinct degrees. For degrees 1, 2 and 2, 2 the overlap is 1 + 1 + 2 + 2:

>>> _overlap(np.array([0, 2, 3]), np.array([1, 2, 2], np.int32), np.array([1, 1, 2]), np.array([[0], [1]]))
array([6.])
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Strings, distinct, kernel
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.counts.results import ALWAYS, Patterns
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.sums import BUDGET, from_history
from pgsluice_miners.itemsets.counting import histograms, rarest
from pgsluice_miners.itemsets.rules import SideCounts

# `kept(history, patterns, starts, unit)` gives the histograms of some patterns, as `Sums.of` does.
Kept = Callable[[History, Array, Array, int], csr_array]


def count_sides(
    history: History,
    patterns: Patterns,
    unit: int,
    whole: Array,
    left: Array,
    right: Array,
    kept: Kept | None = None,
) -> SideCounts:
    """The counts of the patterns `left` and `right` in the lifetimes of `whole`, and their overlap.

    The overlap is the sum of the lesser degree over all pairs of baskets: n times the expected count.
    """
    sums, overlap = np.array([patterns.counts[left], patterns.counts[right]]), np.full(len(whole), np.nan)
    # Over the whole history, crisp sides have their own patterns' counts.
    unknown = np.flatnonzero((patterns.since[whole] != ALWAYS) | (unit > 1))
    if len(unknown) == 0:
        return sums[0], sums[1], overlap
    sides = np.array([left[unknown], right[unknown]])
    sizes = np.full(len(unknown), 2 * history.distinct_degrees)
    if sizes.sum() > BUDGET:
        sizes = np.minimum(rarest(history.lengths, patterns.rows)[sides], history.distinct_degrees).sum(
            axis=0
        )
    for batch in batches(sizes, BUDGET):
        part, own = unknown[batch], sides[:, batch].ravel()
        starts = np.tile(patterns.since[whole[part]], 2)
        places, numbers = distinct(Strings.of_numbers(own, starts))
        if kept:
            matrix = kept(history, own[places], starts[places], unit)
        else:
            # Equal itemsets that stand together share one pass.
            places = places[order := np.argsort(own[places], kind="stable")]
            numbers = np.argsort(order).astype(np.int32)[numbers]
            matrix = from_history(history, histograms, patterns.rows[own[places]], starts[places], unit)
        numbers = numbers.reshape(2, -1)
        sums[:, part] = (matrix @ np.arange(unit + 1))[numbers]
        if unit > 1:
            offsets, degrees = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
            overlap[part] = _overlap(offsets, degrees, matrix.data, numbers)
    return sums[0], sums[1], overlap


@kernel
def _overlap(offsets: Array, degrees: Array, counts: Array, pairs: Array) -> Array:
    """From the highest degree down, each basket pairs at its own degree with the other side's above it."""
    out = np.empty(pairs.shape[1])
    for rule in range(len(out)):
        left, right = pairs[0, rule], pairs[1, rule]
        i, j = offsets[left + 1] - 1, offsets[right + 1] - 1
        above_left = above_right = total = 0.0
        while i >= offsets[left] or j >= offsets[right]:
            if j < offsets[right] or (i >= offsets[left] and degrees[i] >= degrees[j]):
                total += degrees[i] * (counts[i] * above_right)
                above_left += counts[i]
                i -= 1
            else:
                total += degrees[j] * (counts[j] * above_left)
                above_right += counts[j]
                j -= 1
        out[rule] = total
    return out
