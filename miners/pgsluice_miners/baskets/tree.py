"""The prefix tree that holds the baskets: the UDP tree of Lin and Hong (2011), and with degrees the fuzzy
FP-tree of Lin, Hong and Lu (2010).

A *member* is an item, or an item with one of its terms. A basket's path lists its members in falling order
of degree, ties in an order fixed when the tree was built. Every member is kept, however rare. A path thus
depends on its own basket alone: an insert or a delete costs its length, and a delete needs only the id.

Most nodes have one child. So, as in a Patricia trie, a chain of nodes up to the next fork is one *branch*,
which points into a path that runs through it. A basket adds two branches at most.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, inlined, kernel, lean_kernel, spans, with_room, workers
from pgsluice_miners.core.arrays import commonest_first
from pgsluice_miners.core.bits import lowest

# Columns of the table of branches: where a path through it starts, the depth of its last node, the branch
# above, how many baskets pass through, and its first node. One with no baskets stays, for a later path.
_PATH, _DEPTH, _PARENT, _BASKETS, _MEMBER, _DEGREE = range(6)
# Up to this length, a path is sorted without branching.
_SHORT = 32


class Node(NamedTuple):
    """The root is the default."""

    branch: int = 0
    depth: int = 0
    member: int = -1
    degree: int = 0
    baskets: int = 0  # that pass through


class Header(NamedTuple):
    """One entry for each member."""

    weight: Array  # the sum of its degrees over all baskets: its count
    nodes: Array


class Tree:
    """Baskets are known by ids, which are small whole numbers.

    >>> tree = Tree.build(np.array([0, 1]), Ragged.of_lists([[1, 0], [0]]).crisp())
    >>> tree.baskets, tree.node_count(), tree.holders.tolist()
    (2, 2, [2, 1])
    >>> tree.delete(np.array([0]))
    >>> tree.baskets, tree.node_count(), tree.holders.tolist()
    (1, 1, [1, 0])
    """

    def __init__(self, rank: Array) -> None:
        # By member: its place in the fixed order, and how many baskets hold it.
        self.rank, self.holders = rank.astype(np.int32), np.zeros(len(rank), np.int64)
        # Paths are only appended, each as a row.
        self._paths, self._rows = Ragged.empty(np.zeros(0, np.int64)), 0
        self._branches, self._used, self._table = np.zeros((1, 6), np.int32), 1, np.zeros(2, np.int32)
        self.baskets = 0
        self._linking: Callable[[], None] | None = None
        # By basket id: the row of its path, and the branch where that ends (-1 if absent).
        self._row, self._end = np.zeros(0, np.int32), np.zeros(0, np.int32)

    @classmethod
    def build(cls, ids: Array, paths: Ragged) -> "Tree":
        """A tree that takes these paths as its own. The commonest members go nearest the root."""
        counts = np.sum(
            paths.value_counts(int(paths.values.max(initial=-1)) + 1, np.arange(len(ids))), axis=0
        )
        tree = cls(np.argsort(commonest_first(counts)))
        tree._paths, tree.holders = paths, counts
        tree._link(ids)
        return tree

    def finish(self) -> None:
        """Wait until the newest paths have their branches. Reading paths need not, so mining can go ahead."""
        if self._linking:
            self._linking()
            self._linking = None

    def __getstate__(self) -> dict[str, object]:
        self.finish()
        return vars(self)

    @property
    def members(self) -> int:
        return len(self.rank)

    @property
    def entries(self) -> int:
        """Of all paths, also those that have gone."""
        return int(self._paths.offsets[self._rows])

    def insert(self, ids: Array, paths: Ragged) -> None:
        """Add baskets that are not in the tree."""
        self.finish()
        first, last, known = self.entries, self.entries + len(paths.values), self.members
        self.rank = with_room(self.rank, int(paths.values.max(initial=-1)) + 1)
        self.rank[known:], self.holders = (
            np.arange(known, self.members),
            with_room(self.holders, self.members),
        )
        np.add.at(self.holders, paths.values, 1)
        sizes = self._rows + len(ids) + 1, last, last
        offsets, members, degrees = self._paths = Ragged(*map(with_room, self._paths, sizes))
        offsets[self._rows : sizes[0]] = first + paths.offsets
        members[first:last], degrees[first:last] = paths.values, paths.degrees
        self._link(ids)

    def delete(self, ids: Array) -> None:
        """Remove baskets that are in the tree."""
        self.finish()
        self.baskets -= len(ids)
        _delete(self._branches, self._paths, self._row[ids], self._end[ids], self.holders)
        self._end[ids] = -1

    def paths(self, ids: Array) -> Ragged:
        """The baskets' members and degrees, from the root down."""
        return self._paths.copied(self._row[ids])

    def tids(self, ids: Array) -> Ragged:
        """By member: the places in `ids` of the baskets that hold it, and its degrees there."""
        return self._paths.transposed(self.members, self._row[ids])

    def node_count(self) -> int:
        return int(self._chains()[1].sum())

    def header(self) -> Header:
        starts, lengths, baskets = self._chains()
        nodes = spans(starts, lengths)
        members, weights = self._paths.values[nodes], baskets.repeat(lengths) * self._paths.degrees[nodes]
        return Header(
            np.bincount(members, weights, self.members), np.bincount(members, minlength=self.members)
        )

    def children(self, node: Node) -> Iterator[Node]:
        """Those that the most baskets pass through come first."""
        self.finish()
        branches, below = self._branches[: self._used], np.array([node.branch])
        if node.depth == branches[node.branch, _DEPTH]:
            below = 1 + np.flatnonzero((branches[1:, _PARENT] == node.branch) & (branches[1:, _BASKETS] > 0))
        for branch in below[np.argsort(-branches[below, _BASKETS], kind="stable")].tolist():
            at, baskets = branches[branch, _PATH] + node.depth, int(branches[branch, _BASKETS])
            yield Node(
                branch, node.depth + 1, int(self._paths.values[at]), int(self._paths.degrees[at]), baskets
            )

    def _chains(self) -> tuple[Array, Array, Array]:
        """By branch in use: where its nodes start among the paths, how many they are, and its baskets."""
        self.finish()
        used = self._branches[1 + np.flatnonzero(self._branches[1 : self._used, _BASKETS])].astype(np.int64)
        above = self._branches[used[:, _PARENT], _DEPTH]
        return used[:, _PATH] + above, used[:, _DEPTH] - above, used[:, _BASKETS]

    def _link(self, ids: Array) -> None:
        """Sort the paths of these baskets, which are the newest, and lead them down from the root."""
        first, before, room = self._rows, self.entries, int(ids.max(initial=-1)) + 1
        self._rows, self.baskets, paths = first + len(ids), self.baskets + len(ids), self._paths
        self._row, self._end = with_room(self._row, room), with_room(self._end, room, -1)
        self._row[ids], size = np.arange(first, self._rows), self.entries - before
        parts = workers.split(len(ids), size, each=2)
        workers.map(lambda part: _sort(paths, self.rank, first + part[0], first + part[1]), parts)

        def link() -> None:
            most, ends = self._used + 2 * len(ids), np.empty(len(ids), np.int32)
            self._branches = with_room(self._branches, most)
            if 4 * most > 3 * len(self._table):
                self._table = np.zeros(1 << (3 * most // 2).bit_length(), np.int32)
                _rehash(self._branches[: self._used], self._table)
            self._used = _insert(self._branches, self._table, self._used, paths, first, ends)
            self._end[ids] = ends

        # Only one thread can do this, so the others go on meanwhile.
        self._linking = workers.meanwhile(link, size)


@inlined
def _place(branches: Array, table: Array, parent: int, member: int, degree: int) -> int:
    """Where the hash table has the branch that starts so below `parent`, or else would have it."""
    code = ((np.int64(parent) << 32) + (np.int64(degree) << 20) + member) * 0x2545F4914F6CDD1D
    place = ((code ^ (code >> 29)) * 0x2545F4914F6CDD1D >> 32) & (len(table) - 1)
    while True:
        at = np.uint32(table[np.uint64(place)])
        if at == 0 or (
            branches[at, _PARENT] == parent
            and branches[at, _MEMBER] == member
            and branches[at, _DEGREE] == degree
        ):
            return place  # type: ignore[return-value]
        place = (place + 1) & (len(table) - 1)


@lean_kernel
def _rehash(branches: Array, table: Array) -> None:
    for at in range(1, len(branches)):
        table[
            _place(branches, table, branches[at, _PARENT], branches[at, _MEMBER], branches[at, _DEGREE])
        ] = at


@kernel
def _sort(paths: Ragged, rank: Array, first: int, last: int) -> None:
    """Put paths `first` to `last` in the tree's order."""
    offsets, members, degrees = paths
    member_at = np.empty(len(rank), np.int32)
    for member in range(len(rank)):
        member_at[rank[member]] = member
    keys, seen = np.empty(len(rank), np.int64), np.zeros((len(rank) + 63) // 64, np.uint64)
    ranks = np.empty(_SHORT, np.int32)
    for path in range(first, last):
        own, graded = members[offsets[path] : offsets[path + 1]], degrees[offsets[path] : offsets[path + 1]]
        length, differ = len(own), 0
        for i in range(length):
            differ |= graded[i] ^ graded[0]
        if not differ and 0 < len(seen) <= length:
            # With few members in all, setting a bit for each is quicker than sorting.
            word, bits, at = 0, np.uint64(0), 0
            for i in range(length):
                place = rank[np.uint32(own[i])]
                bits |= np.uint64(place < 64) << np.uint64(place & 63)
                if place >= 64:
                    seen[np.uint32(place >> 6)] |= np.uint64(1) << np.uint64(place & 63)
            seen[0] = bits
            for word in range(len(seen)):
                rest, seen[word] = seen[word], 0
                while rest:
                    own[np.uint64(at)] = member_at[np.uint64(64 * word + lowest(rest))]
                    rest, at = rest & (rest - np.uint64(1)), at + 1
        elif not differ and length <= _SHORT:
            # Counting the lower ranks takes a few vector instructions, and no guess that could be wrong.
            for i in range(_SHORT):
                ranks[i] = len(rank)
            for i in range(length):
                ranks[i] = rank[np.uint32(own[i])]
            for i in range(length):
                lower, place = np.int32(0), ranks[i]
                for j in range(_SHORT):
                    lower = np.int32(lower + (ranks[j] < place))
                own[np.uint32(lower)] = member_at[np.uint32(place)]
        else:
            for i in range(length):
                keys[i] = rank[own[i]] - (np.int64(graded[i]) << 32)
            _shell_sort(keys, length)
            for i in range(length):
                own[i], graded[i] = member_at[keys[i] & 0xFFFFFFFF], -(keys[i] >> 32)


@inlined
def _shell_sort(keys: Array, length: int) -> None:
    """Plain insertion for the usual short basket, yet not quadratic for a huge one."""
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


@inlined
def _fill(branch: Array, path: int, depth: int, parent: int, baskets: int, member: int, degree: int) -> None:
    branch[_PATH], branch[_DEPTH], branch[_PARENT] = path, depth, parent
    branch[_BASKETS], branch[_MEMBER], branch[_DEGREE] = baskets, member, degree


@lean_kernel
def _insert(branches: Array, table: Array, used: int, paths: Ragged, first: int, ends: Array) -> int:
    """Add the sorted paths from row `first` on, and note where they end. Returns the branches in use."""
    offsets, members, degrees = paths
    for i in range(len(ends)):
        start, length = offsets[first + i], offsets[first + i + 1] - offsets[first + i]
        parent = depth = 0
        while depth < length:
            member, degree = members[np.uint64(start + depth)], degrees[np.uint64(start + depth)]
            place = _place(branches, table, parent, member, degree)
            at = table[place]
            if at == 0:
                _fill(branches[used], start, length, parent, 1, member, degree)
                table[place], parent, used = used, used, used + 1
                break
            branch = branches[np.uint32(at)]
            other, stop, depth = branch[_PATH], min(branch[_DEPTH], length), depth + 1
            while depth < stop:
                ours, theirs = np.uint64(start + depth), np.uint64(other + depth)
                if members[ours] != members[theirs] or degrees[ours] != degrees[theirs]:
                    break
                depth += 1
            if depth < branch[_DEPTH]:
                # The path leaves the branch halfway. Its upper half becomes a branch of its own.
                _fill(branches[used], other, depth, parent, branch[_BASKETS], member, degree)
                table[place], member, degree = used, members[other + depth], degrees[other + depth]
                table[_place(branches, table, used, member, degree)] = at
                branch[_PARENT], branch[_MEMBER], branch[_DEGREE] = used, member, degree
                at, used = used, used + 1
            branches[np.uint32(at), _BASKETS] += 1
            parent = at
        ends[i] = parent
    return used


@lean_kernel
def _delete(branches: Array, paths: Ragged, rows: Array, ends: Array, holders: Array) -> None:
    for i in range(len(rows)):
        for entry in range(paths.offsets[rows[i]], paths.offsets[rows[i] + 1]):
            holders[paths.values[entry]] -= 1
        branch = ends[i]
        while branch:
            branches[branch, _BASKETS] -= 1
            branch = branches[branch, _PARENT]
