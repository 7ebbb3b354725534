"""From lines to baskets: which lines count, and what each basket then holds."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.baskets.quantities import Quantities
from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, kernel, offsets_of, with_room
from pgsluice_miners.core.packing import Arrays, pack_strings, unpack_strings
from pgsluice_miners.options.settings import TreeOptions

# What a line can be ignored for.
PARTS = ("basket", "item", "quantity", "time")


class Lines(NamedTuple):
    """Some lines, in any order. A line with a NULL key or item is ignored; others have all their parts."""

    keys: Strings  # equal for the lines of one basket
    items: Strings
    quantities: Strings | None = None  # finite decimals; without them, each line is 1
    times: Array | None = None  # int64
    rejected: Array | None = None  # bool: a value can't be used, so the line's basket is left out
    lacks: Array | None = None  # for a line without an item, the place in `PARTS` of what it really lacks


def pack_lines(chunks: list[Lines]) -> Arrays:
    arrays = {"chunks": np.array([len(chunks)])}
    for n, lines in enumerate(chunks):
        for name, column in lines._asdict().items():
            if isinstance(column, Strings):
                arrays |= pack_strings(f"{name}_{n}", column)
            elif column is not None:
                arrays[f"{name}_{n}"] = column
    return arrays


def unpack_lines(arrays: Arrays) -> list[Lines]:
    def column(name: str) -> Any:
        return unpack_strings(name, arrays) if f"{name}_lengths" in arrays else arrays.get(name)

    return [Lines(*(column(f"{name}_{n}") for name in Lines._fields)) for n in range(arrays["chunks"][0])]


class Baskets(NamedTuple):
    """Baskets, each with at least one item."""

    ids: Array
    times: Array
    items: Ragged
    quantities: Array  # beside the items; empty if the lines have none

    def where(self, keep: Array) -> "Baskets":
        if keep.all():
            return self
        lengths = self.items.lengths
        entries = np.repeat(keep, lengths)
        items = Ragged(offsets_of(lengths[keep]), self.items.values[entries])
        return Baskets(
            self.ids[keep], self.times[keep], items, self.quantities[entries[: len(self.quantities)]]
        )


class LineReader:
    """Numbers keys, items and quantities, and gathers lines into baskets."""

    # Lines without a key are counted under basket id 0. Its key is neither text nor a number.
    _NO_KEY = Strings.packed(np.array([0xFF], np.uint8), np.array([1]))

    def __init__(self, options: TreeOptions) -> None:
        self._options = options
        self.keys, self.items, self.quantities = Dictionary(self._NO_KEY), Dictionary(), Quantities()
        self.names = np.zeros(0, object)  # by item
        self.ignored = np.zeros((0, len(PARTS)), np.int32)  # lines, by basket id and cause
        self.ignored_for = np.zeros(len(PARTS), np.int64)  # lines, by cause
        self._wanted = np.zeros(1, np.bool_)  # by item, then one False for NULL

    @property
    def ignored_lines(self) -> int:
        return int(self.ignored_for.sum())

    def ids(self, keys: Strings) -> Array:
        return np.maximum(self.keys.add(keys), 0)

    def add_items(self, items: Strings) -> Array:
        """The items' numbers."""
        numbers = self.items.add(items)
        names = self.items.strings(len(self.names)).texts()
        wanted = [bool(name.strip(" ")) and name not in self._options.exclude_items for name in names]
        self.names = np.append(self.names, names)
        self._wanted = np.concatenate([self._wanted[:-1], np.array([*wanted, False])])
        return numbers

    def forget(self, ids: Array) -> None:
        """Stop counting these baskets' ignored lines, before the baskets are read again."""
        self.ignored = with_room(self.ignored, len(self.keys))
        self.ignored_for -= self.ignored[ids].sum(axis=0)
        self.ignored[ids] = 0

    def read(self, chunks: Iterable[Lines]) -> Baskets:
        """The baskets that these lines make. A basket's lines must all be there."""
        # Byte arrays grow in place, where a list of chunks and their concatenation would take twice the room.
        columns = [bytearray() for _ in range(4)]
        rejected = [np.zeros(0, np.int32)]
        for chunk in chunks:
            ids, items = self.ids(chunk.keys), self.add_items(chunk.items)
            counts = (ids > 0) & self._wanted[items]
            ignored = ~counts
            if chunk.rejected is not None:
                rejected.append(ids[chunk.rejected])
                counts, ignored = counts & ~chunk.rejected, ignored & ~chunk.rejected
            self.ignored = with_room(self.ignored, len(self.keys))
            causes = np.where(ids[ignored] > 0, 1 if chunk.lacks is None else chunk.lacks[ignored], 0)
            np.add.at(self.ignored, (ids[ignored], causes), 1)
            self.ignored_for += np.bincount(causes, minlength=len(PARTS))
            columns[0] += ids[counts].data
            columns[1] += items[counts].data
            if chunk.quantities is not None:
                columns[2] += self.quantities.add(chunk.quantities.take(counts)).data
            if chunk.times is not None:
                columns[3] += chunk.times[counts].data
        lines: list[Array] = list(map(np.frombuffer, columns, (np.int32, np.int32, np.int32, np.int64)))
        if len(left_out := np.concatenate(rejected)):
            keep = np.isin(lines[0], left_out, invert=True)
            lines = [column[keep[: len(column)]] for column in lines]
        baskets = self._gather(*lines)
        if not self._options.kind.fuzzy:
            # Crisp kinds needed the quantities only to see which sums are above 0.
            self.quantities = Quantities()
        return baskets

    def _gather(self, ids: Array, items: Array, quantities: Array, times: Array) -> Baskets:
        if len(ids) > len(self.keys):
            # With more lines than keys, a table of all keys is cheaper than a sort.
            distinct, local = np.arange(len(self.keys)), ids
        else:
            distinct, local = np.unique(ids, return_inverse=True)
        local = local.astype(np.int32, copy=False)
        earliest = np.full(len(distinct), np.iinfo(np.int64).max if len(times) else 0)
        np.minimum.at(earliest, local[: len(times)], times)

        offsets = np.zeros(len(distinct) + 1, np.int64)
        held, entry_of_line = np.empty(len(ids), np.int32), np.empty(len(quantities), np.int64)
        held = held[: _group(local, items, len(self.items), offsets, held, entry_of_line)]
        sizes, sums = np.diff(offsets), quantities
        if len(quantities):
            sums = self._net(quantities, entry_of_line, len(held))
            keep = self.quantities.positive[sums]
            held, sums, sizes = held[keep], sums[keep], np.diff(offsets_of(keep)[offsets])
        some = sizes > 0
        contents = Ragged(offsets_of(sizes[some]), held)
        return Baskets(distinct[some].astype(np.int64), earliest[some], contents, sums)

    def _net(self, quantities: Array, entry_of_line: Array, entries: int) -> Array:
        """Each entry's quantity. Decimals are added only where an item has several lines in a basket."""
        sums = np.empty(entries, np.int32)
        sums[entry_of_line] = quantities
        shared = np.flatnonzero((np.bincount(entry_of_line) > 1)[entry_of_line])
        if len(shared):
            shared = shared[np.argsort(entry_of_line[shared])]
            repeated, starts = np.unique(entry_of_line[shared], return_index=True)
            sums[repeated] = self.quantities.sums(quantities[shared], starts)
        return sums


@kernel
def _group(
    baskets: Array, items: Array, item_count: int, offsets: Array, held: Array, entry_of_line: Array
) -> int:
    """Make an entry of each distinct (basket, item), basket by basket. Returns how many there are.

    Fills the baskets' `offsets`, the entries' items in `held`, and `entry_of_line` unless it is empty.
    """
    for basket in baskets:
        offsets[basket + 1] += 1
    free = np.zeros(len(offsets), np.int64)
    for basket in range(len(offsets) - 1):
        free[basket + 1] = free[basket] + offsets[basket + 1]
    order = np.empty(len(baskets), np.uint32)
    for line in range(len(baskets)):
        order[free[baskets[line]]] = line
        free[baskets[line]] += 1
    newest = np.full(item_count, -1, np.int64)
    entries = first = 0
    for basket in range(len(offsets) - 1):
        for line in order[first : free[basket]]:
            item = items[line]
            if newest[item] < offsets[basket]:
                newest[item], held[entries] = entries, item
                entries += 1
            if len(entry_of_line):
                entry_of_line[line] = newest[item]
        first, offsets[basket + 1] = free[basket], entries
    return entries
