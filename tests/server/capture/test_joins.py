"""A job names columns of the tables that foreign keys, or `joins`, lead to."""

import psycopg
import pytest

from pgsluice import database
from pgsluice.capture.source import Source
from tests.reader import reader_of
from tests.shop import call
from tests.support import pgsluice

SCHEMA = """
CREATE TABLE categories (id int PRIMARY KEY, name text, parent_id int REFERENCES categories);
CREATE TABLE products (id int PRIMARY KEY, name text, category_id int REFERENCES categories, quantity int);
CREATE TABLE orders (id int PRIMARY KEY, at int, status text DEFAULT 'paid', customer text, note text);
CREATE TABLE lines (
    order_id int REFERENCES orders ON DELETE CASCADE,
    product_id int REFERENCES products, quantity int DEFAULT 1);
INSERT INTO categories VALUES (1, 'drinks'), (2, 'food');
INSERT INTO products VALUES (1, 'tea', 1), (2, 'milk', 1), (3, 'jam', 2), (4, 'bread', 2);
INSERT INTO orders SELECT n, n, 'paid', 'c' || n % 3 FROM generate_series(1, 6) n;
INSERT INTO lines
VALUES (1, 1), (1, 2), (2, 1), (2, 2), (2, 3), (3, 3), (3, 4), (4, 1), (5, 2), (5, 4), (6, 4)
"""
JOB = {
    "basket_column": "order_id",
    "item_column": "product_id",
    "label_column": "products.name",
    "category_column": "categories.name",
    "time_column": "orders.at",
    "filter": "orders.status <> 'cancelled'",
}


@pytest.fixture
def store(shop):
    shop.db.execute(SCHEMA)
    return shop


@pytest.fixture
def running(store):
    store.create(**JOB)
    store.run()
    return store


def items(shop):
    return {row.label: row[3] for row in shop.rows("items")}


def updated(shop, statement):
    """How many baskets a run changes after it."""
    shop.db.execute(statement)
    outcome = shop.run(verify=True)
    assert outcome.mode == "update"
    return outcome.changed_baskets


def refusal(shop, **options):
    with pytest.raises(psycopg.errors.InvalidParameterValue) as error:
        shop.create(**JOB | options)
    return error.value.diag.message_primary


def test_options_and_the_filter_name_other_tables(running):
    drinks, food = "categories.name=drinks", "categories.name=food"
    assert items(running) == {"tea": 3, "milk": 3, "jam": 2, "bread": 3, drinks: 4, food: 4}
    assert running.job().capture == "triggers"
    # Nothing of ours stands in the way.
    running.db.execute("ALTER TABLE orders ALTER status TYPE varchar, DROP at")


def test_a_change_to_any_table_reads_only_the_baskets_that_it_touches(running):
    for statement, baskets in [
        ("UPDATE orders SET note = 'x'; UPDATE products SET quantity = 3", 0),
        ("INSERT INTO categories VALUES (3, 'toys'); INSERT INTO products VALUES (5, 'kite', 3)", 0),
        ("INSERT INTO orders VALUES (7, 7)", 0),
        ("UPDATE products SET name = 'green tea' WHERE id = 1", 0),
        ("UPDATE orders SET at = 9 WHERE id = 1", 1),
        ("UPDATE products SET category_id = 3 WHERE id = 3", 2),
        ("UPDATE categories SET name = 'bakery' WHERE id = 2", 3),
        ("UPDATE orders SET status = 'cancelled' WHERE id = 2", 1),
        ("DELETE FROM orders WHERE id IN (5, 6)", 2),
    ]:
        assert updated(running, statement) == baskets, statement
    categories = {"categories.name=drinks": 2, "categories.name=toys": 1, "categories.name=bakery": 1}
    assert items(running) == {"green tea": 2, "milk": 1, "jam": 1, "bread": 1} | categories


@pytest.mark.parametrize("item", ["product_id", "products.id", "products.sku"])
def test_a_new_name_reads_no_line(store, url, monkeypatch, item):
    store.db.execute("ALTER TABLE products ADD sku text; UPDATE products SET sku = id")
    store.create(**JOB | {"item_column": item})
    store.run()
    rules = {rule.rule_id for rule in store.rows("rules")}
    monkeypatch.delattr(Source, "rows")
    for statement, pattern in [
        ("UPDATE products SET name = ' chai' WHERE id = 1", "chai, milk"),
        ("UPDATE products SET name = 'chai' WHERE id = 3", "chai (1), milk"),
        ("UPDATE products SET name = NULL WHERE id > 1", "chai, 2"),
    ]:
        store.db.execute(statement)
        assert (store.run().mode, store.rows("runs", order="run_id")[-1].changed_baskets) == ("update", 0)
        assert store.value("SELECT pattern FROM sluice.patterns WHERE items = '{1,2}'") == pattern
    assert {rule.rule_id for rule in store.rows("rules")} == rules


