"""Findings and timelines as keyed rows, for every kind of job."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.calendar import calendar_of
from pgsluice.kinds.headlines import Headlines
from pgsluice.kinds.news import News
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Columns, Publisher, Rows, Table, number_keys
from pgsluice_migrations.findings import DECLINE, FINDING_TYPES, INSIGHT, TREND, FindingType
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.counts.results import measures_of
from pgsluice_miners.findings import Changes, Timelines
from pgsluice_miners.findings.counts import Counts
from pgsluice_miners.findings.natures import with_natures
from pgsluice_miners.news import Finding, Limits, Listed, Look, finding_id
from pgsluice_miners.options.settings import Thresholds

_FINDING = Table(
    "finding",
    ["key"],
    {"rank": "int8", "headline": "text", "facts": "json"},
    {"key": "text", "finding_id": "int8", "type": "text", "segment": "text", "items": "text[]"},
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
_PHRASE = Table("phrase", ["pattern"], {"phrase": "text"}, {"pattern": "text"})
_BESIDE = (_PERIOD, _TIMELINE, _PHRASE)
_TO_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=datetime.isoformat).encode
# A concept with a referent, in the linear form.
_NAMED = re.compile(r"\[([^]:]+: [^]]+?)(?: \*\w+)?\]")

# For an itemset matrix: the columns `pattern`, `pattern_id`, `items` and `terms`; an `identity` that tells
# sets of items apart, which for baskets is their array; and a `key` that also tells their terms apart.
Name = Callable[[Array], Columns]


class Findings:
    """Collects all of a job's, and then sets them and logs their news. `members` numbers as `counts` does."""

    def __init__(
        self,
        job: Job,
        publisher: Publisher,
        counts: Counts,
        in_force: Thresholds,
        members: Callable[[], Mapping[str, int]],
    ) -> None:
        self._job, self._publisher, self._time_column = job, publisher, TimeColumn(job)
        self._counts, self._times = counts, counts.counter.times
        self._headlines = Headlines(job)
        self._types = {each.name: each for each in FINDING_TYPES}
        self._lists: dict[str, list[Listed]] = {name: [] for name in self._types}
        self._look = Look(self._lists, counts, members, Limits.of(counts, in_force))
        self._beside = {each.name: Rows.none(each) for each in _BESIDE}
        self._news = News(job, publisher, self._headlines)
        # The sides of the insights that were shown last time, which keep their direction.
        self.last_rules = self._news.ledger.rules()

    def add(self, type_: FindingType, columns: Mapping[str, Array | Sequence[Any]]) -> None:
        """The best first, one for each segment and `identity`. A column that they lack is NULL.

        Where a headline has other words than the view, `in_view` holds a dict of the view's columns.
        """
        job, listed = self._job, self._lists.setdefault(type_.name, [])
        self._types[type_.name] = type_
        for values in zip(*map(_plain, columns.values()), strict=True):
            found = dict(zip(columns, values, strict=True))
            subject, items = self._names(found["identity"]), wire.elements(found["items"])
            id_ = finding_id(
                job.name, type_.name, found.get("segment"), bool(job.options.fold_items), subject
            )
            if type_ is INSIGHT:
                found["sides"] = [
                    part
                    for side in ("antecedent", "consequent")
                    for part in (
                        self._names(found[f"{side}_identity"]),
                        wire.elements(found[f"{side}_terms"] or "") or None,
                    )
                ]
            referents = sorted({*_NAMED.findall(found["identity"])}) if job.kind.graph else []
            listed.append(
                (Finding(id_, type_.name, subject, items, found.get("pattern", ""), referents), found)
            )

    def add_changes(self, found: tuple[Changes, Changes], name: Name) -> None:
        time_column, span = self._time_column, int(self._times[-1:].sum()) - int(self._times[:1].sum())
        has_dates = time_column.type == "timestamptz"
        for type_, ranked in zip((TREND, DECLINE), found, strict=True):
            changes, nature, year_ago = with_natures(self._counts, ranked, type_ is TREND, has_dates)
            columns: dict[str, Any] = {**changes._asdict(), **name(changes.rows), "onset_time": changes.onset}
            stamps, numbers = time_column.published(changes.onset)
            columns["onset"] = time_column.shown(stamps, numbers) if has_dates else stamps
            columns["when"] = self._headlines.moments(self._publisher.connection, changes.onset, span)
            self.add(
                type_, columns | {"onset_number": numbers, "nature": nature, "support_year_ago": year_ago}
            )

    def _names(self, identity: str) -> list[str]:
        return [identity] if self._job.kind.graph else wire.elements(identity)

    def add_timelines(self, count: Callable[[Array], Timelines], name: Name) -> None:
        """`count` is given the times at which a new period starts."""
        if self._time_column.type is None or len(self._times) == 0:
            return
        calendar = calendar_of(self._publisher.connection, self._time_column, self._times)
        timelines, positions = count(calendar.firsts[1:]), np.arange(len(calendar.firsts)) + 1
        periods = calendar._asdict() | {"position": positions, "baskets": timelines.baskets}
        named = {**name(timelines.rows), "counts": _count_literals(timelines.counts)}
        self._beside[_PERIOD.name] = Rows.of(_PERIOD, Strings.of_numbers(positions), periods)
        self._beside[_TIMELINE.name] = Rows.of(_TIMELINE, Strings.of(named["key"]), named)

    def add_phrases(self, phrases: Mapping[str, str]) -> None:
        """By pattern."""
        columns = {"pattern": np.array([*phrases], object), "phrase": np.array([*phrases.values()], object)}
        self._beside[_PHRASE.name] = Rows.of(_PHRASE, Strings.of(columns["pattern"]), columns)

    def set(self) -> None:
        for table in _BESIDE:
            self._publisher.set(table, self._beside[table.name])
        self._publisher.note(self._time_column.span_columns(self._times))
        self._news.log(self._look, self._types)
        found = [
            self._row(type_, rank, *each)
            for type_ in self._types.values()
            for rank, each in enumerate(self._lists[type_.name], 1)
        ]
        names = [*_FINDING.values, *_FINDING.fixed]
        columns = dict(zip(names, np.array(found, object).reshape(-1, len(names)).T, strict=True))
        columns["finding_id"] = columns["finding_id"].astype(np.int64)
        difference = self._publisher.set(_FINDING, Rows.of(_FINDING, Strings.of(columns["key"]), columns))
        self._news.note_seen(columns["finding_id"][difference.added])

    def _row(self, type_: FindingType, rank: int, finding: Finding, found: dict[str, Any]) -> tuple[Any, ...]:
        exact = found | found.get("in_view", {})
        facts = {name: exact[name] for name in type_.facts if exact.get(name) is not None}
        key, headline = f"{finding.id} {found['items']}", self._headlines.of(type_, found)
        return (
            rank,
            headline,
            _TO_JSON(facts),
            key,
            finding.id,
            type_.name,
            found.get("segment"),
            found["items"],
        )


def measures(counts: Array, overlap: Array, unit: int, baskets: int) -> dict[str, Sequence[Any]]:
    """Columns for rules that have these three rows of counts: of both sides together, and of each."""
    return {name: _plain(own) for name, own in measures_of(counts, overlap, unit, baskets).items()}


def _plain(column: Array | Sequence[Any]) -> list[Any]:
    """With None for NULL."""
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return [None if value != value or value == wire.NULL else value for value in values]


def _count_literals(counts: Array) -> Array:
    """Without the zeros at the end, so that a new period rewrites only the rows of what it has sold."""
    ends = (np.cumsum(counts[:, ::-1], axis=1) > 0).sum(axis=1)
    rows = zip(counts.tolist(), ends.tolist(), strict=True)
    return np.array(["{" + ",".join(map(str, row[:end])) + "}" for row, end in rows], object)
