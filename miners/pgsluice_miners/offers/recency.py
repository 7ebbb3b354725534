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
    """A *month* is a tenth of the baskets, or those of the newest 30 days if they are fewer. All times rise.

    >>> recency = Recency.of(np.arange(10_000), Clock("int8"))
    >>> recency.for_sales(np.array([0, 9000, 9999])).tolist()
    [1, 248, 1024]
    """

    cuts: Array  # the times at which stages start
    month: float  # in stages
    stage: int  # in baskets

    @classmethod
    def of(cls, times: Array, clock: Clock) -> "Recency":
        stage = max(1 << (len(times) // _MOST_STAGES).bit_length(), _LEAST_IN_STAGE)
        cuts = times[stage::stage]
        month = len(cuts) / 10
        if clock.is_dated and len(cuts):
            month = min(month, int(np.count_nonzero(cuts > cuts[-1] - 30 * DAY)))
        return cls(cuts, max(month, 1), stage)

    def for_sales(self, times: Array) -> Array:
        """The weights of baskets, which halve in half a month."""
        return self._by_basket(np.ceil(_UNIT * 0.25**self._ages).astype(np.uint16).clip(1), times)

    def for_pairs(self, times: Array, sizes: Array) -> Array:
        """Pairs need more baskets than items do, so these fall slowly. A large basket says less of each."""
        # The weights of all baskets must fit in 31 bits.
        unit = min(_UNIT, 2**30 // (self.stage * _MOST_STAGES))
        weights = self._by_basket(unit / (1 + self._ages), times)
        weights /= np.sqrt(sizes.clip(1))
        return np.ceil(weights, out=weights).astype(np.uint16)

    def sales(self, tids: Ragged, times: Array) -> Sales:
        """From the members' tid lists."""
        sales = Sales(
            np.zeros(tids.height, np.int64), np.full(tids.height, NEVER), np.full(tids.height, ALWAYS)
        )
        _add(tids.offsets, tids.values, times, self.for_sales(times), sales)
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

    @property
    def _ages(self) -> Array:
        """By stage, in months."""
        return np.arange(len(self.cuts), -1, -1) / self.month

    def _by_basket(self, by_stage: Array, times: Array) -> Array:
        return by_stage.repeat(np.diff(times.searchsorted(self.cuts), prepend=0, append=len(times)))


@lean_kernel
def _add(offsets: Array, holders: Array, times: Array, weights: Array, sales: Sales) -> None:
    for member in range(len(offsets) - 1):
        own, recent = holders[offsets[member] : offsets[member + 1]], 0
        for at in range(len(own)):
            recent += weights[np.uint32(own[at])]
        if len(own):
            sales.recent[member], sales.first[member], sales.last[member] = (
                recent,
                times[own[0]],
                times[own[-1]],
            )
