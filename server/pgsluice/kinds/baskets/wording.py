"""Itemsets as readable text, and as arrays of items and terms."""

from functools import cached_property

import numpy as np

from pgsluice.database import wire
from pgsluice.publishing.mirror import Columns
from pgsluice_miners.core import Array, sort_rows
from pgsluice_miners.fuzzy.book import TermTable
from pgsluice_miners.incremental.miner import BasketMiner


class Wording:
    """What readable text says for each member. After the miner's own come its items in any quantity."""

    def __init__(self, miner: BasketMiner, labels: Array, items: Array) -> None:
        """It knows the terms of these `items`."""
        self._miner, self.labels, self.items = miner, labels, items

    @cached_property
    def terms(self) -> TermTable | None:
        book = self._miner.book
        return book.table(self.items) if book else None

    @cached_property
    def _items(self) -> Array:
        return np.append(self._miner.member_items, np.arange(len(self._miner.members.names)))

    @cached_property
    def _quantities(self) -> Array:
        texts = np.full(len(self._items), "", object)
        if self.terms:
            texts[self.terms.member] = self.terms.text
        return texts

    def of(self, members: Array) -> Array:
        labels, quantities = self.labels[self._items[members]], self._quantities[members]
        return np.where(quantities == "", labels, labels + ": " + quantities)

    def spell(self, rows: Array) -> Columns:
        """Itemsets' texts and arrays, with their members in code-point order of item."""
        miner, members = self._miner, np.unique(rows[rows >= 0])
        members = members[np.argsort(miner.members.names[self._items[members]], kind="stable")]
        place = np.full(len(self._items) + 1, -1)
        place[members] = np.arange(len(members))
        places, terms = sort_rows(place[rows]), np.full(len(rows), None)
        if miner.book:
            # An itemset's members all have terms, or none has.
            with_terms, names = rows[:, 0] < len(miner.member_items), miner.book.member_terms
            terms[with_terms] = _array_literals(names.take(members, mode="clip"), places[with_terms])
        return {
            "length": (rows >= 0).sum(axis=1),
            "pattern": _joined(self.of(members), places, ", "),
            "items": _array_literals(miner.members.names[self._items[members]], places),
            "terms": terms,
        }


def _joined(words: Array, rows: Array, separator: str) -> Array:
    texts: Array = words[rows[:, 0]]
    later = np.append(separator + words, "")
    for column in rows.T[1:]:
        texts = texts + later[column]
    return texts


def _array_literals(words: Array, rows: Array) -> Array:
    quoted = np.array(list(map(wire.element, words)), object)
    literals: Array = "{" + _joined(quoted, rows, ",") + "}"
    return literals
