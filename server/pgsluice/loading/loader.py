"""Loading files into a table, all or nothing."""

import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rich.progress import Progress

from pgsluice import database
from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError, UsageError, many
from pgsluice.loading import strays
from pgsluice.loading.copying import copy_file, last_number
from pgsluice.loading.files import File, unpack
from pgsluice.loading.held import HeldFile, HeldFiles, forget_dropped
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options, Say, flag
from pgsluice.loading.planning import fit_table, match_columns
from pgsluice.loading.reading import Reader
from pgsluice.loading.sheet import FILE_COLUMN, column_names, folded
from pgsluice.loading.staging import StagedFile, stage
from pgsluice.loading.table import Table
from pgsluice.loading.workbooks import choose_sheet

# A stricter isolation level would hide the files of the load that this one waited for.
SETTINGS = """
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL DateStyle = 'ISO, DMY';
SET LOCAL TimeZone = 'UTC';
SET LOCAL row_security = off
"""


Adviser = Callable[[Reader, Options, Say], Options]
"""Looks at a file before it is read, and returns the options to read it with."""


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
    advise: Adviser = lambda reader, options, say: options,
    by_file: bool = False,
) -> Outcome:
    """Append the files to the table, which is made if missing, in one transaction.

    With `by_file`, rows get their file's number, and a file that has changed replaces its own rows.
    """
    options = options or Options()
    progress = progress or Progress(disable=True)
    outcome = Outcome()
    forget_dropped(connection)
    with tempfile.TemporaryFile() as spool, connection.transaction():
        connection.execute(SETTINGS)
        connection.execute(database.untimed(connection))
        table = Table(connection, table_name)
        held = HeldFiles(connection, table)
        reading = _Reading(table, held, options, advise, spool, outcome)
        task = progress.add_task("Reading", total=len(paths))
        for done, path in enumerate(paths):
            with closing(_files(path, outcome)) as files:
                for file in files:
                    with _blaming(file.path):
                        reading.add(file, lambda share: progress.update(task, completed=done + share))  # noqa: B023
        if staged := reading.finish(by_file and not options.again):
            _write(connection, staged, table, held, by_file, progress, outcome)
    return outcome


def _files(path: Path, outcome: Outcome) -> Generator[File]:
    with _blaming(path):
        yield from unpack(path, outcome.about(path))


@dataclass
class _NewFile:
    staged: StagedFile
    record: HeldFile
    replaces: HeldFile | None = None


