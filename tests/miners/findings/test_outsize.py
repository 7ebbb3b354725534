from pgsluice_miners.api import lines_of, mine_lines
from pgsluice_miners.findings import find_outsize_baskets

USUAL = [[f"usual {n % 5}"] for n in range(100)]


def found(baskets):
    miner, results = mine_lines(lines_of(baskets), min_support=0.02)
    return find_outsize_baskets(miner.counted(results).counts)


def test_outsize_baskets_are_found_if_they_make_most_patterns():
    size, count, share = found(USUAL + [range(12)] * 3)
    assert (size, count) == (4, 3) and share > 0.9
    assert found([*USUAL, range(12)]) is None
