"""Findings of a miner that has followed changes, on any shards, against those of a fresh build on one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks import planted
from pgsluice_miners.core import Strings
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.counts.results import ALWAYS, NEVER, Window
from pgsluice_miners.findings import count_timelines, find_changes
from pgsluice_miners.findings.periods import periods_of
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.incremental.shards import Shards
from pgsluice_miners.options.kinds import BASKET_KINDS
from pgsluice_miners.options.settings import MinerOptions, Thresholds
from pgsluice_miners.options.shape import JOINT, Shape

BASKETS, ITEMS, SPARE = 2400, 40, 200
PLAIN, WITH_CUSTOMERS = Shape(), Shape(has_segments=True, has_customers=True)


class Source:
    """A planted shop whose baskets can change. The last two items, and the last baskets, come later."""

    def __init__(self, kind, shape=PLAIN, shards=1, max_age=None, **options):
        shop, self.random = (
            planted.planted(0, BASKETS, ITEMS - 2, each=3, spread=0.5),
            np.random.default_rng(0),
        )
        planted.add_segments(shop, self.random, segments=3, differences=3)
        shop.held, shop.quantities = (
            np.pad(each, ((0, SPARE), (0, 2))) for each in (shop.held, shop.quantities)
        )
        shop.segments = np.pad(shop.segments, (0, SPARE))
        shop.customers = self.random.integers(300, size=BASKETS + SPARE)
        self.shop, self.times, self.next = shop, np.arange(BASKETS + SPARE) // 3, BASKETS
        self.window = max_age and Window(NEVER, lambda newest: newest - max_age)
        self.options = MinerOptions.of(kind, shape, **options)
        self.given = Thresholds.of(kind, min_support=0.03, max_length=3)
        self.miner = BasketMiner(
            self.options, shards=Shards(self.options, 1 if shape.has_customers else shards)
        )
        self.stage(self.miner, np.arange(BASKETS))

    def stage(self, miner, keys):
        lines, shape, count = self.shop.lines(), self.options.shape, miner.shards.count
        owners = lines.times
        lines = lines._replace(
            times=self.times[owners], segments=lines.segments if shape.has_segments else None
        )
        lines = lines if shape.has_customers else lines._replace(customers=None)
        if shape.categories:
            paths = Strings.of(f"{item}{JOINT}class={item // 4}" for item in range(ITEMS))
            lines = lines._replace(items=paths.take(np.nonzero(self.shop.held)[1]))
        owned = (keys[keys % count == number] for number in range(count))
        staged = (
            (Strings.of_numbers(own), [lines.take(np.flatnonzero(np.isin(owners, own)))]) for own in owned
        )
        miner.shards.map(Shard.stage, dict(enumerate(staged)))

    def change(self, what, count):
        shop, random = self.shop, self.random
        keys = random.choice(self.next, count, replace=False)
        if what == "add":
            new, self.next = np.arange(self.next, self.next + count), self.next + count
            shop.held[new], keys = shop.held[keys], new
        elif what == "delete":
            shop.held[keys] = False
        elif what == "edit":
            shop.held[keys] ^= random.random((count, ITEMS)) < 0.1
            shop.quantities[keys] = random.integers(len(planted.QUANTITIES), size=(count, ITEMS))
        elif what == "redate":
            self.times[keys] = random.integers(-20, self.times.max(), count)
        else:
            shop.segments[keys] = random.integers(4, size=count)
        self.stage(self.miner, keys)
        self.miner.update(self.given, self.window)

    def fresh(self):
        """With the terms in force."""
        miner = BasketMiner(self.options, margins=None)
        miner.take_up(*self.miner.decisions())
        self.stage(miner, np.arange(self.next))
        return miner

    def findings(self, miner):
        counted = miner.counted(results := miner.mine(self.given, self.window))
        counts, insights, (trends, declines) = (
            counted.counts,
            miner.insights(counted),
            find_changes(counted.counts),
        )
        timelines = count_timelines(counts, [insights.found.rows], np.arange(100, 900, 100))
        assert len(insights.found.left) and len(trends.rows) and len(declines.rows)
        found = [*insights.found, insights.counts, *trends, *declines, *timelines]
        found += [*miner.bundles(counted), np.array([repr(each) for each in insights.ranges])]
        if self.options.shape.has_segments:
            found += miner.differences(counted, miner.mine_segments(self.given, results))
        # Few counts decide a finding, so all of some sorts are compared too.
        rows = timelines.rows
        for strata in (Strata(), counts.by_size, Strata((50, 400, 790), (3, 6)), Strata(by_segment=True)):
            for since in (ALWAYS, 300, 795):
                found += [
                    counts.count(rows, since, strata),
                    counts.degrees(rows, since, strata, 0 * rows[:, 0]),
                ]
        # How far itemsets are padded says nothing.
        return [each[:, (each != -1).any(axis=0)] if each.ndim == 2 else each for each in found]


CHANGES = st.tuples(st.sampled_from(["add", "delete", "edit", "redate", "move"]), st.integers(1, 20))


@pytest.mark.parametrize("kind", BASKET_KINDS)
@settings(max_examples=6)
@given(
    shape=st.sampled_from([PLAIN, Shape(categories=("class",)), Shape(has_segments=True), WITH_CUSTOMERS]),
    shards=st.integers(1, 2),
    max_age=st.sampled_from([None, 780]),
    runs=st.lists(st.lists(CHANGES, min_size=1, max_size=3), min_size=2, max_size=3),
)
def test_findings_after_changes_equal_those_of_a_fresh_build(kind, shape, shards, max_age, runs):
    follow(Source(kind, shape, shards, max_age), runs)


def follow(source, runs):
    source.findings(source.miner)
    for changes in runs:
        for change in changes:
            source.change(*change)
        np.testing.assert_equal(source.findings(source.miner), source.findings(source.fresh()))


@pytest.mark.parametrize("options", [{}, {"strongest_only": True}, {"alpha_cut": 0.9}])
def test_new_items_and_quantities_without_a_term_are_followed(options):
    follow(Source("fuzzy", **options), [[("edit", 20)], [("add", 5), ("delete", 5)]])


@given(st.lists(st.tuples(st.integers(-(2**62), 2**62), st.integers(1, 300)), unique_by=lambda pair: pair[0]))
def test_periods_cover_all_baskets_and_none_is_too_short(pairs):
    times, baskets = np.array(sorted(pairs), np.int64).reshape(-1, 2).T
    periods = periods_of(times, baskets[::-1].cumsum()[::-1], least=50)
    places = np.searchsorted(periods.strata.periods, times, "right")
    assert periods.baskets.tolist() == np.bincount(places, baskets, 1).tolist()
    assert periods.baskets.min() >= min(50, baskets.sum())


def test_old_periods_stay_as_baskets_come_and_go():
    def starts(times):
        return periods_of(times, np.arange(len(times), 0, -1), least=4).strata.periods

    times = np.random.default_rng(0).integers(1, 10**9, 30_000).cumsum()
    before, after = starts(times[:25_000]), starts(np.delete(times[:26_000], np.s_[::1000]))
    old = {start for start in before if start < times[24_000]}
    assert 50 < len(old) < 130 and len(old - set(after)) <= 1
