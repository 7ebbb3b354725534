"""Times as 64-bit integers that sort as they do.

Findings cut the history at round ones of these, so a job and the library must code a time alike.
"""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np

from pgsluice_miners.core.arrays import Array

# As PostgreSQL counts a timestamp.
EPOCH, TICK = datetime(2000, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_NUMPY_EPOCH = np.datetime64(EPOCH.replace(tzinfo=None), "us")


def reordered(bits: Array) -> Array:
    """A float's bits as an integer in the float's order, or back again."""
    return np.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)


def year_before(times: Array) -> Array:
    """The same dates and hours a year earlier, in UTC. 29 February gives the 28th."""
    moments = _NUMPY_EPOCH + times.astype("timedelta64[us]")
    days, months = moments.astype("datetime64[D]"), moments.astype("datetime64[M]")
    earlier = np.minimum((months - 12) + (days - months), (months - 11) - np.timedelta64(1, "D"))
    return np.asarray(earlier + (moments - days) - _NUMPY_EPOCH).astype(np.int64)


def ticks(moment: date) -> int:
    """A time without a zone is in UTC."""
    stamp = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
    return (stamp - (EPOCH if stamp.tzinfo else EPOCH.replace(tzinfo=None))) // TICK


def type_of(times: Array) -> str:
    """The SQL type that these rising dates or numbers are coded as."""
    if len(times) and isinstance(times[0], date | np.datetime64):
        return "timestamptz"
    telling = times if times.dtype == object else np.append(times[:1], times[-1:])
    return "int8" if all(map(_is_integer, telling)) else "float8"


def coded(times: Array) -> Array:
    """For distinct rising dates or numbers. Those too close to tell apart still get numbers of their own.

    >>> coded(np.array([date(2000, 1, 1), date(2000, 1, 2)])).tolist(), coded(np.array([-3, 7])).tolist()
    ([0, 86400000000], [-3, 7])
    """
    if times.dtype.kind == "M":
        codes = (times.astype(_NUMPY_EPOCH.dtype) - _NUMPY_EPOCH).astype(np.int64)
    elif (type_ := type_of(times)) == "timestamptz":
        codes = np.array(list(map(ticks, times)), np.int64)
    elif type_ == "int8":
        codes = times.astype(np.int64)
    else:
        codes = reordered((times.astype(float) + 0.0).view(np.int64))
    places = np.arange(len(codes))
    rising: Array = np.maximum.accumulate(codes - places) + places
    return rising


def _is_integer(number: Any) -> bool:
    has_no_scale = number.as_tuple().exponent == 0 if isinstance(number, Decimal) else False
    return (has_no_scale or isinstance(number, int | Integral)) and -(2**62) < int(number) < 2**62
