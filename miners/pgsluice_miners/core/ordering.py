"""Sorting by several columns of whole numbers, and what the order of itemsets tells of their subsets."""

from collections.abc import Iterable

import numpy as np

from pgsluice_miners.core.arrays import Array
from pgsluice_miners.core.compiling import kernel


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


def subsets_of(rows: Array, order: Array) -> Array:
    """By itemset and column: the place of the itemset without that member; -1 if there is none.

    `order` is the lexical one. With each row, the matrix must have the shorter ones that begin it.

    >>> subsets_of(rows := np.array([[4, -1], [7, -1], [4, 7]], np.int32), lexical_order(rows)).tolist()
    [[-1, -1], [-1, -1], [1, 0]]
    """
    subsets = np.full(rows.shape, -1, np.int32)
    _find_subsets(np.ascontiguousarray(rows, np.int32), order, subsets)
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


@kernel
def _find_subsets(rows: Array, order: Array, subsets: Array) -> None:
    """The order walks a prefix tree. A node less one member is a child of its parent less that member."""
    size, width = rows.shape
    # Nodes go by their places in the order, from 1. The root is 0.
    depths, members, parents = (
        np.empty(size + 1, np.int32),
        np.empty(size + 1, np.int32),
        np.empty(size + 1, np.int32),
    )
    path, offsets = np.zeros(width + 1, np.int32), np.zeros(size + 3, np.int32)
    for node in range(1, size + 1):
        row, depth = np.uint64(order[node - 1]), 0
        for column in range(width):
            depth += rows[row, column] >= 0
        depths[node], members[node], parents[node] = depth, rows[row, depth - 1], path[depth - 1]
        offsets[path[depth - 1] + 2] += 1
        path[depth] = node
    for node in range(size + 2):
        offsets[node + 1] += offsets[node]
    children, last_members = np.empty(size + 1, np.int32), np.empty(size + 1, np.int32)
    for node in range(1, size + 1):
        at = offsets[parents[node] + 1]
        children[at], last_members[at], offsets[parents[node] + 1] = node, members[node], at + 1
    # By depth and column: the children of that subset of the path's node that are yet to be looked at.
    firsts, ends = np.zeros((width + 1, width), np.uint32), np.zeros((width + 1, width), np.uint32)
    for node in range(1, size + 1):
        row, depth, member = np.uint64(order[node - 1]), depths[node], members[node]
        level, above = np.uint32(depth), np.uint32(depth - 1)
        for column in range(np.uint32(0), level):
            subset = np.uint32(parents[node])
            if column < above:
                at, end = firsts[above, column], ends[above, column]
                high = at if last_members[at] == member else end
                while at < high:
                    middle = np.uint32((at + high) >> 1)
                    is_before = last_members[middle] < member
                    at, high = np.uint32(middle + 1) if is_before else at, high if is_before else middle
                if at == end or last_members[at] != member:
                    firsts[level, column] = ends[level, column] = 0
                    continue
                subset, firsts[above, column] = np.uint32(children[at]), at + 1
            firsts[level, column], ends[level, column] = offsets[subset], offsets[subset + np.uint32(1)]
            if subset:
                subsets[row, column] = order[subset - np.uint32(1)]
