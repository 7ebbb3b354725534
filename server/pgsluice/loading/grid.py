"""Finding the table in rows of cells, among titles, empty rows and totals."""

import re
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import NamedTuple

from pgsluice.errors import PgsluiceError, shown
from pgsluice.loading.forms import is_typed
from pgsluice.loading.options import Options, Say
from pgsluice.loading.plain_lines import Lines
from pgsluice.loading.sheet import Batch, Sheet, batch_of, batch_rows, folded

Row = tuple[int, list[str]]
"""A line's number, and its cells."""

SAMPLE_ROWS = 100
MOST_TITLE_ROWS = 20
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|totaal|totale", re.IGNORECASE)


class NoHeader(PgsluiceError):
    """No row is surely the header."""


class Layout(NamedTuple):
    unit: str
    """What the format calls a row."""
    separator: str = ","

    def basket_hint(self) -> str:
        mark = {",": ",", "\t": "tab"}.get(self.separator, f"'{self.separator}'")
        separator = f" --separator {mark}" if self.unit == "line" else ""
        return f"; if each {self.unit} is a basket, give --format baskets{separator}"


class Grid(NamedTuple):
    rows: Iterator[Row]
    layout: Layout
    headings: Sequence[str] = ()
    """The names of the columns, where the format keeps them apart from the rows."""
    lines: Lines | None = None
    """Those that the rows come from, if nothing is done to their cells on the way."""


def filled_rows(rows: Iterator[Row], options: Options) -> Iterator[Row]:
    skipped = set(options.skip_lines)
    return (row for row in rows if "".join(row[1]).strip() and row[0] not in skipped)


def take_header(rows: Iterator[Row], layout: Layout, options: Options) -> list[str] | None:
    """Read up to the row that --header names, if it is given."""
    if options.header is None:
        return None
    header = next((cells for line, cells in rows if line == options.header), None)
    if header is None:
        raise PgsluiceError(f"{layout.unit} {options.header}, which --header names, is empty or missing")
    return header


def read_grid(grid: Grid, options: Options, say: Say) -> Sheet:
    rows, layout = filled_rows(grid.rows, options), grid.layout
    header = take_header(rows, layout, options)
    if header is None and not options.columns:
        sample = list(islice(rows, SAMPLE_ROWS))
        position = _find_header(sample, layout, options)
        line, header = sample[position]
        if position:
            say(f"took {layout.unit} {line} for the header, and left out what is above it")
        rows = chain(sample[position + 1 :], rows)
    headings = list(options.columns) or (header or [])[: _extent(header or [])]
    rows = _minding_totals(rows, layout, options, say)
    return Sheet(headings, _batches(grid._replace(rows=rows), header, len(headings), say), layout.unit)


