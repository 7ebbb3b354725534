"""Lines as a source gives them, and their form in a snapshot's log."""

from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Strings, offsets_of, spans
from pgsluice_miners.core.packing import Arrays, pack_strings, unpack_strings

# What a line can be ignored for.
PARTS = ("basket", "item", "quantity", "time")


class Lines(NamedTuple):
    """Some lines, in any order. A line with a NULL key or item is ignored; others have all their parts."""

    keys: Strings  # equal for the lines of one basket
    items: Strings  # item paths: the item, its categories and any label, with `JOINT` between them
    quantities: Strings | None = None  # finite decimals; without them, each line is 1
    times: Array | None = None  # int64
    rejected: Array | None = None  # bool: a value can't be used, so the line's basket is left out
    lacks: Array | None = None  # for a line without an item, the place in `PARTS` of what it really lacks
    values: Strings | None = None  # finite decimals, or NULL
    segments: Strings | None = None
    attribute_counts: Array | None = None  # how many of `attributes` each line has
    attributes: Strings | None = None  # members, or NULL; for a measure, `column=number`
    customers: Strings | None = None  # NULL for none

    def take(self, picks: Array) -> "Lines":
        """The lines at these places. They share the texts of all."""
        by_line = self._replace(attributes=None)
        taken = Lines._make(None if column is None else column.take(picks) for column in by_line)
        if self.attributes is None or (counts := self.attribute_counts) is None:
            return taken
        places = spans(offsets_of(counts)[picks], counts[picks])
        return taken._replace(attributes=self.attributes.take(places))


def pack_lines(chunks: list[Lines]) -> Arrays:
    arrays = {"chunks": np.array([len(chunks)])}
    for n, lines in enumerate(chunks):
        for name, column in lines._asdict().items():
            if isinstance(column, Strings):
                arrays |= pack_strings(f"{name}_{n}", column)
            elif column is not None:
                arrays[f"{name}_{n}"] = column
    return arrays


def unpack_lines(arrays: Arrays) -> list[Lines]:
    def column(name: str) -> Any:
        return unpack_strings(name, arrays) if f"{name}_lengths" in arrays else arrays.get(name)

    return [Lines(*(column(f"{name}_{n}") for name in Lines._fields)) for n in range(arrays["chunks"][0])]
