"""How many planted bundles, follow-ups and relations between quantities are shown, and what is falsely.

Run as `uv run python -m benchmarks.evidence`. Exits with 1 if a target is missed.
"""

import csv
import gzip
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from operator import itemgetter
from pathlib import Path

import numpy as np

from benchmarks import common, planted_customers, planted_orders
from benchmarks.planted import lists
from pgsluice_miners.api import mine_lines
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Strings
from pgsluice_miners.findings import find_follow_ups
from pgsluice_miners.options.shape import Shape

SEEDS, RUNS = range(10), 20
# By data set: its files, and their columns for the basket, the item, the quantity, the customer and the time.
SHOPS = {
    "Online Retail": ("online-retail/*.csv.gz", "InvoiceNo StockCode Quantity CustomerID InvoiceDate"),
    "The Complete Journey": (
        "complete-journey/transactions.csv.gz",
        "basket_id product_id quantity household_id transaction_timestamp",
    ),
}


class Report:
    """Two tables: of what was planted, and of runs in which nothing should be shown."""

    def __init__(self) -> None:
        self.recovered: list[list[str]] = []
        self.alarms: list[list[str]] = []
        self.is_met = True

    def recovery(self, name: str, runs: Iterable[tuple[set, set]]) -> None:
        """Each run has what was planted and what was shown."""
        planted, shown, both = np.sum([(len(a), len(b), len(a & b)) for a, b in runs], axis=0)
        self.recovered.append([name, f"{planted}", f"{both / planted:.1%}", f"{both / shown:.1%}"])
        self.is_met &= min(both / planted, both / shown) >= 0.95

    def silence(self, name: str, runs: list[bool], most: float = 0.05) -> None:
        self.alarms.append([name, f"{sum(runs)} of {len(runs)}"])
        self.is_met &= np.mean(runs) <= most


def customers(report: Report) -> None:
    shuffled = []
    for spread, sizes in ((0, "even"), (0.8, "uneven")):
        bundles, follow_ups = [], []
        for seed in SEEDS:
            found = lists(shop := planted_customers.planted(seed, spread=spread))
            bundles.append((shop.bundles, set(map(frozenset, found["bundles"]))))
            follow_ups.append((shop.follow_ups, set(found["follow_ups"])))
            shop.customers = np.random.default_rng(seed).permutation(shop.customers)
            shuffled.append(bool(lists(shop, min_support=0.1)["follow_ups"]))
        report.recovery(f"Bundles, {sizes} basket sizes", bundles)
        report.recovery(f"Follow-ups, {sizes} basket sizes", follow_ups)
    report.silence("A follow-up in those shops, customers shuffled", shuffled)


def habits(report: Report) -> None:
    known, unknown = [], []
    for seed in range(RUNS):
        shop = planted_customers.with_customers(seed, spread=0.8 * (seed % 2))
        items = set().union(*planted_customers.add_habits(shop, seed).values())
        for runs, own in ((known, shop), (unknown, replace(shop, customers=None))):
            runs.append(
                any(items & {*row} for rows in lists(own, min_support=0.005).values() for row in rows)
            )
    report.silence("Any finding about one customer's habits", known, 0)
    report.silence("The same without `customer_column`", unknown, 1)


def shuffled_customers(data: Path, files: str, names: str) -> Iterator[bool]:
    """Whether there is a follow-up, for each way to deal out the baskets' customers anew."""
    rows = []
    for path in sorted(data.glob(files)):
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            rows += map(itemgetter(*names.split()), csv.DictReader(file))
    *texts, whose, stamps = zip(*rows, strict=True)
    times = np.array(stamps, "datetime64[us]").astype(np.int64)
    lines = Lines(*map(Strings.of, texts), times, customers=Strings.of(each or None for each in whose))
    miner, results = mine_lines(lines, "frequent", Shape(has_customers=True), min_support=0.1)
    counts = miner.counted(results).counts
    true = counts.customers
    assert len(find_follow_ups(counts, Clock("timestamptz").days).rows)
    for seed in range(RUNS):
        counts.customers = true._replace(numbers=np.random.default_rng(seed).permutation(true.numbers))
        yield len(find_follow_ups(counts, Clock("timestamptz").days).rows) > 0


def quantities(report: Report) -> None:
    alone, related = [], []
    for scales, seed in product(planted_orders.SCALES, SEEDS[:5]):
        shop = planted_orders.of_mixed_scale(seed, scales)
        alone.append(bool(lists(shop, "fuzzy")["quantities"]))
        planted_orders.add_relations(shop, seed)
        related.append((shop.quantity_rules, set(map(frozenset, lists(shop, "fuzzy")["quantities"]))))
    report.recovery("Relations between quantities", related)
    report.silence("`quantity_matters` by the orders' scale alone", alone)


def main() -> int:
    parser = common.parser(__doc__)
    data, report = parser.parse_args().data, Report()
    if not all(any(data.glob(files)) for files, _ in SHOPS.values()):
        parser.error(f"{data} lacks the folder online-retail or complete-journey")
    customers(report)
    for name, shop in SHOPS.items():
        report.silence(f"A follow-up in {name}, customers shuffled", list(shuffled_customers(data, *shop)))
    habits(report)
    quantities(report)
    common.print_table(["Planted", "How many", "Recall", "Precision"], report.recovered)
    common.print_table(["What should not be shown", "Runs that showed it"], report.alarms)
    return int(not report.is_met)


if __name__ == "__main__":
    raise SystemExit(main())
