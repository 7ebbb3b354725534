"""One job on four Dask workers, beside the same job in one process, and the yardstick.

Run as `uv run --group bench python -m benchmarks.scaling`. Exits with 1 if a target is missed.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks import common, workload
from pgsluice import database
from pgsluice.database import Connection
from pgsluice_miners.core.threads import CORES
from tests.dask_cluster import dask_cluster
from tests.shop import call

WORKERS = ("one", "two", "three", "four")
_RULES = """
    SELECT md5(string_agg(concat(antecedent, consequent_items, count), ' ' ORDER BY antecedent, consequent))
    FROM sluice.rules
"""


class Measured(NamedTuple):
    rebuild: float
    refresh: float
    peaks: list[float]  # above an idle process, in MB: the server's, and then the workers'
    rules: tuple[str, str]  # digests of the first and the last


def measure(db: Connection, change: Callable[[], None], pids: list[int], **options: object) -> Measured:
    job = workload.JOBS["frequent"] | options
    # A job on a few baskets loads all the code. The processes then count as idle.
    call(db, "create_job", "job", **job | {"source": "few"})
    common.refresh(db, "job")
    call(db, "drop_job", "job")
    idle = list(map(common.peak_megabytes, pids))
    call(db, "create_job", "job", **job)
    rebuild, first = common.refresh(db, "job", rebuild=True, poll=0.5)[0], database.value(db, _RULES)
    refresh = median(change() or common.refresh(db, "job")[0] for _ in range(30))
    peaks = [common.peak_megabytes(pid) - before for pid, before in zip(pids, idle, strict=True)]
    last = database.value(db, _RULES)
    call(db, "drop_job", "job")
    return Measured(rebuild, refresh, peaks, (first, last))


def doors(data: Path) -> list[tuple[str, str]]:
    """With a local worker for each core. They can gain only what one process leaves idle."""
    took, busy, rules = [], [], set()
    with common.own_cluster() as (_, url), database.connect(url) as db:
        workload.Workload(db, data, 10)
        for arguments, shards in (((), None), (("--dask", "local"), CORES)):
            call(db, "create_job", "job", **workload.JOBS["frequent"], shards=shards)
            with common.server(url, *arguments):
                common.refresh(db, "job")
                psutil.cpu_percent()
                took.append(median(common.refresh(db, "job", rebuild=True)[0] for _ in range(3)))
                busy.append(psutil.cpu_percent())
            rules.add(database.value(db, _RULES))
            call(db, "drop_job", "job")
    if len(rules) > 1:
        sys.exit("the two jobs have different rules")
    what = f"A rebuild on {CORES} shard workers, times faster than one process"
    return [(what, f"{took[0] / took[1]:.2f}×; the cores are {busy[1]:.0f}% busy, against {busy[0]:.0f}%")]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--copies", type=int, default=98, help="of FIMI retail")
    given = parser.parse_args()
    with common.own_cluster() as (_, url), database.connect(url) as db:
        load = workload.Workload(db, given.data, given.copies)
        db.execute("CREATE TABLE few AS SELECT * FROM lines WHERE basket <= 20000")
        with dask_cluster(url, *WORKERS) as dask, common.server(url, "--dask", dask.address) as server:
            dask.await_workers(len(WORKERS))
            pids = [server.pid, *(dask.processes[name].pid for name in WORKERS)]
            sharded = measure(db, load.change, pids, shards=len(WORKERS))
        with common.server(url) as server:
            plain = measure(db, load.change, [server.pid])
        if sharded.rules[1] != plain.rules[0]:
            sys.exit("the two jobs have different rules")
        yardstick, yardstick_peak = common.yardstick(url, workload.SUPPORT, rounds=1)
    rows = [
        [
            name,
            f"{each.rebuild:.0f} s",
            f"{1000 * each.refresh:.0f} ms",
            *(f"{peak:,.0f} MB" for peak in peaks),
        ]
        for name, each, peaks in (
            ("One process", plain, (plain.peaks[0], 0)),
            ("Four workers", sharded, (sharded.peaks[0], max(sharded.peaks[1:]))),
        )
    ]
    rows.append(["Yardstick", f"{yardstick:.0f} s", "", f"{yardstick_peak:,.0f} MB", ""])
    common.print_table(
        [f"{load.lines:,} lines", "Rebuild", "Median refresh", "Server", "Largest worker"], rows
    )
    common.judge(
        [
            (
                "A worker's peak against the unsharded job's",
                max(sharded.peaks[1:]) / plain.peaks[0],
                "at most",
                0.35,
            ),
            ("The server's", sharded.peaks[0] / plain.peaks[0], "at most", 0.2),
            ("Refresh against the yardstick", yardstick / sharded.refresh, "at least", 50),
            ("Rebuild against the unsharded one", sharded.rebuild / plain.rebuild, "at most", 1.5),
        ]
    )


if __name__ == "__main__":
    main()
