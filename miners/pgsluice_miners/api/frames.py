"""A pandas, Polars or Arrow frame as lines."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from pgsluice_miners.api import guesses, matrices
from pgsluice_miners.api.cells import Coder, Entries, Texts, customer_of, is_missing, quantities_of, texts_of
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.baskets.shaping import shaped
from pgsluice_miners.core import Array, Strings, distinct
from pgsluice_miners.core.times import coded, ticks, type_of
from pgsluice_miners.counts.results import NEVER, Window
from pgsluice_miners.errors import MiningError
from pgsluice_miners.options.kinds import Kind
from pgsluice_miners.options.shape import NO_ITEM, Shape

Frame = nw.DataFrame[Any]
Series = nw.Series[Any]
_LISTS = list, tuple, set, frozenset, np.ndarray


class Roles(NamedTuple):
    """The columns that each of a job's options names."""

    basket: Sequence[Any] = ()
    item: Sequence[Any] = ()
    quantity: Sequence[Any] = ()
    time: Sequence[Any] = ()
    category: Sequence[Any] = ()
    attribute: Sequence[Any] = ()
    value: Sequence[Any] = ()
    segment: Sequence[Any] = ()
    customer: Sequence[Any] = ()
    available: Sequence[Any] = ()


class Reading(NamedTuple):
    # With a number for the basket in place of each row. None if the lines have more to say than these.
    entries: Entries | None
    lines: Callable[[], Lines]
    shape: Shape
    window: Window | None
    clock: Clock
    to_time: Callable[[int], Any]


def as_frame(native: Any) -> Frame | None:
    """None if it is no frame."""
    try:
        found = nw.from_native(native, pass_through=True)
    except nw.exceptions.DuplicateError:
        raise MiningError("the frame has two columns of one name") from None
    if isinstance(found, nw.LazyFrame):
        return found.collect()
    if (
        hasattr(found, "__arrow_c_stream__")
        and hasattr(found, "schema")
        and not isinstance(found, nw.DataFrame)
    ):
        return nw.from_arrow(found, backend="pyarrow")  # such as a record batch
    return found if isinstance(found, nw.DataFrame) else None


def read_frame(frame: Frame, roles: Roles, kind: Kind, cells: matrices.Cells, max_age: Any) -> Reading:
    named = [name for names in roles for name in names]
    others = [name for name in frame.columns if name not in named]
    if roles.attribute == ["*"]:
        roles = roles._replace(attribute=others)
    if missing := [name for names in roles for name in names if name not in frame.columns]:
        raise MiningError(f"the frame has no column {missing[0]!r}")
    column = frame.get_column

    keys = [_numbered(column(name))[0] for name in roles.basket] or [np.arange(len(frame))]
    times, moments = _times(frame, roles, kind, max_age)
    entries, codes = _entries(frame, roles, others, cells), coded(moments)
    row_times = None if times is None else np.append(codes, 0)[times]
    baskets = keys[0] if len(keys) == 1 else distinct(Strings.of_numbers(*keys))[1]
    is_whole = np.min([*keys, *([] if times is None else [times])], axis=0) >= 0
    if not (is_usable := is_whole[entries.rows] & (entries.whole_items().codes >= 0)).all():
        entries = entries.take(np.flatnonzero(is_usable))
    to_time = dict(zip(codes.tolist(), moments, strict=True)).__getitem__
    window = None if max_age is None else _window(moments, codes, max_age)
    timing = window, Clock(None if times is None else type_of(moments)), to_time
    if not any(
        (roles.category, roles.attribute, roles.value, roles.segment, roles.customer, roles.available)
    ):
        by_basket = entries._replace(rows=baskets[entries.rows])
        return Reading(by_basket, partial(entries.lines, baskets, row_times), Shape(), *timing)

    def by_line(names: Sequence[Any]) -> Mapping[str, Sequence[Any]]:
        return {str(name): _cells(column(name))[entries.rows].tolist() for name in names}

    has_items = bool(roles.item or cells or not roles.attribute)
    described = by_line(roles.category), by_line(roles.attribute), by_line(roles.value)
    segments, customers, stock = (
        next(iter(by_line(names).values()), None)
        for names in (roles.segment, roles.customer, roles.available)
    )
    lines, shape = shaped(entries.lines(baskets, row_times), kind, has_items, *described, segments, stock)
    if customers is not None:
        lines, shape = (
            lines._replace(customers=Strings.of(map(customer_of, customers))),
            shape._replace(has_customers=True),
        )
    return Reading(None, lambda: lines, shape, *timing)


