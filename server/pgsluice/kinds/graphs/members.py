"""Keeps `cluster_member` by difference. It has far too many rows for a mirror in memory."""

from collections.abc import Iterator

import numpy as np

from pgsluice import database
from pgsluice.database import wire
from pgsluice.publishing import Difference, Publisher
from pgsluice_miners.core import Array, Dictionary, Ragged, Strings
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.graphs.encoding import LOW_BITS
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.results import GraphResults
from pgsluice_miners.graphs.sets import among

_SQL = database.queries("graphs")
# About how many rows are compared or sent at a time.
_BATCH = 250_000
_TABLE, _TYPES = "cluster_member", {"cluster_id": "int8", "graph": "text"}


def set_members(
    publisher: Publisher,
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
        publisher.remove(_TABLE, {"cluster_id": "int8"}, {"cluster_id": clusters.removed})
    for part, rows in _in_batches(found, clusters.added):
        keys = np.fromiter(map(miner.keys.__getitem__, rows.values.tolist()), object)
        publisher.add(_TABLE, _TYPES, {"cluster_id": clusters.ids[part][rows.owners()], "graph": keys})
    stay = np.delete(np.arange(len(clusters.ids)), clusters.added)
    if touched is None:
        _compare_all(publisher, clusters.ids, found, stay, miner)
    elif touched:
        _move(publisher, clusters.ids, found, stay, miner, touched)


def _in_batches(found: GraphResults, clusters: Array) -> Iterator[tuple[Array, Ragged]]:
    """Some of these clusters at a time, with their graphs' slots."""
    for part in batches(found.clusters.columns["size"][clusters], _BATCH) if len(clusters) else ():
        yield clusters[part], found.covers.take(found.examples[clusters[part]])


def _compare_all(
    publisher: Publisher, ids: Array, found: GraphResults, stay: Array, miner: GraphMiner
) -> None:
    dictionary, by_id = Dictionary(), np.argsort(ids)
    numbers = dictionary.add(Strings.of(miner.keys))
    for part, rows in _in_batches(found, stay):
        stored = publisher.connection.execute(_SQL["members"], [wire.pack(ids[part], "int8")], binary=True)
        owners, graphs = map(wire.unpack, stored.fetchall()[0])
        old = by_id[np.searchsorted(ids[by_id], wire.values(owners, "int8"))] << 32 | dictionary.add(graphs)
        _mend(publisher, ids, dictionary, old, part[rows.owners()] << 32 | numbers[rows.values])


def _move(
    publisher: Publisher,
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
    _mend(publisher, ids, dictionary, old, new)
    # The old pairs may be too many, and so may not all have been stored.
    if len(both := np.intersect1d(old, new)):
        publisher.add(_TABLE, _TYPES, _columns(ids, dictionary, both), if_absent=True)


def _mend(publisher: Publisher, ids: Array, keys: Dictionary, old: Array, new: Array) -> None:
    for write, ones, others in ((publisher.remove, old, new), (publisher.add, new, old)):
        if len(pairs := np.setdiff1d(ones, others, True)):
            write(_TABLE, _TYPES, _columns(ids, keys, pairs))


def _columns(ids: Array, keys: Dictionary, pairs: Array) -> dict[str, Array]:
    """A pair is a cluster's place in `ids`, and in its low bits a key's number."""
    return {"cluster_id": ids[pairs >> 32], "graph": keys.strings().take(pairs & LOW_BITS).texts()}
