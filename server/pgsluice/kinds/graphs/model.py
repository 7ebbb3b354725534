"""The kind `graph`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Self

import numpy as np

from pgsluice.capture.source import Source
from pgsluice.database import queries, value
from pgsluice.formats import content_words
from pgsluice.jobs import Job
from pgsluice.kinds.attributes import Attributes
from pgsluice.kinds.base import Entry, Model, Outline, Refreshed, Summary
from pgsluice.kinds.findings import Findings
from pgsluice.kinds.graphs import outline
from pgsluice.kinds.graphs.dialects import dialect_of
from pgsluice.kinds.graphs.findings import set_findings
from pgsluice.kinds.graphs.items import GraphItems
from pgsluice.kinds.graphs.notice import notice
from pgsluice.kinds.graphs.parses import as_graph, parser_of
from pgsluice.kinds.graphs.rows import Row, read_hierarchy, read_rows
from pgsluice.kinds.graphs.tables import set_tables
from pgsluice.kinds.graphs.themes import Texts, Themes
from pgsluice.kinds.graphs.vectors import embedding_notice
from pgsluice.kinds.rejections import NO_KEY, Rejection, Rejections, identities
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Publisher
from pgsluice.shards.context import RunContext
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.core.packing import pack_json, unpack_json
from pgsluice_miners.counts.results import ALWAYS, NEVER, Window
from pgsluice_miners.graphs.counter import cover_counts
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.graphs.noise import noisy_fields
from pgsluice_miners.options.maintenance import Maintenance
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.tuning import Choice, smallest_group

_SQL = queries("graphs")
_REPEATED = "the key is repeated: a graph job needs one row for each value of basket_column"


class GraphModel(Model):
    @classmethod
    def built_for(cls, job: Job) -> list[object]:
        own = job.options
        tool = parser_of(job) if own.graph_format == "text" else own.content_words and content_words.VERSION
        return [own.graph_format, own.ignore_fields, tool]

    def __init__(self, context: RunContext, checked: Self | None = None) -> None:
        self._context, self._is_check = context, checked is not None
        self._attributes: Attributes = checked._attributes if checked else Attributes(context.job)
        self._miner, self._items = GraphMiner(), GraphItems()
        self._themes = Themes() if context.job.options.graph_format == "text" else None
        self._has_documents = context.job.options.graph_format == "document"
        # By identity: the key of each graph, and how many rows are ignored; and of those, for their time.
        self._keys: dict[str, str] = {}
        self._ignored: dict[str, int] = {}
        self._timeless: Counter[str] = Counter()
        self._rejected = Rejections()
        # The last change, and the keys that it touched; None after the whole source was read.
        self._change: tuple[list[str], list[Row]] = ([], [])
        self._touched: list[str] | None = None
        # Each `apply` copies the miner's arrays, so replayed changes wait to go in together.
        self._replayed: list[tuple[str, Graph | None]] = []
        self._logged, self._replayed_start = 0, ALWAYS

    def load(self, context: RunContext, new: Iterable[Entry], old: Iterable[Entry]) -> None:
        self._context = context
        for is_base, arrays in new:
            self._replayed_start, self._attributes.fitted = unpack_json(arrays["notes"])
            if self._themes:
                self._themes.load(arrays, is_base)
            if is_base:
                self._miner = GraphMiner.load(arrays)
                self._keys, self._ignored, timeless = unpack_json(arrays["rows"])
                self._timeless = Counter(timeless)
                self._rejected.restore(arrays)
            else:
                changed, rows = unpack_json(arrays["change"])
                typed = (
                    Row(identity, key, graph and as_graph(graph), *rest)
                    for identity, key, graph, *rest in rows
                )
                self._replayed += self._note(changed, typed)

    def apply(self, source: Source, keep_terms: bool = False) -> int:
        if not self._is_check:
            self._attributes.fit(source)
        if source.changed is None:
            return self._read_all(source)
        self._change = identities(source.changed), list(read_rows(source, self._attributes))
        changes = list(self._note(*self._change))
        self._touched = sorted({key for key, _ in changes})
        self._catch_up()
        self._miner.apply(changes)
        return sum(identity != NO_KEY for identity in self._change[0])

    def _catch_up(self) -> None:
        """Bring the miner to where the last run left it."""
        self._miner.apply(self._replayed)
        self._miner.keep_from(self._replayed_start)
        self._replayed = []

    def members(self, thresholds: Thresholds) -> tuple[Members, list[str]]:
        """The last run's patterns and themes, and every concept and relation. Also the key in each slot."""
        self._catch_up()
        self._miner.has_documents = self._has_documents
        found, connection = self._miner.mine(thresholds), self._context.connection
        texts = Texts.stored(connection, value(connection, _SQL["result_set"], [self._context.job.id]))
        return self._miner.members(found, 1, texts.by_slot(self._miner)[0]), self._miner.keys

    def _read_all(self, source: Source) -> int:
        self._miner = GraphMiner(read_hierarchy(source))
        self._miner.apply(self._note([], read_rows(source, self._attributes)))
        if self._is_check:
            self._miner.margin = Fraction(0)
        return len(self._miner)

    def _note(self, changed: list[str], rows: Iterable[Row]) -> Iterator[tuple[str, Graph | None]]:
        """Put these rows in place of all with the identities `changed`. Yields what the miner must do."""
        self._logged += len(changed)
        self._rejected.replace(changed, {})
        for identity in changed:
            self._ignored.pop(identity, None)
            self._timeless.pop(identity, None)
            if identity in self._keys:
                yield self._keys.pop(identity), None
        for identity, key, graph, error, lacks in rows:
            if graph is None and error is None:
                self._ignored[identity] = self._ignored.get(identity, 0) + 1
                self._timeless.update([identity] if lacks == "time" else [])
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
        # A rebuild may cut numbers into other ranges.
        numbers = tuple(f"{column.name}=" for column in self._attributes.numbers)
        return np.append(
            self._miner.checksums(numbers), self._rejected.checksums(sum(self._ignored.values()))
        )

    def results(self, publisher: Publisher, maintenance: Maintenance) -> Refreshed:
        job, miner, minings = self._context.job, self._miner, self._miner.whole_minings
        self._rejected.require_few(len(self._keys), job.kind.noun)
        time_column, miner.has_documents = TimeColumn(job), self._has_documents
        moves_at = self._keep_window(time_column.window(publisher.connection))
        given, miner.choice = (
            Thresholds.of(job.kind.name, **job.mining_options),
            job.choice and Choice(*job.choice),
        )
        found = self._found = miner.mine(given)
        # A log gives back graphs but not patterns. Every process that loads it would mine them again.
        self._needs_base = miner.whole_minings > minings or self._logged > 1000 + len(miner) // 20
        # A rarer concept tells of single rows, unless the user's thresholds make it a pattern.
        least = min(smallest_group(len(miner)), miner.in_force(given).minimum().of(len(miner)))
        self._items.set(publisher, miner.contents(), least)
        self._rejected.publish(publisher)
        self._set_themes(publisher)
        self._published = set_tables(publisher, found, miner, self._touched)
        ignored = {"basket": self._ignored.get(NO_KEY, 0), "time": self._timeless.total()}
        ignored["graph"] = sum(self._ignored.values()) - sum(ignored.values())
        sizes = len(miner), ignored, len(found.patterns), len(found.rules)
        window = time_column.window_columns(miner.start, moves_at)
        self._summary = Summary(*sizes, miner.in_force(given), miner.choice, **window)
        return Refreshed(self._summary)

    def _set_themes(self, publisher: Publisher) -> None:
        job, connection, set_id = self._context.job, publisher.connection, publisher.set_id
        if self._themes is None:
            if self._touched is None:
                publisher.clear("theme_member", "theme")
            return
        asked = job.options.theme_count, job.options.keep_names
        last = connection.execute(_SQL["text_options"], [set_id]).fetchone()
        if last != asked:
            connection.execute(_SQL["note_text_options"], [set_id, *asked])
        count, kept_names = last or asked
        if kept_names and not job.options.keep_names:
            connection.execute(_SQL["forget_news"], {"set": set_id, "job": job.name})
        self._themes.set(publisher, self._miner, job.options.theme_count, count != job.options.theme_count)

    def _keep_window(self, window: Window | None) -> int:
        """Returns the first time that is still in the future."""
        start, moves_at = ALWAYS, NEVER
        if window:
            times = self._miner.times
            past, moves_at = times[times <= window.now], int(times[times > window.now].min(initial=NEVER))
            start = window.start_for(int(past.max())) if len(past) else ALWAYS
        moved, self._replayed_start = self._miner.keep_from(start), start
        if self._touched is not None:
            self._touched = sorted({*self._touched, *moved})
        return moves_at

    def findings(self, publisher: Publisher) -> str | None:
        job, miner, found = self._context.job, self._miner, self._found
        if job.options.graph_format == "text" and self._touched is None:
            asked = {"set": publisher.set_id, "keep_names": job.options.keep_names}
            publisher.connection.execute(_SQL["forget_names"], asked)
        noise = noisy_fields(miner.contents()) if miner.has_documents else {}
        if len(miner):
            themes, arrivals = self._themes.texts.by_slot(miner) if self._themes else (None, None)
            rare_from = smallest_group(len(miner)) if self._themes or TimeColumn(job).type else None
            members = miner.members(found, rare_from, themes)
            thresholds, dialect = self._summary.thresholds, dialect_of(job, noise)
            set_findings(job, publisher, members, found, self._published, thresholds, dialect, arrivals)
        else:
            nothing = cover_counts(Ragged.of_lists([]), *np.zeros((2, 0), np.int64))
            Findings(job, publisher, nothing, self._summary.thresholds, dict).set()
        notices = [notice(job, self._summary, found.clusters[0].size if found.clusters else 0, noise)]
        if self._themes:
            notices.append(embedding_notice(publisher.connection, publisher.set_id))
        return " ".join(filter(None, notices)) or None

    def dump(self, as_base: bool) -> Entry:
        notes = {"notes": pack_json([self._miner.start, self._attributes.fitted])}
        if self._themes:
            notes |= self._themes.dump(as_base or self._needs_base)
        if not (as_base or self._needs_base):
            return Entry(False, notes | {"change": pack_json(self._change)})
        self._logged, rows = 0, pack_json([self._keys, self._ignored, self._timeless])
        return Entry(True, self._miner.save() | notes | {"rows": rows} | self._rejected.save())

    def outline(self, depth: int, width: int) -> Outline:
        return outline.outline(
            self._context.connection, self._context.job.name, len(self._keys), depth, width
        )
