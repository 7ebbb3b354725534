"""Whether an itemset's step is its own: more than chance, the steps of its parts or basket size explain.

Each test takes a few counts of the itemset and one of its parts, so an itemset of n items costs up to 2ⁿ.
"""

from typing import Protocol

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings, sort_rows
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings.counts import POOLED, Counts
from pgsluice_miners.findings.customers import Side, Weighing
from pgsluice_miners.findings.parts import Part, Parts
from pgsluice_miners.findings.periods import Periods
from pgsluice_miners.findings.steps import LOG_CLEAR, Steps
from pgsluice_miners.findings.subsets import Evidence
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.contrast import Contrast, log_chance, log_chance_by_size, season_edges
from pgsluice_miners.stats.tails import log_tail

# With fewer baskets than this to be expected on the low side, their absence proves little.
_FEW = 10


class Splits(Protocol):
    """Ways to split the baskets in two, which go by their places. A rising step leads to the inside."""

    count: int
    strata: Strata  # none of which a split cuts
    baskets: Array  # by stratum

    def counts(self, rows: Array, places: Array, strata: Strata) -> tuple[Array, Array]:
        """Each itemset's count inside its split, and in all baskets."""

    def side(self, places: Array) -> Side:
        """The baskets inside each split."""

    def inside(self, places: Array) -> Array:
        """By split and stratum."""

    def usable(self, contrast: Contrast) -> Contrast:
        """Without the strata in which unrelated items would seem to go together."""

    def groups(self, places: Array) -> Array:
        """Equal for the steps that may be one finding."""


class AtOnsets:
    """The `Splits` into before and after."""

    def __init__(self, counts: Counts, periods: Periods) -> None:
        self._counts, self._periods = counts, periods
        self.count, self.strata, self.baskets = len(periods.firsts) - 1, periods.strata, periods.baskets

    def counts(self, rows: Array, places: Array, strata: Strata) -> tuple[Array, Array]:
        since = self.side(np.append(places, 0 * places)).since
        after, always = np.split(self._counts.count(np.tile(rows, (2, 1)), since, strata), 2)
        return after, always

    def side(self, places: Array) -> Side:
        return Side(np.array([ALWAYS, *self.strata.periods])[places], np.full(len(places), -1))

    def inside(self, places: Array) -> Array:
        return np.arange(len(self.baskets)) >= places[:, None]

    def usable(self, contrast: Contrast) -> Contrast:
        return contrast.only(~(season_edges(contrast) & self._periods.divisible))

    def groups(self, places: Array) -> Array:
        return np.zeros_like(places)


