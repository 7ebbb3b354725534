"""Graphs behind the `Counter` that findings use. A graph is a basket of the patterns that cover it."""

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.findings.counts import Counts
from pgsluice_miners.itemsets.counter import IndexCounter


def cover_counts(covers: Ragged, times: Array, sizes: Array) -> Counts:
    """`covers` has each pattern's graphs, by their places among the rising `times`."""
    no_segments = np.zeros(len(times), np.int32), 0
    return Counts(IndexCounter(Index(times, covers.crisp()), sizes, no_segments, unit=1))
