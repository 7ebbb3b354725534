"""The one way in which findings count. Anything that holds baskets can stand behind it."""

from typing import NamedTuple, Protocol

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.counts.holdings import Holdings

# Baskets of itemsets that are held at once.
MOST_OCCURRENCES = 4_000_000


class Strata(NamedTuple):
    """Classes of basket, by the rising times and sizes at which a new class starts. Default: one class.

    They are numbered by segment, then by period, and then by size. Baskets without a segment come last.
    """

    periods: tuple[int, ...] = ()
    sizes: tuple[int, ...] = ()
    by_segment: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.periods) + 1, len(self.sizes) + 1


class Holders(NamedTuple):
    """Some baskets, oldest first, with those of some members that they hold."""

    times: Array
    segments: Array
    sizes: Array
    held: Holdings  # its members are places among those asked for

    def take(self, picks: Array) -> "Holders":
        held = Holdings.of_baskets(self.held.baskets(), len(self.held.starts), picks)
        return Holders(self.times[picks], self.segments[picks], self.sizes[picks], held)


class ItemLines(NamedTuple):
    """The lines of some items, one item after another."""

    baskets: Ragged  # by item: rising numbers that tell baskets apart. In one shard, their places in time
    quantities: Array
    scales: Array  # how large the quantities of the basket's other lines are, in standard deviations
    others: Array  # how many lines that rests on


class Counter(Protocol):
    """Counts in one set of baskets. Those of disjoint sets add up, if they number their members alike."""

    parts: int  # the number of places that its baskets are spread over
    unit: int  # the degree of full membership: 1 if all is crisp
    first_item: int  # member `first_item + i` is item i in any quantity. Those below it are terms
    member_counts: Array  # by member: the sum of its degrees
    size_counts: Array  # by number of items, up to the largest: how many baskets have that many
    times: Array  # the distinct times, rising; those of several sets are united
    time_counts: Array  # how many baskets have each of them
    segment_counts: Array  # by segment, and then for none: how many baskets are in it

    def count(self, itemsets: Array, since: Array, strata: Strata, segments: Array | None = None) -> Array:
        """Counts of any itemsets, each from its own time on, with the shape (itemsets, measures, strata).

        A crisp count has one measure. A fuzzy one has two: the baskets with a degree of a half or more, and
        the sum of the degrees. Every basket holds the empty itemset fully. With `segments`, each itemset is
        counted in one segment alone.
        """


class BasketCounter(Counter, Protocol):
    def holders(self, members: Array, first: int) -> Holders:
        """The baskets that hold any of `members[first:]`. The others may come too.

        The members are all items or all terms. A term must fit to a half or more.
        """

    def lines(self, members: Array) -> ItemLines:
        """For the fuzzy kinds. The members are items in any quantity."""
