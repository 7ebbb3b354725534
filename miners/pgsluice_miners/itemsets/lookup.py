"""Where an itemset occurs. Most patterns hold a best seller, for whose long tid list a bitset stands in."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged, inlined, kernel, lean_kernel
from pgsluice_miners.core.bits import ones
from pgsluice_miners.itemsets.counting import keep_listed

# Bits of all bitsets. With their ranks, they take up to 12 MB.
_BUDGET = 64_000_000
NO_LISTS = Ragged.of_lists([])
_OF_INDEX: "WeakKeyDictionary[Index, Lookup]" = WeakKeyDictionary()


class Lookup(NamedTuple):
    """Tid lists, and those of the commonest members as bitsets too."""

    # Members are numbered through both, since joining them would copy them.
    terms: Ragged
    items: Ragged  # whose degrees are all `unit`, whatever stands there, if anything
    unit: int
    slots: Array  # by member: its row in the next two, or -1
    bits: Array  # by slot and word
    ranks: Array  # likewise, for terms: where the word's first basket stands in the list

    @classmethod
    def of(cls, terms: Ragged, items: Ragged, unit: int, baskets: int, least: int = 1) -> "Lookup":
        """Only a member in `least` baskets or more can have a bitset."""
        lengths, words = np.append(terms.lengths, items.lengths), baskets // 64 + 1
        common = np.flatnonzero(lengths >= least)
        common = common[np.argsort(-lengths[common])[: _BUDGET // (64 * words)]]
        slots = np.full(len(lengths), -1, np.int32)
        slots[common] = np.arange(len(common))
        bits, ranks = (np.zeros((len(common), words), dtype) for dtype in (np.uint64, np.int32))
        items = Ragged(items.offsets, items.values)
        _fill(lookup := cls(terms, items, unit, slots, bits, ranks), common)
        return lookup


class Spare(NamedTuple):
    """One more bitset, for a member that several itemsets in a row have."""

    member: int  # or -1
    bits: Array
    ranks: Array


def lookup_of(index: Index) -> Lookup:
    """One that stays with the index, and so has bitsets only where they are far smaller than the lists."""
    if index not in _OF_INDEX:
        _OF_INDEX[index] = Lookup.of(index.tids, NO_LISTS, 1, len(index), len(index) // 16 + 1)
    return _OF_INDEX[index]


@inlined
def _list_of(lookup: Lookup, member: int) -> tuple[Array, Array]:
    """Its positions, and for a term its degrees."""
    item = member - (len(lookup.terms.offsets) - 1)
    (offsets, positions, degrees), row = (
        (lookup.terms, np.int64(member)) if item < 0 else (lookup.items, item)
    )
    start, end = offsets[row], offsets[row + 1]
    return positions[start:end], degrees[start : end if item < 0 else start]


@lean_kernel
def _fill(lookup: Lookup, common: Array) -> None:
    for slot in range(len(common)):
        _mark(lookup, common[slot], lookup.bits[slot], lookup.ranks[slot])


@inlined
def _mark(lookup: Lookup, member: int, bits: Array, ranks: Array) -> None:
    held, weights = _list_of(lookup, member)
    for at in range(len(held) - 1, -1, -1):
        position = np.uint32(held[np.uint64(at)])
        bits[position >> 6] |= np.uint64(1) << np.uint64(position & 63)
        if len(weights):
            ranks[position >> 6] = at


@kernel
def spare_for(lookup: Lookup, member: int, spare: Spare) -> Spare:
    """It takes over the arrays of the last."""
    if spare.member >= 0:
        for position in _list_of(lookup, spare.member)[0]:
            spare.bits[np.uint32(position) >> 6] = 0
    _mark(lookup, member, spare.bits, spare.ranks)
    return Spare(member, spare.bits, spare.ranks)


@lean_kernel
def _rarest(lookup: Lookup, row: Array, but: int) -> int:
    """Of an itemset's members but one; or -1."""
    rarest, shortest = np.int64(-1), np.iinfo(np.int64).max
    for member in row:
        if 0 <= member < len(lookup.slots) and member != but and len(_list_of(lookup, member)[0]) < shortest:
            rarest, shortest = member, len(_list_of(lookup, member)[0])
    return rarest  # type: ignore[return-value]


@kernel
def wanting_bits(lookup: Lookup, rows: Array) -> Array:
    """For each itemset, the member that it gains most by having as the `Spare`, or -1."""
    members = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        member = _rarest(lookup, rows[i], _rarest(lookup, rows[i], np.int64(-1)))  # type: ignore[arg-type]
        members[i] = member if member >= 0 and lookup.slots[member] < 0 else -1
    return members


@lean_kernel
def look_up(
    lookup: Lookup, row: Array, first: int, positions: Array, degrees: Array, spare: Spare | None = None
) -> int:
    """Write where an itemset occurs from position `first` on, and return how often."""
    for member in row:
        if member >= len(lookup.slots):
            return 0
    lead = _rarest(lookup, row, np.int64(-1))  # type: ignore[arg-type]
    held, weights = _list_of(lookup, lead)
    start = np.searchsorted(held, first) if first else 0
    found, is_graded, marked = len(held) - start, len(weights) > 0, -1
    for i in range(found):
        positions[i] = held[np.uint64(start + i)]
    if is_graded:
        for i in range(found):
            degrees[i] = weights[np.uint64(start + i)]
    else:
        degrees[:found] = lookup.unit
    # The spare one takes out the most, and a member without a bitset costs the most for each position.
    if spare is not None:
        for member in row:
            if member == spare.member and member >= 0 and member != lead:
                marked, weights = member, _list_of(lookup, member)[1]
                found = _keep_marked(spare.bits, spare.ranks, weights, positions[:found], degrees, is_graded)
                is_graded |= len(weights) > 0
    for has_bits in (True, False):
        for member in row:
            if member < 0 or member in (lead, marked) or (lookup.slots[member] >= 0) != has_bits:
                continue
            (held, weights), slot = _list_of(lookup, member), lookup.slots[member]
            if has_bits:
                bits, ranks = lookup.bits[slot], lookup.ranks[slot]
                found = _keep_marked(bits, ranks, weights, positions[:found], degrees, is_graded)
            else:
                found = keep_listed(held, weights, positions[:found], degrees)
            is_graded |= len(weights) > 0
    return found  # type: ignore[return-value]


@lean_kernel
def _keep_marked(
    bits: Array, ranks: Array, weights: Array, positions: Array, degrees: Array, is_graded: bool
) -> int:
    """As `keep_listed`, by the list's bitset. Degrees that are all alike need not be moved."""
    kept, one = np.uint64(0), np.uint64(1)
    for j in range(len(positions)):
        position = np.uint64(np.uint32(positions[j]))
        positions[kept] = position
        if is_graded:
            degrees[kept] = degrees[j]
        kept += bits[position >> np.uint64(6)] >> (position & np.uint64(63)) & one
    for j in range(np.int64(kept) if len(weights) else 0):
        word, below = np.uint32(positions[j] >> 6), (one << np.uint64(positions[j] & 63)) - one
        degrees[j] = min(degrees[j], weights[np.uint64(ranks[word] + ones(bits[word] & below))])
    return np.int64(kept)  # type: ignore[return-value]
