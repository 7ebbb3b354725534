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
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.index import BasketList, Index
from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Array, Dictionary, Strings, distinct, stack_rows
from pgsluice_miners.counts.constraints import items_of_pairs
from pgsluice_miners.counts.results import ALWAYS, NO_RULES, Patterns, ResultChanges, Results, Rules
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.incremental.candidates import Candidates, MarginExceeded, Margins
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.live_results import LiveResults
from pgsluice_miners.incremental.rule_counts import count_sides
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.incremental.sums import from_history
from pgsluice_miners.incremental.whole import count_whole, mine_whole
from pgsluice_miners.itemsets import counting
from pgsluice_miners.itemsets.rules import derive
from pgsluice_miners.itemsets.search import Search
from pgsluice_miners.itemsets.subsets import closed_and_maximal
from pgsluice_miners.options.maintenance import Maintenance
from pgsluice_miners.options.min_count import MinCount
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.shape import MEASURE
from pgsluice_miners.options.tuning import SelfTuning


class _Followed:
    """A history, from the time `first` on, and its candidates."""

    def __init__(self, margins: Margins | None) -> None:
        self._margins, self.first = margins, ALWAYS
        self.history: History | None = None
        self.candidates: Candidates | None = None
        self._found: Patterns | None = None  # where there are no candidates

    def apply(
        self, removed: BasketList, added: BasketList, indexes: Callable[[], tuple[Index, Index]]
    ) -> None:
        if self.history is None or self.candidates is None:
            self.history = None
        elif self.first > min(removed.times.min(initial=self.first), added.times.min(initial=self.first)):
            removed, added = (
                baskets.take(np.flatnonzero(baskets.times >= self.first)) for baskets in (removed, added)
            )
            self.apply(removed, added, lambda: (Index.of(removed), Index.of(added)))
        else:
            self.history.apply(removed, added)
            self.candidates.apply(*indexes(), added)

    def is_stale(self, maintenance: Maintenance) -> bool:
        candidates, history = self.candidates, self.history
        return bool(candidates and history is not None and candidates.is_stale(history, maintenance))

    def update(self, search: Search, afresh: Callable[[], History], maintenance: Maintenance) -> Array | None:
        """The itemsets that may have changed as patterns, or None if the history had to be mined whole."""
        with suppress(MarginExceeded):
            if self.candidates and self.history is not None:
                return self.candidates.update(self.history, search, maintenance)
        self.candidates, self._found, history = None, None, afresh()
        with suppress(MarginExceeded):
            if self._margins and maintenance is not Maintenance.NEVER:
                (candidates := Candidates(history, search, self._margins)).update(
                    history, search, maintenance
                )
                self.candidates = candidates
        if self.candidates is None:
            self._found = mine_whole(history, search)
        return None

    def patterns(self, search: Search, rows: Array | None) -> Patterns:
        """After `update`: all patterns. Or these itemsets, with a count of 0 for any that is none."""
        if self.candidates is None:
            assert self._found is not None
            return self._found
        found = self.candidates.patterns(rows)
        if rows is None:
            return search.kept(found.take(found.counts > 0))
        return replace(found, counts=found.counts * search.constraints.allow(search.items_of(rows)))


class Sizes(NamedTuple):
    """Of a mining's results. They are ranges, as self-tuning takes the length of each."""

    patterns: range
    rules: range


