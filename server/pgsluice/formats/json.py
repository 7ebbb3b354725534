"""The format `json`: lists of concepts and relations."""

import json
from typing import Any, NoReturn

from pgsluice.errors import shown
from pgsluice.formats.limits import TOO_DEEP, GraphError, TextError, check_size
from pgsluice_miners.graphs.model import Concept, Graph


def _refuse(constant: str) -> NoReturn:
    raise GraphError(f"{constant} is not JSON")


# Numbers stay text: 1.10 is not 1.1, and a long one loses no digit.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=_refuse)


def syntax_error(error: json.JSONDecodeError) -> TextError:
    return TextError(f"not valid JSON ({error.msg.removesuffix(' at')})", error.doc, error.pos)


def decode_object(text: str) -> dict[str, Any] | None:
    """The JSON object that a text holds, or None for `null`."""
    try:
        value = DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise syntax_error(error) from None
    except RecursionError:
        raise GraphError(TOO_DEEP) from None
    if value is not None and not isinstance(value, dict):
        raise GraphError(f"expected a JSON object, not {shown(text.strip())}")
    return value


def read(text: str) -> Graph:
    value = decode_object(text)
    if not value:
        return Graph([], [])
    if "concepts" not in value:
        raise GraphError(
            "there is no \"concepts\" list: to mine any JSON object, set graph_format to 'document'"
        )
    given, links = _objects(value, "concepts"), _objects(value, "relations")
    check_size(len(given), len(links))

    positions: dict[str, int] = {}
    concepts: list[Concept] = []
    for index, concept in enumerate(given):
        name = _text(concept, "id", "concepts", index)
        if positions.setdefault(name, index) != index:
            raise GraphError(f"concepts[{index}]: the id {shown(name)} is used twice")
        bare = concept.get("referent") in (None, "")
        referent = None if bare else _text(concept, "referent", "concepts", index)
        concepts.append((_text(concept, "type", "concepts", index), referent))

    def end(index: int, field: str) -> int:
        name = _text(links[index], field, "relations", index)
        if name not in positions:
            raise GraphError(f"relations[{index}].{field}: no concept has the id {shown(name)}")
        return positions[name]

    relations = [
        (end(index, "from"), _text(link, "label", "relations", index), end(index, "to"))
        for index, link in enumerate(links)
    ]
    return Graph(concepts, relations)


def _objects(graph: dict[str, Any], field: str) -> list[dict[str, Any]]:
    values = graph.get(field)
    if values is None:
        return []
    if not isinstance(values, list):
        raise GraphError(f"{field}: expected a list")
    for index, value in enumerate(values):
        if not isinstance(value, dict):
            raise GraphError(f"{field}[{index}]: expected an object")
    return values


def _text(entry: dict[str, Any], field: str, within: str, index: int) -> str:
    value = entry.get(field)
    if not isinstance(value, str) or not value:
        raise GraphError(f"{within}[{index}].{field}: expected a number or a string that is not empty")
    return value
