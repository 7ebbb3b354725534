"""Texts for which lines carry only a key, such as the names of products in another table."""

from collections.abc import Callable

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings

# For some keys, which may be spelled in any way: the rows that have them, as a key and a text.
LookUp = Callable[[list[str]], list[tuple[str, str | None]]]


class LookedUp:
    """It asks for each key once, and again when told to. No snapshot holds it.

    >>> names, keys, known = {"1": "tea", "2": " "}, Dictionary(Strings.of("123")), LookedUp()
    >>> look_up = lambda asked: [(key, names[key]) for key in asked if key in names]
    >>> known.numbers(keys, look_up).tolist()
    [0, -1, -1]
    >>> names["2"] = "jam"
    >>> known.forget(["2"])
    >>> known.numbers(keys, look_up).tolist(), known.texts.strings().texts().tolist()
    ([0, 1, -1], ['tea', 'jam'])
    """

    def __init__(self) -> None:
        self.texts = Dictionary()
        self._keys: Dictionary | None = None
        self._numbers, self._stale = np.zeros(0, np.int32), list[str]()

    def forget(self, keys: list[str] | None = None) -> None:
        """The texts of these keys, or of all, may have changed."""
        if keys is None:
            self._keys = None
        else:
            self._stale += keys

    def numbers(self, keys: Dictionary, look_up: LookUp) -> Array:
        """By key: its trimmed text's number, or -1 if blank. It is the same array until one changes."""
        if keys is not self._keys:
            self._keys, self._numbers, self._stale = keys, self._numbers[:0], []
        new = keys.strings(len(self._numbers)).texts().tolist()
        if asked := self._stale + new:
            rows, self._stale = look_up(asked), []
            places = keys.find(Strings.of(key for key, _ in rows))
            texts = Strings.of((text or "").strip() or None for _, text in rows)
            numbers = np.append(self._numbers, np.full(len(new), -1, np.int32))
            numbers[places[places >= 0]] = self.texts.add(texts.take(places >= 0))
            if not np.array_equal(numbers, self._numbers):
                self._numbers = numbers
        return self._numbers
