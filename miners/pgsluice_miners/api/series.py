"""One column of a pandas, Polars or Arrow frame. Where Arrow can tell, Python sees each value only once."""

from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np

from pgsluice_miners.api.cells import Entries, entries_in, is_missing, texts_of
from pgsluice_miners.core import Array

Series = nw.Series[Any]
_LISTS = list, tuple, set, frozenset, np.ndarray


def values_of(column: Series) -> Array:
    """With None for what is missing or infinite."""
    cells = np.fromiter(column.to_list(), object, len(column))
    cells[column.is_null().to_numpy().astype(np.bool_)] = None
    if column.dtype.is_float() or column.dtype.is_decimal() or column.dtype == nw.Object:
        cells[[isinstance(cell, float | Decimal) and not Decimal(cell).is_finite() for cell in cells]] = None
    return cells


def holds_objects(column: Series) -> bool:
    """Narwhals takes the type of such a column from its first cells."""
    return isinstance(dtype := getattr(column.to_native(), "dtype", None), np.dtype) and dtype.kind == "O"


def holds_lists(column: Series) -> bool:
    """By its type, or else by its first value."""
    if holds_objects(column):
        return isinstance(next((cell for cell in column if not is_missing(cell)), None), _LISTS)
    return column.dtype in (nw.List, nw.Array)


def listed(column: Series) -> Entries:
    """Each cell's item, or the items of its list."""
    if column.dtype == nw.List and not holds_objects(column):
        lists = column.to_arrow()
        if (items := nw.new_series("item", lists.flatten(), backend="pyarrow")).dtype != nw.List:
            rows = np.arange(len(lists)).repeat(lists.value_lengths().fill_null(0).to_numpy())
            return listed(items)._replace(rows=rows)
    if holds_lists(column):
        return entries_in(column.to_list(), _as_list)
    places, rows, _ = _coded(column)
    cells = values_of(column[rows])
    if any(issubclass(each, _LISTS) for each in set(map(type, cells))):
        return entries_in(cells, _as_list)
    return Entries(np.arange(len(places)), texts_of(cells.tolist()).take(places), None)


def filled(column: Series) -> tuple[Array | None, Array]:
    """The rows that have a value (None for all), and those values: as numbers, if they are such."""
    is_plain = column.dtype.is_numeric() or column.dtype == nw.Boolean
    if is_plain and not column.null_count() and (values := column.to_numpy()).dtype.kind in "biuf":
        if values.dtype.kind != "f" or np.isfinite(values).all():
            return None, values
        return (rows := np.flatnonzero(np.isfinite(values))), values[rows]
    places, rows, _ = _coded(column)
    cells = values_of(column[rows])
    is_filled = np.array([not is_missing(cell) for cell in cells], np.bool_)
    rows = np.flatnonzero(is_filled[places])
    are_numbers = all(isinstance(cell, Real | np.bool_) for cell in cells[is_filled])
    return rows, np.array(cells[places[rows]].tolist()) if are_numbers else cells[places[rows]]


def numbered(column: Series) -> tuple[Array, Series]:
    """A number for each cell, or -1 if it is missing; and the distinct values."""
    places, rows, are_distinct = _coded(column)
    if are_distinct and not (column.dtype.is_float() or column.dtype.is_decimal()):
        is_there = ~column[rows].is_null().to_numpy().astype(np.bool_)
        numbers = np.where(is_there, np.cumsum(is_there) - 1, -1)
    else:
        known, cells = dict[Any, int](), values_of(column[rows])
        numbers = np.fromiter((-1 if c is None else known.setdefault(c, len(known)) for c in cells), np.int64)
    found, firsts = np.unique(numbers, return_index=True)
    return numbers.astype(np.int32).take(places), column[rows[firsts[found >= 0]]]


def _as_list(cell: Any, _place: int) -> Any:
    return cell if isinstance(cell, _LISTS) else [cell]


def _coded(column: Series) -> tuple[Array, Array, bool]:
    """Each value's place among those of some rows; those rows; and whether their values all differ."""
    import pyarrow as pa

    dtype, are_objects = column.dtype, holds_objects(column)
    is_flat = dtype.is_numeric() or dtype.is_temporal() or dtype in (nw.Categorical, nw.Enum)
    if len(column) and (dtype == nw.String or (is_flat and not are_objects)):
        with suppress(pa.ArrowException, UnicodeError):
            array = column.to_arrow()
            # Arrow would take strings among bytes for bytes.
            if not are_objects or array.type == pa.string():
                encoded = getattr(array, "indices", array).dictionary_encode(null_encoding="encode")
                places, rows = encoded.indices.to_numpy(), np.empty(len(encoded.dictionary), np.int64)
                rows[places] = np.arange(len(places))
                return places, rows, True
    return np.arange(len(column)), np.arange(len(column)), False
