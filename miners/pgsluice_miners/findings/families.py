"""Families: the groups of related items that insights are about.

In a real shop, a few best sellers join nearly all insights into one connected component. So large components
are split by label propagation (Raghavan, Albert and Kumara, 2007): each item in turn joins the family to
which it has the heaviest links. A round costs the number of links, and a few rounds settle it.

>>> families_of(np.array([[1, 2], [7, 8], [2, 3]]), np.ones(3)).tolist()
[0, 1, 0]
"""

from collections import defaultdict

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pgsluice_miners.core import Array

# A component with at most this many items is one family as it stands.
_SMALL = 12
_ROUNDS = 10


def numbered(families: Array) -> Array:
    """From 1, in the order in which they first come."""
    _, firsts, places = np.unique(families, return_index=True, return_inverse=True)
    numbers: Array = firsts.argsort().argsort()[places] + 1
    return numbers


def families_of(items: Array, closeness: Array) -> Array:
    """A number for each row of `items`, which is padded with -1. A row goes with its first item."""
    if len(items) == 0:
        return np.zeros(0, np.int64)
    known = np.unique(items[items >= 0])
    nodes = np.where(items < 0, -1, np.searchsorted(known, items))
    one, other = (nodes[:, side] for side in np.triu_indices(items.shape[1], 1))
    real = (one >= 0) & (other >= 0)
    links = coo_array((closeness[np.nonzero(real)[0]], (one[real], other[real])), shape=(len(known),) * 2)
    graph = (links + links.T).tocsr()
    count, components = connected_components(graph, directed=False)
    large = np.bincount(components)[components] > _SMALL
    labels = np.where(large, count + np.arange(len(known)), components).tolist()
    order = np.argsort(-graph.sum(axis=1), kind="stable")
    offsets, neighbours, weights = graph.indptr.tolist(), graph.indices.tolist(), graph.data.tolist()
    for _ in range(_ROUNDS):
        before = labels.copy()
        for node in order[large[order]].tolist():
            votes: dict[int, float] = defaultdict(float)
            for link in range(offsets[node], offsets[node + 1]):
                votes[labels[neighbours[link]]] += weights[link]
            labels[node] = max(votes, key=votes.__getitem__)
        if labels == before:
            break
    families: Array = np.array(labels)[nodes[:, 0]]
    return families
