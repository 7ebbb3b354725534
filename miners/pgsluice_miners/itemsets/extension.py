"""The second step of `eclat`: a depth-first search of one projection, on bitsets.

A *perfect extension* of a pattern is a crisp member that occurs wherever the pattern does. Adding it changes
no count and no lifetime, of that pattern or of a longer one. So it is set aside while those are searched for,
and then they are all written again with it.
"""

from typing import Any

import numpy as np

from pgsluice_miners.core import Array, inlined, lean_kernel
from pgsluice_miners.core.bits import highest, lowest, ones
from pgsluice_miners.counts.constraints import is_excluded_pair
from pgsluice_miners.counts.grown import LAST, MEMBER, PARENT, START
from pgsluice_miners.itemsets.projection import Ranked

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

    Depth d of the stack holds the patterns of d + 2 members that extend the one chosen at depth d − 1. That
    one's perfect extensions are at the far end.
    """
    (bits, degrees, minima, stack, cursors), (table, counts, found) = work, out
    filled, chosen, first_row, aside = cursors[0], cursors[1], cursors[2], cursors[3]
    size, width, depths, unit = len(positions), len(extensions), len(filled), ranked.unit
    words, fuzzy = (size + 63) // 64, unit > 1
    excluded_pairs, items = ranked.excluded_pairs, ranked.items
    may_exclude = ranked.has_twins or len(excluded_pairs.values) > 0
    for j in range(width):
        stack[0, j, _COLUMN], stack[0, j, _BITS] = j, j * words
    member = ranked.members[head]
    holders = ranked.tids.offsets[member + 1] - ranked.tids.offsets[member]
    depth, parent, examined = 0, -2 - member, 0
    source, pick, stop, prefix_ones = 0, -1, width, -1
    while True:
        # Fill `depth` by joining pattern `pick` of the depth above with each later one (depth 0: as it is).
        filled[depth] = chosen[depth] = aside[depth] = 0
        first_row[depth] = found
        # Rows are written again unchecked, so no excluded pair or limit on their length may be in the way.
        joins_all = not may_exclude and depth + stop - pick <= min(depths + 1, too_long - 1)
        for other in range(pick + 1, stop):
            first, second = stack[source, pick if depth else other], stack[source, other]
            j = second[_COLUMN]
            if (
                depth
                and may_exclude
                and is_excluded_pair(excluded_pairs, items[extensions[j]], items[extensions[first[_COLUMN]]])
            ):
                continue
            # A perfect extension of the common prefix is one of the first too, and needs no join.
            own, total = first[_BITS], first[_ONES]
            if fuzzy or not depth or second[_ONES] != prefix_ones:
                own, total = (depth * width + filled[depth]) * words, 0
                left, right, target = np.uint64(first[_BITS]), np.uint64(second[_BITS]), np.uint64(own)
                for word in range(np.uint64(words)):
                    both = bits[left + np.uint64(word)] & bits[right + np.uint64(word)]
                    bits[target + np.uint64(word)] = both
                    total += ones(both)
                examined += depth > 0
                if total * unit < minima[size - 1]:
                    continue
            if depth and not fuzzy and total == first[_ONES]:
                if joins_all:
                    aside[depth] += 1
                    stack[depth, width - aside[depth], _COLUMN] = j
                    continue
                start, last, count = table[parent, START], table[parent, LAST], counts[parent]
            else:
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
            for slot in range(width - aside[depth], width):
                if 2 * found - first_row[depth] >= len(counts):
                    return FULL, examined
                parent = stack[depth - 1, chosen[depth - 1] - 1, _PLACE]
                added = ranked.members[extensions[stack[depth, slot, _COLUMN]]]
                end, found = found, _add(table, counts, parent, parent + 1, added, found)
                found = _add(table, counts, first_row[depth], end, added, found)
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
def _add(table: Array, counts: Array, first: int, end: int, member: int, found: int) -> int:
    """Write rows `first` to `end` again with one more member, from row `found` on. Returns the next row."""
    for i in range(np.uint64(end - first)):
        old, new = np.uint64(first) + np.uint64(i), np.uint64(found) + np.uint64(i)
        table[new, PARENT], table[new, MEMBER] = old, member
        table[new, START], table[new, LAST], counts[new] = table[old, START], table[old, LAST], counts[old]
    return found + end - first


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
