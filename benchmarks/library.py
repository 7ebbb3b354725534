"""The library against pyfim and rusket, from lists of strings to a pandas frame. Checks that all agree.

Run as `uv run --group bench python -m benchmarks.library`. Exits with 1 if a target is missed.
"""

import csv
import gzip
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from math import ceil, inf
from operator import itemgetter
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks import common
from benchmarks.common import Target
from benchmarks.mining import DENSE, SPARSE
from pgsluice_miners import mine

Baskets = list[list[str]]
Clock = Callable[[], float]

# The most items of a pattern, and for rules the least confidence.
TASKS = {"patterns": (4, None), "rules": (4, 0.5), "patterns of any length": (100, None)}
_ROUNDS, _LIMIT = 3, 20_000_000


class Measured(NamedTuple):
    data: str
    task: str
    rows: int
    ours: float
    pyfim: float
    rusket: float


def _sets(data: Path) -> Iterator[tuple[str, Baskets, str]]:
    """Each with its support."""
    for path in sorted((data / "fimi").glob("*.dat.gz")):
        name = path.name.removesuffix(".dat.gz")
        with gzip.open(path, "rt") as file:
            yield name, [line.split() for line in file if line.strip()], (SPARSE | DENSE).get(name, "0.01")
    days = sorted((data / "online-retail").glob("*.gz"))
    yield "Online Retail", _grouped(_pairs(days, "InvoiceNo", "StockCode")), "0.005"
    grocer = data / "complete-journey"
    category = dict(_pairs([grocer / "products.csv.gz"], "product_id", "product_category"))
    lines = _pairs([grocer / "transactions.csv.gz"], "basket_id", "product_id")
    bought = _grouped((key, category[product]) for key, product in lines if category.get(product))
    yield "10,000 short baskets", bought[:10_000], "0.005"


def _pairs(paths: list[Path], *names: str) -> Iterator[tuple[str, str]]:
    for path in paths:
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            yield from map(itemgetter(*names), csv.DictReader(file))


def _grouped(lines: Iterable[tuple[str, str]]) -> Baskets:
    baskets = defaultdict[str, list[str]](list)
    for key, item in lines:
        baskets[key].append(item)
    return list(baskets.values())


def _ours(baskets: Baskets, support: str, length: int, confidence: float | None) -> Any:
    mined = mine(
        baskets, min_support=support, max_length=length, min_confidence=confidence, max_results=_LIMIT
    )
    return (mined.rules if confidence else mined.patterns).to_frame()


def _pyfim(search: str, baskets: Baskets, least: int, length: int, confidence: float | None) -> Any:
    import fim
    import pandas as pd

    find = partial(getattr(fim, search), baskets, supp=-least, zmax=length)
    if confidence is None:
        return pd.DataFrame(find(report="a"), columns=["items", "count"])
    found = find(target="r", zmin=2, conf=100 * confidence, mode="o", report="acl")
    return pd.DataFrame(found, columns=["consequent", "antecedent", "count", "confidence", "lift"])


def _rusket(baskets: Baskets, least: int, length: int, confidence: float | None) -> Any:
    """Its Eclat takes minutes on the sparse sets."""
    import rusket

    support = (least - 0.5) / len(baskets)
    found = rusket.fpgrowth(rusket.from_transactions(baskets), min_support=support, max_len=length)
    if confidence is None:
        return found
    # It can't be asked for right sides of one item alone. Dropping the others is not timed.
    return rusket.association_rules(
        found, len(baskets), min_threshold=confidence - 1e-9, return_metrics=["support", "confidence", "lift"]
    )


def _digest(frame: Any, baskets: int, ignored: set[str]) -> tuple[int, int]:
    """How many rows a frame of any of the three has, and a checksum of their itemsets and counts."""
    counts = frame["count"] if "count" in frame else frame["support"] * baskets
    sides = [
        frame[name].tolist()
        for name in sorted(frame)
        if name.startswith(("item", "antec", "conseq")) and "_" not in name
    ]
    rows = (
        (count, *(frozenset([side] if isinstance(side, str) else side) for side in own))
        for count, *own in zip(np.rint(counts).astype(int).tolist(), *sides, strict=True)
    )
    hashes = [hash(row) for row in rows if (len(row[2]) == 1 if row[2:] else not row[1] <= ignored)]
    return len(hashes), sum(hashes)


def _compare(name: str, baskets: Baskets, support: str, task: str, clock: Clock) -> Measured:
    peers = baskets, ceil(Fraction(support) * len(baskets)), *TASKS[task]
    contestants = {("ours", ""): partial(_ours, baskets, support, *TASKS[task])}
    for search in ("fpgrowth", "eclat"):
        contestants["pyfim", search] = partial(_pyfim, search, *peers)
    contestants["rusket", "fpgrowth"] = partial(_rusket, *peers)
    # pyfim leaves out the itemsets of items that are in every basket.
    everywhere = set(baskets[0]).intersection(*baskets)
    best, digests, rows = dict.fromkeys(contestants, inf), {}, 0
    for round_ in range(_ROUNDS):
        # They take turns, so that a busy moment hits them alike. One that is far behind runs only once.
        for (miner, search), work in contestants.items():
            if round_ and miner != "ours" and best[miner, search] > 2 * min(list(best.values())[1:]):
                continue
            start, frame = clock(), work()
            best[miner, search] = min(best[miner, search], clock() - start)
            if miner not in digests:
                digests[miner], rows = _digest(frame, len(baskets), everywhere), rows or len(frame)
            del frame
    if len(set(digests.values())) > 1:
        sys.exit(f"the miners disagree on the {task} of {name}: {digests}")
    times = (min(took for (own, _), took in best.items() if own == miner) for miner in digests)
    return Measured(f"{name} {support}", task, rows, *times)


def measure(data: Path, clock: Clock = time.perf_counter) -> list[Target]:
    """Prints the times, and returns the ratios."""
    measured = [_compare(*each, task, clock) for each in _sets(data) for task in TASKS]
    measured.sort(key=lambda each: list(TASKS).index(each.task))
    common.print_table(
        ["Set and support", "Frame", "Rows", "pgsluice", "pyfim", "rusket", "Lead"],
        [
            [
                name,
                task,
                f"{rows:,}",
                *(f"{1000 * t:,.0f} ms" for t in took),
                f"{min(took[1:]) / took[0]:.2f}×",
            ]
            for name, task, rows, *took in measured
        ],
    )
    targets: list[Target] = []
    for task in TASKS:
        leads = [min(each.pyfim, each.rusket) / each.ours for each in measured if each.task == task]
        what = f"Lists to a frame of {task}, times faster than the faster peer: geometric mean"
        targets += [
            (what, geometric_mean(leads), "at least", 2.5),
            ("The same on the worst set", min(leads), "at least", 1.3),
        ]
    return targets


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--cpu", action="store_true", help="compare CPU time, for a machine that is busy")
    options = parser.parse_args()
    common.judge(measure(options.data, time.process_time if options.cpu else time.perf_counter))


if __name__ == "__main__":
    main()
