"""A pandas, Polars or Arrow frame as lines."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from pgsluice_miners.api import guesses, matrices
from pgsluice_miners.api.cells import Entries, customer_of, quantities_of, texts_of
from pgsluice_miners.api.moments import INTEGERS, NUMBERS_OR_DATES, Moments, ToTimes
from pgsluice_miners.api.series import filled, holds_lists, listed, numbered, values_of
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.baskets.shaping import shaped
from pgsluice_miners.core import Array, Strings, distinct
from pgsluice_miners.counts.results import Window
from pgsluice_miners.errors import MiningError
from pgsluice_miners.options.kinds import Kind
from pgsluice_miners.options.shape import NO_ITEM, Shape

Frame = nw.DataFrame[Any]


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
    entries: Entries  # with a number for the basket in place of each row
    times: Array | None = None  # by entry
    window: Window | None = None
    clock: Clock = Clock()
    to_times: ToTimes = np.ndarray.tolist
    lines: Lines | None = None  # where they have more to say than the entries and times
    shape: Shape = Shape()


def as_frame(native: Any) -> Frame | None:
    """None if it is no frame."""
    if type(native) is list:
        return None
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

    keys = [numbered(column(name))[0] for name in roles.basket] or [np.arange(len(frame))]
    timed = _times(frame, roles, kind) if roles.time or kind.timed or max_age is not None else None
    entries = _entries(frame, roles, others, cells)
    parts = [*keys, timed[0]] if timed else keys
    if min(part.min(initial=0) for part in (*parts, entries.whole_items().codes)) < 0:
        is_whole = np.min(parts, axis=0) >= 0
        entries = entries.take(np.flatnonzero(is_whole[entries.rows] & (entries.whole_items().codes >= 0)))
    baskets = keys[0] if len(keys) == 1 else distinct(Strings.of_numbers(*keys))[1]
    reading = Reading(entries._replace(rows=baskets.take(entries.rows)))
    if timed:
        places, moments = timed
        window = None if max_age is None else moments.window(max_age)
        times = moments.codes.take(places.take(entries.rows))
        reading = Reading(reading.entries, times, window, Clock(moments.type), moments)
    if not any(
        (roles.category, roles.attribute, roles.value, roles.segment, roles.customer, roles.available)
    ):
        return reading

    def by_line(names: Sequence[Any]) -> Mapping[str, Sequence[Any]]:
        return {str(name): values_of(column(name))[entries.rows].tolist() for name in names}

    has_items = bool(roles.item or cells or not roles.attribute)
    described = by_line(roles.category), by_line(roles.attribute), by_line(roles.value)
    segments, customers, stock = (
        next(iter(by_line(names).values()), None)
        for names in (roles.segment, roles.customer, roles.available)
    )
    lines, shape = shaped(reading.entries.lines(reading.times), kind, has_items, *described, segments, stock)
    if customers is not None:
        lines = lines._replace(customers=Strings.of(map(customer_of, customers)))
    return reading._replace(lines=lines, shape=shape._replace(has_customers=customers is not None))


def entries_of(frame: Frame, names: Sequence[Any], cells: matrices.Cells) -> Entries:
    """Of columns that have a basket in each row: side by side, one-hot, or as a list."""
    if not names:
        raise MiningError("the frame has no column for the items")
    series = list(map(frame.get_column, names))
    if lists := [column for column in series if holds_lists(column)]:
        if len(names) > 1:
            name = lists[0].name
            raise MiningError(f"the column {name!r} holds lists: give it to mine_frame as the item_column")
        return listed(lists[0])
    columns = list(map(filled, series))
    # Marks need no guess, and thousands of columns of them are usual.
    are_marks = all(_are_marks(own) for _, own in columns)
    return matrices.of_columns(
        names, columns, cells or ("quantities" if are_marks else guesses.cells_of(frame, names))
    )


def _are_marks(values: Array) -> bool:
    kind = values.dtype.kind
    return kind == "b" or (kind in "iuf" and bool(((values == 0) | (values == 1)).all()))


def _entries(frame: Frame, roles: Roles, others: Sequence[Any], cells: matrices.Cells) -> Entries:
    if roles.item and cells:
        raise MiningError("cells is for a frame with a row per basket, and does not go with item_column")
    if roles.item:
        entries = listed(frame.get_column(roles.item[0]))
        if not roles.quantity:
            return entries
        numbers, values = numbered(frame.get_column(roles.quantity[0]))
        return entries._replace(
            quantities=quantities_of([*values.to_list(), None]).take(numbers[entries.rows])
        )
    if roles.quantity or roles.category or roles.available or (roles.value and not roles.attribute):
        raise MiningError(
            "quantity_column, category_column, available_column and value_column need an item_column"
        )
    if roles.attribute and not cells:
        return Entries(np.arange(len(frame)), texts_of([NO_ITEM]).take(np.zeros(len(frame), np.int8)), None)
    return entries_of(frame, [name for name in others if name not in roles.attribute], cells)


def _times(frame: Frame, roles: Roles, kind: Kind) -> tuple[Array, Moments]:
    """Each row's place among the distinct times, and those. Without a key, the rows are in order."""
    if not (names := roles.time or roles.basket):
        places = np.arange(len(frame))
        return places, Moments(nw.new_series("place", places, backend="pyarrow"), places)
    sorts = NUMBERS_OR_DATES if roles.time else INTEGERS
    if len(names) > 1 or not (found := Moments.of(frame.get_column(names[0]), sorts)):
        needs = "time_column must be" if roles.time else f"{kind.name if kind.timed else 'max_age'} needs"
        other = "" if roles.time else ", or one integer basket_column"
        raise MiningError(f"{needs} a {'' if roles.time else 'time_'}column of numbers or datetimes{other}")
    return found
