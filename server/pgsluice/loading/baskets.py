"""A basket per row, into a row for each item."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from pgsluice.errors import PgsluiceError, shown
from pgsluice.loading import lists
from pgsluice.loading.grid import SAMPLE_ROWS, Grid, Row, filled_rows, take_header
from pgsluice.loading.options import Options
from pgsluice.loading.reshaping import Items, item_rows, other_columns
from pgsluice.loading.sheet import Sheet, column_names, folded

BATCH_BASKETS = 2_000


def basket_rows(grid: Grid, options: Options) -> Iterator[Row]:
    """The rows that are not blank. Where each is one cell, that cell is the list of its items."""
    rows = filled_rows(grid.rows, options)
    sample = list(islice(rows, SAMPLE_ROWS))
    rows = chain(sample, rows)
    firsts = [cells[0] for _, cells in sample]
    separator = options.list_separator or options.separator or lists.likeliest_separator(firsts)
    if any("".join(cells[1:]).strip() for _, cells in sample) or not (
        any(map(lists.is_bracketed, firsts)) or any(separator and separator in cell for cell in firsts)
    ):
        if options.list_separator:
            raise PgsluiceError("--list-separator does not apply, as its rows are not one list each")
        return rows
    return (
        (line, [item for cell in cells for item in _items(cell, separator or ",")]) for line, cells in rows
    )


def _items(cell: str, separator: str) -> list[str]:
    items = lists.elements(cell, separator)
    if any(isinstance(item, dict | list) for item in items):
        raise PgsluiceError(
            f"{shown(cell)} is no plain list of items: give --list-column in place of --format baskets"
        )
    return list(map(str, items))


def read_baskets(grid: Grid, options: Options) -> Sheet:
    rows = basket_rows(grid, options)
    named = [*options.skip_columns, *options.keep_columns]
    header: Sequence[str] = take_header(rows, grid.layout, options) or ()
    if not header and not grid.headings and not options.columns and (first := next(rows, None)):
        # To name a column is to say that there is a header.
        if set(map(folded, named)) & {folded(cell) for cell in first[1] if cell.strip()}:
            header = first[1]
        else:
            rows = chain([first], rows)
    headings = list(options.columns or header or grid.headings) or [""] * len(named)
    kept, others = other_columns(column_names(headings), options)

    def batches() -> Iterator[Items]:
        while chunk := list(islice((row for row in rows if row[1] != header), BATCH_BASKETS)):
            lines, cells = zip(*chunk, strict=True)
            columns = [
                pa.array([row[at] if at < len(row) else "" for row in cells], pa.string()) for at in kept
            ]
            if others:
                cells = tuple([cell for at, cell in enumerate(row) if at not in others] for row in cells)
            baskets = pa.array(cells, pa.list_(pa.string()))
            items = pc.utf8_trim_whitespace(baskets.flatten())
            if header:
                # A data frame writes 7 as 7.0 in the columns that it had to pad.
                items = pc.replace_substring_regex(items, r"^([0-9]+)\.0$", r"\1")
            present = pc.invert(pc.is_in(items, pa.array(["", *options.nulls], pa.string())))
            owners = pc.list_parent_indices(baskets).filter(present)
            yield Items(pa.array(lines, pa.int64()), columns, owners, [items.filter(present)])

    rows_as_read = Sheet([headings[at] for at in kept], iter(()), grid.layout.unit)
    return item_rows(rows_as_read, range(len(kept)), {"item": "text"}, batches())
