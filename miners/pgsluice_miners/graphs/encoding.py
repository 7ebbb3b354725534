"""Graphs as arrays of numbers.

A *label* is a numbered (type, referent) pair, and so a pattern of one concept. An *edge* is a pattern of
one relation: two labels and the relation's name, or for a loop one label and the name.
"""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence, Sized
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from pgsluice_miners.core import Array, Ragged, Strings, distinct, kernel, lean_kernel, offsets_of, spans
from pgsluice_miners.core.arrays import renumbering
from pgsluice_miners.errors import MiningError
from pgsluice_miners.graphs.hierarchy import Hierarchy
from pgsluice_miners.graphs.model import Concept, Graph, Wording

T = TypeVar("T", bound=Hashable)

# In place of an edge's second label.
LOOP = -1
LOW_BITS = (1 << 32) - 1
# Each costs some 60 bytes while it is worked on.
MAX_EDGES = 100_000_000
# So many graphs' objects stay in the processor's cache while they are read.
_AT_ONCE = 500


class Numbering(dict[T, int], Generic[T]):
    """Gives each value a number, from 0, when it is first looked up."""

    def __init__(self, values: Iterable[T] = ()) -> None:
        self.listed = list(values)
        super().__init__(zip(self.listed, range(len(self.listed)), strict=True))

    def __missing__(self, value: T) -> int:
        self[value] = number = len(self.listed)
        self.listed.append(value)
        return number


class Graphs(NamedTuple):
    """A row for each graph."""

    concepts: Ragged  # each concept's own label
    relations: Ragged  # rows of (source, name, target), counting concepts from the graph's first
    labels: Ragged  # every label that covers the graph, sorted
    edges: Ragged  # the key of every edge that covers the graph, sorted
    wordings: Ragged  # each concept's, or none

    @classmethod
    def stacked(cls, parts: Sequence["Graphs"]) -> "Graphs":
        return cls(*map(Ragged.stacked, zip(*parts, strict=True)))

    @property
    def height(self) -> int:
        return self.concepts.height

    def take(self, rows: Array) -> "Graphs":
        return Graphs(*(part.take(rows) for part in self))


class Expansion(NamedTuple):
    """Graphs with each concept turned into a *node* for each of its labels.

    A relation turns into an *arc* from each node of its source to each node of its target; a loop, into a
    loop on each node. Patterns then match nodes by equality, with no need of the hierarchy.
    """

    nodes: Ragged  # for each concept, its nodes' labels
    graph: Array  # for each arc, as are the rest
    source: Array
    name: Array
    target: Array

    def edges(self) -> tuple[Array, Array, Array]:
        """Each arc's first label, name and second label."""
        labels = self.nodes.values
        return labels[self.source], self.name, np.where(self.source == self.target, LOOP, labels[self.target])


def relation_ends(concepts: Ragged, relations: Ragged) -> tuple[Array, Array]:
    """Each relation's source and target, counting concepts across all graphs."""
    first = np.repeat(concepts.offsets[:-1], relations.lengths)
    return relations.values[:, 0] + first, relations.values[:, 2] + first


def expand(concepts: Ragged, relations: Ragged, covering: Ragged) -> Expansion:
    """Expand each concept with the label i into the labels in row i of `covering`."""
    first_nodes, count = _count_arcs(concepts, relations, covering.offsets)
    check_edges(count)
    nodes, arcs = Ragged(first_nodes, np.empty(first_nodes[-1], np.int32)), np.empty((4, count), np.int32)
    _fill(concepts, relations, covering, nodes, arcs)
    return Expansion(nodes, *arcs)


@kernel
def _count_arcs(concepts: Ragged, relations: Ragged, covering: Array) -> tuple[Array, int]:
    """Where each concept's nodes start, and the number of arcs."""
    first_nodes, (starts, rows, _), count = np.zeros(len(concepts.values) + 1, np.int64), relations, 0
    for concept, label in enumerate(concepts.values):
        first_nodes[concept + 1] = first_nodes[concept] + covering[label + 1] - covering[label]
    for graph, first in enumerate(concepts.offsets[:-1]):
        for row in range(starts[graph], starts[graph + 1]):
            source, target = first + rows[row, 0], first + rows[row, 2]
            targets = 1 if source == target else first_nodes[target + 1] - first_nodes[target]
            count += (first_nodes[source + 1] - first_nodes[source]) * targets
    return first_nodes, count


