"""From lines to baskets: which lines count, and which members each basket then holds."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from pgsluice_miners.baskets.batch import NONE, Baskets, Batch
from pgsluice_miners.baskets.customers import NOBODY, codes_of
from pgsluice_miners.baskets.lines import PARTS, Lines
from pgsluice_miners.baskets.members import Members
from pgsluice_miners.baskets.quantities import Quantities
from pgsluice_miners.baskets.returns import Returned
from pgsluice_miners.baskets.values import VALUE, sum_by, values_of
from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, kernel, offsets_of, with_room
from pgsluice_miners.core.arrays import narrowed
from pgsluice_miners.options.settings import MinerOptions
from pgsluice_miners.options.shape import ITEM, MEASURE

_DTYPES: dict[str, DTypeLike] = {"times": np.int64, "values": VALUE}


class _Entries(NamedTuple):
    """Members in baskets, perhaps several times each. Quantities and values may be empty."""

    baskets: Array
    members: Array
    quantities: Array
    values: Array

    def where(self, keep: Array) -> "_Entries":
        return _Entries(*(column[keep[: len(column)]] for column in self))


class LineReader:
    """Numbers keys and quantities, and counts the lines that are ignored."""

    # Lines without a key are counted under basket id 0. Its key is neither text nor a number.
    _NO_KEY = Strings.packed(np.array([0xFF], np.uint8), np.array([1]))

    def __init__(self, options: MinerOptions) -> None:
        self._options = options
        self.keys, self.quantities = Dictionary(self._NO_KEY), Quantities()
        self.ignored = np.zeros((0, len(PARTS)), np.int32)  # lines, by basket id (up to some) and cause
        self.ignored_for = np.zeros(len(PARTS), np.int64)  # lines, by cause

    def for_a_copy(self) -> dict[str, object]:
        return {"keys": None, "ignored": None}

    def read(self, keys: Strings | None, chunks: Iterable[Lines]) -> Batch:
        """What takes the place of the baskets `keys`, or with None of all.

        A basket's lines must all be there.
        """
        dropped = np.arange(len(self.keys)) if keys is None else np.unique(self._ids(keys)).astype(np.int64)
        listed = dropped[dropped < len(self.ignored)]
        self.ignored_for -= self.ignored[listed].sum(axis=0)
        self.ignored[listed] = 0
        members, attributes, customers = Members(self._options), Dictionary(), Dictionary()
        lines, described = self._counted(chunks, members, attributes, customers)
        batch = self._gathered(dropped, lines, members, (*described, attributes.strings().texts()), customers)
        if not self._options.kind.fuzzy:
            # Crisp kinds needed the quantities only to see which sums are above 0.
            self.quantities = Quantities()
        return batch

    def _ids(self, keys: Strings) -> Array:
        return np.maximum(self.keys.add(keys), 0)

    def _counted(
        self, chunks: Iterable[Lines], members: Members, attributes: Dictionary, customers: Dictionary
    ) -> tuple[dict[str, Array], tuple[Array, Array]]:
        """The columns of the lines that count, as numbers. And pairs of a basket id and an attribute.

        The `times` are not by line: they stand beside the basket ids in `timed`.
        """
        # Byte arrays grow in place, where a list of chunks and their concatenation would take twice the room.
        columns: dict[str, bytearray] = defaultdict(bytearray)
        pairs, rejected = bytearray(), [NONE]
        for chunk in chunks:
            ids = self._ids(chunk.keys)
            if self._options.shape.has_items:
                item_paths = members.add_item_paths(chunk.items)
                counts = (ids > 0) & np.append(members.of_item_path[:, 0] >= 0, False)[item_paths]
            else:
                item_paths, counts = ids, (ids > 0) & (chunk.items.lengths > 0)
            ignored = ~counts
            if chunk.rejected is not None:
                rejected.append(ids[chunk.rejected])
                counts, ignored = counts & ~chunk.rejected, ignored & ~chunk.rejected
            self.ignored = with_room(self.ignored, ids[ignored].max(initial=-1) + 1)
            causes = np.where(ids[ignored] > 0, 1 if chunk.lacks is None else chunk.lacks[ignored], 0)
            np.add.at(self.ignored, (ids[ignored], causes), 1)
            self.ignored_for += np.bincount(causes, minlength=len(PARTS))
            columns["ids"] += ids[counts].data
            columns["item_paths"] += item_paths[counts].data
            if chunk.times is not None:
                # A basket's lines mostly stand together, and only the earliest of each run matters.
                firsts = np.flatnonzero(np.diff(ids[counts], prepend=0))
                columns["timed"] += ids[counts][firsts].data
                columns["times"] += np.minimum.reduceat(chunk.times[counts], firsts).data
            readers = {
                "quantities": self.quantities.add,
                "values": values_of,
                "segments": members.segments.add,
                "customers": customers.add,
            }
            for name, read in readers.items():
                if (texts := getattr(chunk, name)) is not None:
                    columns[name] += read(texts.take(counts)).tobytes()
            if chunk.attributes is not None and chunk.attribute_counts is not None:
                numbers = attributes.add(chunk.attributes)
                owners = np.where(counts, ids, 0).astype(np.int64).repeat(chunk.attribute_counts)
                pairs += np.unique((owners << 32 | numbers)[(owners > 0) & (numbers >= 0)]).data
        names = ("ids", "item_paths", "quantities", "values", "segments", "customers", "timed", "times")
        lines = {name: np.frombuffer(columns[name], _DTYPES.get(name, np.int32)) for name in names}
        lines |= {name: narrowed(lines[name]) for name in ("item_paths", "quantities")}
        described = np.frombuffer(pairs, np.int64)
        if len(left_out := np.concatenate(rejected)):
            for group in (names[:-2], names[-2:]):
                keep = np.isin(lines[group[0]], left_out, invert=True)
                lines |= {name: lines[name][keep[: len(lines[name])]] for name in group}
            described = described[np.isin(described >> 32, left_out, invert=True)]
        return lines, (described >> 32, described & 0xFFFFFFFF)

    def _gathered(
        self,
        dropped: Array,
        lines: dict[str, Array],
        members: Members,
        described: tuple[Array, ...],
        customers: Dictionary,
    ) -> Batch:
        options, ids = self._options, lines["ids"]
        if len(ids) > len(self.keys):
            # With more lines than keys, a table of all keys is cheaper than a sort.
            known, local = np.arange(len(self.keys)), ids
        else:
            known, local = np.unique(ids, return_inverse=True)
        local, count = local.astype(np.int32, copy=False), len(known)
        earliest = np.full(count, np.iinfo(np.int64).max if len(lines["times"]) else 0)
        np.minimum.at(earliest, np.searchsorted(known, lines["timed"]), lines["times"])

        quantities = lines["quantities"]
        if options.kind.fuzzy and len(quantities) < len(ids):
            quantities = self.quantities.add(Strings.of(["1"])).repeat(len(ids))
        elif not options.kind.fuzzy and self.quantities.positive[: len(self.quantities.texts)].all():
            quantities = NONE
        parts, unsold = self._sold(
            _Entries(local, lines["item_paths"], quantities, lines["values"]), members, count
        )
        owners = np.searchsorted(known, described[0]).astype(np.int32)
        if len(owners):
            numbers, amounts = self._attributes(described[2], members)
            values = np.zeros(len(owners) * options.shape.has_values, VALUE)
            amounts = amounts[described[1]] if len(quantities) else NONE
            parts.append(
                _Entries(owners, numbers[described[1]], amounts, values).where(numbers[described[1]] >= 0)
            )
        entries = parts[0] if len(parts) == 1 else _Entries(*map(np.concatenate, zip(*parts, strict=True)))
        items, sums, values, stays = self._merged(entries, members, count)
        if len(values) and len(owners):
            # An attribute stands on the whole basket.
            whole = members.roles[items.values] >= MEASURE
            values[whole] = sum_by(local, lines["values"], count)[items.owners()[whole]]

        sizes = sizes_of(items, members.roles, options) if options.shape.has_items else items.lengths
        some = sizes > 0
        baskets = Baskets(known.astype(np.int64), items, sums if options.kind.fuzzy else NONE).where(some)
        batch = Batch(dropped, members.strings(), baskets, earliest[some])
        if options.shape.has_values:
            batch = batch._replace(values=values[some.repeat(items.lengths)])
        if options.shape.has_segments:
            batch = batch._replace(segments=_least(local, lines["segments"], members.segments, count)[some])
        if options.shape.has_customers:
            codes = np.append(codes_of(customers.strings()), NOBODY)
            batch = batch._replace(customers=codes[_least(local, lines["customers"], customers, count)[some]])
        if not stays.all():
            # The attributes of a basket of returns alone have its value too.
            lone = _Entries(items.owners(), items.values, NONE, values).where(~some.repeat(items.lengths))
            # A basket that is too large takes its returns along.
            fits = sizes <= (options.max_basket_size or len(members))
            returned = _returned([entries.where(~stays), *unsold, lone], fits)
            at = returned.ids
            batch = batch._replace(
                returned=returned._replace(
                    ids=known[at].astype(np.int64), times=earliest[at], sizes=sizes[at]
                )
            )
        if options.keeps_item_paths:
            order = np.argsort(ids, kind="stable")
            batch = batch._replace(line_ids=ids[order], item_paths=lines["item_paths"][order])
        return batch

    def _sold(self, lines: _Entries, members: Members, count: int) -> tuple[list[_Entries], list[_Entries]]:
        """The entries of the items and of each column of categories; and apart, the latter's returns."""
        if not self._options.shape.has_items:
            return [_Entries(NONE, NONE, NONE, lines.values[:0])], []
        items, *categories = (
            lines._replace(members=column[lines.members]) for column in members.of_item_path.T
        )
        # An item whose quantities cancel is not in the basket, and so puts no category there.
        stays = self._merged(items, members, count)[3] if categories and len(lines.quantities) else np.True_
        sold, unsold = (
            [part.where((part.members >= 0) & way) for part in categories] for way in (stays, ~stays)
        )
        return [items, *sold], unsold

    def _attributes(self, texts: Array, members: Members) -> tuple[Array, Array]:
        """The member that each text stands for, and its quantity."""
        measures = self._options.shape.numbers if self._options.kind.fuzzy else ()
        parts = (text.rpartition("=") for text in texts)
        pairs = [
            (name, number) if name in measures else (name + sign + number, "1")
            for name, sign, number in parts
        ]
        names, amounts = zip(*pairs, strict=True)
        return members.add_wanted(names), self.quantities.add(Strings.of(amounts))

    def _merged(self, entries: _Entries, members: Members, count: int) -> tuple[Ragged, Array, Array, Array]:
        """Each basket's members, with their quantities and values.

        And whether each entry's member is there. If all are, that array may be short.
        """
        offsets, held = np.zeros(count + 1, np.int64), np.empty(len(entries.baskets), np.int32)
        merged = np.empty(max(len(entries.quantities), len(entries.values)), np.int32)
        held = held[: _group(entries.baskets, entries.members, len(members), offsets, held, merged)]
        values = sum_by(merged, entries.values, len(held)) if len(entries.values) else entries.values
        if len(entries.quantities) == 0:
            return Ragged(offsets, held), NONE, values, NONE
        describes = members.roles[held] >= MEASURE
        sums = self._net(entries.quantities, merged, describes)
        keep = self.quantities.positive[sums] | describes
        if keep.all():
            return Ragged(offsets, held), sums, values, np.ones(1, np.bool_)
        items = Ragged(offsets_of(keep)[offsets], held[keep])
        return items, sums[keep], values[keep[: len(values)]], keep[merged]

    def _net(self, quantities: Array, merged: Array, describes: Array) -> Array:
        """Each member's quantity in its basket: the sum of its lines', but for an attribute the least."""
        sums = np.empty(len(describes), np.int32)
        sums[merged] = quantities
        # Decimals are slow, so they are used only where a member has several lines in a basket.
        shared = np.flatnonzero(_repeated(merged, len(sums))[merged])
        for operation, chosen in (
            (np.add, ~describes[merged[shared]]),
            (np.minimum, describes[merged[shared]]),
        ):
            if len(lines := shared[chosen]):
                lines = lines[np.argsort(merged[lines])]
                repeated, starts = np.unique(merged[lines], return_index=True)
                sums[repeated] = self.quantities.reduced(operation, quantities[lines], starts)
        return sums


