"""The result sets of a job's segments. A segment that no change has touched costs nothing."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from psycopg.rows import dict_row

from pgsluice import database
from pgsluice.jobs import Job
from pgsluice.kinds.base import Summary
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.publishing import Publication
from pgsluice_miners.counts.results import Results
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.tuning import Choice

_SQL = database.queries("runs")
_TOTALS = ("baskets", "patterns", "rules", "min_support", "min_count", "max_length")


@dataclass
class _Set:
    row: dict[str, Any]  # of the table `result_set`
    results: Results | None = None  # those that are published, if this process knows them

    def in_force(self, given: Thresholds) -> Thresholds:
        support, count = Fraction(self.row["min_support"]), Fraction(self.row["min_count"])
        return given._replace(min_support=support, min_count=count, max_length=self.row["max_length"])


def publish(
    job: Job,
    publication: Publication,
    miner: BasketMiner,
    tables: BasketTables,
    given: Thresholds,
    chooses: bool,
) -> dict[str, Results]:
    """Mine each segment and set its tables. Unless it `chooses`, the thresholds that were in force stay."""
    connection, miners = publication.connection, miner.segments()
    if "segments" not in publication.memory:
        rows = connection.cursor(row_factory=dict_row).execute(_SQL["segments"], [job.id])
        publication.memory["segments"] = {row["segment"]: _Set(row) for row in rows}
        for name, own in miners.items():
            stored = publication.memory["segments"].get(name)
            choice = stored and job.choice_in(stored.row["choice"])
            own.choice = choice and Choice(*choice)
    sets: dict[str, _Set] = publication.memory["segments"]
    if gone := sets.keys() - miners.keys():
        publication.drop_segments([sets.pop(name).row["id"] for name in gone])
    fixed = {} if chooses else {name: own.in_force(given) for name, own in sets.items()}
    if new := [name for name in miners if name not in sets]:
        rows = connection.cursor(row_factory=dict_row).execute(_SQL["new_segments"], [job.id, job.name, new])
        sets |= {row["segment"]: _Set(row) for row in rows}
        publication.changes["result_set", "added"] += len(new)

    mined, updates = miner.mine_segments(given, tables.published.results, fixed), []
    for name, results in mined.items():
        own, stored = miners[name], sets[name]
        if results is stored.results and not tables.reworded.any():
            continue
        tables.set_results(publication.of_segment(stored.row["id"]), results, len(own))
        thresholds = fixed.get(name) or own.in_force(miner.segment_thresholds(given))
        sizes = len(own), dict[str, int](), len(results.patterns), len(results.rules)
        row = Summary(*sizes, thresholds, own.choice, miner.unit).columns(job) | {"id": stored.row["id"]}
        publication.changes["result_set", "updated"] += any(row[each] != stored.row[each] for each in _TOTALS)
        sets[name] = replace(stored, row=row, results=results)
        updates.append(row)
    if updates:
        connection.cursor().executemany(_SQL["set_segment"], updates)
    return mined
