"""The files that a table holds. In a table with the file column, each row has its file's number."""

from pathlib import Path
from typing import NamedTuple

from pgsluice.loading.table import SQL, TargetTable


class LoadedFile(NamedTuple):
    digest: str
    """Of its content; for a sheet, or one of several arrays, with its name after a space."""
    name: str
    path: str | None
    """Where it was. None for a pipe, and once another file has been there."""
    number: int | None = None
    """None if its rows can't be told from those of other files."""

    @classmethod
    def at(cls, path: Path, digest: str) -> "LoadedFile":
        return cls(digest, _storable(path.name), place_of(path))

    def is_version_of(self, other: "LoadedFile") -> bool:
        """Files of one name in two folders are two files, as are two sheets of a workbook."""
        same_sheet = self.digest.partition(" ")[2] == other.digest.partition(" ")[2]
        return same_sheet and self.path is not None and self.path == other.path


def place_of(path: Path) -> str | None:
    is_pipe = path.exists() and not path.is_file()
    return None if is_pipe else _storable(str(path.resolve()))


def _storable(name: str) -> str:
    """A file's name, unlike PostgreSQL's text, may hold any bytes."""
    return name.encode(errors="backslashreplace").decode()


def files_in(table: TargetTable) -> list[LoadedFile]:
    """A table that has been emptied holds none."""
    if not table.exists:
        return []
    if table.ask("SELECT NOT EXISTS (SELECT FROM {table})"):
        table.run(SQL["forget"])
    return [LoadedFile(*row) for row in table.run(SQL["files"])]
