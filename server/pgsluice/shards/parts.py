"""Each shard's part of a snapshot's base, which the shard itself stores and loads.

A part is named by its SHA-256, and never changes. It counts once a run's commit has named it in the job's
state. The next run sweeps any that none did.
"""

import hashlib

from pgsluice import database
from pgsluice.capture.source import Source
from pgsluice.database import Connection, packed
from pgsluice_miners.baskets.members import Names
from pgsluice_miners.core import Array
from pgsluice_miners.incremental import saving
from pgsluice_miners.incremental.shard import Shard

_SQL = database.queries("shards")


def store(shard: Shard, source: Source, names: Names) -> tuple[bytes, int]:
    """Returns the part's name and size."""
    data = packed.encode(saving.save(shard, names))
    name = hashlib.sha256(data).digest()
    for number, piece in enumerate(packed.pieces(data)):
        source.connection.execute(_SQL["store"], [source.job.id, name, number, piece])
    return name, len(data)


def load(shard: Shard, source: Source, names: Array) -> None:
    """Stage the shard's part, of those with these names."""
    name, data = names[source.shard].tobytes(), bytearray()
    for (piece,) in source.connection.cursor(binary=True).stream(_SQL["load"], [source.job.id, name]):
        data += piece
    if hashlib.sha256(data).digest() != name:
        raise packed.Unusable(
            f"the snapshot is corrupt: the part of shard {source.shard + 1} fails its checksum"
        )
    saving.restore(shard, packed.decode(data))


def keep_only(connection: Connection, job_id: int, names: Array | None) -> None:
    kept = [] if names is None else [name.tobytes() for name in names]
    connection.execute(_SQL["keep_only"], {"job": job_id, "names": kept})
