"""Mining alone, from arrays: against other miners, on more threads, and against a level-wise search."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from benchmarks import common, levelwise
from pgsluice_miners.baskets.index import Index
from pgsluice_miners.baskets.tree import Tree
from pgsluice_miners.core import Array, Ragged, offsets_of, workers
from pgsluice_miners.itemsets.growth import Growth, grow
from pgsluice_miners.options.min_count import MinCount

SPARSE = {"retail": "0.0002", "T10I4D100K": "0.0005", "BMS-WebView-2": "0.0003"}
DENSE = {"mushroom": "0.1", "chess": "0.6", "connect": "0.85"}
T = TypeVar("T")
_ROUNDS, _LIMIT = 15, 2_000_000


@dataclass
class Measured:
    itemsets: int
    seconds: dict[str, float]


def _with_tree(offsets: Array, items: Array, times: Array, work: Callable[[Index], T]) -> T:
    """Build the tree, and work on its index. It returns only once the tree is whole."""
    tree = Tree.build(ids := np.arange(len(times)), Ragged(offsets, items.copy()).crisp())
    result = work(Index(times, tree.tids(ids)))
    tree.finish()
    return result


def _grow(index: Index, minimum: MinCount, max_length: int = 100) -> Growth:
    return grow(
        index, minimum.by_position(index.times), np.arange(len(index.tids.offsets)), 1, max_length, _LIMIT
    )


def _arrays(baskets: list[list[int]]) -> tuple[Array, Array]:
    items = np.unique(np.concatenate(baskets), return_inverse=True)[1].astype(np.int32)
    return offsets_of(np.array(list(map(len, baskets)))), items


def _best(contestants: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each one's best time. They take turns, so that a busy moment hits them alike."""
    times = [{name: common.seconds(work) for name, work in contestants.items()} for _ in range(rounds)]
    return {name: min(round_[name] for round_ in times) for name in contestants}


def _on_threads(count: int, work: Callable[[], object]) -> object:
    before, workers.count = workers.count, count
    try:
        return work()
    finally:
        workers.count = before


def frequent(data: Path, name: str, support: str) -> Measured:
    import fim
    import rusket
    from scipy.sparse import csr_matrix

    baskets, minimum = common.fimi(data, name), MinCount(Fraction(support), 1)
    (offsets, items), times, least = (
        _arrays(baskets),
        np.zeros(len(baskets), np.int64),
        minimum.of(len(baskets)),
    )
    index = _with_tree(offsets, items, times, lambda index: index)
    matrix = csr_matrix((np.ones(len(items), np.bool_), items, offsets))

    def ours() -> Growth:
        return _with_tree(offsets, items, times, lambda index: _grow(index, minimum))

    def pyfim() -> int:
        # It leaves out the itemsets of items that are in every basket.
        everywhere = np.count_nonzero(np.bincount(items) == len(baskets))
        return int(sum(fim.fpgrowth(baskets, supp=-least, report="#").values()) + 2**everywhere - 1)

    def rusket_fpgrowth() -> int:
        return len(rusket.fpgrowth(matrix, min_support=(least - 0.5) / len(baskets), method="fpgrowth"))

    if len({len(ours()), pyfim(), rusket_fpgrowth()}) > 1:
        sys.exit(f"the miners disagree on {name}: {len(ours())}, {pyfim()} and {rusket_fpgrowth()} itemsets")
    contestants: dict[str, Callable[[], object]] = {
        "pgsluice": ours,
        "pyfim": lambda: fim.fpgrowth(baskets, supp=-least, report="#"),
    }
    for count in (1, 2) if name in SPARSE else ():
        contestants[f"all on {count}"] = partial(_on_threads, count, ours)
        contestants[f"growth on {count}"] = partial(_on_threads, count, lambda: _grow(index, minimum))
    return Measured(len(ours()), _best(contestants, _ROUNDS) | _best({"rusket": rusket_fpgrowth}, 3))


def up_to_date(data: Path, name: str, support: str) -> list[object]:
    """A table row for UDP-growth and the level-wise miner, with the basket's number as its time."""
    baskets, minimum = common.fimi(data, name), MinCount(Fraction(support), 20)
    build = partial(_with_tree, *_arrays(baskets), np.arange(len(baskets)))
    ours, index = partial(build, lambda index: _grow(index, minimum, 4)), build(lambda index: index)
    growth, (rows, counts, examined) = ours(), levelwise.mine(index, minimum, 4)
    found = [
        {(tuple(row[row >= 0]), count) for row, count in zip(*result, strict=True)}
        for result in ((growth.rows(), growth.counts()), (rows, counts))
    ]
    if found[0] != found[1]:
        sys.exit(f"UDP-growth and the level-wise miner disagree on {name}")
    # The level-wise miner gets its lists of baskets for nothing, while ours pays for its tree.
    best = _best({"ours": ours, "theirs": lambda: levelwise.mine(index, minimum, 4)}, 3)
    times = f"{best['ours']:.3f} s", f"{best['theirs']:.2f} s", f"{best['theirs'] / best['ours']:.0f}×"
    return [f"{name} {support}", f"{len(growth):,}", *times, f"{growth.examined:,}", f"{examined:,}"]
