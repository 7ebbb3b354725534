"""Keeps `cluster_member` by difference. It has far too many rows for a mirror in memory."""

from collections.abc import Iterator

import numpy as np

from pgsluice import database
from pgsluice.database import wire
from pgsluice.publishing import Difference, Publication
from pgsluice_miners.core import Array, Dictionary, Ragged, Strings
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.graphs.encoding import LOW_BITS
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.results import GraphResults
from pgsluice_miners.graphs.sets import among

_SQL = database.queries("graphs")
# About how many rows are compared or sent at a time.
_BATCH = 250_000


def set_members(
    publication: Publication,
    clusters: Difference,
    found: GraphResults,
    miner: GraphMiner,
    touched: list[str] | None,
) -> None:
    """`clusters` is what becomes of those that were `found`.

    A cluster's members are the graphs that every pattern in its description covers. So in a cluster that
    stays, only a `touched` graph can have come or gone.
    """
    if len(clusters.removed):
        _write(publication, "removed", "remove_clusters", wire.pack(clusters.removed, "int8"))
    for part, rows in _in_batches(found, clusters.added):
        keys = np.fromiter(map(miner.keys.__getitem__, rows.values.tolist()), object)
        _write_pairs(publication, "added", "add_members", clusters.ids[part][rows.owners()], keys)
    stay = np.delete(np.arange(len(clusters.ids)), clusters.added)
    if touched is None:
        _compare_all(publication, clusters.ids, found, stay, miner)
    elif touched:
        _move(publication, clusters.ids, found, stay, miner, touched)


def _in_batches(found: GraphResults, clusters: Array) -> Iterator[tuple[Array, Ragged]]:
    """Some of these clusters at a time, with their graphs' slots."""
    for part in batches(found.clusters.columns["size"][clusters], _BATCH) if len(clusters) else ():
        yield clusters[part], found.covers.take(found.examples[clusters[part]])


def _compare_all(
    publication: Publication, ids: Array, found: GraphResults, stay: Array, miner: GraphMiner
) -> None:
    dictionary, by_id = Dictionary(), np.argsort(ids)
    numbers = dictionary.add(Strings.of(miner.keys))
    for part, rows in _in_batches(found, stay):
        stored = publication.connection.execute(_SQL["members"], [wire.pack(ids[part], "int8")], binary=True)
        owners, graphs = map(wire.unpack, stored.fetchall()[0])
        old = by_id[np.searchsorted(ids[by_id], wire.values(owners, "int8"))] << 32 | dictionary.add(graphs)
        _mend(publication, ids, dictionary, old, part[rows.owners()] << 32 | numbers[rows.values])


def _move(
    publication: Publication,
    ids: Array,
    found: GraphResults,
    stay: Array,
    miner: GraphMiner,
    touched: list[str],
) -> None:
    """Where the graphs of these keys were is worked out from the graphs, so nothing is read."""
    dictionary, numbers = Dictionary(Strings.of(touched)), np.full(len(miner.keys), -1)
    held = [place for place, key in enumerate(touched) if key in miner.slots]
    numbers[[miner.slots[touched[place]] for place in held]] = held
    rows = among(found.covers, numbers >= 0).take(found.examples[stay])
    keys, departed = miner.departures(found)
    departed = departed.take(stay)
    old = stay[departed.owners()] << 32 | dictionary.add(Strings.of(keys))[departed.values]
    new = stay[rows.owners()] << 32 | numbers[rows.values]
    _mend(publication, ids, dictionary, old, new)
    # The old pairs may be too many, and so may not all have been stored.
    _write_numbered(publication, "added", "add_missing_members", ids, dictionary, np.intersect1d(old, new))


def _mend(publication: Publication, ids: Array, keys: Dictionary, old: Array, new: Array) -> None:
    _write_numbered(publication, "removed", "remove_members", ids, keys, np.setdiff1d(old, new, True))
    _write_numbered(publication, "added", "add_members", ids, keys, np.setdiff1d(new, old, True))


def _write_numbered(
    publication: Publication, change: str, query: str, ids: Array, keys: Dictionary, pairs: Array
) -> None:
    """A pair is a cluster's place in `ids`, and in its low bits a key's number."""
    _write_pairs(publication, change, query, ids[pairs >> 32], keys.strings().take(pairs & LOW_BITS).texts())


def _write_pairs(publication: Publication, change: str, query: str, ids: Array, keys: Array) -> None:
    if len(ids):
        _write(publication, change, query, wire.pack(ids, "int8"), wire.pack(keys, "text"))


def _write(publication: Publication, change: str, query: str, *parameters: wire.Packed) -> None:
    written = publication.connection.execute(_SQL[query], parameters)
    publication.changes["cluster_member", change] += written.rowcount
