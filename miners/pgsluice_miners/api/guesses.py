"""A frame's shape and the roles of its columns, as `pgsluice mine` would guess those of a file."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw

from pgsluice_miners.api.cells import is_missing
from pgsluice_miners.api.matrices import BOTH_READINGS, Cells
from pgsluice_miners.errors import Ambiguous, MiningError
from pgsluice_miners.guessing import details, one_hot
from pgsluice_miners.guessing.lines import find_lines
from pgsluice_miners.guessing.profile import Sample, Series, most_rows, parts_of
from pgsluice_miners.guessing.side_by_side import Places, count_numbered, trimmed

_TYPES = {"boolean": bool, "number": Real | Decimal, "timestamp": datetime, "date": date, "time": time}


def guess_columns(frame: Any) -> dict[str, Any]:
    """For a frame with a row for each line, the columns to give `mine_frame`.

    >>> import pyarrow as pa
    >>> guess_columns(pa.table({"a": [7, 7, 8, 8, 9, 9], "b": ["tea", "jam", "tea", "rye", "jam", "rye"]}))
    {'basket_column': 'a', 'item_column': 'b'}
    """
    table = nw.from_native(frame)
    table = table.collect() if isinstance(table, nw.LazyFrame) else table
    sample = _sample(table, table.columns)
    if not (len(table) and (lines := find_lines(sample))):
        raise MiningError("the frame's rows don't seem to be lines, with a basket and an item in each")
    key, item = lines
    quantity = details.find_quantity(sample, key, item)
    customer = details.find_customer([column for column in sample if column is not key], key, item)
    found = {
        "basket_column": parts_of(sample, key),
        "item_column": [item],
        "quantity_column": [quantity] if quantity else [],
        "time_column": details.find_time(sample, key, item)[:1],
        "value_column": details.find_value(sample, key, item, quantity),
        "customer_column": [customer] if customer else [],
    }
    named = {role: [table.columns[sample.index(c)] for c in own] for role, own in found.items() if own}
    return {role: names if names[1:] else names[0] for role, names in named.items()}


def cells_of(frame: nw.DataFrame[Any], names: Sequence[Any]) -> Cells:
    """What these columns hold, if each row is a basket."""
    sample = _sample(frame, names)
    headings = [column.name for column in sample]
    others = headings[: -count_numbered(headings) or None]
    rows = zip(*(column.values for column in sample[len(others) :] or sample), strict=True)
    places = Places([trimmed([cell or "" for cell in row]) for row in rows])
    cause, advice = "can't tell what the frame's cells are", ""
    with suppress(Ambiguous):
        if places.fit(headings[len(others) :] or headings):
            if others in ([], headings):
                return "items"
            cause = f"the column {others[0]!r} holds no items"
        elif one_hot.is_one_hot(sample):
            others = one_hot.other_columns(sample) + [c.name for c in sample if c.type == "text" and c.filled]
            if not others:
                return "quantities"
            cause = f"the column {others[0]!r} holds no quantities"
        elif find_lines(sample):
            advice = f", such as {guess_columns(frame)}"
    raise MiningError(
        f"{cause}: for a row per line, give mine_frame a basket_column and an item_column{advice}; "
        'for a row per case, attribute_column="*"; for a row per basket, make any key the basket_column, '
        f"and {BOTH_READINGS}"
    )


def _sample(frame: nw.DataFrame[Any], names: Sequence[Any]) -> Sample:
    top, sample = frame.head(most_rows(len(names))), []
    for name in names:
        cells = [None if is_missing(cell) else cell for cell in top.get_column(name).to_list()]
        filled = [cell for cell in cells if cell is not None]
        fitting = (type for type, sort in _TYPES.items() if all(isinstance(cell, sort) for cell in filled))
        texts = [None if cell is None else str(cell).strip() or None for cell in cells]
        sample.append(Series(str(name), next(fitting, "text") if filled else "text", texts))
    return sample
