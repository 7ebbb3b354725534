"""The result sets of a job's segments. A segment that no change has touched costs nothing."""

from fractions import Fraction
from typing import Any

from psycopg.rows import dict_row

from pgsluice import database
from pgsluice.jobs import Job
from pgsluice.kinds.base import Summary
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.publishing import Publisher
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.set_miner import Sizes
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.tuning import Choice

_SQL = database.queries("runs")
_TOTALS = ("baskets", "patterns", "rules", "min_support", "min_count", "max_length")


class Segments:
    """It serves as long as `tables` does. Unless it `chooses`, the thresholds that were in force stay."""

    def __init__(
        self, job: Job, publisher: Publisher, miner: BasketMiner, tables: BasketTables, chooses: bool
    ) -> None:
        self._miner, self._tables, self._chooses = miner, tables, chooses
        rows = publisher.connection.cursor(row_factory=dict_row).execute(_SQL["segments"], [job.id])
        self._stored: dict[str, dict[str, Any]] = {row["segment"]: row for row in rows}
        for name, own in miner.segments().items():
            choice = job.choice_in(self._stored.get(name, {}).get("choice"))
            own.choice = choice and Choice(*choice)

    def set(self, job: Job, publisher: Publisher, given: Thresholds, whole: Sizes) -> None:
        """Mine each segment and set its rows."""
        miner, miners, stored = self._miner, self._miner.segments(), self._stored
        if gone := stored.keys() - miners.keys():
            publisher.drop_segments([stored.pop(name)["id"] for name in gone])
        fixed = {} if self._chooses else {name: _in_force(row, given) for name, row in stored.items()}
        if new := [name for name in miners if name not in stored]:
            rows = publisher.connection.cursor(row_factory=dict_row)
            stored |= {
                row["segment"]: row for row in rows.execute(_SQL["new_segments"], [job.id, job.name, new])
            }
            publisher.changes["result_set", "added"] += len(new)
        for name, (patterns, rules) in miner.update_segments(given, whole, fixed).items():
            own, row = miners[name], stored[name]
            if self._tables.set_results(publisher, own, row["id"]):
                thresholds = fixed.get(name) or own.in_force(miner.segment_thresholds(given))
                summary = Summary(len(own), {}, len(patterns), len(rules), thresholds, own.choice, miner.unit)
                columns = summary.columns(job)
                publisher.changes["result_set", "updated"] += any(
                    row[each] != columns[each] for each in _TOTALS
                )
                publisher.note(columns, row["id"])
                row |= columns


def _in_force(row: dict[str, Any], given: Thresholds) -> Thresholds:
    support, count = Fraction(row["min_support"]), Fraction(row["min_count"])
    return given._replace(min_support=support, min_count=count, max_length=row["max_length"])
