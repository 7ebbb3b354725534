"""The commands that print results: the views, and the offers."""

from typing import Annotated, Any, Literal

import typer

from pgsluice.cli.common import Command, Database, JobName, ready_connection, with_flags
from pgsluice.errors import UsageError
from pgsluice.terminal import tables
from pgsluice.terminal.results import find_items, print_view, remark_on
from pgsluice.terminal.streams import say
from pgsluice.terminal.tables import Format

Limit = Annotated[int, typer.Option(min=0, metavar="N", help="How many rows to print; 0 for all.")]
Item = Annotated[
    str | None, typer.Option(metavar="X", help="Only rows with this item or label; for graphs, this text.")
]
Output = Annotated[Format, typer.Option("--format", help="CSV and JSON have every column of the view.")]
_Segment = Annotated[str | None, typer.Option(metavar="S", help="Those of this segment.")]
_Of = Annotated[str | None, typer.Argument(metavar="[ITEM]", help="The same as --item.")]
_Offers = Annotated[int, typer.Option("--limit", "-n", min=0, help="How many to suggest; 0 for all.")]
_ALL = 2**31 - 1
_RULE_FLAGS = {
    "side": Annotated[
        Literal["antecedent", "consequent", "left", "right"] | None,
        typer.Option(help="The side of the rule on which --item must stand."),
    ],
    "min_lift": Annotated[
        float | None, typer.Option(metavar="X", help="Only rules with at least this lift.")
    ],
    "min_confidence": Annotated[
        float | None,
        typer.Option(min=0, max=1, metavar="X", help="Only rules with at least this confidence."),
    ],
}


def _sort(choices: Any, default: str) -> Any:
    return Annotated[
        choices | None, typer.Option(help=f"The best or latest comes first. Default: {default}.")
    ]


def _listing(view: str, help: str, **flags: Any) -> Command:
    """The command that prints a view. Its own flags are parameters of `print_view`, or `of`."""

    def command(
        name: JobName,
        limit: Limit = 20,
        item: Item = None,
        format: Output = Format.table,
        database: Database = None,
        **given: Any,
    ) -> None:
        if (of := given.pop("of", None)) is not None and item is not None:
            raise UsageError("name one item, with or without --item")
        with ready_connection(database) as connection:
            print_view(connection, view, name, limit, item if of is None else of, format=format, **given)

    command.__name__, command.__doc__ = view, help
    return with_flags(flags)(command)


rules = _listing(
    "rules",
    "Print a job's top rules.",
    sort=_sort(
        Literal["lift", "confidence", "support", "count", "leverage", "conviction", "value", "since"],
        "lift; for graphs, the most informative",
    ),
    segment=_Segment,
    **_RULE_FLAGS,
)
patterns = _listing(
    "patterns",
    "Print a job's top patterns.",
    sort=_sort(Literal["support", "count", "length", "value", "since", "last_seen"], "support"),
    segment=_Segment,
)
insights = _listing(
    "insights",
    "Print the rules worth reading: beyond chance, and better than every simpler rule.",
    sort=_sort(Literal["rank", "value"], "rank"),
    **_RULE_FLAGS,
)
themes = _listing("themes", "Print what a job's texts are about, the largest theme first.")
trends = _listing("trends", "Print what has become more common and still is, and since when.")
declines = _listing("declines", "Print what has become less common or stopped, and since when.")
differences = _listing(
    "differences",
    "Print what is more or less common in a segment than in all other baskets.",
    segment=_Segment,
)
bundles = _listing("bundles", "Print the sets of items that make the most by selling together.")
follow_ups = _listing("follow_ups", "Print what the customers of an item go on to buy, and how soon.")
items = _listing(
    "items",
    "Print a job's items: how often each sells, to how many customers, and whether it is on offer.",
    sort=_sort(Literal["count", "value", "customers", "repeat_share", "last_seen"], "count"),
)
partners = _listing("partners", "Print an item's best partners; without an item, each item's best.", of=_Of)
substitutes = _listing(
    "substitutes", "Print what to offer instead of an item; without an item, each item's best.", of=_Of
)


def recommend(
    name: JobName,
    basket: Annotated[
        list[str] | None, typer.Argument(metavar="[ITEM]...", help="The basket: items, or their labels.")
    ] = None,
    limit: _Offers = 5,
    among: Annotated[
        list[str] | None, typer.Option(metavar="ITEM", help="Offer only such items. Repeat it for each.")
    ] = None,
    quantity: Annotated[
        list[float] | None,
        typer.Option(
            metavar="X", help="For the fuzzy kinds: the basket's quantities. Repeat it for each item."
        ),
    ] = None,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Suggest items to go with a basket, and then best sellers."""
    if quantity and len(quantity) != len(basket or ()):
        raise UsageError("give --quantity once for each item")
    with ready_connection(database) as connection:
        remark_on(connection, name)
        known = [next(iter(find_items(connection, name, given)), None) for given in basket or ()]
        allowed = [item for given in among for item in find_items(connection, name, given)] if among else None
        rows = connection.execute(
            "SELECT * FROM sluice.recommend(%s, %s::text[], %s::integer, %s::text[], %s::float8[])",
            [name, known, limit or _ALL, allowed, quantity or None],
        )
        tables.show(tables.names_of(rows), rows, format)


def next_items(
    name: JobName,
    customer: Annotated[str, typer.Argument(help="The customer, as the job's customer_column has it.")],
    limit: _Offers = 10,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Print what a customer will most likely buy next, and when it is due."""
    with ready_connection(database) as connection, connection.transaction():
        remark_on(connection, name)
        connection.execute("SET LOCAL TimeZone = 'UTC'")
        found = connection.execute(
            "SELECT * FROM sluice.next_items(%s, %s, %s::integer)", [name, customer, limit or _ALL]
        )
        tables.show(tables.names_of(found), rows := found.fetchall(), format)
        if not any(times_bought for _, _, _, times_bought, *_ in rows):
            say(f"The customer {customer} has bought none of these before.")
