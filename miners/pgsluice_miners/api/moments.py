"""The times of a frame's rows: as the miners code them, and back as they were given."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np

from pgsluice_miners.api.series import Series, holds_objects, numbered
from pgsluice_miners.core import Array
from pgsluice_miners.core.times import coded, ticks, type_of
from pgsluice_miners.counts.results import NEVER, Window
from pgsluice_miners.errors import MiningError

# Gives the times that some codes stand for.
ToTimes = Callable[[Array], list[Any]]
NUMBERS_OR_DATES, INTEGERS = ((Real, Decimal), (datetime,), (date,)), ((int, np.integer),)


class Moments:
    """The distinct times of a column. Python's objects are made only for those that are shown."""

    def __init__(self, values: Series, times: Array) -> None:
        """`times` has the same rising values in NumPy."""
        self._values, self.codes, self.type = values.to_native(), coded(times), type_of(times)

    @classmethod
    def of(cls, column: Series, sorts: tuple[tuple[type, ...], ...]) -> "tuple[Array, Moments] | None":
        """With each row's place among them, or -1. None unless the values are all of one of these sorts."""
        numbers, values = numbered(column)
        dtype = values.dtype
        is_number = dtype.is_numeric() and dtype not in (nw.Decimal, nw.Int128, nw.UInt128)
        if not holds_objects(values) and (is_number or dtype in (nw.Datetime, nw.Date)):
            times, some = values.to_arrow().to_numpy(zero_copy_only=False), values.head(1).to_list()
        else:
            times = np.fromiter(some := values.to_list(), object)
        if not any(all(isinstance(value, sort) for value in some) for sort in sorts):
            return None
        try:
            order = np.argsort(times, kind="stable")
        except TypeError as error:
            raise MiningError(f"the times must be of one sort: {error}") from None
        return np.append(np.argsort(order), -1).take(numbers), cls(values[order], times[order])

    def __call__(self, codes: Array) -> list[Any]:
        values: Series = nw.from_native(self._values, series_only=True)
        return values[self.codes.searchsorted(codes)].to_list()

    def window(self, max_age: Any) -> Window:
        is_dated = self.type == "timestamptz"
        sort: Any = timedelta if is_dated else Real
        if len(self.codes) and not (isinstance(max_age, sort) and max_age > 0 * max_age):
            raise MiningError(
                f"max_age must be a {'timedelta' if is_dated else 'number'} above 0, not {max_age!r}"
            )

        def time(code: int) -> Any:
            return self(np.array([code]))[0]

        def start_for(newest: int) -> int:
            return int(self.codes[bisect_left(self.codes, time(newest) - max_age, key=time)])

        return Window(ticks(datetime.now(UTC)) if is_dated else NEVER, start_for)
