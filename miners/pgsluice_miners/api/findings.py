"""A mining's findings as records. They cost more than its rules, and so wait until they are asked for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import isnan
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.api.memory import Memory
from pgsluice_miners.api.moments import ToTimes
from pgsluice_miners.api.offers import Recommender
from pgsluice_miners.api.records import Bundle, Change, Difference, FollowUp, Insight, Items
from pgsluice_miners.api.tables import Records, cells_of
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.core import Array
from pgsluice_miners.counts.results import Results, measures_of
from pgsluice_miners.errors import MiningError
from pgsluice_miners.findings import Changes, find_changes, find_follow_ups
from pgsluice_miners.findings.natures import with_natures
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.settings import Thresholds


class Findings(NamedTuple):
    insights: Records[Insight]
    trends: Records[Change]
    declines: Records[Change]
    differences: Records[Difference]
    bundles: Records[Bundle]
    follow_ups: Records[FollowUp]
    recommender: Recommender


class Later:
    """Findings, or how to get them, or why there are none."""

    def __init__(self, state: Findings | Callable[[], Findings] | str) -> None:
        self._state, self._lock = state, Lock()

    def get(self) -> Findings:
        if isinstance(state := self._computed(), str):
            raise MiningError(state)
        return state

    def expire(self, reason: str) -> None:
        with self._lock:
            if callable(self._state):
                self._state = reason

    def __reduce__(self) -> tuple[Any, ...]:
        # The miner that they would need can't be pickled.
        return Later, (self._computed(),)

    def _computed(self) -> Findings | str:
        with self._lock:
            if callable(self._state):
                self._state = self._state()
            return self._state


def findings_of(
    miner: BasketMiner,
    results: Results,
    segments: Mapping[str, Results],
    clock: Clock,
    to_times: ToTimes,
    given: Thresholds,
    memory: Memory,
) -> Findings:
    counted = miner.counted(results, given)
    (left, right, *ranked), counts, overlaps, values, ranges = miner.insights(counted, memory.ledger.rules())
    sides = _formatted(miner, counted, left), _formatted(miner, counted, right)
    insights = Records(Insight)
    measures = measures_of(counts, overlaps, miner.unit, len(miner))
    numbers = list(zip(*(cells_of(column, len(overlaps)) for column in measures.values()), strict=True))
    for rank, (x, y, own, value, *rest) in _ranked([*sides, numbers, values, *ranked]):
        rule, plain = (*x, *y, *own[:8], None, _known(value), *own[8:]), (ranges[rank - 1] or ())[:5]
        insights.append(Insight(*rule, rank, *rest, *plain))  # type: ignore[call-arg, arg-type]

    def changes(ranked: Changes, rising: bool) -> Records[Change]:
        found, nature, year_ago = with_natures(
            counted.counts, ranked, rising, clock.is_dated and len(counted.counts.counter.times) > 1
        )
        known = list(map(_known, year_ago.tolist()))
        rows = _ranked([_formatted(miner, counted, found.rows), *found[1:], nature, known])
        return Records(Change, (Change(rank, *what, *rest) for rank, (what, *rest) in rows))

    trends, declines = map(changes, find_changes(counted.counts), (True, False))
    differences = Records(Difference)
    if segments:
        found = miner.differences(counted, segments)
        for rank, (what, at, *rest) in _ranked(found._replace(rows=_formatted(miner, counted, found.rows))):
            differences.append(Difference(rank, counted.segments[at], *what, *rest))
    bundles, follow_ups = _bundles(miner, counted), _follow_ups(counted, clock)
    lists: dict[str, Records[Any]] = {"insight": insights, "trend": trends, "decline": declines}
    lists |= {"difference": differences, "bundle": bundles, "follow_up": follow_ups}
    memory.look(lists, counted, miner.whole.in_force(given), miner.options.fold_items)
    for own in (trends, declines):
        onsets = to_times(np.array([each.onset for each in own], np.int64))
        own[:] = (replace(each, onset=onset) for each, onset in zip(own, onsets, strict=True))
    return Findings(
        insights, trends, declines, differences, bundles, follow_ups, Recommender(miner, clock, to_times)
    )


def _bundles(miner: BasketMiner, counted: Counted) -> Records[Bundle]:
    found = miner.bundles(counted)
    rows = _ranked(found._replace(rows=_formatted(miner, counted, found.rows)))
    return Records(Bundle, (Bundle(rank, items, *map(_known, rest)) for rank, ((items, _), *rest) in rows))


def _follow_ups(counted: Counted, clock: Clock) -> Records[FollowUp]:
    found = find_follow_ups(counted.counts, clock.days)
    rows = _ranked([counted.names[counted.counts.items(found.rows)], *found[1:], *found.measures.values()])
    return Records(
        FollowUp, (FollowUp(rank, x, y, (min(x, y), max(x, y)), *rest) for rank, ((x, y), *rest) in rows)
    )


def _known(number: float) -> Any:
    return None if isnan(number) else number


def _ranked(columns: Sequence[Any]) -> Iterator[tuple[int, tuple[Any, ...]]]:
    cells = (column if isinstance(column, list) else column.tolist() for column in columns)
    return enumerate(zip(*cells, strict=True), 1)


def _formatted(miner: BasketMiner, counted: Counted, rows: Array) -> Any:
    """Each itemset's items and terms. Findings number by name, and may take items in any quantity."""
    formatted: list[tuple[Items, Items | None]] = []
    for row in rows:
        members = row[row >= 0]
        items = counted.counts.items(members)
        order = items.argsort()
        terms = None
        if miner.book and members[0] < counted.counts.counter.first_item:
            terms = tuple(miner.book.member_terms[counted.members[members[order]]])
        formatted.append((tuple(counted.names[items[order]]), terms))
    return formatted
