"""Finds where a PENMAN or CGIF graph ends, and refuses one past the limits before it is parsed."""

import re

from pgsluice.errors import shown
from pgsluice.formats.limits import MAX_CONCEPTS, MAX_DEPTH, MAX_RELATIONS, TOO_DEEP, TextError

# A concept or a relation takes three names or so. Without this limit one bracket could hold millions.
_MAX_NAMES = 3 * (MAX_CONCEPTS + MAX_RELATIONS)

_PENMAN_GAP = re.compile(r"(?:\s+|#.*)*+")
_PENMAN_TOKEN = re.compile(r'[():]|"(?:[^"\\\n]|\\.)*+"?|(?<![^\s"()/])#.*')
# A string or a comment that is left open runs to the end of the text, so that none is scanned twice.
_CGIF_TOKEN = re.compile(
    r"""[][()<>.]|\w+|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|/\*.*?(?:\*/|\Z)|;[^])]*""", re.DOTALL
)


def skip_penman_comments(text: str, start: int) -> int:
    """The first offset from `start` that is neither a space nor in a comment."""
    gap = _PENMAN_GAP.match(text, start)
    return gap.end() if gap else start


def penman_end(text: str, start: int) -> int | None:
    """The offset after the node that opens at `start`, or None if the text ends first."""
    if text[start] != "(":
        raise TextError(f"expected '(' to open a graph, not {shown(text[start : start + 20])}", text, start)
    depth = roles = 0
    for token in _PENMAN_TOKEN.finditer(text, start):
        if token[0] == "(":
            depth += 1
            if depth > MAX_DEPTH:
                raise TextError(TOO_DEEP, text, token.start())
        elif token[0] == ":":
            roles += 1
            if roles > MAX_RELATIONS:
                raise TextError(f"the graph has more than {MAX_RELATIONS:,} relations", text, token.start())
        elif token[0] == ")":
            depth -= 1
            if not depth:
                return token.end()
    return None


def cgif_end(text: str, start: int) -> int | None:
    """The offset of the full stop that ends the graph at `start`, or None if the text ends first."""
    depth = concepts = relations = names = 0
    for token in _CGIF_TOKEN.finditer(text, start):
        mark = token[0]
        if mark in ("[", "(", "<"):
            depth += 1
            concepts += mark == "["
            relations += mark != "["
            if depth > MAX_DEPTH:
                raise TextError(TOO_DEEP, text, token.start())
            if concepts > MAX_CONCEPTS or relations > MAX_RELATIONS:
                raise TextError(
                    f"the graph has more than {MAX_CONCEPTS:,} concepts or {MAX_RELATIONS:,} relations",
                    text,
                    token.start(),
                )
        elif mark in ("]", ")", ">"):
            depth -= 1
            if depth < 0:
                raise TextError(f"{mark!r} closes nothing", text, token.start())
        elif mark == "." and not depth:
            return token.start()
        elif (names := names + 1) > _MAX_NAMES:
            raise TextError(f"the graph has more than {_MAX_NAMES:,} names", text, token.start())
    return None
