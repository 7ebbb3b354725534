"""The format `document`: any JSON object, as a tree of its fields."""

import re
from fnmatch import translate
from functools import cache
from typing import Any

from pgsluice.errors import shown
from pgsluice.formats.json import decode_object
from pgsluice.formats.limits import MAX_DEPTH, TOO_DEEP, GraphError, check_size
from pgsluice_miners.graphs.model import DOCUMENT, Concept, Graph, Relation


@cache
def _matcher(patterns: tuple[str, ...]) -> re.Pattern[str]:
    # Only * is special: a field's name may well hold brackets.
    return re.compile("|".join(translate(re.sub(r"[\[?]", r"[\g<0>]", each)) for each in patterns))


def read(text: str, ignore_fields: tuple[str, ...] = ()) -> Graph:
    """A field is ignored by its name, or by its path from the top: `user.id`."""
    ignored = _matcher(ignore_fields).match if ignore_fields else None
    document = decode_object(text)
    if document is None:
        return Graph([], [])
    concepts: list[Concept] = [(DOCUMENT, None)]
    relations: list[Relation] = []

    def add_fields(owner: int, fields: dict[str, Any], path: str, depth: int) -> None:
        for name, element in fields.items():
            if not (ignored and (ignored(name) or ignored(path + name))):
                add(owner, name, element, path, depth)

    def add(owner: int, field: str, value: Any, path: str, depth: int) -> None:
        if value is None or value == "":
            return
        if isinstance(value, str | bool):
            relations.append((owner, field, len(concepts)))
            concepts.append((value if isinstance(value, str) else str(value).lower(), None))
        elif depth >= MAX_DEPTH:
            raise GraphError(f"field {shown(field)}: {TOO_DEEP}")
        elif isinstance(value, list):
            for element in value:
                add(owner, field, element, path, depth + 1)
                check_size(len(concepts), 0)
        else:
            inner = len(concepts)
            relations.append((owner, field, inner))
            concepts.append((field, None))
            add_fields(inner, value, f"{path}{field}." if ignored else "", depth + 1)

    add_fields(0, document, "", 1)
    return Graph(concepts, relations)
