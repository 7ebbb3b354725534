"""Loading files into a table, all or nothing."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rich.progress import Progress

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError, UsageError, many
from pgsluice.loading import bad_dates
from pgsluice.loading.copying import Copier
from pgsluice.loading.files import unpack
from pgsluice.loading.loaded import LoadedFile, files_in
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options, Say, flag
from pgsluice.loading.planning import fit_table
from pgsluice.loading.reading import Reader
from pgsluice.loading.sheet import FILE_COLUMN, folded
from pgsluice.loading.staging import StagedFile, stage
from pgsluice.loading.table import SQL, TargetTable

# A stricter isolation level would hide the files of the load that this one waited for.
SETTINGS = """
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL DateStyle = 'ISO, DMY';
SET LOCAL TimeZone = 'UTC';
SET LOCAL row_security = off
"""


Adviser = Callable[[Reader, Options, Say], Sequence[Options]]
"""Looks at a file before it is read, and returns the options for each of its sheets or arrays to read."""


def each_sheet(reader: Reader, options: Options, say: Say) -> Sequence[Options]:
    return [replace(options, sheet=[name]) for name in options.sheet] or [options]


@dataclass
class Outcome:
    files: int = 0
    rows: int = 0
    notes: list[str] = field(default_factory=list)
    """What the user should know: files skipped, lines left out, columns made or changed."""
    numbers: list[int] = field(default_factory=list)
    """Those of the files that were loaded."""
    changed: list[Path] = field(default_factory=list)
    """The files that went in beside an earlier version, whose rows can't be told from others."""

    def about(self, path: Path) -> Say:
        return lambda note: self.notes.append(f"{path}: {note}")


def load(
    connection: Connection,
    paths: Sequence[Path],
    table_name: str,
    options: Options | None = None,
    progress: Progress | None = None,
    advise: Adviser = each_sheet,
    by_file: bool = False,
) -> Outcome:
    """Append the files to the table, which is made if missing, in one transaction.

    With `by_file`, rows get their file's number, and a file that has changed replaces its own rows.
    """
    connection.execute(SQL["forget_dropped"])
    bars = progress or Progress(disable=True)
    with tempfile.TemporaryFile() as spool, connection.transaction(), bars:
        connection.execute(SETTINGS)
        connection.execute(database.untimed(connection))
        one = _Load(TargetTable(connection, table_name), options or Options(), advise, spool)
        task = bars.add_task("Reading", total=len(paths))
        for done, path in enumerate(paths):
            for reader in readers(path, one.outcome.about(path)):
                with blaming(reader.path):
                    one.read(reader, lambda share: bars.update(task, completed=done + share))  # noqa: B023
        one.check_flags()
        one.write(by_file, bars)
    return one.outcome


def readers(path: Path, say: Say) -> Iterator[Reader]:
    """For the file, or for each of those in a zip."""
    with blaming(path):
        for file in unpack(path, say):
            with Reader(file) as reader:
                yield reader


