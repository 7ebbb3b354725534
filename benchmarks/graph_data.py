"""Large collections of graphs, made from the public sets by random edits."""

import json
import random
import re
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pgsluice.formats.files import split_graphs

Edit = Callable[[random.Random, str, str], str]

_AMR_CONCEPT = re.compile(r"(?<= / )[^\s()]+")


def _edit_amr(rng: random.Random, graph: str, donor: str) -> str:
    """One concept becomes one of the donor's."""
    old = rng.choice(list(_AMR_CONCEPT.finditer(graph)))
    return graph[: old.start()] + rng.choice(_AMR_CONCEPT.findall(donor)) + graph[old.end() :]


def _edit_sentence(rng: random.Random, graph: str, donor: str) -> str:
    """One word takes the form, lemma and tag of one of the donor's."""
    old, new = (
        rng.choice(list(re.finditer(r"(?m)^\d+\t((?:[^\t]+\t){3})", text))) for text in (graph, donor)
    )
    return graph[: old.start(1)] + new[1] + graph[old.end(1) :]


def _edit_film(rng: random.Random, graph: str, donor: str) -> str:
    """One field takes the donor's value, and the title becomes a new one."""
    film, other = json.loads(graph), json.loads(donor)
    field = rng.choice(list(other))
    return json.dumps(film | {field: other[field], "title": f"{film['title']} {rng.randrange(10**6)}"})


class GraphSet(NamedTuple):
    file: str
    file_format: str
    graph_format: str
    min_support: str
    edit: Edit


SETS = {
    "amr": GraphSet("little-prince.amr", "penman", "penman", "0.005", _edit_amr),
    "sentences": GraphSet("en_ewt-ud-dev.conllu", "conllu", "conllu", "0.02", _edit_sentence),
    "films": GraphSet("movies-2010s.json", "json", "document", "0.01", _edit_film),
}


def grown(folder: Path, name: str) -> Iterator[str]:
    """Without end: a graph of the set at random, with one to three edits."""
    chosen, rng = SETS[name], random.Random(0)
    with (folder / chosen.file).open(encoding="utf-8") as lines:
        graphs = [graph for graph, _ in split_graphs(chosen.file_format, lines)]
    for _ in count():
        graph = rng.choice(graphs)
        for _ in range(rng.randint(1, 3)):
            graph = chosen.edit(rng, graph, rng.choice(graphs))
        yield graph