def test_a_line_may_come_before_its_product_and_its_order(store):
    store.db.execute("ALTER TABLE lines DISABLE TRIGGER ALL; INSERT INTO lines VALUES (9, 9)")
    store.db.execute("ALTER TABLE lines ENABLE TRIGGER ALL")
    store.create(**JOB)
    store.run()
    assert (updated(store, "INSERT INTO orders VALUES (9, 9)"), items(store)["9"]) == (1, 1)
    assert (updated(store, "INSERT INTO products VALUES (9, 'fig')"), items(store)["fig"]) == (1, 1)


def test_the_commands_and_functions_that_read_the_source(running, url):
    running.db.execute("UPDATE orders SET status = 'cancelled' WHERE id = 1")
    baskets = "SELECT array_agg(basket) FROM sluice.baskets('shop', '{2,categories.name=food}')"
    assert running.value(baskets) == ["2", "5"]
    history = running.db.execute("SELECT count, baskets FROM sluice.history('shop', '{4}', '4')")
    assert history.fetchall() == [(1, 2), (2, 3)]
    assert running.value(f"SELECT count(*) FROM {running.job().read_from}") == 9
    pgsluice("verify", "shop", url=url)
    for command in (["explain", "shop", "4"], ["tree", "shop"]):
        assert "bread" in pgsluice(*command, url=url).stdout


def test_a_graph_job_reads_other_tables(store, url):
    store.db.execute(
        "CREATE TABLE remarks (id int PRIMARY KEY, body jsonb);"
        """INSERT INTO remarks VALUES (1, '{"mood": "glad"}'), (2, '{"mood": "sad"}');"""
        "CREATE TABLE reviews (id int, order_id int REFERENCES orders, remark_id int REFERENCES remarks);"
        "INSERT INTO reviews SELECT n, n, 1 + n % 2 FROM generate_series(1, 6) n"
    )
    options = {"graph_column": "remarks.body", "graph_format": "document", "filter": JOB["filter"]}
    options |= {"attribute_column": "orders.customer", "time_column": "orders.at", "min_support": 0.1}
    call(store.db, "create_job", "shop", kind="graph", source="reviews", basket_column="id", **options)
    store.run()
    assert updated(store, "UPDATE orders SET status = 'cancelled' WHERE id = 1") == 1
    assert updated(store, """UPDATE remarks SET body = '{"mood": "calm"}' WHERE id = 1""") == 3
    assert items(store).items() >= {"calm": 3, "sad": 2, "orders.customer=c0": 2}.items()
    assert '{"mood": "calm"}' in pgsluice("explain", "shop", "calm", url=url).stdout


def test_a_bare_name_is_the_sources_and_a_table_is_joined_only_if_it_is_needed(store):
    store.db.execute(
        'ALTER TABLE lines ADD "products.name" text DEFAULT $$own$$, ADD gift_id int REFERENCES products'
    )
    store.create(
        **JOB
        | {"category_column": None, "quantity_column": "lines.quantity"}
        | {"filter": "quantity = 1 AND orders.status <> 'no products.id' AND ORDERS.at < 6"}
    )
    store.db.execute("ALTER TABLE orders ADD quantity int")
    store.run()
    assert (store.job().baskets, items(store)["own (1)"]) == (5, 3)
    assert "products AS" not in store.job().read_from
    store.alter(filter="order_id IN (SELECT id FROM products WHERE products.name <> 'tea')")
    store.run()
    assert (store.job().baskets, store.job().capture) == (3, "reread")


