"""Servers forked from a process that has already loaded the code, so that a soak can start a thousand."""

import multiprocessing
import os
import sys
from multiprocessing.connection import Connection

import pgsluice.kinds.baskets.model
import pgsluice.kinds.graphs.model
import pgsluice.service.scheduler
from pgsluice import cli
from pgsluice.runs import leases, snapshots
from pgsluice_miners import mine
from pgsluice_miners.options.kinds import BASKET_KINDS

for _kind in BASKET_KINDS:
    mine([["a", "b"]] * 30, _kind)

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__])


def _serve(url: str, silence: float, most_entries: int, arguments: tuple[str, ...], log: Connection) -> None:
    snapshots.MOST_ENTRIES = most_entries
    os.dup2(log.fileno(), sys.stderr.fileno())
    os.environ["PGSLUICE_DATABASE_URL"], leases.SILENCE = url, silence
    sys.argv = [pgsluice.__name__, "serve", "--log-format", "json", *arguments]
    cli.main()


class Server:
    """`pgsluice serve`. Its sessions have `name` as their application's, and `log` gives its lines."""

    def __init__(
        self, url: str, name: str, silence: float, most_entries: int, arguments: tuple[str, ...]
    ) -> None:
        self.name, self.frozen_at = name, 0.0
        reading, writing = multiprocessing.Pipe(duplex=False)
        with reading, writing:
            self._process = _CONTEXT.Process(
                target=_serve,
                args=(f"{url}?application_name={name}", silence, most_entries, arguments, writing),
            )
            self._process.start()
            self.log = os.fdopen(os.dup(reading.fileno()))

    def send_signal(self, number: int) -> None:
        assert self._process.pid
        os.kill(self._process.pid, number)

    def kill(self) -> list[str]:
        """Returns the rest of its log."""
        self._process.kill()
        self._process.join()
        if self.log.closed:
            return []
        with self.log:
            return list(self.log)
