"""Findings on graphs: what is planted is found, and what is chance or true by construction is not."""

import json
import random
from collections.abc import Iterable
from itertools import product

import numpy as np
import pytest

from pgsluice.formats import read_graph
from pgsluice_miners.core import Ragged
from pgsluice_miners.findings.steps import LEAST
from pgsluice_miners.graphs.changes import find_changes
from pgsluice_miners.graphs.insights import find_insights
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.graphs.pairs import Pairs
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.stats.contrast import Contrast, log_chance


def said(*statements: str, attributes: Iterable[str] = (), time: int = 0) -> Graph:
    """Each statement is a word, or `word label word`. A word is one concept, wherever it stands."""
    parts = [statement.split() for statement in statements]
    words = list(dict.fromkeys(word for part in parts for word in part[::2]))
    relations = [(words.index(part[0]), part[1], words.index(part[2])) for part in parts if len(part) == 3]
    return Graph([(word, None) for word in words], relations, list(attributes), time)


def chatter(rng: random.Random, statements: int = 2) -> list[str]:
    return [f"verb{rng.randrange(12)} object noun{rng.randrange(12)}" for _ in range(statements)]


def mined(graphs: Iterable[Graph], hierarchy=(), documents=False, **options) -> tuple[Members, Thresholds]:
    miner, given = GraphMiner(hierarchy), Thresholds.of("graph", **options)
    miner.has_documents = documents
    miner.apply((str(key), graph) for key, graph in enumerate(graphs))
    return miner.members(miner.mine(given), LEAST), miner.in_force(given)


def insights(graphs: Iterable[Graph], dialect: Dialect | None = None, **options) -> list[str]:
    members, thresholds = mined(graphs, **options)
    return [
        " ⇒ ".join(map(members.text, sides)) for sides in find_insights(members, thresholds, dialect).sides
    ]


def changes(graphs: Iterable[Graph], **options) -> list[list[str]]:
    members, _ = mined(graphs, **options)
    return [list(map(members.text, found.rows[:, 0])) for found in find_changes(members)]


