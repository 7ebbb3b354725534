"""`pgsluice news`."""

from typing import Annotated

import typer

from pgsluice.cli.common import Database, JobName, ready_connection
from pgsluice.cli.results import Limit, Output
from pgsluice.terminal.news import moment_of, print_news
from pgsluice.terminal.results import remark_on
from pgsluice.terminal.tables import Format


def news(
    name: JobName,
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="An interval back from now, or a date.")
    ] = "7 days",
    limit: Limit = 20,
    format: Output = Format.table,
    database: Database = None,
) -> None:
    """Print what has changed among the findings, the most important first."""
    with ready_connection(database) as connection:
        moment = moment_of(connection, since)
        remark_on(connection, name)
        if not print_news(connection, name, moment, limit, format) and format is Format.table:
            print(f"No news since {moment:%Y-%m-%d %H:%M}.")
