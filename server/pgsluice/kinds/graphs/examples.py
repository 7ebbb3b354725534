"""The graphs that some patterns cover, as `pgsluice explain` shows them."""

import io
from contextlib import suppress
from difflib import get_close_matches
from functools import reduce
from typing import Any

import numpy as np
from psycopg.rows import dict_row

from pgsluice.capture.source import Source, literal
from pgsluice.database import Connection, queries
from pgsluice.errors import PgsluiceError
from pgsluice.formats.files import split_graphs
from pgsluice.jobs import Job
from pgsluice.kinds.base import Model
from pgsluice.kinds.calendar import calendar_of
from pgsluice.kinds.graphs.model import GraphModel
from pgsluice.kinds.times import TimeColumn
from pgsluice_miners.graphs.sides import shortened
from pgsluice_miners.options.settings import Thresholds

_SHOWN, _LONGEST = 5, 300
# Enough of a graph to reach its sentence.
_READ = 100_000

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
        self.members, self._source, self._time_column = members, Source(connection, job), TimeColumn(job)
        every = members.distinct.tolist()
        known = {
            members.concept(m)[0]: m for m in every if not members.lengths[m] and not members.concept(m)[1]
        }
        for spell in (members.identity, members.text):
            known |= {spell(member): member for member in every}
        self.asked = list(dict.fromkeys(each for name in names for each in self._find(name, known)))
        self.holders = reduce(np.intersect1d, map(members.covers.row, self.asked))

    def _find(self, name: str, known: dict[str, int]) -> list[int]:
        """A name may be several patterns, as a rule's side or a cluster's description is."""
        for parts in ([name], [f"[{name}]"], [name.lower()], name.split("; "), name.split(", ")):
            if all(part in known for part in parts):
                return [known[part] for part in parts]
        texts = {self.members.text(known[each]): None for each in get_close_matches(name, known, 8)}
        hint = f" Did you mean: {'; '.join(list(texts)[:5])}?" if texts else ""
        raise PgsluiceError(
            f"{self._source.job.name} has no concept, relation or frequent pattern {name}.{hint}"
        )

    def history(self) -> Rows:
        """For each period: its start, the graphs that hold all, all graphs, and the share."""
        members, connection = self.members, self._source.connection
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
        members, source, holders = self.members, self._source, self.holders
        chosen = holders[np.lexsort((members.graph_sizes[holders], ~members.times[holders]))[:_SHOWN]]
        keys = [self._keys[slot] for slot in members.slots[chosen].tolist()]
        graph = f"pg_catalog.left({source.job.columns('graph')[0].sql}::text, {_READ})"
        wanted = f"{source.key_text} = ANY ({literal(keys)}::text[])"
        texts = dict(source.select(f"SELECT {source.key_text}, {graph} FROM {source.rows()} WHERE {wanted}"))
        times = self._time_column.shown(*self._time_column.published(members.times[chosen]))
        return [
            (
                key,
                time if self._time_column.type else None,
                sentence_of(source.job.options.graph_format, texts.get(key) or ""),
            )
            for key, time in zip(keys, times, strict=True)
        ]


def sentence_of(format: str, graph: str) -> str:
    """The sentence that a graph gives for itself, or else its own text, on one short line."""
    if format in ("penman", "conllu"):
        with suppress(PgsluiceError):
            graph = " ".join(text for _, text in split_graphs(format, io.StringIO(graph)) if text) or graph
    return shortened(" ".join(graph.split()), _LONGEST)
