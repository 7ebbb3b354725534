"""Which items are available, as their lines say. Where those differ, the newest decides; in a tie, it is not.

A run that defers its maintenance doesn't look for the newest, while the lines say the same things as before.
"""

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.incremental.looked_up import LookedUp, LookUp
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.options.shape import AVAILABLE


class Availability:
    def __init__(self, store: BasketStore) -> None:
        self._store, self.looked_up = store, LookedUp()
        self._decided_for: object = None
        self.by_member: Array | None = None  # as last decided, if the job has an `available_column`

    def decide(self, is_hurried: bool = False, look_up: LookUp | None = None) -> Array | None:
        """With `look_up`, the lines have a key to what they say."""
        store, members = self._store, self._store.members
        if not store.options.shape.has_availability:
            return None
        state_of, states = members.state_of, members.states
        if look_up:
            state_of = np.append(self.looked_up.numbers(states, look_up), -1)[state_of]
            states = self.looked_up.texts
        used = np.flatnonzero(store.tally.item_paths * (state_of[: len(store.tally.item_paths)] >= 0))
        items, says_yes = (
            members.of_item_path[used, 0],
            (states.strings().texts() == AVAILABLE)[state_of[used]],
        )
        state = store.numbering, len(members), used.tobytes(), says_yes.tobytes()
        if not is_hurried or state != self._decided_for:
            times = np.zeros(len(used), np.int64)
            if np.isin(items[says_yes], items[~says_yes]).any():
                times = np.max(store.shards.each(_newest, len(state_of)), axis=0)[used]
            order = np.lexsort((~says_yes, times))[::-1]
            decided, firsts = np.unique(items[order], return_index=True)
            self.by_member, self._decided_for = np.ones(len(members), np.bool_), state
            self.by_member[decided] = says_yes[order[firsts]]
        return self.by_member


def _newest(shard: Shard, count: int) -> Array:
    """By item path: the time of the newest basket with it."""
    lines, newest = shard.lines_of(ids := shard.ids()), np.full(count, ALWAYS)
    np.maximum.at(newest, lines.values, shard.census.times[ids].repeat(lines.lengths))
    return newest
