"""Some of the graphs behind each cluster and finding, read from the source with the caller's rights."""

from collections.abc import Mapping
from typing import Any

import psycopg
from psycopg import sql

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.kinds.graphs.examples import sentence_of
from pgsluice.report.packing import Table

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
    connection: Connection, job: Mapping[str, Any], tables: dict[str, Table], column: str | None
) -> None:
    """Add the table `examples`, and to each row that has some, their places in it."""
    keys = {
        name: _members(connection, job["job"], *(tables[name][each] for each in columns))
        for name, columns in _CLUSTERS_OF.items()
    }
    texts = _texts(connection, job, {key for rows in keys.values() for row in rows for key in row}, column)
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


def _texts(
    connection: Connection, job: Mapping[str, Any], keys: set[str], column: str | None
) -> dict[str, str]:
    """From the job's public options alone, so that a reader needs no right but that to the source."""
    try:
        alias, known = connection.execute(_SQL["source"], job).fetchall()[0]
        if column and column not in known:
            raise UsageError(f"{job['source']} has no column {column!r}; its columns are {', '.join(known)}")
        named = job["basket_column"]
        parts = [sql.Identifier(name.strip()) for name in ([named] if named in known else named.split(","))]
        key = parts[0] if len(parts) == 1 else sql.SQL("ROW({})").format(sql.SQL(", ").join(parts))
        query = sql.SQL(_SQL["examples"]).format(
            key=key,
            text=sql.Identifier(column or job["graph_column"]),
            source=sql.SQL(job["source"]),
            alias=sql.Identifier(alias),
            filter=sql.SQL(job["filter"] or "true"),
        )
        # A raw cursor leaves alone any % in the filter.
        rows = psycopg.RawCursor(connection).execute(query, [list(keys)])
        return {
            key: sentence_of("text" if column else job["graph_format"], text) for key, text in rows if text
        }
    except psycopg.errors.InsufficientPrivilege as error:
        raise PgsluiceError(
            f"examples are read from the source with your rights: {error.diag.message_primary}"
        ) from None
