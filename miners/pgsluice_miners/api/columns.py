"""A mining's patterns and rules as columns, in the order in which the library shows them."""

from collections.abc import Callable
from functools import cached_property
from operator import call
from typing import Any

import numpy as np

from pgsluice_miners.api.moments import ToTimes
from pgsluice_miners.api.tables import Column, Itemsets
from pgsluice_miners.core import Array, Strings, distinct, sort_rows, workers
from pgsluice_miners.core.ordering import lexical_order, order_by, ranks_of
from pgsluice_miners.counts.results import ALWAYS, Results, Rules, measures_of
from pgsluice_miners.incremental.store import BasketStore


class PatternTable:
    """It keeps nothing that a later change to the store would alter."""

    def __init__(self, store: BasketStore, results: Results, to_times: ToTimes) -> None:
        self.results, self.unit, self._to_times = results, store.unit, to_times
        rows = results.patterns.rows
        self._members = np.sort(rows[:, 0] if rows.shape[1] == 1 else rows[:, 0][rows[:, 1] < 0])
        # Beside the members: their names, and in the fuzzy kinds their terms.
        self._words = [store.members.names[store.member_items[self._members]]]
        self._words += [store.book.member_terms[self._members]] if store.book else []

    def __len__(self) -> int:
        return len(self.results.patterns)

    def columns(self) -> dict[str, Column]:
        results = self.results
        steps: list[Callable[[], Any]] = [results.flags, self._order]
        flags, at = (workers.map if workers.task_count(len(self)) > 1 else map)(call, steps)
        counts, baskets = results.patterns.counts.take(at), results.baskets.take(at)
        items, terms = self.itemsets(at)
        return self.lifetimes(at) | {
            "items": items,
            "terms": terms,
            "count": counts / self.unit,
            "baskets": baskets,
            "support": counts / (self.unit * baskets),
            "is_closed": flags[0].take(at),
            "is_maximal": flags[1].take(at),
        }

    def itemsets(self, at: Array) -> tuple[Column, Column]:
        """The items and terms of the patterns at these places."""
        rows, wordings = self._worded
        items, *terms = (Itemsets(words, rows, at) for words in wordings)
        return items, terms[0] if terms else None

    def lifetimes(self, at: Array) -> dict[str, Column]:
        """Their `since` and `value`."""
        since, values, starts = self.results.patterns.since, self.results.values, None
        if self.results.timed and (since := since.take(at)).max(initial=ALWAYS) > ALWAYS:
            times, places = np.unique(np.append(since, ALWAYS), return_inverse=True)
            starts = np.fromiter([None, *self._to_times(times[1:])], object).take(places[:-1]).tolist()
        return {"since": starts, "value": None if values is None else values.take(at)}

    @cached_property
    def ranks(self) -> list[Array]:
        """By pattern: numbers that sort as its items do, and in the fuzzy kinds more for its terms."""
        rows, (names, *terms) = self._worded
        ranks = ranks_of(lexical_order(rows))
        if not terms:
            return [ranks]
        item_rows = np.append(np.cumsum(names != np.roll(names, 1)), -1)[rows]
        order = lexical_order(item_rows)
        # Equal rows get one number, and the numbers rise as the rows come.
        return [distinct(Strings.of_rows(item_rows[order]))[1][ranks_of(order)], ranks]

    def _order(self) -> Array:
        counts, lengths = self.results.patterns.counts, Strings.of_rows(self._worded[0]).lengths // 4
        return order_by(counts.max(initial=0) - counts, lengths, *self.ranks)

    @cached_property
    def _worded(self) -> tuple[Array, list[Array]]:
        """The patterns, with their members numbered in the order of their words; and those, by number."""
        rows, size = self.results.patterns.rows, int(self._members.max(initial=0)) + 1
        keys = list(zip(*self._words, strict=True))
        by_name = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
        if len(self._words) == 1 and (np.diff(by_name) > 0).all():
            names = np.full(size, "", object)
            names[self._members] = self._words[0]
            return rows, [names]
        numbers = np.full(size + 1, -1, np.int32)
        numbers[self._members] = ranks_of(by_name)
        return sort_rows(numbers[rows]), [words[by_name] for words in self._words]


class RuleTable:
    def __init__(self, patterns: PatternTable, rules: Callable[[], Rules]) -> None:
        self._patterns, self._rules = patterns, rules

    def __len__(self) -> int:
        return len(self._rules())

    def columns(self) -> dict[str, Column]:
        patterns, rules, results = self._patterns, self._rules(), self._patterns.results
        counts = results.patterns.counts.take(rules.pattern)
        # The bits of floats above 0 sort as those do.
        falling = (
            each.max(initial=0) - each for each in ((counts / rules.antecedent_count).view(np.int64), counts)
        )
        sides = (
            ranks.take(side) for ranks in patterns.ranks for side in (rules.antecedent, rules.consequent)
        )
        at = order_by(*falling, *sides)
        whole, left, right, *sums, overlap = (column.take(at) for column in vars(rules).values())
        measures = measures_of([counts.take(at), *sums], overlap, patterns.unit, results.baskets.take(whole))
        names = "antecedent", "antecedent_terms", "consequent", "consequent_terms"
        named = dict(zip(names, (*patterns.itemsets(left), *patterns.itemsets(right)), strict=True))
        return {**named, **measures, **patterns.lifetimes(whole)}
