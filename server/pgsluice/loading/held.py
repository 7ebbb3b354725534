"""The files that a table holds. In a table with the file column, each row has its file's number."""

from pathlib import Path
from typing import Any, NamedTuple

import psycopg
from psycopg import sql

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.loading.sheet import FILE_COLUMN
from pgsluice.loading.table import Table

_SQL = database.queries("load")


class HeldFile(NamedTuple):
    digest: str
    """Of its content; for a workbook, with the sheet's name after a space."""
    name: str
    path: str | None
    """Where it was. None for a pipe, and once another file has been there."""
    number: int | None = None
    """None if its rows can't be told from those of other files."""

    @classmethod
    def at(cls, path: Path, digest: str) -> "HeldFile":
        return cls(digest, _storable(path.name), place_of(path))

    def is_version_of(self, other: "HeldFile") -> bool:
        """Files of one name in two folders are two files, as are two sheets of a workbook."""
        same_sheet = self.digest.partition(" ")[2] == other.digest.partition(" ")[2]
        return same_sheet and self.path is not None and self.path == other.path


def place_of(path: Path) -> str | None:
    is_pipe = path.exists() and not path.is_file()
    return None if is_pipe else _storable(str(path.resolve()))


def _storable(name: str) -> str:
    """A file's name, unlike PostgreSQL's text, may hold any bytes."""
    return name.encode(errors="backslashreplace").decode()


def forget_dropped(connection: Connection) -> None:
    """Clear the records of dropped tables, whose ids PostgreSQL may hand out again."""
    connection.execute(_SQL["forget_dropped"])


class HeldFiles:
    def __init__(self, connection: Connection, table: Table) -> None:
        self._connection, self._table = connection, table

    def all(self) -> list[HeldFile]:
        """A table that has been emptied holds none."""
        if not self._table.exists:
            return []
        if self.run("is_empty").fetchall()[0][0]:
            self.forget()
        return [HeldFile(*row) for row in self.run("files")]

    def are_numbered(self) -> bool:
        return any(column.name == FILE_COLUMN for column in self._table.columns())

    def start_numbering(self) -> None:
        if self._table.is_ours and not self.are_numbered():
            self._table.add(FILE_COLUMN, "integer")

    def record(self, file: HeldFile, rows: int, numbered: bool) -> int | None:
        """Returns the number for its rows: its own, or else the next."""
        self.move(file)
        found = self.run("record", **file._asdict(), rows=rows, numbered=numbered)
        number: int | None = found.fetchall()[0][0]
        return number

    def move(self, file: HeldFile) -> None:
        """Note where a file is now, and that no other is there."""
        self.run("move", **file._asdict())

    def remove(self, file: HeldFile) -> int:
        """Delete a numbered file's rows, and return how many there were."""
        return int(self.run("remove", **file._asdict()).fetchall()[0][0])

    def forget(self) -> None:
        self.run("forget")

    def run(self, query: str, **values: Any) -> psycopg.Cursor[tuple[Any, ...]]:
        """A query of `load.sql`. Values go in as literals, as the names in it may hold a percent sign."""
        parts = {name: v if isinstance(v, sql.Composable) else sql.Literal(v) for name, v in values.items()}
        table, file = self._table.identifier, sql.Identifier(FILE_COLUMN)
        table_id = sql.SQL("{}::regclass").format(table.as_string(self._connection))
        statement = sql.SQL(_SQL[query]).format(table=table, table_id=table_id, file=file, **parts)
        return self._connection.execute(statement)
