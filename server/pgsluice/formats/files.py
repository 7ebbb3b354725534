"""Cuts a file into its graphs or JSON records, for `load`."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO, TypeVar

from pgsluice.errors import PgsluiceError, shown
from pgsluice.formats import read_graph
from pgsluice.formats.brackets import cgif_end, penman_end, skip_penman_comments
from pgsluice.formats.json import DECODER, syntax_error
from pgsluice.formats.limits import MAX_CHARACTERS, MAX_DEPTH, TOO_DEEP, GraphError, TextError

T = TypeVar("T")
Piece = tuple[str, str | None]

EACH_FIELD = "*"
MOST_LISTS = 30
_CHUNK = 1 << 20
# No order has so many lines, so an object with a longer list only wraps it.
_LONG_LIST = 2_000
_NOT_SPACE = re.compile(r"\S")
_FIRST_ELEMENT = re.compile(r"\[\s*(\S)")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_METADATA = re.compile(r"^#.*::", re.MULTILINE)
_SENTENCES = {
    "penman": re.compile(r"^#.*?::snt[^\S\n](.*?)(?:[^\S\n]::\w.*)?$", re.MULTILINE),
    "conllu": re.compile(r"^#[^\S\n]*text[^\S\n]*=(.*)", re.MULTILINE),
}
_CONLLU_WORD = re.compile(r"^[^#\n].*", re.MULTILINE)


def split_graphs(
    format: str, lines: TextIO, say: Callable[[str], None] = lambda note: None
) -> Iterator[Piece]:
    """Each graph as the file has it, with its sentence if the file gives one.

    It tells of those that a job would reject. It fails if those are over half, as a job would, and where the
    file can't be cut.
    """
    graphs, rejected, first = 0, 0, ""
    with _window(lines) as window:
        for graph, sentence in _CUTTERS[format](window):
            graphs += 1
            try:
                # Any other JSON object is a document.
                if format != "json" or {"concepts", "relations"} <= DECODER.decode(graph).keys():
                    read_graph(format, graph)
            except GraphError as error:
                rejected += 1
                first = first or f"line {window.line_of(graph) + error.line - 1}: {error.problem}"
            yield graph, sentence
    if rejected * 2 > graphs:
        raise PgsluiceError(f"{first}; {rejected:,} of its {graphs:,} graphs can't be read as {format}")
    if rejected:
        say(f"a job will reject {rejected:,} of its {graphs:,} graphs; {first}")


def sentence_in(format: str, graph: str) -> str | None:
    """What a graph's comments say that it is a parse of."""
    found = _SENTENCES[format].findall(graph) if format in _SENTENCES else []
    return " ".join(filter(None, map(str.strip, found))) or None


def split_records(lines: TextIO, decoder: json.JSONDecoder, path: str | None = None) -> Iterator[Any]:
    """The values in a JSON array, in JSON Lines, or in the array at a path such as `data.orders`.

    With `EACH_FIELD`, an object's arrays are the records: `{"id": its name, "items": its values}`.
    """
    with _window(lines) as window:
        if path is None:
            yield from (value for _, value in _values(window, decoder))
            return
        found = False
        # An export in pages has an object for each.
        while window.peek() == "{":
            for name in _arrays(window, decoder):
                found |= path in (name, EACH_FIELD)
                values = (value for _, value in _elements(window, decoder) if path in (name, EACH_FIELD))
                yield from [{"id": name, "items": list(values)}] if path == EACH_FIELD else values
        if not found or window.peek():
            raise PgsluiceError(f"it is no object with a list in {path}, which --unwrap names")


def wrapped_lists(lines: TextIO, decoder: json.JSONDecoder) -> dict[str, bool]:
    """If the file is one object, the paths of its first lists, and whether each holds objects or lists."""
    paths: dict[str, bool] = {}
    wraps = False
    with _window(lines) as window:
        if window.peek() != "{":
            return {}
        for path in _arrays(window, decoder):
            paths[path] = False
            for count, (_, value) in enumerate(_elements(window, decoder)):
                paths[path] = isinstance(value, dict | list)
                wraps |= count == _LONG_LIST
            if len(paths) == MOST_LISTS and all("." not in path for path in paths):
                return paths
        return {} if window.peek() and not wraps else paths


