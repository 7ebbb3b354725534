"""Where a job's shards are. In this process they are a list."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.options.settings import MinerOptions

T = TypeVar("T")


class Shards:
    """Shards elsewhere override `map`.

    So a function must be one that can be pickled, as must its arguments.
    """

    def __init__(self, options: MinerOptions, count: int = 1) -> None:
        self.count, self._shards = count, [Shard(options) for _ in range(count)]

    def map(self, function: Callable[..., T], arguments: Mapping[int, Sequence[Any]]) -> list[T]:
        """The results of `function(shard, *arguments[number])` for the shards with these numbers."""
        return [function(self._shards[number], *own) for number, own in arguments.items()]

    def each(self, function: Callable[..., T], *arguments: object) -> list[T]:
        return self.map(function, dict.fromkeys(range(self.count), arguments))
