"""The commands that print results: `rules`, `patterns`, `insights`, `trends` and `recommend`."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from pgsluice.cli.common import Database, JobName, ready_connection
from pgsluice.terminal import tables
from pgsluice.terminal.results import print_view, remark_on
from pgsluice.terminal.streams import say
from pgsluice.terminal.tables import Format

Limit = Annotated[int, typer.Option(min=0, metavar="N", help="How many rows to print; 0 for all.")]
Item = Annotated[
    str | None,
    typer.Option(
        metavar="X", help="Only rows with this item or label; for graphs, this text.", show_default=False
    ),
]
Output = Annotated[Format, typer.Option("--format", help="CSV and JSON have every column of the view.")]


class RuleOrder(StrEnum):
    lift = "lift"
    confidence = "confidence"
    support = "support"
    baskets_count = "count"
    leverage = "leverage"
    conviction = "conviction"
    since = "since"


class PatternOrder(StrEnum):
    support = "support"
    baskets_count = "count"
    length = "length"
    since = "since"
    last_seen = "last_seen"


def rules(
    name: JobName,
    limit: Limit = 20,
    item: Item = None,
    sort: Annotated[RuleOrder, typer.Option(help="The highest or latest comes first.")] = RuleOrder.lift,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Print a job's top rules."""
    with ready_connection(database) as connection:
        print_view(connection, "rules", name, limit, item, sort, format)


def patterns(
    name: JobName,
    limit: Limit = 20,
    item: Item = None,
    sort: Annotated[
        PatternOrder, typer.Option(help="The highest or latest comes first.")
    ] = PatternOrder.support,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Print a job's top patterns."""
    with ready_connection(database) as connection:
        print_view(connection, "patterns", name, limit, item, sort, format)


def _ranked(view: str, help: str) -> Callable[..., None]:
    def command(
        name: JobName,
        limit: Limit = 20,
        item: Item = None,
        format: Output = Format.table,
        database: Database = None,
    ) -> None:
        with ready_connection(database) as connection:
            print_view(connection, view, name, limit, item, format=format)

    command.__name__, command.__doc__ = view, help
    return command


insights = _ranked("insights", "Print the rules worth reading: beyond chance, and better than simpler ones.")
trends = _ranked("trends", "Print what has taken off, and since when.")


def recommend(
    name: JobName,
    items: Annotated[
        list[str], typer.Argument(metavar="ITEM...", help="The basket: items, or their labels.")
    ],
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="How many to suggest; 0 for all.")] = 5,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Suggest items to go with a basket."""
    with ready_connection(database) as connection:
        remark_on(connection, name)
        basket: list[str] = []
        for given in items:
            found = connection.execute(
                "SELECT item FROM sluice.items WHERE job = %s AND %s IN (item, label) ORDER BY item <> %s",
                [name, given, given],
            ).fetchone()
            basket.extend(found or ())
            if not found:
                say(f"No basket of {name} holds {given}.")
        rows = connection.execute(
            "SELECT * FROM sluice.recommend(%s, %s::text[], %s::integer)", [name, basket, limit or 2**31 - 1]
        )
        tables.show(tables.names_of(rows), rows, format)
