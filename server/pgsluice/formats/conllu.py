"""The format `conllu`: one sentence's basic dependency tree."""

from collections.abc import Callable
from typing import Any

from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELD_PARSERS, DEFAULT_FIELDS, parse_line

from pgsluice.errors import shown
from pgsluice.formats.limits import GraphError, check_size
from pgsluice_miners.graphs.model import Concept, Graph

# The other columns play no part in the graph, and parsing them would treble the time.
_PARSERS: dict[str, Callable[[list[str], int], Any]] = {
    field: DEFAULT_FIELD_PARSERS[field] for field in ("id", "head")
}


def read(text: str) -> Graph:
    concepts: list[Concept] = []
    # Each word's concept; None for punctuation, and for the root's head 0.
    positions: dict[int, int | None] = {0: None}
    dependencies: list[tuple[int, int, str, int]] = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        if not line or line.startswith("#"):
            continue
        try:
            word = parse_line(line, DEFAULT_FIELDS, _PARSERS)
        except (ParseException, ValueError):
            word = None
        if word is None or len(word) < len(DEFAULT_FIELDS) or word["id"] is None:
            raise GraphError(
                f"line {number}: expected 10 columns split by tabs, with numbers for ID and HEAD, "
                f"not {shown(line)}"
            )
        name = word["id"]
        if isinstance(name, tuple):
            # A multiword range or an empty node, neither of which is a word of the basic tree.
            continue
        if name != len(positions):
            raise GraphError(
                f"line {number}: expected word {len(positions)}, not {shown(str(name))} "
                "(a graph is one sentence)"
            )
        if not (word["upos"] and word["deprel"]):
            raise GraphError(f"line {number}: UPOS or DEPREL is empty")
        check_size(name, 0)
        if word["upos"] == "PUNCT":
            positions[name] = None
        else:
            positions[name] = len(concepts)
            concepts.append((word["upos"], word["lemma"].lower() or None))
        if word["head"] is not None:
            dependencies.append((number, word["head"], word["deprel"], name))

    relations = []
    for number, head, label, dependent in dependencies:
        if head not in positions:
            raise GraphError(f"line {number}: the head {shown(str(head))} is not a word of the sentence")
        source, target = positions[head], positions[dependent]
        if source is not None and target is not None:
            relations.append((source, label, target))
    return Graph(concepts, relations)
