"""What the triggers cost the user's writes, and how long those wait while triggers are changed.

Run as `uv run python -m benchmarks.writes`. Exits with 1 if a target is missed.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from benchmarks import common
from pgsluice import database
from pgsluice.embedded import Instance
from tests.shop import COLUMNS, call
from tests.support import disposable_database, environment, wait_for, with_database

LONGEST_WAIT = 0.3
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


def pgbench(cluster: Instance, script: str, seconds: int, url: str) -> float:
    """Baskets a second."""
    parts = urlsplit(url)
    where = ["-h", str(parts.hostname), "-p", str(parts.port), "-U", str(parts.username), parts.path[1:]]
    command = [str(cluster.binaries() / "pgbench"), "-n", "-c", "2", "-T", str(seconds), "-f", "-", *where]
    output = subprocess.check_output(
        command, input=script, text=True, env=os.environ | {"PGPASSWORD": str(parts.password)}
    )
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def copy_seconds(rows: bytes, url: str) -> float:
    def load() -> None:
        with db.cursor().copy("COPY lines (basket, item, quantity) FROM STDIN") as copy:
            copy.write(rows)

    with database.connect(url) as db:
        return common.seconds(load)


def in_turns(
    table: str, rounds: int, measure: Callable[[str], float], setups: Sequence[tuple[str, int]]
) -> list[list[float]]:
    """The figures of each setup, which is a database and a number of jobs."""
    figures: list[list[float]] = [[] for _ in setups]
    for number in range(rounds):
        for (url, count), own in list(zip(setups, figures, strict=True))[:: -1 if number % 2 else 1]:
            with database.connect(url) as db:
                db.execute(f"{table}; CREATE INDEX ON lines (basket)")
                for job in range(count):
                    call(db, "create_job", str(job), kind="frequent", filter=f"quantity <> {job}", **COLUMNS)
                db.execute("CHECKPOINT")
                own.append(measure(url))
                db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs; SELECT sluice_internal.deliver()")
                db.execute("DROP TABLE lines; TRUNCATE sluice_internal.inbox")
    return figures


def ratio(before: list[float], after: list[float]) -> float:
    return median(b / a for a, b in zip(before, after, strict=True))


def throughput(cluster: Instance, url: str, others: list[str], rounds: int, seconds: int) -> bool:
    million = "".join(f"{n // 10}\titem {n * 7919 % 5000}\t1\n" for n in range(1_000_000)).encode()
    (one, ten), rows, met = SCRIPTS, [], True

    def compare(
        name: str, table: str, measure: Callable[[str], float], jobs: tuple[int, int], form: str
    ) -> float:
        setups = [(url, jobs[0]), (url, jobs[1]), *((other, jobs[1]) for other in others)]
        fewer, more, *theirs = in_turns(table, rounds, measure, setups)
        figures = [form.format(median(each)) for each in (fewer, more)]
        against = [f"{ratio(each, more):.2f}" for each in theirs]
        rows.append([name, f"{jobs[0]} and {jobs[1]}", *figures, *against, f"{ratio(fewer, more):.2f}"])
        return ratio(fewer, more)

    for name, jobs, least in ((one, (0, 1), 0.85), (ten, (0, 1), 0.8), (one, (1, 50), 1 / 1.2)):
        measure = partial(pgbench, cluster, SCRIPTS[name], seconds)
        met &= compare(f"Baskets a second, {name}", _TABLE, measure, jobs, "{:,.0f}") >= least
        rows[-1].append(f"at least {least:.2f}")
    for name, table in (("a table", _TABLE), ("a partitioned table", _PARTITIONED)):
        measure = partial(copy_seconds, million)
        met &= compare(f"COPY of a million rows into {name}", table, measure, (0, 1), "{:.2f} s") <= 3
        rows[-1].append("at most 3")
    against = ["Ratio to the other version"] * len(others)
    common.print_table(["Write", "Jobs", "With fewer", "With more", *against, "Ratio", "Target"], rows)
    return met


@contextmanager
def writing(url: str, partitions: int) -> Iterator[list[tuple[float, float]]]:
    """Clients write to the first partition, to the last and to any. Linux only.

    It gives each write's seconds, with and without those for which its backend waited for a processor.
    """
    over, took = threading.Event(), []

    def write(keys: Sequence[int]) -> None:
        rng = random.Random(0)
        with database.connect(url) as db:
            # A commit's wait for the disk is none of ours.
            db.execute("SET synchronous_commit = off")
            scheduled = Path(f"/proc/{db.info.backend_pid}/schedstat")
            while not over.wait(0.005):
                line = f"INSERT INTO lines VALUES ({rng.choice(keys)}, 'item {rng.randrange(20)}', 1)"
                before = int(scheduled.read_text().split()[1])
                seconds = common.seconds(partial(db.execute, line))
                took.append((seconds, seconds - (int(scheduled.read_text().split()[1]) - before) / 1e9))

    with ThreadPoolExecutor() as threads:
        clients = [threads.submit(write, keys) for keys in ([0], [partitions - 1], range(partitions))]
        try:
            yield took
        finally:
            over.set()
        for client in clients:
            client.result()


def waits(url: str, partitions: int) -> bool:
    """Each step lasts until a server has finished with it."""
    rng, rows, met = random.Random(0), [], True
    with database.connect(url) as db:
        db.execute(f"{_TABLE} PARTITION BY LIST (basket); CREATE INDEX ON lines (basket)")
        for key in range(partitions):
            db.execute(f"CREATE TABLE part_{key} PARTITION OF lines FOR VALUES IN ({key})")
        db.execute("VACUUM ANALYZE")

        def rebuilding(change: Callable[[], object]) -> None:
            change()
            now = database.value(db, "SELECT now()")
            wait_for(lambda: database.value(db, "SELECT rebuilt_at > %s FROM sluice.jobs", [now]), 600)

        def add() -> None:
            for key in range(partitions, partitions + 10):
                # At some moment of a run.
                call(db, "refresh", "shop")
                time.sleep(rng.uniform(0, 0.5))
                rebuilding(
                    partial(db.execute, f"CREATE TABLE part_{key} PARTITION OF lines FOR VALUES IN ({key})")
                )

        def drop() -> None:
            call(db, "drop_job", "shop")
            wait_for(lambda: not database.value(db, "SELECT count(*) FROM sluice_internal.capture"), 600)

        steps = {
            "Nothing, for 5 seconds": partial(time.sleep, 5),
            "A job is made": partial(
                rebuilding, partial(call, db, "create_job", "shop", kind="frequent", **COLUMNS)
            ),
            "Ten partitions are added, one by one": add,
            "The job is altered to read another column": partial(
                rebuilding, partial(call, db, "alter_job", "shop", quantity_column="quantity")
            ),
            "The job is dropped": drop,
        }
        with common.server(url), writing(url, partitions) as took:
            for name, step in steps.items():
                took.clear()
                seconds = common.seconds(step)
                time.sleep(0.5)
                longest = [max(each) for each in zip(*took, strict=True)]
                rows.append([name, f"{seconds:.0f} s", f"{len(took):,}", *map("{:.2f} s".format, longest)])
                met &= longest[0] <= LONGEST_WAIT
    names = ["Takes", "Writes", "Longest write", "Less its wait for a processor"]
    common.print_table([f"On {partitions:,} partitions", *names], rows)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="0 leaves out the throughput")
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--partitions", type=int, default=2000, help="0 leaves out the waits")
    parser.add_argument("--against", metavar="PROGRAM", help="another version's pgsluice, to take turns with")
    options = parser.parse_args()
    with common.own_cluster() as (cluster, url), disposable_database(url) as name:
        others, met = [with_database(url, name)] if options.against else [], True
        for other in others:
            subprocess.run([options.against, "migrate"], env=environment(other), check=True)
        if options.rounds:
            met &= throughput(cluster, url, others, options.rounds, options.seconds)
        if options.partitions:
            met &= waits(url, options.partitions)
    sys.exit(not met)


if __name__ == "__main__":
    main()
