"""How a basket job's lines reach its shards: read by each from the source, or handed out with a change."""

from collections.abc import Collection, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from pgsluice.capture.source import Source
from pgsluice.kinds.attributes import Attributes
from pgsluice.kinds.baskets.lines import read_lines
from pgsluice.kinds.rejections import Rejection
from pgsluice_miners.baskets.lines import Lines, pack_lines, unpack_lines
from pgsluice_miners.core import Array, Dictionary, Strings
from pgsluice_miners.core.packing import Arrays, pack_strings, unpack_strings
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.incremental.shards import Shards


def read_whole(shard: Shard, source: Source, attributes: Attributes) -> tuple[int, dict[str, Rejection]]:
    """Stage all of the shard's baskets. Returns how many that touches, and those that are rejected."""
    rejected: dict[str, Rejection] = {}
    with closing(read_lines(source, attributes, rejected)) as lines:
        return shard.stage(None, lines), rejected


class Change(NamedTuple):
    """The lines that replace some baskets."""

    keys: Strings
    owners: Array  # beside the keys: their shards
    lines: Sequence[Lines]

    @classmethod
    def unpacked(cls, arrays: Arrays) -> "Change":
        return cls(unpack_strings("changed", arrays), arrays["owners"], unpack_lines(arrays))

    def packed(self) -> Arrays:
        return pack_strings("changed", self.keys) | {"owners": self.owners} | pack_lines(list(self.lines))

    def stage(self, shards: Shards, only: Collection[int] | None = None) -> int:
        """Give each shard its own baskets. Returns how many baskets that touches."""
        if shards.count == 1:
            return sum(shards.each(Shard.stage, self.keys, self.lines))
        known = Dictionary()
        numbers = known.add(self.keys)
        # Lines without a key belong to the first shard.
        owner_of = np.zeros(len(known) + 1, np.uint8)
        owner_of[numbers] = self.owners
        owners, parts = [owner_of[known.find(chunk.keys)] for chunk in self.lines], {}
        for number in np.unique(self.owners).tolist():
            if only is None or number in only:
                lines = [
                    chunk.take(np.flatnonzero(own == number))
                    for chunk, own in zip(self.lines, owners, strict=True)
                ]
                parts[number] = self.keys.take(self.owners == number), lines
        return sum(shards.map(Shard.stage, parts))
