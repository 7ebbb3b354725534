"""Getting about a report: by search, by keyboard and by Back. Also its dates, its paper and its files."""

import re

import pytest
from playwright.sync_api import expect

from tests.browsing import address_of

pytestmark = pytest.mark.xdist_group("report")

on_both = pytest.mark.parametrize("medium", ["laptop", "phone"])


def test_search_takes_quotes_hyphens_and_endings_as_they_are_typed(grocer, reader):
    page = reader.open(grocer.file)
    for typed, item in {
        "50’s": "50'S TIN",
        "O’Brien": "O'BRIEN MUG",
        "7”": '7" PLATE',
        "baker's": "BAKER’S TWINE",
        "t–light": "T-LIGHT",
        "kites": "kite",
    }.items():
        reader.go(f"search?q={typed}")
        assert reader.column("items", "Item") == [item]
    for typed in ("(", "\\", "[a-", ".*"):
        reader.go(f"search?q={typed}")
        assert "Nothing in this file matches" in reader.text()
    page.fill("header input", "o’brien mug")
    page.press("header input", "Enter")
    expect(page.locator("h1")).to_have_text("O'BRIEN MUG")


@on_both
def test_the_keyboard_keeps_its_place(grocer, reader, medium):
    reader.use(medium)
    page = reader.open(grocer.file, "insights")
    link = page.locator("#insights tbody tr:nth-child(20) .rank a")
    link.press("Enter")
    expect(page.locator(".above")).to_contain_text("No. 20")
    page.go_back()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()

    for table, first_new in (("families", ".card:nth-child(13)"), ("insights", "tr:nth-child(26)")):
        page.press(f"#{table} >> text=Show more", "Enter")
        expect(page.locator(f"#{table} {first_new}")).to_be_focused()
        page.keyboard.press("Tab")
        expect(page.locator(f"#{table} {first_new} a").first).to_be_focused()


@on_both
def test_a_view_is_found_as_it_was_left(grocer, reader, medium):
    reader.use(medium)
    page = reader.open(grocer.file, "item/kite")
    page.click("summary")
    copied = page.url.partition("#/")[2]
    page.click("nav >> text=Items")
    page.fill("[data-table=items] input[type=search]", "left 23")
    page.go_back()
    expect(page.locator("details table")).to_be_visible()
    page.click("nav >> text=Items")
    expect(page.locator("[data-table=items] input[type=search]")).to_have_value("left 23")
    assert reader.column("items", "Item") == ["left 23"]

    reader.open(grocer.file, copied)
    expect(page.locator("details table")).to_be_visible()
    page.click("summary")
    assert page.url.endswith("#/item/kite")


def test_dates_are_those_of_the_data_and_charts_show_where_it_lacks(grocer, reader):
    page = reader.open(grocer.file)
    assert "The baskets run from 4 Jan 2023 to 16 Feb 2024." in reader.text()
    reader.go("item/bread")
    assert reader.text(".readout").endswith("baskets. It is partial, up to 16 Feb 2024.")
    assert reader.texts(".plot :is(.y-title, .x-title)") == ["Share of baskets", "Week"]
    assert reader.texts(".x-tick") == ["Mar 2023", "May 2023", "Jul 2023", "Sep 2023", "Nov 2023", "Jan 2024"]
    assert page.locator(".plot .partial").count() == 2
    before, after = (
        re.findall(r"([\d.]+),", run) for run in page.get_attribute(".plot .line", "d").split("M")[1:]
    )
    # The 52nd of 59 weeks.
    assert (float(before[-1]), float(after[0])) == pytest.approx((5100 / 59, 5200 / 59), abs=0.01)
    page.focus(".plot")
    page.keyboard.press("Home")
    assert reader.text(".readout").endswith("It is partial, from 4 Jan 2023.")
    page.keyboard.press("ArrowRight")
    assert "partial" not in reader.text(".readout")


def test_paper_states_its_caps_and_repeats_its_headings(grocer, reader):
    reader.open(grocer.file)
    families = len({row.family for row in grocer.rows("insights")})
    assert f"The first 6 of {families} families." in " ".join(reader.sheets())
    reader.go("insights")
    assert f"{families} families. The first 12 are shown." in reader.sheets()[0]
    reader.go("specialists?patterns.rows=200")
    with_rows = [sheet for sheet in reader.sheets() if re.search(r"left \d+ 1 \d+ [\d.]+% ", sheet)]
    assert len(with_rows) > 1 and all("Pattern Length Count Support Value" in sheet for sheet in with_rows)


def test_files_say_in_their_names_and_their_rows_what_they_are_of(store, reader):
    reader.open(store.file)
    for address, table, column, name in [
        ("item/101", "partners", "item", "shop-item-101-partners.csv"),
        ("item/102", "partners", "item", "shop-item-102-partners.csv"),
        ("segment/France", "items", "segment", "shop-segment-France-items.csv"),
        ("segment/Spain", "rules", "segment", "shop-segment-Spain-rules.csv"),
    ]:
        reader.go(address)
        assert {row[column] for row in reader.download(table)} == {address.partition("/")[2]}
        assert reader.saved_as == name
    reader.go("trends")
    assert f"finding/{reader.download('trends')[0]['finding_id']}" == address_of(store, "trends")
    assert reader.saved_as == "shop-trends.csv"
