"""Tables whose cells are all of one sort: items, or the quantities of their columns' items."""

from collections.abc import Sequence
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
    if cells == "items":
        values = (value for _, own in columns for value in own.tolist())
        # A column of whole numbers turns to floats where it is padded.
        items = texts_of(int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
        return Entries(np.concatenate([rows for rows, _ in columns]), items, np.full(len(items), "1", object))
    held = [(rows[own != 0], own[own != 0]) for rows, own in columns]
    items = texts_of(names).repeat([len(rows) for rows, _ in held])
    quantities = np.concatenate([_quantities(own) for _, own in held])
    return Entries(np.concatenate([rows for rows, _ in held]), items, quantities)


def _quantities(values: Array) -> Array:
    if values.dtype.kind not in "biuf":
        return quantities_of(values)
    distinct, places = np.unique(values, return_inverse=True)
    found: Array = quantities_of(distinct)[places]
    return found
