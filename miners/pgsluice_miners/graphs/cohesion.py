"""A cluster's cohesion: the lowest similarity of any two of its graphs.

Two graphs have A labels and B edges between them, and share a labels and b edges. Their similarity is
2a/A × (1 + 2b/B)/2 = a(B + 2b) / AB. It is always worked out as that one division of whole numbers. Rounding
it keeps the order, so the least of the floats is the float of the least, whichever pairs were looked at.
The pairs grow with the square of a cluster's size, but bounds pass over most of them.

>>> from pgsluice_miners.graphs.miner import Graph, mine_graphs
>>> mine_graphs([Graph([("a", None), (other, None)], []) for other in "bc"]).clusters[0].cohesion
0.5
"""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, Stride, inlined, kernel, workers
from pgsluice_miners.graphs.encoding import Graphs
from pgsluice_miners.graphs.lattice import Lattice

# A larger cluster gets a lower bound, because its pairs are too many.
EXACT_UP_TO = 2000


class FarthestPairs(NamedTuple):
    """For each pattern, the least similar pair among the graphs that it covers, as last worked out."""

    similarity: Array
    # The two graphs (−1 before there is a pair), and the first slot that was not looked at.
    pairs: Array

    @classmethod
    def blank(cls, patterns: int) -> "FarthestPairs":
        return cls(np.ones(patterns), np.full((patterns, 3), -1, np.int64))


def cohesions(lattice: Lattice, graphs: Graphs, alive: Array, farthest: FarthestPairs) -> Array:
    """Each cluster's cohesion, or its bound. Brings `farthest` up to date.

    A slot's graph never changes. While both graphs of the farthest pair are there, it is still the least
    similar of the old pairs, so only pairs with a newer graph are looked at.
    """
    members, examples = lattice.members, lattice.examples
    if not len(examples):
        return np.ones(0)
    # Any two graphs share what all do, and have no more than twice what the largest has.
    largest = np.column_stack([members.reduced(np.maximum, part.lengths) for part in graphs[2:]])
    labels, edges = lattice.shared.T
    most_labels, most_edges = largest.T
    with_edges = labels * (most_edges + edges) / (2 * most_labels * np.maximum(most_edges, 1))
    bounds = np.where(most_edges > 0, with_edges, labels / most_labels)

    exact = members.lengths <= EXACT_UP_TO
    pairs = farthest.pairs[examples]
    lost = examples[(pairs[:, 0] < 0) | ~alive[pairs[:, 0]] | ~alive[pairs[:, 1]]]
    farthest.similarity[lost], farthest.pairs[lost] = 1.0, -1
    newest = members.values[members.offsets[1:] - 1]
    due = np.flatnonzero(exact & (newest >= farthest.pairs[examples, 2]))
    clusters = np.column_stack([due, examples[due], lattice.shared[due], largest[due]])
    size, label_count = int(members.lengths[due].sum()), int(graphs.labels.values.max()) + 1
    workers.run(_least_similar, size, clusters, members, graphs, label_count, farthest, each=4)
    return np.where(exact, farthest.similarity[examples], bounds)


@inlined
def _similarity(labels: int, all_labels: int, edges: int, all_edges: int) -> float:
    if all_edges == 0:
        return 2 * labels / all_labels
    return labels * (all_edges + 2 * edges) / (all_labels * all_edges)


@kernel
def _least_similar(
    clusters: Array, covers: Ragged, graphs: Graphs, label_end: int, farthest: FarthestPairs, stride: Stride
) -> None:
    """Bring `farthest` up to date for these clusters.

    A row has: cluster, pattern, the labels and edges that all members share, and the most that one has.
    A pair is passed over when, sharing only what all do, it would be no less similar than the best so far.
    """
    (member_starts, members, _), (similarity, pairs) = covers, farthest
    (label_starts, labels, _), (edge_starts, edges, _) = graphs.labels, graphs.edges
    held_by, left = np.zeros(label_end, np.int32), np.empty((len(label_starts), 3), np.int64)
    for row in range(stride[0], clusters.shape[0], stride[1]):
        first, last = member_starts[clusters[row, 0]], member_starts[clusters[row, 0] + 1]
        pattern, common_labels, common_edges = clusters[row, 1], clusters[row, 2], clusters[row, 3]
        best, unseen = similarity[pattern], pairs[pattern, 2]
        count = 0
        for place in range(first, last):
            graph = members[place]
            label_count = label_starts[graph + 1] - label_starts[graph]
            edge_count = edge_starts[graph + 1] - edge_starts[graph]
            left[count, 0], left[count, 1], left[count, 2] = graph, label_count, edge_count
            count += 1
        while count > 1:
            # The largest new graph goes first: its pairs are the least similar, and rule out most others.
            chosen = -1
            for place in range(count):
                if left[place, 0] >= unseen and (chosen < 0 or left[place, 1] > left[chosen, 1]):
                    chosen = place
            if chosen < 0:
                break
            one, own_labels, own_edges = left[chosen, 0], left[chosen, 1], left[chosen, 2]
            for place in range(label_starts[one], label_starts[one + 1]):
                held_by[labels[place]] = one + 1
            kept = 0
            for entry in range(count):
                other, label_count, edge_count = left[entry, 0], left[entry, 1], left[entry, 2]
                all_labels, all_edges = own_labels + label_count, own_edges + edge_count
                # Every pair that is left has a new graph, none with more labels than this one.
                most_labels = label_count + (clusters[row, 4] if other >= unseen >= 0 else own_labels)
                lowest = _similarity(common_labels, most_labels, common_edges, edge_count + clusters[row, 5])
                if entry == chosen or lowest >= best:
                    continue
                left[kept, 0], left[kept, 1], left[kept, 2] = other, label_count, edge_count
                kept += 1
                if _similarity(common_labels, all_labels, common_edges, all_edges) >= best:
                    continue
                same_labels = same_edges = 0
                for place in range(label_starts[other], label_starts[other + 1]):
                    same_labels += held_by[labels[place]] == one + 1
                if _similarity(same_labels, all_labels, common_edges, all_edges) >= best:
                    continue
                here, there = edge_starts[one], edge_starts[other]
                while here < edge_starts[one + 1] and there < edge_starts[other + 1]:
                    mine, theirs = edges[here], edges[there]
                    same_edges += mine == theirs
                    here += mine <= theirs
                    there += theirs <= mine
                found = _similarity(same_labels, all_labels, same_edges, all_edges)
                if found < best:
                    best, pairs[pattern, 0], pairs[pattern, 1] = found, one, other
            count = kept
        similarity[pattern], pairs[pattern, 2] = best, members[last - 1] + 1
