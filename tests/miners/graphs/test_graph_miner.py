"""The graph miner against brute force, and on graphs that are made to blow it up."""

import io
import random
from fractions import Fraction
from itertools import combinations
from typing import Any

import numpy as np
import pytest

from pgsluice_miners.core import checksums
from pgsluice_miners.errors import MiningError, TooManyResults
from pgsluice_miners.graphs import cohesion, growth, results, sides
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.graphs.results import GraphResults
from pgsluice_miners.options.settings import Thresholds
from tests import graph_reference as reference
from tests.graph_reference import HIERARCHY, Answer, parse, parse_all, random_graph, rule_of

TENTH = Fraction(1, 10)


def answer(miner: GraphMiner, found: GraphResults) -> Answer:
    keys = [frozenset(miner.keys[slot] for slot in row) for row in found.covers.take(found.examples).tolist()]
    assert [cluster.size for cluster in found.clusters] == [len(row) for row in keys]
    patterns = {parse(pattern.text): len(keys[pattern.cluster]) for pattern in found.patterns}
    shared = {pattern for pattern, count in patterns.items() if count == len(miner)}
    result = Answer(
        patterns,
        {row: (parse_all(c.description), c.cohesion) for row, c in zip(keys, found.clusters, strict=True)},
        {(keys[parent], keys[child]) for child, row in enumerate(found.parents.tolist()) for parent in row},
        {
            rule_of(left, right, keys[above], keys[below], count, has_lift, shared)
            for left, right, above, below, *_, count, has_lift in found.rules
        },
    )
    assert [len(part) for part in result] == [
        len(part) for part in (found.patterns, found.clusters, found.parents.values, found.rules)
    ], "something is listed twice"
    return result


def holding(graphs: dict[str, Graph], hierarchy: reference.Pairs = ()) -> GraphMiner:
    miner = GraphMiner(hierarchy)
    miner.apply(graphs.items())
    return miner


def at(need: int, max_length: int = 3, **more: Any) -> Thresholds:
    """Thresholds at which a pattern needs this many graphs."""
    return Thresholds.of("graph", min_support=1e-9, min_count=need, max_length=max_length, **more)


def reloaded(miner: GraphMiner) -> GraphMiner:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **miner.save())
    file.seek(0)
    with np.load(file) as arrays:
        return GraphMiner.load(arrays)


@pytest.mark.parametrize("seed", range(40))
def test_mining_matches_brute_force(seed: int) -> None:
    rng = random.Random(seed)
    hierarchy, max_length = rng.choice([((), 4), ((), 3), (HIERARCHY, 2), (HIERARCHY[:3], 3), (HIERARCHY, 1)])
    need, confidence = rng.randint(1, 3), Fraction(rng.choice([0, 1, 5, 7, 10]), 10)
    graphs = {str(key): random_graph(rng) for key in range(rng.randint(1, 3 * need + 1))}
    miner = holding(graphs, hierarchy)
    expected = reference.mine(graphs, hierarchy, max_length, need, confidence)
    assert answer(miner, miner.mine(at(need, max_length, min_confidence=confidence))) == expected
    count = len(expected.patterns)
    assert miner.count_patterns(at(need, max_length), count) == count


