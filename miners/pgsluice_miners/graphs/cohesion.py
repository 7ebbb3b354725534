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
from pgsluice_miners.core.arrays import commonest_first
from pgsluice_miners.core.bits import ones
from pgsluice_miners.graphs.encoding import Graphs
from pgsluice_miners.graphs.lattice import Lattice

# A larger cluster gets a lower bound, because its pairs are too many.
EXACT_UP_TO = 2000
# So many of the graphs' labels tell which are the commonest.
_SAMPLE = 50_000


class FarthestPairs(NamedTuple):
    """For each pattern, the least similar pair among the graphs that it covers, as last worked out."""

    similarity: Array
    # The two graphs (−1 before there is a pair), and the first slot that was not looked at.
    pairs: Array

    @classmethod
    def blank(cls, patterns: int) -> "FarthestPairs":
        return cls(np.ones(patterns), np.full((patterns, 3), -1, np.int64))


def cohesions(
    lattice: Lattice, covers: Ragged, graphs: Graphs, alive: Array, farthest: FarthestPairs
) -> Array:
    """Each cluster's cohesion, or its bound. Brings `farthest` up to date.

    A slot's graph never changes. While both graphs of the farthest pair are there, it is still the least
    similar of the old pairs, so only pairs with a newer graph are looked at.
    """
    examples = lattice.examples
    if not len(examples):
        return np.ones(0)
    pairs = farthest.pairs[examples]
    lost = examples[(pairs[:, 0] < 0) | ~alive[pairs[:, 0]] | ~alive[pairs[:, 1]]]
    farthest.similarity[lost], farthest.pairs[lost] = 1.0, -1
    exact, newest = lattice.sizes <= EXACT_UP_TO, covers.values[covers.offsets[examples + 1] - 1]
    due = np.flatnonzero(~exact | (newest >= farthest.pairs[examples, 2]))
    clusters = np.column_stack([due, examples[due], lattice.shared[due], exact[due]])
    found, labels = farthest.similarity[examples], graphs.labels
    # Any labels would do, but the commoner they are, the more pairs they rule out.
    bits = np.zeros(labels.values.max() + 1, np.int64)
    commonest = commonest_first(np.bincount(labels.values[:_SAMPLE]))[:63]
    bits[commonest] = 1 << np.arange(len(commonest))
    sketches = np.column_stack([labels.lengths, graphs.edges.lengths, labels.reduced(np.bitwise_or, bits)])
    given = clusters, covers, graphs, sketches, len(bits), farthest, found
    workers.run(_least_similar, int(lattice.sizes[due].sum()), *given, each=4)
    return found


@inlined
def _similarity(labels: int, all_labels: int, edges: int, all_edges: int) -> float:
    if all_edges == 0:
        return 2 * labels / all_labels
    return labels * (all_edges + 2 * edges) / (all_labels * all_edges)


@kernel
def _least_similar(
    clusters: Array,
    covers: Ragged,
    graphs: Graphs,
    sketches: Array,
    label_end: int,
    farthest: FarthestPairs,
    cohesion: Array,
    stride: Stride,
) -> None:
    """Bring `cohesion` and `farthest` up to date for these clusters.

    A row has: cluster, pattern, the labels and edges that all members share, and whether to be exact.
    A graph's sketch has its numbers of labels and edges, and a bit for each common label that it has.
    A pair is passed over when, sharing only what all do and what its bits show, it would be no less similar
    than the best so far.
    """
    (member_starts, members, _), (similarity, pairs) = covers, farthest
    (label_starts, labels, _), (edge_starts, edges, _) = graphs.labels, graphs.edges
    held_by, left = np.zeros(label_end, np.int32), np.empty((len(label_starts), 3), np.int64)
    for row in range(stride[0], clusters.shape[0], stride[1]):
        cluster, pattern, common_labels, common_edges, is_exact = clusters[row]
        first, last = member_starts[pattern], member_starts[pattern + 1]
        largest_labels, largest_edges, common_bits = 0, 0, -1
        for member in members[first:last]:
            largest_labels = max(largest_labels, sketches[np.uint32(member), 0])
            largest_edges = max(largest_edges, sketches[np.uint32(member), 1])
            common_bits &= sketches[np.uint32(member), 2]
        if not is_exact:
            # Any two graphs share what all do, and have no more than twice what the largest has.
            cohesion[cluster] = _similarity(
                common_labels, 2 * largest_labels, common_edges, 2 * largest_edges
            )
            continue
        best, unseen = similarity[pattern], pairs[pattern, 2]
        count = 0
        for place in range(first, last):
            graph = members[place]
            left[count, 0], left[count, 1], left[count, 2] = graph, sketches[graph, 0], sketches[graph, 1]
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
                most_labels = label_count + (largest_labels if other >= unseen >= 0 else own_labels)
                lowest = _similarity(common_labels, most_labels, common_edges, edge_count + largest_edges)
                if entry == chosen or lowest >= best:
                    continue
                left[kept, 0], left[kept, 1], left[kept, 2] = other, label_count, edge_count
                kept += 1
                more_labels = ones(sketches[one, 2] & sketches[other, 2] & ~common_bits)
                if _similarity(common_labels + more_labels, all_labels, common_edges, all_edges) >= best:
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
        cohesion[cluster] = similarity[pattern] = best
        pairs[pattern, 2] = members[last - 1] + 1
