"""Insights: rules that beat chance and each simpler rule, by more than their circumstances explain.

Those are basket size, seasons, segments and categories.

Each test is four counts, and most rules fail their first. Only the best rule of each itemset is then counted
by size and by period. A fuzzy rule is tested twice: as its items in any quantity, and for what its terms add.

>>> from pgsluice_miners.api import lines_of, mine_lines
>>> miner, results = mine_lines(lines_of([["tea", "milk"], ["jam", "bread"]] * 30))
>>> len(results.rules), len(find_insights(miner.counted(results).counts, 1).rule)
(4, 2)
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Strings, distinct, sort_rows
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings import categories, comparisons
from pgsluice_miners.findings.comparisons import QUANTITY_CLAIMS, Comparison
from pgsluice_miners.findings.counts import BY_SEGMENT
from pgsluice_miners.findings.families import families_of, numbered
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.rule_tests import RuleTests, Tables
from pgsluice_miners.findings.subsets import Evidence, first_of_each
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.ranking import MOST_SHOWN, diverse_order
from pgsluice_miners.stats.tails import p_values

# A rule whose terms tell more than its items must itself beat chance at this level.
_LOG_PLAUSIBLE = float(np.log(0.001))
# In place of one of the `QUANTITY_CLAIMS`: that the items go together in any quantity.
_ITEMS = QUANTITY_CLAIMS


class Insights(NamedTuple):
    """One entry for each, the best first."""

    rule: Array  # its place in the results' rules
    p_value: Array  # of its weakest test, corrected
    family: Array  # from 1, in the order of their best insights
    quantity_matters: Array


def find_insights(counts: PatternCounts, max_consequent: int) -> Insights:
    """The rules worth reading: at most one for each set of items."""
    rules, rows = counts.results.rules, counts.patterns.rows
    together = counts.patterns.counts[rules.pattern]
    product = rules.antecedent_count * (rules.consequent_count / counts.unit)
    overlap = np.where(np.isnan(rules.overlap), product, rules.overlap)
    gain = together - overlap / counts.results.baskets[rules.pattern]
    lifted = np.flatnonzero(gain > 0)
    if len(lifted) == 0:
        return Insights(lifted, np.zeros(0), lifted, np.zeros(0, np.bool_))
    since = counts.patterns.since[rules.pattern[lifted]]
    if counts.counter.first_item:
        found = _fuzzy_claims(counts, max_consequent, lifted, since, gain[lifted])
    else:
        found = [_Claims(counts, max_consequent, lifted, since, _ITEMS).proven()]
    rule, strength, matters = map(np.concatenate, zip(*found, strict=True))
    items = sort_rows(counts.items(rows[rules.pattern[rule]]))
    # An itemset that passed both as terms and as items shows its terms, with the worth of both.
    itemsets, best = distinct(Strings.of_rows(items))[1], first_of_each(items)
    worth = np.bincount(itemsets, strength)[itemsets[best]]
    rule, strength, matters, items = rule[best], strength[best], matters[best], items[best]

    sides = np.hstack([counts.items(rows[side[rule]]) for side in (rules.antecedent, rules.consequent)])
    shares = together[rule] / [rules.antecedent_count[rule], rules.consequent_count[rule]]
    families = families_of(sides, closeness=shares.prod(axis=0))
    parts = np.flatnonzero(matters), np.flatnonzero(~matters)
    order = np.concatenate([at[diverse_order(items[at], worth[at], families[at])] for at in parts])[
        :MOST_SHOWN
    ]
    p_value = p_values(correction.LOG_ALPHA - strength[order])
    return Insights(rule[order], p_value, numbered(families[order]), matters[order])


class _Proven(NamedTuple):
    rule: Array
    strength: Array  # how far its corrected log p-value is below the level
    quantity_matters: Array


def _fuzzy_claims(
    counts: PatternCounts, max_consequent: int, lifted: Array, since: Array, gain: Array
) -> list[_Proven]:
    """The rules whose terms matter, and then those that stand for items that go together."""
    plausible = _Claims(counts, max_consequent, lifted, since, 0).above_chance()
    claims = np.arange(QUANTITY_CLAIMS).repeat(len(plausible))
    each = np.tile(plausible, QUANTITY_CLAIMS)
    by_terms = _Claims(counts, max_consequent, lifted[each], since[each], claims).proven()
    # The terms that add most to chance describe their items, which are tested over the longest lifetime.
    rules, items = counts.results.rules, sort_rows(counts.items(counts.patterns.rows))
    itemsets = distinct(Strings.of_rows(items))[1]
    sides = itemsets[rules.antecedent[lifted]], itemsets[rules.consequent[lifted]]
    splits, order = distinct(Strings.of_numbers(*sides))[1], np.argsort(-gain, kind="stable")
    best = order[np.unique(splits[order], return_index=True)[1]]
    earliest = since[best]
    np.minimum.at(earliest, splits, since)
    # Terms can fall short of the support in earlier baskets where their items already go together.
    recent = best[earliest != ALWAYS]
    best, earliest = np.append(best, recent), np.append(earliest, np.full(len(recent), ALWAYS))
    return [by_terms, _Claims(counts, max_consequent, lifted[best], earliest, _ITEMS).proven()]


class _Claims:
    """Rules, each with what is claimed for it, and the time from which it is tested."""

    def __init__(
        self, counts: PatternCounts, max_consequent: int, rule: Array, since: Array, claim: Array | int
    ) -> None:
        rules = counts.results.rules
        self._counts, self._rule, self._since = counts, rule, since
        self._claim = np.broadcast_to(claim, len(rule))
        self._sides = rules.antecedent[rule], rules.consequent[rule]
        left, right = (counts.lengths[side] for side in self._sides)
        self._dimensions = counts.patterns.rows.shape[1], counts.patterns.rows.shape[1], _ITEMS + 1
        self._shapes = np.ravel_multi_index((left, right, self._claim), self._dimensions)
        if self._by_terms:
            factors = correction.for_rules(counts.term_count, left + right, max_consequent)
            factors += np.log(2 * QUANTITY_CLAIMS)
        else:
            factors = correction.for_rules(counts.item_count, left + right, max_consequent)
            factors += np.log(2 if counts.counter.first_item else 1)
        if counts.results.timed:
            factors += correction.for_starts(len(counts.counter.times), since == ALWAYS)
        self._evidence = Evidence(correction.LOG_ALPHA - factors)
        self._tests = RuleTests(counts)

    @property
    def _by_terms(self) -> bool:
        return bool(len(self._claim) and self._claim[0] != _ITEMS)

    def above_chance(self) -> Array:
        """The places of the rules that plausibly beat chance, terms and all."""

        def chance(shape: int) -> list[Comparison]:
            return [next(comparisons.with_simpler_rules(*self._unpacked(shape)[:2]))]

        evidence = Evidence(np.full(len(self._rule), _LOG_PLAUSIBLE))
        return evidence.sift(np.arange(len(self._rule)), self._shapes, chance, self._pooled)

    def proven(self) -> _Proven:
        """The claims that pass every test. An itemset has one: the most confident, or the strongest terms."""
        counts, rules, evidence = self._counts, self._counts.results.rules, self._evidence
        at = evidence.sift(np.arange(len(self._rule)), self._shapes, self._comparisons, self._pooled)
        if not self._by_terms:
            at = evidence.note(at, categories.beyond_categories(counts, *self._plain(at)))
        rule, logs = self._rule[at], evidence.logs[at].round(6)
        doubt = rules.antecedent_count[rule] / counts.patterns.counts[rules.pattern[rule]]
        at = at[np.lexsort((doubt, logs) if self._by_terms else (logs, doubt))]
        at = at[first_of_each(counts.items(counts.patterns.rows[rules.pattern[self._rule[at]]]))]
        if not self._by_terms:
            at = at[~categories.echoes(counts, *self._plain(at))]
        at = evidence.best_first(at, self._passing_in_strata)
        return _Proven(self._rule[at], evidence.strength[at], self._claim[at] != _ITEMS)

    def _plain(self, at: Array) -> tuple[Array, Array, Array]:
        """The two sides' items in any quantity, and the start."""
        left, right = (
            self._counts.without_terms(self._counts.patterns.rows[side[at]]) for side in self._sides
        )
        return left, right, self._since[at]

    def _passing_in_strata(self, at: Array) -> Array:
        if np.count_nonzero(self._counts.counter.segment_counts) > 1:
            at = self._evidence.sift(at, self._shapes, self._comparisons, self._in_segments)
        return self._evidence.sift(at, self._shapes, self._comparisons, self._stratified)

    def _in_segments(self, at: Array, comparison: Comparison) -> Array:
        return self._tests.plain(self._tables(at, comparison), BY_SEGMENT)

    def _unpacked(self, shape: int) -> list[int]:
        return list(map(int, np.unravel_index(shape, self._dimensions)))

    def _comparisons(self, shape: int) -> Iterator[Comparison]:
        left, right, claim = self._unpacked(shape)
        if claim == _ITEMS:
            return comparisons.with_simpler_rules(left, right)
        return comparisons.with_items_alone(left, right, claim)

    def _tables(self, at: Array, comparison: Comparison) -> Tables:
        counts, lengths = self._counts, self._unpacked(self._shapes[at[0]])
        sides = zip(self._sides, lengths, strict=False)
        members = np.hstack([counts.patterns.rows[side[at], :length] for side, length in sides])
        plain = counts.without_terms(members)
        members = np.hstack([members, plain]) if self._by_terms else plain
        sizes = np.repeat([[len(columns)] for columns in comparison[1:]], len(at), axis=1)
        return Tables([members[:, columns] for columns in comparison], self._since[at], sizes)

    def _pooled(self, at: Array, comparison: Comparison) -> Array:
        return self._tests.plain(self._tables(at, comparison))

    def _stratified(self, at: Array, comparison: Comparison) -> Array:
        return self._tests.stratified(self._tables(at, comparison), self._evidence.log_alphas[at])