def test_two_ways_are_an_error_until_joins_chooses(store):
    store.db.execute("ALTER TABLE orders ADD aisle int REFERENCES categories; UPDATE orders SET aisle = 2")
    assert refusal(store) == (
        "several foreign keys lead to categories: (orders.aisle) and (products.category_id). "
        """Choose one, as in joins => '{"categories": "orders.aisle"}'"""
    )
    store.create(**JOB, joins='{"categories": "products.category_id"}')
    store.run()
    assert items(store)["categories.name=food"] == 4
    store.alter(joins='{"categories": "orders.aisle"}')
    assert (store.run().mode, items(store)["categories.name=food"]) == ("rebuild", 6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"label_column": "products.title"},
            'public.products has no column "title"; its columns are id, name',
        ),
        (
            {"label_column": "notes.id"},
            'leads from it to a table "notes", only to categories, orders, products',
        ),
        ({"attribute_column": "orders.*"}, 'public.orders has no column "*"'),
        ({"filter": "notes.id = 1"}, "and of the tables that its foreign keys or joins lead to"),
        ({"filter": "orders.nope"}, "column orders.nope does not exist"),
        ({"filter": "orders.id = 1)) x, (SELECT (true"}, "filter must be"),
        ({"filter": "orders.id = 1; DROP TABLE notes"}, "filter must be"),
        ({"time_column": "orders.status"}, "time_column must be a date, timestamp or number"),
        ({"segment_column": "categories.name"}, "give it one use"),
        ({"joins": "[]"}, "joins must be a JSON object"),
        ({"joins": '{"nope": "order_id"}'}, "joins: there is no table or view nope"),
        ({"joins": '{"lines": "order_id"}'}, "public.lines is the source"),
        ({"joins": '{"notes": "order_id"}'}, "public.notes needs a primary key"),
        (
            {"joins": '{"orders": "id"}'},
            "public.orders needs the column that holds its primary key, not 'id'",
        ),
        ({"joins": '{"orders": null}'}, "public.orders needs the column that holds its primary key"),
        ({"joins": '{"orders": "order_id, quantity"}'}, "a column for each of its primary key (id)"),
        ({"joins": '{"products": "orders.status"}'}, "products can't be compared with status of orders"),
        ({"joins": '{"other.products": "orders.id", "products": "product_id"}'}, "two tables named products"),
    ],
)
def test_what_cant_be_joined_is_refused(store, options, message):
    store.db.execute(
        "CREATE TABLE notes (id int); CREATE SCHEMA other CREATE TABLE products (LIKE products INCLUDING ALL)"
    )
    assert message in refusal(store, **options)


def test_a_changed_or_dropped_foreign_key_is_noticed(running):
    db, drop = running.db, "ALTER TABLE products DROP CONSTRAINT products_category_id_fkey"
    assert updated(running, f"{drop}, ADD FOREIGN KEY (category_id) REFERENCES categories NOT VALID") == 0
    assert updated(running, "ALTER TABLE lines ADD back int; CREATE TABLE x (id int REFERENCES orders)") == 0
    db.execute(drop)
    assert 'no foreign key leads from it to a table "categories"' in running.attempt().error
    assert items(running)["categories.name=food"] == 4
    db.execute("ALTER TABLE products ADD aisle int DEFAULT 2 REFERENCES categories")
    assert (running.run().mode, items(running)["categories.name=food"]) == ("rebuild", 6)
    assert updated(running, "UPDATE products SET aisle = 1 WHERE id = 3") == 2
    db.execute("ALTER TABLE lines ADD FOREIGN KEY (back) REFERENCES orders")
    assert "several foreign keys lead to orders: (back) and (order_id)" in running.attempt().error


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE orders DISABLE TRIGGER USER; UPDATE orders SET status = 'cancelled' WHERE id = 1;"
        "ALTER TABLE orders ENABLE TRIGGER USER",
        "ALTER TABLE orders ALTER status TYPE text USING CASE id WHEN 1 THEN 'cancelled' ELSE status END",
        "ALTER TABLE orders RENAME id TO x; UPDATE orders SET status = 'cancelled' WHERE x = 1;"
        "ALTER TABLE orders RENAME x TO id",
    ],
)
def test_what_triggers_miss_in_a_joined_table_costs_a_rebuild(running, statement):
    running.db.execute(statement)
    assert (running.run().mode, running.job().baskets) == ("rebuild", 5)


def test_a_table_that_is_no_longer_read_loses_its_triggers(running):
    tables = "SELECT array_agg(DISTINCT tgrelid::regclass::text) FROM pg_trigger WHERE tgname ~ '^pgsluice'"
    assert running.value(tables) == ["categories", "lines", "orders", "products"]
    call(running.db, "alter_job", "shop", reset=["category_column", "label_column"])
    assert running.value(tables) == ["lines", "orders"]
    call(running.db, "drop_job", "shop")
    assert running.value(tables) is None


