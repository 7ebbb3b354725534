"""The first rows of a file, or of a table and those that it leads to; and the columns that a job names."""

from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
from psycopg import sql

from pgsluice import database
from pgsluice.database import Connection, value
from pgsluice.errors import UsageError
from pgsluice.loading.forms import Profile, has_few_bad_dates
from pgsluice.loading.notation import notations
from pgsluice.loading.options import NUMBERS, Options
from pgsluice.loading.sheet import FILE_COLUMN, Sheet, as_written, folded, position
from pgsluice.loading.table import columns_of
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.profile import WHOLE, Sample, Series, most_rows

SQL = database.queries("mine")
_MOST_STEPS = 3
# A scan of a large table may else start where another has got to, and other joins would lose the rows' order.
_IN_ORDER = (
    "SET LOCAL synchronize_seqscans = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off"
)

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


def roles_in(sample: Sample, job: Given) -> dict[str, str]:
    """The options that name only these columns. The others may name what reshaping will make."""
    unknown = {
        o for o, own in names_in(job).items() if job[o] and not all(find(sample, name) for name in own)
    }
    return {option: job[option] for option in job.keys() - unknown if option.endswith("_column")}


def taken_by(sample: Sample, job: Given, but: Collection[str] = ()) -> list[Series]:
    """The columns that the options give a role. Those that only reshaping will make are passed over."""
    found = (find(sample, name) for option, own in names_in(job).items() if option not in but for name in own)
    return list(filter(None, found))


def of_sheet(sheet: Sheet, options: Options) -> Sample:
    rows = list(islice((cells for _, cells in sheet.rows() if any(cells)), most_rows(len(sheet.headings))))
    cells, profiles = {}, {}
    for at, name in enumerate(sheet.names):
        if folded(name) not in map(folded, options.skip_columns):
            texts = (row[at].strip() for row in rows)
            cells[name] = [text if text and text not in options.nulls else None for text in texts]
            # A one-hot table has thousands of columns of plain numbers.
            if name not in sheet.types and not all(map(WHOLE.fullmatch, set(filter(None, cells[name])))):
                profiles[name] = profile = Profile(sheet.unit)
                profile.add(pa.array(cells[name], pa.string()), pa.array(range(len(rows))))
                if has_few_bad_dates(profile.bad_dates(), profile.counts.total()):
                    profile.drop_bad_dates()
    sample, written = [], notations(sheet, profiles, profiles, options)
    for name, values in cells.items():
        type = sheet.types.get(name) or ("numeric" if any(values) else "text")
        if name in profiles and (type := profiles[name].type() or "text") in NUMBERS:
            # Under a name such as `items`, 1,2 is rather a list.
            plain = written[name].rewrite(pa.array(values, pa.string()), "numeric").to_pylist()
            values = values if names.says(name, names.LIST) else plain
        sample.append(Series(name, _sort_of(type), values))
    return sample


class Source:
    """A table, with the columns of those that its foreign keys or the job's `joins` lead to."""

    def __init__(self, connection: Connection, name: str, job: Given) -> None:
        self.connection, self.name, self._joins = connection, name, job.get("joins") or None
        named = {name for own in names_in(job).values() for name in own}
        found = connection.execute(SQL["joinable"], [name, self._joins, _MOST_STEPS, list(named)]).fetchall()
        types = {
            each: {c.name: c for c in columns_of(connection, each)} for each in {row[2] for row in found}
        }
        refers_to = {holder: table for _, table, _, _, holder, _ in found}
        self.in_filters: dict[str, str] = {row[0]: row[5] for row in found}
        """Each column's name, as SQL."""
        beside = {n: as_written(n) for n in self.in_filters if as_written(n) in self.in_filters.keys() - {n}}
        # The columns that loading adds are left out, unless the job names them.
        found = [r for r in found if r[0] in named or not (r[3] == FILE_COLUMN or r[0] in beside.values())]
        own = [row[0] for row in found if row[1] is None]
        rows = self._first_rows([row[0] for row in found], own, beside)
        self.sample: Sample = [
            Series(
                name,
                _sort_of(column.type, column.family),
                [row[at] for row in rows],
                table,
                refers_to.get(name),
            )
            for at, (name, table, relation, column_name, *_) in enumerate(found)
            for column in [types[relation][column_name]]
        ]

    def select(self, query: str, names: Sequence[str], **parts: Any) -> list[tuple[Any, ...]]:
        """The query reads `{rows}`, which has these columns as `c0`, `c1` and so on."""
        joined = value(self.connection, SQL["joined_query"], [self.name, list(names), self._joins])
        rows = sql.SQL(f"({joined}) s({', '.join(f'c{at}' for at in range(len(names)))})")
        return self.connection.execute(sql.SQL(query).format(rows=rows, **parts)).fetchall()

    def _first_rows(
        self, names: list[str], own: list[str], beside: Mapping[str, str]
    ) -> list[tuple[Any, ...]]:
        needed = {name: f"c{at}::text" for at, name in enumerate(dict.fromkeys([*names, *beside.values()]))}
        # A few values that are no dates are no gaps in a column of dates.
        cells = (f"coalesce({needed[name]}, {needed[beside.get(name, name)]})" for name in names)
        texts = [f"nullif(left(btrim({cell}), 2000), '')" for cell in cells]
        # Blank rows would make every column look as if it had gaps.
        is_filled = f"coalesce({', '.join(texts[: len(own)])}) IS NOT NULL"
        query = f"SELECT {', '.join(texts)} FROM {{rows}} WHERE {is_filled} LIMIT {most_rows(len(own))}"
        with self.connection.transaction(force_rollback=True):
            self.connection.execute(_IN_ORDER)
            return self.select(query, list(needed))


def _sort_of(type: str, family: str | None = None) -> str:
    """What a `Series` has for a type of PostgreSQL's."""
    if type.endswith("[]") or "json" in type:
        return "array" if type.endswith("[]") else "json"
    return "number" if (family or type) in NUMBERS else (family or type).removesuffix("tz")
