"""How much of what was planted the findings show, what they show falsely, and what categories hide.

Run as `uv run python -m benchmarks.findings`. Exits with 1 if a target is missed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, product

import numpy as np

from benchmarks import common, planted
from benchmarks.planted import Shop, Shown, shown
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Dictionary, Strings
from pgsluice_miners.options.kinds import BASKET_KINDS, KINDS
from pgsluice_miners.options.shape import JOINT, Shape

SEEDS = range(10)
BASKETS = 30_000
# Two items on the right side let free riders in.
OPTIONS = {"max_consequent": 2}
LISTS = ("insights", "quantities", "trends", "declines")
TOP, LEVELS = 200, ("class", "department")
# Online Retail has no categories. These are made from an item's code and the words of its description.
CATEGORIES = {
    "The first two characters of the code": lambda code, _: [code[:2]],
    "The first three": lambda code, _: [code[:3]],
    "Both, as two levels": lambda code, _: [code[:3], code[:2]],
    "The first word of the description": lambda _, words: words[:1],
    "Its last word": lambda _, words: words[-1:],
}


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


def shuffled_retail(retail: Lines) -> Iterator[Lines]:
    """Online Retail, with the invoices' times dealt out anew for each seed."""
    invoices = Dictionary().add(retail.keys)
    times = retail.times[np.unique(invoices, return_index=True)[1]]
    for seed in SEEDS[:5]:
        yield retail._replace(times=np.random.default_rng(seed).permutation(times)[invoices])


def with_categories(retail: Lines, descriptions: Sequence[str]) -> Iterator[list[object]]:
    """For each way to class Online Retail's items: how many of the top 200 insights are still insights."""
    codes = retail.items.texts()
    # An item's commonest description comes last.
    words = {
        code: text.split()
        for (code, text), _ in Counter(zip(codes, descriptions, strict=True)).most_common()[::-1]
    }
    plain = {kind: list(shown(retail, kind).insights)[:TOP] for kind in BASKET_KINDS}
    for name, classes_of in CATEGORIES.items():
        classes = {code: classes_of(code, own or ["none"]) for code, own in words.items()}
        paths = {code: JOINT.join([code, *map("{}={}".format, LEVELS, own)]) for code, own in classes.items()}
        lines, shape = (
            retail._replace(items=Strings.of(map(paths.get, codes))),
            Shape(categories=LEVELS[: len(classes[codes[0]])]),
        )
        yield [name, *(len(shown(lines, kind, shape).insights.keys() & top) for kind, top in plain.items())]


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
    retail, descriptions = common.retail_lines(data)
    for lines, kind in product(shuffled_retail(retail), BASKET_KINDS):
        found = shown(lines, kind)
        alarms["Online Retail, times shuffled (trends and declines)"].append(any(found[1:]))
    counts = [(name, f"{sum(runs)} of {len(runs)}") for name, runs in alarms.items()]
    common.print_table(["Data", "Runs that showed something"], counts)

    kept = list(with_categories(retail, descriptions))
    common.print_table(["Categories", *(f"`{kind}`" for kind in BASKET_KINDS)], kept)
    met += tuple(min(row[1:]) >= 0.9 * TOP for row in kept)
    return 0 if all(met) and all(np.mean(runs) <= 0.05 for runs in alarms.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
