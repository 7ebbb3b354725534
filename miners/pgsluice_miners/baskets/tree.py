"""The prefix tree that holds the baskets: the UDP tree of Lin and Hong (2011), and with degrees the fuzzy
FP-tree of Lin, Hong and Lu (2010).

A *member* is an item, or an item with one of its terms. A basket's path lists its members in falling order
of degree, ties in an order fixed when the tree was built. Every member is kept, however rare. A path thus
depends on its own basket alone: an insert or a delete costs its length, and a delete needs only the id.

Most nodes have one child. So, as in a Patricia trie, a chain of nodes up to the next fork is one *branch*,
which points into a path that runs through it. A basket adds two branches at most. A hash table
finds a branch by the one above it and its first node.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, inlined, kernel, lean_kernel, spans, with_room, workers
from pgsluice_miners.core.arrays import commonest_first, narrowest
from pgsluice_miners.core.bits import highest, lowest, prefetch

# Columns of the table of branches: where a path through it starts, the depth of its last node, the branch
# above, and how many baskets pass through. One with no baskets stays, for a later path.
_PATH, _DEPTH, _PARENT, _BASKETS = range(4)
# Up to this length, a path is sorted by comparing each two of its members.
_SHORT = 256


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
        self._branches, self._used, self._table = np.zeros((1, 4), np.int32), 1, np.zeros(2, np.int32)
        self.baskets, self._is_crisp = 0, True
        self._linking: Callable[[], None] | None = None
        # By basket id: the row of its path, and the branch where that ends (-1 if absent).
        self._row, self._end = np.zeros(0, np.int32), np.zeros(0, np.int32)

    @classmethod
    def build(cls, ids: Array, paths: Ragged) -> "Tree":
        """A tree that takes these paths as its own. The commonest members go nearest the root."""
        counts = np.sum(paths.value_counts(paths.width, np.arange(len(ids))), axis=0)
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
        self.rank = with_room(self.rank, paths.width)
        self.rank[known:], self.holders = (
            np.arange(known, self.members),
            with_room(self.holders, self.members),
        )
        np.add.at(self.holders, paths.values, 1)
        sizes = self._rows + len(ids) + 1, last, last
        widened = self._paths.values.astype(np.result_type(self._paths.values, paths.values), copy=False)
        offsets, members, degrees = self._paths = Ragged(
            *map(with_room, self._paths._replace(values=widened), sizes)
        )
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

    def members_of(self, ids: Array) -> Ragged:
        """The same without degrees, and in as few bits as will do."""
        return Ragged(*self._paths[:2]).copied(self._row[ids], narrowest(self.members))

    def tids(self, ids: Array) -> Ragged:
        """By member: the places in `ids` of the baskets that hold it, and its degrees there."""
        if self._is_crisp:
            return Ragged(*self._paths[:2]).transposed(self.members, self._row[ids]).crisp()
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
        self._rows, self.baskets = first + len(ids), self.baskets + len(ids)
        self._row, self._end = with_room(self._row, room), with_room(self._end, room, -1)
        self._row[ids], size = np.arange(first, self._rows), self.entries - before
        self._is_crisp &= bool(self._paths.degrees[before : before + size].max(initial=1) == 1)
        paths, keys = self._paths._replace(offsets=self._paths.offsets[first:]), np.empty(len(ids), np.int64)
        workers.map(lambda part: _sort(paths, self.rank, keys, *part), workers.split(len(ids), size, each=2))

        def link() -> None:
            most, ends = self._used + 2 * len(ids), np.empty(len(ids), np.int32)
            self._branches = with_room(self._branches, most)
            if 4 * most > 3 * len(self._table):
                self._table = np.zeros(1 << (3 * most // 2).bit_length(), np.int32)
                _rehash(self._branches[: self._used], self._table, paths)
            keys.sort()  # which puts paths that begin alike together
            order = np.bitwise_and(keys, (1 << len(ids).bit_length()) - 1, out=keys)
            self._used = _insert(self._branches, self._table, self._used, paths, order, ends)
            self._end[ids] = ends

        # Only one thread can do this, so the others go on meanwhile.
        self._linking = workers.meanwhile(link, size)


@inlined
def _place(branches: Array, table: Array, paths: Ragged, parent: int, start: int) -> int:
    """Where the hash table has the branch below `parent` that the path at `start` takes, or would have it."""
    _, members, degrees = paths
    depth = branches[np.uint32(parent), _DEPTH]
    member, degree = members[np.uint64(start + depth)], degrees[np.uint64(start + depth)]
    code = ((np.int64(parent) << 32) + (np.int64(degree) << 20) + member) * 0x2545F4914F6CDD1D
    code = (code ^ (code >> 29)) * 0x2545F4914F6CDD1D >> 32
    # Parents made at about the same time try nearby places first, which are then still in the cache.
    place = (2 * parent + (code >> 25)) & (len(table) - 1)
    while True:
        at = np.uint32(table[np.uint64(place)])
        node = np.uint64(branches[at, _PATH] + depth)
        if at == 0 or (
            branches[at, _PARENT] == parent and members[node] == member and degrees[node] == degree
        ):
            return place  # type: ignore[no-any-return]
        place = (place + (code | 1)) & (len(table) - 1)


@lean_kernel
def _rehash(branches: Array, table: Array, paths: Ragged) -> None:
    for at in range(1, len(branches)):
        table[_place(branches, table, paths, branches[at, _PARENT], branches[at, _PATH])] = at


@kernel
def _sort(paths: Ragged, rank: Array, keys: Array, first: int, last: int) -> None:
    """Put paths `first` to `last` in the tree's order. Each gets a key: how it begins, then its number."""
    offsets, members, degrees = paths
    member_at, spare = np.empty(len(rank), np.int32), highest(len(keys) | 1) + 1
    for member in range(len(rank)):
        member_at[rank[member]] = member
    nodes, seen = np.empty(len(rank), np.int64), np.zeros((len(rank) + 63) // 64, np.uint64)
    for path in range(first, last):
        own, graded = members[offsets[path] : offsets[path + 1]], degrees[offsets[path] : offsets[path + 1]]
        length, differ = len(own), 0
        for i in range(length):
            differ |= graded[i] ^ graded[0]
        if not differ and 0 < 4 * len(seen) <= length:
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
        else:
            for i in range(length):
                nodes[i] = rank[np.uint32(own[i])] - (np.int64(graded[i]) << 32)
            if length > _SHORT:
                _shell_sort(nodes, length)
            for i in range(length):
                node, at = nodes[i], i
                if length <= _SHORT:
                    # Counting the nodes before it needs no guess by the processor that could be wrong.
                    at = 0
                    for j in range(length):
                        at += nodes[j] < node
                own[np.uint64(at)], graded[np.uint64(at)] = member_at[node & 0xFFFFFFFF], -(node >> 32)
        keys[path] = _beginning(own, rank, 63 - spare) << spare | path


@inlined
def _beginning(path: Array, rank: Array, free: int) -> int:
    """The steps in rank along a path, in Elias's gamma code, as far as `free` bits hold them."""
    code, before = 0, -1
    for i in range(len(path)):
        place = int(np.int64(rank[np.uint32(path[i])]))
        step, before = place - before if place > before else place + len(rank), place
        free -= 2 * highest(step) + 1
        if free <= 0:
            code |= step >> -free
            break
        code |= step << free
    return code


@inlined
def _shell_sort(keys: Array, length: int) -> None:
    """Not quadratic for a huge basket, and quick to compile."""
    gap = length
    while gap > 1:
        gap = gap // 3 | 1
        for i in range(gap, length):
            key, j = keys[i], i
            while j >= gap and keys[np.uint64(j - gap)] > key:
                keys[np.uint64(j)] = keys[np.uint64(j - gap)]
                j -= gap
            keys[np.uint64(j)] = key


@inlined
def _fill(branch: Array, path: int, depth: int, parent: int, baskets: int) -> None:
    branch[_PATH], branch[_DEPTH], branch[_PARENT], branch[_BASKETS] = path, depth, parent, baskets


@inlined
def _shared(paths: Ragged, start: int, other: int, depth: int, stop: int) -> int:
    """How far two paths that agree up to `depth` run together, up to `stop`."""
    _, members, degrees = paths
    while depth < stop:
        ours, theirs = np.uint64(start + depth), np.uint64(other + depth)
        if members[ours] != members[theirs] or degrees[ours] != degrees[theirs]:
            break
        depth += 1
    return depth


@inlined
def _climb(branches: Array, at: int, depth: int, done: int) -> int:
    """Leave the branches from `at` up that end below `depth`. Returns the one above them."""
    while branches[np.uint32(at), _DEPTH] > depth:
        branches[np.uint32(at), _BASKETS] += done
        at = branches[np.uint32(at), _PARENT]
    return at


@lean_kernel
def _insert(branches: Array, table: Array, used: int, paths: Ragged, order: Array, ends: Array) -> int:
    """Add sorted paths, and note where they end. Returns the branches in use.

    Each path sets out from where it parts with the one before, so an `order` that puts like paths together
    saves most steps. A branch gains the paths that are done between entering and leaving it.
    """
    (offsets, members, degrees), at, last = paths, 0, len(order) - 1
    for done in range(len(order)):
        prefetch(offsets, order[min(done + 16, last)])
        coming = order[min(done + 8, last)]
        for entry in range(offsets[coming], offsets[coming + 1] + 15, 16):
            prefetch(members, entry)
            prefetch(degrees, entry)
        start, length = offsets[order[done]], offsets[order[done] + 1] - offsets[order[done]]
        depth = _shared(paths, start, branches[at, _PATH], 0, min(branches[at, _DEPTH], length))
        at = _climb(branches, at, depth, done)
        while branches[at, _DEPTH] < length:
            parent, place = at, _place(branches, table, paths, at, start)
            at = table[place]
            if at == 0:
                _fill(branches[used], start, length, parent, 0)
                table[place], at, used = used, used, used + 1
            else:
                branch = branches[np.uint32(at)]
                other, stop = branch[_PATH], min(branch[_DEPTH], length)
                depth = _shared(paths, start, other, max(depth, branches[parent, _DEPTH] + 1), stop)
                if depth < branch[_DEPTH]:
                    # The path leaves the branch halfway. Its upper half becomes a branch of its own.
                    _fill(branches[used], other, depth, parent, branch[_BASKETS])
                    table[_place(branches, table, paths, used, other)], branch[_PARENT] = at, used
                    table[place], at, used = used, used, used + 1
            branches[np.uint32(at), _BASKETS] -= done
        ends[order[done]] = at
    _climb(branches, at, 0, len(order))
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