def entries_of(frame: Frame, names: Sequence[Any], cells: matrices.Cells) -> Entries:
    """Of columns that have a basket in each row: side by side, one-hot, or as a list."""
    if not names:
        raise MiningError("the frame has no column for the items")
    columns = [_filled(frame.get_column(name)) for name in names]
    listed = [name for name, (_, own) in zip(names, columns, strict=True) if _are_lists(own[:1])]
    if listed and len(names) > 1:
        raise MiningError(f"the column {listed[0]!r} holds lists: give it to mine_frame as the item_column")
    if listed:
        return _listed(frame.get_column(listed[0]))
    # Marks need no guess, and thousands of columns of them are usual.
    are_marks = all(own.dtype.kind in "biuf" and ((own == 0) | (own == 1)).all() for _, own in columns)
    return matrices.of_columns(
        names, columns, cells or ("quantities" if are_marks else guesses.cells_of(frame, names))
    )


def _entries(frame: Frame, roles: Roles, others: Sequence[Any], cells: matrices.Cells) -> Entries:
    if roles.item and cells:
        raise MiningError("cells is for a frame with a row per basket, and does not go with item_column")
    if roles.item:
        entries = _listed(frame.get_column(roles.item[0]))
        if not roles.quantity:
            return entries
        numbers, values = _numbered(frame.get_column(roles.quantity[0]))
        return entries._replace(quantities=quantities_of([*values, None]).take(numbers[entries.rows]))
    if roles.quantity or roles.category or roles.available or (roles.value and not roles.attribute):
        raise MiningError(
            "quantity_column, category_column, available_column and value_column need an item_column"
        )
    if roles.attribute and not cells:
        return Entries(np.arange(len(frame)), texts_of([NO_ITEM]).take(np.zeros(len(frame), np.int8)), None)
    return entries_of(frame, [name for name in others if name not in roles.attribute], cells)


def _listed(column: Series) -> Entries:
    """Each cell's item, or the items of its list."""
    if column.dtype == nw.List and not _holds_objects(column):
        lists = column.to_arrow()
        rows = np.arange(len(lists)).repeat(lists.value_lengths().fill_null(0).to_numpy())
        items = nw.new_series("item", lists.flatten(), backend="pyarrow")
        return _listed(items)._replace(rows=rows) if items.dtype != nw.List else _of_lists(_cells(column))
    places, cells = _coded(column)
    if _are_lists(cells):
        return _of_lists(cells)
    return Entries(np.arange(len(places)), texts_of(cells.tolist()).take(places), None)


def _of_lists(cells: Array) -> Entries:
    baskets = [cell if isinstance(cell, _LISTS) else [cell] for cell in cells]
    rows = np.arange(len(cells)).repeat(list(map(len, baskets)))
    return Entries(rows, Texts((coder := Coder()).add(baskets, len(rows)), coder.names()), None)


def _are_lists(cells: Array) -> bool:
    return any(issubclass(each, _LISTS) for each in set(map(type, cells)))


def _cells(column: Series) -> Array:
    """With None for what is missing or infinite."""
    cells = np.fromiter(column.to_list(), object, len(column))
    cells[column.is_null().to_numpy().astype(np.bool_)] = None
    if column.dtype.is_float() or column.dtype.is_decimal() or column.dtype == nw.Object:
        cells[[isinstance(cell, float | Decimal) and not Decimal(cell).is_finite() for cell in cells]] = None
    return cells


