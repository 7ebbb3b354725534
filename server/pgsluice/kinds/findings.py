"""Trends, declines and timelines as rows of their tables, for every kind of job."""

from collections.abc import Callable

import numpy as np

from pgsluice.database import wire
from pgsluice.kinds.calendar import calendar_of
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Publication, Table
from pgsluice.publishing.mirror import Columns
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.findings import Changes, Timelines

ITEMSET = {"pattern": "text", "items": "text[]", "terms": "text[]"}
_CHANGE = {"rank": "int8", "pattern_id": "int8", "onset": "timestamptz", **ITEMSET} | dict.fromkeys(
    ("onset_number", "support_before", "support_after", "support_now", "p_value"), "float8"
)
_PERIOD = {"position": "int8", "start": "timestamptz", "start_number": "float8", "baskets": "int8"}
_TIMELINE = Table(
    "timeline",
    {"counts": "int8[]", "pattern_id": "int8", "pattern": "text"},
    {"key": "text", "items": "text[]", "terms": "text[]"},
)

# For an itemset matrix: the columns of `ITEMSET`, `pattern_id`, a `key` that tells itemsets apart, and
# `is_item`.
Spell = Callable[[Array], Columns]


def publish_changes(
    publication: Publication, time_column: TimeColumn, found: tuple[Changes, Changes], spell: Spell
) -> None:
    for table, changes in zip(("trend", "decline"), found, strict=True):
        columns = {**changes._asdict(), **spell(changes.rows), "rank": np.arange(len(changes.rows)) + 1}
        columns["onset"], columns["onset_number"] = time_column.published(changes.onset)
        publication.replace(table, _CHANGE, columns)


def publish_timelines(
    publication: Publication,
    time_column: TimeColumn,
    times: Array,
    count: Callable[[Array], Timelines],
    spell: Spell,
) -> None:
    """`times` are the distinct ones. `count` is given those at which a new period starts."""
    if time_column.type is None or len(times) == 0:
        clear_timelines(publication)
        return
    calendar = calendar_of(publication.connection, time_column, times)
    timelines = count(calendar.firsts[1:])
    periods = {"position": np.arange(len(calendar.firsts)) + 1, "baskets": timelines.baskets}
    publication.replace("period", _PERIOD, calendar._asdict() | periods)
    spelled = spell(timelines.rows)
    # An item's own timeline must outlast its pattern, which comes and goes with the support.
    pattern_ids = np.where(spelled["is_item"], wire.NULL, spelled["pattern_id"])
    publication.set_now(
        publication.mirror(_TIMELINE, ["key"]),
        Strings.of(spelled["key"]),
        {
            "counts": _count_literals(timelines.counts),
            "pattern_id": pattern_ids,
            "pattern": spelled["pattern"],
        },
        lambda at: {name: spelled[name][at] for name in _TIMELINE.fixed},
    )


def clear_timelines(publication: Publication) -> None:
    publication.clear(_TIMELINE.name, "period")
    publication.memory.pop(_TIMELINE.name, None)


def _count_literals(counts: Array) -> Array:
    """Without the zeros at the end, so that a new period rewrites only the rows of what it has sold."""
    ends = (np.cumsum(counts[:, ::-1], axis=1) > 0).sum(axis=1)
    rows = zip(counts.tolist(), ends.tolist(), strict=True)
    return np.array(["{" + ",".join(map(str, row[:end])) + "}" for row, end in rows], object)
