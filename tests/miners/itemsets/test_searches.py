"""Eclat, sparse and dense, and growth from the tree, on one thread and on several, against plain counts."""

from fractions import Fraction
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import levelwise
from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Ragged, offsets_of, threads
from pgsluice_miners.counts.grown import Goal
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.itemsets import eclat
from pgsluice_miners.options.min_count import MinCount
from pgsluice_miners.trees import growth as from_tree

each_search = pytest.mark.parametrize(
    ("grow", "dense"), [(eclat.grow, 0), (eclat.grow, 2), (from_tree.grow, 0)]
)


@each_search
@pytest.mark.parametrize("small", [0, 10**9])
@pytest.mark.parametrize("baskets_a_time", [1, 7, 1000])
@pytest.mark.parametrize("unit", [1, 4])
def test_growth_equals_a_level_wise_search(monkeypatch, grow, dense, small, baskets_a_time, unit):
    monkeypatch.setattr(eclat, "_DENSE", dense)
    monkeypatch.setattr(threads, "_SMALL", small)
    rng = np.random.default_rng(baskets_a_time)
    held = rng.random((700, 14)) < np.linspace(0.02, 0.6, 14) * np.linspace(0.5, 1.5, 700)[:, None]
    # Items that follow from others, and one that is everywhere, give joins that lose no basket.
    held = np.column_stack([held, held[:, 9] | held[:, 3], held[:, 12], np.ones(700, bool)])
    members = np.nonzero(held)[1].astype(np.int32)
    paths = Ragged(offsets_of(held.sum(axis=1)), members, rng.integers(1, unit + 1, len(members), np.uint16))
    index = Index(np.arange(700) // baskets_a_time, paths.transposed(17))
    minimum = MinCount(Fraction(unit, 25), 4 * unit)
    grown = grow(index, Goal(minimum.by_position(index.times), np.arange(17), unit, 6, 10**6))
    found, expected = (
        sorted((row[row >= 0].tolist(), count) for row, count in zip(rows, counts, strict=True))
        for rows, counts, *_ in ((grown.rows(), grown.counts()), levelwise.mine(index, minimum, 6))
    )
    assert found == expected
    assert len(found) > 100


@each_search
def test_baskets_of_any_length_give_their_pairs(monkeypatch, grow, dense):
    monkeypatch.setattr(eclat, "_DENSE", dense)
    held = np.random.default_rng(0).random((300, 70)) < np.linspace(0, 1, 300)[:, None]
    tids = Ragged.of_pairs(*np.nonzero(held.T), 70).crisp()
    grown = grow(Index(np.zeros(300), tids), Goal(np.full(300, 100), np.arange(70), 1, 2, 10**6))
    together = np.triu(held.T.astype(int) @ held)
    found = {
        (row[0], max(row)): count for row, count in zip(grown.rows().tolist(), grown.counts(), strict=True)
    }
    assert found == {(one, other): together[one, other] for one, other in np.argwhere(together >= 100)}


@each_search
@given(st.lists(st.sets(st.integers(0, 7)), min_size=1, max_size=6), st.integers(1, 2), st.integers(2, 9))
def test_a_few_long_baskets_give_each_subset_once(grow, dense, baskets, least, max_length):
    """Most members are perfect extensions here. The limit allows just the itemsets that there are."""
    expected = [
        (list(itemset), len(places), places[0], places[-1])
        for length in range(1, max_length + 1)
        for itemset in combinations(range(8), length)
        if len(places := [place for place, held in enumerate(baskets) if held >= set(itemset)]) >= least
    ]
    tids = Ragged.of_lists([list(held) for held in baskets]).transposed(8).crisp()
    index, minima = Index(np.zeros(len(baskets)), tids), np.full(len(baskets), least)
    with patch.object(eclat, "_DENSE", dense):
        grown = grow(index, Goal(minima, np.arange(8), 1, max_length, len(expected)))
        rows = [row[row >= 0].tolist() for row in grown.rows()]
        assert sorted(zip(rows, grown.counts(), *grown.positions(), strict=True)) == sorted(expected)
        for limit in {len(expected) // 2, len(expected) - 1} if expected else ():
            with pytest.raises(TooManyResults):
                grow(index, Goal(minima, np.arange(8), 1, max_length, limit))
