"""The census against a dictionary of the same baskets."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pgsluice_miners.baskets.census import Census
from pgsluice_miners.counts.results import ALWAYS, NEVER

TIMES = st.integers(-3, 9) | st.just(NEVER)
CHANGES = st.dictionaries(st.integers(0, 50), st.none() | st.tuples(TIMES, st.integers(0, 4)))


@settings(max_examples=40)
@given(st.lists(st.tuples(CHANGES, TIMES | st.just(ALWAYS), TIMES), max_size=5))
def test_it_answers_as_a_pass_over_all_baskets_would(steps):
    census, baskets = Census(block=3), {}
    for change, start, now in steps:
        census.drop(np.array([key for key in change if baskets.pop(key, None)], np.int64))
        baskets |= (new := {key: basket for key, basket in change.items() if basket})
        census.put(np.array(list(new), np.int64), *np.array(list(new.values()), np.int64).reshape(-1, 2).T)
        times = {key: time for key, (time, _) in sorted(baskets.items())}
        assert census.among(np.arange(60)).tolist() == list(times)
        assert census.between(start, now).tolist() == [key for key in times if start <= times[key] <= now]
        assert census.newest(now) == (
            max((time for time in times.values() if time <= now), default=ALWAYS),
            min((time for time in times.values() if time > now), default=NEVER),
        )
        assert census.sizes[list(times)].tolist() == [baskets[key][1] for key in times]
