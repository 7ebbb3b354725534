"""How much of what was planted the insights and trends find, and how often they show what isn't there.

Run as `uv run python -m benchmarks.findings`. Exits with 1 if a target is missed.
"""

import csv
import gzip
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from benchmarks import common, planted
from benchmarks.planted import Shown, shown
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Dictionary, Strings
from pgsluice_miners.options.kinds import BASKET_KINDS

SEEDS = range(10)
BASKETS = 30_000


def recovery(kind: str, spread: float) -> bool:
    """Print one row of the first table, and tell whether it meets the targets."""
    total: Counter[str] = Counter()
    errors = []
    for seed in SEEDS:
        shop = planted.planted(seed, BASKETS, spread=spread)
        found = shown(shop.lines(), kind)
        # A pair that takes off is a true rule too.
        total["rules found"] += len(shop.rules & set(found.insights))
        total["insights"] += len(found.insights)
        total["true insights"] += sum(items in shop.rules or items in shop.onsets for items in found.insights)
        # A fuzzy pattern may be there with several terms. The one of highest rank stands for it.
        onsets = {items: onset for items, onset in reversed(found.trends) if items in shop.onsets}
        errors += [abs(onset - shop.onsets[items]) / BASKETS for items, onset in onsets.items()]
        total["trends"] += len(found.trends)
        total["true trends"] += sum(items in shop.onsets for items, _ in found.trends)
    each = 20 * len(SEEDS)
    recalls, precisions = [total["rules found"] / each], [total["true insights"] / total["insights"]]
    cells, in_time = [f"{recalls[0]:.1%}", f"{precisions[0]:.1%}", *"––––"], True
    if errors:
        recalls.append(len(errors) / each)
        precisions.append(total["true trends"] / total["trends"])
        close = np.mean(np.array(errors) <= 0.02)
        cells[2:] = (
            f"{recalls[1]:.1%}",
            f"{precisions[1]:.1%}",
            f"{close:.1%}",
            f"{np.median(errors):.2%}, {max(errors):.2%}",
        )
        in_time = bool(close >= 0.95)
    print_row(f"`{kind}`", "uneven" if spread else "even", *cells)
    return min(recalls) >= 0.9 and min(precisions) >= 0.8 and in_time


def false_alarms(data: str, kind: str, runs: Iterable[Shown], insights: bool = True) -> bool:
    """Print one row of the second table, and tell whether at most one run in ten showed anything."""
    alarms = np.array([(insights and bool(run.insights), bool(run.trends)) for run in runs])
    counts = alarms.sum(axis=0)
    print_row(data, f"`{kind}`", counts[0] if insights else "–", counts[1] if "up_to_date" in kind else "–")
    return bool(alarms.any(axis=1).mean() <= 0.1)


def shuffled_retail(data: Path) -> Iterable[Lines]:
    """Online Retail, with the invoices' times dealt out anew for each seed."""
    rows = []
    for path in sorted((data / "online-retail").glob("*.csv.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            rows += [
                (r["InvoiceNo"], r["StockCode"], r["Quantity"], r["InvoiceDate"])
                for r in csv.DictReader(file)
            ]
    *texts, stamps = zip(*rows, strict=True)
    keys, items, quantities = map(Strings.of, texts)
    invoices = Dictionary().add(keys)
    times = np.array(stamps, "datetime64[s]").astype(np.int64)[np.unique(invoices, return_index=True)[1]]
    for seed in SEEDS:
        yield Lines(keys, items, quantities, np.random.default_rng(seed).permutation(times)[invoices])


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def main() -> int:
    parser = common.parser(__doc__)
    data = parser.parse_args().data
    if not (data / "online-retail").is_dir():
        parser.error(f"there is no folder online-retail in {data}")

    columns = "Rules found", "Insights planted", "Trends found", "Trends planted", "Onsets within 2%"
    print_header("Kind", "Basket sizes", *columns, "Onset error: median, worst")
    met = [recovery(kind, 0) for kind in BASKET_KINDS[:2]]
    # Harder cases, which have no target.
    for kind, spread in ((BASKET_KINDS[1], 0.8), (BASKET_KINDS[2], 0), (BASKET_KINDS[3], 0)):
        recovery(kind, spread)

    print_header("Data", "Kind", "Runs of 10 with an insight", "Runs of 10 with a trend")
    nulls = {
        "Independent items": {},
        "The same, uneven sizes": {"spread": 0.8},
        "The same, baskets double in size": {"growth": 2},
    }
    for name, shape in nulls.items():
        for kind in BASKET_KINDS if not shape else BASKET_KINDS[1::2]:
            shops = (planted.independent(seed, BASKETS, **shape) for seed in SEEDS)
            met.append(false_alarms(name, kind, (shown(shop.lines(), kind) for shop in shops)))
    for kind in BASKET_KINDS[1::2]:
        runs = (shown(lines, kind) for lines in shuffled_retail(data))
        met.append(false_alarms("Online Retail, times shuffled", kind, runs, insights=False))
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
