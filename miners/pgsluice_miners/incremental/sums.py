"""Sums over the baskets that hold an itemset from some time on: histograms of its degrees, or its value.

They add up over baskets, so those of the last run are kept and follow each change. Only new ones read the
history, and where a start has merely moved, only the baskets between the two.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, vstack

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Dictionary, Strings, distinct, stack_rows
from pgsluice_miners.counts.results import NEVER
from pgsluice_miners.incremental.history import History

# Entries held at once. Quantities with many distinct values could otherwise fill the memory.
BUDGET = 8_000_000


class Sums:
    """`measure(index, rows, spans, argument)` gives a row of sums for each itemset and its two times."""

    def __init__(self, measure: Callable[..., csr_array]) -> None:
        self._measure, self._argument = measure, object()
        self._matrix: csr_array | None = None
        self._used: list[tuple[Array, Array, csr_array]] = []

    def apply(self, removed: Index, added: Index) -> None:
        """Follow one change."""
        self._used = []
        if self._matrix is not None:
            changes = (
                sign * self._measure(index, self._rows, _spans(self._since, NEVER), self._argument)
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
            fresh = self._counted(history, rows[new], since[new])
            places[new] = (0 if matrix is None else matrix.shape[0]) + np.arange(len(new))
            matrix = fresh if matrix is None else vstack([matrix, fresh], format="csr")
        matrix = matrix[places]
        if matrix.nnz + sum(batch[2].nnz for batch in self._used) <= BUDGET:
            self._used.append((rows, since, matrix))
        return matrix

    def _counted(self, history: History, rows: Array, since: Array) -> csr_array:
        if self._matrix is None:
            return history.summed(self._measure, rows, _spans(since, NEVER), self._argument)
        near = self._nearest(history, rows, since)
        other = np.where(near < 0, NEVER, self._since[near])
        between = history.summed(self._measure, rows, np.sort(_spans(since, other), axis=1), self._argument)
        between.data *= np.where(since < other, 1, -1).repeat(np.diff(between.indptr))
        known = self._matrix[np.maximum(near, 0)]
        known.data *= (near >= 0).repeat(np.diff(known.indptr))
        sums: csr_array = between + known
        return sums

    def _nearest(self, history: History, rows: Array, since: Array) -> Array:
        """For each, the kept row of its itemset whose start is nearest; -1 if the end is nearer."""
        itemsets = distinct(Strings.of_rows(stack_rows(self._rows, rows)))[1].astype(np.int64)
        ranks = np.unique(np.append(self._since, since), return_inverse=True)[1]
        kept, asked = np.split(itemsets << 32 | ranks, [len(self._rows)])
        order = np.argsort(kept)
        beside = order[
            np.clip(np.searchsorted(kept[order], asked) + np.array([[-1], [0]]), 0, len(order) - 1)
        ]
        own, *others = history.baskets_from(np.append(since, self._since[beside])).reshape(3, -1)
        distances = np.where(kept[beside] >> 32 == asked >> 32, np.abs(others - own), own)
        nearest: Array = beside[distances.argmin(axis=0), np.arange(len(rows))]
        return np.where(distances.min(axis=0) < own, nearest, -1)

    def end_run(self) -> None:
        """Keep the sums that this run used, and no others."""
        self._matrix = None
        if any(len(batch[0]) for batch in self._used):
            rows, since, matrices = zip(*self._used, strict=True)
            self._rows, self._since, self._used = stack_rows(*rows), np.concatenate(since), []
            self._matrix = matrices[0] if len(matrices) == 1 else vstack(matrices, format="csr")
            self._known: Dictionary = Dictionary()
            numbers = self._known.add(_keys(self._rows, self._since))
            self._places: Array = np.full(len(self._known) + 1, -1)
            self._places[numbers] = np.arange(len(numbers))


def _spans(since: Array, until: Array | int) -> Array:
    return np.column_stack([since, np.broadcast_to(until, len(since))])


def _keys(rows: Array, since: Array) -> Strings:
    joined = np.column_stack([np.ascontiguousarray(since).view(np.int32).reshape(-1, 2), rows])
    return Strings.of_rows(joined)._replace(lengths=Strings.of_rows(rows).lengths + 8)
