"""The tree's counter against a direct count."""

import numpy as np
import pytest

from benchmarks import planted
from pgsluice_miners.api import lines_of, mine_lines
from pgsluice_miners.core import Strings, sort_rows
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings import find_changes, find_insights
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.incremental.shards import Shards
from pgsluice_miners.itemsets import lookup
from pgsluice_miners.options.kinds import BASKET_KINDS
from pgsluice_miners.options.settings import MinerOptions, Thresholds
from pgsluice_miners.options.shape import Shape

TIMED = ["up_to_date", "fuzzy_up_to_date"]


def shop_lines():
    """Seven baskets share each time."""
    shop = planted.independent(1, baskets=1500, items=16, spread=1)
    shop.held[900:, 5] |= np.arange(600) % 3 == 0
    lines = shop.lines()
    return shop, lines._replace(times=lines.times // 7)


def holdings(miner, counted):
    """The times of the baskets, and by basket the degree of each member as findings number it."""
    paths = miner.listed_from(None, ALWAYS)
    dense = np.zeros((len(miner), len(miner.member_items) + len(miner.members)), np.int64)
    dense[paths.members.owners(), paths.members.values] = paths.members.degrees
    terms = counted.members[: counted.counts.counter.first_item or -1]
    return paths.times, np.column_stack([dense[:, terms], np.full(len(miner), miner.unit)])


def measures(held, unit):
    return np.stack([held] if unit == 1 else [2 * held >= unit, held], axis=1)


def mined(kind):
    """Counts, each pattern's degree by position, and the baskets' times and sizes."""
    shop, lines = shop_lines()
    miner, results = mine_lines(lines, kind, min_support=0.02)
    counted, sizes = miner.counted(results), shop.held.sum(axis=1)
    counts, (times, dense) = counted.counts, holdings(miner, counted)
    assert counts.counter.size_counts.tolist() == np.bincount(sizes[sizes > 0]).tolist()
    return counts, dense[:, counts.patterns.rows].min(axis=2).T, times, sizes[sizes > 0]


@pytest.mark.parametrize("budget", [0, 5000, 10**6])
@pytest.mark.parametrize("kind", TIMED)
def test_pattern_counts_equal_a_direct_count(kind, budget, monkeypatch):
    monkeypatch.setattr(lookup, "_BUDGET", budget)
    counts, degrees, times, sizes = mined(kind)
    random, unit = np.random.default_rng(2), counts.unit
    numbers = np.append(random.integers(len(degrees), size=200), [-1] * 5)
    since = np.where(np.arange(205) % 2, random.choice(times, 205), counts.patterns.since[numbers])
    held = np.vstack([degrees, np.full(counts.baskets, unit)])[numbers] * (times >= since[:, None])
    expected = measures(held, unit) @ np.eye(len(counts.mean_sizes))[np.digitize(sizes, counts.by_size.sizes)]
    rows = np.where(numbers[:, None] < 0, -1, counts.patterns.rows[numbers])
    assert np.array_equal(counts.count(rows, since, counts.by_size), expected[:, 0])
    assert np.array_equal(counts.degrees(rows, since, counts.by_size), expected[:, -1])
    assert np.array_equal(counts.count(rows, since)[:, 0], expected[:, 0].sum(axis=1))


@pytest.mark.parametrize("options", [{}, {"strongest_only": True}, {"alpha_cut": 0.9}])
def test_items_are_counted_in_any_quantity_whatever_their_terms(options):
    shop, lines = shop_lines()
    miner, results = mine_lines(lines, "fuzzy", min_support=0.3, **options)
    counted = miner.counted(results)
    counter, held = counted.counts.counter, shop.held[:, counted.names.astype(int)].astype(int)
    pairs = np.column_stack(np.triu_indices(held.shape[1], 1))
    counts = counter.count(pairs + counter.first_item, np.full(len(pairs), ALWAYS), Strata())[:, :, 0]
    assert np.array_equal(counts[:, 0], (held.T @ held)[*pairs.T])
    assert np.array_equal(counts[:, -1], counts[:, 0] * miner.unit)
    items = np.array([4, 0, 2])
    holders, some = counter.holders(items + counter.first_item, 0), held[held.any(axis=1)]
    assert holders.held.baskets().tolist() == [np.flatnonzero(row[items]).tolist() for row in some]
    assert np.array_equal(holders.sizes, some.sum(axis=1))


def random_queries(members):
    """Itemsets of up to three members, most of them no pattern."""
    random = np.random.default_rng(3)
    rows = np.array([random.choice(members, 3, replace=False) for _ in range(300)])
    rows = sort_rows(np.where(random.random(rows.shape) < 0.4, -1, rows))
    return rows, np.where(np.arange(300) % 2, random.integers(220, size=300), ALWAYS)


STRATA = Strata(periods=(50, 51, 180), sizes=(2, 5))


@pytest.mark.parametrize("kind", TIMED)
def test_any_itemset_is_counted_by_period_and_size_after_a_change(kind):
    shop, lines = shop_lines()
    miner = BasketMiner(MinerOptions.of(kind))
    miner.replace(Strings.of([]), [lines])
    results = miner.mine(Thresholds.of(kind, min_support=0.3, min_count=200))
    miner.replace(Strings.of_numbers(np.arange(10)), [])
    counted = miner.counted(results)
    (times, dense), sizes = holdings(miner, counted), shop.held[10:].sum(axis=1)
    counter, (rows, since) = counted.counts.counter, random_queries(dense.shape[1] - 1)
    classes = np.digitize(times, STRATA.periods) * 3 + np.digitize(sizes[sizes > 0], STRATA.sizes)
    held = measures(dense[:, rows].min(axis=2).T * (times >= since[:, None]), miner.unit)
    assert np.array_equal(counter.count(rows, since, STRATA), held @ (classes[:, None] == np.arange(12)))


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_counts_and_findings_are_the_same_on_any_number_of_shards(kind, monkeypatch):
    monkeypatch.setattr("pgsluice_miners.findings.pairs.MOST_FETCHED", 20_000)
    shop = planted.planted(1, baskets=3000, items=60, each=3)
    planted.add_segments(shop, np.random.default_rng(0), segments=3, differences=3)
    lines, shape, found = shop.lines(), Shape(has_segments=True), []
    options, given = MinerOptions.of(kind, shape), Thresholds.of(kind, min_support=0.01)
    for count in (1, 3):
        miner = BasketMiner(options, shards=Shards(options, count))
        parts = (lines.take(np.flatnonzero(lines.times % count == number)[::-1]) for number in range(count))
        miner.shards.map(Shard.stage, {number: (None, [part]) for number, part in enumerate(parts)})
        segments = miner.mine_segments(given, results := miner.mine(given))
        counted = miner.counted(results)
        counter, (rows, since) = counted.counts.counter, random_queries(len(counted.members) - 1)
        facts = counter.member_counts, counter.size_counts, counter.times, counter.time_counts
        trends, declines = find_changes(counted.counts)
        findings = (
            *trends,
            *declines,
            *find_insights(counted.counts),
            *miner.differences(counted, segments),
        )
        assert all(map(len, findings))
        found.append([counter.count(rows, since, STRATA._replace(by_segment=True)), *facts, *findings])
    assert all(map(np.array_equal, *found))


def test_no_baskets_give_no_findings():
    miner, results = mine_lines(lines_of([]), "up_to_date")
    counts = miner.counted(results).counts
    assert len(find_insights(counts).left) == len(find_changes(counts)[0].rows) == counts.baskets == 0
    assert not counts.counter.count(np.array([[-1], [-1]]), np.full(2, ALWAYS), STRATA).any()
