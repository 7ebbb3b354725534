"""Jobs that name only their columns, fed a data set in 300 steps, with a rebuild at every fifth.

Run as `uv run python -m benchmarks.steady`. Exits with 1 if a run fails, publishes over 30,000 patterns or
differs from a fresh mining, or if past 3,000 baskets a step changes the number of rules by over 1.5 times.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks import common
from benchmarks.workload import QUANTITIES
from pgsluice import database
from pgsluice.database import Connection
from pgsluice_miners.options.kinds import BASKET_KINDS
from pgsluice_miners.options.tuning import MOST_PATTERNS
from tests.shop import ALL_COLUMNS, Shop, call

SETS = ["online-retail", "retail", "BMS-WebView-2"]
STEPS = 300


def stage(db: Connection, url: str, data: Path, name: str) -> None:
    """Make the table `staged`, with the step of each line. A FIMI basket's time is its number."""
    if name == "online-retail":
        common.load_retail(url, data)
        db.execute(
            "CREATE TABLE whole AS SELECT invoice_no AS basket, stock_code AS item, quantity, "
            "invoice_date AS at "
            "FROM retail"
        )
    else:
        rng = np.random.default_rng(0)
        db.execute("CREATE TABLE whole (basket integer, item text, quantity integer, at integer)")
        with db.cursor().copy("COPY whole FROM STDIN") as copy:
            for key, items in enumerate(common.fimi(data, name)):
                for item, quantity in zip(items, rng.choice(QUANTITIES, len(items)).tolist(), strict=True):
                    copy.write_row((key, item, quantity, key))
    db.execute(
        f"CREATE TABLE staged AS SELECT whole.*, step FROM whole JOIN (SELECT basket, ntile({STEPS}) "
        "OVER (ORDER BY min(at), basket) AS step FROM whole GROUP BY 1) steps USING (basket);"
        "CREATE INDEX ON staged (step); CREATE TABLE lines (LIKE whole); CREATE INDEX ON lines (basket)"
    )


def replay(shop: Shop, kind: str) -> tuple[list[object], bool]:
    """A row for the table, and whether it meets the targets."""
    shop.db.execute("TRUNCATE lines")
    call(shop.db, "create_job", "shop", kind=kind, **ALL_COLUMNS)
    seen = []
    for step in range(1, STEPS + 1):
        shop.db.execute(
            "INSERT INTO lines SELECT basket, item, quantity, at FROM staged WHERE step = %s", [step]
        )
        call(shop.db, "refresh", "shop")
        # As a server runs it. A verification comes just before a rebuild, which would hide a fault.
        outcome = shop.run(scheduled=True, rebuild=step % 5 == 0, verify=step % 50 == 49)
        assert not outcome.drifted_baskets
        seen.append(shop.job())
    call(shop.db, "drop_job", "shop")
    steps = [(old.rules, new.rules) for old, new in pairwise(seen) if new.baskets > 3000]
    swing, most, last = (
        max(max(pair) / min(pair) for pair in steps),
        max(job.patterns for job in seen),
        seen[-1],
    )
    row = [f"{swing:.2f}×", f"{most:,}", f"{last.patterns:,}", f"{last.min_support:g}", f"{last.min_count:g}"]
    return row, swing <= 1.5 and most <= MOST_PATTERNS and not last.left_out_baskets


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--kinds", nargs="+", choices=BASKET_KINDS, default=BASKET_KINDS)
    options = parser.parse_args()
    rows, met = [], True
    for name in options.sets:
        with common.own_cluster() as (_, url), database.connect(url) as db, database.Pool(url) as pool:
            stage(db, url, options.data, name)
            for kind in options.kinds:
                row, is_steady = replay(Shop(db, pool), kind)
                rows.append([name, f"`{kind}`", *row])
                print(*rows[-1], file=sys.stderr, flush=True)
                met &= is_steady
    names = ["Set", "Kind", "Largest step in rules", "Most patterns", "Patterns at the end", "Support"]
    common.print_table([*names, "Count"], rows)
    sys.exit(not met)


if __name__ == "__main__":
    main()