def _find_header(sample: Sequence[Row], layout: Layout, options: Options) -> int:
    """The position of the first row that is as full as the data, unless there is room for doubt."""
    if not sample:
        raise PgsluiceError("it is empty")
    unit = layout.unit
    fullness = sorted(_filled(cells) for _, cells in sample[len(sample) // 2 :])
    usual = statistics.median_low(fullness)
    if usual == 1 and len({len(cells) for _, cells in sample[len(sample) // 2 :]}) == 1:
        # An order's later lines may have only their item, and are then no fuller than a title.
        usual = fullness[len(fullness) * 5 // 6]
    # A data frame's export leaves the name of its first column out.
    full = [
        position
        for position, (_, cells) in enumerate(sample)
        if _filled(cells) + (not cells[0].strip() and _filled(cells) == _extent(cells) - 1) >= usual
    ]
    position = full[0]
    if position and any(map(is_typed, sample[position][1])) and _extent(sample[position - 1][1]) >= usual:
        position -= 1  # This is data already, under a header with unnamed columns.
    (line, header), body = sample[position], sample[position + 1 :]
    typed = _typed_columns(body, options)
    set_apart = position > 0 and sample[position - 1][0] < line - 1
    numbers = [cell for cell in header if is_typed(cell)]
    if numbers or (position and not typed and not set_apart) or position > MOST_TITLE_ROWS:
        cause = f"{unit} {line} has {shown(numbers[0])}" if numbers else f"its first {unit}s differ in length"
        raise NoHeader(
            f"can't find the header, as {cause}: give its {unit} with --header N, "
            f"or if there is none, name the columns with --columns a,b,c{layout.basket_hint()}"
        )
    if not typed and _are_baskets(header, body):
        raise NoHeader(
            f"{unit} {line} looks like values, not column names: if it is the header, give --header {line}; "
            f"if there is none, name the columns with --columns a,b,c{layout.basket_hint()}"
        )
    _refuse_second_header(sample[position : position + MOST_TITLE_ROWS], typed, unit, options)
    return position


def _typed_columns(body: Sequence[Row], options: Options) -> list[int]:
    """The columns that mostly hold numbers or dates."""
    rows = [cells for _, cells in body[-MOST_TITLE_ROWS:]]
    columns = [
        [cells[column] for cells in rows if column < len(cells) and _has_value(cells[column], options)]
        for column in range(max(map(len, rows), default=0))
    ]
    return [
        column
        for column, cells in enumerate(columns)
        if cells and sum(map(is_typed, cells)) * 2 >= len(cells)
    ]


def _are_baskets(header: list[str], body: Sequence[Row]) -> bool:
    """Whether the first row's words turn up again as values, as in baskets that are padded to one length."""
    names = {cell.strip() for cell in header} - {""}
    return len(names) > 1 and any(
        cell.strip() in names for _, cells in body if cells != header for cell in cells
    )


def _refuse_second_header(rows: Sequence[Row], typed: list[int], unit: str, options: Options) -> None:
    """Words over columns of numbers are units, or the true header. As data they would make all of it text."""
    first, header = rows[0]
    for (before, _), (line, cells) in pairwise(rows):
        words = [] if cells == header else _words_over(typed, cells, options)
        if (before == first and _are_units(words, cells)) or (before < line - 1 and words):
            raise PgsluiceError(
                f"{unit} {line} has {shown(words[0])} over a column of numbers or dates: if it is the "
                f"header, give --header {line}; to leave it out, --skip-line {line}; "
                f"if it is data, --header {first}"
            )


def minding_units(sheet: Sheet, options: Options) -> Sheet:
    """A table whose names are not on a line, less the rows to skip. Its first row may still hold units."""
    kept = (batch.without(options.skip_lines) for batch in sheet.batches)
    batches = (batch for batch in kept if len(batch.lines))
    first, chosen = list(islice(batches, 1)), set(map(folded, options.types))
    # Only text can hold a unit. A NaN among true numbers is none.
    texts = {name for name, type in sheet.declared.items() if type == "text" and folded(name) not in chosen}
    if first and texts:
        (line, cells), *body = islice(replace(sheet, batches=iter(first)).rows(), SAMPLE_ROWS)
        typed = [column for column in _typed_columns(body, options) if sheet.headings[column] in texts]
        if _are_units(words := _words_over(typed, cells, options), cells):
            raise PgsluiceError(
                f"{sheet.unit} {line} has {shown(words[0])} over a column of numbers or dates: to leave it "
                f"out, give --skip-line {line}; if it is data, name it with --null, or give a --type"
            )
    return replace(sheet, batches=chain(first, batches))


def _words_over(typed: Sequence[int], cells: list[str], options: Options) -> list[str]:
    """What a row has in these columns, unless that has a digit."""
    values = [cells[column] for column in typed if column < len(cells) and _has_value(cells[column], options)]
    return [] if any(map(str.isdigit, "".join(values))) else values


def _are_units(words: Sequence[str], cells: list[str]) -> bool:
    """One such word may well be a value, unless the row has nothing else."""
    return len(words) > 1 or len(words) == _filled(cells) == 1 < len(cells)


def _minding_totals(rows: Iterator[Row], layout: Layout, options: Options, say: Say) -> Iterator[Row]:
    row = None
    for row in rows:
        yield row
    if row is None:
        return
    label, *rest = (cell.strip() for cell in row[1] if cell.strip())
    if TOTAL.fullmatch(label) and rest and all(map(is_typed, rest)):
        doubt = (
            f"{layout.unit} {row[0]} ({shown(label)}) looks like totals: --skip-line {row[0]} leaves it out"
        )
        if options.header is None and not options.columns:
            raise PgsluiceError(f"{doubt}; to keep it, give the header's {layout.unit} with --header N")
        say(doubt)


def _batches(grid: Grid, header: list[str] | None, width: int, say: Say) -> Iterator[Batch]:
    rows, layout, repeats = grid.rows, grid.layout, 0
    while chunk := list(islice(rows, batch_rows(width))):
        # Files that were joined end to end repeat their header. A lone word may well be a value.
        kept = [row for row in chunk if row[1] != header] if width > 1 else chunk
        repeats += len(chunk) - len(kept)
        for line, cells in kept:
            if len(cells) != width and (len(cells) < width or _extent(cells) > width):
                fields = f"{len(cells)} of {width}" if len(cells) < width else f"more than {width}"
                raise PgsluiceError(
                    f"{layout.unit} {line} has {fields} fields: mend it, or leave it out with "
                    f"--skip-line {line}{layout.basket_hint()}"
                )
        if kept:
            yield batch_of(kept, width)
        line = chunk[-1][0]
        while grid.lines and (batch := grid.lines.plain_after(line, width, header or ())):
            yield batch
            line += len(batch.lines)
    if repeats:
        say(f"left out {repeats} further copies of the header")


def _has_value(cell: str, options: Options) -> bool:
    return bool(cell.strip()) and cell.strip() not in options.nulls


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last that isn't blank."""
    return max((position for position, cell in enumerate(cells, 1) if cell.strip()), default=0)
