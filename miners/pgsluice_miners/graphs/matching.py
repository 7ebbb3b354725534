"""Finds the ways in which patterns can grow by one relation, and the graphs that each way covers.

Embeddings are never listed: three like relations have eight million of them in a concept that has 200.
Instead, for each concept of a pattern and each node that could be its image, a search stops at the first
embedding. That one answers for the images of the other concepts too, and for every arc but the few that lead
back into it. A search can take time exponential in the pattern's length, as subgraph isomorphism does.

A tree is grown only by the commonest of the relations to its leaves, and any other pattern only by closing a
cycle. So most arcs need no look, and the patterns that cover the most graphs need the fewest.

>>> from pgsluice_miners.graphs.miner import Graph, mine_graphs
>>> star = Graph([("hub", None)] + [("leaf", None)] * 200, [(0, "has", leaf) for leaf in range(1, 201)])
>>> [pattern.length for pattern in mine_graphs([star, star]).patterns]
[0, 0, 1, 2, 3]
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from pgsluice_miners.core import Array, Ragged, inlined, lean_kernel, offsets_of
from pgsluice_miners.core.bits import prefetch
from pgsluice_miners.graphs.adjacency import CONCEPT, FIRST_ARC, LABEL, MARKS, Adjacency
from pgsluice_miners.graphs.canonical import canonical
from pgsluice_miners.graphs.encoding import LOW_BITS

# A plan has a row for each step, which places one of the pattern's concepts next to an earlier step's,
# and then a row for each relation that is left to check, from the step _ANCHOR to the step _OTHER.
_ANCHOR, _HALF, _PLACED, _TRIES, _TWIN = range(5)
_OTHER = _PLACED
# A search's state at each step.
_NODE, _CONCEPT, _NEXT, _END, _LEFT = range(5)
# What is known of each concept of a pattern: among that, the first and last half by which it may get a new
# leaf, and its node and concept in the last embedding.
_LABEL, _MARKS, _DEGREE, _STEP, _HAS_PLAN, _FIRST, _LAST, _AT, _IMAGE = range(9)
# What is known of each way to grow: the last match that had it, its graphs, its relation's number, where its
# next graph goes, and the last pattern that had such a relation already.
_SEEN, _COUNT, _CODE, _FREE, _OWN = range(5)
# Unsigned indices spare Numba a test for negative ones. But where it meets both sorts, it makes a float.
_signed = cast(Callable[[Any], int], np.int64)


class Extensions(NamedTuple):
    """A row for each way to grow. A pattern with like leaves or a cycle may come up several times."""

    codes: Array
    covers: Ragged


def ways_to_grow(adjacency: Adjacency, length: int) -> int:
    """At most how many extensions a pattern has: a half, at a concept, to another or to a new one."""
    return (int(adjacency.halves[:, 1].max(initial=0)) + 1) * (length + 1) * (length + 2)


def extend(adjacency: Adjacency, codes: Array, covers: Ragged, bounds: Array, minimum: int) -> Extensions:
    """The extensions that cover `minimum` graphs. A pattern has at most `bounds` (extension, graph) pairs."""
    length = codes.shape[1]
    ways = ways_to_grow(adjacency, length)
    # Sized for the worst case. Memory that is never written is never taken from the system.
    found = np.empty((int(np.minimum(bounds // minimum, ways).sum()), 3), np.int64)
    graphs = np.empty(int(bounds.sum()), np.int32)
    concepts, state = np.empty((2, length + 1, 9), np.int64)
    plans, hits = np.empty((length + 1, length + 1, 5), np.int64), np.empty((bounds.max(), 2), np.uint32)
    work = concepts, plans, state, np.zeros((ways, 5), np.int64), hits
    count = _extend(adjacency, _renumbered(codes, adjacency.places), covers, minimum, work, found, graphs)
    parents, added, sizes = found[:count].T
    starts = offsets_of(sizes)
    grown = canonical(np.column_stack([codes[parents], _renumbered(added, adjacency.edges)]))
    return Extensions(grown, Ragged(starts, graphs[: starts[-1]]))


def _renumbered(codes: Array, edges: Array) -> Array:
    renumbered: Array = edges[codes >> 8] << 8 | codes & 255
    return renumbered


@inlined
def _first_at_least(values: Array, low: int, high: int, wanted: int) -> int:
    at, end = _signed(low), _signed(high)
    while at < end:
        middle = (at + end) >> 1
        if values[np.uint32(middle)] < wanted:
            at = middle + 1
        else:
            end = middle
    return at


@lean_kernel
def _describe(code: Array, halves: Array, concepts: Array) -> int:
    """Fill in a pattern's concepts, and return how many there are."""
    size = 0
    for concept in range(len(code) + 1):
        concepts[concept, _MARKS] = concepts[concept, _DEGREE] = concepts[concept, _HAS_PLAN] = 0
        concepts[concept, _FIRST] = concepts[concept, _AT] = -1
    for relation in code:
        for side in range(2):
            concept, half = relation >> 4 - 4 * side & 15, 2 * (relation >> 8) + side
            concepts[concept, _LABEL] = halves[half, 0]
            concepts[concept, _FIRST] = max(concepts[concept, _FIRST], halves[half, 3])
            concepts[concept, _MARKS] |= halves[half, 2]
            concepts[concept, _DEGREE] += 1
            size = max(size, concept + 1)
    for root in range(size):
        last = LOW_BITS if size > len(code) else -1
        for relation in code:
            for concept in (relation >> 4 & 15, relation & 15):
                is_leaf = (concept != root) & (concepts[concept, _DEGREE] == 1)
                last = min(last, 2 * (relation >> 8) + 1) if is_leaf else last
        concepts[root, _LAST] = last
    return size


