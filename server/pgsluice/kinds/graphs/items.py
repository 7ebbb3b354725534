"""A graph job's items, which are its concept types."""

from collections.abc import Callable
from hashlib import sha256

import numpy as np

from pgsluice.capture.source import LONGEST
from pgsluice.database import wire
from pgsluice.kinds.items import ITEM
from pgsluice.publishing import Publication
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


def set_items(publication: Publication, contents: Contents, least: int) -> None:
    """Documents can have millions of types, so they go by the miner's numbers, and each is spelled once."""
    concepts, memory = contents.symbols.labels.listed, publication.memory
    numbered, items = memory.get("types", (None, None))
    if numbered is not concepts:
        memory.pop(ITEM.name, None)
        items = np.zeros(0, object)
    new = [None if referent is not None else item_of(type) for type, referent in concepts[len(items) :]]
    items = np.append(items, np.array(new, object))
    memory["types"] = concepts, items

    def stored_keys(names: Strings) -> Strings:
        numbers = {item: label for label, item in enumerate(items.tolist())}
        return Strings.of_numbers(np.array([numbers.get(name, -1) for name in names.texts()], np.int64))

    counts = contents.label_counts()
    labels = np.flatnonzero((counts >= least) & np.not_equal(items, None))  # type: ignore[call-overload]
    values = {"count": counts[labels], "label": items[labels], "value": np.full(len(labels), np.nan)}
    mirror = publication.mirror(ITEM, ["item"], stored_keys)
    publication.set(mirror, Strings.of_numbers(labels), values, lambda at: {"item": items[labels[at]]})
