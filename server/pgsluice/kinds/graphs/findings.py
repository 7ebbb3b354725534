"""A graph job's findings as rows for the publisher."""

from functools import partial
from typing import Any

import numpy as np

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.findings import Findings, Name, measures
from pgsluice.kinds.graphs.items import item_literals
from pgsluice.kinds.graphs.tables import Published
from pgsluice.kinds.graphs.wording import Wording
from pgsluice.publishing import Columns, Publisher
from pgsluice_migrations.findings import INSIGHT, THEME
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.graphs.changes import count_timelines, find_changes
from pgsluice_miners.graphs.insights import Insights, find_insights
from pgsluice_miners.graphs.interest import Dialect, joining
from pgsluice_miners.graphs.leading import leading_rules
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.results import GraphResults
from pgsluice_miners.graphs.themes.novelty import are_new
from pgsluice_miners.options.settings import Thresholds


def set_findings(
    job: Job,
    publisher: Publisher,
    members: Members,
    found: GraphResults,
    published: Published,
    thresholds: Thresholds,
    dialect: Dialect,
    arrivals: Array | None,
) -> None:
    """`arrivals` is for texts. By slot, it is higher for those that came later."""
    findings = Findings(job, publisher, members.counted, thresholds, members.by_identity)
    wording = Wording(members, dialect)
    name = partial(_name, members, published, wording)
    shown = {(left, right) for (left,), _, (right,), _ in findings.last_rules}
    insights, changes = find_insights(members, thresholds, dialect, shown), find_changes(members, dialect)
    if arrivals is not None:
        findings.add(THEME, _theme_columns(members, wording, name, arrivals))
    columns = _insight_columns(members, published, name, insights)
    findings.add(INSIGHT, columns | _worded_sides(members, wording, dialect, insights, columns))
    findings.add_changes(changes, lambda rows: _worded(name(rows), wording, rows))
    findings.add_timelines(
        partial(count_timelines, members, [insights.sides, *(each.rows for each in changes)]), name
    )
    if members.has_wordings:
        named = [insights.sides.ravel(), *(each.rows[:, 0] for each in changes)]
        findings.add_phrases(wording.phrases(np.concatenate(named)))
    findings.set()
    publisher.note({"leading_rules": published.rules["id"][leading_rules(members, found, dialect)].tolist()})


def _theme_columns(members: Members, wording: Wording, name: Name, arrivals: Array) -> dict[str, Any]:
    themes = sorted(wording.themes, key=lambda theme: (-members.counts[theme], members.theme_id(theme)))
    names, rows = [wording.themes[theme] for theme in themes], np.array(themes, np.int64)
    return dict(name(rows[:, None])) | {
        "theme_id": list(map(members.theme_id, themes)),
        "theme": [each.phrase for each in names],
        "patterns": [list(map(members.text, each.patterns)) for each in names],
        "phrases": [each.phrases for each in names],
        "count": members.counts[rows],
        "support": members.counts[rows] / members.graphs,
        "is_new": are_new(members.covers.take(rows), arrivals[members.slots], members.times),
        "words": list(map(wording.words, themes)),
        "onset_time": [members.times[members.covers.row(each)[members.counts[each] // 4]] for each in themes],
    }


def _worded(columns: Columns, wording: Wording, rows: Array) -> Columns:
    in_view = np.array([{"pattern": text} for text in columns["pattern"]], object)
    phrases = np.array(list(map(wording.in_headline, rows[:, 0].tolist())), object)
    words = np.fromiter(map(wording.words, rows[:, 0].tolist()), object)
    return {**columns, "pattern": phrases, "in_view": in_view, "words": words}


def _worded_sides(
    members: Members, wording: Wording, dialect: Dialect, insights: Insights, columns: dict[str, Any]
) -> dict[str, Any]:
    if not members.has_wordings:
        return {}
    left, right = (list(map(wording.in_headline, side)) for side in insights.sides.T.tolist())
    for at, phrase in enumerate(joining(members, dialect, insights.sides, insights.counts).tolist()):
        if phrase >= 0:
            right[at] += f" (mostly as {wording.in_headline(phrase)})"
    sides = zip(columns["antecedent"], columns["consequent"], strict=True)
    in_view = [{"antecedent": one, "consequent": other} for one, other in sides]
    return {"antecedent": left, "consequent": right, "in_view": in_view}


def _insight_columns(
    members: Members, published: Published, name: Name, insights: Insights
) -> dict[str, Any]:
    counts, size = np.vstack([insights.counts, members.counts[insights.sides.T]]), len(insights.sides)
    columns = insights._asdict() | dict(name(insights.sides))
    for side, own in zip(("antecedent", "consequent"), insights.sides.T, strict=True):
        columns |= {f"{side}_{part}": column for part, column in name(own[:, None]).items()}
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


def _name(members: Members, published: Published, wording: Wording, rows: Array) -> Columns:
    sets = Ragged(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel()).where(rows.ravel() >= 0)
    lists, concepts, patterns = sets.tolist(), members.concepts.take(sets.values), published.patterns
    places = {number: place for place, number in enumerate(patterns["number"].tolist())}
    at = np.array([-1 if others else places.get(first, -1) for first, *others in lists], np.int64)
    identity = np.array([members.identity(*row) for row in lists], object)
    stored = {"pattern_id": "id", "cluster": "cluster_id", "length": "length"}
    return {name: np.append(patterns[own], wire.NULL)[at] for name, own in stored.items()} | {
        "pattern": np.array([wording.in_view(*row) for row in lists], object),
        "identity": identity,
        "key": identity,
        "items": item_literals(Ragged(concepts.offsets[sets.offsets], concepts.values), members.concept),
        "terms": np.full(len(rows), None),
    }
