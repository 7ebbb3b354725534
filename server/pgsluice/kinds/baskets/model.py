"""The four basket kinds."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from pgsluice.capture.source import Source
from pgsluice.database import Connection
from pgsluice.jobs import Job
from pgsluice.kinds.base import Model, Outline, Summary
from pgsluice.kinds.baskets import findings, notice, outline, partners
from pgsluice.kinds.baskets.labels import Labels
from pgsluice.kinds.baskets.lines import TimeColumn, read_lines
from pgsluice.kinds.baskets.query import basket_query
from pgsluice.kinds.baskets.tables import BasketTables, Wording
from pgsluice.kinds.rejections import Rejection, Rejections, identities
from pgsluice.publishing import Publication
from pgsluice_miners.baskets.lines import PARTS, Lines, pack_lines, unpack_lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.core.packing import Arrays, pack_json, pack_strings, unpack_json, unpack_strings
from pgsluice_miners.findings import PatternCounts
from pgsluice_miners.incremental.candidates import Margins
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.declared import MINING_OPTIONS
from pgsluice_miners.options.settings import Scale, Thresholds, TreeOptions
from pgsluice_miners.options.tuning import Choice


class BasketModel(Model):
    built_for = tuple(name for name in MINING_OPTIONS if name not in Thresholds._fields)
    margins: Margins | None = Margins()

    def __init__(self, job: Job) -> None:
        self.miner = BasketMiner(TreeOptions.of(job.kind.name, **job.mining_options), self.margins)
        if job.choice and job.options.min_support is None and job.options.max_basket_size is None:
            self.miner.max_basket_size = job.options.last_max_basket_size
        self._time_column, self._labels, self._rejected = TimeColumn(job), Labels(), Rejections()
        # The last change, for the snapshot's log.
        self._change: Arrays = {}
        self._notes: dict[str, Any] = {}

    def read(self, source: Source) -> int:
        rejected: dict[str, Rejection] = {}
        labels = self._labels.read_new(source, self.miner)
        self._notes = {"labels": labels, "fixed": source.job.options.fixed_terms or {}, "rejected": rejected}
        if source.changed is None:
            self._rejected.clear()
            return self._replace(self.miner.reader.keys.strings(), read_lines(source, rejected))
        lines = list(read_lines(source, rejected))
        self._change = pack_strings("changed", source.changed) | pack_lines(lines)
        return self._replace(source.changed, lines)

    def _replace(self, keys: Strings, lines: Iterable[Lines]) -> int:
        self._labels.add(self._notes["labels"])
        fixed = {item: Scale.of(*pair) for item, pair in self._notes["fixed"].items()}
        changed = self.miner.replace(keys, lines, fixed)
        self._rejected.replace(identities(keys) if self._rejected else [], self._notes.get("rejected", {}))
        return changed

    def checksums(self) -> Array:
        return np.append(self.miner.checksums(), self._rejected.checksums(self.miner.reader.ignored_lines))

    def publish(self, job: Job, publication: Publication) -> Summary:
        miner, given = self.miner, Thresholds.of(job.kind.name, **job.mining_options)
        self._rejected.require_few(len(miner) + miner.outsize.count, job.kind.noun)
        miner.choice = job.choice and Choice(*job.choice)
        results = miner.mine(given)
        self._thresholds = miner.in_force(given)
        if publication.memory.get("renumberings") != miner.renumberings:
            # Mirrors know rows by the numbers of their members.
            publication.memory.clear()
            publication.memory["renumberings"] = miner.renumberings
        self._rejected.publish(publication)
        self._tables = BasketTables(publication, miner, results, self._labels.shown(miner), self._time_column)
        ignored = dict(zip(PARTS, miner.reader.ignored_for.tolist(), strict=True))
        sizes = len(miner), ignored, len(results.patterns), len(results.rules)
        limit = miner.max_basket_size, miner.outsize.count
        return Summary(*sizes, self._thresholds, miner.choice, self._tables.clock, miner.unit, *limit)

    def publish_findings(self, job: Job, publication: Publication) -> str | None:
        miner, results = self.miner, self._tables.results
        counts = PatternCounts(results, miner.counter(results, with_items=True))
        findings.publish(job, publication, miner, self._tables, counts, self._thresholds)
        partners.publish(publication, miner, self._tables)
        return notice.notice(publication.connection, job, miner, counts, self._thresholds)

    def basket_query(self, source: Source) -> str:
        return basket_query(source)

    def save(self) -> Arrays:
        return self.miner.save() | {"labels": pack_json(self._labels.by_item)} | self._rejected.save()

    def restore(self, arrays: Arrays) -> None:
        self.miner.restore(arrays)
        self._labels.add(unpack_json(arrays["labels"]))
        self._rejected.restore(arrays)

    def last_change(self) -> Arrays:
        return self._change | {
            "notes": pack_json(self._notes | {"max_basket_size": self.miner.max_basket_size})
        }

    def replay(self, arrays: Arrays) -> None:
        self._notes = unpack_json(arrays["notes"])
        self._replace(unpack_strings("changed", arrays), unpack_lines(arrays))
        self.miner.limit_sizes(self._notes.get("max_basket_size", self.miner.max_basket_size))

    def afresh(self, source: Source) -> Self:
        fresh, miner = type(self)(source.job), self.miner
        fresh.miner = BasketMiner(fresh.miner.options, margins=None)
        fresh._labels.add(self._labels.by_item)
        in_force = miner.fuzzy.in_force() if miner.fuzzy else None
        fresh.miner.replace(Strings.of([]), read_lines(source, fresh._rejected), in_force)
        return fresh

    def outline(self, connection: Connection, job: Job, depth: int, width: int) -> Outline:
        lifetimes = connection.execute(
            "SELECT pattern, coalesce('since ' || since, 'since ' || since_number, 'whole history') "
            "FROM sluice.patterns WHERE job = %s AND length = 1",
            [job.name],
        )
        wording = Wording(self.miner, self._labels.shown(self.miner))
        return outline.outline(self.miner, wording, dict(lifetimes.fetchall()), depth, width)
