"""What runs on a cluster's workers. They take the database from their own environment, never from a task."""

import asyncio
import os
import pickle
from collections.abc import Callable
from typing import Any

from pgsluice import database
from pgsluice.capture.source import Source
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice.jobs import Job
from pgsluice.shards.context import ShardLost
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.options.settings import MinerOptions

_SQL = database.queries("shards")


class Holder:
    """The actor that holds one shard. It pickles for itself, as Dask's own way gives read-only arrays."""

    def __init__(self, options: MinerOptions) -> None:
        self._shard, self._calls = Shard(options), 0

    async def call(self, number: int, request: bytes) -> bytes:
        """The result or the error of the `number`th request. A thread leaves the worker free for others."""
        return await asyncio.to_thread(self._answer, number, request)

    def _answer(self, number: int, request: bytes) -> bytes:
        self._calls += 1
        try:
            # Dask makes an actor anew on a worker that has come back, and that one knows nothing.
            if number != self._calls:
                raise ShardLost("a Dask worker has lost its shard")
            function, arguments = pickle.loads(request)
            return pickle.dumps((function(self._shard, *arguments), None), 5)
        except Exception as error:
            return pickle.dumps((None, error))


def identity(connection: Connection) -> tuple[Any, ...]:
    """Equal for sessions of one role in one database."""
    return connection.execute(_SQL["identity"]).fetchall()[0]


def own_identity() -> tuple[Any, ...]:
    with _connect() as connection:
        return identity(connection)


def visit(
    shard: Shard,
    job: Job,
    number: int,
    snapshot: str,
    settings: tuple[str, str],
    function: Callable[..., Any],
    *arguments: object,
) -> Any:
    """Call `function(shard, source, *arguments)` in the run's snapshot. The run's guard ends this too."""
    begin = database.queries("runs")["settings"].format(isolation="REPEATABLE READ", idle=0)
    with (
        _connect() as connection,
        database.transaction(connection, f"{begin}; SET TRANSACTION SNAPSHOT '{snapshot}'"),
    ):
        connection.execute(_SQL["begin_help"], [job.id, *settings])
        return function(shard, Source(connection, job, shard=number), *arguments)


def _connect() -> Connection:
    if not (url := os.environ.get("PGSLUICE_DATABASE_URL")):
        raise PgsluiceError("PGSLUICE_DATABASE_URL is not set there")
    return database.connect(url)
