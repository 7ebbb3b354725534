"""Sums over the baskets that hold an itemset from some time on: histograms of its degrees, or its value.

They add up over baskets, so they are kept, and follow the changed baskets that hold their itemset. Only new
ones read the history, and then only the baskets between their start and the nearest one that is kept.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Dictionary, Strings, with_room
from pgsluice_miners.core.links import Links
from pgsluice_miners.core.ragged_store import RaggedStore
from pgsluice_miners.counts.results import NEVER
from pgsluice_miners.incremental.history import History
from pgsluice_miners.itemsets.trie import Trie

# Entries held at once. Quantities with many distinct values could otherwise fill the memory.
BUDGET = 8_000_000

# `measure(index, rows, spans, argument)` gives a row of sums for each itemset and its two times.
Measure = Callable[..., csr_array]


def from_history(
    history: History, measure: Measure, rows: Array, since: Array, argument: object
) -> csr_array:
    """The sums for these itemsets and starts, with nothing kept."""
    return history.summed(measure, rows, np.column_stack([since, np.full(len(since), NEVER)]), argument)


def _summed(index: Index, measure: Measure, *arguments: object) -> csr_array:
    return measure(index, *arguments)


class Sums:
    """A kept row has the sums from its time up to a `horizon`, negated if the horizon is the earlier.

    What is asked for is the row of its start, less the row of the time NEVER. So a basket at or after the
    horizon changes one row of each of its itemsets, however many starts those have.
    """

    def __init__(self, measure: Measure, trie: Trie, horizon: int = NEVER) -> None:
        self._measure, self._trie, self._horizon = measure, trie, horizon
        self._clear()

    def _clear(self) -> None:
        self._known, self._by_slot, self._entries = Dictionary(), Links(), RaggedStore(np.int32, np.int64)
        self._slots, self._times = np.zeros((2, 0), np.int64)
        self._neighbours: tuple[Array, Array, Array] | None = None
        self._needed, self._entries_in_use = 0, 0

    def apply(self, removed: Index, added: Index, slots: Array, earliest: Array) -> None:
        """Follow a change that holds the itemsets `slots`. `earliest` says, by slot, from when on."""
        at = self._by_slot.to(slots)
        at = at[np.maximum(self._times[at], self._horizon) > earliest[self._slots[at]]]
        if len(at):
            sums, ends = self._take(at), np.full(len(at), self._horizon)
            for index, sign in ((added, 1), (removed, -1)):
                if len(index):
                    sums = sums + self._between(partial(_summed, index), at, ends, sign)
            self._put(at, sums)

    def of(self, history: History, slots: Array, since: Array, argument: object) -> csr_array:
        self._argument = argument
        if self._entries_in_use > BUDGET:
            self._clear()
        sums = self._take(self._rows(history, slots, since))
        if self._horizon != NEVER:
            sums = sums - self._take(self._rows(history, slots, np.full(len(slots), NEVER)))
        return sums

    def trim(self, needed: Callable[[], tuple[Array, Array]]) -> None:
        """Once a fifth of the rows are new, keep only those for the slots and starts that are `needed`."""
        if self._neighbours is None:
            self._note_neighbours()
        elif len(self._known) > self._needed * 5 // 4 + 100:
            is_kept = np.append(self._times[: len(self._known)] == NEVER, False)
            is_kept[self._known.find(Strings.of_numbers(*needed()))] = True
            at = np.flatnonzero(is_kept[:-1])
            slots, times, sums = self._slots[at], self._times[at], self._take(at)
            self._clear()
            self._put(self._add(slots, times)[0], sums)
            self._note_neighbours()

    def _add(self, slots: Array, times: Array) -> tuple[Array, Array]:
        """The rows of these, and the new ones among them, with those of an itemset together."""
        first = len(self._known)
        rows, size = self._known.add(Strings.of_numbers(slots, times)), len(self._known)
        new = self._known.strings(first).joined().view(np.int64).reshape(-1, 2).T
        self._slots, self._times = with_room(self._slots, size), with_room(self._times, size)
        self._slots[first:size], self._times[first:size] = new
        self._by_slot.add(new[0])
        return rows, first + np.argsort(new[0], kind="stable")

    def _rows(self, history: History, slots: Array, times: Array) -> Array:
        rows, new = self._add(slots, times)
        if len(new):
            near = self._nearest(history, new)
            sums = self._between(history.summed, new, np.where(near < 0, self._horizon, self._times[near]), 1)
            self._put(new, sums)
            if len(at := np.flatnonzero(near >= 0)):
                self._put(new[at], sums[at] + self._take(near[at]))
        return rows

    def _between(self, summed: Measure, at: Array, ends: Array, sign: int) -> csr_array:
        """For these rows, the sums from their own times up to the `ends`, negated where those are earlier."""
        times = self._times[at]
        spans = np.column_stack([np.minimum(times, ends), np.maximum(times, ends)])
        sums = summed(self._measure, self._trie.rows.take(self._slots[at], axis=0), spans, self._argument)
        sums.data *= np.where(times < ends, sign, -sign).repeat(np.diff(sums.indptr))
        self._width = sums.shape[1]
        return sums

    def _note_neighbours(self) -> None:
        """Order the rows that there now are by itemset and time, for `_nearest`."""
        self._needed = len(self._known)
        times, ranks = np.unique(self._times[: self._needed], return_inverse=True)
        order = np.argsort(keys := self._slots[: self._needed] << 32 | ranks)
        self._neighbours = (times, keys[order], order) if self._needed else None

    def _nearest(self, history: History, at: Array) -> Array:
        """For each of these rows, an older one of its itemset at a near time; -1 if the horizon is nearer."""
        if self._neighbours is None:
            return np.full(len(at), -1)
        (times, keys, order), slots = self._neighbours, self._slots[at]
        places = np.searchsorted(keys, slots << 32 | np.searchsorted(times, self._times[at]))
        beside = order[np.clip(places + np.array([[-1], [0]]), 0, len(order) - 1)]
        later = history.baskets_from(np.append(self._times[np.append(at, beside)], self._horizon))
        own, *others = later[:-1].reshape(3, -1)
        direct = np.abs(own - later[-1])
        distances = np.where(self._slots[beside] == slots, np.abs(others - own), direct)
        return np.where(distances.min(axis=0) < direct, beside[distances.argmin(axis=0), range(len(at))], -1)

    def _take(self, at: Array) -> csr_array:
        offsets, columns, sums = self._entries.take(at)
        return csr_array((sums, columns, offsets.astype(np.int32)), shape=(len(at), self._width))

    def _put(self, at: Array, sums: csr_array) -> None:
        entries = self._entries
        self._entries_in_use += sums.nnz - int(entries.sizes[at[at < len(entries.sizes)]].sum())
        entries.put(at, np.diff(sums.indptr), sums.indices.astype(np.int32), sums.data)
        if entries.used > 2 * self._entries_in_use + 1000:
            offsets, *columns = entries.take(ids := entries.ids())
            self._entries = RaggedStore(np.int32, np.int64)
            self._entries.put(ids, np.diff(offsets), *columns)
