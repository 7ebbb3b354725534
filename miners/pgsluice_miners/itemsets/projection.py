"""The first step of `eclat`: projecting the baskets of one member, the head, onto commoner members."""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, Stride, lean_kernel
from pgsluice_miners.core.bits import prefetch
from pgsluice_miners.counts.constraints import is_excluded_pair

# The head's conditional pattern base, as flat entries: the basket's number among the head's, a commoner
# member's rank, and the lesser of its degree and the head's.
Base = tuple[Array, Array, Array]


class Ranked(NamedTuple):
    """What every task reads. Members go by their rank here: 0 is the commonest."""

    tids: Ragged  # by member
    members: Array  # by rank
    items: Array  # by rank; two terms of one item never join
    baskets: Ragged  # by position: the rising ranks in that basket; none where there are bitsets
    bitsets: Array  # by rank, over all positions; none unless the data is dense
    minima: Array  # by position
    has_twins: bool  # whether any two members are terms of one item
    excluded_pairs: Ragged  # by item
    first_head: int  # the commonest member to grow from
    unit: int  # the degree of full membership: 1 if all is crisp


@lean_kernel
def gather(ranked: Ranked, head: int, positions: Array, own: Array, base: Base, minima: Array) -> int:
    """Fill the base, oldest basket first, and each basket's minimum count. Returns the number of entries."""
    offsets, ranks, degrees = ranked.baskets
    baskets, others, shares = base
    size, fuzzy, constant = len(positions), ranked.unit > 1, ranked.minima[0] == ranked.minima[-1]
    entry = np.uint64(0)
    for basket in range(size):
        # The baskets lie all over memory, so ask for those to come.
        prefetch(offsets, positions[min(basket + 16, size - 1)])
        coming = offsets[np.uint32(positions[min(basket + 8, size - 1)])]
        prefetch(ranks, coming)
        if fuzzy:
            prefetch(degrees, coming)
        position = np.uint32(positions[basket])
        minima[basket] = ranked.minima[0 if constant else np.int64(position)]
        at = np.uint64(offsets[position])
        while ranks[at] < head:
            baskets[entry], others[entry] = basket, ranks[at]
            if fuzzy:
                shares[entry] = min(own[basket], degrees[at])
            at, entry = at + np.uint64(1), entry + np.uint64(1)
    return int(np.int64(entry))


@lean_kernel
def find_extensions(
    ranked: Ranked, head: int, base: Base, entries: int, minima: Array, work: tuple[Array, Array, Array]
) -> tuple[int, int]:
    """List the members that form a pattern with `head`, rarest first, and set their `column`.

    Returns how many there are, and how many were counted.
    """
    (baskets, others, shares), (sums, column, extensions) = base, work
    fuzzy, constant, met = ranked.unit > 1, minima[0] == minima[-1], 0
    for entry in range(entries - 1, -1, -1):
        other = np.uint32(others[np.uint64(entry)])
        extensions[np.uint32(met)] = other
        met += sums[other] == 0
        sums[other] += shares[np.uint64(entry)] if fuzzy else 1
        # With one minimum for all, only the final counts matter.
        if not constant and sums[other] >= minima[np.uint32(baskets[np.uint64(entry)])]:
            column[other] = 0
    width = 0
    for i in range(met):
        other = extensions[i]
        is_frequent = column[other] == 0 or sums[other] >= minima[0]
        if is_frequent and not is_excluded_pair(
            ranked.excluded_pairs, ranked.items[other], ranked.items[head]
        ):
            j = width
            while j and sums[extensions[j - 1]] > sums[other]:
                extensions[j] = extensions[j - 1]
                j -= 1
            extensions[j] = other
            width += 1
        else:
            sums[other], column[other] = 0, -1
    for j in range(width):
        sums[extensions[j]], column[extensions[j]] = 0, j
    return width, met


@lean_kernel
def project(
    base: Base, entries: int, own: Array, extensions: Array, column: Array, bits: Array, degrees: Array
) -> None:
    """Fill each extension's bitset and degrees over the head's baskets, then the head's. Resets `column`."""
    baskets, others, shares = base
    words, fuzzy = (len(own) + 63) // 64, degrees.shape[1] > 0
    for word in range(len(extensions) * words):
        bits[word] = 0
    for entry in range(entries):
        basket, j = baskets[entry], column[np.uint32(others[entry])]
        # A branch here would be unpredictable, so a member that is no extension adds 0 to column 0.
        bits[np.uint64(max(j, 0) * words + (basket >> 6))] |= np.uint64(j >= 0) << np.uint64(basket & 63)
        if fuzzy and j >= 0:
            degrees[j, basket] = shares[entry]
    for basket in range(degrees.shape[1]):
        degrees[len(extensions), basket] = own[basket]
    for other in extensions:
        column[other] = -1


@lean_kernel
def set_bits(lists: Ragged, members: Array, bitsets: Array, stride: Stride) -> None:
    for rank in range(stride[0], len(members), stride[1]):
        row, word, at = bitsets[rank], np.uint64(0), 0
        for position in lists.values[lists.offsets[members[rank]] : lists.offsets[members[rank] + 1]]:
            word = word * np.uint64(position >> 6 == at) | np.uint64(1) << np.uint64(position & 63)
            at = position >> 6
            row[np.uint32(at)] = word


@lean_kernel
def join_bits(ranked: Ranked, head: int, extensions: Array, bits: Array) -> int:
    """For dense data, take every commoner member of another item as an extension. Returns how many."""
    width, words = 0, ranked.bitsets.shape[1]
    for other in range(head - 1, -1, -1):
        if not is_excluded_pair(ranked.excluded_pairs, ranked.items[other], ranked.items[head]):
            extensions[width], row = other, bits[width * words : (width + 1) * words]
            for word in range(words):
                row[word] = ranked.bitsets[head, word] & ranked.bitsets[other, word]
            width += 1
    return width
