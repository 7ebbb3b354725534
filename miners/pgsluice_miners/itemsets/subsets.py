"""Each pattern's subsets that are one member shorter.

Rules, closed and maximal patterns all follow from them.
"""

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings
from pgsluice_miners.counts.results import Results


def subsets_of(rows: Array) -> Array:
    """By itemset and column: the place of the itemset without that member; -1 if there is none.

    >>> subsets_of(np.array([[4, -1], [7, -1], [4, 7]], np.int32)).tolist()
    [[-1, -1], [-1, -1], [1, 0]]
    """
    whole, subsets = Strings.of_rows(rows), np.full(rows.shape, -1, np.int32)
    known = Dictionary(whole)
    for column in range(rows.shape[1] if rows.shape[1] > 1 else 0):
        at = np.flatnonzero(rows[:, max(column, 1)] >= 0)
        parts = np.delete(rows.take(at, axis=0), column, axis=1)
        starts = np.arange(len(at)) * (4 * parts.shape[1])
        subsets[at, column] = known.find(Strings(parts.ravel().view(np.uint8), starts, whole.lengths[at] - 4))
    return subsets


def closed_and_maximal(results: Results) -> tuple[Array, Array]:
    """Whether no pattern contains each with the same count and baskets, and whether none contains it at all.

    If a longer pattern does, so does each one between the two, so those one member longer are enough.
    """
    wholes, columns = np.nonzero(results.subsets >= 0)
    parts, counts, baskets = results.subsets[wholes, columns], results.patterns.counts, results.baskets
    is_closed, is_maximal = np.ones((2, len(counts)), np.bool_)
    is_maximal[parts] = False
    is_closed[parts[(counts[parts] == counts[wholes]) & (baskets[parts] == baskets[wholes])]] = False
    return is_closed, is_maximal
