"""The rules of patterns that keep changing.

Every split of a pattern that has been tried keeps a slot, confident or not, and is linked to its pattern and
to both its sides. A side's count is stored as an offset from that side's own count as a pattern. A new basket
then changes no offset in the crisp kinds, and a split is counted again only if its own pattern changed, or if
its confidence has crossed the threshold. In the fuzzy kinds, the overlap changes with any basket of a side.
"""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, with_room
from pgsluice_miners.core.links import Links
from pgsluice_miners.counts.results import ALWAYS, NEVER, Patterns, Rules
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.rule_counts import count_sides
from pgsluice_miners.incremental.sums import Sums
from pgsluice_miners.itemsets import counting
from pgsluice_miners.itemsets.rules import Splits
from pgsluice_miners.itemsets.search import Search
from pgsluice_miners.itemsets.trie import Trie
from pgsluice_miners.options.min_count import reaches
from pgsluice_miners.options.settings import Thresholds


class PatternNews(NamedTuple):
    """What has happened to the patterns, as slots."""

    new: Array  # have had no slot before
    restarted: Array  # came, went, or have another start
    held: Array  # by a changed basket
    earliest: Array  # by slot: the time of the first such basket
    shifted: Array  # have a changed basket before their start


class _Columns(NamedTuple):
    pattern: Array = np.zeros(0, np.int32)
    on_right: Array = np.zeros(0, np.int64)
    left: Array = np.zeros(0, np.int32)
    right: Array = np.zeros(0, np.int32)
    # These three are right for a rule. The first is right for any other split of a pattern too.
    left_offset: Array = np.zeros(0, np.int64)
    right_offset: Array = np.zeros(0, np.int64)
    overlap: Array = np.zeros(0)
    is_rule: Array = np.zeros(0, np.bool_)
    is_grown: Array = np.zeros(0, np.bool_)  # whether the splits with one more on the right have slots
    is_news: Array = np.zeros(0, np.bool_)  # since the changes were last taken


