"""Each customer's baskets in order, and how each item is bought again."""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.customers import NOBODY, numbered
from pgsluice_miners.core import Array, Ragged, kernel


class Repeats(NamedTuple):
    """By member."""

    customers: Array
    repeaters: Array  # those of them with it on two days or more
    median_gap: Array  # between such days; NaN if there are none
    again: Array  # baskets that hold it, of customers who had it before
    chances: Array  # all baskets of customers who had it before


class Histories(NamedTuple):
    """Baskets in order of customer, and then of time.

    >>> baskets = Ragged.of_lists([[0], [0, 1], [1], [0], [0]])
    >>> days = np.array([1.0, 2, 3, 8, 9])
    >>> found = Histories.of(np.array([7, 5, 7, 7, NOBODY]), days, days, baskets).repeats(2)
    >>> found.customers.tolist(), found.repeaters.tolist(), found.median_gap.tolist()
    ([3, 2], [1, 0], [7.0, nan])
    """

    codes: Array
    times: Array
    days: Array
    items: Ragged

    @classmethod
    def of(cls, codes: Array, times: Array, days: Array, items: Ragged) -> "Histories":
        return cls(codes, times, days, items).take(np.lexsort((times, codes)))

    def take(self, places: Array) -> "Histories":
        return Histories(self.codes[places], self.times[places], self.days[places], self.items.take(places))

    def known(self) -> "Histories":
        """Without the baskets that have no customer."""
        return self.take(np.flatnonzero(self.codes != NOBODY))

    def of_customer(self, code: int) -> "Histories":
        return self.take(np.arange(self.codes.searchsorted(code), self.codes.searchsorted(code, "right")))

    def repeats(self, width: int) -> Repeats:
        owners = numbered(self.codes)
        # Of baskets at one time, none comes after another.
        is_first = np.diff(owners, prepend=-1) != 0
        runs = np.cumsum(is_first), np.cumsum(is_first | (np.diff(self.times, prepend=0) != 0))
        later = np.subtract(*(run.searchsorted(run, "right") for run in runs))
        customers, repeaters, again, chances = np.zeros((4, width), np.int64)
        found = Repeats(customers, repeaters, np.full(width, np.nan), again, chances)
        _repeats(self.items.transposed(width), owners, self.days, later, found)
        return found

    def sets(self) -> Ragged:
        """The items of each customer who has come more than once."""
        owners = numbered(self.codes)
        counts = np.bincount(owners)
        stays = np.flatnonzero(counts[owners] > 1)
        baskets, rows = self.items.take(stays), np.cumsum(counts > 1, dtype=np.int32) - 1
        return Ragged.of_pairs(
            rows[owners[stays]].repeat(baskets.lengths), baskets.values, int((counts > 1).sum())
        )


@kernel
def _repeats(holders: Ragged, owners: Array, days: Array, later: Array, found: Repeats) -> None:
    """`later` has, by basket, how many of its customer's come after it."""
    gaps = np.empty(len(owners))
    for item in range(len(holders.offsets) - 1):
        first, last, used = -1, -1, 0
        for basket in holders.values[holders.offsets[item] : holders.offsets[item + 1]]:
            if last < 0 or owners[basket] != owners[last]:
                first = basket
                found.customers[item] += 1
                found.chances[item] += later[basket]
            else:
                found.again[item] += later[basket] < later[first]
                if days[basket] != days[last]:
                    found.repeaters[item] += days[last] == days[first]
                    gaps[used] = days[basket] - days[last]
                    used += 1
            last = basket
        if used:
            found.median_gap[item] = np.median(gaps[:used])