@pytest.mark.parametrize("seed", range(4))
def test_the_sift_of_pairs_keeps_every_rule_that_beats_its_simpler_ones(seed: int) -> None:
    rng, level = random.Random(seed), np.log(0.02)
    covers, simpler = [set(rng.sample(range(200), 150 - n)) for n in range(4)], [[-1]] * 4
    for pattern in range(4, 30):
        part, other = rng.choices(range(pattern), k=2)
        own = sorted(covers[part], key=lambda graph: rng.random() - 0.3 * (graph in covers[other]))
        covers.append(set(own[: len(own) * 4 // 5]))
        simpler.append([part, *simpler[part]])
    pairs = Pairs(Ragged.of_lists(list(map(sorted, covers))), Ragged.of_lists(simpler), 200)
    covers.append(set(range(200)))

    def weakest(left: int, right: int) -> float:
        tables = [
            [len(covers[a] & covers[b]) for a in (left, one) for b in (right, other)]
            for one, other in product(simpler[left], simpler[right])
        ]
        return log_chance(Contrast(*np.array(tables, float).T[:, :, None])).max()

    rules = np.column_stack(np.tril_indices(30, -1))
    assert pairs.together(rules).tolist() == [len(covers[a] & covers[b]) for a, b in rules]
    assert pairs.weakest(rules).tolist() == [weakest(*rule) for rule in rules]
    kept = pairs.promising(np.ones(30, int), np.ones(30, bool), np.zeros(30, int), np.array([level])).tolist()
    passing = rules[pairs.weakest(rules) <= level].tolist()
    assert passing and all(rule in kept for rule in passing) and len(kept) < len(rules) / 2


def test_one_exception_does_not_hide_a_rule() -> None:
    rng = random.Random(0)
    graphs = [said("expire", "card" if n else "loan", *chatter(rng)) for n in range(81)]
    graphs += [said(rng.choice(["card", "loan", "fee", "app"]), *chatter(rng)) for _ in range(1000)]
    assert insights(graphs) == ["[expire] ⇒ [card]"]
    assert insights(graphs, min_confidence=0.99) == insights(graphs, max_consequent=0) == []


@pytest.mark.parametrize(("alone", "expected"), [(3, ["[b]", "[a]"]), (40, ["[a]", "[b]"])])
def test_an_insight_keeps_its_direction_until_the_other_is_clearly_better(alone, expected) -> None:
    rng = random.Random(0)
    words = [("a", "b")] * 80 + [("a", "x"), *[("b", "x")] * alone] + [("x", "y")] * 500
    members, thresholds = mined(said(*own, *chatter(rng)) for own in words)
    found = find_insights(members, thresholds, shown={("[b]", "[a]")}).sides
    assert expected in [list(map(members.text, sides)) for sides in found]


def test_a_relation_that_tells_more_than_its_words_is_shown_in_their_place() -> None:
    rng = random.Random(0)
    usual = ["arrive agent money", "arrive agent money", "use object card", "arrive for card"]
    graphs = [said("arrive agent card", *chatter(rng), attributes=["queue=post"]) for _ in range(200)]
    graphs += [said(rng.choice(usual), *chatter(rng), attributes=[f"queue={n % 3}"]) for n in range(600)]
    graphs += [said(*chatter(rng, 3), attributes=[f"queue={n % 3}"]) for n in range(1500)]
    about_post = [set(rule.split(" ⇒ ")) for rule in insights(graphs) if "post" in rule]
    assert about_post == [{"[arrive]->(agent)->[card]", "[queue=post]"}]


def test_words_that_are_one_phrase_come_after_those_that_are_not() -> None:
    rng = random.Random(0)
    graphs = [said("rate attr exchange", "rate attr wrong") for _ in range(100)]
    graphs += [said("hotel", "phone", *chatter(rng, 1)) for _ in range(20)]
    graphs += [said(*chatter(rng)) for _ in range(800)]
    assert insights(graphs)[0] != insights(graphs, Dialect(modifiers=None))[0] == "[phone] ⇒ [hotel]"


def test_a_relation_can_tell_more_than_its_words() -> None:
    rng = random.Random(0)
    graphs = []
    for _ in range(1500):
        statements = chatter(rng, 4)
        is_lost = "verb0 object noun0" in statements or rng.random() < 0.03
        graphs.append(
            said(*statements, attributes=["queue=lost" if is_lost else f"queue={rng.randrange(3)}"])
        )
    assert insights(graphs)[0] == "[verb0]->(object)->[noun0] ⇒ [queue=lost]"


@pytest.mark.parametrize("seed", range(10))
def test_chance_size_and_construction_give_nothing(seed: int) -> None:
    """Long texts hold more of everything, and every pattern goes with its own parts and their ancestors."""
    rng = random.Random(seed)
    graphs = []
    for time in range(800):
        parts = [said(statement) for statement in chatter(rng, rng.choice([1, 1, 2, 4, 12]))]
        relations = [(2 * place, "object", 2 * place + 1) for place in range(len(parts))]
        concepts = [concept for part in parts for concept in part.concepts]
        graphs.append(Graph(concepts, relations, [f"queue={rng.randrange(4)}"], time))
    hierarchy = [(f"noun{n}", f"kind{n % 3}") for n in range(12)]
    assert insights(graphs, hierarchy=hierarchy) == []
    assert changes(graphs, hierarchy=hierarchy) == [[], []]


def test_the_parent_type_explains_its_children() -> None:
    rng = random.Random(0)
    pets = [("cat", "pet"), ("dog", "pet"), ("rat", "pet")]
    graphs = [said(rng.choice(pets)[0], "vet", *chatter(rng)) for _ in range(200)]
    graphs += [said(rng.choice(["vet", *"abcdefgh"]), "x", *chatter(rng)) for _ in range(800)]
    assert [rule for rule in insights(graphs, hierarchy=pets) if "vet" in rule] == ["[pet] ⇒ [vet]"]


def test_what_is_only_said_in_one_season_does_not_go_together() -> None:
    rng = random.Random(0)
    seasons = (["snow", "ice"], ["sun", "sand"], ["rain", "mud"])
    graphs = [
        said(*(rng.choice([word, f"no{rng.randrange(9)}"]) for word in seasons[n // 700]), time=n)
        for n in range(2100)
    ]
    assert len(insights(graph._replace(time=0) for graph in graphs)) == 3
    assert insights(graphs) == []


def test_near_copies_go_and_phrases_and_grammar_come_last() -> None:
    rng = random.Random(0)
    graphs = [said("rate attr exchange", *chatter(rng), attributes=["queue=3"]) for _ in range(100)]
    graphs += [said("the", "of", *chatter(rng)) for _ in range(300)]
    graphs += [said("lose object key", *chatter(rng)) for _ in range(20)]
    graphs += [said("a", *chatter(rng)) for _ in range(600)]
    dialect = Dialect(lambda concept: concept[0] in ("the", "of"), {"attr"})
    assert insights(graphs, dialect) == ["[queue=3] ⇒ [exchange]", "[lose] ⇒ [key]", "[the] ⇒ [of]"]
    plain = [graph._replace(attributes=()) for graph in graphs]
    assert insights(plain, dialect) == ["[lose] ⇒ [key]", "[rate] ⇒ [exchange]", "[the] ⇒ [of]"]


def test_a_new_complaint_is_one_trend_and_an_old_one_a_decline() -> None:
    rng = random.Random(0)
    graphs = []
    for time in range(2000):
        news = "crash agent app" if time >= 1600 else "fade agent app" if time < 1000 else "verb0 object app"
        usual = f"verb{rng.randrange(12)} object {rng.choice(['app', 'card'])}"
        graphs.append(said(news if rng.random() < 0.05 else usual, *chatter(rng), time=time))
    expected = [["[crash]->(agent)->[app]"], ["[fade]->(agent)->[app]"]]
    assert changes(graphs) == expected
    # Concepts and relations are searched though they are not frequent.
    assert changes(graphs, min_support=0.2) == expected


def test_a_pattern_does_not_rise_merely_because_its_part_has() -> None:
    rng = random.Random(0)
    verbs = ([f"verb{n}" for n in range(10)], ["verb0"] * 9 + [f"verb{n}" for n in range(10)])
    graphs = [
        said(f"{rng.choice(verbs[n >= 2000])} object noun{rng.randrange(3)}", time=n) for n in range(3000)
    ]
    assert changes(graphs)[0] == ["[verb0]"]


def test_a_perfect_rule_on_a_deep_field_is_given_only_if_that_lies_within_the_other_side() -> None:
    rng = random.Random(0)
    graphs = []
    for _ in range(400):
        has_gift = rng.random() < 0.25
        zone = "north" if has_gift else rng.choice(["south", "east", "west"])
        document = {"customer": {"address": {"geo": {"zone": zone}}}, "gift": {} if has_gift else None}
        if rng.random() < 0.2:
            document["error"] = {"of": {"http": {"reply": {"code": 502}}}}
        graphs.append(read_graph("document", json.dumps(document)))
    (found,) = insights(graphs, documents=True)
    assert set(found.split(" ⇒ ")) == {"gift", "customer.address.geo.zone=north"}


def test_documents_are_spoken_of_by_their_fields() -> None:
    rng = random.Random(0)
    graphs = []
    for time in range(1500):
        country, is_new = rng.choice(["FR", "DE", "IT", "ES"]), time > 1200 and rng.random() < 0.2
        paid = "true" if rng.random() < (0.8 if country == "FR" else 0.1) else "false"
        error = ', "error": {"http": {"reply": {"code": 502}}}' * is_new
        text = (
            f'{{"v": 1, "user": {{"country": "{country}"}}, "paid": {paid}, "ok": {rng.randrange(2)}{error}}}'
        )
        graphs.append(read_graph("document", text)._replace(time=time))
    assert insights(graphs, documents=True)[0] == "user.country=FR ⇒ paid=true"
    assert "error" not in str(insights(graphs, documents=True))
    assert "paid" not in str(insights(graphs, Dialect(noise={"paid"}), documents=True))
    assert changes(graphs, documents=True)[0] == ["error.http.reply.code=502"]
