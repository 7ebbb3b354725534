"""Baskets in a tree, with their keys, items and terms: changed by key, saved, and kept small.

The tree is saved as its paths and its order of members, which is a fifth of the size of its nodes. Only what
is in use is saved, so loading it again reclaims the rest, at a cost in step with the number of lines.
"""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from pgsluice_miners.baskets.lines import PARTS, Baskets, LineReader, Lines
from pgsluice_miners.baskets.tree import Tree
from pgsluice_miners.core import Array, Ragged, Strings, checksums, offsets_of, with_room
from pgsluice_miners.core.arrays import renumbering
from pgsluice_miners.core.packing import Arrays, pack_strings, unpack_strings
from pgsluice_miners.fuzzy.fuzzifier import Fuzzifier
from pgsluice_miners.incremental.outsize import OutsizeBaskets
from pgsluice_miners.options.settings import Scale, TreeOptions

# A table is wasteful if its unused rows pass an eighth of those in use, plus one for every 200 stored lines.
_WASTE, _LINES_A_SPARE_ROW = 8, 200
# Waste is measured only after a 32nd of the lines has been dropped, which spreads the cost over the changes.
_CHECKS = 32


class BasketStore:
    def __init__(self, options: TreeOptions) -> None:
        self.options = options
        # Rises whenever keys, items and members get new numbers, and `reader`, `fuzzy` and `tree` are new.
        self.renumberings = 0
        # The limit in force. `limit_sizes` moves it.
        self.max_basket_size = options.max_basket_size or None
        self._clear()

    def _clear(self) -> None:
        self.reader, self.tree, self._dropped = LineReader(self.options), Tree(np.zeros(0)), 0
        self.fuzzy = Fuzzifier(self.options, self.reader) if self.options.kind.fuzzy else None
        self.outsize = OutsizeBaskets()
        self.unit = self.fuzzy.unit if self.fuzzy else 1

    def __len__(self) -> int:
        return self.tree.baskets

    @property
    def member_items(self) -> Array:
        """Each member's item."""
        return self.fuzzy.member_items if self.fuzzy else np.arange(len(self.reader.items))

    @property
    def item_counts(self) -> Array:
        """How many baskets hold each item. Items past its end are in none."""
        return self.fuzzy.entries.counts if self.fuzzy else self.tree.header.baskets

    def items_in_use(self) -> Array:
        """The items of all baskets, outsize ones included."""
        items = np.flatnonzero(self.item_counts)
        return np.union1d(items, np.flatnonzero(self.outsize.entries.counts)) if self.outsize.count else items

    def sizes(self, ids: Array) -> Array:
        """The number of items in each of these baskets of the tree."""
        sizes: Array = (self.fuzzy.entries.sizes if self.fuzzy else self.tree.depth)[ids]
        return sizes

    def checksums(self) -> Array:
        """One for each basket, of its items, its time and, for the fuzzy kinds, its quantities."""
        ids, parts = self.tree.ids(), []
        items, quantities = map(checksums.hashes, (self.reader.names, self.reader.quantities.values))
        batches = map(self._baskets, np.array_split(ids, len(ids) // 20_000 + 1))
        for _, times, (offsets, held, _), amounts in chain(batches, [self.outsize.take(self.outsize.ids())]):
            entries = checksums.mixed(items[held] + quantities[amounts]) if self.fuzzy else items[held]
            parts.append(checksums.mixed(checksums.sums(offsets, entries)) + times)
        return np.concatenate(parts)

    def replace(self, keys: Strings, lines: Iterable[Lines], fixed: Mapping[str, Scale] | None = None) -> int:
        """Drop the baskets `keys`, then add those of `lines`, which must be new or among `keys`.

        `fixed` gives items terms of their own. Returns how many baskets were written or dropped.
        """
        ids = np.unique(self.reader.ids(keys)).astype(np.int64)
        self.reader.forget(ids)
        changed = self._place(ids, self.reader.read(lines), fixed or {})
        if self._is_wasteful():
            self.compact()
        return changed

    def limit_sizes(self, limit: int | None, refit: bool = False) -> None:
        """Move `max_basket_size`. With `refit`, automatic terms are fitted to the baskets that then count."""
        if limit == self.max_basket_size:
            return
        is_higher = limit is None or limit > (self.max_basket_size or limit)
        self.max_basket_size = limit
        if refit and self.fuzzy:
            baskets, self.fuzzy.fitted_at[:] = self._all_baskets(), 0
        elif is_higher:
            baskets = self.outsize.take(self.outsize.ids())
        else:
            ids = self.tree.ids()
            baskets = self._baskets(ids[self.sizes(ids) > limit])
        self._place(baskets.ids, baskets, self.fuzzy.fixed if self.fuzzy else {})

    def _place(self, ids: Array, baskets: Baskets, fixed: Mapping[str, Scale]) -> int:
        """Put these baskets, in the tree or aside, in place of those with the `ids`."""
        fits = baskets.items.lengths <= (self.max_basket_size or np.inf)
        aside = baskets.where(~fits) if not fits.all() else self.outsize.take(ids[:0])
        self.outsize.replace(ids, aside, len(self.reader.keys), len(self.reader.items))
        baskets = baskets.where(fits)
        gone, new, times = self.tree.present(ids), baskets.ids, baskets.times
        if self.fuzzy:
            others = self.fuzzy.replace(gone, baskets, fixed)
            gone, new = np.append(gone, others), np.append(new, others)
            times, paths = np.append(times, self.tree.time[others]), self.fuzzy.paths(new)
        else:
            paths = baskets.items.crisp()
        changed = np.union1d(gone, new) if len(gone) else new
        self._dropped += len(ids) + int(self.tree.depth[gone].sum()) + len(aside.items.values)
        self._write(changed, gone, new, times, paths)
        return len(changed)

    def _write(self, changed: Array, gone: Array, new: Array, times: Array, paths: Ragged) -> None:
        if len(self) == 0:
            self.tree = Tree.build(new, times, paths)
        else:
            self.tree.delete(gone)
            self.tree.insert(new, times, paths)

    def compact(self) -> None:
        """Drop all that is not in use, and order the tree by today's counts."""
        arrays, notes = self._pack()
        arrays.pop("rank", None)
        self._unpack(arrays, notes)

    def _is_wasteful(self) -> bool:
        reader, aside, lines = self.reader, self.outsize.entries, int(self.item_counts.sum())
        if _CHECKS * self._dropped <= lines:
            return False
        self._dropped = 0
        # Each table's rows, and how many of them are in use.
        tables = [(self.tree.used - 1, self.tree.node_count()), (len(reader.items), len(self.items_in_use()))]
        tables += [(len(reader.keys), len(self._keys_in_use()[0])), (aside.used, int(aside.counts.sum()))]
        if fuzzy := self.fuzzy:
            quantities, known = self._all_baskets().quantities, len(reader.quantities.texts)
            tables += [(fuzzy.entries.used, lines), (known, len(renumbering(quantities, known)[0]))]
            tables.append(
                (len(fuzzy.scales), len(np.unique(fuzzy.scale_of[np.flatnonzero(self.item_counts)])))
            )
        return any(rows - used > used // _WASTE + lines // _LINES_A_SPARE_ROW for rows, used in tables)

    def basket_items(self, ids: Array) -> Ragged:
        """The items of these baskets, whatever their terms."""
        return self._baskets(ids).items

    def _baskets(self, ids: Array) -> Baskets:
        """Baskets of the tree. Only the fuzzy kinds keep their quantities."""
        contents = self.fuzzy.entries.baskets(ids) if self.fuzzy else (self.tree.paths(ids), ids[:0])
        return Baskets(ids, self.tree.time[ids], *contents)

    def _all_baskets(self) -> Baskets:
        """Those in the tree, and then the outsize ones."""
        ours, aside = self._baskets(self.tree.ids()), self.outsize.take(self.outsize.ids())
        if not self.outsize.count:
            return ours
        quantities = np.append(ours.quantities, aside.quantities) if self.fuzzy else ours.quantities
        items = Ragged.stacked([ours.items, aside.items])
        return Baskets(np.append(ours.ids, aside.ids), np.append(ours.times, aside.times), items, quantities)

    def _keys_in_use(self) -> tuple[Array, Array]:
        ignored = np.flatnonzero(self.reader.ignored) // len(PARTS)
        used = np.concatenate([[0], self.tree.ids(), self.outsize.ids(), ignored])
        return renumbering(used, len(self.reader.keys))

    def _pack(self) -> tuple[Arrays, dict[str, Any]]:
        reader, (ids, times, contents, quantities) = self.reader, self._all_baskets()
        (keys, new_id), notes = self._keys_in_use(), {"max_basket_size": self.max_basket_size}
        items, new_item = renumbering(self.items_in_use(), len(reader.items))
        arrays = {"ids": new_id[ids], "times": times, "held": new_item[contents.values]}
        arrays |= {"sizes": contents.lengths.astype(np.int32), "ignored": with_room(reader.ignored, 1)[keys]}
        arrays |= pack_strings("keys", reader.keys.strings().take(keys[1:]))
        arrays |= pack_strings("items", reader.items.strings().take(items))
        if not (fuzzy := self.fuzzy):
            # An item that only outsize baskets hold may have no rank yet.
            ranks = np.append(self.tree.header.rank, np.arange(self.tree.members, len(reader.items)))
            return arrays | {"rank": ranks[items].argsort().argsort().astype(np.int32)}, notes
        # Fuzzy paths follow from the quantities and the terms in force.
        texts, new_quantity = renumbering(quantities, len(reader.quantities.texts))
        held = self.item_counts[items] > 0
        scale_of = np.full(len(items), -1)
        scales, scale_of[held] = np.unique(fuzzy.scale_of[items[held]], return_inverse=True)
        arrays |= pack_strings("quantity_texts", reader.quantities.texts.strings().take(texts))
        arrays["quantities"] = new_quantity[quantities]
        arrays["scales"], arrays["fitted"] = scale_of, fuzzy.fitted_at[items] * held
        fixed = {item: scale.as_json() for item, scale in fuzzy.fixed.items()}
        return arrays, notes | {"scales": [fuzzy.scales[scale].as_json() for scale in scales], "fixed": fixed}

    def _unpack(self, arrays: Arrays, notes: dict[str, Any]) -> None:
        self._clear()
        self.renumberings += 1
        reader, ids, times = self.reader, arrays["ids"].astype(np.int64), arrays["times"]
        reader.keys.add(unpack_strings("keys", arrays))
        reader.add_items(unpack_strings("items", arrays))
        reader.ignored = arrays["ignored"]
        if reader.ignored.ndim == 1:
            # The released format has no causes.
            reader.ignored = np.outer(reader.ignored, np.equal(PARTS, "item")).astype(np.int32)
        reader.ignored_for = reader.ignored.sum(axis=0)
        self.max_basket_size = notes.get("max_basket_size", self.max_basket_size)
        contents = Ragged(offsets_of(arrays["sizes"]), arrays["held"])
        baskets = Baskets(ids, times, contents, arrays.get("quantities", ids[:0]))
        if not (fits := contents.lengths <= (self.max_basket_size or np.inf)).all():
            self.outsize.replace(ids[:0], baskets.where(~fits), len(reader.keys), len(reader.items))
            baskets = baskets.where(fits)
        if fuzzy := self.fuzzy:
            reader.quantities.add(unpack_strings("quantity_texts", arrays))
            fuzzy.fixed = {item: Scale.of(*pair) for item, pair in notes["fixed"].items()}
            scales = [Scale.of(*pair) for pair in notes["scales"]]
            fuzzy.restore(baskets, scales, arrays["scales"], arrays["fitted"])
        paths = fuzzy.paths(baskets.ids) if fuzzy else baskets.items.crisp()
        self.tree = Tree.build(baskets.ids, baskets.times, paths, arrays.get("rank"))
