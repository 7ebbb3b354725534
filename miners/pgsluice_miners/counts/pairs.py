"""How many baskets hold two items, with no item-by-item matrix.

One item's row of that matrix is counted at a time, from its tid list, and only what is wanted of it is kept.
A pass costs the sum of the squares of the baskets' sizes, and memory in step with the lines and the items.
"""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Ragged, Stride, inlined, kernel, lean_kernel, offsets_of, workers
from pgsluice_miners.core.arrays import batches, narrowed
from pgsluice_miners.core.bits import prefetch

# How many baskets of a tid list to fetch ahead. Waiting for each takes longer than counting it.
_AHEAD = 32
# A larger basket is cut into pieces, since its pairs would take too long.
LARGEST_BASKET = 1000
# Pair counts that are fetched from one counter at a time.
MOST_FETCHED = 2_000_000

# Calls `method(counter, *arguments)` for the `PairCounter` of each part of the baskets, and gives the
# results.
EachCounter = Callable[..., list[Any]]


class Nearness(NamedTuple):
    """Which others are nearest to an item: those with the highest pair count × `scale[other]`."""

    scale: Array
    order: Array  # of equals, the lower comes first
    least: int  # baskets that they must share


def nearest(each: EachCounter, most: int, nearness: Nearness) -> tuple[Array, Array]:
    """`PairCounter.nearest` for all parts.

    Rows add up where their best entries don't, so they are fetched.
    """
    sizes = each(PairCounter.row_sizes)
    if len(sizes) == 1:
        return each(PairCounter.nearest, most, nearness)[0]  # type: ignore[no-any-return]
    found = (
        np.full((len(nearness.order), most), -1, np.int32),
        np.zeros((len(nearness.order), most), np.int32),
    )
    for part in batches(np.max(sizes, axis=0), MOST_FETCHED):
        rows = reduce(add, each(PairCounter.rows, part.start, part.stop))
        cells = rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data.astype(np.int32)
        _nearest_in(cells, part.start, nearness, found)
    return found


