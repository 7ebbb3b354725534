"""What a search of baskets is asked for, and the itemsets as it writes them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, sort_rows, stack_rows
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
        return self._kept(stack_rows(*(_rows(table) for table, _ in self.parts)))

    def _kept(self, column: Array) -> Array:
        return column if self.picks is None else column[self.picks]


def _rows(table: Array) -> Array:
    columns, at = [table[:, MEMBER]], table[:, PARENT]
    while (at != -1).any():
        inner = np.maximum(at, 0)
        columns.append(np.where(at >= 0, table[inner, MEMBER], -2 - at))
        at = np.where(at >= 0, table[inner, PARENT], -1)
    return sort_rows(np.column_stack(columns))
