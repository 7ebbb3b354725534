from fractions import Fraction
from math import ceil

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pgsluice_miners.fuzzy.terms import UNIT
from pgsluice_miners.options.min_count import MinCount, reaches


@given(
    st.fractions(0, 1, max_denominator=50),
    st.integers(-3, 3),
    st.sampled_from([1, UNIT]),
    st.integers(0, 2**31 - 60),
)
def test_minimum_counts_are_exact_for_long_decimals_and_billions_of_baskets(share, nudge, unit, baskets):
    rate = abs(share + Fraction(nudge, 10**30)) * unit
    sizes = baskets + np.arange(60)
    assert MinCount(rate, 1).of_each(sizes).tolist() == [max(1, ceil(rate * n)) for n in sizes.tolist()]


def test_confidence_is_exact_at_a_billion_fuzzy_baskets():
    total = 10**9 * UNIT
    counts = np.array([total * 7 // 100 - 1, total * 7 // 100])
    assert reaches(counts, Fraction("0.07"), np.full(2, total)).tolist() == [False, True]
    assert not reaches(counts, Fraction("0.07") + Fraction(1, 10**25), np.full(2, total)).any()
