"""The processor time of findings after a small change, and their memory with 100,000 items.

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
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.findings import find_changes
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.offers import offers_in
from pgsluice_miners.options.settings import MinerOptions, Thresholds

KINDS = ("frequent", "fuzzy")
ROUNDS, ADDED, DELETED, ITEMS = 5, 100, 20, 100_000


class Job:
    """All but the last few of these baskets, whose numbers are their times."""

    def __init__(self, kind: str, baskets: Array, items: Array) -> None:
        self._random = np.random.default_rng(0)
        names, amounts = Strings.of(map(str, range(items.max() + 1))), Strings.of(map(str, QUANTITIES))
        quantities = amounts.take(self._random.integers(len(QUANTITIES), size=len(items)))
        self._lines = Lines(Strings.of_numbers(baskets), names.take(items), quantities, baskets)
        self.miner, self._given = BasketMiner(MinerOptions.of(kind)), Thresholds.of(kind, min_support=SUPPORT)
        self._next = 0
        self._add(baskets[-1] - ROUNDS * ADDED, baskets[:0])

    def change(self) -> None:
        self._add(ADDED, self._random.choice(self._next, DELETED, replace=False))

    def _add(self, count: int, deleted: Array) -> None:
        first, end = np.searchsorted(self._lines.times, [self._next, self._next + count])
        self.miner.replace(Strings.of_numbers(deleted), [self._lines.take(np.arange(first, end))])
        self._next, self._results = self._next + count, self.miner.mine(self._given)

    def find(self) -> None:
        counted = self.miner.counted(self._results)
        self.miner.insights(counted)
        find_changes(counted.counts)

    def offer(self) -> None:
        offers_in(self.miner, Clock("int8"))


def processor_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def speed(data: Path, kind: str, copies: int) -> list[str]:
    """On copies of FIMI retail, each without a random tenth of its lines."""
    baskets = common.fimi(data, "retail")
    sizes, items = np.tile(list(map(len, baskets)), copies), np.tile(np.concatenate(baskets), copies)
    kept = np.random.default_rng(0).random(len(items)) >= 0.1
    job, rounds = Job(kind, np.arange(len(sizes)).repeat(sizes)[kept], items[kept]), []
    for _ in range(ROUNDS):
        job.miner._kept.forget()
        afresh = processor_seconds(job.find)
        job.change()
        rounds.append([afresh, processor_seconds(job.find), processor_seconds(job.offer)])
    return [f"`{kind}`", f"{kept.sum():,}", *(f"{each:.2f} s" for each in np.median(rounds, axis=0))]


def memory(kind: str, lines: int) -> list[str]:
    """Baskets of ten lines. Item k is drawn in proportion to 1/k^0.7."""
    chances = np.arange(1, ITEMS + 1) ** -0.7
    items = np.random.default_rng(0).choice(ITEMS, lines, p=chances / chances.sum())
    job = Job(kind, np.arange(lines) // 10, items)
    job.find()
    job.change()
    tracemalloc.start()
    job.find()
    job.offer()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return [f"`{kind}`", f"{lines:,}", f"{peak / 1e6:.0f} MB"]


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--copies", type=int, nargs="*", default=[1, 10], help="of FIMI retail")
    parser.add_argument("--lines", type=int, nargs="*", default=[1_000_000, 4_000_000], help="for memory")
    given = parser.parse_args()
    rows = [speed(given.data, *each) for each in product(KINDS, given.copies)]
    common.print_table(["Kind", "Lines", "Afresh", "After a change", "Offers"], rows)
    common.print_table(["Kind", "Lines", "Peak"], [memory(*each) for each in product(KINDS, given.lines)])


if __name__ == "__main__":
    main()
