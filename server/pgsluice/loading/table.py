"""The table that files go into: its name and its columns."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import sql

from pgsluice.database import Connection, describe, queries, value
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.loading.options import TYPES
from pgsluice.loading.sheet import FILE_COLUMN, NAME_BYTES

_log = logging.getLogger(__name__)

# A column with no values has to have some type, and this comment tells that nobody chose it.
UNDECIDED = "Empty so far: pgsluice load chooses its type when values come."
SHORT_TYPES = {
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
    "time without time zone": "time",
}
# How to write values for the types that `load` itself never chooses.
FAMILIES = {"smallint": "integer", "real": "numeric", "double precision": "numeric"}

SQL = queries("load")


@dataclass(frozen=True)
class TableColumn:
    name: str
    type: str
    family: str
    """The one of our types whose input it takes."""
    scale: int | None
    """The decimals that it keeps, if it rounds."""
    undecided: bool
    has_default: bool
    is_generated: bool


def columns_of(connection: Connection, relation: str) -> list[TableColumn]:
    rows = connection.execute(SQL["columns"], [UNDECIDED, relation])
    return [
        TableColumn(name, SHORT_TYPES.get(type) or type, _family(base), *others)
        for name, type, base, *others in rows
    ]


def take_turn(connection: Connection, lock: str, holder: str) -> None:
    """Take a lock until the transaction ends. Any role could hold it, so a wait is never silent."""
    if not value(connection, "SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [lock]):
        _log.warning("Waiting for %s.", holder, extra={"action": "waiting"})
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [lock])


class TargetTable:
    """A table, perhaps still to be made. Other loads of it wait until the transaction ends."""

    def __init__(self, connection: Connection, name: str) -> None:
        self.connection = connection
        self.name = name
        schema, table = self._locate()
        self.schema, self.bare_name = schema, table
        self.identifier = sql.Identifier(schema, table)
        self._qualified = self.identifier.as_string(connection)
        # The lock is on the name, as two loads may also race to make the table.
        take_turn(connection, f"load {self._qualified}", f"another load of {name}")
        # A look-up by to_regclass could be answered from a cache that is older than the lock.
        found = connection.execute(SQL["table"], [schema, table]).fetchone()
        if found and not found[0]:
            raise PgsluiceError(f"{name} is not an ordinary table: give another --table")
        self.exists = found is not None
        self.is_ours = found is None or bool(found[1])
        """Whether `load` made it, and so may change its columns."""

    def columns(self) -> list[TableColumn]:
        return columns_of(self.connection, self._qualified) if self.exists else []

    def run(self, query: str, **values: Any) -> psycopg.Cursor[tuple[Any, ...]]:
        """A query may name `{table}`, its `{table_id}` and its `{file}` column.

        Values go in as literals, as the names in it may hold a percent sign.
        """
        own = {
            "table_id": sql.SQL("{}::regclass").format(self._qualified),
            "file": sql.Identifier(FILE_COLUMN),
        }
        return self.connection.execute(sql.SQL(query).format(table=self.identifier, **own, **values))

    def ask(self, query: str, **values: Any) -> Any:
        """The one value that a query gives."""
        return self.run(query, **values).fetchall()[0][0]

    def numbers_files(self) -> bool:
        """Whether each row has its file's number."""
        return any(column.name == FILE_COLUMN for column in self.columns())

    def add(self, types: Mapping[str, str | None]) -> None:
        """Add columns, or make the table with them. A type is None where there are no values yet."""
        columns = [
            sql.SQL("{} {}").format(sql.Identifier(name), sql.SQL(type or "text"))
            for name, type in types.items()
        ]
        query, joint = (
            ("ALTER TABLE {table} ADD {columns}", ", ADD ") if self.exists else (SQL["create"], ", ")
        )
        self.run(query, columns=sql.SQL(joint).join(columns))
        self.exists = True
        for name in (name for name, type in types.items() if type is None):
            self.comment_on(name, UNDECIDED)

    def retype(self, types: Mapping[str, str]) -> None:
        """Change columns' types, in one rewrite of the table."""
        # Going by text works between any two types; DateStyle and TimeZone are pinned.
        change = sql.SQL("ALTER {0} TYPE {1} USING {0}::text::{1}")
        changes = (change.format(sql.Identifier(name), sql.SQL(type)) for name, type in types.items())
        try:
            self.run("ALTER TABLE {table} {changes}", changes=sql.SQL(", ").join(changes))
        except psycopg.Error as error:
            wanted = " and ".join(f"{name} to {type}" for name, type in types.items())
            detail = f": {error.diag.message_detail}" if error.diag.message_detail else ""
            raise PgsluiceError(f"can't change {wanted} in {self.name}: {describe(error)}{detail}") from None

    def comment_on(self, name: str, comment: str | None) -> None:
        self.run("COMMENT ON COLUMN {table}.{column} IS {text}", column=sql.Identifier(name), text=comment)

    def has_values(self, name: str) -> bool:
        query = "SELECT EXISTS (SELECT FROM {table} WHERE {column} IS NOT NULL)"
        return bool(self.ask(query, column=sql.Identifier(name)))

    def description(self) -> str | None:
        return self.ask("SELECT obj_description({table_id}, 'pg_class')") if self.exists else None

    def _locate(self) -> tuple[str, str]:
        """The schema and name that SQL would understand, or would make the table under."""
        try:
            parts: list[str] = value(self.connection, "SELECT parse_ident(%s)", [self.name])
        except (psycopg.DataError, UnicodeError):
            parts = []
        if not 1 <= len(parts) <= 2 or any(len(part.encode()) > NAME_BYTES for part in parts):
            raise UsageError(
                f"--table {self.name} is no table name: write it as in SQL, such as sales, shop.sales "
                f"""or '"My sales"', in at most {NAME_BYTES} bytes"""
            )
        if len(parts) == 1:
            if (schema := value(self.connection, SQL["schema"], parts)) is None:
                raise PgsluiceError(f"no schema is in the search path: give --table SCHEMA.{self.name}")
            parts.insert(0, schema)
        if parts[0] in ("sluice", "sluice_internal"):
            raise UsageError(f"the schema {parts[0]} is pgsluice's own: give a --table in another")
        return parts[0], parts[1]


def _family(base: str) -> str:
    family = {**SHORT_TYPES, **FAMILIES}.get(base, base)
    return family if family in TYPES else "text"
