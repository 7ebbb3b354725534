"""A file's first rows, taken for baskets: their padding and header, the columns in front, and the items."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

from pgsluice.guessing import names
from pgsluice.guessing.wide.header import NUMBERED, count_numbered, find_header, items_last
from pgsluice.loading.baskets import basket_rows
from pgsluice.loading.forms import is_typed
from pgsluice.loading.grid import Grid
from pgsluice.loading.options import Options
from pgsluice.loading.sheet import column_names, folded

SAMPLE_ROWS = 2_000
PADDING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "\\N")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")


class WideRows(NamedTuple):
    unit: str
    lines: list[int]
    """Where the rows are in the file, the header too."""
    is_ragged: bool
    """Whether the file gives them in different lengths, rather than padded."""
    headings: list[str]
    """Those over the items."""
    cells: list[list[str]]
    baskets: list[list[str]]
    """The cells without the columns in front, of which a padded row has at most `room`."""
    room: int
    flags: dict[str, Any]
    """What it takes beside `--format baskets`, and is not given."""


def first_rows(grid: Grid, options: Options) -> WideRows:
    sample = [r for r in islice(basket_rows(grid, options), SAMPLE_ROWS) if r[0] >= (options.header or 0)]
    lines, rows = [line for line, _ in sample], [[cell.strip() for cell in cells] for _, cells in sample]
    is_ragged = max(Counter(map(len, rows)).values(), default=0) < 0.8 * len(rows)
    width, padding = max(map(len, rows), default=0), _padding(rows, options)
    rows = [
        _trimmed(["" if cell in (*padding, *options.nulls) else cell for cell in cells]) for cells in rows
    ]

    headings = list(options.columns or grid.headings)
    if order := items_last(headings or (rows[0] if rows else [])):
        headings = headings and [headings[at] for at in order]
        rows = [_trimmed([[*cells, *[""] * len(order)][at] for at in order]) for cells in rows]
    padded_to = None if is_ragged or grid.layout.separator == " " else width
    at = 0 if options.header and rows else None if headings else find_header(rows, padded_to)
    if at is not None:
        headings, rows = headings or rows[at], [cells for cells in rows[at + 1 :] if cells != rows[at]]

    named = set(map(folded, (*options.keep_columns, *options.skip_columns)))
    front = _leading_columns([cells for cells in rows if cells], headings, named, has_header=at is not None)
    kept, skipped = (
        [n for n in front if front[n] is keep and folded(n) not in named] for keep in (True, False)
    )
    # To name a column of the first row is to say that it is the header.
    is_told = options.header or (at == 0 and not named.isdisjoint(map(folded, headings)))
    flags = {
        "header": None if at is None or is_told else lines[at],
        "nulls": padding and [*options.nulls, *padding],
        "keep_columns": kept and [*options.keep_columns, *kept],
        "skip_columns": skipped and [*options.skip_columns, *skipped],
    }
    first = len(front)
    baskets, needed = [cells[first:] for cells in rows], {name: each for name, each in flags.items() if each}
    return WideRows(
        grid.layout.unit, lines, is_ragged, headings[first:], rows, baskets, width - first, needed
    )


def _padding(rows: Sequence[list[str]], options: Options) -> list[str]:
    """Words for no value that only ever stand at the end of rows, or else twice in one."""
    words = {cell for cells in rows for cell in cells}.intersection(PADDING).difference(options.nulls)
    pairs = {pair for cells in rows for pair in pairwise(cells)}
    inner = {a for a, b in pairs if b and b not in PADDING and (a, a) not in pairs}
    return sorted(words - inner)


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _leading_columns(
    rows: Sequence[list[str]], headings: list[str], named: set[str], has_header: bool
) -> dict[str, bool]:
    """The columns before the items, and whether to keep each: a key or a date, but not a count."""
    over_items = count_numbered(headings) or (
        has_header and names.says("".join(headings[-1:]), names.LIST, names.ITEM)
    )
    front = {}
    for at, name in enumerate(column_names([*headings, *[""] * 4])):
        values = [cells[at] if at < len(cells) else "" for cells in rows]
        rest = [cells[at + 1 :] for cells in rows]
        sizes = [str(sum(map(bool, cells))) for cells in rest]
        is_count = values == sizes and len(set(values)) > 1 and len(rows) > 3
        is_date = bool(values) and all(map(_DATE.match, values)) and all(map(is_typed, values))
        is_headed = (over_items and at < len(headings) - over_items) or folded(name) in named
        if not (is_headed or is_count or is_date or (at == 0 and _are_keys(values, rest))):
            break
        front[name] = not is_count and not names.says(name, names.SIZE)
    return front


def _are_keys(values: Sequence[str], rest: Sequence[list[str]]) -> bool:
    """Whether these first cells count up, or are all different and never among items that do repeat."""
    if len(values) < 4 or len(set(values)) < len(values):
        return False
    items = Counter(item for cells in rest for item in cells)
    numbers = [int(found[2][:18]) for found in map(NUMBERED.fullmatch, values) if found]
    if len(numbers) == len(values) > 7 and all(b == a + 1 for a, b in pairwise(numbers)):
        return bool(items)
    return items.keys().isdisjoint(values) and 0 < len(items) * 2 <= items.total()