class StepTests:
    """Steps go by their places. Each test asks if they are there among the baskets that hold a part."""

    def __init__(self, counts: Counts, steps: Steps, splits: Splits, parts: Parts) -> None:
        self._counts, self._steps, self._splits, self._parts = counts, steps, splits, parts
        self.evidence = Evidence(correction.LOG_ALPHA - parts.log_factors(max(splits.count, 1)))

    def passing(self, at: Array) -> Array:
        evidence, parts = self.evidence, self._parts
        at = evidence.sift(at, parts.shapes, parts.of_shape, self._pooled)
        return evidence.best_first(at, self._passing_in_strata)

    def absorb(self, at: Array, worth: Array) -> tuple[Array, Array]:
        """Two items that changed only together are one finding, not three. It takes over their worth.

        So is a category that changed only by one item.
        """
        rows, kept, inherited = self._steps.rows[at], np.ones(len(at), np.bool_), worth.copy()
        groups, shapes = self._splits.groups(self._steps.place[at]), self._parts.shapes[at]
        known = Dictionary(Strings.of_rows(np.column_stack([groups, rows])))
        wider = self._parts.widened(at)
        for shape in np.unique(shapes).tolist():
            wholes = np.flatnonzero(shapes == shape)
            others = (columns for columns in self._parts.of_shape(shape) if columns != [])
            wider += [(wholes, self._parts.rows(at[wholes], columns)) for columns in others]
        for wholes, parts in wider:
            part = known.find(Strings.of_rows(np.column_stack([groups[wholes], sort_rows(parts)])))
            whole, part = wholes[part >= 0], part[part >= 0]
            absorbed = self._outside(at[part], rows[whole]) > LOG_CLEAR
            kept[part[absorbed]] = False
            np.maximum.at(inherited, whole[absorbed], inherited[part[absorbed]])
        return kept, inherited

    def _passing_in_strata(self, at: Array) -> Array:
        parts = self._parts
        at = self.evidence.sift(at, parts.shapes, parts.halves, self._beyond_both_parts)
        return self.evidence.sift(at, parts.shapes, parts.of_shape, self._by_size)

    def _sides(self, at: Array, rows: Array, strata: Strata = POOLED) -> tuple[Array, Array]:
        """Counts of `rows` on the high sides of the steps `at`, and over the whole history."""
        inside, always = self._splits.counts(rows, self._steps.place[at], strata)
        return inside if self._steps.rising else always - inside, always

    def _weigh(self, at: Array, part: Array) -> Weighing:
        rows, side = self._steps.rows[at], self._splits.side(self._steps.place[at])
        return self._counts.weigh((rows, part, rows, part), side._replace(is_inside=self._steps.rising))

    def _pooled(self, at: Array, columns: Part) -> Array:
        group, total = self._sides(at, self._parts.rows(at, columns))
        logs = log_chance(Contrast(self._steps.high[at, None], group, self._steps.total[at, None], total))
        return np.where(self._parts.is_inseparable(at, columns), -np.inf, logs)

    def _by_size(self, at: Array, columns: Part) -> Array:
        counts, part = self._counts, self._parts.rows(at, columns)
        high, hits = self._sides(at, self._steps.rows[at], counts.by_size)
        group, total = self._sides(at, part, counts.by_size)
        size = self._parts.sizes(part)
        items = size, self._parts.sizes(self._steps.rows[at]), size
        weighing = self._weigh(at, part)
        contrast = weighing.trimmed(Contrast(high, group, hits, total))
        logs = log_chance_by_size(contrast, counts.mean_sizes, items, scaled=True) / weighing.design_effect
        return np.where(self._parts.is_inseparable(at, columns), -np.inf, logs)

    def _beyond_both_parts(self, at: Array, halves: tuple[Part, Part]) -> Array:
        """Two unrelated parts that both rise make the whole rise among the baskets of either.

        So the whole must change by more than their product, stratum by stratum. Where that is clear but short
        of the level, or the parts were too rare to tell, it will do that they go together on the high side.
        """
        parts, splits = self._parts, self._splits
        itemsets = self._steps.rows[at], *(parts.rows(at, half) for half in halves)
        whole, one, other = (self._counts.count(each, strata=splits.strata) for each in itemsets)
        contrast = splits.usable(Contrast(whole, one, other, np.tile(splits.baskets, (len(at), 1))))
        high = contrast.only(splits.inside(self._steps.place[at]) == self._steps.rising)
        weighing = self._weigh(at, itemsets[0][:, :0])
        count, total = weighing.trimmed(high).group_hits.sum(axis=1), contrast.group_hits.sum(axis=1)
        share = high.expected().sum(axis=1) / np.maximum(contrast.expected().sum(axis=1), 1e-9)
        beyond = log_tail(count, total * share, total, total * share * (1 - share)) / weighing.design_effect
        too_rare = (count * (1 - share) < _FEW * share) & (count > total * share)
        together = self._counts.weigh((*itemsets, itemsets[0][:, :0])).log_chance(high)
        logs = np.minimum(beyond, together) + np.log(2)
        is_one = parts.is_inseparable(at, halves[0]) | parts.is_inseparable(at, halves[1])
        return np.where(is_one, -np.inf, np.where((beyond <= LOG_CLEAR) | too_rare, logs, 0.0))

    def _outside(self, at: Array, wholes: Array) -> Array:
        """Whether the steps `at` are there apart from the baskets that hold these larger itemsets."""
        (inside_high, inside), (group, total) = self._sides(at, wholes), self._sides(at, wholes[:, :0])
        high, hits = self._steps.high[at, None] - inside_high, self._steps.total[at, None] - inside
        return log_chance(Contrast(high, group, hits, total))
