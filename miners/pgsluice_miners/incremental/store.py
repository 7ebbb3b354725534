"""Baskets in a tree, with their keys, items and terms: changed by key, saved, and kept small.

The tree is saved as its paths and its order of members, which is a fifth of the size of its nodes. Only what
is in use is saved, so loading it again reclaims the rest, at a cost in step with the number of lines.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pgsluice_miners.baskets.lines import Baskets, LineReader, Lines
from pgsluice_miners.baskets.tree import Tree
from pgsluice_miners.core import Array, Ragged, Strings, checksums, offsets_of, with_room
from pgsluice_miners.core.arrays import renumbering
from pgsluice_miners.core.packing import Arrays, pack_strings, unpack_strings
from pgsluice_miners.fuzzy.fuzzifier import Fuzzifier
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
        self._clear()

    def _clear(self) -> None:
        self.reader, self.tree, self._dropped = LineReader(self.options), Tree(np.zeros(0)), 0
        self.fuzzy = Fuzzifier(self.options, self.reader) if self.options.kind.fuzzy else None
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

    def checksums(self) -> Array:
        """One for each basket, of its items, its time and, for the fuzzy kinds, its quantities."""
        ids, parts = self.tree.ids(), []
        items, quantities = map(checksums.hashes, (self.reader.names, self.reader.quantities.values))
        for part in np.array_split(ids, len(ids) // 20_000 + 1):
            (offsets, held, _), amounts = self._contents(part)
            entries = checksums.mixed(items[held] + quantities[amounts]) if self.fuzzy else items[held]
            parts.append(checksums.mixed(checksums.sums(offsets, entries)) + self.tree.time[part])
        return np.concatenate(parts)

    def replace(self, keys: Strings, lines: Iterable[Lines], fixed: Mapping[str, Scale] | None = None) -> int:
        """Drop the baskets `keys`, then add those of `lines`, which must be new or among `keys`.

        `fixed` gives items terms of their own. Returns how many baskets were written or dropped.
        """
        ids = np.unique(self.reader.ids(keys)).astype(np.int64)
        self.reader.forget(ids)
        baskets = self.reader.read(lines)
        gone, new, times = self.tree.present(ids), baskets.ids, baskets.times
        if self.fuzzy:
            others = self.fuzzy.replace(gone, baskets, fixed or {})
            gone, new = np.append(gone, others), np.append(new, others)
            times, paths = np.append(times, self.tree.time[others]), self.fuzzy.paths(new)
        else:
            paths = baskets.items.crisp()
        changed = np.union1d(gone, new) if len(gone) else new
        self._dropped += len(ids) + int(self.tree.depth[gone].sum())
        self._write(changed, gone, new, times, paths)
        if self._is_wasteful():
            self.compact()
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
        reader, items = self.reader, np.flatnonzero(self.item_counts)
        lines = int(self.item_counts.sum())
        if _CHECKS * self._dropped <= lines:
            return False
        self._dropped = 0
        # Each table's rows, and how many of them are in use.
        tables = [(self.tree.used - 1, self.tree.node_count()), (len(reader.items), len(items))]
        tables.append((len(reader.keys), len(self._keys_in_use()[0])))
        if fuzzy := self.fuzzy:
            quantities, known = self._contents(self.tree.ids())[1], len(reader.quantities.texts)
            tables += [(fuzzy.entries.used, lines), (known, len(renumbering(quantities, known)[0]))]
            tables.append((len(fuzzy.scales), len(np.unique(fuzzy.scale_of[items]))))
        return any(rows - used > used // _WASTE + lines // _LINES_A_SPARE_ROW for rows, used in tables)

    def basket_items(self, ids: Array) -> Ragged:
        """The items of these baskets, whatever their terms."""
        return self._contents(ids)[0]

    def _contents(self, ids: Array) -> tuple[Ragged, Array]:
        """The items of these baskets, and for the fuzzy kinds their quantities."""
        return self.fuzzy.entries.baskets(ids) if self.fuzzy else (self.tree.paths(ids), ids[:0])

    def _keys_in_use(self) -> tuple[Array, Array]:
        used = np.concatenate([[0], self.tree.ids(), np.flatnonzero(self.reader.ignored)])
        return renumbering(used, len(self.reader.keys))

    def _pack(self) -> tuple[Arrays, dict[str, Any]]:
        reader, ids = self.reader, self.tree.ids()
        (keys, new_id), (contents, quantities) = self._keys_in_use(), self._contents(ids)
        items, new_item = renumbering(np.flatnonzero(self.item_counts), len(reader.items))
        arrays = {"ids": new_id[ids], "times": self.tree.time[ids], "held": new_item[contents.values]}
        arrays |= {"sizes": contents.lengths.astype(np.int32), "ignored": with_room(reader.ignored, 1)[keys]}
        arrays |= pack_strings("keys", reader.keys.strings().take(keys[1:]))
        arrays |= pack_strings("items", reader.items.strings().take(items))
        if not (fuzzy := self.fuzzy):
            return arrays | {"rank": self.tree.header.rank[items].argsort().argsort().astype(np.int32)}, {}
        # Fuzzy paths follow from the quantities and the terms in force.
        texts, new_quantity = renumbering(quantities, len(reader.quantities.texts))
        scales, scale_of = np.unique(fuzzy.scale_of[items], return_inverse=True)
        arrays |= pack_strings("quantity_texts", reader.quantities.texts.strings().take(texts))
        arrays["quantities"] = new_quantity[quantities]
        arrays["scales"], arrays["fitted"] = scale_of, fuzzy.fitted_at[items]
        fixed = {item: scale.as_json() for item, scale in fuzzy.fixed.items()}
        return arrays, {"scales": [fuzzy.scales[scale].as_json() for scale in scales], "fixed": fixed}

    def _unpack(self, arrays: Arrays, notes: dict[str, Any]) -> None:
        self._clear()
        self.renumberings += 1
        reader, ids, times = self.reader, arrays["ids"].astype(np.int64), arrays["times"]
        reader.keys.add(unpack_strings("keys", arrays))
        reader.add_items(unpack_strings("items", arrays))
        reader.ignored, reader.ignored_lines = arrays["ignored"], int(arrays["ignored"].sum())
        contents = Ragged(offsets_of(arrays["sizes"]), arrays["held"])
        if fuzzy := self.fuzzy:
            reader.quantities.add(unpack_strings("quantity_texts", arrays))
            fuzzy.fixed = {item: Scale.of(*pair) for item, pair in notes["fixed"].items()}
            scales = [Scale.of(*pair) for pair in notes["scales"]]
            baskets = Baskets(ids, times, contents, arrays["quantities"])
            fuzzy.restore(baskets, scales, arrays["scales"], arrays["fitted"])
        paths = fuzzy.paths(ids) if fuzzy else contents.crisp()
        self.tree = Tree.build(ids, times, paths, arrays.get("rank"))
