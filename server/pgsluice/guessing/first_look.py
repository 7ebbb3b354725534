"""A file's first rows as a table: its header, its words for no value, and numbers that count time."""

from dataclasses import replace
from itertools import islice

from pgsluice.guessing import lists
from pgsluice.guessing.roles import lines_in
from pgsluice.guessing.sample import Given, of_sheet
from pgsluice.guessing.wide import PADDING
from pgsluice.loading.forms import is_typed
from pgsluice.loading.grid import SAMPLE_ROWS, NoHeader, filled_rows
from pgsluice.loading.options import Options
from pgsluice.loading.reading import Reader
from pgsluice.loading.sheet import folded
from pgsluice_miners.guessing import one_hot
from pgsluice_miners.guessing.details import counted_as
from pgsluice_miners.guessing.profile import Sample, Series


def sampled(reader: Reader, options: Options, job: Given) -> tuple[Options, Sample]:
    """With the header, and the words for no value."""
    try:
        sample = of_sheet(sheet := reader.table(options), options)
        is_found = sheet.unit in ("line", "row") and not (sheet.types or options.header or options.columns)
        if is_found and len(sample) == 2 and lists.has_lost_its_first(sample[1], sheet.headings[-1]):
            raise NoHeader("its first row is no header: name its columns with --columns a,b")
    except NoHeader:
        if (found := _odd_header(reader, options, job)) is None:
            raise
        options = found
        sample = of_sheet(reader.table(options), options)
    words = {word for column in sample for word in _words_for_none(column)}
    if words:
        options = replace(options, nulls=[*options.nulls, *sorted(words)])
        sample = of_sheet(reader.table(options), options)
    return options, sample


def with_time(options: Options, time: Sample) -> Options:
    """So that a time which the file gives as a number is loaded as one."""
    given = set(map(folded, options.types))
    found = {c.name: type for c in time if (type := counted_as(c)) and folded(c.name) not in given}
    return replace(options, types={**options.types, **found})


def _words_for_none(column: Series) -> set[str]:
    found = column.counts.keys() & {*PADDING, "?"}
    others = column.counts.keys() - found
    if found and others and all(map(is_typed, others)):
        return found
    # NA is also Namibia and North America, and None is an answer.
    return set() if all(len(value) < 5 and value.isupper() for value in others) else found - {"None", "?"}


def _odd_header(reader: Reader, options: Options, job: Given) -> Options | None:
    """A one-hot table may have numbers for names, and lines may have no header at all."""
    rows = list(islice(filled_rows(reader.grid(options).rows, options), SAMPLE_ROWS))
    line, first = rows[0]
    is_padded = sum(cells[-1].strip() in ("", *PADDING) for _, cells in rows) * 2 > len(rows)
    if len({len(cells) for _, cells in rows}) > 1:
        return None
    headed = replace(options, header=line)
    could_be_names = len(set(first)) == len(first) and sum(map(one_hot.is_mark, first)) * 2 <= len(first)
    # A padded title has no name for the last column.
    if (
        could_be_names
        and first[-1].strip()
        and (options.one_hot or one_hot.is_one_hot(of_sheet(reader.table(headed), headed)))
    ):
        return headed
    if is_padded:
        return None
    bare = replace(options, columns=[f"column_{number}" for number in range(1, len(first) + 1)])
    sample = of_sheet(reader.table(bare), bare)
    if len(first) == 2 and lists.is_list(sample[1]):
        return bare
    lines = lines_in(sample, job)
    if lines and (lines[0].is_in_runs or all(map(is_typed, first))):
        return bare
    # A header has no value that its column repeats.
    repeated = sum(column.counts[cell.strip()] > 1 for column, cell in zip(sample, first, strict=True))
    return bare if len(first) > 2 and repeated * 2 > len(first) else None