def sizes_of(baskets: Ragged, roles: Array, options: MinerOptions) -> Array:
    """How many true items each basket has."""
    if not (options.shape.categories or options.shape.attributes):
        return baskets.lengths
    return np.diff(offsets_of((roles == ITEM)[baskets.values])[baskets.offsets])


def _returned(parts: list[_Entries], is_wanted: Array) -> Returned:
    """The wanted baskets of these entries, with their values, but as yet without times or sizes."""
    entries = _Entries(*map(np.concatenate, zip(*parts, strict=True)))
    owners, members, _, values = entries._replace(quantities=NONE).where(is_wanted[entries.baskets])
    baskets, places = np.unique(owners, return_inverse=True)
    order = np.argsort(places[: len(values)], kind="stable")
    lengths = np.bincount(places[order], minlength=len(baskets))
    return Returned(baskets, NONE, NONE, lengths, members[order], values[order])


def _least(baskets: Array, numbers: Array, texts: Dictionary, count: int) -> Array:
    """For each basket, the number of the first of its lines' texts in code-point order; -1 for none."""
    least = np.full(count, -1, np.int32)
    np.maximum.at(least, baskets, numbers)
    # Texts are slow to sort, and in few baskets do they differ.
    rivals = np.flatnonzero((numbers != least[baskets]) & (numbers >= 0))
    owners, held = np.tile(baskets[rivals], 2), np.append(numbers[rivals], least[baskets[rivals]])
    used, places = np.unique(held, return_inverse=True)
    order = np.lexsort((np.argsort(np.argsort(texts.strings().take(used).texts()))[places], owners))
    decided, firsts = np.unique(owners[order], return_index=True)
    least[decided] = held[order[firsts]]
    return least


@kernel
def _repeated(numbers: Array, count: int) -> Array:
    """For each number below `count`, whether it occurs more than once."""
    seen, again = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    for number in numbers:
        again[number], seen[number] = seen[number], True
    return again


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
