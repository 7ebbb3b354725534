"""What a search of baskets is asked for, and the itemsets as it writes them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, kernel, lean_kernel, offsets_of
from pgsluice_miners.counts.constraints import NO_LINKS

# Columns of a table of itemsets. Each is a member added to a parent, which is an earlier row, or -1 for
# the empty itemset, or -2 - m for the single member m. START and LAST are positions.
PARENT, MEMBER, START, LAST = range(4)


class Goal(NamedTuple):
    minima: Array  # by position, never rising, above 0: the count that a lifetime from there needs
    items: Array  # each member's item
    unit: int  # the degree of a member that is wholly there
    max_length: int
    limit: int  # more itemsets than this raise `TooManyResults`
    excluded_pairs: Ragged = NO_LINKS  # by item


@dataclass(frozen=True)
class Grown:
    parts: list[tuple[Array, Array]]  # for each task: its table, and the counts over the lifetimes
    examined: int  # how many itemsets were counted on the way
    picks: Array | None = None  # those that are kept, if not all

    def __len__(self) -> int:
        return sum(len(counts) for _, counts in self.parts) if self.picks is None else len(self.picks)

    def counts(self) -> Array:
        return self._kept(np.concatenate([counts for _, counts in self.parts]))

    def positions(self) -> tuple[Array, Array]:
        """Where each lifetime starts, and where each itemset last occurs."""
        first, last = (np.concatenate([table[:, at] for table, _ in self.parts]) for at in (START, LAST))
        return self._kept(first), self._kept(last)

    def rows(self) -> Array:
        """The itemsets as a matrix in canonical form."""
        tables = [np.ascontiguousarray(table, np.int32) for table, _ in self.parts]
        tops = offsets_of(np.array(list(map(len, tables))))
        rows = np.empty((tops[-1], max(map(_longest, tables))), np.int32)
        for table, top in zip(tables, tops, strict=False):
            _write_rows(table, rows[top:])
        return self._kept(rows)

    def _kept(self, column: Array) -> Array:
        return column if self.picks is None else column[self.picks]


@kernel
def _longest(table: Array) -> int:
    lengths, longest = np.empty(len(table), np.int32), 1
    for row in range(len(table)):
        parent = table[row, PARENT]
        lengths[row] = lengths[parent] + 1 if parent >= 0 else 1 if parent == -1 else 2
        longest = max(longest, lengths[row])
    return longest


@lean_kernel
def _write_rows(table: Array, rows: Array) -> None:
    """Each is its parent's with one member put in. Without a sign, the padding is the highest number."""
    for row in range(len(table)):
        parent, member, before = table[row, PARENT], np.uint32(table[row, MEMBER]), np.uint32(0)
        for column in range(rows.shape[1]):
            own = np.uint32(rows[np.uint32(parent), column] if parent >= 0 else -1 if column else -2 - parent)
            rows[row, column], before = max(before, min(own, member)), own
