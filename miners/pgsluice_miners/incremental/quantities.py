"""A fuzzy job's quantities as findings read them, over all shards. Items are numbered as in the store.

A line's *score* is how far the logarithm of its quantity is from its item's mean, in standard deviations.
For one of its lines, a basket's *scale* is the mean score of the others.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Ragged, offsets_of, spans
from pgsluice_miners.core.arrays import added_up, batches
from pgsluice_miners.counts.counter import MOST_OCCURRENCES, ItemLines
from pgsluice_miners.incremental.shard import ALL, Shard
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.options.shape import ITEM

# Logarithms and scores are whole multiples of this, so that their sums don't depend on the order.
_STEP = 1 / 256
# One huge line must not set its basket's scale.
_MOST_SCORE = 2.5
# A decimal may be beyond what a float holds.
LARGEST = 1e300


class StoreQuantities:
    """The shards must have the counters of findings. It serves as long as those do."""

    def __init__(self, store: BasketStore) -> None:
        assert store.book
        self._each = store.shards.each
        sizes, moments = zip(*self._each(_prepare, len(store.members)), strict=True)
        self._firsts, (lines, sums, squares) = offsets_of(np.array(sizes)), added_up(moments).T
        means = sums / np.maximum(lines, 1)
        deviations = np.sqrt(np.maximum(squares / np.maximum(lines, 1) - means**2, 0))
        # An item that nearly always sells in one quantity has a lone term, and says nothing of scale.
        terms = np.bincount(store.book.table(np.flatnonzero(lines)).item, minlength=len(lines))
        is_scored = (store.members.roles == ITEM) & (terms > 1) & (deviations > _STEP)
        self._each(_on_quantities, _Quantities.score, means, np.where(is_scored, deviations, np.inf))

    def lines(self, items: Array) -> ItemLines:
        parts: list[ItemLines] = self._each(_on_quantities, _Quantities.lines, items)
        if len(parts) == 1:
            return parts[0]
        baskets, *columns = zip(*parts, strict=True)
        order = np.argsort(np.concatenate([each.owners() for each in baskets]), kind="stable")
        numbers = np.concatenate(
            [each.values + first for each, first in zip(baskets, self._firsts, strict=False)]
        )
        joined = Ragged(added_up([each.offsets for each in baskets]), numbers[order].astype(np.int32))
        return ItemLines(joined, *(np.concatenate(column)[order] for column in columns))


class _Quantities:
    """Those of one shard, by item and position."""

    def __init__(self, table: csr_array, values: Array) -> None:
        """`table` has places in `values`."""
        self._table, self._values = table, values
        # Only a number among the attributes can be 0 or less, and those have no score.
        self._logs = (np.log(np.maximum(values, 1 / LARGEST)) / _STEP).round() * _STEP

    def moments(self) -> Array:
        """By item: its lines, and the sums of their logarithms and of those squared."""
        table, shape = self._table, (self._table.shape[0], len(self._logs))
        cases = csr_array((np.ones(table.nnz, np.float32), table.data, table.indptr), shape)
        moments: Array = cases @ self._logs[:, None] ** np.arange(3)
        return moments

    def score(self, means: Array, deviations: Array) -> None:
        """By item, of the logarithms on all shards. An item with an infinite deviation has no scores."""
        self._means, self._deviations, baskets = means, deviations, self._table.shape[1]
        self._sums = np.zeros((2, baskets))
        for part in batches(np.diff(self._table.indptr), MOST_OCCURRENCES // 4):
            positions, _, *scored = self._scored(np.arange(part.start, part.stop))
            self._sums += [np.bincount(positions.values, each, baskets) for each in scored]

    def lines(self, items: Array) -> ItemLines:
        positions, quantities, scores, is_scored = self._scored(items)
        others = self._sums[1, positions.values] - is_scored
        scales = (self._sums[0, positions.values] - scores) / np.maximum(others, 1)
        return ItemLines(positions, self._values[quantities], scales, others.astype(np.int32))

    def _scored(self, items: Array) -> tuple[Ragged, Array, Array, Array]:
        table, lengths = self._table, np.diff(self._table.indptr)[items]
        entries, deviations = spans(table.indptr[items], lengths), self._deviations[items].repeat(lengths)
        quantities = table.data[entries]
        scores = (self._logs[quantities] - self._means[items].repeat(lengths)) / deviations
        scores = (scores.clip(-_MOST_SCORE, _MOST_SCORE) / _STEP).round() * _STEP
        positions = Ragged(offsets_of(lengths), table.indices[entries].astype(np.int32))
        return positions, quantities, scores, deviations < np.inf


def _prepare(shard: Shard, items: int) -> tuple[int, Array]:
    ids, (offsets, held, _), quantities = shard.contents(shard.indexes[ALL][0])
    table = csr_array((quantities, held, offsets), (len(ids), items)).tocsc().T
    known = shard.reader.quantities
    own = shard.counter.quantities = _Quantities(
        table, known.values[: len(known.texts)].astype(float).clip(-LARGEST, LARGEST)
    )
    return len(ids), own.moments()


def _on_quantities(shard: Shard, method: Callable[..., Any], *arguments: object) -> Any:
    return method(shard.counter.quantities, *arguments)
