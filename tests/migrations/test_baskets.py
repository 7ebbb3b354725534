"""`sluice.baskets` and `sluice.history`."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from pgsluice import database
from tests import reference
from tests.reader import reader_of


@pytest.mark.parametrize("kind", ["frequent", "fuzzy_up_to_date"])
def test_they_follow_the_jobs_definitions(shop, kind):
    rng, start = random.Random(1), datetime(2024, 1, 20, tzinfo=UTC)
    rows = [
        (
            rng.choice([*range(60), None]),
            rng.choice([*"aabbcdex ", None]),
            rng.choice([1, 2, -1, None]),
            start + timedelta(hours=rng.randrange(2000)),
        )
        for _ in range(400)
    ]
    shop.table([*rows, (99, "a", 1, start), (99, "b", 1, "20260-01-01")], at="timestamptz")
    options = {"exclude_items": ["x"], "max_basket_size": 3, "filter": "basket <> 7", "timezone": "Etc/GMT-9"}
    shop.create(kind=kind, min_support="0.9", **options)
    shop.run()
    baskets = reference.baskets_of([row for row in rows if row[0] != 7], shop.options["shop"])
    assert len(baskets) == shop.job().baskets

    def month(moment):
        return (moment + timedelta(hours=9)).month

    for items in ([], ["a"], ["b", "a", "b"], ["x"]):
        holders = [(moment, len(held)) for moment, held in baskets if set(items) <= set(held)]
        found = shop.db.execute("SELECT time, size FROM sluice.baskets('shop', %s)", [items]).fetchall()
        assert sorted(found) == sorted(holders)
        counts, totals = (Counter(month(moment) for moment, _ in each) for each in (holders, baskets))
        history = shop.db.execute("SELECT * FROM sluice.history('shop', %s)", [items]).fetchall()
        assert [(month(row[0]), *row[1:]) for row in history] == [
            (n, counts[n], totals[n], counts[n] / totals[n], None) for n in sorted(totals)
        ]
    assert history[0][0] == datetime(2023, 12, 31, 15, tzinfo=UTC)
    assert shop.value("SELECT current_setting('TimeZone')") != "Etc/GMT-9"


def test_a_numeric_time_has_periods_of_round_length(shop):
    shop.table()
    shop.fill(*["ab", "a"] * 50, first=0)
    shop.create()
    shop.run()
    query = "SELECT period_start_number, count, baskets FROM sluice.history('shop', '{b}', %s)"
    assert shop.db.execute(query, ["month"]).fetchall() == [(first, 5, 10) for first in range(0, 100, 10)]
    assert shop.db.execute(query, ["60"]).fetchall() == [(0, 30, 60), (60, 20, 40)]
    assert shop.db.execute("SELECT * FROM sluice.baskets('shop', '{b}')").fetchone() == ("0", None, 2, 0)


def test_what_they_refuse(shop):
    shop.table()
    shop.create()
    shop.create("timeless", time_column=None)
    shop.run("timeless")
    for query, message in [
        ("sluice.baskets('nobody', '{a}')", "there is no job"),
        ("sluice.baskets('shop', '{a}')", "has not run yet"),
        ("sluice.baskets('timeless', '{a,NULL}')", "without NULL"),
        ("sluice.history('timeless', '{a}')", "needs a time"),
    ]:
        with pytest.raises(psycopg.Error, match=message):
            shop.db.execute(f"SELECT * FROM {query}")
    shop.run()
    with pytest.raises(psycopg.Error, match="period must be hour, day"):
        shop.db.execute("SELECT * FROM sluice.history('shop', '{a}', 'fortnight')")


def test_they_read_with_the_callers_rights(shop, url):
    shop.table()
    shop.fill("ab", "ab", "b")
    shop.create()
    shop.run()
    with reader_of(url) as reader_url, database.connect(reader_url) as reader:
        for function in ("baskets", "history"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege, match="table lines"):
                reader.execute(f"SELECT * FROM sluice.{function}('shop', '{{a}}')")
        shop.db.execute(
            f"GRANT SELECT ON lines TO {reader.info.user}; ALTER TABLE lines ENABLE ROW LEVEL SECURITY;"
            "CREATE POLICY own ON lines USING (basket > 1)"
        )
        assert reader.execute("SELECT basket FROM sluice.baskets('shop', '{a}')").fetchall() == [("2",)]
        assert database.value(reader, "SELECT sum(baskets) FROM sluice.history('shop', '{a}')") == 2
