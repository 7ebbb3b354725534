"""The first rows of a file or a table, as columns of text, and what can be measured of them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from typing import Any

import pyarrow as pa
from psycopg import sql

from pgsluice.database import Connection
from pgsluice.errors import UsageError
from pgsluice.guessing import names
from pgsluice.loading.forms import Profile, has_few_bad_dates
from pgsluice.loading.options import MOMENTS, NUMBERS, Options
from pgsluice.loading.sheet import FILE_COLUMN, Sheet, as_written, folded, position
from pgsluice.loading.table import columns_of

MOST_ROWS = 20_000
MOST_CELLS = 400_000
LONGEST_VALUE = 2_000
_WHOLE = re.compile(r"-?[0-9]+([.,]0*)?")
_SMALL_WORDS = re.compile(
    r"\b(the|a|an|is|are|was|i|my|to|it|not|and|of|in|for|you|we|have|has|this)\b|[.?!]$"
)


@dataclass(eq=False)
class Series:
    """The values of one column, in the first rows."""

    name: str
    type: str
    """One of those of `load`, or `array` or `json`."""
    values: Sequence[str | None]

    def named(self, *patterns: re.Pattern[str]) -> bool:
        return names.says(self.name, *patterns)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(filter(None, self.values))

    @property
    def distinct(self) -> int:
        return len(self.counts)

    @cached_property
    def filled(self) -> int:
        return self.counts.total()

    @property
    def share_filled(self) -> float:
        return self.filled / len(self.values)

    @property
    def is_unique(self) -> bool:
        return self.distinct == self.filled

    @cached_property
    def is_in_runs(self) -> bool:
        """Whether equal values stand together, as the lines of an order do."""
        return sum(1 for _ in groupby(filter(None, self.values))) <= 1.1 * self.distinct < 1.1 * self.filled

    @property
    def is_moment(self) -> bool:
        return self.type in MOMENTS

    @cached_property
    def is_discrete(self) -> bool:
        """Whether its values could name things: text, or whole numbers."""
        return self.type == "text" or (self.type in NUMBERS and all(map(_WHOLE.fullmatch, self.counts)))

    @cached_property
    def is_coded(self) -> bool:
        """Whether its values look like codes rather than words."""
        return self.share(lambda text: " " not in text and any(map(str.isdigit, text))) > 0.8

    @cached_property
    def is_prose(self) -> bool:
        if self.type != "text":
            return False
        return self.share(lambda text: text.count(" ") >= 3 and _SMALL_WORDS.search(text)) > 0.5

    def share(self, test: Callable[[str], object]) -> float:
        """Of the values, those that pass."""
        return sum(count for text, count in self.counts.items() if test(text)) / (self.filled or 1)

    def pairs(self, other: "Series") -> set[tuple[str, str]]:
        return {(a, b) for a, b in zip(self.values, other.values, strict=True) if a and b}

    def determines(self, other: "Series") -> bool:
        """Whether one value here goes with one value there, but for a few slips."""
        pairs = self.pairs(other)
        return len(pairs) <= 1.1 * len({own for own, _ in pairs})


Sample = Sequence[Series]
Given = Mapping[str, Any]
"""Those of a job's options that are given."""


def find(sample: Sample, name: str) -> Series | None:
    """The column with this name, or with one that differs only in case and spacing."""
    at = position([column.name for column in sample], name)
    return None if at is None else sample[at]


def named_in(sample: Sample, given: str | None) -> list[Series]:
    """The columns that a job's option names."""
    if not given:
        return []
    whole = any(column.name == given for column in sample)
    columns = [find(sample, name) for name in ([given] if whole else map(str.strip, given.split(",")))]
    if None in columns:
        raise UsageError(f"there is no column {given}: the columns are {', '.join(c.name for c in sample)}")
    return list(filter(None, columns))


def names_in(job: Given) -> dict[str, list[str]]:
    """By option, the columns that it names."""
    roles = (option for option in job if option.endswith("_column") and job[option] != "*")
    return {option: [name.strip() for name in job[option].split(",")] for option in roles}


def taken_by(sample: Sample, job: Given, but: Collection[str] = ()) -> list[Series]:
    """The columns that the options give a role. Those that only reshaping will make are passed over."""
    found = (find(sample, name) for option, own in names_in(job).items() if option not in but for name in own)
    return list(filter(None, found))


def joined(columns: Sequence[Series]) -> Series:
    """A key of several columns."""
    if len(columns) == 1:
        return columns[0]
    rows = zip(*(column.values for column in columns), strict=True)
    values = [repr(row) if all(row) else None for row in rows]
    return Series(", ".join(column.name for column in columns), "text", values)


def of_sheet(sheet: Sheet, options: Options) -> Sample:
    width = len(sheet.headings)
    rows = list(islice((cells for _, cells in sheet.rows() if any(cells)), _most_rows(width)))
    skipped = set(map(folded, options.skip_columns))
    sample = []
    for at, name in enumerate(sheet.names):
        if folded(name) not in skipped:
            cells = (row[at].strip() for row in rows)
            values = [cell if cell and cell not in options.nulls else None for cell in cells]
            sample.append(Series(name, _nested(sheet.types.get(name)) or _type_of(values), values))
    return sample


def of_table(connection: Connection, relation: str, job: Given) -> Sample:
    """The columns that loading adds are left out, unless the job names them."""
    own = {column.name: column for column in columns_of(connection, relation)}
    beside = {name: as_written(name) for name in own if as_written(name) in own.keys() - {name}}
    named = {name for own in names_in(job).values() for name in own}
    columns = [column for name, column in own.items() if name not in {FILE_COLUMN, *beside.values()} - named]
    # A few values that are no dates are no gaps in a column of dates.
    cells = (
        sql.SQL(", ").join(
            sql.SQL("{}::text").format(sql.Identifier(n)) for n in (c.name, beside.get(c.name)) if n
        )
        for c in columns
    )
    texts = sql.SQL(", ").join(
        sql.SQL("nullif(left(btrim(coalesce({})), {}), '')").format(cell, LONGEST_VALUE) for cell in cells
    )
    # Blank rows would make every column look as if it had gaps.
    select = sql.SQL("SELECT {0} FROM {1} WHERE coalesce({0}) IS NOT NULL LIMIT {2}").format(
        texts, sql.SQL(relation), _most_rows(len(columns))
    )
    with connection.transaction():
        # A scan of a large table may else start where another has got to.
        connection.execute("SET LOCAL synchronize_seqscans = off")
        rows = connection.execute(select).fetchall()
    return [
        Series(column.name, _nested(column.type) or column.family, [row[at] for row in rows])
        for at, column in enumerate(columns)
    ]


def is_partial(sample: Sample) -> bool:
    """Whether there may be more rows."""
    return len(sample[0].values) >= _most_rows(len(sample))


def _nested(type: str | None) -> str | None:
    return None if type is None else "array" if type.endswith("[]") else "json" if "json" in type else None


def _most_rows(width: int) -> int:
    return max(200, min(MOST_ROWS, MOST_CELLS // max(width, 1)))


def _type_of(values: Sequence[str | None]) -> str:
    distinct = list(dict.fromkeys(filter(None, values)))
    if all(map(_WHOLE.fullmatch, distinct)):
        return "numeric" if distinct else "text"
    profile = Profile("row")
    profile.add(pa.array(values, pa.string()), pa.array(range(len(values))))
    if has_few_bad_dates(profile.bad_dates(), profile.counts.total()):
        profile.drop_bad_dates()
    return profile.type() or "text"
