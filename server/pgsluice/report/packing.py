"""Tables as the page's code reads them (`page/data.js`): by column, with numbers for names, compressed.

A *subject* is what a pattern, a finding or a side of a rule is about: some members, or a graph's text. A
query gives one as three columns x, x_items and x_terms. A *member* is an item, or an item with a term.
"""

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping
from itertools import chain, repeat
from math import floor, log10
from typing import Any

from psycopg import Cursor

from pgsluice_miners.graphs.notation import graph_of, patterns_in

ColumnLists = dict[str, list[Any]]

_ITEM_COLUMNS = ("item", "partner", "substitute")
# In the large tables, the last digits of these would be most of the file.
_ROUNDED = (
    "count",
    "antecedent_count",
    "expected_count",
    "baskets",
    "lift",
    "value",
    "extra_value",
    "family_value",
    "counts",
)


def table_of(cursor: Cursor[Any]) -> ColumnLists:
    rows = cursor.fetchall()
    return {column.name: [row[n] for row in rows] for n, column in enumerate(cursor.description or [])}


def mentioned_items(tables: Mapping[str, ColumnLists]) -> list[str]:
    found: set[str] = set()
    for table in tables.values():
        for name, column in table.items():
            if name in _ITEM_COLUMNS:
                found.update(column)
            elif name.endswith("_items"):
                found.update(chain.from_iterable(filter(None, column)))
    return list(found)


def pack(about: Mapping[str, Any], tables: Mapping[str, ColumnLists], graph: bool) -> str:
    numbering = _Numbering(tables["items"], graph)
    numbered = {name: numbering.table(table) for name, table in tables.items()}
    numbered |= {"subjects": numbering.subjects, "term_members": numbering.term_members}
    if graph:
        has_fields = about["job"]["graph_format"] == "document"
        numbering.subjects["graphs"], numbered["graphs"] = _graphs(numbering.subjects["text"], has_fields)
    held = {name: len(next(iter(table.values()))) for name, table in numbered.items()}
    # A line for each table, so that the page opens without parsing those that its first view doesn't need.
    lines = [{**about, "held": held}, *numbered.values()]
    text = "\n".join(json.dumps(line, separators=(",", ":"), ensure_ascii=False) for line in lines)
    return b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _graphs(texts: list[str], has_fields: bool) -> tuple[list[list[int] | None], ColumnLists]:
    """For each text the numbers of its patterns, and the table of those."""
    numbers: dict[str, int] = {}
    rows = [
        [numbers.setdefault(own, len(numbers)) for own in patterns_in(text, has_fields)] for text in texts
    ]
    graphs = list(map(graph_of, numbers))
    table: ColumnLists = {
        name: [getattr(each, name) for each in graphs] for name in ("concepts", "relations")
    }
    return [row or None for row in rows], {"text": list(numbers), **table}


class _Numbering:
    """An item's number is its place among the items. Members with terms are numbered on from there."""

    def __init__(self, items: ColumnLists, graph: bool) -> None:
        self._items, self._graph = items, graph
        self._members: dict[tuple[str, str | None], int] = {
            (code, None): number for number, code in enumerate(items["code"])
        }
        self._subjects: dict[object, int] = {}
        self.subjects: ColumnLists = {"members": [], "text": []}
        self.term_members: ColumnLists = {"item": [], "term": [], "quantity": []}

    def table(self, table: ColumnLists) -> ColumnLists:
        numbered: ColumnLists = {}
        for name, column in table.items():
            if f"{name}_items" in table:
                numbered[name] = list(
                    map(self._subject, column, table[f"{name}_items"], table[f"{name}_terms"])
                )
            elif name in _ITEM_COLUMNS:
                numbered[name] = [self._members[item, None] for item in column]
            elif not name.endswith(("_items", "_terms")):
                numbered[name] = list(map(_rounded, column)) if name in _ROUNDED else column
        return numbered

    def _subject(self, text: str | None, items: list[str] | None, terms: list[str] | None) -> int | None:
        if text is None:
            return None
        key = text if self._graph else (*(items or ()), None, *(terms or ()))
        if (number := self._subjects.get(key)) is None:
            number = self._subjects[key] = len(self._subjects)
            # A finding that lags may name an item that has gone.
            held = [
                pair for pair in zip(items or (), terms or repeat(None), strict=False) if self._has(pair[0])
            ]
            self.subjects["members"].append([self._member(item, term) for item, term in held])
            self.subjects["text"].append(text if self._graph or len(held) < len(items or ()) else None)
            if terms and len(terms) == len(held) == 1:
                self._note_quantity(self._member(*held[0]), text)
        return number

    def _has(self, item: str) -> bool:
        return (item, None) in self._members

    def _member(self, item: str, term: str | None) -> int:
        if (item, term) not in self._members:
            self._members[item, term] = len(self._members)
            number = self._members[item, None]
            self.term_members["item"].append(number)
            self.term_members["term"].append(term)
            self.term_members["quantity"].append(term if len(self._items["terms"][number] or ()) > 1 else "")
        return self._members[item, term]

    def _note_quantity(self, member: int, text: str) -> None:
        """Only the readable text of a member on its own tells a term's quantities: `milk: High (12+)`."""
        place = member - len(self._items["code"])
        item = self.term_members["item"][place]
        start = f"{self._items['label'][item] or self._items['code'][item]}: "
        if text.startswith(start):
            self.term_members["quantity"][place] = text.removeprefix(start)


def _rounded(value: Any) -> Any:
    """To four digits, but never coarser than hundredths."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else round(value, max(2, 3 - floor(log10(abs(value)))))
    return list(map(_rounded, value)) if isinstance(value, list) else value
