"""The incremental class."""

import random

import numpy as np
import pytest

from pgsluice_miners import Miner, MiningError, TooManyResults, mine


@pytest.mark.parametrize("kind", ["frequent", "up_to_date", "fuzzy", "fuzzy_up_to_date"])
def test_results_after_any_changes_are_those_of_a_fresh_mining(kind):
    rng, options = random.Random(kind), {"min_support": 0.05, "min_count": 3}
    options |= {"terms": ["Low", "High"], "peaks": [1, 5]} if "fuzzy" in kind else {}
    miner, baskets = Miner(kind, **options), []

    def basket():
        return {item: rng.randint(1, 6) for item in rng.choices("abcdefgh", range(1, 9), k=rng.randint(0, 4))}

    for size in (300, 1, 5, 0, 40, 2, 3):
        new = [basket() for _ in range(size)]
        assert miner.add(new) == list(range(len(baskets), len(baskets) + size))
        baskets += new
        *gone, changed = rng.sample([key for key in range(len(baskets)) if key in miner], 4)
        miner.remove(gone)
        baskets[changed] = basket()
        miner.add({changed: baskets[changed]})
        baskets = [[] if key in gone else each for key, each in enumerate(baskets)]
        fresh = mine(baskets, kind, **options)
        assert set(miner.results().patterns) == set(fresh.patterns)
        assert set(miner.results().rules) == set(fresh.rules)
    assert miner.results().recommend(["a"]) == fresh.recommend(["a"])


def test_findings_are_never_those_of_other_baskets():
    miner = Miner()
    miner.add([["tea", "jam"], ["rye"]] * 30)
    first = miner.results()
    miner.add(np.ones((1, 2), bool), item_names=["tea", "jam"])
    assert first.insights[0].count == 30
    second = miner.results()
    miner.remove(range(0, 10))
    assert (miner.results().insights[0].count, first.insights[0].count, len(miner)) == (26, 30, 51)
    with pytest.raises(MiningError, match="the baskets have changed"):
        second.recommend(["tea"])


def test_it_goes_on_after_an_error():
    miner = Miner(min_support=0.4, max_results=20)
    assert miner.results().patterns == []
    miner.add({1: ["tea"], "large": list("abcdefgh")})
    with pytest.raises(TooManyResults):
        miner.results()
    with pytest.raises(MiningError, match="no basket with the key 'lost'"):
        miner.remove([1, "lost"])
    miner.remove(["large"])
    assert [pattern.items for pattern in miner.results().patterns] == [("tea",)]


def test_a_window_keeps_the_newest():
    miner = Miner(min_support=1, max_age=1)
    miner.add([["tea"], ["jam"], ["jam"]])
    assert [(pattern.items, pattern.count) for pattern in miner.results().patterns] == [(("jam",), 2)]
