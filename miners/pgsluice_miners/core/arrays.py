"""Flat arrays, and itemset matrices: a row for each itemset, with its members and then -1 as padding."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def commonest_first(counts: Array) -> Array:
    """The places of these counts from the highest down; of equals, the first first."""
    # Sorting packed keys is several times quicker than a stable argsort.
    keys: Array = np.arange(len(counts)) - (counts.astype(np.int64) << 32)
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys


def offsets_of(lengths: Array) -> Array:
    """Where runs of these lengths start when laid end to end, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans(starts: Array, lengths: Array) -> Array:
    """The indices of several runs, one after another.

    >>> spans(np.array([10, 3]), np.array([2, 3])).tolist()
    [10, 11, 3, 4, 5]
    """
    offsets = offsets_of(lengths)
    indices: Array = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    return indices


def with_room(array: Array, size: int, fill: object = 0) -> Array:
    """`array`, or a longer copy that has at least `size` rows. Repeated growth takes linear time."""
    if size <= len(array):
        return array
    # Pages of zeros take no memory until written. Growing by more would bloat a long-lived model.
    longer = np.zeros((max(size, len(array) * 9 // 8), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    if fill != 0:
        longer[len(array) :] = fill
    return longer


def resized(array: Array, size: int) -> Array:
    """A copy with just `size` rows: cut short, or padded with zeros."""
    copy = np.zeros((size, *array.shape[1:]), array.dtype)
    copy[: len(array)] = array[:size]
    return copy


def added_up(arrays: Sequence[Array]) -> Array:
    """The sum of arrays, of which the shorter are padded with zeros."""
    size = max(map(len, arrays))
    return reduce(np.add, (array if len(array) == size else resized(array, size) for array in arrays))


def narrowest(highest: int) -> type:
    """The type for numbers from 0 to this: of 16 bits if they all fit, and else of 32."""
    return np.uint16 if highest < 1 << 16 else np.int32


def narrowed(numbers: Array) -> Array:
    return numbers.astype(narrowest(numbers.max(initial=0)), copy=False)


def renumbering(used: Array, count: int) -> tuple[Array, Array]:
    """Those numbers below `count` that are in `used`, and a table from each to its place among them."""
    kept = np.zeros(count, np.bool_)
    kept[used] = True
    return np.flatnonzero(kept), np.cumsum(kept, dtype=np.int32) - 1


def batches(costs: Array, budget: int) -> list[slice]:
    """Runs of places that each cost less than `budget`, but for their last place."""
    cuts = np.flatnonzero(np.diff(offsets_of(costs)[:-1] // budget)) + 1
    return list(map(slice, [0, *cuts], [*cuts, len(costs)]))


def stack_rows(*matrices: Array) -> Array:
    """Itemset matrices one below the other, padded with -1 to the widest."""
    rows = np.full((sum(map(len, matrices)), max(m.shape[1] for m in matrices)), -1, np.int32)
    top = 0
    for matrix in matrices:
        rows[top : top + len(matrix), : matrix.shape[1]] = matrix
        top += len(matrix)
    return rows


def sort_rows(rows: Array) -> Array:
    """An itemset matrix in its canonical form: each row rising, with its -1 padding last."""
    return np.sort(rows.astype(np.int32, order="C").view(np.uint32), axis=1).view(np.int32)
