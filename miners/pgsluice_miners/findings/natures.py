"""What sort of change a trend or a decline is: a season, a launch, a return, a stop, or a plain rise or fall.

It takes a few counts of each. A season shows only beside the year before, so it needs dates.
"""

from datetime import timedelta
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.core.times import TICK, year_before
from pgsluice_miners.findings.changes import Changes
from pgsluice_miners.findings.counts import Counts
from pgsluice_miners.stats.contrast import Contrast, log_chance

SEASONAL = "seasonal"
_WEEK = timedelta(weeks=1) // TICK
# A year before, so many weeks at the least are compared on either side of the onset.
_WEEKS_BEFORE, _WEEKS_AFTER = 13, 4
# It moved alike if by the root of this year's factor, or within these bounds, and seldom would by chance.
_ALIKE, _LOG_SELDOM = (1.5, 3), float(np.log(0.01))
# It was absent if it missed so many baskets in a row that it should have been in.
_MISSED = 8


class Natures(NamedTuple):
    """Beside some changes, in which the seasonal ones have gone last."""

    changes: Changes
    nature: Array
    support_year_ago: Array  # over the dates of `support_after`; NaN without that history


def with_natures(counts: Counts, changes: Changes, rising: bool, has_dates: bool) -> Natures:
    if len(changes.rows) == 0:
        return Natures(changes, np.zeros(0, object), np.zeros(0))
    if rising:
        tests = {"new": changes.support_before == 0, "returning": _was_absent(counts, changes)}
    else:
        tests = {"stopped": changes.support_now == 0}
    nature = np.select(list(tests.values()), list(tests), "growing" if rising else "fading").astype(object)
    year_ago = np.full(len(nature), np.nan)
    if has_dates:
        year_ago, is_alike = _year_before(counts, changes, rising)
        nature[is_alike] = SEASONAL
    order = np.argsort(nature == SEASONAL, kind="stable")
    return Natures(changes.take(order), nature[order], year_ago[order])


def _was_absent(counts: Counts, changes: Changes) -> Array:
    gap = np.minimum(_MISSED / np.maximum(changes.support_before, 1e-12), counts.baskets)
    start = counts.start_of_newest(counts.baskets_since(changes.onset) + gap.astype(np.int64))
    starts = counts.counter.times[np.maximum(start - 1, 0)]
    return np.asarray(_between(counts, changes.rows, starts, changes.onset)[0] == 0)


def _year_before(counts: Counts, changes: Changes, rising: bool) -> tuple[Array, Array]:
    times, rows = counts.counter.times, changes.rows
    onset, end = year_before(changes.onset), year_before(times[-1:]) + 1
    is_known = onset >= times[0]
    if not is_known.any():
        return np.full(len(rows), np.nan), is_known
    held, baskets = _between(counts, rows, onset, end)
    support = np.divide(held, baskets, out=np.full(len(rows), np.nan), where=is_known & (baskets > 0))

    # A season comes a little earlier or later each year, and may be shorter.
    is_alike = np.zeros(len(rows), np.bool_)
    least, most = np.sort([changes.support_before, changes.support_after], axis=0)
    factor = np.sqrt(most / np.maximum(least, 1e-12)).clip(*_ALIKE)
    for shift in (0, -_WEEKS_AFTER, _WEEKS_AFTER):
        turn = onset + shift * _WEEK
        before = _between(counts, rows, turn - np.maximum(end - onset, _WEEKS_BEFORE * _WEEK), turn)
        # It must have moved by then, and not only in this year's own change.
        last = np.minimum(np.maximum(end, turn + _WEEKS_AFTER * _WEEK), changes.onset)
        after = _between(counts, rows, turn, last)
        (low, low_baskets), (high, high_baskets) = (before, after) if rising else (after, before)
        table = high, high_baskets, high + low, high_baskets + low_baskets
        is_clear = log_chance(Contrast(*(column[:, None] * 1.0 for column in table))) <= _LOG_SELDOM
        is_alike |= is_clear & (high * low_baskets >= factor * low * high_baskets)
    return support, is_alike & is_known


def _between(counts: Counts, rows: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Each itemset's count from its start until before its end, and the baskets in that time."""
    ends = np.maximum(ends, starts)
    held = (counts.degrees(rows, starts)[:, 0] - counts.degrees(rows, ends)[:, 0]) / counts.unit
    return held, counts.baskets_since(starts) - counts.baskets_since(ends)
