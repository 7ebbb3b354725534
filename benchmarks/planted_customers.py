"""Shops with customers, and with bundles, follow-ups or one customer's habits planted in them."""

from itertools import islice

import numpy as np
from numpy.random import Generator

from benchmarks.planted import Itemset, Shop, add_season, independent, itemset

DAYS = 360


def with_customers(seed: int, baskets: int = 30_000, items: int = 200, spread: float = 0) -> Shop:
    """Independent items with prices. Customers have 8 baskets on average, and some have far more."""
    shop, random = independent(seed, baskets, items, spread), np.random.default_rng([seed, 4])
    activity = random.lognormal(0, 1, baskets // 8)
    shop.customers = random.choice(len(activity), baskets, p=activity / activity.sum())
    shop.times, shop.prices = np.arange(baskets) * DAYS // baskets, random.integers(1, 30, items)
    return shop


def planted(seed: int, baskets: int = 30_000, items: int = 200, each: int = 15, spread: float = 0) -> Shop:
    """`each` bundles and follow-ups, and two seasons of five items, which are neither. None share an item."""
    shop, random = with_customers(seed, baskets, items, spread), np.random.default_rng([seed, 5])
    # Nearly every customer soon has the commonest items, which leaves nobody to try them.
    rare = (items // 5 + random.permutation(items - items // 5)).tolist()
    for item, follower in zip(rare[:each], rare[each : 2 * each], strict=True):
        add_follow_up(shop, random, item, follower)
    free = iter(random.permutation([*range(items // 5), *rare[2 * each :]]).tolist())
    for number in range(each):
        add_bundle(shop, random, list(islice(free, 2 + number % 3)))
    for is_over in (True, False):
        add_season(shop, random, list(islice(free, 5)), is_over)
    return shop


def add_bundle(shop: Shop, random: Generator, members: list[int]) -> None:
    """They join 1 to 3% of the baskets together."""
    shop.held[:, members] |= random.random((len(shop.held), 1)) < random.uniform(0.01, 0.03)
    shop.bundles.add(itemset(*members))


def add_follow_up(shop: Shop, random: Generator, item: int, follower: int) -> None:
    """Of the item's customers who come again, 30 to 60% buy the follower in one of their next two baskets."""
    assert shop.customers is not None and shop.times is not None
    first = np.full(shop.customers.max() + 1, DAYS)
    np.minimum.at(first, shop.customers[shop.held[:, item]], shop.times[shop.held[:, item]])
    later, share = np.flatnonzero(shop.times > first[shop.customers]), random.uniform(0.3, 0.6)
    later = later[np.argsort(shop.customers[later], kind="stable")]
    _, starts, sizes = np.unique(shop.customers[later], return_index=True, return_counts=True)
    chosen = later[starts + random.integers(np.minimum(sizes, 2))]
    shop.held[chosen[random.random(len(chosen)) < share], follower] = True
    shop.follow_ups.add((str(item), str(follower)))


def add_habits(shop: Shop, seed: int, customers: int = 1) -> dict[str, Itemset]:
    """Four habits, each in 1 to 3% of the baskets, which so many new customers share. Returns their items.

    One is a standing order of three items, one begins, one ends, and one is all that a segment has.
    """
    random, (baskets, items) = np.random.default_rng([seed, 6]), shop.held.shape
    assert shop.customers is not None
    a, b, c, rising, falling, local = (items // 2 + random.permutation(items // 2)[:6]).tolist()
    late, whose = np.arange(baskets) > 0.6 * baskets, random.random(baskets)
    shop.segments = random.integers(3, size=baskets)
    for number, (members, when) in enumerate(
        (([a, b, c], True), ([rising], late), ([falling], ~late), ([local], True))
    ):
        own = (whose >= 0.03 * number) & (whose < 0.03 * number + random.uniform(0.01, 0.03))
        shop.customers[own] = shop.customers.max() + 1 + random.integers(customers, size=own.sum())
        shop.held[np.ix_(own & when, members)] = True
    shop.segments[own] = 3
    return {
        "insights": itemset(a, b),
        "bundles": itemset(a, b, c),
        "trends": itemset(rising),
        "declines": itemset(falling),
        "differences": itemset(local),
    }
