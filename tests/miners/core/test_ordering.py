from itertools import combinations

import numpy as np
import pytest

from pgsluice_miners.core.ordering import order_by, subsets_of

ITEMSETS = [each for length in (3, 1, 2) for each in combinations([0, 2, 3, 7, 8], length)]
ROWS = np.array([[*each, -1, -1][:3] for each in ITEMSETS])


def test_wide_columns_sort_as_in_numpy():
    rng = np.random.default_rng(0)
    columns = [rng.choice(rng.integers(2**bits, size=4), 500) for bits in (62, 1, 40, 0, 55)]
    assert order_by(*columns).tolist() == np.lexsort(columns[::-1]).tolist()


def test_subsets_are_found_even_if_the_first_codes_clash(monkeypatch):
    class Unlucky(np.random.PCG64):
        draws = iter([np.arange(10, dtype=np.uint64), np.zeros(10, np.uint64)])

        def random_raw(self, size):
            return next(self.draws, super().random_raw(size))

    monkeypatch.setattr(np.random, "PCG64", Unlucky)
    assert subsets_of(ROWS).tolist() == [
        [ITEMSETS.index(each[:at] + each[at + 1 :]) if at < len(each) > 1 else -1 for at in range(3)]
        for each in ITEMSETS
    ]


def test_an_itemset_must_not_be_there_twice():
    with pytest.raises(ValueError, match="twice"):
        subsets_of(ROWS[[10, 10]])
