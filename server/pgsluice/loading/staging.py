"""Reading files once, onto disk, so that every type is known before the table is touched."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from pgsluice.errors import PgsluiceError
from pgsluice.loading import binary, delimited
from pgsluice.loading.files import decoded
from pgsluice.loading.grid import Say
from pgsluice.loading.options import Format, Options
from pgsluice.loading.shapes import Profile
from pgsluice.loading.sheet import Array, Batch, Sheet, column_names, folded

BATCH_GRAPHS = 500


@dataclass
class StagedFile:
    path: Path
    digest: str
    sheet: Sheet
    headings: dict[str, str]
    """The file's own heading for each column's name."""
    profiles: dict[str, Profile]
    """For the columns whose type the format leaves open."""
    spool: BinaryIO
    offset: int
    rows: int = 0

    def batches(self) -> Iterator[Batch]:
        if self.rows:
            self.spool.seek(self.offset)
            for batch in pa.ipc.open_stream(self.spool):
                yield Batch(batch.column(0), [batch.column(name) for name in self.headings])


def stage(
    path: Path,
    digest: str,
    content: BinaryIO,
    format: Format,
    options: Options,
    spool: BinaryIO,
    say: Say,
    advance: Callable[[float], None],
) -> StagedFile:
    """Append a file's rows to the spool. `advance` is told the share that has been read."""
    with ExitStack() as stack:
        source: BinaryIO | TextIO = content
        if format is Format.XLSX:
            sheet = binary.read_workbook(content, options, say)
        elif format is Format.PARQUET:
            sheet = binary.read_parquet(content)
        else:
            # A line break within a quoted value is kept as it is.
            newline = "" if format is Format.CSV else None
            source = text = stack.enter_context(decoded(content, options.encoding, newline))
            sheet = _read_text(text, format, options, say)

        unwanted = set(map(folded, options.skip_columns))
        kept = {
            at: name for at, name in enumerate(column_names(sheet.headings)) if folded(name) not in unwanted
        }
        if not kept:
            raise PgsluiceError("--skip-column leaves no column")
        headings = {name: sheet.headings[at] for at, name in kept.items()}
        profiles = {name: Profile(sheet.unit) for name in headings if name not in sheet.types}
        staged = StagedFile(path, digest, sheet, headings, profiles, spool, spool.seek(0, os.SEEK_END))
        size = os.fstat(source.fileno()).st_size
        writer = None
        unused = set(sheet.optional) & set(headings)
        for lines, columns in sheet.batches:
            values = {name: columns[at] for at, name in kept.items()}
            for name, profile in profiles.items():
                values[name] = _with_nulls(values[name], options)
                profile.add(values[name], lines)
            batch = pa.record_batch([lines, *values.values()], names=["", *values])
            if writer is None:
                settings = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
                writer = stack.enter_context(pa.ipc.new_stream(spool, batch.schema, options=settings))
            writer.write_batch(batch)
            unused = {name for name in unused if values[name].null_count == len(lines)}
            staged.rows += len(lines)
            advance(os.lseek(source.fileno(), 0, os.SEEK_CUR) / size)
        staged.headings = {name: headings[name] for name in headings if name not in unused}
        return staged


def _read_text(text: TextIO, format: Format, options: Options, say: Say) -> Sheet:
    if format is Format.CSV:
        return delimited.read_csv(text, options, say)
    if format is Format.BASKETS:
        return delimited.read_baskets(text, options)
    return _read_graphs(text, format)


def _read_graphs(text: TextIO, format: Format) -> Sheet:
    from pgsluice.formats.files import split_graphs

    types = {"id": "bigint", "graph": "jsonb" if format is Format.JSON else "text", "text": "text"}

    def batches() -> Iterator[Batch]:
        graphs = split_graphs(format.value, text)
        first = 1
        while chunk := list(islice(graphs, BATCH_GRAPHS)):
            ids = pa.array(range(first, first + len(chunk)), pa.int64())
            columns = [ids, *(pa.array(column, pa.string()) for column in zip(*chunk, strict=True))]
            yield Batch(ids, columns)
            first += len(chunk)

    return Sheet(list(types), batches(), "graph", types, counter="id", optional=["text"])


def _with_nulls(values: Array, options: Options) -> Array:
    present = pc.binary_length(values).cast("bool")
    if options.nulls:
        named = pc.is_in(pc.utf8_trim_whitespace(values), pa.array(options.nulls, pa.string()))
        present = pc.and_not(present, named)
    return pc.if_else(present, values, None)