def _holds_objects(column: Series) -> bool:
    """Narwhals takes the type of such a column from its first cells."""
    return isinstance(dtype := getattr(column.to_native(), "dtype", None), np.dtype) and dtype.kind == "O"


def _coded(column: Series) -> tuple[Array, Array]:
    """Each row's place among some `_cells`, and those. Where Arrow can tell, there is one of each value."""
    import pyarrow as pa

    dtype = column.dtype
    is_flat = dtype.is_numeric() or dtype.is_temporal() or dtype in (nw.String, nw.Categorical, nw.Enum)
    if is_flat and len(column) and not _holds_objects(column):
        with suppress(pa.ArrowException):
            array = column.to_arrow()
            encoded = getattr(array, "indices", array).dictionary_encode(null_encoding="encode")
            places, rows = encoded.indices.to_numpy(), np.empty(len(encoded.dictionary), np.int64)
            rows[places] = np.arange(len(places))
            return places, _cells(column[rows])
    return np.arange(len(column)), _cells(column)


def _filled(column: Series) -> tuple[Array, Array]:
    """The rows that have a value, and those values: in an array of numbers, if they are such."""
    is_plain = column.dtype.is_numeric() or column.dtype == nw.Boolean
    if is_plain and not column.null_count() and (values := column.to_numpy()).dtype.kind in "biuf":
        return (rows := np.flatnonzero(np.isfinite(values))), values[rows]
    places, cells = _coded(column)
    is_filled = np.array([not is_missing(cell) for cell in cells], np.bool_)
    rows, are_numbers = (
        np.flatnonzero(is_filled[places]),
        all(isinstance(cell, Real | np.bool_) for cell in cells[is_filled]),
    )
    return rows, np.array(cells[places[rows]].tolist()) if are_numbers else cells[places[rows]]


def _numbered(column: Series) -> tuple[Array, list[Any]]:
    """A number for each cell, or -1 if it is missing; and the distinct values."""
    (places, cells), known = _coded(column), dict[Any, int]()
    numbers = np.fromiter((-1 if c is None else known.setdefault(c, len(known)) for c in cells), np.int64)
    return numbers.take(places), list(known)


def _times(frame: Frame, roles: Roles, kind: Kind, max_age: Any) -> tuple[Array | None, list[Any]]:
    """Each row's place among the rising distinct times, and those. Without a key, the rows are in order."""
    if not (roles.time or kind.timed or max_age is not None):
        return None, []
    if not (names := roles.time or roles.basket):
        return np.arange(len(frame)), list(range(len(frame)))
    numbers, values = _numbered(frame.get_column(names[0]))
    sorts = ((Real, Decimal), (datetime,), (date,)) if roles.time else ((int, np.integer),)
    if len(names) > 1 or not any(all(isinstance(value, sort) for value in values) for sort in sorts):
        needs = "time_column must be" if roles.time else f"{kind.name if kind.timed else 'max_age'} needs"
        other = "" if roles.time else ", or one integer basket_column"
        raise MiningError(f"{needs} a {'' if roles.time else 'time_'}column of numbers or datetimes{other}")
    order = sorted(range(len(values)), key=values.__getitem__)
    return np.append(np.argsort(order), -1).astype(np.int64)[numbers], [values[at] for at in order]


def _window(moments: list[Any], codes: Array, max_age: Any) -> Window:
    is_dated = bool(moments) and isinstance(moments[0], date)
    sort: Any = timedelta if is_dated else Real
    if moments and not (isinstance(max_age, sort) and max_age > 0 * max_age):
        raise MiningError(
            f"max_age must be a {'timedelta' if is_dated else 'number'} above 0, not {max_age!r}"
        )

    def start_for(newest: int) -> int:
        return int(codes[bisect_left(moments, moments[codes.searchsorted(newest)] - max_age)])

    return Window(ticks(datetime.now(UTC)) if is_dated else NEVER, start_for)
