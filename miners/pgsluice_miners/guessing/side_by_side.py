"""Whether rows are baskets: they differ in length, have no gaps, and the same items turn up in any place."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.one_hot import is_mark

NUMBERED = re.compile(r"(\D*)(\d+)")
_NUMBER = re.compile(r"-?\d+(\s\d{3})*(\.\d+)?")
_FIGURES = re.compile(r"[-−]?(?!0\d)\d[-+\d.,:/\seETZ]*")


class Places:
    """Rows of cells, without the blanks at their ends, and what can be measured of them."""

    def __init__(self, rows: Sequence[list[str]], is_ragged: bool = False) -> None:
        self.rows, self._is_ragged = rows, is_ragged
        self.counts = Counter(cell for row in rows for cell in row if cell)
        self.lengths = Counter(map(len, rows))
        self.are_numbers = all(map(_NUMBER.fullmatch, self.counts))
        self._sets = sum(len(set(row) - {""}) == len(row) for row in rows)
        places = Counter(cell for _, cell in {each for row in rows for each in enumerate(row)})
        moving = sum(self.counts[cell] for cell, count in places.items() if count > 1)
        self.moving = moving / (self.counts.total() or 1)
        """The share of the cells whose value also stands in another place."""

    def fit(self, headings: Sequence[str]) -> bool:
        """Whether they are baskets, under a header that has no name for any of their columns."""
        if len(headings) < 2 or not self.counts or self.are_marks():
            return False
        if repeat_their_names(headings, self.rows):
            return True
        if count_numbered(headings) < len(headings):
            return False
        if names.says(re.sub(r"\d", "", headings[0]), names.ITEM, names.ITEM_CODE):
            return self._are_packed()
        is_varied = len(self.lengths) > 1 or not self.are_numbers
        return self.are_ragged_sets() or (is_varied and self.change_places())

    def are_marks(self) -> bool:
        """Whether the cells are the yes and no of a one-hot table or a survey, under any header."""
        marks = sum(count for cell, count in self.counts.items() if is_mark(cell))
        return len(self.rows) - self._sets > 0.2 * (len(self.rows) - 1) and marks > 0.6 * self.counts.total()

    def are_ragged_sets(self) -> bool:
        """Whether many differ in length, with no gap or repeat. Answers to questions would have either."""
        return max(self.lengths.values()) < 0.8 * len(self.rows) and self._sets > 0.95 * len(self.rows)

    def change_places(self) -> bool:
        """Whether they could be items, and the same ones turn up in different places."""
        is_enough = self.moving > 0 or len(self.rows) < 5 if self._is_ragged else self.moving > 0.2
        return is_enough and self.could_be_items()

    def are_plainly_baskets(self, least: float = 0.5) -> bool:
        """Whether they are words that change places, from the first row on. Numbers may code answers."""
        return self.moving > least and self.first_recurs() and self.could_be_items() and not self.are_numbers

    def first_recurs(self) -> bool:
        """Whether a value of the first row is in another, which no header's would be."""
        first, copies = self.rows[0], self.rows.count(self.rows[0])
        return any(self.counts[cell] > copies * first.count(cell) for cell in first)

    def could_be_items(self) -> bool:
        """Whether they are packed, and have no column of numbers beside one of words."""
        columns = ([cell for cell in cells if cell is not None] for cells in zip_longest(*self.rows))
        shares = [sum(map(_is_figure, column)) / len(column) for column in columns if len(column) > 2]
        return self._are_packed() and (not shares or max(shares) - min(shares) < 0.8)

    def _are_packed(self) -> bool:
        """Whether few have a gap; and if all are as long, few have a value twice or a measurement."""
        if sum("" in row for row in self.rows) > 0.1 * len(self.rows):
            return False
        measures = (
            c for c in self.counts if c == "0" or (_is_figure(c) and not c.removesuffix(".0").isdigit())
        )
        return len(self.lengths) > 1 or (
            self._sets >= 0.8 * len(self.rows)
            and sum(map(self.counts.__getitem__, measures)) < 0.2 * self.counts.total()
        )


def count_numbered(cells: Sequence[str]) -> int:
    """How many of the last cells count up from 0, 1 or 2, as in `Item 1, Item 2`. 0 unless two do."""
    found = [NUMBERED.fullmatch(cell) for cell in reversed(cells)]
    run = [match and (match[1], int(match[2][:9]) + place) for place, match in enumerate(found)]
    length = next((place for place, each in enumerate(run) if not each or each != run[0]), len(run))
    if length < 2 or not run[0] or run[0][1] - length >= 2:
        return 0
    return length + (length < len(cells) and is_first_of(cells[-length - 1], cells[-1]))


def is_first_of(heading: str, numbered: str) -> bool:
    """A program that renames a repeated heading leaves the first as it is: `Tag, Tag.1, Tag.2`."""
    return bool(heading) and re.fullmatch(rf"{re.escape(heading)}[ ._]?\d+", numbered) is not None


def repeat_their_names(header: Sequence[str], rows: Sequence[list[str]]) -> bool:
    """Whether each item has a column of its own, which holds its name or nothing."""
    return all(cell in ("", name) for row in rows for cell, name in zip(row, header, strict=False))


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_figure(cell: str) -> bool:
    return _FIGURES.fullmatch(cell) is not None
