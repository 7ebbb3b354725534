"""Baskets on their way into a shard, from lines or from a snapshot."""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.members import Names, Numbering
from pgsluice_miners.baskets.returns import NOTHING_RETURNED, Returned
from pgsluice_miners.baskets.values import VALUE
from pgsluice_miners.core import Array, Ragged, Strings, offsets_of

NONE = np.zeros(0, np.int32)


class Baskets(NamedTuple):
    """Baskets, each with at least one member."""

    ids: Array
    items: Ragged
    quantities: Array  # beside the items; empty unless the kind is fuzzy

    def where(self, keep: Array) -> "Baskets":
        if keep.all():
            return self
        lengths = self.items.lengths
        # Dropping baskets without entries, as of a key that has gone, needs no copy of the others'.
        entries = np.repeat(keep, lengths) if lengths[~keep].any() else slice(None)
        items = Ragged(offsets_of(lengths[keep]), self.items.values[entries])
        return Baskets(self.ids[keep], items, self.quantities[entries] if len(self.quantities) else NONE)

    def joined(self, other: "Baskets") -> "Baskets":
        if len(self.ids) == 0 or len(other.ids) == 0:
            return self if len(self.ids) else other
        items = Ragged.stacked([self.items, other.items])
        return Baskets(np.append(self.ids, other.ids), items, np.append(self.quantities, other.quantities))


NO_BASKETS = Baskets(np.zeros(0, np.int64), Ragged.of_lists([]), NONE)


class Batch(NamedTuple):
    """Until it is `renumbered`, its items, item paths and segments go by their places in `names`."""

    dropped: Array  # the ids of the baskets that it replaces or removes
    names: Names
    baskets: Baskets
    times: Array  # by basket
    segments: Array = NONE  # by basket, with -1 for none
    values: Array = np.zeros(0, VALUE)  # beside the baskets' items
    # Each line's basket id, rising, and its item path. A line is here even if its basket has no item left.
    line_ids: Array = NONE
    item_paths: Array = NONE
    returned: Returned = NOTHING_RETURNED
    customers: Array = NONE  # by basket: their codes

    def used_names(self) -> Names:
        items, item_paths, segments = self.names
        return Names(
            _only(items, self.baskets.items.values, self.returned.members),
            _only(item_paths, self.item_paths),
            _only(segments, self.segments[self.segments >= 0]),
        )

    def renumbered(self, numbering: Numbering) -> "Batch":
        items = self.baskets.items._replace(values=numbering.items[self.baskets.items.values])
        return self._replace(
            baskets=self.baskets._replace(items=items),
            segments=np.append(numbering.segments, np.int32(-1))[self.segments],
            item_paths=numbering.item_paths[self.item_paths],
            returned=self.returned._replace(members=numbering.items[self.returned.members]),
        )


def _only(names: Strings, *used: Array) -> Strings:
    lengths = np.full(len(names.lengths), -1)
    for numbers in used:
        lengths[numbers] = 0
    return names._replace(lengths=np.where(lengths < 0, -1, names.lengths))
