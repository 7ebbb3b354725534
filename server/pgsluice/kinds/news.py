"""What a job remembers of its findings, and the events that it logs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace

from pgsluice import database
from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.headlines import Headlines
from pgsluice.publishing import Publisher
from pgsluice_migrations import HEAD
from pgsluice_migrations.findings import FindingType
from pgsluice_miners.core import Array
from pgsluice_miners.news import APPEARED, Event, Ledger, Look

_SQL = database.queries("findings")


class News:
    def __init__(self, job: Job, publisher: Publisher, headlines: Headlines) -> None:
        self._job, self._headlines = job, headlines
        self._connection, self._set_id = publisher.connection, publisher.set_id
        self._stored = database.value(self._connection, _SQL["ledger"], [self._set_id])
        self.ledger = Ledger.loads(self._stored)

    def log(self, look: Look, types: Mapping[str, FindingType]) -> None:
        """Call it while the last look's findings are still stored."""
        events = [
            {"finding_id": each.finding.id, "type": each.finding.type, "items": each.finding.items}
            | {"event": each.event, "weight": each.weight}
            | {"headline": self._headline(types[each.finding.type], each)}
            for each in self.ledger.look(look, _basis(self._job))
        ]
        if (state := self.ledger.dumps()) != self._stored:
            self._connection.execute(_SQL["keep_ledger"], [self._set_id, state])
        self._connection.execute(_SQL["log_news"], [self._set_id, json.dumps(events, ensure_ascii=False)])

    def note_seen(self, finding_ids: Array) -> None:
        self._connection.execute(_SQL["note_seen"], [self._set_id, wire.pack(finding_ids, "int8")])

    def _headline(self, type_: FindingType, event: Event) -> str:
        if event.event == APPEARED:
            return self._headlines.of(type_, event.facts)
        if ending := self._headlines.of_end(type_, {**event.facts, "pattern": event.finding.name}):
            return ending
        last = database.value(self._connection, _SQL["headline"], [self._set_id, event.finding.id])
        return f"No longer so: {last}"


def _basis(job: Job) -> str:
    """A digest of all that the findings depend on but the data: the release, and what the job asks."""
    asked = replace(job.options, generation="", shards=None)
    columns = {role: [each["name"] for each in own] for role, own in job.plan["columns"].items()}
    parts = [HEAD, vars(asked), dict(job.mining_options), columns]
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()
