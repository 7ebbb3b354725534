"""A level-wise miner of up-to-date patterns, to measure ours against.

It joins patterns into candidates, prunes those with a subset that is no pattern, and counts the rest by
intersecting lists of baskets, with the same compiled, threaded kernel that the product uses for recounts.
"""

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Dictionary, Strings, spans, stack_rows
from pgsluice_miners.itemsets.counting import lifetimes
from pgsluice_miners.options.min_count import MinCount


def mine(index: Index, minimum: MinCount, max_length: int) -> tuple[Array, Array, int]:
    """The patterns as an itemset matrix, their counts, and the number of candidates counted."""
    minima = minimum.by_position(index.times)
    rows = np.flatnonzero(index.tids.lengths).astype(np.int32)[:, None]
    levels, counts, examined = [], [], 0
    while len(rows):
        seen = lifetimes(index, rows, minima)
        examined += len(rows)
        levels.append(rows[seen.start >= 0])
        counts.append(seen.since_start[seen.start >= 0])
        rows = _candidates(levels[-1]) if len(levels) < max_length else rows[:0]
    return stack_rows(*levels), np.concatenate(counts), examined


def _candidates(rows: Array) -> Array:
    """`rows` is sorted, so patterns that differ only in their last item stand together."""
    group = np.cumsum(np.append(True, (rows[1:, :-1] != rows[:-1, :-1]).any(axis=1)))[: len(rows)]
    later = np.searchsorted(group, group, side="right") - np.arange(len(rows)) - 1
    joined = np.column_stack(
        [np.repeat(rows, later, axis=0), rows[spans(np.arange(len(rows)) + 1, later), -1]]
    )
    known = Dictionary(Strings.of_rows(rows))
    for column in range(rows.shape[1] - 1):
        joined = joined[known.find(Strings.of_rows(np.delete(joined, column, axis=1))) >= 0]
    return joined
