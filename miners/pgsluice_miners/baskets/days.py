"""The day of a basket. What a customer buys on one day is one visit."""

from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.core.times import TICK, reordered

DAY = timedelta(days=1) // TICK
# Every zone in use is a whole number of these from UTC, so none of them lies in two days.
_QUARTER_HOUR = DAY // 96


class Clock(NamedTuple):
    """What a job's times stand for. Where they are numbers, each is a day.

    >>> Clock("timestamptz", lambda times: times + DAY // 12).days(np.array([0, DAY - 1])).tolist()
    [0.0, 1.0]
    """

    type: str | None = None  # "timestamptz", "int8" or "float8", as `core/times.py` codes them; or no time
    local: Callable[[Array], Array] | None = None  # gives the local times of some, unless the zone is UTC

    @property
    def is_dated(self) -> bool:
        return self.type == "timestamptz"

    def days(self, times: Array) -> Array:
        """As floats. Dates count from the first day of 2000."""
        if not self.is_dated:
            return reordered(times).view(np.float64) if self.type == "float8" else times.astype(float)
        if self.local:
            quarters, places = np.unique(times // _QUARTER_HOUR, return_inverse=True)
            times = self.local(quarters * _QUARTER_HOUR)[places]
        return (times // DAY).astype(float)
