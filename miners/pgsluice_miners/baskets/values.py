"""Money that adds up exactly, in any order: a row of whole units and millionths for each amount."""

from decimal import Decimal

import numpy as np

from pgsluice_miners.baskets.quantities import exact
from pgsluice_miners.core import Array, Dictionary, Strings

VALUE = np.dtype((np.int64, 2))
# A line's value must be smaller than this, which leaves room for sums.
LARGEST = 10**14
_PARTS = 1_000_000


def values_of(texts: Strings) -> Array:
    """Decimals below `LARGEST`, to the nearest millionth. NULL is 0.

    >>> as_floats(values_of(Strings.of(["1.1", "2.2", None, "-0.5"])).sum(axis=0, keepdims=True)).tolist()
    [2.8]
    """
    numbers = (seen := Dictionary()).add(texts)
    with exact():
        rows = [divmod(round(Decimal(text) * _PARTS), _PARTS) for text in seen.strings().texts()]
    values: Array = np.array([*rows, (0, 0)], np.int64)[numbers]
    return values


def sum_by(groups: Array, values: Array, count: int) -> Array:
    sums = np.zeros((2, count), np.int64)
    for part in range(2):
        np.add.at(sums[part], groups, values[:, part])
    return np.ascontiguousarray(sums.T)


def as_floats(values: Array) -> Array:
    whole, parts = values[:, 0] + values[:, 1] // _PARTS, values[:, 1] % _PARTS
    # One division rounds to the nearest float, where a sum of two might not.
    floats: Array = np.where(
        np.abs(whole) < 2**53 // _PARTS, (whole * _PARTS + parts) / _PARTS, whole + parts / _PARTS
    )
    return floats
