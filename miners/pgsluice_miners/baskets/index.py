"""Tid lists from the tree: for each member, the baskets that hold it, in order of time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgsluice_miners.baskets.tree import Tree
from pgsluice_miners.core import Array, Ragged, Stride, lean_kernel, workers

# Tid lists, and the new position for each of their old ones.
_Moved = tuple[Ragged, Array]


@dataclass(frozen=True)
class Index:
    """Some baskets, oldest first. A basket's place in this order is its *position*."""

    ids: Array
    times: Array
    tids: Ragged  # by member: the rising positions of its baskets, and its degree in each

    @classmethod
    def of(cls, tree: Tree, ids: Array) -> "Index":
        ids = ids[np.argsort(tree.time[ids], kind="stable")]
        return cls(ids, tree.time[ids], tree.paths(ids).transposed(tree.members))

    def __len__(self) -> int:
        return len(self.ids)


class History:
    """The index of a whole tree that keeps changing: an index taken once, and the baskets changed since."""

    def __init__(self, tree: Tree, base: Index | None = None, changed: Array | None = None) -> None:
        self.tree = tree
        self.base = Index.of(tree, tree.ids()) if base is None else base
        self.changed = np.zeros(0, np.int64) if changed is None else changed

    def after(self, ids: Array) -> "History":
        """The history now that these baskets, too, have been inserted, replaced or deleted."""
        return History(self.tree, self.base, np.union1d(self.changed, ids))

    @cached_property
    def added(self) -> Index:
        """The baskets that came, or were replaced, since the base."""
        return Index.of(self.tree, self.tree.present(self.changed))

    @property
    def removed(self) -> int:
        """How many baskets of the base went, or were replaced."""
        return len(self.base) + len(self.added) - self.tree.baskets

    @property
    def ids(self) -> Array:
        return self._order[0] if len(self.changed) else self.base.ids

    @cached_property
    def times(self) -> Array:
        return self.tree.time[self.ids] if len(self.changed) else self.base.times

    def index(self, members: Array) -> Index:
        """The current index. Only the lists of `members` are sure to be filled, as each costs its length."""
        if len(self.changed) == 0:
            return self.base
        wanted = np.zeros(self.tree.members, np.bool_)
        wanted[members[(members >= 0) & (members < len(wanted))]] = True
        _, base_moves, added_moves = self._order
        lists = Ragged.empty(self.tree.header.baskets * wanted)
        base, added = (self.base.tids, base_moves), (self.added.tids, added_moves)
        workers.run(_merge, len(lists.values), base, added, np.flatnonzero(wanted), lists, each=4)
        return Index(self.ids, self.times, lists)

    @cached_property
    def _order(self) -> tuple[Array, Array, Array]:
        """Ids by position, and where the base's baskets (-1: gone) and the added ones now are."""
        gone = np.zeros(max(len(self.tree.end), self.changed[-1] + 1), np.bool_)
        gone[self.changed] = True
        ids = np.empty(self.tree.baskets, np.int64)
        base_moves, added_moves = np.empty(len(self.base), np.int32), np.empty(len(self.added), np.int32)
        base, added = (self.base.ids, self.base.times), (self.added.ids, self.added.times)
        _interleave((*base, base_moves), (*added, added_moves), gone, ids)
        return ids, base_moves, added_moves


@lean_kernel
def _interleave(base: tuple[Array, ...], added: tuple[Array, ...], gone: Array, ids: Array) -> None:
    base_ids, base_times, base_moves = base
    added_ids, added_times, added_moves = added
    position, j = 0, 0
    for i in range(len(base_ids) + 1):
        while j < len(added_ids) and (i == len(base_ids) or added_times[j] < base_times[i]):
            ids[position], added_moves[j] = added_ids[j], position
            position += 1
            j += 1
        if i == len(base_ids):
            break
        if gone[base_ids[i]]:
            base_moves[i] = -1
        else:
            ids[position], base_moves[i] = base_ids[i], position
            position += 1


@lean_kernel
def _merge(old: _Moved, new: _Moved, members: Array, out: Ragged, stride: Stride) -> None:
    ((base_offsets, base_positions, base_degrees), base_moves), (added, added_moves) = old, new
    _, positions, degrees = out
    for member in members[stride[0] :: stride[1]]:
        target = np.uint64(out.offsets[member])
        known = member < len(base_offsets) - 1
        i = np.uint64(base_offsets[member] if known else 0)
        stop = np.uint64(base_offsets[member + 1] if known else 0)
        last = added.offsets[member + 1]
        for j in range(added.offsets[member], last + 1):
            until = added_moves[added.values[j]] if j < last else 2**31
            while i < stop:
                position = base_moves[np.uint32(base_positions[i])]
                if position > until:
                    break
                if position >= 0:
                    positions[target], degrees[target] = position, base_degrees[i]
                    target += np.uint64(1)
                i += np.uint64(1)
            if j < last:
                positions[target], degrees[target] = until, added.degrees[j]
                target += np.uint64(1)
