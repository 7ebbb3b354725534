"""Rows of unequal length by id, which are replaced one at a time."""

from typing import Any

import numpy as np

from pgsluice_miners.core.arrays import Array, offsets_of, with_room
from pgsluice_miners.core.compiling import lean_kernel
from pgsluice_miners.core.ragged import Ragged


class RaggedStore:
    """Entries are only appended. One is in use while it lies in its row's range.

    >>> stored = RaggedStore(np.int32)
    >>> stored.put(np.array([4, 1]), np.array([1, 2]), np.array([7, 8, 2**40]))
    >>> stored.drop(np.array([4]))
    >>> stored.ids().tolist(), stored.take(np.array([1]))[1].tolist(), stored.used
    ([1], [8, 1099511627776], 3)
    """

    def __init__(self, *dtypes: Any) -> None:
        self.columns = [np.zeros(0, dtype) for dtype in dtypes]
        self.starts, self.sizes, self.used = np.zeros(0, np.int64), np.zeros(0, np.int32), 0

    def for_a_copy(self) -> dict[str, object]:
        return {"columns": list(self.columns)}

    def ids(self) -> Array:
        """Those of the rows that have entries."""
        return np.flatnonzero(self.sizes)

    def put(self, ids: Array, lengths: Array, *columns: Array) -> None:
        """Set these rows. Columns that aren't given are left for the caller to fill.

        A column takes a wider type when its new entries have one.
        """
        self._reserve(ids)
        offsets = self.used + offsets_of(lengths)
        self.starts[ids], self.sizes[ids] = offsets[:-1], lengths
        self.columns = [with_room(column, offsets[-1]) for column in self.columns]
        for at, new in enumerate(columns):
            self.columns[at] = self.columns[at].astype(np.result_type(self.columns[at], new), copy=False)
            self.columns[at][self.used : offsets[-1]] = new
        self.used = int(offsets[-1])

    def drop(self, ids: Array) -> None:
        self.sizes[ids[ids < len(self.sizes)]] = 0

    def take(self, ids: Array, width: int | None = None) -> tuple[Array, ...]:
        """The offsets of these rows, and then their entries in each column, or in the first so many."""
        self._reserve(ids)
        starts, offsets = self.starts[ids], offsets_of(self.sizes[ids])
        taken = [np.empty((offsets[-1], *column.shape[1:]), column.dtype) for column in self.columns[:width]]
        for column, copy in zip(self.columns, taken, strict=False):
            words = column.strides[0] // 2 if len(column) else 0
            _gather(column.view(np.int16).ravel(), starts, offsets, words, copy.view(np.int16).ravel())
        return offsets, *taken

    def transposed(self, ids: Array, width: int) -> Ragged:
        """`Ragged(*take(ids)).transposed(width)`, without the copy in between."""
        # As offsets, these make every other row one of ours. The rows between are never read.
        bounds = np.column_stack([self.starts[ids], self.starts[ids] + self.sizes[ids]]).ravel()
        return Ragged(bounds, *self.columns).transposed(width, 2 * np.arange(len(ids)))

    def _reserve(self, ids: Array) -> None:
        count = int(ids.max(initial=-1)) + 1
        self.starts, self.sizes = with_room(self.starts, count), with_room(self.sizes, count)


@lean_kernel
def _gather(column: Array, starts: Array, offsets: Array, words: int, copy: Array) -> None:
    for row in range(len(starts)):
        for word in range(words * (offsets[row + 1] - offsets[row])):
            copy[np.uint64(words * offsets[row] + word)] = column[np.uint64(words * starts[row] + word)]
