"""The four basket kinds."""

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
from pgsluice.kinds.baskets.lines import read_lines, shape_of
from pgsluice.kinds.baskets.query import basket_query
from pgsluice.kinds.baskets.staging import Change, read_whole
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.kinds.baskets.wording import Wording
from pgsluice.kinds.rejections import Rejection, Rejections, identities
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Publication
from pgsluice.shards import parts
from pgsluice.shards.site import JobShards, Site
from pgsluice_miners.baskets.lines import PARTS
from pgsluice_miners.core import Array
from pgsluice_miners.core.packing import Arrays, pack_json, unpack_json
from pgsluice_miners.incremental.candidates import Margins
from pgsluice_miners.incremental.labels import Labels
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.declared import MINING_OPTIONS
from pgsluice_miners.options.maintenance import Maintenance
from pgsluice_miners.options.settings import Scale, Thresholds, TreeOptions
from pgsluice_miners.options.tuning import Choice


class BasketModel(Model):
    built_for = ("shards", *(name for name in MINING_OPTIONS if name not in Thresholds._fields))
    margins: Margins | None = Margins()

    def __init__(self, job: Job, chooses: bool = True, algorithm: str | None = None) -> None:
        """A model that checks another chooses nothing anew, and takes no shortcuts."""
        self.miner = BasketMiner(
            TreeOptions.of(job.kind.name, shape_of(job), algorithm, **job.mining_options),
            self.margins if chooses else None,
        )
        self._attributes, self._labels, self._rejected = Attributes(job), Labels(self.miner), Rejections()
        self._chooses = chooses
        # The last change, for the snapshot's log.
        self._change: Change | None = None
        self._notes: dict[str, Any] = {}

    @property
    def _shards(self) -> JobShards:
        assert isinstance(self.miner.shards, JobShards)
        return self.miner.shards

    def attach(self, site: Site) -> list[int]:
        if not isinstance(self.miner.shards, JobShards):
            self.miner.shards = site.new_shards(self.miner.options)
            return []
        self._shards.site = site
        if lost := self._shards.revive():
            self.miner.lose_shards()
        return lost

    def reload(self, shards: list[int], arrays: Arrays, is_base: bool) -> None:
        if is_base:
            self._shards.visit(parts.load, arrays["parts"], only=shards)
        else:
            Change.unpacked(arrays).stage(self._shards, shards)

    def shard_facts(self) -> list[dict[str, Any]] | None:
        if self._shards.site.job.options.shards is None:
            return None
        pairs = zip(self._shards.holders(), self.miner.shard_sizes, strict=True)
        return [holder | {"baskets": baskets} for holder, baskets in pairs]

    def read(self, source: Source) -> int:
        self._attributes.fit(source)
        rejected: dict[str, Rejection] = {}
        self._notes = {"rejected": rejected, "ranges": self._attributes.fitted}
        if source.changed is None:
            changed = self._read_whole()
        else:
            lines = list(read_lines(source, self._attributes, rejected))
            self._change = Change(source.changed, source.owners, lines)
            changed = self._stage(self._change)
        fixed = source.job.options.fixed_terms or {}
        self.miner.fix_terms({item: Scale.of(*pair) for item, pair in fixed.items()})
        return changed

    def keep_published(self, connection: Connection, set_id: int) -> None:
        if rows := connection.execute(database.queries("findings")["published_terms"], [set_id]).fetchall():
            names, counts, terms, peaks = zip(*rows, strict=True)
            self.miner.keep_terms(
                np.array(names, object), list(map(Scale.of, terms, peaks)), np.array(counts)
            )

    def _read_whole(self) -> int:
        found = self._shards.visit(read_whole, self._attributes)
        self._rejected = Rejections(pair for _, rejected in found for pair in rejected.items())
        return sum(baskets for baskets, _ in found)

    def _stage(self, change: Change) -> int:
        self._attributes.fitted = self._notes["ranges"]
        self._rejected.replace(identities(change.keys) if self._rejected else [], self._notes["rejected"])
        return change.stage(self._shards)

    def checksums(self) -> Array:
        return np.append(self.miner.checksums(), self._rejected.checksums(self.miner.ignored_lines))

    def publish(self, job: Job, publication: Publication) -> Summary:
        miner, given = self.miner, Thresholds.of(job.kind.name, **job.mining_options)
        time_column, miner.whole.choice = TimeColumn(job), job.choice and Choice(*job.choice)
        miner.regraded = 0
        results = miner.mine(given, time_column.window(publication.connection), self.maintenance)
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
            publication,
            miner,
            results,
            self._labels.shown(self.maintenance is Maintenance.DEFERRED),
            time_column,
        )
        self._segments = {}
        if miner.options.shape.has_segments:
            self._segments = segments.publish(job, publication, miner, tables, given, self._chooses)
        ignored = dict(zip(PARTS, miner.tally.ignored.tolist(), strict=True))
        sizes = len(miner), ignored, len(results.patterns), len(results.rules)
        left_out = miner.options.max_basket_size or None, miner.outsize_baskets, miner.return_baskets
        window = time_column.window_columns(miner.window_start, miner.window_moves_at)
        return Summary(*sizes, self._thresholds, miner.whole.choice, miner.unit, *left_out, **window)

    def publish_findings(self, job: Job, publication: Publication) -> str | None:
        miner, tables = self.miner, self._tables
        counted = miner.counted(tables.published.results)
        findings.publish(job, publication, tables, counted, miner.insights(counted))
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
        own = {"ranges": pack_json(self._attributes.fitted)}
        names, sizes = zip(*self._shards.visit(parts.store, self.miner.members.strings()), strict=True)
        own |= {"parts": np.array(list(map(list, names)), np.uint8), "parts_size": np.array(sum(sizes))}
        arrays, notes = self.miner.decisions()
        return arrays | {"notes": pack_json(notes)} | own | self._rejected.save()

    def restore(self, arrays: Arrays) -> None:
        self._shards.visit(parts.load, arrays["parts"])
        self.miner.take_up(arrays, unpack_json(arrays["notes"]))
        self._attributes.fitted = unpack_json(arrays["ranges"])
        self._rejected.restore(arrays)

    def last_change(self) -> Arrays:
        arrays, notes = self.miner.decisions(only_new=True)
        assert self._change
        return self._change.packed() | arrays | {"notes": pack_json(self._notes | notes)}

    def replay(self, arrays: Arrays) -> None:
        self._notes = unpack_json(arrays["notes"])
        self._stage(Change.unpacked(arrays))
        self.miner.take_up(arrays, self._notes)

    def afresh(self, source: Source, algorithm: str | None) -> Self:
        fresh = type(self)(source.job, chooses=False, algorithm=algorithm)
        fresh._attributes = self._attributes
        fresh.attach(self._shards.site)
        fresh._read_whole()
        self.miner.apply()
        fresh.miner.fix_terms(self.miner.terms_in_force())
        return fresh

    def outline(self, connection: Connection, job: Job, depth: int, width: int) -> Outline:
        lifetimes = connection.execute(
            "SELECT pattern, coalesce('since ' || since, 'since ' || since_number, 'whole history') "
            "FROM sluice.patterns WHERE job = %s AND length = 1",
            [job.name],
        )
        self.miner.apply()
        wording = Wording(self.miner, self._labels.shown(), np.flatnonzero(self.miner.tally.items))
        return outline.outline(self.miner, wording, dict(lifetimes.fetchall()), depth, width)
