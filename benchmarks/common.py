"""What the benchmarks share: a database of their own, a real server, the public data and a table to print."""

import argparse
import csv
import gzip
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from statistics import median
from typing import NoReturn

import numpy as np

from pgsluice import database
from pgsluice.database import Connection, schema
from pgsluice.embedded import Instance
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Strings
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
def own_cluster() -> Iterator[tuple[Instance, str]]:
    """A new server with PostgreSQL's default settings, so commits are durable, and its URL."""
    with tempfile.TemporaryDirectory() as home:
        cluster = Instance(Path(home))
        try:
            schema.migrate(url := cluster.start())
            yield cluster, url
        finally:
            cluster.destroy()


def load_retail(url: str, data: Path) -> None:
    pgsluice("load", *sorted((data / "online-retail").glob("*.csv.gz")), "--table", "retail", url=url)


def retail_lines(data: Path) -> tuple[Lines, Sequence[str]]:
    """Online Retail as a miner takes it, and each line's description."""
    rows, columns = [], itemgetter("InvoiceNo", "StockCode", "Quantity", "InvoiceDate", "Description")
    for path in sorted((data / "online-retail").glob("*.csv.gz")):
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            rows += map(columns, csv.DictReader(file))
    *texts, stamps, descriptions = zip(*rows, strict=True)
    return Lines(*map(Strings.of, texts), np.array(stamps, "datetime64[us]").astype(np.int64)), descriptions


def fimi(data: Path, name: str) -> list[list[int]]:
    with gzip.open(data / "fimi" / f"{name}.dat.gz") as file:
        return [sorted(set(map(int, line.split()))) for line in file]


@contextmanager
def server(url: str, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [*COMMAND, "serve", *arguments], env=environment(url), stderr=subprocess.DEVNULL
    ) as process:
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


# What was measured, the ratio, "at least" or "at most", and the target.
Target = tuple[str, float, str, float]


def judge(targets: Sequence[Target]) -> NoReturn:
    """Print the ratios, and exit with 1 if a target is missed."""
    met = [ratio >= target if sense == "at least" else ratio <= target for _, ratio, sense, target in targets]
    rows = [
        [what, f"{ratio:.3g}×", f"{sense} {target}×" + " (missed)" * (not ok)]
        for (what, ratio, sense, target), ok in zip(targets, met, strict=True)
    ]
    print_table(["Measure", "Ratio", "Target"], rows)
    sys.exit(not all(met))


def yardstick(url: str, support: str, rounds: int = 3) -> tuple[float, float]:
    """The median seconds and peak MB of mining the table `lines` again with pyfim."""
    command = [sys.executable, "-m", "benchmarks.yardstick", support]
    runs = [map(float, subprocess.check_output(command, env=environment(url)).split()) for _ in range(rounds)]
    took, peak = map(median, zip(*runs, strict=True))
    return took, peak


def print_table(names: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, for the docs."""
    for row in (names, ["---"] * len(names), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
