"""Rules: the ways to split each pattern that are confident enough (Agrawal and Srikant, 1994).

Right sides grow one member at a time. Only confident rules are grown, as moving a member to the right can
only raise the left side's count. Each split that is tried costs a count.

>>> from pgsluice_miners import mine
>>> [rule.confidence for rule in mine([["tea", "milk"], ["tea"]], min_support=0.5).rules]
[1.0, 0.5]
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings, sort_rows
from pgsluice_miners.counts.results import ALWAYS, NO_RULES, Patterns, Rules
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.options.min_count import reaches
from pgsluice_miners.options.settings import Thresholds

# Members of candidate rules looked at in one go, which bounds the memory.
_BATCH = 4_000_000

# The two sides' counts and their overlap, over the pattern's lifetime.
SideCounts = tuple[Array, Array, Array]


class Splits(NamedTuple):
    """Rules that may or may not be confident."""

    pattern: Array
    on_right: Array  # a bit for each of the pattern's columns that is on the right
    left: Array  # a pattern too

    @classmethod
    def before_any(cls, patterns: Array) -> "Splits":
        """With nothing on the right yet."""
        return cls(patterns, np.zeros(len(patterns), np.int64), patterns)

    def take(self, picks: Array | slice) -> "Splits":
        return Splits(*(column[picks] for column in self))

    def grown(self, subsets: Array, may_follow: Array) -> tuple["Splits", Array]:
        """Those with one more member on the right, and its column. `may_follow` has a row for each split."""
        movable = may_follow & (subsets[self.left, 0] >= 0)[:, None]
        if self.on_right.any():
            movable &= self.on_right[:, None] < 1 << np.arange(subsets.shape[1])
        at, column = np.nonzero(movable)
        pattern, on_right, left = self.take(at)
        # All the members that have gone to the right stood before this one.
        left = subsets[left, column - np.bitwise_count(on_right)]
        return Splits(pattern, on_right | 1 << column, left), column

    def right_sides(self, rows: Array) -> Array:
        """As an itemset matrix, given that of the patterns."""
        on_right = (self.on_right[:, None] >> np.arange(rows.shape[1]) & 1).astype(bool)
        return sort_rows(np.where(on_right, rows[self.pattern], -1))


def derive(
    patterns: Patterns,
    may_follow: Array,
    count: Callable[[Array, Array, Array], SideCounts],
    thresholds: Thresholds,
) -> Rules:
    """The rules of these patterns. `may_follow` tells for each of their members if it may stand on the right.

    Raises `TooManyResults` if rules and patterns pass `max_results`.
    """
    rows, confidence, limit = patterns.rows, thresholds.min_confidence, thresholds.max_results
    singles = np.flatnonzero((subsets := patterns.subsets)[:, 0] < 0)
    alone = np.empty(rows.max(initial=0) + 1, np.int64)
    alone[rows[singles, 0]] = singles
    known = Dictionary(Strings.of_rows(rows)) if thresholds.max_consequent > 1 else Dictionary()
    # Over the whole history, a left side's count is its own. So most splits are plainly not worth a count.
    least = np.where(patterns.since == ALWAYS, float(confidence) * (1 - 1e-9), 0)[:, None]
    may_follow = may_follow & (patterns.counts[:, None] >= least * patterns.counts.take(subsets))
    parts = [tuple(vars(NO_RULES).values())]
    total, step = len(patterns), max(_BATCH // rows.shape[1] ** 2, 1)
    growing = Splits.before_any(np.arange(len(patterns)))
    for size in range(1, min(thresholds.max_consequent, rows.shape[1] - 1) + 1):
        confident = [growing.take(slice(0))]
        for first in range(0, len(growing.left), step):
            splits = growing.take(slice(first, first + step))
            splits, column = splits.grown(subsets, may_follow.take(splits.pattern, axis=0))
            if size == 1:
                right = alone[rows[splits.pattern, column]]
            else:
                right = known.find(Strings.of_rows(splits.right_sides(rows)))
            counted = count(splits.pattern, splits.left, right)
            keep = np.flatnonzero(reaches(patterns.counts[splits.pattern], confidence, counted[0]))
            total += len(keep)
            if total > limit:
                raise TooManyResults(limit)
            confident.append(kept := splits.take(keep))
            parts.append((kept.pattern, kept.left, *(array[keep] for array in (right, *counted))))
        growing = Splits(*map(np.concatenate, zip(*confident, strict=True)))
    return Rules(*map(np.concatenate, zip(*parts, strict=True)))
