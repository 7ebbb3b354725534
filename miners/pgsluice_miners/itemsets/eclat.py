"""Eclat (Zaki, 2000), extended to lifetimes and degrees: a depth-first search on tid lists and bitsets.

It finds all itemsets that reach their minimum count from some time on. Frequent patterns are the case where
all times are equal, and crisp ones the case where all degrees are. Pruning is sound because a subset occurs
wherever its superset does, to no lower degree, so it reaches the minimum count from the same time.

Each member is grown from by itself: project the baskets that hold it onto the members commoner than it, then
search that projection, on bitsets. Where the data is crisp and dense, each takes its bitsets from those of
the whole history instead. Projecting costs a step for each pair of frequent members in a basket, and each
longer candidate a step for every 64 baskets of its rarest member.

Constraints prune the search. An excluded pair is never joined. Targets rank after all other members, so
growing from them alone finds every itemset that holds one.
"""

from collections import ChainMap
from collections.abc import Iterator

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged, Stride, kernel, workers
from pgsluice_miners.core.arrays import commonest_first
from pgsluice_miners.counts.grown import Goal, Grown
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.itemsets.counting import lifetimes
from pgsluice_miners.itemsets.extension import FULL, TOO_LONG, extend
from pgsluice_miners.itemsets.projection import (
    LANES,
    Base,
    Ranked,
    find_extensions,
    gather,
    join_bits,
    project,
    set_bits,
)

# Bitsets of the whole history serve where the frequent members are, on average, in this share of the baskets.
_DENSE = 0.25
# Enough that the threads end at about the same time.
_TASKS_A_THREAD = 6


def grow(index: Index, goal: Goal, wanted: Array | None = None) -> Grown:
    """Mine an index. With `wanted`, by member, an itemset must hold one of those.

    >>> index = Index(np.zeros(3), Ragged.of_lists([[0, 1], [0, 1], [2]]).crisp())
    >>> grow(index, Goal(np.full(3, 2), np.arange(3), unit=1, max_length=4, limit=10)).rows().tolist()
    [[0, -1], [1, -1], [0, 1]]
    """
    (minima, _, unit, max_length, limit, _), lengths = goal, index.tids.lengths
    members = np.flatnonzero(lengths * unit >= (minima[-1] if len(minima) else 1))
    members = members[commonest_first(lengths[members])]
    is_wanted = np.ones(len(members), np.bool_) if wanted is None else wanted[members]
    members, is_wanted = np.append(members[~is_wanted], members[is_wanted]), np.sort(is_wanted)
    singles = lifetimes(index, members.astype(np.int32)[:, None], minima)
    heads = np.column_stack([np.full(len(members), -1), members, singles.start, singles.last])
    is_head, members = is_wanted & (singles.start >= 0), members[singles.start >= 0]
    parts = [(heads[is_head].astype(np.int32), singles.since_start[is_head])]
    found, examined = int(is_head.sum()), int(np.count_nonzero(lengths))
    if found > limit:
        raise TooManyResults(limit)
    if max_length > 1 and found and len(members) > 1:
        ranked = _rank(index, members, goal, max(len(members) - found, 1))
        size = int(lengths[members].sum())
        tasks = min(workers.task_count(size, each=_TASKS_A_THREAD), found)
        queue = iter([(task, tasks) for task in range(tasks)])
        done = workers.map(lambda _: _run(ranked, queue, max_length, limit), range(workers.task_count(size)))
        grown = [part for _, part in sorted(ChainMap(*done).items())]
        parts += [(table, counts) for table, counts, _ in grown]
        examined += sum(tried for _, _, tried in grown)
        if sum(len(counts) for _, counts in parts) > limit:
            raise TooManyResults(limit)
    return Grown(parts, examined)


