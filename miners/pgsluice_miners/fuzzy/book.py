"""The terms in force for each item, which follow the data of all shards."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.members import Members
from pgsluice_miners.core import Array, Dictionary, Strings, distinct, with_room
from pgsluice_miners.core.arrays import renumbering
from pgsluice_miners.fuzzy import terms
from pgsluice_miners.options.settings import MinerOptions, Scale
from pgsluice_miners.options.shape import ATTRIBUTE

NO_SCALE = -1


class TermTable(NamedTuple):
    """A row for each term of some items."""

    item: Array
    member: Array
    position: Array  # from 0
    term: Array
    peak: Array  # as a finite float
    text: Array


class TermBook:
    """A member is an item with a term's name, so it keeps its number when the peaks move."""

    def __init__(self, options: MinerOptions) -> None:
        self._options = options
        self.unit = terms.UNIT if options.alpha_cut is None else 1
        self.fixed: dict[str, Scale] = {}  # by the item's key
        self.scales: list[Scale] = []
        self._scale_numbers: dict[Scale, int] = {}
        # By scale and position.
        self._peaks, self._terms, self._texts = (np.zeros((0, 1), object) for _ in range(3))
        self._rough_peaks, self._term_counts = np.zeros((0, 1)), np.zeros(0, np.int64)
        self._names, self._members = Dictionary(), Dictionary()
        # By item; the last by position too.
        self.scale_of = np.zeros(0, np.int64)
        self.fitted_at = np.zeros(0, np.int64)  # its baskets when its terms were last chosen
        self.strongest = np.zeros(0, np.int64)  # the position of its one term, with `strongest_only`
        self.version_of = np.zeros(0, np.int64)  # the `version` at which it last got other terms
        self.member_at = np.zeros((0, 1), np.int32)
        self._changed = np.zeros(0, np.int64)  # the items that have got other terms since the last `refit`
        self.version = 0  # rises whenever an item gets other terms

    def for_a_copy(self) -> dict[str, object]:
        """A scale never changes, and there may be one for each item."""
        return {"scales": list(self.scales), "fixed": dict(self.fixed), "_scale_numbers": None}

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

    def table(self, items: Array) -> TermTable:
        at, position = self._positions(self.scale_of[items])
        item = items[at]
        cell = self.scale_of[item], position
        shown = self._terms[cell], self._rough_peaks[cell], self._texts[cell]
        return TermTable(item, self.member_at[item, position], position, *shown)

    def reserve(self, items: int) -> None:
        self.scale_of, self.member_at = (
            with_room(self.scale_of, items, NO_SCALE),
            with_room(self.member_at, items),
        )
        self.fitted_at, self.strongest = with_room(self.fitted_at, items), with_room(self.strongest, items)
        self.version_of = with_room(self.version_of, items)

    def restore(self, items: Array, scales: list[Scale], scale_of: Array, fitted_at: Array) -> None:
        """Take up terms that were in force. `scale_of` has places in `scales`, or `NO_SCALE`."""
        self.reserve(int(items.max(initial=-1)) + 1)
        has_scale = scale_of != NO_SCALE
        self._assign(items[has_scale], self._number_scales(scales)[scale_of[has_scale]])
        self.fitted_at[items] = fitted_at

    def fix(self, fixed: Mapping[str, Scale], members: Members) -> None:
        """Give just these items terms of their own, from the next `refit` on."""
        fixed = {self._options.key_of(name): scale for name, scale in fixed.items()}
        reset = members.find(
            Strings.of(key for key in {*fixed, *self.fixed} if fixed.get(key) != self.fixed.get(key))
        )
        self.reserve(len(members))
        self.fixed, self.fitted_at[reset[reset >= 0]] = fixed, 0

    def refit(
        self, counts: Array, members: Members, cases: Callable[[Array], list[terms.Cases]]
    ) -> tuple[Array, Array]:
        """Choose terms for the items whose baskets have doubled or halved.

        Returns those, and whose changed.
        """
        before = self.fitted_at[: len(counts)]
        fitted = np.flatnonzero(((counts >= 2 * before) | (2 * counts <= before)) & (counts != before))
        self.fitted_at[fitted] = counts[fitted]
        self.scale_of[fitted[counts[fitted] == 0]] = NO_SCALE
        if len(due := fitted[counts[fitted] > 0]):
            self._choose(due, members, cases)
            self._drop_unused_scales()
        changed, self._changed = self._changed, fitted[:0]
        return fitted, changed

    def _choose(self, due: Array, members: Members, cases: Callable[[Array], list[terms.Cases]]) -> None:
        chosen = np.full(len(self.scale_of), NO_SCALE)
        if self._options.scale is not None:
            chosen[due] = self._number_scales([self._options.scale])[0]
        if len(plain := due[members.roles[due] == ATTRIBUTE]):
            chosen[plain] = self._number_scales([terms.LONE])[0]
        named = members.find(Strings.of(self.fixed))
        chosen[named[named >= 0]] = self._number_scales(list(self.fixed.values()))[named >= 0]
        if len(automatic := due[chosen[due] == NO_SCALE]):
            items, places, scales = terms.fit(cases(automatic), self._options.term_count)
            chosen[items] = self._number_scales(scales)[places]
        self._assign(due, chosen[due])

    def choose_strongest(self, weights: Array) -> Array:
        """From each term's count by item and position. Returns the items whose strongest term has changed."""
        strongest = weights.argmax(axis=1)
        changed = np.flatnonzero(strongest != self.strongest[: len(strongest)])
        self.strongest[changed] = strongest[changed]
        return changed

    def grade(self, items: Array, quantities: Array, values: Array) -> tuple[Array, Array, Array]:
        """Each entry's case; and by case, two positions and the degrees there.

        `quantities` has places in `values`.
        """
        scales = self.scale_of[items]
        places, numbers = distinct(Strings.of_numbers(scales << 32 | quantities))
        scales, values = scales[places], values[quantities[places]]
        counts, alpha = self._term_counts[scales], self._options.alpha_cut
        position, degrees = terms.memberships(self._peaks[scales], counts, values, alpha)
        positions = np.column_stack([position, np.minimum(position + 1, counts - 1)]).astype(np.int32)
        return numbers, positions, degrees

    def _number_scales(self, scales: list[Scale]) -> Array:
        for scale in scales:
            if self._scale_numbers.setdefault(scale, len(self.scales)) == len(self.scales):
                self._add_scale(scale)
        return np.array([self._scale_numbers[scale] for scale in scales], np.int64)

    def _add_scale(self, scale: Scale) -> None:
        number, count = len(self.scales), len(scale.terms)
        self.scales.append(scale)
        self._peaks, self._terms, self._texts = (
            widened(with_room(table, number + 1), count) for table in (self._peaks, self._terms, self._texts)
        )
        self.member_at = widened(self.member_at, count)
        self._term_counts = with_room(self._term_counts, number + 1)
        self._term_counts[number] = count
        self._rough_peaks = widened(with_room(self._rough_peaks, number + 1), count)
        self._rough_peaks[number, :count] = np.nan_to_num(np.array(scale.peaks, float))
        self._peaks[number, :count], self._terms[number, :count] = scale.peaks, scale.terms
        self._texts[number, :count] = [terms.quantity_text(scale, position) for position in range(count)]

    def _drop_unused_scales(self) -> None:
        """A refit leaves one behind, and so does an item that goes."""
        used, numbers = renumbering(self.scale_of[self.scale_of != NO_SCALE], len(self.scales))
        if len(self.scales) > len(used) * 9 // 8 + 10:
            self.scale_of = np.append(numbers, NO_SCALE)[self.scale_of]
            self.scales = [self.scales[number] for number in used]
            self._scale_numbers = {scale: number for number, scale in enumerate(self.scales)}
            self._peaks, self._terms, self._texts = self._peaks[used], self._terms[used], self._texts[used]
            self._rough_peaks, self._term_counts = self._rough_peaks[used], self._term_counts[used]

    def _positions(self, scales: Array) -> tuple[Array, ...]:
        """For each term of these scales: its scale's place among them, and its position in that scale."""
        return np.nonzero(np.arange(self._peaks.shape[1]) < self._term_counts[scales, None])

    def _assign(self, items: Array, scales: Array) -> None:
        differs = scales != self.scale_of[items]
        items, scales = items[differs], scales[differs]
        self.scale_of[items], self._changed = scales, np.union1d(self._changed, items)
        self.version += len(items)
        self.version_of[items] = self.version
        at, position = self._positions(scales)
        # Adding each item's names would make room as if all were new.
        places, numbers = distinct(words := Strings.of(self._terms[scales[at], position]))
        names = self._names.add(words.take(places))[numbers]
        self.member_at[items[at], position] = self._members.add(Strings.of_numbers(items[at], names))


def widened(table: Array, width: int) -> Array:
    return table if table.shape[1] >= width else np.pad(table, ((0, 0), (0, width - table.shape[1])))
