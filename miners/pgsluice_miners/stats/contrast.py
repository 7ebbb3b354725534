"""The test behind every finding: among some baskets, does a group have more than its share of hits?

This is Fisher's exact test of a 2 × 2 table, or over several strata Cochran, Mantel and Haenszel's, with a
bound on the tail that takes constant time. For a rule X ⇒ Y against the simpler Z ⇒ Y, the *total* is the
baskets with Z, the *group* is those with X, and the *hits* are those with Z and Y. For a trend against its
subset Z, the group is the baskets with Z from the onset on, and the hits are those with the whole pattern.

>>> np.exp(log_chance(Contrast(*np.array([10.0, 10, 10, 20]).reshape(4, 1, 1)))).round(4).tolist()
[0.001]
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, kernel
from pgsluice_miners.stats.tails import log_tail

# With k times the room, a basket holds an item about k times as often. Rare items gain more, so allow k².
_SIZE_POWER = 2
# A share this many times that of the period beside it marks the start or the end of a season.
_JUMP = 3


class Contrast(NamedTuple):
    """Counts of baskets by query and stratum. The tests read only the sum of `group_hits` over the strata."""

    group_hits: Array
    group: Array
    hits: Array
    total: Array

    def pooled(self) -> "Contrast":
        return Contrast(*(counts.sum(axis=1, keepdims=True) for counts in self))

    def only(self, strata: Array) -> "Contrast":
        """A stratum without the group adds nothing to a test."""
        return self._replace(group_hits=self.group_hits * strata, group=self.group * strata)

    def expected(self) -> Array:
        """The group's hits in each stratum, if the hits fell on the total at random."""
        means: Array = self.group * self.hits / np.maximum(self.total, 1)
        return means


def log_chance(contrast: Contrast, excess: Array | float = 1.0) -> Array:
    """The log p-value of the one-sided test, bounded from above.

    `excess` is by how many times something other than the strata is known to raise the group's hits.
    """
    shape = np.broadcast_shapes(*(each.shape for each in contrast[1:]))
    margins = (each if each.shape == shape else np.broadcast_to(each, shape).copy() for each in contrast[1:])
    mean, variance, least, most = _summed(*(np.ascontiguousarray(each, float) for each in margins))
    return log_tail(
        contrast.group_hits.sum(axis=1) - least, mean * excess - least, most - least, variance * excess
    )


@kernel
def _summed(groups: Array, all_hits: Array, totals: Array) -> Array:
    """Over the strata: the mean and the variance of the group's hits, and their least and most."""
    sums = np.zeros((4, len(groups)))
    for query in range(len(groups)):
        means = variance = least = most = 0.0
        for stratum in range(groups.shape[1]):
            group, hits, total = groups[query, stratum], all_hits[query, stratum], totals[query, stratum]
            mean = group * hits / max(total, 1)
            means += mean
            variance += mean * (total - group) * (total - hits) / max(total * (total - 1), 1)
            least, most = least + max(group + hits - total, 0), most + min(group, hits)
        sums[0, query], sums[1, query], sums[2, query], sums[3, query] = means, variance, least, most
    return sums


def log_chance_by_size(
    contrast: Contrast,
    sizes: Array,
    items: Sequence[Array | int] | Array,
    excess: Array | float = 1.0,
    scaled: bool = False,
    as_set: bool = False,
) -> Array:
    """The log p-value against "the group's baskets are just bigger", from counts by size class.

    Comparing baskets of equal size is exact, but blind where the pattern itself makes them big. So a second
    test multiplies the odds of each item that a hit adds by (the group's room / the others' room)², where
    room is the mean size less the items that define those baskets. `sizes` has each class's mean size, and
    `items` the number of items that define the group, the hits and the total.

    With `scaled`, all chances may be higher in the group by one factor. A common item's odds are then higher
    by more than that, so it gains even at equal size, and the first test allows for this.

    With `as_set`, a hit's items are no room either. Else a set of four would explain itself in small baskets.
    """
    group_items, hit_items, total_items = items
    # A hit that is a matter of quantity, or a graph's attribute, takes no room. So the first test sees it.
    if np.all(takes_no_room := hit_items == total_items):
        return log_chance(contrast, excess)
    count, group, hits, total = (counts.sum(axis=1) for counts in contrast)
    lines, all_lines = (np.einsum("qk,k->q", counts, sizes) for counts in (contrast.group, contrast.total))
    if as_set:
        lines, all_lines = (
            lines - count * (hit_items - total_items),
            all_lines - hits * (hit_items - total_items),
        )
    ratio = room_ratio(
        lines - group * group_items, group, all_lines - lines - (total - group) * total_items, total
    )
    saturation = scaled * count / np.maximum(group, 1) * (1 - ratio) * (1 - group / np.maximum(total, 1))
    by_class = log_chance(contrast, excess * (1 + saturation))
    mean = excess * hits * share_by_room(group, total, ratio, hit_items - total_items)
    least, most = np.maximum(group + hits - total, 0), np.minimum(group, hits)
    variance = mean * (total - group) * (total - hits) / np.maximum(total * (total - 1), 1)
    by_room = log_tail(count - least, mean - least, most - least, variance)
    return np.where(takes_no_room, by_class, np.minimum(np.minimum(by_class, by_room) + np.log(2), 0))


def room_ratio(room: Array, group: Array, others_room: Array, total: Array | int) -> Array:
    """The mean room in the other baskets over that in the group's, from their sums. It is at most 1."""
    means = room / np.maximum(group, 1), others_room / np.maximum(total - group, 1)
    ratio: Array = np.minimum(np.maximum(means[1], 0) / np.maximum(means[0], 1e-9), 1)
    return ratio


def share_by_room(group: Array, total: Array | int, ratio: Array, items: Array | int) -> Array:
    """The share of the hits that the group is due for its room, where a hit adds so many items."""
    shares: Array = group / np.maximum(group + (total - group) * ratio ** (_SIZE_POWER * items), 1)
    return shares


def season_edges(contrast: Contrast) -> Array:
    """By query and period: whether the group and the hits are both far commoner than in a period beside it.

    A season may cover only a part of such a period, and unrelated items would seem to go together there.
    Only the margins are read, so a test that leaves these periods out stays valid.

    >>> sold = np.array([[0, 20, 50, 50, 0]])
    >>> season_edges(Contrast(sold, sold, sold, np.full((1, 5), 100))).tolist()
    [[False, True, False, True, False]]
    """
    return _edges(*(np.ascontiguousarray(each, float) for each in contrast[1:]))


@kernel
def _edges(group: Array, hits: Array, total: Array) -> Array:
    edges = np.zeros(group.shape, np.bool_)
    for at in range(len(group)):
        for period in range(1, group.shape[1]):
            for here, beside in ((period, period - 1), (period - 1, period)):
                edges[at, here] |= (
                    group[at, here] * total[at, beside] > _JUMP * (group[at, beside] + 1) * total[at, here]
                ) & (hits[at, here] * total[at, beside] > _JUMP * (hits[at, beside] + 1) * total[at, here])
    return edges
