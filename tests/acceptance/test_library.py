"""The library's findings are the server's."""

import random
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from pgsluice_miners import mine_frame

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
        for name, value in asdict(record).items():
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
