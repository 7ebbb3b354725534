"""The definitions of graph patterns, clusters and rules, worked out by brute force."""

import random
import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cache
from itertools import combinations, permutations, product
from typing import NamedTuple

from pgsluice_miners.graphs.model import Graph

# A pattern is (concepts, relations), in the least of all its numberings. "" stands for no referent.
Shape = tuple[tuple[tuple[str, str], ...], tuple[tuple[int, str, int], ...]]
Pairs = tuple[tuple[str, str], ...]

HIERARCHY: Pairs = (("a", "p"), ("b", "p"), ("b", "q"), ("c", "q"), ("p", "top"), ("a", "top"))


class Answer(NamedTuple):
    patterns: dict[Shape, int]
    # A cluster is named by its graphs' keys. It has a description and a cohesion.
    clusters: dict[frozenset[str], tuple[frozenset[Shape], float]]
    links: set[tuple[frozenset[str], frozenset[str]]]
    # What the two sides show, their clusters, the right side's count, and whether the rule has a lift.
    rules: set[tuple[frozenset[Shape], frozenset[Shape], frozenset[str], frozenset[str], int, bool]]


def random_graph(rng: random.Random, concepts: int = 4, relations: int = 5, types: str = "aabcp") -> Graph:
    """Few types and labels, so that cycles, loops, twins and repeated relations are all common."""
    size = rng.randint(1, concepts)
    return Graph(
        [(rng.choice(types), rng.choice([None, None, None, "X", "Y"])) for _ in range(size)],
        [
            (rng.randrange(size), rng.choice("rrs"), rng.randrange(size))
            for _ in range(rng.randint(0, relations))
        ],
    )


@cache
def _shape(concepts: tuple[tuple[str, str], ...], relations: tuple[tuple[int, str, int], ...]) -> Shape:
    return min(
        (
            tuple(concepts[old] for old in order),
            tuple(sorted((order.index(a), label, order.index(b)) for a, label, b in relations)),
        )
        for order in permutations(range(len(concepts)))
    )


def _ancestors(type: str, hierarchy: Pairs) -> set[str]:
    return {type}.union(*(_ancestors(parent, hierarchy) for child, parent in hierarchy if child == type))


def _connected(relations: Iterable[tuple[int, str, int]]) -> bool:
    ends = [{a, b} for a, _, b in relations]
    reached = set(ends[0])
    for _ in ends:
        reached = reached.union(*(pair for pair in ends if pair & reached))
    return all(pair <= reached for pair in ends)


def _connected_parts(
    graph: Shape, length: int
) -> Iterator[tuple[list[int], tuple[tuple[int, str, int], ...]]]:
    """The concepts and the relations of each part with so many relations."""
    for chosen in filter(_connected, combinations(sorted(set(graph[1])), length)):
        used = sorted({end for a, _, b in chosen for end in (a, b)})
        yield used, tuple((used.index(a), label, used.index(b)) for a, label, b in chosen)


def _parts(pattern: Shape, length: int) -> set[Shape]:
    return {
        _shape(tuple(pattern[0][c] for c in used), chosen)
        for used, chosen in _connected_parts(pattern, length)
    }


@cache
def covering(graph: Shape, hierarchy: Pairs, max_length: int) -> frozenset[Shape]:
    """Every pattern that covers a graph: each connected part of it, generalised in every way."""
    concepts, _ = graph
    parts: list[tuple[list[int], tuple[tuple[int, str, int], ...]]] = [
        ([c], ()) for c in range(len(concepts))
    ]
    for length in range(1, max_length + 1):
        parts += _connected_parts(graph, length)
    wider = [list(product(_ancestors(type, hierarchy), {"", referent})) for type, referent in concepts]
    return frozenset(
        _shape(labels, chosen) for used, chosen in parts for labels in product(*(wider[c] for c in used))
    )


def _similarity(one: frozenset[Shape], other: frozenset[Shape]) -> Fraction:
    def dice(length: int) -> Fraction:
        a, b = ({shape for shape in shapes if len(shape[1]) == length} for shapes in (one, other))
        return Fraction(2 * len(a & b), len(a) + len(b)) if a or b else Fraction(1)

    return dice(0) * (1 + dice(1)) / 2


def covered(graphs: Mapping[str, Graph], hierarchy: Pairs, *patterns: Shape) -> frozenset[str]:
    """The keys of the graphs that all these patterns cover."""
    length = max(len(relations) for _, relations in patterns)
    return frozenset(
        key for key, graph in graphs.items() if set(patterns) <= covering(_plain(graph), hierarchy, length)
    )


def _plain(graph: Graph) -> Shape:
    concepts = [(type, referent or "") for type, referent in graph.concepts]
    return (*concepts, *((attribute, "") for attribute in graph.attributes)), tuple(graph.relations)