class LiveRules:
    def __init__(self, trie: Trie, history: History, search: Search, thresholds: Thresholds) -> None:
        self._trie, self._thresholds, self._unit = trie, thresholds, search.unit
        self._splits, self._size = _Columns(), 0
        self._of_pattern, self._of_left, self._of_right = Links(), Links(), Links()
        # A fuzzy rule needs its sides' histograms after any of their baskets: a horizon would save nothing.
        has_horizon = search.unit == 1 and search.timed and len(history.timeline[0])
        self.histograms = Sums(counting.histograms, trie, history.timeline[0][-1] if has_horizon else NEVER)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._splits.is_rule))

    def slots(self) -> Array:
        return np.flatnonzero(self._splits.is_rule)

    def take_news(self) -> tuple[Array, Array]:
        """The slots of the rules that may have changed since the last call, and whether each still is one."""
        slots = np.flatnonzero(self._splits.is_news)
        self._splits.is_news[slots] = False
        return slots, self._splits.is_rule[slots]

    def patterns_of(self, slots: Array) -> tuple[Array, Array, Array]:
        """The slots of these rules' patterns, of their left sides and of their right sides."""
        return self._splits.pattern[slots], self._splits.left[slots], self._splits.right[slots]

    def rules(self, slots: Array, counts: Array, places: Array) -> Rules:
        """`counts` and `places` are by the patterns' slots."""
        splits, (whole, left, right) = self._splits, self.patterns_of(slots)
        sides = counts[left] + splits.left_offset[slots], counts[right] + splits.right_offset[slots]
        return Rules(places[whole], places[left], places[right], *sides, splits.overlap[slots])

    def update(
        self, history: History, search: Search, patterns: Patterns, subsets: Array, news: PatternNews
    ) -> None:
        """`patterns` and `subsets` are by slot. Raises `TooManyResults`."""
        due, growing = self._due(patterns, news), Splits.before_any(news.new)
        while True:
            due = np.append(due, self._grow(growing, subsets, search))
            self._count(history, patterns, due)
            if np.count_nonzero(patterns.counts) + len(self) > self._thresholds.max_results:
                raise TooManyResults(self._thresholds.max_results)
            splits, due = self._splits, due if self._thresholds.max_consequent > 1 else due[:0]
            has_room = np.bitwise_count(splits.on_right[due]) < self._thresholds.max_consequent
            if not len(due := due[splits.is_rule[due] & ~splits.is_grown[due] & has_room]):
                break
            splits.is_grown[due] = True
            growing, due = Splits(*splits[:3]).take(due), due[:0]
        shifted = self._of_pattern.to(news.shifted)
        splits.is_news[shifted] |= splits.is_rule[shifted]
        self.histograms.trim(lambda: self._sides_in_use(patterns))

    def _due(self, patterns: Patterns, news: PatternNews) -> Array:
        """The splits that must be counted again."""
        splits, counts, since = self._splits, patterns.counts, patterns.since
        is_due = np.zeros(self._size, np.bool_)
        is_due[self._of_pattern.to(np.union1d(news.restarted, news.held))] = True
        is_due[self._of_left.to(news.restarted)] = True
        right = self._of_right.to(news.restarted)
        is_due[right[splits.is_rule[right]]] = True

        # A basket moves a crisp side's offset only if it is older than the rule.
        is_crisp, latest = self._unit == 1, since[news.shifted].max(initial=ALWAYS)
        right = self._of_right.to(news.held[news.earliest[news.held] < latest] if is_crisp else news.held)
        right, left = right[splits.is_rule[right]], self._of_left.to(news.held)
        for at, side in ((right, splits.right), (left, splits.left)):
            if not is_crisp:
                is_due[at] = True
            elif len(news.shifted):
                is_due[at[news.earliest[side[at]] < since[splits.pattern[at]]]] = True
        if is_crisp:
            totals = counts[splits.left[left]] + splits.left_offset[left]
            is_due[
                left[self._are_confident(counts[splits.pattern[left]], totals) != splits.is_rule[left]]
            ] = True
        return np.flatnonzero(is_due)

    def _are_confident(self, counts: Array, totals: Array) -> Array:
        confident: Array = (counts > 0) & reaches(counts, self._thresholds.min_confidence, totals)
        return confident

    def _grow(self, growing: Splits, subsets: Array, search: Search) -> Array:
        """Give slots to the splits that have one more member on the right than these."""
        if len(growing.left) == 0 or self._thresholds.max_consequent == 0:
            return np.zeros(0, np.int64)
        rows = self._trie.rows
        new, _ = growing.grown(
            subsets, search.constraints.are_targets(search.items_of(rows[growing.pattern]))
        )
        right, slots = self._trie.find(new.right_sides(rows)), self._size + np.arange(len(new.left))
        self._size += len(slots)
        self._splits = _Columns(*(with_room(column, self._size) for column in self._splits))
        for column, values in zip(self._splits, (*new, right), strict=False):
            column[slots] = values
        for links, targets in (
            (self._of_pattern, new.pattern),
            (self._of_left, new.left),
            (self._of_right, right),
        ):
            links.add(targets)
        return slots

    def _count(self, history: History, patterns: Patterns, at: Array) -> None:
        splits, counts = self._splits, patterns.counts
        splits.is_news[at] |= splits.is_rule[at]
        splits.is_rule[at] = False
        if len(at := at[counts[splits.pattern[at]] > 0]):
            whole, left, right = self.patterns_of(at)
            a, b, overlap = count_sides(history, patterns, self._unit, whole, left, right, self.histograms.of)
            splits.left_offset[at], splits.right_offset[at] = a - counts[left], b - counts[right]
            splits.overlap[at], splits.is_rule[at] = overlap, self._are_confident(counts[whole], a)
            splits.is_news[at] |= splits.is_rule[at]

    def _sides_in_use(self, patterns: Patterns) -> tuple[Array, Array]:
        """Those of the splits of all patterns, with the starts from which they are counted."""
        splits = self._splits
        at = np.flatnonzero(patterns.counts[splits.pattern[: self._size]])
        return np.append(splits.left[at], splits.right[at]), np.tile(patterns.since[splits.pattern[at]], 2)
