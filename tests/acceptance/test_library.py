"""The library's results and findings are the server's."""

import random
from dataclasses import asdict
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from psycopg.rows import namedtuple_row
from psycopg.types.json import Jsonb

from pgsluice_miners import mine, mine_frame
from tests import grocer
from tests.shop import call

VIEW_NAMES = {"antecedent": "antecedent_items", "consequent": "consequent_items"}


def lines():
    rng, start = random.Random(0), datetime(2024, 1, 1, tzinfo=UTC)
    for basket in range(1500):
        items = {f"good {int(rng.expovariate(0.2))}": rng.randint(1, 6) for _ in range(rng.randint(1, 5))}
        if rng.random() < 0.2:
            items |= dict.fromkeys(["tea", "jam", "scones"][: rng.randint(2, 3)], rng.randint(1, 12))
        if rng.random() < 0.25:
            items["cocoa" if basket > 900 else "soda"] = 1
        at = start + timedelta(hours=basket**1.2 // 3)
        yield from ((basket, item, quantity, at) for item, quantity in items.items())


def assert_same(records, rows):
    assert len(records) == len(rows)
    for record, row in zip(records, rows, strict=True):
        # An id rests on the job's name too, which only a `Miner` is told.
        for name, value in (pair for pair in asdict(record).items() if pair[0] != "finding_id"):
            published = row._asdict()[VIEW_NAMES.get(name, name)]
            value = pytest.approx(value) if isinstance(value, float) else value
            assert published == (list(value) if isinstance(value, tuple) else value), name


@pytest.mark.parametrize(
    ("kind", "time"), [("frequent", None), ("frequent", "at"), ("up_to_date", "at"), ("fuzzy", "at")]
)
def test_findings_and_offers(shop, kind, time):
    shop.table(lines(), at="timestamptz")
    shop.create(kind=kind, time_column=time, min_support=None)
    shop.run()
    frame = pl.DataFrame(list(lines()), ["basket", "item", "quantity", "at"], orient="row")
    mined = mine_frame(frame, "basket", "item", "quantity", time, kind)
    assert {"jam", "tea"} <= {item for each in mined.insights for item in each.antecedent + each.consequent}
    assert [each[0].items for each in (mined.trends, mined.declines) if each] == [
        ("cocoa",),
        ("soda",),
    ] * bool(time)
    for view in ("insights", "trends", "declines"):
        assert_same(getattr(mined, view), shop.rows(view, order="rank"))
    for basket in (["tea"], ["good 0", "good 30", "jam"], ["cocoa", "unknown", "soda", "good 1"]):
        query = "SELECT item, confidence, lift FROM sluice.recommend('shop', %s, 8)"
        offers = [
            (o.item, pytest.approx(o.confidence), pytest.approx(o.lift)) for o in mined.recommend(basket, 8)
        ]
        assert shop.db.execute(query, [basket]).fetchall() == offers
        assert len(offers) == 8


ITEMS = ["tea", "Tea ", "jam", "café", "CAFE\u0301", "rye", "egg", "oats", " "]
# By column: its type, and what it may hold beside NULL.
CELLS = {
    "basket": ("integer", range(45)),
    "item": ("text", ITEMS),
    "things": ("text[]", [[], ITEMS[:3], ITEMS[3:6], ["rye", None, "rye"]]),
    "quantity": ("integer", [1, 1, 2, 7, -1, 0]),
    "at": ("integer", range(30)),
    "price": ("float8", [0.1, 2.5, -1.0]),
    "aisle": ("text", ["dry", "cold", " "]),
    "fresh": ("boolean", [True, False]),
    "member": ("boolean", [True, False]),
    "gift": ("boolean", [True, False]),
    "town": ("text", ["Ely", "Hay", ""]),
    "day": ("date", [date(2024, 1, 1), date(2024, 1, 2)]),
    "children": ("float8", [0.0, 1.0, 2.5, float("nan")]),
    "age": ("integer", [0] * 30 + list(range(-5, 60))),
    "tags": ("text[]", [[], ["new", " ", None], ["new", "red"]]),
    "buyer_id": ("integer", [0]),
    "buyer": ("jsonb", [{"vip": v, "home": {"rooms": [1, n]}} for v in (True, False) for n in (2, None)]),
}
CHOICES = {
    "category_column": [["aisle"], ["fresh", "aisle"]],
    "value_column": [["price"], ["quantity", "price"]],
    "segment_column": ["member"],
    "time_column": ["at"],
    "customer_column": ["town", "buyer_id", "buyer_id"],
    "available_column": ["fresh", "age"],
    "quantity_column": ["quantity"],
    "fold_items": [True],
    "max_basket_size": [3],
    "exclude_items": [["Café", "gift"], ["aisle=dry", "town=Ely", "egg"]],
}
# By item column: the options that don't go with it.
UNFIT = {
    "item": (),
    "things": ("value_column",),
    None: ("category_column", "available_column", "quantity_column", "fold_items", "max_basket_size"),
}


def random_options(rng, item_column, kind):
    options = {name: rng.choice(values) for name, values in CHOICES.items() if rng.random() < 0.6}
    options["attribute_column"] = [
        "age",
        *rng.sample(["gift", "town", "day", "children", "tags", "buyer"], 3),
    ]
    options |= {"basket_column": "basket", "item_column": item_column, "kind": kind}
    options |= {"min_support": 0.05, "min_count": 1, "max_length": 2}
    unfit = (*UNFIT[item_column], *["value_column"] * (kind == "fuzzy"))
    return {name: value for name, value in options.items() if name not in unfit}


def offers(shop, basket, n):
    rows = shop.db.execute(
        "SELECT item, confidence, lift, reason, quantity FROM sluice.recommend('shop', %s, %s)", [basket, n]
    )
    return [pytest.approx(row) for row in rows]


@pytest.mark.parametrize("item_column", UNFIT)
@pytest.mark.parametrize("seed", range(4))
def test_any_rows_give_the_same_in_a_job_in_its_functions_and_in_the_library(shop, seed, item_column):
    """Each of the three makes members and baskets in its own runtime, and two add up offers."""
    rng = random.Random(f"{seed} {item_column}")
    rows = [
        [None if rng.random() < 0.1 else rng.choice(own) for _, own in CELLS.values()] for _ in range(160)
    ]
    # A job reads only a customer's own lines for `next_items`, so those of a basket must agree.
    for row in rows:
        row[list(CELLS).index("buyer_id")] = (row[0] and row[0] % 7) or None
    shop.db.execute(f"CREATE TABLE t ({', '.join(f'{name} {type}' for name, (type, _) in CELLS.items())})")
    with shop.db.cursor().copy("COPY t FROM STDIN") as copy:
        for *row, buyer in rows:
            copy.write_row([*row, buyer and Jsonb(buyer)])
    options = random_options(rng, item_column, "fuzzy" if seed == 0 else "frequent")
    named = {o: ", ".join(v) for o, v in options.items() if o.endswith("_column") and isinstance(v, list)}
    call(shop.db, "create_job", "shop", source="t", **options | named)
    shop.run()
    mined = mine_frame(pl.DataFrame(rows, list(CELLS), orient="row", infer_schema_length=None), **options)

    published = {
        (*p.items, *(p.terms or ())): pytest.approx((p.count, p.value)) for p in shop.rows("patterns")
    }
    assert {(*p.items, *(p.terms or ())): (p.count, p.value) for p in mined.patterns} == published
    assert {name: own.baskets for name, own in mined.segments.items()} == {
        row.segment: row.baskets for row in shop.rows("segments")
    }
    counts = {(row.item,): row.count for row in shop.rows("items") if row.count} | {(): mined.baskets}
    pairs = [p for p in mined.patterns if len(p.items) == 2 and not p.terms]
    counts |= {p.items: p.count for p in rng.sample(pairs, min(len(pairs), 10))}
    query = "SELECT count(*) FROM sluice.baskets('shop', %s)"
    assert {items: shop.value(query, list(items)) for items in counts} == counts
    for basket in (rng.sample([*ITEMS, "gift"], size) for size in (1, 1, 2, 3, 4)):
        assert [tuple(vars(offer).values()) for offer in mined.recommend(basket, 3)] == offers(
            shop, basket, 3
        )
    for customer in range(7 * (options.get("customer_column") == "buyer_id")):
        query = "SELECT item, probability, times_bought FROM sluice.next_items('shop', %s)"
        found = [(each.item, each.probability, each.times_bought) for each in mined.next_items(customer)]
        assert found == [pytest.approx(row) for row in shop.db.execute(query, [str(customer)])]


def test_both_ask_the_same_items_of_a_huge_basket(shop):
    basket = [f"own {number}" for number in range(210)]
    baskets = [[own, f"with {own}"] for own in basket] * 3 + [[own] for own in basket[5:]]
    shop.table((key, item, 1, key) for key, items in enumerate(baskets) for item in items)
    shop.create(time_column=None)
    shop.run()
    found = [tuple(vars(offer).values()) for offer in mine(baskets, min_support=0.1).recommend(basket, 999)]
    assert found == offers(shop, basket, 999)
    assert [reason for *_, reason, _ in found] == ["partner"] * 200 + ["popular"] * 10


@pytest.mark.parametrize(
    ("kind", "time"), [("fuzzy", "timestamptz"), ("frequent", "numeric"), ("frequent", None)]
)
def test_customers_offers(shop, kind, time):
    rows = [row._replace(at=row.at.toordinal() / 2) if time == "numeric" else row for row in grocer.lines()]
    grocer.table(shop, rows, time or "timestamptz")
    options = {"customer_column": "customer", "category_column": "aisle", "min_support": 0.05}
    options |= {"available_column": "stock"} if time == "numeric" else {}
    shop.create(kind=kind, time_column=time and "at", **options)
    shop.run()
    mined = mine_frame(
        pl.DataFrame(rows, infer_schema_length=None),
        "basket",
        "item",
        "quantity",
        time and "at",
        kind,
        **options,
    )

    def asked(query, *parameters):
        rows = shop.db.cursor(row_factory=namedtuple_row).execute(query, parameters).fetchall()
        numbered = {
            "last_seen": "last_seen_number",
            "last_bought": "last_bought_number",
            "due_at": "due_number",
        }
        own = numbered.items() if time == "numeric" else ()
        return [row._replace(**{a: getattr(row, b) for a, b in own if b in row._fields}) for row in rows]

    assert_same(mined.items, asked("SELECT * FROM sluice.items WHERE item !~ '=' ORDER BY count DESC, item"))
    for item in ("butter", "bread", "plain 3", "unknown"):
        assert_same(
            mined.substitutes(item),
            asked("SELECT * FROM sluice.substitutes WHERE item = %s ORDER BY rank", item),
        )
    for customer, n in [(1, 10), (2, 3), (17, 100), (40, 10), ("nobody", 4)]:
        found = asked("SELECT * FROM sluice.next_items('shop', %s, %s)", str(customer), n)
        assert_same(mined.next_items(customer, n), found)
        assert found
    for basket, among in [
        ({"cup": 6, "bread": 1}, None),
        ({"cup": 12, "aisle=dairy": 2}, ["saucer", "milk"]),
        ({}, None),
    ]:
        quantities = list(basket.values()) if kind == "fuzzy" else None
        found = asked(
            "SELECT * FROM sluice.recommend('shop', %s, 30, %s, %s)", list(basket), among, quantities
        )
        assert_same(mined.recommend(basket, 30, among=among, quantities=quantities), found)
