"""The test behind every finding: among some baskets, does a group have more than its share of hits?

This is Fisher's exact test of a 2 × 2 table, with a bound on its tail that takes constant time. For a rule
X ⇒ Y against the simpler Z ⇒ Y, the *total* is the baskets with Z, the *group* is those with X, and the
*hits* are those with Z and Y. For a trend against its subset Z, the group is the baskets with Z from the
onset on, and the hits are those with the whole pattern.

>>> np.exp(log_chance(Contrast(*np.array([10.0, 10, 10, 20]).reshape(4, 1, 1, 1)), cuts=1)).round(4).tolist()
[0.001]
"""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.stats.tails import log_tail

# With k times the room, a basket holds an item about k times as often. Rare items gain more, so allow k².
_SIZE_POWER = 2


class Contrast(NamedTuple):
    """Counts by query, measure and stratum. `group_hits` may be pooled even if the others are not."""

    group_hits: Array
    group: Array
    hits: Array
    total: Array


def log_chance(contrast: Contrast, cuts: int) -> Array:
    """The log p-value of Fisher's one-sided test, bounded from above, whatever the baskets' sizes.

    A sum of degrees has no such test, but the baskets above an alpha cut have. So each of the first `cuts`
    measures is tested, with Bonferroni's correction. The sum of degrees must be above its share, too.
    """
    pooled = Contrast(*(counts.sum(axis=2, keepdims=True) for counts in contrast))
    count, group, hits, total = (counts[:, -1, 0] for counts in pooled)
    logs = _best_cut(_within_classes(Contrast(*(counts[:, :cuts] for counts in pooled))))
    return np.where(count * total > group * hits, logs, 0.0)


def log_chance_by_size(
    contrast: Contrast, cuts: int, sizes: Array, group_items: Array, total_items: Array, hit_items: Array
) -> Array:
    """The log p-value against "the group's baskets are just bigger", from counts by size class.

    Comparing baskets of equal size is exact, but blind where the pattern itself makes them big. So a second
    test multiplies the odds of each item that a hit adds by (the group's room / the others' room)², where
    room is the mean size less the items that define those baskets. `sizes` has each class's mean size.
    """
    contrast = Contrast(*(counts[:, :cuts] for counts in contrast))
    count, group, hits, total = (counts.sum(axis=2) for counts in contrast)
    lines, all_lines = (np.einsum("qck,k->qc", counts, sizes) for counts in (contrast.group, contrast.total))
    room = lines / np.maximum(group, 1) - group_items[:, None]
    others_room = (all_lines - lines) / np.maximum(total - group, 1) - total_items[:, None]
    ratio = np.maximum(others_room, 0) / np.maximum(room, 1e-9)
    others_odds = np.minimum(ratio, 1) ** (_SIZE_POWER * hit_items[:, None])
    mean = hits * group / np.maximum(group + (total - group) * others_odds, 1)
    least, most = np.maximum(group + hits - total, 0), np.minimum(group, hits)
    variance = mean * (total - group) * (total - hits) / np.maximum(total * (total - 1), 1)
    by_room = log_tail(count - least, mean - least, most - least, variance)
    return _best_cut(np.minimum(_within_classes(contrast), by_room) + np.log(2))


def _within_classes(contrast: Contrast) -> Array:
    """By query and cut: the tail of the count if, in each class, the hits fell on the total at random."""
    count, group, hits, total = contrast
    share = 1 / np.maximum(total, 1)
    means = group * hits * share
    variances = means * (total - group) * (total - hits) * share / np.maximum(total - 1, 1)
    least, most = np.maximum(group + hits - total, 0).sum(axis=2), np.minimum(group, hits).sum(axis=2)
    return log_tail(count.sum(axis=2) - least, means.sum(axis=2) - least, most - least, variances.sum(axis=2))


def _best_cut(logs: Array) -> Array:
    return np.minimum(logs.min(axis=1) + np.log(logs.shape[1]), 0)  # type: ignore[no-any-return]
