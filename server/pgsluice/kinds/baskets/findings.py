"""A basket job's insights, trends, declines, timelines and differences as rows of their tables."""

from functools import partial

import numpy as np

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds import findings
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Publication
from pgsluice.publishing.mirror import Columns
from pgsluice_miners.core import Array
from pgsluice_miners.findings import Differences, count_timelines, find_changes
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.incremental.insights import MeasuredInsights

_SIDES = ("antecedent", "consequent")
_INSIGHT = (
    dict.fromkeys(("rank", "rule_id", "pattern_id", "family", "baskets"), "int8")
    | dict.fromkeys(("count", "antecedent_count", "consequent_count"), "int8")
    | dict.fromkeys(("overlap", "value", "p_value"), "float8")
    | dict.fromkeys(_SIDES, "text")
    | {f"{side}_{name}": "text[]" for side in _SIDES for name in ("items", "terms")}
    | {"quantity_matters": "bool"}
)
_DIFFERENCE = {
    "rank": "int8",
    "segment": "text",
    "baskets": "int8",
    "rest_baskets": "int8",
    **findings.ITEMSET,
}
_DIFFERENCE |= dict.fromkeys(("count", "rest_count", "p_value"), "float8")


def publish(
    job: Job, publication: Publication, tables: BasketTables, counted: Counted, insights: MeasuredInsights
) -> None:
    """Write the findings for the results in `tables`."""
    counts, time_column = counted.counts, TimeColumn(job)
    changes, spell = find_changes(counts), partial(_spell, tables, counted)
    findings.publish_changes(publication, time_column, changes, spell)
    publication.replace("insight", _INSIGHT, _insight_columns(tables, counted, insights))
    found = [insights.found.rows, *(each.rows for each in changes)]
    count = partial(count_timelines, counts, found)
    findings.publish_timelines(publication, time_column, counts.counter.times, count, spell)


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


def _insight_columns(tables: BasketTables, counted: Counted, insights: MeasuredInsights) -> Columns:
    found, published = insights.found, tables.published
    columns = found._asdict() | {
        "rank": np.arange(len(found.left)) + 1,
        "rule_id": np.append(published.rule_ids, wire.NULL)[insights.rule],
        "pattern_id": np.append(published.pattern_ids, wire.NULL)[insights.pattern],
        "baskets": np.full(len(found.left), counted.counts.baskets),
        "count": insights.counts[0],
        "overlap": insights.overlap / counted.counts.unit,
        "value": insights.values,
    }
    for side, rows, counts in zip(_SIDES, (found.left, found.right), insights.counts[1:], strict=True):
        spelled = tables.wording.spell(counted.members[rows])
        columns |= {side: spelled["pattern"], f"{side}_count": counts}
        columns |= {f"{side}_{name}": spelled[name] for name in ("items", "terms")}
    return columns


def _spell(tables: BasketTables, counted: Counted, rows: Array) -> Columns:
    spelled = dict(tables.wording.spell(counted.members[rows]))
    ids = np.append(tables.published.pattern_ids, wire.NULL)
    return spelled | {
        "pattern_id": ids[counted.counts.find(rows)],
        "key": spelled["items"] + np.where(spelled["terms"].astype(bool), spelled["terms"], ""),
        "is_item": spelled["length"] == 1,
    }
