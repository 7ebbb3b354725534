"""All patterns of a mining in words: as Python's tuples, or as Arrow's lists."""

from functools import cached_property
from typing import Any

import numpy as np

from pgsluice_miners.core import Array, Strings, offsets_of


class Wording:
    """Of an itemset matrix, given its lexical order and a word for each member.

    >>> rows = np.array([[0, 1], [1, -1], [0, -1]])
    >>> Wording(rows, np.array([2, 0, 1]), np.array(["jam", "tea"], object)).tuples(np.arange(3)).tolist()
    [('jam', 'tea'), ('tea',), ('jam',)]
    """

    def __init__(self, rows: Array, order: Array, words: Array) -> None:
        self.rows, self.order, self.words = rows, order, words
        self.lengths = Strings.of_rows(rows).lengths // 4

    def tuples(self, at: Array) -> Array:
        places, made = self._made
        return made.take(places.take(at))

    def lists(self, at: Array) -> Any:
        import pyarrow as pa

        words = pa.array(self.words, pa.string()).take(self.rows[self.rows >= 0])
        return pa.ListArray.from_arrays(pa.array(offsets_of(self.lengths), pa.int32()), words).take(at)

    @cached_property
    def _made(self) -> tuple[Array, Array]:
        """Each row's place among the tuples, and those.

        The quickest way to a tuple is to join two. The order has each row's beginning somewhere before it.
        """
        lengths = self.lengths.astype(np.uint8).take(self.order)
        ranks, ends = np.argsort(lengths, kind="stable"), np.cumsum(np.bincount(lengths)).tolist()
        rows, singles = self.order.take(ranks), np.fromiter(zip(self.words), object, len(self.words))
        made, places = singles.take(self.rows[rows, lengths.take(ranks) - 1]), np.empty(len(rows), np.int64)
        for before, first, end in zip(ends, ends[1:], ends[2:], strict=False):
            beginnings = before - 1 + ranks[before:first].searchsorted(ranks[first:end])
            np.add(made.take(beginnings), made[first:end], out=made[first:end])
        places[rows] = np.arange(len(rows))
        return places, made
