"""What the commands share: the database that they work on."""

import os
from typing import Annotated

import typer

from pgsluice import database

URL_VARIABLE = "PGSLUICE_DATABASE_URL"

Database = Annotated[
    str | None,
    typer.Option(
        "--database",
        metavar="URL",
        help=f"PostgreSQL URL. Default: ${URL_VARIABLE}, else the embedded PostgreSQL.",
        show_default=False,
    ),
]
JobName = Annotated[str, typer.Argument(metavar="NAME", help="The job's name.", show_default=False)]


def given_url(option: str | None) -> str | None:
    """The user's own database, if one is named."""
    return option or os.environ.get(URL_VARIABLE) or None


def database_url(option: str | None) -> str:
    """The database to use. The embedded one is started if need be."""
    if url := given_url(option):
        return url
    from pgsluice import embedded

    return embedded.start()


def ready_url(option: str | None) -> str:
    """As `database_url`, with our schemas at this program's version."""
    from pgsluice.database import schema

    url = database_url(option)
    with database.connect(url) as connection:
        if given_url(option):
            schema.require_current(connection)
        elif not schema.is_current(connection):
            schema.migrate(url)
    return url


def ready_connection(option: str | None) -> database.Connection:
    return database.connect(ready_url(option))
