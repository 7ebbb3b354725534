"""Fewer or more groups of unit vectors, by their centres. Group −1 is none, and stays as it is.

>>> vectors = unit(np.array([[9, 0], [9, 1], [1, 9], [0, 9]], np.float32))
>>> without_twins(vectors, np.arange(4), np.zeros(4, bool)).tolist()
[0, 0, 1, 1]
>>> resized(vectors, np.zeros(4, int), count=2, least=1).tolist()
[1, 1, 0, 0]
"""

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.graphs.themes.neighbours import sums, unit

# Two groups are wordings of one thing if their centres are this near, as 1 − cosine. Two that readers know
# must be nearer.
_TWINS, _KNOWN_TWINS = 0.15, 0.08
# So they are if neither is known, and they are this much nearer to each other than to any that is.
_OF_KNOWN = 0.6
_ROUNDS = 5


def without_twins(vectors: Array, groups: Array, is_known: Array) -> Array:
    """Neighbours share their wording among very many texts, or ones written from templates.

    `is_known` marks the vectors that are in a group that they were in before.
    """
    while True:
        groups = dense(groups)
        known = np.bincount(groups + 1, is_known)[1:] > 0
        distances, reach = 1 - _similarities(vectors, groups), np.full(len(known), _TWINS)
        if known.any():
            reach = np.maximum(reach, _OF_KNOWN * distances[:, known].min(axis=1))
        limits = np.where(np.outer(known, known), _KNOWN_TWINS, np.minimum.outer(reach, reach))
        if not len(pairs := _closest_pairs(distances - limits, 0)):
            return groups
        groups = _joined(groups, pairs)


def resized(vectors: Array, groups: Array, count: int, least: int) -> Array:
    """`count` groups: joined by Ward's cost, or split while that leaves `least` vectors in each part."""
    while (excess := (groups := dense(groups)).max(initial=-1) + 1 - count) > 0:
        sizes = np.bincount(groups[groups >= 0])
        costs = (1 - _similarities(vectors, groups)) / np.add.outer(1 / sizes, 1 / sizes)
        groups = _joined(groups, _closest_pairs(costs, np.inf)[: excess // 4 + 1])
    while excess < 0:
        sizes = np.bincount(groups[groups >= 0])
        spread = sizes - np.linalg.norm(sums(vectors, groups), axis=1)
        widest = np.argsort(-spread, kind="stable")
        if not len(widest := widest[sizes[widest] >= 2 * least][: -excess // 4 + 1]):
            break
        for new, group in enumerate(widest.tolist(), len(sizes)):
            inside = np.flatnonzero(groups == group)
            groups[inside[_one_part(vectors[inside], least)]] = new
        excess += len(widest)
    return groups


def dense(groups: Array) -> Array:
    """Numbered from 0, without gaps."""
    return np.unique(np.append(groups, -1), return_inverse=True)[1][:-1] - 1


def _similarities(vectors: Array, groups: Array) -> Array:
    centres = unit(sums(vectors, groups))
    similarities: Array = centres @ centres.T
    return similarities


def _closest_pairs(costs: Array, limit: float) -> Array:
    """The groups that are each other's cheapest and cost less than the limit, the cheapest first."""
    each = np.arange(len(costs))
    costs[each, each] = np.inf
    cheapest = np.minimum(costs, costs.T).argmin(axis=1) if len(each) else each
    ones = np.flatnonzero((cheapest[cheapest] == each) & (each < cheapest) & (costs[each, cheapest] < limit))
    ones = ones[np.argsort(costs[ones, cheapest[ones]], kind="stable")]
    return np.column_stack([ones, cheapest[ones]])


def _joined(groups: Array, pairs: Array) -> Array:
    numbers = np.append(np.arange(groups.max() + 1), -1)
    numbers[pairs[:, 1]] = pairs[:, 0]
    joined: Array = numbers[groups]
    return joined


def _one_part(vectors: Array, least: int) -> Array:
    """The places of one of two parts, by 2-means from the vector that lies furthest out."""
    centred = vectors - vectors.mean(axis=0)
    direction = centred[np.linalg.norm(centred, axis=1).argmax()]
    for _ in range(_ROUNDS):
        scores = centred @ direction
        part = np.argsort(-scores, kind="stable")[: np.clip((scores > 0).sum(), least, len(scores) - least)]
        direction = centred[part].sum(axis=0)
    return part
