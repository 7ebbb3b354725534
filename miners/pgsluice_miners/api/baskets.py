"""Baskets in any of the forms that `mine` takes, as entries."""

from collections.abc import Mapping, Sequence
from functools import partial
from importlib import import_module
from itertools import chain, repeat
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from pgsluice_miners.api import frames, matrices
from pgsluice_miners.api.cells import Entries, Texts, entries_in, is_missing, quantities_of
from pgsluice_miners.api.series import Series, holds_objects, listed
from pgsluice_miners.core import Array
from pgsluice_miners.errors import MiningError

# If so many rows have nothing but 0 and 1, the rest are looked at too.
_TELLING_ROWS = 16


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
    are_quantities = cells == "quantities" or item_names is not None
    if not isinstance(given, list | np.ndarray):
        if not are_quantities and (column := _as_lists(given)) is not None:
            return _once_each(listed(column)), len(column)
        # The arrays of Arrow and Polars would give objects of their own.
        given = getattr(given, "to_pylist", getattr(given, "to_list", partial(list, given)))()
    if are_quantities or (cells is None and _is_one_hot(given)):
        return matrices.of_dense(given, item_names), len(given)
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


def _as_lists(given: Any) -> Series | None:
    """A column of lists from Arrow or Polars, unless those might be the rows of a matrix."""
    if hasattr(given, "to_pylist"):
        given = import_module("pyarrow").chunked_array(getattr(given, "chunks", [given]), given.type)
    column = nw.from_native(given, series_only=True, pass_through=True)
    if isinstance(column, nw.Series) and not holds_objects(column) and column.dtype == nw.List:
        return None if all(map(_is_row_of_marks, column.head(_TELLING_ROWS).to_list())) else column
    return None


def _of_collections(baskets: list[Any] | Array) -> Entries:
    amounts: dict[int, Mapping[Any, Any]] = {}

    def opened(basket: Any, place: int) -> Any:
        if type(basket) in (set, frozenset, list, tuple):
            return basket
        if isinstance(basket, np.ndarray) and basket.ndim == 1 and basket.dtype.kind in "iuU":
            return basket.tolist()
        if isinstance(basket, str | bytes):
            raise MiningError(f"basket {place} is a string: give a list of items")
        if isinstance(basket, Mapping):
            amounts[place] = basket
        if hasattr(basket, "__iter__"):
            return basket
        if not is_missing(basket):
            raise MiningError(f"basket {place} is {basket!r}: give a list of items")
        return ()

    entries = entries_in(baskets, opened)
    if not amounts:
        return _once_each(entries)
    sizes = enumerate(np.bincount(entries.rows).tolist())
    each = (amounts[place].values() if place in amounts else repeat(1, size) for place, size in sizes)
    return entries._replace(quantities=quantities_of(chain.from_iterable(each)))


def _once_each(entries: Entries) -> Entries:
    return entries._replace(quantities=Texts.ones(len(entries.rows)))
