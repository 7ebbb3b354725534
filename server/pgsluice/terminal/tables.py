"""Rows on standard output: as a table, CSV or JSON. Users' text stays text in each."""

import csv
import json
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

from psycopg import Cursor
from rich import box
from rich.cells import cell_len
from rich.table import Table

from pgsluice.terminal.streams import printable, results

# Rich lays out about a thousand cells in a tenth of a second.
_MOST_WRAPPED_ROWS = 500


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def names_of(cursor: Cursor[Any]) -> list[str]:
    """The names of a query's columns."""
    return [column.name for column in cursor.description or ()]


def show(names: Sequence[str], rows: Iterable[Sequence[Any]], format: Format = Format.table) -> None:
    if format is Format.json:
        sys.stdout.write("[")
        for number, row in enumerate(rows):
            record = json.dumps(dict(zip(names, row, strict=True)), default=datetime.isoformat)
            sys.stdout.write(f"{',' if number else ''}\n{record}")
        sys.stdout.write("\n]\n")
    elif format is Format.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(names)
        writer.writerows(map(_for_spreadsheet, row) for row in rows)
    else:
        _show_table(names, list(rows))


def _for_spreadsheet(value: Any) -> Any:
    if isinstance(value, list):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    # A spreadsheet would run such a cell as a formula.
    text = (
        f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) or value[:1] in ("\t", "\r") else value
    )
    return printable(text) if sys.stdout.isatty() else text


def cell(value: Any) -> str:
    """A value as people read it."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float) and (abs(value) < 100 and not value.is_integer()):
        return f"{value:.3g}"
    if isinstance(value, int | float):
        return f"{value:,.0f}"
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix("+00:00")
    return printable(", ".join(map(cell, value)) if isinstance(value, list) else str(value))


def _id(value: int | None) -> str:
    """Without commas, so that it can be pasted into a query."""
    return "" if value is None else str(value)


def _show_table(names: Sequence[str], rows: list[Sequence[Any]]) -> None:
    """Columns with no value at all are left out."""
    columns = [(name, [row[i] for row in rows]) for i, name in enumerate(names)]
    columns = [(name, values) for name, values in columns if not rows or any(v is not None for v in values)]
    numeric = [all(isinstance(value, int | float | None) for value in values) for _, values in columns]
    texts = [[name, *map(_id if name.endswith("_id") else cell, values)] for name, values in columns]
    if results.is_terminal and len(rows) <= _MOST_WRAPPED_ROWS:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for (name, _), right in zip(columns, numeric, strict=True):
            table.add_column(name, justify="right" if right else "left", no_wrap=right, overflow="fold")
        for row in list(zip(*texts, strict=True))[1:]:
            table.add_row(*row)
        results.print(table)
        return
    widths = [max(map(cell_len, column)) for column in texts]
    for row in zip(*texts, strict=True):
        padded = (
            " " * (width - cell_len(text)) + text if right else text + " " * (width - cell_len(text))
            for text, width, right in zip(row, widths, numeric, strict=True)
        )
        print("  ".join(padded).rstrip())
