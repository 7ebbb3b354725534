"""The parts of what has changed, any of which might explain the change."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.findings.pairs import INSEPARABLE
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.steps import Steps
from pgsluice_miners.findings.subsets import proper_subsets
from pgsluice_miners.stats import correction

# As the columns of a part: the itemset's items in any quantity.
_ANY_QUANTITY = None
# As a shape, in place of a length: one item with a term.
_TERM = 0

Part = list[int] | None


class Parts(Protocol):
    """Of some steps, which go by their places. Steps of one shape name their parts alike."""

    shapes: Array

    def log_factors(self, splits: int) -> Array:
        """Each step's correction for all that was searched."""

    def of_shape(self, shape: int) -> Iterable[Part]:
        """The first is `[]`, which every basket holds."""

    def halves(self, shape: int) -> Iterable[tuple[Part, Part]]:
        """Pairs of parts that together make the whole."""

    def rows(self, at: Array, part: Part) -> Array:
        """As an itemset matrix."""

    def sizes(self, rows: Array) -> Array:
        """How much of a basket's size each itemset takes up."""

    def is_inseparable(self, at: Array, part: Part) -> Array:
        """Whether the part hardly occurs without the whole, and so doesn't explain it."""

    def widened(self, at: Array) -> list[tuple[Array, Array]]:
        """Places in `at`, and itemsets that are more general than those without being their parts."""


class ItemsetParts:
    """An itemset's parts are its subsets, by their columns."""

    def __init__(self, counts: PatternCounts, steps: Steps) -> None:
        self._counts, self._steps, self._lengths = counts, steps, self.sizes(steps.rows)
        self.shapes = np.where(steps.rows[:, 0] < counts.counter.first_item, _TERM, self._lengths)
        self._inseparable = self._find_inseparable()

    def log_factors(self, splits: int) -> Array:
        counts = self._counts
        factors: Array = correction.for_changes(counts.item_count, self._lengths, splits)
        if counts.term_count:
            # Terms get a tenth of the level.
            for_terms = np.log(10 * 2 * splits * counts.term_count)
            factors = np.where(self.shapes == _TERM, for_terms, factors + np.log(10 / 9))
        return factors

    def of_shape(self, shape: int) -> Iterator[Part]:
        yield from [[], _ANY_QUANTITY] if shape == _TERM else proper_subsets(range(shape))

    def halves(self, shape: int) -> Iterator[tuple[Part, Part]]:
        for part in proper_subsets(range(shape)):
            if 0 in part:
                yield part, [column for column in range(shape) if column not in part]

    def rows(self, at: Array, part: Part) -> Array:
        rows = self._steps.rows[at]
        return self._counts.without_terms(rows[:, :1]) if part is _ANY_QUANTITY else rows[:, part]

    def sizes(self, rows: Array) -> Array:
        lengths: Array = (rows >= 0).sum(axis=1)
        return lengths

    def is_inseparable(self, at: Array, part: Part) -> Array:
        inseparable: Array = self._inseparable[at] & bool(part)
        return inseparable

    def widened(self, at: Array) -> list[tuple[Array, Array]]:
        return [(wholes, wider) for wholes, wider, _ in self._counts.widened(self._steps.rows[at])]

    def _find_inseparable(self) -> Array:
        """Pairs whose items hardly sell apart, and belong to no larger bundle. Neither explains the pair."""
        counts, inseparable = self._counts, np.zeros(len(self.shapes), np.bool_)
        pairs = np.flatnonzero(self.shapes == 2)
        items = counts.items(self._steps.rows[pairs, :2])
        close = self._steps.total[pairs] >= INSEPARABLE * counts.item_counts[items].max(axis=1)
        bundles = np.bincount(np.unique(items[close], axis=0).ravel())
        inseparable[pairs[close]] = (bundles[items[close]] == 1).all(axis=1)
        return inseparable
