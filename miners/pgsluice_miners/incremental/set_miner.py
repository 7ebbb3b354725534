"""The patterns and rules of one set of baskets, which follow its changes: all of a job's, or a segment's.

In the up-to-date kinds, a *long* lifetime has a large count, and so a wide margin. A *short* one lies within
the newest baskets. Its narrow margin is soon exceeded, but then only those baskets are mined again.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import ceil

import numpy as np

from pgsluice_miners.baskets.index import Index, Paths
from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Dictionary, Strings
from pgsluice_miners.counts.constraints import items_of_pairs
from pgsluice_miners.counts.results import ALWAYS, Patterns, Results
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.incremental.candidates import Candidates, MarginExceeded, Margins
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.rule_counts import count_sides
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.incremental.sums import Sums
from pgsluice_miners.incremental.whole import count_whole, mine_whole
from pgsluice_miners.itemsets import counting
from pgsluice_miners.itemsets.rules import derive
from pgsluice_miners.itemsets.search import Search
from pgsluice_miners.itemsets.subsets import subsets_of
from pgsluice_miners.options.min_count import MinCount
from pgsluice_miners.options.pace import Pace
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.shape import MEASURE
from pgsluice_miners.options.tuning import SelfTuning


class _Followed:
    """A history, from the time `first` on, and its candidates."""

    def __init__(self, margins: Margins | None) -> None:
        self._margins, self.first = margins, ALWAYS
        self.history: History | None = None
        self.candidates: Candidates | None = None

    def apply(self, removed: Paths, added: Paths, indexes: Callable[[], tuple[Index, Index]]) -> None:
        if self.history is None or self.candidates is None:
            self.history = None
        elif self.first > min(removed.times.min(initial=self.first), added.times.min(initial=self.first)):
            removed, added = (
                paths.take(np.flatnonzero(paths.times >= self.first)) for paths in (removed, added)
            )
            self.apply(removed, added, lambda: (Index.of(removed), Index.of(added)))
        else:
            self.history.apply(removed, added)
            self.candidates.apply(*indexes(), added)

    def is_worn(self, pace: Pace) -> bool:
        return bool(
            self.candidates and self.history is not None and self.candidates.is_worn(self.history, pace)
        )

    def patterns(self, search: Search, afresh: Callable[[], History], pace: Pace) -> tuple[Patterns, bool]:
        """And whether the history had to be mined whole."""
        with suppress(MarginExceeded):
            if self.candidates and self.history is not None:
                return self.candidates.patterns(self.history, search, pace), False
        self.candidates, history = None, afresh()
        with suppress(MarginExceeded):
            if self._margins and pace is not Pace.LAST:
                self.candidates = Candidates(history, search, self._margins)
                return self.candidates.patterns(history, search), True
        self.candidates = None
        return mine_whole(history, search), True


class SetMiner(SelfTuning[Results]):
    """With `margins` None it takes no shortcuts, and mines whole each time."""

    def __init__(self, store: BasketStore, margins: Margins | None, segment: str | None = None) -> None:
        self.kind, self._store, self._margins, self.segment = store.options.kind, store, margins, segment
        self.pace = Pace.STEADY
        self.forget()

    def __len__(self) -> int:
        return self._store.baskets_in(self.segment)

    def forget(self) -> None:
        """Drop all that follows the changes, so that the next mining is a whole one."""
        self._all, self._newest = _Followed(self._margins), _Followed(self._margins)
        self._histograms, self._values = Sums(counting.histograms), Sums(counting.values)
        self._last: tuple[Thresholds, Search, Results] | None = None

    def apply(self, removed: Paths, added: Paths) -> None:
        """Follow one change: the baskets as they were, and as they now are."""
        indexes, self._last = (Index.of(removed), Index.of(added)), None
        for followed in (self._all, self._newest):
            followed.apply(removed, added, lambda: indexes)
        for sums in (self._histograms, self._values):
            sums.apply(*indexes)

    def mine(self, thresholds: Thresholds) -> Results:
        """The same object as the last time, if nothing has changed."""
        search = self._store.search(thresholds)
        if self._all.is_worn(self.pace):
            self._last = None
        if self._last and self._last[0] == thresholds and self._still_holds(*self._last[1:], search):
            return self._last[2]
        results = super().mine(thresholds)
        if self._store.options.shape.has_values:
            describes, found = self._store.members.roles >= MEASURE, results.patterns
            values = self._values.of(self._history(), found.rows, found.since, describes)
            self._values.end_run()
            results = results._replace(values=as_floats(values.toarray()))
        if self.segment is not None and self._all.candidates is None:
            # An index has an offset for every member, which for a thousand small segments adds up.
            self._all.history = None
            self._store.release(self.segment)
        self._last = thresholds, search, results
        return results

    def count_patterns(self, thresholds: Thresholds, limit: int) -> int:
        return count_whole(self.unchanged_history(), self._store.search(thresholds)._replace(limit=limit))

    def unchanged_history(self) -> History:
        """One whose indexes, on the shards, hold the baskets as they now are."""
        if self._all.history is None or self._all.history.changes:
            self._all.history = None
            self._all.history = self._store.history(self.segment)
        return self._all.history

    def _history(self) -> History:
        return self.unchanged_history() if self._all.history is None else self._all.history

    def _still_holds(self, old: Search, results: Results, new: Search) -> bool:
        """A line in another segment may exclude a pair or allow it. Only frequent items matter."""
        if old.constraints.excluded_pairs is new.constraints.excluded_pairs:
            return True
        pairs = np.setxor1d(
            old.constraints.excluded_codes(), new.constraints.excluded_codes(), assume_unique=True
        )
        items = new.items[results.patterns.rows[:, 0]]
        is_between = np.isin(items_of_pairs(pairs), items).all(axis=1)
        return not (len(pairs) if new.constraints.targets is not None else is_between.any())

    def _mine(self, thresholds: Thresholds) -> Results:
        search = self._store.search(thresholds)
        found, mined_whole = self._patterns(search)
        if not search.timed:
            found = replace(found, since=np.full(len(found), ALWAYS), last=np.full(len(found), ALWAYS))
        history, subsets = self._history(), subsets_of(found.rows)
        count = partial(count_sides, self._histograms, history, found, search.unit)
        may_follow = search.constraints.are_targets(search.items_of(found.rows))
        rules = derive(found, subsets, may_follow, count, thresholds)
        self._histograms.end_run()
        support, baskets = thresholds.min_support or Fraction(0), history.baskets_from(found.since)
        return Results(found, baskets, rules, search.items, search.timed, support, mined_whole, subsets)

    def _patterns(self, search: Search) -> tuple[Patterns, bool]:
        margins, minimum, pace = self._margins, search.minimum, self.pace
        if self._all.history is not None and 8 * self._all.history.changes > len(self):
            self.unchanged_history()
        # With targets, a short pattern could bring a long subset that no search of long ones has seen.
        if margins is None or pace is Pace.LAST or not search.timed or search.constraints.targets is not None:
            return self._all.patterns(search, self.unchanged_history, pace)
        long = MinCount(
            minimum.rate, max(margins.long_times * minimum.least, margins.long_least * search.unit)
        )
        # Among more baskets than this, the share alone asks for a long lifetime's count.
        window = ceil(long.least / minimum.rate)
        if len(self) <= window or len(self._newest.history or ()) < window:
            self._newest = _Followed(margins)
        if len(self) <= window:
            return self._all.patterns(search, self.unchanged_history, pace)
        found, mined_whole = self._all.patterns(search._replace(minimum=long), self.unchanged_history, pace)
        newest = partial(self._newest_history, window + window // 32)
        short = self._newest.patterns(search, newest, Pace.STEADY)[0]
        # A short lifetime can't start before a long one of the same itemset: it would be long too.
        found += short.take(Dictionary(Strings.of_rows(found.rows)).find(Strings.of_rows(short.rows)) < 0)
        if len(found) > search.limit:
            raise TooManyResults(search.limit)
        return found, mined_whole

    def _newest_history(self, baskets: int) -> History:
        """Of so many baskets or more, or of all."""
        base, added, removed = self._history().timeline
        times = np.sort(np.append(base[-baskets - len(removed) :], added))[::-1]
        enough = np.flatnonzero(self._history().baskets_from(times) >= baskets)
        self._newest.first = int(times[enough[0]]) if len(enough) else ALWAYS
        self._newest.history = History.of(self._store.paths(self.segment, self._newest.first), timed=True)
        return self._newest.history
