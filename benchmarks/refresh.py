"""Refreshes and rebuilds by a warm server, beside the yardstick and the last release on the same table."""

import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import common, workload
from benchmarks.workload import Workload
from pgsluice import database
from pgsluice.database import Connection
from tests import released
from tests.shop import call
from tests.support import COMMAND, environment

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
    rebuild_wal: float = 0


@dataclass
class Measured:
    """For one kind and one size of history."""

    lines: int
    ours: Costs
    yardstick: float
    yardstick_memory: float
    released: Costs = field(default_factory=Costs)
    memory_with_weights: float = 0  # of the kind `fuzzy`


def measure(data: Path, refreshes: int, kinds: list[str]) -> dict[str, tuple[Measured, Measured]]:
    """By kind: with one copy of the data, and with ten.

    A machine's speed drifts. So all that is compared for one kind is measured within a few minutes.
    """
    with ExitStack() as stack:
        last = ["env", *map("=".join, released.variables(released.COMMITS[-1]).items()), *COMMAND]
        shops = []
        for copies in (1, 10):
            _, url = stack.enter_context(common.own_cluster())
            db = stack.enter_context(database.connect(url))
            shops.append((url, db, Workload(db, data, copies)))
        found = {}
        for kind in kinds:
            _, large = found[kind] = (
                _measured(*shops[0], kind, refreshes),
                _measured(*shops[1], kind, refreshes),
            )
            _replace(url, COMMAND, last)
            large.released = _costs(*shops[1], kind, refreshes, last)
            _replace(url, last, COMMAND)
        for measured, (url, db, load) in zip(found.get("fuzzy", ()), shops, strict=False):
            db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs")
            load.weigh()
            measured.memory_with_weights = _costs(url, db, load, "fuzzy", 1).memory
    return found


def _measured(url: str, db: Connection, load: Workload, kind: str, refreshes: int) -> Measured:
    measured = Measured(
        load.lines, _costs(url, db, load, kind, refreshes), *common.yardstick(url, workload.SUPPORT)
    )
    _run(url, COMMAND, "verify", kind)
    if kind == "frequent" and (different := database.value(db, _DIFFERENT)):
        sys.exit(f"{different} rules differ between pgsluice and the yardstick")
    return measured


def _run(url: str, command: Sequence[str], *arguments: str) -> None:
    subprocess.run([*command, *arguments], env=environment(url), check=True, capture_output=True)


def _replace(url: str, old: Sequence[str], new: Sequence[str]) -> None:
    _run(url, old, "uninstall", "--yes")
    _run(url, new, "migrate")


def _upkeep(db: Connection) -> float:
    """Let the findings fall due now, and wait for them. Gives the seconds of the run that did the upkeep."""
    db.execute("UPDATE sluice_internal.job_state SET findings_due_at = now()")
    while database.value(db, "SELECT findings_due_at FROM sluice_internal.job_state"):
        time.sleep(0.1)
    latest = "SELECT finished_at - started_at FROM sluice.runs ORDER BY run_id DESC LIMIT 1"
    return float(database.value(db, latest).total_seconds())


def _costs(
    url: str, db: Connection, load: Workload, kind: str, refreshes: int, command: Sequence[str] = COMMAND
) -> Costs:
    def run(**how: bool | float) -> tuple[float, float]:
        """Its seconds, and its bytes of WAL."""
        before = database.value(db, "SELECT pg_current_wal_insert_lsn()")
        taken, mode = common.refresh(db, kind, **how)
        if mode != "update" and "rebuild" not in how:
            sys.exit(f"a refresh of {kind} was a {mode}")
        return taken, float(database.value(db, "SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", [before]))

    def cold() -> float:
        load.change()
        return common.seconds(partial(_run, url, command, "run"))

    # Compiling takes memory and time that only the first use on a machine needs.
    db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs")
    call(db, "create_job", kind, **workload.JOBS[kind] | {"filter": "basket < 90000"})
    cold(), cold()
    call(db, "alter_job", kind, reset=["filter"])
    db.execute("VACUUM")
    costs = Costs()
    with common.server(url, command=command) as server:
        rebuilds = [run(rebuild=True) for _ in range(4 if kind == "frequent" else 2)]
        costs.rebuild, costs.rebuild_wal = map(median, zip(*rebuilds[1:], strict=True))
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