def mine(
    graphs: Mapping[str, Graph], hierarchy: Pairs, max_length: int, need: int, min_confidence: Fraction
) -> Answer:
    plain = {key: _plain(graph) for key, graph in graphs.items()}
    shapes = {key: covering(graph, hierarchy, max_length) for key, graph in plain.items()}
    small = {key: covering(graph, hierarchy, 1) for key, graph in plain.items()}
    covers = {p: frozenset(key for key in shapes if p in shapes[key]) for p in set().union(*shapes.values())}
    covers = {pattern: keys for pattern, keys in covers.items() if len(keys) >= need}
    wider = {pattern: covering(pattern, hierarchy, max_length) - {pattern} for pattern in covers}
    similarity = {(a, b): _similarity(small[a], small[b]) for a, b in combinations(sorted(shapes), 2)}

    clusters = {}
    for keys in set(covers.values()):
        common = frozenset.intersection(*(shapes[key] for key in keys))
        cohesion = min((similarity[pair] for pair in combinations(sorted(keys), 2)), default=1)
        clusters[keys] = (common.difference(*(wider[pattern] for pattern in common)), float(cohesion))
    nested = {(a, b) for a, b in permutations(clusters, 2) if a > b}
    links = {(a, b) for a, b in nested if not any(a > between > b for between in clusters)}
    sides = [(clusters[a][0], a, b) for a, b in nested if len(b) >= min_confidence * len(a)]
    for pattern, keys in covers.items():
        if all(covers[other] != keys for other in wider[pattern]) and clusters[keys][0] != {pattern}:
            sides.append((frozenset([pattern]), keys, keys))
    shared = {pattern for pattern, keys in covers.items() if len(keys) == len(graphs)}

    def parts(pattern: Shape) -> set[Shape]:
        """A pattern with a relation that all graphs share gives way to its parts, if they cover the same."""
        shorter = _parts(pattern, len(pattern[1]) - 1) if len(pattern[1]) > 1 else set()
        is_split = shorter and _parts(pattern, 1) & shared
        if is_split and frozenset.intersection(*map(covers.get, shorter)) == covers[pattern]:
            return set().union(*map(parts, shorter))
        return {pattern}

    def telling(side: frozenset[Shape]) -> frozenset[Shape]:
        found = set().union(*map(parts, side))
        return frozenset(found.difference(shared, *(wider[pattern] for pattern in found)))

    rules = set()
    for given, a, b in sides:
        left = telling(given)
        right = telling(clusters[b][0]).difference(left, *(wider[pattern] for pattern in left))
        has_lift = not left <= right.union(*(wider[pattern] for pattern in right))
        count = len(frozenset(graphs).intersection(*map(covers.get, right)))
        rules.add((given if a == b and not left else left, right, a, b, count, has_lift))
    return Answer({pattern: len(keys) for pattern, keys in covers.items()}, clusters, links, rules)


@cache
def parse(text: str) -> Shape:
    """Read the linear form of a pattern whose names need no quotes."""
    concepts: list[tuple[str, str]] = []
    variables: dict[str, int] = {}
    ends = []
    for mention in re.findall(r"\[(.*?)\]", text):
        if mention.startswith("?"):
            ends.append(variables[mention[1:]])
            continue
        label, _, variable = mention.partition(" *")
        type, _, referent = label.partition(": ")
        variables[variable] = len(concepts)
        ends.append(len(concepts))
        concepts.append((type, referent))
    labels = re.findall(r"->\((.*?)\)->", text)
    return _shape(
        tuple(concepts), tuple((ends[2 * n], label, ends[2 * n + 1]) for n, label in enumerate(labels))
    )


def parse_all(description: str) -> frozenset[Shape]:
    parts = description.split("; ")
    assert parts == sorted(set(parts))
    return frozenset(map(parse, parts))


def rule_of(left: str, right: str, above, below, count: int, has_lift: bool, shared: set[Shape]):
    """In the form of `Answer`. A side with nothing to show has one pattern that covers all graphs."""
    sides = [parse_all(left), parse_all(right)]
    assert all(len(side) == 1 for side in sides if side & shared)
    return sides[0] if above == below else sides[0] - shared, sides[1] - shared, above, below, count, has_lift


def in_words(graph: Graph) -> list[str]:
    """A graph's relations, and the concepts that have none."""
    names = [type if referent is None else f"{type}:{referent}" for type, referent in graph.concepts]
    alone = set(range(len(names))) - {end for a, _, b in graph.relations for end in (a, b)}
    return sorted(
        [f"{names[a]} {label} {names[b]}" for a, label, b in graph.relations] + [names[c] for c in alone]
    )


def without_variables(text: str) -> str:
    """A linear form with each concept spelt out at every mention, as the shared cases have it."""
    for label, variable in re.findall(r"\[([^][]*) \*(\w+)\]", text):
        text = text.replace(f" *{variable}]", "]").replace(f"[?{variable}]", f"[{label}]")
    return text
