"""Keeping patterns current without mining the whole history again.

A whole mining keeps as *candidates* the itemsets within a margin of their minimum count, like the pre-large
itemsets of Hong, Wang and Tao (2001). Their counts then follow the changed baskets. Any other itemset can
close the margin only by occurring often in the baskets added since, so mining those alone finds it.

An update thus costs a count of each candidate in the changed baskets, and a mining of the added ones.

>>> from pgsluice_miners.api import lines_of
>>> from pgsluice_miners.incremental.miner import BasketMiner, Thresholds, TreeOptions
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

from pgsluice_miners.baskets.batch import NONE
from pgsluice_miners.baskets.index import NO_PATHS, Index, Paths
from pgsluice_miners.core import Array, Dictionary, Strings, stack_rows
from pgsluice_miners.core.arrays import resized
from pgsluice_miners.counts.constraints import items_of_pairs
from pgsluice_miners.counts.results import ALWAYS, Patterns
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.whole import mine_whole
from pgsluice_miners.itemsets.counting import totals
from pgsluice_miners.itemsets.occurrences import Starts
from pgsluice_miners.itemsets.search import Search
from pgsluice_miners.options.pace import Pace

# Marks a last occurrence that was deleted. It is the latest time, so that max() with a new basket's keeps it.
_STALE = np.iinfo(np.int64).max


class Margins(NamedTuple):
    """How many candidates to keep. These change the cost, and never the results."""

    long_times: int = 4  # a long lifetime needs this many times min_count,
    long_least: int = 40  # and at least this count
    share: Fraction = Fraction(1, 5)  # the margin, as a share of the minimum count
    least: int = 4  # a smaller margin is exceeded too soon to be worth having
    limit_cost: bool = True  # stop once mining the added baskets costs about as much as mining all


class MarginExceeded(Exception):
    """The margin no longer covers the changes to the baskets or the thresholds: mine the whole history."""


class Candidates:
    """The patterns of one history under one search. Raises `MarginExceeded` if it must be mined whole."""

    def __init__(self, history: History, search: Search, margins: Margins) -> None:
        self._made_for, self._margins, unit = search, margins, search.unit
        needed = search.minimum.of(0 if search.timed else len(history)) // unit
        # Chance moves a count by about its square root, so a wider margin would buy little for its cost.
        margin = min(int(needed * margins.share), 3 * isqrt(needed), needed - 1)
        if margin < margins.least and needed < 3 * margins.least:
            raise MarginExceeded
        self._margin = max(margin, margins.least) * unit
        try:
            near = mine_whole(history, search, self._margin)
        except TooManyResults:
            raise MarginExceeded from None
        self._rows, self._known = near.rows, Dictionary(Strings.of_rows(near.rows))
        # A total may be too low, but only while its gap is 0, which has the candidate counted again.
        self._counts = Starts(near.counts, near.counts.copy(), near.since, near.last, np.zeros(len(near)))
        self._added, self._removed = NO_PATHS, 0
        # The excluded pairs that may have kept itemsets out. With targets, the candidates don't tell which.
        pairs, items = items_of_pairs(search.constraints.excluded_codes()), search.items[near.rows[:, 0]]
        if search.constraints.targets is not None:
            items = search.items[np.flatnonzero(history.lengths >= needed - self._margin // unit)]
        self._pruned = pairs[np.isin(pairs, items).all(axis=1)]

    def apply(self, removed: Index, added: Index, added_paths: Paths) -> None:
        """Follow one change: the baskets as they were, and as they now are."""
        counts = self._counts
        self._added, self._removed = Paths.joined([self._added, added_paths]), self._removed + len(removed)
        counts.gap[:] -= float(self._made_for.minimum.rate) * len(removed)
        for index, sign in ((removed, -1), (added, 1)):
            if len(index) == 0:
                continue
            seen = totals(index, self._rows)
            hit = np.flatnonzero(seen[0])
            amount, first, last = (column[hit] for column in seen)
            counts.total[hit] += sign * amount
            counts.recent[hit] += sign * amount
            if sign > 0:
                counts.gap[hit] -= amount
                counts.last[hit] = np.maximum(counts.last[hit], last)
            else:
                counts.last[hit[last >= counts.last[hit]]] = _STALE
            # An occurrence that came or went at or before the start may move it, and spoils `recent`.
            counts.gap[hit[first <= counts.since[hit]]] = 0

    def is_worn(self, history: History, pace: Pace) -> bool:
        """Whether a whole mining is better than going on, as mining the added baskets costs ever more."""
        added, rest = len(self._added.times), self._rest
        if not self._margins.limit_cost:
            return rest < 0
        usual = self._made_for.minimum.rate * added
        if pace is Pace.HURRIED and 16 * added < len(history):
            return 4 * rest < self._margin or usual > 4 * rest
        return 2 * rest < self._margin or 2 * usual > rest

    @property
    def _rest(self) -> int:
        """Of the margin. Each removed basket has lowered a minimum count by `rate` at most."""
        return self._margin - ceil(self._made_for.minimum.rate * self._removed)

    def patterns(self, history: History, search: Search, pace: Pace = Pace.STEADY) -> Patterns:
        """Exactly what `search` would find in the whole history."""
        if not self._serves(search) or self.is_worn(history, pace):
            raise MarginExceeded
        unsure, known = self._unsure(history) if search.timed else NONE, len(self._rows)
        self._add_candidates(search)
        self._recount(history, np.append(unsure, np.arange(known, len(self._rows))))
        counts = self._counts
        whole = counts.total >= search.minimum.of(len(history))
        # A whole-history pattern has no start to follow. A gap of 0 has it recounted once it needs one.
        counts.gap[whole], counts.since[whole] = 0, ALWAYS
        found = Patterns(self._rows, np.where(whole, counts.total, counts.recent), counts.since, counts.last)
        found = search.kept(
            found.take(np.flatnonzero(whole | (counts.since != ALWAYS) if search.timed else whole))
        )
        if len(found) > search.limit:
            raise TooManyResults(search.limit)
        return found

    def _serves(self, search: Search) -> bool:
        old, (then, now) = self._made_for, (self._made_for.constraints, search.constraints)
        if (old.minimum, old.max_length, then.targets is None) != (
            search.minimum,
            search.max_length,
            now.targets is None,
        ):
            return False
        # A target that had no number yet was in no basket.
        if not (
            then.targets is None
            or now.targets is None
            or np.array_equal(then.targets, now.targets[: len(then.targets)])
        ):
            return False
        return now.excluded_pairs is then.excluded_pairs or not now.allow(self._pruned).any()

    def _add_candidates(self, search: Search) -> None:
        """Add the itemsets that may have closed the margin, with their counts still to be made.

        Any other itemset was short by more than the margin at every start. So the added baskets must make up
        the rest of that, whatever their times.
        """
        added, rest = len(self._added.times), self._rest
        if added * search.unit <= rest:
            return
        within = search._replace(limit=max(len(self._rows), 1000))
        try:
            rows = within.grow(Index.of(self._added), np.full(added, rest + 1)).rows()
        except TooManyResults:
            raise MarginExceeded from None
        rows = stack_rows(rows, search.other_subsets(rows))
        rows = rows[self._known.find(Strings.of_rows(rows)) < 0]
        if len(rows) == 0:
            return
        if len(self._rows) + len(rows) > search.limit:
            raise MarginExceeded
        self._known.add(Strings.of_rows(rows))
        self._rows = stack_rows(self._rows, rows)
        self._counts = Starts(*(resized(column, len(self._rows)) for column in self._counts))

    def _unsure(self, history: History) -> Array:
        """The candidates whose lifetimes or last occurrences may have moved."""
        counts, minimum = self._counts, self._made_for.minimum
        whole_minimum, started = minimum.of(len(history)), np.flatnonzero(counts.since != ALWAYS)
        # The gap is a float, so it is trusted only well clear of its rounding.
        moved = counts.gap <= 1e-9 * whole_minimum
        moved[started] |= counts.recent[started] < minimum.of_each(
            history.baskets_from(counts.since[started])
        )
        return np.flatnonzero((moved & (counts.total < whole_minimum)) | (counts.last == _STALE))

    def _recount(self, history: History, picks: Array) -> None:
        if len(picks):
            seen = history.starts(self._rows[picks], self._made_for.minimum)
            # A start among baskets yet to come needs the least count from those alone.
            seen = seen._replace(gap=np.minimum(seen.gap, self._made_for.minimum.least))
            for column, new in zip(self._counts, seen, strict=True):
                column[picks] = new
