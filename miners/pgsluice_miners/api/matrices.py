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
    """Of a SciPy matrix. An item is its column's name, or else its number."""
    cells, width = matrix.tocoo(), matrix.shape[1]
    if names is not None and len(names) != width:
        raise MiningError(f"there are {len(names):,} item_names for {width:,} columns")
    # A table of all columns is cheaper than a sort, unless they are hashes.
    is_narrow = width <= 8 * len(cells.col)
    used, numbers = renumbering(cells.col, width) if is_narrow else np.unique(cells.col, return_inverse=True)
    items = texts_of(used.tolist()) if names is None else texts_of(names).take(used)
    columns = numbers.take(cells.col) if is_narrow else numbers
    return Entries(cells.row.astype(np.int32), items.take(columns), _quantities(cells.data))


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
        items = Texts.stacked([texts_of(own.tolist(), _unpadded) for _, own in columns])
        return Entries(np.concatenate([rows for rows, _ in columns]), items, Texts.ones(len(items.codes)))
    held = [(rows[own != 0], own[own != 0]) for rows, own in columns]
    items = texts_of(names).take(np.arange(len(held)).repeat([len(rows) for rows, _ in held]))
    quantities = Texts.stacked([_quantities(own) for _, own in held])
    return Entries(np.concatenate([rows for rows, _ in held]), items, quantities)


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
