"""Sorting by several columns of whole numbers, and finding the subsets of itemsets."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pgsluice_miners.core.arrays import Array
from pgsluice_miners.core.bits import prefetch
from pgsluice_miners.core.compiling import inlined, kernel, lean_kernel
from pgsluice_miners.core.threads import workers

# Even for a hundred million itemsets, only one draw in a hundred fails.
_MOST_DRAWS = 8


def order_by(*columns: Array) -> Array:
    """The places that sort by the first column, then by the second, and so on. No number may be negative.

    >>> order_by(np.array([2**62, 0, 2**62]), np.array([7, 9, 5])).tolist()
    [1, 2, 0]
    """
    size = len(columns[0])
    words, used = list[Array](), 64
    for column in reversed(columns):
        rest: Array = column.astype(np.int64, copy=False).view(np.uint64)
        bits = int(column.max(initial=0)).bit_length()
        while bits:
            if used == 64:
                words.append(np.zeros(size, np.uint64))
                used = size.bit_length()
            words[-1] |= rest << used
            taken = min(bits, 64 - used)
            used, bits = used + taken, bits - taken
            rest = rest >> taken if bits else rest
    return _order(words, size)


def lexical_order(rows: Array) -> Array:
    """The places that sort an itemset matrix as tuples sort: each row before those that it begins."""
    rows, (size, width) = np.ascontiguousarray(rows, np.int32), rows.shape
    bits = (int(rows.max(initial=0)) + 1).bit_length()
    step = (64 - size.bit_length()) // bits
    words = (
        _packed(rows, max(end - step, 0), end, bits, size.bit_length()) for end in range(width, 0, -step)
    )
    return _order(words, size)


def ranks_of(order: Array) -> Array:
    """Where each place stands in this order."""
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    return ranks


def subsets_of(rows: Array) -> Array:
    """By itemset and column: the place of the itemset without that member; -1 if there is none.

    The itemsets must be distinct, and all their subsets among them. Each is hashed by the sum of its members'
    random codes, which gives that of a subset at once. Codes are drawn until the hashes tell all apart.

    >>> subsets_of(np.array([[4, -1], [7, -1], [4, 7]], np.int32)).tolist()
    [[-1, -1], [-1, -1], [1, 0]]
    """
    rows, members = np.ascontiguousarray(rows, np.int32), int(rows.max(initial=0)) + 1
    sums = np.empty(len(rows), np.uint64)
    for draw in range(_MOST_DRAWS):
        codes, table = (
            np.random.PCG64(draw).random_raw(members + 1),
            np.zeros(2 << (3 * len(rows) // 2).bit_length(), np.uint64),
        )
        codes[0] = 0  # for the padding
        if _enter(rows, codes, sums, table):
            break
    else:
        raise ValueError("an itemset is there twice")
    subsets, parts = np.empty(rows.shape, np.int32), workers.split(len(rows), rows.size // 4, each=4)
    workers.map(lambda part: _find_subsets(rows, codes, sums, table, part, subsets), parts)
    return subsets


def _order(words: Iterable[Array], size: int) -> Array:
    """A radix sort, whose last digit comes first. Each word has a digit, with room for a place below it.

    NumPy sorts numbers many times sooner than it finds their order, so the places are sorted along.
    """
    order = places = np.arange(size)
    for word in words:
        keys = word if order is places else word.take(order)
        keys |= places.view(np.uint64)
        keys.sort()
        keys &= (1 << size.bit_length()) - 1
        order = keys.view(np.int64) if order is places else order.take(keys.view(np.int64))
    return order


@kernel
def _packed(rows: Array, first: int, end: int, bits: int, room: int) -> Array:
    words = np.empty(len(rows), np.uint64)
    for row in range(len(rows)):
        word = 0
        for column in range(np.uint64(first), np.uint64(end)):
            word = word << bits | rows[row, column] + 1
        words[row] = word << room
    return words


@inlined
def _slot(table: Array, total: Any) -> Any:
    """Where the table has this sum, or would have it. An entry has its high half, and its row plus one."""
    mask, half = np.uint64(len(table) - 1), np.uint64(32)
    slot = total & mask
    while table[slot] and table[slot] >> half != total >> half:
        slot = (slot + np.uint64(1)) & mask
    return slot


@lean_kernel
def _enter(rows: Array, codes: Array, sums: Array, table: Array) -> bool:
    """Fill the sums and the table. Returns whether each sum leads to its own row."""
    for row in range(len(rows)):
        total = np.uint64(0)
        for column in range(rows.shape[1]):
            total += codes[np.uint32(rows[row, column] + 1)]
        sums[row] = total
    for row in range(len(rows)):
        prefetch(table, sums[min(row + 16, len(rows) - 1)] & np.uint64(len(table) - 1))
        slot = _slot(table, sums[row])
        if table[slot]:
            return False
        table[slot] = sums[row] >> np.uint64(32) << np.uint64(32) | np.uint64(row + 1)
    return True


@lean_kernel
def _find_subsets(
    rows: Array, codes: Array, sums: Array, table: Array, part: tuple[int, int], subsets: Array
) -> None:
    width, mask = rows.shape[1], np.uint64(len(table) - 1)
    for row in range(np.uint64(part[0]), np.uint64(part[1])):
        coming, length = min(row + np.uint64(4), np.uint64(len(rows) - 1)), 0
        for column in range(width):
            prefetch(table, (sums[coming] - codes[np.uint32(rows[coming, column] + 1)]) & mask)
            subsets[row, column], length = -1, length + (rows[row, column] >= 0)
        for column in range(length if length > 1 else 0):
            slot = _slot(table, sums[row] - codes[np.uint32(rows[row, column] + 1)])
            subsets[row, column] = np.int32(table[slot]) - 1
