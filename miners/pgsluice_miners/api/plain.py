"""The crisp patterns of plain baskets, from their tid lists alone.

A job's store can follow changes, net returns and set baskets aside, but is slower to fill than to mine.
"""

from decimal import Decimal

import numpy as np

from pgsluice_miners.api.cells import Entries
from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged, Strings, kernel, offsets_of
from pgsluice_miners.core.bits import prefetch
from pgsluice_miners.core.ordering import order_by, ranks_of
from pgsluice_miners.counts.results import NEVER
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.options.settings import MinerOptions, Thresholds

# In place of where an item's list has got to: it has none, and is written to a spare first place.
_RARE = -1


def is_plain(entries: Entries, options: MinerOptions) -> bool:
    """Whether all that matters is which items each basket has, and when."""
    if options.kind.fuzzy or options.fold_items or options.max_basket_size:
        return False
    return entries.quantities is None or all(Decimal(each) > 0 for each in entries.quantities.names)


class PlainStore(BasketStore):
    """It serves a `SetMiner` without margins. It has no shards, and takes no changes."""

    def __init__(
        self, entries: Entries, times: Array | None, options: MinerOptions, given: Thresholds
    ) -> None:
        self.options = options
        self._clear()
        (codes, names), baskets = entries.whole_items(), entries.rows.astype(np.int32, copy=False)
        codes, starts = codes.astype(np.int32, copy=False), None
        # By code plus one, so that what is missing comes first.
        is_wanted = np.fromiter(map(bool, [None, *self.members.wanted(names)]), np.bool_)
        if times is not None and options.kind.timed:
            is_counted = is_wanted.take(codes + 1)
            baskets, starts = _by_time(baskets, np.where(is_counted, times.astype(np.int64), NEVER))
        if (baskets[1:] < baskets[:-1]).any():
            order = order_by(baskets)
            baskets, codes = baskets.take(order), codes.take(order)
        counts, size = _count(baskets, codes, is_wanted)
        # Only items that may be in a pattern become members. Numbered by name, they need no sorting later.
        least = given.minimum().of(0 if options.kind.timed else size) if given.min_support else 1
        common = np.flatnonzero(counts[1:] >= least)
        common = np.array(sorted(common.tolist(), key=names.tolist().__getitem__), np.int64)
        self.members.add(Strings.of(names[common]))
        offsets, last = offsets_of(counts[common + 1]), np.full(len(counts), _RARE)
        last[common + 1] = offsets[:-1]
        positions = np.empty(offsets[-1] + 1, np.int32)
        _fill(baskets, codes, is_wanted, last, positions)
        tids = Ragged(offsets, positions[1:]).crisp()
        self._index = Index(np.zeros(size, np.int64) if starts is None else starts[:size], tids)
        self.tally = self.tally._replace(items=tids.lengths, segments=np.array([size]))

    def history(self, segment: str | None) -> History:
        return History(lambda function, *rest: [function(self._index, *rest)], self.options.kind.timed)


def _by_time(baskets: Array, times: Array) -> tuple[Array, Array]:
    """The entries' baskets, numbered again in the order of their earliest times; and those times."""
    earliest = np.full(baskets.max(initial=-1) + 1, NEVER)
    np.minimum.at(earliest, baskets, times)
    order = np.argsort(earliest, kind="stable")
    return ranks_of(order).astype(np.int32).take(baskets), earliest.take(order)


@kernel
def _count(baskets: Array, codes: Array, is_wanted: Array) -> tuple[Array, int]:
    """How many baskets hold each wanted item, and how many hold any. A basket's entries stand together."""
    counts, newest = np.zeros(len(is_wanted), np.int64), np.full(len(is_wanted), -1, np.int32)
    size, basket = 0, -1
    for entry in range(len(codes)):
        item = np.uint32(codes[entry] + 1)
        if is_wanted[item]:
            size, basket = size + (baskets[entry] != basket), baskets[entry]
            counts[item] += newest[item] != basket
            newest[item] = basket
    return counts, size


@kernel
def _fill(baskets: Array, codes: Array, is_wanted: Array, last: Array, positions: Array) -> None:
    """Write each item's tid list after its `last` place. Branches on rare or repeated items would be slow."""
    newest, position, basket = np.full(len(is_wanted), -1, np.int32), -1, -1
    for entry in range(len(codes)):
        item = np.uint32(codes[entry] + 1)
        if is_wanted[item]:
            position, basket = position + (baskets[entry] != basket), baskets[entry]
            last[item] += (newest[item] != position) & (last[item] != _RARE)
            at = np.uint64(max(last[item], 0))
            positions[at] = newest[item] = position
            prefetch(positions, at + np.uint64(16))
