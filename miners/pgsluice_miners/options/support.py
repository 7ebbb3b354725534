"""Automatic minimum support: how it is chosen, and when it is chosen again."""

from abc import ABC, abstractmethod
from contextlib import suppress
from fractions import Fraction
from itertools import chain, count
from typing import Generic, TypeVar

from pgsluice_miners.errors import TooLarge, TooManyResults
from pgsluice_miners.options.settings import Thresholds

R = TypeVar("R")

_MOST_PATTERNS = 10_000
_LEAST_BASKETS = 5


class SelfTuning(ABC, Generic[R]):
    """A miner that chooses a support if it is given none."""

    # The support as text, and the number of baskets that it was chosen for. It can be saved as JSON.
    chosen_support: tuple[str, int] | None = None

    @abstractmethod
    def __len__(self) -> int:
        """The number of baskets or graphs."""

    @abstractmethod
    def _mine(self, thresholds: Thresholds, min_support: Fraction) -> R:
        """The results at this support."""

    @abstractmethod
    def count_patterns(self, thresholds: Thresholds, min_support: Fraction, limit: int) -> int:
        """How many patterns there are at this support. Raises `TooManyResults` past `limit`."""

    def mine(self, thresholds: Thresholds) -> R:
        """The current results. Raises `TooManyResults` past `max_results`."""
        if thresholds.min_support is not None:
            self.chosen_support = None
            return self._mine(thresholds, thresholds.min_support)
        if self.chosen_support:
            # A choice stands until the baskets have doubled or halved, or the results are too many.
            support, chosen_at = self.chosen_support
            if len(self) == chosen_at or chosen_at / 2 < len(self) < 2 * chosen_at:
                with suppress(TooManyResults, TooLarge):
                    return self._mine(thresholds, Fraction(support))
        chosen = self._choose_support(thresholds)
        self.chosen_support = str(chosen), len(self)
        return self._mine(thresholds, chosen)

    def _choose_support(self, thresholds: Thresholds) -> Fraction:
        """The lowest of 0.9, 0.7, 0.5, 0.2, 0.1, 0.05, … with enough baskets and few patterns; else 0.9."""
        chosen = Fraction(9, 10)
        lower = (Fraction(digit, 10**power) for power in count(1) for digit in (5, 2, 1))
        with suppress(TooManyResults, TooLarge):
            for support in chain([chosen, Fraction(7, 10)], lower):
                if support * len(self) < _LEAST_BASKETS:
                    break
                self.count_patterns(thresholds, support, _MOST_PATTERNS)
                chosen = support
        return chosen
