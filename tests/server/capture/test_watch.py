"""`watch` is checked against the view, and what is read of a view or filter is what the user meant."""

import json

import psycopg
import pytest

from pgsluice import database

TABLES = """
CREATE TABLE orders (id int PRIMARY KEY, at int);
CREATE TABLE products (id int PRIMARY KEY, name text, stock int);
CREATE TABLE order_lines (id serial, order_id int, product_id int, quantity int DEFAULT 1);
INSERT INTO orders SELECT n, n FROM generate_series(1, 4) n;
INSERT INTO products VALUES (1, 'a', 9), (2, 'b', 9), (3, 'c', 9);
INSERT INTO order_lines (order_id, product_id) SELECT n / 2 + 1, n % 3 + 1 FROM generate_series(0, 7) n
"""
VIEW = """
CREATE VIEW lines AS SELECT {key} AS basket, p.name AS item, l.quantity, o.at
FROM order_lines l {join} orders o ON o.id = l.order_id JOIN products p ON p.id = l.product_id
"""
WATCH = '{"orders": "id", "order_lines": "order_id"}'


def make(shop, key="o.id", join="JOIN"):
    shop.db.execute(TABLES)
    shop.db.execute(VIEW.format(key=key, join=join))


def test_a_column_that_does_not_hold_the_key_is_refused(shop):
    make(shop)
    with pytest.raises(
        psycopg.errors.InvalidParameterValue, match=r"order_lines \(order_id\), not from \(id\)"
    ):
        shop.create(watch='{"orders": "id", "order_lines": "id"}')


@pytest.mark.parametrize(
    ("key", "watch", "table"),
    [
        ("o.id / 2", WATCH, "order_lines"),
        ("o.id", '{"order_lines": "order_id", "products": "id"}', "products"),
    ],
)
def test_a_watch_that_the_view_does_not_bear_out_loses_nothing(shop, key, watch, table):
    make(shop, key)
    shop.create(watch=watch)
    shop.check()
    assert f"public.{table}" in shop.job().notice
    shop.db.execute(
        "UPDATE products SET name = 'z' WHERE id = 1"
        if table == "products"
        else "UPDATE order_lines SET product_id = 1 WHERE order_id = 4"
    )
    shop.check(mode="rebuild")


@pytest.mark.parametrize("key", ["o.id", "l.order_id"])
def test_watch_is_worked_out(shop, key):
    make(shop, key)
    shop.create()
    shop.check()
    assert json.loads(shop.job().watch) == {"public.orders": "id", "public.order_lines": "order_id"}
    shop.db.execute("UPDATE orders SET at = 0 WHERE id = 2; DELETE FROM order_lines WHERE id = 1")
    assert shop.check(mode="update").changed_baskets == 2
    shop.db.execute(VIEW.format(key="o.id / 2", join="JOIN").replace("CREATE", "CREATE OR REPLACE"))
    shop.check(mode="rebuild")
    assert (shop.job().watch, shop.job().capture) == (None, "reread")


def test_a_view_that_is_replaced_is_checked_again(shop):
    make(shop)
    shop.create(watch=WATCH)
    shop.check()
    shop.db.execute(VIEW.format(key="l.id", join="JOIN").replace("CREATE", "CREATE OR REPLACE"))
    shop.check(mode="rebuild")
    assert "not from (order_id)" in shop.job().notice
    shop.db.execute("INSERT INTO order_lines (order_id, product_id) VALUES (1, 3)")
    shop.check(mode="rebuild")


@pytest.mark.parametrize("key", ["o.id::text", "o.id::varchar", "l.order_id::bigint", "o.id::numeric"])
def test_a_key_may_be_cast(shop, key):
    make(shop, key)
    table, column = ("orders", "id") if key.startswith("o") else ("order_lines", "order_id")
    shop.create(watch=f'{{"{table}": "{column}"}}')
    shop.check()
    shop.db.execute(f"DELETE FROM {table} WHERE {column} = 2")
    assert shop.check(mode="update").changed_baskets == 1


