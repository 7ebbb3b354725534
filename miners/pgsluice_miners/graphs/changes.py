"""Trends, declines and timelines of graph patterns. A pattern's parts are the patterns that are more general.

>>> from pgsluice_miners.graphs.miner import Graph, GraphMiner, Thresholds
>>> miner = GraphMiner()
>>> app = lambda verb, time: Graph([(verb, None), ("app", None)], [(0, "agent", 1)], time=time)
>>> miner.apply((str(n), app("crash" if n >= 70 else "work", n)) for n in range(100))
>>> members = miner.members(miner.mine(Thresholds.of("graph")), rare_from=LEAST)
>>> trends, _ = find_changes(members)
>>> list(map(members.text, trends.rows[:, 0])), trends.onset.tolist()
(['[crash]->(agent)->[app]'], [70])
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.findings.changes import Changes, search_changes
from pgsluice_miners.findings.pairs import INSEPARABLE
from pgsluice_miners.findings.parts import Part
from pgsluice_miners.findings.steps import LEAST, Steps
from pgsluice_miners.findings.timelines import TIMELINE_ITEMS, Timelines, timelines_of
from pgsluice_miners.graphs import copies, interest
from pgsluice_miners.graphs.counter import cover_counts
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.sets import as_rows
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.ranking import MOST_SHOWN, diverse_order

# A shape is the number of parts times this, plus the number of those that are one step more general.
_SHAPE = 1 << 16


def find_changes(members: Members, dialect: Dialect | None = None) -> tuple[Changes, Changes]:
    """The trends and the declines. Those of themes come first, and take the place of their phrases."""
    dialect = dialect or Dialect()
    trends, declines = search_changes(members.counted, _Patterns(members, dialect, members.distinct))
    if not len(members.themes):
        return trends, declines
    # A longer text is in no more themes, so the sizes of texts explain none of their changes.
    counted = cover_counts(members.covers, members.times, np.ones_like(members.graph_sizes))
    rising, falling = search_changes(counted, _Patterns(members, dialect, members.themes))
    return _united(members, rising, trends, True), _united(members, falling, declines, False)


def count_timelines(members: Members, found: Sequence[Array], starts: Array) -> Timelines:
    """For the itemset matrices `found`, and the commonest themes, concept types or fields."""
    each = members.distinct
    if members.has_fields:
        each = members.plainest(each[members.subjects.lengths[each] == 1])
    else:
        each = each[members.lengths[each] == 0]
        each = each[[members.concept(member)[1] is None for member in each.tolist()]]
    commonest = (
        some[np.argsort(-members.counts[some], kind="stable")[:TIMELINE_ITEMS], None]
        for some in (members.themes, members.in_order(each))
    )
    return timelines_of(members.counted, [*commonest, *found], starts)


def _united(members: Members, themes: Changes, others: Changes, is_rising: bool) -> Changes:
    """Without the phrases that, where they are common, lie mostly in these themes."""
    is_within, kept = np.zeros(members.graphs, np.bool_), members.is_attribute[others.rows[:, 0]]
    is_within[members.covers.take(themes.rows[:, 0]).values] = True
    for at, (member, onset) in enumerate(zip(others.rows[:, 0], others.onset, strict=True)):
        graphs = members.covers.row(member)
        kept[at] |= is_within[graphs[(members.times[graphs] >= onset) == is_rising]].mean() < 1 / 2
    return Changes(*map(np.concatenate, zip(themes, others.take(kept), strict=True))).take(slice(MOST_SHOWN))


def _is_one_thing(members: Members, chosen: Array) -> Array:
    """More words say more of a complaint, as its value does of a field. More fields are other things."""
    found: Array = (members.subjects.lengths[chosen] == 1) | (not members.has_fields)
    return found


class _Patterns:
    """The `ChangeSearch` of the themes, or of all frequent patterns and every concept and relation."""

    def __init__(self, members: Members, dialect: Dialect, each: Array) -> None:
        self._members, self._dialect = members, dialect
        each = each[members.counts[each] >= LEAST]
        each = each[members.is_readable[each]]
        self._searched = np.union1d(members.plainest(each), each[_is_one_thing(members, each)])

    def candidates(self) -> Array:
        return self._members.in_order(self._searched)[:, None].astype(np.int32)

    def parts(self, steps: Steps) -> "_Generalisations":
        # Themes and patterns are two searches, which share the level.
        searches = 2 if len(self._members.themes) else 1
        by_length = searches * np.bincount(self._members.lengths[self._searched])
        return _Generalisations(self._members, steps.rows[:, 0], by_length)

    def order(self, rows: Array, worth: Array) -> Array:
        members = self._members
        factors = interest.of_members(members, self._dialect, rows[:, 0])
        worth = worth * factors
        order = np.lexsort((-members.lengths[rows[:, 0]], -worth.round(12)))
        kept, _ = copies.sort_out(members, rows[order])
        order = order[kept]
        order = order[diverse_order(as_rows(members.subjects.take(rows[order, 0])), worth[order])]
        return order[np.argsort(interest.tiers(factors[order]), kind="stable")]


class _Generalisations:
    """The `Parts` of these members."""

    def __init__(self, members: Members, own: Array, by_length: Array) -> None:
        self._members, self._own, self._by_length = members, own, by_length
        simpler, parents = members.simpler(own), members.parents.take(own)
        pairs = (each.owners().astype(np.int64) << 32 | each.values for each in (simpler, parents))
        is_parent = np.isin(*pairs)
        self._rows = as_rows(simpler.where(is_parent).extended(simpler.where(~is_parent)))
        self.shapes = simpler.lengths * _SHAPE + simpler.where(is_parent).lengths

    def log_factors(self, splits: int) -> Array:
        factors: Array = correction.for_graph_changes(self._by_length, splits)[
            self._members.lengths[self._own]
        ]
        return factors

    def of_shape(self, shape: int) -> list[Part]:
        return [[], *([column] for column in range(shape // _SHAPE))]

    def halves(self, shape: int) -> Iterator[tuple[Part, Part]]:
        return (([one], [other]) for one, other in combinations(range(shape % _SHAPE), 2))

    def rows(self, at: Array, part: Part) -> Array:
        return self._rows[at][:, part or []]

    def sizes(self, rows: Array) -> Array:
        return self._members.sizes(rows)

    def is_inseparable(self, at: Array, part: Part) -> Array:
        counts = self._members.counts
        if not part:
            return np.zeros(len(at), np.bool_)
        close: Array = counts[self._own[at]] >= INSEPARABLE * counts[self._rows[at, part[0]]]
        return close & _is_one_thing(self._members, self._own[at])

    def widened(self, at: Array) -> list[tuple[Array, Array]]:
        return []
