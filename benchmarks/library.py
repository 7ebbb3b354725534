"""The library against pyfim and rusket, from a user's baskets to a pandas frame. Checks that all agree.

`uv run --group bench python -m benchmarks.library` also prints the times on each set.
"""

import csv
import gc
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

import fim
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import rusket
from scipy.sparse import csr_matrix

from benchmarks import common
from benchmarks.mining import DENSE, SPARSE
from pgsluice_miners import mine, mine_frame

Baskets = list[list[str]]
# By miner and search: what makes the frame.
Contestants = dict[tuple[str, str], Callable[[], Any]]

_ITEMSETS = "item", "itemset", "antecedent", "consequent"
_ROUNDS, _LIMIT = 5, 20_000_000
# A sparse, a long and a dense set, which are also given in the other forms.
_IN_ALL_FORMS = "T10I4D100K", "Online Retail", "mushroom"
# A dense set would have millions of patterns with short lifetimes.
_IN_ALL_KINDS = "T10I4D100K", "10,000 short baskets"


class Task(NamedTuple):
    name: str
    max_length: int
    confidence: float | None = None  # for rules


PATTERNS = Task("patterns of up to 4 items", 4)
TASKS = PATTERNS, Task("rules of up to 4 items", 4, 0.5), Task("patterns of any length", 100)


class Question(NamedTuple):
    name: str
    baskets: Baskets
    support: str
    task: Task

    @property
    def least(self) -> int:
        return ceil(Fraction(self.support) * len(self.baskets))


class Measured(NamedTuple):
    what: str
    data: str
    rows: int
    seconds: dict[str, float]  # by miner, with ours first

    @property
    def lead(self) -> float:
        ours, *theirs = self.seconds.values()
        return min(theirs) / ours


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


def _ours(asked: Question, door: Callable[..., Any]) -> Any:
    _, length, confidence = asked.task
    mined = door(min_support=asked.support, max_length=length, min_confidence=confidence, max_results=_LIMIT)
    return (mined.rules if confidence else mined.patterns).to_frame()


def _pyfim(asked: Question, search: str, lists: Callable[[], Baskets]) -> Any:
    find = partial(getattr(fim, search), lists(), supp=-asked.least, zmax=asked.task.max_length)
    if asked.task.confidence is None:
        return pd.DataFrame(find(report="a"), columns=["items", "count"])
    found = find(target="r", zmin=2, conf=100 * asked.task.confidence, mode="o", report="acl")
    return pd.DataFrame(found, columns=["consequent", "antecedent", "count", "confidence", "lift"])


def _rusket(asked: Question, encoded: Callable[[], Any], **options: Any) -> Any:
    """Its Eclat takes minutes on the sparse sets. Its itemsets are Arrow's lists, and no tuples."""
    count, (_, length, confidence) = len(asked.baskets), asked.task
    found = rusket.fpgrowth(encoded(), min_support=(asked.least - 0.5) / count, max_len=length, **options)
    if confidence is None:
        return found
    # It can't be asked for right sides of one item alone. Dropping the others is not timed.
    measures = ["support", "confidence", "lift"]
    return rusket.association_rules(found, count, min_threshold=confidence - 1e-9, return_metrics=measures)


def _contestants(
    asked: Question, door: Callable[..., Any], lists: Callable[[], Baskets], of_rusket: Callable[[], Any]
) -> Contestants:
    """`lists` turns the input into what pyfim takes, within its time."""
    pyfim = {("pyfim", search): partial(_pyfim, asked, search, lists) for search in ("fpgrowth", "eclat")}
    return {("pgsluice", ""): partial(_ours, asked, door), **pyfim, ("rusket", "fpgrowth"): of_rusket}


def _digest(frame: Any, baskets: int, ignored: set[str]) -> tuple[int, int]:
    """How many rows a frame of any of the three has, and a checksum of their itemsets and counts."""
    # rusket answers in the library of its input.
    table = nw.from_native(frame)
    counts = (table["count"] if "count" in table.columns else table["support"] * baskets).to_numpy()
    names = sorted(name for name in table.columns if name.rstrip("s") in _ITEMSETS)
    sides = ((frozenset([s] if isinstance(s, str) else s) for s in table[name].to_list()) for name in names)
    rows = zip(np.rint(counts).astype(int).tolist(), *sides, strict=True)
    hashes = [hash(row) for row in rows if (len(row[2]) == 1 if row[2:] else not row[1] <= ignored)]
    return len(hashes), sum(hashes)


def _race(what: str, asked: Question, contestants: Contestants, must_agree: bool = True) -> Measured:
    """Each one's best time. They take turns, so that a busy moment hits them alike."""
    # pyfim leaves out the itemsets of items that are in every basket.
    everywhere = set(asked.baskets[0]).intersection(*asked.baskets)
    best, digests, rows = dict.fromkeys(contestants, inf), {}, 0
    gc.collect()
    for round_ in range(_ROUNDS):
        for place, (name, work) in enumerate(contestants.items()):
            # A peer that is far behind another runs only once.
            if round_ and place and best[name] > 2 * min(list(best.values())[1:]) + 0.1:
                continue
            start, frame = time.perf_counter(), work()
            best[name], rows = min(best[name], time.perf_counter() - start), rows or len(frame)
            if must_agree and name[0] not in digests:
                digests[name[0]] = _digest(frame, len(asked.baskets), everywhere)
            del frame
    if len(set(digests.values())) > 1:
        sys.exit(f"the miners disagree on {what}, with {asked.name}: {digests}")
    seconds = {miner: min(took for (own, _), took in best.items() if own == miner) for miner, _ in best}
    return Measured(what, f"{asked.name} {asked.support}", rows, seconds)


