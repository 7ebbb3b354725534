"""Cuts a file into its graphs, for `load`. What is inside a graph is checked when a job reads it."""

import json
import re
from collections.abc import Callable, Iterator
from typing import TextIO, TypeVar

from pgsluice.errors import PgsluiceError, shown
from pgsluice.formats.brackets import cgif_end, penman_end, skip_penman_comments
from pgsluice.formats.json import DECODER, syntax_error
from pgsluice.formats.limits import MAX_CHARACTERS, TOO_DEEP, GraphError, TextError

T = TypeVar("T")
Piece = tuple[str, str | None]

_CHUNK = 1 << 20
_NOT_SPACE = re.compile(r"\S")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_METADATA = re.compile(r"^#.*::", re.MULTILINE)
_AMR_SENTENCE = re.compile(r"^#.*?::snt[ \t](.*?)(?:[ \t]::\w.*)?$", re.MULTILINE)
_CONLLU_SENTENCE = re.compile(r"^#[ \t]*text[ \t]*=(.*)", re.MULTILINE)
_CONLLU_WORD = re.compile(r"^[^#\n].*", re.MULTILINE)


def split_graphs(format: str, lines: TextIO) -> Iterator[Piece]:
    """Each graph as the file has it, with its sentence if the file gives one.

    Raises a `PgsluiceError` that names the line where the file can't be cut.
    """
    window = _Window(lines)
    try:
        yield from {"penman": _penman, "conllu": _conllu, "cgif": _cgif, "json": _json}[format](window)
    except TextError as error:
        raise PgsluiceError(f"line {window.lines_before + error.line}: {error.problem}") from None


class _Window:
    """The part of a file from the current graph on, as far as it has been read."""

    def __init__(self, lines: TextIO) -> None:
        self._lines = lines
        self.text = ""
        self.start = 0
        self.lines_before = 0
        self.ended = False

    def find(self, look: Callable[[str, int], T | None]) -> T | None:
        """Read on until `look(text, start)` finds something. None if the file ends first."""
        while (found := look(self.text, self.start)) is None and not self.ended:
            if len(self.text) - self.start > MAX_CHARACTERS:
                raise self.error(f"the graph here does not end within {MAX_CHARACTERS:,} characters")
            # Ending at a line's end keeps a comment in one piece.
            more = self._lines.read(_CHUNK) + self._lines.readline(MAX_CHARACTERS)
            self.lines_before += self.text.count("\n", 0, self.start)
            self.text, self.start, self.ended = self.text[self.start :] + more, 0, not more
        return found

    def peek(self) -> str:
        """Pass over white space, and return the next character, or "" at the end."""
        found = self.find(_NOT_SPACE.search)
        self.start = found.start() if found else len(self.text)
        return found[0] if found else ""

    def take(self, end: int | None) -> str:
        """The text up to an offset, or all that is left."""
        piece = self.text[self.start : end]
        self.start += len(piece)
        return piece

    def error(self, problem: str) -> TextError:
        return TextError(problem, self.text, self.start)


def _sentence(pattern: re.Pattern[str], graph: str) -> str | None:
    found = pattern.search(graph)
    return found[1].strip() or None if found else None


def _penman(window: _Window) -> Iterator[Piece]:
    def whole(text: str, start: int) -> tuple[int, int] | None:
        opening = skip_penman_comments(text, start)
        end = penman_end(text, opening) if opening < len(text) else None
        return None if end is None else (opening, end)

    while found := window.find(whole):
        opening, end = found
        # Comments before the first line of metadata, such as the file's heading, are not the graph's.
        metadata = _METADATA.search(window.text, window.start, opening)
        window.start = metadata.start() if metadata else opening
        graph = window.take(end)
        yield graph, _sentence(_AMR_SENTENCE, graph)
    window.start = skip_penman_comments(window.text, window.start)
    if window.peek():
        raise window.error("this '(' is never closed")


def _conllu(window: _Window) -> Iterator[Piece]:
    while window.peek():
        gap = window.find(_BLANK_LINE.search)
        start = window.start
        graph = window.take(gap.start() if gap else None).rstrip()
        if word := _CONLLU_WORD.search(graph):
            if "\t" not in word[0] and "  " not in word[0]:
                problem = f"expected a word's columns, split by tabs, not {shown(word[0])}"
                raise TextError(problem, window.text, start + word.start())
            yield graph, _sentence(_CONLLU_SENTENCE, graph)


def _cgif(window: _Window) -> Iterator[Piece]:
    while window.peek():
        end = window.find(cgif_end)
        if graph := window.take(end).rstrip():
            yield graph, None
        if end is not None:
            window.start += 1


def _json(window: _Window) -> Iterator[Piece]:
    if window.peek() != "[":
        while window.peek():
            yield _object(window)
        return
    window.start += 1
    more = window.peek() != "]"
    while more:
        yield _object(window)
        if more := window.peek() == ",":
            window.start += 1
    if window.peek() != "]":
        raise window.error("expected ',' or the array's closing ']'")
    window.start += 1
    if window.peek():
        raise window.error("there is text after the array")


def _object(window: _Window) -> Piece:
    def decode(text: str, start: int) -> tuple[dict[str, object], int] | None:
        try:
            return DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # No token spans lines, so more text can't mend a fault that a line's end follows.
            if window.ended or text.find("\n", error.pos) >= 0:
                raise syntax_error(error) from None
            return None
        except RecursionError:
            raise window.error(TOO_DEEP) from None
        except GraphError as error:
            raise window.error(str(error)) from None

    found = window.find(decode) if window.peek() == "{" else None
    if found is None:
        raise window.error("expected a JSON object")
    value, end = found
    sentence = value.get("text") if "concepts" in value else None
    return window.take(end), sentence if isinstance(sentence, str) else None
