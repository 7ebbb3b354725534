"""Each itemset's change point of greatest likelihood: where a step up in its rate fits its occurrences best.

It takes one pass over them. The baskets from an onset on are expected to hold their share of all baskets, or
of all lines if that is more: a growth in basket size would otherwise pass for the onset.

>>> from pgsluice_miners.itemsets.lookup import Index, Ragged
>>> lookup = Lookup.of(Index(np.arange(9), np.arange(9), Ragged.of_lists([[6, 7, 8]]).crisp()))
>>> find_onsets(lookup, np.arange(9), np.ones(9, int), 1, np.zeros((1, 1), np.int32), np.ones(1)).tolist()
[6]
"""

import numpy as np

from pgsluice_miners.core import Array, Stride, kernel, workers
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.itemsets.lookup import Lookup, occurrences
from pgsluice_miners.options.min_count import first_of_time


def find_onsets(lookup: Lookup, times: Array, sizes: Array, unit: int, rows: Array, floors: Array) -> Array:
    """As `Counter.onsets`, given each position's time and size."""
    firsts, lines = first_of_time(times), np.cumsum(sizes[::-1], dtype=np.int64)[::-1]
    shares = np.maximum(1 - firsts / len(times), lines[firsts] / lines[:1])
    onsets = np.full(len(rows), -1)
    workers.run(_scan, len(lookup.tids.values), lookup, rows, shares, unit, floors, onsets)
    found: Array = np.append(times, ALWAYS)[onsets]
    return found


@kernel
def _scan(
    lookup: Lookup, rows: Array, shares: Array, unit: int, floors: Array, out: Array, stride: Stride
) -> None:
    positions, degrees = np.empty(len(shares), np.int32), np.empty(len(shares), np.uint16)
    for i in range(stride[0], len(rows), stride[1]):
        found = occurrences(lookup, rows[i], np.int64(0), positions, degrees)  # type: ignore[arg-type]
        total = np.int64(degrees[:found].sum())
        # In units of degree. A common pattern varies less than a Poisson count, so less is asked of it.
        best, before = floors[i] * (unit - total / len(shares)), 0
        for j in range(found):
            share = shares[np.uint32(positions[j])]
            after, mean = total - before, total * share
            # Pearson's statistic is above the ratio, and spares nearly all the logarithms. Later occurrences
            # at one time have the same share and a lower count, so the first of them wins.
            if after > mean and (after - mean) ** 2 > best * mean * (1 - share):
                ratio = after * np.log(after / mean)
                if before:
                    ratio += before * np.log(before / (total - mean))
                if ratio > best:
                    best, out[i] = ratio, positions[j]
            before += degrees[j]
