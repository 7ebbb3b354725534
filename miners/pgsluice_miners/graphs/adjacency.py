"""Adjacency lists for matching: only the nodes and arcs that a vocabulary has, sorted for binary search."""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, inlined, kernel, lean_kernel
from pgsluice_miners.core.arrays import commonest_first
from pgsluice_miners.core.ordering import order_by, ranks_of
from pgsluice_miners.graphs.encoding import LOOP, Expansion, Graphs, expand
from pgsluice_miners.graphs.vocabulary import Vocabulary

# Columns of `nodes`. A node has the marks of all its halves, so most that can't match are told at a glance.
CONCEPT, LABEL, MARKS, FIRST_ARC = range(4)


class Adjacency(NamedTuple):
    """A *half* is an edge seen from one end: twice its place from its source, plus 1 from its target."""

    first_nodes: Array  # where each graph's nodes start
    nodes: Array  # a row for each, by label within a graph, and one to close
    arcs: Array  # `half << 32 | the other node`, rising within a node, and one to close
    cyclic: Array  # whether each graph has a cycle, if directions are disregarded
    # A row for each: the label at its end, its place among that label's halves, its mark, and the first half
    # that a pattern can have beside it.
    halves: Array
    edges: Array  # their ranks in the vocabulary, the commonest first
    places: Array  # by rank, the place among those

    @property
    def arc_counts(self) -> Array:
        starts: Array = self.nodes[self.first_nodes, FIRST_ARC]
        return np.diff(starts.astype(np.int64))

    def note_pairs(self, codes: Array) -> None:
        """These are all the patterns of two relations. No longer one has two halves meet unless they do."""
        halves = 2 * self.places[codes >> 8, None] + [0, 1]
        ends = codes[:, :, None] >> [4, 0] & 15
        row, one, other = np.nonzero(ends[:, 0, :, None] == ends[:, 1, None, :])
        pairs = np.array([halves[row, 0, one], halves[row, 1, other]])
        self.halves[:, 3] = len(self.halves)
        np.minimum.at(self.halves[:, 3], pairs.ravel(), pairs[::-1].ravel())


def lay_out(graphs: Graphs, vocabulary: Vocabulary) -> tuple[Adjacency, Ragged, Ragged]:
    """The adjacency lists, and the graphs that each of the vocabulary's labels and edges covers."""
    expansion = expand(graphs.concepts, graphs.relations, vocabulary.covering())
    first, name, second = expansion.edges()
    edge = vocabulary.edge_ranks(first, vocabulary.name_ranks()[name], second)
    labels, concepts = expansion.nodes.values, expansion.nodes.owners()
    owners, known = graphs.concepts.owners()[concepts], edge >= 0
    label_covers = Ragged.of_pairs(labels, owners, len(vocabulary.labels))
    edge_covers = Ragged.of_pairs(edge[known], expansion.graph[known], len(vocabulary.keys))
    edges = commonest_first(edge_covers.lengths)
    halves, places = _halves(vocabulary.edges[edges]), ranks_of(edges)
    lists = _lists(expansion, np.append(places, -1)[edge], order_by(owners, labels), concepts, halves)
    first_nodes = expansion.nodes.offsets[graphs.concepts.offsets].astype(np.uint32)
    cyclic = _cyclic(graphs.concepts, graphs.relations)
    return Adjacency(first_nodes, *lists, cyclic, halves, edges, places), label_covers, edge_covers


def _halves(edges: Array) -> Array:
    first, _, second = edges.T
    labels = np.column_stack([first, np.where(second == LOOP, first, second)]).ravel()
    order = np.argsort(labels, kind="stable")
    starts = np.searchsorted(labels[order], labels)
    places = ranks_of(order) - starts
    # A loop has only the half from its source.
    marks = np.column_stack([np.ones_like(first), second != LOOP]).ravel() << places % 31
    return np.column_stack([labels, places, marks, order[starts]]).astype(np.int64)


@kernel
def _lists(
    expansion: Expansion, edges: Array, order: Array, concepts: Array, halves: Array
) -> tuple[Array, Array]:
    """`nodes`, in this `order`, and `arcs`. `edges` has the place of each arc's edge, or −1."""
    nodes, numbers = np.zeros((len(order) + 1, 4), np.uint32), np.empty(len(order), np.uint32)
    for number, node in enumerate(order):
        nodes[number, CONCEPT], nodes[number, LABEL] = concepts[node], expansion.nodes.values[node]
        numbers[node] = number
    for arc, edge in enumerate(edges):
        source, target = numbers[expansion.source[arc]], numbers[expansion.target[arc]]
        nodes[source, FIRST_ARC] += edge >= 0
        nodes[target, FIRST_ARC] += edge >= 0 and source != target
    for node in range(len(order)):
        nodes[node + 1, FIRST_ARC] += nodes[node, FIRST_ARC]
    # Each list is filled from its end.
    arcs = np.zeros(nodes[-1, FIRST_ARC] + 1, np.int64)
    for arc, edge in enumerate(edges):
        near, far = numbers[expansion.source[arc]], numbers[expansion.target[arc]]
        for half in range(2 * edge, 2 * edge + (edge >= 0) * (1 + (near != far))):
            nodes[near, FIRST_ARC] -= 1
            nodes[near, MARKS] |= halves[half, 2]
            arcs[nodes[near, FIRST_ARC]] = half << 32 | far
            near, far = far, near
    for node in range(len(order)):
        _sort(arcs, nodes[node, FIRST_ARC], nodes[node + 1, FIRST_ARC])
    return nodes, arcs


@lean_kernel
def _sort(values: Array, first: int, end: int) -> None:
    """Shell's sort. Most rows are so short that calling NumPy's would take longer."""
    gap = 1
    while 9 * gap < end - first:
        gap = 3 * gap + 1
    while gap:
        for place in range(first + gap, end):
            value = values[place]
            while place >= first + gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
        gap //= 3


@kernel
def _cyclic(concepts: Ragged, relations: Ragged) -> Array:
    """A relation closes a cycle if earlier ones have joined its ends into one tree."""
    cyclic, above = np.zeros(len(concepts.offsets) - 1, np.bool_), np.arange(len(concepts.values))
    for graph in range(len(cyclic)):
        for relation in range(relations.offsets[graph], relations.offsets[graph + 1]):
            source = _top(above, concepts.offsets[graph] + relations.values[relation, 0])
            target = _top(above, concepts.offsets[graph] + relations.values[relation, 2])
            cyclic[graph] |= source == target
            above[target] = source
    return cyclic


@inlined
def _top(above: Array, concept: int) -> int:
    while above[concept] != concept:
        above[concept] = above[above[concept]]
        concept = above[concept]
    return concept
