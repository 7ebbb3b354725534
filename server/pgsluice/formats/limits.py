"""How large a graph may be, and the error for one that can't be read."""

from pgsluice.errors import PgsluiceError

MAX_CHARACTERS = 5_000_000
# Of raw text, which takes about three seconds to parse.
MAX_TEXT = 100_000
MAX_CONCEPTS = 50_000
MAX_RELATIONS = 100_000
# Readers recurse, up to three calls a level, and Python allows a thousand.
MAX_DEPTH = 200

TOO_DEEP = f"the graph is nested more than {MAX_DEPTH} levels deep"


class GraphError(PgsluiceError):
    """A graph is malformed or too large. `files` needs the parts, to count lines from the file's start."""

    def __init__(self, problem: str, line: int | None = None, column: int | None = None) -> None:
        self.problem, self.line = problem, line or 1
        place = f"line {line}" + (f", column {column}" if column else "")
        super().__init__(f"{place}: {problem}" if line else problem)


class TextError(GraphError):
    """A fault at an offset into a text."""

    def __init__(self, problem: str, text: str, offset: int) -> None:
        super().__init__(problem, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))


def check_size(concepts: int, relations: int) -> None:
    if concepts > MAX_CONCEPTS:
        raise GraphError(f"the graph has more than {MAX_CONCEPTS:,} concepts")
    if relations > MAX_RELATIONS:
        raise GraphError(f"the graph has more than {MAX_RELATIONS:,} relations")
