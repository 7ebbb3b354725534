"""Real schemas: views, filters, partitions, inheritance, replication and odd names."""

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from pgsluice import database
from pgsluice.database import schema
from tests.shop import Shop
from tests.support import wait_for, with_database

ORDERS = """
CREATE TABLE orders (id int PRIMARY KEY, at int, cancelled bool DEFAULT false);
CREATE TABLE products (id int PRIMARY KEY, name text);
CREATE TABLE order_lines (order_id bigint, product_id int, quantity int);
INSERT INTO orders SELECT n, n FROM generate_series(1, 6) n;
INSERT INTO products VALUES (1, 'a'), (2, 'b'), (3, 'c');
INSERT INTO order_lines SELECT n / 2 + 1, n % 3 + 1, 1 FROM generate_series(0, 9) n;
CREATE VIEW lines AS
SELECT o.id AS basket, p.name AS item, sum(l.quantity) AS quantity, o.at
FROM orders o JOIN order_lines l ON l.order_id = o.id JOIN products p ON p.id = l.product_id
WHERE NOT o.cancelled GROUP BY o.id, p.name
"""
WATCH = '{"orders": "id", "order_lines": "order_id"}'


def test_a_watched_view_is_updated_by_its_base_tables(shop):
    shop.db.execute(ORDERS)
    shop.create(watch=WATCH)
    assert shop.job().capture == "triggers"
    shop.check()
    for statement, mode, changed in [
        ("INSERT INTO order_lines VALUES (6, 1, 2), (6, 3, 1)", "update", 1),
        ("UPDATE orders SET cancelled = true WHERE id = 2", "update", 1),
        ("UPDATE order_lines SET order_id = 3 WHERE order_id = 4", "update", 2),
        ("UPDATE products SET name = 'z' WHERE id = 1", "rebuild", 4),
        ("INSERT INTO order_lines VALUES (10000000000, 1, 1)", "rebuild", 4),
        (
            "CREATE OR REPLACE VIEW lines AS SELECT id basket, 'k' item, 1::bigint quantity, at "
            "FROM orders, order_lines",
            "rebuild",
            6,
        ),
    ]:
        shop.db.execute(statement)
        assert shop.check(mode=mode).changed_baskets == changed


def test_watch_must_name_base_tables_and_their_columns(shop):
    shop.db.execute(ORDERS + "; CREATE TABLE other (id int)")
    for watch, message in [
        ('{"other": "id"}', "not a base table"),
        ('{"orders": "no"}', 'watch: public.orders has no column "no"'),
        ('{"orders": "id, at"}', "a column for each in basket_column"),
        ('["orders"]', "watch must be a JSON object"),
    ]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
            shop.create(watch=watch)


def test_a_table_that_a_view_reads_twice_rebuilds(shop):
    shop.table([(1, "a", 1, 1), (2, "b", 3, 2), (3, "c", 5, 3)])
    shop.db.execute(
        "CREATE VIEW large AS SELECT * FROM lines WHERE quantity >= (SELECT avg(quantity) FROM lines)"
    )
    shop.create(source="large", watch='{"lines": "basket"}')
    shop.check(query="TABLE large")
    shop.insert([(4, "d", 100, 4)])
    shop.check(query="TABLE large", mode="rebuild")


@pytest.mark.parametrize(
    ("setup", "options"),
    [
        ("CREATE VIEW v AS SELECT basket + 0 AS basket, item, quantity, at FROM lines", {"source": "v"}),
        (
            "CREATE VIEW v AS SELECT * FROM lines WHERE now() > '2020-01-01'",
            {"source": "v", "watch": '{"lines": "basket"}'},
        ),
        ("CREATE VIEW v AS SELECT * FROM lines LIMIT 99", {"source": "v", "watch": '{"lines": "basket"}'}),
        ("", {"filter": "current_date > '2020-01-01'"}),
        ("", {"filter": "random() >= 0"}),
        ("", {"filter": "'now'::text::date > '2020-01-01'"}),
        ("", {"filter": "basket IN (SELECT basket FROM lines)"}),
        (
            "CREATE FUNCTION ok(int) RETURNS bool STABLE LANGUAGE sql AS 'SELECT count(*) > 0 FROM lines'",
            {"filter": "ok(at)"},
        ),
    ],
)
def test_sources_that_triggers_cant_serve_are_read_whole(shop, setup, options):
    shop.table()
    shop.fill("ab", "a")
    shop.db.execute(setup)
    shop.create(**options)
    assert shop.job().capture == "reread"
    assert shop.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'lines'::regclass") == 0
    shop.check()
    shop.fill("bc", first=3)
    shop.check(mode="rebuild")
    refreshed = shop.job().refreshed_at
    assert not shop.check().changes
    assert shop.job().refreshed_at == refreshed


