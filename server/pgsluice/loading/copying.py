"""Sending a staged file's rows to its table."""

import re
from collections.abc import Callable, Sequence
from decimal import MAX_PREC, Context, Decimal, DecimalException

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
from psycopg import sql

from pgsluice.database import describe
from pgsluice.errors import PgsluiceError, shown
from pgsluice.loading.forms import CLOCK, ZONE, any_match, bytes_of
from pgsluice.loading.options import NUMBERS, Say
from pgsluice.loading.planning import Field
from pgsluice.loading.sheet import FILE_COLUMN, Array
from pgsluice.loading.staging import StagedFile
from pgsluice.loading.table import TableColumn, TargetTable
from pgsluice.loading.values import array_literal

ESCAPES = (("\\", "\\\\"), ("\t", "\\t"), ("\n", "\\n"), ("\r", "\\r"))
# What PostgreSQL would drop without a word.
CUT_OFF = {"date": r"[ T][0:.]*[1-9][0-9]*:|:[0:.]*[1-9]", "timestamp": f"{CLOCK}{ZONE}$"}
PAST_MICROSECONDS = r":[0-9]{2}\.[0-9]{6}0*[1-9]"


class Copier:
    """Copies the files of one load. A column that their format counts in goes on from the table's last."""

    def __init__(
        self, table: TargetTable, files: Sequence[Sequence[Field]], advance: Callable[[int], None]
    ) -> None:
        self._table, self._advance, self._last = table, advance, 0
        self._columns = {column.name: column for column in table.columns()}
        self.numbers_files = FILE_COLUMN in self._columns
        counters = [field.target for own in files for field in own if field.name == field.file.sheet.counter]
        for name in counters[:1]:
            if self._columns[name].family not in NUMBERS:
                raise PgsluiceError(f"can't go on counting in {name}, which is no number in {table.name}")
            self._last = int(
                table.ask("SELECT coalesce(max({column}), 0) FROM {table}", column=sql.Identifier(name))
            )

    def copy(self, fields: Sequence[Field], number: int | None, say: Say) -> None:
        """Copy the file of these fields, with its `number` if it has one."""
        file, start, columns = fields[0].file, self._last, [self._columns[field.target] for field in fields]
        for field, column in zip(fields, columns, strict=True):
            if field.notation:
                field.notation.check(column.family)
        targets = [column.name for column in columns] + [FILE_COLUMN] * (number is not None)
        names = sql.SQL(", ").join(map(sql.Identifier, targets))
        statement = sql.SQL("COPY {} ({}) FROM STDIN").format(self._table.identifier, names)
        clocks = {column for column in columns if column.family.startswith("time")}
        try:
            with self._table.connection.cursor().copy(statement) as copy:
                for lines, arrays in file.batches():
                    cells = []
                    for field, column, values in zip(fields, columns, arrays, strict=True):
                        if field.name == file.sheet.counter:
                            values = pc.add_checked(values, start)
                            self._last = values[-1].as_py()
                        elif field.notation:
                            values = field.notation.rewrite(values, column.family)
                            if field.type() != column.type:
                                _refuse_loss(values, lines, column, file.sheet.unit)
                        elif column.type.endswith("[]"):
                            values = pa.array([cell and array_literal(cell) for cell in values.to_pylist()])
                        if (
                            column in clocks
                            and b"." in bytes_of(values)
                            and any_match(values, PAST_MICROSECONDS)
                        ):
                            clocks.remove(column)
                            say(f"{column.name} is rounded to microseconds, which is what PostgreSQL keeps")
                        cells.append(_escaped(values.cast(pa.string())))
                    copy.write(_text_rows(cells, "" if number is None else f"\t{number}"))
                    self._advance(len(lines))
        except (psycopg.DataError, psycopg.IntegrityError) as error:
            raise PgsluiceError(_rejection(error, file)) from None


def _refuse_loss(values: Array, lines: Array, column: TableColumn, unit: str) -> None:
    long_fraction = rf"\.[0-9]{{{min(column.scale or 0, 1000)}}}[0-9]*[1-9]|[0-9][eE]-"
    if pattern := CUT_OFF.get(column.family) if column.scale is None else long_fraction:
        suspect = pc.match_substring_regex(values, pattern)
        for line, value in zip(lines.filter(suspect), values.filter(suspect).to_pylist(), strict=True):
            if column.scale is None or _is_rounded(value, column.scale):
                raise PgsluiceError(
                    f"{unit} {line} has {shown(value)}, of which {column.name} would lose a part, "
                    f"being {column.type}: the column needs a wider type"
                )


def _is_rounded(number: str, scale: int) -> bool:
    try:
        shifted = Decimal(number).scaleb(scale, Context(prec=MAX_PREC))
    except DecimalException:
        return False  # The database will say what is wrong with it.
    return shifted != shifted.to_integral_value()


def _escaped(values: Array) -> Array:
    text = bytes_of(values)
    for character, escape in ESCAPES:
        if character.encode() in text:
            values = pc.replace_substring(values, character, escape)
    return values


def _text_rows(cells: Sequence[Array], end: str) -> memoryview:
    """Rows in COPY's text format, in which it counts a row as one line whatever the values hold."""
    rows = pc.binary_join_element_wise(*cells, "\t", null_handling="replace", null_replacement="\\N")
    rows = pc.binary_join_element_wise(rows, "", end + "\n")
    return memoryview(rows.buffers()[2])[: pc.sum(pc.binary_length(rows)).as_py()].cast("B")


def _rejection(error: psycopg.Error, file: StagedFile) -> str:
    """The database's complaint, with the place in the file rather than in what was sent."""
    found = re.search(r"^COPY .*?, line (\d+)(?:, column (.*?):)?", error.diag.context or "", re.MULTILINE)
    if found is None:
        return describe(error)
    row = int(found[1]) - 1
    for lines, _ in file.batches():
        if row < len(lines):
            break
        row -= len(lines)
    column = f", column {found[2]}" if found[2] else ""
    # The database's own hint would be about DateStyle, which the user can't set here.
    is_moment = error.sqlstate in ("22007", "22008")
    advice = " (see --date-order, --null and --type)" if is_moment else ""
    return f"{file.sheet.unit} {lines[row]}{column}: {error.diag.message_primary}{advice}"
