"""The prefix tree that holds the baskets: the UDP tree of Lin and Hong (2011), and with degrees the fuzzy
FP-tree of Lin, Hong and Lu (2010).

A *member* is an item, or an item with one of its terms. A basket's path lists its members in falling order
of degree, ties in an order fixed when the tree was built. Every member is kept, however rare. A path thus
depends on its own basket alone: an insert or a delete costs its length, and a delete needs only the id.
"""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, inlined, kernel, lean_kernel, with_room, workers
from pgsluice_miners.core.arrays import commonest_first
from pgsluice_miners.core.bits import lowest

ROOT = 0


class Nodes(NamedTuple):
    """One entry for each node. As the root is no one's child or link, 0 there means none."""

    member: Array
    degree: Array
    parent: Array
    baskets: Array  # how many baskets pass through; a node at 0 stays, for a later path to use
    link: Array  # the next node of the same member
    child: Array  # the first child; the tree's hash table finds the others


class Header(NamedTuple):
    """One entry for each member."""

    rank: Array  # its place in the fixed order
    baskets: Array  # how many baskets hold it
    weight: Array  # the sum of its degrees over all baskets: its count
    link: Array  # its newest node


class Tree:
    """Baskets are known by ids, which are small whole numbers.

    >>> paths = Ragged.of_lists([[1, 0], [0]]).crisp()
    >>> tree = Tree.build(np.array([0, 1]), paths)
    >>> tree.baskets, tree.node_count(), tree.header.weight.tolist()
    (2, 2, [2, 1])
    >>> tree.delete(np.array([0]))
    >>> tree.baskets, tree.node_count(), tree.header.weight.tolist()
    (1, 1, [1, 0])
    """

    def __init__(self, rank: Array) -> None:
        self.header = Header(rank.astype(np.int32), *(np.zeros(len(rank), np.int64) for _ in range(3)))
        types = (np.uint16 if name == "degree" else np.int32 for name in Nodes._fields)
        self.nodes = Nodes(*(np.zeros(1, type) for type in types))
        self.used = 1
        # By basket id: the node where its path ends (-1 if absent), and the path's length.
        self.end, self.depth = np.zeros(0, np.int32), np.zeros(0, np.int32)
        self._table = np.zeros(2, np.int32)
        self._hashed = 0

    @classmethod
    def build(cls, ids: Array, paths: Ragged, rank: Array | None = None) -> "Tree":
        """A tree of these baskets. Without a `rank`, the commonest members go nearest the root."""
        if rank is None:
            counts = paths.value_counts(int(paths.values.max(initial=-1)) + 1, np.arange(len(ids)))
            rank = np.argsort(commonest_first(np.sum(counts, axis=0)))
        tree = cls(rank)
        tree.insert(ids, paths)
        return tree

    @property
    def baskets(self) -> int:
        return int(self.nodes.baskets[ROOT])

    @property
    def members(self) -> int:
        return len(self.header.rank)

    def node_count(self) -> int:
        return int(np.count_nonzero(self.nodes.baskets[1 : self.used]))

    def ids(self) -> Array:
        """The ids of all baskets."""
        return np.flatnonzero(self.end >= 0)

    def nodes_of(self, member: int) -> Array:
        """The nodes in use that the header table links for a member."""
        return _follow(self.nodes, int(self.header.link[member]))

    def insert(self, ids: Array, paths: Ragged) -> None:
        """Add baskets that are not in the tree. `paths` is sorted in place."""
        if len(ids) == 0:
            return
        self._reserve(int(ids.max()) + 1, int(paths.values.max(initial=-1)) + 1, len(ids), len(paths.values))
        ends, header = np.empty(len(ids), np.int32), self.header

        def sort(part: tuple[int, int]) -> tuple[int, int]:
            _sort(paths, header.rank, *part)
            return part

        # Only one thread can insert, so it does while another sorts the paths to come.
        for part in workers.ahead(sort, workers.split(len(ids), len(paths.values), each=6)):
            self.used, hashed = _insert(self.nodes, header, self._table, self.used, paths, *part, ends)
            self._hashed += hashed
        self.end[ids], self.depth[ids] = ends, paths.lengths

    def delete(self, ids: Array) -> None:
        """Remove baskets that are in the tree."""
        _delete(self.nodes, self.header, self.end[ids])
        self.end[ids] = -1

    def paths(self, ids: Array) -> Ragged:
        """The baskets' members and degrees, from the root down."""
        paths, ends = Ragged.empty(self.depth[ids]), self.end[ids]
        parts = workers.split(len(ids), len(paths.values))
        workers.map(lambda part: _unfold(self.nodes, ends, paths, *part), parts)
        return paths

    def _reserve(self, ids: int, members: int, baskets: int, entries: int) -> None:
        self.end = with_room(self.end, ids, -1)
        self.depth = with_room(self.depth, ids)
        self.nodes = Nodes(*(with_room(column, self.used + entries) for column in self.nodes))
        if (known := self.members) < members:
            self.header = Header(*(with_room(column, members) for column in self.header))
            self.header.rank[known:] = np.arange(known, self.members)
        # A new path branches off at one node at most, and only that one is hashed.
        if 2 * (self._hashed + baskets) > len(self._table):
            hashed = self._table[self._table > 0]
            self._table = np.zeros(2 << (self._hashed + baskets).bit_length(), np.int32)
            _rehash(self.nodes, self._table, hashed)


