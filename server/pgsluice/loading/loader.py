"""Loading files into a table, all or nothing."""

import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from rich.progress import Progress

from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError, UsageError, many
from pgsluice.loading.copying import copy_file, last_number
from pgsluice.loading.files import File, unpack
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options, Say, flag
from pgsluice.loading.planning import fit_table, match_columns
from pgsluice.loading.reading import Reader
from pgsluice.loading.sheet import column_names, folded
from pgsluice.loading.staging import StagedFile, stage
from pgsluice.loading.table import Table, forget_dropped
from pgsluice.loading.workbooks import choose_sheet

# A stricter isolation level would hide the files of the load that this one waited for.
SETTINGS = """
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCAL DateStyle = 'ISO, DMY';
SET LOCAL TimeZone = 'UTC';
SET LOCAL row_security = off;
SET LOCAL idle_in_transaction_session_timeout = 0
"""


Adviser = Callable[[Reader, Options, Say], Options]
"""Looks at a file before it is read, and returns the options to read it with."""

_AGAIN = "(--again loads it once more)"


@dataclass
class Outcome:
    files: int = 0
    rows: int = 0
    notes: list[str] = field(default_factory=list)
    """What the user should know: files skipped, lines left out, columns made or changed."""
    changed: list[Path] = field(default_factory=list)
    """The files that went in beside an earlier one of the same name, which this load was not given."""

    def about(self, path: Path) -> Say:
        return lambda note: self.notes.append(f"{path}: {note}")


def load(
    connection: Connection,
    paths: Sequence[Path],
    table_name: str,
    options: Options | None = None,
    progress: Progress | None = None,
    advise: Adviser = lambda reader, options, say: options,
) -> Outcome:
    """Append the files to the table, which is made if missing, in one transaction."""
    options = options or Options()
    progress = progress or Progress(disable=True)
    outcome = Outcome()
    forget_dropped(connection)
    with tempfile.TemporaryFile() as spool, connection.transaction():
        connection.execute(SETTINGS)
        table = Table(connection, table_name)
        reading = _Reading(table, options, advise, spool, outcome)
        task = progress.add_task("Reading", total=len(paths))
        for done, path in enumerate(paths):
            with closing(_files(path, outcome)) as files:
                for file in files:
                    with _blaming(file.path):
                        reading.add(file, lambda share: progress.update(task, completed=done + share))  # noqa: B023
        if staged := reading.finish():
            _write(connection, staged, table, staged[0].options, progress, outcome)
    return outcome


def _files(path: Path, outcome: Outcome) -> Generator[File]:
    with _blaming(path):
        yield from unpack(path, outcome.about(path))


class _Reading:
    """Stages the files that are not in the table yet."""

    def __init__(
        self, table: Table, options: Options, advise: Adviser, spool: BinaryIO, outcome: Outcome
    ) -> None:
        self._table, self._options, self._advise = table, options, advise
        self._spool, self._outcome = spool, outcome
        self._held = {} if options.replace else table.held_files()
        self._not_given = dict(self._held)
        self._staged: list[StagedFile] = []
        self._known: list[Path] = []  # in the table under their own names
        # A flag has to apply to some file, and a column to skip has to be in one.
        self._formats: set[str] = set()
        self._idle = set(options.given())
        self._not_found = {folded(name): name for name in options.skip_columns}

    def add(self, file: File, advance: Callable[[float], None]) -> None:
        say, name = self._outcome.about(file.path), _storable(file.path)
        with Reader(file) as reader:
            options = self._advise(reader, self._options, say)
            format, holds_baskets = reader.format(options), reader.holds_baskets(options)
            is_own = format is Format.BASKETS or not holds_baskets
            self._formats.add(format if is_own else f"baskets in {format}")
            self._idle -= options.applicable(format, holds_baskets)
            digest = file.digest
            if format is Format.XLSX:
                digest += f" {choose_sheet(file.content, options.sheet)}"
            # Another sheet of a workbook is no change to it.
            self._not_given = {d: n for d, n in self._not_given.items() if not d.startswith(file.digest)}
            if digest in self._held and not options.again:
                if self._held[digest] == name:
                    self._known.append(file.path)
                else:
                    say(f"skipped, as it is already in {self._table.name} as {self._held[digest]} {_AGAIN}")
                self._not_found.clear()
                return
            staged = stage(reader, digest, options, self._spool, say, advance)
        if not staged.rows and (holds_baskets or format in GRAPH_FORMATS):
            raise PgsluiceError("it is empty")
        if holds_baskets or options.one_hot:
            self._not_found.clear()
        for heading in column_names(staged.sheet.headings):
            self._not_found.pop(folded(heading), None)
        self._held[digest] = name
        self._staged.append(staged)

    def finish(self) -> list[StagedFile]:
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
            self._outcome.about(first)(f"skipped, as it is already in {self._table.name} {_AGAIN}{too}")
        earlier = set(self._not_given.values())
        self._outcome.changed = [file.path for file in self._staged if _storable(file.path) in earlier]
        return self._staged


def _write(
    connection: Connection,
    files: Sequence[StagedFile],
    table: Table,
    options: Options,
    progress: Progress,
    outcome: Outcome,
) -> None:
    outcome.files, outcome.rows = len(files), sum(file.rows for file in files)
    task = progress.add_task("Loading", total=outcome.rows)
    afresh = options.replace or not table.exists
    fields = match_columns(files, table, options, outcome.notes.append)
    every_field = [field for group in fields for field in group]
    fit_table(table, every_field, options, outcome.notes.append)
    columns = {column.name: column for column in table.columns()}
    last = last_number(table, columns, every_field)
    for file, group in zip(files, fields, strict=True):
        with _blaming(file.path):
            say, advance = outcome.about(file.path), partial(progress.advance, task)
            last = copy_file(connection, table, columns, group, last, say, advance)
        table.record(file.digest, _storable(file.path), file.rows)
    # A job often runs next, before autovacuum has looked at the table.
    if afresh and table.is_ours:
        table.analyze()


def _storable(path: Path) -> str:
    """A file's name, which unlike PostgreSQL's text may hold any bytes."""
    return path.name.encode(errors="replace").decode()


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except PgsluiceError as error:
        error.args = (f"{path}: {error}",)
        raise