class _Reading:
    """Stages the files that are not in the table yet."""

    def __init__(
        self,
        table: Table,
        held: HeldFiles,
        options: Options,
        advise: Adviser,
        spool: BinaryIO,
        outcome: Outcome,
    ) -> None:
        self._table, self._options, self._advise = table, options, advise
        self._spool, self._outcome = spool, outcome
        self._records = held
        self._held = {} if options.replace else {file.digest: file for file in held.all()}
        self._not_given = dict(self._held)
        self._staged: list[_NewFile] = []
        self._skipped: list[HeldFile] = []
        self._known: list[Path] = []  # in the table under their own names
        # A flag has to apply to some file, and a column to skip has to be in one.
        self._formats: set[str] = set()
        self._idle = set(options.given())
        self._not_found = {folded(name): name for name in options.skip_columns}

    def add(self, file: File, advance: Callable[[float], None]) -> None:
        say = self._outcome.about(file.path)
        with Reader(file) as reader:
            options = self._advise(reader, self._options, say)
            format, holds_baskets = reader.format(options), reader.holds_baskets(options)
            is_own = format is Format.BASKETS or not holds_baskets
            self._formats.add(format if is_own else f"baskets in {format}")
            self._idle -= options.applicable(format, holds_baskets)
            digest = file.digest
            if format is Format.XLSX:
                digest += f" {choose_sheet(file.content, options.sheet)}"
            record = HeldFile.at(file.path, digest)
            self._not_given.pop(digest, None)
            if digest in self._held and not options.again:
                if (name := self._held[digest].name) == record.name:
                    self._known.append(file.path)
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
        for heading in column_names(staged.sheet.headings):
            self._not_found.pop(folded(heading), None)
        self._held[digest] = record
        self._staged.append(_NewFile(staged, record))

    def finish(self, may_replace: bool) -> list[_NewFile]:
        if self._idle:
            needs = {"keep_columns": " without --one-hot", "list_separator": " without --list-column"}
            name = min(self._idle)
            formats = " or ".join(sorted(self._formats))
            advice = needs.get(name, "") if self._formats.isdisjoint(GRAPH_FORMATS) else ""
            if formats == Format.JSON:
                advice = "; --format records reads JSON as rows and columns"
            raise UsageError(f"{flag(name)} does not apply to the format {formats}{advice}")
        if self._not_found:
            raise UsageError(f"--skip-column names {min(self._not_found.values())}, which no file has")
        if self._known:
            first, *others = self._known
            too = f"; likewise {many(len(others), 'other file')}" if others else ""
            self._outcome.about(first)(f"skipped, as it is already in {self._table.name}{too}")
        self._follow_moves()
        # A file that was given under a new name is not replaced by the one that has taken its place.
        for new in self._staged if may_replace else ():
            for old in self._not_given.values():
                if old.number is not None and old.is_version_of(new.record):
                    new.replaces = old
            if not new.replaces and any(_may_be(old, new.record) for old in self._not_given.values()):
                self._outcome.changed.append(new.staged.path)
        return self._staged

    def _follow_moves(self) -> None:
        """A copy of a file does not take its place, while the file is still there."""
        for file in self._skipped:
            old = self._held[file.digest]
            if old.path != file.path and (
                old.path is None
                or not Path(old.path).exists()
                or any(old.is_version_of(new.record) and new.record != old for new in self._staged)
            ):
                self._records.move(file)


def _may_be(old: HeldFile, new: HeldFile) -> bool:
    """Whether a file whose rows have no number may be an earlier version. Of some, only the name is known."""
    located = old._replace(path=new.path) if old.path is None and old.name == new.name else old
    return old.number is None and located.is_version_of(new)


def _write(
    connection: Connection,
    new_files: Sequence[_NewFile],
    table: Table,
    held: HeldFiles,
    by_file: bool,
    progress: Progress,
    outcome: Outcome,
) -> None:
    files = [new.staged for new in new_files]
    options = files[0].options
    outcome.files, outcome.rows = len(files), sum(file.rows for file in files)
    task = progress.add_task("Loading", total=outcome.rows)
    afresh = options.replace or not table.exists
    if options.replace and table.exists:
        held.forget()
    if table.is_ours:
        earlier_rows = 0 if afresh else held.run("rows_loaded").fetchall()[0][0]
        strays.set_apart(files, table, earlier_rows, outcome.notes.append)
    fields = match_columns(files, table, options, outcome.notes.append)
    every_field = [field for group in fields for field in group]
    fit_table(table, every_field, options, outcome.notes.append)
    if by_file:
        held.start_numbering()
    else:
        held.run("compare_by", columns=None)
    columns = {column.name: column for column in table.columns()}
    last = last_number(table, columns, every_field)
    for new, group in zip(new_files, fields, strict=True):
        file, record = new.staged, new.record
        say, advance = outcome.about(file.path), partial(progress.advance, task)
        if new.replaces:
            say(f"has changed, so it replaces the {many(held.remove(new.replaces), 'row')} that it had")
            record = record._replace(number=new.replaces.number)
        if (number := held.record(record, file.rows, FILE_COLUMN in columns)) is not None:
            outcome.numbers.append(number)
        with _blaming(file.path):
            last = copy_file(connection, table, columns, group, number, last, say, advance)
    # A job often runs next, before autovacuum has looked at the table.
    if afresh and table.is_ours:
        table.analyze()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except PgsluiceError as error:
        error.args = (f"{path}: {error}",)
        raise
