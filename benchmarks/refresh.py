"""Refreshes and rebuilds by a warm server, beside the yardstick on the same table."""

import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import common, workload
from benchmarks.workload import Workload
from pgsluice import database
from pgsluice.database import Connection
from pgsluice.service.scheduler import BUSY
from tests.shop import call
from tests.support import pgsluice

_DIFFERENT = """
    WITH ours AS (SELECT consequent_items[1], antecedent_items, count::int, antecedent_count::int
                  FROM sluice.rules WHERE job = 'frequent')
    SELECT count(*) FROM ((TABLE ours EXCEPT TABLE their_rules) UNION (TABLE their_rules EXCEPT TABLE ours)) d
"""


@dataclass
class Costs:
    """Of one job. Times are in seconds, memory in MB, and what is written to the WAL in bytes."""

    refreshes: list[float] = field(default_factory=list)
    rebuild: float = 0
    memory: float = 0
    idle: float = 0
    upkeep: float = 0  # the run at which the findings fall due, after all the refreshes
    cold: float = 0
    refresh_wal: float = 0


@dataclass
class Measured:
    """For one kind and one size of history."""

    lines: int
    ours: Costs
    yardstick: float
    yardstick_memory: float

    def cells(self) -> list[str]:
        costs = self.ours
        return [
            f"{self.lines / 1e6:.1f} M",
            *(
                f"{1000 * each:,.0f} ms"
                for each in (median(costs.refreshes), max(costs.refreshes), costs.idle)
            ),
            *(f"{each:.1f} s" for each in (costs.upkeep, costs.cold, costs.rebuild)),
            f"{costs.memory:,.0f} MB",
            f"{costs.refresh_wal / 1e3:,.0f} kB",
            f"{self.yardstick:.1f} s, {self.yardstick_memory:,.0f} MB",
        ]


def doors(
    data: Path, refreshes: int = 200, kinds: tuple[str, ...] = tuple(workload.JOBS)
) -> list[tuple[str, str]]:
    """Prints the times. A machine's speed drifts, so all of one kind is measured within minutes."""
    with ExitStack() as stack:
        shops = []
        for copies in (1, 10):
            _, url = stack.enter_context(common.own_cluster())
            db = stack.enter_context(database.connect(url))
            shops.append((url, db, Workload(db, data, copies)))
        found = {kind: [_measured(*shop, kind, refreshes) for shop in shops] for kind in kinds}
        rows = _ratios(found, refreshes)
        if "fuzzy" in found:
            url, db, load = shops[1]
            db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs")
            load.weigh()
            times = _costs(url, db, load, "fuzzy", 1).memory / found["fuzzy"][1].ours.memory
            rows.append(("The memory of `fuzzy` with weights, against whole quantities", f"{times:.2f}×"))
    names = ["Median refresh", f"Slowest of {refreshes}", "Idle run", "Upkeep", "Cold `run`", "Rebuild"]
    common.print_table(
        ["Kind", "Lines", *names, "Peak memory", "WAL", "Yardstick"],
        [[f"`{kind}`", *size.cells()] for kind, sizes in found.items() for size in sizes],
    )
    return rows


def _ratios(found: dict[str, list[Measured]], refreshes: int) -> list[tuple[str, str]]:
    names = (
        f"A refresh, times faster than the yardstick: {', '.join(f'`{kind}`' for kind in found)}",
        "The same refresh, against one at a tenth of the history",
        f"The slowest of {refreshes}, against the median",
        "A rebuild, times faster than the yardstick",
        "Peak memory, against the yardstick's",
    )
    columns = []
    for small, large in found.values():
        ours, typical = large.ours, median(large.ours.refreshes)
        ratios = (
            typical / median(small.ours.refreshes),
            max(ours.refreshes) / typical,
            large.yardstick / ours.rebuild,
            ours.memory / large.yardstick_memory,
        )
        columns.append([f"{large.yardstick / typical:.0f}×", *(f"{each:.2f}×" for each in ratios)])
    return [(name, ", ".join(cells)) for name, *cells in zip(names, *columns, strict=True)]


def _measured(url: str, db: Connection, load: Workload, kind: str, refreshes: int) -> Measured:
    measured = Measured(
        load.lines, _costs(url, db, load, kind, refreshes), *common.yardstick(url, workload.SUPPORT)
    )
    pgsluice("verify", kind, url=url)
    if kind == "frequent" and (different := database.value(db, _DIFFERENT)):
        sys.exit(f"{different} rules differ between pgsluice and the yardstick")
    return measured


def _upkeep(db: Connection) -> float:
    """Let the findings fall due now, and wait for them. Gives the seconds of the run that did the upkeep."""
    time.sleep(BUSY)
    db.execute("UPDATE sluice_internal.job_state SET findings_due_at = now()")
    while database.value(db, "SELECT findings_due_at FROM sluice_internal.job_state"):
        time.sleep(0.1)
    latest = "SELECT finished_at - started_at FROM sluice.runs ORDER BY run_id DESC LIMIT 1"
    return float(database.value(db, latest).total_seconds())


def _costs(url: str, db: Connection, load: Workload, kind: str, refreshes: int) -> Costs:
    def run(**how: bool | float) -> tuple[float, float]:
        """Its seconds, and its bytes of WAL."""
        before = database.value(db, "SELECT pg_current_wal_insert_lsn()")
        taken, mode = common.refresh(db, kind, **how)
        if mode != "update" and "rebuild" not in how:
            sys.exit(f"a refresh of {kind} was a {mode}")
        return taken, float(database.value(db, "SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", [before]))

    def cold() -> float:
        load.change()
        return common.seconds(partial(pgsluice, "run", url=url))

    # Compiling takes memory and time that only the first use on a machine needs.
    db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs")
    call(db, "create_job", kind, **workload.JOBS[kind] | {"filter": "basket < 90000"})
    cold(), cold()
    call(db, "alter_job", kind, reset=["filter"])
    db.execute("VACUUM")
    costs = Costs()
    with common.server(url) as server:
        rebuilds = [run(rebuild=True)[0] for _ in range(4 if kind == "frequent" else 2)]
        costs.rebuild = median(rebuilds[1:])
        # The first two load the kernels that only an update needs.
        times, written = zip(*[load.change() or run() for _ in range(refreshes + 2)][2:], strict=True)
        costs.refreshes, costs.refresh_wal = list(times), median(written)
        refreshed_at = database.value(db, "SELECT refreshed_at FROM sluice.jobs")
        # This locks the source's index. Any query of the source would wait for it, and the benchmark with it.
        with database.connect(url) as blocker, blocker.transaction(force_rollback=True):
            blocker.execute("ALTER INDEX lines_basket_idx SET TABLESPACE pg_default")
            costs.idle = median(run(poll=0.002)[0] for _ in range(9))
        if database.value(db, "SELECT refreshed_at FROM sluice.jobs") != refreshed_at:
            sys.exit(f"an idle run of {kind} rewrote results")
        costs.upkeep = _upkeep(db)
        costs.memory = common.peak_megabytes(server.pid)
    # The first may fold the snapshot's log into a new base.
    costs.cold = median(cold() for _ in range(3))
    return costs
