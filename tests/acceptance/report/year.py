"""59 weeks of a shop with customers, from a Wednesday to a Friday. It shuts for the week of Christmas."""

import random
from datetime import UTC, date, datetime, timedelta

FIRST, LAST, LATER = date(2023, 1, 4), date(2024, 2, 9), date(2024, 2, 16)
NAMES = ["50'S TIN", "O'BRIEN MUG", '7" PLATE', "T-LIGHT", "BAKER’S TWINE"]
PAIRS = 24


def _chances(day):
    in_season = (1, 25) <= (day.month, day.day) <= (3, 15)
    return dict.fromkeys(NAMES, 0.1) | {
        "roses": 0.4 if in_season else 0.01,
        "kite": 0.5 * (day >= date(2024, 2, 5)),
        "yo-yo": 0.6 * (day > LAST),
        "holly": 0.25 * (day < date(2023, 7, 1)),
        "printer": 0.05,
        "ink": 0.005,
    }


def lines():
    """Those up to LAST, and those of the week after.

    Roses sell from each 25 January, the kite is new in the last week and the yo-yo after it, and holly has
    stopped. Ink follows a printer, butter and margarine stand in for each other, and the pairs go together.
    """
    rng, rows, printers = random.Random(1), [], set()
    for day in (FIRST + timedelta(days) for days in range((LATER - FIRST).days + 1)):
        for _ in range(0 if date(2023, 12, 25) <= day <= date(2023, 12, 31) else 14):
            customer, chances = rng.randrange(900), _chances(day)
            if customer in printers:
                printers.remove(customer)
                chances["ink"] = 0.7
            if customer % 4 == 0:
                chances |= {rng.choice(["butter", "margarine"]): 1, "bread": 0.8}
            prices = {item: 1 for item, chance in chances.items() if rng.random() < chance}
            for pair in range(PAIRS):
                if rng.random() < 0.03:
                    prices |= {f"left {pair}": 1 + pair, f"right {pair}": 1}
            printers |= {customer} if "printer" in prices else set()
            basket, at = len(rows), datetime(day.year, day.month, day.day, 12, tzinfo=UTC)
            rows += [(basket, item, 1, at, customer, price) for item, price in prices.items()]
    return [[row for row in rows if (row[3].date() > LAST) == is_later] for is_later in (False, True)]
