"""Insights: rules that beat chance and each simpler rule, by more than their circumstances explain.

Those are basket size, seasons, segments and categories. The rules are those of every pattern, and of the
pairs that a search of all pairs puts forward. All are counted over the whole history.

Each test is four counts, and most rules fail their first. Only the best rule of each itemset is then counted
by size and by period. A fuzzy rule is tested twice: as its items in any quantity, and for what its terms add.

>>> from pgsluice_miners.api import lines_of, mine_lines
>>> miner, results = mine_lines(lines_of([["tea", "milk"], ["jam", "bread"]] * 30), min_support=1)
>>> len(results.rules), len(find_insights(miner.counted(results).counts).left)
(0, 2)
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Strings, distinct, sort_rows, stack_rows
from pgsluice_miners.findings import categories, comparisons
from pgsluice_miners.findings.comparisons import QUANTITY_CLAIMS, Comparison
from pgsluice_miners.findings.directions import NO_SIDES, Sides, is_clearly_more_confident, likeness
from pgsluice_miners.findings.families import families_of, numbered
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.rule_tests import RuleTables, RuleTests
from pgsluice_miners.findings.rules import RuleCandidates, confident_rules
from pgsluice_miners.findings.scale import beyond_scale
from pgsluice_miners.findings.subsets import Evidence, first_of_each, first_passing, in_order
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.ranking import MOST_SHOWN, diverse_order
from pgsluice_miners.stats.tails import p_values

# A rule whose terms tell more than its items must itself beat chance at this level.
_LOG_PLAUSIBLE = float(np.log(0.001))
# In place of one of the `QUANTITY_CLAIMS`: that the items go together in any quantity.
_ITEMS = QUANTITY_CLAIMS
# Other terms are clearly better if their log p-value is this many times as large.
_STRONGER = 1.5


class Insights(NamedTuple):
    """One entry for each, the best first. The sides have terms only where the quantity matters."""

    left: Array  # an itemset matrix
    right: Array
    p_value: Array  # of its weakest test, corrected
    family: Array  # from 1, in the order of their best insights
    quantity_matters: Array

    @property
    def rows(self) -> Array:
        return sort_rows(np.hstack([self.left, self.right]))


def find_insights(counts: PatternCounts, shown: Sides = NO_SIDES) -> Insights:
    """The rules worth reading: at most one for each set of items. Those `shown` last time are preferred."""
    found = [_by_terms(counts, shown)] if counts.term_count > 1 and counts.given.max_consequent else []
    found += [_by_items(counts, shown)] if counts.item_count > 1 and counts.given.max_consequent else []
    rules = RuleCandidates.joined([each.rules for each in found])
    strength, worth = np.hstack([np.zeros((2, 0)), *([each.strength, each.worth] for each in found)])
    # An itemset that passed both as terms and as items shows its terms, with the worth of both.
    items = sort_rows(counts.items(rules.rows))
    itemsets, best = distinct(Strings.of_rows(items))[1], first_of_each(items)
    worth = np.bincount(itemsets, worth)[itemsets[best]]
    rules, strength, items = rules.take(best), strength[best], items[best]

    matters = rules.left[:, 0] < counts.counter.first_item
    closeness = rules.confidence * counts.degrees(rules.rows)[:, 0] / counts.degrees(rules.right)[:, 0]
    families = families_of(counts.items(rules.rows), closeness)
    parts = np.flatnonzero(matters), np.flatnonzero(~matters)
    order = np.concatenate([at[diverse_order(items[at], worth[at], families[at])] for at in parts])
    # A category is in many baskets, so its rules have strong evidence, and would crowd out those of items.
    is_wide = np.isin(items[order], counts.parents.values).any(axis=1)
    is_surplus = is_wide & (is_wide.cumsum() > MOST_SHOWN // 2)
    order = order[np.sort(np.argsort(is_surplus, kind="stable")[:MOST_SHOWN])]
    p_value = p_values(correction.LOG_ALPHA - strength[order])
    return Insights(rules.left[order], rules.right[order], p_value, numbered(families[order]), matters[order])


class _Passed(NamedTuple):
    rules: RuleCandidates
    strength: Array  # how far its corrected log p-value is below the level
    worth: Array  # the same without the test for categories, so that adding those reorders nothing


def _by_items(counts: PatternCounts, shown: Sides) -> _Passed:
    pairs = counts.items_going_together(float(counts.given.min_confidence))
    rows = stack_rows(sort_rows(pairs), in_order(counts.without_terms(counts.patterns.rows)))
    return _Claims(counts, confident_rules(counts, rows[first_of_each(rows)]), _ITEMS).passed(shown)


def _by_terms(counts: PatternCounts, shown: Sides) -> _Passed:
    # The search counts whole baskets, and a confidence sums degrees.
    confidence = float(counts.given.min_confidence) / 2
    pairs = counts.term_pairs().going_together(confidence, -_LOG_PLAUSIBLE, counts.hold_targets)
    rules = confident_rules(counts, in_order(stack_rows(pairs, counts.patterns.rows)))
    plausible = _Claims(counts, rules, 0).above_chance()
    claims = np.arange(QUANTITY_CLAIMS).repeat(len(plausible))
    return _Claims(counts, rules.take(np.tile(plausible, QUANTITY_CLAIMS)), claims).passed(shown)


class _Claims:
    """Rules, each with what is claimed for it."""

    def __init__(self, counts: PatternCounts, rules: RuleCandidates, claim: Array | int) -> None:
        self._counts, self._rules, self._by_terms = counts, rules, not np.array_equal(claim, _ITEMS)
        left, right = ((side >= 0).sum(axis=1) for side in (rules.left, rules.right))
        self._lengths, longest = left + right, counts.given.max_consequent
        self._dimensions = rules.left.shape[1] + 1, rules.right.shape[1] + 1, _ITEMS + 1
        self._shapes = np.ravel_multi_index((left, right, claim), self._dimensions)
        if self._by_terms:
            factors = correction.for_rules(counts.term_count, self._lengths, longest)
            factors += np.log(2 * QUANTITY_CLAIMS)
        else:
            factors = correction.for_rules(counts.item_count, self._lengths, longest)
            factors += np.log(2 if counts.counter.first_item else 1)
        self._evidence = Evidence(correction.LOG_ALPHA - factors)
        self._beyond_categories, self._tests = Evidence(self._evidence.log_alphas), RuleTests(counts)

    @cached_property
    def _itemsets(self) -> Array:
        """Equal for rules about the same items."""
        return distinct(Strings.of_rows(sort_rows(self._counts.items(self._rules.rows))))[1]

    def above_chance(self) -> Array:
        """The places of the rules that plausibly beat chance, terms and all."""

        def chance(shape: int) -> list[Comparison]:
            return [next(comparisons.with_simpler_rules(*self._unpacked(shape)[:2]))]

        evidence = Evidence(np.full(len(self._shapes), _LOG_PLAUSIBLE))
        return evidence.sift(np.arange(len(self._shapes)), self._shapes, chance, self._pooled)

    def passed(self, shown: Sides) -> _Passed:
        """The claims that pass every test. An itemset has one: the most confident, or the strongest terms."""
        evidence = self._evidence
        at = evidence.sift(np.arange(len(self._shapes)), self._shapes, self._comparisons, self._pooled)
        at = self._passing_terms(at, shown) if self._by_terms else self._passing_items(at, shown)
        strength = np.minimum(evidence.strength, self._beyond_categories.strength)
        return _Passed(self._rules.take(at), strength[at], evidence.strength[at])

    def _passing_items(self, at: Array, shown: Sides) -> Array:
        counts, rules, evidence = self._counts, self._rules, self._evidence
        at = self._beyond_categories.note(
            at, categories.beyond_categories(counts, rules.left[at], rules.right[at])
        )
        at = self._one_of_each(at[np.lexsort((evidence.logs[at].round(6), -rules.confidence[at]))], shown)
        at = at[~categories.implied_by_narrower(counts, rules.left[at], rules.right[at])]
        # The search has ordered the pairs with an eye on basket size, which the tests so far have not.
        pairs, at = at[self._lengths[at] == 2], at[self._lengths[at] > 2]
        pairs = first_passing(pairs[np.argsort(rules.itemset[pairs])], self._passing_in_strata)
        return np.append(pairs, evidence.best_first(at, self._passing_in_strata))

    def _passing_terms(self, at: Array, shown: Sides) -> Array:
        counts, rules, evidence = self._counts, self._rules, self._evidence
        # Chance alone brings hardly any claim this far. So the later tests, which have few baskets in a
        # stratum, are corrected for these claims only.
        evidence.move_level(correction.LOG_ALPHA - np.log(2 * max(len(at), 1)))
        related = beyond_scale(counts, counts.without_terms(rules.rows[at]))
        evidence.note(at, related.either)
        # A claim that says what the relation is comes first.
        is_in_step = np.unravel_index(self._shapes[at], self._dimensions)[2] == 0
        is_beside_the_point = np.where(is_in_step, *related) > evidence.log_alphas[at]
        at = at[np.lexsort((-rules.confidence[at], evidence.logs[at].round(6), is_beside_the_point))]
        at = at[evidence.strength[at] >= 0]
        tried = self._one_of_each(at, shown)
        passing = evidence.best_first(tried, self._passing_in_strata)

        # Other terms are another claim, so an itemset whose first has failed gets a second try.
        has_failed = np.isin(self._itemsets[at], self._itemsets[tried[evidence.strength[tried] < 0]])
        at = at[has_failed & (evidence.strength[at] >= 0)]
        others = self._one_of_each(at[np.argsort(-evidence.strength[at], kind="stable")], shown)
        return np.append(passing, evidence.best_first(others, self._passing_in_strata))

    def _one_of_each(self, at: Array, shown: Sides) -> Array:
        """Each itemset's first rule, unless one that was shown still passes and is not clearly worse."""
        counts, rules, logs = self._counts, self._rules, self._evidence.logs
        _, firsts, itemsets = np.unique(self._itemsets[at], return_index=True, return_inverse=True)
        firsts = firsts[itemsets]
        alike = likeness(counts, rules.take(at), shown)
        rivals = np.flatnonzero(alike > alike[firsts])
        old, new = at[rivals], at[firsts[rivals]]
        is_beaten = is_clearly_more_confident(counts, rules.take(new), rules.take(old))
        is_beaten |= self._by_terms & (logs[new] < _STRONGER * logs[old])
        alike *= np.isin(at, self._passing_in_strata(old[~is_beaten]))
        order = np.argsort(-alike, kind="stable")
        return at[np.sort(order[np.unique(itemsets[order], return_index=True)[1]])]

    def _passing_in_strata(self, at: Array) -> Array:
        counts, rules = self._counts, self._rules
        if counts.customers and not self._by_terms:
            logs = categories.beyond_categories(counts, rules.left[at], rules.right[at], weighed=True)
            at = self._beyond_categories.note(at, logs)
        if counts.has_segments:
            at = self._evidence.sift(at, self._shapes, self._comparisons, self._in_segments)
        return self._evidence.sift(at, self._shapes, self._comparisons, self._stratified)

    def _in_segments(self, at: Array, comparison: Comparison) -> Array:
        return self._tests.in_segments(self._tables(at, comparison))

    def _unpacked(self, shape: int) -> list[int]:
        return list(map(int, np.unravel_index(shape, self._dimensions)))

    def _comparisons(self, shape: int) -> Iterator[Comparison]:
        left, right, claim = self._unpacked(shape)
        if claim == _ITEMS:
            return comparisons.with_simpler_rules(left, right)
        return comparisons.with_items_alone(left, right, claim)

    def _tables(self, at: Array, comparison: Comparison) -> RuleTables:
        left, right, _ = self._unpacked(self._shapes[at[0]])
        members = np.hstack([self._rules.left[at, :left], self._rules.right[at, :right]])
        if self._by_terms:
            members = np.hstack([members, self._counts.without_terms(members)])
        return RuleTables.of(members, comparison)

    def _pooled(self, at: Array, comparison: Comparison) -> Array:
        return self._tests.plain(self._tables(at, comparison))

    def _stratified(self, at: Array, comparison: Comparison) -> Array:
        return self._tests.stratified(self._tables(at, comparison), self._evidence.log_alphas[at])