@inlined
def _place(parent: int, member: int, degree: int, size: int) -> int:
    code = ((np.int64(parent) << 32) + (np.int64(degree) << 20) + member) * 0x2545F4914F6CDD1D
    return ((code ^ (code >> 29)) * 0x2545F4914F6CDD1D >> 32) & (size - 1)  # type: ignore[return-value]


@lean_kernel
def _rehash(nodes: Nodes, table: Array, hashed: Array) -> None:
    for node in hashed:
        place = _place(nodes.parent[node], nodes.member[node], nodes.degree[node], len(table))
        while table[place]:
            place = (place + 1) & (len(table) - 1)
        table[place] = node


@kernel
def _sort(paths: Ragged, rank: Array, first: int, last: int) -> None:
    """Put paths `first` to `last` in the tree's order."""
    offsets, members, degrees = paths
    member_at = np.empty(len(rank), np.int32)
    for member in range(len(rank)):
        member_at[rank[member]] = member
    keys, seen = np.empty(len(rank), np.int64), np.zeros((len(rank) + 63) // 64, np.uint64)
    for path in range(first, last):
        start, length = offsets[path], offsets[path + 1] - offsets[path]
        alike = len(seen) <= length
        for i in range(length):
            keys[i] = rank[members[start + i]] - (np.int64(degrees[start + i]) << 32)
            alike &= degrees[start + i] == degrees[start]
        if alike:
            # With few members in all and equal degrees, setting a bit for each is quicker than sorting.
            for i in range(length):
                seen[(keys[i] & 0xFFFFFFFF) >> 6] |= np.uint64(1) << np.uint64(keys[i] & 63)
            for word in range(len(seen)):
                rest, seen[word] = seen[word], 0
                while rest:
                    members[start] = member_at[64 * word + lowest(rest)]
                    rest &= rest - np.uint64(1)
                    start += 1
            continue
        # Shell's sort: plain insertion for the usual short basket, yet not quadratic for a huge one.
        gap = 1
        while gap < length // 24:
            gap = 3 * gap + 1
        while gap:
            for i in range(gap, length):
                key, j = keys[i], i
                while j >= gap and keys[np.uint64(j - gap)] > key:
                    keys[np.uint64(j)] = keys[np.uint64(j - gap)]
                    j -= gap
                keys[np.uint64(j)] = key
            gap //= 3
        for i in range(length):
            members[start + i], degrees[start + i] = member_at[keys[i] & 0xFFFFFFFF], -(keys[i] >> 32)


@lean_kernel
def _insert(
    nodes: Nodes, header: Header, table: Array, used: int, paths: Ragged, first: int, last: int, ends: Array
) -> tuple[int, int]:
    """Add sorted paths and note where they end. Returns the nodes in use, and how many were hashed."""
    members, degrees, parents, baskets, links, children = nodes
    _, holders, weights, heads = header
    offsets, path_members, path_degrees = paths
    hashed = 0
    for path in range(first, last):
        parent = np.uint32(ROOT)
        baskets[ROOT] += 1
        for entry in range(np.uint64(offsets[path]), np.uint64(offsets[path + 1])):
            member, degree = np.uint32(path_members[entry]), path_degrees[entry]
            node = np.uint32(children[parent])
            if node == 0:
                children[parent] = used
            elif members[node] != member or degrees[node] != degree:
                place = _place(parent, member, degree, len(table))  # type: ignore[arg-type]
                node = np.uint32(table[place])
                while node and (
                    parents[node] != parent or members[node] != member or degrees[node] != degree
                ):
                    place = (place + 1) & (len(table) - 1)
                    node = np.uint32(table[place])
                if node == 0:
                    table[place] = used
                    hashed += 1
            if node == 0:
                node = np.uint32(used)
                used += 1
                members[node], degrees[node], parents[node] = member, degree, parent
                links[node] = heads[member]
                heads[member] = node
            baskets[node] += 1
            holders[member] += 1
            weights[member] += degree
            parent = node
        ends[path] = parent
    return used, hashed


@lean_kernel
def _delete(nodes: Nodes, header: Header, ends: Array) -> None:
    for end in ends:
        node = end
        nodes.baskets[ROOT] -= 1
        while node != ROOT:
            nodes.baskets[node] -= 1
            header.baskets[nodes.member[node]] -= 1
            header.weight[nodes.member[node]] -= nodes.degree[node]
            node = nodes.parent[node]


@lean_kernel
def _unfold(nodes: Nodes, ends: Array, paths: Ragged, first: int, last: int) -> None:
    members, degrees, parents = nodes.member, nodes.degree, nodes.parent
    offsets, path_members, path_degrees = paths
    for path in range(first, last):
        node, entry = np.uint32(ends[path]), np.uint64(offsets[path + 1])
        while node != ROOT:
            entry -= np.uint64(1)
            path_members[entry], path_degrees[entry] = members[node], degrees[node]
            node = np.uint32(parents[node])


@kernel
def _follow(nodes: Nodes, node: int) -> Array:
    found = []
    while node:
        if nodes.baskets[node]:
            found.append(node)
        node = nodes.link[node]
    return np.array(found)