@pytest.mark.parametrize("seed", range(8))
def test_long_symmetric_patterns_match_brute_force(seed: int, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(sides, "LONGEST_SHOWN", 10**6)
    rng = random.Random(seed)
    graphs = {}
    for key in "abc":
        star = [(0, "r", leaf) for leaf in range(1, rng.randint(3, 6))]
        more = [(rng.randrange(6), "r", rng.randrange(6)) for _ in range(3)]
        graphs[key] = Graph([("a", None)] * 6, star + more)
    miner = holding(graphs)
    assert answer(miner, miner.mine(at(1, 5))) == reference.mine(graphs, (), 5, 1, TENTH)


@pytest.mark.parametrize("seed", range(8))
def test_upkeep_matches_brute_force(seed: int) -> None:
    rng = random.Random(seed)
    hierarchy, max_length = (HIERARCHY[:3], seed // 2) if seed % 2 else ((), 3)
    miner = GraphMiner(hierarchy, margin=Fraction(1, 2))
    graphs: dict[str, Graph] = {}
    shortcuts = 0
    for step in range(20):
        changes = [
            (str(rng.randrange(30)), random_graph(rng, 3, 4, "aab") if rng.random() < 0.7 else None)
            for _ in range(rng.choice([0, 1, 1, 2, 8]) if step else 40)
        ]
        miner.apply(changes)
        graphs = {key: graph for key, graph in (graphs | dict(changes)).items() if graph}
        if rng.random() < 0.3:
            miner = reloaded(miner)
        if rng.random() < 0.8:
            need, before = len(graphs) // 4 + rng.choice([0, 1, 1, 2]), miner.whole_minings
            found = miner.mine(at(need, max_length))
            shortcuts += miner.whole_minings == before
            assert answer(miner, found) == reference.mine(graphs, hierarchy, max_length, need, TENTH)
            # Ids go by the text, so it must not depend on the history.
            afresh = holding(dict(reversed(graphs.items())), hierarchy).mine(at(need, max_length))
            assert {rule[:2] for rule in found.rules} == {rule[:2] for rule in afresh.rules}
    assert shortcuts >= 5


@pytest.mark.parametrize("seed", range(6))
def test_a_moving_window_matches_brute_force(seed: int) -> None:
    rng = random.Random(seed)
    miner, graphs, start = GraphMiner(margin=Fraction(1, 2)), {}, 0
    for step in range(15):
        changes = {
            str(rng.randrange(50)): random_graph(rng, 3, 3, "aab")._replace(time=rng.randrange(30))
            for _ in range(rng.choice([0, 1, 3]) if step else 60)
        }
        before = {key for key, graph in graphs.items() if graph.time >= start}
        graphs, start = graphs | changes, min(max(start + rng.randint(-2, 3), 0), 20)
        inside = {key: graph for key, graph in graphs.items() if graph.time >= start}
        miner.apply(changes.items())
        assert set(miner.keep_from(start)) - changes.keys() == (before ^ inside.keys()) - changes.keys()
        need = len(inside) // 4 + 1
        found = miner.mine(at(need))
        assert answer(miner, found) == reference.mine(inside, (), 3, need, TENTH)
        departed = miner.departures(found)[0]
        assert len(set(departed)) == len(departed) and set(departed) >= before - inside.keys()
        miner = reloaded(miner) if rng.random() < 0.3 else miner
    assert checksums.count_differences(miner.checksums(), holding(graphs).checksums()) == 0


def test_a_pattern_of_known_relations_can_become_frequent() -> None:
    both = Graph([("a", None), ("b", None), ("c", None)], [(0, "r", 1), (0, "r", 2)])
    apart = Graph([*both.concepts, ("a", None)], [(0, "r", 1), (3, "r", 2)])
    miner = holding({str(key): apart for key in range(20)})
    for added in range(1, 11):
        miner.apply([(f"new {added}", both)])
        assert max(pattern.length for pattern in miner.mine(at(10)).patterns) == (2 if added == 10 else 1)


def test_everything_can_be_deleted() -> None:
    miner = holding({"a": Graph([("a", None)], [(0, "r", 0)])})
    assert [pattern.text for pattern in miner.mine(at(1)).patterns] == ["[a]", "[a *a]->(r)->[?a]"]
    miner.apply([("a", Graph([], []))])
    for empty in (miner, reloaded(miner), GraphMiner()):
        assert answer(empty, empty.mine(at(1))) == ({}, {}, set(), set())


@pytest.mark.parametrize("seed", range(5))
def test_a_large_cluster_gets_a_lower_bound(seed: int, monkeypatch: pytest.MonkeyPatch) -> None:
    for module in (cohesion, results):
        monkeypatch.setattr(module, "EXACT_UP_TO", 4)
    rng = random.Random(seed)
    graphs = {str(key): random_graph(rng) for key in range(12)}
    miner = holding(graphs, HIERARCHY)
    found = miner.mine(at(3, 1))
    expected = reference.mine(graphs, HIERARCHY, 1, 3, TENTH).clusters
    assert {cluster.cohesion_exact for cluster in found.clusters} == {True, False}
    for keys, (_, value) in answer(miner, found).clusters.items():
        assert 0 < value <= expected[keys][1] if len(keys) > 4 else value == expected[keys][1]


def test_many_tasks_give_the_same_results(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(growth, "_TASK", 50)
    rng = random.Random(0)
    graphs = {str(key): random_graph(rng) for key in range(10)}
    miner = holding(graphs, HIERARCHY[:3])
    assert answer(miner, miner.mine(at(3))) == reference.mine(graphs, HIERARCHY[:3], 3, 3, TENTH)


def star(leaves: list[tuple[str, str | None]]) -> Graph:
    return Graph([("hub", None), *leaves], [(0, "has", leaf + 1) for leaf in range(len(leaves))])


@pytest.mark.parametrize("max_length", [3, 8])
@pytest.mark.parametrize("distinct", [False, True])
def test_a_thousand_like_relations_give_one_pattern_a_length(max_length: int, distinct: bool) -> None:
    graphs = {key: star([("leaf", f"{key}{n}" if distinct else None) for n in range(1000)]) for key in "ab"}
    found = holding(graphs).mine(at(2, max_length))
    assert sorted(pattern.length for pattern in found.patterns) == [0, *range(max_length + 1)]
    assert found.clusters[0].description.count("[leaf]") == max_length


def test_an_array_of_unlike_objects_is_holding() -> None:
    concepts = [("order", None)]
    relations = []
    for n in range(1000):
        line = len(concepts)
        concepts += [("line", None), (f"size {n % 7}", None), (f"colour {n % 11}", None)]
        relations += [(0, "line", line), (line, "size", line + 1), (line, "colour", line + 2)]
    found = holding(dict.fromkeys("ab", Graph(concepts, relations))).mine(at(2))
    # With three relations: three lines; two lines and a value; a line with its size and colour.
    assert sum(pattern.length == 3 for pattern in found.patterns) == 1 + (7 + 11) + 7 * 11


def test_too_many_patterns_stop_the_mining() -> None:
    miner = holding(dict.fromkeys("ab", star([(f"leaf {n}", None) for n in range(1000)])))
    with pytest.raises(TooManyResults, match="50,000"):
        miner.mine(at(2, max_results=50_000))
    with pytest.raises(TooManyResults):
        miner.count_patterns(at(2), 10_000)
    assert not miner.mine(at(3)).patterns


def test_too_much_text_is_refused_before_it_is_written() -> None:
    miner = holding(dict.fromkeys("ab", star([(str(n) * 100_000, None) for n in range(30)])))
    with pytest.raises(MiningError, match="over 1,000,000,000 characters: raise min_support"):
        miner.mine(at(2))


def test_a_long_side_shows_its_rarest_patterns_and_counts_those() -> None:
    many = [(f"concept {n}", None) for n in range(200)]
    graphs = {
        "a": Graph([("x", None), ("y", None), *many], []),
        "b": Graph([("x", None)], []),
        "c": Graph(many, []),
    }
    rules = holding(graphs).mine(at(1, 0)).rules
    assert max(len(side) for rule in rules for side in rule[:2]) in range(980, 1001)
    (rule,) = [rule for rule in rules if rule.antecedent == "[x]"]
    assert rule.consequent.endswith("; [y]; …") and rule.consequent_count == 1


def test_the_limit_counts_patterns_and_rules() -> None:
    miner = holding({str(pair): star([(leaf, None) for leaf in pair]) for pair in combinations("abcd", 2)})
    found = miner.mine(at(1))
    total = len(found.patterns) + len(found.rules)
    assert list(miner.mine(at(1, max_results=total)).rules) == list(found.rules)
    for limit in (total - 1, len(found.patterns), 1):
        with pytest.raises(TooManyResults):
            miner.mine(at(1, max_results=limit))
    assert not miner.mine(at(1, max_consequent=0, max_results=len(found.patterns))).rules


def test_names_that_could_be_misread_are_quoted() -> None:
    concepts = [("a", "b"), ("a: b", None), ("a *a", None), ("?a", None), ("]; [", None), ("a\nb", None)]
    found = holding({"a": Graph(concepts, [(0, "r)", 0)])}).mine(at(1))
    assert {pattern.text for pattern in found.patterns} == {
        *("[a]", "[a: b]", '["a: b"]', '["a *a"]', '["?a"]', '["]; ["]', '["a\\nb"]'),
        *('[a *a]->("r)")->[?a]', '[a: b *a]->("r)")->[?a]'),
    }


def test_a_cycle_in_the_hierarchy_is_named() -> None:
    with pytest.raises(MiningError, match="cycle: 'a' -> 'b' -> 'c' -> 'a'"):
        GraphMiner([("a", "b"), ("b", "c"), ("c", "a"), ("d", "a")])


def test_a_failed_change_changes_nothing() -> None:
    miner = holding({"a": star([])})
    with pytest.raises(MiningError, match="names a concept"):
        miner.apply([("a", None), ("b", Graph([("x", None)], [(0, "r", 1)]))])
    assert [pattern.text for pattern in miner.mine(at(1)).patterns] == ["[hub]"]


def test_without_a_support_an_explosion_is_avoided() -> None:
    automatic = Thresholds.of("graph")
    # Six graphs share 50 leaves, which make over 20,000 patterns; they are 6% of all.
    graphs = {
        str(key): star([(f"leaf {n}", None) for n in range(50 if key < 6 else 1)]) for key in range(100)
    }
    miner = holding(graphs)
    found = miner.mine(automatic)
    assert 50 < len(found.patterns) <= 15_000
    assert (miner.in_force(automatic).max_length, miner.in_force(automatic).min_count) == (2, 5)
    # The choice stays while nothing changes, and the longer patterns come back once they fit.
    choice, miner = miner.choice, reloaded(miner)
    miner.choice = choice
    assert (list(miner.mine(automatic).patterns), miner.choice) == (list(found.patterns), choice)
    miner.apply((str(key), star([("a", None), ("b", None), ("c", None)])) for key in range(6))
    assert max(pattern.length for pattern in miner.mine(automatic).patterns) == 3


def test_max_length_can_change_between_minings() -> None:
    miner = holding({"a": star([("leaf", None)] * 20)})
    for max_length in (2, 15, 0, 1):
        assert max(pattern.length for pattern in miner.mine(at(1, max_length)).patterns) == max_length
    with pytest.raises(MiningError, match="more than 15 relations: lower max_length"):
        miner.mine(at(1, 16))
    miner.apply([("a", star([("leaf", None)] * 14))])
    assert max(pattern.length for pattern in miner.mine(at(1, 1000)).patterns) == 14


def test_checksums_tell_graphs_apart_whatever_their_numbers() -> None:
    graphs = {"a": star([("x", None), ("y", "Ann")]), "b": star([("y", None)])}
    miner = holding({"gone": star([("z", None)]), **dict(reversed(graphs.items()))})
    miner.apply([("gone", None)])
    assert checksums.count_differences(miner.checksums(), holding(graphs).checksums()) == 0
    concepts = graphs["b"].concepts
    for other in (
        star([("y", "Ann")]),
        Graph(concepts, [(1, "has", 0)]),
        Graph(concepts, [(0, "is", 1)]),
        None,
    ):
        assert checksums.count_differences(miner.checksums(), holding(graphs | {"b": other}).checksums()) == 1
    swapped = holding({"a": graphs["b"], "b": graphs["a"]})
    assert checksums.count_differences(miner.checksums(), swapped.checksums()) == 2


def test_departures_survive_the_renumbering_of_symbols() -> None:
    graphs = {"old": Graph([("x", None), ("cat", "Tom")], [(0, "q", 0)])}
    miner = holding(graphs | {key: star([("dog", None)]) for key in "ab"}, [("cat", "pet"), ("dog", "pet")])
    miner.apply([("old", None)])
    miner.apply([("c", Graph([("cat", "Kit")], [])), ("d", Graph([("cat", "Kit")], []))])
    miner.apply([("d", None)])
    keys, places = miner.departures(found := miner.mine(at(2)))
    assert keys == ["d"] and b"Tom" not in miner.save()["words"].tobytes()
    assert [c.description for c, row in zip(found.clusters, places.tolist(), strict=True) if row] == ["[pet]"]


def test_what_updates_remember_follows_the_graphs() -> None:
    """Joint counts of fields, and links that no generalisation explains, while the candidates stay."""
    rng = random.Random(0)

    def document() -> Graph:
        values = rng.choice(["ab", "abc", "abcd", "ac", "de", "bde"]) + "f" * (rng.random() < 0.05)
        fields = [(0, value, place) for place, value in enumerate(values, 1)]
        return Graph([("document", None), *(("1", None) for _ in values)], fields)

    def mined(miner: GraphMiner) -> object:
        miner.has_documents = True
        found = miner.mine(at(3, 2))
        names = found.clusters.columns["description"]
        links = set(zip(names[found.parents.owners()], names[found.parents.values], strict=True))
        return links, {(*rule[:2], *names[list(rule[2:4])], *rule[-2:]) for rule in found.rules}

    graphs = {str(key): document() for key in range(12)}
    miner = GraphMiner(margin=Fraction(2, 3))
    miner.apply(graphs.items())
    for _ in range(25):
        assert mined(miner) == mined(holding(graphs))
        changes = {str(rng.randrange(12)): document() for _ in range(2)}
        miner.apply(changes.items())
        graphs |= changes
    assert miner.whole_minings < 10
