"""The search among all pairs: it loses nothing that the full tests would pass, and needs little memory."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest

from benchmarks import planted
from pgsluice_miners import mine
from pgsluice_miners.api import mine_lines
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Strings
from pgsluice_miners.findings import find_changes, find_insights, pairs
from pgsluice_miners.options.kinds import BASKET_KINDS


def faint_shop(seed):
    """With links of all strengths, many on the edge of significance: always, late, early or in a segment."""
    shop, random = planted.independent(seed, 6000, items=60, spread=seed % 2), np.random.default_rng(seed)
    shop.segments = random.integers(3, size=6000)
    places = np.full(6000, True), np.arange(6000) > 4500, np.arange(6000) < 2000, shop.segments == 1
    for number, pair in enumerate(random.permutation(60).reshape(-1, 2)):
        shop.held[:, pair] |= (places[number % 4] & (random.random(6000) < random.uniform(0.005, 0.08)))[
            :, None
        ]
    return shop


@pytest.mark.parametrize(
    ("kind", "seed"), [("frequent", 0), ("up_to_date", 1), ("frequent", 3), ("fuzzy", 2)]
)
def test_testing_every_pair_in_full_finds_no_more(kind, seed, monkeypatch):
    def found():
        shown = planted.shown(shop.lines()._replace(segments=None), kind, min_support=1, min_count=5)
        return *map(set, shown), set(planted.differences(shop, kind, min_support=1, min_count=5))

    def every_pair(search, *_):
        rows = np.array(list(combinations(search._members, 2)))
        return rows[search._allowed(rows) & (search._counts.count(rows)[:, 0] >= 5)]

    shop = faint_shop(seed)
    searched = found()
    assert all(
        any(len(each[1] if isinstance(each, tuple) else each) == 2 for each in own) for own in searched
    )
    monkeypatch.setattr(pairs.PairSearch, "_search", every_pair)
    assert found() == searched


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_the_support_changes_no_finding_about_pairs(kind):
    lines = planted.planted(2, baskets=6000, items=60, each=4).lines()
    low, high = (planted.shown(lines, kind, min_support=support, max_length=2) for support in (0.003, 0.9))
    assert low == high and all(low)


def test_a_pair_must_share_the_jobs_min_count_and_lead_to_its_targets():
    baskets = [[f"thing {n % 50}"] for n in range(5000)]
    for place in range(6):
        baskets[800 * place] = ["lock", "key"]

    def shown(**options):
        return [
            (*row.antecedent, *row.consequent) for row in mine(baskets, min_support=0.5, **options).insights
        ]

    assert shown() == [("lock", "key")] and shown(targets=["lock"]) == [("key", "lock")]
    assert shown(min_count=7) == shown(targets=["thing 1"]) == shown(max_consequent=0) == []


def test_100_000_items_and_a_stocktake_take_little_memory():
    random, width = np.random.default_rng(0), 100_000
    keys, items = np.arange(100_000).repeat(8), random.integers(width, size=800_000)
    items[::4000], items[1::4000] = 7, 9
    keys, items = np.append(keys, np.full(width, 100_000)), np.append(items, np.arange(width))
    names = Strings.of(map(str, range(width)))
    miner, results = mine_lines(
        Lines(Strings.of_numbers(keys), names.take(items), times=keys), min_support=0.5
    )
    planted.shown(faint_shop(0).lines(), "frequent")  # compiles
    tracemalloc.start()
    counted = miner.counted(results)
    insights, (trends, declines) = find_insights(counted.counts), find_changes(counted.counts)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (
        counted.names[insights.rows].tolist() == [["7", "9"]] and len(trends.rows) == len(declines.rows) == 0
    )
    assert peak < 150e6
