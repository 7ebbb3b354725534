"""`pgsluice load`, and its flags, which `mine` has too."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgsluice.cli.common import Database, ready_connection, with_flags
from pgsluice.errors import many
from pgsluice.loading.options import NAMED_CHARACTERS, DateOrder, Format, Options, flag
from pgsluice.terminal.progress import progress
from pgsluice.terminal.streams import say

if TYPE_CHECKING:
    from pgsluice.loading.loader import Outcome

# By panel and option: its type, what stands for its value, and its help.
_FLAGS: dict[str, dict[str, tuple[Any, str | None, str]]] = {
    "Reading files": {
        "replace": (bool, None, "Replace all the table's rows, also those of other files."),
        "again": (bool, None, "Add a file's rows even if the table has that file."),
        "format": (Format, None, "Default: from each file's name."),
        "encoding": (str, "NAME", "Such as windows-1252. Default: by byte-order mark, else UTF-8."),
        "separator": (str, "CHAR", "A character, or tab. Default: found; for a .dat file, spaces."),
        "no_quotes": (bool, None, 'Read " as an ordinary character.'),
        "sheet": (list[str], "NAME", "A sheet of a workbook. Repeatable."),
        "unwrap": (str, "FIELD", "The JSON field that holds the records; * if each field is a basket."),
        "header": (int, "N", "The line of column names. Default: found."),
        "columns": (str, "A,B,C", "Names for a file with no header, or in place of --header's."),
        "skip_lines": (list[int], "N", "Leave a line out. Repeatable."),
        "skip_columns": (list[str], "NAME", "Leave a column out. Repeatable."),
        "nulls": (list[str], "TEXT", "A value that means none, such as n/a. Repeatable."),
        "decimal": (str, "MARK", "The decimal mark: . or ,"),
        "date_order": (DateOrder, None, "How to read 03/04/2024."),
        "types": (list[str], "COLUMN=TYPE", "Choose a type, as in sku=text. Repeatable."),
    },
    "Shapes of files": {
        "one_hot": (bool, None, "Each column is an item, with yes or no or its quantity."),
        "keep_columns": (list[str], "NAME", "With --one-hot or --format baskets: it is no item. Repeatable."),
        "list_column": (str, "NAME", "It holds a list of items or of objects. Each gets a row."),
        "list_separator": (str, "CHAR", "What parts a list in a cell, or newline. Default: found."),
        "list_quantities": (bool, None, "The list gives quantities, as in 3× tea or tea (3)."),
        "fill_down": (str, "KEY", "The key of orders whose fields are only on their first line."),
        "number_rows": (bool, None, "Add the column row_number, as a key for rows that have none."),
    },
}


def _flag(name: str, panel: str, type_: Any, metavar: str | None, help: str) -> Any:
    option = typer.Option(flag(name), help=help, metavar=metavar, rich_help_panel=panel)
    return Annotated[type_ | None, option]


with_reading_flags = with_flags(
    {name: _flag(name, panel, *entry) for panel, entries in _FLAGS.items() for name, entry in entries.items()}
)


def take_reading_options(flags: dict[str, Any]) -> Options:
    """Remove the flags of `load` from a command's."""
    given = {name: flags.pop(name) for entries in _FLAGS.values() for name in entries}
    given = {name: value for name, value in given.items() if value is not None}
    for name in given.keys() & {"separator", "list_separator"}:
        given[name] = {"\\t": "\t", **NAMED_CHARACTERS}.get(given[name], given[name])
    given["columns"] = given["columns"].split(",") if given.get("columns") else ()
    pairs = (pair.rpartition("=") for pair in given.get("types", ()))
    given["types"] = {name: type.lower() for name, _, type in pairs}
    return Options(**given)


def tell(outcome: "Outcome", table: str) -> None:
    for note in outcome.notes:
        say(note)
    say(f"Loaded {many(outcome.rows, 'row')} from {many(outcome.files, 'file')} into {table}.")


@with_reading_flags
def load(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE", help="The files, perhaps gzipped or zipped.")
    ],
    table: Annotated[str, typer.Option(metavar="NAME", help="As SQL would name it: sales or shop.sales.")],
    database: Database = None,
    **flags: Any,
) -> None:
    """Append files to a table, which is made if missing. All or nothing."""
    options = take_reading_options(flags)
    # Arrow is slow to import, and most commands don't need it.
    from pgsluice.guessing.advisers import Checker
    from pgsluice.loading import loader

    with ready_connection(database) as connection:
        tell(loader.load(connection, files, table, options, progress(), Checker()), table)