def test_foreign_tables_and_materialized_views_are_read_whole(shop):
    shop.table()
    shop.fill("ab", "a")
    shop.db.execute(
        "CREATE MATERIALIZED VIEW stored AS TABLE lines; CREATE EXTENSION file_fdw;"
        "CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;"
        "CREATE FOREIGN TABLE far (basket int, item text, quantity int, at int) SERVER files"
        " OPTIONS (program 'echo 1,x,1,1', format 'csv')"
    )
    for source in ("stored", "far"):
        shop.create(source, source=source)
        assert shop.job(source).capture == "reread"
        shop.check(source, query=f"TABLE {source}")


def test_rows_move_in_and_out_of_a_filter(shop):
    shop.table()
    shop.fill("ab", "abc", "bc", "c")
    condition = "lines.at < 4 AND item NOT LIKE '%c$1{}' AND to_char(at, '9') <> '' -- why"
    shop.create(filter=condition)
    query = "SELECT * FROM lines WHERE at < 4"
    shop.check(query=query)
    shop.db.execute("UPDATE lines SET at = 5 - at WHERE basket IN (1, 4)")
    shop.check(query=query, mode="update")
    shop.db.execute("SELECT sluice.alter_job('shop', reset => '{filter}')")
    shop.check(mode="rebuild")


def test_a_foreign_partition_can_be_attached_and_written_to(shop, url):
    given = conninfo_to_dict(url)
    shop.db.execute(
        "CREATE TABLE lines (basket int, item text, quantity int, at int) PARTITION BY RANGE (at);"
        "CREATE TABLE near PARTITION OF lines FOR VALUES FROM (0) TO (3); CREATE TABLE far_rows (LIKE lines)"
    )
    shop.create()
    shop.check()
    shop.db.execute(
        "CREATE EXTENSION postgres_fdw; CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw "
        "OPTIONS (host '{host}', port '{port}', dbname '{dbname}');"
        "CREATE USER MAPPING FOR CURRENT_USER SERVER self "
        "OPTIONS (user '{user}', password '{password}')".format(**given)
    )
    shop.db.execute(
        "CREATE FOREIGN TABLE far PARTITION OF lines DEFAULT SERVER self OPTIONS (table_name 'far_rows')"
    )
    shop.fill("ab", "ab", "bc")
    shop.check()
    assert (shop.job().capture, shop.job().baskets) == ("reread", 3)


def test_partitions(shop):
    shop.db.execute(
        "CREATE TABLE lines (basket int, item text, quantity int, at int) PARTITION BY RANGE (at);"
        "CREATE TABLE old PARTITION OF lines FOR VALUES FROM (0) TO (3);"
        "CREATE TABLE new PARTITION OF lines FOR VALUES FROM (3) TO (9) PARTITION BY HASH (basket);"
        "CREATE TABLE new_0 PARTITION OF new FOR VALUES WITH (MODULUS 1, REMAINDER 0);"
        "CREATE TABLE late (at int, quantity int, item text, basket int);"
        "INSERT INTO late VALUES (9, 1, 'z', 9), (9, 1, 'a', 9)"
    )
    shop.fill("ab", "ab", "bc", "ac")
    shop.create()
    shop.create("part", source="old")
    shop.check()
    for statement, mode in [
        ("INSERT INTO new_0 VALUES (5, 'd', 1, 5)", "update"),
        (
            "BEGIN; SET LOCAL session_replication_role = replica; DELETE FROM lines WHERE at = 3; END",
            "update",
        ),
        ("INSERT INTO new VALUES (5, 'a', 1, 5)", "update"),
        ("UPDATE lines SET at = 1, basket = 1 WHERE basket = 4", "update"),
        ("ALTER TABLE lines ATTACH PARTITION late FOR VALUES FROM (9) TO (99)", "rebuild"),
        ("INSERT INTO late VALUES (9, 1, 'b', 9)", "update"),
        ("ALTER TABLE lines DETACH PARTITION late", "rebuild"),
        ("DELETE FROM late", "update"),
        ("TRUNCATE new_0", "rebuild"),
        (
            "CREATE TABLE rest PARTITION OF lines DEFAULT; INSERT INTO lines VALUES (7, 'q', 1, 100)",
            "rebuild",
        ),
        ("DROP TABLE rest", "rebuild"),
    ]:
        shop.db.execute(statement)
        shop.check(mode=mode)
        shop.check("part", query="TABLE old")
    assert shop.value("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'late'::regclass") == 0


def test_inheritance(shop):
    shop.table()
    shop.fill("ab", "a")
    shop.create()
    shop.check()
    for statement, mode in [
        (
            "CREATE TABLE child (extra int) INHERITS (lines); INSERT INTO child VALUES (2, 'c', 1, 2)",
            "rebuild",
        ),
        ("INSERT INTO child VALUES (3, 'c', 1, 3)", "update"),
        ("UPDATE lines SET item = 'd' WHERE item = 'c'", "update"),
        ("ALTER TABLE child NO INHERIT lines", "rebuild"),
        ("CREATE TABLE parent (basket int); ALTER TABLE lines INHERIT parent", "rebuild"),
        ("DELETE FROM parent WHERE basket = 1", "update"),
    ]:
        shop.db.execute(statement)
        shop.check(mode=mode)


