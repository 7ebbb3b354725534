"""Communities in a weighted graph, by the map equation (Rosvall and Bergstrom, 2008).

A random walk is described most briefly by the groups that it seldom leaves, so the number of groups needs no
parameter. Nodes move to a neighbour's group while that shortens the description, and then whole groups do, as
in the Louvain method. A round costs a pass over the links.

>>> triangles = np.kron(np.eye(2), 1 - np.eye(3))
>>> triangles[2, 3] = triangles[3, 2] = 0.5
>>> communities(csr_array(triangles)).tolist()
[0, 0, 0, 1, 1, 1]
"""

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, inlined, kernel

_MOST_ROUNDS = 20
# What leaving an earlier group costs a piece and a node, in nats for each step of the walk that ends there.
_PIECE_INERTIA, _NODE_INERTIA, _PINNED = 0.3, 1.0, 1000.0


def communities(links: csr_array) -> Array:
    """Each node's group. The links must be symmetric."""
    groups = np.arange(links.shape[0])
    for _ in range(2):
        groups = _moved(links, groups)
        while True:
            each = np.arange(groups.max(initial=-1) + 1)
            if np.array_equal(joined := _moved(_between(links, groups), each), each):
                break
            groups = joined[groups]
    return groups


def revised(links: csr_array, earlier: Array) -> Array:
    """The `earlier` groups, with only the changes that clearly pay. A node that was in none has −1.

    A search from nothing proposes the pieces that may split off or move. It would not do by itself, as a few
    new links can send it to another of many equally good answers.
    """
    fresh = communities(links)
    if earlier.max(initial=-1) < 0:
        return fresh
    _, firsts, pieces = np.unique((earlier + 1) * len(fresh) + fresh, return_index=True, return_inverse=True)
    homes = earlier[firsts]
    groups = np.where(homes < 0, earlier.max() + 1 + np.arange(len(homes)), homes)
    # The largest piece of each stays, so that no group is swallowed as the graph grows.
    by_size = np.argsort(-np.bincount(pieces), kind="stable")
    inertia = np.full(len(homes), _PIECE_INERTIA)
    inertia[by_size[np.unique(homes[by_size], return_index=True)[1]]] = _PINNED
    inertia[homes < 0] = 0
    groups = _moved(_between(links, pieces), groups, inertia)[pieces]
    return _moved(links, groups, np.where(earlier < 0, 0, _NODE_INERTIA))


def _between(links: csr_array, groups: Array) -> csr_array:
    member = csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))
    return csr_array(member.T @ (links @ member))


def _moved(links: csr_array, groups: Array, inertia: Array | None = None) -> Array:
    groups = groups.astype(np.int64)
    inertia = np.zeros(len(groups)) if inertia is None else inertia
    _move(links.indptr.astype(np.int64), links.indices.astype(np.int32), links.data, groups, inertia)
    return np.unique(groups, return_inverse=True)[1]


@inlined
def _x_log_x(x: float) -> float:
    return x * np.log(x) if x > 1e-12 else 0.0


@inlined
def _cost(exits: float, volume: float) -> float:
    """A group's own part of the description."""
    return _x_log_x(exits + volume) - 2 * _x_log_x(exits)


@kernel
def _move(starts: Array, others: Array, weights: Array, groups: Array, inertia: Array) -> None:
    """Move nodes one at a time, in place. Each has a spare group, in which it may stand alone."""
    nodes, spare, homes = len(groups), groups.max() + 1, groups.copy()
    own_volume, own_exits = np.zeros(nodes), np.zeros(nodes)
    volume, exits, towards = np.zeros(spare + nodes), np.zeros(spare + nodes), np.zeros(spare + nodes)
    for node in range(nodes):
        for link in range(starts[node], starts[node + 1]):
            own_volume[node] += weights[link]
            own_exits[node] += weights[link] * (others[link] != node)
            exits[groups[node]] += weights[link] * (groups[others[link]] != groups[node])
        volume[groups[node]] += own_volume[node]
    all_exits, choices = exits.sum(), np.empty(nodes + 1, np.int64)
    for _ in range(_MOST_ROUNDS):
        has_moved = False
        for node in range(nodes):
            old, size, count = groups[node], own_volume[node], 0
            for link in range(starts[node], starts[node + 1]):
                if others[link] != node:
                    group = groups[others[link]]
                    choices[count] = group
                    count += towards[group] == 0
                    towards[group] += weights[link]
            choices[count] = spare + node
            left = exits[old] - own_exits[node] + 2 * towards[old]
            leaving = _cost(left, volume[old] - size) - _cost(exits[old], volume[old]) - _x_log_x(all_exits)
            leaving += inertia[node] * size * (old == homes[node])
            best, least, best_exits = old, -1e-9, 0.0
            for group in choices[: count + 1]:
                joined = exits[group] + own_exits[node] - 2 * towards[group]
                change = leaving + _x_log_x(all_exits + left - exits[old] + joined - exits[group])
                change += _cost(joined, volume[group] + size) - _cost(exits[group], volume[group])
                change -= inertia[node] * size * (group == homes[node])
                if group != old and change < least:
                    best, least, best_exits = group, change, joined
            for group in choices[:count]:
                towards[group] = 0
            if best != old:
                all_exits += left - exits[old] + best_exits - exits[best]
                exits[old], exits[best], groups[node], has_moved = left, best_exits, best, True
                volume[old] -= size
                volume[best] += size
        if not has_moved:
            break
