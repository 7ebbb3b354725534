"""The table that files go into: its name and its columns."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import sql

from pgsluice.database import Connection, describe, value
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.loading.options import TYPES
from pgsluice.loading.sheet import NAME_BYTES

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

COLUMNS = """
SELECT a.attname, format_type(a.atttypid, a.atttypmod), format_type(base.id, NULL),
       CASE WHEN base.id = 'numeric'::regtype AND base.modifier >= 4 THEN (base.modifier - 4) & 2047 END,
       col_description(a.attrelid, a.attnum) IS NOT DISTINCT FROM %s,
       a.atthasdef OR a.attidentity <> '', a.attgenerated <> ''
FROM pg_attribute a
JOIN pg_type t ON t.oid = a.atttypid
CROSS JOIN LATERAL (
    SELECT coalesce(nullif(t.typbasetype, 0), t.oid), greatest(t.typtypmod, a.atttypmod)
) AS base (id, modifier)
WHERE a.attrelid = %s::regclass AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attnum
"""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    family: str
    """The one of our types whose spelling it takes."""
    scale: int | None
    """The decimals that it keeps, if it rounds."""
    undecided: bool
    has_default: bool
    is_generated: bool


def columns_of(connection: Connection, relation: str) -> list[Column]:
    rows = connection.execute(COLUMNS, [UNDECIDED, relation])
    return [
        Column(name, SHORT_TYPES.get(type) or type, _family(base), *others)
        for name, type, base, *others in rows
    ]


def take_turn(connection: Connection, lock: str, holder: str) -> None:
    """Take a lock until the transaction ends. Any role could hold it, so a wait is never silent."""
    if not value(connection, "SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [lock]):
        _log.warning("Waiting for %s.", holder, extra={"action": "waiting"})
        connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [lock])


class Table:
    """A table, perhaps still to be made. Other loads of it wait until the transaction ends."""

    def __init__(self, connection: Connection, name: str) -> None:
        self._connection = connection
        self.name = name
        schema, table = self._locate()
        self.identifier = sql.Identifier(schema, table)
        self._qualified = self.identifier.as_string(connection)
        # The lock is on the name, as two loads may also race to make the table.
        take_turn(connection, f"load {self._qualified}", f"another load of {name}")
        # A look-up by to_regclass could be answered from a cache that is older than the lock.
        found = connection.execute(
            "SELECT relkind IN ('r', 'p'), c.oid IN (SELECT table_id FROM sluice_internal.loaded_table) "
            "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = %s AND relname = %s",
            [schema, table],
        ).fetchone()
        if found and not found[0]:
            raise PgsluiceError(f"{name} is not an ordinary table: give another --table")
        self.exists = found is not None
        self.is_ours = found is None or bool(found[1])
        """Whether `load` made it, and so may change its columns."""

    def columns(self) -> list[Column]:
        return columns_of(self._connection, self._qualified) if self.exists else []

    def empty(self) -> None:
        # After a TRUNCATE, readers would wait, and those with an older snapshot would see no rows at all.
        self._run("DELETE FROM {table}")

    def create(self, types: Mapping[str, str | None]) -> None:
        definitions = (_definition(name, type) for name, type in types.items())
        self._run("CREATE TABLE {table} ({columns})", columns=sql.SQL(", ").join(definitions))
        self._connection.execute(
            "INSERT INTO sluice_internal.loaded_table (table_id) VALUES (%s::regclass)", [self._qualified]
        )
        self.exists = True
        for name in (name for name, type in types.items() if type is None):
            self._comment(name, UNDECIDED)

    def add(self, name: str, type: str | None) -> None:
        self._run("ALTER TABLE {table} ADD {column}", column=_definition(name, type))
        if type is None:
            self._comment(name, UNDECIDED)

    def retype(self, types: Mapping[str, str]) -> None:
        """Change columns' types, in one rewrite of the table."""
        # Going by text works between any two types; DateStyle and TimeZone are pinned.
        change = sql.SQL("ALTER {0} TYPE {1} USING {0}::text::{1}")
        changes = (change.format(sql.Identifier(name), sql.SQL(type)) for name, type in types.items())
        try:
            self._run("ALTER TABLE {table} {changes}", changes=sql.SQL(", ").join(changes))
        except psycopg.Error as error:
            wanted = " and ".join(f"{name} to {type}" for name, type in types.items())
            detail = f": {error.diag.message_detail}" if error.diag.message_detail else ""
            raise PgsluiceError(f"can't change {wanted} in {self.name}: {describe(error)}{detail}") from None

    def decide(self, name: str) -> None:
        self._comment(name, None)

    def has_values(self, name: str) -> bool:
        query = "SELECT EXISTS (SELECT FROM {table} WHERE {column} IS NOT NULL)"
        return bool(self._ask(query, column=sql.Identifier(name)))

    def last(self, name: str) -> int:
        return int(self._ask("SELECT coalesce(max({column}), 0) FROM {table}", column=sql.Identifier(name)))

    def description(self) -> str | None:
        query = "SELECT obj_description(%s::regclass, 'pg_class')"
        return self._value(query, self._qualified) if self.exists else None

    def describe(self, description: str) -> None:
        self._run("COMMENT ON TABLE {table} IS {comment}", comment=sql.Literal(description))

    def drop(self) -> None:
        self._run("DROP TABLE {table}")

    def analyze(self) -> None:
        self._run("ANALYZE {table}")

    def _locate(self) -> tuple[str, str]:
        """The schema and name that SQL would understand, or would make the table under."""
        try:
            parts: list[str] = self._value("SELECT parse_ident(%s)", self.name)
        except (psycopg.DataError, UnicodeError):
            parts = []
        if not 1 <= len(parts) <= 2 or any(len(part.encode()) > NAME_BYTES for part in parts):
            raise UsageError(
                f"--table {self.name} is no table name: write it as in SQL, such as sales, shop.sales "
                f"""or '"My sales"', in at most {NAME_BYTES} bytes"""
            )
        if len(parts) == 1:
            schema = self._value(
                "SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
                "WHERE c.oid = to_regclass(quote_ident(%s))), current_schema())",
                parts[0],
            )
            if schema is None:
                raise PgsluiceError(f"no schema is in the search path: give --table SCHEMA.{self.name}")
            parts.insert(0, schema)
        if parts[0] in ("sluice", "sluice_internal"):
            raise UsageError(f"the schema {parts[0]} is pgsluice's own: give a --table in another")
        return parts[0], parts[1]

    def _comment(self, name: str, comment: str | None) -> None:
        query = "COMMENT ON COLUMN {table}.{column} IS {comment}"
        self._run(query, column=sql.Identifier(name), comment=sql.Literal(comment))

    def _run(self, query: str, **parts: sql.Composable) -> psycopg.Cursor[tuple[Any, ...]]:
        return self._connection.execute(sql.SQL(query).format(table=self.identifier, **parts))

    def _ask(self, query: str, **parts: sql.Composable) -> Any:
        return self._run(query, **parts).fetchall()[0][0]

    def _value(self, query: str, parameter: str) -> Any:
        return value(self._connection, query, [parameter])


def _definition(name: str, type: str | None) -> sql.Composable:
    return sql.SQL("{} {}").format(sql.Identifier(name), sql.SQL(type or "text"))


def _family(base: str) -> str:
    family = {**SHORT_TYPES, **FAMILIES}.get(base, base)
    return family if family in TYPES else "text"
