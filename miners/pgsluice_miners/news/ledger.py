"""The memory of a job's findings. It numbers their families, and tells each change in the data once.

One change shows in several findings: a launch is a trend, then the trend of a pair, and then an insight. So a
finding is no news if its items have been news in the same direction, at an earlier look.
"""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.news import changes
from pgsluice_miners.news.changes import Told
from pgsluice_miners.news.look import APPEARED, ENDED, Event, Finding, Listed, Look
from pgsluice_miners.news.relations import Bar, Bars, Evidence
from pgsluice_miners.news.telling import telling_of

_CHANGES = ("trend", "decline")
# So many of the latest events are remembered, so that they are not told again in other words.
_MOST_HEARD = 2000
# The best evidence that a finding has had is noted in steps of this factor, which spares writes.
_STEP = 1.1


class _Shown(NamedTuple):
    """A finding about all baskets, as the last look listed it."""

    finding: Finding
    best: Evidence
    missed: Bar | None  # at the look before it came, until it has been news
    family: int | None
    sides: Any  # of an insight


class _Heard(NamedTuple):
    is_up: bool
    items: list[str]
    time: int  # of the newest baskets then


@dataclass
class Ledger:
    """While `basis` stays, findings differ only through the data. The first look on any basis is silent."""

    basis: str | None = None
    first: int = ALWAYS  # the time of the newest baskets at that look
    last: int = ALWAYS  # and at the latest
    families: dict[str, int] = field(default_factory=dict)  # by type: the last number given
    told: dict[int, Told] = field(default_factory=dict)
    shown: dict[int, _Shown] = field(default_factory=dict)
    bars: dict[str, Bars] = field(default_factory=dict)
    heard: list[_Heard] = field(default_factory=list)

    def dumps(self) -> str:
        return json.dumps(vars(self) | {"told": [*self.told.values()], "shown": [*self.shown.values()]})

    @classmethod
    def loads(cls, text: str | None) -> "Ledger":
        if text is None:
            return cls()
        own = json.loads(text)
        own["told"] = {each[0]: Told(Finding(*each), *rest) for each, *rest in own["told"]}
        own["shown"] = {
            each[0]: _Shown(Finding(*each), Evidence(*best), bar and Bar(*bar), *rest)
            for each, best, bar, *rest in own["shown"]
        }
        own["bars"] = {type_: Bars(*each) for type_, each in own["bars"].items()}
        return cls(**own | {"heard": [_Heard(*each) for each in own["heard"]]})

    def rules(self) -> list[Any]:
        """The sides of the last look's insights."""
        return [each.sides for each in self.shown.values() if each.sides]

    def look(self, look: Look, basis: str = "") -> list[Event]:
        """The events since the last look, the most important first. Sets each `family` to its number."""
        # The first baskets of an empty job are its first look.
        counts, is_silent = look.counts, basis != self.basis or not any(b.baskets for b in self.bars.values())
        # A few baskets may have a wrong date, far ahead.
        newest = counts.start_of_newest(np.array(max(counts.baskets // 1000, 3)))
        now = int(counts.counter.times[newest]) if counts.baskets else ALWAYS
        if is_silent:
            self.basis, self.first, self.told, self.bars, self.heard = basis, now, {}, {}, []
        for type_, listed in look.lists.items():
            if listed and "family" in listed[0][1]:
                self._number_families(type_, listed)
        events = list(self._changes(look, is_silent))
        events += self._relations(look, events, is_silent)
        self.heard += [_Heard(_is_up(each), each.finding.about, now) for each in events]
        self.heard, self.last = self.heard[-_MOST_HEARD:], now
        return sorted(self._without_echoes(events), key=lambda each: -each.weight)

    def _without_echoes(self, events: Sequence[Event]) -> Iterator[Event]:
        """Some findings tell what their trends would. Of those, only a finding's own may end later."""
        telling = [each for each in events if telling_of(each.finding.type).tells_its_trends and _is_up(each)]
        said = {item for each in telling for item in _with_words(each.finding, each.facts)}
        for each in events:
            if each.finding.type != "trend" or not _is_up(each) or not said.issuperset(each.finding.about):
                yield each
            elif all(each.finding.about != other.finding.about for other in telling):
                del self.told[each.finding.id]

    def _changes(self, look: Look, is_silent: bool) -> Iterator[Event]:
        listed = {each.id: facts for type_ in _CHANGES for each, facts in look.lists.get(type_, ())}
        for id_ in self.told.keys() & listed.keys():
            if not listed[id_].get("terms"):
                self.told[id_] = changes.told(self.told[id_].finding, listed[id_])
        lists = {type_: changes.Changes(look, type_, self.first, self.last) for type_ in _CHANGES}
        for event in changes.over(look, [each for id_, each in self.told.items() if id_ not in listed]):
            finding, onset = event.finding, self.told.pop(event.finding.id).onset
            # What has dwindled away ends without a word.
            is_large = (
                2 * abs(event.facts["support_after"] - event.facts["support_now"]) > lists[finding.type].bar
            )
            if is_large and not self._was_heard(_is_up(event), finding.about, onset):
                yield event
        for own in lists.values():
            said: list[set[str]] = []
            for event, is_fresh in sorted(own.large(), key=lambda each: -each[0].weight):
                finding, onset = event.finding, event.facts["onset_time"]
                if finding.id in self.told:
                    continue
                is_news = is_fresh and not is_silent and not _repeats(set(finding.about), said)
                is_news = is_news and not self._was_heard(
                    _is_up(event), _with_words(finding, event.facts), onset
                )
                # It could not be counted again without its terms, which may move.
                if (is_news or is_silent) and not event.facts.get("terms"):
                    self.told[finding.id] = changes.told(finding, event.facts)
                if is_news:
                    said.append(set(finding.about))
                    yield event

    def _relations(self, look: Look, changed: Sequence[Event], is_silent: bool) -> list[Event]:
        before, self.shown, events = self.shown, {}, list[Event]()
        # The weights of this look's events so far, by their direction and items.
        moved = {(_is_up(each), *each.finding.about): each.weight for each in changed}
        for type_ in sorted(
            look.lists.keys() - set(_CHANGES), key=lambda name: (telling_of(name).turn, name)
        ):
            listed, old = look.lists[type_], self.bars.get(type_)
            bars = self.bars[type_] = Bars.of(listed, look.counts.baskets, look.limits)
            findings = [each for each, _ in listed]
            missed = old.for_each(findings) if old else [None] * len(listed)
            for (finding, facts), bar in zip(listed, missed, strict=True):
                seen, known = Evidence.of(facts, look.counts.baskets), before.pop(finding.id, None)
                if known and not is_silent:
                    bar, seen = (
                        known.missed,
                        seen if seen.strength > _STEP * known.best.strength else known.best,
                    )
                twin = moved.get((True, *finding.about))
                follows = twin is not None and not known and telling_of(type_).comes_with_its_items
                if follows or (bar and self._has_come(finding, facts, seen, bar)):
                    events.append(Event(APPEARED, finding, twin or seen.hits / look.counts.baskets, facts))
                    moved[True, *finding.about], bar = events[-1].weight, None
                self.shown[finding.id] = _Shown(finding, seen, bar, facts.get("family"), facts.get("sides"))

            # A graph's finding may have given way to another on the same concepts.
            others = [] if isinstance(look.counts, PatternCounts) else findings
            gone = [each for each in before.values() if each.finding.type == type_ and not is_silent]
            missed = bars.for_each([each.finding for each in gone], others)
            for (finding, best, *_), bar in zip(gone, missed, strict=True):
                if (False, *finding.about) in moved or (bar and self._has_gone(finding, best, bar)):
                    events.append(Event(ENDED, finding, best.hits / best.baskets, {}))
                    moved[False, *finding.about] = events[-1].weight
        return events

    def _has_come(self, finding: Finding, facts: Mapping[str, Any], seen: Evidence, missed: Bar) -> bool:
        telling = telling_of(finding.type)
        return telling.has_come(facts, seen, missed) and not self._was_heard(
            True, _with_words(finding, facts), telling.onset(facts)
        )

    def _has_gone(self, finding: Finding, best: Evidence, missed: Bar) -> bool:
        has_gone = telling_of(finding.type).has_gone(best, missed)
        return has_gone and not self._was_heard(False, finding.about, ALWAYS)

    def _was_heard(self, is_up: bool, items: list[str], since: int) -> bool:
        """Whether news since that time has said the same, and has not been taken back."""
        own, said = set(items), []
        for each in reversed(self.heard):
            if each.time < since or (each.is_up != is_up and own == set(each.items)):
                break
            if each.is_up == is_up:
                said.append(set(each.items))
        return _repeats(own, said)

    def _number_families(self, type_: str, listed: Sequence[Listed]) -> None:
        """A number goes to the family that has most of the findings that had it."""
        families = [facts["family"] for _, facts in listed]
        had = (self.shown[each.id].family if each.id in self.shown else None for each, _ in listed)
        numbers, taken = dict[int, int](), set[int]()
        for (family, number), _ in Counter(zip(families, had, strict=True)).most_common():
            if number and family not in numbers and number not in taken:
                numbers[family] = number
                taken.add(number)
        for family, (_, facts) in zip(families, listed, strict=True):
            if family not in numbers:
                numbers[family] = self.families[type_] = self.families.get(type_, 0) + 1
            facts["family"] = numbers[family]


def _with_words(finding: Finding, facts: Mapping[str, Any]) -> list[str]:
    """One with `words`, such as a theme, is about those too. They may have been news before it formed."""
    return [*finding.about, *facts.get("words", ())]


def _repeats(items: set[str], said: list[set[str]]) -> bool:
    """Whether some of these items have been news by themselves, or all of them in any company."""
    return any(each <= items for each in said) or items <= set().union(*said)


def _is_up(event: Event) -> bool:
    return (event.event == APPEARED) != (event.finding.type == "decline")
