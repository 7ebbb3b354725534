"""Timelines: the count in each period of what the findings speak of, and of the commonest items.

It takes one count of each itemset.

>>> from pgsluice_miners.api import lines_of, mine_lines
>>> miner, results = mine_lines(lines_of([["tea"], ["tea", "jam"], ["tea"]]), "up_to_date")
>>> count_timelines(miner.counted(results).counts, [], np.array([2])).counts
array([[2, 1],
       [1, 0]])
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, stack_rows
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.findings.counts import EMPTY, Counts
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.subsets import first_of_each

TIMELINE_ITEMS = 1000


class Timelines(NamedTuple):
    rows: Array  # an itemset matrix
    counts: Array  # by itemset and period, in units of degree
    baskets: Array  # by period


def count_timelines(counts: PatternCounts, found: Sequence[Array], starts: Array) -> Timelines:
    """For the itemset matrices `found`. A new period begins at each of the times `starts`.

    Of equally common items, the first are taken.
    """
    sold = counts.item_counts
    items = np.flatnonzero(sold >= np.sort(sold)[-TIMELINE_ITEMS:].min(initial=counts.baskets).clip(1))
    items = items[np.argsort(-sold[items], kind="stable")[:TIMELINE_ITEMS]]
    return timelines_of(counts, [items[:, None] + counts.counter.first_item, *found], starts)


def timelines_of(counts: Counts, itemsets: Sequence[Array], starts: Array) -> Timelines:
    rows, strata = stack_rows(*itemsets), Strata(tuple(starts))
    rows = rows[first_of_each(rows)]
    by_period, baskets = counts.degrees(rows, strata=strata), counts.count(EMPTY, strata=strata)[0]
    return Timelines(rows, by_period.astype(np.int64), baskets.astype(np.int64))
