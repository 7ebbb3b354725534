"""Counts of any itemset from any time on: in all baskets, by size or by period."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings, offsets_of, sort_rows, stack_rows, with_room
from pgsluice_miners.core.arrays import resized
from pgsluice_miners.counts.counter import Counter, Strata
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings.customers import Customers, Side, Weighing
from pgsluice_miners.findings.periods import Periods, periods_of

# An itemset matrix that holds only the empty itemset.
EMPTY = np.full((1, 1), -1, np.int32)
POOLED, BY_SEGMENT = Strata(), Strata(by_segment=True)
# Counts by itemset and stratum that are held at once.
MOST_CELLS = 1_000_000
# Sizes within 6% share a class, so each up to 18 has its own.
_CLASSES_PER_DOUBLING = 12


class Known:
    """The counts of the itemsets that were asked for. One test after another asks for the same."""

    def __init__(self, rows: Array, counts: Array) -> None:
        """The rows are distinct, and in canonical form."""
        self._rows, self.counts = Dictionary(Strings.of_rows(rows)), counts

    def of(self, rows: Array, count: Callable[[Array], Array]) -> Array:
        """`count` is given the places of the rows that are new."""
        known, places = len(self._rows), self._rows.add(Strings.of_rows(rows))
        if new := len(self._rows) - known:
            at = np.empty(new, np.int64)
            at[places[places >= known] - known] = np.flatnonzero(places >= known)
            self.counts = with_room(self.counts, known + new)
            self.counts[known : known + new] = count(at)
        counts: Array = self.counts[places]
        return counts


class Counts:
    """Itemsets are rows of members, be those items, their terms or graph patterns."""

    def __init__(self, counter: Counter, customers: Customers | None = None) -> None:
        self.customers = customers
        self.counter, self.baskets, self.unit = counter, int(counter.size_counts.sum()), counter.unit
        self._known, self._periods = dict[Strata, Known](), dict[int, Periods]()
        self.by_size, self.mean_sizes = self.size_classes(_CLASSES_PER_DOUBLING)

    def size_classes(self, per_doubling: int) -> tuple[Strata, Array]:
        """Fixed classes of baskets of about one size, up to the largest, and the mean size in each."""
        baskets = resized(self.counter.size_counts, max(len(self.counter.size_counts), 2))[1:]
        sizes = np.arange(len(baskets)) + 1
        firsts = np.unique(np.ceil(per_doubling * np.log2(sizes)), return_index=True)[1]
        lines, baskets = np.add.reduceat([sizes * baskets, baskets], firsts, axis=1)
        return Strata(sizes=tuple(sizes[firsts[1:]].tolist())), lines / np.maximum(baskets, 1)

    def count(
        self, rows: Array, since: Array | int = ALWAYS, strata: Strata = POOLED, segments: Array | None = None
    ) -> Array:
        """By itemset and stratum, the baskets that hold it. A term must fit to a half or more."""
        return self._count(_sorted(rows), _each(since, rows), strata, segments)[:, 0]

    def _count(self, rows: Array, since: Array, strata: Strata, segments: Array | None) -> Array:
        """As `Counter.count`, for sorted rows. Where there is a quicker way, it overrides this."""
        return self.counter.count(rows, since, strata, segments)

    def count_each(self, matrices: Sequence[Array], strata: Strata = POOLED) -> list[Array]:
        """For itemset matrices of one height. An itemset that stands in several is counted once."""
        rows = stack_rows(*matrices)
        if strata == POOLED or strata.by_segment or min(strata.shape) > 1:
            return np.split(self.count(rows, strata=strata), len(matrices))
        if strata not in self._known or self._known[strata].counts.size > MOST_CELLS:
            self._known[strata] = Known(rows[:0], np.zeros((0, max(strata.shape)), np.int32))
        counts = self._known[strata].of(rows := _sorted(rows), lambda at: self.count(rows[at], strata=strata))
        return np.split(counts.astype(float), len(matrices))

    def degrees(
        self, rows: Array, since: Array | int = ALWAYS, strata: Strata = POOLED, segments: Array | None = None
    ) -> Array:
        """By itemset and stratum, the count as it is published, times `unit`."""
        return self._count(_sorted(rows), _each(since, rows), strata, segments)[:, -1]

    def weigh(self, itemsets: Sequence[Array], side: Side | None = None) -> Weighing:
        """For the four itemset matrices that a `Contrast` counts. Without customers, all weigh fully."""
        if self.customers is None or len(itemsets[0]) == 0:
            return Weighing.full(len(itemsets[0]))
        return self.customers.weigh(list(map(_sorted, itemsets)), side)

    @cached_property
    def _newest_first(self) -> Array:
        return offsets_of(self.counter.time_counts[::-1])

    @property
    def baskets_from(self) -> Array:
        """How many baskets are at or after each of the distinct times."""
        return self._newest_first[:0:-1]

    def baskets_since(self, times: Array) -> Array:
        """The same for any times."""
        found: Array = self._newest_first[::-1][self.counter.times.searchsorted(times)]
        return found

    def start_of_newest(self, baskets: Array) -> Array:
        """The first of the distinct times from which there are at most so many baskets, or else the last."""
        within = np.searchsorted(self._newest_first[1:], baskets, "right")
        starts: Array = len(self.baskets_from) - np.maximum(within, 1)
        return starts

    def periods(self, least: int) -> Periods:
        if least not in self._periods:
            self._periods[least] = periods_of(self.counter.times, self.baskets_from, least)
        return self._periods[least]


def _sorted(rows: Array) -> Array:
    return sort_rows(rows) if rows.shape[1] else EMPTY.repeat(len(rows), 0)


def _each(since: Array | int, rows: Array) -> Array:
    return np.broadcast_to(np.asarray(since, np.int64), len(rows))
