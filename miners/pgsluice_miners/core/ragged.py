"""Rows of unequal length in two flat arrays."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from pgsluice_miners.core.arrays import Array, offsets_of, spans
from pgsluice_miners.core.bits import prefetch
from pgsluice_miners.core.compiling import kernel, lean_kernel
from pgsluice_miners.core.threads import workers


class Ragged(NamedTuple):
    """Row i is `values[offsets[i]:offsets[i + 1]]`. Methods that pick or join rows drop the degrees.

    >>> Ragged.of_pairs(np.array([1, 0, 1, 1]), np.array([7, 5, 3, 7]), 3).tolist()
    [[5], [3, 7], []]
    """

    offsets: Array  # int64
    values: Array
    degrees: Array = np.zeros(0, np.uint16)  # one beside each value, or none

    @classmethod
    def of_pairs(cls, rows: Array, values: Array, count: int, dtype: type = np.int32) -> "Ragged":
        """`count` rows, each sorted and without repeats."""
        shape = (count, int(values.max(initial=0)) + 1)
        matrix = coo_array((np.ones(len(rows), np.bool_), (rows, values)), shape=shape).tocsr()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(dtype))

    @classmethod
    def of_lists(cls, rows: Sequence[Sequence[int]]) -> "Ragged":
        values = np.fromiter((value for row in rows for value in row), np.int32)
        return cls(offsets_of(np.fromiter(map(len, rows), np.int64)), values)

    @classmethod
    def stacked(cls, parts: Iterable["Ragged"]) -> "Ragged":
        """The rows of each part in turn. There must be a part."""
        parts = list(parts)
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(offsets_of(lengths), np.concatenate([part.values for part in parts]))

    @property
    def height(self) -> int:
        return len(self.offsets) - 1

    @property
    def width(self) -> int:
        """One more than the highest value."""
        return int(self.values.max()) + 1 if len(self.values) else 0

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def crisp(self) -> "Ragged":
        """The same rows, with every degree 1."""
        return self._replace(degrees=np.ones(len(self.values), np.uint16))

    def owners(self) -> Array:
        """The row of each value."""
        return np.repeat(np.arange(self.height, dtype=np.int32), self.lengths)

    def row(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def tolist(self) -> list[list[int]]:
        values, offsets = self.values.tolist(), self.offsets.tolist()
        return [values[offsets[row] : offsets[row + 1]] for row in range(self.height)]

    def take(self, rows: Array) -> "Ragged":
        lengths = self.offsets[rows + 1] - self.offsets[rows]
        return Ragged(offsets_of(lengths), self.values[spans(self.offsets[rows], lengths)])

    def between(self, first: int, end: int) -> "Ragged":
        offsets = self.offsets[first : end + 1]
        return Ragged(offsets - offsets[0], self.values[offsets[0] : offsets[-1]])

    def where(self, keep: Array) -> "Ragged":
        """The same rows, with only the values that are marked."""
        places = np.flatnonzero(keep)
        return Ragged(np.searchsorted(places, self.offsets), self.values[places])

    def extended(self, more: "Ragged") -> "Ragged":
        """Each row followed by the same row of another."""
        values = np.insert(self.values, np.repeat(self.offsets[1:], more.lengths), more.values)
        return Ragged(self.offsets + more.offsets, values)

    def transposed(self, width: int, picks: Array | None = None) -> "Ragged":
        """For each value below `width`, the places in `picks` (default: all rows) that hold it, rising."""
        picks = np.arange(self.height) if picks is None else picks.astype(np.int64, copy=False)
        parts = workers.split(len(picks), len(self.values) * len(picks) // max(self.height, 1) // 8)
        free = workers.map(lambda part: _count_values(self, picks[slice(*part)], width), parts)
        offsets = offsets_of(reduce(np.add, free))
        degrees = np.empty(offsets[-1] if len(self.degrees) else 0, self.degrees.dtype)
        result = Ragged(offsets, np.empty(offsets[-1], np.int32), degrees)
        # Each task writes its values before those of the tasks after it, so its counts become its places.
        for counts, end in zip(free[::-1], [result.offsets[1:], *free[:0:-1]], strict=True):
            np.subtract(end, counts, out=counts)
        workers.map(lambda i: _scatter(self, picks, *parts[i], result, free[i]), range(len(parts)))
        return result

    def reduced(self, operation: np.ufunc, measure: Array) -> Array:
        """Combine `measure[value]` over each row. No row may be empty."""
        result: Array = operation.reduceat(measure[self.values], self.offsets[:-1])
        return result


@kernel
def _count_values(rows: Ragged, picks: Array, width: int) -> Array:
    offsets, values, counts = rows.offsets, rows.values, np.zeros(width, np.int64)
    for pick in picks:
        for entry in range(np.uint64(offsets[pick]), np.uint64(offsets[pick + 1])):
            counts[np.uint32(values[entry])] += 1
    return counts


@lean_kernel
def _scatter(rows: Ragged, picks: Array, first: int, last: int, result: Ragged, free: Array) -> None:
    offsets, values, degrees = rows
    _, places, new_degrees = result
    for place in range(first, last):
        pick = picks[place]
        for entry in range(np.uint64(offsets[pick]), np.uint64(offsets[pick + 1])):
            value = np.uint32(values[entry])
            target = np.uint64(free[value])
            free[value] += 1
            places[target] = place
            # The processor cannot follow so many rows at once.
            prefetch(places, target + np.uint64(16))
            if len(degrees):
                new_degrees[target] = degrees[entry]
