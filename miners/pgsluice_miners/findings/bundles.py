"""Bundles: two to four items that sell together above chance however they are split (Webb, 2010).

Each split must pass the tests of an insight, so neither basket size nor a season makes a bundle. The pairs
are those that insights look at. A longer set is a pattern, or a bundle with one of its rarest item's closest
companions. Only the most promising of each length are tested in full, which bounds the cost.

>>> from pgsluice_miners.api import lines_of, mine_lines
>>> miner, results = mine_lines(lines_of([["tea", "milk", "jam"], ["rye"], ["gin"]] * 40), min_support=1)
>>> counted = miner.counted(results)
>>> found = find_bundles(counted.counts)
>>> counted.names[found.rows[:, :3]].tolist(), found.count.tolist(), found.expected_count.round().tolist()
([['jam', 'milk', 'tea']], [40.0], [13.0])
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings, stack_rows
from pgsluice_miners.findings.comparisons import Comparison, with_splits
from pgsluice_miners.findings.families import families_of, numbered
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.rule_tests import RuleTables, RuleTests
from pgsluice_miners.findings.steps import LOG_CLEAR
from pgsluice_miners.findings.subsets import Evidence, in_order
from pgsluice_miners.options.shape import ITEM
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.contrast import Contrast, log_chance
from pgsluice_miners.stats.ranking import MOST_SHOWN, seen_before
from pgsluice_miners.stats.tails import p_values

# By length: how many sets are tested in full.
_MOST_TESTED = {2: 1200, 3: 400, 4: 200}
_IN_FAMILY = 3
# A pair is searched if this share of one item's baskets hold the other, however high `min_confidence` is.
_CONFIDENCE = 0.1
_COMPANIONS = 6


class Prices(NamedTuple):
    """What a job's lines are worth."""

    usual: Array  # by item: its mean value in a basket
    # For an itemset matrix: its members' value in the baskets that hold them all.
    of: Callable[[Array], Array]


class Bundles(NamedTuple):
    """One entry for each, the best first."""

    rows: Array  # an itemset matrix
    count: Array  # type: ignore[assignment]
    expected_count: Array  # by chance, for the split that explains the most
    value: Array  # NaN unless the job has values
    extra_value: Array
    family: Array  # from 1, in the order of their best bundles
    p_value: Array  # of its weakest test, corrected


class _Sets(NamedTuple):
    rows: Array
    counts: Array
    expected: Array
    worth: Array  # their baskets beyond chance, at their items' usual values
    strength: Array

    def take(self, at: Array) -> "_Sets":
        return _Sets(*(column[at] for column in self))


def find_bundles(counts: PatternCounts, prices: Prices | None = None) -> Bundles:
    """Those that make the most beyond chance: in value, or without `prices` in baskets."""
    if counts.item_count < 2:
        return Bundles(np.zeros((0, 2), np.int32), *np.zeros((6, 0)))
    sets = _Search(counts, prices).standing_alone()
    # A set goes with the family of its commonest item, so that a best seller is not in bundle after bundle.
    items, held = counts.items(sets.rows), np.append(counts.item_counts, 0)
    items = np.take_along_axis(items, np.argsort(-held[items], axis=1, kind="stable"), axis=1)
    families = families_of(items, ((sets.counts - sets.expected) / held[items[:, 0]]) ** 2)
    # True values take a pass over the baskets, so only those with a hope get one.
    at = _best_of_families(sets.worth, families, 2 * _IN_FAMILY)[: 2 * MOST_SHOWN]
    sets, families = sets.take(at), families[at]
    value = prices.of(sets.rows) if prices else np.full(len(at), np.nan)
    extra = value * (1 - sets.expected / sets.counts)
    at = _best_of_families(extra if prices else sets.worth, families, _IN_FAMILY)[:MOST_SHOWN]
    rows, together, expected, _, strength = sets.take(at)
    p_value = p_values(correction.LOG_ALPHA - strength)
    return Bundles(rows, together, expected, value[at], extra[at], numbered(families[at]), p_value)


def _best_of_families(worth: Array, families: Array, most: int) -> Array:
    order = np.argsort(-worth, kind="stable")
    return order[seen_before(families[order]) < most]


