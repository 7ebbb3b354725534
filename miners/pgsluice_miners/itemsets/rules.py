"""Rules: the ways to split each pattern that are confident enough (Agrawal and Srikant, 1994).

Right sides grow one member at a time. Only confident rules are grown, as moving a member to the right can
only raise the left side's count. Each split that is tried costs two hash look-ups and a count.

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
    patterns: Patterns, count: Callable[[Array, Array, Array], Counted], thresholds: Thresholds
) -> Rules:
    """All rules of these patterns. Raises `TooManyResults` if they and the patterns pass `max_results`."""
    rows, confidence, limit = patterns.rows, thresholds.min_confidence, thresholds.max_results
    known = Dictionary(Strings.of_rows(rows))
    lengths, columns = (rows >= 0).sum(axis=1), np.arange(rows.shape[1])
    parts = [(*(np.zeros(0, np.int64) for _ in range(5)), np.zeros(0))]
    total, step = len(patterns), max(_BATCH // len(columns) ** 2, 1)
    # A rule under way is a pattern and a bit for each of its columns that is on the right.
    owners, masks = np.arange(len(patterns)), np.zeros(len(patterns), np.int64)
    for size in range(1, min(thresholds.max_consequent, len(columns) - 1) + 1):
        grown = [(owners[:0], masks[:0])]
        for first in range(0, len(owners), step):
            owner, mask = owners[first : first + step, None], masks[first : first + step, None]
            movable = (mask < 1 << columns) & (columns < lengths[owner]) & (size < lengths[owner])
            at, column = np.nonzero(movable)
            owner, mask = owner[at, 0], mask[at, 0] | 1 << column
            on_right = (mask[:, None] >> columns & 1).astype(bool)
            left = known.find(Strings.of_rows(sort_rows(np.where(on_right, -1, rows[owner]))))
            right = known.find(Strings.of_rows(sort_rows(np.where(on_right, rows[owner], -1))))
            counted = count(owner, left, right)
            keep = np.flatnonzero(reaches(patterns.counts[owner], confidence, counted[0]))
            total += len(keep)
            if total > limit:
                raise TooManyResults(limit)
            parts.append(tuple(array[keep] for array in (owner, left, right, *counted)))
            grown.append((owner[keep], mask[keep]))
        owners, masks = map(np.concatenate, zip(*grown, strict=True))
    return Rules(*map(np.concatenate, zip(*parts, strict=True)))
