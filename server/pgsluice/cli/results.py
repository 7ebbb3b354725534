"""The commands that print results: the views, and `recommend`."""

from collections.abc import Callable
from enum import StrEnum
from typing import Annotated

import typer

from pgsluice.cli.common import Database, JobName, ready_connection
from pgsluice.errors import UsageError
from pgsluice.terminal import tables
from pgsluice.terminal.results import find_items, print_view, remark_on
from pgsluice.terminal.tables import Format

Limit = Annotated[int, typer.Option(min=0, metavar="N", help="How many rows to print; 0 for all.")]
Item = Annotated[
    str | None,
    typer.Option(
        metavar="X", help="Only rows with this item or label; for graphs, this text.", show_default=False
    ),
]
Segment = Annotated[str | None, typer.Option(metavar="S", help="Those of this segment.", show_default=False)]
Output = Annotated[Format, typer.Option("--format", help="CSV and JSON have every column of the view.")]


MinLift = Annotated[float | None, typer.Option(metavar="X", help="Only rules with at least this lift.")]
MinConfidence = Annotated[
    float | None, typer.Option(min=0, max=1, metavar="X", help="Only rules with at least this confidence.")
]


class Side(StrEnum):
    antecedent = "antecedent"
    consequent = "consequent"
    left = "left"
    right = "right"


OnSide = Annotated[Side | None, typer.Option(help="The side of the rule on which --item must stand.")]


def _side(side: Side | None, item: str | None) -> str | None:
    if side and item is None:
        raise UsageError("--side needs --item")
    return side and {"left": "antecedent", "right": "consequent"}.get(side, side)


class RuleOrder(StrEnum):
    lift = "lift"
    confidence = "confidence"
    support = "support"
    baskets_count = "count"
    leverage = "leverage"
    conviction = "conviction"
    money = "value"
    since = "since"


class InsightOrder(StrEnum):
    rank = "rank"
    money = "value"


class PatternOrder(StrEnum):
    support = "support"
    baskets_count = "count"
    length = "length"
    money = "value"
    since = "since"
    last_seen = "last_seen"


def rules(
    name: JobName,
    limit: Limit = 20,
    item: Item = None,
    sort: Annotated[
        RuleOrder | None,
        typer.Option(
            help="The highest or latest comes first. Default: lift; for graphs, the most informative."
        ),
    ] = None,
    segment: Segment = None,
    side: OnSide = None,
    min_lift: MinLift = None,
    min_confidence: MinConfidence = None,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Print a job's top rules."""
    least = {"lift": min_lift, "confidence": min_confidence}
    with ready_connection(database) as connection:
        print_view(connection, "rules", name, limit, item, sort, format, _side(side, item), least, segment)


def patterns(
    name: JobName,
    limit: Limit = 20,
    item: Item = None,
    sort: Annotated[
        PatternOrder, typer.Option(help="The highest or latest comes first.")
    ] = PatternOrder.support,
    segment: Segment = None,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Print a job's top patterns."""
    with ready_connection(database) as connection:
        print_view(connection, "patterns", name, limit, item, sort, format, segment=segment)


def insights(
    name: JobName,
    limit: Limit = 20,
    item: Item = None,
    sort: Annotated[InsightOrder, typer.Option(help="The best or highest comes first.")] = InsightOrder.rank,
    side: OnSide = None,
    min_lift: MinLift = None,
    min_confidence: MinConfidence = None,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Print the rules worth reading: beyond chance, and better than every simpler rule."""
    least = {"lift": min_lift, "confidence": min_confidence}
    with ready_connection(database) as connection:
        order = None if sort is InsightOrder.rank else sort
        print_view(connection, "insights", name, limit, item, order, format, _side(side, item), least)


def differences(
    name: JobName,
    limit: Limit = 20,
    item: Item = None,
    segment: Segment = None,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Print what is more or less common in a segment than in all other baskets."""
    with ready_connection(database) as connection:
        print_view(connection, "differences", name, limit, item, format=format, segment=segment)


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


trends = _ranked("trends", "Print what has become more common and still is, and since when.")
declines = _ranked("declines", "Print what has become less common or stopped, and since when.")


def partners(
    name: JobName,
    of: Annotated[str | None, typer.Argument(metavar="[ITEM]", help="The same as --item.")] = None,
    limit: Limit = 20,
    item: Item = None,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Print an item's best partners; without an item, each item's best."""
    if of is not None and item is not None:
        raise UsageError("name one item, with or without --item")
    with ready_connection(database) as connection:
        print_view(connection, "partners", name, limit, item if of is None else of, format=format)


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
        basket = [item for given in items for item in find_items(connection, name, given)[:1]]
        rows = connection.execute(
            "SELECT * FROM sluice.recommend(%s, %s::text[], %s::integer)", [name, basket, limit or 2**31 - 1]
        )
        tables.show(tables.names_of(rows), rows, format)
