"""A graph job's items, which are its concept types."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256

import numpy as np

from pgsluice.capture.source import LONGEST
from pgsluice.database import wire
from pgsluice.kinds.items import ITEM
from pgsluice.publishing import Publisher, Rows
from pgsluice_miners.core import Array, Ragged, Strings
from pgsluice_miners.graphs.encoding import Contents
from pgsluice_miners.graphs.model import Concept


def item_of(type: str) -> str:
    """A type that is too long for an index entry is cut, and its digest keeps it apart from others."""
    if len(type) <= LONGEST // 4 or len(encoded := type.encode()) <= LONGEST:
        return type
    return f"{type[: LONGEST // 5]}… {sha256(encoded).hexdigest()[:16]}"


def item_literals(sets: Ragged, concept_of: Callable[[int], Concept]) -> Array:
    """For each set of concepts, its items as the text of an SQL array."""
    items = {number: item_of(concept_of(number)[0]) for number in np.unique(sets.values).tolist()}
    rows = (sorted({items[number] for number in row}) for row in sets.tolist())
    return np.array(["{" + ",".join(map(wire.element, row)) + "}" for row in rows], object)


class GraphItems:
    """Documents can have millions of types, so they go by the miner's numbers, and each is named once."""

    def __init__(self) -> None:
        self._concepts: object = None

    def set(self, publisher: Publisher, contents: Contents, least: int) -> None:
        """An item needs `least` graphs. Call it first in a run."""
        if (concepts := contents.symbols.labels.listed) is not self._concepts:
            publisher.forget()
            self._concepts, self._items = concepts, np.zeros(0, object)
        new = [
            None if referent is not None else item_of(type) for type, referent in concepts[len(self._items) :]
        ]
        items = self._items = np.append(self._items, np.array(new, object))

        def stored_keys(names: Strings) -> Strings:
            numbers = {item: label for label, item in enumerate(items.tolist())}
            return Strings.of_numbers(np.array([numbers.get(name, -1) for name in names.texts()], np.int64))

        counts = contents.label_counts()
        at = np.flatnonzero((counts >= least) & np.not_equal(items, None))  # type: ignore[call-overload]
        columns = {
            "count": counts[at],
            "item": items[at],
            "label": items[at],
            "value": np.full(len(at), np.nan),
        }
        publisher.set(replace(ITEM, to_keys=stored_keys), Rows.of(ITEM, Strings.of_numbers(at), columns))
