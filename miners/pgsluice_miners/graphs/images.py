"""Where a pattern lies in a few of the graphs that it covers. Mining only finds that it does.

>>> from pgsluice_miners.graphs.miner import Graph, GraphMiner, Thresholds
>>> miner = GraphMiner()
>>> miner.apply([("a", Graph([("card", None), ("new", None), ("lose", None)], [(2, "object", 0)]))])
>>> found = miner.mine(Thresholds.of("graph", min_count=1))
>>> miner.readable[3], Shape(miner.readable.patterns, 3).images(miner.contents(), 0).__next__()
('[lose]->(object)->[card]', {0: 2, 1: 0})
"""

from collections.abc import Iterator

from pgsluice_miners.graphs.encoding import LOOP, Contents
from pgsluice_miners.graphs.growth import PatternSet

# For each of a pattern's concepts, its place in a graph.
Image = dict[int, int]


class Shape:
    """A pattern that has relations, with the labels and names that its graphs use."""

    def __init__(self, patterns: PatternSet, number: int) -> None:
        vocabulary, length = patterns.vocabulary, patterns.lengths[number]
        self.labels: dict[int, int] = {}
        self.relations: list[tuple[int, str, int]] = []
        for code in patterns.by_length[length][number - patterns.firsts[length]].tolist():
            source, target, (first, name, second) = code >> 4 & 15, code & 15, vocabulary.edges[code >> 8]
            self.labels[source] = int(vocabulary.labels[first])
            self.labels[target] = int(vocabulary.labels[first if second == LOOP else second])
            self.relations.append((source, vocabulary.names[name], target))

    def images(self, contents: Contents, slot: int) -> Iterator[Image]:
        symbols, graphs = contents.symbols, contents.graphs
        labels, relations = graphs.concepts.row(slot).tolist(), graphs.relations.row(slot).tolist()

        def fits(concept: int, place: int, image: Image) -> bool:
            if concept in image or place in image.values():
                return image.get(concept) == place
            label = self.labels[concept]
            return label == labels[place] or label in symbols.covering.row(labels[place])

        def extended(image: Image, done: int) -> Iterator[Image]:
            if done == len(self.relations):
                yield image
                return
            source, name, target = self.relations[done]
            number = symbols.names[name]
            for one, own, other in relations:
                if own == number and fits(source, one, image) and fits(target, other, image | {source: one}):
                    yield from extended(image | {source: one, target: other}, done + 1)

        return extended({}, 0)
