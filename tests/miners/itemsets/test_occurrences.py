"""Lifetimes from occurrences, whose search passes over most of them by a bound."""

import random
from fractions import Fraction

import numpy as np
import pytest

from pgsluice_miners.core import offsets_of
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.itemsets.occurrences import Occurrences, starts
from pgsluice_miners.options.min_count import MinCount


@pytest.mark.parametrize("span", [40, 10**6, 2**63 - 2])
def test_starts_and_gaps_hold_for_times_of_any_spread(span):
    rng, minimum = random.Random(span), MinCount(Fraction("0.2"), 4)
    base = sorted(rng.randint(-span, span) for _ in range(400))
    added, removed = sorted(rng.randint(-span, span) for _ in range(30)), base[3::17]
    times = np.sort([time for place, time in enumerate(base) if place % 17 != 3] + added)
    rows = [np.unique(rng.sample(times.tolist(), rng.randint(0, 100)), return_counts=True) for _ in range(60)]
    columns = (np.concatenate([row[at].astype(np.int64) for row in rows]) for at in (0, 1))
    seen = Occurrences(offsets_of(np.array([len(row[0]) for row in rows])), *columns)
    found = starts(seen, tuple(map(np.array, (base, added, removed))), minimum)
    assert 10 < np.count_nonzero(found.since != ALWAYS) < 55
    for (own, counts), since, gap in zip(rows, found.since, found.gap, strict=True):
        needs = (max(minimum.rate * int((times >= time).sum()), minimum.least) for time in own)
        lacks = [need - int(counts[at:].sum()) for at, need in enumerate(needs)]
        first = next((at for at, lack in enumerate(lacks) if lack <= 0), len(own))
        assert since == [*own, ALWAYS][first]
        assert 0 < gap <= min(lacks[:first], default=np.inf) + 1e-9
