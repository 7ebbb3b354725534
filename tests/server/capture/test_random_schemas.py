"""Random schemas under random statements. After each, every job must agree with a plain SQL count.

PGSLUICE_TEST_SCHEMAS sets how many schemas are tried.
"""

import os
import random

import pytest

SCHEMAS = int(os.environ.get("PGSLUICE_TEST_SCHEMAS", 16))
STATEMENTS = 20

# Each type of key, as an immutable function of a small number.
KEYS = {
    "integer": "{}",
    "bigint": "{} + 10000000000",
    "numeric": "{} * 1.50",
    "float8": "{} / 3.0::float8",
    "text": "'k,\"' || ({})::text",
    "varchar(9)": "({})::text",
    "citext": "('Key' || ({})::text)::citext",
    "uuid": "md5(({})::text)::uuid",
    "date": "date '2024-03-01' + {}",
    "timestamptz": "to_timestamp({} * 40000)",
}
COUNTS = """
    WITH held AS (
        SELECT basket, item FROM source WHERE basket IS NOT NULL AND item IS NOT NULL
        GROUP BY 1, 2 HAVING sum(quantity) > 0)
    SELECT item, count(*) FROM held GROUP BY 1
    UNION ALL SELECT a.item || b.item, count(*)
        FROM held a JOIN held b USING (basket) WHERE a.item < b.item GROUP BY 1
    UNION ALL SELECT 'baskets', count(DISTINCT basket) FROM held
    UNION ALL SELECT 'ignored', count(*) FROM source WHERE basket IS NULL OR item IS NULL
"""
WATCH = '{"lines": "basket", "orders": "basket"}'
# The query that a job reads, and its options. Those without a source get a view.
SOURCES = [
    ("SELECT * FROM lines", {"source": "lines"}),
    ("SELECT * FROM lines WHERE note <> 'void'", {"source": "lines", "filter": "note <> 'void'"}),
    ("SELECT slot AS basket, item, quantity FROM lines", {"source": "lines", "basket_column": "slot"}),
    ("SELECT * FROM low", {"source": "low"}),
    ("SELECT basket, item, quantity FROM lines JOIN orders USING (basket) WHERE is_paid", {"watch": WATCH}),
    ("SELECT o.basket, item, quantity FROM lines l LEFT JOIN orders o USING (basket)", {"watch": WATCH}),
    (
        "SELECT basket, item, quantity FROM lines l WHERE NOT EXISTS "
        "(SELECT FROM orders o WHERE o.basket = l.basket AND NOT is_paid)",
        {"watch": WATCH},
    ),
    (
        "SELECT basket, item, sum(quantity) AS quantity FROM lines GROUP BY 1, 2",
        {},
    ),
    (
        "SELECT basket, item, quantity FROM lines UNION ALL SELECT basket, 'p', 1 FROM orders WHERE is_paid",
        {"watch": WATCH},
    ),
]
SESSIONS = [
    "RESET ALL",
    "SET DateStyle = 'ISO, DMY'; SET TimeZone = 'Asia/Kolkata'; SET extra_float_digits = -9",
]


