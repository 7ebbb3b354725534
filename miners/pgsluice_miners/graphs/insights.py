"""Insights on graphs: rules P ⇒ Q between two frequent patterns, over the graphs that both cover.

They pass the tests of basket insights. A simpler rule has a more general pattern, or none, on either side.
That also disposes of what is true by construction: among the graphs with `[card]`, `[lose]->(object)->[card]`
can't make `[card]` any likelier.

>>> from pgsluice_miners.graphs.miner import Graph, GraphMiner, Thresholds
>>> miner, given = GraphMiner(), Thresholds.of("graph", min_support=0.1)
>>> words = [("lose", "card")] * 30 + [("lose", "key"), ("find", "card")] * 2 + [("pay", "fee")] * 30
>>> miner.apply((str(n), Graph([(a, None), (b, None)], [(0, "object", 1)])) for n, (a, b) in enumerate(words))
>>> members = miner.members(miner.mine(given))
>>> [list(map(members.text, sides)) for sides in find_insights(members, given).sides]
[['[pay]', '[fee]'], ['[lose]', '[card]']]
"""

from collections.abc import Collection
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.findings.directions import is_clearly_more_confident
from pgsluice_miners.findings.families import families_of, numbered
from pgsluice_miners.findings.rule_tests import RuleTables, RuleTests
from pgsluice_miners.findings.rules import RuleCandidates
from pgsluice_miners.findings.steps import LEAST
from pgsluice_miners.findings.subsets import Evidence, first_of_each, first_passing
from pgsluice_miners.graphs import copies, interest
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.pairs import Pairs
from pgsluice_miners.graphs.sets import as_rows
from pgsluice_miners.options.min_count import MinCount, reaches
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.contrast import Contrast, log_chance
from pgsluice_miners.stats.ranking import MOST_SHOWN, diverse_order
from pgsluice_miners.stats.tails import p_values

# The pairs grow with the square of the sides, so with more than this, the commonest are taken.
_MOST_SIDES = 20_000


class Insights(NamedTuple):
    """One entry for each, the best first."""

    sides: Array  # the left member and the right
    counts: Array
    p_value: Array  # of its weakest test, corrected
    family: Array


def find_insights(
    members: Members,
    thresholds: Thresholds,
    dialect: Dialect | None = None,
    shown: Collection[tuple[str, str]] = (),
) -> Insights:
    """At most one for two patterns: the more confident, unless the other was `shown` and is nearly as good.

    Those are the identities of the sides.
    """
    searched = members.in_order(members.plainest(members.frequent[members.counts[members.frequent] >= LEAST]))
    dialect = dialect or Dialect()
    searched = interest.without_noise(members, dialect, searched)
    searched = searched[np.argsort(-members.counts[searched], kind="stable")[:_MOST_SIDES]]
    if len(searched) < 2 or not thresholds.max_consequent:
        return Insights(np.zeros((0, 2), np.int64), *np.zeros((3, 0), np.int64))
    claims = _Claims(members, searched, thresholds)
    sides, together, evidence = claims.sides, claims.together, claims.evidence
    # A relation beats its own words only narrowly. Once it has, it ranks by how far it is above chance.
    has_relation = (members.lengths[sides] > 0).any(axis=1) & (not members.has_fields)
    waiting = np.sort(np.append(np.flatnonzero(has_relation), claims.plain(np.flatnonzero(~has_relation))))
    table = together, *members.counts[sides.T], np.full(len(sides), members.graphs)
    above_chance = evidence.log_alphas - log_chance(Contrast(*np.array(table, float)[:, :, None]))
    factors, is_asked = interest.of_sides(members, dialect, sides), np.zeros(len(sides), np.bool_)

    def strength() -> Array:
        return np.where(has_relation, above_chance, evidence.strength) * factors

    def strongest(count: int) -> Array:
        """Takes so many of those that wait. The costly factors only weaken, so they are left until now."""
        nonlocal waiting
        while not is_asked[waiting[:count]].all():
            at = waiting[: 2 * count][~is_asked[waiting[: 2 * count]]]
            factors[at] *= interest.of_rules(members, dialect, sides[at], together[at])
            is_asked[at] = True
            waiting = waiting[np.argsort(-strength()[waiting], kind="stable")]
        taken, waiting = np.split(waiting, [count])
        return taken

    waiting = waiting[np.argsort(-strength()[waiting], kind="stable")]
    # Of each batch only the size counts, as the order changes on the way.
    at = first_passing(waiting, lambda batch: claims.stratified(claims.plain(strongest(len(batch)))))
    at = at if members.has_fields else at[~_are_superseded(members, sides[at], together[at])]
    worth = strength().round(6)
    at = at[np.argsort(-worth[at], kind="stable")]
    at = at[first_of_each(_subjects(members, sides[at]))]
    kept, waits = copies.sort_out(members, sides[at])
    at, waits = at[kept][:MOST_SHOWN], waits[kept][:MOST_SHOWN]

    subjects = _subjects(members, sides[at])
    families = families_of(subjects, (together[at, None] / members.counts[sides[at]]).prod(axis=1))
    order = diverse_order(subjects, worth[at], families)
    order = order[np.lexsort((waits[order], interest.tiers(factors[at[order]])))]
    at = at[order]
    p_value = p_values(correction.LOG_ALPHA - evidence.strength[at])
    sides = _as_shown(members, thresholds, sides[at], together[at], shown)
    return Insights(sides, together[at], p_value, numbered(families[order]))


