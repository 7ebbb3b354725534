"""One file, read in the format and shape that the options name."""

import os
from contextlib import ExitStack
from functools import cached_property
from typing import IO, Any, TextIO

from pgsluice.errors import PgsluiceError
from pgsluice.formats.files import split_graphs
from pgsluice.loading import baskets, delimited, other_miners, parquet, records, reshaping, workbooks
from pgsluice.loading.files import File, decoded, format_of, named_format, plain_name
from pgsluice.loading.grid import Grid, Layout, minding_units
from pgsluice.loading.options import GRAPH_FORMATS, Format, Options, Say
from pgsluice.loading.sheet import Batch, Sheet, batched

BATCH_GRAPHS = 500
_WORKBOOKS = (b"PK", b"\xd0\xcf")


def quietly(note: str) -> None:
    """Say nothing, of a reading that is only a first look."""


class Reader(ExitStack):
    """Each reading starts afresh, and ends the one before."""

    def __init__(self, file: File) -> None:
        super().__init__()
        self.path, self._content, self.digest = file
        self.first_bytes = file.content.read(10_000)
        self._stream: IO[Any] = file.content
        self._texts: dict[tuple[str, str | None], TextIO] = {}
        self._fields: dict[str | None, dict[str, bool]] = {}

    def format(self, options: Options) -> Format:
        format = format_of(self.path, options.format)
        # Many programs name text or a web page as a workbook, since a spreadsheet opens it all the same.
        may_be_text = options.format is Format.CSV or plain_name(self.path).suffix == ".xls"
        if format is not Format.XLSX or not may_be_text or self.first_bytes.startswith(_WORKBOOKS):
            return format
        if self.first_bytes.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<"):
            raise PgsluiceError(
                "it is an HTML or XML page, not a workbook: open it, and save it as .xlsx or CSV"
            )
        return Format.CSV

    @cached_property
    def workbook(self) -> workbooks.Workbook:
        return workbooks.Workbook(self._content)

    def holds_baskets(self, options: Options) -> bool:
        return (options.format or named_format(self.path)) is Format.BASKETS

    def share_read(self) -> float:
        descriptor = self._stream.fileno()
        return os.lseek(descriptor, 0, os.SEEK_CUR) / (os.fstat(descriptor).st_size or 1)

    def text(self, options: Options, newline: str | None = None) -> TextIO:
        key = options.encoding, newline
        if key not in self._texts:
            self._content.seek(0)
            self._texts[key] = self.enter_context(decoded(self._content, *key))
        self._stream = text = self._texts[key]
        text.seek(0)
        return text

    def sheet(self, options: Options, say: Say) -> Sheet:
        """The rows as they go into the table."""
        if self.holds_baskets(options):
            return baskets.read_baskets(self.grid(options), options)
        if options.one_hot:
            return reshaping.from_one_hot(self.table(options, say), options, say)
        if options.list_column:
            fields = reshaping.list_fields(self.table(options), options)
            return reshaping.from_lists(self.table(options, say), fields, options)
        sheet = self.table(options, say)
        return reshaping.numbered(sheet) if options.number_rows else sheet

    def table(self, options: Options, say: Say = quietly) -> Sheet:
        """The file's own rows and columns."""
        format = self.format(options)
        if format is Format.XLSX:
            return self.workbook.table(options, say)
        if format is Format.PARQUET:
            return minding_units(parquet.read_parquet(self._content), options)
        if format in GRAPH_FORMATS:
            return _read_graphs(self.text(options), format, say)
        if format is Format.ARFF:
            return other_miners.read_arff(self.text(options))
        if format is Format.RECORDS:
            if options.unwrap not in self._fields:
                self._fields[options.unwrap] = records.fields_of(self.text(options), options.unwrap)
            return records.read_objects(self.text(options), options.unwrap, self._fields[options.unwrap])
        # A line break within a quoted value is kept as it is.
        return delimited.read_csv(self.text(options, newline=""), options, say)

    def grid(self, options: Options) -> Grid:
        """Rows of any length, in which no header has been looked for."""
        format = self.format(options)
        if format in (Format.CSV, Format.BASKETS):
            return delimited.basket_grid(self.text(options, newline=""), self.path, options)
        if format is Format.XLSX:
            return self.workbook.grid(options, set())
        if format is Format.RECORDS and self.holds_arrays(options):
            return records.array_grid(self.text(options), options.unwrap)
        sheet = self.table(options)
        return Grid(sheet.rows(), Layout(sheet.unit), sheet.headings)

    def holds_arrays(self, options: Options) -> bool:
        """Whether the records of a JSON file are arrays."""
        return isinstance(next(records.records(self.text(options), options.unwrap), None), list)


def _read_graphs(text: TextIO, format: Format, say: Say) -> Sheet:
    types = {"id": "bigint", "graph": "jsonb" if format is Format.JSON else "text", "text": "text"}
    graphs = batched(enumerate(split_graphs(format.value, text, say), 1), 2, BATCH_GRAPHS)
    batches = (Batch(ids, [ids, *columns]) for ids, columns in graphs)
    return Sheet(list(types), batches, "graph", types, counter="id", optional=["text"])
