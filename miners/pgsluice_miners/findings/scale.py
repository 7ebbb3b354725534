"""Whether two items' quantities are related beyond the scale of their baskets.

A wholesale order holds much of everything, so any two of its quantities go together. So an item's quantity
is compared only among baskets that have about as many other lines, in about as large quantities. The other
item counts towards that scale like any line. It must therefore tell more than another line would in its
place, however roughly a few lines show the scale.

Where the scale varies widely it all but settles the terms, so the tests are of the quantities' logarithms.
Each is the slope of a regression in which all customers weigh the same, however many lines they have. Its
variance is what leaving out one customer at a time shows (the jackknife).
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from pgsluice_miners.core import Array, Stride, Strings, distinct, kernel, workers
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.counts.counter import MOST_OCCURRENCES
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.options.shape import MEASURE

# The margins of the two tests: the least slope, and the least covariance. Some items follow the scale more
# closely than others, and so tell a little more; and rounding to whole packs moves two items alike. So a
# quantity must grow with over the 0.3th power of the other, or be over a fifth larger or smaller beside it.
_MARGINS = (0.3, 0.03), (0.2, 0.0)
# A logarithm is taken to have at least this much variance, so that a few lines never fit perfectly.
_LEAST_NOISE = 0.01
# Classes of basket: by the number of other lines, which doubles from one to the next, and by their scale.
_SIZES, _SCALES, _SCALE_WIDTH = 6, 16, 0.3125
_STRATA = _SIZES * _SCALES


class Related(NamedTuple):
    """Log p-values, for each of some itemsets."""

    in_step: Array  # the quantities rise and fall with each other, or against each other
    shifted: Array  # an item's quantity is other than usual where another is in the basket

    @property
    def either(self) -> Array:
        logs: Array = np.minimum(*self) + np.log(2)
        return logs


def beyond_scale(counts: PatternCounts, rows: Array) -> Related:
    """For itemsets of items in any quantity. Each item must be related to one of the others."""
    columns = list(combinations(range(rows.shape[1]), 2))
    pairs = np.sort(rows[:, columns].reshape(-1, 2))
    at = np.flatnonzero(pairs[:, 0] >= 0)
    firsts, places = distinct(Strings.of_rows(pairs[at]))
    by_pair: Array = np.zeros((2, len(pairs)))
    by_pair[:, at] = _tested(counts, pairs[at[firsts]])[:, places]
    by_pair = by_pair.reshape(2, len(rows), len(columns))
    by_item = [by_pair[..., [own in pair for pair in columns]].min(axis=2) for own in range(rows.shape[1])]
    return Related(*np.where(rows.T[:, None] < 0, -np.inf, by_item).max(axis=0))


def _tested(counts: PatternCounts, pairs: Array) -> Array:
    """The two rows of `Related`. A number among the attributes is no quantity, so its pairs pass."""
    logs, items = np.full((2, len(pairs)), -np.inf), counts.items(pairs)
    tested = np.flatnonzero((counts.roles[items] != MEASURE).all(axis=1))
    tested = tested[np.lexsort(pairs[tested].T)]
    customers = counts.customers.numbers if counts.customers else np.arange(counts.baskets, dtype=np.int32)
    for part in batches(counts.item_counts[items[tested]].sum(axis=1), 2 * MOST_OCCURRENCES):
        if len(at := tested[part]) == 0:
            continue
        members, places = np.unique(pairs[at], return_inverse=True)
        baskets, quantities, scales, others = counts.counter.lines(members)
        sizes = np.minimum(np.frexp(others)[1], _SIZES - 1)
        strata = sizes * _SCALES + (scales / _SCALE_WIDTH + _SCALES / 2).astype(np.int32).clip(0, _SCALES - 1)
        lines = np.log(np.maximum(quantities, 1e-300)), scales, strata, customers[baskets.values]
        out, queries = np.zeros((len(at), 2, 2, 2)), places.reshape(-1, 2)
        workers.run(_regress_pairs, len(scales), baskets, lines, queries, counts.baskets, out, each=1)
        # The order of a sum must not show.
        statistic, freedom = np.moveaxis(out.round(4), -1, 0)
        each = np.log(np.maximum(2 * special.stdtr(np.maximum(freedom, 1), -statistic), 1e-300))
        logs[:, at] = np.minimum(each.min(axis=1).T + np.log(2), 0)
    return logs


@kernel
def _regress_pairs(baskets: Any, lines: Any, pairs: Array, count: int, out: Array, stride: Stride) -> None:
    """For each pair and each of its items: on the other's quantity where they meet, and on its presence."""
    offsets, logs = baskets.offsets, lines[0]
    longest = (offsets[1:] - offsets[:-1]).max()
    entries, x, by_customer = np.empty((2, longest), np.int64), np.empty((2, longest)), np.zeros((count, 3))
    for pair in range(stride[0], len(pairs), stride[1]):
        for side in range(2):
            item, other = pairs[pair, side], pairs[pair, 1 - side]
            theirs, end, met, size = (
                offsets[other],
                offsets[other + 1] - 1,
                0,
                offsets[item + 1] - offsets[item],
            )
            for line in range(size):
                entry = entries[1, line] = entries[0, met] = offsets[item] + line
                while theirs < end and baskets.values[theirs] < baskets.values[entry]:
                    theirs += 1
                meets = baskets.values[theirs] == baskets.values[entry]
                x[0, met], x[1, line] = logs[theirs], meets
                met += meets
            for test, used in enumerate((met, size)):
                found = _slope(lines, entries[test, :used], x[test], _MARGINS[test], by_customer)
                out[pair, side, test, 0], out[pair, side, test, 1] = found


