"""A prefix tree of baskets, with a header table and node links. One structure is the tree of three papers.

- The FP-tree (Han, Pei and Yin, 2000). A path lists a basket's members, the commonest first. Paths that begin
  alike share their nodes, and the nodes of each member are linked, from its entry in the header table.
- The UDP tree (Lin and Hong, 2011). A basket's position in time is kept on the node where its path ends. The
  ends at and below a node give its count, and tell when it occurs.
- The fuzzy FP-tree (Lin, Hong and Lu, 2010). A path is in falling order of degree. Here, paths share a node
  only if they hold its member to the same degree.

Members go by their rank: 0 is the commonest.

>>> from pgsluice_miners.core import Ragged
>>> index = Index(np.zeros(3), Ragged.of_lists([[0, 1], [0, 1, 2], [2]]).crisp())
>>> tree, members, _ = tree_of(index, np.full(3, 2), unit=1)
>>> members[tree.header["member"]].tolist(), tree.header["count"].tolist(), tree.nodes["parent"].tolist()
([1, 0], [3, 2], [-1, 0, 1])
"""

from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, kernel, lean_kernel
from pgsluice_miners.core.arrays import commonest_first
from pgsluice_miners.core.bits import highest


def _record(wide: str, narrow: str) -> np.dtype[np.void]:
    fields = [(name, np.int64) for name in wide.split()] + [(name, np.int32) for name in narrow.split()]
    return np.dtype(fields, align=True)


# A member's `total` count, from its `first` position to its `last`; the `count` of its lifetime, from
# `start` (-1 if it has none); and its first node.
ENTRY = _record("total count", "member first last start link")
# `link` is the member's next node, or -1. The ends at and below a node are those from `low` up to `high`.
NODE = _record("", "member degree parent link low high")
# A path's members are those from `low` up to `high` in its base. It stands for so many `baskets`, from the
# `first` position to the `last`, all with one minimum count. In a tree, it ends at `node`.
PATH = _record("low high", "baskets first last node")


class Base(NamedTuple):
    """The paths that a tree is built from: all baskets, or a conditional pattern base."""

    paths: Array
    members: Array
    degrees: Array


class Tree(NamedTuple):
    header: Array  # an entry for each member that has a lifetime
    nodes: Array  # the root is 0
    ends: Array  # its paths, depth first


def tree_of(index: Index, minima: Array, unit: int, last: Array | None = None) -> tuple[Tree, Array, Base]:
    """The tree of all baskets, its members by rank, and its base. The members marked in `last` rank last."""
    lengths = index.tids.lengths
    members = np.flatnonzero(lengths * unit >= minima.min(initial=np.iinfo(np.int64).max))
    members = members[commonest_first(lengths[members])]
    if last is not None:
        members = members[np.argsort(last[members], kind="stable")]
    offsets, ranks, degrees = rows = index.tids.transposed(len(index), members)
    if unit > 1:
        order = np.argsort((rows.owners().astype(np.int64) << 16) - degrees, kind="stable")
        ranks, degrees = ranks[order], degrees[order]
    paths = np.ones(len(index), PATH)
    paths["low"], paths["high"] = offsets[:-1], offsets[1:]
    paths["first"] = paths["last"] = np.arange(len(index))
    base, entries = Base(paths, ranks, degrees), np.zeros(len(members), ENTRY)
    header = header_of(base, minima, entries)[0]
    return build(base, header[np.argsort(header["member"])], np.full(len(members), -1)), members, base


@kernel
def header_of(base: Base, minima: Array, entries: Array) -> tuple[Array, int]:
    """The members of a base that have a lifetime, and how many were counted.

    The paths must be in order of time, as far as their `minima` differ. They are added up from the newest
    back, so the last that brings a member to its minimum count gives the longest lifetime. `entries`, by
    member, is room to count in. Its totals are 0 before and after.
    """
    (paths, members, degrees), met = base, []
    for path in paths[::-1]:
        minimum = minima[path.first]
        for at in range(path.low, path.high):
            entry = entries[members[at]]
            if entry.total == 0:
                met.append(members[at])
                entry.first, entry.last, entry.start = path.first, path.last, -1
            entry.total += np.int64(path.baskets) * degrees[at]
            entry.first, entry.last = min(entry.first, path.first), max(entry.last, path.last)
            if entry.total >= minimum:
                entry.start, entry.count = entry.first, entry.total
    header, kept = np.empty(len(met), ENTRY), 0
    for member in met:
        entries[member].member, entries[member].link = member, -1
        header[kept] = entries[member]
        kept += entries[member].start >= 0
        entries[member].total = 0
    return header[:kept], len(met)


@kernel
def build(base: Base, header: Array, places: Array) -> Tree:
    """Insert each path, with only the members of `header`, and link their nodes from there.

    `places`, by member, is room for its place in the header. It is all -1 before and after.
    """
    (paths, members, degrees), most, used = base, 1, 1
    for place in range(len(header)):
        places[header[place].member] = place
    for path in paths:
        most += path.high - path.low
    # A hash table finds a node's child, as the root may have thousands.
    nodes, children = np.empty(most, NODE), np.zeros(2 << highest(most + most // 2), np.int32)
    root = nodes[0]
    root.member, root.degree, root.parent, root.link, root.low, root.high = -1, 0, -1, -1, 0, 0
    for path in paths:
        path.node = 0
        for at in range(path.low, path.high):
            if places[members[at]] < 0:
                continue
            key = path.node, members[at], degrees[at]
            slot = _slot(nodes, children, key)
            if children[slot] == 0:
                node, entry = nodes[used], header[places[members[at]]]
                node.parent, node.member, node.degree = key
                node.link, node.high = entry.link, 0
                entry.link = children[slot] = used
                used += 1
            path.node = children[slot]
            nodes[path.node].high += 1
    for entry in header:
        places[entry.member] = -1
    return Tree(header, nodes[:used], _ends(nodes[:used], paths))


@lean_kernel
def _slot(nodes: Array, children: Array, key: tuple[Any, Any, Any]) -> int:
    """Where the hash table has the node with this parent, member and degree, or would have it."""
    parent, member, degree = key
    slot: int = ((parent << 32) + (degree << 20) + member) * 0x2545F4914F6CDD1D >> 32
    while True:
        slot = (slot + 1) & (len(children) - 1)
        node = nodes[children[slot]]
        if children[slot] == 0 or (node.parent, node.member, node.degree) == key:
            return slot


@kernel
def _ends(nodes: Array, paths: Array) -> Array:
    """Order the paths so that each node's stand together. Until now, its `high` is how many those are."""
    # A node comes after its parent, and takes the next part of that one's range. Its own ends come last.
    for node in nodes[1:]:
        node.low = nodes[node.parent].high
        nodes[node.parent].high += node.high
        node.high = node.low
    ends = np.empty_like(paths)
    for path in paths:
        ends[nodes[path.node].high] = path
        nodes[path.node].high += 1
    return ends
