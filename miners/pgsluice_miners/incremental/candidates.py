"""Keeping patterns current without mining the whole history again.

A whole mining keeps as *candidates* the itemsets within a margin of their minimum count, like the pre-large
itemsets of Hong, Wang and Tao (2001). Their counts then follow the changed baskets. Any other itemset can
close the margin only by occurring often in the baskets added since, so mining those alone finds it.

That serves *long* lifetimes, which have a large count. A *short* one lies within the newest baskets, the
window, which is mined afresh each time. Frequent patterns are the case with no window. An update thus costs
a count of each candidate in the changed baskets, and minings of the added baskets and the window.

>>> from pgsluice_miners.api import BasketMiner, Thresholds, TreeOptions, lines_of
>>> miner, thresholds = BasketMiner(TreeOptions.of("frequent")), Thresholds.of("frequent", min_support=0.2)
>>> miner.replace(Strings.of([]), [lines_of([["tea"]] * 200)]), miner.mine(thresholds).mined_whole
(200, True)
>>> miner.replace(Strings.of_numbers(np.array([7])), []), miner.mine(thresholds).mined_whole
(1, False)
"""

from fractions import Fraction
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.index import History, Index
from pgsluice_miners.core import Array, Dictionary, Strings, stack_rows
from pgsluice_miners.counts.results import ALWAYS, Patterns
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.itemsets.counting import lifetimes
from pgsluice_miners.itemsets.growth import Search
from pgsluice_miners.options.min_count import MinCount

# Marks a last occurrence that was deleted. It is the latest time, so that max() with a new basket's keeps it.
_STALE = np.iinfo(np.int64).max


class Margins(NamedTuple):
    """How many candidates to keep. These change the cost, and never the results."""

    long_times: int = 4  # a long lifetime needs this many times min_count,
    long_least: int = 40  # and at least this count
    share: Fraction = Fraction(1, 5)  # the margin, as a share of that count
    least: int = 4  # a smaller margin is exceeded too soon to be worth having
    limit_cost: bool = True  # stop once mining the added baskets costs about as much as mining all


class MarginExceeded(Exception):
    """The margin no longer covers the changes to the baskets or the thresholds: mine the whole history."""


class _Counts(NamedTuple):
    """One entry for each candidate, about its long lifetime."""

    total: Array  # its count in the whole history (too low only while `gap` is 0)
    recent: Array  # its count since `since`
    since: Array  # ALWAYS if it has no lifetime short of the whole history
    last: Array
    gap: Array  # it must gain at least this before an earlier start can qualify; 0 or less: count it again


