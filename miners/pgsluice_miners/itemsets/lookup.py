"""Where an itemset occurs. Most patterns hold a best seller, for whose long tid list a bitset stands in."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Array, Ragged, inlined, kernel
from pgsluice_miners.core.bits import ones
from pgsluice_miners.itemsets.counting import intersect

# Bits of all bitsets. With their ranks, they take up to 12 MB.
_BUDGET = 64_000_000
NO_LISTS = Ragged.of_lists([])
_OF_INDEX: "WeakKeyDictionary[Index, Lookup]" = WeakKeyDictionary()


class Lookup(NamedTuple):
    """Tid lists, and those of the commonest members as bitsets too."""

    # Members are numbered through both, since joining them would copy them.
    terms: Ragged
    items: Ragged  # whose degrees are all `unit`, whatever stands there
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
        # `intersect` reads a degree beside each position, and these take no memory.
        items = items._replace(degrees=items.values.view(np.uint16))
        _fill(lookup := cls(terms, items, unit, slots, bits, ranks), common)
        return lookup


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


@kernel
def _fill(lookup: Lookup, common: Array) -> None:
    for slot in range(len(common)):
        (held, weights), bits, rank = _list_of(lookup, common[slot]), lookup.bits[slot], 0
        for position in held:
            bits[np.uint32(position >> 6)] |= np.uint64(1) << np.uint64(position & 63)
        for word in range(len(bits) if len(weights) else 0):
            lookup.ranks[slot, word] = rank
            rank += ones(bits[word])


@kernel
def look_up(lookup: Lookup, row: Array, first: int, positions: Array, degrees: Array) -> int:
    """As `intersect`: write where an itemset occurs from position `first` on, and return how often."""
    lead, terms, shortest = row[0], len(lookup.terms.offsets) - 1, np.iinfo(np.int64).max
    for member in row:
        if member >= len(lookup.slots):
            return 0
        held, _ = _list_of(lookup, max(member, 0))
        if member >= 0 and len(held) < shortest:
            lead, shortest = member, len(held)
    lists, before = (lookup.terms, 0) if lead < terms else (lookup.items, terms)
    searched = np.empty(len(row), np.int32)
    for i in range(len(row)):
        is_searched = row[i] >= 0 and lookup.slots[row[i]] < 0 and (row[i] < terms) == (lead < terms)
        searched[i] = (row[i] if is_searched else lead) - before
    found = intersect(lists, searched, first, positions, degrees)
    degrees[: 0 if lead < terms else found] = lookup.unit
    for i in range(len(row)):
        if row[i] >= 0 and searched[i] + before != row[i]:
            found = _keep_with(lookup, row[i], positions[:found], degrees)
    return found


@inlined
def _keep_with(lookup: Lookup, member: int, positions: Array, degrees: Array) -> int:
    """Move to the front those of the positions that have the member, and return how many."""
    (held, weights), slot, kept, at = _list_of(lookup, member), lookup.slots[member], 0, 0
    if slot < 0:
        for j in range(len(positions)):
            while at < len(held) - 1 and held[np.uint64(at)] < positions[j]:
                at += 1
            if held[np.uint64(at)] == positions[j]:
                positions[kept] = positions[j]
                degrees[kept] = min(degrees[j], weights[at]) if len(weights) else degrees[j]
                kept += 1
        return kept
    bits, ranks, one = lookup.bits[slot], lookup.ranks[slot], np.uint64(1)
    for j in range(len(positions)):
        position = positions[np.uint64(kept)] = positions[j]
        degrees[np.uint64(kept)] = degrees[j]
        kept += bits[np.uint32(position >> 6)] >> np.uint64(position & 63) & one == one
    for j in range(kept if len(weights) else 0):
        word, below = np.uint32(positions[j] >> 6), (one << np.uint64(positions[j] & 63)) - one
        degrees[j] = min(degrees[j], weights[np.uint64(ranks[word] + ones(bits[word] & below))])
    return kept
