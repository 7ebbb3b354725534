"""Thresholds as exact numbers: 7 of 100 meets 0.07, which floating point would deny."""

from fractions import Fraction
from functools import lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array

# Baskets are numbered with 32-bit integers.
_MOST_BASKETS = 2**31
# No count reaches this, and it leaves room for sums.
_UNREACHABLE = 2**61


class MinCount(NamedTuple):
    """The minimum count among n baskets: max(`least`, ⌈`rate` × n⌉), in units of degree."""

    rate: Fraction
    least: int

    @classmethod
    def at(cls, min_support: Fraction, min_count: Fraction, unit: int = 1) -> "MinCount":
        return cls(min_support * unit, max(ceil(min_count * unit), 1))

    def of(self, baskets: int) -> int:
        return min(max(self.least, ceil(self.rate * baskets)), _UNREACHABLE)

    def of_each(self, baskets: Array) -> Array:
        """`of` for an array.

        >>> MinCount(Fraction("0.07"), 1).of_each(np.array([0, 100, 101])).tolist()
        [1, 7, 8]
        """
        whole, numerator, denominator, least = self.as_integers()
        baskets = baskets.astype(np.int64, copy=False)
        counts: Array = (baskets * numerator + (denominator - 1)) // denominator
        if whole:
            counts += baskets * whole
        np.maximum(counts, least, out=counts)
        return counts

    def as_integers(self) -> tuple[int, int, int, int]:
        """The rate as a whole part, a numerator and a denominator whose products fit 64 bits; and `least`."""
        whole, part = divmod(_next_above(self.rate), 1)
        return whole, part.numerator, part.denominator, self.of(0)

    def by_position(self, times: Array) -> Array:
        """The minimum count for a lifetime that starts at each of these rising times and runs to the last."""
        if len(times) == 0 or times[0] == times[-1]:
            return np.full(len(times), self.of(len(times)), np.int64)
        return self.of_each(len(times) - first_of_time(times))


def first_of_time(times: Array) -> Array:
    """For each of some rising times, where the first equal one is: such baskets are all in or all out."""
    first = np.arange(len(times))
    first[1:][times[1:] == times[:-1]] = 0
    return np.maximum.accumulate(first)


@lru_cache(maxsize=4096)
def _next_above(rate: Fraction) -> Fraction:
    """The least fraction from `rate` up with a denominator of at most `_MOST_BASKETS`.

    No count/n lies between the two, so it gives the same minima, and its products fit 64 bits.
    """
    near = rate.limit_denominator(_MOST_BASKETS)
    if near >= rate:
        return near
    # The next Farey fraction c/d after a/b has bc − ad = 1, with d as large as is allowed.
    a, b = near.numerator, near.denominator
    d = _MOST_BASKETS - (_MOST_BASKETS + pow(a, -1, b)) % b
    return Fraction((1 + a * d) // b, d)


def reaches(counts: Array, share: Fraction, totals: Array) -> Array:
    """Where `counts` ≥ `share` × `totals`. Floats settle the clear cases, and whole numbers the rest."""
    needed = totals * float(share)
    result: Array = counts >= needed
    close = np.flatnonzero(np.abs(counts - needed) <= 1e-9 * needed)
    exact = counts[close].astype(object) * share.denominator >= totals[close].astype(object) * share.numerator
    result[close] = exact
    return result
