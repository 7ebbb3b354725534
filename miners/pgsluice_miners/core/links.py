"""Pointers that can be followed backwards."""

import numpy as np

from pgsluice_miners.core.arrays import Array, with_room
from pgsluice_miners.core.compiling import kernel, lean_kernel


class Links:
    """A growing list of pointers, chained by their target. Adding or finding one takes constant time.

    >>> links = Links()
    >>> links.add(np.array([3, -1, 0, 3]))
    >>> links.to(np.array([3, 9, -1])).tolist()
    [3, 0, 1]
    """

    def __init__(self) -> None:
        # Both hold a place plus one. By target plus one: its last pointer. By place: the one before.
        self._last, self._before, self._size = np.zeros(1, np.int32), np.zeros(0, np.int32), 0

    def add(self, targets: Array) -> None:
        """Append pointers to these targets, of which -1 is one like any other."""
        first, self._size = self._size, self._size + len(targets)
        self._last = with_room(self._last, int(targets.max(initial=0)) + 2)
        self._before = with_room(self._before, self._size)
        _chain(targets.astype(np.int64), first, self._last, self._before)

    def to(self, targets: Array) -> Array:
        """The places of the pointers to these distinct targets, one target after another."""
        return _follow(targets.astype(np.int64), self._last, self._before)


@lean_kernel
def _chain(targets: Array, first: int, last: Array, before: Array) -> None:
    for i in range(len(targets)):
        before[first + i], last[targets[i] + 1] = last[targets[i] + 1], first + i + 1


@kernel
def _follow(targets: Array, last: Array, before: Array) -> Array:
    # Pages that stay unwritten cost nothing.
    places, found = np.empty(len(before), np.int64), 0
    for target in targets:
        link = last[target + 1] if target + 1 < len(last) else 0
        while link:
            places[found], found, link = link - 1, found + 1, before[link - 1]
    return places[:found]
