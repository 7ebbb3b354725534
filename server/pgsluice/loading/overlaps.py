"""Baskets that two files both hold. The later file's version stays in the table.

The earlier rows are kept aside, and come back if the later file changes or the baskets get another key.
An equal key does not always mean the same basket, so all rows stay where:

- the times differ, as for a return or a bill that is open past midnight, unless only the time was corrected;
- one file ends, and the next begins, in the middle of the only basket that they share;
- the files run over the same keys with other lines: the keys start again, or each file has one department;
- the key is a customer's or a session's, and the later file does not mostly repeat the earlier one's lines.
"""

import json
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from psycopg import sql

from pgsluice.loading.loaded import files_in
from pgsluice.loading.sheet import FILE_COLUMN
from pgsluice.loading.table import SQL, TargetTable

UNNUMBERED = 0
"""Stands for all the files whose rows have no number."""


class Compared(NamedTuple):
    """The columns that tell whether two baskets are the same."""

    key: Sequence[str]
    item: Sequence[str]
    quantity: Sequence[str]
    time: Sequence[str]
    recurs: bool
    """Whether the key is of someone who comes again."""


class Overlap(NamedTuple):
    """What became of the keys that two files share."""

    file: int
    later_file: int
    is_fresh: bool
    starts_again: bool
    superseded: int
    superseded_lines: int
    together: int
    """The baskets that have the lines of both."""


def resolve(table: TargetTable, by: Compared, fresh: Collection[int]) -> list[Overlap]:
    """Only pairs with one of the `fresh` files change, unless files were last compared by other columns."""
    if table.run(SQL["compare_by"], columns=json.dumps([by.key, by.time])).fetchone():
        fresh = [file.number for file in files_in(table) if file.number is not None]
    if not fresh:
        return []
    columns = _listed([column.name for column in table.columns() if not column.is_generated])
    restored = [file for (file,) in table.run(SQL["restore"], files=list(fresh), columns=columns)]
    key = list(dict.fromkeys([*by.key, *by.time] if by.recurs else by.key))
    keys = [f"key_{n}" for n in range(len(key))]
    # Rows that were added by hand are of no file.
    needed = key if any(file.number is None for file in files_in(table)) else [*key, FILE_COLUMN]
    parts: dict[str, Any] = {"keys": _listed(keys)}
    parts["lines"] = sql.SQL(SQL["lines"]).format(
        **parts,
        key=_listed(key),
        file=sql.Identifier(FILE_COLUMN),
        item=_listed(by.item),
        quantity=_listed(by.quantity),
        time=_listed(by.time[:1]) if by.time else sql.SQL("NULL::integer"),
        table=table.identifier,
        needed=_listed(needed),
    )
    found: list[Overlap] = []
    # Once a version has gone, those before and after it are next to each other.
    while table.ask(SQL["has_shared_keys"], **parts):
        rows = table.run(
            SQL["supersede"],
            **parts,
            key_columns=_listed(key, "r"),
            version_keys=_listed(keys, "v"),
            order=in_order(table.run(SQL["spans"], **parts).fetchall()),
            fresh=[*fresh, *restored],
            recurs=by.recurs,
            has_time=bool(by.time),
        )
        judged = [Overlap(*row) for row in rows]
        if not any(overlap.superseded_lines for overlap in judged):
            return found + judged
        found += [overlap._replace(together=0) for overlap in judged if overlap.superseded]
    return found


def in_order(spans: Sequence[tuple[Any, ...]]) -> list[int]:
    """Files as they were first loaded, but each before any that both starts and ends later.

    >>> in_order([(1, "02-01", "02-28"), (2, "01-01", "02-03"), (3, "02-10", "02-11"), (4, None, None)])
    [2, 1, 3, 4]
    """
    placed: list[tuple[Any, ...]] = []
    for span in spans:
        _, first, last = span
        later = (
            at
            for at, (file, start, end) in enumerate(placed)
            if file != UNNUMBERED and None not in (first, start) and start > first and end > last
        )
        placed.insert(next(later, len(placed)), span)
    return [file for file, _, _ in placed]


def _listed(names: Sequence[str], *alias: str) -> sql.Composable:
    return sql.SQL(", ").join(sql.Identifier(*alias, name) for name in names)
