"""The processor time of findings, and their memory with 100,000 items and up to a million customers.

Run as `uv run python -m benchmarks.findings_cost`.
"""

import time
import tracemalloc
from collections.abc import Callable
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import common
from benchmarks.workload import QUANTITIES, SUPPORT
from pgsluice_miners.api import mine_lines
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.findings import find_changes, find_follow_ups
from pgsluice_miners.incremental.offers import offers_in
from pgsluice_miners.options.shape import Shape

KINDS = ("frequent", "fuzzy")
ROUNDS, ITEMS = 3, 100_000


class Job:
    """Of these baskets, whose numbers are their times. Each is of one of so many `customers`, if any."""

    def __init__(self, kind: str, baskets: Array, items: Array, customers: int) -> None:
        random = np.random.default_rng(0)
        names, amounts = Strings.of(map(str, range(items.max() + 1))), Strings.of(map(str, QUANTITIES))
        quantities = amounts.take(random.integers(len(QUANTITIES), size=len(items)))
        lines = Lines(Strings.of_numbers(baskets), names.take(items), quantities, baskets)
        if customers:
            whose = random.permutation(baskets[-1] + 1) % customers
            lines = lines._replace(customers=Strings.of(map(str, range(customers))).take(whose[baskets]))
        self.miner, self._results = mine_lines(
            lines, kind, Shape(has_customers=customers > 0), min_support=SUPPORT
        )

    def find(self) -> None:
        counted = self.miner.counted(self._results)
        self.miner.insights(counted)
        find_changes(counted.counts)
        self.miner.bundles(counted)
        find_follow_ups(counted.counts, Clock("int8").days)

    def offer(self) -> None:
        offers_in(self.miner, Clock("int8"))


def processor_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(data: Path, kind: str, copies: int) -> list[str]:
    """On copies of FIMI retail, each without a random tenth of its lines. A customer has ten baskets."""
    baskets = common.fimi(data, "retail")
    sizes, items = np.tile(list(map(len, baskets)), copies), np.tile(np.concatenate(baskets), copies)
    kept = np.random.default_rng(0).random(len(items)) >= 0.1
    numbers = np.arange(len(sizes)).repeat(sizes)[kept]
    plain, known = (Job(kind, numbers, items[kept], customers) for customers in (0, len(sizes) // 10))
    rounds = [list(map(processor_seconds, (plain.find, known.find, plain.offer))) for _ in range(ROUNDS)]
    return [f"`{kind}`", f"{kept.sum():,}", *(f"{each:.2f} s" for each in np.median(rounds, axis=0))]


def memory(kind: str, lines: int) -> list[str]:
    """Baskets of ten lines. Item k is drawn in proportion to 1/k^0.7. There is a customer for 12 lines."""
    chances = np.arange(1, ITEMS + 1) ** -0.7
    items = np.random.default_rng(0).choice(ITEMS, lines, p=chances / chances.sum())
    cells = [f"`{kind}`", f"{lines:,}"]
    for customers in (0, lines // 12):
        job = Job(kind, np.arange(lines) // 10, items, customers)
        tracemalloc.start()
        job.find()
        job.offer()
        cells.append(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()
    return cells


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--copies", type=int, nargs="*", default=[1, 10], help="of FIMI retail")
    parser.add_argument("--lines", type=int, nargs="*", default=[1_000_000, 4_000_000], help="for memory")
    given = parser.parse_args()
    rows = [speed(given.data, *each) for each in product(KINDS, given.copies)]
    common.print_table(["Kind", "Lines", "Findings", "With customers", "Offers"], rows)
    common.print_table(
        ["Kind", "Lines", "Peak", "With customers"], [memory(*each) for each in product(KINDS, given.lines)]
    )


if __name__ == "__main__":
    main()