@pytest.mark.parametrize("day", ["at::date", "date(at)"])
def test_a_day_in_the_key_is_the_day_in_the_jobs_time_zone(shop, day):
    shop.db.execute(
        "CREATE TABLE visits (customer int, at timestamptz, item text);"
        f"CREATE VIEW lines AS SELECT customer, {day} AS day, item, 1 AS quantity, 1 AS at FROM visits"
    )
    shop.create(basket_column="customer, day", watch='{"visits": "customer, at"}', timezone="Asia/Tokyo")
    shop.run()
    shop.db.execute("SET TimeZone = 'America/Lima'")
    for at, item in [
        ("2024-03-04 20:00+00", "a"),
        ("2024-03-05 03:00+00", "b"),
        ("2024-03-04 03:00+00", "c"),
    ]:
        shop.db.execute("INSERT INTO visits VALUES (1, %s, %s)", [at, item])
        outcome = shop.run(verify=True)
        assert (outcome.mode, outcome.changed_baskets) == ("update", 1)
    assert shop.counts() == {"a": 1, "b": 1, "ab": 1, "c": 1}


@pytest.mark.parametrize(
    ("key", "join"), [("o.id", "LEFT JOIN"), ("l.order_id", "RIGHT JOIN"), ("o.id", "FULL JOIN")]
)
def test_rows_that_an_outer_join_leaves_without_a_key_are_counted_at_once(shop, key, join):
    shop.db.execute(TABLES)
    shop.db.execute(VIEW.format(key=key, join=join).replace("JOIN products", "LEFT JOIN products"))
    shop.create(watch=WATCH)
    shop.check()
    seen = set()
    for statement in [
        "INSERT INTO order_lines (order_id, product_id) VALUES (9, 1), (9, 2)",
        "INSERT INTO orders VALUES (9, 9), (10, 10)",
        "DELETE FROM orders WHERE id = 1",
    ]:
        shop.db.execute(statement)
        shop.check(mode="update")
        seen.add(shop.job().ignored_lines)
    assert len(seen) > 1


def test_only_a_change_to_what_a_job_reads_is_queued_for_it(shop):
    make(shop)
    shop.create(watch=WATCH)
    shop.create(
        "stock",
        source="products",
        basket_column="id",
        item_column="stock",
        quantity_column=None,
        time_column=None,
    )
    shop.check()
    shop.run("stock")
    for statement in [
        "UPDATE order_lines SET id = id + 100, quantity = quantity",
        "UPDATE products SET name = 'z' WHERE false",
        "DELETE FROM products WHERE false",
        "ALTER TABLE products ADD colour text; UPDATE products SET colour = 'red'",
    ]:
        shop.db.execute(statement)
        assert shop.value("SELECT count(*) FROM sluice_internal.inbox") == 0
    shop.db.execute("UPDATE products SET stock = stock - 1")
    assert (shop.job().pending_changes, shop.job("stock").pending_changes) == (0, 3)
    assert str(shop.check()) == "no change"


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("v", {"watch": '{"lines": "basket"}'}),
        ("lines", {"filter": "to_jsonb(lines) ->> 'note' IS NULL"}),
        ("lines", {"filter": "note IS NULL"}),
    ],
)
def test_columns_that_only_a_filter_or_a_whole_row_reads(shop, source, options):
    shop.table()
    shop.fill("ab", "ab")
    shop.db.execute(
        "ALTER TABLE lines ADD note text;"
        "CREATE VIEW v AS SELECT basket, item, quantity, at FROM lines l WHERE to_jsonb(l) ->> 'note' IS NULL"
    )
    shop.create(source=source, **options)
    shop.check(query="TABLE v")
    shop.db.execute("UPDATE lines SET note = 'void' WHERE basket = 1")
    shop.check(query="TABLE v", mode="update")


@pytest.mark.parametrize("home", ["public", "elsewhere"])
@pytest.mark.parametrize(
    "condition",
    [
        "nullif(status, 'void') IS NULL",
        "status IS NOT DISTINCT FROM 'void'",
        "CASE status WHEN 'void' THEN true END",
    ],
)
def test_a_filter_keeps_the_operators_that_its_author_meant(shop, url, home, condition):
    shop.db.execute(f"CREATE SCHEMA IF NOT EXISTS {home}; CREATE EXTENSION citext SCHEMA {home}")
    shop.db.execute(f"ALTER DATABASE {shop.db.info.dbname} SET search_path = ''")
    shop.db.execute(f"SET search_path = public, {home}")
    shop.table()
    shop.fill(*["ab"] * 20)
    shop.db.execute("ALTER TABLE lines ADD status citext DEFAULT 'VOID'")
    shop.create(filter=condition)
    shop.run()
    assert shop.job().baskets == 20
    shop.db.execute("INSERT INTO lines VALUES (21, 'a', 1, 1, 'Void'), (22, 'a', 1, 1, 'paid')")
    assert shop.run(verify=True).mode == "update"
    assert shop.job().baskets == 21
    with database.connect(url) as other:
        assert database.value(other, "SHOW search_path") == '""'


