"""What the benchmarks share: a database of their own, a real server, the public data and a table to print."""

import argparse
import gzip
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pgsluice import database
from pgsluice.database import Connection, schema
from pgsluice.embedded import Cluster
from tests.support import COMMAND, environment, pgsluice

RETAIL = {
    "source": "retail",
    "basket_column": "invoice_no",
    "item_column": "stock_code",
    "quantity_column": "quantity",
    "time_column": "invoice_date",
}


def parser(description: str | None) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of public data")
    return result


@contextmanager
def own_cluster() -> Iterator[tuple[Cluster, str]]:
    """A new server with PostgreSQL's default settings, so commits are durable, and its URL."""
    with tempfile.TemporaryDirectory() as home:
        cluster = Cluster(Path(home))
        try:
            schema.migrate(url := cluster.start())
            yield cluster, url
        finally:
            cluster.destroy()


def load_retail(url: str, data: Path) -> None:
    pgsluice("load", *sorted((data / "online-retail").glob("*.csv.gz")), "--table", "retail", url=url)


def fimi(data: Path, name: str) -> list[list[int]]:
    with gzip.open(data / "fimi" / f"{name}.dat.gz") as file:
        return [sorted(set(map(int, line.split()))) for line in file]


@contextmanager
def server(url: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([*COMMAND, "serve"], env=environment(url), stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def peak_megabytes(pid: int) -> float:
    """The most memory that a process has had. Linux only."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def refresh(db: Connection, job: str, rebuild: bool = False, poll: float = 0.05) -> tuple[float, str]:
    """The seconds from `sluice.refresh` to the committed results, and the run's mode."""
    db.execute("LISTEN sluice_results")
    start = time.perf_counter()
    run_id = database.value(db, "SELECT sluice.refresh(%s, %s)", [job, rebuild])
    while True:
        # A run that changes results ends the wait at once, without polling taking a core from the server.
        list(db.notifies(timeout=poll, stop_after=1))
        found = db.execute("SELECT status, mode, error FROM sluice.runs WHERE run_id = %s", [run_id])
        status, mode, error = found.fetchall()[0]
        if status == "ok":
            return time.perf_counter() - start, mode
        if status == "failed":
            sys.exit(f"{job} failed: {error}")


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def print_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, for the docs."""
    for row in (names, ["---"] * len(names), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
