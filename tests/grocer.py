"""A grocer's year, with customers whose habits are known."""

import random
from collections import namedtuple
from datetime import UTC, datetime, timedelta

Line = namedtuple("Line", "basket item quantity at customer aisle stock")
START = datetime(2024, 1, 1, 8, tzinfo=UTC)
PLAIN = [f"plain {number}" for number in range(70)]
AISLES = {"milk": "dairy", "butter": "dairy", "margarine": "dairy", "cup": "china", "saucer": "china"}


def lines(customers=60, days=240, seed=0):
    """Each customer comes every week, and has plain favourites.

    A third take butter or margarine, never both. Those with an even number take milk every other week.
    Cups go with as many saucers. Holly stops halfway, and the eggs have run out. Some baskets are guests'.
    """
    rng, rows = random.Random(seed), []
    tastes = [dict(zip(rng.sample(PLAIN, 9), [0.1, 0.3, 0.6] * 3, strict=True)) for _ in range(customers)]
    for day in range(days):
        for customer in [*range(day % 7, customers, 7), None]:
            chances = dict.fromkeys(PLAIN, 0.02) | {"egg": 0.3, "holly": 0.3 * (day < days / 2)}
            if customer is not None:
                chances |= tastes[customer] | {"milk": customer % 2 == 0 and day // 7 % 2}
                if customer % 3 == 0 and rng.random() < 0.5:
                    chances |= {rng.choice(["butter", "margarine"]): 1, "bread": 0.8}
            held = {item: rng.choice([1, 1, 2]) for item, chance in chances.items() if rng.random() < chance}
            if rng.random() < 0.15:
                held |= dict.fromkeys(["cup", "saucer"], rng.choice([2, 6, 12]))
            basket, at = len(rows), START + timedelta(days=day, minutes=customer or 0)
            for item, quantity in held.items():
                stock = 0 if item == "egg" and day > 0.9 * days else 5
                rows.append(Line(basket, item, quantity, at, customer, AISLES.get(item), stock))
    return rows


def table(shop, rows, at="timestamptz"):
    shop.table(at=at)
    shop.db.execute("ALTER TABLE lines ADD customer integer, ADD aisle text, ADD stock integer")
    shop.db.execute("CREATE INDEX ON lines (customer)")
    shop.insert(rows)
