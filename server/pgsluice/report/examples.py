"""Some of the graphs behind each cluster and finding, read from the source with the caller's rights."""

from collections.abc import Mapping
from typing import Any

import psycopg

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice.kinds.graphs.examples import texts_of
from pgsluice.report.packing import ColumnLists

_SQL = database.queries("report")
EACH = 3

# For each table, the columns that name the clusters to which its rows' graphs belong.
_CLUSTERS_OF = {
    "clusters": ("id", "id"),
    "insights": ("antecedent_cluster", "consequent_cluster"),
    "trends": ("cluster", "cluster"),
    "declines": ("cluster", "cluster"),
}


def add_examples(
    connection: Connection, job: Mapping[str, Any], tables: dict[str, ColumnLists], column: str | None
) -> None:
    """Add the table `examples`, and to each row that has some, their places in it."""
    keys = {
        name: _members(connection, job["job"], *(tables[name][each] for each in columns))
        for name, columns in _CLUSTERS_OF.items()
    }
    try:
        texts = texts_of(
            connection, job["job"], {key for rows in keys.values() for row in rows for key in row}, column
        )
    except psycopg.errors.InsufficientPrivilege as error:
        cause = error.diag.message_primary
        raise PgsluiceError(f"examples are read from the source with your rights: {cause}") from None
    if tables["clusters"]["id"] and not any(keys["clusters"]):
        raise PgsluiceError(f"examples are for a role that may read every row of {job['source']}")
    places = {key: place for place, key in enumerate(texts)}
    for name, rows in keys.items():
        # A row may have gone since the last run.
        tables[name]["examples"] = [[places[key] for key in row if key in places] for row in rows]
    tables["examples"] = {"key": list(texts), "text": list(texts.values())}


def _members(connection: Connection, job: str, ones: list[int], others: list[int]) -> list[list[str]]:
    asked = {"job": job, "ones": ones, "others": others, "each": EACH}
    return [keys for (keys,) in connection.execute(_SQL["members"], asked)]
