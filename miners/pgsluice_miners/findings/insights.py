"""Insights: rules that beat chance and each simpler rule, by more than basket size explains.

These are Webb's productive rules (2007). Each test is a count, and most rules fail their first.

>>> from pgsluice_miners.api import lines_of, mine_lines
>>> miner, results = mine_lines(lines_of([["tea", "milk"], ["jam", "bread"]] * 30))
>>> len(results.rules), len(find_insights(PatternCounts(results, miner.counter()), 1).rule)
(4, 2)
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.subsets import against_subsets, best_first
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.contrast import Contrast, log_chance, log_chance_by_size
from pgsluice_miners.stats.ranking import diverse_order
from pgsluice_miners.stats.tails import p_values


class Insights(NamedTuple):
    """One entry for each, the best first."""

    rule: Array  # its place in the results' rules
    p_value: Array  # of its weakest test, corrected


def find_insights(counts: PatternCounts, max_consequent: int) -> Insights:
    """The rules worth reading. Of those that split one pattern, only the most confident is kept."""
    rules = counts.results.rules
    if len(rules) == 0:
        return Insights(np.zeros(0, np.int64), np.zeros(0))
    tests = _Tests(counts, max_consequent)
    together, left = counts.patterns.counts[rules.pattern], counts.patterns.rows[rules.antecedent]
    product = rules.antecedent_count * (rules.consequent_count / counts.unit)
    overlap = np.where(np.isnan(rules.overlap), product, rules.overlap)
    lifted = np.flatnonzero(together * counts.results.baskets[rules.pattern].astype(float) > overlap)
    log_alphas, logs = correction.LOG_ALPHA - tests.factors, np.full(len(rules), -np.inf)
    passed = against_subsets(lifted, left, tests.pooled, log_alphas, logs)

    def by_size(batch: Array) -> Array:
        return against_subsets(batch, left, tests.by_size, log_alphas, logs)

    # The rules of one pattern stand together, so that a batch seldom ends between them.
    best = np.zeros(len(counts.patterns))
    np.minimum.at(best, rules.pattern[passed], (logs - log_alphas)[passed])
    passed = best_first(passed[np.lexsort((rules.pattern[passed], best[rules.pattern[passed]]))], by_size)
    passed = passed[np.lexsort((logs[passed], -together[passed] / rules.antecedent_count[passed]))]
    passed = passed[np.unique(rules.pattern[passed], return_index=True)[1]]
    shown = passed[diverse_order(counts.items(rules.pattern[passed]), (log_alphas - logs)[passed])]
    return Insights(shown, p_values((logs + tests.factors)[shown]))


class _Tests:
    """Each compares rules with the simpler ones whose left side is `subset`, over their own lifetimes."""

    def __init__(self, counts: PatternCounts, max_consequent: int) -> None:
        self._counts, self._rules = counts, counts.results.rules
        whole, results = self._rules.pattern, counts.results
        self.factors = correction.for_rules(counts.members, counts.lengths[whole], max_consequent)
        self._since = counts.patterns.since[whole]
        if results.timed:
            whole_history = results.baskets[whole] == counts.baskets
            self.factors += correction.for_starts(len(counts.counter.times), whole_history)
        # These go into every test of a rule. Crisp ones are known, and fuzzy ones are counted once.
        self._together = counts.pooled(whole, self._since)
        if counts.unit == 1:
            sides = np.array([self._rules.antecedent_count, self._rules.consequent_count], float)
            self._left, self._right = sides[:, :, None, None]
        else:
            sides = np.concatenate([self._rules.antecedent, self._rules.consequent])
            self._left, self._right = np.split(counts.pooled(sides, np.tile(self._since, 2)), 2)

    def pooled(self, at: Array, subset: Array, _rest: Array) -> Array:
        counts = self._counts
        if subset.shape[1]:
            hits, total = self._count_each(counts.pooled, at, *self._simpler(at, subset))
        else:
            hits, total = self._right[at], counts.pooled(counts.find(subset), self._since[at])
        return log_chance(Contrast(self._together[at], self._left[at], hits, total), counts.cuts)

    def by_size(self, at: Array, subset: Array, _rest: Array) -> Array:
        counts, left, right = self._counts, self._rules.antecedent[at], self._rules.consequent[at]
        margins = self._count_each(counts.by_size, at, left, *self._simpler(at, subset))
        contrast = Contrast(self._together[at], *margins)
        items = counts.lengths[left], np.full(len(at), subset.shape[1]), counts.lengths[right]
        return log_chance_by_size(contrast, counts.cuts, counts.mean_sizes, *items)

    def _simpler(self, at: Array, subset: Array) -> tuple[Array, Array]:
        """The simpler rules' patterns and left sides."""
        right = self._counts.patterns.rows[self._rules.consequent[at]]
        return self._counts.find(subset, right), self._counts.find(subset)

    def _count_each(self, count: Callable[[Array, Array], Array], at: Array, *numbers: Array) -> list[Array]:
        return np.split(count(np.concatenate(numbers), np.tile(self._since[at], len(numbers))), len(numbers))
