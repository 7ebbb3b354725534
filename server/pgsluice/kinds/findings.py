"""Findings and timelines as keyed rows, for every kind of job."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.calendar import calendar_of
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Columns, Publisher, Rows, Table, number_keys
from pgsluice_migrations.findings import DECLINE, TREND, FindingType
from pgsluice_migrations.sentences import noun_of
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.counts.results import Measures
from pgsluice_miners.findings import Changes, Timelines

_FINDING = Table(
    "finding",
    ["key"],
    {"rank": "int8", "headline": "text", "facts": "json"},
    {"key": "text", "type": "text", "segment": "text", "items": "text[]"},
)
_PERIOD = Table(
    "period",
    ["position::int8"],
    {"start": "timestamptz", "start_number": "float8", "baskets": "int8"},
    {"position": "int8"},
    to_keys=number_keys,
)
_TIMELINE = Table(
    "timeline",
    ["key"],
    {"counts": "int8[]", "pattern": "text"},
    {"key": "text", "items": "text[]", "terms": "text[]"},
)

# For an itemset matrix: the columns `pattern`, `pattern_id`, `items` and `terms`; an `identity` that tells
# sets of items apart, and a `key` that also tells their terms apart.
Name = Callable[[Array], Columns]


class Findings:
    """Collects all of a job's, and then sets them. `times` are the distinct ones of its baskets."""

    def __init__(self, job: Job, publisher: Publisher, times: Array) -> None:
        self._publisher, self._time_column, self._times = publisher, TimeColumn(job), times
        self._noun = noun_of(job.kind.graph, job.options.graph_format, job.options.item_column)
        self._rows: list[tuple[Any, ...]] = []
        self._keys: Counter[str] = Counter()
        self._timelines: list[tuple[Table, Rows]] = []

    def add(self, type_: FindingType, columns: Mapping[str, Array | Sequence[Any]]) -> None:
        """The best first. They need `items` and `identity`. Any column of the view that they lack is NULL."""
        for rank, values in enumerate(zip(*map(_plain, columns.values()), strict=True), 1):
            found = dict(zip(columns, values, strict=True))
            segment = found.get("segment")
            key = json.dumps([type_.name, segment, found["identity"]], ensure_ascii=False)
            # Several may be about the same items, each with other terms.
            self._keys[key] += 1
            key += str(self._keys[key])
            facts = {name: found[name] for name in type_.facts if found.get(name) is not None}
            stored = json.dumps(facts, ensure_ascii=False, separators=(",", ":"), default=datetime.isoformat)
            headline = type_.headline(found, self._noun)
            self._rows.append((rank, headline, stored, key, type_.name, segment, found["items"]))

    def add_changes(self, found: tuple[Changes, Changes], name: Name) -> None:
        time_column, span = self._time_column, int(self._times[-1:].sum()) - int(self._times[:1].sum())
        for type_, changes in zip((TREND, DECLINE), found, strict=True):
            columns: dict[str, Any] = {**changes._asdict(), **name(changes.rows)}
            stamps, numbers = time_column.published(changes.onset)
            columns["onset"] = (
                time_column.shown(stamps, numbers) if time_column.type == "timestamptz" else stamps
            )
            columns["onset_number"] = numbers
            columns["when"] = time_column.worded(self._publisher.connection, changes.onset, span)
            self.add(type_, columns)

    def add_timelines(self, count: Callable[[Array], Timelines], name: Name) -> None:
        """`count` is given the times at which a new period starts."""
        if self._time_column.type is None or len(self._times) == 0:
            return
        calendar = calendar_of(self._publisher.connection, self._time_column, self._times)
        timelines, positions = count(calendar.firsts[1:]), np.arange(len(calendar.firsts)) + 1
        periods = calendar._asdict() | {"position": positions, "baskets": timelines.baskets}
        named = {**name(timelines.rows), "counts": _count_literals(timelines.counts)}
        self._timelines = [
            (_PERIOD, Rows.of(_PERIOD, Strings.of_numbers(positions), periods)),
            (_TIMELINE, Rows.of(_TIMELINE, Strings.of(named["key"]), named)),
        ]

    def set(self) -> None:
        for table, rows in self._timelines or [(each, Rows.none(each)) for each in (_PERIOD, _TIMELINE)]:
            self._publisher.set(table, rows)
        names = [*_FINDING.values, *_FINDING.fixed]
        columns = dict(zip(names, np.array(self._rows, object).reshape(-1, len(names)).T, strict=True))
        self._publisher.set(_FINDING, Rows.of(_FINDING, Strings.of(columns["key"]), columns))


def measures(counts: Array, overlap: Array, unit: int, baskets: int) -> dict[str, Sequence[Any]]:
    """Columns for rules that have these three rows of counts: of both sides together, and of each."""
    each = zip(counts.T.tolist(), overlap.tolist(), strict=True)
    rows = [Measures.of(own, overlap, unit, baskets) for own, overlap in each]
    return {name: [getattr(row, name) for row in rows] for name in Measures._fields}


def _plain(column: Array | Sequence[Any]) -> list[Any]:
    """With None for NULL."""
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return [None if value != value or value == wire.NULL else value for value in values]


def _count_literals(counts: Array) -> Array:
    """Without the zeros at the end, so that a new period rewrites only the rows of what it has sold."""
    ends = (np.cumsum(counts[:, ::-1], axis=1) > 0).sum(axis=1)
    rows = zip(counts.tolist(), ends.tolist(), strict=True)
    return np.array(["{" + ",".join(map(str, row[:end])) + "}" for row, end in rows], object)
