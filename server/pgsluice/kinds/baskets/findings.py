"""A basket job's findings, as rows for the publisher."""

from functools import partial
from typing import Any

import numpy as np

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.kinds.findings import Findings, measures
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Columns, Publisher
from pgsluice_migrations.findings import BUNDLE, DIFFERENCE, FOLLOW_UP, INSIGHT
from pgsluice_miners.core import Array, sort_rows
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings import count_timelines, find_changes, find_follow_ups
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.incremental.family_values import family_values
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.ranges import Ranges
from pgsluice_miners.options.settings import Thresholds


def set_findings(
    job: Job,
    publisher: Publisher,
    miner: BasketMiner,
    tables: BasketTables,
    counted: Counted,
    in_force: Thresholds,
) -> None:
    counts = counted.counts
    findings = Findings(job, publisher, counts, in_force, counted.by_name)

    def name(rows: Array) -> Columns:
        own = sort_rows(counted.members[rows])
        named = tables.wording.columns(own)
        key = named["items"] + np.where(named["terms"].astype(bool), named["terms"], "")
        return {
            **named,
            "pattern_id": tables.pattern_ids(publisher, own),
            "identity": named["items"],
            "key": key,
        }

    def labels(rows: Array) -> list[Any]:
        return tables.wording.labels(counted.members[rows])

    insights, changes = miner.insights(counted, findings.last_rules), find_changes(counts)
    found = insights.found
    columns = {**found._asdict(), **name(found.rows), "value": insights.values}
    columns["family_value"] = family_values(miner, counted, found)
    for side, rows in (("antecedent", found.left), ("consequent", found.right)):
        columns |= {f"{side}_{part}": column for part, column in name(rows).items()}
        columns[side] = columns[f"{side}_pattern"]
    # A pattern with a shorter lifetime doesn't say the same.
    is_alike = np.append(counts.results.patterns.since, 0)[counts.find(found.rows)] == ALWAYS
    rule_ids = tables.rule_ids(publisher, columns["antecedent_pattern_id"], columns["consequent_pattern_id"])
    for column, ids in (("pattern_id", columns["pattern_id"]), ("rule_id", rule_ids)):
        columns[column] = np.where(is_alike, ids, wire.NULL)
    plain = {field: [each and getattr(each, field) for each in insights.ranges] for field in Ranges._fields}
    plain["labels"] = labels(np.hstack([found.left, found.right]))
    findings.add(
        INSIGHT, columns | plain | measures(insights.counts, insights.overlap, counts.unit, counts.baskets)
    )

    findings.add_changes(changes, name)
    findings.add_timelines(
        partial(count_timelines, counts, [found.rows, *(each.rows for each in changes)]), name
    )
    if miner.options.shape.has_segments:
        differing = miner.differences(
            counted, {name: own.results() for name, own in miner.segments().items()}
        )
        columns = {**differing._asdict(), **name(differing.rows)}
        columns["segment"] = np.array(counted.segments, object)[differing.segment]
        for side in ("", "rest_"):
            columns[f"{side}count"] = columns[f"{side}counts"]
            columns[f"{side}support"] = columns[f"{side}counts"] / columns[f"{side}baskets"]
        findings.add(DIFFERENCE, columns)

    bundles = miner.bundles(counted)
    findings.add(BUNDLE, {**bundles._asdict(), **name(bundles.rows), "labels": labels(bundles.rows)})

    clock = TimeColumn(job).clock(publisher.connection)
    following = find_follow_ups(counts, clock.days)
    columns = {**following._asdict(), **following.measures, **name(following.rows)}
    columns["has_dates"] = np.full(len(following.rows), clock.is_dated)
    for item, label, members in zip(
        ("item", "follower"), ("label", "follower_label"), following.rows.T, strict=True
    ):
        columns[item], columns[label] = (
            counted.names[counts.items(members)],
            tables.wording.of(counted.members[members]),
        )
    findings.add(FOLLOW_UP, columns)
    findings.set()
