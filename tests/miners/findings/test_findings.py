"""Findings on shops whose truth is known."""

from itertools import combinations

import numpy as np
import pytest

from benchmarks.findings import scores
from benchmarks.planted import QUANTITIES, Shop, independent, itemset, planted, shown
from pgsluice_miners.findings.families import families_of
from pgsluice_miners.options.kinds import BASKET_KINDS

BASKETS = 8000


def shop_of(*columns):
    held = np.column_stack(columns)
    return Shop(held, np.zeros(held.shape, np.int8))


def coins(seed):
    """A function that tosses a coin for each basket, with one chance before the middle and another after."""
    random = np.random.default_rng(seed)
    later = np.arange(BASKETS) >= BASKETS // 2
    return lambda before, after=None: random.random(BASKETS) < np.where(later, after or before, before)


def between(start, end):
    return (np.arange(BASKETS) >= start * BASKETS) & (np.arange(BASKETS) < end * BASKETS)


def among_others(kind, *columns, **options):
    """What is shown of these items, numbered from 0, in a shop with twelve unrelated ones."""
    toss = coins(99)
    shop = shop_of(*columns, *(toss(0.3) for _ in range(12)))
    shop.quantities[:] = np.random.default_rng(98).integers(len(QUANTITIES), size=shop.held.shape)
    return shown(shop.lines(), kind, **{"min_support": 0.005, "max_length": 3} | options)


def singles(count):
    return set(map(itemset, range(count)))


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_what_was_planted_is_shown_and_nothing_else(kind):
    shop = planted(0, baskets=20_000, items=70, each=8)
    found = shown(shop.lines(), kind, min_support=0.001 if "fuzzy" in kind else 0.003, max_consequent=2)
    for wanted, hit, listed, true in scores(shop, found, "fuzzy" in kind).values():
        assert wanted == hit and listed == true
    for onsets, changes in ((shop.trends, found.trends), (shop.declines, found.declines)):
        assert np.quantile([abs(changes[items].onset - onsets[items]) for items in onsets], 0.9) <= 400
        assert not any(change.terms for change in changes.values())


@pytest.mark.parametrize("kind", ["frequent", "fuzzy_up_to_date"])
@pytest.mark.parametrize("sizes", [{}, {"spread": 1}, {"growth": 3}, {"growth": 0.3}])
def test_unrelated_items_show_nothing_whatever_the_basket_sizes(kind, sizes):
    shop = independent(1, BASKETS, items=60, **sizes)
    assert shown(shop.lines(), kind, min_support=0.005) == ({}, {}, {})


@pytest.mark.parametrize("kind", ["frequent", "fuzzy"])
def test_no_free_rider_joins_either_side(kind):
    toss = coins(9)
    tea, gin = toss(0.3), toss(0.3)
    columns = tea, tea & toss(0.8) | toss(0.1), gin, gin & toss(0.8) | toss(0.1)
    found = among_others(kind, *columns, max_consequent=2, max_length=4, min_support=0.01)
    assert set(found.insights) == {itemset(0, 1), itemset(2, 3)}


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_items_on_sale_in_the_same_months_make_no_insight_but_a_rule_among_them_does(kind):
    toss, season = coins(10), between(0.203, 0.31) | between(0.7, 0.812)
    columns = [season & toss(0.5) for _ in range(5)]
    found = among_others(kind, *columns, columns[0] & toss(0.8))
    assert set(found.insights) == {itemset(0, 5)}


def test_a_season_and_uneven_sizes_together_make_no_insight():
    shop = independent(11, BASKETS, items=40, spread=0.8)
    shop.held[:, :5] &= between(0.3, 0.6)[:, None]
    assert not shown(shop.lines(), "frequent", min_support=0.005).insights


@pytest.mark.parametrize(("start", "end"), [(0, 0.01), (0.3, 0.31), (0.6, 0.64), (0.96, 0.98)])
def test_a_spike_that_has_passed_shows_nowhere(start, end):
    toss = coins(12)
    columns = (between(start, end) & toss(0.8) | toss(usual) for usual in (0, 0, 0.02, 0.02))
    assert among_others("up_to_date", *columns) == ({}, {}, {})


def test_an_item_that_came_and_went_is_a_decline_and_one_that_came_back_a_trend():
    toss = coins(13)
    found = among_others("frequent", between(0.3, 0.95) & toss(0.2), ~between(0.2, 0.7) & toss(0.2))
    assert set(found.declines) == {itemset(0)} and set(found.trends) == {itemset(1)}
    assert abs(found.declines[itemset(0)].onset - 0.95 * BASKETS) < 20