@lean_kernel
def _fill(concepts: Ragged, relations: Ragged, covering: Ragged, nodes: Ragged, arcs: Array) -> None:
    """`arcs` has a row for each of the last fields of `Expansion`."""
    (first_nodes, labels, _), (starts, rows, _), arc = nodes, relations, 0
    for concept, label in enumerate(concepts.values):
        for node in range(first_nodes[concept], first_nodes[concept + 1]):
            labels[node] = covering.values[covering.offsets[label] + node - first_nodes[concept]]
    for graph, first in enumerate(concepts.offsets[:-1]):
        for row in range(starts[graph], starts[graph + 1]):
            source, target = first + rows[row, 0], first + rows[row, 2]
            for one in range(first_nodes[source], first_nodes[source + 1]):
                for other in range(first_nodes[target], first_nodes[target + 1]):
                    if source != target or one == other:
                        arcs[0, arc], arcs[2, arc] = graph, rows[row, 1]
                        arcs[1, arc], arcs[3, arc] = one, other
                        arc += 1


def _without_repeats(concepts: Ragged, relations: Ragged) -> Ragged:
    source, target = relation_ends(concepts, relations)
    # In a tree, no concept is reached twice.
    if len(at := np.flatnonzero(np.bincount(target)[target] > 1)) == 0:
        return relations
    is_kept = np.ones(len(target), np.bool_)
    is_kept[at] = False
    numbers = distinct(Strings.of_numbers(source[at], relations.values[at, 1], target[at]))[1]
    is_kept[at[np.unique(numbers, return_index=True)[1]]] = True
    return relations.where(is_kept)


def _joined(rows: Iterable[Sequence[T]]) -> list[Any]:
    """Copying lets the processor fetch many objects at once. Each look-up would wait for its own."""
    values: list[T] = []
    deque(map(values.extend, rows), 0)
    return values


def _offsets(rows: Sequence[Sized]) -> Array:
    return offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))


def _numbered(rows: Sequence[Sequence[T]], numbers: Numbering[T]) -> Ragged:
    values = _joined(rows)
    return Ragged(_offsets(rows), np.fromiter(map(numbers.__getitem__, values), np.int32, len(values)))


def check_edges(count: int) -> None:
    if count > MAX_EDGES:
        raise MiningError(
            f"the graphs' relations have more than {MAX_EDGES:,} generalisations in all: "
            "take levels out of the hierarchy, or mine fewer graphs with a filter"
        )