class _Load:
    """Stages the files that are not in the table yet, and then writes them."""

    def __init__(self, table: TargetTable, options: Options, advise: Adviser, spool: BinaryIO) -> None:
        self._table, self._options, self._advise, self._spool = table, options, advise, spool
        self.outcome = Outcome()
        # By digest: the files that are in the table or staged, and those of the former that were not given.
        self._known = {} if options.replace else {file.digest: file for file in files_in(table)}
        self._not_given = dict(self._known)
        self._new: list[tuple[StagedFile, LoadedFile]] = []
        self._skipped: list[LoadedFile] = []
        self._unchanged: list[Path] = []  # those of the skipped that are in the table under their own names
        # A flag has to apply to some file, and a column to skip has to be in one.
        self._formats: set[str] = set()
        self._idle = set(options.given())
        self._not_found = {folded(name): name for name in options.skip_columns}

    def read(self, reader: Reader, advance: Callable[[float], None]) -> None:
        parts = self._advise(reader, self._options, self.outcome.about(reader.path))
        for options in parts:
            digest = reader.digest
            if reader.format(options) is Format.XLSX:
                digest += f" {reader.workbook.chosen(options)}"
            elif options.unwrap and len(parts) > 1:
                digest += f" {options.unwrap}"
            self._stage(reader, options, digest, advance)

    def _stage(self, reader: Reader, options: Options, digest: str, advance: Callable[[float], None]) -> None:
        say, record = self.outcome.about(reader.path), LoadedFile.at(reader.path, digest)
        format, holds_baskets = reader.format(options), reader.holds_baskets(options)
        is_own = format is Format.BASKETS or not holds_baskets
        self._formats.add(format if is_own else f"baskets in {format}")
        self._idle -= options.applicable(format, holds_baskets)
        self._not_given.pop(digest, None)
        if digest in self._known and not options.again:
            if (name := self._known[digest].name) == record.name:
                self._unchanged.append(reader.path)
            else:
                say(f"skipped, as it is already in {self._table.name} as {name}")
            self._skipped.append(record)
            self._not_found.clear()
            return
        staged = stage(reader, options, self._spool, say, advance)
        if not staged.rows and (holds_baskets or format in GRAPH_FORMATS):
            raise PgsluiceError("it is empty")
        if holds_baskets or options.one_hot:
            self._not_found.clear()
        for name in staged.sheet.names:
            self._not_found.pop(folded(name), None)
        self._known[digest] = record
        self._new.append((staged, record))

    def check_flags(self) -> None:
        if self._idle:
            needs = dict.fromkeys(("list_separator", "list_quantities"), " without --list-column")
            needs["keep_columns"] = " without --one-hot"
            name = min(self._idle)
            formats = " or ".join(sorted(self._formats))
            advice = needs.get(name, "") if self._formats.isdisjoint(GRAPH_FORMATS) else ""
            if formats == Format.JSON:
                advice = "; --format records reads JSON as rows and columns"
            raise UsageError(f"{flag(name)} does not apply to the format {formats}{advice}")
        if self._not_found:
            raise UsageError(f"--skip-column names {min(self._not_found.values())}, which no file has")

    def write(self, by_file: bool, bars: Progress) -> None:
        table, outcome, files = self._table, self.outcome, [file for file, _ in self._new]
        self._note_skipped()
        if not files:
            return
        outcome.files, outcome.rows = len({file.path for file in files}), sum(file.rows for file in files)
        advance = partial(bars.advance, bars.add_task("Loading", total=outcome.rows))
        afresh = self._options.replace or not table.exists
        if afresh and table.exists:
            table.run(SQL["forget"])
        if table.is_ours:
            bad_dates.set_apart(
                files, table, 0 if afresh else table.ask(SQL["rows_loaded"]), outcome.notes.append
            )
        fields = fit_table(table, files, outcome.notes.append)
        if not by_file:
            table.run(SQL["compare_by"], columns=None)
        elif table.is_ours and not table.numbers_files():
            table.add({FILE_COLUMN: "integer"})
        copier = Copier(table, fields, advance)
        for (file, record), own in zip(self._new, fields, strict=True):
            if by_file and not self._options.again:
                record = self._replacing(file.path, record)
            table.run(SQL["move"], **record._asdict())
            number = table.ask(
                SQL["record"], **record._asdict(), rows=file.rows, numbered=copier.numbers_files
            )
            outcome.numbers += [] if number is None else [number]
            with blaming(file.path):
                copier.copy(own, number, outcome.about(file.path))
        # A job often runs next, before autovacuum has looked at the table.
        if afresh and table.is_ours:
            table.run("ANALYZE {table}")

    def _note_skipped(self) -> None:
        if self._unchanged:
            first, *others = dict.fromkeys(self._unchanged)
            too = f"; likewise {many(len(others), 'other file')}" if others else ""
            self.outcome.about(first)(f"skipped, as it is already in {self._table.name}{too}")
        for file in self._skipped:
            old = self._known[file.digest]
            # A copy of a file does not take its place, while the file is still there.
            if old.path != file.path and (
                old.path is None
                or not Path(old.path).exists()
                or any(old.is_version_of(new) and new != old for _, new in self._new)
            ):
                self._table.run(SQL["move"], **file._asdict())

    def _replacing(self, path: Path, new: LoadedFile) -> LoadedFile:
        """Remove a file's earlier version and take its number, unless that was given under a new name."""
        for old in self._not_given.values():
            if old.number is not None and old.is_version_of(new):
                rows = many(self._table.ask(SQL["remove"], **old._asdict()), "row")
                self.outcome.about(path)(f"has changed, so it replaces the {rows} that it had")
                return new._replace(number=old.number)
        if any(_may_be(old, new) for old in self._not_given.values()):
            self.outcome.changed.append(path)
        return new


def _may_be(old: LoadedFile, new: LoadedFile) -> bool:
    """Whether a file whose rows have no number may be an earlier version. Of some, only the name is known."""
    located = old._replace(path=new.path) if old.path is None and old.name == new.name else old
    return old.number is None and located.is_version_of(new)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except PgsluiceError as error:
        error.args = (f"{path}: {error}",)
        raise
