"""Random changes to four tables, also during runs. A job must update, and agree with one on the joined rows.

PGSLUICE_TEST_SCHEMAS sets how many schemas are tried.
"""

import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from psycopg import errors

from pgsluice import database
from pgsluice.runs import Runner

SCHEMAS = int(os.environ.get("PGSLUICE_TEST_SCHEMAS", 12))
ROUNDS = 8

# Types for the key of a product and for what holds it, with a number's text in each.
KEYS = [
    ("int", "bigint", "{}", "{}"),
    ("numeric", "int", "{}.0", "{}"),
    ("citext", "citext", 'K,"{}', 'k,"{}'),
    ("timestamptz", "timestamptz", "2024-03-{:02} 12:00Z", "2024-03-{:02} 13:00+01"),
]
TABLES = """
CREATE EXTENSION citext;
CREATE TABLE categories (id int PRIMARY KEY, name text);
CREATE TABLE products (id {0} PRIMARY KEY, name text, brand text, category_id int, price numeric);
CREATE TABLE orders (site int, id int, at int, status text, customer text, PRIMARY KEY (site, id)) {2};
CREATE TABLE lines (n int, site int, order_id int, product_id {1}, quantity int, slot int)
"""
PARTITIONS = """
CREATE TABLE even PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE odd PARTITION OF orders FOR VALUES WITH (MODULUS 2, REMAINDER 1)
"""
FOREIGN_KEYS = """
ALTER TABLE products ADD FOREIGN KEY (category_id) REFERENCES categories ON UPDATE CASCADE ON DELETE SET NULL;
ALTER TABLE lines ADD FOREIGN KEY (site, order_id) REFERENCES orders ON UPDATE CASCADE ON DELETE CASCADE,
    ADD FOREIGN KEY (product_id) REFERENCES products ON UPDATE CASCADE ON DELETE CASCADE
"""
JOINS = '{"orders": "site, order_id", "products": "product_id", "categories": "products.category_id"}'
JOINED = """
SELECT l.*, o.at AS "orders.at", o.status AS "orders.status", o.customer AS "orders.customer",
    p.name AS "products.name", p.brand AS "products.brand", p.price AS "products.price",
    c.name AS "categories.name"
FROM lines l LEFT JOIN orders o ON (o.site, o.id) = (l.site, l.order_id)
LEFT JOIN products p ON p.id = l.product_id LEFT JOIN categories c ON c.id = p.category_id
"""
USUAL = {
    "kind": "up_to_date",
    "min_count": 1,
    "min_support": 0.002,
    "max_length": 3,
    "basket_column": "site, order_id",
    "item_column": "product_id",
    "label_column": "products.name",
    "time_column": "orders.at",
}
PAID = {"filter": "orders.status <> 'cancelled'"}
JOBS = [
    PAID | {"category_column": "categories.name", "value_column": "quantity, products.price"},
    {"basket_column": "orders.customer", "category_column": "categories.name", "shards": 3},
    PAID | {"basket_column": "orders.customer, slot", "time_column": None, "kind": "frequent"},
    {"item_column": "products.brand", "segment_column": "orders.status", "max_age": 6},
    {"basket_column": "categories.name, orders.at", "attribute_column": "orders.status"},
    {"kind": "fuzzy", "terms": ["Low", "High"], "peaks": [1, 3], "label_column": "categories.name"}
    | {"filter": "products.name <> 'c' AND quantity < 3"},
]
RESULTS = [
    "SELECT baskets, ignored_lines, return_baskets, window_start_number FROM sluice.jobs WHERE job = %s",
    "SELECT item, label, count, value FROM sluice.items WHERE job = %s",
    "SELECT pattern, items, count, baskets, since_number, value FROM sluice.patterns WHERE job = %s",
    "SELECT antecedent, consequent, count, antecedent_count, lift FROM sluice.rules WHERE job = %s",
    "SELECT segment, pattern, count FROM sluice.segment_patterns WHERE job = %s",
    "SELECT size, time_number FROM sluice.baskets(%s, '{}')",
]
# What writers do to each other, and to their own constraints.
CONFLICTS = errors.IntegrityError, errors.DeadlockDetected, errors.SerializationFailure


