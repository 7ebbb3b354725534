"""Frequent patterns of plain baskets, from their tid lists alone.

A job's store can follow changes, net returns and set baskets aside, but is slower to fill than to mine.
"""

from decimal import Decimal

import numpy as np

from pgsluice_miners.api.cells import Entries
from pgsluice_miners.baskets.index import Index
from pgsluice_miners.core import Ragged
from pgsluice_miners.core.arrays import renumbering
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.options.settings import MinerOptions


def is_plain(entries: Entries, options: MinerOptions) -> bool:
    """Whether all that matters is which items each basket has."""
    if options.kind.fuzzy or options.kind.timed or options.fold_items or options.max_basket_size:
        return False
    return entries.quantities is None or all(Decimal(each) > 0 for each in set(entries.quantities.names))


class PlainStore(BasketStore):
    """It serves a `SetMiner` without margins, and takes no changes."""

    def __init__(self, entries: Entries, options: MinerOptions) -> None:
        super().__init__(options)
        codes, names = entries.whole_items()
        # Numbered by name, itemsets are found with their items in the order in which they are shown.
        order = sorted(range(len(names)), key=names.tolist().__getitem__)
        numbers = np.full(len(names) + 1, -1, np.int32)
        numbers[order] = self.members.add_wanted(names[order])
        baskets, items = entries.rows, numbers.take(codes)
        if items.min(initial=0) < 0:
            baskets, items = baskets[items >= 0], items[items >= 0]
        kept, places = renumbering(baskets, int(baskets.max(initial=-1)) + 1)
        positions = baskets if len(kept) == len(places) else places.take(baskets)
        tids = Ragged.of_pairs(items, positions, len(self.members))
        self._index = Index(np.zeros(len(kept), np.int64), tids.crisp())
        self.tally = self.tally._replace(items=tids.lengths, segments=np.array([len(kept)]))

    def history(self, segment: str | None) -> History:
        return History(lambda function, *arguments: [function(self._index, *arguments)], timed=False)
