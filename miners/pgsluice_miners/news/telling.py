"""How the findings of each type become news. Trends and declines have a way of their own, in `changes`."""

from collections.abc import Mapping
from typing import Any

from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.news.relations import Bar, Evidence


class Telling:
    """By default a finding comes and goes by its evidence, and with the news of its items."""

    turn = 0  # types are looked at in this order, and a later one may follow the news of an earlier
    comes_with_its_items = True
    tells_its_trends = False  # so that those, and the trends of its `words`, are no news beside it

    def has_come(self, facts: Mapping[str, Any], seen: Evidence, missed: Bar) -> bool:
        return missed.is_cleared_by(seen)

    def has_gone(self, best: Evidence, missed: Bar) -> bool:
        return missed.is_cleared_by(best)

    def onset(self, facts: Mapping[str, Any]) -> int:
        """Earlier news is of something else."""
        return ALWAYS


class _Bundles(Telling):
    """Their list goes by worth, so one may be missing however strong its evidence is."""

    turn = 1

    def has_come(self, facts: Mapping[str, Any], seen: Evidence, missed: Bar) -> bool:
        return False

    def has_gone(self, best: Evidence, missed: Bar) -> bool:
        return False


class _Themes(Telling):
    comes_with_its_items, tells_its_trends = False, True

    def has_come(self, facts: Mapping[str, Any], seen: Evidence, missed: Bar) -> bool:
        return bool(facts["is_new"])

    def onset(self, facts: Mapping[str, Any]) -> int:
        return int(facts["onset_time"])


_TELLINGS = {"bundle": _Bundles(), "theme": _Themes()}


def telling_of(type_: str) -> Telling:
    return _TELLINGS.get(type_) or Telling()
