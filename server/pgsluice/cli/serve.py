"""`pgsluice serve`."""

import logging
import signal
from contextlib import ExitStack
from enum import StrEnum
from typing import Annotated

import typer

from pgsluice import logs, memory
from pgsluice.cli.common import Dask, Database, cluster, ready_url
from pgsluice.terminal.streams import say


class LogFormat(StrEnum):
    text = "text"
    json = "json"


def serve(
    workers: Annotated[
        int,
        typer.Option(
            min=1, help="Jobs that may run at once, on two connections each. One is kept for updates."
        ),
    ] = 4,
    log_format: Annotated[
        LogFormat, typer.Option(help="json writes an object on each line.")
    ] = LogFormat.text,
    metrics_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="PORT", help="Answer at /metrics and /health. 0: any free."),
    ] = None,
    metrics_host: Annotated[
        str, typer.Option(metavar="HOST", help="The address for that. There is no password.")
    ] = "127.0.0.1",
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            envvar="PGSLUICE_NOTIFY",
            help="Send each job's news, and its failing, to this Apprise address. May be repeated.",
        ),
    ] = None,
    database: Database = None,
    dask: Dask = None,
) -> None:
    """Keep every job up to date until SIGTERM or Ctrl-C. Several servers may share a database."""
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    logs.send_to(say, logs.JsonFormatter() if log_format is LogFormat.json else plain)
    if notify:
        from pgsluice.service import alerts

        receivers = alerts.receivers_at(notify)
    url = ready_url(database)
    from pgsluice.service.scheduler import Server

    memory.for_a_server()
    with ExitStack() as stack:
        server = Server(url, workers, stack.enter_context(cluster(dask, url)))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: server.stop())
        if metrics_port is not None:
            from pgsluice.service import metrics

            stack.enter_context(metrics.exposed(server, url, metrics_host, metrics_port))
        if notify:
            stack.enter_context(alerts.sending(url, receivers))
        server.serve()
