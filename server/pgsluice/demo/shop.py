"""A small grocer's orders: a few real habits, much chance, one product that takes off and one that stops."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal

DAYS, QUIET_DAYS, ORDERS_A_DAY = 70, 60, 50
_RHUBARB_DAYS = 45
NEWCOMER, PARTNER = "oat milk", "granola"

# How often each is bought for its own sake.
_STAPLES = {
    "milk": 0.30,
    "bread": 0.28,
    "bananas": 0.22,
    "eggs": 0.20,
    "coffee": 0.14,
    "apples": 0.14,
    "spaghetti": 0.12,
    "cheddar": 0.11,
    "beer": 0.10,
    "tortilla chips": 0.08,
    "butter": 0.08,
    "rice": 0.07,
    "dark chocolate": 0.07,
    "green tea": 0.05,
    PARTNER: 0.04,
    "tomato sauce": 0.03,
    "salsa": 0.02,
    "paper filters": 0.01,
}
# Who buys the first also buys the second this often.
_HABITS = (
    ("spaghetti", "tomato sauce", 0.65),
    ("tortilla chips", "salsa", 0.70),
    ("coffee", "paper filters", 0.40),
    ("bread", "butter", 0.30),
    (NEWCOMER, PARTNER, 0.60),
)

# By department, the price of each product in cents.
_PRICES = {
    "Dairy": {"milk": 115, "eggs": 260, "cheddar": 340, "butter": 230, NEWCOMER: 190},
    "Produce": {"bananas": 95, "apples": 180, "rhubarb": 220},
    "Bakery": {"bread": 210},
    "Pantry": {"spaghetti": 130, "rice": 175, "tomato sauce": 160, PARTNER: 380, "paper filters": 150},
    "Drinks": {"coffee": 590, "beer": 125, "green tea": 280},
    "Snacks": {"tortilla chips": 195, "salsa": 215, "dark chocolate": 170},
}
_SHELVES = {
    product: (department, Decimal(cents).scaleb(-2))
    for department, prices in _PRICES.items()
    for product, cents in prices.items()
}
_STORES = ("Harbour", "Station", "Old Town")

Line = tuple[int, str, int, datetime, str, str, Decimal]


def days() -> Iterator[list[Line]]:
    """Each day's lines, up to yesterday, as the demo's table has them. The orders never vary."""
    rng, season, places = random.Random(7), random.Random(8), random.Random(9)
    opening = datetime.now(UTC).replace(hour=8, minute=0, second=0, microsecond=0) - timedelta(days=DAYS)
    for day in range(DAYS):
        lines = []
        for n in range(ORDERS_A_DAY):
            order = _order(rng, 0.2 if day >= QUIET_DAYS else 0.002)
            if order and day < _RHUBARB_DAYS and season.random() < 0.08:
                order["rhubarb"] = 1
            moment = opening + timedelta(days=day, minutes=12 * n)
            (store,) = places.choices(_STORES, (1, 1, 8 if "green tea" in order else 1))
            for product, quantity in order.items():
                lines.append(
                    (day * ORDERS_A_DAY + n + 1, product, quantity, moment, store, *_SHELVES[product])
                )
        yield lines


def _order(rng: random.Random, newcomer: float) -> dict[str, int]:
    chances = _STAPLES | {NEWCOMER: newcomer}
    order = {
        product: rng.choice([1, 1, 1, 2, 2, 3]) for product in chances if rng.random() < chances[product]
    }
    for first, second, chance in _HABITS:
        if first in order and rng.random() < chance:
            order.setdefault(second, rng.choice([1, 1, 2]))
    if "beer" in order:
        order["beer"] = rng.choice([1, 2, 6, 6, 12, 12])
        # A party: a lot of beer brings a lot of chips.
        if order["beer"] == 12 and rng.random() < 0.8:
            order["tortilla chips"] = rng.choice([5, 6])
    return order
