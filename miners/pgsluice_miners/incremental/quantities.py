"""A fuzzy job's quantities as findings read them, over all shards. Items are numbered as in the store.

A line's *score* is how far the logarithm of its quantity is from its item's mean, in standard deviations.
For one of its lines, a basket's *scale* is the mean score of the others.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from pgsluice_miners.core import Array, Ragged, inlined, kernel, lean_kernel, offsets_of
from pgsluice_miners.core.arrays import added_up
from pgsluice_miners.counts.counter import ItemLines
from pgsluice_miners.incremental.shard import ALL, Shard
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.options.shape import ITEM

# Logarithms and scores are whole multiples of this, so that their sums don't depend on the order.
_STEP = 1 / 256
# One huge line must not set its basket's scale.
_MOST_SCORE = 2.5
# A decimal may be beyond what a float holds.
LARGEST = 1e300


def item_lists(shard: Shard, ids: Array, items: int) -> Ragged:
    """The items' tid lists in these baskets. In the fuzzy kinds, their degrees number the quantities."""
    if shard.grader:
        return shard.grader.entries.stored.transposed(ids, items)
    return shard.items_of(ids).transposed(items)


def quantities_of(shard: Shard) -> Array:
    """By their numbers."""
    known = shard.reader.quantities
    return known.values[: len(known.texts)].astype(float).clip(-LARGEST, LARGEST)


class StoreQuantities:
    """The shards must have the counters of findings. It serves as long as those do."""

    def __init__(self, store: BasketStore) -> None:
        assert store.book
        self._each = store.shards.each
        sizes, moments = zip(*self._each(_prepare), strict=True)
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

    def __init__(self, tids: Ragged, values: Array, baskets: int) -> None:
        """The degrees of the lists are places in `values`."""
        self._tids, self._values, self._baskets = tids, values, baskets
        # Only a number among the attributes can be 0 or less, and those have no score.
        self._logs = (np.log(np.maximum(values, 1 / LARGEST)) / _STEP).round() * _STEP

    def moments(self) -> Array:
        """By item: its lines, and the sums of their logarithms and of those squared."""
        return _moments(self._tids, self._logs)

    def score(self, means: Array, deviations: Array) -> None:
        """By item, of the logarithms on all shards. An item with an infinite deviation has no scores."""
        self._by_item, self._sums = (means, deviations), np.zeros((self._baskets, 2))
        _add_scores(self._tids, self._logs, self._by_item, self._sums)

    def lines(self, items: Array) -> ItemLines:
        offsets = offsets_of(self._tids.lengths[items])
        baskets, quantities, scales, others = (
            np.empty(offsets[-1], of) for of in (np.int32, float, float, np.int32)
        )
        found = ItemLines(Ragged(offsets, baskets), quantities, scales, others)
        _fill(
            self._tids, (self._values, self._logs), self._by_item, self._sums, items.astype(np.int64), found
        )
        return found


@kernel
def _moments(tids: Ragged, logs: Array) -> Array:
    moments = np.zeros((len(tids.offsets) - 1, 3))
    for item in range(len(moments)):
        own, total, squares = tids.degrees[tids.offsets[item] : tids.offsets[item + 1]], 0.0, 0.0
        for quantity in own:
            total, squares = total + logs[quantity], squares + logs[quantity] ** 2
        moments[item, 0], moments[item, 1], moments[item, 2] = len(own), total, squares
    return moments


@inlined
def _score(log: float, by_item: Any, item: int) -> tuple[float, bool]:
    """And whether it is one."""
    mean, deviation = by_item[0][item], by_item[1][item]
    return np.rint(
        min(max((log - mean) / deviation, -_MOST_SCORE), _MOST_SCORE) / _STEP
    ) * _STEP, deviation < np.inf


@lean_kernel
def _add_scores(tids: Ragged, logs: Array, by_item: Any, sums: Array) -> None:
    for item in range(len(tids.offsets) - 1):
        for at in range(tids.offsets[item], tids.offsets[item + 1]):
            score, is_scored = _score(logs[tids.degrees[at]], by_item, item)
            sums[tids.values[at], 0] += score
            sums[tids.values[at], 1] += is_scored


@lean_kernel
def _fill(tids: Ragged, known: Any, by_item: Any, sums: Array, items: Array, out: ItemLines) -> None:
    (values, logs), line = known, 0
    for item in items:
        for at in range(tids.offsets[item], tids.offsets[item + 1]):
            basket, quantity = tids.values[at], tids.degrees[at]
            score, is_scored = _score(logs[quantity], by_item, item)
            out.baskets.values[line], out.quantities[line] = basket, values[quantity]
            others = out.others[line] = sums[basket, 1] - is_scored
            out.scales[line] = (sums[basket, 0] - score) / max(others, 1)
            line += 1


def _prepare(shard: Shard) -> tuple[int, Array]:
    baskets = len(shard.indexes[ALL][0])
    own = shard.counter.quantities = _Quantities(shard.counter.item_lists, quantities_of(shard), baskets)
    return baskets, own.moments()


def _on_quantities(shard: Shard, method: Callable[..., Any], *arguments: object) -> Any:
    return method(shard.counter.quantities, *arguments)
