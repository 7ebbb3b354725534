"""`pgsluice explain`."""

from math import prod
from typing import TYPE_CHECKING, Annotated, Any

import typer
from psycopg.errors import InsufficientPrivilege

from pgsluice import jobs
from pgsluice.cli.common import Database, JobName, ready_connection
from pgsluice.database import Connection, describe, queries, schema
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.terminal import tables
from pgsluice.terminal.results import find_items, remark_on
from pgsluice.terminal.streams import printable, say
from pgsluice_migrations.findings import BUNDLE, FOLLOW_UP
from pgsluice_migrations.sentences import percent

if TYPE_CHECKING:
    from pgsluice.kinds.graphs.examples import Examples

_SQL = queries("explain")
_BAR = 30


def explain(
    name: JobName,
    items: Annotated[
        list[str],
        typer.Argument(metavar="ITEM...", help="Items, or their labels; for graphs, concepts or patterns."),
    ],
    period: Annotated[
        str | None,
        typer.Option(
            help="hour, day, week, month, quarter or year; or a number, for a numeric time. Default: to fit."
        ),
    ] = None,
    database: Database = None,
) -> None:
    """Show one itemset or graph pattern: its counts, its share over time, its partners, and some examples."""
    with ready_connection(database) as connection:
        kind, has_time = remark_on(connection, name)
        if kind.graph:
            if period:
                raise UsageError(
                    "--period is for the basket kinds: a graph job's periods are those of its timelines"
                )
            if schema.is_reader(connection):
                _print_published(connection, name, items)
            else:
                _explain_patterns(database, name, items, has_time)
            return
        found = [find_items(connection, name, given)[:1] for given in items]
        if not all(found):
            raise typer.Exit(1)
        asked: dict[str, object] = {"job": name, "items": list(dict.fromkeys(item for (item,) in found))}
        with connection.transaction():
            connection.execute(_SQL["settings"], asked)
            newest = _newest(connection, asked)
            _print_counts(connection, asked, None if newest is None else newest[0][0] if newest else 0)
            if has_time and newest:
                history = connection.execute(_SQL["history"], asked | {"period": period or newest[0][1]})
                _print_history(history.fetchall(), kind.noun)
            partners = connection.execute(_SQL["partners" if len(found) == 1 else "suggestions"], asked)
            print("\nWhat goes with it\n")
            tables.show(tables.names_of(partners), partners)
            if len(found) == 1 and (instead := connection.execute(_SQL["substitutes"], asked).fetchall()):
                print("\nWhat to offer instead\n")
                tables.show(["item", "label", "score"], instead)
            for type_ in (BUNDLE, FOLLOW_UP):
                if said := connection.execute(_SQL["findings"], asked | {"type": type_.name}).fetchall():
                    print(f"\n{type_.title}\n", *(printable(headline) for (headline,) in said), sep="\n")
            if newest is not None:
                print("\nThe newest baskets that hold it\n" if has_time else "\nSome baskets that hold it\n")
                tables.show(["basket", "time", "time", "size"], [row[2:] for row in newest])


def _newest(connection: Connection, asked: dict[str, object]) -> list[tuple[Any, ...]] | None:
    """None for a role that may not read the source."""
    try:
        with connection.transaction():
            return connection.execute(_SQL["newest"], asked).fetchall()
    except InsufficientPrivilege as error:
        say(f"Baskets and their history are read from the source, with your rights: {describe(error)}.")
        return None


def _print_published(connection: Connection, name: str, names: list[str]) -> None:
    rows = connection.execute(_SQL["patterns"], {"job": name, "names": names}).fetchall()
    if unknown := [given for given, pattern, *_ in rows if pattern is None]:
        raise PgsluiceError(f"{name} has no published concept or pattern {unknown[0]}")
    tables.show(["pattern", "count", "support"], [row[1:] for row in rows])
    say("The rest shows single graphs, so it is only for the schemas' owner.")


def _explain_patterns(database: str | None, name: str, names: list[str], has_time: bool) -> None:
    from pgsluice.kinds.graphs.examples import Examples
    from pgsluice.runs.cached import stored_model

    # Only a connection that is opened after those imports can send arrays.
    with ready_connection(database) as connection, connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL DateStyle = ISO")
        connection.execute(_SQL["settings"], {"job": name})
        job = jobs.named(connection, name)
        _print_examples(Examples(connection, job, stored_model(connection, job), names), has_time)


def _print_examples(found: "Examples", has_time: bool) -> None:
    members = found.members
    counts = members.counts[found.asked].tolist()
    rows = [
        (members.text(each), count, count / members.graphs)
        for each, count in zip(found.asked, counts, strict=True)
    ]
    print(printable(members.text(*found.asked)))
    _print_share(len(found.holders), members.graphs, "graph", [support for *_, support in rows])
    tables.show(["pattern", "count", "support"], rows)
    if len(found.holders):
        if has_time:
            _print_history(found.history(), "graph")
        print("\nWhat goes with it\n")
        tables.show(["pattern", "count", "confidence", "lift"], found.partners())
        print("\nThe newest examples\n" if has_time else "\nSome examples\n")
        tables.show(["graph", "time", "text"], found.examples())


def _print_counts(connection: Connection, asked: dict[str, object], count: int | None) -> None:
    rows = (found := connection.execute(_SQL["items"], asked)).fetchall()
    print(printable(", ".join(label for _, label, *_ in rows)))
    if count is not None:
        _print_share(count, rows[0][-1], "basket", [support for *_, support, _ in rows])
    tables.show(tables.names_of(found)[:-1], [row[:-1] for row in rows])


def _print_share(count: int, total: int, noun: str, supports: list[float]) -> None:
    sentence = f"In {count:,} of {total:,} {noun}s ({percent(count / total)})"
    if len(supports) > 1:
        sentence += f": {count / (total * prod(supports)):,.1f} times as often as if the items were unrelated"
    print(f"{sentence}.\n")


def _print_history(rows: list[tuple[Any, ...]], noun: str) -> None:
    top = max(support for *_, support in rows) or 1
    print("\nIts share over time\n")
    shown = [
        (
            tables.cell(start).removesuffix(" 00:00:00"),
            *row,
            f"{percent(part):>6}",
            "█" * round(_BAR * part / top),
        )
        for start, *row, part in rows
    ]
    tables.show(["from", "count", f"{noun}s", "share", ""], shown)
