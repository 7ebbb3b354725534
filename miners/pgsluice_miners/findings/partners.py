"""Each item's partners, with weights that add up over a basket to say what else it will hold.

EASE (Steck, 2019) predicts each item from all the others by ridge regression. With G the matrix of pair
counts and P the inverse of G + λI, the weight of i for j is −P[i, j] / P[j, j]. That takes memory in the
square of the number of items. Here, each item is regressed on its 20 partners alone:

1. The partners of i have the highest G[i, j] / √(G[j, j] + 50): the cosine, damped for rare items.
2. Over them, β = (G + λI)⁻¹ G[:, i], which leaves the residual r[i] = G[i, i] + λ − β · G[:, i].
3. The weight of i for j is β[j] × r[j] / r[i]. With all items as partners that is EASE's weight, as
   β[j] = −P[i, j] / P[i, i] and r[i] = 1 / P[i, i].

In steps 2 and 3, G counts each basket by its weight, so that recent ones can say more.

Unlike confidences, the weights don't count the same evidence again for each of ten items that go together.
The cost is two passes of `PairCounter`, and a Cholesky factorisation of 20 by 20 for each item.
"""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, Stride, inlined, kernel, offsets_of, sort_rows, workers
from pgsluice_miners.core.arrays import added_up
from pgsluice_miners.counts.pairs import EachCounter, Nearness, PairCounter, nearest, triangle

MOST_PARTNERS = 20
# A weight is a whole number of these parts of 1, so that a sum of weights doesn't depend on their order.
WEIGHT_UNIT = 1_000_000

_RIDGE = 20.0
DAMPING = 50  # also in the score of the view `sluice.partners`
# Any new basket moves thousands of weights a little. Rounded to hundredths, few need to be written again.
_STEPS = 100


class Partners(NamedTuple):
    """By item, its partners. Of equally near ones, the first by name are taken."""

    items: Ragged
    counts: Array  # beside `items.values`: the baskets that hold both
    weights: Array  # likewise, in parts of `WEIGHT_UNIT`
    item_counts: Array


def order_of(names: Array) -> Array:
    """Each name's place in code-point order."""
    return np.argsort(np.argsort(names, kind="stable"))


def find_partners(each: EachCounter, order: Array, least: int) -> Partners:
    """Of items whose names are in this `order`, among those that share at least so many baskets with each.

    How the baskets are split, ordered or numbered doesn't matter.

    Jam sells with tea only because both sell with scones:

    >>> names = np.array(["jam", "scones", "tea"], object)
    >>> baskets = [[0, 1, 2]] * 200 + [[0, 1]] * 200 + [[1, 2]] * 200 + [[1]] * 200 + [[0]] * 100
    >>> counter = PairCounter.of(Ragged.of_lists(baskets), order_of(names))
    >>> found = find_partners(lambda method, *more: [method(counter, *more)], order_of(names), 3)
    >>> names[found.items.row(0)].tolist(), found.counts[:2].tolist(), found.weights[:2] / WEIGHT_UNIT
    (['scones', 'tea'], [400, 200], array([0.497693, 0.023847]))
    """
    item_counts = added_up(each(PairCounter.item_counts))
    neighbours, counts = nearest(
        each, MOST_PARTNERS, Nearness(1 / np.sqrt(item_counts + DAMPING), order, least)
    )
    weights = _weights(each, item_counts, neighbours)
    counts += sum(each(PairCounter.cut_apart, neighbours))

    # A damped confidence, worth less than one step, tells apart the partners whose weights round alike.
    confidences = counts / (item_counts[:, None] + _RIDGE)
    steps = np.rint(weights.clip(0, 1) * _STEPS) + confidences
    weights = np.ceil(steps * (WEIGHT_UNIT // _STEPS)).astype(np.int64)
    held = neighbours >= 0
    items = Ragged(offsets_of(held.sum(axis=1)), neighbours[held])
    return Partners(items, counts[held], weights[held], item_counts)


def _weights(each: EachCounter, item_counts: Array, neighbours: Array) -> Array:
    items = np.flatnonzero(neighbours[:, 0] >= 0)
    lists = np.column_stack([items.astype(np.int32), neighbours[items]])
    grams = added_up(each(PairCounter.among, sort_rows(lists)))
    # The ridge is meant for lines that weigh 1 on average.
    scale = item_counts.sum() / max(sum(each(PairCounter.weight)), 1)
    betas, own = np.zeros((len(items), MOST_PARTNERS)), np.empty(len(items))
    workers.run(_solve, betas.size, grams, lists.view(np.uint32), scale, betas, own)
    weights, residuals = np.zeros(neighbours.shape), np.zeros(len(neighbours))
    residuals[items] = own
    weights[items] = betas * residuals[lists[:, 1:]] / own[:, None]
    return weights


@inlined
def _cell(one: int, other: int) -> int:
    return triangle(max(one, other)) + min(one, other)


@kernel
def _solve(grams: Array, lists: Array, scale: float, betas: Array, residuals: Array, stride: Stride) -> None:
    """Solve (G + λI) β = G[:, i] for each item, by Cholesky, and give its residual.

    A list has an item and then its partners. G is `scale` times a lower triangle, in which they rise.
    """
    most = betas.shape[1]
    factor, counts, own = np.empty((most, most)), np.empty(most), np.empty(most + 1, np.int64)
    for item in range(stride[0], len(betas), stride[1]):
        gram, beta, size = grams[item], betas[item], 0
        for a in range(most + 1):
            place = 0
            for b in range(most + 1):
                place += lists[item, b] < lists[item, a]
            own[a] = place
        residuals[item] = scale * gram[_cell(own[0], own[0])] + _RIDGE
        # The padding counts 0.
        while size < most and gram[_cell(own[0], own[size + 1])]:
            size += 1
        for a in range(size):
            beta[a] = counts[a] = scale * gram[_cell(own[0], own[a + 1])]
            for b in range(a + 1):
                factor[b, a] = scale * gram[_cell(own[a + 1], own[b + 1])]
            factor[a, a] += _RIDGE
        # The factor is L·D·Lᵀ, held as the upper triangle D·Lᵀ, which needs no square roots.
        for a in range(size):
            for b in range(a + 1, size):
                ratio = factor[a, b] / factor[a, a]
                beta[b] -= ratio * beta[a]
                for c in range(np.uint64(b), np.uint64(size)):
                    factor[b, c] -= ratio * factor[a, c]
        for a in range(size - 1, -1, -1):
            for b in range(a + 1, size):
                beta[a] -= factor[a, b] * beta[b]
            beta[a] /= factor[a, a]
            residuals[item] -= beta[a] * counts[a]
