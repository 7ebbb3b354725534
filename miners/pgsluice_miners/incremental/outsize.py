"""Baskets that are left out for their size. One of 1,000 items holds half a million pairs.

They are kept aside, so that the limit can move without another look at the source.

>>> size_limit(np.bincount([3] * 97 + [700] * 3), None), size_limit(np.bincount([30, 40, 50] * 40), None)
(20, None)
"""

import numpy as np

from pgsluice_miners.baskets.lines import Baskets
from pgsluice_miners.core import Array, with_room
from pgsluice_miners.fuzzy.entries import Entries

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


class OutsizeBaskets:
    def __init__(self) -> None:
        self.entries, self._times, self.count = Entries(), np.zeros(0, np.int64), 0

    def ids(self) -> Array:
        return np.flatnonzero(self.entries.sizes)

    def take(self, ids: Array) -> Baskets:
        return Baskets(ids, self._times[ids], *self.entries.baskets(ids))

    def replace(self, ids: Array, baskets: Baskets, keys: int, items: int) -> None:
        """Drop the baskets `ids`, then add `baskets`. `keys` and `items` say how many numbers there are."""
        if not self.count and not len(baskets.ids):
            return
        self.entries.reserve(keys, items)
        self.count += len(baskets.ids) - int(np.count_nonzero(self.entries.sizes[ids]))
        quantities = baskets.quantities if len(baskets.quantities) else np.zeros_like(baskets.items.values)
        self.entries.replace(ids, baskets._replace(quantities=quantities))
        self._times = with_room(self._times, keys)
        self._times[baskets.ids] = baskets.times
