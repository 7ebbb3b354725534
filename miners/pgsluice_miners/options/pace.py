"""How much a mining does for the ones to come."""

from enum import Enum, auto


class Pace(Enum):
    """What comes after a mining. This changes the cost, and never the results."""

    STEADY = auto()  # more changes: worn candidates are replaced now
    HURRIED = auto()  # soon, a steady mining that no one waits for: worn candidates serve until then
    LAST = auto()  # nothing: no candidates are needed
