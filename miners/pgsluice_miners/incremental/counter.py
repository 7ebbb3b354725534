"""A job's baskets as findings count them: over all shards, and with everything numbered by its name.

Findings settle ties by number. So they come out the same however the baskets were split, or came to be.
"""

from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.customers import numbered
from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged, sort_rows
from pgsluice_miners.core.arrays import added_up
from pgsluice_miners.counts.constraints import Constraints
from pgsluice_miners.counts.counter import Holders, ItemLines, Strata
from pgsluice_miners.counts.holdings import Holdings
from pgsluice_miners.counts.results import Results
from pgsluice_miners.findings import PatternCounts
from pgsluice_miners.findings.customers import Customers
from pgsluice_miners.incremental.quantities import StoreQuantities, item_lists
from pgsluice_miners.incremental.shard import ALL, Shard
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.itemsets.counter import IndexCounter
from pgsluice_miners.itemsets.counting import rarest
from pgsluice_miners.options.settings import Thresholds


class Counted(NamedTuple):
    """A mining's results for findings to test. The arrays lead back from their numbers to the miner's."""

    counts: PatternCounts
    names: Array  # of its items
    segments: list[str]
    members: Array  # the miner's own, after which come its items in any quantity; and last, -1 for padding

    def by_name(self) -> dict[str, int]:
        """Each item in any quantity, as it is numbered here."""
        return {name: place for place, name in enumerate(self.names.tolist(), self.counts.counter.first_item)}

    def numbered(self, rows: Array) -> Array:
        """Itemsets of the miner's members, as they are numbered here."""
        return sort_rows(_places(self.members[:-1], rows.max(initial=0) + 1)[rows])


def counted(store: BasketStore, results: Results, given: Thresholds) -> Counted:
    """The shards must have an index of all their baskets as they now are."""
    # Each member of a pattern is a pattern by itself.
    items = store.shown_items(results.patterns.rows[:, 0])
    items = items[np.argsort(store.members.names[items], kind="stable")]
    item_places, members = _places(items, len(store.members)), items
    terms = items[:0]
    if book := store.book:
        table = book.table(items)
        terms, members = table.member, np.append(table.member, len(book.member_items) + items)
    segments = store.segment_names()
    counter = StoreCounter(store, members, len(terms), np.array(list(segments.values()), np.int64))

    rows = sort_rows(_places(members, len(store.member_items))[results.patterns.rows])
    member_items = item_places[store.member_items[terms if book else items]]
    renumbered = results._replace(patterns=replace(results.patterns, rows=rows), member_items=member_items)

    def relinked(links: Ragged) -> Ragged:
        ones, others = item_places[links.owners()], item_places[links.values]
        real = (ones >= 0) & (others >= 0)
        return Ragged.of_pairs(ones[real], others[real], len(items))

    targets = store.search(given).constraints.targets
    constraints = Constraints(
        relinked(store.members.excluded_pairs), None if targets is None else targets[items]
    )
    roles, parents = store.members.roles[items], relinked(store.members.parents())
    customers = counter.customers() if store.options.shape.has_customers else None
    counts = PatternCounts(renumbered, given, counter, roles, parents, constraints, customers)
    return Counted(counts, store.members.names[items], list(segments), np.append(members, -1))


def _places(numbers: Array, count: int) -> Array:
    """For each number below `count`, and for -1: its place among these, or -1."""
    places = np.full(max(count, numbers.max(initial=0) + 1) + 1, -1, np.int32)
    places[numbers] = np.arange(len(numbers))
    return places


