"""Whether rows are baskets: they differ in length, have no gaps, and the same items turn up in any place."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest

from pgsluice.guessing import names
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.one_hot import is_mark
from pgsluice.guessing.sample import Series
from pgsluice.guessing.wide.header import KNOWN, count_numbered, repeat_their_names
from pgsluice.guessing.wide.rows import WideRows
from pgsluice.loading.forms import is_typed
from pgsluice.loading.grid import MOST_TITLE_ROWS, Grid
from pgsluice.loading.lists import is_bracketed
from pgsluice.loading.options import Format

Baskets = Sequence[list[str]]
_WHOLE = re.compile(r"-?[0-9]+(\.0)?")


def are_baskets(rows: WideRows) -> bool:
    if not _counts(rows.baskets) or are_marks(rows):
        return False
    return _fit_their_headings(rows) if rows.headings else _need_no_header(rows)


def are_plainly_baskets(baskets: Baskets) -> bool:
    """Whether they are words that change their places, from the first row on. Numbers may code answers."""
    first, others = baskets[0], [basket for basket in baskets if basket != baskets[0]]
    moving = _moving(baskets) > 0.5 * _counts(baskets).total()
    recurs = not _counts(others).keys().isdisjoint(first)
    return moving and recurs and _could_be_items(baskets) and not _are_numbers(baskets)


def are_marks(rows: WideRows) -> bool:
    """Whether the cells are the yes and no of a one-hot table or a survey. The first row may name them."""
    body, counts = rows.baskets[1:], _counts(rows.baskets)
    marks = sum(count for item, count in counts.items() if is_mark(item))
    return sum(not _is_set(cells) for cells in body) > 0.2 * len(body) and marks > 0.6 * counts.total()


def are_a_table(rows: WideRows) -> bool:
    """Whether they plainly are lines or lists, under a header such as `order, item`."""
    counts, top = _counts(rows.baskets), rows.headings or next(iter(rows.cells), [])
    if (
        sum(count for item, count in counts.items() if item[0] == "[" and is_bracketed(item)) * 3
        > counts.total()
    ):
        return True
    roles = (names.KEYS, (names.ITEM, names.ITEM_CODE, names.LIST))
    is_header = all(
        any(counts[cell] < 2 and names.says(cell, *role) for cell in top if cell) for role in roles
    )
    return is_header and len(rows.baskets) > 3 and max(map(len, rows.baskets)) <= len(top)


def is_prose(grid: Grid) -> bool:
    """Whether its rows are sentences, which commas don't part into items."""
    lines = Series("", "text", [grid.layout.separator.join(row).strip() for _, row in islice(grid.rows, 200)])
    return lines.is_prose and lines.share(lambda text: text[-1] in ".?!") > 0.3


def _fit_their_headings(rows: WideRows) -> bool:
    headings, baskets = rows.headings, rows.baskets
    if len(headings) == 1:
        return max(map(len, baskets)) > 1 and (baskets == rows.cells or _could_be_items(baskets))
    if repeat_their_names(headings, baskets):
        return True
    if count_numbered(headings) < len(headings):
        return False
    if names.says(re.sub(r"\d", "", headings[0]), names.ITEM, names.ITEM_CODE):
        return _are_packed(baskets)
    is_varied = _lengths_vary(baskets) or not _are_numbers(baskets)
    return _are_ragged_sets(baskets) or (is_varied and _change_places(baskets, rows.is_ragged))


def _need_no_header(rows: WideRows) -> bool:
    baskets = rows.baskets
    if max(map(len, baskets)) < 2 or _have_a_tables_header(rows):
        return False
    first, others = baskets[0], [basket for basket in baskets if basket != baskets[0]]
    recurs = not _counts(others).keys().isdisjoint(first)
    if not _are_lines(rows.cells):
        # So many copies of the first row are not the headers of files that were joined.
        is_common = len(baskets) - len(others) > max(2, 0.05 * len(baskets))
        if (is_common or (recurs and _are_ragged_sets(baskets))) and _could_be_items(baskets):
            return _are_ragged_sets(baskets) or not _are_numbers(baskets)
        if recurs and _are_numbers(baskets) and _ascend(baskets):
            return True
    if not _change_places(baskets if recurs else others, rows.is_ragged):
        return False
    if not _lengths_vary(baskets if recurs else baskets[1:]):
        return recurs and not _are_numbers(baskets)
    if recurs or _could_be_rare(rows):
        return True
    line, flag = f"{rows.unit} {rows.lines[0]}", {"format": Format.BASKETS}
    raise Doubt(
        {
            f"each {rows.unit} is a basket, and {line} is a header or title": flag
            | {"header": rows.lines[0]},
            f"{line} is a basket too": flag,
            "it is a table": {"format": Format.CSV},
        }
    )


