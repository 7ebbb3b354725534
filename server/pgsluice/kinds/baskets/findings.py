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
from pgsluice_miners.findings import Differences, count_timelines, find_changes, find_insights
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.options.settings import Thresholds

_INSIGHT = {
    "rank": "int8",
    "rule_id": "int8",
    "p_value": "float8",
    "family": "int8",
    "quantity_matters": "bool",
}
_DIFFERENCE = {
    "rank": "int8",
    "segment": "text",
    "baskets": "int8",
    "rest_baskets": "int8",
    **findings.ITEMSET,
}
_DIFFERENCE |= dict.fromkeys(("count", "rest_count", "p_value"), "float8")


def publish(
    job: Job, publication: Publication, tables: BasketTables, counted: Counted, thresholds: Thresholds
) -> None:
    """Write the findings for the results in `tables`."""
    counts, results, time_column = counted.counts, counted.counts.results, TimeColumn(job)
    changes, spell = find_changes(counts), partial(_spell, tables, counted)
    findings.publish_changes(publication, time_column, changes, spell)

    insights = find_insights(counts, thresholds.max_consequent)
    ranks, rule_ids = (
        np.arange(len(insights.rule)) + 1,
        tables.published.rule_ids[counted.rules[insights.rule]],
    )
    publication.replace("insight", _INSIGHT, insights._asdict() | {"rank": ranks, "rule_id": rule_ids})

    found = [results.patterns.rows[results.rules.pattern[insights.rule]], *(each.rows for each in changes)]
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


def _spell(tables: BasketTables, counted: Counted, rows: Array) -> Columns:
    spelled = dict(tables.wording.spell(counted.members[rows]))
    ids = np.append(tables.published.pattern_ids[counted.patterns], wire.NULL)
    return spelled | {
        "pattern_id": ids[counted.counts.find(rows)],
        "key": spelled["items"] + np.where(spelled["terms"].astype(bool), spelled["terms"], ""),
        "is_item": spelled["length"] == 1,
    }
