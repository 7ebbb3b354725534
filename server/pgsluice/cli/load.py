"""`pgsluice load`."""

import gc
from pathlib import Path
from typing import Annotated, Any

import typer

from pgsluice.cli.common import Database, ready_url
from pgsluice.database import connect
from pgsluice.loading.options import DateOrder, Format, Options
from pgsluice.terminal.progress import progress
from pgsluice.terminal.streams import messages, printable


def _reading(flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=help, metavar=metavar, show_default=False, rich_help_panel="Reading files")


def load(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="The files, perhaps gzipped.")],
    table: Annotated[str, typer.Option(metavar="NAME", help="As SQL would name it: sales or shop.sales.")],
    replace: Annotated[bool, typer.Option("--replace", help="Replace the table's rows.")] = False,
    again: Annotated[bool, typer.Option("--again", help="Load a file that is in the table already.")] = False,
    format: Annotated[Format | None, _reading("--format", "Default: from each file's name.")] = None,
    encoding: Annotated[
        str, _reading("--encoding", "Such as windows-1252. Default: by byte-order mark, else UTF-8.", "NAME")
    ] = "utf-8",
    separator: Annotated[
        str | None,
        _reading("--separator", "A character, or tab. Default: found; for baskets, spaces.", "CHAR"),
    ] = None,
    no_quotes: Annotated[bool, _reading("--no-quotes", 'Read " as an ordinary character.')] = False,
    sheet: Annotated[str | None, _reading("--sheet", "The sheet of a workbook.", "NAME")] = None,
    header: Annotated[
        int | None, _reading("--header", "The line of column names. Default: found.", "N")
    ] = None,
    columns: Annotated[
        str | None,
        _reading("--columns", "Names for a file with no header, or in place of --header's.", "A,B,C"),
    ] = None,
    skip_line: Annotated[
        list[int] | None, _reading("--skip-line", "Leave a line out. Repeatable.", "N")
    ] = None,
    skip_column: Annotated[
        list[str] | None, _reading("--skip-column", "Leave a column out. Repeatable.", "NAME")
    ] = None,
    null: Annotated[
        list[str] | None, _reading("--null", "A value that means none, such as n/a. Repeatable.", "TEXT")
    ] = None,
    decimal: Annotated[str | None, _reading("--decimal", "The decimal mark: . or ,", "MARK")] = None,
    date_order: Annotated[DateOrder | None, _reading("--date-order", "How to read 03/04/2024.")] = None,
    types: Annotated[
        list[str] | None, _reading("--type", "Choose a type, as in sku=text. Repeatable.", "COLUMN=TYPE")
    ] = None,
    database: Database = None,
) -> None:
    """Append files to a table, which is made if missing. All or nothing."""
    options = Options(
        format=format,
        replace=replace,
        again=again,
        encoding=encoding,
        separator="\t" if separator in ("tab", "\\t") else separator,
        quotes=not no_quotes,
        sheet=sheet,
        header=header,
        columns=columns.split(",") if columns else (),
        skip_lines=skip_line or (),
        skip_columns=skip_column or (),
        nulls=null or (),
        decimal=decimal,
        date_order=date_order,
        types={name: type.lower() for name, _, type in (pair.rpartition("=") for pair in types or ())},
    )
    # Arrow is slow to import, and no other command needs it.
    from pgsluice.loading import loader

    # Rows are short-lived lists with no cycles, and collecting among them took a third of the time.
    gc.set_threshold(200_000)
    with connect(ready_url(database)) as connection, progress() as bars:
        outcome = loader.load(connection, files, table, options, bars)
    for note in outcome.notes:
        messages.print(printable(note))
    rows = f"{outcome.rows:,} row{'s' * (outcome.rows != 1)}"
    messages.print(
        printable(f"Loaded {rows} from {outcome.files} file{'s' * (outcome.files != 1)} into {table}.")
    )
