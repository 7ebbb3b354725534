"""What a report says of customers and offers: an item's page, bundles, follow-ups and families."""

import pytest

from pgsluice_migrations.sentences import percent
from tests.browsing import address_of

pytestmark = pytest.mark.xdist_group("report")


def test_an_item_s_page(grocer, reader):
    items = {row.item: row for row in grocer.rows("items")}
    reader.open(grocer.file, "item/butter")
    butter = items["butter"]
    assert reader.text(".above .tag") == "on offer"
    assert reader.text("#buying .figures") == (
        f"{butter.customers} customers {percent(butter.repeat_share)} bought it again on another day "
        f"{butter.repeat_days:g} days between purchases, typically"
    )
    instead = [row.substitute for row in grocer.rows("substitutes", order="rank") if row.item == "butter"]
    assert reader.column("substitutes", "Item") == instead and instead[0] == "margarine"
    assert reader.text("#partners h2") == "Its top 20 partners"
    assert "bread butter" in reader.column("bundles", "Items")
    marks = dict(zip(*(reader.column("partners", title) for title in ("Item", "On offer")), strict=True))
    assert {item for item, mark in marks.items() if mark == "no"} == {"holly"}

    reader.go("item/holly")
    assert reader.text(".above .tag") == "not on offer"
    assert f"{items['holly'].last_seen.day} Jun 2023 last seen" in reader.text("main > .figures")
    for item in ("printer", "ink"):
        reader.go(f"item/{item}")
        assert reader.column("follow_ups", "After") + reader.column("follow_ups", "They try") == [
            "printer",
            "ink",
        ]


def test_bundles_are_listed_by_value(grocer, reader):
    page = reader.open(grocer.file)
    bundles = grocer.rows("bundles", order="extra_value DESC")
    assert reader.texts("#bundles .sentence")[0] == f"{bundles[0].headline} More"
    page.click("nav >> text=Bundles")
    assert reader.column("bundles", "Beyond chance") == [f"{row.extra_value:,.0f}" for row in bundles[:25]]


def test_families_sort_by_what_their_items_bring_in_together(grocer, reader):
    page = reader.open(grocer.file, "insights")
    page.select_option("#families select", label="Value together")
    best = grocer.rows("insights", order="value DESC")[0]
    together = grocer.value(
        "SELECT sum(quantity * price) FROM lines WHERE item = ANY (%s)",
        best.antecedent_items + best.consequent_items,
    )
    assert reader.texts("#families .sentence")[0] == best.headline
    assert reader.texts("#families .worth")[0] == f"Value together {together:,.0f}"
    values = [float(row["value"]) for row in reader.download("families")]
    assert values == sorted(values, reverse=True)


def test_advice_on_indexes_is_only_for_specialists(grocer, reader):
    reader.open(grocer.file)
    assert "CREATE INDEX" not in reader.text()
    reader.go("specialists")
    assert "CREATE INDEX ON public.lines (customer)" in reader.text("#thresholds")


def test_these_can_be_read_on_a_laptop_a_phone_and_paper(grocer, reader):
    reader.open(grocer.file)
    findings = (address_of(grocer, view) for view in ("bundles", "follow_ups"))
    reader.check("", "bundles", "follow_ups", "item/butter", *findings)
