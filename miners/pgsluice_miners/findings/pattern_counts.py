"""One mining's patterns, and counts of any itemset from any time on: in all baskets, by size or by period."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, sort_rows
from pgsluice_miners.counts.constraints import NO_LINKS, Constraints
from pgsluice_miners.counts.counter import Counter, Strata
from pgsluice_miners.counts.results import ALWAYS, Results

# An itemset matrix that holds only the empty itemset.
EMPTY = np.full((1, 1), -1, np.int32)
POOLED, BY_SEGMENT = Strata(), Strata(by_segment=True)
# Sizes within 6% share a class, so each up to 18 has its own.
_CLASSES_PER_DOUBLING = 12
_PERIODS = 64


class Periods(NamedTuple):
    """Stretches of the history, oldest first."""

    strata: Strata
    firsts: Array  # where each starts among the distinct times
    baskets: Array
    divisible: Array  # whether it has several times


class PatternCounts:
    """Itemsets are rows of members. In the fuzzy kinds, a member is a term or an item in any quantity."""

    def __init__(
        self,
        results: Results,
        counter: Counter,
        parents: Ragged = NO_LINKS,
        constraints: Constraints = Constraints(),  # noqa: B008
    ) -> None:
        """`parents` has each item's categories, which are items here too."""
        self._parents, self.constraints = parents, constraints
        self.results, self.patterns, self.counter = results, results.patterns, counter
        self.baskets, self.unit = int(counter.size_counts.sum()), counter.unit
        self.lengths: Array = (self.patterns.rows >= 0).sum(axis=1)
        terms, items = np.split(counter.member_counts, [counter.first_item])
        self.item_counts: Array = items // self.unit
        self.term_count, self.item_count = int(np.count_nonzero(terms)), int(np.count_nonzero(items))
        self._items = np.concatenate([results.member_items[: len(terms)], np.arange(len(items)), [-1]])
        self.by_size, self.mean_sizes = self.size_classes(_CLASSES_PER_DOUBLING)

    def size_classes(self, per_doubling: int) -> tuple[Strata, Array]:
        """Classes of baskets of about one size, and the mean size in each."""
        sizes = np.flatnonzero(self.counter.size_counts)
        firsts = np.unique(np.ceil(per_doubling * np.log2(sizes)), return_index=True)[1]
        baskets = self.counter.size_counts[sizes]
        means = np.add.reduceat(sizes * baskets, firsts) / np.add.reduceat(baskets, firsts)
        return Strata(sizes=tuple(sizes[firsts[1:]])), means

    def items(self, rows: Array) -> Array:
        """The item of each member, with the same padding."""
        items: Array = self._items[rows]
        return items

    def without_terms(self, rows: Array) -> Array:
        """Each member's item in any quantity, as a member."""
        return np.where(rows < 0, -1, self._items[rows] + self.counter.first_item).astype(np.int32)

    def widened(self, rows: Array) -> Iterator[tuple[Array, Array, Array]]:
        """By column: places of itemsets, those with a category for that member, and the category."""
        for column in range(rows.shape[1] if len(self._parents.values) else 0):
            at = np.flatnonzero(rows[:, column] >= self.counter.first_item)
            parents = self._parents.take(self._items[rows[at, column]])
            wider = rows[at := at[parents.owners()]]
            wider[:, column] = parents.values + self.counter.first_item
            yield at, wider, parents.values

    def find(self, rows: Array) -> Array:
        """These itemsets' places among the patterns; -1 for those that are none."""
        return self._known.find(Strings.of_rows(sort_rows(rows))).astype(np.int64)

    def count(
        self, rows: Array, since: Array | int = ALWAYS, strata: Strata = POOLED, segments: Array | None = None
    ) -> Array:
        """By itemset and stratum, the baskets that hold it. A term must fit to a half or more."""
        rows, since = sort_rows(rows) if rows.shape[1] else EMPTY.repeat(len(rows), 0), _each(since, rows)
        if strata != POOLED or self.unit > 1 or len(self.patterns) == 0 or segments is not None:
            return self.counter.count(rows, since, strata, segments)[:, 0]
        # A crisp pattern's count over its own lifetime is known.
        places = self._known.find(Strings.of_rows(rows))
        counts: Array = self.patterns.counts[places, None].astype(float)
        if (unknown := (places < 0) | (since != self.patterns.since[places])).any():
            counts[unknown] = self.counter.count(rows[unknown], since[unknown], strata)[:, 0]
        return counts

    def degrees(
        self, rows: Array, since: Array | int = ALWAYS, strata: Strata = POOLED, segments: Array | None = None
    ) -> Array:
        """By itemset and stratum, the count as it is published, times `unit`."""
        return self.counter.count(rows, _each(since, rows), strata, segments)[:, -1]

    @cached_property
    def baskets_from(self) -> Array:
        """How many baskets are at or after each of the distinct times."""
        return np.cumsum(self.counter.time_counts[::-1])[::-1]

    def start_of_newest(self, baskets: Array) -> Array:
        """The first of the distinct times from which there are at most so many baskets, or else the last."""
        within = np.searchsorted(self.baskets_from[::-1], baskets, "right")
        starts: Array = len(self.baskets_from) - np.maximum(within, 1)
        return starts

    def periods(self, least: int) -> Periods:
        """Periods of equally many baskets, `least` or more. The last is halved again and again."""
        count = min(max(self.baskets // least, 1), _PERIODS)
        halves = self.baskets / count / 2.0 ** np.arange(1, 32)
        newest = np.append(self.baskets * np.arange(1, count + 1) / count, halves[halves >= least])
        firsts, times = np.unique(self.start_of_newest(newest.astype(np.int64))), self.counter.times
        baskets = -np.diff(self.baskets_from[firsts], append=0)
        divisible = np.diff(firsts, append=len(times)) > 1
        return Periods(Strata(tuple(times[firsts[1:]])), firsts, baskets, divisible)

    @cached_property
    def _known(self) -> Dictionary:
        return Dictionary(Strings.of_rows(self.patterns.rows))


def _each(since: Array | int, rows: Array) -> Array:
    return np.broadcast_to(np.asarray(since, np.int64), len(rows))
