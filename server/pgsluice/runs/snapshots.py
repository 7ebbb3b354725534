"""A job's model in PostgreSQL: a base, and a log of the changes since.

An entry is a Zstandard stream of NumPy `.npy` arrays without pickles, of which the first names the others.
It is cut into parts. Each part's SHA-256 covers the one before, so the last vouches for the whole chain.
"""

import hashlib
import io
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.lib.format import read_array, write_array

from pgsluice.database import Connection
from pgsluice.errors import PgsluiceError
from pgsluice_miners.core.packing import Arrays

FORMAT = 1
_PART = 16 << 20
# The log is folded into a new base past this many entries, or once it outweighs the base and this size.
MOST_ENTRIES = 200
_SMALL = 1 << 20


class Unusable(PgsluiceError):
    """The snapshot is missing, damaged or of an unknown format. The source can give it again."""


class Head(NamedTuple):
    """The last entry that a model has taken in."""

    entry: int
    checksum: bytes
    base_size: int
    log_size: int

    @property
    def is_full(self) -> bool:
        return self.entry >= MOST_ENTRIES or self.log_size > max(self.base_size, _SMALL)

    def after(self, checksum: bytes, size: int) -> "Head":
        if self.entry < 0:
            return Head(0, checksum, size, 0)
        return Head(self.entry + 1, checksum, self.base_size, self.log_size + size)


NOTHING = Head(-1, b"", 0, 0)


def write(
    connection: Connection, job_id: int, head: Head, arrays: Arrays, unless: bytes | None = None
) -> Head:
    """Add an entry after `head`, or a new base after `NOTHING`. Skip it if its checksum is `unless`."""
    data = _encode(arrays)
    rows, checksum = [], head.checksum
    for part, first in enumerate(range(0, len(data), _PART)):
        checksum = _chained(checksum, data[first : first + _PART])
        rows.append((job_id, head.entry + 1, part, FORMAT, checksum, data[first : first + _PART]))
    if checksum != unless:
        if head == NOTHING:
            connection.execute("DELETE FROM sluice_internal.snapshot WHERE job_id = %s", [job_id])
        for row in rows:
            connection.execute("INSERT INTO sluice_internal.snapshot VALUES (%s, %s, %s, %s, %b, %b)", row)
    return head.after(checksum, len(data))


def continues(connection: Connection, job_id: int, head: Head) -> bool:
    """Whether the stored chain still passes through `head`."""
    query = "SELECT FROM sluice_internal.snapshot WHERE job_id = %s AND entry = %s AND checksum = %b"
    return connection.execute(query, [job_id, head.entry, head.checksum]).rowcount > 0


def read(
    connection: Connection, job_id: int, head: Head, last: bytes | None
) -> Iterator[tuple[Head, Arrays]]:
    """The entries after `head`, up to the one whose checksum is `last`."""
    rows = connection.execute(
        "SELECT entry, format, checksum, data FROM sluice_internal.snapshot "
        "WHERE job_id = %s AND entry > %s ORDER BY entry, part",
        [job_id, head.entry],
        binary=True,
    )
    for entry, parts in groupby(rows, lambda row: row[0]):
        checksum, data = head.checksum, bytearray()
        for _, format_, stored, part in parts:
            if format_ != FORMAT:
                raise Unusable(f"the snapshot has format {format_}, and this program reads {FORMAT}")
            checksum = _chained(checksum, part)
            if checksum != stored:
                raise Unusable(f"the snapshot is corrupt: entry {entry} fails its checksum")
            data += part
        try:
            arrays = _decode(data)
        except (zstandard.ZstdError, ValueError):
            raise Unusable(f"the snapshot is corrupt: entry {entry} lacks a part") from None
        head = head.after(checksum, len(data))
        yield head, arrays
    if head.checksum != last:
        raise Unusable("the snapshot is corrupt: entries are missing")


def _encode(arrays: Arrays) -> memoryview:
    packed = io.BytesIO()
    with zstandard.ZstdCompressor(level=1).stream_writer(packed, closefd=False) as stream:
        for array in (np.array(list(arrays)), *arrays.values()):
            write_array(stream, array, allow_pickle=False)
    return packed.getbuffer()


def _decode(data: bytearray) -> Arrays:
    with zstandard.ZstdDecompressor().stream_reader(data) as stream:
        names = read_array(stream, allow_pickle=False).tolist()
        return {name: read_array(stream, allow_pickle=False) for name in names}


def _chained(checksum: bytes, part: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(checksum)
    digest.update(part)
    return digest.digest()
