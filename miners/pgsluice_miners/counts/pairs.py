"""Each item's nearest others, and the counts of the pairs among them. Both add up over sets of baskets."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Ragged, Stride, inlined, kernel, lean_kernel, offsets_of, workers
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.core.bits import prefetch
from pgsluice_miners.counts.holdings import Holdings, count_row, gather, row_for

# A larger basket is cut into pieces, since its pairs would take too long.
LARGEST_BASKET = 1000
# Pair counts that are fetched from one counter at a time.
MOST_FETCHED = 2_000_000

# Calls `method(counter, *arguments)` for the `PairCounter` of each part of the baskets, in a list.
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
    """Counts pairs in baskets of items. `order` gives each a place.

    >>> pairs = PairCounter.of(Ragged.of_lists([[0, 1, 2], [0, 2], [1, 2], [0, 2]]), np.arange(3))
    >>> neighbours, counts = pairs.nearest(2, Nearness(np.ones(3), np.arange(3), least=1))
    >>> neighbours.tolist(), counts.tolist()
    ([[2, 1], [2, 0], [0, 1]], [[3, 1], [2, 1], [3, 2]])
    >>> pairs.among(np.array([[0, 2]])).tolist()
    [[3, 3, 4]]
    """

    def __init__(self, held: Holdings, order: Array, weights: Array) -> None:
        """`weights` are the baskets', for `among`. They have 16 bits."""
        self._width, is_huge = len(order), np.diff(held.offsets) > LARGEST_BASKET
        self._huge = self._pieces = Ragged.of_lists([])
        if is_huge.any():
            baskets = held.baskets()
            self._huge = baskets.take(np.flatnonzero(is_huge))
            self._pieces = _cut(self._huge, order)
            weights = np.append(weights, weights[is_huge].repeat(-(-self._huge.lengths // LARGEST_BASKET)))
            picks = np.flatnonzero(np.append(~is_huge, np.ones(self._pieces.height, np.bool_)))
            held = Holdings.of_baskets(Ragged.stacked([baskets, self._pieces]), self._width, picks)
            weights = weights[picks]
        self._held, self._weights = held, weights

    @classmethod
    def of(cls, baskets: Ragged, order: Array) -> "PairCounter":
        """In which each basket weighs 1."""
        return cls(Holdings.of_baskets(baskets, len(order)), order, np.ones(baskets.height, np.uint16))

    def item_counts(self) -> Array:
        counts: Array = self._held.ends - self._held.starts
        return counts

    def weight(self) -> int:
        """Of all lines."""
        return int(np.einsum("b,b", self._weights, np.diff(self._held.offsets), dtype=np.int64))

    def row_sizes(self) -> Array:
        """About the most entries that each item's row can have."""
        usual = int(self._held.offsets[-1]) // max(len(self._weights), 1)
        sizes: Array = np.minimum(self.item_counts() * 2 * usual, self._width)
        return sizes

    def rows(self, first: int, end: int) -> csr_array:
        """The pair counts of these items with all."""
        offsets, others, counts = _rows(self._held, first, end)
        return csr_array((counts, others, offsets), shape=(end - first, self._width))

    def cut_apart(self, neighbours: Array) -> Array | int:
        """How many baskets each item shares with each neighbour, beyond what the other methods count."""
        return _shared(self._huge, neighbours) - _shared(self._pieces, neighbours) if self._huge.height else 0

    def nearest(self, most: int, nearness: Nearness) -> tuple[Array, Array]:
        """For each item, the nearest others, the nearest first, and its pair counts with them."""
        shape = (self._width, most)
        found = np.full(shape, -1, np.int32), np.zeros(shape, np.int32)
        workers.run(_nearest, len(self._held.members), self._held, nearness, found)
        return found

    def among(self, lists: Array) -> Array:
        """For each list, the weighted counts of its pairs, which add up over disjoint sets of baskets.

        A list's items rise, and its padding comes last. The pair of places a ≥ b is at `triangle(a) + b`.
        Where a = b, that is the item's own count.
        """
        lists = np.ascontiguousarray(lists, np.int32)
        most = lists.shape[1]
        counts = np.zeros((len(lists), most * (most + 1) // 2), np.int32)
        cells = np.flatnonzero(lists >= 0)
        by_item = Ragged.of_pairs(lists.ravel()[cells], cells, self._width)
        workers.run(_among, len(self._held.members), self._held, self._weights, lists, by_item, counts)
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


@kernel
def _nearest(held: Holdings, nearness: Nearness, found: tuple[Array, Array], stride: Stride) -> None:
    (width, most), row = found[0].shape, row_for(held)
    keys = np.empty(most)
    for item in range(stride[0], width, stride[1]):
        seen = row.seen[: count_row(held, item, width, nearness.least, row)]
        keep_best(item, row.counts, seen, nearness, keys, found)


@kernel
def _rows(held: Holdings, first: int, end: int) -> tuple[Array, Array, Array]:
    width, offsets, row = len(held.starts), np.zeros(end - first + 1, np.int64), row_for(held)
    cells = np.empty((width, 2), np.int32)
    for item in range(first, end):
        seen = row.seen[: count_row(held, item, width, np.int64(1), row)]  # type: ignore[arg-type]
        used = offsets[item - first]
        if used + len(seen) > len(cells):
            cells = np.concatenate((cells, cells))
        for i, other in enumerate(seen):
            cells[used + i, 0], cells[used + i, 1], row.counts[other] = other, row.counts[other], 0
        offsets[item - first + 1] = used + len(seen)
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
        if (kept == most and key < keys[most - 1]) or count < least or other == item:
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
def _among(held: Holdings, weights: Array, lists: Array, by_item: Ragged, out: Array, stride: Stride) -> None:
    most, row = lists.shape[1], row_for(held)
    counts = row.counts.view(np.uint32)
    for item in range(stride[0], len(counts), stride[1]):
        cells = by_item.values[by_item.offsets[item] : by_item.offsets[item + 1]]
        at, end, own = held.starts[item], held.ends[item], 0
        if len(cells) == 0:
            continue
        # Only what will be read is cleared. The rest of the row holds leftovers, which may wrap round.
        for cell in cells:
            owner, last = divmod(cell, most)
            prefetch(out[owner], triangle(last))
            for place in range(last):
                counts[np.uint32(lists[owner, place])] = 0
        while at < end:
            first = at
            at, used = gather(held, first, end, item, row, weights)
            for place in range(used):
                counts[np.uint32(row.gathered[place])] += row.weights[place]
            for basket in held.holders[first:at]:
                own += weights[np.uint32(basket)]
        counts[item] = own
        for cell in cells:
            owner, last = divmod(cell, most)
            for place in range(last + 1):
                out[owner, triangle(last) + place] = counts[np.uint32(lists[owner, place])]
