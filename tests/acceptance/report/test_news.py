"""The news that a report leads with, seasons, and addresses that last."""

import pytest

from pgsluice import report
from pgsluice.errors import UsageError
from tests.browsing import address_of, write

pytestmark = pytest.mark.xdist_group("report")


def first_told(grocer, item):
    return next(row for row in grocer.first_findings if (row.type, row.items) == ("trend", [item]))


def test_a_first_run_leads_with_what_began_in_the_last_week_of_the_data(grocer, reader):
    reader.open(grocer.first_run)
    assert reader.sections()[0] == "news"
    assert reader.text("#news h2") == "News since 2 Feb 2024"
    assert reader.texts("#news .sentence") == [first_told(grocer, "kite").headline]
    assert reader.texts("#news .tag") == ["new"]


def test_later_news_is_the_job_s_events_each_told_once(grocer, reader):
    events = grocer.db.execute("SELECT items, headline FROM sluice.news('shop')").fetchall()
    assert ["yo-yo"] in [items for items, _ in events]
    reader.open(grocer.file)
    assert reader.texts("#news .sentence") == [headline for _, headline in events]
    assert "noticed" in reader.text("#news > .note")


def test_seasonal_risers_are_told_from_real_ones(grocer, reader, tmp_path):
    page = reader.open(grocer.file)
    assert "yo-yo" in reader.text("#trends")
    assert "roses" not in reader.text("#trends")
    page.click("#trends >> text=1 seasonal rise")
    (roses,) = [row for row in grocer.rows("trends") if row.nature == "seasonal"]
    assert (reader.column("trends", "What"), reader.column("trends", "Nature")) == (["roses"], ["seasonal"])
    assert reader.column("trends", "A year ago") == [f"{roses.support_year_ago:.0%}"]

    for since in ("2024-01-17", "30 days ago"):
        reader.open(write(grocer.db, tmp_path / "since.html", since=since), "news")
        assert reader.text("h1") == "News since 17 Jan 2024"
        assert reader.texts("#news .named") == ["yo-yo", "kite"]
        assert reader.texts("#seasonal .sentence") == [roses.headline]
    reader.check("news")
    with pytest.raises(UsageError, match="--since must be an interval"):
        report.read(grocer.db, "shop", since="lately")


def test_a_quiet_week_says_so_and_gives_the_latest_changes(store, reader):
    reader.open(store.file)
    assert reader.text("#news > .note").startswith("Nothing has clearly changed")
    assert reader.texts("#news .named") == ["HEDGEHOG NIGHT LIGHT", "GARDEN FLAGS"]
    assert "may also be seasonal" in reader.text("#trends")


def test_an_address_holds_in_next_week_s_report(grocer, reader):
    ranks = {row.finding_id: row.rank for row in grocer.rows("findings")}
    moved = next(row for row in grocer.first_findings if ranks.get(row.finding_id, row.rank) != row.rank)
    titles = []
    for file in (grocer.first_run, grocer.file):
        reader.open(file, f"finding/{moved.finding_id}")
        titles.append(reader.text("h1"))
    assert titles[0] == titles[1] and all(item in titles[0] for item in moved.items)
    reader.open(grocer.first_run, address_of(grocer, "trends", items=["yo-yo"]))
    assert reader.text("h1") == "Not among this report’s findings"


def test_every_type_of_finding_has_a_page_with_the_headline_of_sql(grocer, store, reader):
    types = set()
    for shop in (grocer, store):
        reader.open(shop.file)
        for row in (row for row in shop.rows("findings") if row.rank == 1):
            types.add(row.type)
            reader.go(f"finding/{row.finding_id}")
            assert reader.text(".lead") == row.headline
            assert reader.page.locator(".lead a[href^='#/item/']").count() == len(row.items)
    assert types == {"insight", "trend", "decline", "difference", "bundle", "follow_up"}


def test_a_numeric_time_has_no_weeks_and_a_finding_that_ends_is_news(shop, reader, opened):
    shop.table()
    shop.fill(*["a", "b", "c", "d"] * 100, *["ax", "bx", "cx", "d"] * 25)
    shop.create()
    shop.run()
    opened()
    assert (reader.text("#news h2"), reader.texts("#news .named")) == ("News since at 480", ["x"])
    assert reader.text("#news > .note").startswith("Nothing has clearly changed")
    opened(since="390")
    assert reader.text("#news > .note") == "What began to rise or fall since then."

    address = address_of(shop, "trends")
    shop.fill(*["a", "b", "c", "d"] * 100, first=501)
    shop.run()
    (ended,) = [row for row in shop.rows("finding_events") if row.event == "ended"]
    opened()
    assert f"{ended.headline} ended" in reader.texts("#news li")
    reader.go(address)
    assert reader.text(".lead") == ended.headline
