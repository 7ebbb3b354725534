"""Tables whose cells are all of one sort: items, or the quantities of their columns' items."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from pgsluice_miners.api.cells import Entries, Texts, quantities_of, text_of, texts_of
from pgsluice_miners.core import Array
from pgsluice_miners.core.arrays import renumbering
from pgsluice_miners.errors import MiningError

Cells = Literal["items", "quantities"] | None
BOTH_READINGS = 'give cells="items" if each cell is an item, or cells="quantities" if each column is one'


def check_cells(cells: object) -> None:
    if cells not in (None, "items", "quantities"):
        raise MiningError(f'cells must be "items" or "quantities", not {cells!r}')


def of_sparse(matrix: Any, names: Sequence[object] | None) -> Entries:
    """Of a SciPy matrix."""
    cells = matrix.tocoo()
    return _of_cells(cells.row, cells.col, cells.data, matrix.shape[1], names)


def of_dense(rows: Any, names: Sequence[object] | None) -> Entries:
    try:
        matrix = np.asarray(rows)
    except (ValueError, TypeError):
        matrix = None
    if matrix is None or matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise MiningError("a matrix of quantities needs rows of one length, with a number in each cell")
    # NumPy is many times quicker to search a flat array of booleans.
    cells = np.divmod(np.flatnonzero(matrix.astype(np.bool_, copy=False)), max(matrix.shape[1], 1))
    return _of_cells(*cells, matrix[cells], matrix.shape[1], names)


def _of_cells(
    rows: Array, columns: Array, values: Array, width: int, names: Sequence[object] | None
) -> Entries:
    """An item is its column's name, or else its number."""
    if names is not None and len(names) != width:
        raise MiningError(f"there are {len(names):,} item_names for {width:,} columns")
    # A table of all columns is cheaper than a sort, unless they are hashes.
    is_narrow = width <= 8 * len(columns)
    used, numbers = renumbering(columns, width) if is_narrow else np.unique(columns, return_inverse=True)
    items = texts_of(used.tolist()) if names is None else texts_of(names).take(used)
    places = numbers.take(columns) if is_narrow else numbers
    return Entries(rows.astype(np.int32), items.take(places), _quantities(values))


def holds_quantities(matrix: Array) -> bool:
    """Whether a dense matrix is one-hot. In a matrix of items, a row would not have a value twice."""
    if matrix.dtype.kind not in "iuf":
        return matrix.dtype.kind == "b"
    zeros, ones = ((matrix == mark).sum(axis=1) for mark in (0, 1))
    if (zeros + ones + np.isnan(matrix).sum(axis=1) == matrix.shape[1]).all():
        return bool((np.maximum(zeros, ones) > 1).any())
    if (zeros > 1).any():
        raise MiningError(f"0 may stand for an absent item in this matrix, or be an item: {BOTH_READINGS}")
    return False


def of_columns(
    names: Sequence[object], columns: Sequence[tuple[Array | None, Array]], cells: Cells
) -> Entries:
    """Of a frame's columns, each as the rows where it has a value (None for all), and those values."""
    rows, parts = [], []
    for filled, values in columns:
        held = np.arange(len(values)) if cells == "items" else np.flatnonzero(values != 0)
        rows.append(held if filled is None else filled[held])
        parts.append(texts_of(values.tolist(), _unpadded) if cells == "items" else _quantities(values[held]))
    if cells == "items":
        return Entries(np.concatenate(rows), Texts.stacked(parts), Texts.ones(sum(map(len, rows))))
    items = texts_of(names).take(np.arange(len(rows)).repeat(list(map(len, rows))))
    return Entries(np.concatenate(rows), items, Texts.stacked(parts))


def _unpadded(value: object) -> str | None:
    """A column of whole numbers turns to floats where it is padded."""
    return text_of(int(value) if isinstance(value, float) and value.is_integer() else value)


def _quantities(values: Array) -> Texts:
    if values.dtype.kind not in "biuf":
        return quantities_of(values)
    if (values == 1).all():
        return Texts.ones(len(values))
    distinct, places = np.unique(values, return_inverse=True)
    return quantities_of(distinct).take(places)
