"""The shape with a basket per row: the same items turn up in any place, and no row has a gap."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest
from typing import Any

from pgsluice.guessing import names
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.one_hot import is_mark
from pgsluice.guessing.sample import Column
from pgsluice.loading.baskets import basket_rows
from pgsluice.loading.forms import is_typed
from pgsluice.loading.grid import MOST_TITLE_ROWS, Grid
from pgsluice.loading.options import Format, Options
from pgsluice.loading.sheet import column_names, folded

SAMPLE_ROWS = 2_000
PADDING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "\\N")
_NUMBERED = re.compile(r"(\D*)(\d+)")
_NUMBER = re.compile(r"-?[0-9]+(\.0)?")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")
_KNOWN = (*names.KEYS, names.ITEM, names.ITEM_CODE, names.LIST, names.QUANTITY, names.SIZE, names.TIME)


class Rows:
    """A file's first rows, taken for baskets: their header, the columns in front, and the items."""

    def __init__(self, grid: Grid, options: Options) -> None:
        self._options, self._unit = options, grid.layout.unit
        self._is_spaced = grid.layout.separator == " "
        sample = list(islice(basket_rows(grid, options), SAMPLE_ROWS))
        sample = [row for row in sample if row[0] >= (options.header or 0)]
        self._lines = [line for line, _ in sample]
        rows = [[cell.strip() for cell in cells] for _, cells in sample]
        self._is_ragged = max(Counter(map(len, rows)).values(), default=0) < 0.8 * len(rows)
        self._width = max(map(len, rows), default=0)
        self._padding = _padding(rows, options)
        blanks = {*self._padding, *options.nulls}
        rows = [_trimmed(["" if cell in blanks else cell for cell in cells]) for cells in rows]

        self._headings = list(options.columns or grid.headings)
        if order := _items_last(self._headings or (rows[0] if rows else [])):
            self._headings = self._headings and [self._headings[at] for at in order]
            rows = [_trimmed([[*cells, *[""] * len(order)][at] for at in order]) for cells in rows]
        self._header = 0 if options.header else None if self._headings else self._find_header(rows)
        if self._header is not None:
            header, rows = rows[self._header], rows[self._header + 1 :]
            self._headings = self._headings or header
            rows = [cells for cells in rows if cells != header]
        self._rows = rows
        self._named = {*map(folded, (*options.keep_columns, *options.skip_columns))}
        self._front = self._find_front()
        self._baskets = [cells[len(self._front) :] for cells in rows]
        self._counts = Counter(item for basket in self._baskets for item in basket if item)

    def flags(self) -> dict[str, Any]:
        """What it takes beside `--format baskets`, and is not given."""
        options = self._options
        front = {name: keep for name, keep in self._front.items() if folded(name) not in self._named}
        # To name a column of the first row is to say that it is the header.
        is_told = options.header or (self._header == 0 and self._named & {*map(folded, self._headings)})
        found = {
            "header": self._header is not None and not is_told and self._lines[self._header],
            "nulls": self._padding and [*options.nulls, *self._padding],
            "keep_columns": [name for name, keep in front.items() if keep],
            "skip_columns": [name for name, keep in front.items() if not keep],
        }
        for name in ("keep_columns", "skip_columns"):
            found[name] = found[name] and [*getattr(options, name), *found[name]]  # type: ignore[misc]
        return {name: value for name, value in found.items() if value}

    def are_marks(self) -> bool:
        """Whether the cells are the yes and no of a one-hot table or a survey."""
        body = self._baskets[self._header is None :]
        repeating = sum(len(set(cells) - {""}) < len(cells) for cells in body)
        marks = sum(count for item, count in self._counts.items() if is_mark(item))
        return repeating > 0.2 * len(body) and marks > 0.6 * self._counts.total()

    def are_baskets(self) -> bool:
        baskets = self._baskets
        if not self._counts or self.are_marks() or any(self._is_table_header(cells) for cells in self._top()):
            return False
        if self._headings:
            return self._fit_headings()
        if max(map(len, baskets)) < 2:
            return False
        first, others = baskets[0], [basket for basket in baskets if basket != baskets[0]]
        recurs = not set(first).isdisjoint(item for basket in others for item in basket)
        # So many copies of the first row are not the headers of files that were joined.
        is_common = len(baskets) - len(others) > max(2, 0.05 * len(baskets))
        if (
            (is_common or (recurs and self._tapers()))
            and self._could_be_items(baskets)
            and not self._are_lines()
        ):
            return self._tapers() or not self._are_numbers()
        if recurs and self._are_numbers() and self._ascend() and not self._are_lines():
            return True
        lengths_vary = len(set(map(len, baskets[1:]))) > 1 or (recurs and len(set(map(len, baskets))) > 1)
        if not self._look_like_items(baskets if recurs else others):
            return False
        if not lengths_vary:
            return recurs and not self._are_numbers()
        # A header is as wide as the rows. A first basket of rare items is likely only where many are rare.
        rare = sum(count == 1 for count in self._counts.values()) / self._counts.total()
        is_short = self._is_ragged or len(first) < self._width - len(self._front)
        is_set_apart = self._lines[1] - self._lines[0] > self._lines[-1] - self._lines[-2]
        if recurs or (rare ** len(first) > 0.02 and is_short and not is_set_apart):
            return True
        line, baskets_flag = f"{self._unit} {self._lines[0]}", {"format": Format.BASKETS}
        raise Doubt(
            {
                f"each {self._unit} is a basket, and {line} is a header or title": baskets_flag
                | {"header": self._lines[0]},
                f"{line} is a basket too": baskets_flag,
                "it is a table": {"format": Format.CSV},
            }
        )

    def _top(self) -> list[list[str]]:
        return [] if self._headings else self._rows[:MOST_TITLE_ROWS]

    def _is_table_header(self, cells: list[str]) -> bool:
        copies = self._rows.count(cells)
        return sum(names.says(cell, *_KNOWN) and self._counts[cell] <= copies for cell in cells if cell) > 1

    def _fit_headings(self) -> bool:
        over_items = self._headings[len(self._front) :]
        if len(over_items) == 1:
            return any(len(basket) > 1 for basket in self._baskets) and (
                not self._front or self._could_be_items(self._baskets)
            )
        if all(cell in ("", name) for b in self._baskets for cell, name in zip(b, over_items, strict=False)):
            return bool(over_items)  # each item stands under its own name
        if not over_items or _numbered(over_items) < len(over_items):
            return False
        if names.says(re.sub(r"\d", "", over_items[0]), names.ITEM, names.ITEM_CODE):
            return self._are_packed(self._baskets)
        is_varied = len(set(map(len, self._baskets))) > 1 or not self._are_numbers()
        return self._tapers() or (is_varied and self._look_like_items(self._baskets))

    def _tapers(self) -> bool:
        """Whether rows differ in length, with no gap or repeat. Answers to questions would have either."""
        lengths = Counter(map(len, self._baskets))
        sound = sum(len(set(basket) - {""}) == len(basket) for basket in self._baskets)
        return max(lengths.values()) < 0.8 * lengths.total() and sound > 0.95 * lengths.total()

    def _ascend(self) -> bool:
        """Whether each row has three numbers or more, in rising order, as in the usual benchmark files."""
        rows = ([float(cell or "nan") for cell in basket] for basket in self._baskets)
        return all(len(row) > 2 and all(a < b for a, b in pairwise(row)) for row in rows)

    def _are_lines(self) -> bool:
        keys = Column("", "text", [cells[0] for cells in self._rows if cells])
        return (
            keys.distinct > 4 and keys.is_in_runs and len(set(map(tuple, self._rows))) > 1.5 * keys.distinct
        )

    def _are_numbers(self) -> bool:
        return all(map(_NUMBER.fullmatch, self._counts))

    def _are_packed(self, baskets: Sequence[list[str]]) -> bool:
        """Whether few rows have a gap or the same value twice, and few values are measurements."""
        gaps = sum("" in basket for basket in baskets)
        repeats = sum(len(set(basket)) < len(basket) for basket in baskets)
        measures = sum(
            n
            for item, n in self._counts.items()
            if item == "0" or (is_typed(item) and not _NUMBER.fullmatch(item))
        )
        varying = len(set(map(len, baskets))) > 1
        return gaps <= 0.1 * len(baskets) and (
            varying or (repeats <= 0.2 * len(baskets) and measures < 0.2 * self._counts.total())
        )

    def _could_be_items(self, baskets: Sequence[list[str]]) -> bool:
        """Whether they are packed, and have no column of numbers beside one of words."""
        columns = ([cell for cell in cells if cell is not None] for cells in zip_longest(*baskets))
        shares = [sum(map(is_typed, column)) / len(column) for column in columns if len(column) > 2]
        return self._are_packed(baskets) and (not shares or max(shares) - min(shares) < 0.8)

    def _look_like_items(self, baskets: Sequence[list[str]]) -> bool:
        """Whether the same values also turn up in different places."""
        places = Counter(item for _, item in {cell for basket in baskets for cell in enumerate(basket)})
        moving = sum(self._counts[item] for item, count in places.items() if count > 1)
        least = 0 if self._is_ragged else 0.2 * self._counts.total()
        return self._could_be_items(baskets) and (moving > least or (self._is_ragged and len(baskets) < 5))

    def _find_header(self, rows: Sequence[list[str]]) -> int | None:
        """The first row of names such as `Item 1`, `0` or `TID`, under nothing but titles."""
        counts = Counter(cell for cells in rows for cell in cells)
        for at, cells in enumerate(rows[: min(MOST_TITLE_ROWS, len(rows) - 1)]):
            copies = rows.count(cells)
            recurs = any(counts[cell] > copies * cells.count(cell) for cell in cells if cell)
            if cells and self._is_header(cells, rows[at + 1 :], recurs):
                return at
            if recurs or copies > 1:
                break
        return None

    def _is_header(self, cells: list[str], body: Sequence[list[str]], recurs: bool) -> bool:
        if numbered := _numbered(cells):
            stem = re.sub(r"\d", "", cells[-1])
            last = [row[-1] for row in body if row]
            if sum(re.sub(r"\.0$|\d", "", item) == stem for item in last) * 2 < len(last):
                return not recurs or not stem
            # The items are written like the header, so it has to span rows that are padded to its width.
            starts = cells[-numbered] == "0" or (stem and names.says(stem, names.ITEM))
            return (
                bool(starts) and len(cells) == self._width > 2 and not self._is_ragged and not self._is_spaced
            )
        if len(cells) > 1 and all(
            cell in ("", name) for row in body for cell, name in zip(row, cells, strict=False)
        ):
            return any("" in row for row in body)
        known = all(names.says(cell, *_KNOWN) for cell in cells if cell)
        wider = len(cells) == 1 or any(len(row) > len(cells) for row in body)
        return (
            not recurs
            and wider
            and names.says(cells[-1], names.LIST, names.ITEM)
            and (known or len(cells) == 2)
        )

    def _find_front(self) -> dict[str, bool]:
        """The columns before the items, and whether to keep each: a key or a date, but not a count."""
        headings = column_names([*self._headings, *[""] * 4])
        rows = [cells for cells in self._rows if cells]
        numbered = _numbered(self._headings)
        known = len(self._headings) - (numbered or 1) if numbered or self._header is not None else 0
        if not numbered and known > 0 and not names.says(self._headings[-1], names.LIST, names.ITEM):
            known = 0
        front = {}
        for at, name in enumerate(headings):
            values = [cells[at] if at < len(cells) else "" for cells in rows]
            rest = [cells[at + 1 :] for cells in rows]
            is_count = (
                len(set(values)) > 1
                and len(rows) > 3
                and all(
                    value == str(sum(map(bool, cells))) for value, cells in zip(values, rest, strict=True)
                )
            )
            is_date = bool(values) and all(map(_DATE.match, values)) and all(map(is_typed, values))
            if not (
                at < known
                or folded(name) in self._named
                or is_count
                or is_date
                or (not at and _are_keys(values, rest))
            ):
                break
            front[name] = not is_count and not names.says(name, names.SIZE)
        return front