def _as_shown(
    members: Members, thresholds: Thresholds, sides: Array, counts: Array, shown: Collection[tuple[str, str]]
) -> Array:
    """The tests of a rule hold for its reverse too."""
    turns = np.array(
        [(members.identity(b), members.identity(a)) in shown for a, b in sides.tolist()], np.bool_
    )
    left, right = members.counts[sides.T]
    own, reverse = (
        RuleCandidates(sides[:, [first]], sides[:, [1 - first]], counts, counts / given)
        for first, given in enumerate((left, right))
    )
    turns &= ~is_clearly_more_confident(members.counted, own, reverse) & _may_follow(members, sides[:, 0])
    turns &= reaches(counts, thresholds.min_confidence, right)
    return np.where(turns[:, None], sides[:, ::-1], sides)


def _may_follow(members: Members, sides: Array) -> Array:
    """A right side of two fields would let two unrelated rules pass as one."""
    found: Array = (members.subjects.lengths[sides] == 1) | (not members.has_fields)
    return found


def _are_superseded(members: Members, sides: Array, counts: Array) -> Array:
    """Whether a rule with a relation more on one side accounts for half of each one's graphs."""
    places = {frozenset(pair): at for at, pair in enumerate(sides.tolist())}
    found = np.zeros(len(sides), np.bool_)
    for own, other in (sides.T, sides.T[::-1]):
        simpler = members.simpler(own)
        simpler = simpler.where(members.lengths[simpler.values] < members.lengths[own[simpler.owners()]])
        for rule, part in zip(simpler.owners().tolist(), simpler.values.tolist(), strict=True):
            if (at := places.get(frozenset((part, int(other[rule]))))) is not None:
                found[at] |= 2 * counts[rule] >= counts[at]
    return found


def _subjects(members: Members, sides: Array) -> Array:
    both = members.subjects.take(sides.ravel())
    return as_rows(Ragged.of_pairs(both.owners() // 2, both.values, len(sides)))


class _Claims:
    """The rules that may beat all their simpler ones. A test takes some, and returns those that pass."""

    def __init__(self, members: Members, searched: Array, thresholds: Thresholds) -> None:
        self._members, self._tests = members, RuleTests(members.counted)
        # After a side's simpler patterns comes −1, for none at all.
        nothing = Ragged(np.arange(len(searched) + 1), np.full(len(searched), -1))
        self._simpler = simpler = members.simpler(searched).extended(nothing)
        places = np.full(len(members.counts) + 1, -1)
        places[searched] = np.arange(len(searched))
        # A simpler pattern that is not searched covers the same graphs as one that is.
        known = Ragged(simpler.offsets, places[simpler.values])
        known = known.where((known.values >= 0) | (simpler.values < 0))
        self._pairs = Pairs(members.covers.take(searched), known, members.graphs)

        counts, lengths = members.counts[searched], members.lengths[searched]
        levels = correction.LOG_ALPHA - correction.for_pairs(np.bincount(lengths))
        least = max(thresholds.min_count, Fraction(LEAST))
        needed = MinCount.at(thresholds.min_confidence, least).of_each(counts)
        rules = self._pairs.promising(needed, _may_follow(members, searched), lengths, levels)
        # Such a rule is true by construction.
        for inner, outer in ((0, 1), (1, 0)):
            at = np.flatnonzero(self._pairs.together(rules) == counts[rules[:, inner]])
            rules = np.delete(rules, at[members.lies_within(*searched[rules[at].T[[inner, outer]]])], axis=0)
        self._rules, self.sides, self.together = rules, searched[rules], self._pairs.together(rules)
        self.evidence = Evidence(levels[lengths[rules].sum(axis=1)])

    def plain(self, at: Array) -> Array:
        return self.evidence.note(at, self._pairs.weakest(self._rules[at]))

    def stratified(self, at: Array) -> Array:
        """In each turn, every rule that is left meets one more of its simpler rules."""
        evidence, simpler, choices = self.evidence, self._simpler, self._simpler.lengths
        alive, turn = at, 0
        while len(alive := alive[choices[self._rules[alive]].prod(axis=1) > turn]):
            rules, (left, right) = self._rules[alive], self.sides[alive].T
            picks = np.column_stack(np.divmod(turn, choices[rules[:, 1]]))
            simple_left, simple_right = simpler.values[simpler.offsets[rules] + picks].T
            pairs = (left, right), (left, simple_right), (simple_left, right), (simple_left, simple_right)
            rows = [np.column_stack(pair) for pair in pairs]
            tables = RuleTables(rows, np.array([self._members.sizes(each) for each in rows[1:]]))
            alive = evidence.note(alive, self._tests.stratified(tables, evidence.log_alphas[alive]))
            turn += 1
        return evidence.note(at, evidence.logs[at])