@pytest.mark.parametrize("pattern", ["relation", "function", "window"])
def test_where_parse_trees_cant_be_read_views_and_filters_are_read_whole(shop, pattern):
    assert shop.value("SELECT sluice_internal.trees_are_readable()")
    definition = shop.value("SELECT pg_get_viewdef('sluice_internal.tree_pattern')").rstrip(";")
    shop.db.execute(
        "CREATE OR REPLACE VIEW sluice_internal.tree_pattern AS "
        f"SELECT name, CASE name WHEN '{pattern}' THEN ':renamed (\\d+)' ELSE pattern END AS pattern, "
        f"example, reread_reason FROM ({definition}) p"
    )
    make(shop)
    shop.create(watch=WATCH)
    plain = {"source": "products", "basket_column": "id", "item_column": "name", "time_column": None}
    shop.create("filtered", filter="stock > 0", quantity_column=None, **plain)
    shop.create("plain", quantity_column=None, **plain)
    assert [shop.job(name).capture for name in shop.options] == ["reread", "reread", "triggers"]
    assert "this version of PostgreSQL" in shop.job().reread_reason
    shop.check()


@pytest.mark.parametrize(
    ("setup", "reason"),
    [
        (
            "CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler; ALTER TABLE lines "
            "RENAME TO l;"
            "CREATE TABLE lines USING other AS TABLE l",
            "access method other",
        ),
        # The two extensions are known by their catalogs, as their manuals describe them.
        (
            "CREATE SCHEMA timescaledb_information; CREATE VIEW timescaledb_information.hypertables AS "
            "SELECT 'public'::name AS hypertable_schema, 'lines'::name AS hypertable_name",
            "hypertable of TimescaleDB",
        ),
        (
            "CREATE TABLE pg_dist_partition AS SELECT 'lines'::regclass AS logicalrelid;"
            "ALTER TABLE pg_dist_partition SET SCHEMA pg_catalog",
            "shards by Citus",
        ),
    ],
)
def test_a_table_that_moves_to_other_storage_is_read_whole_and_not_by_pages(shop, setup, reason):
    shop.table()
    shop.fill("ab", "a")
    shop.create()
    shop.check()
    shop.db.execute(setup)
    shop.check(mode="rebuild")
    assert reason in shop.job().reread_reason
    assert shop.value("SELECT plan -> 'heaps' FROM sluice_internal.job") is None
    assert shop.value("SELECT count(*) FROM pg_trigger WHERE tgname ~ '^pgsluice'") == 0


def test_a_rebuild_that_differs_from_the_updated_model_says_so(shop, caplog):
    shop.table()
    shop.fill("ab", "ab", "bc")
    shop.db.execute(
        "CREATE TABLE void (id int); CREATE FUNCTION is_void(int) RETURNS bool IMMUTABLE LANGUAGE plpgsql "
        "AS 'BEGIN RETURN $1 IN (TABLE public.void); END'"
    )
    shop.create(filter="NOT is_void(basket)")
    shop.create("fuzzy", kind="fuzzy_up_to_date", filter="NOT is_void(basket)")
    for name in shop.options:
        shop.run(name)
        shop.db.execute("UPDATE lines SET quantity = quantity + 1, at = at + 1 WHERE basket = 1")
        assert shop.run(name, rebuild=True).drifted_baskets == 0
    shop.db.execute(
        "INSERT INTO void VALUES (2), (3); UPDATE sluice_internal.job_state SET next_rebuild_at = now()"
    )
    shop.restart()
    for name in shop.options:
        assert shop.run(name).drifted_baskets == 2
        assert shop.job(name).baskets == 1
        assert "drifted from the source: 2 baskets" in shop.job(name).notice
    assert [record.action for record in caplog.records if record.levelname == "WARNING"] == [
        "drift_found"
    ] * 2
