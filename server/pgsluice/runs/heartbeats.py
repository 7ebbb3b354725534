"""Signs of life, without which the database ends the transactions of a frozen process."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress

import psycopg

from pgsluice.errors import Unreachable

# Starting a thread would take a twentieth of a refresh. The pool starts one only if none is idle.
_THREADS = ThreadPoolExecutor(1000, "heartbeat")


@contextmanager
def beating(beat: Callable[[], object], seconds: float) -> Iterator[None]:
    """Meanwhile, another thread calls `beat` at this interval. A beat that fails is skipped."""
    over = threading.Event()

    def keep() -> None:
        while not over.wait(seconds):
            with suppress(psycopg.Error, Unreachable):
                beat()

    kept = _THREADS.submit(keep)
    try:
        yield
    finally:
        over.set()
        wait([kept])
