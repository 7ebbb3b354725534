"""Ladders of thresholds for self-tuning to climb. A step changes a count by 1, or by 4% if that is more.

>>> ladders = Ladders(Thresholds.of("frequent", min_count=5), baskets=1000, usual_most=5)
>>> [float(step.min_support) for step in ladders.higher_supports(ladders.loosest())][:3]
[0.0052, 0.0062, 0.0072]
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from decimal import ROUND_DOWN, Context
from fractions import Fraction
from math import ceil
from typing import NamedTuple

from pgsluice_miners.options.settings import Thresholds


def closest(ladder: Sequence[Thresholds], excess: Callable[[Thresholds], float]) -> Thresholds:
    """The step whose excess is nearest to 0. That must fall along the ladder. Early steps are tried first."""
    end = 1
    while end < len(ladder) and excess(ladder[end]) > 0:
        end = 2 * end + 1
    first = bisect_left(ladder, True, end // 2, min(end, len(ladder)), key=lambda step: excess(step) <= 0)
    return min(ladder[max(first - 1, 0) : first + 1], key=lambda step: abs(excess(step)))


def _stride(count: Fraction | int) -> int:
    return max(count // 25, 1)


class Ladders(NamedTuple):
    floor: Thresholds  # no step has a lower `min_count`
    baskets: int
    usual_most: Fraction | int  # `min_count` rises with the support up to this

    def count_of(self, step: Thresholds) -> Fraction:
        """What a step's support asks of the whole history."""
        return (step.min_support or Fraction(0)) * self.baskets

    def usual_count(self, count: Fraction | int) -> Fraction:
        """A short lifetime is easily chance, so it needs half of what the whole history does."""
        return max(Fraction(min(count // 2, self.usual_most)), self.floor.min_count)

    def loosest(self, step: Thresholds | None = None) -> Thresholds:
        """With a support that is just too low to matter beside `min_count`."""
        return self._asking_for(0, step or self.floor)

    def higher_supports(self, start: Thresholds) -> Iterator[Thresholds]:
        step, count = start, max(ceil(self.count_of(start)), int(start.min_count))
        while step.min_support != 1:
            count += _stride(count)
            least = max(start.min_count, self.usual_count(count))
            yield (step := self._asking_for(count, start._replace(min_count=least)))

    def lower_supports(self, start: Thresholds) -> Iterator[Thresholds]:
        step, count = start, ceil(self.count_of(start))
        # A count that a burst has raised stays up.
        is_raised = start.min_count > self.usual_count(count) + 1
        while self.count_of(step) > step.min_count:
            count -= _stride(count)
            least = start.min_count if is_raised else min(start.min_count, self.usual_count(count))
            yield (step := self._asking_for(count, start._replace(min_count=least)))

    def higher_counts(self, step: Thresholds) -> Iterator[Thresholds]:
        while step.min_count <= self.baskets:
            yield (step := step._replace(min_count=step.min_count + _stride(step.min_count)))

    def lower_counts(self, step: Thresholds) -> Iterator[Thresholds]:
        usual = self.usual_count(self.count_of(step))
        while step.min_count > usual:
            yield (step := step._replace(min_count=max(step.min_count - _stride(step.min_count), usual)))

    def _asking_for(self, count: int, step: Thresholds) -> Thresholds:
        """With a support of three digits. It asks for a little less than `count`, so the baskets may grow."""
        wanted = count - Fraction(4, 5) if count > step.min_count else step.min_count * Fraction(9, 10)
        share = min(wanted / max(self.baskets, 1), Fraction(1))
        rounded = Context(3, ROUND_DOWN).divide(share.numerator, share.denominator)
        return step._replace(min_support=Fraction(rounded))
