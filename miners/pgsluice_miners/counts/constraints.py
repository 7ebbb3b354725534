"""Which itemsets a job looks for."""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, inlined, lean_kernel

NO_LINKS = Ragged.of_lists([])


class Constraints(NamedTuple):
    """Methods take matrices of items, padded with -1.

    >>> constraints = Constraints(Ragged.of_lists([[2], [], [0]]), np.array([False, True, False]))
    >>> items = np.array([[0, 2], [0, 1], [2, -1]])
    >>> constraints.allow(items).tolist(), constraints.are_targets(items).any(axis=1).tolist()
    ([False, True, True], [False, True, False])
    """

    excluded_pairs: Ragged = NO_LINKS  # by item: those that no pattern holds with it, rising
    targets: Array | None = None  # by item: whether it is one

    def excluded_codes(self) -> Array:
        """Each pair, both ways round, as one rising number."""
        pairs: Array = self.excluded_pairs.owners().astype(np.int64) << 32 | self.excluded_pairs.values
        return pairs

    def allow(self, items: Array) -> Array:
        allowed = np.ones(len(items), np.bool_)
        if len(self.excluded_pairs.values):
            _strike_excluded(self.excluded_pairs, np.ascontiguousarray(items, np.int64), allowed)
        return allowed

    def are_targets(self, items: Array) -> Array:
        """Without targets, every item is one."""
        return items >= 0 if self.targets is None else np.append(self.targets, False)[items]


def items_of_pairs(pairs: Array) -> Array:
    """What `excluded_codes` gives, as a matrix of items."""
    return np.column_stack(np.divmod(pairs, 1 << 32))


@inlined
def is_excluded_pair(excluded_pairs: Ragged, one: int, other: int) -> bool:
    """Whether two items never join: they are the same, or stand on one line."""
    offsets, values = excluded_pairs.offsets, excluded_pairs.values
    found = one == other
    if max(one, other) < len(offsets) - 1:
        # An item has few categories, where a category has many items.
        is_shorter = offsets[one + 1] - offsets[one] < offsets[other + 1] - offsets[other]
        row, wanted = (one, other) if is_shorter else (other, one)
        for at in range(offsets[row], offsets[row + 1]):
            found |= values[at] == wanted
    return found


@lean_kernel
def _strike_excluded(excluded_pairs: Ragged, items: Array, allowed: Array) -> None:
    for row in range(len(items)):
        for last in range(1, items.shape[1]):
            for first in range(last if items[row, last] >= 0 else 0):
                allowed[row] &= not is_excluded_pair(excluded_pairs, items[row, first], items[row, last])
