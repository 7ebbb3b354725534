"""Pair counts against brute force, and partners against EASE itself."""

import random
import tracemalloc
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgsluice_miners.core import Ragged, sort_rows
from pgsluice_miners.counts import pairs as pair_module
from pgsluice_miners.counts.pairs import Nearness, PairCounter
from pgsluice_miners.findings.partners import MOST_PARTNERS, WEIGHT_UNIT, find_partners, order_of

WIDTH = 30
NAMES = np.array([f"item {number}" for number in range(WIDTH)], object)
some_baskets = st.lists(st.lists(st.integers(0, WIDTH - 1), min_size=1, unique=True), max_size=25)


def pair_counts(baskets):
    return Counter(pair for basket in baskets for pair in product(basket, repeat=2))


def partners_in(names, *parts):
    counters = [PairCounter.of(part, order_of(names)) for part in parts]
    return find_partners(lambda method, *more: [method(each, *more) for each in counters], order_of(names), 1)


def listed(baskets, names=NAMES, parts=1):
    """By item's name, its (partner's name, count, weight)."""
    found = partners_in(names, *(Ragged.of_lists(baskets[first::parts]) for first in range(parts)))
    lists = {}
    for item, *row in zip(
        found.items.owners(), names[found.items.values], found.counts, found.weights, strict=True
    ):
        lists.setdefault(names[item], []).append(tuple(row))
    return lists


@given(some_baskets, st.integers(1, 6), st.permutations(range(WIDTH)), st.integers(1, 3))
def test_pair_counts(baskets, most, order, least):
    true, pairs = pair_counts(baskets), PairCounter.of(Ragged.of_lists(baskets), np.arange(WIDTH))
    scale = 1.0 + np.arange(WIDTH) % 2
    neighbours, counts = pairs.nearest(most, Nearness(scale, np.array(order), least))
    for item, among in enumerate(pairs.among(sort_rows(neighbours))):
        others = [other for other in range(WIDTH) if other != item and true[item, other] >= least]
        others.sort(key=lambda other: (-true[item, other] * scale[other], order[other]))
        best = (others + [-1] * most)[:most]
        assert neighbours[item].tolist() == best
        assert counts[item].tolist() == [true[item, other] for other in best]
        best.sort(key=lambda other: (other < 0, other))
        assert among.tolist() == [true[best[a], best[b]] for a in range(most) for b in range(a + 1)]


@pytest.mark.parametrize("largest", [1000, 4])
@settings(max_examples=50)
@given(some_baskets, st.randoms(use_true_random=False))
def test_counts_are_true_and_nothing_depends_on_order_or_numbering(largest, baskets, rng):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pair_module, "LARGEST_BASKET", largest)
        patch.setattr(pair_module, "MOST_FETCHED", 100)
        assert listed(baskets, parts=3) == listed(baskets)
        lists, true = listed(baskets), pair_counts([NAMES[basket] for basket in baskets])
        numbers = np.array(rng.sample(range(WIDTH), WIDTH))
        shuffled = [numbers[basket[::-1]] for basket in baskets[::-1]]
        assert listed(shuffled, NAMES[np.argsort(numbers)]) == lists
    sharing = Counter(a for a, b in true if a != b)
    assert lists.keys() == sharing.keys()
    for item, rows in lists.items():
        assert all(count == true[item, partner] > 0 and weight > 0 for partner, count, weight in rows)
        assert len({item, *(row[0] for row in rows)}) == len(rows) + 1
        assert largest < WIDTH or len(rows) == min(sharing[item], MOST_PARTNERS)


def test_with_few_items_the_weights_are_those_of_ease():
    rng, width = np.random.default_rng(0), MOST_PARTNERS + 1
    # Enough lines to be split among threads.
    held = rng.random((8000, width)) < 0.1
    held[:, 1:] |= held[:, :-1] & (rng.random((8000, width - 1)) < 0.4)
    inverse = np.linalg.inv(held.T.astype(float) @ held + 20 * np.eye(width))
    found = partners_in(NAMES[:width], Ragged.of_pairs(*np.nonzero(held), len(held)))
    weights = (-inverse / inverse.diagonal())[found.items.owners(), found.items.values]
    assert len(weights) == width * MOST_PARTNERS and weights.max() > 0.3
    assert found.weights // (WEIGHT_UNIT // 100) == pytest.approx(100 * weights.clip(0), abs=0.5001)


def test_many_items_and_a_huge_basket_take_few_pairs_and_little_memory():
    rng, width = random.Random(0), 100_000
    baskets = Ragged.of_lists([range(50_000), *(rng.sample(range(width), 3) for _ in range(20_000))])
    names = np.array([str(number) for number in range(width)], object)
    listed([[0, 1]], names)  # compiles
    tracemalloc.start()
    found = partners_in(names, baskets)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (found.items.lengths[:50_000] == MOST_PARTNERS).all()
    assert peak < 250e6
    # The pairs that a pass counts are those of pieces of the huge basket.
    row = PairCounter.of(baskets, order_of(names)).rows(0, 1)
    assert pair_module.LARGEST_BASKET <= row.nnz < pair_module.LARGEST_BASKET + 10