class SetMiner(SelfTuning[Sizes]):
    """With `margins` None it takes no shortcuts, and mines whole each time."""

    def __init__(self, store: BasketStore, margins: Margins | None, segment: str | None = None) -> None:
        self.kind, self._store, self._margins, self.segment = store.options.kind, store, margins, segment
        self.maintenance = Maintenance.NOW
        self.forget()

    def __len__(self) -> int:
        return self._store.baskets_in(self.segment)

    def forget(self) -> None:
        """Drop all that follows the changes, so that the next mining is a whole one."""
        self._all, self._newest = _Followed(self._margins), _Followed(self._margins)
        # A set that has candidates has live results. Any other has only those of its last whole mining.
        self._live: LiveResults | None = None
        self._results: Results | None = None
        self._has_mined = False  # since `take_changes`
        self._taken_from: object = None  # which of the two `take_changes` last answered from
        self._last: tuple[Thresholds, Search, Sizes] | None = None  # while no basket has changed

    def for_a_copy(self) -> dict[str, object]:
        """It has the results, and nothing that follows the changes."""
        blank = SetMiner(self._store, None, self.segment)
        own = {name: value for name, value in vars(blank).items() if name != "_store"}
        return own | {"_results": self.results()}

    def apply(self, removed: BasketList, added: BasketList) -> None:
        """Follow one change: the baskets as they were, and as they now are."""
        indexes, self._last = (Index.of(removed), Index.of(added)), None
        for followed in (self._all, self._newest):
            followed.apply(removed, added, lambda: indexes)
        if self._live:
            self._live.apply(*indexes)

    def mine(self, thresholds: Thresholds) -> Sizes:
        """Bring the results up to date. `results` and `take_changes` then give them."""
        search, last = self._store.search(thresholds), self._last
        is_current = last and last[0] == thresholds and not self._all.is_stale(self.maintenance)
        if last and is_current and self._still_holds(last[1], search):
            return last[2]
        self._last = thresholds, search, (sizes := super().mine(thresholds))
        if self.segment is not None and self._all.candidates is None:
            # An index has an offset for every member, which for a thousand small segments adds up.
            self._all.history = None
            self._store.release(self.segment)
        return sizes

    def results(self) -> Results:
        if self._results is None:
            assert self._live
            self._results = self._live.results(self._history(), self._mined_whole)
        return self._results

    def rules_of(self, found: Patterns, thresholds: Thresholds) -> Rules:
        """Derived afresh, from all patterns of the baskets as they now are."""
        if thresholds.max_consequent == 0:
            return NO_RULES
        search = self._store.search(thresholds)
        count = partial(count_sides, self._history(), found, search.unit)
        return derive(found, search.may_follow(found.rows), count, thresholds)

    def members(self) -> Array:
        """Those of all patterns."""
        return self._live.members() if self._live else np.unique(self.results().patterns.rows[:, 0])

    def take_changes(self, everything: bool = False) -> ResultChanges | None:
        """To the results, since the last call; None if there was no mining."""
        source, before = self._live or self._results, None if everything else self._taken_from
        has_mined, self._taken_from, self._has_mined = self._has_mined, source, False
        if source is before:
            return self._live.take_changes(self._history()) if self._live and has_mined else None
        if self._live:
            self._live.forget_changes()
        return ResultChanges(self.results())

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

    def _still_holds(self, old: Search, new: Search) -> bool:
        """A line in another segment may exclude a pair or allow it. Only frequent items matter."""
        if old.constraints.excluded_pairs is new.constraints.excluded_pairs:
            return True
        pairs = np.setxor1d(
            old.constraints.excluded_codes(), new.constraints.excluded_codes(), assume_unique=True
        )
        items = new.items[self.members()]
        is_between = np.isin(items_of_pairs(pairs), items).all(axis=1)
        return not (len(pairs) if new.constraints.targets is not None else is_between.any())

    def _mine(self, thresholds: Thresholds) -> Sizes:
        search, live = self._store.search(thresholds), self._live
        self._live, self._results, self._has_mined = None, None, True
        if live and (live.thresholds != thresholds or live.is_wasteful):
            live = None
        # One pattern with a target decides on others, and a new excluded pair may concern any.
        is_followed = live and live.excluded is search.constraints.excluded_pairs and not thresholds.targets
        found, is_all = self._patterns(search, bool(is_followed))
        if len(found) > search.limit and is_all:
            raise TooManyResults(search.limit)
        if not search.timed:
            found = replace(found, since=np.full(len(found), ALWAYS), last=np.full(len(found), ALWAYS))
        history, store = self._history(), self._store
        describes = store.members.roles >= MEASURE if store.options.shape.has_values else None
        if self._all.candidates is None:
            self._results = results = self._derive(history, search, found, thresholds, describes)
            return Sizes(range(len(found)), range(len(results.rules)))
        live = live or LiveResults(history, search, thresholds)
        live.update(history, search, found, is_all, describes)
        self._live = live
        return Sizes(range(live.size), range(len(live.rules)))

    def _derive(
        self,
        history: History,
        search: Search,
        found: Patterns,
        thresholds: Thresholds,
        describes: Array | None,
    ) -> Results:
        rules, values = self.rules_of(found, thresholds), None
        if describes is not None:
            values = as_floats(
                from_history(history, counting.values, found.rows, found.since, describes).toarray()
            )
        support, baskets = thresholds.min_support or Fraction(0), history.baskets_from(found.since)
        flags = partial(closed_and_maximal, found)
        return Results(found, baskets, rules, search.items, search.timed, support, True, flags, values)

    def _patterns(self, search: Search, changes_will_do: bool) -> tuple[Patterns, bool]:
        """All patterns and True; or those that may have changed, as `LiveResults` takes them, and False."""
        if self._all.history is not None and 8 * self._all.history.changes > len(self):
            self.unchanged_history()
        long, window = self._long_lifetimes(search)
        news = [self._all.update(long, self.unchanged_history, self.maintenance)]
        if window:
            newest = partial(self._newest_history, window + window // 32)
            news.append(self._newest.update(search, newest, Maintenance.NOW))
        self._mined_whole, known, rows = news[0] is None, [each for each in news if each is not None], None
        if changes_will_do and len(known) == len(news):
            rows = stack_rows(*known)
            rows = rows[distinct(Strings.of_rows(rows))[0]]
        found = self._all.patterns(search, rows)
        if window:
            # A short lifetime can't start before a long one of the same itemset: it would be long too.
            short, is_long = self._newest.patterns(search, rows), found.counts > 0
            found = found.take(is_long)
            found += short.take(Dictionary(Strings.of_rows(found.rows)).find(Strings.of_rows(short.rows)) < 0)
        return found, rows is None

    def _long_lifetimes(self, search: Search) -> tuple[Search, int]:
        """The search of the whole history, and in how many newest baskets to search for the rest, if any."""
        margins, minimum = self._margins, search.minimum
        # With targets, a short pattern could bring a long subset that no search of long ones has seen.
        is_plain = self.maintenance is Maintenance.NEVER or search.constraints.targets is not None
        if margins is None or is_plain or not search.timed:
            return search, 0
        least = max(margins.long_times * minimum.least, margins.long_least * search.unit)
        # Among more baskets than this, the share alone asks for a long lifetime's count.
        window = ceil(least / minimum.rate)
        if len(self) <= window or len(self._newest.history or ()) < window:
            self._newest = _Followed(margins)
        return (
            (search, 0)
            if len(self) <= window
            else (search._replace(minimum=MinCount(minimum.rate, least)), window)
        )

    def _newest_history(self, baskets: int) -> History:
        """Of so many baskets or more, or of all."""
        base, added, removed = self._history().timeline
        times = np.sort(np.append(base[-baskets - len(removed) :], added))[::-1]
        enough = np.flatnonzero(self._history().baskets_from(times) >= baskets)
        self._newest.first = int(times[enough[0]]) if len(enough) else ALWAYS
        self._newest.history = History.of(
            self._store.listed_from(self.segment, self._newest.first), timed=True
        )
        return self._newest.history
