"""Triangular terms: fitting them to an item's quantities, by one sort, and a quantity's degrees in them."""

import sys
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.quantities import exact
from pgsluice_miners.core import Array, Strings, distinct, offsets_of
from pgsluice_miners.options.ranges import number_text
from pgsluice_miners.options.settings import Scale

# Degrees are multiples of 1/55440, the least that 1 to 12 all divide. They fit 16 bits.
UNIT = 55440

_NAMES = (
    ("Any",),
    ("Low", "High"),
    ("Low", "Middle", "High"),
    ("Very low", "Low", "High", "Very high"),
    ("Very low", "Low", "Middle", "High", "Very high"),
    ("Lowest", "Very low", "Low", "High", "Very high", "Highest"),
    ("Lowest", "Very low", "Low", "Middle", "High", "Very high", "Highest"),
)
# The scale of what has no quantity.
LONE = Scale(_NAMES[0], (Decimal(1),))


class Cases(NamedTuple):
    """How many baskets hold an item in a quantity. Those of several shards are simply put end to end."""

    items: Array
    quantities: Array  # places in `values`
    baskets: Array
    values: Array  # decimals


def fit(parts: list[Cases], term_count: int) -> tuple[Array, Array, list[Scale]]:
    """Automatic terms: peaks at each item's discrete percentiles, evenly from 10% to 90%.

    Returns the distinct items, each one's place in the list of scales, and that list.
    """
    ordered, ranks = np.unique(np.concatenate([part.values for part in parts]), return_inverse=True)
    firsts = offsets_of(np.array([len(part.values) for part in parts]))
    keys = np.concatenate(
        [
            part.items << 32 | ranks[first + part.quantities]
            for part, first in zip(parts, firsts, strict=False)
        ]
    )
    order = np.argsort(keys)
    keys, before = keys[order], offsets_of(np.concatenate([part.baskets for part in parts])[order])
    fitted, starts = np.unique(keys >> 32, return_index=True)
    counts, steps = np.diff(before[starts], append=before[-1]), term_count - 1
    tenths = steps + 8 * np.arange(term_count)
    wanted = before[starts, None] + (counts[:, None] * tenths - 1) // (10 * steps)
    peaks = keys[np.searchsorted(before, wanted, "right") - 1] & 0xFFFFFFFF
    places, numbers = distinct(Strings.of_numbers(*peaks.T))
    merged = (tuple(ordered[np.unique(row)]) for row in peaks[places])
    return fitted, numbers, [Scale(_NAMES[len(row) - 1], row) for row in merged]


def memberships(peaks: Array, counts: Array, values: Array, alpha: Decimal | None) -> tuple[Array, Array]:
    """For each value, the position of the last peak at or below it, and its degrees there and in the next.

    Row i of `peaks` starts with the `counts[i]` peaks for value i. With `alpha`, degrees are 0 or 1.

    >>> peaks = np.array([[Decimal(1), Decimal(6), Decimal(11)]])
    >>> position, degrees = memberships(peaks, np.array([3]), np.array([Decimal(5)]), None)
    >>> position.tolist(), (degrees / UNIT).tolist()
    ([0], [[0.2, 0.8]])
    """
    passed = ((peaks <= values[:, None]) & (np.arange(peaks.shape[1]) < counts[:, None])).sum(axis=1)
    position = np.maximum(passed - 1, 0)
    degrees = np.zeros((len(values), 2), np.uint16)
    degrees[:, 0] = UNIT if alpha is None else 1
    between = np.flatnonzero((passed > 0) & (passed < counts))
    low, high = peaks[between, position[between]], peaks[between, position[between] + 1]
    with exact():
        span = (high - low)[:, None]
        shares = np.column_stack([high - values[between], values[between] - low])
        degrees[between] = (
            (2 * UNIT * shares + span) // (2 * span) if alpha is None else shares >= alpha * span
        )
    return position, degrees


def plain_range(scale: Scale, position: int, alpha: Decimal | None) -> tuple[Decimal | None, Decimal | None]:
    """The least and the most quantity at which a term's degree is a half or more; None where it is open.

    >>> scale = Scale(("Low", "Middle", "High"), (Decimal(1), Decimal(6), Decimal(11)))
    >>> [tuple(map(str, plain_range(scale, position, None))) for position in range(3)]
    [('None', '3.5'), ('3.5', '8.5'), ('8.5', 'None')]
    """
    share, peak = Decimal("0.5") if alpha is None else alpha, scale.peaks[position]
    below, above = (None, *scale.peaks, None)[position : position + 3 : 2]
    with exact():
        low, high = (None if other is None else other + share * (peak - other) for other in (below, above))
    return low, high


def quantity_text(scale: Scale, position: int) -> str:
    """A term with the quantities at which it is whole. A lone term says nothing, and is left out.

    >>> scale = Scale(("Low", "Middle", "High"), (Decimal(1), Decimal("6.50"), Decimal(12)))
    >>> [quantity_text(scale, position) for position in range(3)]
    ['Low (≤1)', 'Middle (~6.5)', 'High (12+)']
    """
    if len(scale.terms) == 1:
        return ""
    peak = number_text(scale.peaks[position])
    shown = f"≤{peak}" if position == 0 else f"{peak}+" if position == len(scale.terms) - 1 else f"~{peak}"
    # Thousands of items have the same few.
    return sys.intern(f"{scale.terms[position]} ({shown})")