class StoreCounter:
    """The `BasketCounter` whose members and segments are these of the store's.

    It serves until the store's next change.
    """

    def __init__(self, store: BasketStore, members: Array, first_item: int, segments: Array) -> None:
        self._store, self._each, self._members = store, store.shards.each, np.append(members, -1)
        self.unit, self.first_item, self.parts = store.unit, first_item, store.shards.count
        classes = np.full(len(store.members.segments) + 1, len(segments), np.int32)
        classes[segments], self._classes = np.arange(len(segments)), classes
        numbers = _Numbers(len(store.member_items), len(store.members), self.unit, classes, len(segments))
        *sums, times, time_counts = zip(*self._each(_prepare, numbers), strict=True)
        member_counts, self.size_counts, self.segment_counts = map(added_up, sums)
        self.member_counts, self.times, self.time_counts = member_counts[members], times[0], time_counts[0]
        if len(times) > 1:
            order = np.argsort(every := np.concatenate(times), kind="stable")
            firsts = np.flatnonzero(np.append(len(order) > 0, every[order[1:]] != every[order[:-1]]))
            self.times = every[order[firsts]]
            self.time_counts = np.add.reduceat(np.concatenate(time_counts)[order], firsts)

    def count(self, itemsets: Array, since: Array, strata: Strata, segments: Array | None = None) -> Array:
        rows = self._members[itemsets]
        return added_up(self._each(Shard.on_counter, IndexCounter.count, rows, since, strata, segments))

    def holders(self, members: Array, first: int) -> Holders:
        if self.parts == 1:
            return Holders(*self._each(Shard.on_counter, IndexCounter.holdings, self._members[members])[0])
        *columns, baskets = zip(*self._each(_holders, self._members[members], first), strict=True)
        times, segments, sizes = map(np.concatenate, columns)
        order = np.argsort(times, kind="stable")
        held = Holdings.of_baskets(Ragged.stacked(baskets), len(members), order)
        return Holders(times[order], segments[order], sizes[order], held)

    @cached_property
    def _quantities(self) -> StoreQuantities:
        return StoreQuantities(self._store)

    def lines(self, members: Array) -> ItemLines:
        return self._quantities.lines(self._members[members] - len(self._store.member_items))

    def customers(self) -> Customers:
        """A job with customers has one shard."""
        ((numbers, times, segments, lengths),) = self._each(_customers)

        def occurrences(itemsets: Array) -> Ragged:
            found: Ragged = self._each(Shard.on_counter, IndexCounter.occurrences, self._members[itemsets])[0]
            return found

        most = partial(rarest, lengths[self._members[:-1]])
        return Customers(numbers, times, self._classes[segments], occurrences, most)


class _Numbers(NamedTuple):
    """How the store numbers things."""

    members: int
    items: int
    unit: int
    classes: Array  # by segment: its place among those that have baskets, or the next number
    segments: int


def _holders(shard: Shard, members: Array, first: int) -> tuple[Array, Array, Array, Ragged]:
    """Only what is asked for, as it may have far to go."""
    times, segments, sizes, held = shard.counter.holdings(members)
    baskets = held.baskets()
    at = np.flatnonzero(baskets.lengths)
    at = at[baskets.values[baskets.offsets[at + 1] - 1] >= first]
    return times[at], segments[at], sizes[at], baskets if len(at) == baskets.height else baskets.take(at)


def _customers(shard: Shard) -> tuple[Array, ...]:
    ids, index = shard.indexes[ALL]
    return numbered(shard.customers[ids]), index.times, shard.segments[ids], shard.counter.lengths


def _prepare(shard: Shard, numbers: _Numbers) -> tuple[Array, ...]:
    shard.drop_counter()
    ids, index = shard.indexes[ALL]
    # The index may know fewer members than the job, or have room for more.
    offsets = index.tids.offsets[np.minimum(np.arange(numbers.members + 1), index.tids.height)]
    index = Index(index.times, index.tids._replace(offsets=offsets))
    lists = item_lists(shard, ids, numbers.items) if shard.grader else None
    # Baskets of attributes alone are all of one size.
    sizes, segments = np.maximum(shard.census.sizes[ids], 1), numbers.classes[shard.segments[ids]]
    counter = shard.counter = IndexCounter(index, sizes, (segments, numbers.segments), numbers.unit, lists)
    return (
        counter.member_counts,
        counter.size_counts,
        counter.segment_counts,
        counter.times,
        counter.time_counts,
    )
