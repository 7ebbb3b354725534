"""A header over baskets, such as `Item 1, Item 2`, `0, 1, 2` or `TID, Items`; and columns in front."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from pgsluice.loading.forms import DATE_LIKE, is_typed
from pgsluice.loading.grid import MOST_TITLE_ROWS
from pgsluice.loading.sheet import column_names, folded
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.side_by_side import NUMBERED, count_numbered, is_first_of, repeat_their_names

KNOWN = (*names.KEYS, names.ITEM, names.ITEM_CODE, names.LIST, names.QUANTITY, names.SIZE, names.TIME)


def find_header(rows: Sequence[list[str]], padded_to: int | None) -> int | None:
    """The place of the first row of names, under nothing but titles. Rows may be padded to one width."""
    counts = Counter(cell for cells in rows for cell in cells)
    for at, cells in enumerate(rows[: min(MOST_TITLE_ROWS, len(rows) - 1)]):
        copies = rows.count(cells)
        recurs = any(counts[cell] > copies * cells.count(cell) for cell in cells if cell)
        if cells and _is_header(cells, rows[at + 1 :], recurs, padded_to):
            return at
        if recurs or copies > 1:
            break
    return None


def items_last(header: Sequence[str]) -> list[int] | None:
    """The places of the other columns, and then of those such as `Item 1`, if the header has several."""
    found = {at: NUMBERED.fullmatch(cell) for at, cell in enumerate(header)}
    items = {at: int(each[2][:9]) for at, each in found.items() if each and names.says(each[1], names.ITEM)}
    if sorted(items.values()) != list(range(1, len(items) + 1)) or len(items) < 2:
        return None
    items |= {at: 0 for at in found if is_first_of(header[at], header[min(items)])}
    others = [at for at in found if at not in items]
    is_header = others and all(header[at] and not found[at] for at in others)
    return [*others, *sorted(items, key=items.__getitem__)] if is_header else None


def _is_header(cells: list[str], body: Sequence[list[str]], recurs: bool, padded_to: int | None) -> bool:
    if numbered := count_numbered(cells):
        stem = re.sub(r"\d", "", cells[-1])
        last = [row[-1] for row in body if row]
        if sum(re.sub(r"\.0$|\d", "", item) == stem for item in last) * 2 < len(last):
            return not recurs or not stem
        # The items are written like the header, so it has to span rows that are padded to its width.
        starts = cells[-numbered] == "0" or (stem and names.says(stem, names.ITEM))
        return bool(starts) and len(cells) > 2 and len(cells) == padded_to
    if len(cells) > 1 and repeat_their_names(cells, body):
        return any("" in row for row in body)
    known = len(cells) == 2 or all(names.says(cell, *KNOWN) for cell in cells if cell)
    wider = len(cells) == 1 or any(len(row) > len(cells) for row in body)
    return known and wider and not recurs and names.says(cells[-1], names.LIST, names.ITEM)


def leading_columns(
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
        is_date = bool(values) and all(re.match(DATE_LIKE, value) and is_typed(value) for value in values)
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
