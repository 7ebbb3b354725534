"""Stretches of a CSV file in which each line is plainly one row. Arrow reads those five times faster.

It can't read the rest: it counts no lines, and passes a stray quote, which would swallow the rows after it.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from pgsluice.loading.options import Options
from pgsluice.loading.sheet import Batch

STRETCH = 2 << 20  # characters


class Lines:
    """A file's lines, to be taken one by one or by the stretch."""

    def __init__(self, text: TextIO, separator: str, options: Options) -> None:
        self._text, self._separator, self._options = text, separator, options
        self._waiting: deque[str] = deque()
        self.taken = 0

    def __iter__(self) -> Iterator[str]:
        while line := self._waiting.popleft() if self._waiting else self._text.readline():
            self.taken += 1
            yield line

    def plain_after(self, line: int, width: int, header: Sequence[str]) -> Batch | None:
        """The next stretch, if no line past this one has been taken and each is a row of data."""
        if line != self.taken or len(self._waiting) > 1:
            return None
        self._waiting.extend(self._text.readlines(STRETCH))
        numbers = range(line + 1, line + len(self._waiting))
        if not numbers or any(skipped in numbers for skipped in self._options.skip_lines):
            return None
        if (table := self._parsed(width)) is None:
            return None
        # A blank row or a copy of the header shows in its first cell.
        odd = pa.array(["", *(cell.strip() for cell in header[:1])])
        if pc.is_in(pc.utf8_trim_whitespace(table[0]), odd).combine_chunks().true_count:
            return None
        # The last line stays, as it may be the file's, with its totals.
        self._waiting, self.taken = deque([self._waiting[-1]]), numbers[-1]
        columns = [column.combine_chunks()[:-1] for column in table.columns]
        return Batch(pa.array(np.arange(numbers.start, numbers.stop)), columns)

    def _parsed(self, width: int) -> pa.Table | None:
        mark, has_quotes = re.escape(self._separator), not self._options.no_quotes
        field = rf'''(?:"(?:[^"]|"")*"|[^"{mark}][^{mark}]*|)'''
        quoted = pa.array([line for line in self._waiting if '"' in line and has_quotes], pa.string())
        # Arrow would drop a byte-order mark, with which a file that was joined on may begin.
        if self._waiting[0].startswith("\ufeff") or (
            pc.match_substring_regex(quoted, rf"^{field}(?:{mark}{field})*[\r\n]*$").false_count
        ):
            return None
        content, names = "".join(self._waiting).encode(), list(map(str, range(width)))
        try:
            return csv.read_csv(
                pa.py_buffer(content),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 1),
                csv.ParseOptions(
                    delimiter=self._separator, quote_char=has_quotes and '"', ignore_empty_lines=False
                ),
                csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:  # A row has other fields than the header.
            return None
