"""Returns: the lines of an item whose quantities in a basket add up to 0 or less.

They are in no pattern. But an item's value is net of them, and a job counts the baskets with nothing else.
"""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.census import Census
from pgsluice_miners.baskets.values import VALUE, sum_by
from pgsluice_miners.core import Array, Ragged, offsets_of
from pgsluice_miners.core.ragged_store import RaggedStore
from pgsluice_miners.counts.results import ALWAYS, NEVER


class Returned(NamedTuple):
    """Some baskets with returns."""

    ids: Array
    times: Array
    sizes: Array  # how many items each holds beside its returns
    lengths: Array  # how many entries each has in the next two; none unless the job has values
    members: Array
    values: Array

    @property
    def entries(self) -> Ragged:
        return Ragged(offsets_of(self.lengths), self.members)


NOTHING_RETURNED = Returned._make([*np.zeros((5, 0), np.int64), np.zeros(0, VALUE)])


class Returns:
    """Those of one shard. The methods that change them add the difference to `totals`, a value by member."""

    def __init__(self) -> None:
        self._census, self.stored, self._start = Census(), RaggedStore(np.int32, VALUE), ALWAYS
        self.baskets = 0  # that hold only returns, from the window's start on

    def replace(self, dropped: Array, new: Returned, totals: Array) -> None:
        if len(gone := self._census.among(dropped)):
            self._count(gone[self._census.times[gone] >= self._start], -1, totals)
            self._census.drop(gone)
            self.stored.drop(gone)
        if len(new.ids):
            self._census.put(new.ids, new.times, new.sizes)
            self.stored.put(new.ids, new.lengths, new.members.astype(np.int32), new.values)
            self._count(new.ids[new.times >= self._start], 1, totals)

    def move_start(self, start: int, totals: Array) -> None:
        if start != self._start:
            passed = self._census.between(min(start, self._start), max(start, self._start) - 1)
            self._count(passed, 1 if start < self._start else -1, totals)
            self._start = start

    def all(self) -> Returned:
        ids = self._census.between(ALWAYS, NEVER)
        offsets, members, values = self.stored.take(ids)
        return Returned(
            ids, self._census.times[ids], self._census.sizes[ids], np.diff(offsets), members, values
        )

    def _count(self, ids: Array, sign: int, totals: Array) -> None:
        self.baskets += sign * int(np.count_nonzero(self._census.sizes[ids] == 0))
        _, members, values = self.stored.take(ids)
        totals += sign * sum_by(members, values, len(totals))
