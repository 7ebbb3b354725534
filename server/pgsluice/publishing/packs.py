"""Numbers that change in many rows at once, stored as arrays with those of other rows.

An update of a row costs PostgreSQL some 80 bytes of WAL and 4 µs, however little it changes. One deleted old
basket moves a count in thousands of rules. So such a number lies in a *pack*, at its row's *slot*, and one
update serves `SIZE` rows. PostgreSQL logs only the stretch of an array that differs, so a lone change costs
no more than it would in its row. A row whose numbers are all 0 has no slot.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pgsluice.database import Connection, wire
from pgsluice_migrations import PACK_SIZE as SIZE
from pgsluice_miners.core import Array

_BATCH = 4096  # packs in one statement


class Repacking(NamedTuple):
    """What must be written to one result set's packs."""

    ids: Array  # of those that are new or changed
    is_new: Array
    numbers: Mapping[str, Array]  # by column, a row of `SIZE` for each
    emptied: Array  # ids


class Packs:
    """One result set's. Its slots start at its id times 2³², and a pack's id is their `SIZE`th part."""

    def __init__(self, connection: Connection, set_id: int, table: str) -> None:
        query = f"SELECT {wire.gathered(['id'])} FROM sluice_internal.{table} WHERE set_id = {set_id}"
        (ids,) = connection.execute(query.encode(), binary=True).fetchall()[0]
        self._first = set_id << 32
        self._stored = wire.values(wire.unpack(ids), "int8") - self._first // SIZE

    def repack(self, slots: Array, numbers: Mapping[str, Array], changed: Array) -> tuple[Array, Repacking]:
        """For rows that had these slots, or NULL: those that they have now, and what to write.

        `changed` tells for each row whether any of its numbers has.
        """
        needs = np.any([column != 0 for column in numbers.values()], axis=0)
        keeps, places = needs & (slots != wire.NULL), slots - self._first
        # Rows with like numbers tend to change together, as those of the best sellers do.
        new = np.flatnonzero(needs & ~keeps)
        new = new[np.lexsort([column[new] for column in reversed(list(numbers.values()))])[::-1]]
        packs = max(self._stored.max(initial=0), places.max(initial=0, where=keeps) // SIZE) + 1
        owners = np.full((packs + len(new) // SIZE + 1) * SIZE, -1)
        owners[places[keeps]] = np.flatnonzero(keeps)
        places[new] = np.flatnonzero(owners < 0)[: len(new)]
        owners[places[new]] = new
        owners = owners.reshape(-1, SIZE)

        is_used, (is_stored, is_touched) = (owners >= 0).any(axis=1), np.zeros((2, len(owners)), np.bool_)
        is_stored[self._stored] = is_touched[places[needs & (changed | ~keeps)] // SIZE] = True
        self._stored, written = np.flatnonzero(is_used), np.flatnonzero(is_touched | is_used & ~is_stored)
        first, owners = self._first // SIZE, owners[written]
        return np.where(needs, places + self._first, wire.NULL), Repacking(
            first + written,
            ~is_stored[written],
            {name: np.where(owners < 0, 0, column[owners]) for name, column in numbers.items()},
            first + np.flatnonzero(is_stored & ~is_used),
        )


def write(connection: Connection, table: str, types: Mapping[str, str], changes: Sequence[Repacking]) -> None:
    """An array of nothing but 0 is stored as NULL."""
    target = f"sluice_internal.{table}"
    if len(emptied := np.concatenate([each.emptied for each in changes])):
        connection.execute(f"DELETE FROM {target} WHERE id = ANY (%b)".encode(), [wire.pack(emptied, "int8")])
    ids, is_new = (np.concatenate([getattr(each, name) for each in changes]) for name in ("ids", "is_new"))
    numbers = {name: np.concatenate([each.numbers[name] for each in changes]) for name in types}
    own, zeros = f"[(n - 1) * {SIZE} + 1 : n * {SIZE}]", "'{" + ",".join("0" * SIZE) + "}'"
    arrays = ", ".join(f"nullif((%b::{type_}[]){own}, {zeros}) AS {name}" for name, type_ in types.items())
    rows = f"(SELECT id, {arrays} FROM pg_catalog.unnest(%b) WITH ORDINALITY u(id, n)) u"
    settings, names = ", ".join(f"{name} = u.{name}" for name in types), ", ".join(types)
    for statement, places in (
        (f"UPDATE {target} t SET {settings} FROM {rows} WHERE t.id = u.id", np.flatnonzero(~is_new)),
        (
            f"INSERT INTO {target} (id, {names}, set_id) SELECT *, id * {SIZE} >> 32 FROM {rows}",
            np.flatnonzero(is_new),
        ),
    ):
        for first in range(0, len(places), _BATCH):
            batch = places[first : first + _BATCH]
            sent = [wire.pack(numbers[name][batch].ravel(), type_) for name, type_ in types.items()]
            connection.execute(statement.encode(), [*sent, wire.pack(ids[batch], "int8")])
