"""A basket job's lines, read from its source."""

from collections.abc import Generator, Iterator
from functools import partial

import numpy as np

from pgsluice.capture.lookups import lookups_of
from pgsluice.capture.source import INTEGERS, LONGEST, Source, is_no_text, is_usable, literal
from pgsluice.database import Connection, wire
from pgsluice.jobs import Column, Job
from pgsluice.kinds.attributes import Attributes, member
from pgsluice.kinds.rejections import NO_KEY, Fault, Rejection, first_fault, identities, no_text, too_long
from pgsluice.kinds.times import TimeColumn
from pgsluice_miners.baskets.lines import PARTS, Lines
from pgsluice_miners.baskets.values import LARGEST
from pgsluice_miners.incremental.looked_up import LookUp
from pgsluice_miners.options.shape import NO_ITEM, Shape


def shape_of(job: Job) -> Shape:
    columns = job.columns("category"), job.columns("attribute"), Attributes(job).numbers
    categories, attributes, numbers = (tuple(column.name for column in each) for each in columns)
    has_items, *others = (
        bool(job.columns(role)) for role in ("item", "value", "segment", "label", "customer", "available")
    )
    return Shape(has_items, categories, attributes, numbers, *others)


def _value(job: Job) -> str:
    columns = job.columns("value")
    product = " * ".join(f"{column.sql}::numeric" for column in columns)
    return f"CASE WHEN {' AND '.join(map(is_usable, columns))} THEN {product} END"


def _label(connection: Connection, column: Column) -> str:
    """A label that can't be used is blank: it costs no basket."""
    text = f"{column.sql}::text"
    return f"CASE WHEN NOT {is_no_text(connection, text)} THEN pg_catalog.left({text}, {LONGEST}) END"


def _carried(source: Source, role: str) -> list[str]:
    """SQL for the text that a line carries for a role, if the job has it: its own, or a key to look up."""
    if lookup := source.lookups.get(role):
        return [f"CASE WHEN NOT {is_no_text(source.connection, key := f'r.{lookup.name}')} THEN {key} END"]
    return [_TEXTS[role](source.connection, column) for column in source.job.columns(role)]


def look_up(connection: Connection, job: Job, role: str) -> LookUp | None:
    """What finds the texts for those keys, if lines carry keys."""
    if lookup := lookups_of(job).get(role):
        return partial(lookup.read, connection, _TEXTS[role](connection, *job.columns(role)))
    return None


def _state(_: Connection, column: Column) -> str:
    """Whether the line's item is available. NULL says nothing, and nor does NaN."""
    says = column.sql if column.base == "bool" else f"nullif({column.sql}::numeric, 'NaN') > 0"
    return f"({says})::text"


_TEXTS = {"label": _label, "available": _state}


def _faults(source: Source, attributes: Attributes) -> Iterator[Fault]:
    """What can make a line unusable. Each test is safe to run where the earlier ones are false."""
    job = source.job
    for role in ("item", "category", "segment", "customer"):
        for column in job.columns(role):
            if not column.is_short:
                yield too_long(f"{role}_column", f"{column.sql}::text")
            yield no_text(source, f"{role}_column", f"{column.sql}::text")
    yield no_text(source, "basket_column", source.key_text)
    for column in job.columns("quantity"):
        if column.base == "numeric":
            yield too_long("quantity_column", f"{column.sql}::text")
    if job.columns("value"):
        why = f"is {LARGEST:.0e} or more in size"
        yield Fault(
            f"pg_catalog.abs({_value(job)}) >= {LARGEST}", "value_column", f"({_value(job)})::text", why
        )
    yield from TimeColumn(job).faults()
    yield from attributes.faults(source)