def _rank(index: Index, members: Array, goal: Goal, first_head: int) -> Ranked:
    minima, items, unit, _, _, excluded_pairs = goal
    entries = int(index.tids.lengths[members].sum())
    if unit == 1 and entries >= _DENSE * len(members) * len(index):
        baskets = Ragged.of_lists([])
        bitsets = np.zeros((len(members), (len(index) + 63) // 64), np.uint64)
        workers.run(set_bits, entries // 16, index.tids, members, bitsets)
    else:
        tids = index.tids if unit > 1 else Ragged(index.tids.offsets, index.tids.values)
        baskets, bitsets = tids.transposed(len(index), members), np.zeros((0, 0), np.uint64)
    items = items[members].astype(np.int32)
    has_twins = len(np.unique(items)) < len(items)
    return Ranked(
        index.tids, members, items, baskets, bitsets, minima, has_twins, excluded_pairs, first_head, unit
    )


def _run(
    ranked: Ranked, queue: Iterator[Stride], max_length: int, limit: int
) -> dict[Stride, tuple[Array, Array, int]]:
    """Do tasks until none is left. They share their memory, as touching new pages can outlast a task."""
    # Pages of these take memory only as far as the largest projection reaches.
    entries = len(ranked.baskets.values) + LANES
    base = np.empty(entries, np.int32), np.empty(entries, np.int32), np.empty(entries, np.uint16)
    # An itemset of n members brings its 2ⁿ − 1 subsets, so one of this length is already too much.
    too_long = (limit + 1).bit_length()
    # Room for the results is guessed, and widened if it runs out.
    room, allowed, grown = min(limit, 1 << 19), limit, {}
    table, counts = np.empty((room, 4), np.int32), np.empty(room, np.int64)
    for stride in queue:
        while True:
            found, examined = _grow(ranked, stride, min(max_length, too_long), too_long, base, table, counts)
            if found >= 0:
                break
            if found == TOO_LONG or len(counts) >= allowed:
                raise TooManyResults(limit)
            room = min(allowed, 8 * room)
            table, counts = np.empty((room, 4), np.int32), np.empty(room, np.int64)
        grown[stride] = table[:found], counts[:found], examined
        table, counts, allowed = table[found:], counts[found:], allowed - found
    return grown


@kernel
def _grow(
    ranked: Ranked, stride: Stride, max_length: int, too_long: int, base: Base, table: Array, counts: Array
) -> tuple[int, int]:
    """Returns how many itemsets were written (or why it stopped), and how many were examined."""
    count, dense = len(ranked.members), len(ranked.bitsets) > 0
    sums, column = np.zeros(count, np.int64), np.full(count, -1, np.int32)
    extensions, everywhere = np.empty(count + 1, np.int32), np.empty(len(ranked.minima) * dense, np.int32)
    tally = sums, column, extensions, np.empty(count, np.int64)
    for position in range(len(everywhere)):
        everywhere[position] = position
    found = examined = int(np.int64(0))
    for head in range(count - 1 - stride[0], ranked.first_head - 1, -stride[1]):
        member = ranked.members[head]
        entries = slice(ranked.tids.offsets[member], ranked.tids.offsets[member + 1])
        positions, own = ranked.tids.values[entries], ranked.tids.degrees[entries]
        if dense:
            positions, minima, width, met, gathered = everywhere, ranked.minima, head, head, 0
        else:
            minima = np.empty(len(positions), np.int64)
            gathered = gather(ranked, head, positions, own, base, minima)
            width, met = find_extensions(ranked, head, base, gathered, minima, tally)
        examined += met
        if width == 0:
            continue
        size, depths = len(positions), min(max_length - 1, width + 1)
        bits = np.empty(depths * width * ((size + 63) // 64), np.uint64)
        # The degrees of each extension, then those of the prefix at each depth.
        degrees = np.empty((width + depths, size if ranked.unit > 1 else 0), np.uint16)
        if dense:
            width = join_bits(ranked, head, extensions, bits)
        else:
            project(base, gathered, own, extensions[:width], column, bits, degrees)
        work = bits, degrees, minima, np.empty((depths, width, 4), np.int64), np.empty((4, depths), np.int64)
        out = table, counts, found
        found, tried = extend(ranked, head, positions, extensions[:width], work, too_long, out)
        examined += tried
        if found in (FULL, TOO_LONG):
            break
    return found, examined