class _Search:
    """Sets are of true items, in any quantity."""

    def __init__(self, counts: PatternCounts, prices: Prices | None) -> None:
        self._counts, self._prices, self._tests = counts, prices, RuleTests(counts, as_set=True)

    def standing_alone(self) -> _Sets:
        """The sets that pass, without those that do so only as a part of a longer one."""
        counts, confidence = self._counts, min(float(self._counts.given.min_confidence), _CONFIDENCE)
        pairs = self._allowed(counts.items_going_together(confidence))
        companions, found = self._companions(pairs), list[_Sets]()
        for length in _MOST_TESTED:
            patterns = counts.without_terms(counts.patterns.rows[counts.lengths == length])
            grown = self._grown(found[-1].rows, companions) if found else pairs
            found.append(self._passing(self._allowed(stack_rows(patterns, grown)[:, :length])))
        for place, longer in enumerate(found[1:]):
            found[place] = found[place].take(~self._are_only_parts(found[place].rows, longer.rows))
        rows, *columns = zip(*found, strict=True)
        return _Sets(stack_rows(*rows), *map(np.concatenate, columns))

    def _allowed(self, rows: Array) -> Array:
        counts, items = self._counts, self._counts.items(rows)
        return in_order(rows[(counts.roles[items] == ITEM).all(axis=1) & counts.hold_targets(rows)])

    def _companions(self, pairs: Array) -> Array:
        """By item: the members with which it shares the most baskets beyond chance, padded with -1."""
        together, expected = self._counted(pairs)
        links = np.vstack([pairs, pairs[:, ::-1]])[np.argsort(np.tile(expected - together, 2), kind="stable")]
        items = self._counts.items(links[:, 0])
        places, companions = seen_before(items), np.full((len(self._counts.item_counts), _COMPANIONS), -1)
        is_close = places < _COMPANIONS
        companions[items[is_close], places[is_close]] = links[is_close, 1]
        return companions

    def _grown(self, rows: Array, companions: Array) -> Array:
        items = self._counts.items(rows)
        rarest = items[np.arange(len(rows)), self._counts.item_counts[items].argmin(axis=1)]
        rows, added = rows.repeat(_COMPANIONS, axis=0), companions[rarest].reshape(-1, 1)
        grown: Array = np.hstack([rows, added])[((added >= 0) & (added != rows)).all(axis=1)]
        return grown

    def _counted(self, rows: Array) -> tuple[Array, Array]:
        """Their counts, and the most that chance gives for any split."""
        counts = self._counts
        sides = (counts.count_each([rows[:, x], rows[:, y]]) for _, x, y, _ in with_splits(rows.shape[1]))
        expected = np.max([(one * other)[:, 0] for one, other in sides], axis=0) / max(counts.baskets, 1)
        return counts.count(rows)[:, 0], expected

    def _passing(self, rows: Array) -> _Sets:
        length = rows.shape[1]
        counts, tests, shapes = self._counts, self._tests, np.full(len(rows), length)
        evidence = Evidence(correction.LOG_ALPHA - correction.for_rules(counts.item_count, shapes, 1))

        def sift(at: Array, test: Callable[[Array, RuleTables], Array]) -> Array:
            def for_split(at: Array, split: Comparison) -> Array:
                return test(at, RuleTables.of(rows[at], split))

            return evidence.sift(at, shapes, with_splits, for_split)

        at = sift(np.arange(len(rows)), lambda _, tables: tests.plain(tables))
        together, expected, worth = np.zeros((3, len(rows)))
        together[at], expected[at] = self._counted(rows[at])
        worth[at] = together[at] - expected[at]
        if self._prices:
            worth[at] *= np.maximum(self._prices.usual[counts.items(rows[at])], 0).sum(axis=1)
        # A family shows only a few. So a set must be among the best of one of its items, or worth much.
        at = at[np.argsort(-worth[at], kind="stable")]
        promise = worth[at] / (1 + seen_before(rows[at]).min(axis=1))
        at = at[np.argsort(-promise, kind="stable")[: _MOST_TESTED[length]]]
        if counts.has_segments:
            at = sift(at, lambda _, tables: tests.in_segments(tables))
        at = sift(at, lambda at, tables: tests.stratified(tables, evidence.log_alphas[at]))
        return _Sets(rows, together, expected, worth, evidence.strength).take(np.sort(at))

    def _are_only_parts(self, rows: Array, longer: Array) -> Array:
        """Which sets don't clearly beat chance outside the baskets of a set with one item more."""
        counts, known, found = self._counts, Dictionary(Strings.of_rows(rows)), np.zeros(len(rows), np.bool_)
        parts = np.vstack([np.delete(longer, column, axis=1) for column in range(longer.shape[1])])
        places, wholes = known.find(Strings.of_rows(parts)), np.tile(longer, (longer.shape[1], 1))
        places, wholes = places[places >= 0], wholes[places >= 0]
        inside = counts.count(wholes, strata=counts.by_size)
        for split in with_splits(rows.shape[1]):
            table = counts.count_each([rows[places][:, columns] for columns in split], counts.by_size)
            found[places[log_chance(Contrast(*(each - inside for each in table))) > LOG_CLEAR]] = True
        return found
