"""Which members meet in baskets, with no member-by-member matrix: one row of it is counted at a time.

A pass over all rows costs the sum of the squares of the baskets' sizes, and two to four bytes for each line.
Baskets are short and of any length, so the processor would guess the end of nearly each one wrongly. They
are therefore first laid end to end, by copies of one fixed length, and counted from there.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pgsluice_miners.core import Array, Ragged, Stride, kernel, lean_kernel, workers
from pgsluice_miners.core.arrays import narrowest
from pgsluice_miners.core.bits import prefetch

# Members that are copied at once, and about how many are laid end to end before they are counted.
_BLOCK, _GATHERED = 32, 2048
# How many baskets of a tid list to fetch ahead. Waiting for each takes longer than counting it.
_AHEAD = 24
# So many baskets stay in the processor's cache while they are filled.
_FILLED = 1 << 16
# Room after the last basket: for a copy to overshoot, and for each thread a place of its own to write to.
_SPARE = 64 * 64


class Holdings(NamedTuple):
    """Each member's baskets and each basket's members. Both rise.

    >>> held = Holdings.of(Ragged.of_lists([[0, 2], [1], [0, 1]]), np.array([2, 0]), 3)
    >>> held.baskets().tolist()
    [[0, 1], [0], [1]]
    """

    starts: Array  # by member, in the next two
    ends: Array
    holders: Array
    degrees: Array  # or none
    least: int  # a basket with a lower degree doesn't hold the member after all
    offsets: Array  # by basket, in the next
    members: Array  # and `_SPARE` more

    @classmethod
    def of(cls, tids: Ragged, rows: Array, baskets: int, least: int = 0) -> "Holdings":
        """The members are these rows of the tid lists, which are not copied; or -1 for none."""
        offsets, dtype = np.zeros(baskets + 1, np.uint32), narrowest(len(rows))
        starts, ends = (tids.offsets[rows + step] * (rows >= 0) for step in (0, 1))
        lists = starts, ends, tids.values, tids.degrees if least else np.zeros(0, np.uint16)
        held = cls(*lists, least, offsets, np.zeros(0, dtype))
        workers.run(_fill, len(tids.values), held, offsets[1:], each=1)
        np.cumsum(offsets, out=offsets)
        held = held._replace(members=np.zeros(int(offsets[-1]) + _SPARE, dtype))
        workers.run(_fill, len(tids.values), held, offsets[:-1].copy(), each=1)
        return held

    @classmethod
    def of_baskets(cls, baskets: Ragged, width: int, picks: Array | None = None) -> "Holdings":
        """Of these baskets, or of some in another order."""
        count = baskets.height if picks is None else len(picks)
        return cls.of(baskets.transposed(width, picks), np.arange(width), count)

    def baskets(self) -> Ragged:
        return Ragged(self.offsets.astype(np.int64), self.members[:-_SPARE])


@kernel
def _fill(held: Holdings, free: Array, stride: Stride) -> None:
    """Write each basket's members from its `free` place on. With no room for them, only count."""
    holders, degrees, members = held.holders, held.degrees, held.members
    first, last = len(free) * stride[0] // stride[1], len(free) * (stride[0] + 1) // stride[1]
    places, ends, least = held.starts.copy(), held.ends, held.least
    nowhere = len(members) - 1 - 64 * stride[0] % _SPARE
    for member in range(len(places) if first else 0):
        places[member] += np.searchsorted(holders[places[member] : ends[member]], first)
    for low in range(first, last, _FILLED):
        high = min(low + _FILLED, last)
        for member in range(len(places)):
            prefetch(holders, places[min(member + 8, len(places) - 1)])
            at, end = np.uint64(places[member]), np.uint64(ends[member])
            while at < end and holders[at] < high:
                basket, is_held = np.uint32(holders[at]), len(degrees) == 0 or degrees[at] >= least
                if len(members):
                    # Writing always spares a branch that can't be predicted.
                    members[np.uint64(nowhere + is_held * (free[basket] - nowhere))] = member
                free[basket] += is_held
                at += np.uint64(1)
            places[member] = at


class Row(NamedTuple):
    """What one thread counts in."""

    counts: Array  # by member. Whoever reads them sets them back to 0
    seen: Array
    gathered: Array
    weights: Array  # beside those


