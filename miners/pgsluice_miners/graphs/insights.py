"""Insights on graphs: rules P ⇒ Q between two frequent patterns, over the graphs that both cover.

They pass the tests of basket insights. A simpler rule has a more general pattern, or none, on either side.
That also disposes of what is true by construction: among the graphs with `[card]`, `[lose]->(object)->[card]`
can't make `[card]` any likelier. It costs the sum, over all graphs, of the square of their patterns.

>>> from pgsluice_miners.graphs.miner import Graph, GraphMiner, Thresholds
>>> miner, given = GraphMiner(), Thresholds.of("graph", min_support=0.1)
>>> words = [("lose", "card")] * 30 + [("lose", "key"), ("find", "card")] * 2 + [("pay", "fee")] * 30
>>> miner.apply((str(n), Graph([(a, None), (b, None)], [(0, "object", 1)])) for n, (a, b) in enumerate(words))
>>> members = miner.members(miner.mine(given))
>>> [list(map(members.text, sides)) for sides in find_insights(members, given).sides]
[['[pay]', '[fee]'], ['[lose]', '[card]']]
"""

from collections.abc import Callable, Collection
from math import ceil
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, workers
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.findings.directions import is_clearly_more_confident
from pgsluice_miners.findings.families import families_of, numbered
from pgsluice_miners.findings.rule_tests import RuleTables, RuleTests
from pgsluice_miners.findings.rules import RuleCandidates
from pgsluice_miners.findings.steps import LEAST
from pgsluice_miners.findings.subsets import Evidence, first_of_each, first_passing
from pgsluice_miners.graphs import copies, interest
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.sets import as_matrix, as_rows
from pgsluice_miners.options.min_count import reaches
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.contrast import Contrast, log_chance
from pgsluice_miners.stats.ranking import MOST_SHOWN, diverse_order
from pgsluice_miners.stats.tails import p_values

# The pairs grow with the square of the sides, so with more than this, the commonest are taken.
_MOST_SIDES = 20_000
# About how many pairs are counted at a time.
_BATCH = 1_000_000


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
    sides, together, log_alphas, log_chances = _above_chance(members, searched, thresholds)
    evidence, tests = Evidence(log_alphas), RuleTests(members.counted)
    claims = _Claims(members, searched, sides, evidence)
    at = claims.passing(np.arange(len(sides)), lambda _, tables: tests.plain(tables))
    factors = np.zeros(len(sides))
    factors[at] = interest.of_rules(members, dialect, sides[at], together[at])

    def stratified(batch: Array) -> Array:
        return claims.passing(batch, lambda at, tables: tests.stratified(tables, log_alphas[at]))

    # A relation beats its own words only narrowly. Once it has, it ranks by how far it is above chance.
    has_relation = (members.lengths[sides] > 0).any(axis=1) & (not members.has_fields)

    def strength() -> Array:
        return np.where(has_relation, log_alphas - log_chances, evidence.strength) * factors

    at = first_passing(at[np.argsort(-strength()[at], kind="stable")], stratified)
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


def _above_chance(members: Members, searched: Array, thresholds: Thresholds) -> list[Array]:
    """The rules that beat chance: sides, counts, the level that their tests must reach, and p-values."""
    covers = members.covers.take(searched)
    counts = members.counts[searched]
    lengths = members.lengths[searched]
    levels = correction.LOG_ALPHA - correction.for_pairs(np.bincount(lengths))
    held = as_matrix(covers, members.graphs).astype(np.int32)
    holders, least = held.T.tocsr(), max(LEAST, ceil(thresholds.min_count))
    needed = np.array([max(ceil(count * thresholds.min_confidence), least) for count in counts.tolist()])
    may_follow = _may_follow(members, searched)

    def task(part: slice) -> list[Array]:
        cells = (held[part] @ holders).sorted_indices().tocoo()
        # The commoner of two comes first among the searched.
        pairs = (cells.row + part.start > cells.col) & (cells.data >= least)
        rarer, commoner, together = cells.row[pairs] + part.start, cells.col[pairs], cells.data[pairs]
        left, right = np.where(may_follow[commoner], [rarer, commoner], [commoner, rarer])
        at = np.flatnonzero(may_follow[right] & (together >= needed[left]))
        at = at[together[at] > counts[left[at]] * counts[right[at]] / members.graphs]
        left, right, together = left[at], right[at], together[at]
        table = together, counts[left], counts[right], np.full(len(at), members.graphs)
        log_alphas = levels[lengths[left] + lengths[right]]
        logs = log_chance(Contrast(*(column[:, None].astype(float) for column in table)))
        found = searched[np.column_stack([left, right])], together, log_alphas, logs
        return [column[logs <= log_alphas] for column in found]

    costs = np.minimum(covers.reduced(np.add, np.diff(holders.indptr).astype(np.int64)), len(searched))
    sides, together, *logs = map(np.concatenate, zip(*workers.map(task, batches(costs, _BATCH)), strict=True))
    # Such a rule is true by construction.
    is_given = np.zeros(len(sides), np.bool_)
    for inner, outer in (sides.T, sides.T[::-1]):
        at = np.flatnonzero(together == members.counts[inner])
        is_given[at] |= members.lies_within(inner[at], outer[at])
    return [column[~is_given] for column in (sides, together, *logs)]


class _Claims:
    """Rules, each with the simpler ones that it must beat."""

    def __init__(self, members: Members, searched: Array, sides: Array, evidence: Evidence) -> None:
        self._members, self._sides, self._evidence = members, sides, evidence
        # After a side's simpler patterns comes −1, for none at all.
        nothing = Ragged(np.arange(len(searched) + 1), np.full(len(searched), -1))
        self._simpler = members.simpler(searched).extended(nothing)
        places = np.zeros(len(members.counts), np.int64)
        places[searched] = np.arange(len(searched))
        self._firsts, self._choices = (
            self._simpler.offsets[places[sides]],
            self._simpler.lengths[places[sides]],
        )

    def passing(self, at: Array, test: Callable[[Array, RuleTables], Array]) -> Array:
        """In each turn, every rule that is left meets one more of its simpler rules."""
        alive, turn = at, 0
        while len(alive := alive[self._choices[alive].prod(axis=1) > turn]):
            picks = np.column_stack(np.divmod(turn, self._choices[alive, 1]))
            simple_left, simple_right = self._simpler.values[self._firsts[alive] + picks].T
            left, right = self._sides[alive].T
            pairs = (left, right), (left, simple_right), (simple_left, right), (simple_left, simple_right)
            rows = [np.column_stack(pair) for pair in pairs]
            sizes = np.array([self._members.sizes(each) for each in rows[1:]])
            tables = RuleTables(rows, sizes)
            alive, turn = self._evidence.note(alive, test(alive, tables)), turn + 1
        return self._evidence.note(at, self._evidence.logs[at])
