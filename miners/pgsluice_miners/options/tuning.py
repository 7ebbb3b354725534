"""Thresholds for a job that names no `min_support`: about 10,000 patterns, and no sudden moves.

A first choice is found by bisection. After that, a choice stands while the patterns stay near their target
and the rules near their last number. Otherwise it moves along a ladder of thresholds, towards the target, but
only as far as changes the number of rules by about a tenth. Each step that is tried costs one mining.

>>> from pgsluice_miners import mine
>>> mined = mine([["tea", "milk"]] * 200 + [["jam"]] * 5 + [["salt"]] * 4)
>>> [pattern.items for pattern in mined.patterns], mined.min_count
([('milk',), ('tea',), ('milk', 'tea'), ('jam',)], 5.0)
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence, Sized
from contextlib import suppress
from fractions import Fraction
from functools import cache
from itertools import product
from math import inf, log
from typing import Generic, NamedTuple, Protocol, TypeVar

from pgsluice_miners.errors import TooLarge, TooManyResults
from pgsluice_miners.options.kinds import Kind
from pgsluice_miners.options.ladders import Ladders, closest
from pgsluice_miners.options.settings import Thresholds

TARGET, MOST_PATTERNS = 10_000, 30_000
# Patterns plus rules. A low limit makes a choice that is far too loose fail soon.
_MOST_RESULTS = 300_000
# As logarithms of ratios: how far patterns may stray from the target, or rules from their last number; and
# how far a step means to move the rules.
_SLACK, _STEP = log(1.25), log(1.12)


def smallest_group(baskets: int) -> int:
    """Among so many baskets, fewer than this are mostly chance, and tell a reader about single rows."""
    return 2 if baskets < 100 else 5


class _Results(Protocol):
    @property
    def patterns(self) -> Sized: ...
    @property
    def rules(self) -> Sized: ...


R = TypeVar("R", bound=_Results)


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


class _Tuner(Generic[R]):
    """One mining's choice."""

    def __init__(self, miner: SelfTuning[R], given: Thresholds) -> None:
        self._miner, self._baskets = miner, len(miner)
        self._limit = min(MOST_PATTERNS, given.max_results)
        self._target = max(min(TARGET, given.max_results // 5), 1)
        own: dict[str, str] = {
            name: str(getattr(given, name)) for name in ("min_count", "max_length") if name in given.given
        }
        own |= {"targets": str(given.targets)} if given.targets else {}
        self._given = f"{miner.kind.name} {own}"
        self._confidence = f"{given.min_confidence} {given.max_consequent}"
        self._moves_length = "max_length" not in own
        self._moves_count = miner.kind.timed and "min_count" not in own
        least = given.min_count if "min_count" in own else Fraction(smallest_group(self._baskets))
        least = max(least, given.least_count)
        self._floor = given._replace(min_count=least, max_results=min(given.max_results, _MOST_RESULTS))
        self._ladders = Ladders(self._floor, self._baskets, given.min_count if self._moves_count else least)
        # What has been tried: each step's patterns and rules, and the last results.
        self._sizes: dict[Thresholds, tuple[float, float]] = {}
        self._last: dict[Thresholds, R] = {}
        self._patterns = cache(self._count_patterns)

    def tune(self) -> tuple[R, Choice]:
        old, baskets = self._miner.choice, self._baskets
        if old and old.given == self._given and old.baskets / 2 <= baskets <= 2 * old.baskets:
            chosen, has_searched = self._follow(old)
        else:
            chosen, has_searched = self._afresh(), True
        results = self._last[chosen] if chosen in self._last else self._miner._mine(chosen)
        size = baskets, len(results.patterns), len(results.rules)
        thresholds = str(chosen.min_support), str(chosen.min_count), chosen.max_length
        searched_at = size[:2] if has_searched or old is None else old.searched_at
        return results, Choice(self._given, *thresholds, self._confidence, *size, searched_at)

    def _follow(self, old: Choice) -> tuple[Thresholds, bool]:
        """The old choice or one near it, and whether another was looked for."""
        ladders, now = self._ladders, old.applied(self._floor)
        now = now._replace(min_count=max(now.min_count, self._floor.min_count))
        if Fraction(old.min_support) * old.baskets <= now.min_count < ladders.count_of(now):
            # The support was too low to matter. More baskets must not make it matter unasked.
            now = ladders.loosest(now)
        patterns, _ = self._mine(now)
        # Among few patterns, a doubling is news and no swing.
        is_damped = old.patterns >= self._target / 4 and old.confidence == self._confidence
        # Far from the target, a step may be larger. At low counts there are no small ones.
        reach = min(max(abs(self._off_target(patterns)) - _SLACK, _STEP), _SLACK) if is_damped else inf

        def moved(step: Thresholds) -> float:
            return log((self._size(step)[1] + 50) / (old.rules + 50))

        def excess(step: Thresholds) -> float:
            """Above 0 if the step gives too much, and 0 at the target or as near to it as is within reach."""
            off_target = self._off_target(self._size(step)[0])
            return min(max(off_target, moved(step) - reach), moved(step) + reach) if is_damped else off_target

        def shortfall(step: Thresholds) -> float:
            return -excess(step)

        has_jumped = patterns == inf or (is_damped and abs(moved(now)) > _SLACK)
        # A search that found nothing better is not repeated until the data has moved on.
        then_baskets, then_patterns = old.searched_at
        is_new = abs(self._baskets - then_baskets) > then_baskets / 200
        is_new |= abs(patterns - then_patterns) > then_patterns / 20
        if not has_jumped and not (is_new and abs(self._off_target(patterns)) > _SLACK):
            return now, False
        if excess(now) <= 0:
            near = closest([now, *ladders.lower_counts(now)], shortfall)
            if shortfall(near) > _STEP / 2:
                near = closest([near, *ladders.lower_supports(near)], shortfall)
        elif has_jumped and self._moves_count:
            # A burst makes short lifetimes, which a higher count removes at no cost to the long ones.
            near = closest([now, *ladders.higher_counts(now)], excess)
        else:
            near = closest([now, *ladders.higher_supports(now)], excess)
        # Where one pattern brings thousands along, no step fits, and only another length can help.
        is_short = self._off_target(self._size(near)[0]) < -2 * _SLACK
        if excess(near) == inf or (is_short and (has_jumped or now.max_length < self._floor.max_length)):
            near = min(near, self._afresh(), key=lambda step: abs(excess(step)))
        return near, True

    def _afresh(self) -> Thresholds:
        """The support nearest the target, with the longest patterns and the lowest count that give enough."""
        floor = self._floor
        found: list[Thresholds] = []
        lengths = range(floor.max_length, 0, -1) if self._moves_length else [floor.max_length]

        def excess(step: Thresholds) -> float:
            return (
                self._off_target(self._patterns(step)) if self._patterns(step) <= 1.5 * self._target else inf
            )

        for length, times in product(lengths, (1, 2, 4, 8, 16) if self._moves_count else (1,)):
            loosest = self._ladders.loosest(
                floor._replace(max_length=length, min_count=floor.min_count * times)
            )
            ladder = [loosest, *self._ladders.higher_supports(loosest)]
            if excess(ladder[-1]) == inf:
                # What all baskets share is too much by itself, as a document's constant fields can be.
                continue
            # The patterns may fit, and their rules still be too many.
            steps = ladder[ladder.index(closest(ladder, excess)) :: 4]
            step = next((step for step in steps if excess(step) < inf and self._size(step)[0] < inf), None)
            if step and (self._size(step)[0] >= self._target / 5 or (step == loosest and times == 1)):
                return step
            found += [step] if step else []
        nothing = floor._replace(min_support=Fraction(1), min_count=Fraction(self._baskets + 1))
        return max(found, key=self._size, default=nothing)

    def _off_target(self, patterns: float) -> float:
        return log((patterns + 1) / self._target)

    def _count_patterns(self, step: Thresholds) -> float:
        with suppress(TooManyResults, TooLarge):
            return self._miner.count_patterns(step, self._limit)
        return inf

    def _size(self, step: Thresholds) -> tuple[float, float]:
        """A step's patterns and rules, or infinity for too many. Counting first finds that out cheaply."""
        return self._sizes.get(step) or (self._mine(step) if self._patterns(step) < inf else (inf, inf))

    def _mine(self, step: Thresholds) -> tuple[float, float]:
        self._sizes[step], self._last = (inf, inf), {}
        with suppress(TooManyResults, TooLarge):
            results = self._last[step] = self._miner._mine(step)
            if len(results.patterns) <= self._limit:
                self._sizes[step] = len(results.patterns), len(results.rules)
        return self._sizes[step]
