"""`pgsluice report`."""

from pathlib import Path
from typing import Annotated

import typer

from pgsluice.cli.common import Database, JobName, ready_connection
from pgsluice.terminal.streams import say


def report(
    name: JobName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.", show_default=False)],
    database: Database = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="Where news starts: a date, or an interval before the newest basket. Default: 7 days.",
        ),
    ] = None,
    examples: Annotated[
        bool,
        typer.Option("--examples", help="For a graph job: quote some rows of its source, with your rights."),
    ] = False,
    example_column: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Quote this column of those rows, and not the graph.")
    ] = None,
) -> None:
    """Write a job's findings, with a page for each item, as one HTML file that opens offline."""
    from pgsluice.report import read, render, save

    with ready_connection(database) as connection:
        contents = read(connection, name, examples, example_column, since)
    save(render(contents), out)
    say(f"Wrote {out}.")
