"""Exact quantities. Lines carry small numbers that stand for distinct decimals."""

from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Decimal, localcontext
from functools import partial

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings, with_room

# In this context, decimal sums and products are not rounded.
exact = partial(localcontext, prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)


class Quantities:
    def __init__(self) -> None:
        self.texts = Dictionary()
        self.values = np.zeros(0, object)
        self.positive = np.zeros(0, np.bool_)

    def add(self, texts: Strings) -> Array:
        """The numbers that stand for these finite decimals; -1 for NULL."""
        known = len(self.texts)
        numbers = self.texts.add(texts)
        new = slice(known, len(self.texts))
        self.values, self.positive = with_room(self.values, new.stop), with_room(self.positive, new.stop)
        self.values[new] = np.fromiter(map(Decimal, self.texts.strings(known).texts()), object)
        self.positive[new] = self.values[new] > 0
        return numbers

    def reduced(self, operation: np.ufunc, numbers: Array, starts: Array) -> Array:
        """The numbers that stand for the sums, say, of the runs of `numbers` from each of `starts`."""
        with exact():
            return self.add(Strings.of(map(str, operation.reduceat(self.values[numbers], starts))))
