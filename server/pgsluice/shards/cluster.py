"""Shards as actors on a Dask cluster. Each is only a cache of the job's snapshot."""

import logging
import pickle
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, TypeVar

import dask
from distributed import Client, LocalCluster, WorkerPlugin
from distributed.security import Security

from pgsluice import database
from pgsluice.errors import PgsluiceError
from pgsluice.shards import worker
from pgsluice.shards.context import JobShards, RunContext, ShardLost
from pgsluice_miners.core.threads import CORES
from pgsluice_miners.options.settings import MinerOptions

log = logging.getLogger(__name__)
T = TypeVar("T")

# Seconds for which a scheduler, or a first worker, may keep a run waiting.
PATIENCE = 10.0
_LOCAL = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.limit": "1h",
    "distributed.scheduler.worker-ttl": "60s",
    "logging": {"distributed": "critical"},
}


class _NoWebPages(WorkerPlugin):  # type: ignore[misc]
    """Dask has no setting that keeps a worker from listening for HTTP."""

    def setup(self, worker: Any) -> None:
        worker.http_server.stop()


class DaskCluster:
    """It connects when it is first needed, and again after losing the scheduler. Any thread may use it."""

    def __init__(self, address: str, url: str) -> None:
        self.address, self._url, self._lock = address, url, threading.Lock()
        self._client: Any = None
        self._local: Any = None
        # What goes wrong there comes back as a run's error.
        for name in ("distributed", "tornado"):
            logging.getLogger(name).setLevel(logging.CRITICAL)

    def close(self) -> None:
        for each in filter(None, (self._client, self._local)):
            with suppress(OSError):
                each.close(timeout=PATIENCE)

    def new_shards(self, context: RunContext, options: MinerOptions) -> JobShards:
        return _ClusterShards(context, options, self)

    def workers(self, client: Any) -> dict[str, Any]:
        """What the scheduler knows of each worker, by its address."""
        with _reaching():
            found = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=PATIENCE)
        return found["workers"]  # type: ignore[no-any-return]

    def place(self, context: RunContext, options: MinerOptions, shards: int) -> list[Any]:
        """New actors, spread over the workers."""
        client, deadline = self._connected(), time.monotonic() + PATIENCE
        while not (workers := self.workers(client)):
            if time.monotonic() > deadline:
                raise PgsluiceError(f"the Dask cluster at {self.address} has no worker")
            context.report("waiting for a Dask worker")
            time.sleep(0.2)
        _require_like_us(client, context, workers)
        # An actor costs its worker nothing that Dask can see yet, so left to itself it would heap them up.
        ranked = sorted(
            workers,
            key=lambda address: (workers[address]["metrics"]["task_counts"].get("memory", 0), address),
        )
        with _reaching():
            futures = [
                client.submit(
                    worker.Holder,
                    options,
                    actor=True,
                    pure=False,
                    workers=[ranked[n % len(ranked)]],
                )
                for n in range(shards)
            ]
            return [future.result(3 * PATIENCE) for future in futures]

    def _connected(self) -> Any:
        with self._lock:
            if self._client:
                with suppress(ShardLost):
                    self.workers(self._client)
                    return self._client
                with suppress(OSError):
                    self._client.close(timeout=1)
                self._client = None
            if self.address == "local" and self._local is None:
                self._local = self._start_local()
            try:
                self._client = Client(self._local or self.address, timeout=PATIENCE, direct_to_workers=True)
            except (OSError, ValueError, RuntimeError, TypeError) as error:
                cause = str(error.__cause__ or error).partition("\n")[0]
                raise PgsluiceError(f"can't reach the Dask scheduler at {self.address}: {cause}") from None
            return self._client

    def _start_local(self) -> Any:
        """Whoever reaches a Dask port can run code there. So only loopback listens, with a key of its own."""
        dask.config.set(_LOCAL)
        local = LocalCluster(
            host="127.0.0.1",
            protocol="tls://",
            security=Security.temporary(),
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_dashboard_address="127.0.0.1:0",
            n_workers=CORES,
            threads_per_worker=1,
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            plugins=[_NoWebPages()],
            env={"PGSLUICE_DATABASE_URL": self._url, "PGSLUICE_THREADS": "1"},
        )
        local.loop.add_callback(local.scheduler.http_server.stop)
        return local


@contextmanager
def _reaching() -> Iterator[None]:
    """Dask has many errors for a worker or a scheduler that has gone."""
    try:
        yield
    except Exception as error:
        raise ShardLost(
            f"the Dask cluster lost a worker or its scheduler: {error or type(error).__name__}"
        ) from None


