"""A graph job's findings as rows for the publisher."""

from functools import partial
from typing import Any

import numpy as np

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.findings import Findings, measures
from pgsluice.kinds.graphs.items import item_literals
from pgsluice.kinds.graphs.tables import Published
from pgsluice.publishing import Columns, Publisher
from pgsluice_migrations.findings import INSIGHT
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.graphs.changes import count_timelines, find_changes
from pgsluice_miners.graphs.insights import Insights, find_insights
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.leading import leading_rules
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.results import GraphResults
from pgsluice_miners.options.settings import Thresholds


def set_findings(
    job: Job,
    publisher: Publisher,
    members: Members,
    found: GraphResults,
    published: Published,
    thresholds: Thresholds,
    dialect: Dialect,
) -> None:
    findings, name = (
        Findings(job, publisher, members.counted, thresholds, members.by_identity),
        partial(_name, members, published),
    )
    insights, changes = find_insights(members, thresholds, dialect), find_changes(members, dialect)
    findings.add(INSIGHT, _insight_columns(members, published, insights))
    findings.add_changes(changes, name)
    findings.add_timelines(
        partial(count_timelines, members, [insights.sides, *(each.rows for each in changes)]), name
    )
    findings.set()
    publisher.note({"leading_rules": published.rules["id"][leading_rules(members, found, dialect)].tolist()})


def _insight_columns(members: Members, published: Published, insights: Insights) -> dict[str, Any]:
    counts, size = np.vstack([insights.counts, members.counts[insights.sides.T]]), len(insights.sides)
    columns = insights._asdict() | dict(_name(members, published, insights.sides))
    for side, own in zip(("antecedent", "consequent"), insights.sides.T, strict=True):
        columns |= {
            f"{side}_{part}": column for part, column in _name(members, published, own[:, None]).items()
        }
        columns[side] = columns[f"{side}_pattern"]
    rules = published.rules
    known = {
        rule: at
        for at, rule in enumerate(zip(rules["antecedent"], rules["consequent"], rules["count"], strict=True))
    }
    asked = zip(columns["antecedent"], columns["consequent"], insights.counts, strict=True)
    at = np.array([known.get(rule, -1) for rule in asked], np.int64)
    for column, own in (("rule_id", "id"), ("pattern_id", "pattern_id")):
        columns[column] = np.append(rules[own], wire.NULL)[at]
    below = np.append(rules["consequent_cluster"], wire.NULL)[at]
    columns["consequent_cluster"] = np.where(at < 0, columns["consequent_cluster"], below)
    columns["quantity_matters"] = [False] * size
    return columns | measures(counts, np.full(size, np.nan), 1, members.graphs)


def _name(members: Members, published: Published, rows: Array) -> Columns:
    sets = Ragged(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel()).where(rows.ravel() >= 0)
    lists, concepts, patterns = sets.tolist(), members.concepts.take(sets.values), published.patterns
    places = {number: place for place, number in enumerate(patterns["number"].tolist())}
    at = np.array([-1 if others else places.get(first, -1) for first, *others in lists], np.int64)
    identity = np.array([members.identity(*row) for row in lists], object)
    stored = {"pattern_id": "id", "cluster": "cluster_id", "length": "length"}
    return {name: np.append(patterns[own], wire.NULL)[at] for name, own in stored.items()} | {
        "pattern": np.array([members.text(*row) for row in lists], object),
        "identity": identity,
        "key": identity,
        "items": item_literals(Ragged(concepts.offsets[sets.offsets], concepts.values), members.concept),
        "terms": np.full(len(rows), None),
    }
