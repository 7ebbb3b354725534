"""What a graph job's findings speak of. Each pattern is a *member*, which a graph holds if it is covered."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pgsluice_miners.core import Array, Ragged, offsets_of
from pgsluice_miners.graphs.counter import cover_counts
from pgsluice_miners.graphs.encoding import Contents, Symbols
from pgsluice_miners.graphs.fields import FieldForms, is_nested
from pgsluice_miners.graphs.growth import PatternSet
from pgsluice_miners.graphs.hierarchy import Hierarchy
from pgsluice_miners.graphs.images import Shape
from pgsluice_miners.graphs.linear import LinearForms
from pgsluice_miners.graphs.model import Concept
from pgsluice_miners.graphs.sets import as_matrix, as_rows, as_sets, generalisations, only
from pgsluice_miners.graphs.sides import shortened
from pgsluice_miners.graphs.vocabulary import Vocabulary

# A document's nesting is looked up in so many of the graphs that a pattern covers.
_ASKED = 20


class Members:
    """The patterns of the miner's set, by their numbers there; then a set of rarer ones; then any themes.

    `themes` has the id of each slot's theme, or −1. A theme is a lone concept, as an attribute is.
    """

    def __init__(
        self, contents: Contents, sets: Sequence[LinearForms], frequent: Array, themes: Array | None = None
    ) -> None:
        mined, sets = sets, [*sets, *([] if themes is None else [_theme_forms(themes)])]
        self.contents, self._sets, self.frequent = contents, sets, frequent
        patterns = [forms.patterns for forms in sets]
        self._firsts = offsets_of(np.array([len(each.lengths) for each in patterns]))
        self.themes = np.arange(self._firsts[len(mined)], self._firsts[-1])
        self.lengths = np.concatenate([each.lengths for each in patterns])
        self.parents = self._joined([each.parents for each in patterns])
        # For each member, the members that are its concepts.
        self.concepts = self._joined([each.concepts for each in patterns])

        # Graphs go by their places here, which are in order of time.
        self.slots = slots = contents.slots[np.argsort(contents.times[contents.slots], kind="stable")]
        positions = np.empty(len(contents.times), np.int32)
        positions[slots] = np.arange(len(slots))
        covers = Ragged.stacked(each.covers for each in patterns)
        self.covers = Ragged.of_pairs(covers.owners(), positions[covers.values], covers.height)
        self.times, self.graph_sizes = contents.times[slots], contents.sizes[slots]
        self.counted = cover_counts(self.covers, self.times, self.graph_sizes)
        self.counts, self.graphs = self.covers.lengths, len(slots)

        labels = np.full(len(self.lengths), -1)
        labels[self.lengths == 0] = np.concatenate([each.vocabulary.labels for each in patterns])
        self.is_attribute = np.isin(labels, contents.attributes())
        self.is_attribute[self.themes] = True

        fields = [forms.are_fields() for forms in sets if isinstance(forms, FieldForms)]
        self.has_fields = bool(fields)
        # What all graphs share says nothing. Nor do a document's values without their fields.
        self.is_readable = self.counts < self.graphs
        if fields:
            self.is_readable &= np.concatenate(fields) | self.is_attribute

    @cached_property
    def distinct(self) -> Array:
        """The frequent members, and those of the rarer set that are not among them."""
        rare = np.arange(self._firsts[1], self._firsts[-1] - len(self.themes))
        return np.append(
            self.frequent, rare[self.counts[rare] < self.counts[self.frequent].min(initial=self.graphs + 1)]
        )

    def sizes(self, rows: Array) -> Array:
        """How much of a graph's size the members in each row take up, at least."""
        concepts = np.sort(
            self._concept_rows[rows].reshape(len(rows), rows.shape[1] * self._concept_rows.shape[1]), axis=1
        )
        sizes: Array = (np.diff(concepts, axis=1, prepend=-1) > 0).sum(axis=1)
        return sizes

    @cached_property
    def _concept_rows(self) -> Array:
        """Without attributes, and with a last row for the padding."""
        own = self.concepts.where(~self.is_attribute[self.concepts.values])
        return as_rows(Ragged.stacked([own, Ragged.of_lists([[]])]))

    def lies_within(self, inner: Array, outer: Array) -> Array:
        """For pairs of frequent members: whether one ends a document's long path that the other starts."""
        within = np.zeros(len(inner), np.bool_)
        if isinstance(forms := self._sets[0], FieldForms):
            possible = (self.lengths[inner] > 0) & ~forms.are_rooted()[inner] & forms.are_objects()[outer]
            for at in np.flatnonzero(possible).tolist():
                shapes, graphs = (self.shape(inner[at]), self.shape(outer[at])), self.covers.row(inner[at])
                slots = self.slots[graphs[:: len(graphs) // _ASKED + 1]].tolist()
                within[at] = all(is_nested(*shapes, self.contents, slot) for slot in slots)
        return within

    def shape(self, member: int) -> Shape:
        forms, number = self._place(member)
        return Shape(forms.patterns, number)

    @property
    def has_wordings(self) -> bool:
        return len(self.contents.graphs.wordings.values) > 0

    def theme_id(self, member: int) -> int:
        return int(self.concept(member)[0].partition("=")[2])

    def text(self, *members: int) -> str:
        """Readable text for the graphs that hold all these."""
        return shortened(self._sets[0].separator.join(sorted(map(self._whole_text, members))))

    def identity(self, *members: int) -> str:
        """A text that no other set of patterns has."""
        return "; ".join(sorted(self._linear[id(forms)][n] for forms, n in map(self._place, members)))

    def by_identity(self) -> dict[str, int]:
        return {self.identity(member): member for member in np.append(self.distinct, self.themes).tolist()}

    @cached_property
    def _linear(self) -> dict[int, LinearForms]:
        return {id(forms): LinearForms(forms.patterns) if self.has_fields else forms for forms in self._sets}

    def concept(self, member: int) -> Concept:
        forms, number = self._place(member)
        concept: Concept = forms.patterns.vocabulary.concepts[number]
        return concept

    def relation(self, member: int) -> str:
        """The label of a member's only relation."""
        forms, number = self._place(member)
        vocabulary = forms.patterns.vocabulary
        return str(vocabulary.names[vocabulary.edges[number - forms.patterns.firsts[1], 1]])

    def in_order(self, members: Array) -> Array:
        """By their text, so that ties between findings don't depend on the order in which graphs came."""
        return np.array(sorted(members.tolist(), key=self._whole_text), np.int64)

    @cached_property
    def subjects(self) -> Ragged:
        """What each member is about, as members: its concepts, or a document's fields with their values."""
        rows = self.concepts
        if self.has_fields:
            leaves = self._joined([forms.patterns.leaves for forms in self._sets])
            rows = leaves.extended(rows.where(self.lengths[rows.owners()] == 0))
        # Both sets may have one subject.
        used = np.unique(rows.values)
        texts = np.array(list(map(self._whole_text, used.tolist())), object)
        _, firsts, numbers = np.unique(texts, return_index=True, return_inverse=True)
        values = used[firsts[numbers]][np.searchsorted(used, rows.values)]
        return Ragged.of_pairs(rows.owners(), values, rows.height)

    def simpler(self, members: Array) -> Ragged:
        """For each, the readable members that are more general. The rarest, and so nearest, come first."""
        own = as_matrix(Ragged(np.arange(len(members) + 1), members), len(self.counts))
        found = as_sets(only(generalisations(own, self.parents), self.is_readable))
        return found._replace(values=found.values[np.lexsort((self.counts[found.values], found.owners()))])

    def plainest(self, members: Array) -> Array:
        """Those that are readable, and cover fewer graphs than any simpler one."""
        members = members[self.is_readable[members]]
        simpler = self.simpler(members)
        same = simpler.where(self.counts[simpler.values] == self.counts[members][simpler.owners()])
        return members[np.flatnonzero(same.lengths == 0)]

    def _whole_text(self, member: int) -> str:
        forms, number = self._place(member)
        return forms[number]

    def _place(self, member: int) -> tuple[LinearForms, int]:
        which = bisect_right(self._firsts, member) - 1
        return self._sets[which], member - int(self._firsts[which])

    def _joined(self, parts: list[Ragged]) -> Ragged:
        return Ragged.stacked(
            part._replace(values=part.values + first)
            for part, first in zip(parts, self._firsts, strict=False)
        )


def _theme_item(theme_id: int) -> str:
    return f"theme={theme_id}"


def _theme_forms(themes: Array) -> LinearForms:
    ids, symbols = sorted(set(themes.tolist()) - {-1}, key=_theme_item), Symbols(Hierarchy())
    numbers = {each: symbols.labels[_theme_item(each), None] for each in ids}
    slots = np.flatnonzero(themes >= 0)
    covers = Ragged.of_pairs(
        np.array([numbers[each] for each in themes[slots].tolist()], int), slots, len(ids)
    )
    vocabulary = Vocabulary(symbols, np.arange(len(ids)), np.zeros(0, np.int64))
    codes, parents = [np.empty((len(ids), 0), np.int64)], Ragged.of_lists([[]] * len(ids))
    forms = LinearForms(PatternSet(vocabulary, codes, parents, covers))
    # Without brackets, so that an attribute named theme gives none the same identity.
    forms.update(enumerate(map(_theme_item, ids)))
    return forms
