"""`pgsluice explain`."""

from typing import Annotated

import typer

from pgsluice.cli.common import Database, JobName, ready_connection
from pgsluice.database import Connection, queries
from pgsluice.errors import PgsluiceError
from pgsluice.terminal import tables
from pgsluice.terminal.results import find_items, remark_on
from pgsluice.terminal.streams import printable

_SQL = queries("explain")
_BAR = 30


def explain(
    name: JobName,
    items: Annotated[list[str], typer.Argument(metavar="ITEM...", help="Items, or their labels.")],
    period: Annotated[
        str | None,
        typer.Option(
            help="hour, day, week, month, quarter or year; or a number, for a numeric time. Default: to fit."
        ),
    ] = None,
    database: Database = None,
) -> None:
    """Show one itemset: its counts, its share over time, its partners, and some baskets that hold it."""
    with ready_connection(database) as connection:
        kind, has_time = remark_on(connection, name)
        if kind.graph:
            raise PgsluiceError(f"explain is for the basket kinds, and {name} is of kind {kind.name}")
        found = [find_items(connection, name, given)[:1] for given in items]
        if not all(found):
            raise typer.Exit(1)
        asked: dict[str, object] = {"job": name, "items": list(dict.fromkeys(item for (item,) in found))}
        with connection.transaction():
            connection.execute(_SQL["settings"], asked)
            newest = connection.execute(_SQL["newest"], asked).fetchall()
            _print_counts(connection, asked, newest[0][0] if newest else 0)
            if has_time and newest:
                _print_history(connection, asked | {"period": period or newest[0][1]})
            partners = connection.execute(_SQL["partners" if len(found) == 1 else "suggestions"], asked)
            print("\nWhat goes with it\n")
            tables.show(tables.names_of(partners), partners)
            print("\nThe newest baskets that hold it\n" if has_time else "\nSome baskets that hold it\n")
            tables.show(["basket", "time", "time", "size"], [row[2:] for row in newest])


def _print_counts(connection: Connection, asked: dict[str, object], count: int) -> None:
    rows = connection.execute(_SQL["items"], asked).fetchall()
    baskets = rows[0][-1]
    print(printable(", ".join(label for _, label, *_ in rows)))
    sentence = f"In {count:,} of {baskets:,} baskets ({100 * count / baskets:.3g}%)"
    if len(rows) > 1:
        expected = float(baskets)
        for _, _, _, support, _ in rows:
            expected *= support
        sentence += f": {count / expected:,.1f} times as often as if the items were unrelated"
    print(f"{sentence}.\n")
    tables.show(["item", "label", "count", "support"], [row[:-1] for row in rows])


def _print_history(connection: Connection, asked: dict[str, object]) -> None:
    rows = connection.execute(_SQL["history"], asked).fetchall()
    highest = max(support for *_, support in rows) or 1
    print("\nIts share over time\n")
    shown = [(*row[:-1], f"{row[-1]:.1%}".rjust(6), "█" * round(_BAR * row[-1] / highest)) for row in rows]
    tables.show(["from", "count", "baskets", "share", ""], shown)
