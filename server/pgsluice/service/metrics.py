"""A server's Prometheus metrics and health check, over HTTP."""

import logging
import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler
from wsgiref.types import StartResponse, WSGIEnvironment

import psycopg
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, make_wsgi_app
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.exposition import ThreadingWSGIServer
from prometheus_client.registry import Collector
from psycopg.rows import dict_row

from pgsluice import database
from pgsluice.errors import PgsluiceError
from pgsluice.runs import Outcome
from pgsluice.service.scheduler import Server

log = logging.getLogger(__name__)

# Seconds without a word from the database after which a server is unhealthy. It asks twice a second.
SILENCE = 10

# Prometheus keeps the label `job` for the target that it scrapes.
_LABEL = "sluice_job"
_STATES = ("waiting", "ready", "failed", "paused")
_GAUGES = {
    "baskets": "Baskets or graphs at the last good run.",
    "patterns": "Published patterns.",
    "rules": "Published rules.",
    "shards": "The shards that its baskets are split over.",
    "workers": "Dask workers that held its shards at its last change.",
    "pending_changes": "Queued keys that no run has read yet.",
    "overdue_seconds": "How long it has been due without a run, once that is over a minute.",
    "checked_timestamp_seconds": "When the last good run read the source.",
    "refreshed_timestamp_seconds": "When the last run that changed anything did so.",
}


class _Jobs(Collector):
    """The jobs' state is read at each scrape, so it is right whichever server ran them."""

    def __init__(self, url: str) -> None:
        self._url = url
        # However many scrape at once, they take one connection.
        self._turn = threading.Lock()

    def collect(self) -> Iterable[Metric]:
        up = GaugeMetricFamily("pgsluice_database_up", "Whether this scrape could read the jobs.")
        try:
            timeouts = (
                "SET LOCAL statement_timeout = '5s'; SET LOCAL idle_in_transaction_session_timeout = '5s'"
            )
            with (
                self._turn,
                database.connect(self._url) as connection,
                database.transaction(connection, timeouts),
            ):
                cursor = connection.cursor(row_factory=dict_row)
                jobs = cursor.execute(database.queries("servers")["metrics"]).fetchall()
                shards = connection.execute(database.queries("servers")["shards"]).fetchall()
            up.add_metric([], 1)
        except (psycopg.Error, PgsluiceError):
            jobs, shards = [], []
            up.add_metric([], 0)
        states = GaugeMetricFamily("pgsluice_job_state", "1 for the job's state.", labels=[_LABEL, "state"])
        gauges = {
            name: GaugeMetricFamily(f"pgsluice_job_{name}", text, labels=[_LABEL])
            for name, text in _GAUGES.items()
        }
        for job in jobs:
            for state in _STATES:
                states.add_metric([job["job"], state], job["state"] == state)
            for name, gauge in gauges.items():
                if job[name] is not None:
                    gauge.add_metric([job["job"]], job[name])
        return [up, states, *gauges.values(), *_shard_gauges(shards)]


def _shard_gauges(shards: list[tuple[Any, ...]]) -> list[Metric]:
    labels = [_LABEL, "shard", "worker"]
    sizes = GaugeMetricFamily("pgsluice_shard_baskets", "Baskets in a shard.", labels=labels)
    memory = GaugeMetricFamily(
        "pgsluice_shard_process_memory_bytes", "Memory of the process that holds a shard.", labels=labels
    )
    for job, shard, worker, baskets, used in shards:
        for gauge, number in ((sizes, baskets), (memory, used)):
            gauge.add_metric([job, str(shard), worker or ""], number or 0)
    return [sizes, memory]


def is_healthy(server: Server) -> bool:
    """A failed job is not counted: restarting the server would not mend it."""
    return server.heard_at is not None and time.monotonic() - server.heard_at < SILENCE


def _registry(server: Server, url: str) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Jobs(url))
    healthy = Gauge("pgsluice_healthy", "1 while /health says ok.", registry=registry)
    healthy.set_function(lambda: is_healthy(server))
    runs = Counter("pgsluice_runs", "Runs on this server.", [_LABEL, "status"], registry=registry)
    changed = Counter(
        "pgsluice_changed_baskets", "Baskets that its runs wrote or removed.", [_LABEL], registry=registry
    )
    drifted = Counter(
        "pgsluice_drifted_baskets",
        "Baskets in which its rebuilds found the updated model to differ from the source.",
        [_LABEL],
        registry=registry,
    )
    durations = Histogram(
        "pgsluice_run_duration_seconds",
        "How long its good runs took.",
        [_LABEL, "mode"],
        buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000),
        registry=registry,
    )

    def observe(name: str, outcome: Outcome, seconds: float) -> None:
        # Both series start together: a rate misses the first failure if there was no 0 before it.
        runs.labels(name, "failed").inc(outcome.error is not None)
        runs.labels(name, "ok").inc(outcome.error is None)
        if outcome.error is None:
            changed.labels(name).inc(outcome.changed_baskets)
            drifted.labels(name).inc(outcome.drifted_baskets)
            durations.labels(name, outcome.mode).observe(seconds)

    server.observers.append(observe)
    return registry


class _Handler(WSGIRequestHandler):
    # Else a client that says nothing would keep its thread for ever.
    timeout = 10

    def log_message(self, format: str, *args: object) -> None:
        """Scrapes would drown the log, and are not JSON."""


class _Listener(ThreadingWSGIServer):
    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        super().__init__((host, port), _Handler)

    def handle_error(self, request: object, client_address: object) -> None:
        log.debug("a request for metrics broke off", exc_info=True, extra={"action": "scrape_failed"})


@contextmanager
def exposed(server: Server, url: str, host: str, port: int) -> Iterator[None]:
    """Answer at /metrics and /health meanwhile."""
    metrics = make_wsgi_app(_registry(server, url))

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] == "/metrics":
            return list(metrics(environ, start_response))
        if environ["PATH_INFO"] != "/health":
            status, text = "404 Not Found", "there are /metrics and /health"
        elif is_healthy(server):
            status, text = "200 OK", "ok"
        else:
            status, text = "503 Service Unavailable", "the database is not answering"
        start_response(status, [("Content-Type", "text/plain")])
        return [f"{text}\n".encode()]

    try:
        listener = _Listener(host, port)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "that is no host name"
        raise PgsluiceError(
            f"can't serve metrics on {host}, port {port}: {cause} (see --metrics-host and --metrics-port)"
        ) from None
    with listener:
        listener.set_app(application)
        threading.Thread(target=listener.serve_forever, args=[0.1], name="metrics", daemon=True).start()
        facts = {"action": "metrics_started", "port": listener.server_port}
        log.info("metrics on %s, port %d", host, listener.server_port, extra=facts)
        try:
            yield
        finally:
            listener.shutdown()
