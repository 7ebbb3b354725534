"""Keys, items, quantities and times of many types."""

from datetime import UTC, datetime

import pytest

# A type, two spellings of one key, and another key.
KEYS = [
    ("bigint", "9007199254740993", "9007199254740993", "9007199254740992"),
    ("numeric", "1.0", "1.00", "1.5"),
    ("float8", "0", "-0", "0.30000000000000004"),
    ("float4", "0.1", "0.10", "0.10000001"),
    ("text", "a,b\\\\", "a,b\\\\", ""),
    ("text", "NULL", "NULL", "{x}"),
    ("char(5)", "ab", "ab  ", "abc"),
    ("varchar(9)", "é", "é", "e"),
    ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "0" * 32),
    ("date", "2024-03-04", "March 4, 2024", "2024-04-03"),
    ("timestamptz", "2024-03-04 12:00+00", "2024-03-04 13:00+01", "2024-03-04 12:00:00.000001+00"),
    ("bytea", "\\x00ff", "\\x00FF", "\\x00"),
    ("boolean", "t", "yes", "f"),
    ("mood", "glad", "glad", "sad"),
    ("temper", "glad", "glad", "sad"),
    ("code", "7.0", "7", "8"),
    ("elsewhere.citext", "Anna", "ANNA", "Bo"),
    ("interval", "1 day", "24 hours", "1 hour"),
    ("jsonb", "[1.0]", "[1]", "[2]"),
    ("integer[]", "{1,2}", "{1, 2}", "{2,1}"),
]


def test_keys_are_equal_as_their_type_says_whatever_the_writers_settings(shop):
    db = shop.db
    db.execute("CREATE SCHEMA elsewhere; CREATE EXTENSION citext SCHEMA elsewhere")
    db.execute("CREATE TYPE mood AS ENUM ('glad', 'sad'); CREATE DOMAIN code AS numeric")
    db.execute("SET DateStyle = 'SQL, DMY'; SET TimeZone = 'Asia/Kolkata'; SET extra_float_digits = -10")
    db.execute("CREATE DOMAIN temper AS mood")
    db.execute("SET bytea_output = escape")

    def add(key, item):
        db.execute("INSERT INTO lines VALUES (%s, %s, 1, 1)", [key, item])

    for type_, key, same, other in KEYS:
        shop.table(basket=type_)
        add(key, "a")
        shop.create()
        shop.run()
        add(same, "b")
        add(other, "b")
        mode = shop.run().mode
        assert shop.counts() == {"a": 1, "b": 2, "ab": 1}, type_
        assert mode == ("rebuild" if type_ in ("interval", "jsonb", "integer[]") else "update"), type_
        db.execute("DELETE FROM lines WHERE item = 'a'")
        shop.restart()
        shop.run(verify=True)
        assert shop.counts() == {"b": 2}, type_
        db.execute("DROP TABLE lines; SELECT sluice.drop_job('shop')")


def test_keys_of_several_columns_do_not_run_together(shop):
    shop.db.execute(
        "CREATE TABLE lines (x text, y text, item text, quantity int DEFAULT 1, at int DEFAULT 1)"
    )
    shop.db.execute(
        "INSERT INTO lines VALUES ('a,b', 'c', 'p'), ('a', 'b,c', 'q'), ('a', 'c', 'r'), ('a', NULL, 's')"
    )
    shop.create(basket_column="x, y")
    query = "SELECT x || '|' || y, item, quantity, at FROM lines"
    shop.check(query=query)
    shop.db.execute("INSERT INTO lines VALUES ('a,b', 'c', 'q'), ('a', 'b,c', 't'), (NULL, 'c', 's')")
    assert shop.check(query=query, mode="update").changed_baskets == 2
    assert shop.job().ignored_lines == 2


