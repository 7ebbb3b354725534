"""A table's first rows as columns of text, and what can be measured of them: alone, and in pairs."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgsluice_miners.guessing import names

_MOST_ROWS = 20_000
_MOST_CELLS = 400_000
WHOLE = re.compile(r"-?[0-9]+(\.0*)?")
_NUMBER = re.compile(r"-?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?")
_CODE = re.compile(r"\S*\d\S*|\d{1,3}( \d{3})+")
# A sign of currency, or one damaged cell, makes text of a column of prices.
_MONEY = re.compile(r"\W{0,2}\d+(\W\d{3})*[.,\uff0e]\d\d?\W{0,2}|[$€£¥] ?[\d.,]+|[\d.,]+ ?[$€£¥]")
# A spreadsheet shows 6 digits of a long number, and keeps 15.
_ROUNDED = re.compile(
    r"\d([.,]\d{1,14})?[eE]\+(1[1-9]|[23]\d)|(?=\d{12})[1-9]\d{0,5}0+|(?=\d{17})\d{12}(?!000)\d{3}0+"
)
_SMALL_WORDS = re.compile(
    r"\b(the|a|an|is|are|was|i|my|to|it|not|and|of|in|for|you|we|have|has|this)\b|[.?!]$"
)


class Pairs(NamedTuple):
    """Of the rows that have a value in both of two columns."""

    rows: int
    different: int
    own: int
    """The distinct values of the first column."""
    others: int


@dataclass(eq=False)
class Series:
    """The values of one column, in the first rows."""

    name: str
    type: str
    """`number`, `date`, `timestamp`, `time`, `boolean`, `text`, `array` or `json`."""
    values: Sequence[str | None]
    table: str | None = None
    """The one that it is joined from."""
    refers_to: str | None = None
    """The table whose key it holds."""
    _pairs: dict["Series", Pairs] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def _headings(self) -> list[str]:
        """`products.name` also goes by `product_name`, and what holds the key of `orders` by `order_id`."""
        own = self.name.removeprefix(f"{self.table}.")
        others = ((self.table, own), (self.refers_to, "id"))
        return [own, *(f"{names.singular(table)} {rest}" for table, rest in others if table)]

    def named(self, *patterns: re.Pattern[str]) -> bool:
        return any(names.says(heading, *patterns) for heading in self._headings)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.values))

    @cached_property
    def codes(self) -> NDArray[np.int64]:
        """Each row's place in `counts`, or -1."""
        places: dict[str | None, int] = {text: place for place, text in enumerate(self.counts)}
        return np.array([places.get(text, -1) for text in self.values], np.int64)

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """NaN where a row has none."""
        texts = (text if _NUMBER.fullmatch(text) else "nan" for text in self.counts)
        return np.array([*map(float, texts), np.nan])[self.codes]

    @cached_property
    def several(self) -> NDArray[np.intp]:
        """The first rows with a number above 1, which show what it is a factor of."""
        return np.flatnonzero(self.numbers > 1)[:200]

    @property
    def distinct(self) -> int:
        return len(self.counts)

    @cached_property
    def filled(self) -> int:
        return self.counts.total()

    @property
    def share_filled(self) -> float:
        return self.filled / (len(self.values) or 1)

    @property
    def is_unique(self) -> bool:
        return self.distinct == self.filled

    @cached_property
    def runs(self) -> int:
        return int(np.count_nonzero(np.diff(self.codes[self.codes >= 0], prepend=-1)))

    @property
    def is_in_runs(self) -> bool:
        """Whether equal values stand together, as the lines of an order do."""
        return self.runs <= 1.1 * self.distinct < 1.1 * self.filled

    @cached_property
    def chance(self) -> float:
        """That two rows picked at random have the same value."""
        return sum(count * count for count in self.counts.values()) / (self.filled**2 or 1)

    @property
    def is_moment(self) -> bool:
        return self.type in ("date", "timestamp")

    @cached_property
    def is_rounded(self) -> bool:
        """Whether it holds long keys that a spreadsheet has cut to a few digits, such as 5.76E+17."""
        is_measure = self.named(names.MEASURE, names.TIME)
        return self.share(_ROUNDED.fullmatch) > 0.3 and not is_measure

    @cached_property
    def is_discrete(self) -> bool:
        """Whether its values could name things: text, or whole numbers."""
        is_whole = self.type == "number" and all(map(WHOLE.fullmatch, self.counts))
        return (self.type == "text" or is_whole) and not self.is_rounded

    @cached_property
    def is_coded(self) -> bool:
        """Whether its values look like codes rather than words."""
        return self.share(_CODE.fullmatch) > 0.8

    @cached_property
    def is_amount(self) -> bool:
        """Whether its numbers seem to measure. Codes are long or close together, and not round."""
        if self.named(names.CODE):
            return False
        if self.type != "number" or not np.isfinite(self.numbers).any():
            return self.share(_MONEY.fullmatch) > 0.8
        least, most = np.nanmin(self.numbers), np.nanmax(self.numbers)
        is_round = np.isin(np.unique(self.numbers) % 10, (0, 5, 9)).mean() > 0.7
        return bool(is_round or (least < 1000 and most - least > 3 * self.distinct))

    @cached_property
    def is_count(self) -> bool:
        """Whether it has small whole numbers from 1 up, but for a few returns."""
        if self.type != "number" or not self.is_discrete or 1 not in self.numbers:
            return False
        found = self.numbers[self.codes >= 0]
        return bool(np.median(found) <= 20 and (found == 0).mean() < 0.02 and (found < 0).mean() < 0.1)

    @cached_property
    def is_prose(self) -> bool:
        return self.type == "text" and self.share(_is_sentence) > 0.5

    @cached_property
    def is_text(self) -> bool:
        """Whether people wrote it freely. A few set sentences are answers to tick, or titles."""
        is_named = self.named(names.TEXT)
        is_free = is_named or self.distinct > min(12, self.filled / 2)
        is_wordy = is_named and self.type == "text" and self.share(lambda text: text.count(" ") >= 2) > 0.5
        return is_free and (self.is_prose or is_wordy) and not self.named(names.ITEM)

    def share(self, test: Callable[[str], object]) -> float:
        """Of the values, those that pass."""
        return sum(count for text, count in self.counts.items() if test(text)) / (self.filled or 1)

    def pairs(self, other: "Series") -> Pairs:
        if other not in self._pairs:
            both = (self.codes >= 0) & (other.codes >= 0)
            own, others = self.codes[both], other.codes[both]
            counted = (own * other.distinct + others, own, others)
            self._pairs[other] = Pairs(len(own), *(len(np.unique(each)) for each in counted))
        return self._pairs[other]

    def determines(self, other: "Series") -> bool:
        """Whether one value here goes with one value there, but for a few slips."""
        rows, different, own, _ = self.pairs(other)
        return different - own <= min(0.1 * own, 0.5 * (rows - own))


