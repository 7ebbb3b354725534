"""Sets of patterns as the rows of a sparse matrix. `a + b` unites two rows, and `a > b` is what only a has.

>>> parents = Ragged.of_lists([[], [0], [1]])
>>> as_sets(generalisations(as_matrix(Ragged.of_lists([[2], [0]]), 3), parents)).tolist()
[[0, 1], []]
"""

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Ragged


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


def only(matrix: csr_array, wanted: Array) -> csr_array:
    """Without the patterns that are not marked."""
    return as_matrix(Ragged(matrix.indptr, matrix.indices).where(wanted[matrix.indices]), len(wanted))


def generalisations(matrix: csr_array, parents: Ragged) -> csr_array:
    """For each set, the patterns that are more general than one in it."""
    steps = as_matrix(parents, parents.height)
    found: csr_array = matrix @ steps
    newest = found
    while (newest := (newest @ steps) > found).nnz:
        found = found + newest
    return found
