"""A basket job's insights and trends as rows of their tables, and its notice."""

import numpy as np

from pgsluice.jobs import Job
from pgsluice.kinds.baskets.lines import TimeColumn
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.publishing import Publication
from pgsluice_miners.findings import PatternCounts, find_insights, find_trends
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.settings import Thresholds

_INSIGHT = {"rank": "int8", "rule_id": "int8", "p_value": "float8"}
_TREND = {
    "rank": "int8",
    "pattern_id": "int8",
    "onset": "timestamptz",
    "onset_number": "float8",
    "support_before": "float8",
    "support_after": "float8",
    "p_value": "float8",
}


def publish(
    job: Job,
    publication: Publication,
    miner: BasketMiner,
    tables: BasketTables,
    counts: PatternCounts,
    thresholds: Thresholds,
) -> None:
    """Write the findings for the results in `tables`."""
    insights = find_insights(counts, thresholds.max_consequent)
    ranks = np.arange(len(insights.rule)) + 1
    columns = {"rank": ranks, "rule_id": tables.rule_ids[insights.rule], "p_value": insights.p_value}
    publication.replace("insight", _INSIGHT, columns)

    trends = find_trends(counts)
    columns = trends._asdict()
    columns["rank"], columns["pattern_id"] = (
        np.arange(len(trends.pattern)) + 1,
        tables.pattern_ids[trends.pattern],
    )
    columns["onset"], columns["onset_number"] = TimeColumn(job).published(trends.onset)
    publication.replace("trend", _TREND, columns)