def test_every_form_of_write_is_seen(shop):
    shop.table()
    shop.db.execute(
        "CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders SELECT generate_series(1, 9);"
        "ALTER TABLE lines ADD UNIQUE (basket, item), ADD FOREIGN KEY (basket) REFERENCES orders "
        "ON DELETE CASCADE"
    )
    shop.fill("ab", "ab", "bc")
    shop.create()
    shop.check()
    for statement in [
        "INSERT INTO lines VALUES (1, 'a', 1, 1), (4, 'a', 1, 4) ON CONFLICT (basket, item) DO UPDATE "
        "SET item = 'z'",
        "WITH gone AS (DELETE FROM lines WHERE basket = 2 RETURNING *) INSERT INTO lines "
        "SELECT 5, item, 1, 5 FROM gone",
        "DELETE FROM orders WHERE id = 3",
        "BEGIN; SET LOCAL session_replication_role = replica; INSERT INTO lines VALUES (6, 'a', 1, 6); "
        "COMMIT",
    ]:
        shop.db.execute(statement)
        assert shop.check(mode="update").changed_baskets > 0
    shop.db.execute("BEGIN; DELETE FROM lines; ROLLBACK; DELETE FROM lines WHERE false")
    assert shop.job().pending_changes == 0


def test_a_generated_key(shop):
    # From PostgreSQL 18 on it can be virtual, and then triggers can't see it.
    storage = "VIRTUAL" if shop.db.info.server_version >= 180000 else "STORED"
    shop.db.execute(
        "CREATE TABLE lines (item text, quantity int, at int, "
        f"basket int GENERATED ALWAYS AS (at / 10) {storage})"
    )
    shop.create()
    for at in (10, 20):
        shop.insert([("a", 1, at)])
        shop.check()
    assert shop.counts() == {"a": 2}


def test_a_write_leaves_lastval_alone(shop):
    shop.table(basket="serial")
    shop.create()
    shop.db.execute("ALTER SEQUENCE lines_basket_seq RESTART 77; INSERT INTO lines (item) VALUES ('a')")
    assert shop.value("SELECT lastval()") == 77


def test_names_and_items_stay_text(shop):
    table, key, item = '"odd; schema"."Lines"" $code$ %s {}"', '"keys, $function$"', '"size\'%"'
    shop.db.execute(f'CREATE SCHEMA "odd; schema"; CREATE TABLE {table} ({key} text, {item} text)')
    name = "job'); DROP SCHEMA sluice; --"
    columns = {"basket_column": "keys, $function$", "item_column": "size'%", "label_column": "size'%"}
    shop.create(name, source=table, quantity_column=None, time_column=None, **columns)
    shop.run(name)
    items = ["'); DROP TABLE x; --", '{"a",NULL}\\', "%s $1"]
    shop.insert([("k'1", each) for each in items], table)
    assert shop.run(name, verify=True).mode == "update"
    assert shop.rows("patterns", name, order="length DESC")[0].items == sorted(items)


def test_logical_replication_into_the_source_and_out_of_the_database(cluster):
    admin_url = cluster.start()
    with database.connect(admin_url) as admin:
        admin.execute("CREATE DATABASE upstream")
    upstream_url = with_database(admin_url, "upstream")
    schema.migrate(admin_url)
    with (
        database.connect(upstream_url) as upstream,
        database.connect(admin_url) as db,
        database.Pool(admin_url) as pool,
    ):
        shop = Shop(db, pool)
        for connection in (upstream, db):
            connection.execute(
                "CREATE TABLE lines (basket int, item text, quantity int, at int, PRIMARY KEY (basket, item))"
            )
            connection.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        upstream.execute("INSERT INTO lines VALUES (1, 'a', 1, 1), (1, 'b', 1, 1)")
        upstream.execute("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
        shop.create()
        shop.check()
        link = psycopg.sql.Literal(make_conninfo(upstream_url)).as_string()
        db.execute(
            f"CREATE SUBSCRIPTION feed CONNECTION {link} PUBLICATION everything WITH (create_slot = false)"
        )
        for statement in [
            "SELECT",
            "INSERT INTO lines VALUES (2, 'a', 1, 2)",
            "UPDATE lines SET basket = 2 WHERE item = 'b'",
            "DELETE FROM lines WHERE basket = 1",
            "TRUNCATE lines",
        ]:
            upstream.execute(statement)
            rows = upstream.execute("TABLE lines ORDER BY 1, 2").fetchall()
            wait_for(lambda rows=rows: db.execute("TABLE lines ORDER BY 1, 2").fetchall() == rows)
            shop.check(mode="rebuild" if statement.startswith("TRUNCATE") else "update")
        # Each of our tables must allow deletes while it is published.
        for (table,) in db.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'sluice_internal'"
        ).fetchall():
            db.execute(f"DELETE FROM sluice_internal.{table} WHERE false")
