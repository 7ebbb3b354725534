"""Testing many itemsets against each of their subsets: up to 2ⁿ − 1 tests for one of n members."""

from collections.abc import Callable, Iterator
from itertools import chain, combinations

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.stats.ranking import MOST_SHOWN

# Counts by size are wide, so they are taken for this many candidates at a time.
_BATCH = 2048
# With this many to choose from, weaker candidates would hardly be shown.
_ENOUGH = 3 * MOST_SHOWN // 2

# (candidates, the members of one subset of each, their other members) → log p-values.
Test = Callable[[Array, Array, Array], Array]


def against_subsets(candidates: Array, rows: Array, test: Test, log_alphas: Array, logs: Array) -> Array:
    """The candidates that pass against every proper subset of their itemsets, the empty subset included.

    `rows`, `log_alphas` and `logs` are indexed by candidate. Each test raises `logs` to its own result, and a
    candidate is dropped as soon as that is above its `log_alphas`, so few long ones are tested in full.
    """
    lengths = (rows[candidates] >= 0).sum(axis=1)
    for length in np.unique(lengths):
        alive = candidates[lengths == length]
        for subset in proper_subsets(length):
            if len(alive := alive[logs[alive] <= log_alphas[alive]]) == 0:
                break
            members = rows[alive, :length]
            found = test(alive, members[:, subset], np.delete(members, subset, axis=1))
            logs[alive] = np.maximum(logs[alive], found)
    return candidates[logs[candidates] <= log_alphas[candidates]]


def best_first(ordered: Array, passing: Callable[[Array], Array]) -> Array:
    """The candidates that `passing` keeps, batch by batch, until there are more than can be shown."""
    kept = ordered[:0]
    for first in range(0, len(ordered), _BATCH):
        kept = np.append(kept, passing(ordered[first : first + _BATCH]))
        if len(kept) >= _ENOUGH:
            break
    return kept


def proper_subsets(length: int) -> Iterator[list[int]]:
    """Columns of each proper subset: none, which is cheapest, and then the longest, which reject the most."""
    sizes = [0, *range(length - 1, 0, -1)]
    return map(list, chain.from_iterable(combinations(range(length), size) for size in sizes))
