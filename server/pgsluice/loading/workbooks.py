"""Workbooks. Their values are written out as text, to take the same road as a CSV file's."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import cached_property, lru_cache, partial
from typing import BinaryIO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pgsluice.errors import PgsluiceError
from pgsluice.loading.files import check_zip
from pgsluice.loading.grid import Grid, Layout, Row, read_grid
from pgsluice.loading.options import Options, Say
from pgsluice.loading.sheet import Sheet


class Workbook:
    def __init__(self, content: BinaryIO) -> None:
        with _opened(content) as book:
            self._sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        # A sheet is read whole, and looked at several times.
        self._cells = lru_cache(maxsize=1)(partial(_read, content))

    @cached_property
    def tables(self) -> list[str]:
        """The names of the visible sheets that hold a table."""
        names = [sheet.name for sheet in self._sheets if sheet.visible == SheetVisibleEnum.Visible]
        widths = {name: self._cells(name).width for name in names}
        # Notes and cover pages are one column wide.
        return [n for n in names if widths[n] > 1] or [n for n in names if widths[n]] or names[:1]

    def chosen(self, options: Options) -> str:
        """The name of the one wanted sheet, or else of the only one that holds a table."""
        names, known = options.sheet or self.tables, [sheet.name for sheet in self._sheets]
        if len(names) != 1 or names[0] not in known:
            raise PgsluiceError(f"choose its sheets with --sheet: {', '.join(map(repr, known))}")
        return names[0]

    def grid(self, options: Options, pointed: set[str]) -> Grid:
        return Grid(_rows(self._cells(self.chosen(options)), options.decimal or ".", pointed), Layout("row"))

    def table(self, options: Options, say: Say) -> Sheet:
        pointed: set[str] = set()
        return replace(read_grid(self.grid(options, pointed), options, say), has_floats=True, pointed=pointed)


def _read(content: BinaryIO, name: str) -> CalamineSheet:
    with _opened(content) as book:
        return book.get_sheet_by_name(name, load_merged_cells=True)


@contextmanager
def _opened(content: BinaryIO) -> Iterator[CalamineWorkbook]:
    with suppress(zipfile.BadZipFile):  # The older format is no zip.
        check_zip(content)
    content.seek(0)
    try:
        with CalamineWorkbook.from_filelike(content) as book:
            yield book
    except CalamineError as error:
        raise PgsluiceError(f"it can't be read as a workbook ({error})") from None


def _rows(sheet: CalamineSheet, mark: str, pointed: set[str]) -> Iterator[Row]:
    if sheet.start is None:
        return
    # An order's number merged down its lines belongs to each of them, though only the first cell holds it.
    margin = sheet.start[1]
    merged: dict[int, list[int]] = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in range(top + 1, bottom + 1):
            merged[row].append(left - margin)
    grid: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    above: list[str] = []
    for row, values in enumerate(grid):
        cells = [_cell_text(value, mark) for value in values]
        pointed.update(value.strip() for value in values if isinstance(value, str) and value[-4:-3] == ".")
        for column in merged.get(row, ()):
            if 0 <= column < min(len(cells), len(above)):
                cells[column] = above[column]
        yield row + 1, cells
        above = cells


def _cell_text(cell: object, mark: str) -> str:
    if isinstance(cell, float):
        # A spreadsheet has only floats, of which it shows 15 digits: 0.1 + 0.2 is 0.3 there.
        return (
            str(int(cell)) if cell.is_integer() and abs(cell) < 2**53 else f"{cell:.15g}".replace(".", mark)
        )
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        return f"{'-' * (cell.days < 0)}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return cell.value if isinstance(cell, CellError) else str(cell)
