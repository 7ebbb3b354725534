"""What readable text shows of a rule's sides: nothing that all graphs share, and on the right what it adds.

A description is made of the most specific patterns, which drag along whatever else their graphs have. With
45 constant fields, one telling field stands in 990 of them. So a pattern is first replaced by its parts,
wherever those together cover just the same graphs, and the parts that say nothing are then left out.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Ragged, distinct, offsets_of
from pgsluice_miners.core.arrays import renumbering
from pgsluice_miners.errors import TooLarge
from pgsluice_miners.graphs.counter import cover_counts
from pgsluice_miners.graphs.fields import FieldForms
from pgsluice_miners.graphs.linear import LinearForms
from pgsluice_miners.graphs.model import DOCUMENT
from pgsluice_miners.graphs.sets import (
    Remembered,
    as_matrix,
    as_rows,
    as_sets,
    as_strings,
    generalisations,
    only,
)

MAX_TEXT = 1_000_000_000
# Of one side of a rule, or one finding.
LONGEST_SHOWN = 1000
# Ends a side's patterns if it has more.
_MORE = -1


def check_text(characters: int) -> None:
    """Refuse before any is written. Two copies of one large graph can have a description of megabytes."""
    if characters > MAX_TEXT:
        raise TooLarge(f"the patterns, descriptions and rules would run to over {MAX_TEXT:,} characters")


def shortened(text: str, longest: int = LONGEST_SHOWN) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


class Shown(NamedTuple):
    """One entry for each rule."""

    left: Array
    right: Array
    left_length: Array  # in relations
    patterns: tuple[Ragged, Ragged]  # on the left, and on the right
    right_count: Array
    right_implies_left: Array


class Sides:
    """For one `PatternSet`. It remembers the texts that it has written."""

    def __init__(self, forms: LinearForms) -> None:
        self._forms, self._patterns, self._texts = forms, forms.patterns, Remembered()

    def of_rules(self, sets: Ragged, left: Array, right: Array, counts: Array, graphs: int) -> Shown:
        """A rule's sides are the rows `left` and `right` of `sets`. `counts` has the graphs with both."""
        patterns = self._patterns
        self._counts = patterns.covers.lengths
        self._is_shared = self._counts == graphs
        whole = self._matrix(sets)
        parts = only(self._parts(whole), ~self._is_shared)
        sizes = parts @ self._forms.longest()
        check_text(sizes[left].sum() + sizes[right].sum())
        used, left = np.unique(left, return_inverse=True)
        given = parts[used]
        added = parts[right] > self._with_above(given)[left]

        # A side that would be empty shows one of the things that all graphs share.
        def plainest(side: int) -> int:
            if side < len(used):
                return self._plainest(sets.row(used[side]))
            rule = side - len(used)
            return self._plainest(np.setdiff1d(sets.row(right[rule]), sets.row(used[left[rule]])))

        both = Ragged.stacked([as_sets(given), as_sets(added)])
        empty = np.flatnonzero(both.lengths == 0)
        fillers = np.fromiter(map(plainest, empty.tolist()), np.int32)
        both, is_cut = self._fitting(both.extended(Ragged(offsets_of(both.lengths == 0), fillers)))
        marked = both.extended(Ragged(offsets_of(is_cut), np.full(is_cut.sum(), _MORE)))
        texts = self._texts.of(marked, lambda new: list(map(self._text, new.tolist())))

        shown, adds = both.between(0, len(used)), both.between(len(used), both.height)
        # Many rules add the same patterns.
        places, kinds = distinct(as_strings(adds))
        implied = self._matrix(adds.take(places))
        beyond = given[left] > self._with_above(implied)[kinds]
        right_counts = adds.reduced(np.minimum, self._counts)
        unknown = np.flatnonzero((adds.lengths > 1) & (right_counts > counts))
        asked, answers = np.unique(kinds[unknown], return_inverse=True)
        right_counts[unknown] = _together(patterns.covers, adds.take(places[asked]))[answers]
        return Shown(
            texts[left],
            texts[len(used) :],
            shown.reduced(np.add, patterns.lengths)[left],
            (shown.take(left), adds),
            right_counts,
            np.diff(beyond.indptr) == 0,
        )

    def _matrix(self, sets: Ragged) -> csr_array:
        return as_matrix(sets, len(self._counts))

    def _above(self, sets: csr_array) -> csr_array:
        return generalisations(sets, self._patterns.parents)

    def _with_above(self, sets: csr_array) -> csr_array:
        # Sorted rows are compared several times as fast.
        both: csr_array = (sets + self._above(sets)).sorted_indices()
        return both

    def _parts(self, sets: csr_array) -> csr_array:
        patterns = self._patterns
        if isinstance(self._forms, FieldForms):
            divisible = patterns.leaves.lengths > 1
        else:
            levels = range(len(patterns.by_length))
            divisible = np.concatenate([self._is_shared[patterns.edges_of(n)].any(axis=1) for n in levels])
        at = np.flatnonzero(divisible & (patterns.lengths > 1) & (self._counts > 0))
        if len(at) == 0:
            return sets
        parents = patterns.parents
        shorter = parents.where(patterns.lengths[parents.values] < patterns.lengths[parents.owners()])
        splits = np.zeros(len(divisible), np.bool_)
        splits[at] = shorter.take(at).reduced(np.minimum, self._counts) == self._counts[at]
        at = at[~splits[at]]
        splits[at] = _together(patterns.covers, shorter.take(at)) == self._counts[at]
        steps = self._matrix(shorter)
        while (divided := only(sets, splits)).nnz:
            sets = only(sets, ~splits) + divided @ steps
        return sets > self._above(sets)

    def _plainest(self, numbers: Array) -> int:
        """The shortest that all graphs share: of these patterns, if there is one."""
        if isinstance(self._forms, FieldForms):
            return self._document
        shared = numbers[self._is_shared[numbers]]
        numbers = shared if len(shared) else np.flatnonzero(self._is_shared[: self._patterns.firsts[1]])
        return min(map(int, numbers), key=lambda number: (len(self._forms[number]), self._forms[number]))

    def _fitting(self, sides: Ragged) -> tuple[Ragged, Array]:
        """A side that is too long keeps its rarest patterns. Also returns which were."""
        forms, gap = self._forms, len(self._forms.separator)
        used, sizes = renumbering(sides.values, len(self._counts))[0], np.zeros_like(self._counts)
        sizes[used] = [len(forms[number]) + gap for number in used.tolist()]
        is_cut = (sides.reduced(np.add, sizes) > LONGEST_SHOWN + gap) & (sides.lengths > 1)
        places = np.flatnonzero(is_cut.repeat(sides.lengths))
        long, ranks = sides.take(np.flatnonzero(is_cut)), np.zeros_like(sizes)
        by_text = np.array(sorted(np.unique(long.values).tolist(), key=forms.__getitem__), np.int64)
        ranks[by_text[np.argsort(self._counts[by_text], kind="stable")]] = np.arange(len(by_text))
        order = np.argsort(long.owners().astype(np.int64) << 32 | ranks[long.values])
        ends, firsts = offsets_of(sizes[long.values[order]]), long.offsets[long.owners()]
        keep = np.ones(len(sides.values), np.bool_)
        keep[places[order]] = (ends[1:] - ends[firsts] < LONGEST_SHOWN) | (np.arange(len(order)) == firsts)
        return sides.where(keep), is_cut

    def _text(self, numbers: list[int]) -> str:
        texts = sorted(self._forms[number] for number in numbers if number != _MORE)
        return shortened(self._forms.separator.join(texts + ["…"] * (numbers[-1] == _MORE)))

    @cached_property
    def _document(self) -> int:
        return self._patterns.vocabulary.concepts.index((DOCUMENT, None))


def _together(covers: Ragged, sets: Ragged) -> Array:
    """For each set of patterns, how many graphs all of them cover."""
    used, numbers = renumbering(sets.values, covers.height)
    covers, sets = covers.take(used), sets._replace(values=numbers[sets.values])
    slots, places = renumbering(covers.values, int(covers.values.max(initial=-1)) + 1)
    if len(slots) == 0:
        return np.zeros(sets.height, np.int64)
    counted = cover_counts(covers._replace(values=places[covers.values]), *np.ones((2, len(slots)), np.int64))
    return counted.count(as_rows(sets))[:, 0].astype(np.int64)
