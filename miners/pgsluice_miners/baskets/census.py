"""The time and the size of each basket, and what a window asks of those, without a pass over all baskets."""

import numpy as np

from pgsluice_miners.core import Array, with_room
from pgsluice_miners.core.arrays import resized
from pgsluice_miners.counts.results import ALWAYS, NEVER


class Census:
    """Ids mostly rise with time. So each block of them knows its span, and few blocks need to be read.

    >>> census = Census()
    >>> census.put(np.array([1, 2, 3]), times=np.array([30, 10, 20]), sizes=np.array([2, 2, 1]))
    >>> census.between(20, 40).tolist(), census.newest(25)
    ([1, 3], (20, 30))
    """

    def __init__(self, block: int = 256) -> None:
        self._block = block
        # By id, in whole blocks.
        self.times, self.sizes = np.zeros(0, np.int64), np.zeros(0, np.int32)
        self._is_there = np.zeros(0, np.bool_)
        # By block.
        self._earliest, self._latest = np.zeros(0, np.int64), np.zeros(0, np.int64)

    def put(self, ids: Array, times: Array, sizes: Array) -> None:
        """Add baskets that are not there."""
        blocks = int(ids.max(initial=-1)) // self._block + 1
        if blocks > len(self._latest):
            self._earliest = with_room(self._earliest, blocks, NEVER)
            self._latest = with_room(self._latest, blocks, ALWAYS)
            columns, size = (self.times, self.sizes, self._is_there), len(self._latest) * self._block
            self.times, self.sizes, self._is_there = (resized(each, size) for each in columns)
        self.times[ids], self.sizes[ids] = times, sizes
        self._mark(ids, True)

    def drop(self, ids: Array) -> None:
        """Remove baskets that are there."""
        self._mark(ids, False)

    def among(self, ids: Array) -> Array:
        """Those of these baskets that are there."""
        ids = ids[ids < len(self._is_there)]
        there: Array = ids[self._is_there[ids]]
        return there

    def between(self, first: int, last: int) -> Array:
        """The rising ids of the baskets from one time to another."""
        ids = self._in_blocks((self._latest >= first) & (self._earliest <= last))
        chosen: Array = ids[(self.times[ids] >= first) & (self.times[ids] <= last)]
        return chosen

    def newest(self, now: int) -> tuple[int, int]:
        """The latest time of a basket that is not after `now`, and the earliest that is."""
        across = self.times[self._in_blocks((self._earliest <= now) & (self._latest > now))]
        past = np.append(self._latest[self._latest <= now], across[across <= now])
        future = np.append(self._earliest[self._earliest > now], across[across > now])
        return int(past.max(initial=ALWAYS)), int(future.min(initial=NEVER))

    def _mark(self, ids: Array, is_there: bool) -> None:
        self._is_there[ids] = is_there
        blocks = np.flatnonzero(np.bincount(ids // self._block))
        times = self.times.reshape(-1, self._block)[blocks]
        there = self._is_there.reshape(-1, self._block)[blocks]
        self._earliest[blocks] = times.min(axis=1, where=there, initial=NEVER)
        self._latest[blocks] = times.max(axis=1, where=there, initial=ALWAYS)

    def _in_blocks(self, is_wanted: Array) -> Array:
        return self.among((np.flatnonzero(is_wanted)[:, None] * self._block + np.arange(self._block)).ravel())
