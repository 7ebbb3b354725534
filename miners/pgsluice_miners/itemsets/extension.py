"""The second step of `growth`: a depth-first search of one projection, on bitsets, as in Eclat."""

from typing import Any

import numpy as np

from pgsluice_miners.core import Array, inlined, lean_kernel
from pgsluice_miners.core.bits import highest, lowest, ones
from pgsluice_miners.counts.constraints import clash
from pgsluice_miners.itemsets.projection import Ranked

# Columns of the table of itemsets. Each is a member added to a parent, which is an earlier row, or -1 for
# the empty itemset, or -2 - m for the single member m. START and LAST are positions.
PARENT, MEMBER, START, LAST = range(4)
# Why `extend` stopped.
FULL, TOO_LONG = -1, -2
# Columns that describe a pattern on the search's stack: its last member's column, its row in the table,
# where its bitset starts, and how many bits that has.
_COLUMN, _PLACE, _BITS, _ONES = range(4)


@lean_kernel
def extend(
    ranked: Ranked, head: int, positions: Array, extensions: Array, work: Any, too_long: int, out: Any
) -> tuple[int, int]:
    """Write every pattern whose rarest member is `head`, depth first.

    Depth d of the stack holds the patterns of d + 2 members that extend the one chosen at depth d − 1.
    """
    (bits, degrees, minima, stack, cursors), (table, counts, found) = work, out
    filled, chosen = cursors[0], cursors[1]
    size, width, depths, unit = len(positions), len(extensions), len(filled), ranked.unit
    words, fuzzy = (size + 63) // 64, unit > 1
    clashes, items = ranked.clashes, ranked.items
    may_clash = ranked.has_twins or len(clashes.values) > 0
    for j in range(width):
        stack[0, j, _COLUMN], stack[0, j, _BITS] = j, j * words
    member = ranked.members[head]
    holders = ranked.tids.offsets[member + 1] - ranked.tids.offsets[member]
    depth, parent, examined = 0, -2 - member, 0
    source, pick, stop, prefix_ones = 0, -1, width, -1
    while True:
        # Fill `depth` by joining pattern `pick` of the depth above with each later one (depth 0: as it is).
        filled[depth] = chosen[depth] = 0
        for other in range(pick + 1, stop):
            first, second = stack[source, pick if depth else other], stack[source, other]
            j = second[_COLUMN]
            if (
                depth
                and may_clash
                and clash(clashes, items[extensions[j]], items[extensions[first[_COLUMN]]])
            ):
                continue
            if depth and not fuzzy and second[_ONES] == prefix_ones:
                # The second occurs wherever the common prefix does, so the join occurs just where the first
                # does, and shares its bitset and lifetime. On dense data that is most joins.
                own, total, count = first[_BITS], first[_ONES], counts[first[_PLACE]]
                start, last = table[first[_PLACE], START], table[first[_PLACE], LAST]
            else:
                own, total = (depth * width + filled[depth]) * words, 0
                left, right, target = np.uint64(first[_BITS]), np.uint64(second[_BITS]), np.uint64(own)
                for word in range(np.uint64(words)):
                    both = bits[left + np.uint64(word)] & bits[right + np.uint64(word)]
                    bits[target + np.uint64(word)] = both
                    total += ones(both)
                examined += depth > 0
                if total * unit < minima[size - 1]:
                    continue
                start, last, count = _lifetime(bits, own, total, minima, fuzzy, degrees, width + depth, j)
                if start < 0:
                    continue
                start, last = positions[start], positions[last]
            if depth + 2 >= too_long:
                return TOO_LONG, examined
            if found == len(counts):
                return FULL, examined
            table[found, PARENT], table[found, MEMBER] = parent, ranked.members[extensions[j]]
            table[found, START], table[found, LAST], counts[found] = start, last, count
            entry = stack[depth, filled[depth]]
            entry[_COLUMN], entry[_PLACE], entry[_BITS], entry[_ONES] = j, found, own, total
            filled[depth] += 1
            found += 1
        while depth >= 0 and (depth + 1 == depths or chosen[depth] + 1 >= filled[depth]):
            depth -= 1
        if depth < 0:
            return found, examined
        source, pick, stop = depth, chosen[depth], filled[depth]
        prefix_ones = stack[depth - 1, chosen[depth - 1] - 1, _ONES] if depth else holders
        parent, j = stack[depth, pick, _PLACE], stack[depth, pick, _COLUMN]
        chosen[depth] += 1
        depth += 1
        for basket in range(degrees.shape[1]):
            degrees[width + depth, basket] = min(degrees[width + source, basket], degrees[j, basket])


@inlined
def _lifetime(
    bits: Array, at: int, total: int, minima: Array, fuzzy: bool, degrees: Array, prefix: int, column: int
) -> tuple[int, int, int]:
    """The baskets where a bitset's lifetime starts (-1: it has none) and ends, and its count between."""
    size = len(minima)
    words = (size + 63) // 64
    if fuzzy:
        total = 0
        for word in range(words):
            rest = bits[at + word]
            while rest:
                basket = np.uint64(64 * word + lowest(rest))
                total += min(degrees[prefix, basket], degrees[column, basket])
                rest &= rest - np.uint64(1)
    for word in range(words):
        if total < minima[size - 1]:
            break
        rest = bits[at + word]
        # Minima never rise, so a count that misses the word's last one misses them all.
        if not fuzzy and total < minima[min(64 * word + 63, size - 1)]:
            total -= ones(rest)
            continue
        while rest:
            start = 64 * word + lowest(rest)
            if total >= minima[start]:
                top = words - 1
                while bits[at + top] == 0:
                    top -= 1
                return start, 64 * top + highest(bits[at + top]), total
            total -= min(degrees[prefix, start], degrees[column, start]) if fuzzy else 1
            rest &= rest - np.uint64(1)
    return -1, -1, 0
