"""Whether most patterns come from a few outsize baskets. One of 1,000 items holds half a million pairs."""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.findings.pattern_counts import PatternCounts

# Patterns looked at, evenly spread. That tells a share to within a few points.
_SAMPLE = 200
# An outsize basket is among the largest twentieth, and has more than this many times the median size.
_TIMES_MEDIAN = 4
# In an ordinary shop with some wholesale orders, those carry about half of the patterns.
_MOST = 2 / 3


class OutsizeBaskets(NamedTuple):
    size: int  # the outsize baskets have more items than this
    baskets: int  # how many they are
    share: float  # of the patterns: those that have over half their count from them


def find_outsize_baskets(counts: PatternCounts) -> OutsizeBaskets | None:
    """The outsize baskets, if they account for most patterns."""
    patterns, baskets = counts.patterns, counts.baskets
    if len(patterns) == 0:
        return None
    # In a short history, a twentieth would be no basket at all.
    few = max(baskets // 20, min(5, baskets // 5))
    up_to = np.cumsum(counts.counter.size_counts)
    median = np.searchsorted(up_to, baskets / 2)
    size = int(max(np.searchsorted(up_to, baskets - few), _TIMES_MEDIAN * median))
    if not (outsize := int(counts.counter.size_counts[size + 1 :].sum())):
        return None
    places = np.linspace(0, len(patterns) - 1, min(_SAMPLE, len(patterns))).astype(np.int64)
    sample = patterns.take(np.lexsort(patterns.rows.T[::-1])[places])
    split = counts.counter.count(sample.rows, sample.since, Strata(sizes=(size + 1,)))[:, -1]
    share = float(np.mean(split[:, 1] > split[:, 0]))
    return OutsizeBaskets(size, outsize, share) if share >= _MOST else None
