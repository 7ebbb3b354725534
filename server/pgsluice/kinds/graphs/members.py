"""Keeps `cluster_member` by difference. It has far too many rows for a mirror in memory."""

from itertools import pairwise

import numpy as np

from pgsluice import database
from pgsluice.database import wire
from pgsluice.publishing import Difference, Publication
from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, offsets_of
from pgsluice_miners.graphs.miner import GraphMiner

_SQL = database.queries("graphs")
# About how many rows are compared or sent at a time.
_BATCH = 250_000


def set_members(
    publication: Publication,
    clusters: Difference,
    members: Ragged,
    miner: GraphMiner,
    touched: list[str] | None,
) -> None:
    """`members` has a row of slots for each of `clusters`.

    A cluster's members are the graphs that every pattern in its description covers. So in a cluster that
    stays, only a `touched` graph can have come or gone.
    """
    writer = _Writer(publication, miner.keys)
    if len(clusters.removed):
        writer.write("removed", "remove_clusters", wire.pack(clusters.removed, "int8"))
    writer.add(clusters.ids[clusters.added], members.take(clusters.added))
    stay = np.delete(np.arange(len(clusters.ids)), clusters.added)
    ids = clusters.ids[stay]
    if touched is None:
        for part, rows in _batches(ids, members.take(stay)):
            writer.mend(part, rows, "members", wire.pack(part, "int8"))
    elif touched:
        keys, departed = miner.departures()
        departed = departed.take(stay)
        pairs = (
            wire.pack(ids[departed.owners()], "int8"),
            wire.pack(np.array(keys, object)[departed.values], "text"),
        )
        rows = members.where(writer.slots_of(touched)[members.values]).take(stay)
        writer.mend(ids, rows, "members_among", *pairs)


def _batches(ids: Array, members: Ragged) -> list[tuple[Array, Ragged]]:
    cuts = [*np.unique(offsets_of(members.lengths)[:-1] // _BATCH, return_index=True)[1].tolist(), len(ids)]
    return [(ids[first:end], members.between(first, end)) for first, end in pairwise(cuts)]


class _Writer:
    def __init__(self, publication: Publication, keys: list[str]) -> None:
        self._publication, self._keys = publication, np.array(keys, object)
        self._dictionary = Dictionary()
        # By slot. A graph that has changed has had several slots, all with one key.
        self._numbers = self._dictionary.add(Strings.of(self._keys))

    def slots_of(self, keys: list[str]) -> Array:
        return np.isin(self._numbers, self._dictionary.find(Strings.of(keys)))

    def write(self, change: str, query: str, *parameters: wire.Packed) -> None:
        written = self._publication.connection.execute(_SQL[query], parameters)
        self._publication.changes["cluster_member", change] += written.rowcount

    def add(self, ids: Array, members: Ragged) -> None:
        for part, rows in _batches(ids, members):
            self._write_pairs("added", "add_members", part[rows.owners()], self._keys[rows.values])

    def mend(self, ids: Array, members: Ragged, query: str, *parameters: wire.Packed) -> None:
        """Turn the stored members of these clusters that a query finds into the given ones."""
        found = self._publication.connection.execute(_SQL[query], parameters, binary=True)
        packed, graphs = map(wire.unpack, found.fetchall()[0])
        old_ids, new_ids, known = wire.values(packed, "int8"), ids[members.owners()], np.sort(ids)
        old = np.searchsorted(known, old_ids) << 32 | self._dictionary.add(graphs)
        new = np.searchsorted(known, new_ids) << 32 | self._numbers[members.values]
        gone = np.isin(old, new, assume_unique=True, invert=True)
        come = np.isin(new, old, assume_unique=True, invert=True)
        self._write_pairs("removed", "remove_members", old_ids[gone], graphs.take(gone).texts())
        self._write_pairs("added", "add_members", new_ids[come], self._keys[members.values[come]])

    def _write_pairs(self, change: str, query: str, ids: Array, keys: Array) -> None:
        if len(ids):
            self.write(change, query, wire.pack(ids, "int8"), wire.pack(keys, "text"))
