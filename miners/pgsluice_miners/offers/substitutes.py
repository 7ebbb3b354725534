"""What to offer instead of an item. There are two signs for a substitute, and two against.

- The same customers buy both. This is the correlation of the two items over the customers, after taking out
  what follows from how much each of them buys. An item that is near to many, as a staple is, loses a third
  of its mean correlation with its nearest.
- Both go with the same partners: the cosine of the strengths of their partners.
- They sell together, as spaghetti and sauce do. Those are used with each other, and not instead.
- They differ in category or in price, where the job has those.

The first costs one pass over the customers' sets of items, as `PairCounter` makes over baskets. The others
need only the lists of partners.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Ragged, Stride, kernel, offsets_of, workers
from pgsluice_miners.counts.holdings import Holdings, count_row, row_for
from pgsluice_miners.counts.pairs import Nearness, keep_best
from pgsluice_miners.findings.partners import DAMPING, Partners
from pgsluice_miners.options.tuning import smallest_group

MOST_SUBSTITUTES = 5
_NEAREST = 20
# So many functions of a customer's number of items are fitted.
_FITS = 4
# A customer with more items is a trader, or stands for all guests. Their pairs would also take too long.
_LARGEST_SET = 2000
# As if each item had so many more customers, who share no other.
_DAMPING = 15
# What like partners count for beside customers.
_BESIDE_CUSTOMERS = 0.1
# Where this share of the rarer item's baskets hold both beyond chance, nothing is left of the score.
_TOGETHER = 0.7
# And this much, for an item of another category.
_OTHER_CATEGORY = 0.25
_LEAST_SCORE = 0.02
# Scores are whole numbers of these parts while the best are chosen.
_PARTS = 1_000_000


class Substitutes(NamedTuple):
    """By item, its substitutes, the best first."""

    items: Ragged
    scores: Array  # beside `items.values`, in hundredths


class Catalogue(NamedTuple):
    """By item."""

    on_offer: Array
    categories: Array  # its narrowest, or -1
    prices: Array  # the logarithm of its mean value in a basket, or NaN


def find_substitutes(
    partners: Partners, baskets: int, sets: Ragged | None, catalogue: Catalogue, order: Array
) -> Substitutes:
    """Among so many baskets. `sets` are the items of any customers."""
    (offsets, others, _), counts, width = partners.items, partners.item_counts, len(order)
    own, theirs = counts[partners.items.owners()].astype(float), counts[others]
    expected = own * theirs / max(baskets, 1)
    # A best seller is everyone's partner, but by little more than chance.
    strengths = (partners.counts - 2 * expected).clip(0) ** 2 / ((own + DAMPING) * (theirs + DAMPING))
    scale = 1 / (np.sqrt(np.bincount(partners.items.owners(), strengths**2, width)) + 0.002)
    shares = (partners.counts - expected).clip(0) / (np.minimum(own, theirs) - expected + 5)
    together = csr_array((shares, others, offsets), (width, width))
    together = together.maximum(together.T).tocsr()
    against = Ragged(together.indptr, together.indices, (1 - (together.data / _TOGETHER) ** 2).clip(0))

    near = _bought_alike(sets or Ragged.of_lists([]), order)
    found = np.full((width, MOST_SUBSTITUTES), -1, np.int32), np.zeros((width, MOST_SUBSTITUTES), np.int32)
    alike = Ragged(offsets, others, strengths), scale * (_BESIDE_CUSTOMERS**0.5 if len(near.values) else 1)
    nearness = Nearness(np.ones(width), order, int(_LEAST_SCORE * _PARTS))
    size = 20 * len(others) + len(near.values)
    workers.run(_choose, size, near, *alike, against, catalogue, nearness, found)
    items = _listed(*found)
    return Substitutes(Ragged(*items[:2]), np.rint(items.degrees / _PARTS * 100).astype(np.int64))


def _listed(others: Array, scores: Array) -> Ragged:
    return Ragged(offsets_of((others >= 0).sum(axis=1)), others[others >= 0], scores[others >= 0])


def _bought_alike(sets: Ragged, order: Array) -> Ragged:
    """By item, those whose customers are most like its own, with the first sign as their degrees."""
    width, least = len(order), smallest_group(sets.height)
    customers = np.flatnonzero(sets.lengths <= _LARGEST_SET)
    holders = sets.transposed(width, customers)
    # Among many customers, a handful share other items by chance. And rare items would take most of the time.
    items = np.flatnonzero(holders.lengths >= np.clip(len(customers) // 100, least, 12))
    held = Holdings.of(holders, items, len(customers))
    # Each item is regressed on how many items a customer has. A straight line would not do: a staple's share
    # levels off. Two items' residuals then have the dot product count − fits[i] · fits[j].
    sizes = np.diff(held.offsets).astype(float)
    basis = orth(np.column_stack([np.ones(len(sizes)), np.log1p(sizes), np.sqrt(sizes), sizes]))
    matrix = csr_array((np.ones(len(holders.values)), holders.values, holders.offsets), (width, len(sizes)))
    fits = np.zeros((len(items), _FITS))
    fits[:, : basis.shape[1]] = np.asarray(matrix @ basis)[items]
    scale = 1 / np.sqrt(holders.lengths[items] - (fits**2).sum(axis=1) + _DAMPING)
    found = np.full((len(items), _NEAREST), -1, np.int32), np.zeros((len(items), _NEAREST), np.int32)
    nearness = Nearness(np.ones(len(items)), order[items], 1)
    workers.run(_correlate, len(held.members), held, fits, scale, min(least, 3), nearness, found)
    near, lengths = _listed(*found), np.zeros(width, np.int64)
    lengths[items] = near.lengths
    degrees = (near.degrees - found[1].mean(axis=1)[near.values] / 3).clip(0) / _PARTS
    return Ragged(offsets_of(lengths), items[near.values].astype(np.int32), degrees)


@kernel
def _correlate(
    held: Holdings,
    fits: Array,
    scale: Array,
    least: int,
    nearness: Nearness,
    found: tuple[Array, Array],
    stride: Stride,
) -> None:
    width, row, keys = len(scale), row_for(held), np.empty(_NEAREST)
    for item in range(stride[0], width, stride[1]):
        seen = row.seen[: count_row(held, item, width, least, row)]
        own, factor = fits[item], scale[item] * _PARTS
        for other in seen:
            chance = 0.0
            for part in range(_FITS):
                chance += own[part] * fits[other, part]
            row.counts[other] = (row.counts[other] - chance) * factor * scale[other]
        keep_best(item, row.counts, seen, nearness, keys, found)


@kernel
def _choose(
    near: Ragged,
    partners: Ragged,
    scale: Array,
    against: Ragged,
    catalogue: Catalogue,
    nearness: Nearness,
    found: tuple[Array, Array],
    stride: Stride,
) -> None:
    """The items with like partners are the partners' partners."""
    on_offer, categories, prices = catalogue
    width, keys = len(scale), np.empty(MOST_SUBSTITUTES)
    scores, row, seen = np.zeros(width), np.zeros(width, np.int32), np.empty(width + 1, np.uint32)
    for item in range(stride[0], width, stride[1]):
        size = 0
        # Until the end, `row` only marks what has been seen.
        for at in range(near.offsets[item], near.offsets[item + 1]):
            other = near.values[at]
            scores[other], row[other], seen[size], size = near.degrees[at], 1, other, size + 1
        for via in range(partners.offsets[item], partners.offsets[item + 1]):
            partner = partners.values[via]
            for at in range(
                partners.offsets[partner], partners.offsets[partner + (partners.degrees[via] > 0)]
            ):
                other = partners.values[at]
                scores[other] += partners.degrees[via] * partners.degrees[at] * scale[item] * scale[other]
                seen[size], size, row[other] = other, size + (row[other] == 0), 1
        for at in range(against.offsets[item], against.offsets[item + 1]):
            scores[against.values[at]] *= against.degrees[at]
        # What follows only lowers a score.
        met, size = size, 0
        for other in seen[:met]:
            is_kept = on_offer[other] & (scores[other] * _PARTS >= nearness.least)
            seen[size], size, row[other], scores[other] = other, size + is_kept, 0, scores[other] * is_kept
        for other in seen[:size]:
            if min(categories[item], categories[other]) >= 0 and categories[item] != categories[other]:
                scores[other] *= _OTHER_CATEGORY
            if not np.isnan(prices[item] - prices[other]):
                scores[other] /= 1 + np.abs(prices[item] - prices[other]) / 2
            row[other], scores[other] = min(scores[other], 1) * _PARTS, 0
        keep_best(item, row, seen[:size], nearness, keys, found)
