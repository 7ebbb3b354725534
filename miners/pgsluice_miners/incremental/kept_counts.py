"""The counts that findings asked for last time, by itemset, period and size, which follow the changes.

Counts add up over baskets. So each is brought up to date by counting in the changed baskets alone, and only
the newest periods, whose boundaries still move, are counted again. Findings ask for nearly the same counts
each time, and get the very numbers that a fresh count would give.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.index import BasketList
from pgsluice_miners.core import Array, Dictionary, Strings, distinct, stack_rows
from pgsluice_miners.counts.counter import Counter, Strata
from pgsluice_miners.counts.results import NEVER
from pgsluice_miners.itemsets.counting import rarest

# An itemset with a member in fewer baskets than this is counted as fast as it is looked up.
LEAST_KEPT = 300
# All that is kept goes once this share of the baskets has changed, since the newest part has then grown.
MOST_CHANGED = 1 / 16
# Periods that end within this newest share of the baskets are not kept.
NEWEST = 1 / 32
# Numbers that are kept, of about four bytes each. What is asked for beyond those is counted afresh.
_MOST_CELLS = 4_000_000

_NOTHING = Dictionary(), np.zeros((0, 1, 1))


class Totals(NamedTuple):
    """Of all baskets, as they now are."""

    baskets: int
    newest: int  # the time from which on they are the `NEWEST`
    member_baskets: Array  # by member
    first_item: int  # items in any quantity are numbered after the terms, and so move when a term is new
    segments: Array  # those that have baskets, in the order of their strata


class KeptCounts:
    """Members are numbered as in the store."""

    _totals: Totals

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._changes: list[tuple[BasketList, BasketList]] = []
        # By strata: the counts from before, and those asked for since, which will take their place.
        self._kept: dict[Strata, tuple[Dictionary, Array]] = {}
        self._asked: dict[Strata, list[tuple[Array, Array]]] = defaultdict(list)
        # A query is a row with the number of its start and segment, and then its itemset.
        self._scopes = Dictionary()
        self._changes_left = -1.0

    def apply(self, removed: BasketList, added: BasketList) -> None:
        self._changes.append((removed, added))
        self._changes_left -= len(removed.times) + len(added.times)
        if self._changes_left < 0:
            self.forget()

    def update(self, now: Totals, counter_of: Callable[[BasketList], Counter]) -> None:
        """Before findings count again: update what they asked for last time, and drop the rest."""
        if self._changes_left < 0 or not np.array_equal(now.segments, self._totals.segments):
            self.forget()
            self._changes_left, self._newest = MOST_CHANGED * now.baskets, now.newest
        changed = [counter_of(BasketList.joined(side)) for side in zip(*self._changes, strict=True)]
        scopes, self._kept = self._scopes.strings().data.view(np.int64).reshape(-1, 2), {}
        while self._asked:
            strata, parts = self._asked.popitem()
            asked, answers = zip(*parts, strict=True)
            queries = stack_rows(*asked)
            once = distinct(Strings.of_rows(queries))[0]
            queries, counts = queries[once], np.concatenate(answers, dtype=np.int64)[once]
            rows = queries[:, 1:]
            rows[rows >= self._totals.first_item] += now.first_item - self._totals.first_item
            for sign, change in zip((-1, 1), changed, strict=False):
                at = np.flatnonzero(rarest(change.member_counts, rows))
                since, segments = scopes[queries[at, 0]].T
                found = change.count(rows[at], since, strata, segments)
                counts[at] += sign * _older(found, strata).astype(np.int64)
            self._kept[strata] = Dictionary(Strings.of_rows(queries)), _narrowed(counts)
        self._changes, self._totals, self._cells_left = [], now, _MOST_CELLS

    def count(
        self,
        count_from: Callable[[Array], Array],
        rows: Array,
        since: Array,
        strata: Strata,
        segments: Array | None,
    ) -> Array:
        """As `Counter.count`. `count_from` counts the same afresh, from any starts."""
        costly = np.flatnonzero(rarest(self._totals.member_baskets, rows) >= LEAST_KEPT)
        fixed = strata._replace(periods=tuple(start for start in strata.periods if start <= self._newest))
        if len(costly) == 0 or (strata.periods and (strata.by_segment or not fixed.periods)):
            return count_from(since)
        within = np.full(len(costly), -1) if segments is None else segments[costly]
        queries = np.column_stack([self._scopes.add(Strings.of_numbers(since[costly], within)), rows[costly]])
        keys, (known, kept) = Strings.of_rows(queries), self._kept.get(fixed, _NOTHING)
        places = known.find(keys)
        hits, starts = costly[places >= 0], since.copy()
        starts[hits] = np.maximum(since[hits], fixed.periods[-1] if fixed.periods else NEVER)
        older = _older(counts := count_from(starts), fixed)
        older[hits] += kept[places[places >= 0]]

        cells = older[0].size + queries.shape[1]
        once = distinct(keys)[0][: self._cells_left // cells]
        self._asked[fixed].append((queries[once], _narrowed(older[costly[once]])))
        self._cells_left -= len(once) * cells
        return counts


def _older(counts: Array, strata: Strata) -> Array:
    """A view of the counts before the last period of these strata, or of all if they have no periods."""
    return counts[..., : len(strata.periods) * strata.shape[1] or None]


def _narrowed(counts: Array) -> Array:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))
