"""How far back a report's news goes.

Events are stamped with when the job noticed them, and a first run has none. So the news has two starts: one
on the clock, for events, and one in the data, for the onsets of trends and declines.
"""

from collections.abc import Mapping
from datetime import datetime
from math import isfinite
from typing import Any

import psycopg

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.errors import UsageError

_SQL = database.queries("report")
_WEEK = "7 days"
# A numeric time has no weeks. Its news is that of about this share of its span.
_NEWEST = 1 / 20


def starts(
    connection: Connection, job: Mapping[str, Any], since: str | None
) -> tuple[datetime, float | None]:
    """The second is a moment as the page has them, or None for a job without a time."""
    is_numeric = job["newest"] is not None and not job["dated"]
    number = _number(since) if is_numeric and since else None
    noticed, began = _starts(connection, job["job"], since if since and number is None else _WEEK)
    if not is_numeric:
        return noticed, began if job["dated"] else None
    if number is None:
        number = job["newest"] - float(f"{_NEWEST * (job['newest'] - job['oldest']):.1g}")
    return noticed, number


def _number(text: str) -> float | None:
    try:
        return float(text) if isfinite(float(text)) else None
    except ValueError:
        return None


def _starts(connection: Connection, job: str, since: str) -> tuple[datetime, float | None]:
    for query in ("since_date", "since_interval"):
        try:
            with connection.transaction():
                asked = {"job": job, "since": since.removesuffix(" ago")}
                noticed, began = connection.execute(_SQL[query], asked).fetchall()[0]
        except psycopg.DataError:
            continue
        return noticed, began
    raise UsageError(
        f"--since must be an interval such as '7 days', or a date such as 2027-01-31, not {since!r}"
    )
