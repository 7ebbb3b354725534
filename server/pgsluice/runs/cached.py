"""A job's model in this process's memory, kept in step with its snapshot in the database."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from pgsluice import memory
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice.jobs import Job
from pgsluice.kinds import model_class
from pgsluice.kinds.base import Entry, Model
from pgsluice.publishing import Mirrors
from pgsluice.runs import snapshots
from pgsluice.shards.context import RunContext


def signature(job: Job) -> str:
    """A digest of all that a model depends on. While it stays, the model can be updated."""
    values = [job.options.generation, job.options.timezone, *model_class(job).built_for(job)]
    return hashlib.sha256(repr(values).encode()).hexdigest()


class FindingsCost(NamedTuple):
    """Of the last time that a job's findings were worked out."""

    took: timedelta = timedelta()
    has_failed: bool = False  # apart from a run, where nothing records it. So a run must do them next


@dataclass
class CachedModel:
    model: Model
    job: Job  # as it was when the model was made. Another plan would need another model
    head: snapshots.Head = snapshots.NOTHING
    # The last publication that this process made, and what it knows of the rows from that.
    publication: UUID | None = None
    mirrors: Mirrors = field(default_factory=Mirrors)
    findings_cost: FindingsCost = field(default_factory=FindingsCost)

    @classmethod
    def empty(cls, context: RunContext) -> "CachedModel":
        memory.collect()
        return cls(model_class(context.job)(context), context.job)

    def store(self, connection: Connection, unless: bytes | None, is_hurried: bool) -> None:
        """Add the model's last change to the snapshot, or write a new base, unless it has this checksum."""
        if as_base := self.head == snapshots.NOTHING or self.head.is_full(is_hurried):
            memory.give_back()
        is_base, arrays = self.model.dump(as_base)
        head = snapshots.NOTHING if is_base else self.head
        self.head = snapshots.write(connection, self.job.id, head, arrays, unless if is_base else None)


def resume(context: RunContext, cached: CachedModel | None, stored: bytes | None) -> CachedModel:
    """The model at checksum `stored`. One in memory needs only what other processes have logged since."""
    connection, job_id = context.connection, context.job.id
    if not cached or not (
        cached.head.checksum == stored or snapshots.continues(connection, job_id, cached.head)
    ):
        cached = CachedModel.empty(context)
    known = cached.head

    def new() -> Iterator[Entry]:
        for head, arrays in (
            snapshots.read(connection, job_id, known, stored) if known.checksum != stored else ()
        ):
            cached.head = head
            yield Entry(head.entry == 0, arrays)

    every = snapshots.read(connection, job_id, snapshots.NOTHING, stored)
    cached.model.load(
        context, new(), (Entry(h.entry == 0, own) for h, own in every if h.entry <= known.entry)
    )
    return cached


def stored_model(connection: Connection, job: Job) -> Model:
    """Call it in a REPEATABLE READ transaction, or a run may replace the snapshot meanwhile."""
    state = "SELECT signature, snapshot_head FROM sluice_internal.job_state WHERE job_id = %s"
    built_for, head = connection.execute(state, [job.id]).fetchall()[0]
    if built_for != signature(job):
        raise PgsluiceError(f"{job.name} has no tree for its present options yet: use `pgsluice run` first")
    return resume(RunContext(connection, job), None, head).model
