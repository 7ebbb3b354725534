"""A basket job's findings, as rows for the publisher."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.baskets.notice import notice
from pgsluice.kinds.baskets.offers import offers_meanwhile
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.kinds.findings import Findings, measures
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Columns, Publisher
from pgsluice_migrations.findings import BUNDLE, DIFFERENCE, FOLLOW_UP, INSIGHT
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.core import Array, sort_rows
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings import count_timelines, find_changes, find_follow_ups
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.incremental.family_values import family_values
from pgsluice_miners.incremental.insights import MeasuredInsights
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.ranges import Ranges
from pgsluice_miners.options.settings import Thresholds


def set_findings(
    job: Job,
    publisher: Publisher,
    miner: BasketMiner,
    tables: BasketTables,
    in_force: Thresholds,
    available: Array | None,
) -> str | None:
    """With the offers. Returns the job's notice."""
    counted = miner.counted(miner.whole.results())
    counts, findings = counted.counts, Findings(job, publisher, counted.counts, in_force, counted.by_name)
    lists = _Lists(publisher, miner, tables, counted, findings)
    insights, changes = miner.insights(counted, findings.last_rules), find_changes(counts)
    if miner.options.shape.has_segments:
        lists.add_differences()
    # The offers count pairs too. Begun sooner, they would add their memory to that of the searches.
    counts.end_searches()
    with offers_meanwhile(job, publisher, miner, tables, available):
        lists.add_insights(insights)
        findings.add_changes(changes, lists.name)
        found = [insights.found.rows, *(each.rows for each in changes)]
        findings.add_timelines(partial(count_timelines, counts, found), lists.name)
        lists.add_bundles()
        lists.add_follow_ups(TimeColumn(job).clock(publisher.connection))
        findings.set()
        return notice(publisher.connection, job, miner, counts, in_force)


class _Lists(NamedTuple):
    """Adds the types of finding that only baskets have, or that have other columns for graphs."""

    publisher: Publisher
    miner: BasketMiner
    tables: BasketTables
    counted: Counted
    findings: Findings

    def name(self, rows: Array) -> Columns:
        own = sort_rows(self.counted.members[rows])
        named = self.tables.wording.columns(own)
        key = named["items"] + np.where(named["terms"].astype(bool), named["terms"], "")
        ids = self.tables.pattern_ids(self.publisher, own)
        return {**named, "pattern_id": ids, "identity": named["items"], "key": key}

    def labels(self, rows: Array) -> list[Any]:
        return self.tables.wording.labels(self.counted.members[rows])

    def add_insights(self, insights: MeasuredInsights) -> None:
        counts, found = self.counted.counts, insights.found
        columns = {**found._asdict(), **self.name(found.rows), "value": insights.values}
        columns["family_value"] = family_values(self.miner, self.counted, found)
        for side, rows in (("antecedent", found.left), ("consequent", found.right)):
            columns |= {f"{side}_{part}": column for part, column in self.name(rows).items()}
            columns[side] = columns[f"{side}_pattern"]
        # A pattern with a shorter lifetime doesn't say the same.
        is_alike = np.append(counts.results.patterns.since, 0)[counts.find(found.rows)] == ALWAYS
        sides = columns["antecedent_pattern_id"], columns["consequent_pattern_id"]
        rule_ids = self.tables.rule_ids(self.publisher, *sides)
        for column, ids in (("pattern_id", columns["pattern_id"]), ("rule_id", rule_ids)):
            columns[column] = np.where(is_alike, ids, wire.NULL)
        plain = {name: [each and getattr(each, name) for each in insights.ranges] for name in Ranges._fields}
        plain["labels"] = self.labels(np.hstack([found.left, found.right]))
        measured = measures(insights.counts, insights.overlap, counts.unit, counts.baskets)
        self.findings.add(INSIGHT, columns | plain | measured)

    def add_differences(self) -> None:
        segments = {name: own.results() for name, own in self.miner.segments().items()}
        found = self.miner.differences(self.counted, segments)
        columns = {**found._asdict(), **self.name(found.rows)}
        columns["segment"] = np.array(self.counted.segments, object)[found.segment]
        for side in ("", "rest_"):
            columns[f"{side}count"] = columns[f"{side}counts"]
            columns[f"{side}support"] = columns[f"{side}counts"] / columns[f"{side}baskets"]
        self.findings.add(DIFFERENCE, columns)

    def add_bundles(self) -> None:
        found = self.miner.bundles(self.counted)
        columns = {**found._asdict(), **self.name(found.rows), "labels": self.labels(found.rows)}
        self.findings.add(BUNDLE, columns)

    def add_follow_ups(self, clock: Clock) -> None:
        counted, found = self.counted, find_follow_ups(self.counted.counts, clock.days)
        columns = {**found._asdict(), **found.measures, **self.name(found.rows)}
        columns["has_dates"] = np.full(len(found.rows), clock.is_dated)
        names = ("item", "label"), ("follower", "follower_label")
        for (item, label), members in zip(names, found.rows.T, strict=True):
            columns[item] = counted.names[counted.counts.items(members)]
            columns[label] = self.tables.wording.of(counted.members[members])
        self.findings.add(FOLLOW_UP, columns)
