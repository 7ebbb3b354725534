"""The four basket kinds."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from pgsluice import database
from pgsluice.capture.source import Source
from pgsluice.jobs import Job
from pgsluice.kinds.attributes import Attributes
from pgsluice.kinds.base import Entry, Model, Outline, Refreshed, Summary
from pgsluice.kinds.baskets import outline
from pgsluice.kinds.baskets.findings import set_findings
from pgsluice.kinds.baskets.lines import look_up, read_lines, shape_of
from pgsluice.kinds.baskets.query import basket_query, customer_query
from pgsluice.kinds.baskets.segments import Segments
from pgsluice.kinds.baskets.staging import Change, read_whole
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.kinds.baskets.wording import Wording
from pgsluice.kinds.rejections import Rejection, Rejections, identities
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Publisher
from pgsluice.shards import parts
from pgsluice.shards.context import JobShards, RunContext
from pgsluice_miners.baskets.lines import PARTS
from pgsluice_miners.core import Array
from pgsluice_miners.core.packing import pack_json, unpack_json
from pgsluice_miners.incremental.availability import Availability
from pgsluice_miners.incremental.candidates import Margins
from pgsluice_miners.incremental.labels import Labels
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.maintenance import Maintenance
from pgsluice_miners.options.settings import MinerOptions, Scale, Thresholds
from pgsluice_miners.options.tuning import Choice


class BasketModel(Model):
    margins: Margins | None = Margins()

    @classmethod
    def built_for(cls, job: Job) -> list[object]:
        shaping = (pair for pair in job.mining_options.items() if pair[0] not in Thresholds._fields)
        return [job.options.shards, *shaping]

    def __init__(self, context: RunContext, checked: Self | None = None) -> None:
        job, self._checked = context.job, checked
        options = MinerOptions.of(job.kind.name, shape_of(job), context.algorithm, **job.mining_options)
        self._shards = (context.new_shards or JobShards)(context, options)
        self.miner = BasketMiner(options, None if checked else self.margins, self._shards)
        self._attributes: Attributes = checked._attributes if checked else Attributes(job)
        self._labels, self._rejected = Labels(self.miner), Rejections()
        self._availability = Availability(self.miner)
        self._tables: BasketTables | None = None
        self._query: str | None = None
        # Columns of the result set that the last reading of the whole source has yet to publish.
        self._read_with: dict[str, Any] = {}
        # The last change, for the snapshot's log.
        self._change: Change | None = None
        self._notes: dict[str, Any] = {}

    def load(self, context: RunContext, new: Iterable[Entry], old: Iterable[Entry]) -> None:
        self._shards.context = context
        if lost := self._shards.revive():
            self.miner.lose_shards()
            for is_base, arrays in old:
                if is_base:
                    self._shards.visit(parts.load, arrays["parts"], only=lost)
                else:
                    Change.unpacked(arrays).stage(self._shards, lost)
        for is_base, arrays in new:
            self._notes = unpack_json(arrays["notes"])
            if is_base:
                self._shards.visit(parts.load, arrays["parts"])
                self._rejected.restore(arrays)
            else:
                self._stage(Change.unpacked(arrays))
            self._attributes.fitted = self._notes["ranges"]
            self.miner.take_up(arrays, self._notes)

    def apply(self, source: Source, keep_terms: bool = False) -> int:
        query = database.queries("findings")["published_terms"]
        if keep_terms and (rows := source.connection.execute(query, [source.job.id]).fetchall()):
            names, counts, terms, peaks = zip(*rows, strict=True)
            self.miner.keep_terms(
                np.array(names, object), list(map(Scale.of, terms, peaks)), np.array(counts)
            )
        if not self._checked:
            self._attributes.fit(source)
        if source.changed is None:
            found = self._shards.visit(read_whole, self._attributes)
            self._rejected = Rejections(pair for _, rejected in found for pair in rejected.items())
            changed, self._query = (
                sum(baskets for baskets, _ in found),
                basket_query(source, self._attributes),
            )
            self._read_with = {"customer_query": customer_query(source, self._attributes)}
        else:
            rejected: dict[str, Rejection] = {}
            lines = list(read_lines(source, self._attributes, rejected))
            self._notes, self._change = {"rejected": rejected}, Change(source.changed, source.owners, lines)
            changed = self._stage(self._change)
            self._labels.looked_up.forget(source.stale.get("label", []))
            self._availability.looked_up.forget(source.stale.get("available", []))
        if self._checked:
            self._checked.miner.apply()
            self.miner.fix_terms(self._checked.miner.terms_in_force())
        else:
            fixed = source.job.options.fixed_terms or {}
            self.miner.fix_terms({item: Scale.of(*pair) for item, pair in fixed.items()})
        return changed

    def _stage(self, change: Change) -> int:
        self._rejected.replace(identities(change.keys) if self._rejected else [], self._notes["rejected"])
        return change.stage(self._shards)

    def results(self, publisher: Publisher, maintenance: Maintenance) -> Refreshed:
        miner, job = self.miner, self._shards.context.job
        given, time_column = Thresholds.of(job.kind.name, **job.mining_options), TimeColumn(job)
        miner.whole.choice, miner.regraded = job.choice and Choice(*job.choice), 0
        sizes = miner.update(given, time_column.window(publisher.connection), maintenance)
        self._rejected.require_few(len(miner) + int(miner.tally.left_out.sum()), job.kind.noun)
        self._thresholds, has_segments = miner.whole.in_force(given), miner.options.shape.has_segments
        if not (self._tables and self._tables.serves(publisher)):
            # Another process may have taken the changes to what is looked up, and no snapshot tells of those.
            self._labels.looked_up.forget()
            self._availability.looked_up.forget()
            self._tables = BasketTables(publisher, miner, time_column)
            self._segments = has_segments and Segments(job, publisher, miner, self._tables, not self._checked)
        self._rejected.publish(publisher)
        is_hurried = maintenance is Maintenance.DEFERRED
        available = self._availability.decide(is_hurried, look_up(publisher.connection, job, "available"))
        self._tables.set_items(publisher, self._shown_labels(is_hurried), available)
        if self._read_with:
            publisher.note(self._read_with)
            self._read_with = {}
        self._tables.set_results(publisher, miner.whole)
        if self._segments:
            self._segments.set(job, publisher, given, sizes)

        ignored = dict(zip(PARTS, miner.tally.ignored.tolist(), strict=True))
        totals = len(miner), ignored, len(sizes.patterns), len(sizes.rules)
        left_out = miner.options.max_basket_size or None, miner.outsize_baskets, miner.return_baskets
        window = time_column.window_columns(miner.window_start, miner.window_moves_at)
        summary = Summary(*totals, self._thresholds, miner.whole.choice, miner.unit, *left_out, **window)
        held = zip(self._shards.holders(), miner.shard_sizes, strict=True) if job.options.shards else ()
        shard_facts = [holder | {"baskets": baskets} for holder, baskets in held]
        return Refreshed(summary, miner.regraded, self._query, shard_facts or None)

    def _shown_labels(self, is_hurried: bool = False) -> Array:
        context = self._shards.context
        return self._labels.shown(is_hurried, look_up(context.connection, context.job, "label"))

    def dump(self, as_base: bool) -> Entry:
        arrays, notes = self.miner.decisions(only_new=not as_base)
        if as_base:
            names, sizes = zip(*self._shards.visit(parts.store, self.miner.members.strings()), strict=True)
            arrays |= {
                "parts": np.array(list(map(list, names)), np.uint8),
                "parts_size": np.array(sum(sizes)),
            }
            arrays |= self._rejected.save()
        else:
            assert self._change
            arrays, notes = arrays | self._change.packed(), self._notes | notes
        return Entry(as_base, arrays | {"notes": pack_json(notes | {"ranges": self._attributes.fitted})})

    def findings(self, publisher: Publisher) -> str | None:
        assert self._tables
        job, available = self._shards.context.job, self._availability.by_member
        return set_findings(job, publisher, self.miner, self._tables, self._thresholds, available)

    def checksums(self) -> Array:
        return np.append(self.miner.checksums(), self._rejected.checksums(self.miner.ignored_lines))

    def outline(self, depth: int, width: int) -> Outline:
        lifetimes = self._shards.context.connection.execute(
            "SELECT pattern, coalesce('since ' || since, 'since ' || since_number, 'whole history') "
            "FROM sluice.patterns WHERE job = %s AND length = 1",
            [self._shards.context.job.name],
        )
        self.miner.apply()
        wording = Wording(self.miner, self._shown_labels())
        return outline.outline(self.miner, wording, dict(lifetimes.fetchall()), depth, width)
