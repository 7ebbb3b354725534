"""What to look for in some baskets."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Strings, distinct, sort_rows
from pgsluice_miners.counts.constraints import Constraints
from pgsluice_miners.counts.grown import Goal, Grown
from pgsluice_miners.counts.results import Patterns
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.itemsets import eclat
from pgsluice_miners.options.kinds import Algorithm
from pgsluice_miners.options.min_count import MinCount
from pgsluice_miners.trees import growth as from_tree


class Search(NamedTuple):
    minimum: MinCount
    items: Array  # each member's item
    unit: int
    max_length: int
    limit: int
    timed: bool  # whether a lifetime may be shorter than the history
    constraints: Constraints = Constraints()
    algorithm: Algorithm = Algorithm.ECLAT

    def minima(self, index: Index) -> Array:
        """By position, where the index holds all baskets."""
        return self.minimum.by_position(index.times if self.timed else np.zeros(len(index), np.int8))

    def grow(self, index: Index, minima: Array, wanted: Array | None = None) -> Grown:
        """The itemsets that hold a `wanted` member: by default a target, if there are any."""
        excluded_pairs, targets = self.constraints
        grow = eclat.grow if self.algorithm == Algorithm.ECLAT else from_tree.grow
        goal = Goal(minima, self.items, self.unit, self.max_length, self.limit, excluded_pairs)
        if wanted is None and targets is not None:
            wanted = targets[self.items]
            if self.algorithm == Algorithm.ECLAT:
                # From a common target, Eclat would join each two of thousands of members. Its baskets alone
                # are mined sooner in the usual order, though that also finds itemsets without it.
                with suppress(TooManyResults):
                    found = grow(_holding(index, wanted), goal)
                    holds = np.append(wanted, False)[found.rows()].any(axis=1)
                    return replace(found, picks=np.flatnonzero(holds))
        return grow(index, goal, wanted)

    def run(self, index: Index, minima: Array, wanted: Array | None = None) -> Patterns:
        """The same, with their lifetimes. One over the whole history starts at the first occurrence."""
        grown = self.grow(index, minima, wanted)
        since, last = (index.times[positions] for positions in grown.positions())
        return Patterns(grown.rows(), grown.counts(), since, last)

    def items_of(self, rows: Array) -> Array:
        items: Array = np.append(self.items, -1)[rows]
        return items

    def may_follow(self, rows: Array) -> Array:
        """For each member of these itemsets, whether it may stand on a rule's right side."""
        return self.constraints.are_targets(rows if self.constraints.targets is None else self.items_of(rows))

    def other_subsets(self, rows: Array) -> Array:
        """Given all the itemsets that hold a target, their subsets that hold none."""
        if self.constraints.targets is None:
            return rows[:0]
        rest = sort_rows(np.where(self.constraints.are_targets(self.items_of(rows)), -1, rows))
        rest = rest[rest[:, 0] >= 0]
        subsets: Array = rest[distinct(Strings.of_rows(rest))[0]]
        return subsets

    def kept(self, found: Patterns) -> Patterns:
        """Of patterns that include all their subsets, those that the constraints allow."""
        if len(self.constraints.excluded_pairs.values):
            found = found.take(self.constraints.allow(self.items_of(found.rows)))
        if self.constraints.targets is None:
            return found
        keep = np.append(self.constraints.are_targets(self.items_of(found.rows)).any(axis=1), False)
        keep[found.subsets[keep[:-1]]] = True
        return found.take(keep[:-1])


def _holding(index: Index, wanted: Array) -> Index:
    """The same positions, but only the baskets that hold a wanted member have any."""
    tids = index.tids
    inside = index.holds_any(np.flatnonzero(wanted))[tids.values]
    return Index(index.times, tids.where(inside)._replace(degrees=tids.degrees[inside]))
