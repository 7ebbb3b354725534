"""Findings about all baskets as news, such as insights: those that the list could not have missed.

Evidence grows in step with the baskets. So from a finding's evidence at one look, we know about what it would
have had at another if nothing in the data had changed. If that is far more than it takes to be listed, and
it was not listed, then the data has changed. This needs no time, and serves both for coming and for going.
"""

from collections.abc import Sequence
from math import inf, log, sqrt
from statistics import median
from typing import Any, NamedTuple

from pgsluice_miners.news.look import Finding, Limits, Listed
from pgsluice_miners.stats.ranking import MOST_SHOWN

# About the log of the factor by which a p-value is corrected, and what it then takes to be listed.
_CORRECTION = 20
_LEVEL = _CORRECTION - log(0.05)
# How far beyond that, and beyond the limits of the search, a finding must lie, even if its count there were
# short by so many standard deviations.
_MARGIN, _CONFIDENCE_MARGIN, _DEVIATIONS = 2, 1.1, 4
# Rows may have been replaced, so at least this share of a count is taken to be of other baskets.
_REPLACED = 1 / 8


class Evidence(NamedTuple):
    baskets: int
    hits: float  # its count
    confidence: float
    strength: float  # the log of its p-value before the correction, without the sign

    @classmethod
    def of(cls, facts: dict[str, Any], baskets: int) -> "Evidence":
        count = (facts.get("count") or facts.get("customers") or 0) + facts.get("rest_count", 0)
        return cls(baskets, count, facts.get("confidence", 1), _CORRECTION - log(facts.get("p_value", 1)))


class Bar(NamedTuple):
    """What it took for one finding to be listed, at a look that did not list it."""

    baskets: int
    hits: float  # its count
    confidence: float
    strength: float

    def is_cleared_by(self, seen: Evidence) -> bool:
        expected = seen.hits * min(self.baskets / seen.baskets, 1)
        shared = min(self.baskets, seen.baskets) / max(self.baskets, seen.baskets)
        count = expected - _DEVIATIONS * sqrt(expected * max(1 - shared, _REPLACED))
        return (
            count >= _MARGIN * self.hits
            and seen.strength * count >= _MARGIN * self.strength * seen.hits
            and seen.confidence * count >= _CONFIDENCE_MARGIN * self.confidence * expected
        )


class Bars(NamedTuple):
    """Of one list at one look."""

    baskets: int
    limits: Limits
    strength: float
    # The items of a full list. It puts near copies last, so any finding with one may be cut.
    crowded: list[str]

    @classmethod
    def of(cls, listed: Sequence[Listed], baskets: int, limits: Limits) -> "Bars":
        if len(listed) < 0.9 * MOST_SHOWN:
            return cls(baskets, limits, _LEVEL, [])
        strength = median(Evidence.of(facts, baskets).strength for _, facts in listed)
        return cls(baskets, limits, strength, sorted({item for each, _ in listed for item in each.about}))

    def for_each(self, findings: Sequence[Finding], rivals: Sequence[Finding] = ()) -> list[Bar | None]:
        """None for one that might have been left out however strong it is."""
        limits, crowded = Limits(*self.limits), set(self.crowded).union(*(each.about for each in rivals))

        def bar(length: int) -> Bar:
            count = (
                limits.pair_count if length <= 2 else limits.longer_count if length <= limits.length else inf
            )
            return Bar(self.baskets, count, limits.confidence, self.strength)

        return [bar(len(each.subject)) if crowded.isdisjoint(each.about) else None for each in findings]
