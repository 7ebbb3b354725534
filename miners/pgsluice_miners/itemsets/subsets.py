"""Closed and maximal patterns. They follow from each pattern's subsets that are one member shorter."""

import numpy as np

from pgsluice_miners.core import Array, lean_kernel
from pgsluice_miners.counts.results import Patterns


def closed_and_maximal(patterns: Patterns) -> tuple[Array, Array]:
    """Whether no pattern contains each with the same count and start, and whether none contains it at all.

    If a longer pattern does, so does each one between the two, so those one member longer are enough.
    """
    flags = np.ones(len(patterns), np.bool_), np.ones(len(patterns), np.bool_)
    strike_contained(patterns, patterns.subsets, np.arange(len(patterns)), *flags)
    return flags


def strike_contained(
    patterns: Patterns, parts: Array, wholes: Array, is_closed: Array, is_maximal: Array
) -> None:
    """Clear the flags of the patterns `parts`: one, or a row of them, that lie in each of `wholes`."""
    if len(wholes):
        parts, wholes = parts.reshape(len(wholes), -1), wholes.astype(np.int64, copy=False)
        _strike(patterns.counts, patterns.since, parts, wholes, is_closed, is_maximal)


@lean_kernel
def _strike(
    counts: Array, since: Array, parts: Array, wholes: Array, is_closed: Array, is_maximal: Array
) -> None:
    for at in range(len(wholes)):
        whole = wholes[at]
        for column in range(parts.shape[1]):
            part = parts[at, column]
            if part >= 0:
                is_maximal[part] = False
                if is_closed[part] and counts[part] == counts[whole] and since[part] == since[whole]:
                    is_closed[part] = False
