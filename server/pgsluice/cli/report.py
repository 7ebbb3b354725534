"""`pgsluice report`."""

from pathlib import Path
from typing import Annotated

import typer

from pgsluice.cli.common import Database, JobName, given_url, ready_url
from pgsluice.database import connect
from pgsluice.terminal.streams import say


def report(
    name: JobName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The page to write.", show_default=False)],
    database: Database = None,
) -> None:
    """Write a job's findings, charts and top results as one HTML page that opens offline."""
    from pgsluice.report import read, render, save

    # The check of the schemas' version is not for a role that may only read the views.
    with connect(given_url(database) or ready_url(None)) as connection:
        contents = read(connection, name)
    save(render(contents), out)
    say(f"Wrote {out}.")
