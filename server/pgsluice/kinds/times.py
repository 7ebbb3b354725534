"""A job's time: how it is read and published, and the window that `max_age` keeps."""

import sys
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from math import ceil
from typing import Any

import numpy as np

from pgsluice import database
from pgsluice.capture.source import INTEGERS
from pgsluice.database import Connection, wire
from pgsluice.jobs import Column, Job
from pgsluice.kinds.rejections import Fault
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.core.times import EPOCH, TICK, reordered
from pgsluice_miners.counts.results import ALWAYS, NEVER, Window


class TimeColumn:
    """Times travel as 64-bit integers that sort as the time column does."""

    def __init__(self, job: Job) -> None:
        self._columns, self._max_age = job.columns("time"), job.options.max_age
        self.type = _time_type(self._columns[0]) if self._columns else None

    def expressions(self) -> list[str]:
        """The time, if the job has one, of a line that has no fault."""
        if not self._columns:
            return []
        first, *time_of_day = self._columns
        time = first.sql
        if time_of_day:
            unit = " * interval '1 hour'" if time_of_day[0].base in INTEGERS else ""
            time = f"({time} + {time_of_day[0].sql}{unit})"
        if self.type != "timestamptz":
            return [f"{time}::{self.type}"]
        if not self._has_zone:
            return [f"{time}::timestamp AT TIME ZONE 'UTC'"]
        return [time]

    def decode(self, columns: list[Strings]) -> Array | None:
        if self.type is None:
            return None
        times = wire.values(columns[0], self.type)
        return reordered((times + 0.0).view(np.int64)) if self.type == "float8" else times

    def published(self, times: Array) -> tuple[Array, Array]:
        """Times as a timestamp column and a number column, of which one or both are all NULL."""
        stamps, numbers = np.full(len(times), wire.NULL), np.full(len(times), np.nan)
        if self.type == "timestamptz":
            return times, numbers
        known = times != wire.NULL
        numbers[known] = reordered(times[known]).view(np.float64) if self.type == "float8" else times[known]
        return stamps, numbers

    def shown(self, stamps: Array, numbers: Array) -> list[datetime] | list[str]:
        """What `published` gives, for printing."""
        if self.type == "timestamptz":
            return [EPOCH + stamp * TICK for stamp in stamps.tolist()]
        return [np.format_float_positional(number, trim="-") for number in numbers]

    def clock(self, connection: Connection) -> Clock:
        def local(times: Array) -> Array:
            selected = wire.gathered([f"time AT TIME ZONE {self.zone}"])
            query = f"SELECT {selected} FROM pg_catalog.unnest(%b) time"
            found = connection.execute(query.encode(), [wire.pack(times, "timestamptz")], binary=True)
            return wire.values(wire.unpack(found.fetchall()[0][0]), "timestamptz")

        return Clock(self.type, local if self._has_zone else None)

    def faults(self) -> Iterator[Fault]:
        for place, column in enumerate(self._columns):
            for test, why in _time_faults(column, place > 0):
                yield Fault(test, "time_column", f"{column.sql}::text", why)

    def window(self, connection: Connection) -> Window | None:
        """What `max_age` asks for, at the time of this transaction."""
        if self._max_age is None:
            return None
        if self.type != "timestamptz":
            return Window(NEVER, self._less_age)

        def moment(query: str, *parameters: object) -> int:
            return (database.value(connection, query, parameters) - EPOCH) // TICK  # type: ignore[no-any-return]

        earlier = f"(%s AT TIME ZONE {self.zone} - %s::interval) AT TIME ZONE {self.zone}"
        start = f"SELECT greatest({earlier}, '0001-01-02 00:00Z')"
        now = moment("SELECT pg_catalog.now()")
        return Window(now, lambda newest: moment(start, EPOCH + newest * TICK, self._max_age))

    def window_columns(self, start: int, moves_at: int) -> dict[str, Any]:
        """As the table `result_set` has them. `moves_at` is the first time that is still in the future."""
        if self._max_age is None or start == ALWAYS:
            stamp = number = None
        elif self.type == "timestamptz":
            stamp, number = EPOCH + start * TICK, None
        else:
            stamp, number = None, self.published(np.array([start]))[1].item()
        moves = None if self._max_age is None or moves_at == NEVER else EPOCH + moves_at * TICK
        return {"window_start": stamp, "window_start_number": number, "window_moves_at": moves}

    def span_columns(self, times: Array) -> dict[str, Any]:
        """The first and the last of these rising times, as the table `result_set` has them."""
        columns: dict[str, Any] = {}
        for name, end in (("oldest_time", times[:1]), ("newest_time", times[-1:])):
            stamp = number = None
            if len(end) and self.type == "timestamptz":
                stamp = EPOCH + end.item() * TICK
            elif len(end) and self.type:
                number = self.published(end)[1].item()
            columns |= {name: stamp, f"{name}_number": number}
        return columns

    @property
    def _has_zone(self) -> bool:
        return any(column.base in ("timestamptz", "timetz") for column in self._columns)

    @property
    def zone(self) -> str:
        """SQL. A day is one of the job's time zone, unless the column has none."""
        return "pg_catalog.current_setting('TimeZone')" if self._has_zone else "'UTC'"

    def _less_age(self, time: int) -> int:
        age = Fraction(Decimal(self._max_age or 0))
        if self.type == "int8":
            return max(ceil(time - age), ALWAYS + 1)
        number = Fraction(repr(self.published(np.array([time]))[1].item()))
        start = float(max(number - age, -Fraction(sys.float_info.max)))
        return int(reordered(np.array([start + 0.0]).view(np.int64))[0])


def _time_type(column: Column) -> str:
    if column.base in ("date", "timestamp", "timestamptz"):
        return "timestamptz"
    return "int8" if column.base in INTEGERS or column.scale == 0 else "float8"


def _time_faults(column: Column, is_time_of_day: bool) -> Iterator[tuple[str, str]]:
    value = column.sql
    if _time_type(column) == "timestamptz":
        # Python, and so most clients, could not read back any other.
        yield f"{value} < '0001-01-01' OR {value} >= '10000-01-01'", "is not in the years 1 to 9999"
    elif is_time_of_day and column.base in INTEGERS:
        yield f"{value} NOT BETWEEN 0 AND 24", "is no hour from 0 to 24"
    elif column.base == "interval":
        yield f"{value} NOT BETWEEN '-1 year' AND '1 year'", "is no time of day"
    elif column.base == "numeric":
        most = 2**63 - 1 if column.scale == 0 else 1e300
        yield f"{value} <> 0 AND pg_catalog.abs({value}) NOT BETWEEN 1e-300 AND {most}", "is out of range"
        if column.scale != 0:
            why = "has too many digits to be ordered exactly: use a timestamp, a bigint, or at most 15 digits"
            yield f"{value}::float8::text::numeric <> {value}", why
