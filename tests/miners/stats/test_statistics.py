"""The tests, corrections and ranking, against SciPy or a direct count."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from pgsluice_miners.stats import correction
from pgsluice_miners.stats.contrast import Contrast, log_chance, log_chance_by_size
from pgsluice_miners.stats.ranking import diverse_order


def contrast(*tables):
    """From arrays by query and class."""
    return Contrast(*(np.asarray(table, float) for table in tables))


def test_the_bound_is_never_below_fishers_p_value_and_close_for_rare_items():
    random = np.random.default_rng(0)
    total = random.integers(2, 3000, 6000)
    group, hits = (np.ceil(total * random.random((2, 6000)) ** 3)).astype(int)
    count = random.integers(np.maximum(group + hits - total, 0), np.minimum(group, hits) + 1)
    bound = log_chance(contrast(*(column[:, None] for column in (count, group, hits, total))))
    exact = np.log(np.maximum(stats.hypergeom.sf(count - 1, total, group, hits), 1e-290))
    known = exact > -600
    assert (bound >= exact - 1e-9)[known].all() and np.isfinite(bound).all()
    rare = (
        known & (exact < -10) & (np.maximum(group, hits) < total / 10) & (count < np.maximum(group, hits) / 4)
    )
    assert rare.sum() > 100 and (bound[rare] < 0.8 * exact[rare]).all()


def test_the_bound_by_size_is_never_below_the_exact_tail():
    group, hits, total = np.array([[5, 20, 18], [8, 25, 17], [200, 100, 20]])
    chances = [1.0]
    for a, b, n in zip(group, hits, total, strict=True):
        chances = np.convolve(chances, stats.hypergeom.pmf(np.arange(min(a, b) + 1), n, a, b))
    exact = np.log(np.cumsum(chances[::-1])[::-1])
    counts = np.arange(len(exact))[:, None]
    tables = contrast(counts, *(np.tile(row, (len(exact), 1)) for row in (group, hits, total)))
    bound = log_chance_by_size(tables, np.array([2.0, 10, 400]), (1, 1, 0))
    assert (bound >= exact - 1e-9).all() and bound[-1] < -15


def test_corrections_spend_no_more_than_the_whole_level():
    lengths = np.arange(1, 8)
    itemsets = np.array([len(list(combinations(range(7), n))) for n in lengths])
    spent = itemsets * 2 * 50 / np.exp(correction.for_changes(7, lengths, 50))
    assert spent == pytest.approx(1 / (lengths * (lengths + 1)))
    splits = np.array([2, 6, 10, 15, 21, 28])
    spent = itemsets[1:] * splits / np.exp(correction.for_rules(7, lengths[1:], 2))
    assert spent == pytest.approx(1 / (lengths[:-1] * lengths[1:]))


def test_near_copies_come_after_much_weaker_findings():
    items = np.array([[1, 2, -1], [2, 1, 3], [2, 1, -1], [4, 5, -1], [2, 6, -1], [6, 1, -1]])
    assert diverse_order(items, np.array([100, 99, 98, 1, 97, 96])).tolist()[:3] == [0, 4, 3]


def test_a_familys_second_finding_makes_way_for_another_familys_first():
    items, strength = np.arange(6).reshape(3, 2), np.array([10, 9, 6])
    assert diverse_order(items, strength, families=np.array([4, 4, 2])).tolist() == [0, 2, 1]
