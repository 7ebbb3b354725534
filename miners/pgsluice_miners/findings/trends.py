"""Trends: patterns that have become more common, by more than their subsets or bigger baskets explain.

Finding the onsets reads every occurrence of every pattern. Only those with a clear step are then tested.

>>> from pgsluice_miners.api import lines_of, mine_lines
>>> miner, results = mine_lines(lines_of([["tea"]] * 60 + [["jam"]] * 40), "up_to_date")
>>> find_trends(PatternCounts(results, miner.counter())).onset.tolist()
[60]
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings.pattern_counts import EMPTY, PatternCounts
from pgsluice_miners.findings.subsets import against_subsets, best_first, proper_subsets
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.contrast import Contrast, log_chance, log_chance_by_size
from pgsluice_miners.stats.ranking import diverse_order
from pgsluice_miners.stats.tails import log_tail, p_values

# An item stays a trend beside a pair that holds it if it has risen at this level outside that pair, too.
_LOG_OWN_RISE = float(np.log(0.001))


class Trends(NamedTuple):
    """One entry for each, the best first."""

    pattern: Array  # its place in the results' patterns
    onset: Array  # a time
    support_before: Array
    support_after: Array  # from the onset on
    p_value: Array  # of its weakest test, corrected


def find_trends(counts: PatternCounts) -> Trends:
    """The patterns that have taken off. There are none unless the baskets have times."""
    rows = counts.patterns.rows
    if not counts.results.timed or len(rows) == 0:
        return Trends(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0))
    factors = correction.for_trends(counts.members, counts.lengths, len(counts.counter.times))
    log_alphas, logs = correction.LOG_ALPHA - factors, np.full(len(rows), -np.inf)
    # A log p-value is near minus the log-likelihood ratio, so asking for half of it is safe.
    onsets = counts.counter.onsets(rows, -log_alphas / 2)
    tests = _Tests(counts, onsets)
    passed = against_subsets(np.flatnonzero(onsets != ALWAYS), rows, tests.pooled, log_alphas, logs)
    passed = against_subsets(passed, rows, tests.beyond_both_subsets, log_alphas, logs)

    def by_size(batch: Array) -> Array:
        return against_subsets(batch, rows, tests.by_size, log_alphas, logs)

    passed = best_first(passed[np.argsort((logs - log_alphas)[passed], kind="stable")], by_size)
    passed, strength = _absorb(counts, tests, passed, log_alphas - logs)
    shown = passed[diverse_order(counts.items(passed), strength[passed])]
    after, always = tests.after[shown, -1, 0], tests.always[shown, -1, 0]
    later = counts.pooled(np.full(len(shown), EMPTY), onsets[shown])[:, 0, 0]
    supports = (always - after) / counts.unit / (counts.baskets - later), after / counts.unit / later
    return Trends(shown, onsets[shown], *supports, p_values((logs + factors)[shown]))


def _absorb(counts: PatternCounts, tests: "_Tests", passed: Array, strength: Array) -> tuple[Array, Array]:
    """Two items that took off only together are one trend, not three. It takes over their strength."""
    kept, inherited = np.zeros(len(strength), np.bool_), strength.copy()
    kept[passed] = True
    for length in np.unique(counts.lengths[passed]):
        wholes = passed[counts.lengths[passed] == length]
        for columns in filter(None, proper_subsets(length)):
            subset = counts.find(counts.patterns.rows[wholes][:, columns])
            whole, subset = wholes[kept[subset]], subset[kept[subset]]
            absorbed = tests.outside(subset, whole) > _LOG_OWN_RISE
            kept[subset[absorbed]] = False
            np.maximum.at(inherited, whole[absorbed], inherited[subset[absorbed]])
    return np.flatnonzero(kept), inherited


class _Tests:
    """Each asks whether patterns have risen among the baskets that hold their `subset`."""

    def __init__(self, counts: PatternCounts, onsets: Array) -> None:
        self._counts, self._onsets = counts, onsets
        at = np.flatnonzero(onsets != ALWAYS)
        after, always = self._count_both(counts.pooled, at, at)
        self.after, self.always = np.zeros((2, len(onsets), *after.shape[1:]))
        self.after[at], self.always[at] = after, always

    def pooled(self, at: Array, subset: Array, _rest: Array) -> Array:
        group, total = self._count_both(self._counts.pooled, at, self._counts.find(subset))
        return log_chance(Contrast(self.after[at], group, self.always[at], total), self._counts.cuts)

    def by_size(self, at: Array, subset: Array, rest: Array) -> Array:
        counts = self._counts
        group, total = self._count_both(counts.by_size, at, counts.find(subset))
        contrast = Contrast(self.after[at], group, counts.by_size(at, np.full(len(at), ALWAYS)), total)
        items = (np.full(len(at), members.shape[1]) for members in (subset, subset, rest))
        return log_chance_by_size(contrast, counts.cuts, counts.mean_sizes, *items)

    def beyond_both_subsets(self, at: Array, subset: Array, rest: Array) -> Array:
        """Two unrelated subsets that both rise make the whole rise among the baskets of either.

        So the whole must rise by more than the product of their rises. Subsets that were rare leave too few
        earlier baskets to prove that, and then it will do that they go together since the onset.
        """
        if subset.shape[1] == 0:
            return np.full(len(at), -np.inf)
        counts, cuts = self._counts, self._counts.cuts
        numbers = counts.find(subset), counts.find(rest), np.full(len(at), EMPTY)
        (x, all_x), (y, all_y), (n, all_n) = (self._count_both(counts.pooled, at, each) for each in numbers)
        after, before = x * y / n, (all_x - x) * (all_y - y) / (all_n - n)
        share = (after / np.maximum(after + before, 1e-9))[:, :cuts, 0]
        count, total = self.after[at, :cuts, 0], self.always[at, :cuts, 0]
        beyond = log_tail(count, total * share, total, total * share * (1 - share)).min(axis=1) + np.log(cuts)
        together = log_chance(Contrast(self.after[at], x, y, n), cuts)
        return np.where((count > total * share).any(axis=1), np.minimum(beyond, together) + np.log(2), 0.0)

    def outside(self, at: Array, wholes: Array) -> Array:
        """Whether patterns have risen apart from the baskets that hold these longer ones."""
        counts = self._counts
        inside_after, inside = self._count_both(counts.pooled, at, wholes)
        group, total = self._count_both(counts.pooled, at, np.full(len(at), EMPTY))
        contrast = Contrast(self.after[at] - inside_after, group, self.always[at] - inside, total)
        return log_chance(contrast, counts.cuts)

    def _count_both(self, count: Callable[[Array, Array], Array], at: Array, numbers: Array) -> list[Array]:
        """Counts from the onsets of the patterns `at` on, and over the whole history."""
        return np.split(count(np.tile(numbers, 2), np.append(self._onsets[at], np.full(len(at), ALWAYS))), 2)
