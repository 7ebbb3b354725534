"""Every part of a shop's report, as a buyer uses it."""

import re
from datetime import UTC
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.browsing import address_of

pytestmark = pytest.mark.xdist_group("report")

CUP = "PORCELAIN TEACUP AND SAUCER WITH A GOLDEN RIM,"


def day(moment):
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%b %Y}"


def one(store, view, item):
    (found,) = [row for row in store.rows(view) if row.items == [item]]
    return found


# The lines that count toward any insight of a family.
TOGETHER = """
SELECT sum(quantity * price)
FROM lines l JOIN (SELECT basket, array_agg(item) AS held FROM lines GROUP BY 1) b USING (basket)
WHERE EXISTS (SELECT FROM sluice.insights, array_cat(antecedent_items, consequent_items) own
              WHERE family = %s AND own <@ held AND l.item = ANY (own))
"""


def values(store):
    return {row.item: row.value for row in store.rows("items")}


def test_the_overview_needs_no_knowledge_of_mining(store, reader):
    reader.open(store.file)
    assert reader.sections() == [
        "news",
        "families",
        "trends",
        "declines",
        "bundles",
        "differences",
        "omissions",
    ]
    assert not re.search("support|confidence|lift|antecedent|itemset|threshold", reader.text(), re.I)

    (cups,) = [card for card in reader.texts("#families .card") if "CAKESTAND" in card]
    assert all(f"{CUP} {colour}" in cups for colour in ("GREEN", "ROSES", "PINK"))
    worth = values(store)
    family = next(row.family for row in store.rows("insights") if "101" in row.consequent_items)
    assert f"Value together {store.value(TOGETHER, family):,.0f}" in cups

    rise, fall = one(store, "trends", "301"), one(store, "declines", "302")
    assert (
        f"HEDGEHOG NIGHT LIGHT went from {rise.support_before:.1%} to {rise.support_after:.0%} "
        f"of baskets around {day(rise.onset)}. {rise.nature} Value {worth['301']:,.0f}"
    ) in reader.text("#trends")
    assert f"GARDEN FLAGS went from {fall.support_before:.0%} to " in reader.text("#declines")
    assert reader.page.locator("#trends .spark .onset, #declines .spark .onset").count() == 2

    france = next(row for row in store.rows("differences") if (row.segment, row.items) == ("France", ["401"]))
    (card,) = [card for card in reader.texts("#differences .card") if card.startswith("France")]
    there = store.value("SELECT sum(quantity * price) FROM lines WHERE item = '401' AND country = 'France'")
    assert (
        f"BUTTER DISH Value {there:,.0f} There {france.support:.0%} Elsewhere {france.rest_support:.1%}"
        in card
    )


def test_637_of_638_is_not_all(store, reader):
    reader.open(store.file)
    assert "Of the baskets with CRÈME BRÛLÉE TORCH, 99.8% also have GAS REFILL" in reader.text("#families")
    reader.go("item/201")
    assert reader.column("partners", "How often")[0] == "99.8%"
    assert "100%" not in reader.text("#partners") + reader.text("#insights")


def test_an_item_has_a_page_that_every_mention_leads_to(store, reader):
    page = reader.open(store.file)
    page.click("#trends >> text=HEDGEHOG NIGHT LIGHT")
    assert page.url.endswith("#/item/301")
    expect(page.locator("h1")).to_be_focused()
    assert {"timeline", "partners", "trends", "segments"} <= set(reader.sections())
    partners = [row for row in store.rows("partners", order="rank") if row.item == "301"]
    saved = reader.download("partners")
    assert [(row["partner"], int(row["count"])) for row in saved] == [(p.partner, p.count) for p in partners]
    assert [float(row["confidence"]) for row in saved] == pytest.approx([p.confidence for p in partners])
    assert [float(row["lift"]) for row in saved] == pytest.approx([p.lift for p in partners], rel=1e-3)

    reader.go("item/401")
    assert "France" in reader.column("differences", "Segment")
    assert sorted(reader.column("segments", "Segment")) == ["France", "Spain", "Wales"]
    page.click("#segments >> text=France")
    assert reader.column("more", "What") == ["BUTTER DISH"]

    reader.open(store.file, "item/" + quote("a/b?c#d %", safe=""))
    assert reader.text("h1") == "ODD CODE"
    for unknown in ("item/none", "item/%", "constructor", "finding/x"):
        reader.go(unknown)
        assert reader.text("h1") == "Not in this report"


def test_a_finding_has_a_time_line_that_the_keyboard_can_read(store, reader):
    page = reader.open(store.file, "trends")
    page.click("tr:has-text('HEDGEHOG') .spark")
    rise = one(store, "trends", "301")
    weeks = [row for row in store.rows("timelines", order="period_start") if row.items == ["301"]]
    assert reader.text("span.onset") == f"Since {day(rise.onset)}"
    chart, mark = (page.locator(part).bounding_box() for part in (".plot svg", ".plot path.onset"))
    passed = (rise.onset - weeks[0].period_start).total_seconds() / (7 * 86400 * len(weeks))
    assert (mark["x"] + mark["width"] / 2 - chart["x"]) / chart["width"] == pytest.approx(passed, abs=0.005)

    while not page.evaluate("document.activeElement.role === 'slider'"):
        page.keyboard.press("Tab")
    page.keyboard.press("Home")
    for week in weeks:
        said = reader.text(".readout")
        assert said.startswith(f"The week from {day(week.period_start)}: ")
        assert said.endswith(f"or {week.count:.0f} of {week.baskets} baskets.")
        page.keyboard.press("ArrowRight")
    assert " ".join(page.get_attribute(".plot", "aria-valuetext").split()) == said
    page.mouse.move(chart["x"] + 2, chart["y"] + 50)
    assert day(weeks[0].period_start) in reader.text(".readout")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert reader.column("periods", "With it") == [f"{week.count:.0f}" for week in weeks]


