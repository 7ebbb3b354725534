"""The experiment of Lin, Hong and Lu (2010) on Online Retail: nodes and time, by terms and by support.

Run as `uv run --group bench python -m benchmarks.fuzzy`. Prints a table and draws the docs' plots.
"""

import csv
import gzip
from functools import partial
from itertools import product
from pathlib import Path
from time import process_time
from timeit import repeat
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks import common
from pgsluice_miners.baskets.index import Index
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.settings import MinerOptions, Thresholds
from pgsluice_miners.trees.tree import tree_of

# Evenly spread over the same quantities, so that only the number of terms differs.
PEAKS = {2: [1, 13], 3: [1, 7, 13], 5: [1, 4, 7, 10, 13]}
SUPPORTS = ["0.0015", "0.002", "0.003", "0.005", "0.01", "0.02", "0.03"]


class Point(NamedTuple):
    nodes: int
    seconds: float
    patterns: int
    own_nodes: int


def read(data: Path) -> Lines:
    rows = []
    for path in sorted((data / "online-retail").glob("*.csv.gz")):
        with gzip.open(path, "rt", newline="") as file:
            rows += list(csv.reader(file))[1:]
    return Lines(*(Strings.of(row[column] for row in rows) for column in (0, 1, 3)))


def papers_nodes(nodes: Array) -> int:
    """The paper's tree shares a node whatever the degrees."""
    merged, numbers = [0], dict[tuple[int, int], int]()
    for parent, member in nodes[["parent", "member"]][1:].tolist():
        merged.append(numbers.setdefault((merged[parent], member), len(numbers) + 1))
    return len(numbers)


def measure(lines: Lines, count: int, strongest: bool) -> list[Point]:
    options = {"terms": list("abcde"[:count]), "peaks": PEAKS[count], "strongest_only": strongest}
    miner = BasketMiner(MinerOptions.of("fuzzy", algorithm="tree", **options), margins=None)
    miner.replace(Strings.of([]), [lines])
    index, points = Index.of(miner.listed_from(None, ALWAYS)), []
    for support in SUPPORTS:
        search = miner.search(Thresholds.of("fuzzy", min_support=support))
        grow = partial(search.grow, index, minima := search.minima(index))
        best = min(repeat(grow, timer=process_time, repeat=3, number=1))
        nodes = tree_of(index, minima, miner.unit)[0].nodes
        points.append(Point(papers_nodes(nodes), best, len(grow()), len(nodes) - 1))
    return points


def draw_experiment(measured: dict[tuple[bool, int], list[Point]], path: Path) -> None:
    figure = Figure(figsize=(9, 6), layout="constrained")
    axes = figure.subplots(2, 2, sharex=True, sharey="row")
    supports = [100 * float(support) for support in SUPPORTS]
    for (strongest, count), points in measured.items():
        column = axes[:, 0 if strongest else 1]
        column[0].loglog(supports, [point.nodes for point in points], "o-", label=f"{count} terms")
        column[1].loglog(supports, [1000 * point.seconds for point in points], "o-")
        column[0].set(title="strongest_only" if strongest else "all terms")
        column[1].set(xlabel="minimum support (%)")
        column[1].set_xticks(supports, [f"{support:g}" for support in supports])
        column[1].set_xticks([], minor=True)
    axes[0, 0].set(ylabel="nodes of frequent terms")
    axes[1, 0].set(ylabel="processor time (ms)")
    axes[0, 0].legend()
    figure.savefig(path, dpi=90)


def draw_terms(path: Path) -> None:
    figure = Figure(figsize=(6, 2.4), layout="constrained")
    axes, quantities = figure.subplots(), [0, 1, 6, 11, 14]
    for name, peak, degrees in zip(("Low", "Middle", "High"), (1, 6, 11), np.eye(3), strict=True):
        (line,) = axes.plot(quantities, np.interp(quantities, [1, 6, 11], degrees))
        axes.text(peak, 1.05, name, ha="center", color=line.get_color())
    axes.plot([5, 5, 5], [0, 0.2, 0.8], "k:o", markevery=[1, 2])
    axes.set(xlabel="quantity", ylabel="degree", xticks=[1, 5, 6, 11], yticks=[0, 0.2, 0.8, 1], ylim=(0, 1.2))
    figure.savefig(path, dpi=90)


def _cell(point: Point) -> str:
    nodes, seconds, patterns, own_nodes = point
    return f"{nodes:,} nodes ({own_nodes:,} in ours), {1000 * seconds:.0f} ms, {patterns:,} patterns"


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--images", type=Path, default=Path("docs/images"))
    options = parser.parse_args()
    lines = read(options.data)
    measured = {key: measure(lines, key[1], key[0]) for key in product((True, False), PEAKS)}
    common.print_table(
        ["`strongest_only`", "Terms", *(f"Support {support}" for support in SUPPORTS)],
        [[*key] + [_cell(p) for p in points] for key, points in measured.items()],
    )
    draw_experiment(measured, options.images / "fuzzy-experiment.png")
    draw_terms(options.images / "terms.png")


if __name__ == "__main__":
    main()
