"""One bad value leaves out its basket or graph, and not the job."""

import json

import pytest

from pgsluice import database
from pgsluice.database import schema
from tests.shop import Shop
from tests.support import disposable_database, with_database

GRAPHS = {
    "kind": "graph",
    "source": "notes",
    "basket_column": "id",
    "graph_column": "body",
    "graph_format": "document",
    **dict.fromkeys(("item_column", "quantity_column", "time_column")),
}


def rejected(shop, name="shop"):
    return {row.key: row.error for row in shop.rows("rejected", name)}


@pytest.mark.parametrize("kind", ["frequent", "fuzzy_up_to_date"])
@pytest.mark.parametrize(
    ("type_", "good", "bad", "error"),
    [
        (
            "date",
            "2026-01-01",
            ("x", 1, "2026000-01-01"),
            "time_column holds 2026000-01-01, which is not in the years",
        ),
        ("timestamptz", "2026-01-01", ("x", 1, "20260-01-01"), "time_column holds 20260-01-01"),
        ("numeric", "1", ("x", 1, "1.00000000000000000001"), "has too many digits"),
        ("numeric", "1", ("x", 1, "1e400"), "is out of range"),
        ("numeric(30, 0)", "1", ("x", 1, "1e20"), "is out of range"),
        ("integer", "1", ("é" * 1001, 1, "1"), "éé..., which is longer than 2,000 bytes"),
        ("integer", "1", ("x", "1e3000", "1"), "quantity_column holds 1000"),
    ],
)
def test_a_basket_is_rejected_until_it_is_mended(shop, kind, type_, good, bad, error):
    shop.table([(key, "a", 1, good) for key in (1, 2, 3)], at=type_)
    shop.create(kind=kind, min_count=1)
    shop.run()
    shop.insert([(2, *bad), (None, *bad)])
    for request in ({}, {"rebuild": True}):
        assert shop.run(verify=True, **request).drifted_baskets == 0
        job = shop.job()
        assert (job.state, job.baskets, job.ignored_lines, shop.counts()) == ("ready", 2, 1, {"a": 2})
        assert list(rejected(shop)) == ["2"]
        assert error in rejected(shop)["2"]
        assert "1 basket or graph is rejected" in job.notice
        shop.restart()
        shop.db.execute("UPDATE lines SET quantity = quantity + 0.0 WHERE basket = 1")
    shop.db.execute("DELETE FROM lines WHERE item <> 'a'")
    assert shop.run(verify=True).mode == "update"
    assert (shop.counts(), rejected(shop)) == ({"a": 3}, {})
    assert "rejected" not in shop.job().notice


def test_a_bad_value_on_an_ignored_line_rejects_nothing(shop):
    far = "2026000-01-01"
    shop.table(
        [(1, "a", 1, "2026-01-01"), (1, "bag", 1, far), (1, " ", 1, far), (1, "b", None, far)], at="date"
    )
    shop.create(kind="up_to_date", exclude_items=["bag"], min_count=1)
    shop.run(verify=True)
    assert (shop.counts(), shop.job().ignored_lines, rejected(shop)) == ({"a": 1}, 3, {})


def test_the_job_fails_only_if_over_half_are_rejected(shop):
    shop.table([(1, "a", 1, "2026-01-01"), (2, "a", 1, "2026000-01-01")], at="date")
    shop.create()
    shop.run()
    shop.insert([(3, "a", 1, "2026000-01-01")])
    assert shop.attempt().error.startswith("2 of 3 baskets are rejected: for key '2', time_column")
    assert shop.counts() == {"a": 1}


def test_graphs_that_are_malformed_or_share_a_key(shop):
    shop.db.execute("CREATE TABLE notes (id text, body text)")
    good = '{"a": 1}'
    shop.insert([(key, good) for key in "abcde"], "notes")
    shop.create(**GRAPHS)
    shop.run()
    shop.insert([("a", good), ("f", "{"), ("g" * 3000, good)], "notes")
    for request in ({}, {"rebuild": True}):
        assert shop.run(verify=True, **request).drifted_baskets == 0
        errors = {key[0]: error for key, error in rejected(shop).items()}
        assert (sorted(errors), shop.job().baskets) == (["a", "f", "g"], 4)
        assert (
            "is repeated" in errors["a"] and "can't be read" in errors["f"] and "longer than" in errors["g"]
        )
        shop.restart()
    shop.db.execute("DELETE FROM notes WHERE id IN ('a', 'f') OR length(id) > 1")
    shop.insert([("a", good), ("f", good)], "notes")
    assert shop.run(verify=True).mode == "update"
    assert (rejected(shop), shop.job().baskets) == ({}, 6)


def test_a_long_key_is_a_basket_like_any_other(shop):
    key = "k" * 5000
    shop.table([(key, "a", 1, 1), (key + "2", "a", 1, 1)], basket="text")
    shop.create()
    shop.check()
    shop.insert([(key, "b", 1, 1)])
    shop.check()
    assert shop.counts() == {"a": 2, "b": 1, "ab": 1}


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "WIN1252"])
def test_bytes_that_are_no_text(server_url, encoding):
    with disposable_database(server_url, options=f"ENCODING '{encoding}' LOCALE 'C'") as name:
        schema.migrate(url := with_database(server_url, name))
        with database.connect(url) as db, database.Pool(url) as pool:
            shop = Shop(db, pool)
            shop.table([(key, "é", 1, 1) for key in "abcd"], basket="text")
            db.execute("CREATE VIEW notes AS SELECT basket || item AS id, to_jsonb(l) AS body FROM lines l")
            shop.create(label_column="item")
            shop.create("graphs", **GRAPHS)
            shop.run()
            bad = f"convert_from('\\x7881', '{encoding}')"
            db.execute(f"INSERT INTO lines VALUES ('a', {bad}, 1, 1), ({bad}, 'é', 1, 1)")
            shop.run(verify=True)
            assert shop.counts() == {"é": 3}
            assert rejected(shop) == {
                "a": "item_column holds x\\201, which has bytes that are no text",
                "x\\201": "basket_column holds x\\201, which has bytes that are no text",
            }
            shop.run("graphs")
            assert (shop.job("graphs").baskets, len(rejected(shop, "graphs"))) == (4, 2)


def test_documents_that_add_up_to_more_than_a_value_can_hold(shop):
    head, tail = json.dumps({"kind": "note"})[:-1], "}"
    shop.db.execute(
        f"CREATE VIEW notes AS SELECT id, '{head}' || repeat(' ', 1200000) || '{tail}' AS body "
        "FROM generate_series(1, 1100) id"
    )
    shop.create(**GRAPHS)
    shop.run()
    assert shop.job().baskets == 1100
