"""A job's shards as one run reaches them: in this process, or on the workers of a cluster."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import psutil

from pgsluice.capture.source import Report, Source
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice.jobs import Job
from pgsluice_miners.incremental.shards import Shards
from pgsluice_miners.options.settings import MinerOptions

T = TypeVar("T")


class ShardLost(PgsluiceError):
    """A worker went away during a run. Another try loads its shards elsewhere."""


@dataclass(frozen=True)
class RunContext:
    """One run's transaction."""

    connection: Connection
    job: Job
    report: Report = lambda step, done=None: None
    # For a run that uses a cluster: what puts shards there, and the transaction's exported snapshot.
    new_shards: "Callable[[RunContext, MinerOptions], JobShards] | None" = None
    snapshot: str = ""
    algorithm: str | None = None  # that a new basket model mines with


class JobShards(Shards):
    """In this process. `context` is that of the run under way."""

    def __init__(self, context: RunContext, options: MinerOptions) -> None:
        super().__init__(options, context.job.shards)
        self.context = context

    def visit(
        self, function: Callable[..., T], *arguments: object, only: Iterable[int] | None = None
    ) -> list[T]:
        """The results of `function(shard, source, *arguments)`. The source has that shard's rows."""
        context, numbers = self.context, range(self.count) if only is None else only
        return self.map(
            function,
            {n: (Source(context.connection, context.job, context.report, n), *arguments) for n in numbers},
        )

    def revive(self) -> list[int]:
        """Put empty shards in the place of any that were lost, and give their numbers."""
        return []

    def holders(self) -> list[dict[str, Any]]:
        """For each shard, the worker that holds it, and that process's memory in bytes."""
        return [{"worker": None, "memory": psutil.Process().memory_info().rss}] * self.count
