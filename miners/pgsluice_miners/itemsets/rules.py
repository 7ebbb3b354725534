"""Rules: the ways to split each pattern that are confident enough (Agrawal and Srikant, 1994).

Right sides grow one member at a time. Only confident rules are grown, as moving a member to the right can
only raise the left side's count. Each split that is tried costs a count.

>>> from pgsluice_miners import mine
>>> [rule.confidence for rule in mine([["tea", "milk"], ["tea"]], min_support=0.5).rules]
[1.0, 0.5]
"""

from collections.abc import Callable

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings, sort_rows
from pgsluice_miners.counts.results import Patterns, Rules
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.options.min_count import reaches
from pgsluice_miners.options.settings import Thresholds

# Members of candidate rules looked at in one go, which bounds the memory.
_BATCH = 4_000_000

# The two sides' counts and their overlap, over the pattern's lifetime.
Counted = tuple[Array, Array, Array]


def derive(
    patterns: Patterns,
    subsets: Array,
    may_follow: Array,
    count: Callable[[Array, Array, Array], Counted],
    thresholds: Thresholds,
) -> Rules:
    """The rules of these patterns. `may_follow` tells for each of their members if it may stand on the right.

    Raises `TooManyResults` if rules and patterns pass `max_results`.
    """
    rows, confidence, limit = patterns.rows, thresholds.min_confidence, thresholds.max_results
    columns, singles = np.arange(rows.shape[1]), np.flatnonzero(subsets[:, 0] < 0)
    alone = np.empty(rows.max(initial=0) + 1, np.int64)
    alone[rows[singles, 0]] = singles
    known = Dictionary(Strings.of_rows(rows)) if thresholds.max_consequent > 1 else Dictionary()
    parts = [(*(np.zeros(0, np.int64) for _ in range(5)), np.zeros(0))]
    total, step = len(patterns), max(_BATCH // len(columns) ** 2, 1)
    # A rule under way is a pattern, a bit for each of its columns that is on the right, and its left side.
    owners, masks, lefts = (
        np.arange(len(patterns)),
        np.zeros(len(patterns), np.int64),
        np.arange(len(patterns)),
    )
    for size in range(1, min(thresholds.max_consequent, len(columns) - 1) + 1):
        grown = [(owners[:0], masks[:0], lefts[:0])]
        for first in range(0, len(owners), step):
            owner, mask, left = (each[first : first + step] for each in (owners, masks, lefts))
            movable = may_follow.take(owner, axis=0) & (subsets[left, 0] >= 0)[:, None]
            at, column = np.nonzero(movable & (mask[:, None] < 1 << columns) if size > 1 else movable)
            # All the members that have gone to the right stood before this one.
            owner, mask, left = owner[at], mask[at] | 1 << column, subsets[left[at], column - (size - 1)]
            if size == 1:
                right = alone[rows[owner, column]]
            else:
                on_right = (mask[:, None] >> columns & 1).astype(bool)
                right = known.find(Strings.of_rows(sort_rows(np.where(on_right, rows[owner], -1))))
            counted = count(owner, left, right)
            keep = np.flatnonzero(reaches(patterns.counts[owner], confidence, counted[0]))
            total += len(keep)
            if total > limit:
                raise TooManyResults(limit)
            parts.append(tuple(array[keep] for array in (owner, left, right, *counted)))
            grown.append((owner[keep], mask[keep], left[keep]))
        owners, masks, lefts = map(np.concatenate, zip(*grown, strict=True))
    return Rules(*map(np.concatenate, zip(*parts, strict=True)))
