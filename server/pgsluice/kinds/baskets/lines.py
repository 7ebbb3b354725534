"""A basket job's lines, read from its source."""

from collections.abc import Iterator

import numpy as np
from psycopg import sql

from pgsluice.capture.source import INTEGERS, LONGEST, Source, is_usable
from pgsluice.database import wire
from pgsluice.jobs import Column, Job
from pgsluice.kinds.rejections import NO_KEY, Fault, Rejection, first_fault, identities, no_text, too_long
from pgsluice_miners.baskets.lines import PARTS, Lines
from pgsluice_miners.core import Array, Strings

_SIGN = np.int64(2**63 - 1)


class TimeColumn:
    """Times travel as 64-bit integers that sort as the time column does."""

    def __init__(self, job: Job) -> None:
        self._columns = job.columns("time")
        self.type = _time_type(self._columns[0]) if self._columns else None

    def expressions(self) -> list[str]:
        """The time, if the job has one, of a line that has no fault."""
        if not self._columns:
            return []
        first, *time_of_day = self._columns
        time = first.sql
        if time_of_day:
            unit = " * interval '1 hour'" if time_of_day[0].base in INTEGERS else ""
            time = f"({time} + {time_of_day[0].sql}{unit})"
        if self.type != "timestamptz":
            return [f"{time}::{self.type}"]
        if not any(column.base in ("timestamptz", "timetz") for column in self._columns):
            return [f"{time}::timestamp AT TIME ZONE 'UTC'"]
        return [time]

    def decode(self, columns: list[Strings]) -> Array | None:
        if self.type is None:
            return None
        times = wire.values(columns[0], self.type)
        return _reordered((times + 0.0).view(np.int64)) if self.type == "float8" else times

    def published(self, times: Array) -> tuple[Array, Array]:
        """Times as a timestamp column and a number column, of which one or both are all NULL."""
        stamps, numbers = np.full(len(times), wire.NULL), np.full(len(times), np.nan)
        if self.type == "timestamptz":
            return times, numbers
        known = times != wire.NULL
        numbers[known] = _reordered(times[known]).view(np.float64) if self.type == "float8" else times[known]
        return stamps, numbers


def _time_type(column: Column) -> str:
    if column.base in ("date", "timestamp", "timestamptz"):
        return "timestamptz"
    return "int8" if column.base in INTEGERS or column.scale == 0 else "float8"


def _reordered(bits: Array) -> Array:
    """A float's bits as an integer in the float's order, or back again."""
    return np.where(bits < 0, bits ^ _SIGN, bits)


def _time_faults(column: Column, is_time_of_day: bool) -> Iterator[tuple[str, str]]:
    value = column.sql
    if _time_type(column) == "timestamptz":
        # Python, and so most clients, could not read back any other.
        yield f"{value} < '0001-01-01' OR {value} >= '10000-01-01'", "is not in the years 1 to 9999"
    elif is_time_of_day and column.base in INTEGERS:
        yield f"{value} NOT BETWEEN 0 AND 24", "is no hour from 0 to 24"
    elif column.base == "interval":
        yield f"{value} NOT BETWEEN '-1 year' AND '1 year'", "is no time of day"
    elif column.base == "numeric":
        most = 2**63 - 1 if column.scale == 0 else 1e300
        yield f"{value} <> 0 AND pg_catalog.abs({value}) NOT BETWEEN 1e-300 AND {most}", "is out of range"
        if column.scale != 0:
            why = "has too many digits to be ordered exactly: use a timestamp, a bigint, or at most 15 digits"
            yield f"{value}::float8::text::numeric <> {value}", why


def _faults(source: Source) -> Iterator[Fault]:
    """What can make a line unusable. Each test is safe to run where the earlier ones are false."""
    job = source.job
    item = f"{job.columns('item')[0].sql}::text"
    yield too_long("item_column", item)
    yield no_text(source, "item_column", item)
    yield no_text(source, "basket_column", source.key_text)
    for column in job.columns("quantity"):
        if column.base == "numeric":
            yield too_long("quantity_column", f"{column.sql}::text")
    for place, column in enumerate(job.columns("time")):
        for test, why in _time_faults(column, place > 0):
            yield Fault(test, "time_column", f"{column.sql}::text", why)


class LineSql:
    """SQL for the parts of a line. Each is NULL if it is missing, and the item also if another part is."""

    def __init__(self, source: Source) -> None:
        job, self.faults = source.job, list(_faults(source))
        text = f'{job.columns("item")[0].sql}::text COLLATE "C"'
        excluded = sql.Literal(list(job.options.exclude_items or [])).as_string()
        self.is_wanted = f"pg_catalog.btrim({text}) <> '' AND {text} <> ALL ({excluded}::text[])"

        def unless_faulty(value: str, roles: tuple[str, ...], otherwise: str = "NULL") -> str:
            usable = " AND ".join(is_usable(column) for role in roles for column in job.columns(role))
            faults = (fault for fault in self.faults if fault.option.removesuffix("_column") in roles)
            cases = "".join(f"WHEN {fault.test} THEN {otherwise} " for fault in faults)
            return f"CASE WHEN {usable} THEN {f'CASE {cases}ELSE {value} END' if cases else value} END"

        # An empty item stands for a faulty line that isn't ignored anyway. That saves reading a column.
        self.item = unless_faulty(f"nullif({text}, '')", PARTS, f"CASE WHEN {self.is_wanted} THEN '' END")
        self.quantity = self.time = None
        for column in job.columns("quantity"):
            self.quantity = f"{column.sql}::text"
            if column.base not in INTEGERS:
                self.quantity = unless_faulty(f"{column.sql}::numeric::text", ("quantity",))
        for time in TimeColumn(job).expressions():
            self.time = unless_faulty(time, ("time",))


def read_lines(source: Source, rejected: dict[str, Rejection]) -> Iterator[Lines]:
    """The lines. Once all are read, `rejected` has the baskets that a fault in one of them leaves out."""
    line, time_column, has_faults = LineSql(source), TimeColumn(source.job), False
    others = {part: text for part, text in (("quantity", line.quantity), ("time", line.time)) if text}
    for keys, names, *rest in source.read([line.item, *others.values()]):
        lacks = np.full(len(names.lengths), PARTS.index("item"), np.int8)
        for part, column in zip(others, rest, strict=True):
            lacks[column.lengths < 0] = PARTS.index(part)
        faulty = (names.lengths == 0) & (keys.lengths >= 0)
        has_faults |= faulty.any()
        quantities = rest.pop(0) if line.quantity else None
        yield Lines(
            keys, names, quantities, time_column.decode(rest), faulty if faulty.any() else None, lacks
        )
    if not has_faults:
        return
    selected = [f"sluice_internal.excerpt({source.key_text}, {LONGEST})", first_fault(line.faults)]
    for keys, shown, errors in source.read_wide(selected, 8 * LONGEST, f"{line.item} = ''"):
        found = map(Rejection, shown.texts(), errors.texts())
        for identity, rejection in zip(identities(keys), found, strict=True):
            # Of a basket's faults the least is kept, whatever the order of its rows.
            rejected[identity] = min(rejected.get(identity, rejection), rejection)
    rejected.pop(NO_KEY, None)
