"""Periods whose boundaries stay where they are as baskets come and go, and depend on the baskets alone.

Quantiles would all move with each basket, and the findings with them. So a stretch that has too many baskets
is cut at its *roundest* time, the multiple of the highest power of two, and so on for both parts. A period
may have a 64th of the baskets, rounded up to a power of two, but no more than come after it. So the newest
are short, and join as they age. Half of the boundaries go when the number of baskets doubles.

>>> periods = periods_of(np.arange(10_000), np.arange(10_000, 0, -1), least=4)
>>> periods.strata.periods[:3], periods.baskets[-9:].tolist()
((256, 512, 768), [256, 128, 64, 32, 16, 16, 8, 4, 4])
"""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.counts.counter import Strata

_PERIODS = 64
# A part has at least this share of what a period may have. Beside a tiny period, no season's edge would show.
_SMALLEST = 1 / 4


class Periods(NamedTuple):
    """Stretches of the history, oldest first."""

    strata: Strata
    firsts: Array  # where each starts among the distinct times
    baskets: Array
    divisible: Array  # whether it has several times


def periods_of(times: Array, baskets_from: Array, least: int) -> Periods:
    """Of `least` baskets or more, for these distinct rising times and the baskets at or after each."""
    total = int(baskets_from.max(initial=0))
    before, most = total - np.append(baskets_from, 0), 1 << (max(total - 1, 0) // _PERIODS).bit_length()

    def cuts(first: int, end: int) -> list[int]:
        size, longest = before[end] - before[first], min(most, total - before[end])
        older, newer = (max(int(_SMALLEST * each), least) for each in (min(most, size), longest))
        low, high = before.searchsorted([before[first] + older, before[end] - newer + 1])
        if size <= longest or low >= high:
            return []
        place = int(times.searchsorted(cut := _roundest(int(times[low - 1]), int(times[high - 1]))))
        return [*cuts(first, place), cut, *cuts(place, end)]

    starts = cuts(0, len(times))
    bounds = np.array([0, *times.searchsorted(np.array(starts, np.int64)), len(times)])
    return Periods(Strata(tuple(starts)), bounds[:-1], np.diff(before[bounds]), np.diff(bounds) > 1)


def _roundest(after: int, last: int) -> int:
    """Of the numbers after one and up to another."""
    zeros = ((after ^ last) % 2**64).bit_length() - 1
    return last >> zeros << zeros
