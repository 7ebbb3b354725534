"""Readers that turn a graph's text into the miner's graph model."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import Any

from pgsluice.formats.limits import MAX_CHARACTERS, GraphError, check_size
from pgsluice_miners.graphs.model import Graph

__all__ = ["GraphError", "read_graph"]

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def read_graph(format: str, text: str, **options: Any) -> Graph:
    """Read one graph, or raise a `GraphError` that says what is wrong and where.

    The options are the format's own. Raw text is read many at a time, by `text.read_all`.
    """
    if len(text) > MAX_CHARACTERS:
        raise GraphError(f"the graph is longer than {MAX_CHARACTERS:,} characters")
    # Imported on first use, so that no command pays for a parser that it doesn't need.
    read: Callable[..., Graph] = import_module(f"{__name__}.{format}").read
    graph = read(text, **options)
    check_size(len(graph.concepts), len(graph.relations))
    # The text came out of PostgreSQL, so only an escape can stand for a character that it can't hold.
    if "\\u" in text:
        names = [name for concept in graph.concepts for name in concept if name]
        for name in (*names, *(label for _, label, _ in graph.relations)):
            if _UNSTORABLE.search(name):
                raise GraphError(f"{name[:40]!a} holds a character that PostgreSQL can't store as text")
    return graph
