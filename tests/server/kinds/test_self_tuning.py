"""Jobs that name only their columns."""

import random

import pytest

from pgsluice_miners.options.kinds import BASKET_KINDS
from tests.shop import call


def chosen(shop):
    job = shop.job()
    return job.min_support, job.min_count, job.max_length, job.max_basket_size


def lines(rng, keys, size):
    return [(key, f"i{n}", rng.randint(1, 5), key) for key in keys for n in rng.sample(range(60), size(key))]


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_the_results_are_exact_for_what_the_job_shows_as_huge_baskets_come_and_go(shop, kind):
    rng = random.Random(0)
    shop.table(lines(rng, range(100), lambda _: rng.randint(1, 3)))
    shop.create(kind=kind, min_support=None, max_length=1, label_column="item")
    shop.check()
    assert (chosen(shop)[1:], shop.job().left_out_baskets, shop.job().self_tuning) == ((5, 1, None), 0, True)
    for keys, size in [([100, 101], 55), (range(102, 112), 30)]:
        shop.insert(lines(rng, keys, lambda _, size=size: size))
        shop.check(mode="update")
        assert (shop.job().baskets, shop.job().left_out_baskets, chosen(shop)[3]) == (keys[-1] + 1, 0, None)
        shop.restart()
        shop.run(verify=True)
    shop.db.execute("DELETE FROM lines WHERE basket > 100")
    shop.check(mode="update")
    assert shop.run(rebuild=True, verify=True).drifted_baskets == 0
    shop.alter(min_support="0.5")
    shop.check()
    assert (chosen(shop), shop.job().baskets) == ((0.5, 20 if "date" in kind else 1, 1, None), 101)


def test_choices_outlive_restarts_rebuilds_and_a_new_confidence(shop):
    rng = random.Random(0)
    shop.table(lines(rng, range(1500), lambda key: 60 if key % 100 == 0 else 9))
    shop.create(min_support=None)
    shop.run()
    shop.insert(lines(rng, range(1500, 1505), lambda _: 9))
    shop.run()
    before = chosen(shop)
    assert 2000 < shop.job().patterns <= 30_000
    shop.restart()
    assert not shop.run(rebuild=True).changes
    shop.alter(min_confidence="0.5")
    shop.run(verify=True)
    assert chosen(shop) == before


def test_a_limit_of_its_own_is_counted_and_zero_is_none(shop):
    shop.table()
    shop.fill(*["ab"] * 50, "abcdefghijklmnopqrstuvwxyz")
    shop.create(min_support=None, max_basket_size=2)
    shop.run()
    assert (shop.job().left_out_baskets, shop.job().notice) == (1, None)
    call(shop.db, "alter_job", "shop", max_basket_size=0)
    shop.run(verify=True)
    assert (shop.job().left_out_baskets, shop.job().baskets, shop.job().max_basket_size) == (0, 51, 0)


def test_ignored_lines_are_counted_by_column(shop):
    shop.table(
        [
            (1, "a", 1, 1),
            (None, "a", 1, 1),
            (1, " ", 1, 1),
            (1, None, 1, 1),
            (1, "a", "NaN", 1),
            (2, "a", 1, None),
        ]
    )
    shop.create()
    shop.run()
    assert shop.job().ignored_for == "basket (1), item (2), quantity (1), at (1)"
    shop.restart()
    shop.db.execute("DELETE FROM lines WHERE basket = 1 AND item IS DISTINCT FROM 'a' OR basket IS NULL")
    shop.run()
    assert shop.job().ignored_for == "quantity (1), at (1)"
