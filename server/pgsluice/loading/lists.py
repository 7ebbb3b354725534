"""A list in one cell, as people, JSON, Python and PostgreSQL write it."""

import ast
import csv
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pgsluice.errors import PgsluiceError, shown
from pgsluice.loading.values import DECODER

# A comma is the likeliest to be part of an item, so it loses a tie.
SEPARATORS = "\n|;,"
_BRACKETED = re.compile(
    r"""(?:frozenset\()?(?:[\[{]\s*(?P<bare>[^][{}]*|["'{].*)[]}]\)?|c?\(\s*(?P<quoted>["'].*)\))""",
    re.DOTALL,
)
_ELEMENT = re.compile(r"""('(?:[^'\\]|\\.)*')|"((?:[^"\\]|\\.)*)"|([^,\s][^,]*)""", re.DOTALL)
_COUNTED = (
    re.compile(r"(?P<count>[0-9]+(\.[0-9]+)?) ?(× ?|[xX*] )(?P<item>.+)"),
    re.compile(r"(?P<item>.+?)( ?×| \(?[xX*]| \((?=[0-9]+\))) ?(?P<count>[0-9]+(\.[0-9]+)?)\)?"),
)


def counted(element: str) -> tuple[str, str]:
    """An item and its quantity.

    >>> counted("3× tea"), counted("7up x2"), counted("rye (4)"), counted("2x4 timber")
    (('tea', '3'), ('7up', '2'), ('rye', '4'), ('2x4 timber', '1'))
    """
    found = next(filter(None, (pattern.fullmatch(element) for pattern in _COUNTED)), None)
    return (found["item"].strip(), found["count"]) if found else (element, "1")


def is_bracketed(cell: str) -> bool:
    return _BRACKETED.fullmatch(cell.strip()) is not None


def likeliest_separator(cells: Iterable[str], among: str = SEPARATORS) -> str | None:
    """The one that the most cells hold, if any does."""
    cells = [cell.strip() for cell in cells]
    counts = {separator: sum(separator in cell for cell in cells) for separator in among}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def elements(cell: str, separator: str) -> list[Any]:
    """A list's items as text, or its objects.

    >>> elements("tea, jam", ","), elements("['tea' 'jam']", ","), elements('{tea,"jam, red",NULL}', ",")
    (['tea', 'jam'], ['tea', 'jam'], ['tea', 'jam, red'])
    """
    cell = cell.strip()
    if found := _BRACKETED.fullmatch(cell):
        parts = _in_brackets(cell, found["bare"] or found["quoted"] or "")
    elif '"' in cell and separator != "\n":
        parts = next(csv.reader([" ".join(cell.splitlines())], delimiter=separator, skipinitialspace=True))
    else:
        parts = cell.split(separator)
    parts = [part.strip() if isinstance(part, str) else part for part in parts]
    return [part for part in parts if part not in (None, "")]


def _in_brackets(cell: str, inside: str) -> list[Any]:
    value = None
    with suppress(ValueError, RecursionError):
        value = DECODER.decode(cell)
    if value is None and re.match(r"\{|'[^']*':", inside):
        try:
            value = ast.literal_eval(cell)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            raise PgsluiceError(f"{shown(cell)} is no list that JSON or Python would write") from None
    if isinstance(value, dict):
        return [{"item": item, "quantity": quantity} for item, quantity in value.items()]
    if value is not None:
        return list(value)
    # NumPy writes no commas, so Python itself would join its strings into one.
    if re.fullmatch(r"[-0-9.\s]*", inside):
        return inside.split()
    return [
        _python_string(single) if single else bare.strip() or re.sub(r"\\(.)", r"\1", double)
        for single, double, bare in _ELEMENT.findall(inside)
        if bare.strip() not in ("None", "nan", "NULL", "null")
    ]


def _python_string(quoted: str) -> str:
    if "\\" in quoted:
        with suppress(SyntaxError, ValueError):
            return str(ast.literal_eval(quoted))
    return quoted[1:-1]
