"""Patterns and rules that keep changing, and what has changed since it was last asked.

A pattern keeps its slot, also while it is none, and is linked to its subsets and supersets. So a change costs
about as much as the patterns that its baskets hold, and their neighbours. Only scans for a flag, at some tens
of microseconds for 100,000 slots, grow with the number of results.
"""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Array, stack_rows, with_room
from pgsluice_miners.core.links import Links
from pgsluice_miners.counts.results import NEVER, Patterns, ResultChanges, Results
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.live_rules import LiveRules, PatternNews
from pgsluice_miners.incremental.sums import Sums
from pgsluice_miners.itemsets import counting
from pgsluice_miners.itemsets.search import Search
from pgsluice_miners.itemsets.subsets import strike_contained
from pgsluice_miners.itemsets.trie import NO_ITEMSETS, Trie
from pgsluice_miners.options.settings import Thresholds


class _Columns(NamedTuple):
    counts: Array = np.zeros(0, np.int64)  # 0 for an itemset that is no pattern now
    since: Array = np.zeros(0, np.int64)
    last: Array = np.zeros(0, np.int64)
    values: Array = np.zeros(0)
    is_closed: Array = np.zeros(0, np.bool_)
    is_maximal: Array = np.zeros(0, np.bool_)
    is_news: Array = np.zeros(0, np.bool_)  # since the changes were last taken


