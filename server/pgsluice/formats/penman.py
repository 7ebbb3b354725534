"""The format `penman`: one AMR graph."""

import logging
import re
from functools import lru_cache
from typing import Any

from penman import iterparse
from penman.exceptions import DecodeError
from penman.models.amr import model

from pgsluice.errors import shown
from pgsluice.formats.brackets import penman_end, skip_penman_comments
from pgsluice.formats.limits import GraphError, TextError
from pgsluice_miners.graphs.model import Concept, Graph

# The library warns of a missing concept or target and goes on. Here they are errors, said once.
logging.getLogger("penman").setLevel(logging.ERROR)

_ESCAPE = re.compile(r'\\(["\\])')

# AMR's own concepts for questions, names, degrees and the like; constants; and pronouns and pointing words.
_GRAMMAR = re.compile(
    r"[^a-zA-Z]*|.*-(9\d|entity|quantity|interval)|amr-.*|name|and|or|person|thing|imperative|expressive"
    r"|multi-sentence|(cause|contrast|possible|say|obligate|resemble|have|do)-0\d|more|most|less|least|equal|too"
    r"|so|very|all|any|other|ever|only|also|then|this|that|here|there|i|you|he|she|it|we|they"
    r"|away|back|far|again|once|up|down|out|off|before|after|now|multiple|(sum|product|quotient)-of"
)


def says_little(concept: Concept) -> bool:
    return bool(_GRAMMAR.fullmatch(concept[0]))


def read(text: str) -> Graph:
    top = _parse(text)
    if top is None or top[0] is None:
        return Graph([], [])
    concepts: list[Concept] = []
    positions: dict[str, int] = {}
    # Variable, role, target, and whether the target is known to be a variable.
    roles: list[tuple[str, str, str, bool]] = []

    def visit(variable: str, branches: list[tuple[str, Any]]) -> None:
        for role, target in branches:
            nested = isinstance(target, tuple)
            if target is None or (nested and target[0] is None):
                missing = "concept" if role == "/" else f"target for {shown(role)}"
                raise GraphError(f"node {shown(variable)} has no {missing}")
            if role == "/":
                if variable in positions:
                    raise GraphError(f"node {shown(variable)} is given a concept twice")
                positions[variable] = len(concepts)
                concepts.append((_value(target), None))
            elif nested:
                roles.append((variable, role, target[0], True))
                visit(*target)
            else:
                roles.append((variable, role, target, False))

    def position(variable: str) -> int:
        if variable not in positions:
            raise GraphError(f"node {shown(variable)} has no concept")
        return positions[variable]

    visit(*top)
    position(top[0])
    relations = []
    for variable, role, target, nested in roles:
        # A quoted string keeps its quotes here, so it is never taken for a variable.
        name = target.partition("~")[0]
        if nested or name in positions:
            other = position(name)
        else:
            other = len(concepts)
            concepts.append((_value(target), None))
        label, inverted = _role(role)
        own = position(variable)
        relations.append((other, label, own) if inverted else (own, label, other))
    return Graph(concepts, relations)


def _parse(text: str) -> Any:
    """The top node, or None. The library would pass over anything after it without a word."""
    start = skip_penman_comments(text, 0)
    if start == len(text):
        return None
    end = penman_end(text, start)
    if end is None:
        raise TextError("this '(' is never closed", text, start)
    if (rest := skip_penman_comments(text, end)) < len(text):
        raise TextError("there is text after the graph's last ')'", text, rest)
    try:
        # Given one string, it would also break lines at characters such as U+2028.
        return next(iterparse(text[start:end].split("\n"))).node
    except DecodeError as error:
        lines = text[start:end].split("\n")[: (error.lineno or 1) - 1]
        offset = start + sum(len(line) + 1 for line in lines) + (error.offset or 0)
        raise TextError(f"not valid PENMAN ({error.message})", text, offset) from None


def _value(atom: str) -> str:
    """A concept or constant without its quotes and its alignment to the sentence."""
    if atom.startswith('"'):
        return _ESCAPE.sub(r"\1", atom[1 : atom.rindex('"')])
    return atom.partition("~")[0]


@lru_cache(maxsize=1024)
def _role(role: str) -> tuple[str, bool]:
    """A role's label, and whether it is written inverted. AMR's model knows that :consist-of is not."""
    role, inverted = role.partition("~")[0], False
    # Twice is the most that tools write: `:ARG0-of-of` comes of inverting an inverted role.
    for _ in range(2):
        if model.is_role_inverted(role):
            role, inverted = model.invert_role(role), not inverted
    return role[1:], inverted
