"""Shops whose truth is known: independent items, with or without rules and trends planted among them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pgsluice_miners.api import mine_lines
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.findings import PatternCounts, find_insights, find_trends
from pgsluice_miners.options.settings import Thresholds

QUANTITIES = (1, 1, 1, 2, 2, 3, 4, 6, 12)

Itemset = frozenset[str]


@dataclass
class Shop:
    held: Array  # by basket, oldest first, and item
    quantities: Array
    rules: set[Itemset] = field(default_factory=set)
    onsets: dict[Itemset, int] = field(default_factory=dict)

    def lines(self) -> Lines:
        baskets, items = np.nonzero(self.held)
        names, quantities = Strings.of(map(str, range(self.held.shape[1]))), Strings.of(map(str, QUANTITIES))
        return Lines(
            Strings.of_numbers(baskets),
            names.take(items),
            quantities.take(self.quantities[self.held]),
            baskets,
        )


class Shown(NamedTuple):
    """By rank."""

    insights: list[Itemset]
    trends: list[tuple[Itemset, int]]  # with their onsets


def shown(lines: Lines, kind: str, **options: object) -> Shown:
    """What a job on these lines would show."""
    miner, results = mine_lines(lines, kind, **options)
    counts = PatternCounts(results, miner.counter(results))
    insights, trends = (
        find_insights(counts, Thresholds.of(kind, **options).max_consequent),
        find_trends(counts),
    )

    def named(patterns: Array) -> list[Itemset]:
        return [frozenset(miner.reader.names[row[row >= 0]]) for row in counts.items(patterns)]

    onsets = zip(named(trends.pattern), trends.onset.tolist(), strict=True)
    return Shown(named(results.rules.pattern[insights.rule]), list(onsets))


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
    """Independent items with `each` rules and `each` trends, no two of which share an item.

    A rule adds its right side to 30 to 70% of the baskets with its left side. A trend starts between 30 and
    90% of the history. Half are single items that join 2 to 5% of the baskets. A quarter are pairs that join
    them together, and a quarter are pairs that begin to go together while neither item sells more.
    """
    shop = independent(seed, baskets, items, spread)
    random, held = np.random.default_rng([seed, 1]), shop.held
    free = iter(random.permutation(items).tolist())
    for _ in range(each):
        left, right = next(free), next(free)
        held[:, right] |= held[:, left] & (random.random(baskets) < random.uniform(0.3, 0.7))
        shop.rules.add(frozenset(map(str, (left, right))))
    for number in range(each):
        onset = int(random.uniform(0.3, 0.9) * baskets)
        members, later = [next(free) for _ in range(1 + number % 2)], held[onset:]
        if number % 4 == 3:
            # Four fifths of the rarer item's sales move into baskets of the other.
            common, rare = sorted(members)
            sales = random.permutation(np.flatnonzero(later[:, rare] & ~later[:, common]))
            homes = random.permutation(np.flatnonzero(later[:, common] & ~later[:, rare]))
            moved = min(4 * len(sales) // 5, len(homes))
            later[sales[:moved], rare], later[homes[:moved], rare] = False, True
        else:
            later[:, members] |= random.random((len(later), 1)) < random.uniform(0.02, 0.05)
        shop.onsets[frozenset(map(str, members))] = onset
    return shop
