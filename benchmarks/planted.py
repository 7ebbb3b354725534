"""Shops whose truth is known: independent items, with or without rules and changes planted among them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from pgsluice_miners.api import mine_lines
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.findings import find_changes, find_follow_ups, find_insights
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.shape import Shape

QUANTITIES = (1, 1, 1, 2, 2, 3, 4, 6, 12)

Itemset = frozenset[str]
T = TypeVar("T")


@dataclass
class Shop:
    held: Array  # by basket, oldest first, and item
    quantities: Array
    rules: set[Itemset] = field(default_factory=set)
    quantity_rules: set[Itemset] = field(default_factory=set)  # in which only the quantity matters
    trends: dict[Itemset, int] = field(default_factory=dict)  # with their onsets
    declines: dict[Itemset, int] = field(default_factory=dict)
    segments: Array | None = None  # by basket
    differences: set[tuple[str, Itemset]] = field(default_factory=set)  # with their segments
    amounts: Array | None = None  # whole quantities, in place of those of `QUANTITIES`
    prices: Array | None = None  # by item
    customers: Array | None = None  # by basket
    times: Array | None = None  # by basket; else its place
    bundles: set[Itemset] = field(default_factory=set)
    follow_ups: set[tuple[str, str]] = field(default_factory=set)

    @property
    def shape(self) -> Shape:
        given = (each is not None for each in (self.prices, self.segments, self.customers))
        return Shape(**dict(zip(("has_values", "has_segments", "has_customers"), given, strict=True)))

    def lines(self) -> Lines:
        baskets, items = np.nonzero(self.held)
        amounts = np.array(QUANTITIES)[self.quantities] if self.amounts is None else self.amounts
        return Lines(
            Strings.of_numbers(baskets),
            _texts(items),
            _texts(amounts[self.held]),
            baskets if self.times is None else self.times[baskets],
            values=None if self.prices is None else _texts(self.prices[items]),
            segments=None if self.segments is None else _texts(self.segments[baskets]),
            customers=None if self.customers is None else _texts(self.customers[baskets]),
        )


def _texts(numbers: Array) -> Strings:
    distinct, places = np.unique(numbers, return_inverse=True)
    return Strings.of(map(str, distinct.tolist())).take(places)


class Change(NamedTuple):
    onset: int
    terms: bool  # whether it names a term


class Shown(NamedTuple):
    """By rank. No list has an itemset twice."""

    insights: dict[Itemset, bool]  # with whether the quantity matters
    trends: dict[Itemset, Change]
    declines: dict[Itemset, Change]


def shown(lines: Lines, kind: str, shape: Shape | None = None, **options: object) -> Shown:
    """What a job on these lines would show."""
    miner, results = mine_lines(lines, kind, shape or Shape(), **options)
    counted = miner.counted(results)
    counts = counted.counts
    insights = find_insights(counts)

    def named(rows: Array, values: Iterable[T]) -> dict[Itemset, T]:
        itemsets = [frozenset(counted.names[row[row >= 0]]) for row in counts.items(rows)]
        assert len(set(itemsets)) == len(itemsets)
        return dict(zip(itemsets, values, strict=True))

    trends, declines = (
        named(rows, map(Change, onsets.tolist(), (rows[:, 0] < counts.counter.first_item).tolist()))
        for rows, onsets, *_ in find_changes(counts)
    )
    return Shown(named(insights.rows, insights.quantity_matters.tolist()), trends, declines)


def lists(shop: Shop, kind: str = "frequent", **options: object) -> dict[str, list[tuple[str, ...]]]:
    """The items of all that a job on this shop would show, by view and rank. A time is a day."""
    miner, results = mine_lines(shop.lines(), kind, shop.shape, **options)
    segments, counted = miner.mine_segments(Thresholds.of(kind, **options), results), miner.counted(results)
    counts, insights = counted.counts, miner.insights(counted).found
    found = dict(zip(("trends", "declines"), (each.rows for each in find_changes(counts)), strict=True))
    found |= {"insights": insights.rows, "quantities": insights.rows[insights.quantity_matters]}
    found |= {
        "bundles": miner.bundles(counted).rows,
        "follow_ups": find_follow_ups(counts, Clock("int8").days).rows,
    }
    if segments:
        found["differences"] = miner.differences(counted, segments).rows
    return {
        view: [tuple(counted.names[row[row >= 0]]) for row in counts.items(rows)]
        for view, rows in found.items()
    }


def differences(shop: Shop, kind: str = "frequent", **options: object) -> list[tuple[str, Itemset]]:
    """What a job with the shop's segments would show, by rank."""
    miner, results = mine_lines(shop.lines(), kind, Shape(has_segments=True), **options)
    segments, counted = miner.mine_segments(Thresholds.of(kind, **options), results), miner.counted(results)
    found = miner.differences(counted, segments)
    rows = zip(found.segment, counted.counts.items(found.rows), strict=True)
    return [(counted.segments[segment], frozenset(counted.names[row[row >= 0]])) for segment, row in rows]


