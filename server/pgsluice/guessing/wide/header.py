"""Whether baskets have a header, such as `Item 1, Item 2`, `0, 1, 2` or `TID, Items`."""

import re
from collections import Counter
from collections.abc import Sequence

from pgsluice.guessing import names
from pgsluice.loading.grid import MOST_TITLE_ROWS

NUMBERED = re.compile(r"(\D*)(\d+)")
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


def count_numbered(cells: Sequence[str]) -> int:
    """How many of the last cells count up from 0, 1 or 2, as in `Item 1, Item 2`. 0 unless two do."""
    found = [NUMBERED.fullmatch(cell) for cell in reversed(cells)]
    run = [match and (match[1], int(match[2][:9]) + place) for place, match in enumerate(found)]
    length = next((place for place, each in enumerate(run) if not each or each != run[0]), len(run))
    return length if length > 1 and run[0] and run[0][1] - length < 2 else 0


def items_last(header: Sequence[str]) -> list[int] | None:
    """The places of the other columns, and then of those such as `Item 1`, if the header has several."""
    found = {at: NUMBERED.fullmatch(cell) for at, cell in enumerate(header)}
    items = {at: int(each[2][:9]) for at, each in found.items() if each and names.says(each[1], names.ITEM)}
    others = [at for at in found if at not in items]
    if sorted(items.values()) != list(range(1, len(items) + 1)) or len(items) < 2 or not others:
        return None
    is_header = all(header[at] and not found[at] for at in others)
    return [*others, *sorted(items, key=items.__getitem__)] if is_header else None


def repeat_their_names(header: Sequence[str], rows: Sequence[list[str]]) -> bool:
    """Whether each item has a column of its own, which holds its name or nothing."""
    return all(cell in ("", name) for row in rows for cell, name in zip(row, header, strict=False))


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
