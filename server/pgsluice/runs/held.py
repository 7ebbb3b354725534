"""A job's model in this process's memory, kept in step with its snapshot in the database."""

import gc
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any
from uuid import UUID

from pgsluice import memory
from pgsluice.database import Connection
from pgsluice.jobs import Job
from pgsluice.kinds import model_class
from pgsluice.kinds.base import Model
from pgsluice.runs import snapshots
from pgsluice.shards.site import Site
from pgsluice_miners.options.maintenance import Maintenance


@dataclass
class Held:
    model: Model
    job: Job  # as it was when the model was made. Another plan would need another model
    head: snapshots.Head = snapshots.NOTHING
    # The last publication that this process made, and what it knows of the rows from that.
    publication: UUID | None = None
    memory: dict[str, Any] = field(default_factory=dict)
    findings_took: timedelta = timedelta()

    @classmethod
    def empty(cls, site: Site) -> "Held":
        # The model before has cycles, and must not keep its trees while this one grows its own.
        gc.collect()
        memory.give_back()
        model = model_class(site.job)(site.job)
        model.attach(site)
        return cls(model, site.job)

    def store(self, connection: Connection, job: Job, unless: bytes | None) -> None:
        """Add the model's last change to the snapshot, or write a new base, unless it has this checksum."""
        is_full = self.head.is_full(self.model.maintenance is Maintenance.DEFERRED)
        if self.head == snapshots.NOTHING or is_full or self.model.needs_base:
            memory.give_back()
            self.head = snapshots.write(connection, job.id, snapshots.NOTHING, self.model.save(), unless)
        else:
            self.head = snapshots.write(connection, job.id, self.head, self.model.last_change())


def resume(site: Site, held: Held | None, stored: bytes | None) -> Held:
    """The model at checksum `stored`. One in memory needs only what other processes have logged since."""
    connection, job_id = site.connection, site.job.id
    if held is None or not (
        held.head.checksum == stored or snapshots.continues(connection, job_id, held.head)
    ):
        held = Held.empty(site)
    elif lost := held.model.attach(site):
        for head, arrays in snapshots.read(connection, job_id, snapshots.NOTHING, stored):
            if head.entry <= held.head.entry:
                held.model.reload(lost, arrays, is_base=head.entry == 0)
    if held.head.checksum != stored:
        for head, arrays in snapshots.read(connection, job_id, held.head, stored):
            (held.model.replay if head.entry else held.model.restore)(arrays)
            held.head = head
    return held
