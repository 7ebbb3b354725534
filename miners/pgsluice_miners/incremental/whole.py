"""Mining a history whole, however many shards hold it.

An itemset that reaches a count of M among k shards reaches M/k on one of them. So each shard is mined at
that count, and all that any finds is counted on all (Savasere, Omiecinski and Navathe, 1995).

Where M/k is small, chance would fill that list. There, the baskets that hold a few members at a time are
fetched and mined here, with only the commoner members in them (Li and others, 2008). Growth from the tree
always goes this way, so that its counts come from trees too.
"""

from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from pgsluice_miners.baskets.index import EMPTY_LIST, BasketList, Index
from pgsluice_miners.core import Array, Ragged, Strings, distinct, offsets_of, spans, stack_rows
from pgsluice_miners.core.arrays import added_up, batches, commonest_first
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.counts.results import ALWAYS, NEVER, Patterns
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.incremental.history import History
from pgsluice_miners.itemsets.counter import IndexCounter
from pgsluice_miners.itemsets.counting import totals
from pgsluice_miners.itemsets.search import Search
from pgsluice_miners.options.kinds import Algorithm

# The least count on one shard at which it is mined there.
LEAST_ON_A_SHARD = 16
# Members of baskets that are fetched at once.
MOST_FETCHED = 8_000_000
# A shard is told the minimum counts at this many times.
_STEPS = 4096


def mine_whole(history: History, search: Search, margin: int = 0) -> Patterns:
    """The patterns of a history that has not changed, with the minimum counts lowered by `margin`."""
    found = (
        history.each(_alone, search, margin)[0] if history.parts == 1 else _across(history, search, margin)
    )
    if len(others := search.other_subsets(found.rows)):
        found += _counted(history, others, search, margin)
    if len(found) > search.limit:
        raise TooManyResults(search.limit)
    # A count that is enough for the whole history has a lifetime that starts at the first occurrence.
    return replace(
        found, since=np.where(found.counts >= search.minimum.of(len(history)), ALWAYS, found.since)
    )


def count_whole(history: History, search: Search) -> int:
    """How many patterns `mine_whole` would find."""
    if history.parts == 1 and search.constraints.targets is None:
        return int(history.each(_count_alone, search)[0])
    return len(mine_whole(history, search))


def _alone(index: Index, search: Search, margin: int) -> Patterns:
    return search.run(index, search.minima(index) - margin)


def _count_alone(index: Index, search: Search) -> int:
    return len(search.grow(index, search.minima(index)))


def _across(history: History, search: Search, margin: int) -> Patterns:
    times = history.timeline[0]
    steps = np.unique(times[:: -max(len(times) // _STEPS, 1)]) if search.timed else np.array([NEVER])
    minima = -((margin - search.minimum.of_each(history.baskets_from(steps))) // history.parts)
    if search.algorithm == Algorithm.ECLAT and len(minima) and minima[-1] >= LEAST_ON_A_SHARD * search.unit:
        with suppress(TooManyResults):
            rows = stack_rows(*history.each(_on_a_shard, search, steps, minima))
            return _counted(history, rows[distinct(Strings.of_rows(rows))[0]], search, margin)
    return _fetched(history, search, margin)


def _on_a_shard(index: Index, search: Search, steps: Array, minima: Array) -> Array:
    """A start needs no less than the next step's minimum count."""
    return search.grow(index, minima[np.searchsorted(steps, index.times)]).rows()


def _counted(history: History, rows: Array, search: Search, margin: int) -> Patterns:
    """Those of these itemsets that are patterns."""
    if not search.timed:
        none = np.full(len(rows), ALWAYS)
        found = Patterns(rows, added_up(history.each(_count_many, rows, search.unit)), none, none.copy())
        return found.take(found.counts >= search.minimum.of(len(history)) - margin)
    counts, first, last = map(np.array, zip(*history.each(totals, rows), strict=True))
    first = np.where(counts > 0, first, NEVER).min(axis=0)
    found = Patterns(rows, counts.sum(axis=0), first, last.max(axis=0))
    keep = found.counts >= search.minimum.of(len(history)) - margin
    recent = np.flatnonzero(~keep & (found.counts >= search.minimum.least - margin))
    seen = history.starts(rows[recent], search.minimum, margin)
    found.counts[recent], found.since[recent], keep[recent] = seen.recent, seen.since, seen.since != ALWAYS
    return found.take(keep)


def _count_many(index: Index, rows: Array, unit: int) -> Array:
    """A counter is quicker than `totals` for many itemsets, as most of them hold a best seller."""
    alike = np.zeros(len(index), np.int32)
    counter = IndexCounter(index, alike, (alike, 0), unit)
    return counter.count(rows, np.full(len(rows), ALWAYS), Strata())[:, -1, 0].astype(np.int64)


def _fetched(history: History, search: Search, margin: int) -> Patterns:
    lengths, least = history.lengths, search.minimum.of(0 if search.timed else len(history)) - margin
    members = np.flatnonzero(lengths * search.unit >= least)
    members = members[commonest_first(lengths[members])]
    is_target = search.constraints.are_targets(search.items[members])
    others, heads = members[~is_target], members[is_target]
    usual_size, found = max(int(lengths[members].sum()) // max(len(history), 1), 1), []
    for batch in batches(lengths[heads] * usual_size, MOST_FETCHED):
        kept = np.append(others, heads[: batch.stop])
        index = Index.of(BasketList.joined(history.each(_projected, heads[batch], kept)))
        wanted = np.zeros(len(search.items), np.bool_)
        wanted[heads[batch]] = True
        found.append(
            search.run(index, search.minimum.of_each(history.baskets_from(index.times)) - margin, wanted)
        )
        if sum(map(len, found)) > search.limit:
            raise TooManyResults(search.limit)
    return reduce(add, found)


def _projected(index: Index, heads: Array, kept: Array) -> BasketList:
    """The baskets that hold any of `heads`, with only the members `kept`."""
    tids, holds, kept = index.tids, index.holds_any(heads), kept[kept < index.tids.height]
    entries = spans(tids.offsets[kept], tids.lengths[kept])
    inside = holds[tids.values[entries]]
    entries, offsets = entries[inside], offsets_of(inside)[offsets_of(tids.lengths[kept])]
    places = np.cumsum(holds, dtype=np.int32)[tids.values[entries]] - 1
    baskets = Ragged(offsets, places, tids.degrees[entries]).transposed(int(holds.sum()))
    members = baskets._replace(values=kept.astype(np.int32)[baskets.values])
    return EMPTY_LIST._replace(times=index.times[holds], members=members)
