"""A mining's patterns and rules as columns, in the order in which the library shows them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pgsluice_miners.api.tables import Column, Tuples
from pgsluice_miners.api.wording import Wording
from pgsluice_miners.core import Array, Strings, distinct, sort_rows
from pgsluice_miners.core.ordering import lexical_order, order_by, ranks_of
from pgsluice_miners.counts.results import ALWAYS, Results, Rules, measures_of
from pgsluice_miners.incremental.store import BasketStore


class PatternTable:
    """It keeps nothing that a later change to the store would alter."""

    def __init__(self, store: BasketStore, results: Results, to_time: Callable[[int], Any]) -> None:
        self.results, self.unit, self._to_time = results, store.unit, to_time
        self._members = np.flatnonzero(np.bincount(results.patterns.rows[:, 0]))
        # Beside the members: their names, and in the fuzzy kinds their terms.
        self._words = [store.members.names[store.member_items[self._members]]]
        self._words += [store.book.member_terms[self._members]] if store.book else []

    def __len__(self) -> int:
        return len(self.results.patterns)

    def columns(self) -> dict[str, Column]:
        results, counts = self.results, self.results.patterns.counts
        at = order_by(counts.max(initial=0) - counts, self._wordings[0].lengths, *self.ranks)
        counts, baskets, (items, terms) = counts.take(at), results.baskets.take(at), self.itemsets(at)
        is_closed, is_maximal = (flags.take(at) for flags in results.flags())
        return self.lifetimes(at) | {
            "items": items,
            "terms": terms,
            "count": counts / self.unit,
            "baskets": baskets,
            "support": counts / (self.unit * baskets),
            "is_closed": is_closed,
            "is_maximal": is_maximal,
        }

    def itemsets(self, at: Array) -> tuple[Column, Column]:
        """The items and terms of the patterns at these places."""
        items, *terms = (Tuples(wording, at) for wording in self._wordings)
        return items, terms[0] if terms else None

    def lifetimes(self, at: Array) -> dict[str, Column]:
        """Their `since` and `value`."""
        since, values, starts = self.results.patterns.since, self.results.values, None
        if self.results.timed and (since := since.take(at)).max(initial=ALWAYS) > ALWAYS:
            times, places = np.unique(since, return_inverse=True)
            moments = (None if time == ALWAYS else self._to_time(time) for time in times.tolist())
            starts = np.fromiter(moments, object).take(places).tolist()
        return {"since": starts, "value": None if values is None else values.take(at)}

    @cached_property
    def ranks(self) -> list[Array]:
        """By pattern: numbers that sort as its items do, and in the fuzzy kinds more for its terms."""
        rows, order, names = (items := self._wordings[0]).rows, items.order, items.words
        if len(self._wordings) == 1:
            return [ranks_of(order)]
        item_rows = np.append(np.cumsum(names != np.roll(names, 1)), -1)[rows]
        order_of_items = lexical_order(item_rows)
        # Equal rows get one number, and the numbers rise as the rows come.
        numbers = distinct(Strings.of_rows(item_rows[order_of_items]))[1]
        return [numbers[ranks_of(order_of_items)], ranks_of(order)]

    @cached_property
    def _wordings(self) -> list[Wording]:
        """Of the items, and of any terms. Members are numbered again by those, unless they already are."""
        found, keys = self.results.patterns, list(zip(*self._words, strict=True))
        by_name = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
        size = int(self._members.max(initial=0)) + 1
        if len(self._words) == 1 and (np.diff(by_name) > 0).all():
            names = np.full(size, "", object)
            names[self._members] = self._words[0]
            return [Wording(found.rows, found.order, names)]
        numbers = np.full(size + 1, -1, np.int32)
        numbers[self._members] = ranks_of(by_name)
        rows = sort_rows(numbers[found.rows])
        order = lexical_order(rows)
        return [Wording(rows, order, words[by_name]) for words in self._words]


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
