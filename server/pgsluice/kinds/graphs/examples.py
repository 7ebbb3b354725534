"""The graphs that some patterns cover, as `pgsluice explain` shows them; and the texts of any graphs."""

from collections.abc import Collection
from difflib import get_close_matches
from functools import reduce
from typing import Any

import numpy as np
import psycopg
from psycopg import sql
from psycopg.rows import dict_row

from pgsluice.database import Connection, queries
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.formats.files import sentence_in
from pgsluice.jobs import Job
from pgsluice.kinds.base import Model
from pgsluice.kinds.calendar import calendar_of
from pgsluice.kinds.graphs.model import GraphModel
from pgsluice.kinds.times import TimeColumn
from pgsluice_miners.graphs.sides import shortened
from pgsluice_miners.options.settings import Thresholds

_SHOWN, _LONGEST = 5, 300
# The name by which `read_from` knows the source, and its columns.
_SOURCE = """
    SELECT source, read_from, basket_column, graph_column, graph_format, relname::text, ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
    FROM sluice.jobs JOIN pg_class c ON c.oid = source::regclass WHERE job = %s
"""
# Enough of a graph to reach its sentence.
_TEXTS = (
    "SELECT {key}::text, left({text}::text, 100000) FROM {rows} AND {key}::text = ANY ($1::text[]) ORDER BY 1"
)

Rows = list[tuple[Any, ...]]


class Examples:
    """A pattern is named by its readable text or its linear form, and a concept also without its brackets."""

    def __init__(self, connection: Connection, job: Job, model: Model, names: list[str]) -> None:
        assert isinstance(model, GraphModel)
        in_force = connection.cursor(row_factory=dict_row).execute(queries("graphs")["in_force"], [job.id])
        thresholds = in_force.fetchall()[0]
        if not thresholds.pop("baskets"):
            raise PgsluiceError(f"{job.name} has no graphs")
        members, self._keys = model.members(Thresholds.of(job.kind.name, max_consequent=0, **thresholds))
        self.members, self._connection, self._job = members, connection, job
        self._time_column = TimeColumn(job)
        every = np.append(members.distinct, members.themes).tolist()
        known = {
            members.concept(m)[0]: m for m in every if not members.lengths[m] and not members.concept(m)[1]
        }
        for text_of in (members.identity, members.text):
            known |= {text_of(member): member for member in every}
        self.asked = list(dict.fromkeys(each for name in names for each in self._find(name, known)))
        self.holders = reduce(np.intersect1d, map(members.covers.row, self.asked))

    def _find(self, name: str, known: dict[str, int]) -> list[int]:
        """A name may be several patterns, as a rule's side or a cluster's description is."""
        for parts in ([name], [f"[{name}]"], [name.lower()], name.split("; "), name.split(", ")):
            if all(part in known for part in parts):
                return [known[part] for part in parts]
        texts = {self.members.text(known[each]): None for each in get_close_matches(name, known, 8)}
        hint = f" Did you mean: {'; '.join(list(texts)[:5])}?" if texts else ""
        raise PgsluiceError(f"{self._job.name} has no concept, relation or frequent pattern {name}.{hint}")

    def history(self) -> Rows:
        """For each period: its start, the graphs that hold all, all graphs, and the share."""
        members, connection = self.members, self._connection
        calendar = calendar_of(connection, self._time_column, members.counted.counter.times)
        bounds = np.append(np.searchsorted(members.times, calendar.firsts), members.graphs)
        counts, graphs = np.diff(np.searchsorted(self.holders, bounds)), np.diff(bounds)
        starts = self._time_column.shown(calendar.start, calendar.start_number)
        return list(zip(starts, counts.tolist(), graphs.tolist(), (counts / graphs).tolist(), strict=True))

    def partners(self) -> Rows:
        """The concepts or fields that most exceed chance among them: text, count, confidence, lift."""
        members, total = self.members, len(self.holders)
        single = members.distinct[members.subjects.lengths[members.distinct] == 1]
        said = members.subjects.take(np.array(self.asked)).values
        single = members.plainest(single[~np.isin(members.subjects.take(single).values, said)])
        covers = members.covers.take(single := members.in_order(single))
        counts = covers.where(np.isin(covers.values, self.holders)).lengths
        expected = total * members.counts[single] / members.graphs
        best = [
            at
            for at in np.argsort(expected - counts, kind="stable")[:_SHOWN]
            if counts[at] > expected[at] + 1
        ]
        return [
            (members.text(single[at]), int(counts[at]), counts[at] / total, counts[at] / expected[at])
            for at in best
        ]

    def examples(self) -> Rows:
        """The newest, and among those the shortest: key, time and text."""
        members, holders = self.members, self.holders
        chosen = holders[np.lexsort((members.graph_sizes[holders], ~members.times[holders]))[:_SHOWN]]
        keys = [self._keys[slot] for slot in members.slots[chosen].tolist()]
        texts = texts_of(self._connection, self._job.name, keys)
        times = self._time_column.shown(*self._time_column.published(members.times[chosen]))
        has_time = self._time_column.type is not None
        return [
            (key, at if has_time else None, texts.get(key, "")) for key, at in zip(keys, times, strict=True)
        ]


def texts_of(
    connection: Connection, job: str, keys: Collection[str], column: str | None = None
) -> dict[str, str]:
    """By key, on one short line: the sentence that a graph gives for itself, or else its text or `column`.

    It needs only what `sluice.jobs` shows, so that a reader needs no right but those to the job's tables.
    """
    source, read_from, named, graph, format, alias, known = connection.execute(_SOURCE, [job]).fetchall()[0]
    if column and column not in known:
        raise UsageError(f"{source} has no column {column!r}; its columns are {', '.join(known)}")

    def in_table(name: str) -> sql.Identifier:
        return sql.Identifier(alias, name) if name in known else sql.Identifier(*name.split(".", 1))

    parts = [in_table(name) for name in ([named] if named in known else map(str.strip, named.split(",")))]
    query = sql.SQL(_TEXTS).format(
        key=parts[0] if len(parts) == 1 else sql.SQL("ROW({})").format(sql.SQL(", ").join(parts)),
        text=in_table(column or graph),
        rows=sql.SQL(read_from),
    )
    # A raw cursor leaves alone any % in the filter.
    rows = psycopg.RawCursor(connection).execute(query, [list(keys)])
    return {key: sentence_of("text" if column else format, text) for key, text in rows if text}


def sentence_of(format: str, graph: str) -> str:
    return shortened(" ".join((sentence_in(format, graph) or graph).split()), _LONGEST)
