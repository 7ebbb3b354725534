"""Python's values as items and quantities, and the entries of baskets that they make."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from itertools import chain
from math import isfinite
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Dictionary, Strings, distinct, offsets_of
from pgsluice_miners.core.strings import as_text
from pgsluice_miners.errors import MiningError


class Texts(NamedTuple):
    """A long column with few values."""

    codes: Array  # places in `names`, or -1 for what is missing
    names: Array  # of `str`; one may be there twice

    @classmethod
    def ones(cls, size: int) -> "Texts":
        return cls(np.zeros(size, np.int8), np.array(["1"], object))

    @classmethod
    def stacked(cls, parts: Sequence["Texts"]) -> "Texts":
        firsts = offsets_of(np.array([len(part.names) for part in parts]))
        codes = [np.where(own < 0, -1, own + first) for (own, _), first in zip(parts, firsts, strict=False)]
        return cls(np.concatenate(codes), np.concatenate([part.names for part in parts]))

    def take(self, picks: Array) -> "Texts":
        return self._replace(codes=self.codes.take(picks))

    def cells(self) -> Array:
        """With None for what is missing."""
        return np.append(self.names, np.array([None])).take(self.codes)

    def strings(self) -> Strings:
        return Strings.of([*self.names, None]).take(self.codes)


class Entries(NamedTuple):
    """Items in the rows of some input. An entry whose item or quantity is missing is ignored."""

    rows: Array
    items: Texts
    quantities: Texts | None  # decimals

    def take(self, picks: Array) -> "Entries":
        return Entries(
            self.rows[picks], self.items.take(picks), self.quantities and self.quantities.take(picks)
        )

    def whole_items(self) -> Texts:
        """The item is missing too where the quantity is."""
        if self.quantities is None or self.quantities.codes.min(initial=0) >= 0:
            return self.items
        return self.items._replace(codes=np.where(self.quantities.codes < 0, -1, self.items.codes))

    def lines(self, keys: Array, times: Array | None) -> Lines:
        """Given a whole number for each row's basket, and for its time."""
        return Lines(
            Strings.of_numbers(keys).take(self.rows),
            self.whole_items().strings(),
            self.quantities and self.quantities.strings(),
            None if times is None else times[self.rows],
        )


def is_missing(value: Any) -> bool:
    """Whether it is None, or like NaN, NaT and pandas' NA is not equal to itself."""
    if isinstance(value, str | np.ndarray):
        return False
    try:
        return value is None or bool(value != value)
    except TypeError:
        return True


def text_of(value: object) -> str | None:
    return value if type(value) is str else None if is_missing(value) else as_text(value)


def customer_of(value: object) -> str | None:
    """None for a blank. Pandas turns whole numbers into floats where some are missing."""
    if isinstance(value, float | Decimal) and isfinite(value) and value == int(value):
        value = int(value)
    return text if (text := text_of(value)) and text.strip(" ") else None


class Coder:
    """Numbers values by their `text`, some at a time. Strings and integers take no call of it each.

    >>> coder = Coder()
    >>> coder.add([["tea", "7"], {"tea"}], 3).tolist(), coder.add([[7, None]], 2).tolist()
    ([0, 1, 0], [1, -1])
    """

    def __init__(self, text: Callable[[Any], str | None] = text_of) -> None:
        self._text, self._known = text, Dictionary()

    def add(self, groups: Collection[Collection[Any]], size: int) -> Array:
        """The codes of the `size` values of these groups."""
        with suppress(TypeError):
            strings = Strings.split("\0".join(map("\0".join, filter(len, groups))))
            # There are more if one has a NUL of its own.
            if len(strings.starts) == size:
                return self._known.add(strings)
        values = list(chain.from_iterable(groups))
        if set(map(type, values)) == {int}:
            with suppress(OverflowError):
                places, codes = distinct(Strings.of_numbers(numbers := np.fromiter(values, np.int64, size)))
                return self.add([list(map(str, numbers[places].tolist()))], len(places)).take(codes)
        return self._known.add(Strings.of(map(self._text, values)))

    def names(self) -> Array:
        return self._known.strings().texts()


def texts_of(values: Collection[Any], text: Callable[[Any], str | None] = text_of) -> Texts:
    return Texts((coder := Coder(text)).add([values], len(values)), coder.names())


def quantities_of(values: Collection[Any]) -> Texts:
    """True is 1. What is not finite is missing."""
    codes, names = texts_of(values)
    return texts_of([*map(_quantity, names), None]).take(codes)


def _quantity(text: str) -> str | None:
    try:
        number = Decimal({"True": "1", "False": "0"}.get(text, text))
    except InvalidOperation:
        raise MiningError(f"quantities must be numbers, not {text!r}") from None
    return str(number) if number.is_finite() else None