@lean_kernel
def _plan(code: Array, concepts: Array, plans: Array, size: int, root: int) -> None:
    """Plan a search from one of a pattern's concepts."""
    for concept in range(size):
        concepts[concept, _STEP] = 0 if concept == root else -1
    concepts[root, _HAS_PLAN], plans[root, 0, _PLACED], planned = 1, root, 0
    for step in range(1, len(code) + 1):
        best, chosen, anchor, other, half = -1, 0, 0, 0, 0
        for relation in range(len(code)):
            for side in range(0 if planned >> relation & 1 else 2):
                near, far = code[relation] >> 4 - 4 * side & 15, code[relation] >> 4 * side & 15
                fits = (concepts[near, _STEP] >= 0) & ((concepts[far, _STEP] < 0) | (step >= size))
                # Leaves come last, so that a dead end elsewhere doesn't try each of their images.
                if fits & (concepts[far, _DEGREE] > best):
                    best, chosen, other = concepts[far, _DEGREE], relation, far
                    anchor, half = concepts[near, _STEP], 2 * (code[relation] >> 8) + side
        planned |= 1 << chosen
        plans[root, step, _ANCHOR] = anchor
        plans[root, step, _HALF] = half
        if step >= size:
            plans[root, step, _OTHER] = concepts[other, _STEP]
            continue
        concepts[other, _STEP] = step
        plans[root, step, _PLACED] = other
        # Of any `size` images of a leaf the later leaves take fewer than all, so more can't help.
        plans[root, step, _TRIES] = size if best == 1 else -1
        # Like leaves of one concept can be swapped, so their images are tried in one order only.
        plans[root, step, _TWIN] = -1
        for earlier in range(1, step):
            like = plans[root, earlier, _ANCHOR] == anchor and plans[root, earlier, _HALF] == half
            if like and plans[root, earlier, _TRIES] > 0:
                plans[root, step, _TWIN] = earlier


