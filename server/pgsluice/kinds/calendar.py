"""The periods of timelines: the shortest calendar unit, or round step, of which 60 cover the history."""

from fractions import Fraction
from itertools import count
from math import floor, log10
from typing import NamedTuple

import numpy as np

from pgsluice.database import Connection, wire
from pgsluice.kinds.times import TimeColumn
from pgsluice_miners.core import Array

MOST_PERIODS = 60

_UNITS = {
    "hour": "1 hour",
    "day": "1 day",
    "week": "1 week",
    "month": "1 month",
    "quarter": "3 months",
    "year": "1 year",
    "decade": "10 years",
    "century": "100 years",
    "millennium": "1000 years",
}
# A run's session is in the job's time zone. Each step is truncated again, as a change of the clocks at
# midnight moves it off the start of its day. Most clients could not read a start before the year 1.
_STARTS = f"""
    SELECT {wire.gathered(["greatest(start, '0001-01-01 00:00Z')"])} FROM (
        SELECT DISTINCT pg_catalog.date_trunc(
            %(unit)s, pg_catalog.date_trunc(%(unit)s, (%(span)b)[1]) + n * %(step)s::interval)
        FROM pg_catalog.generate_series(0, {MOST_PERIODS + 1}) n
    ) s (start) WHERE start <= (%(span)b)[2]
"""


class Calendar(NamedTuple):
    """The periods that have baskets, oldest first. One of the two kinds of start is all NULL."""

    firsts: Array  # the time of the first basket in each
    start: Array
    start_number: Array


def calendar_of(connection: Connection, time_column: TimeColumn, times: Array) -> Calendar:
    """For these distinct rising times, of which there is at least one."""
    if time_column.type == "timestamptz":
        values, starts = times, _calendar_starts(connection, times)
    else:
        values = times if time_column.type == "int8" else time_column.published(times)[1]
        starts = _round_starts(values)
    places = np.append(0, np.searchsorted(values, starts[1:].astype(values.dtype)))
    used = np.diff(places, append=len(times)) > 0
    firsts, starts = times[places[used]], starts[used]
    if time_column.type == "timestamptz":
        return Calendar(firsts, starts, np.full(len(starts), np.nan))
    return Calendar(firsts, np.full(len(starts), wire.NULL), starts.astype(float))


def _calendar_starts(connection: Connection, times: Array) -> Array:
    span = wire.pack(times[[0, -1]], "timestamptz")
    for unit, step in _UNITS.items():
        found = connection.execute(_STARTS.encode(), {"unit": unit, "step": step, "span": span}, binary=True)
        if len(starts := wire.values(wire.unpack(found.fetchall()[0][0]), "timestamptz")) <= MOST_PERIODS:
            break
    return np.sort(starts)


def _round_starts(values: Array) -> Array:
    """Multiples of 1, 2 or 5 times a power of ten, as exact numbers. Whole numbers get whole steps."""
    low, high = (Fraction(str(value)) for value in values[[0, -1]].tolist())
    if low == high:
        return np.array([low], object)
    least = floor(log10((high - low).numerator) - log10((high - low).denominator)) - 2
    powers = count(max(least, 0) if values.dtype.kind == "i" else least)
    steps = (factor * Fraction(10) ** power for power in powers for factor in (1, 2, 5))
    step = next(step for step in steps if high // step - low // step < MOST_PERIODS)
    return np.array([number * step for number in range(low // step, high // step + 1)], object)
