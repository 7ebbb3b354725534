"""A basket job's insights, trends, declines, timelines and differences as rows of their tables."""

import numpy as np

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.baskets.calendar import calendar_of
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Publication, Table
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.findings import Changes, Differences, count_timelines, find_changes, find_insights
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.options.settings import Thresholds

_ITEMSET = {"pattern": "text", "items": "text[]", "terms": "text[]"}
_INSIGHT = {
    "rank": "int8",
    "rule_id": "int8",
    "p_value": "float8",
    "family": "int8",
    "quantity_matters": "bool",
}
_CHANGE = {"rank": "int8", "pattern_id": "int8", "onset": "timestamptz", **_ITEMSET} | dict.fromkeys(
    ("onset_number", "support_before", "support_after", "support_now", "p_value"), "float8"
)
_DIFFERENCE = {"rank": "int8", "segment": "text", "baskets": "int8", "rest_baskets": "int8", **_ITEMSET}
_DIFFERENCE |= dict.fromkeys(("count", "rest_count", "p_value"), "float8")
_PERIOD = {"position": "int8", "start": "timestamptz", "start_number": "float8", "baskets": "int8"}
_TIMELINE = Table(
    "timeline",
    {"counts": "int8[]", "pattern_id": "int8", "pattern": "text"},
    {"key": "text", "items": "text[]", "terms": "text[]"},
)


def publish(
    job: Job, publication: Publication, tables: BasketTables, counted: Counted, thresholds: Thresholds
) -> None:
    """Write the findings for the results in `tables`."""
    counts, results, time_column = counted.counts, counted.counts.results, TimeColumn(job)
    trends, declines = find_changes(counts)
    for table, changes in (("trend", trends), ("decline", declines)):
        publication.replace(table, _CHANGE, _change_columns(changes, tables, counted, time_column))

    insights = find_insights(counts, thresholds.max_consequent)
    ranks, rule_ids = (
        np.arange(len(insights.rule)) + 1,
        tables.published.rule_ids[counted.rules[insights.rule]],
    )
    publication.replace("insight", _INSIGHT, insights._asdict() | {"rank": ranks, "rule_id": rule_ids})

    if time_column.type is None or counts.baskets == 0:
        publication.clear(_TIMELINE.name, "period")
        publication.memory.pop(_TIMELINE.name, None)
        return
    calendar = calendar_of(publication.connection, time_column, counts.counter.times)
    found = results.patterns.rows[results.rules.pattern[insights.rule]], trends.rows, declines.rows
    timelines = count_timelines(counts, found, calendar.firsts[1:])
    periods = {"position": np.arange(len(calendar.firsts)) + 1, "baskets": timelines.baskets}
    publication.replace("period", _PERIOD, calendar._asdict() | periods)
    spelled = dict(tables.wording.spell(counted.members[timelines.rows]))
    spelled["key"] = spelled["items"] + np.where(spelled["terms"].astype(bool), spelled["terms"], "")
    # An item's own timeline must outlast its pattern, which comes and goes with the support.
    pattern_ids = np.where(spelled["length"] > 1, _pattern_ids(timelines.rows, tables, counted), wire.NULL)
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


def publish_differences(
    publication: Publication, tables: BasketTables, counted: Counted, found: Differences
) -> None:
    columns = {**found._asdict(), **tables.wording.spell(counted.members[found.rows])}
    columns |= {
        "count": found.counts,
        "rest_count": found.rest_counts,
        "rank": np.arange(len(found.rows)) + 1,
    }
    columns["segment"] = np.array(counted.segments, object)[found.segment]
    publication.replace("difference", _DIFFERENCE, columns)


def _change_columns(
    changes: Changes, tables: BasketTables, counted: Counted, time_column: TimeColumn
) -> dict[str, Array]:
    columns = {**changes._asdict(), **tables.wording.spell(counted.members[changes.rows])}
    columns["rank"] = np.arange(len(changes.rows)) + 1
    columns["pattern_id"] = _pattern_ids(changes.rows, tables, counted)
    columns["onset"], columns["onset_number"] = time_column.published(changes.onset)
    return columns


def _pattern_ids(rows: Array, tables: BasketTables, counted: Counted) -> Array:
    ids: Array = np.append(tables.published.pattern_ids[counted.patterns], wire.NULL)[
        counted.counts.find(rows)
    ]
    return ids


def _count_literals(counts: Array) -> Array:
    """Without the zeros at the end, so that a new period rewrites only the rows of what it has sold."""
    ends = (np.cumsum(counts[:, ::-1], axis=1) > 0).sum(axis=1)
    rows = zip(counts.tolist(), ends.tolist(), strict=True)
    return np.array(["{" + ",".join(map(str, row[:end])) + "}" for row, end in rows], object)