@lean_kernel
def _embeds(nodes: Array, arcs: Array, plans: Array, state: Array, size: int, query: tuple[int, ...]) -> bool:
    """Whether the pattern has an embedding with the concept `root` at `node`.

    It must leave out the graph's concept `avoided`, and have the concept `pinned` at the node `image`.
    Either may be −1 for none.
    """
    (root, node, avoided, pinned, image), step = query, 0
    while True:
        concept = nodes[node, CONCEPT]
        fits = concept != avoided
        for earlier in range(step):
            fits &= state[earlier, _CONCEPT] != concept
        state[step, _NODE], state[step, _CONCEPT] = node, concept
        for check in range(size, plans.shape[1]):
            near, far = plans[root, check, _ANCHOR], plans[root, check, _OTHER]
            if fits and max(near, far) == step:
                wanted = plans[root, check, _HALF] << 32 | state[far, _NODE]
                end = _signed(nodes[state[near, _NODE] + 1, FIRST_ARC])
                at = _first_at_least(arcs, nodes[state[near, _NODE], FIRST_ARC], end, wanted)
                fits = at < end and arcs[at] == wanted
        if fits:
            state[step, _LEFT] -= 1
            step += 1
            if step == size:
                return True
            anchor, twin = state[plans[root, step, _ANCHOR], _NODE], plans[root, step, _TWIN]
            held = plans[root, step, _PLACED] == pinned
            at, end = _signed(nodes[anchor, FIRST_ARC]), _signed(nodes[anchor + 1, FIRST_ARC])
            if twin >= 0 and not held and plans[root, twin, _PLACED] != pinned:
                at = state[twin, _NEXT]
            wanted = plans[root, step, _HALF] << 32 | (image if held else 0)
            at = _first_at_least(arcs, at, end, wanted)
            if held and at < end:
                end = at + 1 if arcs[at] == wanted else at
            state[step, _NEXT], state[step, _END], state[step, _LEFT] = at, end, plans[root, step, _TRIES]
        while step > 0 and (
            state[step, _NEXT] == state[step, _END]
            or state[step, _LEFT] == 0
            or arcs[state[step, _NEXT]] >> 32 != plans[root, step, _HALF]
        ):
            step -= 1
        if step == 0:
            return False
        node = arcs[state[step, _NEXT]] & LOW_BITS
        state[step, _NEXT] += 1


@inlined
def _search(adjacency: Adjacency, work: Any, code: Array, size: int, query: tuple[int, ...]) -> bool:
    """As `_embeds`. Few of a long pattern's concepts ever need a plan."""
    concepts, plans, state, _, _ = work
    if not concepts[query[0], _HAS_PLAN]:
        _plan(code, concepts, plans, size, query[0])
    return _embeds(adjacency.nodes, adjacency.arcs, plans, state, size, query)


@inlined
def _is_placed(adjacency: Adjacency, work: Any, code: Array, size: int, root: int, node: int) -> bool:
    """Whether the pattern has an embedding with `root` at `node`. That then is the last embedding."""
    concepts, plans, state, _, _ = work
    is_placed: bool = concepts[root, _AT] == node
    if not is_placed and _search(adjacency, work, code, size, (root, node, -1, -1, -1)):
        is_placed = True
        for step in range(size):
            concepts[plans[root, step, _PLACED], _AT] = state[step, _NODE]
            concepts[plans[root, step, _PLACED], _IMAGE] = state[step, _CONCEPT]
    return is_placed


@inlined
def _way(halves: Array, half: int, size: int, root: int, other: int) -> np.uint32:
    """The number of an arc from `root` to the pattern's concept `other`, or to a new one, which is `size`."""
    return np.uint32((halves[np.uint32(half), 1] * (size + 1) + other) * size + root)


@inlined
def _note(work: Any, hit: int, way: np.uint32, added: int, match: int, graph: np.uint32) -> None:
    _, _, _, ways, hits = work
    ways[way, _SEEN], ways[way, _CODE] = match + 1, added
    ways[way, _COUNT] += 1
    hits[hit, 0], hits[hit, 1] = way, graph


@inlined
def _fetch_ahead(adjacency: Adjacency, covers: Array, match: int) -> None:
    """A pattern's graphs lie far apart in memory."""
    first_nodes, nodes, last = adjacency.first_nodes, adjacency.nodes, len(covers) - 1
    prefetch(first_nodes, covers[min(match + 12, last)])
    node = first_nodes[covers[min(match + 8, last)]]
    arc = nodes[first_nodes[covers[min(match + 4, last)]], FIRST_ARC]
    for line in range(4):
        prefetch(nodes, 4 * node + 16 * line)
        prefetch(adjacency.arcs, arc + 8 * line)


