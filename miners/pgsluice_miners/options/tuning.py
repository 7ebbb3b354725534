"""Thresholds for a job that names no `min_support`: about 10,000 patterns, and no sudden moves.

A first choice is found by bisection. After that, a choice stands while the patterns stay near their target and
the rules near their last number. Otherwise it moves along a ladder of thresholds, towards the target, but only as
far as changes the number of rules by about a tenth. Each step that is tried costs one mining.

>>> from pgsluice_miners import mine
>>> mined = mine([["tea", "milk"]] * 200 + [["jam"]] * 5 + [["salt"]] * 4)
>>> [pattern.items for pattern in mined.patterns], mined.min_count
([('milk',), ('tea',), ('milk', 'tea'), ('jam',)], 5.0)
"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import suppress
from decimal import ROUND_DOWN, Context
from fractions import Fraction
from functools import cache
from math import ceil, inf, log
from typing import Generic, NamedTuple, Protocol, TypeVar

from pgsluice_miners.errors import TooLarge, TooManyResults
from pgsluice_miners.options.kinds import Kind
from pgsluice_miners.options.settings import Thresholds

TARGET, MOST_PATTERNS = 10_000, 30_000
# Patterns plus rules. A low limit makes a choice that is far too loose fail soon.
_MOST_RESULTS = 300_000
# As logarithms of ratios: how far patterns may stray from the target, or rules from their last number; and how
# far a step means to move the rules.
_SLACK, _STEP = log(1.25), log(1.12)


class Counted(Protocol):
    @property
    def patterns(self) -> Sized: ...
    @property
    def rules(self) -> Sized: ...


R = TypeVar("R", bound=Counted)


class Choice(NamedTuple):
    """What a miner has chosen, and what that gave. It can be saved as JSON."""

    given: str  # the options that it was chosen for
    min_support: str
    min_count: str
    max_length: int
    confidence: str  # the options that the rules were counted under
    baskets: int
    patterns: int
    rules: int
    searched_at: Sequence[int]  # the baskets and patterns when another choice was last looked for

    def applied(self, given: Thresholds) -> Thresholds:
        support, count = Fraction(self.min_support), Fraction(self.min_count)
        return given._replace(min_support=support, min_count=count, max_length=self.max_length)


class SelfTuning(ABC, Generic[R]):
    """A miner that chooses its thresholds if it is given no support."""

    kind: Kind
    choice: Choice | None = None

    @abstractmethod
    def __len__(self) -> int:
        """The number of baskets or graphs."""

    @abstractmethod
    def _mine(self, thresholds: Thresholds) -> R:
        """The results under thresholds that have a support."""

    @abstractmethod
    def count_patterns(self, thresholds: Thresholds, limit: int) -> int:
        """How many patterns there are. Raises `TooManyResults` past `limit`."""

    def in_force(self, given: Thresholds) -> Thresholds:
        """The thresholds of the last mining."""
        return self.choice.applied(given) if self.choice and given.min_support is None else given

    def mine(self, thresholds: Thresholds) -> R:
        """The current results. With a support, it raises `TooManyResults` past `max_results`."""
        if thresholds.min_support is not None:
            self.choice = None
            return self._mine(thresholds)
        results, self.choice = _Tuner(self, thresholds).tune()
        return results


def _closest(ladder: Sequence[Thresholds], excess: Callable[[Thresholds], float]) -> Thresholds:
    """The step whose excess is nearest to 0. It falls along the ladder, and the early steps are tried first."""
    end = 1
    while end < len(ladder) and excess(ladder[end]) > 0:
        end = 2 * end + 1
    first = bisect_left(ladder, True, end // 2, min(end, len(ladder)), key=lambda step: excess(step) <= 0)
    return min(ladder[max(first - 1, 0) : first + 1], key=lambda step: abs(excess(step)))


class _Tuner(Generic[R]):
    """One mining's choice."""

    def __init__(self, miner: SelfTuning[R], given: Thresholds) -> None:
        self._miner, self._baskets = miner, len(miner)
        self._limit = min(MOST_PATTERNS, given.max_results)
        self._target = max(min(TARGET, given.max_results // 5), 1)
        self._key = f"{miner.kind.name} {sorted(given.given & {'min_count', 'max_length'})} {given.min_count} {given.max_length}"
        self._confidence = f"{given.min_confidence} {given.max_consequent}"
        least = given.min_count if "min_count" in given.given else Fraction(2 if self._baskets < 100 else 5)
        self._given = given._replace(min_count=least, max_results=min(given.max_results, _MOST_RESULTS))
        self._moves_count = miner.kind.timed and "min_count" not in given.given
        self._last: tuple[Thresholds, R] | None = None
        self._size, self._patterns = cache(self._measure), cache(self._count)

    def tune(self) -> tuple[R, Choice]:
        old, baskets = self._miner.choice, self._baskets
        if old and old.given == self._key and old.baskets / 2 <= baskets <= 2 * old.baskets:
            chosen, searched_at = self._follow(old)
        else:
            chosen, searched_at = self._afresh(), None
        results = self._last[1] if self._last and self._last[0] == chosen else self._miner._mine(chosen)
        size = baskets, len(results.patterns), len(results.rules)
        texts = str(chosen.min_support), str(chosen.min_count)
        return results, Choice(
            self._key, *texts, chosen.max_length, self._confidence, *size, searched_at or size[:2]
        )

    def _follow(self, old: Choice) -> tuple[Thresholds, Sequence[int] | None]:
        """The old choice or one near it; and, if none was looked for, when one last was."""
        now = old.applied(self._given)
        now = now._replace(min_count=max(now.min_count, self._given.min_count))
        if self._count_of(now) > now.min_count and Fraction(old.min_support) * old.baskets <= now.min_count:
            # The support was too low to matter. More baskets must not make it matter unasked.
            now = self._at_count(now, now.min_count)
        # Among few patterns, a doubling is news and no swing.
        steady = old.patterns >= self._target / 4 and old.confidence == self._confidence

        def errors(step: Thresholds) -> tuple[float, float]:
            patterns, rules = self._size(step, step is now)
            return log((patterns + 1) / self._target), log((rules + 50) / (old.rules + 50))

        def excess(step: Thresholds) -> float:
            """Above 0 if the step gives too much."""
            off_target, moved = errors(step)
            # Far from the target, a step may be larger. At low counts there are no small ones.
            reach = min(max(abs(errors(now)[0]) - _SLACK, _STEP), _SLACK)
            return min(max(off_target, moved - reach), moved + reach) if steady else off_target

        off_target, moved = errors(now)
        jumped = off_target == inf or (steady and abs(moved) > _SLACK)
        then_baskets, then_patterns = old.searched_at
        has_changed = abs(self._baskets - then_baskets) > then_baskets / 200
        has_changed |= abs(self._size(now, True)[0] - then_patterns) > then_patterns / 20
        if not jumped and not (abs(off_target) > _SLACK and has_changed):
            return now, old.searched_at
        if excess(now) > 0:
            # A burst makes short lifetimes, which a higher count removes at no cost to the long ones.
            ladder = (
                self._counts(now, self._baskets + 1)
                if jumped and self._moves_count
                else self._supports(now, 1)
            )
            near = _closest([now, *ladder], excess)
        else:
            usual = min(self._usual_count(self._count_of(now)), now.min_count)
            near = _closest([now, *self._counts(now, usual)], lambda step: -excess(step))
            if excess(near) < -_STEP / 2:
                near = _closest([near, *self._supports(near, 0)], lambda step: -excess(step))
        # No step fits where one pattern brings thousands along. Only another length can help there.
        too_few = errors(near)[0] < -2 * _SLACK
        if excess(near) == inf or (too_few and (jumped or now.max_length < self._given.max_length)):
            return min(near, self._afresh(), key=lambda step: abs(excess(step))), None
        return near, None

    def _afresh(self) -> Thresholds:
        """Of the longest patterns and the lowest count that give enough, the support that is nearest the target."""
        given, found = self._given, []
        lengths = [given.max_length] if "max_length" in given.given else range(given.max_length, 0, -1)
        counts = [given.min_count * times for times in ((1, 2, 4, 8, 16) if self._moves_count else (1,))]

        def excess(step: Thresholds) -> float:
            return log((self._patterns(step) + 1) / self._target)

        for length in lengths:
            for count in counts:
                loosest = self._at_count(given._replace(max_length=length, min_count=count), 0)
                ladder = [loosest, *self._supports(loosest, 1)]
                step = _closest(ladder, excess)
                if self._size(step, False)[0] == inf:
                    # Its rules are too many.
                    step = next(
                        (s for s in ladder[ladder.index(step) :: 4] if self._size(s, False)[0] < inf), step
                    )
                patterns = self._size(step, False)[0]
                if patterns < inf:
                    if patterns >= self._target / 5 or (step is loosest and count == given.min_count):
                        return step
                    found.append((patterns, step))
        nothing = given._replace(min_support=Fraction(1), min_count=Fraction(self._baskets + 1))
        return max(found, key=lambda pair: pair[0], default=(0, nothing))[1]

    def _supports(self, start: Thresholds, end: int) -> Iterator[Thresholds]:
        """Steps from a support up to 1 or, for an `end` of 0, down to where it no longer matters."""
        step, count = start, max(ceil(self._count_of(start)), int(start.min_count))
        is_raised = start.min_count > self._usual_count(count) + 1
        while step.min_support != 1 if end else self._count_of(step) > step.min_count:
            count += max(count // 25, 1) * (1 if end else -1)
            bound = max if end or is_raised else min
            least = bound(start.min_count, self._usual_count(count))
            yield (step := self._at_count(start._replace(min_count=least), count))

    def _usual_count(self, count: Fraction | int) -> Fraction:
        """A short lifetime is easily chance. So it needs half of what the whole history does, up to the default."""
        if not self._moves_count:
            return self._given.min_count
        return max(Fraction(min(count // 2, self._miner.kind.min_count)), self._given.min_count)

    def _counts(self, start: Thresholds, end: Fraction | int) -> Iterator[Thresholds]:
        count = start.min_count
        while count != end:
            stride = max(count // 25, 1)
            count = Fraction(min(count + stride, end) if count < end else max(count - stride, end))
            yield start._replace(min_count=count)

    def _count_of(self, step: Thresholds) -> Fraction:
        return (step.min_support or 0) * Fraction(self._baskets)

    def _at_count(self, step: Thresholds, count: Fraction | int) -> Thresholds:
        """With a support of three digits that asks for nearly this count, and leaves the baskets room to grow."""
        wanted = count - Fraction(4, 5) if count > step.min_count else step.min_count * Fraction(9, 10)
        share = min(wanted / max(self._baskets, 1), Fraction(1))
        return step._replace(
            min_support=Fraction(Context(3, ROUND_DOWN).divide(share.numerator, share.denominator))
        )

    def _count(self, step: Thresholds) -> float:
        with suppress(TooManyResults, TooLarge):
            return self._miner.count_patterns(step, self._limit)
        return inf

    def _measure(self, step: Thresholds, is_current: bool) -> tuple[float, float]:
        """Its patterns and rules. Counting first is cheap, but would cost the current choice its shortcut."""
        if is_current or self._patterns(step) < inf:
            self._last = None
            with suppress(TooManyResults, TooLarge):
                results = self._miner._mine(step)
                self._last = step, results
                if len(results.patterns) <= self._limit:
                    return len(results.patterns), len(results.rules)
        return inf, inf
