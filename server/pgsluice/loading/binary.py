"""Workbooks and Parquet. Their values are written out as text, to take the same road as a CSV file's."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import BinaryIO

import pyarrow as pa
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
from pgsluice.loading.sheet import Array, Batch, Sheet, batch_rows, column_names
from pgsluice.loading.values import cell_text


def choose_sheet(content: BinaryIO, wanted: str | None) -> str:
    """The name of the wanted sheet, or else of the only one that holds a table."""
    with _workbook(content) as book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if wanted is None:
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        else:
            names = [sheet.name for sheet in sheets if sheet.name == wanted]
        if len(names) > 1:
            grids = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
            # Notes and cover pages are one column wide.
            tables = [grid for grid in grids if grid.width > 1] or [grid for grid in grids if grid.width]
            names = [grid.name for grid in tables or grids[:1]]
    if len(names) != 1:
        listed = ", ".join(repr(sheet.name) for sheet in sheets)
        raise PgsluiceError(f"choose one of its sheets with --sheet: {listed}")
    return names[0]


def workbook_grid(content: BinaryIO, options: Options) -> Grid:
    name = choose_sheet(content, options.sheet)
    with _workbook(content) as book:
        grid = book.get_sheet_by_name(name, load_merged_cells=True)
    return Grid(_rows(grid, options.decimal or "."), Layout("row"))


def read_workbook(content: BinaryIO, options: Options, say: Say) -> Sheet:
    sheet = read_grid(workbook_grid(content, options), options, say)
    sheet.has_floats = True
    return sheet


@contextmanager
def _workbook(content: BinaryIO) -> Iterator[CalamineWorkbook]:
    with suppress(zipfile.BadZipFile):  # The older format is no zip.
        check_zip(content)
    content.seek(0)
    try:
        with CalamineWorkbook.from_filelike(content) as book:
            yield book
    except CalamineError as error:
        raise PgsluiceError(f"it can't be read as a workbook ({error})") from None


def _rows(sheet: CalamineSheet, mark: str) -> Iterator[Row]:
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


def read_parquet(content: BinaryIO) -> Sheet:
    import pyarrow.parquet as pq

    def batches() -> Iterator[Batch]:
        first = 1
        with _readable():
            for batch in file.iter_batches(batch_rows(len(schema)), use_threads=False):
                lines = pa.array(range(first, first + len(batch)), pa.int64())
                yield Batch(lines, [_column_text(column) for column in batch.columns])
                first += len(batch)

    with _readable():
        # In nanoseconds, Spark's far dates would wrap round.
        file = pq.ParquetFile(
            content, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit="us"
        )
        schema = file.schema_arrow
    if not schema:
        raise PgsluiceError("it is empty")
    declared = {column.name: type for column in schema if (type := _declared_type(column.type))}
    columns = zip(column_names(schema.names), schema.types, strict=True)
    types = {name: _nested_type(type) for name, type in columns if pa.types.is_nested(type)}
    return Sheet(schema.names, batches(), "row", types, declared=declared, decimal=".")


def _declared_type(type: pa.DataType) -> str | None:
    if pa.types.is_timestamp(type):
        return "timestamptz" if type.tz else "timestamp"
    return "date" if pa.types.is_date(type) else "text" if "string" in str(type) else None


def _is_list(type: pa.DataType) -> bool:
    return isinstance(type, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and not pa.types.is_map(
        type
    )


def _nested_type(type: pa.DataType) -> str:
    if not _is_list(type) or pa.types.is_nested(element := type.value_type):
        return "jsonb"
    if pa.types.is_signed_integer(element):
        return "bigint[]"
    if pa.types.is_integer(element) or pa.types.is_floating(element) or pa.types.is_decimal(element):
        return "numeric[]"
    return f"{'boolean' if pa.types.is_boolean(element) else _declared_type(element) or 'text'}[]"


def _with_times_as_text(type: pa.DataType) -> pa.DataType:
    """Python's own dates end with the year 9999, and have no nanoseconds."""
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_with_times_as_text(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(_with_times_as_text(type.key_type), _with_times_as_text(type.item_type))
    if _is_list(type):
        return pa.large_list(_with_times_as_text(type.value_type))
    return pa.string() if pa.types.is_temporal(type) else type


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise PgsluiceError(f"it can't be read as Parquet ({str(error).splitlines()[0]})") from None


def _column_text(column: Array) -> Array:
    if not pa.types.is_nested(column.type) and not isinstance(column.type, pa.BaseExtensionType):
        with suppress(pa.ArrowInvalid):  # Bytes that are no text.
            return column.cast(pa.string())
    return pa.array(map(cell_text, column.cast(_with_times_as_text(column.type)).to_pylist()), pa.string())
