"""Evidence weighed by customers, and follow-ups."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import planted_orders
from benchmarks.planted import Shop, lists
from benchmarks.planted_customers import add_follow_up, add_habits, planted, with_customers
from pgsluice_miners.api import mine_lines
from pgsluice_miners.findings.comparisons import with_splits
from pgsluice_miners.findings.customers import Side
from pgsluice_miners.findings.rule_tests import RuleTables, RuleTests

BASKETS, ITEMS = 12_000, 100


def shown(shop, kind="frequent"):
    shop = replace(shop, prices=None) if kind == "fuzzy" else shop
    return {view: rows for view, rows in lists(shop, kind, min_support=0.005).items() if rows}


@pytest.mark.parametrize("kind", ["frequent", "fuzzy"])
def test_a_habit_is_no_finding_unless_many_customers_have_it(kind):
    def found(customers, are_known=True):
        shop = with_customers(0, 20_000, 400)
        habits = add_habits(shop, 3, customers)
        return habits, shown(shop if are_known else replace(shop, customers=None), kind)

    assert found(1)[1] == found(3)[1] == {}
    for habits, views in (found(1, are_known=False), found(200)):
        assert all(items in map(frozenset, views[view]) for view, items in habits.items())


def test_what_one_customer_never_buys_is_no_difference_of_their_segment():
    shop = with_customers(1, BASKETS, ITEMS)
    shop.segments = (np.arange(BASKETS) % 20 == 0).astype(int)
    shop.held[shop.segments == 1, 1] = False
    assert shown(shop) == {"differences": [("1",), ("1",)]}
    shop.customers[shop.segments == 1] = -1
    assert shown(shop) == {}


def test_a_habit_hides_no_finding_that_others_bear_out():
    shop, random = with_customers(2, BASKETS, ITEMS), np.random.default_rng(0)
    guest = random.random(BASKETS) < 0.3
    shop.customers[guest] = -1
    shop.held[np.ix_(guest & (random.random(BASKETS) < 0.2) | (random.random(BASKETS) < 0.015), [70, 80])] = (
        True
    )
    assert shown(shop) == {"insights": [("70", "80")], "bundles": [("70", "80")]}


def test_a_habit_does_not_lift_a_pair_above_what_basket_size_explains():
    shop = with_customers(3, BASKETS, ITEMS, spread=0.8)
    own = np.arange(BASKETS) % 25 == 0
    shop.held[np.ix_(own, [8, 9])] = True
    assert shown(shop)["insights"] == [("8", "9")]
    shop.customers[own] = -1
    assert shown(shop) == {}


def test_weighing_only_the_rules_that_pass_loses_no_pair_that_is_promoted_together():
    shop, random = with_customers(0, BASKETS, ITEMS), np.random.default_rng(0)
    promoted = np.arange(BASKETS) // 150 % 8 == 1
    together = (shop.customers % 4 == 0) & (random.random(BASKETS) < 0.1)
    shop.held[:, 80:82] = together[:, None] | (promoted[:, None] & (random.random((BASKETS, 2)) < 0.3))
    miner, results = mine_lines(shop.lines(), "frequent", shop.shape, min_support=0.1)
    counted, levels = miner.counted(results), -np.arange(1.0, 300)
    pair = counted.names.searchsorted(["80", "81"])
    tests, tables = RuleTests(counted.counts), RuleTables.of(np.tile(pair, (299, 1)), next(with_splits(2)))
    weighing = counted.counts.weigh(tables.itemsets)
    needed = levels * weighing.design_effect
    passes = tests._stratified(tables, weighing, needed) <= needed
    assert (passes == (tests.stratified(tables, levels) <= levels)).all() and passes[0] and not passes[-1]


def test_one_customers_quantities_do_not_matter():
    shop = planted_orders.of_mixed_scale(0, "Three tiers", BASKETS, 30, each=0)
    own = shop.held[:, 0] & shop.held[:, 1] & (np.arange(BASKETS) % 2 == 0)
    shop.amounts[own, :2] = 500
    shop.customers = np.arange(BASKETS)
    assert shown(shop, "fuzzy")["quantities"] == [("0", "1")]
    shop.customers[own] = -1
    assert shown(shop, "fuzzy") == {}


def test_customers_who_all_come_once_change_nothing():
    shop = replace(planted(0, BASKETS, ITEMS, each=4), customers=None)
    assert shown(shop) == shown(replace(shop, customers=np.arange(BASKETS))) != {}


@given(st.integers(0, 1000), st.integers(1, 40), st.sampled_from([None, True, False]), st.booleans())
def test_the_weighing_equals_a_sum_over_all_baskets(seed, customers, is_inside, has_part):
    random = np.random.default_rng(seed)
    held = np.column_stack([random.random((80, 3)) < 0.5, np.ones(80, bool)])
    held[0] = held[-1] = True
    shop = Shop(held, np.zeros(held.shape, np.int8), customers=random.integers(customers, size=80) ** 2 // 9)
    miner, results = mine_lines(shop.lines(), "frequent", shop.shape)
    counts, part = miner.counted(results).counts, [2] * has_part
    group = part + [0] * (is_inside is None)
    itemsets = [np.array([each], np.int32) for each in ([*group, 1], group, [*part, 1], part)]
    side = None if is_inside is None else Side(np.array([50]), np.array([-1]), is_inside)
    (share,), (design_effect,) = counts.weigh(itemsets, side)

    total = held[:, part].all(axis=1)
    x = (held[:, 0] if side is None else (np.arange(80) >= 50) == is_inside)[total]
    y, whose = held[total, 1], shop.customers[total]
    sums = np.bincount(whose, (x - x.mean()) * (y - y.mean()))
    # A customer with no basket in any list is taken as they are.
    is_listed = np.bincount(whose, y | (x & (side is None)) | has_part) > 0
    limit = 1e9
    for _ in range(2000):
        within = np.where(is_listed, sums.clip(-limit, limit), sums)
        limit = min(limit, max(np.sqrt((within**2).sum() / 8), 1))
    surplus = np.maximum(sums - within, 0).sum()
    cells = {
        (a, b): ((x == a) & (y == b)).sum() + surplus * (-1 if a == b else 1) for a in (0, 1) for b in (0, 1)
    }
    by_basket = sum(n * ((a - x.mean()) * (b - y.mean())) ** 2 for (a, b), n in cells.items())
    assert share == pytest.approx(max(1 - surplus / (x & y).sum(), 0), abs=1e-4)
    assert design_effect == pytest.approx(max((within**2).sum() / by_basket, 1), rel=1e-4)


@pytest.mark.parametrize("kind", ["frequent", "fuzzy"])
def test_planted_follow_ups_are_shown_in_their_direction_and_none_once_customers_are_shuffled(kind):
    shop = planted(0, 20_000, 200, each=5, spread=0.5)
    assert set(shown(shop, kind)["follow_ups"]) == shop.follow_ups
    shop.customers = np.random.default_rng(0).permutation(shop.customers)
    assert "follow_ups" not in shown(shop, kind)


def test_neither_a_launch_nor_customers_who_try_everything_make_a_follow_up():
    shop, random = with_customers(4, BASKETS, 300), np.random.default_rng(0)
    shop.held[BASKETS // 3 :, 10] = shop.held[: 2 * BASKETS // 3, 11] = False
    # The others buy as much, but always the same.
    usual = shop.held[random.integers(BASKETS, size=shop.customers.max() + 1)]
    is_loyal = shop.customers % 3 > 0
    shop.held[is_loyal, 12:] = usual[shop.customers[is_loyal], 12:]
    assert "follow_ups" not in shown(shop)


def test_a_follower_shows_although_most_buy_it_at_once():
    shop, random = with_customers(6, 30_000, 200), np.random.default_rng(0)
    shop.held[:, 150] |= shop.held[:, 30] & (random.random(30_000) < 0.7)
    add_follow_up(shop, random, 30, 150)
    assert shown(shop)["follow_ups"] == [("30", "150")]


def test_a_purchase_later_on_the_same_day_is_no_follow_up():
    shop = with_customers(5, BASKETS, 200)
    add_follow_up(shop, np.random.default_rng(0), 60, 150)
    assert shown(shop)["follow_ups"] == [("60", "150")]
    shop.times = shop.customers % 50
    assert "follow_ups" not in shown(shop)