class LiveResults:
    """Under one set of thresholds. After an exception it must be thrown away."""

    def __init__(self, history: History, search: Search, thresholds: Thresholds) -> None:
        self.thresholds, self._trie, self._columns, self.size = thresholds, Trie(), _Columns(), 0
        self.rules = LiveRules(self._trie, history, search, thresholds)
        self._values = Sums(counting.values, self._trie)
        # By slot and column, the itemset without that member. Each column has its own links.
        self._subsets, self._supersets = NO_ITEMSETS, list[Links]()
        # Of the baskets changed since the last update: the slots that they hold; by slot, the first time at
        # which they do; and the first time of all.
        self._held, self._earliest, self._first_time = np.zeros(0, np.int64), np.zeros(0, np.int64), NEVER

    @property
    def is_wasteful(self) -> bool:
        return len(self._trie) > 2 * self.size + 1000

    def apply(self, removed: Index, added: Index) -> None:
        """Hear of one change: the baskets as they were, and as they now are."""
        slots = self._trie.perhaps_in(removed, added)
        were_held = self._earliest[slots] < NEVER
        for index in filter(len, (removed, added)):
            counts, first, _ = counting.totals(index, self._trie.rows[slots])
            self._earliest[slots] = np.minimum(self._earliest[slots], np.where(counts > 0, first, NEVER))
            self._first_time = min(self._first_time, int(index.times[0]))
        are_held = self._earliest[slots] < NEVER
        self._held, slots = np.append(self._held, slots[are_held & ~were_held]), slots[are_held]
        for sums in (self.rules.histograms, self._values):
            sums.apply(removed, added, slots, self._earliest)

    def update(
        self, history: History, search: Search, found: Patterns, is_all: bool, describes: Array | None
    ) -> None:
        """Take in the patterns that may have changed, with a count of 0 for those that went; or all.

        For a job with values, `describes` is as for `counting.values`. Raises `TooManyResults`.
        """
        self._search, self._has_values, self.excluded = (
            search,
            describes is not None,
            search.constraints.excluded_pairs,
        )
        new = self._add(found.rows[found.counts > 0])
        restarted, recounted = self._set(found, is_all)
        columns, patterns = self._columns, self._patterns()
        shifted = np.flatnonzero(patterns.since > self._first_time)
        shifted = shifted[patterns.counts[shifted] > 0]
        columns.is_news[shifted] = True
        self._flag(np.append(restarted, recounted))
        if describes is not None:
            at = np.union1d(restarted, self._held)
            if len(at := at[patterns.counts[at] > 0]):
                values = self._values.of(history, at, patterns.since[at], describes)
                columns.values[at], columns.is_news[at] = as_floats(values.toarray()), True
                self._values.trim(lambda: (at := self._slots(), patterns.since[at]))
        news = PatternNews(new, restarted, self._held, self._earliest, shifted)
        self.rules.update(history, search, patterns, self._subsets, news)
        self._earliest[self._held], self._held, self._first_time = NEVER, self._held[:0], NEVER

    def results(self, history: History, mined_whole: bool) -> Results:
        return self._results(history, self._slots(), self.rules.slots(), mined_whole)

    def members(self) -> Array:
        """Those of all patterns."""
        singles = self._trie.singles
        members: Array = self._trie.rows[singles[self._columns.counts[singles] > 0], 0]
        return members

    def forget_changes(self) -> None:
        self._columns.is_news[:] = False
        self.rules.take_news()

    def take_changes(self, history: History) -> ResultChanges:
        """Since the last call."""
        rules, is_rule = self.rules.take_news()
        is_news = self._columns.is_news
        for slots in self.rules.patterns_of(rules):
            is_news[slots] = True
        slots = np.flatnonzero(is_news)
        is_news[slots] = False
        return ResultChanges(self._results(history, slots, rules, False), is_rule)

    def _slots(self) -> Array:
        return np.flatnonzero(self._columns.counts)

    def _patterns(self) -> Patterns:
        """By slot."""
        return Patterns(self._trie.rows, *(column[: len(self._trie)] for column in self._columns[:3]))

    def _results(self, history: History, slots: Array, rule_slots: Array, mined_whole: bool) -> Results:
        columns, search, patterns = self._columns, self._search, self._patterns().take(slots)
        places = np.empty(len(self._trie), np.int64)
        places[slots] = np.arange(len(slots))
        rules = self.rules.rules(rule_slots, columns.counts, places)
        flags = columns.is_closed[slots], columns.is_maximal[slots]
        baskets, support = history.baskets_from(patterns.since), self.thresholds.min_support or Fraction(0)
        results = Results(
            patterns, baskets, rules, search.items, search.timed, support, mined_whole, lambda: flags
        )
        return results._replace(values=columns.values[slots] if self._has_values else None)

    def _add(self, rows: Array) -> Array:
        """Give slots to those of these itemsets that have none, and return them."""
        known = len(self._trie)
        self._trie.add(rows)
        if len(new := np.arange(known, size := len(self._trie))):
            rows, self._earliest = self._trie.rows[new], with_room(self._earliest, size, NEVER)
            self._columns = _Columns(*(with_room(column, size) for column in self._columns))
            while len(self._supersets) < rows.shape[1]:
                self._supersets.append(Links())
                self._supersets[-1].add(np.full(known, -1))
                self._subsets = stack_rows(self._subsets, rows[:0])
            self._subsets, padded = (
                with_room(self._subsets, size),
                np.column_stack([rows, np.full(len(new), -1)]),
            )
            for column, links in enumerate(self._supersets):
                found = np.where(rows[:, column] < 0, -1, self._trie.find(np.delete(padded, column, axis=1)))
                self._subsets[new, column] = found
                links.add(found)
        return new

    def _set(self, found: Patterns, is_all: bool) -> tuple[Array, Array]:
        """Returns the slots of the patterns that came, went or have another start; and another count."""
        columns, slots = self._columns, self._trie.find(found.rows)
        found, slots = found.take(slots >= 0), slots[slots >= 0]
        if is_all:
            gone = np.setdiff1d(self._slots(), slots, assume_unique=True)
            found += replace(self._patterns().take(gone), counts=np.zeros(len(gone), np.int64))
            slots = np.append(slots, gone)
        were, are = columns.counts[slots] > 0, found.counts > 0
        restarted = slots[(were != are) | are & (columns.since[slots] != found.since)]
        recounted = slots[columns.counts[slots] != found.counts]
        for at in (restarted, recounted, slots[are & (columns.last[slots] != found.last)]):
            columns.is_news[at] = True
        columns.counts[slots], columns.since[slots], columns.last[slots] = (
            found.counts,
            found.since,
            found.last,
        )
        self.size += int(are.sum() - were.sum())
        return restarted, recounted

    def _flag(self, changed: Array) -> None:
        """Say again of these patterns, and of their subsets, whether they are closed and maximal."""
        columns, is_due = self._columns, np.zeros(len(self._trie) + 1, np.bool_)
        is_due[changed] = is_due[self._subsets[changed]] = True
        at, flags = np.flatnonzero(is_due[:-1]), (columns.is_closed, columns.is_maximal)
        before = [each[at] for each in flags]
        columns.is_closed[at] = columns.is_maximal[at] = True
        for column, links in enumerate(self._supersets):
            wholes = links.to(at)
            wholes = wholes[columns.counts[wholes] > 0]
            strike_contained(self._patterns(), self._subsets[wholes, column], wholes, *flags)
        for old, new in zip(before, flags, strict=True):
            columns.is_news[at[old != new[at]]] = True
