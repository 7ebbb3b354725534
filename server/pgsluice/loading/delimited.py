"""Text with separators: CSV, and a basket per line."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TextIO

from pgsluice.errors import PgsluiceError, shown
from pgsluice.loading import lists, other_miners
from pgsluice.loading.files import named_format, plain_name
from pgsluice.loading.grid import SAMPLE_ROWS, Grid, Layout, Row, filled_rows, read_grid
from pgsluice.loading.options import Format, Options, Say
from pgsluice.loading.plain_lines import Lines
from pgsluice.loading.sheet import Sheet

# A comma is the likeliest to be part of a value, so it loses a tie.
SEPARATORS = "\t;|,"
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*')

# Room for a document in a cell, while a quote that never closes can't draw the whole file into memory.
csv.field_size_limit(16 << 20)


def read_csv(text: TextIO, options: Options, say: Say) -> Sheet:
    declared = SEPARATOR_LINE.fullmatch(text.readline())
    text.seek(0)
    sample = list(islice(text, (options.header or 1) - 1, (options.header or 1) + SAMPLE_ROWS))
    text.seek(0)
    separator = options.separator or (declared[1] if declared else _likeliest_separator(sample, options))
    spaced = separator == " " or _is_spaced(sample, separator)
    lines = Lines(text, separator, options)
    rows: Iterator[Row] = islice(_rows(lines, separator, options, spaced), 1 if declared else 0, None)
    grid = Grid(rows, Layout("line", separator), lines=lines if separator.isascii() and not spaced else None)
    if options.header is None and not options.columns:
        grid = other_miners.without_orange_header(grid._replace(rows=filled_rows(rows, options)), say)
    sheet = read_grid(grid, options, say)
    # Semicolons are how spreadsheets save where the comma is the decimal mark.
    sheet.usual_decimal = None if separator == ";" else "."
    return sheet


def basket_grid(text: TextIO, path: Path, options: Options) -> Grid:
    sample = list(islice(text, SAMPLE_ROWS))
    text.seek(0)
    if other_miners.is_spmf(sample) and options.separator in (None, " "):
        return Grid(other_miners.spmf_rows(text), Layout("line", " "))
    if sum(map(lists.is_bracketed, sample)) * 2 >= sum(bool(line.strip()) for line in sample) > 0:
        return _bracketed_grid(text, sample[0], options)
    declared = SEPARATOR_LINE.fullmatch("".join(sample[:1]))
    is_oranges = plain_name(path).suffix == ".basket"
    separator = options.separator or (declared[1] if declared else None)
    if separator is None and (is_oranges or named_format(path) is Format.CSV):
        separator = basket_separator(sample) or ("," if is_oranges else None)
    elif separator is None:
        _refuse_other_separators(sample)
    if separator is None or separator == " ":
        return Grid(((line, content.split()) for line, content in enumerate(text, 1)), Layout("line", " "))
    rows = islice(_rows(text, separator, options, spaced=True), 1 if declared else 0, None)
    return Grid(
        other_miners.without_orange_quantities(rows) if is_oranges else rows, Layout("line", separator)
    )


def _bracketed_grid(text: TextIO, first: str, options: Options) -> Grid:
    """A list on each line, perhaps under a name."""
    is_named = bool(first.strip()) and not lists.is_bracketed(first) and options.header is None

    def rows() -> Iterator[Row]:
        for line, content in islice(enumerate(text, 1), is_named, None):
            is_data = line > (options.header or 0) and line not in options.skip_lines and content.strip()
            if is_data and not lists.is_bracketed(content):
                raise PgsluiceError(
                    f"line {line} has {shown(content.strip())}, where other lines have a list in brackets: "
                    f"mend it, or leave it out with --skip-line {line}"
                )
            yield line, [content]

    return Grid(rows(), Layout("line"), [first.strip()] * is_named)


def basket_separator(sample: list[str]) -> str | None:
    """The one that the most lines hold: outside quotes, or else inside."""
    bare = re.sub('"[^"]*"', "x", "".join(sample)).splitlines()
    return lists.likeliest_separator(bare, SEPARATORS) or lists.likeliest_separator(sample, SEPARATORS)


def _refuse_other_separators(sample: list[str]) -> None:
    for separator in ",;|":
        found = [(line, content) for line, content in enumerate(sample, 1) if separator in content]
        if len(found) * 3 > len(sample):
            line, content = found[0]
            raise PgsluiceError(
                f"line {line} has {shown(content.strip())}: give --separator '{separator}' to split there, "
                "or --separator ' ' to split at spaces"
            )


def _rows(lines: Iterable[str], separator: str, options: Options, spaced: bool) -> Iterator[Row]:
    # Without `strict`, a stray quote would silently swallow the lines after it.
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if options.no_quotes else csv.QUOTE_MINIMAL,
        skipinitialspace=spaced,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = (lines.taken if isinstance(lines, Lines) else reader.line_num) + 1
    except csv.Error as error:
        raise PgsluiceError(
            f"line {start} has a quote that doesn't close where its field ends ({error}): "
            "mend it, or if quotes are ordinary characters in this file, give --no-quotes"
        ) from None


def _likeliest_separator(sample: list[str], options: Options) -> str:
    """The one that splits the most lines into equally many fields."""

    def agreeing(separator: str) -> int:
        widths: Counter[int] = Counter()
        # A wrong separator misplaces the quotes, and the sample may end inside one.
        with suppress(PgsluiceError):
            for _, cells in _rows(sample, separator, options, spaced=True):
                widths[len(cells)] += len(cells) > 1
        return max(widths.values(), default=0)

    best = max(SEPARATORS, key=agreeing)
    return best if agreeing(best) else ","


def _is_spaced(sample: list[str], separator: str) -> bool:
    """Whether the file puts a space after its separators. Otherwise such a space is part of a value."""
    # Quoted text may hold separators of its own, and some writers put no space before a quote.
    bare = re.sub('"[^"]*"', '"', "".join(sample))
    return f"{separator} " in bare and not re.search(re.escape(separator) + r'[^ "\r\n]', bare)
