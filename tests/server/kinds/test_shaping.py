"""The options that shape a question, where the property tests don't reach: types, clocks and messages."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from pgsluice import database
from tests.shop import call
from tests.support import pgsluice, wait_for

EVERYTHING = {"kind": "frequent", "basket_column": "id", "min_support": "0.001"}


def job(shop, definition, rows, **options):
    shop.db.execute(f"CREATE TABLE t ({definition}); INSERT INTO t {rows}")
    call(shop.db, "create_job", "shop", **EVERYTHING | {"source": "t"} | options)
    shop.run()


def items(shop):
    return {row.item: row.count for row in shop.rows("items")}


def test_each_element_of_an_array_is_an_item(shop):
    rows = """VALUES (1, '{tea,"a,b",tea}'), (2, '{{tea},{NULL}}'), (3, '{}'), (4, NULL)"""
    job(shop, "id int, things text[]", rows, item_column="things")
    assert items(shop) == {"tea": 2, "a,b": 1} and shop.job().ignored_lines == 3
    shop.db.execute("UPDATE t SET things = things || '{jam}' WHERE id IN (1, 3)")
    assert shop.run(verify=True).mode == "update"
    assert items(shop) == {"tea": 2, "a,b": 1, "jam": 2}
    assert shop.value("SELECT basket FROM sluice.baskets('shop', '{jam,tea}')") == "1"


def test_numbers_get_ranges_as_soon_as_they_have_many_values_and_keep_them_until_a_rebuild(shop):
    job(shop, "id int, age float8", "SELECT n, n FROM generate_series(1, 12) n", attribute_column="*")
    assert items(shop) == {f"age={n}": 1 for n in range(1, 13)}
    shop.db.execute(
        "INSERT INTO t SELECT n, n FROM generate_series(13, 16) n; INSERT INTO t VALUES (17, 'NaN')"
    )
    assert shop.run().mode == "rebuild"
    assert items(shop) == {"age=(-∞, 4)": 3, "age=[4, 8)": 4, "age=[8, 12)": 4, "age=[12, ∞)": 5}
    shop.db.execute("INSERT INTO t SELECT n, n FROM generate_series(101, 116) n")
    shop.restart()
    assert shop.run(verify=True).mode == "update" and items(shop)["age=[12, ∞)"] == 21
    assert shop.value("SELECT count(*) FROM sluice.baskets('shop', ARRAY['age=[4, 8)'])") == 4
    assert shop.run(rebuild=True).drifted_baskets == 0 and items(shop)["age=[16, 108)"] == 8


def test_measurements_of_any_sign_become_terms(shop):
    rows = "SELECT n, n % 31 - 15, 60 - 2 * (n % 31) FROM generate_series(1, 620) n"
    job(shop, "id int, temperature int, heating numeric", rows, kind="fuzzy", attribute_column="*")
    rules = {(row.antecedent, row.consequent): row.confidence for row in shop.rows("rules")}
    assert rules["temperature: Low (≤-12)", "heating: High (54+)"] == 1
    assert shop.rows("insights", order="rank")[0].quantity_matters


@pytest.mark.parametrize("type_", ["timestamptz", "timestamp", "date"])
def test_the_window_ends_at_the_newest_basket_that_is_not_in_the_future(shop, type_):
    rows = "VALUES (1, 'a', '2020-03-01Z'), (2, 'b', '2020-03-02Z'), (3, 'c', '2020-04-01Z')"
    rows += ", (4, 'd', '2999-01-01Z')"
    options = {"item_column": "item", "time_column": "at", "max_age": "30 days"}
    job(
        shop,
        f"id int, item text, at {type_}",
        rows,
        timezone="Europe/Berlin" if type_ == "date" else None,
        **options,
    )
    assert sorted(items(shop)) == ["b", "c", "d"]
    assert shop.job().window_start == datetime(2020, 3, 2, tzinfo=UTC)
    shop.db.execute("DELETE FROM t WHERE id = 3")
    assert shop.run(verify=True).mode == "update" and sorted(items(shop)) == ["a", "b", "d"]
    call(shop.db, "alter_job", "shop", reset=["max_age"])
    assert shop.run().mode == "update" and shop.job().window_start is None


def test_the_window_moves_when_a_basket_stops_being_in_the_future(shop):
    rows = "VALUES (1, 'old', now() - interval '2 days')"
    job(
        shop, "id int, item text, at timestamptz", rows, item_column="item", time_column="at", max_age="1 day"
    )
    soon = shop.value("INSERT INTO t VALUES (2, 'new', now() + interval '1 second') RETURNING at")
    wait_for(lambda: shop.run() and list(items(shop)) == ["new"])
    assert shop.job().window_start == soon - timedelta(days=1)


def test_twins_are_named_until_they_are_folded_and_keep_their_label(shop):
    rows = "VALUES (1, 'Café', 'Coffee'), (2, 'Café', 'Coffee'), (3, U&'CAFE\\0301 ', 'Kaffee')"
    job(shop, "id int, item text, label text", rows, item_column="item", label_column="label")
    assert "1 item is spelled in several ways, such as 'Café' and" in shop.job().notice
    call(shop.db, "alter_job", "shop", fold_items=True)
    shop.run()
    assert "spelled" not in shop.job().notice and items(shop) == {"Café": 3}
    shop.db.execute("INSERT INTO t SELECT n, 'café' FROM generate_series(4, 6) n")
    shop.run(verify=True)
    assert [(row.items, row.pattern, row.count) for row in shop.rows("patterns")] == [(["café"], "Coffee", 6)]


@pytest.mark.parametrize(
    ("type_", "value", "option"),
    [
        ("text", "repeat('x', 3000)", "category_column"),
        ("text", "repeat('x', 3000)", "segment_column"),
        ("text[]", "ARRAY[repeat('x', 3000)]", "attribute_column"),
        ("json", """'{"a": "\\u0000"}'""", "attribute_column"),
        ("numeric", "1e20", "value_column"),
    ],
)
def test_a_value_that_cannot_be_used_rejects_its_basket(shop, type_, value, option):
    rows = f"VALUES (1, 'a', NULL), (2, 'a', NULL), (3, 'a', {value}::{type_})"
    job(shop, f"id int, item text, other {type_}", rows, item_column="item", **{option: "other"})
    (rejected,) = shop.rows("rejected")
    assert (rejected.key, items(shop)) == ("3", {"a": 2}) and rejected.error.startswith(option)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"category_column": "item"}, "item_column and category_column"),
        ({"kind": "fuzzy", "value_column": "price"}, "value_column is not an option of kind fuzzy"),
        ({"value_column": "store"}, "value_column must be one column of numbers"),
        ({"max_age": "90 days"}, "max_age must be a number"),
        ({"max_age": "9", "time_column": None}, "max_age needs time_column"),
        ({"item_column": None, "quantity_column": None}, "needs item_column, or attribute_column"),
        ({"item_column": "tags", "value_column": "price"}, "item_column is an array"),
        ({"targets": ["a"], "exclude_items": ["a"]}, "both targets and exclude_items"),
        ({"segment_column": "store, class"}, "segment_column must be one column"),
    ],
)
def test_a_senseless_combination_is_refused_by_name(shop, options, message):
    shop.wide_table()
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        shop.create(**options)


def stores(shop, **options):
    """Tea is in most baskets of the north, and in few elsewhere."""
    rows = """
        SELECT n, item, store, 2.5 FROM generate_series(1, 900) n,
        LATERAL (SELECT ('{north,south,west}'::text[])[n % 3 + 1]) s(store),
        unnest(ARRAY['bread', CASE WHEN n / 3 % 10 < CASE store WHEN 'north' THEN 8 ELSE 1 END
                                   THEN 'tea' ELSE 'x' || n / 3 % 50 END]) item
    """
    job(
        shop,
        "id int, item text, store text, price numeric",
        rows,
        item_column="item",
        segment_column="store",
        **options,
    )


def test_differences_have_true_counts_below_any_threshold(shop, url):
    stores(shop, min_support="0.5", value_column="price")
    found = [
        (r.segment, r.items, r.count, r.baskets, r.rest_count, r.rest_baskets)
        for r in shop.rows("differences")
    ]
    assert ("north", ["tea"], 240, 300, 60, 600) in found

    def printed(*command):
        return json.loads(pgsluice(*command, "--format", "json", url=url).stdout)

    assert printed("differences", "shop", "--segment", "north", "--item", "tea")[0]["count"] == 240
    best = printed("patterns", "shop", "--segment", "north", "--sort", "value")[0]
    assert (best["items"], best["value"]) == (["bread", "tea"], 1200)
    assert "Did you mean: north" in pgsluice("rules", "shop", "--segment", "North", url=url).stderr


def test_segments_tune_themselves_keep_their_ids_and_go_with_their_option(shop):
    stores(shop, min_support=None)
    before = shop.rows("segment_rules", order="rule_id")
    assert {row.min_count for row in shop.rows("segments")} == {5} and before
    shop.restart()
    assert (
        not shop.run(rebuild=True, verify=True).changes
        and shop.rows("segment_rules", order="rule_id") == before
    )
    shop.db.execute("UPDATE t SET store = 'south' WHERE store = 'west'")
    shop.run(verify=True)
    assert {row.segment: row.baskets for row in shop.rows("segments")} == {"north": 300, "south": 600}
    call(shop.db, "alter_job", "shop", reset=["segment_column"])
    shop.run()
    assert (
        not shop.rows("differences")
        and shop.value("SELECT count(*) FROM sluice_internal.segment_pattern") == 0
    )


def test_a_job_dropped_during_a_run_leaves_no_rows_of_that_runs_new_segment(shop, url):
    def drop(step, done=None):
        if step == "publishing":
            dropping.append(threads.submit(call, other, "drop_job", "shop"))
            wait_for(lambda: shop.value("SELECT pg_blocking_pids(%s)", other.info.backend_pid))

    stores(shop)
    shop.db.execute("UPDATE t SET store = 'new' WHERE store = 'west'")
    with database.connect(url) as other, ThreadPoolExecutor() as threads:
        dropping = []
        assert shop.run(report=drop).changes["segment_pattern", "added"]
        dropping[0].result()
    assert shop.value("SELECT count(*) FROM sluice_internal.segment_pattern") == 0


def test_over_a_thousand_segments_fail_and_the_last_results_stay(shop):
    job(
        shop,
        "id int, item text",
        "SELECT n, 'a' FROM generate_series(1, 1000) n",
        item_column="item",
        segment_column="id",
    )
    shop.db.execute("INSERT INTO t VALUES (0, 'a')")
    assert "at most 1,000" in shop.attempt().error and len(shop.rows("segments")) == 1000


def test_a_target_that_no_basket_holds_is_named(ready):
    ready.alter(targets=["z"])
    ready.check(mode="update")
    assert "No basket holds the target 'z'" in ready.job().notice
