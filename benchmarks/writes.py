"""What the triggers cost the user's writes.

Run as `uv run python -m benchmarks.writes`. Exits with 1 if a target is missed.
"""

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from statistics import median
from urllib.parse import urlsplit

from benchmarks import common
from pgsluice import database
from pgsluice.database import Connection
from pgsluice.embedded import Cluster
from tests.shop import COLUMNS, call

_TABLE = "CREATE TABLE lines (basket bigint, item text, quantity integer, at timestamptz DEFAULT now())"
_PARTITIONED = f"{_TABLE} PARTITION BY RANGE (basket); CREATE TABLE part PARTITION OF lines DEFAULT"
_LINES = [f"(:basket, 'item ' || (:item + {n}), 1)" for n in range(10)]
_START = "\\set basket random(1, 1000000000)\n\\set item random(1, 5000)\nBEGIN;\n"
SCRIPTS = {
    "one INSERT of ten lines": f"{_START}INSERT INTO lines VALUES {', '.join(_LINES)};\nCOMMIT;",
    "ten INSERTs of one line": _START
    + "".join(f"INSERT INTO lines VALUES {line};\n" for line in _LINES)
    + "COMMIT;",
}


def pgbench(cluster: Cluster, url: str, script: str, seconds: int) -> float:
    """Baskets a second."""
    parts = urlsplit(url)
    where = ["-h", str(parts.hostname), "-p", str(parts.port), "-U", str(parts.username), parts.path[1:]]
    command = [str(cluster.binaries() / "pgbench"), "-n", "-c", "2", "-T", str(seconds), "-f", "-", *where]
    output = subprocess.check_output(
        command, input=script, text=True, env=os.environ | {"PGPASSWORD": str(parts.password)}
    )
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def copy_seconds(db: Connection, rows: bytes) -> float:
    def load() -> None:
        with db.cursor().copy("COPY lines (basket, item, quantity) FROM STDIN") as copy:
            copy.write(rows)

    return common.seconds(load)


def compare(
    db: Connection, table: str, rounds: int, measure: Callable[[], float], jobs: tuple[int, int] = (0, 1)
) -> tuple[float, float, float]:
    """The median figures with each number of jobs, taken in turns, and the median of their ratios."""
    figures: list[float] = []
    for count in jobs * rounds:
        db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs; SELECT sluice_internal.deliver()")
        db.execute(
            f"DROP TABLE IF EXISTS lines; {table}; CREATE INDEX ON lines (basket); TRUNCATE "
            "sluice_internal.inbox"
        )
        for number in range(count):
            call(
                db, "create_job", f"shop {number}", kind="frequent", filter=f"quantity <> {number}", **COLUMNS
            )
        db.execute("CHECKPOINT")
        figures.append(measure())
    fewer, more = figures[::2], figures[1::2]
    return median(fewer), median(more), median(b / a for a, b in zip(fewer, more, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=int, default=2)
    options = parser.parse_args()
    million = "".join(f"{n // 10}\titem {n * 7919 % 5000}\t1\n" for n in range(1_000_000)).encode()
    rows, met = [], True
    with common.own_cluster() as (cluster, url), database.connect(url) as db:
        one, ten = SCRIPTS
        for name, jobs, least in ((one, (0, 1), 0.85), (ten, (0, 1), 0.8), (one, (1, 50), 1 / 1.2)):
            measure = partial(pgbench, cluster, url, SCRIPTS[name], options.seconds)
            *rates, ratio = compare(db, _TABLE, options.rounds, measure, jobs)
            shown = [*(f"{rate:,.0f}" for rate in rates), f"{ratio:.0%}", f"at least {least:.0%}"]
            rows.append([f"Baskets a second, {name}", f"{jobs[0]} and {jobs[1]}", *shown])
            met &= ratio >= least
        for name, table in (("a table", _TABLE), ("a partitioned table", _PARTITIONED)):
            *times, ratio = compare(db, table, options.rounds, lambda: copy_seconds(db, million))
            shown = [*(f"{time:.2f} s" for time in times), f"{ratio:.2f}×", "at most 3×"]
            rows.append([f"COPY of a million rows into {name}", "0 and 1", *shown])
            met &= ratio <= 3
    common.print_table(["Write", "Jobs", "With fewer", "With more", "Ratio", "Target"], rows)
    sys.exit(not met)


if __name__ == "__main__":
    main()
