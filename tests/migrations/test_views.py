"""What readers see, and how little a run writes."""

import json

import pytest

from pgsluice import database
from pgsluice.publishing import publisher
from tests.shop import call


def test_measures_and_item_rows(shop):
    shop.table()
    shop.fill("aZ", "aZ", "aZ", "a", "c")
    shop.create()
    shop.run()
    sure, likely = shop.rows("rules", order="confidence DESC")
    assert (sure.antecedent, sure.consequent, sure.antecedent_length, sure.conviction) == ("Z", "a", 1, None)
    measures = likely.support, likely.confidence, likely.lift, likely.leverage, likely.conviction
    assert measures == pytest.approx((0.6, 0.75, 1.25, 0.12, 1.6))
    assert shop.rows("patterns", order="length DESC")[0][2:6] == ("Z, a", ["Z", "a"], None, 2)
    sides = [
        (row.side, row.item) for row in shop.rows("rule_items", order="side") if row.rule_id == sure.rule_id
    ]
    assert sides == [("antecedent", "Z"), ("consequent", "a")]
    assert len(shop.rows("pattern_items")) == 5
    assert {row.item: row.support for row in shop.rows("items")} == {"a": 0.8, "Z": 0.6, "c": 0.2}


@pytest.mark.parametrize("kind", ["frequent", "up_to_date"])
def test_a_new_basket_rewrites_only_the_rows_that_it_touches(shop, kind):
    shop.table()
    shop.fill(*["ab", "cd"] * 50, *["xy"] * 4)
    shop.create(kind=kind, min_count=1)
    shop.check()
    before = shop.versions("pattern") | shop.versions("rule")
    shop.fill("a", first=200)
    shop.db.execute("DELETE FROM lines WHERE basket = 1")
    shop.check()
    after = shop.versions("pattern") | shop.versions("rule")
    untouched = [p.pattern_id for p in shop.rows("patterns") if p.items[0] in "cd"]
    untouched += [r.rule_id for r in shop.rows("rules") if r.antecedent in "cd"]
    assert len(untouched) == 5
    assert all(before[row] == after[row] for row in untouched)


def test_updates_and_idle_runs_do_not_read_the_whole_source(shop):
    shop.table()
    shop.db.execute("INSERT INTO lines SELECT n / 2, n % 7, 1, n FROM generate_series(1, 9000) n")
    # A view that fails on any basket but the new one.
    shop.db.execute(
        "CREATE FUNCTION guard(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$ BEGIN"
        " RETURN 1 / ($1 = 5000 OR NOT EXISTS (SELECT FROM armed))::int; END $$;"
        "CREATE TABLE armed (); CREATE VIEW v AS SELECT basket, item, guard(basket) quantity, at FROM lines"
    )
    shop.create(source="v", watch='{"lines": "basket"}')
    shop.run()
    shop.db.execute("INSERT INTO armed DEFAULT VALUES")
    stored = shop.versions("pattern"), shop.job().refreshed_at
    shop.restart()
    assert str(shop.run()) == "no change"
    assert (shop.versions("pattern"), shop.job().refreshed_at) == stored
    assert shop.job().checked_at > shop.job().refreshed_at
    shop.fill("12", first=5000)
    assert shop.run().changed_baskets == 1
    assert "division by zero" in shop.attempt(rebuild=True).error


def test_a_missing_index_is_suggested(shop):
    shop.table()
    shop.fill(*["ab", "c"] * 500)
    shop.create()
    shop.run()
    assert "CREATE INDEX ON public.lines (basket)" in shop.job().notice
    shop.db.execute("CREATE INDEX ON lines (basket)")
    assert shop.job().notice is None


def test_a_reader_keeps_its_snapshot_and_never_waits(shop, url):
    shop.table()
    shop.fill("ab", "ab")
    shop.create()
    shop.run()
    query = "SELECT antecedent, count FROM sluice.rules ORDER BY 1"
    with database.connect(url) as reader:
        reader.execute("SET lock_timeout = '1ms'; BEGIN ISOLATION LEVEL REPEATABLE READ")
        before = reader.execute(query).fetchall()
        shop.db.execute("UPDATE lines SET item = upper(item)")
        during = []
        shop.run(rebuild=True, report=lambda step, done=None: during.append(reader.execute(query).fetchall()))
        assert all(rows == before for rows in [*during, reader.execute(query).fetchall()])
    assert shop.counts() == {"A": 2, "B": 2, "AB": 2}


