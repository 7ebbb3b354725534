"""When a run does the work that only later runs gain from. This changes the cost, and never the results."""

from enum import Enum, auto


class Maintenance(Enum):
    NOW = auto()  # stale candidates are replaced, and a long log is folded into the snapshot
    LIGHT = auto()  # those two wait, as refreshes are coming one after another; what is shown catches up
    DEFERRED = auto()  # a run that no one waits for will soon do all that
    NEVER = auto()  # no later run will use this model, so it needs no candidates

    @property
    def can_wait(self) -> bool:
        return self in (Maintenance.LIGHT, Maintenance.DEFERRED)
