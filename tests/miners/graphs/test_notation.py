"""A pattern's text gives back the pattern, whatever its names hold."""

import json
import random

import pytest

from pgsluice.formats import read_graph
from pgsluice_miners.graphs.images import Shape
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.graphs.notation import graph_of, patterns_in
from pgsluice_miners.options.settings import Thresholds

PIECES = [
    "a",
    "é",
    " ",
    ": ",
    ":",
    " *",
    "?",
    '"',
    "\\",
    "\n",
    "]; [",
    "; ",
    ", ",
    ",",
    "(",
    ")->",
    "=",
    "{",
    "}",
]


def name(rng):
    return "".join(rng.choices(PIECES, [8] + [1] * (len(PIECES) - 1), k=rng.randint(1, 4)))


def mined(graph, has_documents=False):
    miner = GraphMiner()
    miner.has_documents = has_documents
    miner.apply([("a", graph)])
    return miner, miner.mine(Thresholds.of("graph", min_support=1, min_count=1, max_length=4))


@pytest.mark.parametrize("seed", range(30))
def test_linear_forms_give_back_their_patterns(seed):
    rng = random.Random(seed)
    concepts = [(name(rng), rng.choice([None, name(rng)])) for _ in range(5)]
    miner, found = mined(Graph(concepts, [(rng.randrange(5), name(rng), rng.randrange(5)) for _ in range(4)]))
    texts, listed = [pattern.text for pattern in found.patterns], miner.contents().symbols.labels.listed
    assert patterns_in("; ".join(texts)) == texts and not patterns_in("; ".join(texts)[:-1])
    for pattern in found.patterns:
        if pattern.length:
            shape = Shape(miner.readable.patterns, pattern.number)
            expected = [listed[label] for label in shape.labels], shape.relations
        else:
            expected = [miner.readable.patterns.vocabulary.concepts[pattern.number]], []
        assert graph_of(pattern.text)[:2] == expected


@pytest.mark.parametrize("seed", range(30))
def test_fields_give_back_their_values(seed):
    rng = random.Random(seed)
    a, b, c, d, *values = (f"{name(rng)}{n}{name(rng)}" for n in range(7))
    graph = read_graph("document", json.dumps({a: values[0], b: {c: values[1], d: values[2]}}))
    miner, found = mined(graph, has_documents=True)
    (text,) = (miner.readable[each.number] for each in found.patterns if each.length == 4)
    assert patterns_in(text, has_fields=True) == [text]
    assert not patterns_in(text[: text.rindex("}")], has_fields=True)

    def spelt(graph):
        return {(graph.concepts[one], field, graph.concepts[other]) for one, field, other in graph.relations}

    assert spelt(graph_of(text)) == spelt(graph)
