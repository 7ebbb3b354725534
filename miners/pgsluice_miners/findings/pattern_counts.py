"""One mining's patterns and items, with the counts of its baskets."""

from collections.abc import Iterator
from functools import cached_property
from math import ceil

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, sort_rows
from pgsluice_miners.counts.constraints import Constraints
from pgsluice_miners.counts.counter import BasketCounter, Strata
from pgsluice_miners.counts.results import ALWAYS, Results
from pgsluice_miners.findings.counts import POOLED, Counts, Known
from pgsluice_miners.findings.customers import Customers
from pgsluice_miners.findings.pairs import PairSearch
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.stats import correction

# The baskets that a pair must share to be searched, unless the job has a `min_count` of its own.
_LEAST_SHARED = 5


class PatternCounts(Counts):
    """In the fuzzy kinds, a member is a term or an item in any quantity."""

    counter: BasketCounter

    def __init__(
        self,
        results: Results,
        given: Thresholds,
        counter: BasketCounter,
        roles: Array,
        parents: Ragged,
        constraints: Constraints,
        customers: Customers | None,
    ) -> None:
        """`roles` is by item. So is `parents`, which has its categories; those are items here too."""
        self.given, self.roles, self.parents, self.constraints = given, roles, parents, constraints
        self.least_shared = ceil(given.min_count) if "min_count" in given.given else _LEAST_SHARED
        super().__init__(counter, customers)
        self.has_segments = bool(np.count_nonzero(counter.segment_counts) > 1)
        self._together: dict[float, Array] = {}
        self.results, self.patterns = results, results.patterns
        self.lengths: Array = (self.patterns.rows >= 0).sum(axis=1)
        terms, items = np.split(counter.member_counts, [counter.first_item])
        self.item_counts: Array = items // self.unit
        self.term_count, self.item_count = int(np.count_nonzero(terms)), int(np.count_nonzero(items))
        self._items = np.concatenate([results.member_items[: len(terms)], np.arange(len(items)), [-1]])
        # A crisp pattern's total is known, if its lifetime is the whole history.
        known = self.patterns.take((self.patterns.since == ALWAYS) & (self.unit == 1))
        totals = np.zeros((len(known), 1 if self.unit == 1 else 2, 1)) + known.counts[:, None, None]
        self._totals = Known(known.rows, totals)

    @cached_property
    def item_pairs(self) -> PairSearch:
        return self._pairs_of(np.flatnonzero(self.item_counts) + self.counter.first_item)

    def items_going_together(self, confidence: float) -> Array:
        """The pairs that may beat chance, and hold a target. Insights and bundles share one search."""
        if confidence not in self._together:
            level = correction.for_rules(self.item_count, np.array([2]), 1)[0] - correction.LOG_ALPHA
            self._together[confidence] = self.item_pairs.going_together(confidence, level, self.hold_targets)
        return self._together[confidence]

    def end_searches(self) -> None:
        """Free what they have used. Bundles take the pairs of insights, unless those need more confidence."""
        if search := vars(self).get("item_pairs"):
            search.let_go()

    def term_pairs(self) -> PairSearch:
        return self._pairs_of(np.flatnonzero(self.counter.member_counts[: self.counter.first_item]))

    def items(self, rows: Array) -> Array:
        """The item of each member, with the same padding."""
        items: Array = self._items[rows]
        return items

    def hold_targets(self, rows: Array) -> Array:
        return np.asarray(self.constraints.are_targets(self.items(rows)).any(axis=1))

    def without_terms(self, rows: Array) -> Array:
        """Each member's item in any quantity, as a member."""
        return np.where(rows < 0, -1, self._items[rows] + self.counter.first_item).astype(np.int32)

    def widened(self, rows: Array) -> Iterator[tuple[Array, Array, Array]]:
        """By column: places of itemsets, those with a category for that member, and the category."""
        for column in range(rows.shape[1] if len(self.parents.values) else 0):
            at = np.flatnonzero(rows[:, column] >= self.counter.first_item)
            parents = self.parents.take(self._items[rows[at, column]])
            wider = rows[at := at[parents.owners()]]
            wider[:, column] = parents.values + self.counter.first_item
            yield at, wider, parents.values

    def find(self, rows: Array) -> Array:
        """These itemsets' places among the patterns; -1 for those that are none."""
        return self._places.find(Strings.of_rows(sort_rows(rows))).astype(np.int64)

    def _pairs_of(self, members: Array) -> PairSearch:
        constraints, items = self.constraints, self._items

        def allowed(pairs: Array) -> Array:
            held = items[pairs]
            can_meet: Array = constraints.allow(held) & (held[:, 0] != held[:, 1])
            return can_meet

        return PairSearch(self, self.counter, members, self.least_shared, allowed)

    def _count(self, rows: Array, since: Array, strata: Strata, segments: Array | None) -> Array:
        count = super()._count
        if strata != POOLED or segments is not None or (since != ALWAYS).any():
            return count(rows, since, strata, segments)
        return self._totals.of(rows, lambda at: count(rows[at], since[at], strata, None))

    @cached_property
    def _places(self) -> Dictionary:
        return Dictionary(Strings.of_rows(self.patterns.rows))
