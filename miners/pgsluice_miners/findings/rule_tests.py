"""The tests of a rule against a simpler one: over all baskets, and among those of one period or size."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.findings.comparisons import Comparison
from pgsluice_miners.findings.counts import BY_SEGMENT, Counts
from pgsluice_miners.findings.customers import Weighing
from pgsluice_miners.stats.contrast import Contrast, log_chance, log_chance_by_size, season_edges

# Shorter periods would cost the tests much of their power.
_LEAST_IN_PERIOD = 50
# Rules whose periods explain a lift of more than this may be counted by period and size at once: so many at
# a time, with so many size classes to a doubling.
_SEASONAL, _JOINT_BATCH, _COARSE_SIZES = 1.1, 256, 4


class RuleTables(NamedTuple):
    """A 2 × 2 table for each of some rules."""

    itemsets: Sequence[Array]  # four matrices: those that a `Contrast` counts
    sizes: Array  # three rows: how much of a basket's size the last three itemsets take up

    @classmethod
    def of(cls, members: Array, comparison: Comparison) -> "RuleTables":
        sizes = np.repeat([[len(columns)] for columns in comparison[1:]], len(members), axis=1)
        return cls([members[:, columns] for columns in comparison], sizes)

    def take(self, at: Array) -> "RuleTables":
        return RuleTables([rows[at] for rows in self.itemsets], self.sizes[:, at])


class RuleTests:
    """Each test gives log p-values. All but the first, which only sifts, weigh the evidence by customers."""

    def __init__(self, counts: Counts, as_set: bool = False) -> None:
        """`as_set` is as for `log_chance_by_size`."""
        self._by_size = partial(log_chance_by_size, as_set=as_set)
        self._counts, self._periods = counts, counts.periods(_LEAST_IN_PERIOD)

    def plain(self, tables: RuleTables) -> Array:
        return log_chance(Contrast(*self._counts.count_each(tables.itemsets)))

    def in_segments(self, tables: RuleTables) -> Array:
        contrast = Contrast(*self._counts.count_each(tables.itemsets, BY_SEGMENT))
        return self._counts.weigh(tables.itemsets).log_chance(contrast)

    def stratified(self, tables: RuleTables, log_alphas: Array) -> Array:
        """Within periods, and within sizes allowing for what the periods explain: both may be at work."""
        logs = self._stratified(tables, Weighing.full(len(log_alphas)), log_alphas)
        # Weighing costs as much as counting, and most rules have failed by now.
        at = np.flatnonzero(logs <= log_alphas)
        weighing = self._counts.weigh(tables.take(at).itemsets)
        needed = log_alphas[at] * weighing.design_effect
        # One that now falls short may still pass the costlier test, which it did not need before.
        if len(again := np.flatnonzero((weighing.share < 1) | (logs[at] > needed))):
            logs[at[again]] = self._stratified(tables.take(at[again]), weighing.take(again), needed[again])
        logs[at] /= weighing.design_effect
        return logs

    def _stratified(self, tables: RuleTables, weighing: Weighing, log_alphas: Array) -> Array:
        counts, periods = self._counts, self._periods
        # The tests by size need only the total of the group's hits.
        by_period = weighing.trimmed(Contrast(*counts.count_each(tables.itemsets, periods.strata)))
        by_size = Contrast(by_period.group_hits, *counts.count_each(tables.itemsets[1:], counts.by_size))
        if len(periods.firsts) == 1:
            return self._by_size(by_size, counts.mean_sizes, tables.sizes)
        edges = season_edges(by_period) & periods.divisible
        in_periods = log_chance(by_period.only(~edges))
        explained = np.where(edges, by_period.group_hits, by_period.expected()).sum(axis=1)
        excess = np.maximum(explained / by_period.pooled().expected()[:, 0], 1)
        in_sizes = self._by_size(by_size, counts.mean_sizes, tables.sizes, excess) + np.log(2)
        # That allows too much where a season itself makes baskets bigger. Strata of both tell, at a cost.
        doubtful = np.flatnonzero((in_periods <= log_alphas) & (in_sizes > log_alphas) & (excess > _SEASONAL))
        both = periods.strata._replace(sizes=counts.size_classes(_COARSE_SIZES)[0].sizes)
        for first in range(0, len(doubtful), _JOINT_BATCH):
            part = doubtful[first : first + _JOINT_BATCH]
            joint = Contrast(*counts.count_each(tables.take(part).itemsets, both))
            joint = weighing.take(part).trimmed(joint)
            in_sizes[part] = log_chance(joint.only(~edges[part].repeat(both.shape[1], axis=1))) + np.log(2)
        weakest: Array = np.maximum(in_periods, in_sizes)
        return weakest
