"""What a job's headlines say otherwise than its views: dates and joined columns as people write them."""

import re
from collections import Counter
from datetime import timedelta

from pgsluice.database import Connection, wire
from pgsluice.jobs import Job
from pgsluice.kinds.times import TimeColumn
from pgsluice_migrations.findings import FindingType
from pgsluice_migrations.sentences import Found, noun_of
from pgsluice_miners.core import Array
from pgsluice_miners.core.times import TICK

# Such a column means nothing without its table, as in `categories.name`.
_VAGUE = {"code", "description", "id", "kind", "label", "name", "status", "title", "type", "value"}


class Headlines:
    def __init__(self, job: Job) -> None:
        self._time_column = TimeColumn(job)
        self._noun = noun_of(job.kind.graph, job.options.graph_format, job.options.item_column)
        columns = [] if job.kind.graph else [*job.columns("category"), *job.columns("attribute")]
        uses = Counter(each.column or each.name for each in columns)
        self._short = {
            f"{each.name}=": f"{each.column}="
            for each in columns
            if each.column and uses[each.column] == 1 and each.column.lower() not in _VAGUE
        }

    def of(self, type_: FindingType, found: Found) -> str:
        return self._shortened(type_.headline(found, self._noun))

    def of_end(self, type_: FindingType, found: Found) -> str | None:
        return type_.ending and self._shortened(type_.ending(found, self._noun))

    def moments(self, connection: Connection, times: Array, span: int) -> list[str]:
        """Dates, and the hour too in a history that spans under three days."""
        column = self._time_column
        if column.type != "timestamptz":
            return list(map(str, column.shown(*column.published(times))))
        layout = "FMDD Mon YYYY" + " HH24:00" * (span * TICK < timedelta(days=3))
        query = f"SELECT pg_catalog.to_char(pg_catalog.unnest(%b) AT TIME ZONE {column.zone}, '{layout}')"
        return [text for (text,) in connection.execute(query.encode(), [wire.pack(times, column.type)])]

    def _shortened(self, sentence: str) -> str:
        for name, short in self._short.items():
            sentence = short.join(re.split(rf"(?<!\S){re.escape(name)}", sentence))
        return sentence