def is_prose(grid: Grid) -> bool:
    """Whether its rows are sentences, which commas don't part into items."""
    joined = [grid.layout.separator.join(cells).strip() for _, cells in islice(grid.rows, 200)]
    return (
        Column("", "text", joined).is_prose
        and Column("", "text", joined).share(lambda t: t[-1] in ".?!") > 0.3
    )


def _padding(rows: Sequence[list[str]], options: Options) -> list[str]:
    """Words for no value that only ever stand at the end of rows, or else twice in one."""
    words = {cell for cells in rows for cell in cells}.intersection(PADDING).difference(options.nulls)
    pairs = {pair for cells in rows for pair in pairwise(cells)}
    inner = {a for a, b in pairs if b and b not in PADDING and (a, a) not in pairs}
    return sorted(words - inner)


def _items_last(header: Sequence[str]) -> list[int] | None:
    """The places of the other columns, and then of those such as `Item 1`, if the header has several."""
    found = {at: _NUMBERED.fullmatch(cell) for at, cell in enumerate(header)}
    items = {at: int(each[2][:9]) for at, each in found.items() if each and names.says(each[1], names.ITEM)}
    others = [at for at in found if at not in items]
    if sorted(items.values()) != list(range(1, len(items) + 1)) or len(items) < 2 or not others:
        return None
    is_header = all(header[at] and not _NUMBERED.fullmatch(header[at]) for at in others)
    return [*others, *sorted(items, key=items.__getitem__)] if is_header else None


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _numbered(cells: Sequence[str]) -> int:
    """How many of the last cells count up from 0, 1 or 2, as in `Item 1, Item 2`. None unless two do."""
    found = [_NUMBERED.fullmatch(cell) for cell in reversed(cells)]
    run = [match and (match[1], int(match[2][:9]) + place) for place, match in enumerate(found)]
    length = next((place for place, each in enumerate(run) if not each or each != run[0]), len(run))
    return length if length > 1 and run[0] and run[0][1] - length < 2 else 0


def _are_keys(values: Sequence[str], rest: Sequence[list[str]]) -> bool:
    """Whether these first cells count up, or are all different and never among items that do repeat."""
    if len(values) < 4 or len(set(values)) < len(values):
        return False
    items = Counter(item for cells in rest for item in cells)
    numbers = [int(found[2][:18]) for found in map(_NUMBERED.fullmatch, values) if found]
    if len(numbers) == len(values) > 7 and all(b == a + 1 for a, b in pairwise(numbers)):
        return bool(items)
    return items.keys().isdisjoint(values) and 0 < len(items) * 2 <= items.total()
