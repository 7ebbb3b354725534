"""What a collection of graphs yields, in words: patterns, clusters and rules."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.errors import TooLarge, TooManyResults
from pgsluice_miners.graphs.cohesion import EXACT_UP_TO
from pgsluice_miners.graphs.lattice import Lattice
from pgsluice_miners.graphs.linear import LinearForms

MAX_TEXT = 1_000_000_000


class Pattern(NamedTuple):
    text: str
    length: int
    cluster: int  # the one that it covers exactly


class Cluster(NamedTuple):
    description: str
    size: int
    cohesion: float
    cohesion_exact: bool
    pattern: int  # the first in its description that covers no other graph, by its place in `patterns`


class Rule(NamedTuple):
    """Its count is the size of the consequent's cluster, and its antecedent's count that of the other."""

    antecedent: str
    consequent: str  # only the patterns that the right side adds
    antecedent_cluster: int
    consequent_cluster: int
    antecedent_length: int  # the relations on the left side
    antecedent_pattern: int  # the left side's place in `patterns`, or −1 if it has several


class GraphResults(NamedTuple):
    """A cluster is named by its place in `clusters`."""

    min_support: Fraction  # the one in force
    patterns: list[Pattern]
    clusters: list[Cluster]
    members: Ragged  # for each cluster, its graphs' slots
    parents: Ragged  # for each cluster, the smallest that properly contain it
    rules: list[Rule]


def rule_generators(lattice: Lattice, limit: int) -> Array:
    """The generators that are not their cluster's whole description. Checks `limit` for all rules."""
    descriptions, cluster_of = lattice.descriptions, lattice.cluster_of[lattice.generators]
    alone = descriptions.lengths[cluster_of] == 1
    same = descriptions.values[descriptions.offsets[cluster_of]] == lattice.frequent[lattice.generators]
    places: Array = lattice.generators[~(alone & same)]
    if len(lattice.frequent) + len(lattice.antecedents.values) + len(places) > limit:
        raise TooManyResults(limit)
    return places


def _check_text(lattice: Lattice, generators: Array, forms: LinearForms) -> None:
    """Refuse before any is written. Two copies of one large graph can have a description of megabytes."""
    sizes = forms.longest()
    described = lattice.descriptions.reduced(np.add, sizes)
    sides = (lattice.antecedents.values, lattice.antecedents.owners(), lattice.cluster_of[generators])
    texts = sizes[lattice.frequent], described, described[np.concatenate(sides)]
    if sum(part.sum() for part in texts) > MAX_TEXT:
        raise TooLarge(f"the patterns, descriptions and rules would run to over {MAX_TEXT:,} characters")


def describe(
    min_support: Fraction, lattice: Lattice, generators: Array, cohesion: Array, forms: LinearForms
) -> GraphResults:
    _check_text(lattice, generators, forms)
    lengths = forms.patterns.lengths
    columns = lattice.frequent.tolist(), lengths[lattice.frequent].tolist(), lattice.cluster_of.tolist()
    patterns = [Pattern(forms[number], *rest) for number, *rest in zip(*columns, strict=True)]
    parts = [sorted(map(forms.__getitem__, row)) for row in lattice.descriptions.tolist()]
    places = {pattern.text: place for place, pattern in enumerate(patterns)}
    clusters: list[Cluster] = []
    for texts, size, value in zip(parts, lattice.members.lengths.tolist(), cohesion.tolist(), strict=True):
        own = next(places[text] for text in texts if patterns[places[text]].cluster == len(clusters))
        clusters.append(Cluster("; ".join(texts), size, value, size <= EXACT_UP_TO, own))
    known = [set(texts) for texts in parts]
    relations = lattice.descriptions.reduced(np.add, lengths).tolist()

    def added(cluster: int, given: set[str]) -> str:
        return "; ".join([text for text in parts[cluster] if text not in given])

    lone = [places[texts[0]] if len(texts) == 1 else -1 for texts in parts]
    rules = [
        Rule(clusters[up].description, added(below, known[up]), up, below, relations[up], lone[up])
        for below, row in enumerate(lattice.antecedents.tolist())
        for up in row
    ]
    for place in generators.tolist():
        text, length, cluster = patterns[place]
        rules.append(Rule(text, added(cluster, {text}), cluster, cluster, length, place))
    return GraphResults(min_support, patterns, clusters, lattice.members, lattice.parents, rules)
