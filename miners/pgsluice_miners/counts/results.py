"""Patterns and rules as arrays. Lifetimes are given as times, which stay true as baskets come and go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, stack_rows
from pgsluice_miners.core.ordering import subsets_of

# As a start: the whole history. No basket has this time.
ALWAYS = np.iinfo(np.int64).min
NEVER = np.iinfo(np.int64).max


class Window(NamedTuple):
    """Only baskets from some time on count."""

    now: int  # a later basket is in the future, and doesn't move the window
    start_for: Callable[[int], int]  # the start, from the newest basket's time


@dataclass(frozen=True)
class Patterns:
    """One entry for each pattern. Counts are in units of degree."""

    rows: Array  # an itemset matrix in canonical form
    counts: Array  # over the lifetime
    since: Array  # the time at which the lifetime starts, or ALWAYS
    last: Array  # the time at which it last occurs

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def subsets(self) -> Array:
        """Those that are one member shorter, if these are all patterns of a mining."""
        return subsets_of(self.rows)

    def take(self, picks: Array) -> "Patterns":
        return Patterns(self.rows[picks], self.counts[picks], self.since[picks], self.last[picks])

    def __add__(self, other: "Patterns") -> "Patterns":
        columns = (self.counts, other.counts), (self.since, other.since), (self.last, other.last)
        return Patterns(stack_rows(self.rows, other.rows), *map(np.concatenate, columns))


@dataclass(frozen=True)
class Rules:
    """One entry for each rule. Its sides are patterns too, as every subset of a pattern is."""

    pattern: Array
    antecedent: Array
    consequent: Array
    antecedent_count: Array
    consequent_count: Array
    overlap: Array  # the expected count times the lifetime's baskets; NaN where that is the counts' product

    def __len__(self) -> int:
        return len(self.pattern)


_NONE = np.zeros(0, np.int64)
NO_RULES = Rules(_NONE, _NONE, _NONE, _NONE, _NONE, np.zeros(0))


def measures_of(
    counts: Sequence[Array] | Array, overlap: Array, unit: int, baskets: Array | int
) -> dict[str, Array]:
    """Of rules, from the counts of the whole and of each side, in units of degree.

    The view `rules` derives the same from stored counts. A rule without exceptions has a conviction of NaN.
    """
    whole, a, b = counts
    count, left, right, all_ = whole / unit, a / unit, b / unit, unit * baskets
    expected = np.where(np.isnan(overlap), left * b, overlap) / all_
    return {
        "count": count,
        "antecedent_count": left,
        "consequent_count": right,
        "baskets": np.full(len(whole), baskets),
        "expected_count": expected,
        "support": whole / all_,
        "confidence": whole / a,
        "lift": count / expected,
        "leverage": (count - expected) / baskets,
        "conviction": (left - expected) / np.where(a == whole, np.nan, (a - whole) / unit),
    }


class Results(NamedTuple):
    patterns: Patterns
    baskets: Array  # in each pattern's lifetime
    rules: Rules
    member_items: Array  # each member's item
    timed: bool  # whether lifetimes were searched for
    min_support: Fraction  # in force
    mined_whole: bool  # whether the whole history had to be mined for them
    # By pattern: whether it is closed, and whether it is maximal. Few callers need these, so they wait.
    flags: Callable[[], tuple[Array, Array]]
    values: Array | None = None  # by pattern


class ResultChanges(NamedTuple):
    """Patterns and rules to insert, update or delete. Among them may be some that are as they were."""

    results: Results  # it has the patterns that its rules refer to, and with a count of 0 those that went
    is_rule: Array | None = None  # by rule, False for one that went. With None, all went that aren't here
