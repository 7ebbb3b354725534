"""How recent each basket is, and from that what sells now and what has stopped.

Age is counted in baskets, so that it means the same for any type of time, and a holiday or a wrong date
does no harm. It rises in stages, since every weight moves with it and must then be written again.
"""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.days import DAY, Clock
from pgsluice_miners.core import Array, Ragged, lean_kernel
from pgsluice_miners.counts.results import ALWAYS, NEVER

_MOST_STAGES, _LEAST_IN_STAGE = 256, 32
# Weights are whole numbers, so that their sums don't depend on the order. A new basket has this much.
_UNIT = 1024
# Sales at a steady rate would stop for so long less often than this.
_CHANCE = 0.001


class Sales(NamedTuple):
    """By member."""

    recent: Array  # its baskets, by their weights
    first: Array  # the time of the first
    last: Array

    def joined(self, other: "Sales") -> "Sales":
        return Sales(
            self.recent + other.recent, np.minimum(self.first, other.first), np.maximum(self.last, other.last)
        )


class Recency(NamedTuple):
    """A *month* is a tenth of the baskets, or those of the newest 30 days if they are fewer.

    >>> recency = Recency.of(np.arange(10_000), Clock("int8"))
    >>> recency.for_sales(np.array([9999, 9000, 0])).tolist()
    [1024, 248, 1]
    """

    cuts: Array  # the times at which stages start
    month: float  # in stages
    stage: int  # in baskets

    @classmethod
    def of(cls, times: Array, clock: Clock) -> "Recency":
        """For baskets with these times, which rise."""
        stage = max(1 << (len(times) // _MOST_STAGES).bit_length(), _LEAST_IN_STAGE)
        cuts = times[stage::stage]
        month = len(cuts) / 10
        if clock.is_dated and len(cuts):
            month = min(month, int(np.count_nonzero(cuts > cuts[-1] - 30 * DAY)))
        return cls(cuts, max(month, 1), stage)

    def for_sales(self, times: Array) -> Array:
        """The weights of baskets, which halve in half a month."""
        return np.ceil(_UNIT * 0.25 ** self._ages(times)).astype(np.int64).clip(1)

    def for_pairs(self, times: Array, sizes: Array) -> Array:
        """Pairs need more baskets than items do, so these fall slowly. A large basket says less of each."""
        # The weights of all baskets must fit in 31 bits.
        unit = min(_UNIT, 2**30 // (self.stage * _MOST_STAGES))
        weights: Array = np.ceil(unit / (1 + self._ages(times)) / np.sqrt(np.maximum(sizes, 1)))
        return weights.astype(np.int32)

    def sales(self, baskets: Ragged, times: Array, width: int) -> Sales:
        sales = Sales(np.zeros(width, np.int64), np.full(width, NEVER), np.full(width, ALWAYS))
        _add(baskets.offsets, baskets.values, times, self.for_sales(times), sales)
        return sales

    def are_silent(self, sales: Sales, counts: Array, times: Array) -> Array:
        """Whether each member has been absent for far longer than its rate explains. `times` are as for `of`.

        Say that its k sales lie in the first share s of the baskets since the first of them. At a steady
        rate, that has the chance s ** (k − 1). But rates differ by hour and weekday, so half a month
        is always allowed.
        """
        since, after = (
            len(times) - times.searchsorted(sales.first),
            len(times) - times.searchsorted(sales.last, "right"),
        )
        chance = (1 - after / np.maximum(since, 1)) ** np.maximum(counts - 1, 0)
        are: Array = (chance < _CHANCE) & (after > self.month * self.stage / 2)
        return are

    def _ages(self, times: Array) -> Array:
        """In months."""
        ages: Array = (len(self.cuts) - self.cuts.searchsorted(times, "right")) / self.month
        return ages


@lean_kernel
def _add(offsets: Array, members: Array, times: Array, weights: Array, sales: Sales) -> None:
    recent, first, last = sales
    for basket in range(len(times)):
        for entry in range(offsets[basket], offsets[basket + 1]):
            member = np.uint32(members[np.uint64(entry)])
            recent[member] += weights[basket]
            first[member], last[member] = min(first[member], times[basket]), max(last[member], times[basket])
