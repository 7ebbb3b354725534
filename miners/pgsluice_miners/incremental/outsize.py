"""Baskets that are left out for their size. One of 1,000 items holds half a million pairs.

>>> size_limit(np.bincount([3] * 97 + [700] * 3), None), size_limit(np.bincount([30, 40, 50] * 40), None)
(20, None)
"""

import numpy as np

from pgsluice_miners.core import Array

# No basket is outsize unless it has more items than this, and more than that many times the median.
_LEAST, _TIMES_MEDIAN = 20, 3
# The share of baskets that a limit means to leave out at most, and the share that it may.
_USUAL, _MOST = 0.03, 0.05


def size_limit(size_counts: Array, limit: int | None) -> int | None:
    """An automatic `max_basket_size`, from how many baskets have each size, and the limit so far."""
    up_to = np.cumsum(size_counts)
    if len(up_to) <= _LEAST:
        return None
    baskets = int(up_to[-1])
    fence = max(_LEAST, _TIMES_MEDIAN * int(np.searchsorted(up_to, baskets / 2)))
    usual, lowest = (
        max(fence, int(np.searchsorted(up_to, baskets - int(baskets * share)))) for share in (_USUAL, _MOST)
    )
    # Where the largest 3% are far larger than the next, those go too.
    wanted = min(usual, 2 * lowest)
    if limit is not None and lowest <= limit <= wanted * 5 // 4:
        return limit
    if limit is not None and lowest <= limit < 2 * wanted:
        return limit * 9 // 10
    if limit is not None and limit < lowest:
        return min(wanted, lowest * 11 // 10)
    return wanted if up_to[min(wanted, len(up_to) - 1)] < baskets else None