class Writer:
    def __init__(self, db, seed, key):
        self.db, self.rng, self.key = db, random.Random(seed), key

    def value(self, column):
        rng = self.rng
        if column in ("products.id", "lines.product_id"):
            text = self.key[2 + (column == "lines.product_id")].format(rng.randint(1, 7))
            return f"'{text}'"
        name = column.partition(".")[2]
        choices = {
            "site": [1, 2],
            "status": ["'paid'", "'paid'", "'sent'", "'cancelled'"],
            "quantity": [1, 1, 2, 3, -1],
            "slot": [1, 2],
            "category_id": [1, 2, 3],
            "n": range(50),
            "at": range(10),
        }.get(
            name,
            ["'a'", "'b'", "'c'", "'d'", "' a'"] if name in ("name", "brand", "customer") else range(1, 7),
        )
        return "NULL" if name != "id" and rng.random() < 0.04 else rng.choice(choices)

    def statement(self, table=None, verb=None):
        rng, columns = (
            self.rng,
            {
                "categories": ["id", "name"],
                "products": ["id", "name", "brand", "category_id", "price"],
                "orders": ["id", "site", "at", "status", "customer"],
                "lines": ["n", "site", "order_id", "product_id", "quantity", "slot"],
            },
        )
        table = table or rng.choice(list(columns))
        values = {name: self.value(f"{table}.{name}") for name in columns[table]}
        chosen = rng.choice(columns[table][: 3 if table == "lines" else 1])
        where = f"WHERE {chosen} = {self.value(f'{table}.{chosen}')}"
        match verb or rng.choice(["insert", "insert", "update", "update", "update", "delete"]):
            case "insert":
                listed = ", ".join(map(str, values.values()))
                return f"INSERT INTO {table} ({', '.join(values)}) VALUES ({listed}) ON CONFLICT DO NOTHING"
            case "update":
                changes = (
                    f"{name} = {values[name]}" for name in rng.sample(columns[table], rng.randint(1, 2))
                )
                return f"UPDATE {table} SET {', '.join(changes)} {where}"
        return f"DELETE FROM {table} {where}"

    def write(self, *what):
        with suppress(*CONFLICTS), self.db.transaction():
            self.db.execute(self.statement(*what))

    def add_ballast(self):
        """Rows that no change touches. A smaller model would be compacted at every run, and start anew."""
        for n in range(10, 32):
            product = self.key[2].format(n)
            self.db.execute("INSERT INTO categories VALUES (%s, %s)", [n, f"c{n}"])
            self.db.execute("INSERT INTO products VALUES (%s, %s, %s, %s)", [product, f"p{n}", f"b{n}", n])
            orders = "SELECT %(n)s, id, mod(id, 10), 'paid', %(n)s * id FROM generate_series(10, 29) id"
            self.db.execute(f"INSERT INTO orders {orders}", {"n": n})
            lines = f"SELECT -1, site, id, '{self.key[3].format(n)}', 1, 1 FROM orders WHERE site = {n}"
            self.db.execute(f"INSERT INTO lines {lines}")

    def fill(self, scale):
        for table, rows in {"categories": 1, "products": 2, "orders": 4, "lines": 10}.items():
            for _ in range(rows * scale):
                self.write(table, "insert")

    def transaction(self, pause=0):
        with self.db.transaction(force_rollback=self.rng.random() < 0.1):
            for _ in range(self.rng.randint(1, 4)):
                self.write()
                time.sleep(self.rng.random() * pause)


@contextmanager
def writing(url, seeds, key):
    """Their transactions stay open for a while, so some commit after a run has taken its snapshot."""
    over = threading.Event()

    def keep_writing(seed):
        with database.connect(url) as db:
            db.execute("SET deadlock_timeout = 20; SET TimeZone = 'Asia/Kolkata'; SET DateStyle = 'ISO, DMY'")
            writer = Writer(db, seed, key)
            while not over.is_set():
                writer.transaction(pause=0.03)

    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(keep_writing, seed) for seed in seeds]
        try:
            yield
        finally:
            over.set()
        for writer in writers:
            writer.result()


@pytest.mark.parametrize("seed", range(SCHEMAS))
def test_an_update_agrees_with_a_fresh_job_on_the_joined_rows(shop, url, seed):
    db, rng, has_foreign_keys = shop.db, random.Random(seed), seed // len(JOBS) % 2 == 0
    key, is_partitioned = rng.choice(KEYS), rng.random() < 0.3
    db.execute(TABLES.format(*key[:2], "PARTITION BY HASH (id)" * is_partitioned))
    db.execute(";".join([PARTITIONS * is_partitioned, FOREIGN_KEYS * has_foreign_keys]))
    writer = Writer(db, seed, key)
    writer.add_ballast()
    writer.fill(6)
    options = USUAL | JOBS[seed % len(JOBS)]
    shop.create(**options, joins=None if has_foreign_keys else JOINS)
    shop.run()
    db.execute(f"CREATE TABLE flat AS {JOINED}")
    if condition := options.get("filter"):
        table, rest = condition.split(" ", 1)
        options["filter"] = f'"{table}" {rest}'
    shop.create("flat", **options, source="flat")
    runners, seen = [shop.runner, Runner(shop.pool)], set()
    for number in range(ROUNDS):
        if number % 2:
            with writing(url, [rng.random(), rng.random()], key):
                # A rebuild would hide a change that was lost.
                assert [shop.run(verify=True).mode for _ in range(2)] == ["update"] * 2
            writer.fill(1)
        for table in rng.choices(["categories", "products", "orders", "lines"], k=8):
            writer.write(table, "update")
        writer.transaction()
        # Each of two processes must also learn of what the other has taken.
        shop.runner = runners[number % 3 % 2]
        assert shop.run().mode == "update"
        db.execute(f"TRUNCATE flat; INSERT INTO flat {JOINED}")
        assert shop.run("flat").mode == "rebuild"
        for query in RESULTS:
            ours, fresh = (sorted(map(repr, db.execute(query, [job]))) for job in ("shop", "flat"))
            assert ours == fresh
        seen.add(repr(sorted(shop.counts().items())))
    assert len(seen) > ROUNDS // 2
