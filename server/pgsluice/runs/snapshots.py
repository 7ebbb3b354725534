"""A job's model in PostgreSQL: a base, and a log of the changes since.

An entry is some named arrays, cut into rows. Each row's SHA-256 covers the one before, so the last vouches
for the whole chain. A basket job's base has the names and the total size of its shards' own `parts`.
"""

import hashlib
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from pgsluice.database import Connection, packed
from pgsluice.database.packed import Unusable
from pgsluice.shards import parts
from pgsluice_miners.core.packing import Arrays

FORMAT = 2
# The log is folded into a new base past this many entries, or once it outweighs the base and this size.
# A run in a hurry leaves that to a later one, up to so many times these limits.
MOST_ENTRIES, _IN_A_HURRY = 200, 3
_SMALL = 1 << 20


class Head(NamedTuple):
    """The last entry that a model has taken in."""

    entry: int
    checksum: bytes
    base_size: int
    log_size: int

    def is_full(self, is_hurried: bool) -> bool:
        times = _IN_A_HURRY if is_hurried else 1
        return self.entry >= times * MOST_ENTRIES or self.log_size > times * max(self.base_size, _SMALL)

    def after(self, checksum: bytes, size: int, arrays: Arrays) -> "Head":
        if self.entry < 0:
            return Head(0, checksum, size + int(arrays.get("parts_size", 0)), 0)
        return Head(self.entry + 1, checksum, self.base_size, self.log_size + size)


NOTHING = Head(-1, b"", 0, 0)


def write(
    connection: Connection, job_id: int, head: Head, arrays: Arrays, unless: bytes | None = None
) -> Head:
    """Add an entry after `head`, or a new base after `NOTHING`. Skip it if its checksum is `unless`."""
    data = packed.encode(arrays)
    rows, checksum = [], head.checksum
    for number, piece in enumerate(packed.pieces(data)):
        checksum = _chained(checksum, piece)
        rows.append((job_id, head.entry + 1, number, FORMAT, checksum, piece))
    if checksum != unless:
        if head == NOTHING:
            parts.keep_only(connection, job_id, arrays.get("parts"))
            connection.execute("DELETE FROM sluice_internal.snapshot WHERE job_id = %s", [job_id])
        for row in rows:
            connection.execute("INSERT INTO sluice_internal.snapshot VALUES (%s, %s, %s, %s, %b, %b)", row)
    return head.after(checksum, len(data), arrays)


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
    for entry, pieces in groupby(rows, lambda row: row[0]):
        checksum, data = head.checksum, bytearray()
        for _, format_, stored, part in pieces:
            if format_ != FORMAT:
                raise Unusable(f"the snapshot has format {format_}, and this program reads {FORMAT}")
            checksum = _chained(checksum, part)
            if checksum != stored:
                raise Unusable(f"the snapshot is corrupt: entry {entry} fails its checksum")
            data += part
        arrays = packed.decode(data)
        head = head.after(checksum, len(data), arrays)
        yield head, arrays
    if head.checksum != last:
        raise Unusable("the snapshot is corrupt: entries are missing")


def _chained(checksum: bytes, part: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(checksum)
    digest.update(part)
    return digest.digest()
