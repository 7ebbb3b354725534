"""What a collection of graphs yields, in words: patterns, clusters and rules."""

from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.graphs.cohesion import EXACT_UP_TO
from pgsluice_miners.graphs.lattice import Lattice
from pgsluice_miners.graphs.linear import LinearForms
from pgsluice_miners.graphs.sets import Remembered
from pgsluice_miners.graphs.sides import Sides, check_text

T = TypeVar("T")


class Pattern(NamedTuple):
    text: str
    length: int
    cluster: int  # the one that it covers exactly
    number: int  # in the miner's `PatternSet`


class Cluster(NamedTuple):
    description: str
    size: int
    cohesion: float
    cohesion_exact: bool
    pattern: int  # the first in its description that covers no other graph, by its place in `patterns`


class Rule(NamedTuple):
    """Its count is the size of the consequent's cluster, and its antecedent's count that of the other."""

    antecedent: str
    consequent: str  # only what the right side adds
    antecedent_cluster: int
    consequent_cluster: int
    antecedent_length: int  # the relations that the left side shows
    antecedent_pattern: int  # the left side's place in `patterns`, or −1 if it has several
    consequent_pattern: int  # the same, for what the right side shows
    consequent_count: int  # the graphs that all of that covers
    has_lift: bool  # false where that implies the left side


class Rows(Generic[T]):
    """Named tuples, held as an array for each field."""

    def __init__(self, kind: type[T], *columns: Array) -> None:
        self._kind, self.columns = kind, dict(zip(kind.__annotations__, columns, strict=True))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, place: int) -> T:
        return self._kind(*(column.item(place) for column in self.columns.values()))

    def __iter__(self) -> Iterator[T]:
        return map(self._kind, *(column.tolist() for column in self.columns.values()))


class GraphResults(NamedTuple):
    """A cluster is named by its place in `clusters`."""

    patterns: Rows[Pattern]
    clusters: Rows[Cluster]
    covers: Ragged  # by a pattern's number, its graphs' slots
    examples: Array  # for each cluster, the number of a pattern that covers exactly it
    parents: Ragged  # for each cluster, the smallest that properly contain it
    rules: Rows[Rule]
    shown: tuple[Ragged, Ragged]  # for each rule, the patterns that its two sides show, by their numbers


def rule_generators(lattice: Lattice, limit: int) -> Array:
    """The generators that are not their cluster's whole description. Checks `limit` for all rules."""
    descriptions, cluster_of = lattice.descriptions, lattice.cluster_of[lattice.generators]
    alone = descriptions.lengths[cluster_of] == 1
    same = descriptions.values[descriptions.offsets[cluster_of]] == lattice.frequent[lattice.generators]
    places: Array = lattice.generators[~(alone & same)]
    if len(lattice.frequent) + len(lattice.antecedents.values) + len(places) > limit:
        raise TooManyResults(limit)
    return places


class Describer:
    """Puts the lattices of one `PatternSet` into words, and writes only the texts that are new."""

    def __init__(self, forms: LinearForms, readable: LinearForms) -> None:
        self._forms, self._sides = forms, Sides(readable)
        self._descriptions, self._own_patterns = Remembered(), Remembered(int)

    def describe(self, lattice: Lattice, generators: Array, cohesion: Array, graphs: int) -> GraphResults:
        forms, frequent, parts = self._forms, lattice.frequent, lattice.descriptions
        sizes, lengths, text_of = forms.longest(), forms.patterns.lengths, forms.__getitem__
        check_text(sizes[frequent].sum() + sizes[parts.values].sum())
        texts = np.fromiter(map(text_of, frequent.tolist()), object)
        patterns = Rows(Pattern, texts, lengths[frequent], lattice.cluster_of, frequent)

        places = np.full(len(lengths), -1)
        places[frequent] = np.arange(len(frequent))
        descriptions = self._descriptions.of(
            parts, lambda new: ["; ".join(sorted(map(text_of, row))) for row in new.tolist()]
        )
        own = self._own_patterns.of(
            parts.where(lattice.cluster_of[places[parts.values]] == parts.owners()),
            lambda new: [min(row, key=text_of) for row in new.tolist()],
        )
        exact = lattice.sizes <= EXACT_UP_TO
        clusters = Rows(Cluster, descriptions, lattice.sizes, cohesion, exact, places[own])
        rules, shown = _rules(lattice, generators, self._sides, places, graphs)
        covers = forms.patterns.covers
        return GraphResults(patterns, clusters, covers, lattice.examples, lattice.parents, rules, shown)


def _rules(
    lattice: Lattice, generators: Array, sides: Sides, places: Array, graphs: int
) -> tuple[Rows[Rule], tuple[Ragged, Ragged]]:
    """`places` has each pattern's place among the frequent ones."""
    own = lattice.cluster_of[generators]
    above, below = np.append(lattice.antecedents.values, own), np.append(lattice.antecedents.owners(), own)
    if len(above) == 0:
        nothing = (np.zeros(0, object if type_ is str else type_) for type_ in Rule.__annotations__.values())
        return Rows(Rule, *nothing), (Ragged.of_lists([]), Ragged.of_lists([]))
    # Every side is a cluster's description, or one of the generators, which are numbered after those.
    alone = Ragged(np.arange(len(generators) + 1), lattice.frequent[generators])
    sets = Ragged.stacked([lattice.descriptions, alone])
    left = np.append(lattice.antecedents.values, lattice.descriptions.height + np.arange(len(generators)))
    shown = sides.of_rules(sets, left, below, lattice.sizes[below], graphs)

    def lone(rows: Ragged) -> Array:
        return np.where(rows.lengths == 1, places[rows.values[rows.offsets[:-1]]], -1)

    columns = (shown.left, shown.right, above, below, shown.left_length, lone(sets)[left])
    rest = lone(shown.patterns[1]), shown.right_count, ~shown.right_implies_left
    return Rows(Rule, *columns, *rest), shown.patterns