@pytest.mark.parametrize("kind", ["frequent", "fuzzy"])
def test_what_is_far_below_the_support_is_searched_too(kind):
    toss, late = coins(14), between(0.95, 1)
    pair, twins = late & toss(0.2), late & toss(0.2)
    columns = (
        late & toss(0.2),
        pair | toss(0.03),
        pair | toss(0.03),
        twins,
        twins,
        toss(0.02) & between(0, 0.5),
    )
    found = among_others(kind, *columns, min_support=0.1)
    assert set(found.trends) == {itemset(0), itemset(1, 2), itemset(3, 4)}
    assert set(found.declines) == {itemset(5)}


def test_an_onset_is_the_very_time_of_a_sharp_step():
    found = among_others("frequent", np.arange(BASKETS) >= 5003, np.arange(BASKETS) < 3001, max_length=1)
    assert (found.trends[itemset(0)].onset, found.declines[itemset(1)].onset) == (5003, 3001)


def test_a_term_is_named_only_where_quantities_have_shifted():
    toss = coins(15)
    shop = shop_of(toss(0.3), toss(0.05, 0.3), *(toss(0.3) for _ in range(12)))
    shop.quantities[:, 0], shop.quantities[:, 1] = 8 * toss(0.1, 0.6), 8 * toss(0.5)
    found = shown(shop.lines(), "fuzzy", terms=["Low", "High"], peaks=[1, 12], min_support=0.02)
    assert {items: change.terms for items, change in found.trends.items()} == {
        itemset(0): True,
        itemset(1): False,
    }


def test_related_items_are_one_family_even_if_a_weak_link_joins_them_to_others():
    groups = [list(combinations(range(first, first + 8), 2)) for first in (0, 8)]
    families = families_of(np.array([*groups[0], *groups[1], (0, 8)]), np.append(np.ones(56), 0.1))
    assert set(families[:28]) == {families[0]} != {families[28]} == set(families[28:56])


def test_a_pair_is_no_trend_because_its_items_are():
    toss = coins(2)
    others = [toss(0.3) for _ in range(20)]
    tea = toss(0.05, 0.4)
    milk = np.where(tea, toss(0.8), toss(0.1))
    found = shown(shop_of(tea, milk, toss(0.03, 0.4), *others).lines(), "up_to_date", min_support=0.02)
    assert set(found.trends) == {itemset(0), itemset(1), itemset(2)}


def test_items_that_take_off_together_are_one_trend_unless_one_rises_alone_too():
    toss = coins(3)
    others, first, second = [toss(0.3) for _ in range(20)], toss(0, 0.1), toss(0, 0.1)
    columns = first | toss(0.05), first | toss(0.05), second | toss(0.05), second | toss(0.05, 0.15)
    found = shown(shop_of(*columns, *others).lines(), "up_to_date", min_support=0.02)
    assert set(found.trends) == {itemset(0, 1), itemset(2, 3), itemset(3)}


def test_a_launch_shows_although_baskets_grew_at_another_time():
    shop = independent(4, BASKETS, items=60, growth=3)
    shop.held[:2000, 5] = False
    ((items, (onset, _)),) = shown(shop.lines(), "up_to_date", min_support=0.02).trends.items()
    assert items == itemset(5) and abs(onset - 2000) <= 160


def test_a_bundle_shows_although_it_is_what_makes_its_baskets_big():
    bundle, one_other = coins(5)(0.3), np.arange(BASKETS)[:, None] % 10 == np.arange(10)
    found = shown(shop_of(bundle, bundle, bundle, one_other).lines(), "frequent", min_support=0.02)
    assert set(found.insights) == {itemset(0, 1), itemset(0, 2), itemset(1, 2)}


def test_quantities_that_go_together_show_although_both_items_are_in_every_basket():
    shop = shop_of(*np.ones((3, BASKETS), bool))
    # Places in QUANTITIES: 2 or 4, each of which is both Low and High to some degree.
    shop.quantities[:] = np.where(np.column_stack([coins(6)(0.5), coins(6)(0.5), coins(7)(0.5)]), 3, 6)
    found = shown(shop.lines(), "fuzzy", terms=["Low", "High"], peaks=[1, 5], min_support=0.1)
    assert found.insights == {itemset(0, 1): True}


def test_fifty_baskets_are_enough_for_a_strong_rule():
    toss = coins(8)
    tea = toss(0.4)
    shop = shop_of(*(column[:50] for column in (tea, tea, *(toss(0.3) for _ in range(8)))))
    assert shown(shop.lines(), "frequent").insights == {itemset(0, 1): False}


def test_a_best_seller_is_no_decline_because_baskets_have_halved():
    for seed in range(5):
        assert not shown(
            independent(seed, items=60, growth=0.5).lines(), "frequent", min_support=0.1
        ).declines