Sample = Sequence[Series]


def _is_sentence(text: str) -> bool:
    """In any language, a long one starts with a capital and goes on mostly without."""
    words = text.split(" ")
    is_long = (
        len(words) > 6
        and text[0].isupper()
        and sum(w.isalpha() and w.islower() for w in words) * 2 > len(words)
    )
    return is_long or "。" in text or (len(words) > 3 and _SMALL_WORDS.search(text) is not None)


def most_rows(width: int) -> int:
    return max(200, min(_MOST_ROWS, _MOST_CELLS // max(width, 1)))


def own_columns(sample: Sample) -> list[Series]:
    return [column for column in sample if column.table is None]


def is_partial(sample: Sample) -> bool:
    """Whether there may be more rows."""
    return len(sample[0].values) >= most_rows(len(own_columns(sample)))


def joined(columns: Sample) -> Series:
    """A key of several columns."""
    if len(columns) == 1:
        return columns[0]
    rows = zip(*(column.values for column in columns), strict=True)
    return Series(names_of(columns), "text", [repr(row) if all(row) else None for row in rows])


def names_of(columns: Sample) -> str:
    """As an option takes them."""
    return ", ".join(column.name for column in columns)


def parts_of(sample: Sample, *keys: Series) -> list[Series]:
    """The columns that these are, or are joined from."""
    return [column for column in sample if any(f", {column.name}, " in f", {key.name}, " for key in keys)]


def apart_from(sample: Sample, *keys: Series) -> list[Series]:
    parts = parts_of(sample, *keys)
    return [column for column in sample if column not in parts]


def finest(columns: Sample) -> list[Series]:
    """Without those that only group another, as a category does. The order stays."""
    kept = [c for c in columns if not any(o.determines(c) and not c.determines(o) for o in columns)]
    return kept or list(columns)
