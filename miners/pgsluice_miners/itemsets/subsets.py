"""Each pattern's subsets that are one member shorter.

Rules, closed and maximal patterns all follow from them.
"""

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings
from pgsluice_miners.counts.results import Patterns


def subsets_of(rows: Array) -> Array:
    """By itemset and column: the place of the itemset without that member; -1 if there is none.

    >>> subsets_of(np.array([[4, -1], [7, -1], [4, 7]], np.int32)).tolist()
    [[-1, -1], [-1, -1], [1, 0]]
    """
    subsets, lengths = np.full(rows.shape, -1, np.int32), np.zeros(len(rows), np.int8)
    for column in rows.T:
        lengths += column >= 0
    shorter = np.flatnonzero(lengths == 1)
    alone = np.full(rows.max(initial=0) + 1, -1, np.int32)
    alone[rows[shorter, 0]] = shorter
    for length in range(2, rows.shape[1] + 1):
        at = np.flatnonzero(lengths == length)
        own = rows.take(at, axis=0)[:, :length]
        if length == 2:
            subsets[at, :2] = alone[own[:, ::-1]]
        elif len(at):
            known = Dictionary(_strings(rows.take(shorter, axis=0)[:, : length - 1]))
            others = [[each for each in range(length) if each != column] for column in range(length)]
            found = known.find(_strings(own[:, others].reshape(-1, length - 1)))
            subsets[at, :length] = np.append(shorter, -1)[found].reshape(-1, length)
        shorter = at
    return subsets


def _strings(rows: Array) -> Strings:
    """Of rows without padding."""
    size = 4 * rows.shape[1]
    return Strings(
        np.ascontiguousarray(rows).ravel().view(np.uint8),
        size * np.arange(len(rows)),
        np.full(len(rows), size),
    )


def closed_and_maximal(patterns: Patterns, subsets: Array) -> tuple[Array, Array]:
    """Whether no pattern contains each with the same count and start, and whether none contains it at all.

    If a longer pattern does, so does each one between the two, so those one member longer are enough.
    """
    wholes, columns = np.nonzero(subsets >= 0)
    flags = np.ones(len(patterns), np.bool_), np.ones(len(patterns), np.bool_)
    strike_contained(patterns, subsets[wholes, columns], wholes, *flags)
    return flags


def strike_contained(
    patterns: Patterns, parts: Array, wholes: Array, is_closed: Array, is_maximal: Array
) -> None:
    """Clear the flags of the patterns `parts`, each of which lies in the pattern beside it in `wholes`."""
    is_maximal[parts] = False
    same = np.flatnonzero(patterns.counts[parts] == patterns.counts[wholes])
    parts, wholes = parts[same], wholes[same]
    is_closed[parts[patterns.since[parts] == patterns.since[wholes]]] = False
