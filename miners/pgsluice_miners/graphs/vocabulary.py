"""The frequent labels and edges, of which every larger pattern is made."""

from functools import cached_property

import numpy as np

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.graphs.encoding import LOOP, Graphs, Symbols


def frequent(graphs: Graphs, minimum: int, max_length: int) -> tuple[Array, Array]:
    """The labels, and the keys of the edges (if patterns may have any), that cover `minimum` graphs."""
    keys, counts = np.unique(graphs.edges.values[: None if max_length else 0], return_counts=True)
    return np.flatnonzero(np.bincount(graphs.labels.values) >= minimum), keys[counts >= minimum]


class Vocabulary:
    """Ranks labels and edges in the order of their text.

    Canonical forms compare ranks. By text, a pattern's form is the same whatever else is frequent and in
    whatever order the graphs came, so its id survives a rebuild.
    """

    def __init__(self, symbols: Symbols, labels: Array, keys: Array) -> None:
        self._symbols = symbols
        concepts, names = symbols.labels.listed, symbols.names.listed
        by_text = sorted(labels.tolist(), key=lambda n: (concepts[n][0], concepts[n][1] or ""))
        self.labels = np.array(by_text, np.int64)
        self.concepts = [concepts[label] for label in by_text]

        first, name, second = symbols.decode(keys)
        self._names = np.array(sorted(set(name.tolist()), key=names.__getitem__), np.int64)
        self.names = [names[number] for number in self._names.tolist()]
        ranks = np.append(self.label_ranks(), LOOP)
        table = np.column_stack([ranks[first], self.name_ranks()[name], ranks[second]])
        packed = self._pack(table[:, 0], table[:, 1], table[:, 2])
        order = np.argsort(packed)
        self.keys = keys[order]
        # A row for each edge: the ranks of its first label, its name, and its second label (or LOOP).
        self.edges = table[order]
        # Ends with a number above all, so that a search never falls off the end.
        self._packed = np.append(packed[order], np.iinfo(np.int64).max)

    def holds(self, labels: Array, keys: Array) -> bool:
        return bool(np.isin(labels, self.labels).all() and np.isin(keys, self.keys).all())

    def label_ranks(self) -> Array:
        """The rank of every label that has a number, or −1."""
        return _ranks(self.labels, len(self._symbols.labels))

    def name_ranks(self) -> Array:
        return _ranks(self._names, len(self._symbols.names))

    def edge_ranks(self, first: Array, name: Array, second: Array) -> Array:
        """The ranks of the edges made of these ranks, or −1."""
        packed = self._pack(first, name, second)
        found = np.searchsorted(self._packed, packed)
        return np.where(self._packed[found] == packed, found, -1)

    def covering(self) -> Ragged:
        """For every label that has a number, the ranks of the frequent labels that cover it."""
        starts, labels, _ = self._symbols.covering
        ranks = self.label_ranks()[labels]
        return Ragged(starts, ranks).where(ranks >= 0)

    @cached_property
    def steps(self) -> Ragged:
        """For each rank, the labels one step more general. They cover as much, so they all have ranks."""
        ranks = {concept: rank for rank, concept in enumerate(self.concepts)}
        step = self._symbols.hierarchy.steps
        return Ragged.of_lists([[ranks[wider] for wider in step(concept)] for concept in self.concepts])

    def _pack(self, first: Array, name: Array, second: Array) -> Array:
        side = len(self.labels) + 1
        return np.ravel_multi_index((first, name + 1, second - LOOP), (side, len(self.names) + 1, side))


def _ranks(ranked: Array, count: int) -> Array:
    ranks = np.full(count, -1, np.int32)
    ranks[ranked] = np.arange(len(ranked))
    return ranks