def add_segments(shop: Shop, random: Generator, segments: int = 20, differences: int = 20) -> None:
    """Segments of uneven sizes. In one each, an item is more common or missing, or a pair sells together."""
    weights = 1 + np.arange(segments) % 3
    shop.segments = random.choice(segments, len(shop.held), p=weights / weights.sum())
    common, others = (
        iter(range(differences)),
        iter(differences + random.permutation(shop.held.shape[1] - differences)),
    )
    for number in range(differences):
        segment = int(random.integers(segments))
        inside = shop.segments == segment
        if number % 4 == 3:
            members = [next(common)]
            shop.held[inside, members[0]] = False
        else:
            members = list(islice(others, 1 + number % 2))
            shop.held[:, members] |= (inside & (random.random(len(inside)) < random.uniform(0.08, 0.2)))[
                :, None
            ]
        shop.differences.add((str(segment), itemset(*members)))


def itemset(*items: object) -> Itemset:
    return frozenset(map(str, items))


def independent(
    seed: int, baskets: int = 30_000, items: int = 200, spread: float = 0, growth: float = 1
) -> Shop:
    """Item k is in 0.3/k^0.7 of the baskets.

    Each basket scales all its chances by one log-normal factor, whose logarithm has the deviation `spread`,
    and in the last third of the history by `growth` as well.
    """
    random = np.random.default_rng(seed)
    scale = random.lognormal(-(spread**2) / 2, spread, baskets)
    scale[2 * baskets // 3 :] *= growth
    held = random.random((baskets, items)) < scale[:, None] * 0.3 / np.arange(1, items + 1) ** 0.7
    return Shop(held, random.integers(len(QUANTITIES), size=held.shape, dtype=np.int8))


def planted(seed: int, baskets: int = 30_000, items: int = 200, each: int = 20, spread: float = 0) -> Shop:
    """Independent items with `each` rules, trends and declines, and fewer of the rest. None share an item."""
    shop, random = independent(seed, baskets, items, spread), np.random.default_rng([seed, 1])
    free = iter(random.permutation(items).tolist())
    for number in range(each):
        add_rule(shop, random, next(free), next(free))
        for rising in (True, False):
            add_change(shop, random, list(islice(free, 1 + number % 2)), rising, swap=number % 4 >= 2)
    for number in range(each // 4 + 1):
        add_quantity_rule(shop, random, next(free), next(free), copies=number % 2 == 0)
    for number in range(max(each // 10, 1)):
        add_spike(shop, random, list(islice(free, 5)))
        add_season(shop, random, list(islice(free, 5)), is_over=number % 2 == 0)
    return shop


def add_rule(shop: Shop, random: Generator, left: int, right: int) -> None:
    """The right side joins 30 to 70% of the baskets with the left side."""
    shop.held[:, right] |= shop.held[:, left] & (random.random(len(shop.held)) < random.uniform(0.3, 0.7))
    shop.rules.add(itemset(left, right))


def add_change(shop: Shop, random: Generator, members: list[int], rising: bool, swap: bool) -> None:
    """An item or a pair joins 2 to 5% of the baskets from an onset on or, for a decline, up to it.

    With `swap`, a pair goes together there while neither item sells more, and an item sells only there.
    """
    onset = int(len(shop.held) * (random.uniform(0.3, 0.9) if rising else random.uniform(0.2, 0.8)))
    low, high = np.split(shop.held, [onset])[:: 1 if rising else -1]
    if swap and len(members) == 2:
        # Four fifths of the rarer item's sales move into baskets of the other.
        common, rare = sorted(members)
        sales = random.permutation(np.flatnonzero(high[:, rare] & ~high[:, common]))
        homes = random.permutation(np.flatnonzero(high[:, common] & ~high[:, rare]))
        moved = min(4 * len(sales) // 5, len(homes))
        high[sales[:moved], rare], high[homes[:moved], rare] = False, True
    else:
        high[:, members] |= random.random((len(high), 1)) < random.uniform(0.02, 0.05)
        low[:, members] &= not swap
    (shop.trends if rising else shop.declines)[itemset(*members)] = onset


def add_quantity_rule(shop: Shop, random: Generator, left: int, right: int, copies: bool) -> None:
    """Two items that meet only by chance, in 15% more of the baskets: enough for a confidence of 0.1.

    Either the right one `copies` the left one's quantity in 80% of the baskets with both, or the left one
    is bought by the dozen in 80% of those.
    """
    shop.held[:, [left, right]] |= random.random((len(shop.held), 2)) < 0.15
    both = shop.held[:, left] & shop.held[:, right] & (random.random(len(shop.held)) < 0.8)
    if copies:
        shop.quantities[both, right] = shop.quantities[both, left]
    else:
        shop.quantities[both, left] = QUANTITIES.index(12)
    shop.quantity_rules.add(itemset(left, right))


def add_spike(shop: Shop, random: Generator, members: list[int]) -> None:
    """Unrelated items each join half of the baskets, for 0.3 to 3% of the history. Nothing is to be shown."""
    start, length = (int(len(shop.held) * random.uniform(*span)) for span in ((0.05, 0.92), (0.003, 0.03)))
    shop.held[start : start + length, members] |= random.random((length, len(members))) < 0.5


def add_season(shop: Shop, random: Generator, members: list[int], is_over: bool) -> None:
    """Unrelated items sell only for 15 to 30% of the history, each in a fifth of those baskets.

    They make no rule. Each is a decline if the season is over, and else a trend.
    """
    length = int(len(shop.held) * random.uniform(0.15, 0.3))
    end = int(len(shop.held) * random.uniform(0.4, 0.8)) if is_over else len(shop.held)
    shop.held[:, members] = False
    shop.held[end - length : end, members] = random.random((length, len(members))) < 0.2
    for member in members:
        (shop.declines if is_over else shop.trends)[itemset(member)] = end if is_over else end - length
