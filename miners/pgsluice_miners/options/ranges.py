"""Ranges for a number among the attributes."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise

# A column with more distinct values than this is cut into ranges.
MOST_DISTINCT = 12
QUARTILES = (0.25, 0.5, 0.75)


def cuts_of(quartiles: Sequence[Decimal], lowest: Sequence[Decimal]) -> list[Decimal]:
    """Where each range but the first starts, given the two `lowest` distinct values.

    A cut at the lowest value would part nothing, as in a column that is mostly 0, so it moves to the next.
    """
    return sorted({max(quartile, lowest[1]) for quartile in quartiles})


def range_names(cuts: Sequence[Decimal]) -> list[str]:
    """The outer ranges are open, as later values may lie beyond those that the cuts were fitted to.

    >>> range_names([Decimal(18), Decimal("30.0")])
    ['(-∞, 18)', '[18, 30)', '[30, ∞)']
    """
    texts = [number_text(cut) for cut in cuts]
    return [f"(-∞, {texts[0]})", *(f"[{low}, {high})" for low, high in pairwise([*texts, "∞"]))]


def number_text(number: Decimal) -> str:
    """Without an exponent, or zeros at the end of a fraction."""
    text = format(number, "f")
    return text.rstrip("0").rstrip(".") if "." in text else text
