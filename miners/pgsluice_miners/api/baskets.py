"""Baskets in any of the forms that `mine` takes, as entries."""

from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from scipy import sparse

from pgsluice_miners.api import frames, matrices
from pgsluice_miners.api.cells import Entries, is_missing, quantities_of, texts_of
from pgsluice_miners.errors import MiningError


def read_baskets(
    given: Any, cells: matrices.Cells = None, item_names: Sequence[object] | None = None
) -> tuple[Entries, int]:
    """And how many baskets there are."""
    matrices.check_cells(cells)
    if (frame := frames.as_frame(given)) is not None:
        if item_names is not None:
            raise MiningError("item_names is for a matrix: a frame's columns have their own")
        return frames.entries_of(frame, frame.columns, cells), len(frame)
    if sparse.issparse(given):
        if cells == "items":
            raise MiningError("the cells of a sparse matrix can only be quantities")
        matrix: Any = given
        return matrices.of_sparse(matrix, item_names), matrix.shape[0]
    if isinstance(given, Mapping):
        given = given.values()
    if not isinstance(given, np.ndarray):
        # Arrow's arrays would give their own scalars.
        given = given.to_pylist() if hasattr(given, "to_pylist") else list(given)
    if cells == "quantities" or item_names is not None or (cells is None and _is_one_hot(given)):
        return matrices.of_sparse(_as_sparse(given), item_names), len(given)
    return _of_collections(np.asarray(given) if isinstance(given, np.matrix) else given), len(given)


def _is_one_hot(rows: Any) -> bool:
    if not isinstance(rows, np.ndarray):
        # Other lists are baskets of items, even if they happen to be of one length.
        if not all(_is_row_of_marks(row) and len(row) == len(rows[0]) for row in rows):
            return False
        rows = np.array(rows)
    return rows.ndim == 2 and matrices.holds_quantities(np.asarray(rows))


def _is_row_of_marks(row: Any) -> bool:
    return isinstance(row, list | tuple | np.ndarray) and all(
        isinstance(cell, int | float | np.number | np.bool_) and cell in (0, 1) for cell in row
    )


def _as_sparse(rows: Any) -> Any:
    try:
        matrix = sparse.coo_array(np.asarray(rows))
    except (ValueError, TypeError):
        matrix = None
    if matrix is None or matrix.ndim != 2:
        raise MiningError("a matrix of quantities needs rows of one length, with a number in each cell")
    return matrix


def _of_collections(baskets: Collection[Any]) -> Entries:
    sizes: list[int] = []
    items: list[object] = []
    quantities: list[object] = []
    for place, basket in enumerate(baskets):
        if isinstance(basket, str | bytes):
            raise MiningError(f"basket {place} is a string: give a list of items")
        if hasattr(basket, "__iter__"):
            items.extend(basket)
        elif not is_missing(basket):
            raise MiningError(f"basket {place} is {basket!r}: give a list of items")
        sizes.append(size := len(items) - len(quantities))
        quantities.extend(basket.values() if isinstance(basket, Mapping) else repeat("1", size))
    return Entries(np.arange(len(sizes)).repeat(sizes), texts_of(items), quantities_of(quantities))
