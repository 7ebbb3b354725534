"""Baskets in any of the forms that `mine` takes, as entries."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np
from scipy import sparse

from pgsluice_miners.api import frames, matrices
from pgsluice_miners.api.cells import Coder, Entries, Texts, is_missing, quantities_of
from pgsluice_miners.core import Array
from pgsluice_miners.errors import MiningError

# So few baskets stay in the processor's cache from one pass over them to the next.
_AT_ONCE = 2048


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
    if not isinstance(given, list | np.ndarray):
        # The arrays of Arrow and Polars would give objects of their own.
        given = getattr(given, "to_pylist", getattr(given, "to_list", partial(list, given)))()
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


def _of_collections(baskets: list[Any] | Array) -> Entries:
    coder, sizes, codes, read = Coder(), list[Array](), list[Array](), list[Any]()
    has_quantities = False
    for first in range(0, max(len(baskets), 1), _AT_ONCE):
        if not set(map(type, some := baskets[first : first + _AT_ONCE])) <= {list, tuple, set, frozenset}:
            some = [_collection(basket, place) for place, basket in enumerate(some, first)]
            has_quantities |= any(isinstance(basket, Mapping) for basket in some)
        sizes.append(np.fromiter(map(len, some), np.int64, len(some)))
        codes.append(coder.add(some, int(sizes[-1].sum())))
        read.append(some)
    rows = np.arange(len(baskets), dtype=np.int32).repeat(np.concatenate(sizes))
    quantities = Texts.ones(len(rows))
    if has_quantities:
        each = (own.values() if isinstance(own, Mapping) else repeat(1, len(own)) for own in chain(*read))
        quantities = quantities_of(list(chain.from_iterable(each)))
    return Entries(rows, Texts(np.concatenate(codes), coder.names()), quantities)


def _collection(basket: Any, place: int) -> Collection[Any]:
    if isinstance(basket, str | bytes):
        raise MiningError(f"basket {place} is a string: give a list of items")
    if hasattr(basket, "__iter__"):
        return basket if isinstance(basket, Mapping) else list(basket)
    if not is_missing(basket):
        raise MiningError(f"basket {place} is {basket!r}: give a list of items")
    return ()
