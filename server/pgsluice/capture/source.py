"""Reading a job's source inside a run's snapshot: all of it, or only the baskets whose keys were queued."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Protocol

import numpy as np
import psycopg
from psycopg import sql

from pgsluice import database
from pgsluice.capture.lookups import lookups_of
from pgsluice.capture.routes import routes_of, touched_baskets
from pgsluice.database import Connection, wire
from pgsluice.jobs import Column, Job, quoted
from pgsluice.signs import spelled
from pgsluice_miners.core import Dictionary, Strings

INTEGERS = ("int2", "int4", "int8")
NUMBERS = (*INTEGERS, "float4", "float8", "numeric", "money")
# The most bytes in an item, a label or a quantity, and in a key that is sent as it is. An index entry holds
# about 2,700. This also bounds a batch of lines, which travels as one value for each column.
LONGEST = 2000
# The most bytes that `read_wide` may fetch at a time.
_WIDE_BATCH = 256 << 20
_FEW = 1000  # baskets
_UNBOUNDED = ("text", "varchar", "bpchar", "citext", "name", "bytea", "numeric")
_NOT_FINITE = {
    **dict.fromkeys(("float4", "float8", "numeric"), "'NaN', 'Infinity', '-Infinity'"),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), "'infinity', '-infinity'"),
}


def literal(value: object) -> str:
    return sql.Literal(value).as_string()


def is_usable(column: Column, value: str | None = None) -> str:
    """SQL that is true where the column (or `value`, of its type) is neither NULL nor infinite nor NaN."""
    value = value or column.sql
    if column.base in _NOT_FINITE:
        return f"{value} NOT IN ({_NOT_FINITE[column.base]})"
    # IS NOT NULL would look into the fields of a composite.
    return f"{value} IS DISTINCT FROM NULL"


def is_no_text(connection: Connection, text: str) -> str:
    """SQL that is true where `text` holds bytes that stand for no character."""
    if connection.info.parameter_status("server_encoding") == "UTF8":
        return "false"
    return f"""(({text}) COLLATE "C" ~ '[^[:ascii:]]' AND NOT sluice_internal.is_text({text}))"""


class Report(Protocol):
    def __call__(self, step: str, done: float | None = None) -> None:
        """Hear what a run is doing, and what share of that is done, if known."""


class Source:
    """In expressions given to it, the joined row is `r`. With a `shard`, it has only that one's rows."""

    def __init__(
        self,
        connection: Connection,
        job: Job,
        report: Report = lambda step, done=None: None,
        shard: int | None = None,
    ) -> None:
        self.connection, self.job, self.report = connection, job, report
        self._columns = job.columns("basket")
        # The keys to read again, as `read` gives them; None while the whole source is to be read.
        self.changed: Strings | None = None
        self.owners = np.zeros(0, np.uint8)  # beside those: their shards
        self.lookups = lookups_of(job)
        self.stale: dict[str, list[str]] = {}  # by role that is looked up: the keys whose rows have changed
        self._wanted: Dictionary | None = None
        self._conditions, self.shard = ["true"], shard or 0  # no row meets two of them
        if shard is not None and job.shards > 1:
            self._conditions = [f"{self._owner([c.sql for c in self._columns])} = {shard}"]
        self._parameters: list[wire.Packed] = []

    def take_changes(self) -> None:
        """Consume the queue, and from now on read only those baskets. Raises `DataError` for a bad key."""
        columns, routes = list(enumerate(self._columns, 1)), routes_of(self.job)
        names = [f"key_{n}" for n, _ in columns]
        # A key that was delivered for an earlier plan is older than the rebuild that followed.
        taken = self.select(
            f"SELECT route, pg_catalog.array_send(keys) FROM sluice_internal.take_queued({self.job.id})"
        )
        queued = [(routes[number], wire.unpack(sent).texts()) for number, sent in taken if number in routes]
        self.stale = {route.looked_up: texts.tolist() for route, texts in queued if route.looked_up}
        queued = [(route, texts) for route, texts in queued if not route.looked_up]
        if not queued:
            self.changed, self._conditions = Strings.of([]), ["false"]
            return
        # As parameters, they tell the planner how many they are.
        self._parameters = [wire.pack(texts, "text") for _, texts in queued]
        touched = touched_baskets(self.job, [(route, f"${n}") for n, (route, _) in enumerate(queued, 1)])
        selected = [self._key(names), self._owner(names), *(f"{name}::text" for name in names)]
        distinct = f"SELECT DISTINCT * FROM ({touched}) k({', '.join(names)})"
        (row,) = self.select(f"SELECT {wire.gathered(selected)} FROM ({distinct}) k")
        keys, owners, *parts = map(wire.unpack, row)
        usable, self.owners = keys.lengths >= 0, wire.values(owners, "int8").astype(np.uint8)
        self._parameters = [wire.pack(part.take(usable).texts(), "text") for part in parts]
        # The column's cast only strips a domain, so an index serves, also inside a grouped view.
        tests = [f"{c.sql}::{c.type} {c.equals} ANY (${n}::{c.type}[])" for n, c in columns]
        self._conditions = [" AND ".join(tests if usable.any() else [*tests, "false"])]
        # Rows without a usable key are counted together, so all of them are read again.
        if not usable.all() or (usable.any() and self._may_have_gained_a_key()):
            keyless = [f"{c.sql} IS NULL" for c in self._columns]
            keyless += [f"{c.sql} IN ({_NOT_FINITE[c.base]})" for c in self._columns if c.base in _NOT_FINITE]
            self._conditions.append(" OR ".join(keyless))
            keys = Strings(keys.data, np.append(keys.starts[usable], 0), np.append(keys.lengths[usable], -1))
            self.owners = np.append(self.owners[usable], np.uint8(0))
        self.changed = keys
        self._wanted = Dictionary(keys) if len(columns) > 1 else None

    @property
    def key_text(self) -> str:
        """SQL for a row's key as users write it."""
        parts = [column.sql for column in self._columns]
        return (parts[0] if len(parts) == 1 else f"ROW({', '.join(parts)})") + "::text"

    @property
    def has_key(self) -> str:
        """SQL that is true for a row that belongs to a basket."""
        return " AND ".join(map(is_usable, self._columns))

    def read(self, expressions: Sequence[str], rows: int = 100_000) -> Iterator[list[Strings]]:
        """Columns for about `rows` rows at a time: the key, then the expressions, in their binary forms.

        The key's bytes are equal just where the keys are, and it is NULL where one is NULL or not finite.
        The connection is busy until this is exhausted or closed.
        """
        if self.changed is not None and not len(self.changed.starts):
            return
        selected = [self._key([c.sql for c in self._columns]), *expressions]
        whole = self.changed is None and self.job.plan["heaps"] and all(c.canonical for c in self._columns)
        for row in self._by_pages(selected, rows) if whole else self._by_rows(selected, rows):
            yield self._narrowed(list(map(wire.unpack, row)))

    def read_wide(self, texts: Sequence[str], longest: int, where: str = "true") -> Iterator[list[Strings]]:
        """As `read`, for rows of up to `longest` bytes. They travel as rows, so no value grows too large."""
        selected = [self._key([c.sql for c in self._columns]), *texts, where]
        *names, test = (f"c{n}" for n in range(len(selected)))
        # The test comes last, as it must not change a key that is a rank.
        query = (
            f"SELECT {', '.join(names)} FROM (SELECT {', '.join(selected)} "
            f"FROM {self.rows()}) s({', '.join(names)}, {test}) WHERE {test}"
        )
        with psycopg.RawServerCursor(self.connection, "pgsluice_source") as cursor:
            cursor.execute(self._spelled(query), self._parameters, binary=True)
            while batch := cursor.fetchmany(_WIDE_BATCH // longest):
                yield self._narrowed([wire.column_of(values) for values in zip(*batch, strict=True)])

    def select(self, query: str) -> list[tuple[Any, ...]]:
        """Run a query on `rows`."""
        return self._execute(query).fetchall()

    def rows(self) -> str:
        """SQL for the rows to be read, to go after FROM."""
        return self._rows(self.job.options.source, self.job.plan["left_joins"])

    def _may_have_gained_a_key(self) -> bool:
        """Whether a row may have come or gone among those without a key, and no queued key says so."""
        if any(column.table for column in self._columns):
            # The row that has a line's key may have come only after the line.
            ignored = f"SELECT ignored_lines FROM sluice_internal.published WHERE job_id = {self.job.id}"
            return bool(database.value(self.connection, ignored))
        # In a view, as with an outer join, any change may make or remove one.
        return bool(self.job.plan["watch"])

    def _narrowed(self, columns: list[Strings]) -> list[Strings]:
        """Testing each column of a key on its own lets other combinations of their values through."""
        if self._wanted is None:
            return columns
        keep = (self._wanted.find(columns[0]) >= 0) | (columns[0].lengths < 0)
        return [column.take(keep) for column in columns]

    def _key(self, values: Sequence[str]) -> str:
        pairs = list(zip(self._columns, values, strict=True))
        if len(pairs) == 1 and pairs[0][0].base in INTEGERS:
            # A bigint may be the very number that stands for NULL.
            return (str if pairs[0][0].base == "int8" else wire.Integer)(f"{values[0]}::int8")
        if all(column.canonical for column in self._columns):
            parts = [str(column.canonical).replace("{}", value) for column, value in pairs]
            key = parts[0] if len(parts) == 1 else f"ROW({', '.join(parts)})::text"
            if any(column.base in _UNBOUNDED for column in self._columns):
                unfit = f"pg_catalog.octet_length({key}) > {LONGEST} OR {is_no_text(self.connection, key)}"
                digest = f"pg_catalog.sha256(pg_catalog.convert_to({key}, 'SQL_ASCII'))::text"
                key = f"CASE WHEN {unfit} THEN {digest} ELSE {key} END"
        else:
            # Such a source is read whole every time, so a rank will do.
            key = f"pg_catalog.dense_rank() OVER (ORDER BY {', '.join(values)})"
        return f"CASE WHEN {' AND '.join(is_usable(column, value) for column, value in pairs)} THEN {key} END"

    def _owner(self, values: Sequence[str]) -> str:
        """SQL for the shard of a key. Rows without one belong to the first."""
        if self.job.shards == 1:
            return "0::int8"
        if len(values) == 1 and self._columns[0].base in INTEGERS:
            hashed = f"pg_catalog.hashint8({self._key(values)})"
        elif all(column.canonical for column in self._columns):
            hashed = f'pg_catalog.hashtext(({self._key(values)}) COLLATE "C")'
        else:
            usable = " AND ".join(map(is_usable, self._columns, values))
            hashed = f"CASE WHEN {usable} THEN pg_catalog.hash_record(ROW({', '.join(values)})) END"
        return f"coalesce(pg_catalog.mod({hashed} & 2147483647, {self.job.shards}), 0)::int8"

    def _rows(self, relation: str, joins: str, pages: str = "true") -> str:
        plan = self.job.plan
        named = chain(*(self.job.columns(role) for role in plan["columns"] if role != "passed_over"))
        picked = {quoted(column.name): column.within(plan["alias"]) for column in named}
        picked |= {lookup.name: lookup.key for lookup in self.lookups.values()}
        rows = (
            f"SELECT * FROM (SELECT {', '.join(f'{value} AS {name}' for name, value in picked.items())} "
            f"FROM {relation} AS {quoted(plan['alias'])}{joins} "
            f"WHERE {pages} AND ({plan['filter'] or 'true'})) r"
        )
        # Joined by OR, the conditions could use no index.
        rows = f"({' UNION ALL '.join(f'{rows} WHERE {test}' for test in self._conditions)}) r"
        for item in self.job.columns("item"):
            if item.element:
                # Each element is a line. An empty array is one without an item.
                elements = (
                    f"CASE WHEN pg_catalog.cardinality({item.sql}) > 0 THEN {item.sql} ELSE '{{NULL}}' END"
                )
                columns = [name for name in picked if name != quoted(item.name)]
                columns.append(f"pg_catalog.unnest({elements}) AS {quoted(item.name)}")
                return f"(SELECT {', '.join(columns)} FROM {rows}) r"
        return rows

    def _by_pages(self, selected: Sequence[str], rows: int) -> Iterator[tuple[Any, ...]]:
        """Ranges of pages need no sort, so memory and temporary files stay small on both sides."""
        step, ctid = max(rows // 150, 1), f"{quoted(self.job.plan['alias'])}.ctid"
        ranges = self.connection.execute(
            database.queries("runs")["page_ranges"], [self.job.plan["heaps"], step]
        )
        # OFFSET 0 has each key looked up. Any other plan would read all of a joined table for every range.
        joins = "".join(
            f" LEFT JOIN LATERAL (SELECT * FROM {link['relation']} AS {quoted(link['name'])} "
            f"WHERE {link['on']} OFFSET 0) AS {quoted(link['name'])} ON true"
            for link in self.job.plan["links"]
        )
        read: list[tuple[Any, ...]] = []
        # PostgreSQL works on each range while the caller takes in the one before.
        with self.connection.pipeline():
            for done, (heap, first) in enumerate(ranges):
                self.report("reading the source", done / ranges.rowcount)
                pages = f"{ctid} >= '({first},0)' AND {ctid} < '({first + step},0)'"
                part = self._rows(f"ONLY {heap}", joins, pages)
                coming = self._execute(f"SELECT {wire.gathered(selected)} FROM {part}")
                yield from read
                read = coming.fetchall()
        yield from read

    def _by_rows(self, selected: Sequence[str], rows: int) -> Iterator[tuple[Any, ...]]:
        names = [f"c{n}" for n in range(len(selected))]
        numbered = ", ".join([*selected, "pg_catalog.row_number() OVER ()"])
        query = (
            f"SELECT {wire.gathered(names)} FROM (SELECT {numbered} "
            f"FROM {self.rows()}) s({', '.join(names)}, n) GROUP BY n / {rows}"
        )
        # A cursor costs five round trips, and the lines of a few baskets fit in memory.
        if self.changed is not None and len(self.changed.starts) <= _FEW:
            yield from self._execute(query)
            return
        with psycopg.RawServerCursor(self.connection, "pgsluice_source") as cursor:
            cursor.execute(self._spelled(query), self._parameters, binary=True)
            yield from iter(cursor.fetchone, None)

    def _execute(self, query: str) -> psycopg.RawCursor[tuple[Any, ...]]:
        # A raw cursor leaves alone any % in the user's filter and names.
        return psycopg.RawCursor(self.connection).execute(self._spelled(query), self._parameters, binary=True)

    def _spelled(self, query: str) -> str:
        """The names that we give to ranges have signs that a database's encoding may lack."""
        return spelled(query, wire.codec_of(self.connection))
