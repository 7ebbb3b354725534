"""The statements that write result rows in bulk. Never TRUNCATE: an older snapshot would see no rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pgsluice.database import Connection, wire
from pgsluice.publishing.tables import BATCH, Difference
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.core.arrays import batches

Types = Mapping[str, str]
Sent = Mapping[str, Array | Ragged]


def insert(connection: Connection, table: str, types: Types, columns: Sent, if_absent: bool = False) -> int:
    """These three return the number of rows, unless the connection is a pipeline."""
    names, values = ", ".join(types), "*"
    if table in ("pattern", "rule"):
        owner = f"SELECT job_name FROM sluice_internal.result_set WHERE id = {columns['set_id'][0]}"
        names, values = f"{names}, job_name", f"*, ({owner})"
    statement = f"INSERT INTO sluice_internal.{table} ({names}) SELECT {values} FROM {{}}"
    return _send(connection, statement + " ON CONFLICT DO NOTHING" * if_absent, types, columns)


def update(connection: Connection, table: str, types: Types, columns: Sent) -> int:
    settings = ", ".join(f"{name} = u.{name}" for name in types if name != "id")
    statement = f"UPDATE sluice_internal.{table} t SET {settings} FROM {{}} WHERE t.id = u.id"
    return _send(connection, statement, types, columns)


def delete(connection: Connection, table: str, types: Types, columns: Sent) -> int:
    matches = " AND ".join(f"t.{name} = u.{name}" for name in types)
    return _send(
        connection, f"DELETE FROM sluice_internal.{table} t USING {{}} WHERE {matches}", types, columns
    )


def assign(connection: Connection, table: str, row: str, values: Mapping[str, Any]) -> None:
    """Set columns of the one row that the condition `row` picks."""
    settings = ", ".join(f"{name} = %({name})s" for name in values)
    connection.execute(f"UPDATE sluice_internal.{table} SET {settings} WHERE {row}".encode(), values)


def write(connection: Connection, differences: Sequence[Difference]) -> None:
    """Those of one table, for any number of result sets."""
    table = differences[0].table

    def send(statement: Callable[..., int], types: Types, places: list[Array]) -> None:
        types, most = {"id": "int8", **types}, BATCH // table.width
        pieces = [
            (difference, own[first : first + most])
            for difference, own in zip(differences, places, strict=True)
            for first in range(0, len(own), most)
        ]
        for batch in batches(np.array([len(own) for _, own in pieces]), most) if pieces else ():
            parts = [difference.columns(own, types) for difference, own in pieces[batch]]
            columns = {name: _joined([part[name] for part in parts]) for name in types}
            statement(connection, table.name, types, columns)

    if len(removed := np.concatenate([each.removed for each in differences])):
        delete(connection, table.name, {"id": "int8"}, {"id": removed})
    moved = {n: type_ for n, type_ in table.in_row.items() if any(d.changed[n].any() for d in differences)}
    every = {**table.in_row, **table.fixed}
    send(
        update, moved, [np.flatnonzero(d.changed_in(*moved) & ~(d.kept & d.redescribed)) for d in differences]
    )
    send(update, every, [np.flatnonzero(d.kept & d.redescribed) for d in differences])
    send(insert, {"set_id": "int8", **every}, [d.added for d in differences])


def _joined(parts: list[Any]) -> Array | Ragged:
    return Ragged.stacked(parts) if isinstance(parts[0], Ragged) else np.concatenate(parts)


def _send(connection: Connection, statement: str, types: Types, columns: Sent) -> int:
    """`statement` has {} for the rows, which it calls `u`."""
    selected, by_row, parameters = [], {}, {}
    for name, type_ in types.items():
        if isinstance(column := columns[name], Ragged):
            # The arrays come end to end, which is many times quicker than literals. An empty one is NULL.
            selected.append(f"nullif((%({name})b)[{name}_low:{name}_high], '{{}}') AS {name}")
            parameters[name] = wire.pack(column.values, type_.removesuffix("[]"))
            by_row[f"{name}_low"] = wire.pack(column.offsets[:-1] + 1, "int4")
            by_row[f"{name}_high"] = wire.pack(column.offsets[1:], "int4")
        else:
            selected.append(f"{name}::{type_}")
            by_row[name] = wire.pack(column, type_)
    unnested = ", ".join(f"pg_catalog.unnest(%({name})b) AS {name}" for name in by_row)
    rows = f"(SELECT {', '.join(selected)} FROM (SELECT {unnested}) sent) u"
    return connection.execute(statement.format(rows).encode(), parameters | by_row).rowcount
