"""Where an itemset occurs. Most patterns hold a best seller, whose long tid list a table can stand in for."""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, kernel
from pgsluice_miners.itemsets.counting import intersect

# Entries of the table below: 16 MB.
_BUDGET = 8_000_000


class Lookup(NamedTuple):
    """Tid lists, and those of the commonest members spread out by position."""

    tids: Ragged
    slots: Array  # by member: its row in `table`, or -1
    table: Array  # by slot and position: the degree

    @classmethod
    def of(cls, tids: Ragged, baskets: int) -> "Lookup":
        lengths = tids.lengths
        common = np.argsort(-lengths)[: min(_BUDGET // max(baskets, 1), int(np.count_nonzero(lengths)))]
        slots = np.full(len(lengths), -1, np.int64)
        slots[common] = np.arange(len(common))
        table = np.zeros((len(common), baskets), np.uint16)
        offsets, positions, degrees = tids
        for row, start, end in zip(table, offsets[common], offsets[common + 1], strict=True):
            row[positions[start:end]] = degrees[start:end]
        return cls(tids, slots, table)


@kernel
def occurrences(lookup: Lookup, row: Array, first: int, positions: Array, degrees: Array) -> int:
    """As `intersect`: write where an itemset occurs from position `first` on, and return how often."""
    offsets, lead = lookup.tids.offsets, row[0]
    for member in row:
        if member >= len(lookup.slots):
            return 0
        if member >= 0 and offsets[member + 1] - offsets[member] < offsets[lead + 1] - offsets[lead]:
            lead = member
    searched = np.empty(len(row), np.int32)
    for i in range(len(row)):
        searched[i] = row[i] if row[i] < 0 or lookup.slots[row[i]] < 0 else lead
    found = intersect(lookup.tids, searched, first, positions, degrees)
    for i in range(len(row)):
        if searched[i] != row[i]:
            spread, kept = lookup.table[lookup.slots[row[i]]], 0
            for j in range(found):
                position = positions[j]
                degree = min(degrees[j], spread[np.uint32(position)])
                positions[np.uint64(kept)], degrees[np.uint64(kept)] = position, degree
                kept += degree > 0
            found = kept
    return found
