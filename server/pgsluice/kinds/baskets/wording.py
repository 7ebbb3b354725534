"""Itemsets as readable text, and as arrays of items and terms."""

from itertools import islice

import numpy as np

from pgsluice.database import wire
from pgsluice.publishing import Columns
from pgsluice_miners.core import Array, sort_rows
from pgsluice_miners.incremental.miner import BasketMiner


class Wording:
    """What readable text says for each member. After the miner's own come its items in any quantity."""

    def __init__(self, miner: BasketMiner, labels: Array) -> None:
        self._miner, self._labels = miner, labels

    def of(self, members: Array) -> Array:
        return self._about(members)[2]

    def labels(self, rows: Array) -> list[list[str]]:
        """Of the items of these itemsets, in the order in which they stand."""
        items = rows[rows >= 0]
        if book := self._miner.book:
            items = np.append(book.member_items, np.arange(len(self._labels)))[items]
        labels = iter(self._labels[items].tolist())
        return [list(islice(labels, length)) for length in (rows >= 0).sum(axis=1).tolist()]

    def columns(self, rows: Array) -> Columns:
        """Itemsets' texts and arrays, with their members in code-point order of item."""
        members = np.unique(rows[rows >= 0])
        names, terms, words = self._about(members)
        order = np.argsort(names, kind="stable")
        places = sort_rows(
            np.append(np.argsort(order), -1)[np.where(rows < 0, -1, np.searchsorted(members, rows))]
        )
        # An itemset's members all have terms, or none has.
        has_terms, literals = np.append(terms[order] != "", False)[places[:, 0]], np.full(len(rows), None)
        literals[has_terms] = _array_literals(terms[order], places[has_terms])
        return {
            "length": (rows >= 0).sum(axis=1),
            "pattern": _joined(words[order], places, ", "),
            "items": _array_literals(names[order], places),
            "terms": literals,
        }

    def _about(self, members: Array) -> tuple[Array, Array, Array]:
        """Their items' names, their terms or "", and their words."""
        items, (terms, quantities) = members, np.full((2, len(members)), "", object)
        if book := self._miner.book:
            at, items = np.flatnonzero(members < len(book.member_items)), members - len(book.member_items)
            items[at] = book.member_items[members[at]]
            table = book.table(np.unique(items[at]))
            order = np.argsort(table.member)
            rows = order[np.searchsorted(table.member[order], members[at])]
            terms[at], quantities[at] = table.term[rows], table.text[rows]
        names, labels = self._miner.members.names[items], self._labels[items]
        return names, terms, np.where(quantities == "", labels, labels + ": " + quantities)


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
