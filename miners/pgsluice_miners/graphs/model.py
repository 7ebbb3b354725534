"""The one form that a graph takes, whatever format it came in."""

from collections.abc import Sequence
from typing import NamedTuple

# A type, and a referent or None.
Concept = tuple[str, str | None]
# The position of the concept that it leaves, its label, and the position of the one that it reaches.
Relation = tuple[int, str, int]
# How a text puts a concept: the little word that leads to it from its head, if any, and its own form.
Wording = tuple[str, str]


# The type of the concept that stands for a whole JSON document.
DOCUMENT = "document"


class Graph(NamedTuple):
    """Concepts, and directed relations between them. A repeated relation counts once."""

    concepts: Sequence[Concept]
    relations: Sequence[Relation]
    attributes: Sequence[str] = ()  # each is the type of one more concept, which has no relation
    time: int = 0
    wordings: Sequence[Wording] = ()  # one for each concept, if those stand in the order of a text
    digest: int = 0  # of the raw text
