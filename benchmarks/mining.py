"""Mining alone, from arrays: against other miners, on more threads, and against a level-wise search."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from benchmarks import common, levelwise
from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged, offsets_of, workers
from pgsluice_miners.counts.grown import Goal, Grown
from pgsluice_miners.itemsets import eclat
from pgsluice_miners.options.min_count import MinCount
from pgsluice_miners.trees import growth as from_tree

SPARSE = {"retail": "0.0002", "T10I4D100K": "0.0005", "BMS-WebView-2": "0.0003"}
DENSE = {"mushroom": "0.1", "chess": "0.6", "connect": "0.85"}
_ROUNDS, _LIMIT = 15, 2_000_000


@dataclass
class Measured:
    itemsets: int
    seconds: dict[str, float]


def _index(offsets: Array, items: Array, times: Array) -> Index:
    baskets = Ragged(offsets, items)
    return Index(times, baskets.transposed(baskets.width).crisp())


def _grow(
    index: Index, minimum: MinCount, max_length: int = 100, grow: Callable[..., Grown] = eclat.grow
) -> Grown:
    items = np.arange(index.tids.height)
    return grow(index, Goal(minimum.by_position(index.times), items, 1, max_length, _LIMIT))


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
    index = _index(offsets, items, times)
    matrix = csr_matrix((np.ones(len(items), np.bool_), items, offsets))

    def ours(grow: Callable[..., Grown] = eclat.grow) -> Grown:
        return _grow(_index(offsets, items, times), minimum, grow=grow)

    def pyfim() -> int:
        # It leaves out the itemsets of items that are in every basket.
        everywhere = np.count_nonzero(np.bincount(items) == len(baskets))
        return int(sum(fim.fpgrowth(baskets, supp=-least, report="#").values()) + 2**everywhere - 1)

    def rusket_fpgrowth() -> int:
        return len(rusket.fpgrowth(matrix, min_support=(least - 0.5) / len(baskets), method="fpgrowth"))

    if len(set(found := [len(ours()), len(ours(from_tree.grow)), pyfim(), rusket_fpgrowth()])) > 1:
        sys.exit(f"the miners disagree on {name}: they find {found} itemsets")
    contestants: dict[str, Callable[[], object]] = {
        "pgsluice": ours,
        "tree": partial(ours, from_tree.grow),
        "pyfim": lambda: fim.fpgrowth(baskets, supp=-least, report="#"),
    }
    for count in (1, 2) if name in SPARSE else ():
        contestants[f"all on {count}"] = partial(_on_threads, count, ours)
        contestants[f"search on {count}"] = partial(_on_threads, count, lambda: _grow(index, minimum))
    return Measured(len(ours()), _best(contestants, _ROUNDS) | _best({"rusket": rusket_fpgrowth}, 3))


def up_to_date(data: Path, name: str, support: str) -> list[object]:
    """A table row for Eclat, UDP-growth and the level-wise miner, with the basket's number as its time."""
    baskets, minimum = common.fimi(data, name), MinCount(Fraction(support), 20)
    indexed = partial(_index, *_arrays(baskets), np.arange(len(baskets)))
    index = indexed()
    # The level-wise miner gets its tid lists for nothing, while ours pay for theirs.
    contestants: dict[str, Callable[[], Any]] = {
        "Eclat": lambda: _grow(indexed(), minimum, 4),
        "UDP-growth": lambda: _grow(indexed(), minimum, 4, from_tree.grow),
        "level-wise": lambda: levelwise.mine(index, minimum, 4),
    }
    *ours, theirs = (work() for work in contestants.values())
    results = [*((grown.rows(), grown.counts(), grown.examined) for grown in ours), theirs]
    found = {
        frozenset((tuple(row[row >= 0]), count) for row, count in zip(rows, counts, strict=True))
        for rows, counts, _ in results
    }
    if len(found) > 1:
        sys.exit(f"the up-to-date miners disagree on {name}")
    times = (f"{took:.3f} s" for took in _best(contestants, 3).values())
    return [f"{name} {support}", f"{len(ours[0]):,}", *times, *(f"{examined:,}" for *_, examined in results)]


def doors(data: Path) -> list[tuple[str, str]]:
    """Prints the times, and returns the ratios."""
    rows, leads, threads = [], [], []
    for name, support in (SPARSE | DENSE).items():
        took = (result := frequent(data, name, support)).seconds
        leads.append(min(took["pyfim"], took["rusket"]) / took["pgsluice"])
        times = (f"{1000 * took[miner]:,.0f} ms" for miner in ("pgsluice", "tree", "pyfim", "rusket"))
        gains = [took[f"{part} on 1"] / took[f"{part} on 2"] for part in ("search", "all") if name in SPARSE]
        threads += [gains] if gains else []
        shown = [f"{gain:.2f}×" for gain in gains] or ["", ""]
        rows.append([f"{name} {support}", f"{result.itemsets:,}", *times, f"{leads[-1]:.2f}×", *shown])
    names = ["Set and support", "Itemsets", "Eclat", "FP-growth", "pyfim", "rusket", "Lead"]
    common.print_table([*names, "Two threads: search", "With the tid lists"], rows)
    searches = "Eclat", "UDP-growth", "Level-wise"
    common.print_table(
        ["Set and support", "Patterns", *searches, *(f"Examined: {name}" for name in searches)],
        [up_to_date(data, name, "0.001") for name in SPARSE],
    )
    search, whole = map(geometric_mean, zip(*threads, strict=True))
    lead = f"{geometric_mean(leads):.1f}× as fast over {len(leads)} sets; at the least {min(leads):.2f}×"
    return [
        ("Mining alone, from arrays, against the faster of pyfim and rusket", lead),
        ("The same on two threads, against one", f"{whole:.2f}× as fast; the search alone {search:.2f}×"),
    ]
