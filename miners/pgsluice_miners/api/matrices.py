"""Tables whose cells are all of one sort: items, or the quantities of their columns' items.

`pgsluice mine` must find the header and the types in a file's text. Here both are known, so a few sums over
whole columns tell the shape. `tests/server/guessing/test_any_shape.py` holds that the two agree.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from pgsluice_miners.api.cells import Entries, quantities_of, texts_of
from pgsluice_miners.core import Array
from pgsluice_miners.errors import MiningError

Cells = Literal["items", "quantities"] | None
BOTH_READINGS = 'give cells="items" if each cell is an item, or cells="quantities" if each column is one'


def check_cells(cells: object) -> None:
    if cells not in (None, "items", "quantities"):
        raise MiningError(f'cells must be "items" or "quantities", not {cells!r}')


def of_sparse(matrix: Any, names: Sequence[object] | None) -> Entries:
    """Of a SciPy matrix. An item is its column's name, or else its number."""
    cells, width = matrix.tocoo(), matrix.shape[1]
    if names is not None and len(names) != width:
        raise MiningError(f"there are {len(names):,} item_names for {width:,} columns")
    used, columns = np.unique(cells.col, return_inverse=True)
    items = texts_of(used.tolist()) if names is None else texts_of(names)[used]
    return Entries(cells.row.astype(np.int64), items[columns], _quantities(cells.data))


def holds_quantities(matrix: Array) -> bool:
    """Whether a dense matrix is one-hot. In a matrix of items, a row would not have a value twice."""
    if matrix.dtype.kind not in "biuf":
        return False
    zeros, ones = ((matrix == mark).sum(axis=1) for mark in (0, 1))
    if (zeros + ones + np.isnan(matrix).sum(axis=1) == matrix.shape[1]).all():
        return matrix.dtype.kind == "b" or bool((np.maximum(zeros, ones) > 1).any())
    if (zeros > 1).any():
        raise MiningError(f"0 may stand for an absent item in this matrix, or be an item: {BOTH_READINGS}")
    return False


def of_columns(names: Sequence[object], columns: Sequence[tuple[Array, Array]], cells: Cells) -> Entries:
    """Of a frame's columns, each as the rows where it has a value, and those values."""
    if (cells or _cells_of(names, columns)) == "items":
        values = (value for _, own in columns for value in own.tolist())
        # A column of whole numbers turns to floats where it is padded.
        items = texts_of(int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
        return Entries(np.concatenate([rows for rows, _ in columns]), items, np.full(len(items), "1", object))
    held = [(rows[own != 0], own[own != 0]) for rows, own in columns]
    items = texts_of(names).repeat([len(rows) for rows, _ in held])
    quantities = np.concatenate([_quantities(own) for _, own in held])
    return Entries(np.concatenate([rows for rows, _ in held]), items, quantities)


def _cells_of(names: Sequence[object], columns: Sequence[tuple[Array, Array]]) -> Cells:
    height = max((rows[-1] + 1 for rows, _ in columns if len(rows)), default=0)
    numeric = [own for _, own in columns if own.dtype.kind in "biuf"]
    if len(numeric) == len(columns) and all(np.isin(own, (0, 1)).all() for own in numeric):
        return "quantities"
    # Names such as 0, 1, 2 or item1, item2 say nothing but a place in the row.
    stems = [re.sub(r"\d+$", "", str(name)) for name in names]
    places = [column for stem, column in zip(stems, columns, strict=True) if stem == stems[-1]]
    is_packed = all(np.isin(later, rows).all() for (rows, _), (later, _) in pairwise(places))
    if len(places) > 1 and is_packed and (all(own.all() for own in numeric) or len(places[-1][0]) < height):
        if len(places) == len(columns):
            return "items"
        keys = [str(name) for name, stem in zip(names, stems, strict=True) if stem != stems[-1]]
    else:
        # A key is different in every row, where an item's quantities are often 0.
        keys = [str(n) for n, (_, own) in zip(names, columns, strict=True) if _is_no_quantity(own, height)]
    lacking = sum(np.count_nonzero(own) < 0.9 * height for own in numeric)
    if not keys and 3 * lacking >= 2 * len(columns):
        return "quantities"
    cause = f"the column {keys[0]!r} holds no quantities" if keys else "can't tell what the frame's cells are"
    raise MiningError(
        f"{cause}: for a row per line, give mine_frame a basket_column and an item_column; for a row per "
        f'case, attribute_column="*"; for a row per basket, make any key the basket_column, '
        f"and {BOTH_READINGS}"
    )


def _is_no_quantity(values: Array, height: int) -> bool:
    if values.dtype.kind not in "biuf":
        return True
    return 3 < height == len(np.unique(values)) and bool((values % 1 == 0).all())


def _quantities(values: Array) -> Array:
    if values.dtype.kind not in "biuf":
        return quantities_of(values)
    distinct, places = np.unique(values, return_inverse=True)
    found: Array = quantities_of(distinct)[places]
    return found
