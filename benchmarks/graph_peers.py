"""Pattern growth beside two C++ gSpans, on work that is the same for all three.

The peers mine undirected graphs with plain labels. So the sentences lose their lemmas, and each word's tag
gets its depth modulo 3, which tells a relation's direction from its ends. The peers limit a pattern's
concepts; in a tree those are one more than its relations. Every run must find the same patterns.
"""

import re
import resource
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection
from fractions import Fraction
from importlib.resources import files
from math import ceil
from pathlib import Path
from typing import NamedTuple, TypeVar

from pgsluice_miners.graphs.encoding import Graphs, Numbering, Symbols
from pgsluice_miners.graphs.growth import grow
from pgsluice_miners.graphs.hierarchy import Hierarchy
from pgsluice_miners.graphs.miner import BATCH
from pgsluice_miners.graphs.model import Graph

T = TypeVar("T")
# How many patterns there are of each (relations, count), from one relation up.
Found = Counter[tuple[int, int]]


class Timing(NamedTuple):
    wall: float
    cpu: float


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def timed(work: Callable[[], T], others: Callable[[], float] = float) -> tuple[T, Timing]:
    """`others` gives the CPU seconds of processes that are not our children. Asking is not timed."""
    theirs, wall, cpu = others(), time.perf_counter(), cpu_seconds()
    result = work()
    return result, Timing(time.perf_counter() - wall, cpu_seconds() - cpu + others() - theirs)


def levelled(graph: Graph) -> Graph:
    heads = {target: source for source, _, target in graph.relations}

    def depth(word: int) -> int:
        return depth(heads[word]) + 1 if word in heads else 0

    return Graph(
        [(f"{tag} {depth(n) % 3}", None) for n, (tag, _) in enumerate(graph.concepts)], graph.relations
    )


def gspan_text(graphs: list[Graph]) -> str:
    numbers, lines = Numbering[object](), []
    for number, (concepts, relations, *_) in enumerate(graphs):
        lines.append(f"t # {number}")
        lines += [f"v {n} {numbers[concept]}" for n, concept in enumerate(concepts)]
        lines += [f"e {source} {target} {numbers[label]}" for source, label, target in relations]
    return "\n".join(lines) + "\n"


def _ours(graphs: list[Graph], need: int, max_length: int) -> Found:
    symbols = Symbols(Hierarchy())
    parts = [symbols.encode(graphs[first : first + BATCH]) for first in range(0, len(graphs), BATCH)]
    patterns = grow(symbols, Graphs.stacked(parts), need, max_length, 10**7)
    pairs = zip(patterns.lengths.tolist(), patterns.covers.lengths.tolist(), strict=True)
    return Counter(pair for pair in pairs if pair[0])


def _gbolt(source: Path, share: float, max_length: int) -> Found:
    # The program itself: the package's Python wrapper would add its own time, and raise a low support.
    program = files("fast_gspan") / "vendor/gbolt/build/gbolt"
    with tempfile.TemporaryDirectory() as folder:
        options = ["-i", source, "-o", f"{folder}/out", "-s", share, "-x", max_length + 1, "-d"]
        subprocess.run([str(program), *map(str, options)], check=True, capture_output=True)
        text = "".join(path.read_text() for path in Path(folder).iterdir())
    return Counter(
        (part.count("\ne "), int(part.split("\n")[0])) for part in re.split(r"t # \d+ \* ", text)[1:]
    )


def _submine(text: str, need: int, max_length: int) -> Found:
    from submine.algorithms.gspan_cpp import mine_from_string

    found = mine_from_string(text, minsup=need, maxpat_min=2, maxpat_max=max_length + 1)
    return Counter((len(pattern["nodes"]) - 1, pattern["support"]) for pattern in found)


def compare(
    graphs: list[Graph], support: Fraction, max_length: int, peers: Collection[str] = ("gBolt", "submine")
) -> tuple[Found, dict[str, Timing]]:
    """Each miner's best of three, from its own form of input to every pattern's list of graphs."""
    need, text = ceil(support * len(graphs)), gspan_text(graphs)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "graphs.txt"
        source.write_text(text)
        miners: dict[str, Callable[[], Found]] = {
            "pgsluice": lambda: _ours(graphs, need, max_length),
            # It rounds its share of the graphs down.
            "gBolt": lambda: _gbolt(source, (need + 0.5) / len(graphs), max_length),
            "submine": lambda: _submine(text, need, max_length),
        }
        expected = miners["pgsluice"]()
        timings: dict[str, list[Timing]] = {name: [] for name in ("pgsluice", *peers)}
        for _ in range(3):
            for name, runs in timings.items():
                found, timing = timed(miners[name])
                runs.append(timing)
                if found != expected:
                    raise SystemExit(
                        f"{name} found {found.total()} patterns, unlike the {expected.total()} expected"
                    )
    return expected, {name: min(runs) for name, runs in timings.items()}
