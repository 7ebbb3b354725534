"""Each of some unit vectors' nearest others, kept as vectors come and go, and the links that those make.

A new vector is compared with all. Many new ones are sorted into cells first, and compared with the cells
nearest to them, so that the cost stays near linear and a few neighbours are missed.

>>> near = Neighbours(np.array([[1, 0], [0.8, 0.6], [-1, 0]], np.float32))
>>> near.links(np.arange(3)).toarray().tolist()
[[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, inlined, lean_kernel
from pgsluice_miners.core.arrays import renumbering

_KEPT = 48
# A link needs this share of the similarity that both its ends have to their fifth neighbours. So a crowded
# subject is split finely and a sparse one coarsely, and a stray text is linked to nothing.
_REACH, _NTH = 0.65, 5
# Within these bounds: unrelated sentences stay apart, and near copies don't hide a text's other wordings.
_UNRELATED, _RELATED = 0.25, 0.5
# A cell has about so many vectors, and each vector is compared with so many cells.
_CELL, _PROBES = 1000, 16
# Similarities are worked out about so many at a time.
_BLOCK = 4_000_000
_NONE = np.float32(-2)


def unit(vectors: Array) -> Array:
    squares = np.einsum("ij,ij->i", vectors, vectors, dtype=np.result_type(vectors, np.float32))
    scaled: Array = vectors / np.sqrt(squares).clip(1e-9)[:, None]
    return scaled


def sums(vectors: Array, groups: Array) -> Array:
    """By group. Those in group −1 are left out."""
    at = np.flatnonzero(groups >= 0)
    shape = groups.max(initial=-1) + 1, len(groups)
    totals: Array = csr_array((np.ones(len(at), np.float32), (groups[at], at)), shape=shape) @ vectors
    return totals


class Lists(NamedTuple):
    """Some vectors' neighbours, or some of those, in a form that another process can take in."""

    names: Array  # a number for each vector, which outlasts its place
    nearest: Array  # by vector: places among those, the nearest first, or −1
    similarity: Array  # their cosines with it

    @classmethod
    def united(cls, parts: Iterable["Lists"], names: Array) -> "Lists":
        """For these vectors, the nearest among them that any part has."""
        shape, places = (len(names), _KEPT), Dictionary(Strings.of_numbers(names))
        lists = cls(names, np.full(shape, -1, np.int32), np.full(shape, _NONE))
        for part in parts:
            own = np.append(places.find(Strings.of_numbers(part.names)), np.int32(-1))
            _take_in(own, *part[1:], *lists[1:])
        return lists


