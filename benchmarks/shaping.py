"""What each option that shapes a question costs, and how well planted differences are found.

Run as `uv run --group bench python -m benchmarks.shaping`. Exits with 1 if a target is missed.
"""

from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import common, planted, workload
from benchmarks.common import Target
from pgsluice import database
from pgsluice_miners.api import lines_of, mine_lines
from pgsluice_miners.options.settings import Thresholds
from tests.shop import call
from tests.support import pgsluice

OPTIONS = {
    "None": {},
    "50 segments": {"segment_column": "store"},
    "Two levels of categories": {"category_column": "class, department", "min_support": "0.005"},
    "An attribute": {"attribute_column": "weekday"},
    "Values": {"value_column": "quantity, price"},
    "A window of half the history": {"time_column": "basket"},
    "Folded items": {"fold_items": True},
    "One target": {"targets": ["41"]},
}


def costs(data: Path, copies: int, refreshes: int, chosen: list[str]) -> list[Target]:
    rows, targets, memory = [], [], {}
    with common.own_cluster() as (_, url), database.connect(url) as db:
        load = workload.Workload(db, data, copies, is_wide=True)
        yardstick, _ = common.yardstick(url, workload.SUPPORT)
        for name in chosen:
            window = {"max_age": load.baskets // 2} if "time_column" in OPTIONS[name] else {}
            call(db, "create_job", "job", **workload.JOBS["frequent"] | OPTIONS[name] | window)
            with common.server(url) as server:
                rebuild, _ = common.refresh(db, "job", rebuild=True)
                taken = [load.change() or common.refresh(db, "job")[0] for _ in range(refreshes)]
                memory[name] = common.peak_megabytes(server.pid)
            pgsluice("verify", "job", url=url)
            patterns = database.value(
                db,
                "SELECT patterns + coalesce((SELECT sum(patterns) FROM sluice.segments), 0) FROM sluice.jobs",
            )
            call(db, "drop_job", "job")
            db.execute("VACUUM")
            times = f"{1000 * median(taken):.0f} ms", f"{rebuild:.1f} s"
            rows.append([name, f"{patterns:,}", *times, f"{memory[name]:,.0f} MB"])
            targets.append(
                (f"{name}: refresh against the yardstick", yardstick / median(taken), "at least", 30)
            )
    common.print_table(["Option", "Patterns", "Median refresh", "Build", "Peak memory"], rows)
    if {"None", "50 segments"} <= memory.keys():
        targets.append(
            ("Memory of 50 segments against none", memory["50 segments"] / memory["None"], "at most", 2.5)
        )
    return targets


def one_target(data: Path) -> Target:
    """Mining alone, of FIMI retail, with its fifth commonest item as the target."""
    miner, _ = mine_lines(lines_of(common.fimi(data, "retail")), min_support=1)
    plain, aimed = (Thresholds.of("frequent", min_support="0.0002", targets=each) for each in (None, ["41"]))
    rounds = [
        [common.seconds(lambda each=each: miner.mine(each)) for each in (plain, aimed)] for _ in range(7)
    ]
    without, with_one = np.min(rounds, axis=0)
    return "Mining with one target, times faster than without", without / with_one, "at least", 1


def differences(runs: int) -> list[Target]:
    found = shown = true = alarms = 0
    for seed in range(runs):
        shop, random = planted.independent(seed, spread=seed % 2 / 2), np.random.default_rng([seed, 2])
        planted.add_segments(shop, random)
        listed = set(planted.differences(shop))
        found, shown, true = (
            found + len(listed & shop.differences),
            shown + len(listed),
            true + len(shop.differences),
        )
        random.shuffle(shop.segments)
        alarms += bool(planted.differences(shop))
    return [
        ("Recall of differences planted among 20 segments", found / true, "at least", 0.95),
        ("Their precision", found / shown, "at least", 0.95),
        ("Share of runs that show one with segments shuffled", alarms / runs, "at most", 0.05),
    ]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--copies", type=int, default=10, help="of FIMI retail")
    parser.add_argument("--refreshes", type=int, default=30)
    parser.add_argument("--runs", type=int, default=20, help="with planted differences")
    parser.add_argument("--options", nargs="*", choices=list(OPTIONS), default=list(OPTIONS))
    given = parser.parse_args()
    targets = costs(given.data, given.copies, given.refreshes, given.options) if given.options else []
    common.judge([*targets, one_target(given.data), *(differences(given.runs) if given.runs else ())])


if __name__ == "__main__":
    main()
