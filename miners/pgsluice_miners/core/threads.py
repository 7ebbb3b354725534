"""Running tasks on all cores. Tasks write into shared arrays, so they must stay within one process."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import loky  # type: ignore[import-untyped]

T = TypeVar("T")
R = TypeVar("R")

# The cores that this process may use, within a container's limit.
CORES: int = loky.cpu_count()
_THREADS = int(os.environ.get("PGSLUICE_THREADS") or CORES)
# Below this many array entries, waking a thread costs more than it saves.
_SMALL = 20_000


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One for each process id, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(max(_THREADS - 1, 1), thread_name_prefix="miner")


class Workers(threading.local):
    """A pool and the calling thread, which does its own tasks rather than wait behind another caller's."""

    count = _THREADS  # each calling thread has its own

    def spare_a_core(self) -> None:
        """From now on, this thread's work leaves one to the others, if there are several."""
        self.count = max(_THREADS - 1, 1)

    def task_count(self, size: int, each: int = 1) -> int:
        """How many tasks to make of work on `size` entries: `each` for a thread, or one if it is small."""
        return 1 if size < _SMALL or self.count == 1 else self.count * each

    def split(self, count: int, size: int, each: int = 1) -> list[tuple[int, int]]:
        """`range(count)` cut into the (first, last) of each task."""
        tasks = self.task_count(size, each)
        return [(count * task // tasks, count * (task + 1) // tasks) for task in range(tasks)]

    def map(self, task: Callable[[T], R], arguments: Sequence[T]) -> list[R]:
        """The tasks' results, in order."""
        if len(arguments) < 2 or self.count == 1:
            return list(map(task, arguments))
        futures = {_pool(os.getpid()).submit(task, argument): argument for argument in arguments}
        try:
            # Cancelling succeeds only if the pool has not started the task, so each runs once.
            own = {future: task(argument) for future, argument in futures.items() if future.cancel()}
            return [own[future] if future in own else future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()

    def run(self, task: Callable[..., object], size: int, *arguments: object, each: int = 2) -> None:
        """Call `task(*arguments, (i, n))` for each of n tasks. Task i is to take every nth piece from i."""
        tasks = self.task_count(size, each)
        self.map(lambda first: task(*arguments, (first, tasks)), range(tasks))


# Which pieces of the work a task takes: the first, and the step to the next.
Stride = tuple[int, int]
workers = Workers()
