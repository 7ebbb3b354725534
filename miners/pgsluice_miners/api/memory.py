"""What the library remembers of its findings, as a job does: their ids, their families and their news."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pgsluice_miners import news
from pgsluice_miners.api.records import Event, Insight
from pgsluice_miners.api.tables import Records
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.options.settings import Thresholds


class Memory:
    """Its findings have the ids of those of a job with this name."""

    def __init__(self, name: str = "") -> None:
        self._name, self.ledger = name, news.Ledger()
        self._unread: dict[int, news.Event] = {}

    def look(
        self, lists: Mapping[str, Records[Any]], counted: Counted, in_force: Thresholds, folds: bool
    ) -> None:
        """Give these records, by their type, their lasting numbers. A change's onset is a coded time."""
        listed = {type_: [self._listed(type_, each, folds) for each in own] for type_, own in lists.items()}
        limits = news.Limits.of(counted.counts, in_force)
        for event in self.ledger.look(news.Look(listed, counted.counts, counted.by_name, limits)):
            # What has come and gone again is as it was.
            if (earlier := self._unread.pop(event.finding.id, event)).event == event.event:
                self._unread[earlier.finding.id] = event
        for type_, records in lists.items():
            for place, (finding, facts) in enumerate(listed[type_]):
                family = {"family": facts["family"]} if "family" in facts else {}
                records[place] = replace(records[place], finding_id=finding.id, **family)

    def take_news(self) -> Records[Event]:
        events, self._unread = sorted(self._unread.values(), key=lambda each: -each.weight), {}
        return Records(Event, (Event(of.id, of.type, tuple(of.items), event) for event, of, *_ in events))

    def _listed(self, type_: str, record: Any, folds: bool) -> news.Listed:
        facts = vars(record) | {"onset_time": getattr(record, "onset", None)}
        if isinstance(record, Insight):
            facts["items"] = record.antecedent + record.consequent
            facts["sides"] = [
                facts[f"{side}{part}"] for side in ("antecedent", "consequent") for part in ("", "_terms")
            ]
        items = sorted(facts["items"])
        id_ = news.finding_id(self._name, type_, facts.get("segment"), folds, items)
        return news.Finding(id_, type_, items, items, ""), facts
