"""Self-tuning: near its target, steady, and never undone by a few baskets."""

import numpy as np
import pytest

from pgsluice_miners import mine
from pgsluice_miners.api import lines_of
from pgsluice_miners.core import Strings
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.kinds import BASKET_KINDS
from pgsluice_miners.options.settings import MinerOptions, Thresholds


def baskets(count, size=8, seed=0):
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(3, 403)
    picks = rng.choice(400, (count, 4 * size), p=shares / shares.sum())
    return [{f"i{item}": 1 + item % 3 for item in row[: 1 + rng.poisson(size)]} for row in picks]


class Stream:
    def __init__(self, kind, **options):
        self.miner = BasketMiner(MinerOptions.of(kind, **options))
        self.given, self.count = Thresholds.of(kind, **options), 0

    def add(self, more):
        lines = lines_of(more)
        places = lines.times + self.count
        self.count += len(more)
        self.miner.replace(Strings.of([]), [lines._replace(keys=Strings.of_numbers(places), times=places)])
        return self.miner.mine(self.given)


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_it_stays_near_its_target_and_moves_in_small_steps(kind):
    stream, data = Stream(kind), baskets(9000)
    last = stream.add(data[:3000])
    for first in range(3000, 9000, 200):
        now = stream.add(data[first : first + 200])
        assert 1 / 1.5 < len(now.rules) / len(last.rules) < 1.5
        assert 1 / 1.5 < now.min_support / last.min_support < 1.5
        last, choice = now, stream.miner.whole.choice
        assert len(stream.miner.mine(stream.given).rules) == len(now.rules)
        assert stream.miner.whole.choice == choice
    assert 7000 < len(last.patterns) < 14000


@pytest.mark.parametrize("kind", BASKET_KINDS)
@pytest.mark.parametrize(("size", "usual"), [(50, 8), (50, 14), (35, 14)])
def test_thirty_identical_orders_do_not_wipe_out_the_rest(kind, size, usual):
    stream = Stream(kind)
    before = stream.add(baskets(4000, usual))
    after = stream.add([{f"bulk {n}": 1 for n in range(size)}] * 30)
    names = np.append(stream.miner.members.names[after.member_items], "")
    others = ~np.char.startswith(names[after.patterns.rows].astype(str), "bulk").any(axis=1)
    assert len(after.patterns) <= 30_000
    # Only a count above 30 keeps the orders' own patterns out.
    assert len(stream.miner) == 4030 and others.sum() > 0.5 * len(before.patterns)


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_orders_whose_pairs_alone_are_too_many_raise_the_support_just_past_them(kind):
    stream = Stream(kind)
    stream.add(data := baskets(4000))
    after = stream.add([{f"bulk {n}": 1 for n in range(700)}] * 30)
    others = mine(data, kind, min_support=1e-9, min_count=31)
    assert len(stream.miner) == 4030 and len(after.patterns) == len(others.patterns)


@pytest.mark.parametrize(("size", "length"), [(20, 4), (50, 2), (700, 1)])
def test_where_all_baskets_are_alike_the_patterns_get_shorter(size, length):
    mined = mine([range(size)] * 40)
    assert (mined.max_length, mined.left_out_baskets) == (length, 0)
    assert size <= len(mined.patterns) <= 30_000


@pytest.mark.parametrize(
    "options", [{"max_results": 50}, {"max_length": 4, "min_count": 1}, {"max_consequent": 3}]
)
def test_it_never_fails_on_a_limit_of_results(options):
    mined = mine(baskets(500) + [{f"bulk {n}": 1 for n in range(40)}] * 100, **options)
    assert 0 < len(mined.patterns) <= 30_000
    assert len(mined.patterns) + len(mined.rules) <= options.get("max_results", 2_000_000)


@pytest.mark.parametrize("kind", BASKET_KINDS)
@pytest.mark.parametrize(
    ("others", "given", "least"), [(20, None, 2), (200, None, 5), (200, 1, 1), (200, 7, 7)]
)
def test_the_floor(kind, others, given, least):
    mined = mine(
        [[f"{n} times"] for n in range(1, 9) for _ in range(n)] + [["x"]] * others, kind, min_count=given
    )
    assert min(pattern.count for pattern in mined.patterns) == mined.min_count == least


def test_with_a_support_nothing_is_chosen():
    mined = mine([["a"]] * 200 + [range(100)], min_support=0.001, max_length=1)
    assert (mined.min_count, mined.max_basket_size, len(mined.patterns)) == (1, None, 101)


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_no_basket_is_left_out_and_a_kit_keeps_its_parts(kind):
    kit = {f"part {n}": 1 for n in range(22)}
    data = [kit if n % 41 == 0 else {f"thing {(n * k) % 97}": 1 for k in (1, 2, 3)} for n in range(4100)]
    mined = mine([*data, {f"thing {n}": 1 for n in range(2000)}], kind)
    assert (mined.baskets, mined.left_out_baskets, mined.max_basket_size) == (4101, 0, None)
    assert {offer.item for offer in mined.recommend(["part 0"], 20)} < set(kit)
    assert len(mined.recommend(["part 0"], 20)) == 20