class PairCounter:
    """Counts pairs in baskets of items. `order` gives each a place. Lists are the rows of an itemset matrix.

    >>> pairs = PairCounter(Ragged.of_lists([[0, 1, 2], [0, 2], [1, 2], [0, 2]]), np.arange(3))
    >>> neighbours, counts = pairs.nearest(2, Nearness(np.ones(3), np.arange(3), least=1))
    >>> neighbours.tolist(), counts.tolist()
    ([[2, 1], [2, 0], [0, 1]], [[3, 1], [2, 1], [3, 2]])
    >>> pairs.among(np.array([[2, 0]])).tolist()
    [[4, 3, 3]]
    """

    def __init__(
        self, baskets: Ragged, order: Array, tids: Ragged | None = None, weights: Array | None = None
    ) -> None:
        """`tids` are the baskets transposed, if they are at hand. `weights` are the baskets', for `among`."""
        is_huge, width = baskets.lengths > LARGEST_BASKET, len(order)
        self._huge = baskets.take(np.flatnonzero(is_huge))
        self._pieces = _cut(self._huge, order)
        self._weights = np.ones(baskets.height, np.int32) if weights is None else weights
        if is_huge.any():
            of_pieces = self._weights[is_huge].repeat(-(-self._huge.lengths // LARGEST_BASKET))
            self._weights = np.append(self._weights[~is_huge], of_pieces)
            baskets = Ragged.stacked([baskets.take(np.flatnonzero(~is_huge)), self._pieces])
        # Baskets are read in no order, so the less memory they fill, the more of them are in the cache.
        self._baskets = Ragged(baskets.offsets, narrowed(baskets.values))
        self._tids = self._baskets.transposed(width) if tids is None or is_huge.any() else tids

    def item_counts(self) -> Array:
        return self._tids.lengths

    def row_sizes(self) -> Array:
        """About the most entries that each item's row can have."""
        usual = len(self._baskets.values) // max(self._baskets.height, 1)
        sizes: Array = np.minimum(self._tids.lengths * 2 * usual, self._tids.height)
        return sizes

    def rows(self, first: int, end: int) -> csr_array:
        """The pair counts of these items with all."""
        offsets, others, counts = _rows(self._baskets, self._tids, first, end)
        return csr_array((counts, others, offsets), shape=(end - first, self._tids.height))

    def cut_apart(self, neighbours: Array) -> Array | int:
        """How many baskets each item shares with each neighbour, beyond what the other methods count."""
        return _shared(self._huge, neighbours) - _shared(self._pieces, neighbours) if self._huge.height else 0

    def nearest(self, most: int, nearness: Nearness) -> tuple[Array, Array]:
        """For each item, the nearest others, the nearest first, and its pair counts with them."""
        shape = (self._tids.height, most)
        found = np.full(shape, -1, np.int32), np.zeros(shape, np.int32)
        workers.run(_nearest, len(self._tids.values), self._baskets, self._tids, nearness, found)
        return found

    def among(self, lists: Array) -> Array:
        """For each list, the weighted counts of its pairs, which add up over disjoint sets of baskets.

        The pair of places a ≥ b is at `triangle(a) + b`. Where a = b, that is the item's own count.
        """
        lists = np.ascontiguousarray(lists, np.int32)
        most = lists.shape[1]
        counts = np.zeros((len(lists), most * (most + 1) // 2), np.int32)
        cells = np.flatnonzero(lists >= 0)
        by_item = Ragged.of_pairs(lists.ravel()[cells], cells, self._tids.height)
        held = self._baskets, self._tids, self._weights
        workers.run(_among, len(self._tids.values), *held, lists, by_item, counts)
        return counts


def _cut(baskets: Ragged, order: Array) -> Ragged:
    """The baskets' items in order, in equal pieces of at most `LARGEST_BASKET`."""
    items = baskets.values[np.lexsort((order[baskets.values], baskets.owners()))]
    parts = zip(baskets.lengths, -(-baskets.lengths // LARGEST_BASKET), strict=True)
    lengths = [(size + part) // count for size, count in parts for part in range(count)]
    return Ragged(offsets_of(np.array(lengths, np.int64)), items)


def _shared(baskets: Ragged, neighbours: Array) -> Array:
    """How many of these baskets each item shares with each neighbour, at a cost in step with the lines."""
    # The padding, -1, picks the empty row at the end.
    tids = baskets.transposed(len(neighbours) + 1)
    holders = csr_array((np.ones(len(tids.values), np.int32), tids.values, tids.offsets))
    return np.column_stack([(holders[:-1] * holders[column]).sum(axis=1) for column in neighbours.T])


@inlined
def triangle(rows: int) -> int:
    """How many cells the first rows of a lower triangle have, with the diagonal."""
    return rows * (rows + 1) // 2


@lean_kernel
def count_row(
    baskets: Ragged,
    tids: Ragged,
    item: int,
    row: Array,
    seen: Array | None,
    end: int | None,
    weights: Array | None = None,
) -> int:
    """Add the item's baskets to `row`. List in `seen` the items that were at 0, and return how many.

    With an `end`, the baskets' items must rise, and only those below it are counted.
    """
    offsets, items, holders = baskets.offsets, baskets.values, tids.values
    size, last = 0, len(holders) - 1
    for at in range(tids.offsets[item], tids.offsets[item + 1]):
        prefetch(offsets, holders[np.uint64(min(at + 2 * _AHEAD, last))])
        coming = offsets[np.uint32(holders[np.uint64(min(at + _AHEAD, last))])]
        prefetch(items, coming)
        prefetch(items, coming + 16)
        basket = np.uint64(holders[np.uint64(at)])
        weight = 1 if weights is None else weights[basket]
        for entry in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + np.uint64(1)])):
            other = np.uint32(items[entry])
            if end is not None and other >= end:
                break
            count = row[other]
            row[other] = count + weight
            if seen is not None:
                # Writing always, and moving on only for a new item, spares a branch that can't be predicted.
                seen[np.uint64(size)] = other
                size += count == 0
    return size


@kernel
def _nearest(
    baskets: Ragged, tids: Ragged, nearness: Nearness, found: tuple[Array, Array], stride: Stride
) -> None:
    width, most = found[0].shape
    row, seen, keys = np.zeros(width, np.int32), np.empty(width + 1, np.uint32), np.empty(most)
    for item in range(stride[0], width, stride[1]):
        if 16 * (tids.offsets[item + 1] - tids.offsets[item]) < width:
            size = count_row(baskets, tids, item, row, seen, None)
        else:
            # With so many baskets, one look along the row costs less than listing on the way.
            size = count_row(baskets, tids, item, row, None, None)
            for other in range(width):
                seen[np.uint64(size)] = other
                size += row[other] > 0
        keep_best(item, row, seen[:size], nearness, keys, found)


@kernel
def _rows(baskets: Ragged, tids: Ragged, first: int, end: int) -> tuple[Array, Array, Array]:
    width, offsets = len(tids.offsets) - 1, np.zeros(end - first + 1, np.int64)
    row, seen, cells = (
        np.zeros(width, np.int32),
        np.empty(width + 1, np.uint32),
        np.empty((width, 2), np.int32),
    )
    for item in range(first, end):
        size, used = count_row(baskets, tids, item, row, seen, None), offsets[item - first]
        if used + size > len(cells):
            cells = np.concatenate((cells, cells))
        for i in range(size):
            cells[used + i, 0], cells[used + i, 1], row[seen[i]] = seen[i], row[seen[i]], 0
        offsets[item - first + 1] = used + size
    return offsets, cells[: offsets[-1], 0].copy(), cells[: offsets[-1], 1].copy()


@kernel
def _nearest_in(
    cells: tuple[Array, Array, Array], first: int, nearness: Nearness, found: tuple[Array, Array]
) -> None:
    (offsets, others, counts), row, keys = (
        cells,
        np.zeros(len(nearness.order), np.int32),
        np.empty(found[0].shape[1]),
    )
    for i in range(len(offsets) - 1):
        for at in range(offsets[i], offsets[i + 1]):
            row[others[at]] = counts[at]
        keep_best(first + i, row, others[offsets[i] : offsets[i + 1]], nearness, keys, found)


@lean_kernel
def keep_best(
    item: int, row: Array, seen: Array, nearness: Nearness, keys: Array, found: tuple[Array, Array]
) -> None:
    """Fill the item's row of `found` from the entries `seen` of its row of counts, and clear those."""
    best, counts, kept, most = found[0][item], found[1][item], 0, len(keys)
    scale, order, least = nearness
    for other in seen:
        count, row[other] = row[other], 0
        key, place = count * scale[other], kept
        if count < least or (kept == most and key < keys[most - 1]) or other == item:
            continue
        while place and (
            key > keys[place - 1] or (key == keys[place - 1] and order[other] < order[best[place - 1]])
        ):
            place -= 1
            if place + 1 < most:
                keys[place + 1], best[place + 1], counts[place + 1] = keys[place], best[place], counts[place]
        if place < most:
            keys[place], best[place], counts[place] = key, other, count
            kept = min(kept + 1, most)


@kernel
def _among(
    baskets: Ragged,
    tids: Ragged,
    weights: Array,
    lists: Array,
    by_item: Ragged,
    counts: Array,
    stride: Stride,
) -> None:
    most, row = lists.shape[1], np.zeros(len(tids.offsets) - 1, np.uint32)
    for item in range(stride[0], len(row), stride[1]):
        cells = by_item.values[by_item.offsets[item] : by_item.offsets[item + 1]]
        if len(cells) == 0:
            continue
        # Only what will be read is cleared. The rest of the row holds leftovers, which may wrap round.
        for cell in cells:
            for place in range(cell % most + 1):
                row[np.uint32(lists[cell // most, place])] = 0
        count_row(baskets, tids, item, row, None, None, weights)
        for cell in cells:
            owner, last = divmod(cell, most)
            for place in range(last + 1):
                counts[owner, triangle(last) + place] = row[np.uint32(lists[owner, place])]
