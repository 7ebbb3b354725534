"""Turning baskets of quantities into paths of terms, while each item's terms follow the data."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.lines import Baskets, LineReader
from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, distinct, offsets_of, with_room
from pgsluice_miners.fuzzy import terms
from pgsluice_miners.fuzzy.entries import Entries
from pgsluice_miners.options.settings import Scale, TreeOptions

# Entries graded at once, which bounds the memory of a build.
_BATCH = 1 << 20
_NO_SCALE = -1


class TermTable(NamedTuple):
    """A row for each term of every item that is in some basket."""

    item: Array
    member: Array
    position: Array  # from 0
    term: Array
    peak: Array  # as a finite float
    text: Array


class Fuzzifier:
    """A member is an item with a term's name, so it keeps its number when the peaks move."""

    def __init__(self, options: TreeOptions, reader: LineReader) -> None:
        self._options, self._reader = options, reader
        self.unit = terms.UNIT if options.alpha_cut is None else 1
        self.entries = Entries()
        self.fixed: dict[str, Scale] = {}
        self.scales: list[Scale] = []
        self._scale_numbers: dict[Scale, int] = {}
        # By scale and position.
        self._peaks, self._terms, self._texts = (np.zeros((0, 1), object) for _ in range(3))
        self._rough_peaks, self._term_counts = np.zeros((0, 1)), np.zeros(0, np.int64)
        self._names, self._members = Dictionary(), Dictionary()
        # By item; the last two by position too.
        self.scale_of = np.zeros(0, np.int64)
        self.fitted_at = np.zeros(0, np.int64)  # its baskets when its terms were last chosen
        self._weights, self._member_at = np.zeros((0, 1), np.int64), np.zeros((0, 1), np.int32)
        self._degrees_seen = np.zeros(self.unit + 1, np.bool_)

    @property
    def distinct_degrees(self) -> int:
        """No basket has held more distinct degrees than this."""
        return int(np.count_nonzero(self._degrees_seen))

    @property
    def member_items(self) -> Array:
        return self._members.strings().data.view(np.int64)[0::2]

    @property
    def member_terms(self) -> Array:
        names: Array = self._names.strings().texts()[self._members.strings().data.view(np.int64)[1::2]]
        return names

    def find_members(self, items: Array, names: Strings) -> Array:
        """The members for these items and terms; -1 where there is none."""
        return self._members.find(Strings.of_numbers(items, self._names.find(names)))

    def table(self) -> TermTable:
        items = np.flatnonzero(self.entries.counts)
        at, position = self._positions(self.scale_of[items])
        item = items[at]
        cell = self.scale_of[item], position
        shown = self._terms[cell], self._rough_peaks[cell], self._texts[cell]
        return TermTable(item, self._member_at[item, position], position, *shown)

    def in_force(self) -> dict[str, Scale]:
        names = self._reader.names
        return {names[item]: self.scales[self.scale_of[item]] for item in np.flatnonzero(self.entries.counts)}

    def restore(self, baskets: Baskets, scales: list[Scale], scale_of: Array, fitted_at: Array) -> None:
        """Take up baskets with the terms that were in force for them."""
        self._reserve()
        self.entries.replace(baskets.ids, baskets)
        items = np.flatnonzero(scale_of != _NO_SCALE)
        self._assign(items, self._number_scales(scales)[scale_of[items]])
        self.fitted_at[: len(fitted_at)] = fitted_at
        self._weigh(self.entries.of_baskets(baskets.ids), 1)

    def replace(self, ids: Array, baskets: Baskets, fixed: Mapping[str, Scale]) -> Array:
        """Drop the baskets `ids` and add `baskets`. Returns the other baskets whose paths this changes."""
        self._reserve()
        old = self.entries.of_baskets(ids)
        named = [name for name in {*fixed, *self.fixed} if fixed.get(name) != self.fixed.get(name)]
        reset = self._reader.items.find(Strings.of(named))
        self.fixed = dict(fixed)
        self.fitted_at[reset[reset >= 0]] = 0
        touched = np.zeros(len(self.scale_of), np.bool_)
        touched[self.entries.item[old]] = touched[baskets.items.values] = touched[reset[reset >= 0]] = True
        items = np.flatnonzero(touched)
        strongest = self._weights[items].argmax(axis=1)

        self._weigh(old, -1)
        self.entries.replace(ids, baskets)
        moved = self._refit(items)
        if self._options.strongest_only:
            new = self.entries.of_baskets(baskets.ids)
            self._weights[moved] = 0
            self._weigh(new[~np.isin(self.entries.item[new], moved, kind="table")], 1)
            self._weigh(self.entries.of_items(moved), 1)
            moved = np.union1d(moved, items[self._weights[items].argmax(axis=1) != strongest])
        if len(baskets.items.values) == self.entries.counts.sum():
            return ids[:0]
        return np.setdiff1d(self.entries.basket[self.entries.of_items(moved)].astype(np.int64), baskets.ids)

    def paths(self, ids: Array) -> Ragged:
        """The members of these baskets, with their degrees."""
        contents, quantities = self.entries.baskets(ids)
        sizes, members, degrees = [np.zeros(0, np.uint8)], [np.zeros(0, np.int32)], [np.zeros(0, np.uint16)]
        strongest = self._weights.argmax(axis=1) if self._options.strongest_only else None
        for first in range(0, len(quantities), _BATCH):
            items = contents.values[first : first + _BATCH]
            positions, grades = self._grade(items, quantities[first : first + _BATCH])
            keep = grades > 0 if strongest is None else (grades > 0) & (positions == strongest[items, None])
            sizes.append(keep.sum(axis=1, dtype=np.uint8))
            members.append(self._member_at[items[:, None], positions][keep])
            degrees.append(grades[keep])
        offsets = offsets_of(np.concatenate(sizes))[contents.offsets]
        return Ragged(offsets, np.concatenate(members), np.concatenate(degrees))

    def _reserve(self) -> None:
        items = len(self._reader.items)
        self.entries.reserve(len(self._reader.keys), items)
        self.scale_of = with_room(self.scale_of, items, _NO_SCALE)
        self.fitted_at = with_room(self.fitted_at, items)
        self._weights, self._member_at = with_room(self._weights, items), with_room(self._member_at, items)

    def _refit(self, items: Array) -> Array:
        """Choose terms for those of `items` whose baskets have doubled or halved. Returns whose changed."""
        counts, before = self.entries.counts[items], self.fitted_at[items]
        due = items[(counts >= 2 * before) | (2 * counts <= before)]
        self.fitted_at[due] = self.entries.counts[due]
        due = due[self.fitted_at[due] > 0]
        chosen = np.full(len(self.scale_of), _NO_SCALE)
        if self._options.scale is not None:
            chosen[due] = self._number_scales([self._options.scale])[0]
        named = self._reader.items.find(Strings.of(self.fixed))
        chosen[named[named >= 0]] = self._number_scales(list(self.fixed.values()))[named >= 0]
        if len(automatic := due[chosen[due] == _NO_SCALE]):
            entries = self.entries.of_items(automatic)
            cases = self.entries.item[entries], self.entries.quantity[entries], self._reader.quantities.values
            fitted, places, scales = terms.fit(*cases, self._options.term_count)
            chosen[fitted] = self._number_scales(scales)[places]
        changed: Array = due[chosen[due] != self.scale_of[due]]
        self._assign(changed, chosen[changed])
        return changed

    def _number_scales(self, scales: list[Scale]) -> Array:
        for scale in scales:
            if self._scale_numbers.setdefault(scale, len(self.scales)) == len(self.scales):
                self._add_scale(scale)
        return np.array([self._scale_numbers[scale] for scale in scales], np.int64)

    def _add_scale(self, scale: Scale) -> None:
        number, count = len(self.scales), len(scale.terms)
        self.scales.append(scale)
        self._peaks, self._terms, self._texts = (
            _widened(with_room(table, number + 1), count) for table in (self._peaks, self._terms, self._texts)
        )
        self._weights, self._member_at = _widened(self._weights, count), _widened(self._member_at, count)
        self._term_counts = with_room(self._term_counts, number + 1)
        self._term_counts[number] = count
        self._rough_peaks = _widened(with_room(self._rough_peaks, number + 1), count)
        self._rough_peaks[number, :count] = np.nan_to_num(np.array(scale.peaks, float))
        self._peaks[number, :count], self._terms[number, :count] = scale.peaks, scale.terms
        self._texts[number, :count] = [terms.quantity_text(scale, position) for position in range(count)]

    def _positions(self, scales: Array) -> tuple[Array, ...]:
        """For each term of these scales: its scale's place among them, and its position in that scale."""
        return np.nonzero(np.arange(self._peaks.shape[1]) < self._term_counts[scales, None])

    def _assign(self, items: Array, scales: Array) -> None:
        self.scale_of[items] = scales
        at, position = self._positions(scales)
        names = self._names.add(Strings.of(self._terms[scales[at], position]))
        self._member_at[items[at], position] = self._members.add(Strings.of_numbers(items[at], names))

    def _grade(self, items: Array, quantities: Array) -> tuple[Array, Array]:
        """Two positions for each entry, and its degrees there. Equal cases are worked out once."""
        scales = self.scale_of[items]
        places, numbers = distinct(Strings.of_numbers(scales << 32 | quantities))
        scales, values = scales[places], self._reader.quantities.values[quantities[places]]
        counts, alpha = self._term_counts[scales], self._options.alpha_cut
        position, degrees = terms.memberships(self._peaks[scales], counts, values, alpha)
        self._degrees_seen[degrees] = True
        positions = np.column_stack([position, np.minimum(position + 1, counts - 1)]).astype(np.int32)
        return positions[numbers], degrees[numbers]

    def _weigh(self, entries: Array, sign: int) -> None:
        """Keep each term's count over the whole history, which decides the strongest."""
        for first in range(0, len(entries) if self._options.strongest_only else 0, _BATCH):
            part = entries[first : first + _BATCH]
            items = self.entries.item[part]
            positions, degrees = self._grade(items, self.entries.quantity[part])
            cells = items[:, None].astype(np.int64) * self._weights.shape[1] + positions
            np.add.at(self._weights.reshape(-1), cells.ravel(), sign * degrees.ravel().astype(np.int64))


def _widened(table: Array, width: int) -> Array:
    return table if table.shape[1] >= width else np.pad(table, ((0, 0), (0, width - table.shape[1])))
