"""The kinds of job. The library, the server and its SQL all take what a kind is from this table."""

from enum import StrEnum
from typing import NamedTuple


class Algorithm(StrEnum):
    """The ways to search baskets. Their results are the same."""

    ECLAT = "eclat"  # on tid lists and bitsets
    TREE = "tree"  # by growth from a prefix tree


class Kind(NamedTuple):
    name: str
    fuzzy: bool = False  # quantities turn into terms, with degrees
    timed: bool = False  # a pattern's lifetime may be shorter than the history
    graph: bool = False
    noun: str = "basket"  # what it counts
    # Defaults of the options that have these names.
    min_count: int = 1
    max_length: int = 4


_KINDS = (
    Kind("frequent"),
    Kind("up_to_date", timed=True, min_count=20),
    Kind("fuzzy", fuzzy=True),
    Kind("fuzzy_up_to_date", fuzzy=True, timed=True, min_count=20),
    Kind("graph", graph=True, noun="graph", min_count=2, max_length=3),
)
KINDS = {kind.name: kind for kind in _KINDS}
BASKET_KINDS = tuple(kind.name for kind in _KINDS if not kind.graph)
FUZZY_KINDS = tuple(kind.name for kind in _KINDS if kind.fuzzy)
CRISP_KINDS = tuple(name for name in BASKET_KINDS if name not in FUZZY_KINDS)
GRAPH_KINDS = tuple(kind.name for kind in _KINDS if kind.graph)
