"""The four basket kinds."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from pgsluice.database import Connection
from pgsluice.jobs import Job
from pgsluice.kinds import basket_findings, basket_outline
from pgsluice.kinds.base import Model, Outline, Summary
from pgsluice.kinds.basket_lines import Clock, read_labels, read_lines
from pgsluice.kinds.basket_tables import BasketTables, Wording
from pgsluice.kinds.rejections import Rejection, Rejections, identities
from pgsluice.publishing import Publication
from pgsluice.source import Source
from pgsluice_miners import storage
from pgsluice_miners.arrays import Array
from pgsluice_miners.dictionary import Strings, distinct
from pgsluice_miners.fuzzy import scale_from_json
from pgsluice_miners.lines import Lines
from pgsluice_miners.miner import BasketMiner
from pgsluice_miners.settings import OPTIONS, Shape, Thresholds, from_options
from pgsluice_miners.storage import Arrays
from pgsluice_miners.support import choice_from_json, choice_to_json
from pgsluice_miners.watch import Margins


def settings(job: Job) -> tuple[Shape, Thresholds]:
    return from_options(job.options.kind, {name: getattr(job.options, name) for name in OPTIONS})


class BasketModel(Model):
    built_for = (
        "exclude_items",
        "max_basket_size",
        "terms",
        "peaks",
        "term_count",
        "strongest_only",
        "alpha_cut",
    )
    margins: Margins | None = Margins()

    def __init__(self, job: Job) -> None:
        self.miner = BasketMiner(settings(job)[0], self.margins)
        self._clock = Clock(job)
        self._labels: dict[str, str] = {}
        self._rejected = Rejections()
        self._shown = np.zeros(0, object)
        self._change: Arrays = {}
        self._notes: dict[str, Any] = {}

    def read(self, source: Source) -> int:
        # An item keeps its label until the next rebuild. One that has none yet takes the first that comes.
        labels = {item: label for item, label in read_labels(source).items() if item not in self._labels}
        rejected: dict[str, Rejection] = {}
        self._notes = {"labels": labels, "fixed": source.job.options.fixed_terms or {}, "rejected": rejected}
        if source.changed is None:
            return self._replace(Strings.of([]), read_lines(source, rejected))
        lines = list(read_lines(source, rejected))
        self._change = storage.pack_strings("changed", source.changed) | storage.pack_lines(lines)
        return self._replace(source.changed, lines)

    def _replace(self, keys: Strings, lines: Iterable[Lines]) -> int:
        if self._notes["labels"]:
            self._labels |= self._notes["labels"]
            self._shown = self._shown[:0]
        fixed = {item: scale_from_json(pair) for item, pair in self._notes["fixed"].items()}
        changed = self.miner.replace(keys, lines, fixed)
        self._rejected.replace(identities(keys) if self._rejected else [], self._notes.get("rejected", {}))
        return changed

    def checksums(self) -> Array:
        return np.append(self.miner.checksums(), self._rejected.checksums(self.miner.reader.ignored_lines))

    def _shown_labels(self) -> Array:
        """By item: its label, with the item added where two share one."""
        names = self.miner.reader.names
        if not self._labels:
            return names
        if len(self._shown) != len(names):
            labels = np.fromiter(map(self._labels.get, names, names), object)
            _, numbers = distinct(Strings.of(labels))
            shared = (np.bincount(numbers)[numbers] > 1) & (labels != names)
            self._shown = np.where(shared, labels + " (" + names + ")", labels)
        return self._shown

    def publish(self, job: Job, publication: Publication) -> Summary:
        miner = self.miner
        self._rejected.publish(publication, miner.tree.baskets, "basket")
        results = miner.mine(settings(job)[1])
        self._tables = BasketTables(publication, miner, results, self._shown_labels(), self._clock)
        counts = miner.tree.baskets, miner.reader.ignored_lines, len(results.patterns), len(results.rules)
        return Summary(*counts, results.min_support, self._tables.clock, miner.unit)

    def publish_findings(self, job: Job, publication: Publication) -> str | None:
        return basket_findings.publish(job, publication, self.miner, self._tables, settings(job)[1])

    def save(self) -> Arrays:
        return storage.save(self.miner) | {"labels": storage.pack_json(self._labels)} | self._rejected.save()

    def restore(self, arrays: Arrays) -> None:
        storage.load(self.miner, arrays)
        self._labels = storage.unpack_json(arrays["labels"])
        self._rejected.restore(arrays)

    def last_change(self) -> Arrays:
        notes = self._notes | {"support": choice_to_json(self.miner.chosen_support)}
        return self._change | {"notes": storage.pack_json(notes)}

    def replay(self, arrays: Arrays) -> None:
        self._notes = storage.unpack_json(arrays["notes"])
        self._replace(storage.unpack_strings("changed", arrays), storage.unpack_lines(arrays))
        self.miner.chosen_support = choice_from_json(self._notes["support"])

    def afresh(self, source: Source) -> Self:
        fresh, miner = type(self)(source.job), self.miner
        fresh.miner, fresh._labels = BasketMiner(miner.shape, margins=None), self._labels
        in_force = miner.fuzzy.in_force() if miner.fuzzy else None
        fresh.miner.replace(Strings.of([]), read_lines(source, fresh._rejected), in_force)
        fresh.miner.chosen_support = miner.chosen_support
        return fresh

    def outline(self, connection: Connection, job: Job, depth: int, width: int) -> Outline:
        lifetimes = connection.execute(
            "SELECT pattern, coalesce('since ' || since, 'since ' || since_number, 'whole history') "
            "FROM sluice.patterns WHERE job = %s AND length = 1",
            [job.name],
        )
        wording = Wording(self.miner, self._shown_labels())
        return basket_outline.outline(self.miner, wording, dict(lifetimes.fetchall()), depth, width)