class Symbols:
    """The numbers of every label, name and edge met so far, frequent or not."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        self.hierarchy = hierarchy
        self.labels = Numbering[Concept]()
        self.names = Numbering[str]()
        self.wordings = Numbering[Wording]()
        # An edge's three numbers don't fit in one key, so its first label and name get a number together.
        self.heads = Numbering[int]()
        # For each label, the labels that cover it.
        self.covering = Ragged.of_lists([])

    def encode(self, graphs: Sequence[Graph]) -> Graphs:
        parts = (
            self._read(graphs[first : first + _AT_ONCE]) for first in range(0, len(graphs) or 1, _AT_ONCE)
        )
        concepts, relations, wordings = map(Ragged.stacked, zip(*parts, strict=True))
        ends, sizes = relations.values[:, ::2].T, concepts.lengths.repeat(relations.lengths)
        if any(((end < 0) | (end >= sizes)).any() for end in ends):
            raise MiningError("a relation names a concept that its graph doesn't have")
        relations = _without_repeats(concepts, relations)
        self._generalise()

        expansion = expand(concepts, relations, self.covering)
        first, name_numbers, second = expansion.edges()
        heads = first.astype(np.int64) << 32 | name_numbers
        firsts, places = distinct(Strings.of_numbers(heads))
        numbers = np.fromiter(map(self.heads.__getitem__, heads[firsts].tolist()), np.int64)
        keys = numbers[places] << 32 | (second - LOOP)
        node_graphs = np.repeat(concepts.owners(), expansion.nodes.lengths)
        edges = Ragged.of_pairs(expansion.graph, keys, len(graphs), np.int64)
        covering = Ragged.of_pairs(node_graphs, expansion.nodes.values, len(graphs))
        return Graphs(concepts, relations, covering, edges, wordings)

    def _read(self, graphs: Sequence[Graph]) -> tuple[Ragged, Ragged, Ragged]:
        """Their concepts, relations and wordings."""
        concepts = [
            [*graph.concepts, *((each, None) for each in graph.attributes)]
            if graph.attributes
            else graph.concepts
            for graph in graphs
        ]
        cells = _joined(_joined(rows := [graph.relations for graph in graphs]))
        cells[1::3] = map(self.names.__getitem__, cells[1::3])
        relations = Ragged(_offsets(rows), np.fromiter(cells, np.int32, len(cells)).reshape(-1, 3))
        wordings = _numbered([graph.wordings for graph in graphs], self.wordings)
        return _numbered(concepts, self.labels), relations, wordings

    def decode(self, keys: Array) -> tuple[Array, Array, Array]:
        """The first label, name and second label of the edges with these keys."""
        heads = np.fromiter(map(self.heads.listed.__getitem__, (keys >> 32).tolist()), np.int64)
        return heads >> 32, heads & LOW_BITS, (keys & LOW_BITS) + LOOP

    def compact(self, graphs: Graphs) -> Graphs:
        """Forget the symbols that these graphs don't use. Returns the graphs in the new numbers."""
        concepts, relations, labels, edges, wordings = (part.values for part in graphs)
        kept_labels, label = renumbering(labels, len(self.labels))
        kept_names, name = renumbering(relations[:, 1], len(self.names))
        kept_wordings, wording = renumbering(wordings, len(self.wordings))
        kept_heads, head = renumbering(edges >> 32, len(self.heads))
        first, names, _ = self.decode(kept_heads << 32)
        self.heads = Numbering((label[first].astype(np.int64) << 32 | name[names]).tolist())
        self.labels = Numbering(map(self.labels.listed.__getitem__, kept_labels))
        self.names = Numbering(map(self.names.listed.__getitem__, kept_names))
        self.wordings = Numbering(map(self.wordings.listed.__getitem__, kept_wordings))
        covering = self.covering.take(kept_labels)
        self.covering = Ragged(covering.offsets, label[covering.values])
        relations = np.column_stack([relations[:, 0], name[relations[:, 1]], relations[:, 2]])
        # Numbers keep their order, so sorted rows stay sorted.
        edges = head[edges >> 32].astype(np.int64) << 32 | np.append(0, label + 1)[edges & LOW_BITS]
        values = label[concepts], relations, label[labels], edges, wording[wordings]
        return Graphs(*map(Ragged, (part.offsets for part in graphs), values))

    def _generalise(self) -> None:
        rows: list[list[int]] = []
        listed, done = self.labels.listed, self.covering.height
        # Looking up a generalisation may number it, which lengthens the list.
        while done + len(rows) < len(listed):
            wider = self.hierarchy.generalisations(listed[done + len(rows)])
            rows.append([self.labels[concept] for concept in wider])
        self.covering = Ragged.stacked([self.covering, Ragged.of_lists(rows)])


class Contents(NamedTuple):
    """A miner's graphs. All but `slots` is by slot, also for the graphs that have gone."""

    symbols: Symbols
    graphs: Graphs
    slots: Array  # of the graphs that are there
    times: Array
    sizes: Array  # the concepts that are no attributes. They come first
    digests: Array

    def label_counts(self) -> Array:
        """By label: how many graphs it covers."""
        labels, width = self.graphs.labels, len(self.symbols.labels)
        gone = labels.take(np.delete(np.arange(labels.height), self.slots))
        return np.bincount(labels.values, minlength=width) - np.bincount(gone.values, minlength=width)

    def worded(self, slots: Array) -> Ragged:
        """For these graphs, the labels of the concepts that have a wording."""
        concepts, counts = self.graphs.concepts, self.graphs.wordings.lengths[slots]
        return Ragged(offsets_of(counts), concepts.values[spans(concepts.offsets[slots], counts)])

    def attributes(self) -> Array:
        """The labels that cover an attribute."""
        concepts, sizes = self.graphs.concepts, self.sizes[self.slots]
        places = spans(concepts.offsets[self.slots] + sizes, concepts.lengths[self.slots] - sizes)
        return np.unique(self.symbols.covering.take(np.unique(concepts.values[places])).values)
