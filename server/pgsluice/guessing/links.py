"""The keys between a table of lines and those of its orders and products, as a job's option `joins`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from psycopg import sql

from pgsluice.database import Connection
from pgsluice.errors import many
from pgsluice.guessing.sample import SQL, Source
from pgsluice.loading.options import Say
from pgsluice.loading.sheet import folded
from pgsluice.loading.table import TargetTable
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.profile import Series


def direct_joins(connection: Connection, source: str) -> dict[str, str]:
    """Where a line refers to its order or product both directly and by another way."""
    ways = connection.execute(SQL["direct_ways"], {"source": source})
    return {table: holder for table, holder in ways if names.says(holder, names.ORDER, names.ITEM_CODE)}


class _Link(NamedTuple):
    is_named: bool
    fit: float
    holder: Series
    table: TargetTable
    key: str


def find_joins(
    connection: Connection, main: str, keys: Mapping[str, Sequence[str]], say: Say
) -> dict[str, str]:
    """Given each table's possible keys. Those that it needs become primary keys."""
    tables = {name: TargetTable(connection, name) for name in (main, *keys)}
    owners = {
        column: name
        for name in tables
        for column in Source(connection, name, {}).sample
        if column.filled and column.is_discrete
        if column.named(names.CODE) or not column.named(names.QUANTITY, names.MEASURE)
    }
    links = [link for name in keys for key in keys[name] for link in _links(tables[name], key, owners)]
    # An order's number may be the key of `orders` and of `order_reviews`.
    links.sort(key=lambda link: (not link.is_named, -link.fit, len(link.table.name)))
    joins: dict[str, str] = {}
    while link := next((each for each in links if owners[each.holder] in (main, *joins)), None):
        parent, holder = tables[owners[link.holder]], link.holder.name
        _make_key(link.table, link.key, parent, holder, say)
        joins[link.table.name] = holder if parent.name == main else f"{parent.bare_name}.{holder}"
        used = ((parent.name, holder), (link.table.name, link.key))
        links = [
            o for o in links if o.table is not link.table and (owners[o.holder], o.holder.name) not in used
        ]
    if apart := [name for name in keys if name not in joins]:
        say(f"No key leads from {main} to {', '.join(apart)}, so the job does without.")
    return joins


def _links(table: TargetTable, key: str, owners: Mapping[Series, str]) -> Iterator[_Link]:
    """From the other tables' columns whose values are among these keys."""
    others = (column for column in owners if owners[column] != table.name)
    texts = {c: {re.sub(r"^(\d+)\.0*$", r"\1", text) for text in c.counts} for c in others}
    everything = sorted(set[str]().union(*texts.values()))
    ((count, found),) = table.run(SQL["keys_among"], key=sql.Identifier(key), texts=everything)
    likely = {folded(f"{names.singular(table.bare_name)} {end}") for end in (key, "id", "")}
    # Two columns named `id` or `c1` need have nothing in common.
    if not (names.says(key, names.ANY_KEY) or key[-1].isdigit()):
        likely.add(folded(key))
    for column, own in texts.items():
        shared = len(own.intersection(found or ()))
        # Any small numbers are among a table's ids, so they have to cover most of them.
        is_small = column.type == "number" and max(map(len, own)) <= len(str(count))
        if folded(column.name) in likely and shared > 0.5 * len(own):
            yield _Link(True, shared / len(own), column, table, key)
        elif shared > max(0.9 * len(own), 0.7 * count if is_small else 1) and not column.is_unique:
            yield _Link(False, shared / count, column, table, key)


def _make_key(table: TargetTable, key: str, parent: TargetTable, holder: str, say: Say) -> None:
    ends = ((table, key), (parent, holder))
    families = [c.family for each, name in ends for c in each.columns() if c.name == name]
    for (each, name), family in zip(ends, families, strict=True):
        if family != "text" and "text" in families:
            each.retype({name: "text"})
    if not table.ask(SQL["primary_key"]):
        keep_last(table, key, say)
        # A later file may give a key again, and its earlier row goes only after the load.
        query = "ALTER TABLE {table} ADD PRIMARY KEY ({key}) DEFERRABLE INITIALLY DEFERRED"
        table.run(query, key=sql.Identifier(key))


def keep_last(table: TargetTable, key: str, say: Say) -> None:
    if gone := table.ask(SQL["keep_last"], key=sql.Identifier(key)):
        say(f"Left out {many(gone, 'row')} of {table.name} whose {key} is missing, or comes again later.")
