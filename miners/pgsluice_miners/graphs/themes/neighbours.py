"""Each of some unit vectors' nearest others, kept as vectors come and go, and the links that those make.

A new vector is compared with all. Many new ones are sorted into cells first, and compared with the cells
nearest to them, so that the cost stays near linear and a few neighbours are missed.

>>> near = Neighbours(np.array([[1, 0], [0.8, 0.6], [-1, 0]], np.float32))
>>> near.links(np.arange(3)).toarray().tolist()
[[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
"""

import numpy as np
from scipy.sparse import csr_array

from pgsluice_miners.core import Array, Ragged, lean_kernel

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
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return scaled


def sums(vectors: Array, groups: Array) -> Array:
    """By group. Those in group −1 are left out."""
    at = np.flatnonzero(groups >= 0)
    shape = groups.max(initial=-1) + 1, len(groups)
    totals: Array = csr_array((np.ones(len(at), np.float32), (groups[at], at)), shape=shape) @ vectors
    return totals


class Neighbours:
    # By vector: its neighbours, the nearest first and then −1 for none, and their cosines with it.
    _nearest: Array
    _similarity: Array

    def __init__(self, vectors: Array) -> None:
        self.vectors = vectors
        self._find_all()

    def change(self, stays: Array, added: Array) -> None:
        """Keep the vectors that are marked, and put these after them."""
        if not stays.all():
            self._lost += int((~stays).sum())
            places = np.where(stays, np.cumsum(stays) - 1, -1).astype(np.int32)
            nearest = np.append(places, np.int32(-1))[self._nearest[stays]]
            order = np.argsort(nearest < 0, axis=1, kind="stable")
            similarity = np.where(nearest < 0, _NONE, self._similarity[stays])
            self._nearest, self._similarity = (np.take_along_axis(a, order, 1) for a in (nearest, similarity))
            self.vectors = self.vectors[stays]
        first, self.vectors = len(self.vectors), np.vstack([self.vectors, added])
        # The place of a neighbour that has gone is filled only by a newer vector.
        if 4 * self._lost > first or len(added) > min(first, _CELL * _PROBES // 2):
            return self._find_all()
        self._nearest = np.vstack([self._nearest, np.full((len(added), _KEPT), -1, np.int32)])
        self._similarity = np.vstack([self._similarity, np.full((len(added), _KEPT), _NONE)])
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
        vectors, shape, self._lost = self.vectors, (len(self.vectors), _KEPT), 0
        self._nearest, self._similarity = np.full(shape, -1, np.int32), np.full(shape, _NONE)
        if len(vectors) <= _CELL * _PROBES:
            return self._compare(np.arange(len(vectors)), np.arange(len(vectors)), vectors)
        centres = vectors[::_CELL]
        for _ in range(3):
            centres = unit(sums(vectors, (vectors @ centres.T).argmax(axis=1)))
        probes = np.argsort(-(vectors @ centres.T), axis=1)[:, :_PROBES]
        askers = Ragged.of_pairs(probes.ravel(), np.arange(probes.size) // probes.shape[1], len(centres))
        for cell in range(len(centres)):
            inside = np.flatnonzero(probes[:, 0] == cell)
            self._compare(askers.row(cell).astype(np.int64), inside, vectors[inside])

    def _compare(self, rows: Array, others: Array, their_vectors: Array) -> None:
        for part in np.array_split(rows, len(rows) * (len(others) + self.vectors.shape[1]) // _BLOCK + 1):
            _offer(self.vectors[part] @ their_vectors.T, part, others, self._nearest, self._similarity)


@lean_kernel
def _offer(found: Array, rows: Array, others: Array, nearest: Array, similarity: Array) -> None:
    """Put each of the `others` into the list of each of the `rows`, if it is near enough."""
    for at, row in enumerate(rows):
        for column, other in enumerate(others):
            value, place = found[at, column], _KEPT - 1
            if value > similarity[row, place] and other != row:
                while place and similarity[row, place - 1] < value:
                    similarity[row, place] = similarity[row, place - 1]
                    nearest[row, place] = nearest[row, place - 1]
                    place -= 1
                similarity[row, place], nearest[row, place] = value, other
