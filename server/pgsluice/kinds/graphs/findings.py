"""A graph job's insights, trends, declines and timelines as rows of their tables."""

from functools import partial

import numpy as np

from pgsluice import database
from pgsluice.database import wire
from pgsluice.kinds import findings
from pgsluice.kinds.graphs.items import item_literals
from pgsluice.kinds.graphs.tables import Ids
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Publication
from pgsluice.publishing.mirror import Columns
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.graphs.changes import count_timelines, find_changes
from pgsluice_miners.graphs.insights import Insights, find_insights
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.leading import leading_rules
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.results import GraphResults
from pgsluice_miners.options.settings import Thresholds

_INSIGHT = (
    dict.fromkeys(("rank", "rule_id", "antecedent_id", "consequent_id", "baskets", "family"), "int8")
    | dict.fromkeys(("antecedent", "consequent"), "text")
    | dict.fromkeys(("count", "antecedent_count", "consequent_count", "p_value"), "float8")
)


def publish(
    publication: Publication,
    time_column: TimeColumn,
    members: Members,
    found: GraphResults,
    ids: Ids,
    thresholds: Thresholds,
    dialect: Dialect,
) -> None:
    insights, changes = find_insights(members, thresholds, dialect), find_changes(members, dialect)
    publication.replace("graph_insight", _INSIGHT, _insight_columns(members, found, ids, insights))
    leading = wire.pack(ids.rules[leading_rules(members, found, dialect)], "int8")
    publication.connection.execute(database.queries("graphs")["set_leading"], [leading, publication.set_id])
    spell = partial(_spell, members, ids)
    findings.publish_changes(publication, time_column, changes, spell)
    count = partial(count_timelines, members, [insights.sides, *(each.rows for each in changes)])
    findings.publish_timelines(publication, time_column, members.counted.counter.times, count, spell)


def _insight_columns(members: Members, found: GraphResults, ids: Ids, insights: Insights) -> Columns:
    columns = insights._asdict() | {
        "rank": np.arange(len(insights.sides)) + 1,
        "count": insights.counts,
        "baskets": np.full(len(insights.sides), members.graphs),
    }
    for side, own in zip(("antecedent", "consequent"), insights.sides.T, strict=True):
        columns[side] = np.array(list(map(members.text, own.tolist())), object)
        columns[f"{side}_id"] = np.array([ids.patterns[member] for member in own.tolist()], np.int64)
        columns[f"{side}_count"] = members.counts[own]
    rules = zip(columns["antecedent"], columns["consequent"], insights.counts.tolist(), strict=True)
    sizes = found.clusters.columns["size"].tolist()
    known = {
        (rule.antecedent, rule.consequent, sizes[rule.consequent_cluster]): id
        for rule, id in zip(found.rules, ids.rules.tolist(), strict=True)
    }
    return columns | {"rule_id": np.array([known.get(rule, wire.NULL) for rule in rules], np.int64)}


def _spell(members: Members, ids: Ids, rows: Array) -> Columns:
    sets = Ragged(np.arange(len(rows) + 1) * rows.shape[1], rows.ravel()).where(rows.ravel() >= 0)
    lists, concepts = sets.tolist(), members.concepts.take(sets.values)
    together = Ragged(concepts.offsets[sets.offsets], concepts.values)
    return {
        "pattern": np.array([members.text(*row) for row in lists], object),
        "key": np.array([members.identity(*row) for row in lists], object),
        "items": item_literals(together, members.concept),
        "terms": np.full(len(rows), None),
        "pattern_id": np.array(
            [wire.NULL if others else ids.patterns.get(first, wire.NULL) for first, *others in lists],
            np.int64,
        ),
        "is_item": together.lengths == 1,
    }
