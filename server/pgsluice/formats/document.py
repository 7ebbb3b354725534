"""The format `document`: any JSON object, as a tree of its fields."""

from typing import Any

from pgsluice.errors import shown
from pgsluice.formats.json import decode_object
from pgsluice.formats.limits import MAX_DEPTH, TOO_DEEP, GraphError, check_size
from pgsluice_miners.graphs.model import Concept, Graph, Relation


def read(text: str) -> Graph:
    document = decode_object(text)
    if document is None:
        return Graph([], [])
    concepts: list[Concept] = [("document", None)]
    relations: list[Relation] = []

    def add(owner: int, field: str, value: Any, depth: int) -> None:
        if value is None or value == "":
            return
        if isinstance(value, str | bool):
            relations.append((owner, field, len(concepts)))
            concepts.append((value if isinstance(value, str) else str(value).lower(), None))
        elif depth >= MAX_DEPTH:
            raise GraphError(f"field {shown(field)}: {TOO_DEEP}")
        elif isinstance(value, list):
            for element in value:
                add(owner, field, element, depth + 1)
                check_size(len(concepts), 0)
        else:
            inner = len(concepts)
            relations.append((owner, field, inner))
            concepts.append((field, None))
            for name, element in value.items():
                add(inner, name, element, depth + 1)

    for name, element in document.items():
        add(0, name, element, 1)
    return Graph(concepts, relations)
