"""The words and numbers that the sentences of all findings share."""

from collections.abc import Mapping
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

# A finding's columns, with None for NULL.
Found = Mapping[str, Any]

_GRAPH_NOUNS = {"text": "text", "conllu": "sentence", "penman": "sentence", "document": "document"}
_LONGEST_NAME = 1000


def noun_of(is_graph: bool, graph_format: str | None, item_column: str | None) -> str:
    """What a job counts."""
    return _GRAPH_NOUNS.get(graph_format or "", "graph") if is_graph else "basket" if item_column else "row"


def percent(share: float) -> str:
    """With the digits that a reader can use. Only all is 100%, and only none is 0%.

    The report's tables and charts follow the same rule in the browser, and a test holds the two equal.
    """
    value = 100 * share
    if 0 < value < 0.01:
        return "<0.01%"
    if 99.95 <= value < 100:
        return ">99.9%"
    step = "0.01" if 0 < value < 0.095 else "0.1" if 0 < value < 9.95 or 99 < value < 100 else "1"
    return f"{Decimal(repr(value)).quantize(Decimal(step), ROUND_HALF_UP)}%"


def cut(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
