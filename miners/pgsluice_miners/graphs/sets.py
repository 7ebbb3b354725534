"""Sets of patterns as the rows of a sparse matrix. `a + b` unites two rows, and `a > b` is what only a has.

>>> parents = Ragged.of_lists([[], [0], [1]])
>>> as_sets(generalisations(as_matrix(Ragged.of_lists([[2], [0]]), 3), parents)).tolist()
[[0, 1], []]
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, lean_kernel


def as_matrix(sets: Ragged, width: int) -> csr_array:
    cells = np.ones(len(sets.values), np.bool_), sets.values, sets.offsets
    return csr_array(cells, shape=(sets.height, width), copy=True)


def as_sets(matrix: csr_array) -> Ragged:
    matrix.sort_indices()
    return Ragged(matrix.indptr.astype(np.int64), matrix.indices)


def as_rows(sets: Ragged) -> Array:
    """As an itemset matrix."""
    rows = np.full((sets.height, sets.lengths.max(initial=1)), -1, np.int32)
    rows[np.arange(rows.shape[1]) < sets.lengths[:, None]] = sets.values
    return rows


def as_strings(sets: Ragged) -> Strings:
    return Strings.packed(sets.values.astype(np.int32).view(np.uint8), 4 * sets.lengths)


def only(matrix: csr_array, wanted: Array) -> csr_array:
    """Without the patterns that are not marked."""
    return as_matrix(Ragged(matrix.indptr, matrix.indices).where(wanted[matrix.indices]), len(wanted))


def crossed(ones: Ragged, others: Ragged) -> tuple[Array, Array, Array]:
    """Each value of a row with each of the same row of `others`: where each row starts, and the two parts.

    >>> [part.tolist() for part in crossed(Ragged.of_lists([[1, 2], [3]]), Ragged.of_lists([[7], [8, 9]]))]
    [[0, 2, 4], [1, 2, 3, 3], [7, 7, 8, 9]]
    """
    rows = others.take(ones.owners())
    return rows.offsets[ones.offsets], ones.values.repeat(rows.lengths), rows.values


def generalisations(matrix: csr_array, parents: Ragged) -> csr_array:
    """For each set, the patterns that are more general than one in it."""
    steps = as_matrix(parents, parents.height)
    found: csr_array = matrix @ steps
    newest = found
    while (newest := (newest @ steps) > found).nnz:
        found = found + newest
    return found


def among(sets: Ragged, wanted: Array, more: Ragged | None = None) -> Ragged:
    """Each set's marked values, and then its row of `more`. One pass, for the millions in patterns' covers.

    >>> among(Ragged.of_lists([[0, 1], [1]]), np.array([True, False]), Ragged.of_lists([[], [7]])).tolist()
    [[0], [7]]
    """
    more = more or Ragged(np.zeros_like(sets.offsets), sets.values[:0])
    kept = Ragged(np.zeros_like(sets.offsets), np.empty(len(sets.values) + len(more.values), np.int32))
    _keep(sets, wanted, more, kept)
    return kept.between(0, kept.height)


@lean_kernel
def _keep(sets: Ragged, wanted: Array, more: Ragged, kept: Ragged) -> None:
    count, values, places = np.uint64(0), sets.values, kept.values
    for row in range(len(sets.offsets) - 1):
        for place in range(np.uint64(sets.offsets[row]), np.uint64(sets.offsets[row + 1])):
            places[count] = values[place]
            count += np.uint64(wanted[np.uint32(values[place])])
        for added in range(more.offsets[row], more.offsets[row + 1]):
            places[count] = more.values[added]
            count += np.uint64(1)
        kept.offsets[row + 1] = count


class Remembered:
    """A value for each of some sets. An update asks for nearly the same sets as the last one did.

    >>> known, sets = Remembered(int), Ragged.of_lists([[4, 5], [6], [4, 5]])
    >>> known.of(sets, lambda new: new.lengths).tolist(), known.of(sets, lambda new: []).tolist()
    ([2, 1, 2], [2, 1, 2])
    """

    def __init__(self, dtype: type = object) -> None:
        self._numbers = Dictionary()
        self._values: Array = np.zeros(0, dtype)

    def of(self, sets: Ragged, work_out: Callable[[Ragged], Array | list[Any]]) -> Array:
        """`work_out` gives the values of those that are new."""
        if len(self._values) > 2 * sets.height + 100:
            self._numbers, self._values = Dictionary(), self._values[:0]
        numbers = self._numbers.add(as_strings(sets))
        if len(new := np.flatnonzero(numbers >= len(self._values))):
            firsts = new[np.unique(numbers[new], return_index=True)[1]]
            self._values = np.append(self._values, np.array(work_out(sets.take(firsts)), self._values.dtype))
        return self._values[numbers]
