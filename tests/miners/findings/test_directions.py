"""An insight keeps its direction until the other is clearly better."""

import pytest

from pgsluice_miners.api import lines_of, mine_lines

TEA_FIRST, MILK_FIRST = (["tea"], None, ["milk"], None), (["milk"], None, ["tea"], None)


def left_side(baskets, shown, kind="frequent", **options):
    """Of the insight about tea and milk: its item and its term."""
    others = [{f"other {n % 7}": 1, f"more {n % 11}": 1} for n in range(3 * len(baskets))]
    mixed = [
        basket for _, basket in sorted(enumerate(baskets + others), key=lambda each: each[0] * 7919 % 997)
    ]
    miner, results = mine_lines(lines_of(mixed), kind, min_support=0.05, **options)
    view = miner.counted(results)
    found = miner.insights(view, shown).found
    (at,) = [
        at
        for at, row in enumerate(found.rows)
        if {*view.names[view.counts.items(row[row >= 0])]} == {"tea", "milk"}
    ]
    member = found.left[at, 0]
    has_term = member < view.counts.counter.first_item
    term = miner.book.member_terms[view.members[member]] if has_term else None
    return view.names[view.counts.items(member)], term


def shop(both, tea, milk):
    return [{"tea": 1, "milk": 1}] * both + [{"tea": 1}] * tea + [{"milk": 1}] * milk


@pytest.mark.parametrize("kind", ["frequent", "fuzzy"])
@pytest.mark.parametrize(
    ("counts", "is_kept"),
    [((100, 50, 48), True), ((30, 12, 4), True), ((2000, 150, 50), True), ((100, 80, 20), False)],
    ids=["alike", "within noise", "within the margin", "clearly better"],
)
def test_the_direction_changes_only_for_a_real_margin_beyond_noise(kind, counts, is_kept):
    for shown in ([], [MILK_FIRST], [(["gone"], None, ["milk"], None)]):
        assert left_side(shop(*counts), shown, kind) == ("milk", None)
    for shown in ([TEA_FIRST], [(["tea"], ["Gone"], ["milk"], ["Any"])]):
        assert left_side(shop(*counts), shown, kind) == ("tea" if is_kept else "milk", None)


def test_a_direction_that_no_longer_passes_gives_way():
    assert left_side(shop(100, 52, 48), [TEA_FIRST], min_confidence=0.67) == ("milk", None)


@pytest.mark.parametrize("term", ["Low", "High"])
@pytest.mark.parametrize("items", [("tea", "milk"), ("milk", "tea")])
def test_terms_that_tell_about_as_much_as_others_stay(items, term):
    baskets = [{"tea": n, "milk": n, "jam": m} for n in (1, 12) for m in (1, 12)] * 100
    shown = [(items[:1], [term], items[1:], [term])]
    assert left_side(baskets, shown, "fuzzy") == (items[0], term)