class World:
    def __init__(self, db, rng):
        self.db, self.rng, self.version, self.ids = db, rng, db.info.server_version // 10000, 0
        self.type = rng.choice(list(KEYS))
        self.generated = rng.choice([None, None, "STORED", "VIRTUAL"])
        if self.generated == "VIRTUAL" and (self.version < 18 or self.type == "citext"):
            self.generated = "STORED"
        self.layout = rng.choice(["plain", "partitions", "partitions", "inheritance"])
        self.tables = ["lines"]
        db.execute("CREATE EXTENSION citext")
        db.execute(f"CREATE TABLE orders (n int PRIMARY KEY, basket {self.type}, is_paid bool DEFAULT true)")
        db.execute(f"INSERT INTO orders SELECT n, {self.key('n')} FROM generate_series(1, 6) n")
        self.create("lines", "PARTITION BY RANGE (slot)" * (self.layout == "partitions"))
        if self.layout == "partitions":
            self.create("low")
            self.create("high", "PARTITION BY HASH (id)")
            self.create("odd")
            self.create("even")
            db.execute(
                "ALTER TABLE high ATTACH PARTITION even FOR VALUES WITH (MODULUS 2, REMAINDER 0);"
                "ALTER TABLE high ATTACH PARTITION odd FOR VALUES WITH (MODULUS 2, REMAINDER 1);"
                "ALTER TABLE lines ATTACH PARTITION low FOR VALUES FROM (0) TO (3);"
                "ALTER TABLE lines ATTACH PARTITION high DEFAULT"
            )
            self.tables += ["low", "high", "odd"]
        else:
            self.create("low")
            if self.layout == "inheritance":
                db.execute("ALTER TABLE low INHERIT lines")
            self.tables += ["low"]
        db.execute(
            "ALTER TABLE lines ADD FOREIGN KEY (parent) REFERENCES orders ON DELETE CASCADE ON UPDATE "
            "SET NULL"
        )

    def key(self, number):
        return f"({KEYS[self.type].format(number)})::{self.type}"

    def create(self, name, clause=""):
        """A table with its columns in any order, and one dropped."""
        generated = f"GENERATED ALWAYS AS ({self.key('n')}) {self.generated}" if self.generated else ""
        columns = ["id int", "slot int", "n int", "item text", "quantity int", "parent int", "gone int"]
        columns += ["note text DEFAULT 'fine'", f"basket {self.type} {generated}"]
        self.rng.shuffle(columns)
        self.db.execute(f"CREATE TABLE {name} ({', '.join(columns)}, UNIQUE (id, slot)) {clause}")
        self.db.execute(f"ALTER TABLE {name} DROP gone")

    @property
    def columns(self):
        return "id, slot, n, item, quantity, parent" + ", basket" * (not self.generated)

    def rows(self, slots=5, old=False):
        rng, rows = self.rng, []
        ids = range(self.ids + 1, self.ids + rng.randint(2, 6))
        self.ids = ids[-1]
        for id_ in sorted(rng.sample(range(1, self.ids + 1), len(ids))) if old else ids:
            n, item = rng.choice([1, 1, 2, 3, 4, 7, "NULL::int"]), rng.choice([*"aabcd", None])
            parent = f"(SELECT n FROM orders WHERE n = {rng.randint(1, 6)})"
            values = [
                id_,
                rng.randrange(slots),
                n,
                f"'{item}'" if item else "NULL",
                rng.choice([1, 2, -1]),
                parent,
            ]
            rows.append(f"({', '.join(map(str, values + [self.key(n)] * (not self.generated)))})")
        return f"VALUES {', '.join(rows)}"

    def where(self):
        return self.rng.choice(
            [f"id % 4 = {self.rng.randrange(4)}", f"n = {self.rng.randint(1, 4)}", "false"]
        )

    def change(self, of=""):
        n = self.rng.choice([f"{of}n + 1", "2", "NULL::int"])
        return self.rng.choice(
            [
                f"n = {n}" + f", basket = {self.key(f'({n})')}" * (not self.generated),
                f"item = '{self.rng.choice('abe')}'",
                f"quantity = -{of}quantity",
                f"note = '{self.rng.choice(['void', 'fine'])}'",
            ]
        )

    def write(self):
        rng, columns, table, order = (
            self.rng,
            self.columns,
            self.rng.choice(self.tables),
            self.rng.randint(1, 7),
        )
        fresh = "id + 100000" + columns.removeprefix("id").replace("parent", "NULL")
        merge = (
            f"MERGE INTO lines t USING ({self.rows(old=True)}) s({columns}) ON t.id = s.id "
            f"WHEN MATCHED AND s.quantity < 0 THEN DELETE "
            f"WHEN MATCHED THEN UPDATE SET slot = (t.slot + 3) % 6, id = -t.id - {self.ids}000, "
            f"{self.change('t.')} "
            f"WHEN NOT MATCHED THEN INSERT ({columns}) VALUES (s.{columns.replace(', ', ', s.')})"
        )
        return rng.choice(
            [
                f"INSERT INTO lines ({columns}) {self.rows()}",
                f"INSERT INTO low ({columns}) {self.rows(slots=3)}",
                f"INSERT INTO lines AS t ({columns}) {self.rows(old=True)} "
                f"ON CONFLICT (id, slot) DO UPDATE SET {self.change('t.')}",
                f"UPDATE {table} SET {self.change()} WHERE {self.where()}",
                f"UPDATE lines SET slot = (slot + 3) % 6, id = -id - {self.ids}000 WHERE {self.where()}",
                f"DELETE FROM {table} WHERE {self.where()}",
                f"WITH gone AS (DELETE FROM lines WHERE {self.where()} RETURNING *) "
                f"INSERT INTO lines ({columns}) SELECT {fresh} FROM gone ON CONFLICT DO NOTHING",
                f"DELETE FROM orders WHERE n = {order}",
                f"UPDATE orders SET is_paid = NOT is_paid WHERE n % 2 = {order % 2}",
                f"INSERT INTO orders VALUES ({order}, {self.key(order)}) ON CONFLICT DO NOTHING",
                *[merge] * 2 * (self.version >= 15),
                *[f"WITH merged AS ({merge}) SELECT"] * (self.version >= 17),
            ]
        )

    def step(self):
        """Make a change. Returns whether it is one that may cost a rebuild."""
        db, rng, luck = self.db, self.rng, self.rng.random()
        db.execute(rng.choice(SESSIONS))
        if luck < 0.1:
            db.execute(
                rng.choice(
                    [
                        "TRUNCATE low",
                        f"ALTER TABLE lines ADD extra_{self.ids}_{rng.randrange(10**6)} int; {self.write()}",
                        f"ALTER TABLE low DISABLE TRIGGER USER; {self.write()}; ALTER TABLE low ENABLE "
                        "TRIGGER USER",
                        f"ALTER TABLE lines RENAME item TO x; DELETE FROM lines WHERE {self.where()};"
                        "ALTER TABLE lines RENAME x TO item",
                    ]
                )
            )
        elif luck < 0.25:
            db.execute("SET extra_float_digits = 3")
            with db.cursor().copy(f"COPY ({self.rows()}) TO STDOUT") as copy:
                data = b"".join(copy)
            with db.cursor().copy(f"COPY lines ({self.columns}) FROM STDIN") as copy:
                copy.write(data)
        elif luck < 0.5:
            again = self.write()
            db.execute(
                f"BEGIN; {self.write()}; SAVEPOINT s; {again}; ROLLBACK TO s; "
                f"{rng.choice([again, self.write()])};" + rng.choice(["COMMIT", "COMMIT", "ROLLBACK"])
            )
        else:
            db.execute(self.write())
        db.execute("RESET ALL")
        return luck < 0.1


@pytest.mark.parametrize("seed", range(SCHEMAS))
def test_jobs_agree_with_a_plain_count(shop, seed):
    rng = random.Random(seed)
    world = World(shop.db, rng)
    shop.db.execute(f"INSERT INTO lines ({world.columns}) {world.rows()}")
    jobs = dict(zip(("one", "two"), rng.sample(SOURCES, 2), strict=True))
    for name, (query, options) in jobs.items():
        if "source" not in options:
            shop.db.execute(f"CREATE VIEW {name} AS {query}")
        shop.create(name, **{"source": name, **options}, time_column=None, min_support="1e-9", max_length=2)
        shop.run(name)
    for _ in range(STATEMENTS):
        may_rebuild = world.step() or world.generated == "VIRTUAL"
        if rng.random() < 0.1:
            shop.restart()
        for name, (query, _) in jobs.items():
            # A rebuild would hide a change that was lost.
            assert shop.run(name).mode == "update" or may_rebuild
            job = shop.job(name)
            found = shop.counts(name) | {"baskets": job.baskets, "ignored": job.ignored_lines}
            assert found == dict(shop.db.execute(COUNTS.replace("source", f"({query}) s")).fetchall())
