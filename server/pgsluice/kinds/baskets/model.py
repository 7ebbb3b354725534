"""The four basket kinds."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from psycopg.types.json import Jsonb

from pgsluice import database
from pgsluice.capture.source import Source
from pgsluice.database import Connection
from pgsluice.jobs import Job
from pgsluice.kinds.attributes import Attributes
from pgsluice.kinds.base import Model, Outline, Summary
from pgsluice.kinds.baskets import findings, notice, outline, partners, segments
from pgsluice.kinds.baskets.labels import Labels
from pgsluice.kinds.baskets.lines import read_lines, shape_of
from pgsluice.kinds.baskets.query import basket_query
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.kinds.baskets.wording import Wording
from pgsluice.kinds.rejections import Rejection, Rejections, identities
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Publication
from pgsluice_miners.baskets.lines import PARTS, Lines, pack_lines, unpack_lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.core.packing import Arrays, pack_json, pack_strings, unpack_json, unpack_strings
from pgsluice_miners.incremental.candidates import Margins
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.shard import Limits, Shard
from pgsluice_miners.options.declared import MINING_OPTIONS
from pgsluice_miners.options.settings import Scale, Thresholds, TreeOptions
from pgsluice_miners.options.tuning import Choice


class BasketModel(Model):
    also_built_for = ("fold_items",)
    built_for = tuple(name for name in MINING_OPTIONS if name not in (*Thresholds._fields, "fold_items"))
    margins: Margins | None = Margins()

    def __init__(self, job: Job) -> None:
        self.miner = BasketMiner(
            TreeOptions.of(job.kind.name, shape_of(job), **job.mining_options), self.margins
        )
        if job.choice and job.options.min_support is None and job.options.max_basket_size is None:
            self.miner.limits = Limits(job.options.last_max_basket_size)
        self._attributes, self._labels, self._rejected = Attributes(job), Labels(), Rejections()
        # A model that checks another chooses nothing anew.
        self._chooses = True
        # The last change, for the snapshot's log.
        self._change: Arrays = {}
        self._notes: dict[str, Any] = {}

    def read(self, source: Source) -> int:
        self._attributes.fit(source)
        rejected: dict[str, Rejection] = {}
        labels = self._labels.read_new(source, self.miner)
        self._notes = {"labels": labels, "rejected": rejected, "ranges": self._attributes.fitted}
        lines: Iterable[Lines] = read_lines(source, self._attributes, rejected)
        if source.changed is not None:
            self._change = pack_strings("changed", source.changed) | pack_lines(lines := list(lines))
        changed = self._stage(source.changed, lines)
        fixed = source.job.options.fixed_terms or {}
        self.miner.fix_terms({item: Scale.of(*pair) for item, pair in fixed.items()})
        return changed

    def _stage(self, keys: Strings | None, lines: Iterable[Lines]) -> int:
        (changed,) = self.miner.shards.each(Shard.stage, keys, lines)
        self._labels.add(self._notes["labels"])
        self._attributes.fitted = self._notes.get("ranges", {})
        gone = list(self._rejected) if keys is None or not self._rejected else identities(keys)
        self._rejected.replace(gone, self._notes.get("rejected", {}))
        return changed

    def checksums(self) -> Array:
        return np.append(self.miner.checksums(), self._rejected.checksums(self.miner.ignored_lines))

    def publish(self, job: Job, publication: Publication) -> Summary:
        miner, given = self.miner, Thresholds.of(job.kind.name, **job.mining_options)
        time_column, miner.whole.choice = TimeColumn(job), job.choice and Choice(*job.choice)
        miner.regraded = 0
        results = miner.mine(given, time_column.window(publication.connection))
        self.also_changed = miner.regraded
        self._rejected.require_few(len(miner) + int(miner.tally.left_out.sum()), job.kind.noun)
        self._thresholds, numbering = (
            miner.whole.in_force(given),
            (miner.renumberings, miner.members.respellings),
        )
        if publication.memory.get("numbering") != numbering:
            # Mirrors know rows by the numbers of their members.
            publication.memory.clear()
            publication.memory["numbering"] = numbering
        if publication.memory.get("spellings") != (spellings := miner.members.spellings):
            publication.memory["spellings"] = spellings
            stored = {"id": publication.set_id, "spellings": Jsonb(spellings) if spellings else None}
            publication.connection.execute(database.queries("runs")["set_spellings"], stored)
        self._rejected.publish(publication)
        tables = self._tables = BasketTables(
            publication, miner, results, self._labels.shown(miner), time_column
        )
        self._segments = {}
        if miner.options.shape.has_segments:
            self._segments = segments.publish(job, publication, miner, tables, given, self._chooses)
        ignored = dict(zip(PARTS, miner.tally.ignored.tolist(), strict=True))
        sizes = len(miner), ignored, len(results.patterns), len(results.rules)
        limits = miner.limits.size, miner.outsize_baskets
        window = time_column.window_columns(miner.limits.start, miner.window_moves_at)
        return Summary(
            *sizes,
            self._thresholds,
            miner.whole.choice,
            tables.published.clock,
            miner.unit,
            *limits,
            **window,
        )

    def publish_findings(self, job: Job, publication: Publication) -> str | None:
        miner, tables = self.miner, self._tables
        counted = miner.counted(tables.published.results)
        findings.publish(job, publication, tables, counted, self._thresholds)
        if miner.options.shape.has_segments:
            findings.publish_differences(
                publication, tables, counted, miner.differences(counted, self._segments)
            )
        said = notice.notice(publication.connection, job, miner, counted.counts, self._thresholds)
        partners.publish(publication, miner)
        return said

    def basket_query(self, source: Source) -> str:
        return basket_query(source, self._attributes)

    def save(self) -> Arrays:
        own = {"labels": pack_json(self._labels.by_item), "ranges": pack_json(self._attributes.fitted)}
        return self.miner.save() | own | self._rejected.save()

    def restore(self, arrays: Arrays) -> None:
        self.miner.restore(arrays)
        self._labels.add(unpack_json(arrays["labels"]))
        self._attributes.fitted = unpack_json(arrays["ranges"]) if "ranges" in arrays else {}
        self._rejected.restore(arrays)

    def last_change(self) -> Arrays:
        arrays, notes = self.miner.decisions(only_new=True)
        return self._change | arrays | {"notes": pack_json(self._notes | notes)}

    def replay(self, arrays: Arrays) -> None:
        self._notes = unpack_json(arrays["notes"])
        self._stage(unpack_strings("changed", arrays), unpack_lines(arrays))
        self.miner.take_up(arrays, self._notes)

    def afresh(self, source: Source) -> Self:
        fresh = type(self)(source.job)
        fresh.miner, fresh._chooses = BasketMiner(fresh.miner.options, margins=None), False
        fresh._notes = {"labels": self._labels.by_item, "rejected": {}, "ranges": self._attributes.fitted}
        fresh._stage(None, read_lines(source, self._attributes, fresh._notes["rejected"]))
        self.miner.settle()
        fresh.miner.fix_terms(self.miner.terms_in_force())
        return fresh

    def outline(self, connection: Connection, job: Job, depth: int, width: int) -> Outline:
        lifetimes = connection.execute(
            "SELECT pattern, coalesce('since ' || since, 'since ' || since_number, 'whole history') "
            "FROM sluice.patterns WHERE job = %s AND length = 1",
            [job.name],
        )
        self.miner.settle()
        wording = Wording(self.miner, self._labels.shown(self.miner))
        return outline.outline(self.miner, wording, dict(lifetimes.fetchall()), depth, width)
