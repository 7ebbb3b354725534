"""What a collection of graphs yields, in words: patterns, clusters and rules."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.graphs.cohesion import EXACT_UP_TO
from pgsluice_miners.graphs.lattice import Lattice
from pgsluice_miners.graphs.linear import LinearForms
from pgsluice_miners.graphs.sides import Sides, check_text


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


class GraphResults(NamedTuple):
    """A cluster is named by its place in `clusters`."""

    min_support: Fraction  # the one in force
    patterns: list[Pattern]
    clusters: list[Cluster]
    members: Ragged  # for each cluster, its graphs' slots
    parents: Ragged  # for each cluster, the smallest that properly contain it
    rules: list[Rule]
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


def describe(
    min_support: Fraction,
    lattice: Lattice,
    generators: Array,
    cohesion: Array,
    forms: LinearForms,
    sides: Sides,
) -> GraphResults:
    sizes = forms.longest()
    check_text(sizes[lattice.frequent].sum() + sizes[lattice.descriptions.values].sum())
    lengths = forms.patterns.lengths
    columns = lengths[lattice.frequent].tolist(), lattice.cluster_of.tolist(), lattice.frequent.tolist()
    patterns = [Pattern(forms[row[-1]], *row) for row in zip(*columns, strict=True)]
    parts = [sorted(map(forms.__getitem__, row)) for row in lattice.descriptions.tolist()]
    places = {pattern.text: place for place, pattern in enumerate(patterns)}
    clusters: list[Cluster] = []
    for texts, size, value in zip(parts, lattice.members.lengths.tolist(), cohesion.tolist(), strict=True):
        own = next(places[text] for text in texts if patterns[places[text]].cluster == len(clusters))
        clusters.append(Cluster("; ".join(texts), size, value, size <= EXACT_UP_TO, own))
    rules, shown = _rules(lattice, generators, sides, len(lengths))
    return GraphResults(min_support, patterns, clusters, lattice.members, lattice.parents, rules, shown)


def _rules(
    lattice: Lattice, generators: Array, sides: Sides, pattern_count: int
) -> tuple[list[Rule], tuple[Ragged, Ragged]]:
    own = lattice.cluster_of[generators]
    above, below = np.append(lattice.antecedents.values, own), np.append(lattice.antecedents.owners(), own)
    if len(above) == 0:
        return [], (Ragged.of_lists([]), Ragged.of_lists([]))
    # Every side is a cluster's description, or one of the generators, which are numbered after those.
    alone = Ragged(np.arange(len(generators) + 1), lattice.frequent[generators])
    sets = Ragged.stacked([lattice.descriptions, alone])
    left = np.append(lattice.antecedents.values, lattice.descriptions.height + np.arange(len(generators)))
    shown = sides.of_rules(sets, left, below, lattice.members.lengths[below])
    places = np.full(pattern_count, -1)
    places[lattice.frequent] = np.arange(len(lattice.frequent))

    def lone(rows: Ragged) -> Array:
        return np.where(rows.lengths == 1, places[rows.values[rows.offsets[:-1]]], -1)

    columns = (shown.left, shown.right, above, below, shown.left_length, lone(sets)[left])
    rest = lone(shown.patterns[1]), shown.right_count, ~shown.right_implies_left
    rows = zip(*(column.tolist() for column in (*columns, *rest)), strict=True)
    return list(map(Rule._make, rows)), shown.patterns
