"""Where a pattern lies in a few of the graphs that it covers. Mining only finds that it does.

>>> from pgsluice_miners.graphs.miner import Graph, GraphMiner, Thresholds
>>> miner = GraphMiner()
>>> miner.apply([("a", Graph([("card", None), ("new", None), ("lose", None)], [(2, "object", 0)]))])
>>> found = miner.mine(Thresholds.of("graph", min_count=1))
>>> shape = Shape(miner.readable.patterns, 3)
>>> miner.readable[3], shape.images(miner.contents(), np.array([0]), 1).tolist()
('[lose]->(object)->[card]', [[2, 0]])
"""

import numpy as np

from pgsluice_miners.core import Array, Ragged, inlined, kernel
from pgsluice_miners.graphs.encoding import LOOP, Contents
from pgsluice_miners.graphs.growth import PatternSet


class Shape:
    """A pattern that has relations, with the labels and names that its graphs use."""

    def __init__(self, patterns: PatternSet, number: int) -> None:
        vocabulary, length = patterns.vocabulary, patterns.lengths[number]
        code = patterns.by_length[length][number - patterns.firsts[length]]
        self.labels: list[int] = []  # by concept
        self.relations: list[tuple[int, str, int]] = []
        for own, (first, name, second) in zip(
            code.tolist(), vocabulary.edges[code >> 8].tolist(), strict=True
        ):
            source, target = own >> 4 & 15, own & 15
            # A canonical code numbers its concepts as they come up.
            for concept, rank in ((source, first), (target, first if second == LOOP else second)):
                self.labels[concept : concept + 1] = [int(vocabulary.labels[rank])]
            self.relations.append((source, vocabulary.names[name], target))

    def images(self, contents: Contents, slots: Array, most: int) -> Array:
        """Up to `most` in each of these graphs in turn. A row has the place there of each concept."""
        symbols, graphs = contents.symbols, contents.graphs
        wanted = np.array([(source, symbols.names[name], target) for source, name, target in self.relations])
        return _images(np.array(self.labels), wanted, *graphs[:2], symbols.covering, slots, most)


@inlined
def _put(image: Array, placed: int, concept: int, place: int, label: int, labels: Array) -> bool:
    """Whether `concept` can be at `place`, which `labels` cover, when so many concepts have their places."""
    if concept < placed:
        return bool(image[concept] == place)
    image[concept] = place
    return label in labels and place not in image[:placed]


@kernel
def _images(
    labels: Array,
    wanted: Array,
    concepts: Ragged,
    relations: Ragged,
    covering: Ragged,
    slots: Array,
    most: int,
) -> Array:
    found, count = np.empty((len(slots) * most, len(labels)), np.int64), 0
    # By each of the `wanted` relations: the graph's next one to try, and how many concepts come up before it.
    image, tries, placed = (
        np.empty_like(labels),
        np.empty(len(wanted), np.int64),
        np.zeros(len(wanted), np.int64),
    )
    for slot in slots:
        depth, end, tries[0] = 0, count + most, relations.offsets[slot]
        while depth >= 0 and count < end:
            if tries[depth] == relations.offsets[slot + 1]:
                depth -= 1
                continue
            own, known = relations.values[tries[depth]], placed[depth]
            tries[depth] += 1
            fits = own[1] == wanted[depth, 1]
            for side in range(0, 3 * fits, 2):
                concept, label = wanted[depth, side], concepts.values[concepts.offsets[slot] + own[side]]
                wider = covering.values[covering.offsets[label] : covering.offsets[label + 1]]
                fits &= _put(image, known, concept, own[side], labels[concept], wider)
                known = max(known, concept + 1)
            if fits and depth + 1 < len(wanted):
                depth += 1
                tries[depth], placed[depth] = relations.offsets[slot], known
            elif fits:
                for concept in range(len(image)):
                    found[count, concept] = image[concept]
                count += 1
    return found[:count]
