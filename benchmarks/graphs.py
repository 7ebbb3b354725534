"""Graph jobs at scale: an update against a rebuild, and pattern growth against gSpan.

uv run --group bench python -m benchmarks.graphs [upkeep] [peers] [--graphs N] [--data FOLDER]
"""

import argparse
import random
import resource
import statistics
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from functools import partial
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path

import psutil

from benchmarks import common
from benchmarks.graph_data import SETS, grown
from benchmarks.graph_peers import Timing, compare, levelled, timed
from pgsluice import database, jobs
from pgsluice.embedded import Cluster
from pgsluice.formats import read_graph
from pgsluice.runs import Request, Runner

UPDATES = 5


def _server_seconds(cluster: Cluster) -> float:
    """PostgreSQL's CPU seconds."""
    server = psutil.Process(int((cluster.data / "postmaster.pid").read_text().split()[0]))
    return sum(server.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in server.children())


def _upkeep(cluster: Cluster, url: str, folder: Path, name: str, size: int, automatic: bool) -> str:
    texts, chosen = grown(folder, name), SETS[name]
    server_seconds = partial(_server_seconds, cluster)
    with database.connect(url) as db, database.Pool(url) as pool:
        column = "jsonb" if chosen.graph_format == "document" else "text"
        db.execute(f"CREATE TABLE graphs (id bigint PRIMARY KEY, graph {column})")
        db.execute(
            "SELECT sluice.create_job('graphs', kind => 'graph', source => 'graphs', basket_column => 'id', "
            "graph_column => 'graph', graph_format => %s, min_support => %s::numeric)",
            [chosen.graph_format, None if automatic else chosen.min_support],
        )
        job, runner, keys = jobs.named(db, "graphs").id, Runner(pool), count()
        old_keys = iter(random.Random(0).sample(range(size), size))

        def insert(rows: int) -> None:
            with db.cursor().copy("COPY graphs FROM STDIN") as copy:
                for text in islice(texts, rows):
                    copy.write_row((next(keys), text))

        def run(mode: str, runner: Runner, verify: bool = False) -> Timing:
            # As a server runs it, so the findings may lag.
            db.execute("SELECT sluice.refresh('graphs')")
            request = Request(rebuild=mode == "rebuild", scheduled=True, verify=verify)
            outcome, timing = timed(lambda: runner.run(job, request), server_seconds)
            if outcome is None or outcome.error or outcome.differences or outcome.mode != mode:
                raise SystemExit(f"{name}: {outcome}")
            return timing

        def command() -> Timing:
            words = [sys.executable, "-m", "pgsluice", "run", "--database", url]
            return timed(lambda: subprocess.run(words, check=True, capture_output=True), server_seconds)[1]

        def update(how: Callable[[], Timing]) -> Timing:
            insert(40)
            for key in islice(old_keys, 40):
                db.execute("UPDATE graphs SET graph = %s WHERE id = %s", [next(texts), key])
            db.execute("DELETE FROM graphs WHERE id = ANY (%s)", [list(islice(old_keys, 20))])
            return how()

        # A small round first, so that no figure includes compiling.
        insert(1000)
        run("rebuild", runner)
        insert(10)
        run("update", runner)
        insert(size - 1010)
        first = run("rebuild", runner)
        db.execute("VACUUM ANALYZE")
        db.execute("CHECKPOINT")
        rebuild = run("rebuild", runner)
        warm = [update(lambda: run("update", runner)) for _ in range(UPDATES)]
        cold = [update(lambda: run("update", Runner(pool))) for _ in range(UPDATES)]
        commands = [update(command) for _ in range(UPDATES)]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        run("update", runner, verify=True)
        totals = db.execute(
            "SELECT min_support, patterns, rules, (SELECT sum(size) FROM sluice.clusters)::bigint "
            "FROM sluice.jobs"
        ).fetchall()[0]

    def line(what: str, timings: list[Timing]) -> str:
        wall, cpu = map(statistics.median, zip(*timings, strict=True))
        ratios = f"rebuild / this: {rebuild.wall / wall:5.1f} ({rebuild.cpu / cpu:.1f} in CPU time)"
        return f"  {what:<22}{wall:6.2f} s {cpu:6.2f} s CPU   {ratios if 'update' in what else ''}"

    return "\n".join(
        [
            "{}: {:,} graphs, support {}, {:,} patterns, {:,} rules, {:,} members".format(
                name, size, *totals
            ),
            line("first run", [first]),
            line("rebuild", [rebuild]),
            line("update", warm),
            line("slowest update", [max(warm)]),
            line("update from snapshot", cold),
            line("update by command", commands),
            f"  peak memory {peak:,.0f} MB",
        ]
    )


def upkeep(folder: Path, name: str, size: int, automatic: bool) -> str:
    with common.own_cluster() as (cluster, url):
        return _upkeep(cluster, url, folder, name, size, automatic)


def peers(folder: Path, size: int) -> None:
    read = (read_graph("conllu", text) for text in grown(folder, "sentences"))
    graphs = [levelled(graph) for graph in islice((graph for graph in read if graph.concepts), size)]
    # A miner with a limit may or may not look one relation past it. With 15, no pattern reaches the limit.
    for support, max_length in (("0.01", 15), ("0.002", 15), ("0.002", 3)):
        found, timings = compare(graphs, Fraction(support), max_length)
        print(f"support {support}, at most {max_length} relations: {found.total():,} patterns", flush=True)
        for miner, (wall, cpu) in timings.items():
            ours = timings["pgsluice"]
            ratios = f"this / pgsluice: {wall / ours.wall:.2f} ({cpu / ours.cpu:.2f} in CPU time)"
            print(f"  {miner:<22}{wall:6.2f} s {cpu:6.2f} s CPU   {ratios}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="upkeep or peers; default: both")
    parser.add_argument("--graphs", type=int, default=100_000, help="at least 2,000")
    parser.add_argument("--automatic", action="store_true", help="leave min_support to the job")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data/graphs")
    given = parser.parse_args()
    parts = set(given.parts or ["upkeep", "peers"])
    if parts - {"upkeep", "peers"} or given.graphs < 2000 or not given.data.is_dir():
        parser.error(
            "name upkeep or peers, 2,000 graphs or more, and a --data folder that has the graph sets"
        )
    if "upkeep" in parts:
        for name in given.sets:
            # A process for each, so that each has its own peak of memory.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                print(
                    process.submit(upkeep, given.data, name, given.graphs, given.automatic).result(),
                    flush=True,
                )
    if "peers" in parts:
        peers(given.data, given.graphs)


if __name__ == "__main__":
    main()
