"""The known answers in the shared folder, through SQL."""

import json

import pytest

from pgsluice import database
from tests.shop import Shop, call
from tests.support import pgsluice


@pytest.fixture
def cases(shared):
    return json.loads((shared / "cases.json").read_text())


def spelled(members):
    return [item if term is None else f"{item}={term}" for item, term in members]


def test_small_cases(shop, cases):
    shop.table()
    for case in cases["baskets"]:
        name = case["name"]
        shop.db.execute("DELETE FROM lines")
        shop.insert(case["lines"])
        shop.create(name, **case["options"])
        shop.check(name)
        patterns, rules = shop.published(name)
        found = sorted([spelled(key), round(count, 9), n] for key, (count, n, _, _) in patterns.items())
        assert found == sorted(case["patterns"]), name
        found = sorted(
            [spelled(x), spelled(y), *(round(v, 9) for v in values)] for (x, y), values in rules.items()
        )
        assert found == sorted(case["rules"]), name


def test_online_retail(url, db, shared, cases):
    pgsluice("load", *sorted((shared / "data/online-retail").glob("*.csv.gz")), "--table", "retail", url=url)
    columns = {"basket_column": "invoice_no", "item_column": "stock_code", "quantity_column": "quantity"}
    real = [case for case in cases["real"] if case["data"].startswith("online-retail")]
    assert len(real) == 5
    with database.Pool(url) as pool:
        shop = Shop(db, pool)
        for case in real:
            call(
                db,
                "create_job",
                "shop",
                source="retail",
                time_column="invoice_date",
                **columns,
                **case["options"],
            )
            shop.run()
            totals = db.execute("SELECT count(*), sum(count), sum(baskets) FROM sluice.patterns").fetchone()
            assert totals == (
                case["patterns"],
                pytest.approx(case["sum_of_counts"], abs=0.001),
                case["sum_of_lifetime_baskets"],
            )
            assert (shop.job().baskets, shop.value("SELECT count(*) FROM sluice.rules")) == (
                case["baskets"],
                case["rules"],
            )
            call(db, "drop_job", "shop")