class LineSql:
    """SQL for the parts of a line. Each is NULL if it is missing, and the item also if a needed part is."""

    def __init__(self, source: Source, attributes: Attributes) -> None:
        job = self._job = source.job
        self.faults = list(_faults(source, attributes))
        text = next((f'{column.sql}::text COLLATE "C"' for column in job.columns("item")), f"'{NO_ITEM}'")
        self.excluded = f"{literal(list(job.options.exclude_items or []))}::text[]"
        self.is_wanted = f"pg_catalog.btrim({text}) <> '' AND {text} <> ALL ({self.excluded})"
        # An empty item stands for a faulty line that isn't ignored anyway. That saves reading a column.
        self.item = self._usable(f"nullif({text}, '')", PARTS, "''")
        self.item_path: str = wire.Text(self.item)
        self.categories = list(map(member, job.columns("category")))
        if others := [*self.categories, *_carried(source, "label"), *_carried(source, "available")]:
            parts = (f"coalesce(pg_catalog.textsend({each}), '')" for each in others)
            joined = " || pg_catalog.decode('00', 'hex') || ".join([f"pg_catalog.textsend({text})", *parts])
            self.item_path = self._usable(joined, PARTS, "''::bytea")
        # By the names of `Lines`, those that the job has.
        self.others: dict[str, str] = {}
        for column in job.columns("quantity"):
            number = self._usable(f"{column.sql}::numeric::text", ("quantity",))
            self.others["quantities"] = wire.Text(
                f"{column.sql}::text" if column.base in INTEGERS else number
            )
        if job.columns("value") and job.columns("item") and not job.columns("quantity"):
            self.others["quantities"] = wire.Text(f"CASE WHEN {_value(job)} < 0 THEN '-1' ELSE '1' END")
        for time in TimeColumn(job).expressions():
            self.others["times"] = self._usable(time, ("time",))
        if job.columns("value"):
            self.others["values"] = self._unless_faulty(f"pg_catalog.round({_value(job)}, 6)::text", "value")
        for column in job.columns("segment"):
            self.others["segments"] = self._unless_faulty(f"{column.sql}::text", "segment")
        for column in job.columns("customer"):
            # 13085.0 is the customer 13085.
            name = (column.canonical or "{}::text").replace("{}", column.sql)
            named = f"CASE WHEN pg_catalog.btrim({name}) <> '' THEN {name} END"
            self.others["customers"] = self._unless_faulty(named, "customer")
        if attributes.columns:
            sent = f"pg_catalog.array_send({attributes.members()})"
            self.others["attributes"] = self._unless_faulty(sent, "attribute")
        self.attributes = self._unless_faulty(attributes.members(with_numbers=False), "attribute")

    def _usable(self, value: str, roles: tuple[str, ...], if_faulty: str | None = None) -> str:
        """With `if_faulty`, any fault of the line counts."""
        usable = " AND ".join(is_usable(column) for role in roles for column in self._job.columns(role))
        marked = if_faulty and f"CASE WHEN {self.is_wanted} THEN {if_faulty} END"
        checked = self._unless_faulty(value, None, marked) if marked else self._unless_faulty(value, roles[0])
        return f"CASE WHEN {usable} THEN {checked} END"

    def _unless_faulty(self, value: str, role: str | None, otherwise: str = "NULL") -> str:
        faults = (fault for fault in self.faults if role is None or fault.option == f"{role}_column")
        cases = "".join(f"WHEN {fault.test} THEN {otherwise} " for fault in faults)
        return f"CASE {cases}ELSE {value} END" if cases else value


def read_lines(
    source: Source, attributes: Attributes, rejected: dict[str, Rejection]
) -> Generator[Lines, None, None]:
    """The lines. Once all are read, `rejected` has the baskets that a fault in one of them leaves out."""
    line, time_column, has_faults = LineSql(source, attributes), TimeColumn(source.job), False
    for keys, names, *rest in source.read([line.item_path, *line.others.values()]):
        columns = dict(zip(line.others, rest, strict=True))
        lacks = np.full(len(names.lengths), PARTS.index("item"), np.int8)
        for part, name in (("quantity", "quantities"), ("time", "times")):
            if name in columns:
                lacks[columns[name].lengths < 0] = PARTS.index(part)
        faulty = (names.lengths == 0) & (keys.lengths >= 0)
        has_faults |= faulty.any()
        times = time_column.decode([columns["times"]]) if "times" in columns else None
        counts, members = wire.unpack_each(columns["attributes"]) if "attributes" in columns else (None, None)
        quantities, values, segments = map(columns.get, ("quantities", "values", "segments"))
        yield Lines(
            keys,
            names,
            quantities,
            times,
            faulty if faulty.any() else None,
            lacks,
            values,
            segments,
            counts,
            members,
            customers=columns.get("customers"),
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
