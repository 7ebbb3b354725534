"""Reports of the other basket kinds, of odd names and figures, and of jobs with nothing to show."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from pgsluice_migrations.sentences import percent
from tests.browsing import address_of

pytestmark = pytest.mark.xdist_group("report")

MARKUP = ["<script>", "</script><!--", '<a href="#x">a</a>', "<img src=x>", "&lt;b&gt;", "{{ 7*7 }}", "$&"]
FORMULAS = ["=1+1", "+1", "-2", "@SUM(A1)", " =1", "\t=2", "a;=3", "b\n=4", '"=5"', "\uff1d6"]


def fill(shop, moment=lambda key: key, at="integer"):
    """Two items that go together, and x, which takes off at basket 400."""
    baskets = ["ab", "c", "d", "e"] * 100 + ["ab", "cx", "dx", "ex"] * 25
    shop.table(at=at)
    shop.insert(
        (key, item, 1 + key % 3, moment(key)) for key, basket in enumerate(baskets) for item in basket
    )


def test_a_job_without_a_time_has_no_time_lines(shop, reader, opened):
    fill(shop)
    shop.create(time_column=None)
    shop.run()
    page = opened()
    assert reader.sections() == ["families", "bundles", "omissions"]
    assert re.search("Of the baskets with [ab], 100% also have [ab], against 25% of all", reader.text())
    assert reader.texts("nav a") == ["Overview", "Together", "Bundles", "Items", "For specialists"]
    reader.go("item/a")
    assert reader.sections() == ["partners", "insights", "bundles", "rules"]
    assert page.locator("svg").count() == 0


@pytest.mark.parametrize(
    ("step", "onset", "period"),
    [
        (timedelta(minutes=5), "2 Jan 2024 18:00", "3 Jan 2024, 02:00: "),
        (timedelta(hours=2), "3 Feb 2024", "11 Feb 2024: "),
        (timedelta(days=1), "4 Feb 2025", "May 2025: "),
    ],
    ids=["hours", "days", "months"],
)
def test_times_are_the_job_s_and_no_finer_than_its_periods(shop, reader, opened, step, onset, period):
    fill(shop, lambda key: datetime(2024, 1, 1, tzinfo=UTC) + key // 4 * 4 * step, "timestamptz")
    shop.create(timezone="Asia/Tokyo")
    shop.run()
    shop.db.execute("SET TimeZone = 'America/Lima'; SET DateStyle = 'ISO, DMY'")
    opened(address_of(shop, "trends"))
    assert reader.text(".lead") == f"x is new since {onset}, and in 75% of baskets."
    assert reader.text(".lead") == shop.rows("trends", order="rank")[0].headline
    assert reader.text(".readout").startswith(period)


@pytest.mark.parametrize("kind", ["fuzzy", "fuzzy_up_to_date"])
def test_terms(shop, reader, opened, kind):
    fill(shop)
    shop.create(kind=kind, min_support="0.05", min_count=10, terms=["Few", "Some", "Many"], peaks=[1, 6, 11])
    shop.db.execute("SELECT sluice.set_terms('shop', 'x', '{<b>One,Two}', '{1,2}')")
    shop.run()
    page = opened("item/a")
    assert reader.texts("#terms li") == ["Few at 1 or less", "Some at 6", "Many at 11 or more"]
    middle = re.findall(r"([\d.]+),([\d.]+)", page.get_attribute("path.term-1", "d"))
    assert [x for x, y in middle if float(y) == 0] == ["50.00"]
    reader.go("item/x")
    assert reader.texts("#terms li") == ["<b>One at 1 or less", "Two at 2 or more"]
    assert "x is new since 401, and in 76% of baskets." in reader.text("#timeline")
    reader.check("", "item/a")
    reader.go("specialists")
    saved = {row["pattern"]: float(row["count"]) for row in reader.download("patterns")}
    assert saved == pytest.approx({row.pattern: row[6] for row in shop.rows("patterns")})


def test_an_insight_about_quantities_counts_whole_baskets(shop, reader, opened):
    shop.table(
        (key, item, 2 if (key // 2 if item == "c" else key) % 2 else 9, key)
        for key in range(400)
        for item in "abc"
    )
    shop.create(kind="fuzzy", terms=["Few", "Many"], peaks=[0, 10])
    shop.run()
    (insight,) = shop.rows("insights")
    opened(address_of(shop, "insights"))
    assert insight.count != insight.plain_count == 200
    assert reader.text(".lead") == insight.headline
    assert re.search(r"200\s*baskets have both\s*200\s*have the first", reader.text())
    meanings = set(
        zip(*(reader.column("ranges", title) for title in ("Term", "Means", "Most often")), strict=True)
    )
    assert meanings in ({("Few", "up to 5", "2")}, {("Many", "5 or more", "9")})
    assert set(reader.texts("h1 .quantity")) == {meaning for _, meaning, _ in meanings}
    reader.check(address_of(shop, "insights"))
    reader.go("item/a")
    assert reader.text("#buying .figures") == "2 · 9 usual quantities, the commonest first"


def test_only_none_is_0_and_only_all_is_100(shop, reader, opened):
    shop.table()
    counts = {"all": 25_000, "a": 24_999, "b": 24_900, "c": 2490, "d": 1480, "e": 12, "f": 2}
    for item, count in counts.items():
        shop.db.execute("INSERT INTO lines SELECT n, %s, 1, 1 FROM generate_series(1, %s) n", [item, count])
    shop.create(min_support="0.5")
    shop.run()
    opened("items")
    assert reader.column("items", "Share") == ["100%", ">99.9%", "99.6%", "10%", "5.9%", "0.05%", "<0.01%"]
    assert reader.column("items", "Share") == [percent(count / 25_000) for count in counts.values()]


def test_users_text_stays_text(shop, reader, opened):
    name, long = "</title><h2>shop", "https://example.org/" + "w" * 200
    odd = [*MARKUP, *FORMULAS, long, "שלום עולם"]
    baskets = [["c"], ["d"]] * 200 + [[item, f"with {n}"] for n, item in enumerate(odd)] * 30
    shop.table()
    shop.insert((key, item, 1, key) for key, basket in enumerate(baskets) for item in basket)
    shop.create(name, kind="up_to_date", min_support="0.03", min_count=10, filter="item <> '<i>'")
    shop.run(name)
    page = opened(name=name)
    assert (page.title(), reader.text("h1")) == (f"{name}: pgsluice report", name)
    assert "filter: item <> '<i>'" in reader.text("#omissions")
    for item in MARKUP:
        reader.go("item/" + quote(item, safe=""))
        assert reader.text("h1") == item
        assert item in reader.column("rules", "If")
        assert page.locator("a[href='#x'], img, i, main script").count() == 0
    reader.check("item/" + quote(long, safe=""))

    reader.go("items")
    cells = [row["label"] for row in reader.download("items")]
    assert {*MARKUP, "'=1+1", "'-2", "a;'=3", "b\n'=4"} <= set(cells)
    assert len(cells) == len(shop.rows("items", name))
    # However a spreadsheet splits them.
    parts = [part.strip(' "') for cell in cells for part in re.split("[;\t\n]", cell)]
    assert not [part for part in parts if part.startswith(tuple("=+-@\uff1d"))]


def test_what_was_left_out_is_said_once(shop, reader, opened):
    fill(shop)
    shop.insert([(1, None, 1, 1), (2, "POST", 1, 2), *((600, f"bulk {n}", 1, 499) for n in range(50))])
    shop.create(max_basket_size=20, exclude_items=["POST"], max_age="450")
    shop.run()
    opened()
    outsize, ignored, excluded, old, _ = reader.texts("#omissions li")
    assert outsize.startswith("1 basket with more than 20 items")
    assert ignored.startswith("2 rows of the source")
    assert (excluded, old[:13]) == ("What the job excludes: POST.", "All before 49")


def test_jobs_with_nothing_to_show_say_why(shop, reader, opened):
    shop.table()
    shop.create()
    expect(opened().locator("main")).to_contain_text("no results yet")
    reader.check("", "specialists")
    shop.run()
    opened()
    assert reader.text().count(shop.job().notice) == 1
    shop.fill("a", "b")
    shop.run()
    shop.db.execute("ALTER TABLE lines DROP item")
    error = shop.attempt().error
    opened()
    assert reader.column("items", "Item") == ["a", "b"]
    for address in ("", "item/a", "specialists"):
        reader.check(address)
        assert reader.text(".warning") == f"The last run failed, so these results may be out of date: {error}"
