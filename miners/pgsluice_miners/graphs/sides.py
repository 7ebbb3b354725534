"""What readable text shows of a rule's sides: nothing that all graphs share, and on the right what it adds.

A description is made of the most specific patterns, which drag along whatever else their graphs have. With
45 constant fields, one telling field stands in 990 of them. So a pattern is first replaced by its parts,
wherever those together cover just the same graphs, and the parts that say nothing are then left out.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.errors import TooLarge
from pgsluice_miners.findings.counts import Counts
from pgsluice_miners.graphs.counter import CoverCounts
from pgsluice_miners.graphs.fields import FieldForms
from pgsluice_miners.graphs.linear import LinearForms
from pgsluice_miners.graphs.model import DOCUMENT
from pgsluice_miners.graphs.sets import as_matrix, as_rows, as_sets, generalisations, only

MAX_TEXT = 1_000_000_000
# Of one side of a rule, or one finding.
LONGEST_SHOWN = 1000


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
    def __init__(self, forms: LinearForms, graphs: int, slots: int) -> None:
        self._forms, self._patterns, self._slots = forms, forms.patterns, slots
        self._counts = self._patterns.covers.lengths
        self._is_shared = self._counts == graphs

    def of_rules(self, sets: Ragged, left: Array, right: Array, counts: Array) -> Shown:
        """A rule's sides are the rows `left` and `right` of `sets`. `counts` has the graphs with both."""
        patterns = self._patterns
        whole = self._matrix(sets)
        parts = only(self._parts(whole), ~self._is_shared)
        sizes = parts @ self._forms.longest()
        check_text(sizes[left].sum() + sizes[right].sum())
        used, left = np.unique(left, return_inverse=True)
        given = parts[used]
        added = parts[right] > (given + self._above(given))[left]

        # A side that would be empty shows one of the things that all graphs share.
        lefts, rights = as_sets(given).tolist(), as_sets(added).tolist()
        for place in np.flatnonzero(np.diff(given.indptr) == 0).tolist():
            lefts[place] = [self._plainest(sets.row(used[place]))]
        for place in np.flatnonzero(np.diff(added.indptr) == 0).tolist():
            rights[place] = [
                self._plainest(np.setdiff1d(sets.row(right[place]), sets.row(used[left[place]])))
            ]
        left_texts, right_texts = (np.array(list(map(self._text, rows)), object) for rows in (lefts, rights))

        shown, adds = Ragged.of_lists(lefts), Ragged.of_lists(rights)
        implied = self._matrix(adds)
        beyond = given[left] > implied + self._above(implied)
        right_counts = adds.reduced(np.minimum, self._counts)
        unknown = np.flatnonzero((adds.lengths > 1) & (right_counts > counts))
        right_counts[unknown] = self._together(adds.take(unknown))
        return Shown(
            left_texts[left],
            right_texts,
            shown.reduced(np.add, patterns.lengths)[left],
            (shown.take(left), adds),
            right_counts,
            np.diff(beyond.indptr) == 0,
        )

    def _matrix(self, sets: Ragged) -> csr_array:
        return as_matrix(sets, len(self._counts))

    def _above(self, sets: csr_array) -> csr_array:
        return generalisations(sets, self._patterns.parents)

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
        splits[at] = self._together(shorter.take(at)) == self._counts[at]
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

    def _text(self, numbers: list[int]) -> str:
        """If not all fit, the commonest patterns are taken out of `numbers`."""
        forms, separator = self._forms, self._forms.separator
        if len(numbers) == 1:
            return shortened(forms[numbers[0]])
        if len(text := separator.join(sorted(map(forms.__getitem__, numbers)))) <= LONGEST_SHOWN:
            return text
        numbers.sort(key=lambda number: (self._counts[number], forms[number]))
        ends = np.cumsum([len(forms[number]) + len(separator) for number in numbers])
        del numbers[max(int(np.searchsorted(ends, LONGEST_SHOWN)), 1) :]
        return shortened(separator.join([*sorted(map(forms.__getitem__, numbers)), "…"]))

    def _together(self, sets: Ragged) -> Array:
        if sets.height == 0:
            return np.zeros(0, np.int64)
        return self._counted.count(as_rows(sets))[:, 0]

    @cached_property
    def _counted(self) -> Counts:
        return CoverCounts(self._patterns.covers, *np.ones((2, self._slots), np.int64))

    @cached_property
    def _document(self) -> int:
        return self._patterns.vocabulary.concepts.index((DOCUMENT, None))