def test_values_that_are_not_finite_are_ignored(shop):
    shop.db.execute("CREATE TABLE lines (basket float8, item numeric, quantity float8, at timestamptz)")
    shop.create(kind="up_to_date", min_count=1)
    shop.run()
    good = (1, 42, 1, "2024-01-01")
    bad = [(0, "NaN"), (0, "Infinity"), (1, "NaN"), (2, "NaN"), (2, "-Infinity"), (3, "infinity"), (3, None)]
    shop.insert([good, *((*good[:column], value, *good[column + 1 :]) for column, value in bad)])
    shop.run(verify=True)
    assert (shop.counts(), shop.job().ignored_lines) == ({"42": 1}, len(bad))


@pytest.mark.parametrize(
    ("columns", "early", "late", "since"),
    [
        ("at date", ["1999-12-31"], ["2024-03-04"], datetime(2024, 3, 4, tzinfo=UTC)),
        ("at timestamp", ["2024-03-04 01:00"], ["2024-03-04 02:30"], datetime(2024, 3, 4, 2, 30, tzinfo=UTC)),
        (
            "at date, t time",
            ["2024-03-04", "9:00"],
            ["2024-03-04", "10:15"],
            datetime(2024, 3, 4, 10, 15, tzinfo=UTC),
        ),
        ("at date, t smallint", ["2024-03-04", 9], ["2024-03-04", 10], datetime(2024, 3, 4, 10, tzinfo=UTC)),
        ("at float8", [-2.5], [-0.25], -0.25),
        ("at numeric", ["1.25"], ["1700000000.123456"], 1700000000.123456),
        ("at bigint", [2**53], [2**53 + 1], float(2**53)),
    ],
)
def test_times(shop, columns, early, late, since):
    shop.db.execute(f"CREATE TABLE lines (basket int, item text, quantity int, {columns})")
    shop.insert([(1, "x", 1, *early), (2, "x", 1, *early), (3, "y", 1, *late)])
    names = ", ".join(column.split()[0] for column in columns.split(", "))
    shop.create(kind="up_to_date", time_column=names, min_support="0.6", min_count=1, timezone="Asia/Tokyo")
    shop.run()
    old, new = shop.rows("patterns", order="items")
    assert (old.whole_history, old.since, old.since_number) == (True, None, None)
    assert (new.whole_history, new.baskets, new.since or new.since_number) == (False, 1, since)
    assert (new.last_seen or new.last_seen_number) == since


def test_a_time_too_fine_to_order_fails_the_run(shop):
    shop.table([(1, "x", 1, "1.00000000000000000001")], at="numeric")
    shop.create(kind="up_to_date")
    assert "time_column holds 1.00000000000000000001" in shop.attempt().error


def test_an_hour_out_of_range_is_rejected(shop):
    shop.table([(1, "x", 1430, "2024-03-04")], at="date")
    shop.create(kind="up_to_date", time_column="at, basket")
    shop.run()
    shop.insert([(1430, "x", 1, "2024-03-04")])
    shop.run()
    assert "time_column holds 1430, which is no hour" in shop.rows("rejected")[0].error


def test_an_integer_key_gives_the_order(shop):
    shop.table()
    shop.fill("x", "y", "y", "y", "x")
    shop.create(kind="up_to_date", time_column=None, quantity_column=None, min_support="0.5", min_count=1)
    shop.check()
    assert shop.rows("patterns", order="items")[0].since_number == 5


def test_huge_and_tiny_quantities_are_summed_exactly(shop):
    shop.table([(1, "x", "1e400", 1), (1, "x", "1e-400", 1), (1, "x", "-1e400", 1), (2, "y", "1e400", 2)])
    shop.insert([(3, "z", "0.1", 3), (3, "z", "0.2", 3), (3, "z", "-0.3", 3)])
    shop.create(kind="fuzzy")
    shop.run(verify=True)
    assert shop.counts() == {"x": 1, "y": 1}
    assert shop.value("SELECT max(peak) < 'infinity' FROM sluice.terms")


def test_an_item_too_long_to_index_is_named(shop):
    shop.table([(1, "é" * 1001, 1, 1)])
    shop.create()
    assert "longer than 2,000 bytes" in shop.attempt().error