def _require_like_us(client: Any, context: RunContext, workers: Mapping[str, Any]) -> None:
    ours = worker.identity(context.connection)
    checks: list[tuple[tuple[Any, ...], object, Callable[[Any], str]]] = [
        (
            (version, "pgsluice"),
            version("pgsluice"),
            lambda theirs: f"pgsluice {theirs}, not {version('pgsluice')}",
        ),
        (
            (worker.own_identity,),
            ours,
            lambda theirs: (
                f"the database {theirs[0]} as {theirs[1]}, not "
                + (
                    "the one on this PostgreSQL server"
                    if theirs[:2] == ours[:2]
                    else f"{ours[0]} as {ours[1]}"
                )
            ),
        ),
    ]
    for call, wanted, has in checks:
        with _reaching():
            answers = client.run(
                *call, workers=list(workers), on_error="return", callback_timeout=6 * PATIENCE
            )
        for address, answer in answers.items():
            if isinstance(answer, OSError):
                raise ShardLost(f"the Dask worker {workers[address]['name']} can't be reached")
            if answer != wanted:
                why = database.describe(answer) if isinstance(answer, Exception) else f"it has {has(answer)}"
                raise PgsluiceError(f"the Dask worker {workers[address]['name']} is refused: {why}")


class _ClusterShards(JobShards):
    def __init__(self, context: RunContext, options: MinerOptions, cluster: DaskCluster) -> None:
        self.context, self.count, self._options, self._cluster = context, context.job.shards, options, cluster
        self._actors, self._calls = cluster.place(context, options, self.count), [0] * self.count

    def map(self, function: Callable[..., T], arguments: Mapping[int, Sequence[Any]]) -> list[T]:
        # Most requests are the same for all shards.
        distinct = {id(own): own for own in arguments.values()}
        requests = {key: pickle.dumps((function, own), 5) for key, own in distinct.items()}
        asked = {number: self._ask(number, requests[id(own)]) for number, own in arguments.items()}
        answers = [self._await(number, asked.pop(number)) for number in arguments]
        for _, error in answers:
            if error:
                raise error
        return [result for result, _ in answers]

    def visit(
        self, function: Callable[..., T], *arguments: object, only: Iterable[int] | None = None
    ) -> list[T]:
        context = self.context
        settings = context.connection.execute(database.queries("shards")["settings"]).fetchall()[0]
        numbers = range(self.count) if only is None else only
        return self.map(
            worker.visit,
            {n: (context.job, n, context.snapshot, settings, function, *arguments) for n in numbers},
        )

    def revive(self) -> list[int]:
        lost = set(range(self.count))
        with suppress(ShardLost):
            client = self._actors[0].client
            living = self._cluster.workers(client)
            asked, request = {}, pickle.dumps((id, ()))
            for number, actor in enumerate(self._actors):
                if actor._address in living:
                    with suppress(ShardLost):
                        asked[number] = self._ask(number, request)
            for number, future in asked.items():
                with suppress(ShardLost):
                    # The only error that this can bring is that the worker has lost its shard.
                    if self._await(number, future)[1] is None:
                        lost.remove(number)
        if lost:
            facts = {"action": "shards_lost", "job": self.context.job.name, "shards": len(lost)}
            log.warning("%s: loading %d lost shards again", facts["job"], len(lost), extra=facts)
            for number, actor in zip(
                lost, self._cluster.place(self.context, self._options, len(lost)), strict=True
            ):
                self._actors[number], self._calls[number] = actor, 0
        return sorted(lost)

    def holders(self) -> list[dict[str, Any]]:
        living = self._cluster.workers(self._actors[0].client)
        found = (living.get(actor._address) for actor in self._actors)
        return [
            {"worker": str(each["name"]), "memory": each["metrics"]["memory"]} if each else {}
            for each in found
        ]

    def _ask(self, number: int, request: bytes) -> Any:
        self._calls[number] += 1
        with _reaching():
            return self._actors[number].call(self._calls[number], request)

    def _await(self, number: int, future: Any) -> Any:
        """A call may take any time, as long as the scheduler hears from its worker."""
        actor = self._actors[number]
        while True:
            with _reaching(), suppress(TimeoutError):
                return pickle.loads(future.result(1))
            self.context.report("waiting for the shards")
            if actor._address not in self._cluster.workers(actor.client):
                raise ShardLost(f"the Dask worker at {actor._address} was lost")
