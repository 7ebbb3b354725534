"""Bundles, follow-ups and quantities in a job: their figures, sentences and commands, and the library's."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.planted_customers import add_follow_up, planted
from pgsluice_miners.api import mine_frame
from tests.acceptance.test_library import assert_same
from tests.figures import printed
from tests.figures.views import Recount
from tests.shop import call

COLUMNS = {
    "basket_column": "invoice_no",
    "item_column": "stock_code",
    "quantity_column": "quantity",
    "time_column": "invoice_date",
    "customer_column": "customer_id",
}
NAMES = [*COLUMNS.values(), "unit_price", "description"]
VIEWS = ("insights", "bundles", "follow_ups")


def fill(shop):
    """In the first bundle, all is bought in one quantity. Every seventh basket has no customer."""
    truth = planted(1, baskets=7000, items=150, each=2)
    # In so small a shop, most must follow up.
    for seed, follow_up in enumerate(2 * sorted(truth.follow_ups)):
        add_follow_up(truth, np.random.default_rng(seed), *map(int, follow_up))
    amounts = np.random.default_rng(0).choice([1, 1, 2, 3, 6, 12, 24], truth.held.shape)
    pair = list(map(int, min(truth.bundles, key=len)))
    amounts[:, pair[1]] = amounts[:, pair[0]]
    start = datetime(2024, 1, 1, 9, tzinfo=UTC)
    rows = [
        (
            *(
                key,
                str(item),
                int(amounts[key, item]),
                start + timedelta(int(truth.times[key]), key % 17 * 600),
            ),
            *(int(truth.customers[key]) if key % 7 else None, int(truth.prices[item]), f"Good {item}"),
        )
        for key, item in np.argwhere(truth.held).tolist()
    ]
    types = "int", "text", "int", "timestamptz", "int", "numeric", "text"
    shop.db.execute(f"CREATE TABLE sales ({', '.join(map(' '.join, zip(NAMES, types, strict=True)))})")
    shop.insert(rows, "sales")
    return truth, rows


@pytest.mark.parametrize("kind", ["frequent", "fuzzy"])
def test_figures_sentences_commands_and_the_library(shop, url, capsys, kind):
    truth, rows = fill(shop)
    options = COLUMNS | {"kind": kind, "min_support": 0.05}
    values = ["quantity", "unit_price"] if kind == "frequent" else None
    call(
        shop.db,
        "create_job",
        "sales",
        source="sales",
        label_column="description",
        **options,
        value_column=values and ", ".join(values),
    )
    shop.run("sales")
    insights, bundles, follow_ups = (shop.rows(view, "sales", "rank") for view in VIEWS)
    assert {frozenset(row.items) for row in bundles} == truth.bundles
    assert {(row.item, row.follower) for row in follow_ups} == truth.follow_ups
    assert insights[0].quantity_matters == (kind == "fuzzy") == ("; most often" in insights[0].headline)

    recount, terminal = (
        Recount(shop.db, dict.fromkeys([*VIEWS, "findings"], "true")),
        printed.Terminal(url, capsys),
    )
    mined = mine_frame(pl.DataFrame(rows, NAMES, orient="row"), **options, value_column=values)
    assert recount.check("findings")
    for view in VIEWS:
        assert recount.check(view)
        for row in printed.ranked(recount, view):
            assert printed.says(row["headline"], *printed.sentence_of(view, row)), row
        command = view.replace("_", "-")
        printed.check_table(
            terminal(command, "sales").out, json.loads(terminal(command, "sales", "--format", "json").out)
        )
        assert_same(getattr(mined, view), shop.rows(view, "sales", "rank"))
    assert follow_ups[0].headline in terminal("explain", "sales", follow_ups[0].follower).out
    assert "pgsluice follow-ups" in terminal("mine", "--source", "sales", "--name", "sales").out


def test_follow_ups_need_customers_and_count_days_in_the_jobs_zone(shop, url, capsys):
    fill(shop)
    call(shop.db, "create_job", "sales", kind="frequent", source="sales", min_support=0.2, **COLUMNS)
    shop.run("sales")
    before = shop.rows("follow_ups", "sales", "rank")
    # The shop is now open across midnight in UTC, but not in its own zone.
    shop.db.execute("UPDATE sales SET invoice_date = invoice_date - interval '10 hours'")
    call(shop.db, "alter_job", "sales", timezone="Australia/Brisbane")
    shop.run("sales")
    assert shop.rows("follow_ups", "sales", "rank") == before != []
    call(shop.db, "alter_job", "sales", reset=["customer_column"])
    shop.run("sales")
    assert not shop.rows("follow_ups", "sales") and shop.rows("bundles", "sales")
    assert "Follow-ups need customers" in printed.Terminal(url, capsys)("follow-ups", "sales").err
