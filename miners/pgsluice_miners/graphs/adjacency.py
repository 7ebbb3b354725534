"""Adjacency lists for matching: only the nodes and arcs that a vocabulary has, sorted for binary search."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pgsluice_miners.core import Array, Ragged, offsets_of
from pgsluice_miners.graphs.encoding import LOOP, Graphs, expand, relation_ends
from pgsluice_miners.graphs.vocabulary import Vocabulary


class Adjacency(NamedTuple):
    """A *half* is an edge seen from one end: twice its rank from the source, and one more from the target."""

    first_nodes: Array  # where each graph's nodes start
    labels: Array  # each node's label, rising within a graph
    nodes: Array  # a row for each node, and one to close: its concept, and where its arcs start
    arcs: Array  # `half << 32 | the other node`, rising within a node
    cyclic: Array  # whether each graph has a cycle, if directions are disregarded
    halves: Array  # a row for each half: the label at its end, and its place among that label's halves

    @property
    def arc_counts(self) -> Array:
        starts: Array = self.nodes[self.first_nodes, 1]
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
    order = np.flatnonzero(joined)
    order = order[np.argsort(owners[order].astype(np.int64) << 32 | labels[order], kind="stable")]
    numbers = np.empty(len(labels), np.int64)
    numbers[order] = np.arange(len(order))
    source, target = numbers[source], numbers[target]
    apart = source != target
    halves = np.concatenate([edge << 33 | target, (edge << 33 | 1 << 32 | source)[apart]])
    arcs = Ragged.of_pairs(np.concatenate([source, target[apart]]), halves, len(order), np.int64)
    first_nodes = offsets_of(np.bincount(owners[order], minlength=graphs.height))
    nodes = np.column_stack([np.append(concepts[order], -1), arcs.offsets]).astype(np.int32)
    labels = labels[order].astype(np.int64)
    adjacency = Adjacency(first_nodes, labels, nodes, arcs.values, _cyclic(graphs), _halves(vocabulary))
    return adjacency, label_covers, edge_covers


def _halves(vocabulary: Vocabulary) -> Array:
    first, _, second = vocabulary.edges.T
    labels = np.column_stack([first, np.where(second == LOOP, first, second)]).ravel()
    order = np.argsort(labels, kind="stable")
    places = np.empty(len(labels), np.int64)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return np.column_stack([labels, places]).astype(np.int64)


def _cyclic(graphs: Graphs) -> Array:
    """A forest has as many relations as it has concepts, less its trees. Any other graph has more."""
    ends = relation_ends(graphs.concepts, graphs.relations)
    size = len(graphs.concepts.values)
    count, parts = connected_components(coo_array((np.ones(len(ends[0])), ends), shape=(size, size)).tocsr())
    part_owners = np.empty(count, np.int64)
    part_owners[parts] = graphs.concepts.owners()
    trees = np.bincount(part_owners, minlength=graphs.height)
    return graphs.relations.lengths > graphs.concepts.lengths - trees
