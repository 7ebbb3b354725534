"""The kind `graph`."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from pgsluice.capture.source import LONGEST, Source
from pgsluice.database import Connection
from pgsluice.formats import GraphError, read_graph
from pgsluice.formats.limits import MAX_CHARACTERS
from pgsluice.jobs import Job
from pgsluice.kinds.base import Model, Outline, Summary
from pgsluice.kinds.graphs import outline
from pgsluice.kinds.graphs.tables import set_tables
from pgsluice.kinds.rejections import (
    NO_KEY,
    Rejection,
    Rejections,
    first_fault,
    identities,
    no_text,
    too_long,
)
from pgsluice.publishing import Publication
from pgsluice_miners.core import Array
from pgsluice_miners.core.packing import Arrays, pack_json, unpack_json
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.tuning import Choice

_FEW_GRAPHS = 5
_REPEATED = "the key is repeated: a graph job needs one row for each value of basket_column"


class Row(NamedTuple):
    identity: str
    key: str  # as text
    graph: Graph | None  # None if the row is ignored or rejected
    error: str | None = None  # why it is rejected


def _read_rows(source: Source) -> Iterator[Row]:
    job, key = source.job, source.key_text
    # One character past the limit is enough to refuse a graph.
    graph = f"pg_catalog.left({job.columns('graph')[0].sql}::text, {MAX_CHARACTERS + 1})"
    unreadable = no_text(source, "graph_column", graph)
    selected = [
        f"sluice_internal.excerpt({key}, {LONGEST})",
        f"CASE WHEN {unreadable.test} THEN '?' ELSE {graph} END",
        first_fault([too_long("basket_column", key), no_text(source, "basket_column", key), unreadable]),
    ]
    for keys, *columns in source.read_wide(selected, MAX_CHARACTERS):
        for identity, name, text, error in zip(identities(keys), *(c.texts() for c in columns), strict=True):
            if identity == NO_KEY or text is None or not text.strip():
                yield Row(identity, "", None)
                continue
            try:
                read = None if error else read_graph(job.options.graph_format, text)
            except GraphError as problem:
                read, error = None, f"the graph can't be read: {problem}"
            yield Row(identity, name, read if read and read.concepts else None, error)


def _read_hierarchy(source: Source) -> list[tuple[str, str]]:
    if (table := source.job.options.hierarchy) is None:
        return []
    query = f"SELECT child::text, parent::text FROM {table} WHERE child IS NOT NULL AND parent IS NOT NULL"
    return source.connection.execute(query).fetchall()


class GraphModel(Model):
    built_for = ("graph_format",)

    def __init__(self, job: Job) -> None:
        self._miner = GraphMiner()
        # By identity: the key of each graph, and how many rows are ignored.
        self._keys: dict[str, str] = {}
        self._ignored: dict[str, int] = {}
        self._rejected = Rejections()
        # The last change, and the keys that it touched; None after the whole source was read.
        self._change: tuple[list[str], list[Row]] = ([], [])
        self._touched: list[str] | None = None
        # Each `apply` copies the miner's arrays, so replayed changes wait to go in together.
        self._replayed: list[tuple[str, Graph | None]] = []
        self._logged = 0

    def read(self, source: Source) -> int:
        if source.changed is None:
            self._miner = GraphMiner(_read_hierarchy(source))
            self._keys, self._ignored, self._rejected, self._touched = {}, {}, Rejections(), None
            self._miner.apply(self._note([], _read_rows(source)))
            return len(self._miner)
        self._change = identities(source.changed), list(_read_rows(source))
        changes = list(self._note(*self._change))
        self._touched = sorted({key for key, _ in changes})
        self._miner.apply(self._replayed)
        self._replayed = []
        self._miner.apply(changes)
        return sum(identity != NO_KEY for identity in self._change[0])

    def _note(self, changed: list[str], rows: Iterable[Row]) -> Iterator[tuple[str, Graph | None]]:
        """Put these rows in place of all with the identities `changed`. Yields what the miner must do."""
        self._logged += len(changed)
        self._rejected.replace(changed, {})
        for identity in changed:
            self._ignored.pop(identity, None)
            if identity in self._keys:
                yield self._keys.pop(identity), None
        for identity, key, graph, error in rows:
            if graph is None and error is None:
                self._ignored[identity] = self._ignored.get(identity, 0) + 1
            elif identity in self._keys:
                first = self._keys.pop(identity)
                self._rejected[identity] = Rejection(min(key, first), _REPEATED)
                yield first, None
            elif identity in self._rejected:
                self._rejected[identity] = Rejection(min(key, self._rejected[identity].key), _REPEATED)
            elif error:
                self._rejected[identity] = Rejection(key, error)
            else:
                self._keys[identity] = key
                yield key, graph

    def checksums(self) -> Array:
        return np.append(self._miner.checksums(), self._rejected.checksums(sum(self._ignored.values())))

    def publish(self, job: Job, publication: Publication) -> Summary:
        miner, minings = self._miner, self._miner.whole_minings
        self._rejected.require_few(len(miner), job.kind.noun)
        self._rejected.publish(publication)
        given, miner.choice = (
            Thresholds.of(job.kind.name, **job.mining_options),
            job.choice and Choice(*job.choice),
        )
        found = miner.mine(given)
        # A log gives back graphs but not patterns. Every process that loads it would mine them again.
        self.needs_base = miner.whole_minings > minings or self._logged > 1000 + len(miner) // 20
        set_tables(publication, found, miner, self._touched)
        self._largest = found.clusters[0].size if found.clusters else 0
        keyless = self._ignored.get(NO_KEY, 0)
        ignored = {"basket": keyless, "graph": sum(self._ignored.values()) - keyless}
        sizes = len(miner), ignored, len(found.patterns), len(found.rules)
        self._summary = Summary(*sizes, miner.in_force(given), miner.choice, clock=len(miner))
        return self._summary

    def publish_findings(self, job: Job, publication: Publication) -> str | None:
        """Graph rules have no expected count, so there is nothing to test."""
        summary = self._summary
        if not summary.baskets:
            rows = sum(summary.ignored.values())
            return f"The source has no graphs{f' ({rows:,} rows have no key or no concept)' if rows else ''}."
        if not summary.patterns:
            return (
                "No concept is in enough graphs: lower min_support or min_count, or add a hierarchy of types."
            )
        if not summary.rules and job.options.max_consequent:
            return "The patterns give no rule: lower min_support or min_confidence."
        if self._largest < _FEW_GRAPHS:
            return f"Every pattern rests on fewer than {_FEW_GRAPHS} graphs."
        return None

    def save(self) -> Arrays:
        self._logged = 0
        return self._miner.save() | {"rows": pack_json([self._keys, self._ignored])} | self._rejected.save()

    def restore(self, arrays: Arrays) -> None:
        self._miner = GraphMiner.load(arrays)
        self._keys, self._ignored = unpack_json(arrays["rows"])
        self._rejected.restore(arrays)

    def last_change(self) -> Arrays:
        return {"change": pack_json(self._change)}

    def replay(self, arrays: Arrays) -> None:
        changed, rows, *_ = unpack_json(arrays["change"])
        typed = (
            Row(identity, key, graph and Graph(*([tuple(part) for part in parts] for parts in graph)), *error)
            for identity, key, graph, *error in rows
        )
        self._replayed += self._note(changed, typed)

    def afresh(self, source: Source) -> Self:
        fresh = type(self)(source.job)
        fresh.read(source)
        fresh._miner.margin = Fraction(0)
        return fresh

    def outline(self, connection: Connection, job: Job, depth: int, width: int) -> Outline:
        return outline.outline(connection, job, len(self._keys), depth, width)
