"""One look at a job's findings, and the events that it may bring."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from pgsluice_miners.findings.counts import Counts
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.options.settings import Thresholds

APPEARED, ENDED = "appeared", "ended"
# An id has at most 15 digits, which a spreadsheet and JavaScript keep.
_IDS = 10**15


class Finding(NamedTuple):
    """What is remembered of one, besides its figures."""

    id: int
    type: str
    subject: list[str]  # its members' names: items, or the one text that tells a graph pattern from others
    items: list[str]
    name: str  # readable
    referents: Sequence[str] = ()  # a graph pattern's concepts that name something, such as `ORG: Visa`

    @property
    def about(self) -> list[str]:
        """What two findings must share in order to tell of one thing."""
        return [*self.items, *self.referents]


def finding_id(job: str, type_: str, segment: str | None, folds: bool, subject: Sequence[str]) -> int:
    """A hash, so it needs no memory, and the library and a job of that name agree on it.

    A job that `folds` its items shows their commonest spelling, which may change.
    """
    names = sorted(name.strip().casefold() if folds else name for name in subject)
    digest = hashlib.sha256(json.dumps([job, type_, segment, names]).encode()).digest()
    return int.from_bytes(digest[:8]) % (_IDS - 1) + 1


# A finding with its view's columns. A change has its onset, as the miners code a time, under `onset_time`,
# and an insight its `sides`: the names and terms of the left, and of the right.
Listed = tuple[Finding, dict[str, Any]]


class Limits(NamedTuple):
    """What a rule needs in order to be searched at all."""

    pair_count: float
    longer_count: float
    length: int
    confidence: float

    @classmethod
    def of(cls, counts: Counts, in_force: Thresholds) -> "Limits":
        count = in_force.minimum().of(counts.baskets)
        pair_count = counts.least_shared if isinstance(counts, PatternCounts) else count
        return cls(int(pair_count), int(count), in_force.max_length, float(in_force.min_confidence))


class Look(NamedTuple):
    lists: Mapping[str, Sequence[Listed]]  # by type, the best first
    counts: Counts
    members: Callable[[], Mapping[str, int]]  # by name, as `counts` numbers them
    limits: Limits


class Event(NamedTuple):
    event: str
    finding: Finding
    weight: float  # the share of baskets that it is about; less if it is no surprise
    facts: Mapping[str, Any]  # its columns. A change that has ended has `support_after` and `support_now`
