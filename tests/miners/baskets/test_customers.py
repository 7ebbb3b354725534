"""Each basket's customer, through changes, compaction and snapshots."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pgsluice_miners.baskets.customers import codes_of
from pgsluice_miners.baskets.lines import Lines, pack_lines, unpack_lines
from pgsluice_miners.core import Strings, checksums
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.settings import MinerOptions
from pgsluice_miners.options.shape import Shape

CUSTOMERS = st.lists(st.sampled_from([None, "ann", "Bo", "é", "10", "9"]), max_size=4)


def change(miner, baskets):
    """A basket has a line for each of its customers, and its key as its time."""
    rows = [(key, customer) for key, customers in baskets.items() for customer in customers]
    lines = Lines(
        Strings.of(str(key) for key, _ in rows),
        Strings.of("tea" for _ in rows),
        times=np.array([key for key, _ in rows], np.int64),
        customers=Strings.of(customer for _, customer in rows),
    )
    miner.replace(Strings.of(map(str, baskets)), unpack_lines(pack_lines([lines])))
    return miner


def holding(baskets):
    return change(BasketMiner(MinerOptions.of("frequent", Shape(has_customers=True))), baskets)


@given(st.lists(st.dictionaries(st.integers(0, 6), CUSTOMERS), max_size=4), st.booleans())
def test_a_basket_has_the_least_customer_of_its_lines(changes, compacts):
    miner, now = holding({}), {}
    for baskets in changes:
        now |= baskets
        change(miner, baskets)
        if compacts:
            miner.compact()
    (held,) = miner.shards.each(
        lambda shard: dict(zip(shard.census.times[shard.ids()], shard.customers[shard.ids()], strict=True))
    )
    least = {key: min(filter(None, customers), default=None) for key, customers in now.items() if customers}
    assert held == dict(zip(least, codes_of(Strings.of(least.values())), strict=True))


def test_checksums_see_another_customer():
    one, other = holding({1: ["ann"], 2: ["Bo"]}), holding({1: ["ann"], 2: [None]})
    assert checksums.count_differences(one.checksums(), other.checksums()) == 1