@contextmanager
def _window(lines: TextIO) -> Iterator["_Window"]:
    window = _Window(lines)
    try:
        yield window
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

    def skip(self, mark: str) -> bool:
        """Pass over the next character, if it is this one."""
        if found := self.peek() == mark:
            self.start += 1
        return found

    def line_of(self, taken: str) -> int:
        """Where the piece that was last taken starts."""
        return self.lines_before + self.text.count("\n", 0, self.text.rfind(taken, 0, self.start)) + 1

    def error(self, problem: str) -> TextError:
        return TextError(problem, self.text, self.start)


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
        yield graph, sentence_in("penman", graph)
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
            yield graph, sentence_in("conllu", graph)


def _cgif(window: _Window) -> Iterator[Piece]:
    while window.peek():
        end = window.find(cgif_end)
        if graph := window.take(end).rstrip():
            yield graph, None
        if end is not None:
            window.start += 1


def _json(window: _Window) -> Iterator[Piece]:
    for text, value in _values(window, DECODER):
        if not isinstance(value, dict):
            window.start -= len(text)
            hint = ": if each list is a basket, give --format baskets" if isinstance(value, list) else ""
            raise window.error(f"expected a JSON object{hint}")
        sentence = value.get("text") if "concepts" in value else None
        yield text, sentence if isinstance(sentence, str) else None


_CUTTERS = {"penman": _penman, "conllu": _conllu, "cgif": _cgif, "json": _json}


def _values(window: _Window, decoder: json.JSONDecoder) -> Iterator[tuple[str, Any]]:
    """The elements of an array, or else values one after another, each with its text."""
    first = window.find(_FIRST_ELEMENT.match) if window.peek() == "[" else None
    # An array of plain values is itself a record: a basket in JSON Lines.
    if first and first[1] in "{[]":
        yield from _elements(window, decoder)
        if window.peek():
            raise window.error("there is text after the array")
    while window.peek():
        yield _value(window, decoder)


def _elements(window: _Window, decoder: json.JSONDecoder) -> Iterator[tuple[str, Any]]:
    window.skip("[")
    more = window.peek() != "]"
    while more:
        yield _value(window, decoder)
        more = window.skip(",")
    if not window.skip("]"):
        raise window.error("expected ',' or the array's closing ']'")


def _arrays(window: _Window, decoder: json.JSONDecoder, prefix: str = "") -> Iterator[str]:
    """Stop before each array in an object, with its path. The caller reads the array."""
    if prefix.count(".") > MAX_DEPTH:
        raise window.error(TOO_DEEP)
    window.skip("{")
    more = window.peek() != "}"
    while more:
        _, name = _value(window, decoder)
        if not window.skip(":"):
            raise window.error("not valid JSON (expected ':')")
        if window.peek() == "[":
            yield f"{prefix}{name}"
        elif window.peek() == "{":
            yield from _arrays(window, decoder, f"{prefix}{name}.")
        else:
            _value(window, decoder)
        more = window.skip(",")
    if not window.skip("}"):
        raise window.error("not valid JSON (expected ',' or '}')")


def _value(window: _Window, decoder: json.JSONDecoder) -> tuple[str, Any]:
    def decode(text: str, start: int) -> tuple[Any, int] | None:
        try:
            return decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            # No token spans lines, so more text can't mend a fault that a line's end follows.
            if window.ended or text.find("\n", error.pos) >= 0:
                raise syntax_error(error) from None
            return None
        except RecursionError:
            raise window.error(TOO_DEEP) from None
        except GraphError as error:
            raise window.error(str(error)) from None

    found = window.find(decode) if window.peek() else None
    if found is None:
        raise window.error("expected a JSON object")
    value, end = found
    return window.take(end), value
