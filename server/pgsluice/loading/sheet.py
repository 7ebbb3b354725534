"""What every format is read into: named columns of text, in batches."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, TypeAlias

import inflection
import pyarrow as pa
import pyarrow.compute as pc

from pgsluice.errors import UsageError

Array: TypeAlias = pa.Array

# Memory follows the size of a batch, not of the file.
BATCH_CELLS = 100_000
_ROWS_AT_ONCE = 2_000
NAME_BYTES = 63
FILE_COLUMN = "sluice_file"
"""In the tables of `mine`, the number of the file that a row is from."""
SYSTEM_COLUMNS = ("tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", FILE_COLUMN)


class Batch(NamedTuple):
    lines: Array
    """Where each row is in the file, for messages."""
    columns: list[Array]

    def without(self, lines: Sequence[int]) -> "Batch":
        if not lines:
            return self
        kept = pc.invert(pc.is_in(self.lines, pa.array(lines, pa.int64())))
        return Batch(self.lines.filter(kept), [column.filter(kept) for column in self.columns])


@dataclass
class Sheet:
    headings: Sequence[str]
    batches: Iterator[Batch]
    unit: str = "line"
    """What `Batch.lines` counts."""
    types: Mapping[str, str] = field(default_factory=dict)
    """The columns whose type the format fixes. Their values go to the database as they are."""
    counter: str | None = None
    """A column that counts from 1, and is to go on from the table's last."""
    optional: Sequence[str] = ()
    """The columns that count only if they have a value."""
    declared: Mapping[str, str] = field(default_factory=dict)
    """By heading, what the file declares to be `text`, whose digits are no numbers, or a date or time."""
    decimal: str | None = None
    """The decimal mark, where the format fixes it."""
    has_floats: bool = False
    """Whether true numbers stand among its text. Their points show nothing about how the rest is written."""
    pointed: set[str] = field(default_factory=set)
    """With `has_floats`, the texts read so far that end as 1.234 does, and so are known to be no floats."""
    usual_decimal: str | None = "."
    """The mark to assume in 1.234 when no other number tells."""

    @property
    def names(self) -> list[str]:
        return column_names(self.headings)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        for batch in self.batches:
            # Most callers want only the first.
            for start in range(0, len(batch.lines), _ROWS_AT_ONCE):
                lines, *columns = (each.slice(start, _ROWS_AT_ONCE) for each in (batch.lines, *batch.columns))
                cells = (column.cast(pa.string()).fill_null("").to_pylist() for column in columns)
                yield from zip(lines.to_pylist(), map(list, zip(*cells, strict=True)), strict=True)


def batch_rows(width: int) -> int:
    return BATCH_CELLS // width + 1


def batch_of(rows: Sequence[tuple[int, Sequence[str | None]]], width: int) -> Batch:
    lines, cells = zip(*rows, strict=True)
    table = pa.array(cells, pa.list_(pa.string()))
    return Batch(pa.array(lines, pa.int64()), [pc.list_element(table, at) for at in range(width)])


def batched(rows: Iterator[tuple[int, Sequence[str | None]]], width: int, size: int = 0) -> Iterator[Batch]:
    while chunk := list(islice(rows, size or batch_rows(width))):
        yield batch_of(chunk, width)


def column_names(headings: Sequence[str]) -> list[str]:
    """Distinct names in snake case, which PostgreSQL allows for columns."""
    names: dict[str, None] = {}
    for position, heading in enumerate(headings, 1):
        # Marks are part of words in many scripts, though not to \w.
        letters = (
            letter if unicodedata.category(letter)[0] in "LMN" else " "
            for letter in unicodedata.normalize("NFC", heading)
        )
        stem = inflection.underscore("_".join("".join(letters).split())) or f"column_{position}"
        name, copy = _clipped(stem, ""), 1
        while name in names or name in SYSTEM_COLUMNS:
            copy += 1
            name = _clipped(stem, f"_{copy}")
        names[name] = None
    return list(names)


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """What stays of a name whether it is written InvoiceNo, INVOICENO or invoice_no."""
    return column_names([name])[0].replace("_", "")


def position(names: Sequence[str], name: str) -> int | None:
    """Of the column with this name, or else of one that differs only in case and spacing."""
    alike = (at for at, other in enumerate(names) if name and folded(other) == folded(name))
    return names.index(name) if name in names else next(alike, None)


def positions(names: Sequence[str], wanted: Iterable[str], flag: str) -> list[int]:
    """Of the columns that a flag names."""
    found = []
    for name in wanted:
        if (at := position(names, name)) is None:
            raise UsageError(f"{flag} names {name}, but the columns are {', '.join(names[:30])}")
        found.append(at)
    return found


def repeated(headings: Sequence[str]) -> list[list[int]]:
    """The places of each heading that comes again, also as a data frame renames it.

    >>> repeated(["Key", "Tag", "Tag", "", "", "Size", "Size.1", "v1.1", "v1.2"])
    [[1, 2], [5, 6]]
    """
    places: dict[str, list[int]] = defaultdict(list)
    for at, heading in enumerate(headings):
        stem = re.sub(r"\.[0-9]+$", "", heading)
        places[stem if stem in places else heading].append(at)
    return [own for heading, own in places.items() if heading.strip() and len(own) > 1]


def as_written(name: str) -> str:
    """The column that keeps those of this one's values that its type can't hold."""
    return _clipped(name, "_as_written")


def _clipped(stem: str, suffix: str) -> str:
    return stem.encode()[: NAME_BYTES - len(suffix)].decode(errors="ignore") + suffix
