"""Insights and trends on shops whose truth is known."""

import numpy as np
import pytest

from benchmarks.planted import Shop, independent, planted, shown

BASKETS = 8000


def itemset(*items):
    return frozenset(map(str, items))


def shop_of(*columns):
    held = np.column_stack(columns)
    return Shop(held, np.zeros(held.shape, np.int8))


def coins(seed):
    """A function that tosses a coin for each basket, with one chance before the middle and another after."""
    random = np.random.default_rng(seed)
    later = np.arange(BASKETS) >= BASKETS // 2
    return lambda before, after=None: random.random(BASKETS) < np.where(later, after or before, before)


def test_what_was_planted_is_shown():
    shop = planted(0, baskets=20_000, items=60, each=8)
    found = shown(shop.lines(), "up_to_date", min_support=0.003)
    assert shop.rules <= set(found.insights) <= shop.rules | set(shop.onsets)
    assert {items for items, _ in found.trends} <= set(shop.onsets) and len(found.trends) >= 7
    assert all(abs(onset - shop.onsets[items]) <= 400 for items, onset in found.trends)


@pytest.mark.parametrize("kind", ["up_to_date", "fuzzy_up_to_date"])
@pytest.mark.parametrize("sizes", [{}, {"spread": 1}, {"growth": 3}, {"growth": 0.3}])
def test_unrelated_items_show_nothing_whatever_the_basket_sizes(kind, sizes):
    shop = independent(1, BASKETS, items=60, **sizes)
    assert shown(shop.lines(), kind, min_support=0.005) == ([], [])


def test_a_pair_is_no_trend_because_its_items_are():
    toss = coins(2)
    others = [toss(0.3) for _ in range(20)]
    tea = toss(0.05, 0.4)
    milk = np.where(tea, toss(0.8), toss(0.1))
    found = shown(shop_of(tea, milk, toss(0.03, 0.4), *others).lines(), "up_to_date", min_support=0.02)
    assert {items for items, _ in found.trends} == {itemset(0), itemset(1), itemset(2)}


def test_items_that_take_off_together_are_one_trend_unless_one_rises_alone_too():
    toss = coins(3)
    others, first, second = [toss(0.3) for _ in range(20)], toss(0, 0.1), toss(0, 0.1)
    columns = first | toss(0.05), first | toss(0.05), second | toss(0.05), second | toss(0.05, 0.15)
    found = shown(shop_of(*columns, *others).lines(), "up_to_date", min_support=0.02)
    assert {items for items, _ in found.trends} == {itemset(0, 1), itemset(2, 3), itemset(3)}


def test_a_launch_shows_although_baskets_grew_at_another_time():
    shop = independent(4, BASKETS, items=60, growth=3)
    shop.held[:2000, 5] = False
    ((items, onset),) = shown(shop.lines(), "up_to_date", min_support=0.02).trends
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
    assert set(found.insights) == {itemset(0, 1)}


def test_fifty_baskets_are_enough_for_a_strong_rule():
    toss = coins(8)
    tea = toss(0.4)
    shop = shop_of(*(column[:50] for column in (tea, tea, *(toss(0.3) for _ in range(8)))))
    assert shown(shop.lines(), "frequent").insights == [itemset(0, 1)]