def test_the_keyboard_reaches_every_dot(store, reader):
    page = reader.open(store.file, "specialists")
    assert "Least support 1% Least count 30 Least confidence 10%" in reader.text("#thresholds")
    page.focus(".plot")
    rules = store.rows("rules", order="support")
    for key, rule in (("Home", rules[0]), ("End", rules[-1])):
        page.keyboard.press(key)
        shown = float(re.search(r"support ([\d.]+)%", reader.text(".readout"))[1])
        assert shown == pytest.approx(100 * rule.support, rel=0.06)
    dots = "".join(page.eval_on_selector_all(".dots", "all => all.map(path => path.getAttribute('d'))"))
    assert page.get_attribute(".plot", "aria-valuenow") == str(dots.count("M"))


def test_search_finds_codes_and_labels_and_back_restores_the_view(store, reader):
    page = reader.open(store.file)
    page.fill("header input", "22423")
    rules = [r for r in store.rows("rules") if "22423" in r.antecedent_items + r.consequent_items]
    expect(page.locator("#rules .status")).to_contain_text(f"{len(rules)} rows")
    assert reader.column("items", "Item") == ["CAKESTAND OF THREE TIERS"]

    page.fill("#rules input[type=search]", "green, pink => 22423")
    page.click("#rules th >> text=Count")
    wanted = [r for r in rules if {"101", "103"} <= {*r.antecedent_items} and r.consequent_items == ["22423"]]
    assert reader.column("rules", "Count") == [
        f"{n:.0f}" for n in sorted((r[10] for r in wanted), reverse=True)
    ]
    view = reader.text()
    page.locator("#rules td a").last.click()
    assert reader.text() != view
    page.go_back()
    assert reader.text() == view
    assert (scrolled := page.evaluate("scrollY")) > 0
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("header input")).to_have_value("22423")
    expect(page.locator("#rules input[type=search]")).to_have_value("green, pink => 22423")
    assert (reader.text(), page.evaluate("scrollY")) == (view, scrolled)

    page.fill("header input", "creme brulee torch")
    page.press("header input", "Enter")
    expect(page.locator("h1")).to_have_text("CRÈME BRÛLÉE TORCH")


def test_a_table_filters_and_downloads_all_that_passes(store, reader):
    page = reader.open(store.file, "specialists")
    page.fill("#rules label:has-text('Confidence') input", "14")
    page.fill("#rules label:has-text('Count') input", "45")
    wanted = [r for r in store.rows("rules") if r.confidence >= 0.14 and r[10] >= 45]
    assert len(wanted) > 10 == len(reader.column("rules", "If"))
    saved = {(row["antecedent"], row["consequent_items"]): row for row in reader.download("rules")}
    assert len(saved) == len(wanted)
    for rule in wanted:
        row = saved[rule.antecedent, ", ".join(rule.consequent_items)]
        figures = [float(row[name]) for name in ("count", "support", "confidence", "value")]
        assert figures == pytest.approx([rule[10], rule.support, rule.confidence, rule.value])
        assert row["since"] == (f"{rule.since.astimezone(UTC):%Y-%m-%d %H:%M:%S}" if rule.since else "")
    page.click("#rules >> text=Show more")
    assert len(reader.column("rules", "If")) == min(len(wanted), 110)


def test_paper_has_all_that_the_screen_has_and_says_the_filter(store, reader):
    reader.open(store.file)
    content = (
        "main :is(h1, h2, h3, td, .figures, .status, .readout, .card p, .changes .named, .tag, .plot span)"
    )
    for address in ("", "item/301", "trends", "specialists?rules.words=teacup&rules.confidence=60"):
        reader.go(address)
        reader.use("laptop")
        on_screen = reader.texts(f"{content}:visible")
        reader.use("paper")
        assert reader.texts(f"{content}:visible") == on_screen
    assert "matching “teacup”, confidence at least 60%" in reader.text("#rules .status")
    assert reader.page.locator("input:visible, button:visible").count() == 0


@pytest.mark.parametrize(
    "addresses",
    [
        ("", "insights", "family/1", "{insights}"),
        ("trends", "{trends}", "declines", "{declines}", "segments", "segment/France", "{differences}"),
        ("items", "item/101", "search?q=teacup", "specialists"),
    ],
    ids=["together", "changes", "lookup"],
)
def test_every_view_can_be_read_on_a_laptop_a_phone_and_paper(store, reader, addresses):
    reader.open(store.file)
    firsts = {view: address_of(store, view) for view in ("insights", "trends", "declines", "differences")}
    reader.check(*(address.format(**firsts) for address in addresses))


def test_the_layout_check_sees_each_sort_of_fault(store, reader):
    page = reader.open(store.file)
    for style, fault in [
        (".sentence { width: 3em }", "broken"),
        (".sentence { width: 60em; margin-left: -5em }", "cut off"),
        (".sentence { height: 0 }", "lies across"),
    ]:
        sheet = page.add_style_tag(content=style)
        assert any(fault in found for found in reader.layout_faults())
        sheet.evaluate("sheet => sheet.remove()")


def test_without_scripts_the_leading_findings_still_show(store, browser):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(store.file.as_uri())
        for view in ("trends", "insights"):
            assert store.rows(view, order="rank")[0].headline in page.inner_text("main")
