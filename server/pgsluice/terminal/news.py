"""What has changed among a job's findings, in sentences."""

from datetime import datetime

import psycopg

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.errors import UsageError
from pgsluice.terminal import tables
from pgsluice.terminal.streams import printable
from pgsluice.terminal.tables import Format

_SQL = database.queries("findings")


def moment_of(connection: Connection, since: str) -> datetime:
    """A date or a time, or else an interval back from now."""
    for query in ("SELECT %s::timestamptz", "SELECT pg_catalog.now() - %s::interval"):
        try:
            moment: datetime = database.value(connection, query, [since.removesuffix(" ago")])
        except psycopg.DataError:
            continue
        return moment
    raise UsageError(
        f"--since must be an interval such as '7 days', or a date such as 2027-01-31, not {since!r}"
    )


def print_news(
    connection: Connection, name: str, since: datetime, limit: int, format: Format = Format.table
) -> bool:
    """With a `limit` of 0, all of it. Returns whether there is any."""
    found = connection.execute(_SQL["headlines" if format is Format.table else "news"], [name, since])
    names, rows = tables.names_of(found), found.fetchall()
    shown = rows[: limit or None]
    if format is not Format.table:
        tables.show(names, shown, format)
    elif rows:
        more = f" (the {len(shown)} most important of {len(rows):,})" * (len(shown) < len(rows))
        print(f"News since {since:%Y-%m-%d %H:%M}{more}:")
        for (headline,) in shown:
            print(f"  {printable(headline)}")
    return bool(rows)
