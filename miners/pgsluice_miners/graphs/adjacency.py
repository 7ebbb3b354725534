"""Adjacency lists for matching: only the nodes and arcs that a vocabulary has, sorted for binary search."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pgsluice_miners.core import Array, Ragged, offsets_of
from pgsluice_miners.graphs.encoding import LOOP, Graphs, expand, relation_ends
from pgsluice_miners.graphs.vocabulary import Vocabulary

# Columns of `nodes`. A node has the marks of all its halves, so most that can't match are told at a glance.
CONCEPT, LABEL, MARKS, FIRST_ARC = range(4)


class Adjacency(NamedTuple):
    """A *half* is an edge seen from one end: twice its rank from the source, and one more from the target."""

    first_nodes: Array  # where each graph's nodes start
    nodes: Array  # a row for each, by label within a graph, and one to close
    arcs: Array  # `half << 32 | the other node`, rising within a node
    cyclic: Array  # whether each graph has a cycle, if directions are disregarded
    halves: Array  # a row for each: the label at its end, its place among that label's halves, and its mark

    @property
    def arc_counts(self) -> Array:
        starts: Array = self.nodes[self.first_nodes, FIRST_ARC]
        return np.diff(starts).astype(np.int64)


def lay_out(graphs: Graphs, vocabulary: Vocabulary) -> tuple[Adjacency, Ragged, Ragged]:
    """The adjacency lists, and the graphs that each of the vocabulary's labels and edges covers."""
    expansion = expand(graphs.concepts, graphs.relations, vocabulary.covering())
    first, name, second = expansion.edges()
    edge = vocabulary.edge_ranks(first, vocabulary.name_ranks()[name], second)
    known = np.flatnonzero(edge >= 0)
    edge, source, target = edge[known], expansion.source[known], expansion.target[known]
    labels, concepts = expansion.nodes.values, expansion.nodes.owners()
    owners = graphs.concepts.owners()[concepts]
    label_covers = Ragged.of_pairs(labels, owners, len(vocabulary.labels))
    edge_covers = Ragged.of_pairs(edge, expansion.graph[known], len(vocabulary.keys))

    # A node with no arc is in no pattern that has a relation.
    joined = np.zeros(len(labels), np.bool_)
    joined[source] = joined[target] = True
    kept = np.flatnonzero(joined)
    kept = kept[np.argsort(owners[kept].astype(np.int64) << 32 | labels[kept], kind="stable")]
    numbers = np.empty(len(labels), np.int64)
    numbers[kept] = np.arange(len(kept))
    source, target = numbers[source], numbers[target]
    apart = source != target
    both = np.concatenate([edge << 33 | target, (edge << 33 | 1 << 32 | source)[apart]])
    arcs = Ragged.of_pairs(np.concatenate([source, target[apart]]), both, len(kept), np.int64)
    halves, nodes = _halves(vocabulary), np.zeros((len(kept) + 1, 4), np.int32)
    nodes[:-1, CONCEPT], nodes[:-1, LABEL], nodes[:, FIRST_ARC] = concepts[kept], labels[kept], arcs.offsets
    nodes[:-1, MARKS] = Ragged(arcs.offsets, arcs.values >> 32).reduced(np.bitwise_or, halves[:, 2])
    first_nodes = offsets_of(np.bincount(owners[kept], minlength=graphs.height))
    return Adjacency(first_nodes, nodes, arcs.values, _cyclic(graphs), halves), label_covers, edge_covers


def _halves(vocabulary: Vocabulary) -> Array:
    first, _, second = vocabulary.edges.T
    labels = np.column_stack([first, np.where(second == LOOP, first, second)]).ravel()
    order = np.argsort(labels, kind="stable")
    places = np.empty(len(labels), np.int64)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    # A loop has only the half from its source.
    marks = np.column_stack([np.ones_like(first), second != LOOP]).ravel() << places % 31
    return np.column_stack([labels, places, marks]).astype(np.int64)


def _cyclic(graphs: Graphs) -> Array:
    """A forest has as many relations as it has concepts, less its trees. Any other graph has more."""
    ends = relation_ends(graphs.concepts, graphs.relations)
    size = len(graphs.concepts.values)
    count, parts = connected_components(coo_array((np.ones(len(ends[0])), ends), shape=(size, size)).tocsr())
    part_owners = np.empty(count, np.int64)
    part_owners[parts] = graphs.concepts.owners()
    trees = np.bincount(part_owners, minlength=graphs.height)
    return graphs.relations.lengths > graphs.concepts.lengths - trees
