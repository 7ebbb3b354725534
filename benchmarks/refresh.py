"""Refreshes and rebuilds by a warm server, beside the yardstick on the same table."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from benchmarks import common, workload
from benchmarks.workload import Workload
from pgsluice import database
from pgsluice.database import Connection
from tests.shop import call
from tests.support import pgsluice

_DIFFERENT = """
    WITH ours AS (SELECT consequent_items[1], antecedent_items, count::int, antecedent_count::int
                  FROM sluice.rules WHERE job = 'frequent')
    SELECT count(*) FROM ((TABLE ours EXCEPT TABLE their_rules) UNION (TABLE their_rules EXCEPT TABLE ours)) d
"""


@dataclass
class Measured:
    """For one size of history. Times are in seconds, and memory in MB."""

    lines: int
    yardstick: float = 0
    yardstick_memory: float = 0
    refreshes: dict[str, list[float]] = field(default_factory=dict)
    rebuild: dict[str, float] = field(default_factory=dict)
    memory: dict[str, float] = field(default_factory=dict)
    idle: dict[str, float] = field(default_factory=dict)
    cold: dict[str, float] = field(default_factory=dict)


def measure(url: str, data: Path, copies: int, refreshes: int, kinds: list[str]) -> Measured:
    with database.connect(url) as db:
        load = Workload(db, data, copies)
        measured = Measured(load.lines)
        for kind in kinds:
            call(db, "create_job", kind, **workload.JOBS[kind])
            _measure_job(url, db, load, kind, refreshes, measured)
            if kind == "frequent":
                _measure_yardstick(url, db, measured)
            call(db, "drop_job", kind)
            db.execute("VACUUM")
    return measured


def _measure_job(
    url: str, db: Connection, load: Workload, kind: str, refreshes: int, measured: Measured
) -> None:
    # Compiling takes memory and time that only the first use on a machine needs.
    pgsluice("run", url=url)
    with common.server(url) as server:
        rebuilds = [common.refresh(db, kind, rebuild=True)[0] for _ in range(4 if kind == "frequent" else 2)]
        measured.rebuild[kind], measured.memory[kind] = (
            median(rebuilds[1:]),
            common.peak_megabytes(server.pid),
        )
        measured.refreshes[kind] = []
        for _ in range(refreshes):
            load.change()
            taken, mode = common.refresh(db, kind)
            if mode != "update":
                sys.exit(f"a refresh of {kind} was a {mode}")
            measured.refreshes[kind].append(taken)
        refreshed_at = database.value(db, "SELECT refreshed_at FROM sluice.jobs")
        # This locks the source's index. Any query of the source would wait for it, and the benchmark with it.
        with database.connect(url) as blocker, blocker.transaction(force_rollback=True):
            blocker.execute("ALTER INDEX lines_basket_idx SET TABLESPACE pg_default")
            measured.idle[kind] = median(common.refresh(db, kind, poll=0.002)[0] for _ in range(9))
        if database.value(db, "SELECT refreshed_at FROM sluice.jobs") != refreshed_at:
            sys.exit(f"an idle run of {kind} rewrote results")
    pgsluice("verify", kind, url=url)
    load.change()
    measured.cold[kind] = common.seconds(lambda: pgsluice("run", url=url))


def _measure_yardstick(url: str, db: Connection, measured: Measured) -> None:
    measured.yardstick, measured.yardstick_memory = common.yardstick(url, workload.SUPPORT)
    if different := database.value(db, _DIFFERENT):
        sys.exit(f"{different} rules differ between pgsluice and the yardstick")