@lean_kernel
def _extend(
    adjacency: Adjacency, codes: Array, covered: Ragged, minimum: int, work: Any, found: Array, graphs: Array
) -> int:
    """Fill `found` with (pattern, added relation, count) and `graphs` with the covers. Returns the rows."""
    first_nodes, nodes, arcs, cyclic, halves, _, _ = adjacency
    (cover_starts, covers, _), (concepts, _, _, ways, hits) = covered, work
    labels, found_count, graph_count = nodes[:, LABEL], 0, 0
    for pattern, code in enumerate(codes):
        size, hit_count = _describe(code, halves, concepts), 0
        for relation in code:
            for side in range(2):
                root, half = relation >> 4 - 4 * side & 15, 2 * (relation >> 8) + side
                ways[_way(halves, half, size, root, size), _OWN] = pattern + 1
        for match in range(cover_starts[pattern], cover_starts[pattern + 1]):
            _fetch_ahead(adjacency, covers, match)
            graph = np.uint32(covers[match])
            low, high = first_nodes[graph], first_nodes[graph + 1]
            for root in range(size):
                if concepts[root, _FIRST] > concepts[root, _LAST] and not cyclic[graph]:
                    continue
                label, marks = concepts[root, _LABEL], concepts[root, _MARKS]
                for node in range(np.uint32(_first_at_least(labels, low, high, label)), high):
                    if labels[node] != label:
                        break
                    if nodes[node, MARKS] & marks != marks:
                        continue
                    at, first, end = _signed(node), nodes[node, FIRST_ARC], nodes[node + 1, FIRST_ARC]
                    last_half = -1
                    for arc in range(first, end):
                        half, image = arcs[arc] >> 32, arcs[arc] & LOW_BITS
                        if half > concepts[root, _LAST]:
                            break
                        way = _way(halves, half, size, root, size)
                        is_only = (half != last_half) & ((arc + 1 == end) | (arcs[arc + 1] >> 32 != half))
                        is_taken, last_half = is_only & (ways[way, _OWN] == pattern + 1), half
                        if is_taken | (ways[way, _SEEN] == match + 1) | (image == at):
                            continue
                        if not _is_placed(adjacency, work, code, size, root, at):
                            break
                        avoided, is_used = _signed(nodes[image, CONCEPT]), False
                        for concept in range(size):
                            is_used |= concepts[concept, _IMAGE] == avoided
                        if not is_used or _search(adjacency, work, code, size, (root, at, avoided, -1, -1)):
                            added = half >> 1 << 8 | (size << 4 | root if half & 1 else root << 4 | size)
                            _note(work, hit_count, way, added, match, graph)
                            hit_count += 1
                    if not (cyclic[graph] and _is_placed(adjacency, work, code, size, root, at)):
                        continue
                    # An arc that closes a cycle is found from its source.
                    for arc in range(first, end):
                        half, image = arcs[arc] >> 32, arcs[arc] & LOW_BITS
                        for other in range(0 if half & 1 else size):
                            way, added = _way(halves, half, size, root, other), half << 7 | root << 4 | other
                            fits = (ways[way, _SEEN] != match + 1) & ((image == at) == (other == root))
                            fits &= labels[image] == concepts[other, _LABEL]
                            for relation in code:
                                fits &= relation != added
                            if fits and _search(adjacency, work, code, size, (root, at, -1, other, image)):
                                _note(work, hit_count, way, added, match, graph)
                                hit_count += 1

        # At a way's first hit its graphs get their room, and its count is cleared for the next pattern.
        for hit in range(hit_count):
            way = hits[hit, 0]
            count = ways[way, _COUNT]
            if count:
                ways[way, _COUNT], ways[way, _FREE] = 0, graph_count if count >= minimum else -1
                if count >= minimum:
                    found[found_count, 0], found[found_count, 1] = pattern, ways[way, _CODE]
                    found[found_count, 2] = count
                    found_count += 1
                    graph_count += count
            if ways[way, _FREE] >= 0:
                graphs[ways[way, _FREE]] = hits[hit, 1]
                ways[way, _FREE] += 1
    return found_count