@kernel
def _slope(lines: Any, entries: Array, x: Array, margins: Any, by_customer: Array) -> tuple[float, float]:
    """By how many standard errors the slope exceeds the margins, and the degrees of freedom.

    Both variables are taken apart from their strata's means, and from the scale within those.
    `by_customer` is all 0, before and after.
    """
    (y, scales, strata, customers), means, sums = lines, np.zeros((_STRATA, 4)), np.zeros(3)
    for entry in entries:
        by_customer[customers[entry], 0] += 1
    for i, entry in enumerate(entries):
        weight = 1 / by_customer[customers[entry], 0]
        for column, value in enumerate((1.0, scales[entry], x[i], y[entry])):
            means[strata[entry], column] += weight * value
    total, freedom = means[:, 0].sum(), len(entries) - 1
    x_mean, plain_squares, plain_products = means[:, 2].sum() / total, 1e-9, 0.0
    for stratum in range(_STRATA):
        if means[stratum, 0]:
            freedom -= 1
            for column in range(1, 4):
                means[stratum, column] /= means[stratum, 0]
    for i, entry in enumerate(entries):
        weight, scale = 1 / by_customer[customers[entry], 0], scales[entry] - means[strata[entry], 1]
        for column, value in enumerate((scale, x[i], y[entry])):
            sums[column] += weight * scale * value
        plain_squares += weight * (x[i] - x_mean) ** 2
        plain_products += weight * (x[i] - x_mean) * y[entry]
    x_slope, y_slope, squares, products = sums[1] / (sums[0] + 1e-9), sums[2] / (sums[0] + 1e-9), 0.0, 0.0
    for i, entry in enumerate(entries):
        stratum, customer = strata[entry], customers[entry]
        weight, scale = 1 / by_customer[customer, 0], scales[entry] - means[stratum, 1]
        own_x = x[i] - means[stratum, 2] - x_slope * scale
        own_y = y[entry] - means[stratum, 3] - y_slope * scale
        by_customer[customer, 1] += weight * own_x * own_x
        by_customer[customer, 2] += weight * own_x * own_y
        squares, products = squares + weight * own_x * own_x, products + weight * own_x * own_y
    slope, variance, concentration = products / (squares + 1e-9), 0.0, 1e-9
    for entry in entries:
        own_squares, own_products = by_customer[customers[entry], 1], by_customer[customers[entry], 2]
        for column in range(3):
            by_customer[customers[entry], column] = 0
        variance += ((slope * own_squares - own_products) / (squares - own_squares + 1e-9)) ** 2
        concentration += own_squares**2
    # A line that tells less of the scale than others do gives a slope too, which the plain quantities lack.
    if freedom < 2 or squares < 1e-6 or np.sign(slope) * plain_products / plain_squares <= margins[0]:
        return 0.0, 0.0
    free = freedom / len(entries)
    error = np.sqrt(max(variance / free, _LEAST_NOISE / squares))
    least = max(margins[0], margins[1] * total * free / squares)
    return (abs(slope) - least) / error, min(squares**2 / concentration, freedom)
