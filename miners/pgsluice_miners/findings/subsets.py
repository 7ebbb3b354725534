"""Testing many candidates against each of their subsets: up to 2ⁿ − 1 tests for one of n members."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, combinations
from typing import TypeVar

import numpy as np

from pgsluice_miners.core import Array, Strings, distinct, sort_rows
from pgsluice_miners.stats.ranking import MOST_SHOWN

T = TypeVar("T")

# Counts by stratum are wide, so they are taken for this many candidates at a time.
_BATCH = 2048
# With this many to choose from, weaker candidates would hardly be shown.
_ENOUGH = 3 * MOST_SHOWN // 2


class Evidence:
    """Each candidate's weakest test so far, and the level that all its tests must reach. Both are logs."""

    def __init__(self, log_alphas: Array) -> None:
        self.log_alphas, self.logs = log_alphas, np.full(len(log_alphas), -np.inf)

    @property
    def strength(self) -> Array:
        margins: Array = self.log_alphas - self.logs
        return margins

    def move_level(self, log_alpha: float) -> None:
        """For the tests from now on. Each candidate keeps its strength."""
        self.log_alphas, self.logs = np.full(len(self.logs), log_alpha), log_alpha - self.strength

    def note(self, at: Array, logs: Array) -> Array:
        """Take in one test of the candidates `at`. Returns those that still pass."""
        self.logs[at] = np.maximum(self.logs[at], logs)
        passing: Array = at[self.logs[at] <= self.log_alphas[at]]
        return passing

    def sift(
        self, at: Array, shapes: Array, cases: Callable[[int], Iterable[T]], test: Callable[[Array, T], Array]
    ) -> Array:
        """Those of `at` that pass `test` in all the `cases` of their shapes, such as each of their subsets.

        A candidate is dropped as soon as it fails, so few long ones are tested in full.
        """
        for shape in np.unique(shapes[at]).tolist():
            alive = at[shapes[at] == shape]
            for case in cases(shape):
                if len(alive := self.note(alive, test(alive, case))) == 0:
                    break
        return self.note(at, self.logs[at])

    def best_first(self, at: Array, passing: Callable[[Array], Array], factors: Array | int = 1) -> Array:
        """Those that `passing` keeps, from the strongest on."""
        return first_passing(at[np.argsort(-(self.strength * factors)[at], kind="stable")], passing)


def first_passing(ordered: Array, passing: Callable[[Array], Array]) -> Array:
    """Those that `passing` keeps, batch by batch, until more than can be shown."""
    kept = ordered[:0]
    for first in range(0, len(ordered), _BATCH):
        kept = np.append(kept, passing(ordered[first : first + _BATCH]))
        if len(kept) >= _ENOUGH:
            break
    return kept


def proper_subsets(columns: Sequence[int]) -> Iterator[list[int]]:
    """The empty one, which is cheapest to test, and then the longest, which reject the most.

    >>> list(proper_subsets([0, 1]))
    [[], [0], [1]]
    """
    sizes = [0, *range(len(columns) - 1, 0, -1)]
    return map(list, chain.from_iterable(combinations(columns, size) for size in sizes))


def in_order(rows: Array) -> Array:
    """The distinct itemsets, sorted. The order in which patterns were found must not settle ties."""
    rows = sort_rows(rows)
    rows = rows[distinct(Strings.of_rows(rows))[0]]
    return rows[np.lexsort(rows.T[::-1])]


def first_of_each(rows: Array) -> Array:
    """Where each distinct itemset first stands, in rising order."""
    # They are numbered as they first come.
    numbers = distinct(Strings.of_rows(sort_rows(rows)))[1]
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
