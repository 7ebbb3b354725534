"""A job names columns of the tables that foreign keys, or `joins`, lead to."""

import psycopg
import pytest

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
