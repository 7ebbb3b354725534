"""Trends and declines as news. One is told once, when it is fresh, sure and large, and again when it is over.

Between the two it may come and go in the list, or change its onset, without a word.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.core import Ragged, sort_rows
from pgsluice_miners.findings.natures import SEASONAL
from pgsluice_miners.findings.steps import log_ratio
from pgsluice_miners.graphs.sets import as_rows
from pgsluice_miners.news.look import APPEARED, ENDED, Event, Finding, Look

# Each look is corrected for all that it searched. At this level, 500 looks together have an error of 0.05.
_LEVEL = 1e-4
# News changes a share by this factor, or by this much.
_FACTOR, _JUMP = 1.5, 1 / 5
# A list with more older changes than this is restless. There, news must be larger than all but so many of
# them.
_RESTLESS, _OLDER = 100, 25
# It must also have lasted for so many baskets, as one batch of like orders would pass for a change.
_LASTED = 120
# A change is fresh within this share of the baskets. In a calm list, so is a slight one that has only now
# gathered its evidence: it has not had so many times what it needs.
_FRESH, _ENOUGH = 1 / 20, 4
# It is over once less than this much of it is left, with this log-likelihood ratio, in at least this share of
# the newest baskets.
_KEPT, _LOG_OVER, _NEWEST = 1 / 5, 15, 1 / 32
# What a season brings weighs this much.
_EXPECTED = 1e-3


class Told(NamedTuple):
    """A change that has been news, or was there at the first look, as it was last listed."""

    finding: Finding
    onset: int
    before: float
    after: float
    is_seasonal: bool


def _weight(facts: dict[str, Any], later: int, baskets: int) -> float:
    """The share of baskets that a change has moved and still does, less twice its standard error."""
    before, after, now = (facts[f"support_{part}"] for part in ("before", "after", "now"))
    held = min(after, now) if after > before else max(after, now)
    if max(before, held) < _FACTOR * min(before, held) and abs(held - before) < _JUMP:
        return 0
    error = sqrt(before * (1 - before) / max(baskets - later, 1) + after * (1 - after) / later)
    return max(float(abs(held - before)) - 2 * error, 0)


class Changes:
    """One list, of trends or of declines. `first` and `last` are those of the `Ledger`."""

    def __init__(self, look: Look, type_: str, first: int, last: int) -> None:
        counts, self._listed = look.counts, look.lists.get(type_, ())
        onsets = np.array([facts["onset_time"] for _, facts in self._listed], np.int64)
        self._later = counts.baskets_since(onsets).tolist()
        self._watched, self._new = counts.baskets_since(np.array([first, last]) + 1).tolist()
        self._recent = max(_FRESH * counts.baskets, 2 * self._new)
        self._weights = [
            _weight(facts, later, counts.baskets)
            for (_, facts), later in zip(self._listed, self._later, strict=True)
        ]
        older = np.sort(np.array(self._weights)[np.array(self._later) > self._recent])[::-1]
        self._is_calm = len(older) <= _RESTLESS
        # The share of baskets that news must move.
        self.bar = 0 if self._is_calm else float(older[_OLDER])

    def large(self) -> Iterator[tuple[Event, bool]]:
        """Those that matter, and whether each is fresh."""
        for (finding, facts), later, weight in zip(self._listed, self._later, self._weights, strict=True):
            if weight > self.bar and facts["p_value"] <= _LEVEL:
                # The evidence grows with the baskets, so this is about what it was at the last look.
                was_known = log(facts["p_value"]) * (1 - self._new / later) < _ENOUGH * log(_LEVEL)
                is_fresh = later <= self._recent or (self._is_calm and not was_known)
                is_fresh = is_fresh and (self._is_calm or later >= _LASTED)
                event = Event(APPEARED, finding, _discounted(weight, facts["nature"] == SEASONAL), facts)
                # What began well before the first look is no news to whoever took it.
                yield event, is_fresh and later - self._watched <= min(self._watched, self._recent)


def told(finding: Finding, facts: Mapping[str, Any]) -> Told:
    supports = facts["support_before"], facts["support_after"]
    return Told(finding, facts["onset_time"], *supports, facts["nature"] == SEASONAL)


def over(look: Look, missing: Sequence[Told]) -> Iterator[Event]:
    """Of the told changes that are not listed now, those that the newest baskets show to be over."""
    if not missing or not (counts := look.counts).baskets:
        return
    members = look.members()
    numbers = Ragged.of_lists([[members.get(name, -1) for name in each.finding.subject] for each in missing])
    rows = as_rows(numbers)
    is_there = (rows >= 0).sum(axis=1) == numbers.lengths
    onset, before, after = (np.array(column) for column in list(zip(*missing, strict=True))[1:4])

    # So many of the newest baskets that a return to the old share would be clear.
    variance = np.maximum(before * (1 - before), after * (1 - after))
    newest = np.maximum(4 * _LOG_OVER * variance / (after - before) ** 2, _NEWEST * counts.baskets)
    since = counts.baskets_since(onset)
    start = counts.start_of_newest(np.where(since > 0, np.minimum(newest, since), newest).astype(np.int64))
    baskets = counts.baskets_from[start]
    held = np.where(is_there, counts.count(sort_rows(rows), counts.counter.times[start])[:, 0], 0)
    now = held / baskets
    is_over = ((now - before) / (after - before) < _KEPT) & (log_ratio(held, baskets, after) >= _LOG_OVER)
    for at in np.flatnonzero(is_over).tolist():
        each = missing[at]
        facts = {"support_after": each.after, "support_now": float(now[at])}
        yield Event(ENDED, each.finding, _discounted(abs(each.after - now[at]), each.is_seasonal), facts)


def _discounted(weight: float, is_seasonal: bool) -> float:
    return float(weight) * (_EXPECTED if is_seasonal else 1)
