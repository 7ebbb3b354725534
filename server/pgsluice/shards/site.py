"""A job's shards as one run reaches them: in this process, or on the workers of a cluster."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import psutil

from pgsluice.capture.source import Report, Source
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.jobs import Job
from pgsluice_miners.incremental.shards import Shards
from pgsluice_miners.options.settings import TreeOptions

if TYPE_CHECKING:
    from pgsluice.shards.cluster import Cluster

T = TypeVar("T")


class ShardLost(PgsluiceError):
    """A worker went away during a run. Another try loads its shards elsewhere."""


def cluster_at(address: str, url: str) -> "Cluster":
    """`url` is the database, for the workers of a local cluster."""
    try:
        from pgsluice.shards.cluster import Cluster
    except ModuleNotFoundError as error:
        raise UsageError(
            f"--dask needs {error.name}: install it with `pip install 'pgsluice[dask]'`"
        ) from None
    return Cluster(address, url)


@dataclass(frozen=True)
class Site:
    """One run's transaction, and the cluster that it may use."""

    connection: Connection
    job: Job
    report: Report = lambda step, done=None: None
    cluster: "Cluster | None" = None
    snapshot: str = ""  # the transaction's, exported for the cluster's workers

    def new_shards(self, options: TreeOptions) -> "JobShards":
        return self.cluster.new_shards(self, options) if self.cluster else JobShards(self, options)


class JobShards(Shards):
    """In this process. `site` is that of the run under way."""

    def __init__(self, site: Site, options: TreeOptions) -> None:
        super().__init__(options, site.job.shards)
        self.site = site

    def visit(
        self, function: Callable[..., T], *arguments: object, only: Iterable[int] | None = None
    ) -> list[T]:
        """The results of `function(shard, source, *arguments)`. The source has that shard's rows."""
        site, numbers = self.site, range(self.count) if only is None else only
        return self.map(
            function, {n: (Source(site.connection, site.job, site.report, n), *arguments) for n in numbers}
        )

    def revive(self) -> list[int]:
        """Put empty shards in the place of any that were lost, and give their numbers."""
        return []

    def holders(self) -> list[dict[str, Any]]:
        """For each shard, the worker that holds it, and that process's memory in bytes."""
        return [{"worker": None, "memory": psutil.Process().memory_info().rss}] * self.count
