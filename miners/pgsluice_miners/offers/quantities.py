"""How many of an item to offer: one of the quantities that it sells in, to suit the basket.

A line's *scale* is the logarithm of its quantity, less its item's mean of those. For each quantity of an item
we keep how often it sells, and the mean scale of the other lines beside it: 144 cups go with wholesale lines.
`sluice.recommend` chooses as `quantity_for` does, and `tests/acceptance/test_library.py` holds the two equal.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Ragged, kernel, lean_kernel, offsets_of
from pgsluice_miners.findings.partners import WEIGHT_UNIT

MOST_QUANTITIES = 12
# Logarithms are whole numbers of these parts, so that their sums don't depend on the order.
_PARTS = 100


class Lines:
    """The true items of some baskets. Its methods are called in turn, and what they give adds up."""

    def __init__(self, tids: Ragged, is_item: Array, quantities: Array, sizes: Array, weights: Array) -> None:
        """The degrees of the tid lists are places in `quantities`. The last two are by basket."""
        self._tids, self._is_item, self._sizes, self._weights = tids, is_item, sizes, weights
        self._amounts, self._places = rounded(quantities)
        self._logarithms = np.rint(np.log(self._amounts) * _PARTS).astype(np.int64)[self._places]

    def logarithms(self) -> tuple[Array, Array]:
        """Their sum for each item, and the distinct amounts."""
        return _summed(self._tids, self._logarithms) * self._is_item, self._amounts

    def scale(self, usual: Array, amounts: Array) -> None:
        """`usual` is as in `Sold`. It and the `amounts` are those of all parts of the baskets."""
        self._usual, self._totals = np.rint(usual * _PARTS).astype(np.int64), np.zeros(len(self._sizes))
        self._places, self._amounts = amounts.searchsorted(self._amounts)[self._places], amounts
        _add_scales(self._tids, self._is_item, self._logarithms, self._usual, self._totals)

    def sums(self, first: int, end: int) -> csr_array:
        """By these items and by amount: the lines' weights, and as the imaginary part the others' scales."""
        quantities, baskets = (self._places, self._logarithms), (self._totals, self._sizes, self._weights)
        items, shape = (first, end, self._is_item, self._usual), (end - first, len(self._amounts))
        return csr_array(_sums(self._tids, items, quantities, baskets, shape[1]), shape)


@kernel
def _summed(tids: Ragged, logarithms: Array) -> Array:
    sums = np.zeros(len(tids.offsets) - 1, np.int64)
    for item in range(len(sums)):
        own, total = tids.degrees[tids.offsets[item] : tids.offsets[item + 1]], 0
        for at in range(len(own)):
            total += logarithms[np.uint32(own[at])]
        sums[item] = total
    return sums


@lean_kernel
def _add_scales(tids: Ragged, is_item: Array, logarithms: Array, usual: Array, totals: Array) -> None:
    for item in range(len(is_item)):
        for at in range(np.uint64(tids.offsets[item]), np.uint64(tids.offsets[item + is_item[item]])):
            totals[np.uint32(tids.values[at])] += logarithms[np.uint32(tids.degrees[at])] - usual[item]


@kernel
def _sums(tids: Ragged, items: Any, quantities: Any, baskets: Any, width: int) -> tuple[Array, Array, Array]:
    (first, end, is_item, usual), (places, logarithms), (totals, sizes, weights) = items, quantities, baskets
    room, used = tids.offsets[end] - tids.offsets[first] + 1, 0
    sums, amounts = np.empty(room, np.complex128), np.empty(room, np.int32)
    offsets, row = np.zeros(end - first + 1, np.int32), np.zeros(width, np.complex128)
    for item in range(first, end):
        for at in range(np.uint64(tids.offsets[item]), np.uint64(tids.offsets[item + is_item[item]])):
            basket, quantity = np.uint32(tids.values[at]), np.uint32(tids.degrees[at])
            place, scale = np.uint32(places[quantity]), logarithms[quantity] - usual[item]
            # A line that is alone speaks for its own scale.
            others = np.rint((totals[basket] - scale * (sizes[basket] > 1)) / max(sizes[basket] - 1, 1))
            amounts[np.uint64(used)] = place
            used += row[place].real == 0
            row[place] += complex(weights[basket], weights[basket] * others)
        for cell in range(offsets[item - first], used):
            sums[cell], row[amounts[cell]] = row[amounts[cell]], 0
        offsets[item - first + 1] = used
    return sums[:used], amounts[:used], offsets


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


def sold_in(parts: Iterable[csr_array], amounts: Array, usual: Array) -> Sold:
    """From the `sums` of all baskets, for one run of items after another."""
    found = [
        _commonest(part.indptr.astype(np.int64), part.indices.astype(np.int64), part.data) for part in parts
    ]
    lengths, totals, places, sums = map(np.concatenate, zip(*found, strict=True))
    shares = np.ceil(sums.real / totals.repeat(lengths) * 200) / 200
    quantities = Ragged(offsets_of(lengths), amounts[places])
    return Sold(quantities, shares, np.rint(sums.imag / sums.real / 5) * 5 / _PARTS, usual)


@kernel
def _commonest(offsets: Array, places: Array, sums: Array) -> tuple[Array, Array, Array, Array]:
    """By item: how many amounts are kept, and the weight of all. Then those amounts, and their sums."""
    lengths, totals = np.minimum(offsets[1:] - offsets[:-1], MOST_QUANTITIES), np.zeros(len(offsets) - 1)
    kept, keys, used = np.empty(lengths.sum(), np.int64), np.empty(MOST_QUANTITIES, np.int64), 0
    for item in range(len(lengths)):
        own, weakest = kept[used : used + lengths[item]], 0
        keys[:], used = -1, used + len(own)
        for cell in range(offsets[item], offsets[item + 1]):
            totals[item] += sums[cell].real
            # Of equally common amounts, the lower.
            key = (int(sums[cell].real) << 32) - places[cell]
            if key > keys[weakest]:
                own[weakest], keys[weakest] = cell, key
                weakest = int(keys.argmin())
        for last in range(1, len(own)):
            for at in range(last, 0, -1):
                if places[own[at]] < places[own[at - 1]]:
                    own[at], own[at - 1] = own[at - 1], own[at]
    return lengths, totals, places[kept], sums[kept]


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