def test_labels(shop):
    shop.db.execute("CREATE TABLE lines (basket int, item text, name text)")
    shop.insert([(1, "1", "tea"), (2, "1", "tea"), (3, "1", "typo"), (1, "2", "mug"), (2, "3", "mug")])
    shop.insert([(key, "4", " ") for key in (1, 2, 3)])
    shop.create(label_column="name", quantity_column=None, time_column=None)
    shop.run()
    assert [row.label for row in shop.rows("items", order="item")] == ["tea", "mug (2)", "mug (3)", "4"]
    shop.db.execute(
        "UPDATE lines SET name = 'green tea' WHERE item = '1'; INSERT INTO lines VALUES (1, '5', 'jam')"
    )
    shop.restart()
    shop.run(verify=True)
    assert shop.value("SELECT pattern FROM sluice.patterns WHERE items = '{1,5}'") == "green tea, jam"


def test_fuzzy_text_follows_a_refit_that_touches_only_that_items_baskets(shop):
    shop.table(
        [(1, "milk", 12, 1), (1, "bread", 1, 1), (2, "milk", 12, 2), (2, "bread", 1, 2), (3, "jam", 2, 3)]
    )
    shop.create(kind="fuzzy", terms=["Low", "Middle", "High"], peaks=[1, 6, 12])
    shop.check()
    rule = shop.rows("rules", order="antecedent DESC")[0]
    assert (rule.antecedent, rule.consequent, rule.antecedent_terms) == (
        "milk: High (12+)",
        "bread: Low (≤1)",
        ["High"],
    )
    call(shop.db, "set_terms", "shop", item="milk", terms=["Low", "High"], peaks=[2, 9.5])
    call(shop.db, "set_terms", "shop", item="bread", terms=["Any"], peaks=[1])
    assert shop.check(mode="update").changed_baskets == 2
    assert shop.rows("rules", order="antecedent DESC")[0][3:5] == ("milk: High (9.5+)", "bread")
    assert [row[2:] for row in shop.rows("terms", order="position") if row.item == "milk"] == [
        ("Low", 1, 2),
        ("High", 2, 9.5),
    ]


def test_rule_events_are_announced_and_bounded(shop, url, monkeypatch):
    monkeypatch.setattr(publisher, "MOST_EVENTS", 5)
    shop.table()
    shop.fill("ab")
    shop.create()
    shop.run()
    with database.connect(url) as listener:
        listener.execute("LISTEN sluice_results")
        shop.run()
        shop.db.execute("UPDATE lines SET item = 'c' WHERE item = 'b'")
        shop.run()
        (heard,) = listener.notifies(timeout=30, stop_after=1)
    run_id = shop.value("SELECT max(run_id) FROM sluice.runs")
    assert json.loads(heard.payload) == {"job": "shop", "run_id": run_id, "appeared": 2, "vanished": 2}
    events = shop.rows("rule_events")
    assert len(events) == 5
    assert {(e.event, e.antecedent + e.consequent) for e in events if e.run_id == run_id} == {
        *(("vanished", rule) for rule in ("ab", "ba")),
        *(("appeared", rule) for rule in ("ac", "ca")),
    }


def test_no_view_is_costly_enough_to_be_compiled(shop):
    """That would take a second for each query."""
    shop.table()
    shop.create()
    limit = shop.value("SELECT boot_val::float8 FROM pg_settings WHERE name = 'jit_above_cost'")
    for view in ("jobs", "runs", "rejected", "segments", "cluster_members"):
        (plan,) = shop.value(f"EXPLAIN (FORMAT JSON) SELECT * FROM sluice.{view} WHERE job = 'shop'")
        assert plan["Plan"]["Total Cost"] < limit / 2, view
