"""Reading files once, onto disk, so that every type is known before the table is touched."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from pgsluice.errors import PgsluiceError
from pgsluice.loading.filling import Filler
from pgsluice.loading.forms import Profile, are_bad_dates
from pgsluice.loading.options import NUMBERS, Options, Say
from pgsluice.loading.reading import Reader
from pgsluice.loading.sheet import Array, Batch, Sheet, folded, positions

_CURRENCY = r"[\s\pZ]*\p{Sc}[\s\pZ]*"


@dataclass
class StagedFile:
    path: Path
    options: Options
    sheet: Sheet
    headings: dict[str, str]
    """The file's own heading for each column's name."""
    profiles: dict[str, Profile]
    """For the columns whose type the format leaves open."""
    spool: BinaryIO
    offset: int
    filler: Filler | None = None
    rows: int = 0
    beside: dict[str, str] = field(default_factory=dict)
    """For a column of dates, the one at the end of `headings` that takes its other values."""

    def batches(self) -> Iterator[Batch]:
        names = [name for name in self.headings if name not in self.beside.values()]
        spooled = self._spooled(names)
        for lines, columns in self.filler.filled(spooled, names) if self.filler else spooled:
            for at in map(names.index, self.beside):
                is_bad = are_bad_dates(columns[at])
                columns.append(pc.if_else(is_bad, columns[at], None))
                columns[at] = pc.if_else(is_bad, None, columns[at])
            yield Batch(lines, columns)

    def _spooled(self, names: list[str]) -> Iterator[Batch]:
        if self.rows:
            self.spool.seek(self.offset)
            for batch in pa.ipc.open_stream(self.spool):
                yield Batch(batch.column(0), [batch.column(name) for name in names])


def stage(
    reader: Reader,
    options: Options,
    spool: BinaryIO,
    say: Say,
    advance: Callable[[float], None],
) -> StagedFile:
    """Append a file's rows to the spool. `advance` is told the share that has been read."""
    with ExitStack() as stack:
        sheet = reader.sheet(options, say)
        # Where columns turn into items, those to skip have gone already.
        reshaped = options.one_hot or reader.holds_baskets(options)
        unwanted = set() if reshaped else set(map(folded, options.skip_columns))
        kept = {at: name for at, name in enumerate(sheet.names) if folded(name) not in unwanted}
        if not kept:
            raise PgsluiceError("--skip-column leaves no column")
        headings = {name: sheet.headings[at] for at, name in kept.items()}
        profiles = {name: Profile(sheet.unit) for name in headings if name not in sheet.types}
        staged = StagedFile(
            reader.path, options, sheet, headings, profiles, spool, spool.seek(0, os.SEEK_END)
        )
        if options.fill_down:
            names = list(headings)
            staged.filler = Filler(names[positions(names, [options.fill_down], "--fill-down")[0]], names)
        writer = None
        numbers = {folded(name) for name, type in options.types.items() if type in NUMBERS}
        unused = set(sheet.optional) & set(headings)
        for lines, columns in sheet.batches:
            values = {name: columns[at] for at, name in kept.items()}
            for name, profile in profiles.items():
                values[name] = _with_nulls(values[name], options)
                if folded(name) in numbers:
                    values[name] = pc.replace_substring_regex(values[name], _CURRENCY, "")
                profile.add(values[name], lines)
            if staged.filler:
                staged.filler.watch(values)
            batch = pa.record_batch([lines, *values.values()], names=["", *values])
            if writer is None:
                settings = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
                writer = stack.enter_context(pa.ipc.new_stream(spool, batch.schema, options=settings))
            writer.write_batch(batch)
            unused = {name for name in unused if values[name].null_count == len(lines)}
            staged.rows += len(lines)
            advance(reader.share_read())
        staged.headings = {name: headings[name] for name in headings if name not in unused}
        return staged


def _with_nulls(values: Array, options: Options) -> Array:
    present = pc.binary_length(values).cast("bool")
    if options.nulls:
        named = pc.is_in(pc.utf8_trim_whitespace(values), pa.array(options.nulls, pa.string()))
        present = pc.and_not(present, named)
    return pc.if_else(present, values, None)
