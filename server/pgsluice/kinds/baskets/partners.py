"""Each item's best partners as a row of their table.

A row has its item's id, and arrays that name the partners by theirs. It is written only if its digest moves.
"""

import numpy as np

from pgsluice.database import wire
from pgsluice.publishing import Publication
from pgsluice_miners.core import Array, Strings, checksums, spans
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.findings.partners import Partners
from pgsluice_miners.incremental.miner import BasketMiner

_BATCH = 100_000  # partners in one statement

_DELETE = "DELETE FROM sluice_internal.partner WHERE id = ANY (%b)"
# The partners of all rows come end to end, which is many times quicker than an array literal for each row.
_UPSERT = """
    INSERT INTO sluice_internal.partner (set_id, id, count, digest, partner_ids, counts, weights)
    SELECT %(set_id)s, id, count, digest,
        (%(partner_ids)b)[low:high], (%(counts)b)[low:high], (%(weights)b)[low:high]
    FROM (SELECT pg_catalog.unnest(%(id)b) AS id, pg_catalog.unnest(%(count)b) AS count,
                 pg_catalog.unnest(%(digest)b) AS digest,
                 pg_catalog.unnest(%(low)b) AS low, pg_catalog.unnest(%(high)b) AS high) u
    ON CONFLICT (id) DO UPDATE SET count = excluded.count, digest = excluded.digest,
        partner_ids = excluded.partner_ids, counts = excluded.counts, weights = excluded.weights
"""
_SET_TOTAL = """
    INSERT INTO sluice_internal.partner_total AS t (set_id, baskets) VALUES (%s, %s)
    ON CONFLICT (set_id) DO UPDATE SET baskets = excluded.baskets WHERE t.baskets <> excluded.baskets
"""


def publish(publication: Publication, miner: BasketMiner) -> None:
    """Write the partners that have moved. The items must have been written."""
    found = miner.partners()
    item_ids, names = _stored(publication, "item", "item")
    ids = np.zeros(found.items.height, np.int64)
    ids[miner.members.find(names)] = item_ids

    items, digests = np.flatnonzero(found.items.lengths), _digests(found, ids)
    stored_ids, stored_digests = _stored(publication, "partner", "digest")
    if len(gone := np.setdiff1d(stored_ids, ids[items], assume_unique=True)):
        publication.connection.execute(_DELETE, [wire.pack(gone, "int8")])
    moved = items[~np.isin(digests[items], wire.values(stored_digests, "int8"))]
    if len(moved):
        for batch in batches(found.items.lengths[moved], _BATCH):
            _write(publication, found, ids, digests, moved[batch])
    publication.connection.execute(_SET_TOTAL, [publication.set_id, len(miner)])


def _stored(publication: Publication, table: str, column: str) -> tuple[Array, Strings]:
    """The ids of the set's rows in a table, and one more column."""
    query = f"SELECT {wire.gathered(['id', column])} FROM sluice_internal.{table} WHERE set_id = %s"
    row = publication.connection.execute(query.encode(), [publication.set_id], binary=True).fetchall()[0]
    return wire.values(wire.unpack(row[0]), "int8"), wire.unpack(row[1])


def _digests(found: Partners, ids: Array) -> Array:
    """By item, a checksum of its whole row, id included. The order of the partners does not matter."""
    mixed = checksums.mixed
    entries = mixed(mixed(ids[found.items.values]) + (found.weights << 32) + found.counts)
    return mixed(mixed(mixed(ids) + found.item_counts) + checksums.sums(found.items.offsets, entries))


def _write(publication: Publication, found: Partners, ids: Array, digests: Array, items: Array) -> None:
    lengths = found.items.lengths[items]
    entries, ends = spans(found.items.offsets[items], lengths), lengths.cumsum()
    columns = {
        "id": ids[items],
        "count": found.item_counts[items],
        "digest": digests[items],
        "low": ends - lengths + 1,
        "high": ends,
        "partner_ids": ids[found.items.values[entries]],
        "counts": found.counts[entries],
        "weights": found.weights[entries],
    }
    packed = {name: wire.pack(column, "int8") for name, column in columns.items()}
    publication.connection.execute(_UPSERT, {"set_id": publication.set_id, **packed})
