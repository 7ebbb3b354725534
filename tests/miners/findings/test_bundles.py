"""Bundles on shops whose truth is known."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.planted import independent, lists
from benchmarks.planted_customers import add_bundle, planted
from pgsluice_miners.api import mine, mine_frame
from pgsluice_miners.options.kinds import BASKET_KINDS


def bundles(shop, kind="frequent", **options):
    return list(map(frozenset, lists(shop, kind, **{"min_support": 0.05} | options)["bundles"]))


@pytest.mark.parametrize("kind", BASKET_KINDS)
@pytest.mark.parametrize("spread", [0, 0.8])
def test_just_what_was_planted_is_shown_far_below_the_support(kind, spread):
    shop = replace(planted(1, 12_000, 100, each=6, spread=spread), customers=None, prices=None)
    assert sorted(bundles(shop, kind), key=sorted) == sorted(shop.bundles, key=sorted)


@pytest.mark.parametrize("every", [3, 10, 100])
@pytest.mark.parametrize("others", [0, 2])
def test_a_kit_is_one_bundle_although_it_is_what_makes_its_baskets_big(every, others):
    random, kit = np.random.default_rng(0), ("a", "b", "c", "d")
    baskets = [
        [*random.permutation(40)[: 2 if n % every else others], *(() if n % every else kit)]
        for n in range(3000)
    ]
    assert [bundle.items for bundle in mine(baskets, min_support=0.05).bundles] == [kit]


def test_they_rank_by_value_or_else_by_baskets():
    shop = independent(0, 8000, 60)
    shop.held[np.ix_(np.arange(8000) % 20 == 0, [30, 31])] = shop.held[
        np.ix_(np.arange(8000) % 50 == 1, [40, 41])
    ] = True
    assert bundles(shop) == bundles(shop, min_confidence=1) == [{"30", "31"}, {"40", "41"}]
    shop.prices = np.where(np.arange(60) == 41, 9, 1)
    assert bundles(shop) == [{"40", "41"}, {"30", "31"}]
    assert bundles(shop, targets=["31"]) == [{"30", "31"}]


def test_a_part_that_also_sells_by_itself_stays_and_a_family_has_three():
    shop, random = independent(1, 8000, 60), np.random.default_rng(0)
    for members in ([20, 21, 22], [20, 21], *combinations(range(40, 45), 2)):
        add_bundle(shop, random, list(members))
    found = bundles(shop)
    assert (
        len(found) == 5
        and set(found) <= shop.bundles
        and {"20", "21"} in found
        and {"20", "21", "22"} in found
    )


def test_a_pattern_whose_pairs_are_unrelated_is_a_bundle():
    shop, random = independent(2, 8000, 30), np.random.default_rng(0)
    shop.held[:, :2] = random.random((8000, 2)) < 0.5
    shop.held[:, 2] = shop.held[:, 0] == shop.held[:, 1]
    assert bundles(shop) == [{"0", "1", "2"}]


def test_categories_and_attributes_are_in_no_bundle():
    shop = independent(3, 3000, 30)
    add_bundle(shop, np.random.default_rng(0), [20, 21])
    baskets, items = np.nonzero(shop.held)
    frame = pl.DataFrame(
        {"basket": baskets, "item": items, "aisle": items % 2, "gift": shop.held[baskets, 20]}
    )
    mined = mine_frame(frame, "basket", "item", category_column="aisle", attribute_column="gift")
    (bundle,) = mined.bundles
    (a, b), both = shop.held[:, 20:22].sum(axis=0), shop.held[:, 20:22].all(axis=1).sum()
    assert (bundle.items, bundle.count, bundle.expected_count, bundle.value) == (
        ("20", "21"),
        both,
        a * b / mined.baskets,
        None,
    )
    assert repr(mined.bundles).splitlines()[1].startswith("20, 21")


@given(st.lists(st.sets(st.sampled_from("abcde")), max_size=4), st.sampled_from([1, 30]), st.integers(1, 5))
def test_every_split_of_any_tiny_shops_bundle_is_above_chance(baskets, times, max_length):
    baskets = [basket for basket in baskets if basket] * times
    for bundle in mine(baskets, max_length=max_length).bundles:
        items = set(bundle.items)
        splits = [
            ({*part}, items - {*part}) for size in range(1, len(items)) for part in combinations(items, size)
        ]
        chance = max(np.prod([sum(side <= each for each in baskets) for side in split]) for split in splits)
        assert bundle.count == sum(items <= each for each in baskets) > bundle.expected_count
        assert bundle.expected_count == pytest.approx(chance / len(baskets))
