"""The first step of `eclat`: projecting the baskets of one member, the head, onto commoner members."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pgsluice_miners.core import Array, Ragged, Stride, lean_kernel
from pgsluice_miners.core.bits import prefetch
from pgsluice_miners.counts.constraints import is_excluded_pair

# The head's conditional pattern base, as flat entries: the basket's number among the head's, a commoner
# member's rank, and the lesser of its degree and the head's.
Base = tuple[Array, Array, Array]
# So many entries are gathered at once, and a base needs room for so many more.
LANES = 16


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


def _gather_lanes(_context: Any, ranks: Any, others: Any, baskets: Any, head: Any, basket: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), LANES)
        source, target, owners = (
            builder.bitcast(context.make_array(type_)(context, builder, array).data, vector.as_pointer())
            for type_, array in zip(signature.args, arguments[:3], strict=False)
        )
        zeros = vector(None)
        firsts = (builder.insert_element(zeros, number, vector.element(0)) for number in arguments[3:])
        limit, owner = (builder.shuffle_vector(first, zeros, zeros) for first in firsts)
        builder.store(lanes := builder.load(source, align=4), target, align=4)
        builder.store(owner, owners, align=4)
        ends = builder.bitcast(builder.icmp_signed(">=", lanes, limit), ir.IntType(LANES))
        return builder.zext(builder.cttz(ends, ir.IntType(1)(0)), ir.IntType(64))

    assert ranks == others == baskets == types.int32[::1]
    return types.uint64(ranks, others, baskets, types.int32, types.int32), emit


# Copies the first `LANES` ranks, with the basket beside each, and tells how many come before the head. A loop
# would spend most of its time on mistaking where it ends.
_take_lanes = intrinsic(_gather_lanes)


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
        at, taken = np.uint64(offsets[position]), np.uint64(0 if fuzzy else LANES)
        while taken == LANES and np.int64(at) + LANES <= len(ranks):
            taken = _take_lanes(ranks[at:], others[entry:], baskets[entry:], head, basket)
            at, entry = at + taken, entry + taken
        # What is left for this has degrees, or lies at the very end.
        while ranks[at] < head:
            baskets[entry], others[entry] = basket, ranks[at]
            if fuzzy:
                shares[entry] = min(own[basket], degrees[at])
            at, entry = at + np.uint64(1), entry + np.uint64(1)
    return int(np.int64(entry))


@lean_kernel
def find_extensions(
    ranked: Ranked,
    head: int,
    base: Base,
    entries: int,
    minima: Array,
    work: tuple[Array, Array, Array, Array],
) -> tuple[int, int]:
    """List the members that form a pattern with `head`, rarest first, and set their `column`.

    It leaves the sums at 0. Returns how many there are, and how many were counted.
    """
    (baskets, others, shares), (sums, column, extensions, counts) = base, work
    fuzzy, most, least = ranked.unit > 1, minima[0], minima[-1]
    for entry in range(entries - 1, -1, -1):
        other = np.uint32(others[np.uint64(entry)])
        sums[other] += shares[np.uint64(entry)] if fuzzy else 1
        # With one minimum for all, only the final counts matter.
        if most != least and sums[other] >= minima[np.uint32(baskets[np.uint64(entry)])]:
            column[other] = 0
    width = met = 0
    # All commoner members may be fewer than the entries.
    for i in range(min(head, entries)):
        other = np.uint32(i if head <= entries else others[i])
        count, sums[other] = sums[other], 0
        met += count > 0
        if count >= least and (count >= most or column[other] == 0):
            column[other] = -1
            if not is_excluded_pair(ranked.excluded_pairs, ranked.items[other], ranked.items[head]):
                j = width
                while j and counts[j - 1] > count:
                    extensions[j], counts[j] = extensions[j - 1], counts[j - 1]
                    j -= 1
                extensions[j], counts[j] = other, count
                width += 1
    for j in range(width):
        column[extensions[j]] = j
    return width, met


@lean_kernel
def project(
    base: Base, entries: int, own: Array, extensions: Array, column: Array, bits: Array, degrees: Array
) -> None:
    """Fill each extension's bitset and degrees over the head's baskets, then the head's. Resets `column`.

    It uses up the base.
    """
    baskets, others, shares = base
    words, fuzzy = (len(own) + 63) // 64, degrees.shape[1] > 0
    for word in range(len(extensions) * words):
        bits[word] = 0
    # A branch on whether a member is an extension would be unpredictable, so those are first moved up.
    kept = np.uint64(0)
    for entry in range(entries):
        j = column[np.uint32(others[entry])]
        baskets[kept], others[kept] = baskets[entry], j
        if fuzzy:
            shares[kept] = shares[entry]
        kept += np.uint64(j >= 0)
    for entry in range(kept):
        basket, j = np.uint32(baskets[entry]), np.uint32(others[entry])
        bits[np.uint64(j * words + (basket >> 6))] |= np.uint64(1) << np.uint64(basket & 63)
        if fuzzy:
            degrees[j, basket] = shares[entry]
    for at in range(degrees.shape[1]):
        degrees[len(extensions), at] = own[at]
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
