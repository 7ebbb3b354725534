"""Checksums of baskets and graphs, to tell whether two miners in one process hold the same data.

They depend on texts and values alone, not on how a miner has numbered them.

>>> sums(np.array([0, 2, 4]), hashes(["tea", "jam", "jam", "tea"])).std()
np.float64(0.0)
>>> count_differences(hashes("aab"), hashes("abc"))
1
"""

from collections.abc import Hashable, Iterable

import numpy as np

from pgsluice_miners.core.arrays import Array


def hashes(values: Iterable[Hashable]) -> Array:
    return mixed(np.fromiter(map(hash, values), np.int64))


def mixed(numbers: Array) -> Array:
    """Scrambled, so that different sets of numbers don't have the same sum."""
    bits = numbers.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    scrambled: Array = (bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return scrambled.view(np.int64)


def sums(offsets: Array, values: Array) -> Array:
    """The sum of the values from each offset to the next, with overflow."""
    totals, filled = np.zeros(len(offsets) - 1, np.int64), np.flatnonzero(np.diff(offsets))
    totals[filled] = np.add.reduceat(values[: offsets[-1]], offsets[filled])
    return totals


def count_differences(ours: Array, theirs: Array) -> int:
    """How many checksums must be added, removed or replaced to turn one list into the other."""
    if np.array_equal(np.sort(ours), np.sort(theirs)):
        return 0
    _, numbers = np.unique(np.append(ours, theirs), return_inverse=True)
    surplus = np.bincount(numbers, np.repeat([1, -1], [len(ours), len(theirs)]))
    return int(max(surplus[surplus > 0].sum(), -surplus[surplus < 0].sum()))
