"""How much of what was planted the findings show, and how often they show what isn't there.

Run as `uv run python -m benchmarks.findings`. Exits with 1 if a target is missed.
"""

import csv
import gzip
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, product
from pathlib import Path

import numpy as np

from benchmarks import common, planted
from benchmarks.planted import Shop, Shown, shown
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Dictionary, Strings
from pgsluice_miners.options.kinds import BASKET_KINDS, KINDS

SEEDS = range(10)
BASKETS = 30_000
# Two items on the right side let free riders in.
OPTIONS = {"max_consequent": 2}
LISTS = ("insights", "quantities", "trends", "declines")


def scores(shop: Shop, found: Shown, fuzzy: bool) -> dict[str, tuple[int, int, int, int]]:
    """For each of `LISTS`: how many were planted and found, and how many were shown and true."""
    quantities = shop.quantity_rules if fuzzy else set()
    # A pair that takes off, or did sell together, is a true rule too.
    true_rules = shop.rules | quantities | {*shop.trends, *shop.declines}
    lists = (
        (shop.rules, set(found.insights), true_rules),
        (quantities, {items for items, matters in found.insights.items() if matters}, quantities),
        (set(shop.trends), set(found.trends), set(shop.trends)),
        (set(shop.declines), set(found.declines), set(shop.declines)),
    )
    return {
        name: (len(wanted), len(wanted & listed), len(listed), len(listed & true))
        for name, (wanted, listed, true) in zip(LISTS, lists, strict=True)
    }


def recovery(kind: str, spread: float) -> tuple[list[str], bool]:
    """One row of the first table, and whether it meets the targets."""
    totals, errors = np.zeros((len(LISTS), 4)), []
    for seed in SEEDS:
        shop = planted.planted(seed, BASKETS, spread=spread)
        found = shown(shop.lines(), kind, **OPTIONS)
        totals += list(scores(shop, found, KINDS[kind].fuzzy).values())
        for onsets, changes in ((shop.trends, found.trends), (shop.declines, found.declines)):
            errors += [abs(changes[items].onset - onsets[items]) for items in onsets if items in changes]
    shares = [(hit / wanted, true / listed) if wanted else () for wanted, hit, listed, true in totals]
    cells = [" / ".join(f"{share:.1%}" for share in pair) or "–" for pair in shares]
    close = np.mean(np.array(errors) <= 0.02 * BASKETS)
    row = [f"`{kind}`", "uneven" if spread else "even", *cells, f"{close:.1%}"]
    return row, min(close, *chain(*shares)) >= 0.95


def null_shops() -> Iterator[tuple[str, Lines]]:
    shapes = {
        "Independent items": {},
        "The same, with uneven sizes": {"spread": 0.8},
        "Baskets double in size": {"growth": 2},
        "Baskets halve in size": {"growth": 0.5},
    }
    for seed in SEEDS[:5]:
        for name, shape in shapes.items():
            yield name, planted.independent(seed, BASKETS, **shape).lines()
        shop, random = planted.independent(seed, BASKETS, spread=0.8), np.random.default_rng(seed)
        for members in random.permutation(200)[:20].reshape(4, 5):
            planted.add_spike(shop, random, members.tolist())
        yield "Uneven sizes, and four spikes of five items", shop.lines()


def shuffled_retail(data: Path) -> Iterator[Lines]:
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
    for seed in SEEDS[:5]:
        yield Lines(keys, items, quantities, np.random.default_rng(seed).permutation(times)[invoices])


def main() -> int:
    parser = common.parser(__doc__)
    data = parser.parse_args().data
    if not (data / "online-retail").is_dir():
        parser.error(f"there is no folder online-retail in {data}")

    rows, met = zip(*(recovery(kind, spread) for spread in (0, 0.8) for kind in BASKET_KINDS), strict=True)
    common.print_table(["Kind", "Basket sizes", *map(str.title, LISTS), "Onsets within 2%"], rows)

    alarms: dict[str, list[bool]] = defaultdict(list)
    for (name, lines), kind in product(null_shops(), BASKET_KINDS):
        alarms[name].append(any(shown(lines, kind, **OPTIONS)))
    for lines, kind in product(shuffled_retail(data), BASKET_KINDS):
        found = shown(lines, kind, max_basket_size=100)
        alarms["Online Retail, times shuffled (trends and declines)"].append(any(found[1:]))
    counts = [(name, f"{sum(runs)} of {len(runs)}") for name, runs in alarms.items()]
    common.print_table(["Data", "Runs that showed something"], counts)
    return 0 if all(met) and all(np.mean(runs) <= 0.05 for runs in alarms.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
