"""Sums over the baskets that hold an itemset from some time on: histograms of its degrees, or its value.

They add up over baskets, so those of the last run are kept and follow each change. Only new ones read the
history.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, vstack

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Dictionary, Strings, distinct, stack_rows
from pgsluice_miners.incremental.history import History

# Entries held at once. Quantities with many distinct values could otherwise fill the memory.
BUDGET = 8_000_000


class Sums:
    """`measure(index, rows, since, argument)` gives a row of sums for each itemset."""

    def __init__(self, measure: Callable[..., csr_array]) -> None:
        self._measure, self._argument = measure, object()
        self._matrix: csr_array | None = None
        self._used: list[tuple[Array, Array, csr_array]] = []

    def apply(self, removed: Index, added: Index) -> None:
        """Follow one change."""
        self._used = []
        if self._matrix is not None:
            changes = (
                sign * self._measure(index, self._rows, self._since, self._argument)
                for index, sign in ((added, 1), (removed, -1))
                if len(index)
            )
            self._matrix = sum(changes, self._matrix)

    def of(self, history: History, rows: Array, since: Array, argument: object) -> csr_array:
        matrix, self._argument = self._matrix, argument
        places = (
            np.full(len(rows), -1) if matrix is None else self._places[self._known.find(_keys(rows, since))]
        )
        if len(new := np.flatnonzero(places < 0)) or matrix is None:
            # Equal itemsets that stand together share one pass.
            new = new[np.argsort(distinct(Strings.of_rows(rows[new]))[1], kind="stable")]
            fresh = history.summed(self._measure, rows[new], since[new], argument)
            places[new] = (0 if matrix is None else matrix.shape[0]) + np.arange(len(new))
            matrix = fresh if matrix is None else vstack([matrix, fresh], format="csr")
        matrix = matrix[places]
        if matrix.nnz + sum(batch[2].nnz for batch in self._used) <= BUDGET:
            self._used.append((rows, since, matrix))
        return matrix

    def end_run(self) -> None:
        """Keep the sums that this run used, and no others."""
        self._matrix = None
        if self._used:
            rows, since, matrices = zip(*self._used, strict=True)
            self._rows, self._since, self._used = stack_rows(*rows), np.concatenate(since), []
            self._matrix = matrices[0] if len(matrices) == 1 else vstack(matrices, format="csr")
            self._known: Dictionary = Dictionary()
            numbers = self._known.add(_keys(self._rows, self._since))
            self._places: Array = np.full(len(self._known) + 1, -1)
            self._places[numbers] = np.arange(len(numbers))


def _keys(rows: Array, since: Array) -> Strings:
    joined = np.column_stack([np.ascontiguousarray(since).view(np.int32).reshape(-1, 2), rows])
    return Strings.of_rows(joined)._replace(lengths=Strings.of_rows(rows).lengths + 8)