def _have_a_tables_header(rows: WideRows) -> bool:
    counts = _counts(rows.baskets)
    return any(
        sum(counts[cell] <= rows.cells.count(row) and names.says(cell, *KNOWN) for cell in row if cell) > 1
        for row in rows.cells[:MOST_TITLE_ROWS]
    )


def _could_be_rare(rows: WideRows) -> bool:
    """Whether a first row whose items never come again is likely to be a basket all the same."""
    first, counts, lines = rows.baskets[0], _counts(rows.baskets), rows.lines
    rare = sum(count == 1 for count in counts.values()) / counts.total()
    # A header is as wide as the rows, and a title has a blank line under it.
    is_short = rows.is_ragged or len(first) < rows.room
    return rare ** len(first) > 0.02 and is_short and lines[1] - lines[0] <= lines[-1] - lines[-2]


def _are_lines(rows: Baskets) -> bool:
    keys = Series("", "text", [cells[0] for cells in rows if cells])
    return keys.distinct > 4 and keys.is_in_runs and len(set(map(tuple, rows))) > 1.5 * keys.distinct


def _are_ragged_sets(baskets: Baskets) -> bool:
    """Whether many differ in length, with no gap or repeat. Answers to questions would have either."""
    commonest = max(Counter(map(len, baskets)).values())
    return commonest < 0.8 * len(baskets) and sum(map(_is_set, baskets)) > 0.95 * len(baskets)


def _ascend(baskets: Baskets) -> bool:
    """Whether each has three numbers or more, in rising order, as in the usual benchmark files."""
    rows = ([float(cell or "nan") for cell in basket] for basket in baskets)
    return all(len(row) > 2 and all(a < b for a, b in pairwise(row)) for row in rows)


def _change_places(baskets: Baskets, is_ragged: bool) -> bool:
    """Whether they could be items, and the same ones turn up in different places."""
    moving = _moving(baskets)
    is_enough = moving > 0 or len(baskets) < 5 if is_ragged else moving > 0.2 * _counts(baskets).total()
    return is_enough and _could_be_items(baskets)


def _moving(baskets: Baskets) -> int:
    """How many cells have an item that also stands in another place."""
    counts = _counts(baskets)
    places = Counter(item for _, item in {cell for basket in baskets for cell in enumerate(basket)})
    return sum(counts[item] for item, count in places.items() if count > 1)


def _could_be_items(baskets: Baskets) -> bool:
    """Whether they are packed, and have no column of numbers beside one of words."""
    columns = ([cell for cell in cells if cell is not None] for cells in zip_longest(*baskets))
    shares = [sum(map(is_typed, column)) / len(column) for column in columns if len(column) > 2]
    return _are_packed(baskets) and (not shares or max(shares) - min(shares) < 0.8)


def _are_packed(baskets: Baskets) -> bool:
    """Whether few have a gap; and if all are as long, few have a value twice or a measurement."""
    if sum("" in basket for basket in baskets) > 0.1 * len(baskets):
        return False
    counts, repeats = _counts(baskets), sum(len(set(basket)) < len(basket) for basket in baskets)
    measures = (item for item in counts if item == "0" or (is_typed(item) and not _WHOLE.fullmatch(item)))
    return _lengths_vary(baskets) or (
        repeats <= 0.2 * len(baskets) and sum(map(counts.__getitem__, measures)) < 0.2 * counts.total()
    )


def _counts(baskets: Baskets) -> Counter[str]:
    return Counter(item for basket in baskets for item in basket if item)


def _is_set(cells: list[str]) -> bool:
    return len(set(cells) - {""}) == len(cells)


def _lengths_vary(baskets: Baskets) -> bool:
    return len(set(map(len, baskets))) > 1


def _are_numbers(baskets: Baskets) -> bool:
    return all(map(_WHOLE.fullmatch, _counts(baskets)))