def test_a_watched_view_is_joined_like_a_table(store):
    store.db.execute(
        "CREATE VIEW sold AS SELECT o.id::text AS ticket, product_id, quantity, at "
        "FROM lines JOIN orders o ON o.id = order_id"
    )
    own = {"source": "sold", "basket_column": "ticket", "time_column": "at", "filter": None}
    store.create(**JOB | own, watch='{"orders": "id"}', joins='{"products": "product_id"}')
    store.run()
    assert updated(store, "UPDATE orders SET at = 0 WHERE id = 3") == 1
    assert updated(store, "UPDATE products SET category_id = 1 WHERE id = 4") == 3
    assert updated(store, "UPDATE products SET name = 'bun' WHERE id = 4") == 0
    assert items(store)["bun"] == 3
    store.alter(basket_column="products.category_id")
    assert store.job().reread_reason == "it is a view, and its key is in a joined table"


def test_a_star_stands_for_the_sources_other_columns(store):
    store.db.execute("ALTER TABLE lines ADD is_gift bool DEFAULT true")
    store.create(**JOB | {"basket_column": "orders.customer", "attribute_column": "*"})
    store.run()
    assert updated(store, "UPDATE orders SET customer = 'c9' WHERE id = 1") == 2
    assert {name for name in items(store) if "categories" not in name} == {
        "tea",
        "milk",
        "jam",
        "bread",
        "is_gift",
    }


def test_notice_suggests_the_indexes_that_a_change_needs(store):
    store.db.execute(
        "INSERT INTO orders SELECT n, n FROM generate_series(7, 30000) n;"
        "INSERT INTO lines SELECT n, 1 + n % 4 FROM generate_series(7, 1100) n; ANALYZE"
    )
    store.create(**JOB, customer_column="orders.customer")
    store.run()
    statements = store.job().notice.partition("To avoid that: ")[2]
    assert statements == (
        "CREATE INDEX ON public.lines (order_id); CREATE INDEX ON public.lines (product_id); "
        "CREATE INDEX ON public.orders (customer);"
    )
    store.db.execute(statements)
    assert "INDEX" not in (store.job().notice or "")


def test_keys_and_baskets_need_the_right_to_every_table(running, url):
    running.db.execute("UPDATE orders SET note = repeat('x', 3000) WHERE id = 6")
    running.alter(attribute_column="orders.note")
    running.run()
    with reader_of(url) as own_url, database.connect(own_url) as reader:
        for statement, is_shown in [
            ("GRANT SELECT ON lines, products, categories TO {}", False),
            ("GRANT SELECT (id, at, note) ON orders TO {}", False),
            ("GRANT SELECT (status) ON orders TO {}", True),
        ]:
            running.db.execute(statement.format(reader.info.user))
            assert database.value(reader, "SELECT count(*) FROM sluice.rejected") == is_shown
            if not is_shown:
                with pytest.raises(psycopg.errors.InsufficientPrivilege, match="orders"):
                    reader.execute("SELECT sluice.baskets('shop', '{1}')")
        assert database.value(reader, "SELECT count(*) FROM sluice.baskets('shop', '{1}')") == 3
        running.db.execute("ALTER TABLE orders ENABLE ROW LEVEL SECURITY")
        assert database.value(reader, "SELECT count(*) FROM sluice.rejected") == 0
        assert database.value(reader, "SELECT count(*) FROM sluice.baskets('shop', '{1}')") == 0


def test_the_columns_that_mine_may_choose_among(store):
    store.db.execute("ALTER TABLE orders ADD aisle int REFERENCES categories")
    query = "SELECT name, steps, held_by FROM sluice_internal.joinable_columns('lines', %s) WHERE is_key"
    near = [("orders.id", 1, "order_id"), ("products.id", 1, "product_id")]
    assert store.db.execute(query, [None]).fetchall() == near
    chosen = '{"categories": "products.category_id"}'
    assert store.db.execute(query, [chosen]).fetchall() == [
        *near,
        ("categories.id", 2, "products.category_id"),
    ]
    rows = store.value(
        "SELECT sluice_internal.joined_query('lines', '{order_id,categories.name}', %s)", chosen
    )
    assert store.value(f'SELECT sum(order_id) FROM ({rows}) r WHERE "categories.name" = %s', "food") == 19


def test_a_process_learns_of_a_new_name_that_another_has_taken_in_a_rebuild(running):
    """The snapshot holds no name, so it is then the same as before."""
    first = running.runner
    running.db.execute("UPDATE products SET name = 'chai' WHERE id = 1")
    running.restart()
    running.run(rebuild=True)
    running.runner = first
    running.db.execute("UPDATE products SET name = 'bun' WHERE id = 4")
    assert running.run().mode == "update"
    assert {"chai", "bun"} <= items(running).keys()
