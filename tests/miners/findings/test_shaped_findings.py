"""Findings where baskets have segments, and items have categories."""

import numpy as np
import pytest

from benchmarks import planted
from pgsluice_miners.api import mine_lines
from pgsluice_miners.core import Strings
from pgsluice_miners.findings import find_changes, find_insights
from pgsluice_miners.options.shape import JOINT, Shape


@pytest.mark.parametrize("kind", ["frequent", "fuzzy"])
def test_planted_differences_are_found_and_shuffled_segments_show_none(kind):
    shop, random = planted.independent(3, items=80), np.random.default_rng(3)
    planted.add_segments(shop, random)
    shown = set(planted.differences(shop, kind, min_support=0.01, max_length=3))
    assert len(shown & shop.differences) >= 0.95 * max(len(shown), len(shop.differences))
    random.shuffle(shop.segments)
    assert planted.differences(shop, kind, min_support=0.01, max_length=3) == []


def test_a_store_with_larger_baskets_does_not_differ_in_every_item():
    shop = planted.independent(4, items=60, growth=2)
    shop.segments = np.arange(len(shop.held)) // 10_000
    assert planted.differences(shop, min_support=0.01) == []


def shown(lines, shape):
    miner, results = mine_lines(lines, "frequent", shape, min_support=0.005, max_length=3)
    counted = miner.counted(results)
    found = find_insights(counted.counts).rows, find_changes(counted.counts)[0].rows
    return ({frozenset(counted.names[row[row >= 0]]) for row in rows} for rows in found)


def test_two_items_that_one_store_stocks_make_no_insight():
    shop, random = planted.independent(5, baskets=12_000, items=40), np.random.default_rng(5)
    shop.segments = random.integers(4, size=len(shop.held))
    shop.held[:, 30:32] = (shop.segments[:, None] == 0) & (random.random((len(shop.held), 2)) < 0.4)
    planted.add_rule(shop, random, 10, 20)
    lines = shop.lines()
    assert next(shown(lines._replace(segments=None), Shape())) == {*shop.rules, planted.itemset(30, 31)}
    assert next(shown(lines, Shape(has_segments=True))) == shop.rules


def test_within_a_category_only_what_goes_together_beyond_it_is_an_insight():
    """A fifth of the baskets look at class 4 and at class 5, and choose freely there, but for 25 with 26."""
    shop, random = planted.independent(7, baskets=20_000, items=30), np.random.default_rng(7)
    for first in (20, 25):
        shop.held[:, first : first + 5] = (random.random((20_000, 1)) < 0.2) & (
            random.random((20_000, 5)) < 0.2
        )
    shop.held[:, 26] |= shop.held[:, 25] & (random.random(20_000) < 0.15)
    lines = shop.lines()
    assert len(next(shown(lines, Shape()))) >= 20
    item_paths = Strings.of(f"{item}{JOINT}class={int(item) // 5}" for item in lines.items.texts())
    insights, _ = shown(lines._replace(items=item_paths), Shape(categories=("class",)))
    assert insights == {planted.itemset(25, 26)}


def test_a_finding_stands_once_at_the_level_where_it_is_true():
    """Each class has five items.

    Classes 4 and 5 go together, as do items 10 and 31, and item 36 takes off.
    """
    shop, random = planted.independent(6, baskets=20_000, items=40), np.random.default_rng(6)
    party = np.flatnonzero(random.random(len(shop.held)) < 0.2)
    for first in (20, 25):
        shop.held[party, first + random.integers(5, size=len(party))] = True
    planted.add_rule(shop, random, 10, 31)
    shop.held[15_000:, 36] |= random.random(5000) < 0.1
    lines = shop.lines()
    item_paths = Strings.of(f"{item}{JOINT}class={int(item) // 5}" for item in lines.items.texts())
    insights, trends = shown(lines._replace(items=item_paths), Shape(categories=("class",)))
    assert insights == {planted.itemset("class=4", "class=5"), planted.itemset(10, 31)}
    assert trends == {planted.itemset(36)}


def test_categories_take_at_most_half_of_a_full_list(monkeypatch):
    """Three pairs of classes go together strongly, and two pairs of items faintly."""
    shop, random = planted.independent(8, baskets=20_000, items=60), np.random.default_rng(8)
    for firsts in ((30, 35), (40, 45), (50, 55)):
        party = np.flatnonzero(random.random(20_000) < 0.2)
        for first in firsts:
            shop.held[party, first + random.integers(5, size=len(party))] = True
    for pair in ((10, 21), (15, 26)):
        shop.held[:, pair] |= random.random((20_000, 1)) < 0.015
    lines = shop.lines()
    paths = Strings.of(f"{item}{JOINT}class={int(item) // 5}" for item in lines.items.texts())
    of_items, sizes = {planted.itemset(10, 21), planted.itemset(15, 26)}, []
    for most in (1000, 4):
        monkeypatch.setattr("pgsluice_miners.findings.insights.MOST_SHOWN", most)
        insights, _ = shown(lines._replace(items=paths), Shape(categories=("class",)))
        assert of_items <= insights
        sizes.append(len(insights))
    assert sizes == [5, 4]
