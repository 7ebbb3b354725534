"""The tree's counter against a direct count."""

import numpy as np
import pytest

from benchmarks import planted
from pgsluice_miners.api import lines_of, mine_lines
from pgsluice_miners.core import Strings, sort_rows
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings import PatternCounts, find_changes, find_insights
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.itemsets import lookup
from pgsluice_miners.options.kinds import BASKET_KINDS, KINDS
from pgsluice_miners.options.settings import Thresholds, TreeOptions

TIMED = ["up_to_date", "fuzzy_up_to_date"]


def shop_lines():
    """Seven baskets share each time."""
    shop = planted.independent(1, baskets=1500, items=16, spread=1)
    shop.held[900:, 5] |= np.arange(600) % 3 == 0
    lines = shop.lines()
    return shop, lines._replace(times=lines.times // 7)


def degrees_of(miner, rows):
    """By itemset and position."""
    paths = miner.tree.paths(miner.history.ids)
    dense = np.zeros((len(miner), max(miner.tree.members, rows.max() + 1) + 1), np.int64)
    dense[paths.owners(), paths.values] = paths.degrees
    dense[:, -1] = miner.unit
    return dense[:, rows].min(axis=2).T


def measures(held, unit):
    return np.stack([held] if unit == 1 else [2 * held >= unit, held], axis=1)


def mined(kind):
    """Counts, each pattern's degree by position, and the baskets' times and sizes."""
    shop, lines = shop_lines()
    miner, results = mine_lines(lines, kind, min_support=0.02)
    counts, sizes = PatternCounts(results, miner.counter(results)), shop.held.sum(axis=1)
    assert counts.counter.size_counts.tolist() == np.bincount(sizes[sizes > 0]).tolist()
    return counts, degrees_of(miner, results.patterns.rows), miner.history.times, sizes[sizes > 0]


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
    counter = miner.counter(results, with_items=True)
    held = shop.held[:, miner.reader.names.astype(int)].astype(int)
    pairs = np.column_stack(np.triu_indices(held.shape[1], 1))
    counts = counter.count(pairs + counter.first_item, np.full(len(pairs), ALWAYS), Strata())[:, :, 0]
    assert np.array_equal(counts[:, 0], (held.T @ held)[*pairs.T])
    assert np.array_equal(counts[:, -1], counts[:, 0] * miner.unit)
    some = held[70:700][held[70:700].sum(axis=1) <= 4]
    assert np.array_equal(counter.pairs(10, 99, 4).toarray(), some.T @ some)


def random_queries(members):
    """Itemsets of up to three members, most of them no pattern, and some with a member that no basket has."""
    random = np.random.default_rng(3)
    rows = np.array([random.choice(members + 2, 3, replace=False) for _ in range(300)])
    rows = sort_rows(np.where(random.random(rows.shape) < 0.4, -1, rows))
    return rows, np.where(np.arange(300) % 2, random.integers(220, size=300), ALWAYS)


STRATA = Strata(periods=(50, 51, 180), sizes=(2, 5))


@pytest.mark.parametrize("kind", TIMED)
def test_any_itemset_is_counted_by_period_and_size_after_a_change(kind):
    shop, lines = shop_lines()
    miner = BasketMiner(TreeOptions.of(kind))
    miner.replace(Strings.of([]), [lines])
    results = miner.mine(Thresholds.of(kind, min_support=0.3, min_count=200))
    miner.replace(Strings.of_numbers(np.arange(10)), [])
    counter, (rows, since) = miner.counter(results), random_queries(len(miner.member_items))
    assert len(miner.history.changed) and len(results.patterns) < 5
    counter.count(results.patterns.rows, results.patterns.since, Strata())
    times, sizes = miner.history.times, shop.held[10:].sum(axis=1)
    classes = np.digitize(times, STRATA.periods) * 3 + np.digitize(sizes[sizes > 0], STRATA.sizes)
    held = measures(degrees_of(miner, rows) * (times >= since[:, None]), miner.unit)
    assert np.array_equal(counter.count(rows, since, STRATA), held @ (classes[:, None] == np.arange(12)))


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_the_counts_of_two_halves_add_up_to_the_whole(kind, monkeypatch):
    options = {"terms": ["Low", "High"], "peaks": [1, 6]} if KINDS[kind].fuzzy else {}
    counters, numbers = [], np.arange(1500)
    # Each reads all baskets and is not compacted, so that all number their members alike.
    for dropped in (numbers[:0], numbers[::2], numbers[1::2]):
        miner, _ = mine_lines(shop_lines()[1], kind, min_support=0.5, **options)
        monkeypatch.setattr(miner, "compact", lambda: None)
        miner.replace(Strings.of_numbers(dropped), [])
        counters.append(miner.counter())
    whole, *halves = counters
    rows, since = random_queries(len(whole.member_counts))
    for strata in (Strata(), STRATA):
        counts = [counter.count(rows, since, strata) for counter in counters]
        assert counts[1].any() and counts[2].any() and np.array_equal(counts[0], counts[1] + counts[2])
    assert np.array_equal(whole.member_counts, sum(half.member_counts for half in halves))
    sizes = [np.pad(half.size_counts, (0, len(whole.size_counts) - len(half.size_counts))) for half in halves]
    assert np.array_equal(whole.size_counts, sum(sizes))
    assert np.array_equal(whole.times, np.union1d(*(half.times for half in halves)))
    times = np.concatenate([half.times.repeat(half.time_counts) for half in halves])
    assert np.array_equal(whole.time_counts, np.unique(times, return_counts=True)[1])


def test_no_baskets_give_no_findings():
    miner, results = mine_lines(lines_of([]), "up_to_date")
    counts = PatternCounts(results, miner.counter(results))
    assert len(find_insights(counts, 1).rule) == len(find_changes(counts)[0].rows) == counts.baskets == 0
    assert not counts.counter.count(np.array([[0], [-1]]), np.full(2, ALWAYS), STRATA).any()
