"""Shops whose orders differ in scale, with or without relations between quantities planted among them."""

import numpy as np

from benchmarks.planted import Shop, add_rule, independent, itemset

SCALES = (
    "Three tiers",
    "Three tiers, in exact packs",
    "Log-normal",
    "Log-normal, rounded but exact",
    "Items follow it unequally",
    "Large orders also have more items",
)


def of_mixed_scale(seed: int, scales: str, baskets: int = 30_000, items: int = 100, each: int = 15) -> Shop:
    """A quantity is its order's scale times its item's pack, with noise. `each` pairs are rules of items."""
    shop, random = independent(seed, baskets, items), np.random.default_rng([seed, 2])
    is_tiered = scales.startswith("Three tiers")
    scale = (
        random.choice([1, 6, 24], baskets, p=[0.6, 0.3, 0.1])
        if is_tiered
        else random.lognormal(1, 1, baskets)
    )
    if scales == SCALES[5]:
        shop.held |= random.random(shop.held.shape) < np.sqrt(scale[:, None]) * shop.held.mean(axis=0) / 2
    for left, right in random.permutation(items)[: 2 * each].reshape(-1, 2).tolist():
        add_rule(shop, random, left, right)
    powers = random.uniform(0.3, 1.3, items) if scales == SCALES[4] else 1
    noise = random.lognormal(0, 0 if "exact" in scales else 0.5, shop.held.shape)
    amounts = scale[:, None] ** powers * random.choice([1, 1, 2, 3, 6], items) * noise
    shop.amounts = np.maximum(amounts.round(), 1).astype(np.int64)
    return shop


def add_relations(shop: Shop, seed: int, count: int = 9) -> None:
    """To some of the pairs that go together, in 80% of the baskets with both.

    One has the other's quantity, or twice that, or is bought in four times its own quantity.
    """
    random = np.random.default_rng([seed, 3])
    assert shop.amounts is not None
    for number, pair in enumerate(sorted(map(sorted, shop.rules))[:count]):
        left, right = map(int, pair)
        both = shop.held[:, left] & shop.held[:, right] & (random.random(len(shop.held)) < 0.8)
        source, factor = ((left, 1), (left, 2), (right, 4))[number % 3]
        amounts = factor * shop.amounts[both, source]
        # In exact packs, the one may have about that quantity anyway.
        if np.median(np.abs(np.log(amounts / shop.amounts[both, right]))) > 0.2:
            shop.amounts[both, right] = amounts
            shop.quantity_rules.add(itemset(left, right))
