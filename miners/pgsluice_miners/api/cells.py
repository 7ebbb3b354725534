"""Python's values as items and quantities, and the entries of baskets that they make."""

from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal, InvalidOperation
from itertools import count
from math import ceil, isfinite
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Dictionary, Strings, offsets_of, with_room
from pgsluice_miners.core.objects import read_texts
from pgsluice_miners.core.strings import as_text
from pgsluice_miners.errors import MiningError

# The texts of so few baskets stay in the processor's cache until they are numbered.
_AT_ONCE = 4096


class Texts(NamedTuple):
    """A long column with few values."""

    codes: Array  # places in `names`, or -1 for what is missing
    names: Array  # of `str`, all distinct

    @classmethod
    def ones(cls, size: int) -> "Texts":
        return cls(np.zeros(size, np.int8), np.array(["1"], object))

    @classmethod
    def stacked(cls, parts: Sequence["Texts"]) -> "Texts":
        firsts = offsets_of(np.array([len(part.names) for part in parts]))
        codes = [np.where(own < 0, -1, own + first) for (own, _), first in zip(parts, firsts, strict=False)]
        return texts_of([*(name for part in parts for name in part.names), None]).take(np.concatenate(codes))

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

    def lines(self, times: Array | None) -> Lines:
        """Each row is a basket. `times` has a whole number for each entry."""
        return Lines(
            Strings.of_numbers(self.rows),
            self.whole_items().strings(),
            self.quantities and self.quantities.strings(),
            None if times is None else times.astype(np.int64, copy=False),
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


def entries_in(
    groups: list[Any] | Array,
    opened: Callable[[Any, int], Iterable[Any]] = lambda group, _: group,
    text: Callable[[Any], str | None] = text_of,
) -> Entries:
    """The values of some groups, numbered by their `text`. Each group is a row.

    `opened` gives the values of a group, from that and its place. Neither is called where `read_texts`
    can do without.

    >>> rows, texts, _ = entries_in([["tea", "7"], {"tea"}, [7, float("nan")]])
    >>> rows.tolist(), texts.codes.tolist()
    ([0, 0, 1, 2, 2], [0, 1, 0, 1, -1])
    """
    known, rows, codes, size = Dictionary(), np.zeros(0, np.int32), np.zeros(0, np.int32), 0
    for first in range(0, max(len(groups), 1), _AT_ONCE):
        if not (read := read_texts(some := list(groups[first : first + _AT_ONCE]), first)):
            some = list(map(tuple, map(opened, some, count(first))))
            read = read_texts(some, first) or read_texts([tuple(map(text, group)) for group in some], first)
        if not read:
            raise MiningError("a text is not valid Unicode: it has a lone surrogate")
        start, size = size, size + len(read.picks)
        if size > len(rows):
            # Room for the rest, if they are like those so far. Pages that stay unwritten cost nothing.
            room = size * min(ceil(len(groups) / (first + len(some))), 32)
            rows, codes = (with_room(each[:start], room) for each in (rows, codes))
        rows[start:size] = read.groups
        known.add(read.texts).take(read.picks, out=codes[start:size], mode="clip")
    return Entries(rows[:size], Texts(codes[:size], known.strings().texts()), None)


def texts_of(values: Iterable[Any], text: Callable[[Any], str | None] = text_of) -> Texts:
    return entries_in([values if isinstance(values, list) else tuple(values)], text=text).items


def quantities_of(values: Iterable[Any]) -> Texts:
    """True is 1. What is not finite is missing."""
    codes, names = texts_of(values)
    return texts_of([*map(_quantity, names), None]).take(codes)


def _quantity(text: str) -> str | None:
    try:
        number = Decimal({"True": "1", "False": "0"}.get(text, text))
    except InvalidOperation:
        raise MiningError(f"quantities must be numbers, not {text!r}") from None
    return str(number) if number.is_finite() else None