class Neighbours:
    def __init__(self, vectors: Array, known: Lists | None = None, lost: int = 0) -> None:
        """`lost` vectors have gone since all neighbours were last looked for."""
        # The vectors from `first_new` on have been compared with the others by the last change.
        self.vectors, self.lost, self.first_new = vectors, lost, len(vectors)
        if known:
            _, self._nearest, self._similarity = known
        else:
            self._find_all()

    def news(self, names: Array) -> Lists:
        """What the last change has added to the lists."""
        is_new = self._nearest >= self.first_new
        is_new[self.first_new :] = self._nearest[self.first_new :] >= 0
        rows = np.flatnonzero(is_new.any(axis=1))
        at, places = renumbering(np.append(rows, self._nearest[is_new]), len(names))
        is_new, nearest, similarity = is_new[at], places[self._nearest[at]], self._similarity[at]
        return Lists(names[at], np.where(is_new, nearest, -1), np.where(is_new, similarity, _NONE))

    def change(self, stays: Array, added: Array) -> None:
        """Keep the vectors that are marked, and put these after them."""
        self.lost, self.first_new = self.lost + int((~stays).sum()), int(stays.sum())
        first, names = self.first_new, np.append(np.flatnonzero(stays), len(stays) + np.arange(len(added)))
        own = Lists(np.arange(len(stays)), self._nearest, self._similarity)
        _, self._nearest, self._similarity = Lists.united([own], names)
        # They are most of the memory, so they are copied just once.
        self.vectors = self.vectors.take(names, axis=0, mode="clip") if len(stays) else added.copy()
        self.vectors[first:] = added
        # The place of a neighbour that has gone is filled only by a newer vector.
        if 4 * self.lost > first or len(added) > min(first, _CELL * _PROBES // 2):
            return self._find_all()
        old, new = np.split(np.arange(len(self.vectors)), [first])
        self._compare(new, np.append(old, new), self.vectors)
        self._compare(old, new, added)

    def links(self, rows: Array, copies: Array | int = 1) -> csr_array:
        """From these vectors to their neighbours. The weights in a row add up to 1, if it has any.

        A vector that stands for many `copies` has those as its nearest.
        """
        least = np.clip(
            _REACH * np.where(copies > _NTH, 1, self._similarity[:, _NTH - 1]), _UNRELATED, _RELATED
        )
        nearest = self._nearest[rows]
        weights = self._similarity[rows] - np.maximum(least[rows, None], least[nearest])
        weights = weights.clip(0) / np.maximum(weights.clip(0).sum(axis=1, keepdims=True), 1e-9)
        ends = np.append(0, np.cumsum((is_link := weights > 0).sum(axis=1)))
        cells = weights[is_link].astype(float), nearest[is_link], ends
        return csr_array(cells, shape=(len(rows), len(self.vectors)))

    def _find_all(self) -> None:
        vectors, self.lost, self.first_new = self.vectors, 0, 0
        _, self._nearest, self._similarity = Lists.united([], np.arange(len(vectors)))
        if len(vectors) <= _CELL * _PROBES:
            return self._compare(np.arange(len(vectors)), np.arange(len(vectors)), vectors)
        centres = vectors[::_CELL]
        for _ in range(3):
            centres = unit(sums(vectors, (vectors @ centres.T).argmax(axis=1)))
        probes = np.argsort(-(vectors @ centres.T), axis=1)[:, :_PROBES]
        askers = Ragged.of_pairs(
            probes[:, 1:].ravel(), np.arange(len(vectors)).repeat(_PROBES - 1), len(centres), np.int64
        )
        cells = Ragged.of_pairs(probes[:, 0], np.arange(len(vectors)), len(centres), np.int64)
        # A vector's own cell comes first. It has most of its neighbours, so few of the others get into its
        # list.
        for rows in (cells, askers):
            for cell in range(len(centres)):
                self._compare(rows.row(cell), cells.row(cell), vectors[cells.row(cell)])

    def _compare(self, rows: Array, others: Array, their_vectors: Array) -> None:
        for part in np.array_split(rows, len(rows) * (len(others) + self.vectors.shape[1]) // _BLOCK + 1):
            _offer(self.vectors[part] @ their_vectors.T, part, others, self._nearest, self._similarity)


@inlined
def _insert(nearest: Array, similarity: Array, row: int, place: int, other: int, value: float) -> None:
    """Put a neighbour into a list, at this place or before."""
    while place and similarity[row, place - 1] < value:
        similarity[row, place], nearest[row, place] = similarity[row, place - 1], nearest[row, place - 1]
        place -= 1
    similarity[row, place], nearest[row, place] = value, other


@lean_kernel
def _offer(found: Array, rows: Array, others: Array, nearest: Array, similarity: Array) -> None:
    """Put each of the `others` into the list of each of the `rows`, if it is near enough."""
    for at, row in enumerate(rows):
        least = similarity[row, _KEPT - 1]
        for column in range(len(others)):
            if found[at, column] > least and others[column] != row:
                _insert(nearest, similarity, row, _KEPT - 1, others[column], found[at, column])
                least = similarity[row, _KEPT - 1]


@lean_kernel
def _take_in(places: Array, others: Array, found: Array, nearest: Array, similarity: Array) -> None:
    """Add the lists `others` and `found`, whose vectors now have these `places`. Some pairs may be known."""
    for at in range(len(others)):
        row, known = places[at], 0
        while row >= 0 and known < _KEPT and nearest[row, known] >= 0:
            known += 1
        filled = known
        for column in range(_KEPT if row >= 0 else 0):
            other = places[others[at, column]]
            is_new = other >= 0 and found[at, column] > similarity[row, _KEPT - 1]
            for place in range(filled if known and is_new else 0):
                is_new &= nearest[row, place] != other
            if is_new:
                filled = min(filled + 1, _KEPT)
                _insert(nearest, similarity, row, filled - 1, other, found[at, column])
