"""Graph jobs at scale: an update against a rebuild, and pattern growth against gSpan.

uv run --group bench python -m benchmarks.graphs [upkeep] [peers] [--graphs N] [--data FOLDER]
"""

import argparse
import random
import resource
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from functools import partial
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path

import loky
import psutil

from benchmarks import common, text
from benchmarks.graph_data import SETS, grown
from benchmarks.graph_peers import Timing, compare, levelled, timed
from pgsluice import database, jobs
from pgsluice.database import Connection
from pgsluice.embedded import Instance
from pgsluice.formats import read_graph
from pgsluice.runs import Request, Runner
from pgsluice_miners.graphs.model import Graph
from tests.shop import Shop, call
from tests.support import pgsluice

UPDATES, SIZE = 5, 100_000
# A miner with a limit may or may not look one relation past it. With 15, no pattern reaches the limit.
THRESHOLDS = ("0.01", 15), ("0.002", 15), ("0.002", 3)


def _changes(db: Connection, table: str, column: str, texts: Iterator[str], size: int) -> Iterator[None]:
    """Each step inserts 40 rows, replaces 40 and deletes 20, in a table whose keys are those below `size`."""
    new_keys, old_keys = count(size), iter(random.Random(0).sample(range(size), size))
    while True:
        for key in islice(new_keys, 40):
            db.execute(f"INSERT INTO {table} (id, {column}) VALUES (%s, %s)", [key, next(texts)])
        for key in islice(old_keys, 40):
            db.execute(f"UPDATE {table} SET {column} = %s WHERE id = %s", [next(texts), key])
        db.execute(f"DELETE FROM {table} WHERE id = ANY (%s)", [list(islice(old_keys, 20))])
        yield


def _server_seconds(cluster: Instance) -> float:
    """PostgreSQL's CPU seconds."""
    server = psutil.Process(int((cluster.data / "postmaster.pid").read_text().split()[0]))
    return sum(server.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in server.children())


def _upkeep(cluster: Instance, url: str, folder: Path, name: str, size: int, automatic: bool) -> str:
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
        changes = _changes(db, "graphs", "graph", texts, size)

        def insert(rows: int) -> None:
            with db.cursor().copy("COPY graphs FROM STDIN") as copy:
                for graph in islice(texts, rows):
                    copy.write_row((next(keys), graph))

        def run(mode: str, runner: Runner, verify: bool = False) -> Timing:
            # As a server runs it, so the findings may lag.
            db.execute("SELECT sluice.refresh('graphs')")
            request = Request(rebuild=mode == "rebuild", scheduled=True, verify=verify)
            outcome, timing = timed(lambda: runner.run(job, request), server_seconds)
            if outcome is None or outcome.error or outcome.differences or outcome.mode != mode:
                raise SystemExit(f"{name}: {outcome}")
            return timing

        def command() -> Timing:
            return timed(lambda: pgsluice("run", url=url), server_seconds)[1]

        def update(how: Callable[[], Timing]) -> Timing:
            next(changes)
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


def _levelled(folder: Path, size: int) -> list[Graph]:
    read = (read_graph("conllu", each) for each in grown(folder, "sentences"))
    return [levelled(graph) for graph in islice((graph for graph in read if graph.concepts), size)]


def peers(folder: Path, size: int) -> None:
    graphs = _levelled(folder, size)
    for support, max_length in THRESHOLDS:
        found, timings = compare(graphs, Fraction(support), max_length)
        print(f"support {support}, at most {max_length} relations: {found.total():,} patterns", flush=True)
        for miner, (wall, cpu) in timings.items():
            ours = timings["pgsluice"]
            ratios = f"this / pgsluice: {wall / ours.wall:.2f} ({cpu / ours.cpu:.2f} in CPU time)"
            print(f"  {miner:<22}{wall:6.2f} s {cpu:6.2f} s CPU   {ratios}", flush=True)


def _by_command(url: str, what: str, changes: Iterator[None]) -> tuple[str, str]:
    """The median of three updates against the run that reads all rows, each in a new process."""
    whole = common.seconds(lambda: pgsluice("run", "--rebuild", url=url))
    update = statistics.median(common.seconds(lambda: pgsluice("run", url=url)) for _ in islice(changes, 3))
    pgsluice("verify", "shop", url=url)
    ratio = (
        f"{whole / update:.1f} times faster than the run that read them all ({update:.1f} s, {whole:.0f} s)"
    )
    return f"`pgsluice run` after 100 of {SIZE:,} {what} have changed", ratio


def _sentences_door(data: Path) -> tuple[str, str]:
    with common.own_cluster() as (_, url), database.connect(url) as db, database.Pool(url) as pool:
        sentences = grown(data / "graphs", "sentences")
        db.execute("CREATE TABLE graphs (id bigint PRIMARY KEY, graph text)")
        Shop(db, pool).insert(enumerate(islice(sentences, SIZE)), "graphs")
        columns = {"basket_column": "id", "graph_column": "graph"}
        call(db, "create_job", "shop", kind="graph", source="graphs", graph_format="conllu", **columns)
        return _by_command(url, "parsed sentences", _changes(db, "graphs", "graph", sentences, SIZE))


def _texts_door(data: Path) -> tuple[str, str]:
    """Only the changed texts are parsed and embedded within the time."""
    with common.own_cluster() as (_, url), database.connect(url) as db, database.Pool(url) as pool:
        shop, queries = Shop(db, pool), text.queries_in(data)
        text.start(shop, queries, attribute_column="category")
        pgsluice("run", url=url)
        text.add_copies(shop, queries, SIZE)
        new = (f"Hello. {said}" for said, _ in queries)
        return _by_command(url, "raw texts", _changes(db, "queries", "text", new, SIZE))


def _peers_doors(folder: Path) -> list[tuple[str, str]]:
    graphs, rows = _levelled(folder, SIZE), []
    for size in (SIZE, 2000):
        timings = (compare(graphs[:size], Fraction(s), length, ["gBolt"])[1] for s, length in THRESHOLDS)
        ratios = ", ".join(f"{each['gBolt'].wall / each['pgsluice'].wall:.1f}" for each in timings)
        rows.append(
            (f"Mining {size:,} graphs alone at three thresholds, against gBolt", f"{ratios} times faster")
        )
    return rows


def doors(data: Path) -> list[tuple[str, str]]:
    # In a process of its own, as both miners take their number of threads from the environment.
    one_thread = dict.fromkeys(("PGSLUICE_THREADS", "OMP_NUM_THREADS"), "1")
    with loky.ProcessPoolExecutor(1, env=one_thread) as process:
        against_peers = process.submit(_peers_doors, data / "graphs").result()
    return [_sentences_door(data), _texts_door(data), *against_peers]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="upkeep or peers; default: both")
    parser.add_argument("--graphs", type=int, default=SIZE, help="at least 2,000")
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
