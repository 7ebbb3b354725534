"""Keeping patterns current without mining the whole history again.

A whole mining keeps as *candidates* the itemsets within a margin of their minimum count, like the pre-large
itemsets of Hong, Wang and Tao (2001). Their counts then follow the changed baskets. Any other itemset can
close the margin only by occurring often in the baskets added since, so mining those alone finds it.

An update thus costs a count of the candidates that the changed baskets hold, and a mining of the added ones.

>>> from pgsluice_miners.api import lines_of
>>> from pgsluice_miners.core import Strings
>>> from pgsluice_miners.incremental.miner import BasketMiner, Thresholds, MinerOptions
>>> miner, thresholds = BasketMiner(MinerOptions.of("frequent")), Thresholds.of("frequent", min_support=0.2)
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
from pgsluice_miners.baskets.index import EMPTY_LIST, BasketList, Index
from pgsluice_miners.core import Array, stack_rows, with_room
from pgsluice_miners.counts.constraints import items_of_pairs
from pgsluice_miners.counts.results import ALWAYS, Patterns
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.whole import mine_whole
from pgsluice_miners.itemsets.counting import totals
from pgsluice_miners.itemsets.occurrences import Starts
from pgsluice_miners.itemsets.search import Search
from pgsluice_miners.itemsets.trie import Trie
from pgsluice_miners.options.maintenance import Maintenance

# Marks a last occurrence that was deleted. It is the latest time, so that max() with a new basket's keeps it.
_DELETED = np.iinfo(np.int64).max


class Margins(NamedTuple):
    """How many candidates to keep. These change the cost, and never the results."""

    long_times: int = 4  # a long lifetime needs this many times min_count,
    long_least: int = 40  # and at least this count
    share: Fraction = Fraction(1, 5)  # the margin, as a share of the minimum count
    least: int = 4  # a smaller margin is soon exceeded,
    large: int = 10_000  # but among so many baskets one of 2 or 3 is worth having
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
        margin = max(margin, min(margins.least, needed // 3))
        if margin < (margins.least if len(history) < margins.large else min(margins.least, 2)):
            raise MarginExceeded
        self._margin = margin * unit
        try:
            near = mine_whole(history, search, self._margin)
        except TooManyResults:
            raise MarginExceeded from None
        self._trie = Trie(near.rows)
        # A total may be too low, but only while its gap is 0, which has the candidate counted again.
        self._counts = Starts(near.counts, near.counts.copy(), near.since, near.last, np.zeros(len(near)))
        # By candidate: how many baskets must have been added before its lifetime can be too long for it.
        self._safe_until = np.full(len(near), np.inf)
        self._added, self._removed, self._held, self._whole_minimum = EMPTY_LIST, 0, NONE, 0
        # The excluded pairs that may have kept itemsets out. With targets, the candidates don't tell which.
        pairs, items = items_of_pairs(search.constraints.excluded_codes()), search.items[near.rows[:, 0]]
        if search.constraints.targets is not None:
            items = search.items[np.flatnonzero(history.lengths >= needed - self._margin // unit)]
        self._pruned = pairs[np.isin(pairs, items).all(axis=1)]

    def apply(self, removed: Index, added: Index, added_baskets: BasketList) -> None:
        """Follow one change: the baskets as they were, and as they now are."""
        counts = self._counts
        self._added, self._removed = (
            BasketList.joined([self._added, added_baskets]),
            self._removed + len(removed),
        )
        if self._made_for.timed and len(removed):
            counts.gap[:] -= float(self._made_for.minimum.rate) * len(removed)
        slots = self._trie.perhaps_in(removed, added)
        for index, sign in ((removed, -1), (added, 1)):
            if len(index) == 0:
                continue
            seen = totals(index, self._trie.rows[slots])
            hit, amount, first, last = (column[seen[0] > 0] for column in (slots, *seen))
            self._held = np.append(self._held, hit)
            counts.total[hit] += sign * amount
            counts.recent[hit] += sign * amount
            if sign > 0:
                counts.gap[hit] -= amount
                counts.last[hit] = np.maximum(counts.last[hit], last)
            else:
                counts.last[hit[last >= counts.last[hit]]] = _DELETED
            # An occurrence that came or went at or before the start may move it, and spoils `recent`.
            counts.gap[hit[first <= counts.since[hit]]] = 0

    def is_stale(self, history: History, maintenance: Maintenance) -> bool:
        """Whether a whole mining is better than going on, as mining the added baskets costs ever more."""
        added, rest = len(self._added.times), self._rest
        if not self._margins.limit_cost:
            return rest < 0
        usual = self._made_for.minimum.rate * added
        if maintenance.can_wait and 16 * added < len(history):
            return 4 * rest < self._margin or usual > 4 * rest
        return 2 * rest < self._margin or 2 * usual > rest

    @property
    def _rest(self) -> int:
        """Of the margin. Each removed basket has lowered a minimum count by `rate` at most."""
        return self._margin - ceil(self._made_for.minimum.rate * self._removed)

    def update(self, history: History, search: Search, maintenance: Maintenance) -> Array:
        """Make the counts exact. Returns the itemsets that may have changed as patterns."""
        if not self._serves(search) or self.is_stale(history, maintenance):
            raise MarginExceeded
        known, (before, needed) = len(self._trie), (self._whole_minimum, search.minimum.of(len(history)))
        unsure = self._unsure(history, needed) if search.timed else NONE
        self._add_candidates(history, search)
        self._recount(history, unsure := np.append(unsure, np.arange(known, len(self._trie))))
        counts, is_news = self._counts, np.zeros(len(self._counts.total), np.bool_)
        if before != needed:
            is_news = (counts.total >= before) != (counts.total >= needed) if before else ~is_news
        is_news[self._held] = is_news[unsure] = True
        at, self._held, self._whole_minimum = np.flatnonzero(is_news[: len(self._trie)]), NONE, needed
        # A whole-history pattern has no start to follow. A gap of 0 has it recounted once it needs one.
        whole = at[counts.total[at] >= needed]
        counts.gap[whole], counts.since[whole] = 0, ALWAYS
        if search.timed:
            self._fall_short(history, at)
        rows: Array = self._trie.rows[at]
        return rows

    def patterns(self, rows: Array | None = None) -> Patterns:
        """After `update`: these itemsets or all candidates, with a count of 0 for any that is no pattern."""
        rows, at = (
            (self._trie.rows, np.arange(len(self._trie))) if rows is None else (rows, self._trie.find(rows))
        )
        if len(self._trie) == 0:
            return Patterns(rows, *np.zeros((3, len(rows)), np.int64))
        total, recent, since, last = (column[at] for column in self._counts[:4])
        counts = np.where(
            total >= self._whole_minimum, total, recent * (since != ALWAYS) * self._made_for.timed
        )
        return Patterns(rows, counts * (at >= 0), since, last)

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

    def _add_candidates(self, history: History, search: Search) -> None:
        """Add the itemsets that may have closed the margin, with their counts still to be made.

        Any other itemset was short by more than the margin at every start. So the added baskets must make up
        the rest of that, whatever their times.
        """
        added, rest = len(self._added.times), self._rest
        if added * search.unit <= rest:
            return
        within = search._replace(limit=max(len(self._trie), 1000))
        try:
            rows = within.grow(history.index_of(self._added), np.full(added, rest + 1)).rows()
        except TooManyResults:
            raise MarginExceeded from None
        rows = stack_rows(rows, search.other_subsets(rows))
        self._trie.add(rows)
        if (size := len(self._trie)) > search.limit:
            raise MarginExceeded
        self._counts = Starts(*(with_room(column, size) for column in self._counts))
        self._safe_until = with_room(self._safe_until, size)

    def _unsure(self, history: History, whole_minimum: int) -> Array:
        """The candidates whose lifetimes or last occurrences may have moved."""
        counts, held, size = self._counts, self._held, len(self._trie)
        is_due = self._safe_until[:size] <= len(self._added.times)
        is_due[held] = True
        due = np.flatnonzero(is_due)
        # The gap is a float, so it is trusted only well clear of its rounding.
        moved = counts.gap[:size] <= 1e-9 * whole_minimum
        moved[due[self._fall_short(history, due)]] = True
        moved &= counts.total[:size] < whole_minimum
        moved[held[counts.last[held] == _DELETED]] = True
        return np.flatnonzero(moved)

    def _fall_short(self, history: History, at: Array) -> Array:
        """Whether these candidates have a start from which they fall short. Notes when to ask again."""
        counts, minimum = self._counts, self._made_for.minimum
        has_start, baskets = counts.since[at] != ALWAYS, history.baskets_from(counts.since[at])
        room = counts.recent[at] / float(minimum.rate) * (1 - 1e-9) - baskets
        self._safe_until[at] = np.where(has_start, len(self._added.times) + room, np.inf)
        lack: Array = has_start & (counts.recent[at] < minimum.of_each(baskets))
        return lack

    def _recount(self, history: History, picks: Array) -> None:
        if len(picks):
            seen = history.starts(self._trie.rows[picks], self._made_for.minimum)
            # A start among baskets yet to come needs the least count from those alone.
            seen = seen._replace(gap=np.minimum(seen.gap, self._made_for.minimum.least))
            for column, new in zip(self._counts, seen, strict=True):
                column[picks] = new