class Candidates:
    """The patterns of one tree under one search. Raises `MarginExceeded` if the tree must be mined whole."""

    def __init__(self, history: History, search: Search, margins: Margins) -> None:
        timed = search.timed
        self._timed, self._margins, baskets = timed, margins, history.tree.baskets
        self._made_for = search.minimum, search.max_length
        minimum, unit = search.minimum, search.unit
        least = max(margins.long_times * minimum.least, margins.long_least * unit) if timed else minimum.least
        self._long = MinCount(minimum.rate, least)
        # Among more baskets than this, the share alone asks for a long lifetime's count.
        self._window = ceil(least / minimum.rate) if timed else 0
        needed = (least if timed else minimum.of(baskets)) // unit
        # Chance moves a count by about its square root, so a wider margin would buy little for its cost.
        self._margin = min(int(needed * margins.share), 3 * isqrt(needed), needed - 1) * unit
        if self._margin < margins.least * unit or self._window >= baskets:
            raise MarginExceeded
        try:
            near = search._replace(minimum=self._long).run(history.base, baskets, self._margin)
        except TooManyResults:
            raise MarginExceeded from None
        self._rows = near.rows
        self._known = Dictionary(Strings.of_rows(near.rows))
        self._counts = _Counts(near.counts, near.counts.copy(), near.since, near.last, np.zeros(len(near)))

    def apply(self, removed: Index, added: Index) -> None:
        """Follow one change: the baskets as they were, and as they now are."""
        counts = self._counts
        counts.gap[:] -= float(self._long.rate) * len(removed)
        for index, sign in ((removed, -1), (added, 1)):
            seen = lifetimes(index, self._rows, np.zeros(len(index), np.int64))
            hit = np.flatnonzero(seen.total)
            amount, first, last = seen.total[hit], index.times[seen.start[hit]], index.times[seen.last[hit]]
            counts.total[hit] += sign * amount
            counts.recent[hit] += sign * amount
            if sign > 0:
                counts.gap[hit] -= amount
                counts.last[hit] = np.maximum(counts.last[hit], last)
            else:
                counts.last[hit[last >= counts.last[hit]]] = _STALE
            # An occurrence that came or went at or before the start may move it, and spoils `recent`.
            counts.gap[hit[first <= counts.since[hit]]] = 0

    def patterns(self, history: History, search: Search) -> Patterns:
        """Exactly what `search` would find in the whole tree."""
        if self._made_for != (search.minimum, search.max_length):
            raise MarginExceeded
        self._add_candidates(history, search)
        counts, baskets = self._counts, history.tree.baskets
        if self._timed:
            self._recount(history, self._unsure(history.times))
        whole = counts.total >= self._long.of(baskets)
        # A whole-history pattern has no start to follow. A gap of 0 has it recounted once it needs one.
        counts.gap[whole], counts.since[whole] = 0, ALWAYS
        is_long = whole | (self._timed & (counts.since != ALWAYS))
        in_lifetime = np.where(whole, counts.total, counts.recent)
        found = Patterns(self._rows, in_lifetime, counts.since, counts.last).take(is_long)
        if self._timed:
            # A short lifetime has a count below `_long.least`, so it fits the window. It can't start before
            # a long one of the same itemset: an earlier start has a larger count, and would be long too.
            times = history.times
            first = np.searchsorted(times, times[-self._window]) if baskets > self._window else 0
            short = search.run(Index.of(history.tree, history.ids[first:]), baskets)
            found += short.take(~np.append(is_long, False)[self._known.find(Strings.of_rows(short.rows))])
        if len(found) > search.limit:
            raise TooManyResults(search.limit)
        return found

    def _add_candidates(self, history: History, search: Search) -> None:
        """Add the itemsets that may have closed the margin.

        Any other itemset was short by more than the margin at every start. Each removed basket has lowered a
        minimum count by `rate` at most, so the added baskets must make up the rest, whatever their times.
        """
        if len(history.changed) == 0:
            return
        added, rate = history.added, self._long.rate
        rest = self._margin - ceil(rate * history.removed)
        too_costly = self._margins.limit_cost and (2 * rest < self._margin or 2 * rate * len(added) > rest)
        if rest < 0 or history.tree.baskets <= self._window or too_costly:
            raise MarginExceeded
        within = search._replace(minimum=MinCount(Fraction(0), rest + 1), limit=max(len(self._rows), 1000))
        try:
            rows = within.run(added, len(added)).rows
        except TooManyResults:
            raise MarginExceeded from None
        rows = rows[self._known.find(Strings.of_rows(rows)) < 0]
        if len(rows) == 0:
            return
        if len(self._rows) + len(rows) > search.limit:
            raise MarginExceeded
        self._known.add(Strings.of_rows(rows))
        self._rows = stack_rows(self._rows, rows)
        self._counts = _Counts(*(np.pad(column, (0, len(rows))) for column in self._counts))
        self._recount(history, np.arange(len(self._rows) - len(rows), len(self._rows)))

    def _unsure(self, times: Array) -> Array:
        """The candidates whose lifetimes or last occurrences may have moved."""
        counts, whole_minimum = self._counts, self._long.of(len(times))
        too_few = counts.recent < self._long.of_each(len(times) - np.searchsorted(times, counts.since))
        # The gap is a float, so it is trusted only well clear of its rounding.
        moved = (counts.gap <= 1e-9 * whole_minimum) | (too_few & (counts.since != ALWAYS))
        return np.flatnonzero((moved & (counts.total < whole_minimum)) | (counts.last == _STALE))

    def _recount(self, history: History, picks: Array) -> None:
        if len(picks) == 0:
            return
        counts, rows = self._counts, self._rows[picks]
        index = history.index(rows)
        seen = lifetimes(index, rows, self._long.by_position(index.times), float(self._long.rate))
        counts.total[picks], counts.recent[picks] = seen.total, seen.since_start
        counts.since[picks] = np.where(seen.start >= 0, index.times[seen.start], ALWAYS)
        counts.last[picks] = np.where(seen.last >= 0, index.times[seen.last], ALWAYS)
        # A start among baskets yet to come needs the least count from those alone.
        counts.gap[picks] = np.minimum(seen.gap, self._long.least)
