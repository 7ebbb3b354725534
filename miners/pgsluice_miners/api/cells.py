"""Python's values as items and quantities, and the entries of baskets that they make."""

from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from functools import cache
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.errors import MiningError


class Entries(NamedTuple):
    """Items in the rows of some input. An entry whose item or quantity is None is ignored."""

    rows: Array
    items: Array  # texts
    quantities: Array | None  # texts of decimals

    def lines(self, keys: Array, times: Array | None) -> Lines:
        """Given a whole number for each row's basket, and for its time."""
        items, quantities = Strings.of(self.items), None
        if self.quantities is not None:
            quantities = Strings.of(self.quantities)
            items = items._replace(lengths=np.where(quantities.lengths < 0, -1, items.lengths))
        times = None if times is None else times[self.rows]
        return Lines(Strings.of_numbers(keys[self.rows]), items, quantities, times)


def is_missing(value: Any) -> bool:
    """Whether it is None, or like NaN, NaT and pandas' NA is not equal to itself."""
    if isinstance(value, str | np.ndarray):
        return False
    try:
        return value is None or bool(value != value)
    except TypeError:
        return True


def text_of(value: object) -> str | None:
    return value if type(value) is str else None if is_missing(value) else str(value)


def customer_of(value: object) -> str | None:
    """None for a blank. Pandas turns whole numbers into floats where some are missing."""
    if isinstance(value, float | Decimal) and isfinite(value) and value == int(value):
        value = int(value)
    return text if (text := text_of(value)) and text.strip(" ") else None


def texts_of(values: Iterable[object]) -> Array:
    return np.fromiter(map(text_of, values), object)


def quantities_of(values: Iterable[object]) -> Array:
    """True is 1. What is missing or not finite is None."""
    return np.fromiter(map(cache(_quantity), texts_of(values)), object)


def _quantity(text: str | None) -> str | None:
    try:
        number = Decimal({"True": "1", "False": "0", None: "NaN"}.get(text, text or ""))
    except InvalidOperation:
        raise MiningError(f"quantities must be numbers, not {text!r}") from None
    return str(number) if number.is_finite() else None
