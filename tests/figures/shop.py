"""A shop's invoices with all that can make a figure wrong, and the same sales as graphs."""

import random
from datetime import datetime, timedelta
from pathlib import Path
from string import ascii_uppercase

COLUMNS = (
    "invoice_no",
    "stock_code",
    "description",
    "quantity",
    "invoice_date",
    "unit_price",
    "store",
    "aisle",
    "status",
    "customer_id",
)
_TYPES = ("int", "text", "text", "int", "timestamp", "numeric", "text", "text", "text", "int")
TABLE = f"CREATE TABLE sales ({', '.join(map(' '.join, zip(COLUMNS, _TYPES, strict=True)))})"
INVOICES = 1200
GRAPHS = Path(__file__).with_name("graphs.sql").read_text()
_NAMED = ["TEA", "CUP", "SAUCER", "JAM", "SCONE", "LANTERN", "BUNTING", "ICE"]
_PLAIN = [f"PLAIN {letter}" for letter in ascii_uppercase[:24]]
_RARE = [f"RARE {a}{b}" for a in "ABCD" for b in ascii_uppercase]
_CODES = {name: str(20000 + number) for number, name in enumerate(_NAMED + _PLAIN + _RARE + ["RECALLED"])}
TEA, CUP = _CODES["TEA"], _CODES["CUP"]


def invoice(number):
    """Its rows. The lantern takes off, the bunting stops, and ice sells in the north."""
    rng, late = random.Random(number), number > 0.7 * INVOICES
    store = rng.choice(["north", "south", "west"])
    at = datetime(2024, 1, 1, 9) + timedelta(minutes=335 * number)
    shares = dict.fromkeys(_PLAIN, 0.06) | dict.fromkeys(_NAMED, 0.02)
    shares |= {"TEA": 0.9, "CUP": 0.8, "SAUCER": 0.6} if rng.random() < 0.2 else {}
    shares |= {"JAM": 0.9, "SCONE": 0.9} if rng.random() < 0.12 else {}
    shares |= {"LANTERN": 0.02 + 0.35 * late, "BUNTING": 0.25 * (not late)}
    shares["ICE"] = 0.03 + 0.35 * (store == "north")
    if number % 240 == 100:
        shares |= dict.fromkeys(_RARE + _PLAIN, 0.55)
    status = "voided" if number % 37 == 0 else "paid"
    customer = None if number % 5 == 0 else 13_000 + number**2 % 601 + number % 2
    sign, dozens = -1 if number % 29 == 0 else 1, rng.choice([1, 6, 12])

    def row(name, quantity, minutes=0):
        code, when = _CODES.get(name, name), at + timedelta(minutes=minutes)
        label = "STORM LANTERN " if name == "LANTERN" and number > 0.8 * INVOICES else name
        price = 1.25 + int(_CODES.get(name, 0)) % 7
        aisle = "drinks" if name in ("TEA", "ICE") else "china" if name in ("CUP", "SAUCER") else None
        return 500_000 + number, code, label, sign * quantity, when, price, store, aisle, status, customer

    for name in [name for name, share in shares.items() if rng.random() < share]:
        yield row(name, quantity := dozens if name in ("JAM", "SCONE") else rng.choice([1, 1, 2, 3, 5, 12]))
        # The same item on a second line: more of it, or some or all of it taken back.
        if rng.random() < 0.1:
            yield row(name, rng.choice([2, -1, -quantity]), minutes=1)
    if number % 11 == 0:
        yield row("POSTAGE", 1)
    if number % 113 == 0:
        yield row("RECALLED", -1)
    if number % 101 == 0:
        yield row(None, 1)


def rows(numbers=range(INVOICES)):
    return [row for number in numbers for row in invoice(number)]