@kernel
def row_for(held: Holdings) -> Row:
    width = len(held.starts)
    room = _GATHERED + width + _BLOCK
    gathered, weights = np.empty(room, held.members.dtype), np.empty(room, np.uint16)
    return Row(np.zeros(width, np.int32), np.empty(width + 1, np.uint32), gathered, weights)


@intrinsic  # type: ignore[untyped-decorator]
def _copy_block(_context: Any, source: Any, start: Any, target: Any, at: Any, stop: Any) -> Any:
    """Copy `_BLOCK` numbers, with no check of the bounds. Gives how many come before the first `stop`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = ir.VectorType(context.get_data_type(source.dtype), _BLOCK)

        def address(place: int) -> Any:
            data = context.make_array(signature.args[place])(context, builder, arguments[place]).data
            return builder.bitcast(builder.gep(data, [arguments[place + 1]]), block.as_pointer())

        numbers = builder.load(address(0), align=1)
        builder.store(numbers, address(2), align=1)
        stops = builder.insert_element(
            block(None), builder.trunc(arguments[4], block.element), ir.IntType(32)(0)
        )
        stops = builder.shuffle_vector(stops, stops, ir.VectorType(ir.IntType(32), _BLOCK)(None))
        hits = builder.bitcast(builder.icmp_unsigned("==", numbers, stops), ir.IntType(_BLOCK))
        return builder.zext(builder.cttz(hits, ir.IntType(1)(0)), ir.IntType(64))

    return types.int64(source, types.int64, target, types.int64, types.int64), emit


@lean_kernel
def gather(
    held: Holdings, first: int, end: int, stop: int, row: Row, weights: Array | None
) -> tuple[int, int]:
    """Lay the baskets `holders[first:end]` end to end in the row, each up to the member `stop`, if any.

    Gives where to go on, as the row may be full before the end, and how many members there are.
    """
    holders, degrees, offsets, members = held.holders, held.degrees, held.offsets, held.members
    at, used, last = first, 0, len(holders) - 1
    while at < end and used < _GATHERED:
        prefetch(offsets, holders[np.uint64(min(at + 2 * _AHEAD, last))])
        coming = np.int64(offsets[np.uint32(holders[np.uint64(min(at + _AHEAD, last))])])
        prefetch(members, coming)
        prefetch(members, coming + _BLOCK - 1)
        basket = np.uint64(holders[np.uint64(at)])
        start = int(np.int64(offsets[basket]))
        left = int(np.int64(offsets[basket + np.uint64(1)])) - start
        if len(degrees):
            left *= degrees[np.uint64(at)] >= held.least
        while True:
            taken = min(_copy_block(members, start, row.gathered, used, stop), left)
            if weights is not None:
                weight = weights[basket]
                for place in range(_BLOCK):
                    row.weights[np.uint64(used + place)] = weight
            used += taken
            if taken < _BLOCK:
                break
            start, left = start + _BLOCK, left - _BLOCK
        at += 1
    return at, used


@lean_kernel
def count_row(held: Holdings, member: int, width: int, least: int, row: Row) -> int:
    """Count the member's baskets with each of the first `width`: either all, or those before it.

    Lists as `seen` those that share at least so many with it, and gives how many. The others' counts stay 0.
    """
    counts, seen, at, end, size = row.counts, row.seen, held.starts[member], held.ends[member], 0
    # With many baskets, one look along the row costs less than listing on the way.
    is_full = (end - at) * np.int64(held.offsets[-1]) > width * len(held.offsets)
    while at < end:
        at, used = gather(held, at, end, width, row, None)
        if is_full:
            for place in range(used):
                counts[np.uint32(row.gathered[place])] += 1
            continue
        for place in range(used):
            # It is always written, and stays only if it is new.
            other = seen[np.uint64(size)] = np.uint32(row.gathered[place])
            size += counts[other] == 0
            counts[other] += 1
    kept = 0
    for place in range(width if is_full else size):
        other = seen[np.uint64(kept)] = np.uint32(place) if is_full else seen[place]
        is_kept = counts[other] >= least
        counts[other] *= is_kept
        kept += is_kept
    return kept
