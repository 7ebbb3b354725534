"""A store of baskets whose patterns and rules follow inserts, updates and deletes."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from pgsluice_miners.baskets.index import History, Index
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.core.packing import Arrays, pack_json, unpack_json
from pgsluice_miners.counts.counter import Counter
from pgsluice_miners.counts.results import ALWAYS, Patterns, Results
from pgsluice_miners.incremental.candidates import Candidates, MarginExceeded, Margins
from pgsluice_miners.incremental.outsize import size_limit
from pgsluice_miners.incremental.rule_counts import RuleCounts
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.itemsets.counter import TreeCounter
from pgsluice_miners.itemsets.growth import Search, grow
from pgsluice_miners.itemsets.rules import derive
from pgsluice_miners.options.settings import Thresholds, TreeOptions
from pgsluice_miners.options.tuning import SelfTuning


class BasketMiner(BasketStore, SelfTuning[Results]):
    """Serves all four basket kinds. With `margins` None it takes no shortcuts, and mines whole each time."""

    def __init__(self, options: TreeOptions, margins: Margins | None = Margins()) -> None:  # noqa: B008
        self.kind, self._margins, self._has_mined = options.kind, margins, False
        super().__init__(options)

    def _clear(self) -> None:
        super()._clear()
        self._forget()

    def _forget(self) -> None:
        """Drop all that follows the changes, so that the next mining is a whole one."""
        self._history: History | None = None
        self._candidates: Candidates | None = None
        self._rule_counts = RuleCounts(self.fuzzy)

    @property
    def history(self) -> History:
        if self._history is None:
            self._history = History(self.tree)
        return self._history

    def counter(self, results: Results | None = None, with_items: bool = False) -> Counter:
        """Counts in the baskets as they now are. Given `results`, it is ready for their patterns.

        `with_items` lets it count a fuzzy kind's items in any quantity, as findings need to.
        """
        sizes = self.sizes(self.history.ids)
        # Each member of a pattern is a pattern itself, so it comes first in some row.
        likely = np.unique(results.patterns.rows[:, 0]) if results else np.zeros(0, np.int32)
        weights = self.tree.header.weight[: len(self.member_items)]
        counts = np.pad(weights, (0, len(self.member_items) - len(weights)))
        counter = TreeCounter(self.history, sizes, counts, self.unit, likely)
        if with_items and self.fuzzy:
            return counter.with_items(self.basket_items(self.history.ids), len(self.reader.items))
        return counter

    def save(self) -> Arrays:
        arrays, notes = self._pack()
        return arrays | {"notes": pack_json(notes)}

    def restore(self, arrays: Arrays) -> None:
        """Take up what `save` gave, in a miner with the same options."""
        self._unpack(arrays, unpack_json(arrays["notes"]))
        self._has_mined = True

    def mine(self, thresholds: Thresholds) -> Results:
        limit = self.options.max_basket_size
        if limit is None and thresholds.min_support is None:
            sizes = np.append(self.sizes(self.tree.ids()), self.outsize.entries.sizes[self.outsize.ids()])
            limit = size_limit(np.bincount(sizes), self.max_basket_size)
        self.limit_sizes(limit or None, refit=not self._has_mined)
        self._has_mined = True
        return super().mine(thresholds)

    def search(self, thresholds: Thresholds) -> Search:
        minimum = thresholds.minimum(self.unit)
        limits = thresholds.max_length, thresholds.max_results
        return Search(minimum, self.member_items, self.unit, *limits, self.options.kind.timed)

    def count_patterns(self, thresholds: Thresholds, limit: int) -> int:
        index, search = self._whole_index(), self.search(thresholds)
        return len(grow(index, search.minima(index), search.items, search.unit, search.max_length, limit))

    def _write(self, changed: Array, gone: Array, new: Array, times: Array, paths: Ragged) -> None:
        margins = self._margins
        if len(self) == 0 or margins is None or (margins.limit_cost and 4 * len(changed) > len(self)):
            self._forget()
        removed = Index.of(self.tree, gone) if self._history else None
        super()._write(changed, gone, new, times, paths)
        if self._history and removed is not None:
            added, self._history = Index.of(self.tree, new), self._history.after(changed)
            self._rule_counts.apply(removed, added)
            if self._candidates:
                self._candidates.apply(removed, added)

    def _mine(self, thresholds: Thresholds) -> Results:
        search, timed, followed = self.search(thresholds), self.options.kind.timed, None
        with suppress(MarginExceeded):
            followed = self._candidates.patterns(self.history, search) if self._candidates else None
        found = self._mine_whole(search) if followed is None else followed
        if timed:
            baskets = len(self) - np.searchsorted(self.history.times, found.since)
        else:
            found, baskets = replace(found, last=np.full(len(found), ALWAYS)), np.full(len(found), len(self))
        rules = derive(found, partial(self._rule_counts.count, self.history, found), thresholds)
        self._rule_counts.end_run()
        return Results(
            found,
            baskets,
            rules,
            search.items,
            timed,
            thresholds.min_support or Fraction(0),
            followed is None,
        )

    def _whole_index(self) -> Index:
        """An index of all baskets. Candidates belong to the one before, so they are dropped."""
        self._candidates = None
        if len(self.history.changed):
            self._history = None
        return self.history.base

    def _mine_whole(self, search: Search) -> Patterns:
        index = self._whole_index()
        if self._margins:
            with suppress(MarginExceeded):
                self._candidates = Candidates(self.history, search, self._margins)
                return self._candidates.patterns(self.history, search)
        return search.run(index, len(self))