def _from_lists(asked: Question) -> Measured:
    of_rusket = partial(_rusket, asked, partial(rusket.from_transactions, asked.baskets))
    contestants = _contestants(asked, partial(mine, asked.baskets), lambda: asked.baskets, of_rusket)
    return _race(f"lists of strings to {asked.task.name}", asked, contestants)


def _lines(baskets: Baskets) -> pd.DataFrame:
    keys = np.arange(len(baskets)).repeat(list(map(len, baskets)))
    return pd.DataFrame({"basket": keys, "item": [item for basket in baskets for item in basket]})


def _lists_of(lines: Any) -> Baskets:
    """The quickest way that we know, for all three libraries. A basket's lines stand together."""
    column = lines["item"]
    items = column.to_pylist() if isinstance(lines, pa.Table) else column.to_list()
    bounds = [0, *(np.flatnonzero(np.diff(lines["basket"].to_numpy())) + 1).tolist(), len(items)]
    return list(map(items.__getitem__, map(slice, bounds, bounds[1:])))


def _from_other_forms(asked: Question) -> Iterator[Measured]:
    lines = _lines(asked.baskets)
    for name, frame in {"pandas": lines, "Polars": pl.from_pandas(lines), "Arrow": pa.table(lines)}.items():
        door = partial(mine_frame, frame, "basket", "item")
        of_rusket = partial(_rusket, asked, partial(rusket.from_transactions, frame))
        contestants = _contestants(asked, door, partial(_lists_of, frame), of_rusket)
        yield _race(f"lines in {name} to {asked.task.name}", asked, contestants)
    codes, items = pd.factorize(lines["item"])
    matrix, names = csr_matrix((np.ones(len(lines), np.bool_), (lines["basket"], codes))), items.tolist()

    def lists() -> Baskets:
        cells, bounds = np.array(names, object)[matrix.indices].tolist(), matrix.indptr.tolist()
        return list(map(cells.__getitem__, map(slice, bounds, bounds[1:])))

    of_rusket = partial(_rusket, asked, lambda: matrix, column_names=names)
    contestants = _contestants(asked, partial(mine, matrix, item_names=names), lists, of_rusket)
    yield _race(f"a sparse matrix to {asked.task.name}", asked, contestants)


def _other_kinds(asked: Question) -> Measured:
    """No peer has them. Quantities are random, and a basket's key is its time."""
    lines = _lines(asked.baskets)
    lines["quantity"] = np.random.default_rng(0).integers(1, 7, len(lines))
    door = partial(mine_frame, lines, "basket", "item", "quantity")
    kinds = "frequent", "up_to_date", "fuzzy"
    contestants: Contestants = {(kind, ""): partial(_ours, asked, partial(door, kind=kind)) for kind in kinds}
    return _race("kinds", asked, contestants, must_agree=False)


def _measure(data: Path) -> tuple[list[Measured], list[Measured]]:
    """Against the peers, and of the kinds."""
    measured, others, kinds = [], [], []
    for name, baskets, support in _sets(data):
        measured += [_from_lists(Question(name, baskets, support, task)) for task in TASKS]
        if name in _IN_ALL_FORMS:
            others += _from_other_forms(Question(name, baskets, support, PATTERNS))
        if name in _IN_ALL_KINDS:
            kinds.append(_other_kinds(Question(name, baskets, support, PATTERNS)))
    return measured + others, kinds


def _summary(measured: list[Measured], kinds: list[Measured]) -> list[tuple[str, str]]:
    rows = []
    for what in dict.fromkeys(each.what for each in measured):
        leads = {each.data: each.lead for each in measured if each.what == what}
        mean, worst = geometric_mean(leads.values()), min(leads, key=leads.__getitem__)
        ratio = f"{mean:.1f}× as fast over {len(leads)} sets; at the least {leads[worst]:.2f}×, on {worst}"
        rows.append((f"The library, from {what}, against the faster of pyfim and rusket", ratio))
    for kind in list(kinds[0].seconds)[1:]:
        mean = geometric_mean(each.seconds[kind] / each.seconds["frequent"] for each in kinds)
        rows.append(
            (f"The library's `{kind}` patterns, against its `frequent` ones", f"{mean:.1f}× the time")
        )
    return rows


def doors(data: Path) -> list[tuple[str, str]]:
    """What a user does, and the geometric mean of its ratios."""
    return _summary(*_measure(data))


def main() -> None:
    measured, kinds = _measure(common.parser(__doc__).parse_args().data)

    def times(each: Measured) -> list[str]:
        return [each.data, f"{each.rows:,}", *(f"{1000 * took:,.0f} ms" for took in each.seconds.values())]

    order = list(dict.fromkeys(each.what for each in measured))
    rows = [[each.what, *times(each), f"{each.lead:.2f}×"] for each in measured]
    rows.sort(key=lambda row: order.index(row[0]))
    common.print_table(["From", "Set and support", "Rows", *measured[0].seconds, "Lead"], rows)
    common.print_table(["Set and support", "Frequent patterns", *kinds[0].seconds], list(map(times, kinds)))
    common.print_table(["What a user does", "Ratio"], _summary(measured, kinds))


if __name__ == "__main__":
    main()
