"""How many of an item to offer: one of the quantities that it sells in, to suit the basket.

A line's *scale* is the logarithm of its quantity, less its item's mean of those. For each quantity of an item
we keep how often it sells, and the mean scale of the other lines beside it: 144 cups go with wholesale lines.
`sluice.recommend` chooses as `quantity_for` does, and `tests/acceptance/test_library.py` holds the two equal.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, offsets_of
from pgsluice_miners.findings.partners import WEIGHT_UNIT

MOST_QUANTITIES = 12
# Logarithms are whole numbers of these parts, so that their sums don't depend on the order.
_PARTS = 100


class Lines(NamedTuple):
    """The true items of some baskets."""

    items: Ragged
    quantities: Array  # beside those, as places in `amounts`
    amounts: Array  # floats
    weights: Array  # by basket

    def logarithms(self, width: int) -> Array:
        """Their sum for each item."""
        return np.bincount(self.items.values, self._logarithms(), width)

    def sums(self, usual: Array) -> tuple[Array, Array, Array]:
        """Each distinct item and quantity, with the sums that `sold_in` needs. `usual` is as in `Sold`."""
        items, owners, sizes = self.items.values, self.items.owners(), self.items.lengths
        scales = self._logarithms() - np.rint(usual * _PARTS)[items]
        others = np.rint((np.bincount(owners, scales)[owners] - scales) / np.maximum(sizes - 1, 1)[owners])
        # A line that is alone speaks for its own scale.
        others, weights = np.where(sizes[owners] > 1, others, scales), self.weights[owners]
        keys, places = np.unique(items.astype(np.int64) << 32 | self.quantities, return_inverse=True)
        sums = np.column_stack([np.bincount(places, weights), np.bincount(places, weights * others)])
        return keys >> 32, self.amounts[keys & 0xFFFFFFFF], sums

    def _logarithms(self) -> Array:
        logarithms: Array = np.rint(np.log(self.amounts) * _PARTS)[self.quantities]
        return logarithms


class Sold(NamedTuple):
    """By item, its commonest quantities, rising. All is rounded, so that a new basket changes little."""

    quantities: Ragged
    shares: Array  # beside those: of the item's recent lines
    scales: Array
    usual: Array  # by item: the mean logarithm of its quantities


def rounded(amounts: Array) -> tuple[Array, Array]:
    """The distinct ones, and the place of each. What is weighed keeps three digits, or no two would be alike.

    >>> [each.tolist() for each in rounded(np.array([1.234, 1728, 0.125, 1.231]))]
    [[0.125, 1.23, 1728.0], [1, 2, 0, 1]]
    """
    kept = [each if each.is_integer() else float(f"{each:.3g}") for each in amounts.tolist()]
    distinct, places = np.unique(np.array(kept), return_inverse=True)
    return distinct, places


def usual_of(logarithms: Array, counts: Array) -> Array:
    usual: Array = np.rint(logarithms / np.maximum(counts, 1)) / _PARTS
    return usual


def sold_in(parts: Sequence[tuple[Array, Array, Array]], usual: Array) -> Sold:
    """From the `sums` of each part of the baskets."""
    items, amounts, sums = map(np.concatenate, zip(*parts, strict=True))
    order = np.lexsort((amounts, items))
    items, amounts = items[order], amounts[order]
    firsts = np.flatnonzero((np.diff(items, prepend=-1) != 0) | (np.diff(amounts, prepend=0) != 0))
    items, amounts, (weights, scales) = items[firsts], amounts[firsts], np.add.reduceat(sums[order], firsts).T
    places = np.arange(len(items)) - items.searchsorted(items)
    kept = np.sort(np.lexsort((-weights, items))[places < MOST_QUANTITIES])
    shares = np.ceil(weights / np.bincount(items, weights)[items] * 200) / 200
    quantities = Ragged(offsets_of(np.bincount(items[kept], minlength=len(usual))), amounts[kept])
    return Sold(quantities, shares[kept], np.rint(scales / weights / 5)[kept] * 5 / _PARTS, usual)


def quantity_for(sold: Sold, offer: int, items: Array, quantities: Array, weights: Array) -> float:
    """With these lines, which have these weights for the offer as a partner.

    Each of its quantities is the likelier, the nearer its scale is to the basket's, and the more lines have
    that very quantity, or lie beyond it. The offer's partners have most of the say. The median errs least.
    """
    own = slice(*sold.quantities.offsets[offer : offer + 2])
    sizes, chances = sold.quantities.values[own], sold.shares[own]
    if len(items):
        says = 1 / len(items) + 10 * weights / WEIGHT_UNIT
        scale = np.average(np.log(quantities) - sold.usual[items], weights=says)
        chances = (
            chances
            * (says @ (quantities.clip(sizes[0], sizes[-1])[:, None] == sizes) + 0.2)
            / (1 + 3 * (scale - sold.scales[own]) ** 2) ** 2
        )
    return float(sizes[np.argmax(np.cumsum(chances) >= 0.4999 * chances.sum())])
