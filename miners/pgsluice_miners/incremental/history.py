"""Some baskets that keep changing: indexes taken at one moment, plus what came since, less what went.

The indexes stay where their baskets are, one on each shard. All that is asked of them adds up.
"""

from collections.abc import Callable
from functools import cached_property, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from pgsluice_miners.baskets.index import EMPTY_LIST, BasketList, Index
from pgsluice_miners.core import Array
from pgsluice_miners.core.arrays import added_up, batches
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.itemsets.counting import rarest, totals
from pgsluice_miners.itemsets.occurrences import (
    KnownOccurrences,
    Occurrences,
    Starts,
    Timeline,
    baskets_from,
    occurrences,
    starts,
)
from pgsluice_miners.options.min_count import MinCount

T = TypeVar("T")
# Calls `function(index, *arguments)` for each index, and gives the results.
EachIndex = Callable[..., list[Any]]

# Occurrences that may be gathered at once, and that are kept.
_BUDGET = 4_000_000


class History:
    def __init__(self, each: EachIndex, timed: bool) -> None:
        self.each, self._timed = each, timed
        sizes, times, lengths, degrees = zip(*each(_facts, timed), strict=True)
        self.parts, self._size, self.distinct_degrees = len(sizes), sum(sizes), sum(degrees) + 1
        self._times = times[0] if self.parts == 1 else np.sort(np.concatenate(times), kind="stable")
        self.lengths = added_up(lengths)  # of the members' lists, when the indexes were taken
        self._added, self._removed, self._known = EMPTY_LIST, EMPTY_LIST, KnownOccurrences(_BUDGET)

    @classmethod
    def of(cls, baskets: BasketList, timed: bool) -> "History":
        """Of baskets that this process holds."""
        index = Index.of(baskets)
        return cls(lambda function, *arguments: [function(index, *arguments)], timed)

    def __len__(self) -> int:
        return self._size + len(self._added.times) - len(self._removed.times)

    @property
    def changes(self) -> int:
        return len(self._added.times) + len(self._removed.times)

    def apply(self, removed: BasketList, added: BasketList) -> None:
        self._removed, self._added = (
            BasketList.joined([self._removed, removed]),
            BasketList.joined([self._added, added]),
        )
        for name in ("_changed", "_added_index", "timeline"):
            vars(self).pop(name, None)

    @cached_property
    def timeline(self) -> Timeline:
        return self._times, np.sort(self._added.times), np.sort(self._removed.times)

    def baskets_from(self, times: Array) -> Array:
        """How many baskets are at or after each of these times."""
        if not self._timed:
            return np.full(len(times), len(self))
        distinct, places = np.unique(times, return_inverse=True)
        baskets: Array = baskets_from(self.timeline, distinct)[places]
        return baskets

    def summed(self, function: Callable[..., T], *arguments: object) -> T:
        """The sum of `function(index, *arguments)` over the baskets as they now are."""
        total = reduce(add, self.each(function, *arguments))
        for index, sign in self._changed:
            total = total + sign * function(index, *arguments)  # type: ignore[operator]
        return total  # type: ignore[no-any-return]

    def starts(self, rows: Array, minimum: MinCount, margin: int = 0) -> Starts:
        """These itemsets' longest lifetimes. Without times, there are only their totals."""
        if not self._timed:
            counts, none = self.summed(_counts, rows), np.full(len(rows), ALWAYS)
            return Starts(counts, counts, none, none, np.zeros(len(rows)))
        found = []
        for part in batches(rarest(self.lengths, rows), _BUDGET):
            if self._changed:
                change = Occurrences.empty(len(rows[part]), 0)
                for index, sign in self._changed:
                    change = change.plus(occurrences(index, rows[part]), sign)
                seen = self._known.plus(rows[part], self._occurrences, change)
            else:
                # After a whole mining all candidates are counted, and few of them will be again.
                seen = self._occurrences(rows[part])
            found.append(starts(seen, self.timeline, minimum, margin))
        return Starts(*map(np.concatenate, zip(*found, strict=True)))

    def _occurrences(self, rows: Array) -> Occurrences:
        parts: list[Occurrences] = self.each(occurrences, rows)
        return reduce(Occurrences.plus, parts)

    def index_of(self, latest: BasketList) -> Index:
        """Of the baskets that were added last. Mostly they are all that were, and so have one."""
        return self._added_index if len(latest.times) == len(self._added.times) else Index.of(latest)

    @cached_property
    def _added_index(self) -> Index:
        return Index.of(self._added)

    @cached_property
    def _changed(self) -> list[tuple[Index, int]]:
        both = (self._added_index, 1), (Index.of(self._removed), -1)
        return [(index, sign) for index, sign in both if len(index)]


def _facts(index: Index, timed: bool) -> tuple[int, Array, Array, int]:
    return len(index), index.times if timed else index.times[:0], index.tids.lengths, index.distinct_degrees


def _counts(index: Index, rows: Array) -> Array:
    return totals(index, rows)[0]
