"""What readable text shows for each item: the commonest label of its newest baskets.

Most items have one label, which the item paths in use tell. Only for the others are the baskets read, in one
pass from the newest back. A run that defers its maintenance leaves those the label that they have,
while some line has it.
"""

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, distinct, kernel
from pgsluice_miners.core.arrays import resized
from pgsluice_miners.findings.partners import order_of
from pgsluice_miners.incremental.looked_up import LookedUp, LookUp
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.incremental.store import BasketStore

# With the last of these, all baskets of the same time count too.
NEWEST_BASKETS = 20


class Labels:
    def __init__(self, store: BasketStore) -> None:
        self._store, self.looked_up = store, LookedUp()
        self._of_keys: object = None
        self._begin(None)

    def _begin(self, numbering: object) -> None:
        self._numbering, self._item_paths, self._has_spaces = numbering, np.full(1, -1), False
        # By item: its label's number plus one.
        self._chosen = np.zeros(0, np.int64)
        # Trimmed names and labels, with the number there of each item's name and of each `_chosen`.
        self._words, self._of_names, self._of_labels = Dictionary(), np.zeros(0, np.int32), np.full(1, -1)
        # By item: what is shown, and a number that changes when that does; 0 for its name as it is.
        self._shown, self._states = np.zeros(0, object), np.zeros(0, np.int64)

    def shown(self, is_hurried: bool = False, look_up: LookUp | None = None) -> Array:
        """By item: its label or else its name, trimmed, and with the name added where two share that.

        With `look_up`, what the lines have for a label is a key to it.
        """
        store, members = self._store, self._store.members
        if self._numbering != (numbering := store.numbering):
            self._begin(numbering)
        if len(new := members.names[len(self._of_names) :]):
            trimmed = np.fromiter(map(str.strip, new), object)
            self._of_names = np.append(self._of_names, self._words.add(Strings.of(trimmed)))
            self._has_spaces |= bool((trimmed != new).any())
        if not (store.options.shape.has_labels or self._has_spaces):
            return members.names
        self._chosen = resized(self._chosen, len(members))
        label_of, texts = members.label_of, members.labels
        if look_up:
            of_keys = self.looked_up.numbers(members.labels, look_up)
            label_of, texts = np.append(of_keys, -1)[label_of], self.looked_up.texts
            if of_keys is not self._of_keys:
                self._of_keys, self._item_paths = of_keys, np.full(1, -1)
        if store.options.shape.has_labels:
            self._choose(label_of, texts, is_hurried)
            self._of_labels = np.append(
                self._of_labels, self._words.add(texts.strings(len(self._of_labels) - 1))
            )
        self._reword(np.where(self._chosen > 0, self._of_labels[self._chosen], self._of_names))
        return self._shown

    def _reword(self, words: Array) -> None:
        """Make texts only for the items that need others. `_shown` stays the same array if none does."""
        names, held = self._store.members.names, self._store.items_in_use()
        states = np.zeros(len(names), np.int64)
        states[held] = 2 * (words[held] + 1) + (np.bincount(words[held])[words[held]] > 1)
        at = np.flatnonzero(states != resized(self._states, len(names)))
        if len(at) or len(self._shown) < len(names):
            self._shown, self._states = np.append(self._shown, names[len(self._shown) :]), states
            labels = np.where(states[at] > 0, self._words.strings().take(words[at]).texts(), names[at])
            is_shared = (states[at] % 2 == 1) & (labels != names[at])
            self._shown[at] = np.where(is_shared, labels + " (" + names[at] + ")", labels)

    def _choose(self, label_of: Array, texts: Dictionary, is_hurried: bool) -> None:
        members, lines = self._store.members, self._store.tally.item_paths
        used = np.flatnonzero(lines * (label_of[: len(lines)] >= 0))
        if is_hurried and np.array_equal(used, self._item_paths):
            return
        items, labels = members.of_item_path[used, 0], label_of[used] + 1
        before, chosen = self._chosen, np.zeros_like(self._chosen)
        chosen[items] = labels
        is_open = np.bincount(items[chosen[items] != labels], minlength=len(chosen)) > 0
        if is_hurried:
            kept = items[before[items] == labels]
            chosen[kept], is_open[kept] = before[kept], False
        if len(at := np.flatnonzero(is_open[items])):
            items, labels, newest = items[at], labels[at], self._newest_lines(is_open)[used[at]]
            # Where the newest baskets have no label at all, every line has a say.
            votes = np.where(np.bincount(items, newest)[items] > 0, newest, lines[used[at]])
            same = distinct(Strings.of_numbers(items, labels))[1]
            by_text = order_of(texts.strings().take(labels - 1).texts())
            order = np.lexsort((by_text, -np.bincount(same, votes)[same], items))
            best = order[np.unique(items[order], return_index=True)[1]]
            chosen[items[best]] = labels[best]
        self._chosen, self._item_paths = chosen, used

    def _newest_lines(self, is_wanted: Array) -> Array:
        """By item path: its lines in the newest baskets of its item, if that is wanted."""
        items = self._store.members.of_item_path[:, 0]
        item_of = np.where(np.append(is_wanted, False)[items], items, -1)
        times, parts = zip(*self._store.shards.each(_on_shard, item_of), strict=True)
        lines = Ragged.stacked(parts)
        held = lines._replace(values=item_of[lines.values])
        return np.bincount(
            _newest(np.concatenate(times), lines, held, item_of)[1].values, minlength=len(items)
        )


def _on_shard(shard: Shard, item_of: Array) -> tuple[Array, Ragged]:
    ids = shard.ids()
    return _newest(shard.census.times[ids], shard.lines_of(ids), shard.items_of(ids), item_of)


def _newest(times: Array, lines: Ragged, held: Ragged, item_of: Array) -> tuple[Array, Ragged]:
    """Of baskets with these times, lines and items: the times and lines that are among an item's newest."""
    held = Ragged(held.offsets, held.values.astype(np.int32))
    lines = Ragged(lines.offsets, lines.values.astype(np.int32))
    lines = lines.where(_are_newest(np.argsort(times, kind="stable"), times, lines, held, item_of))
    some = np.flatnonzero(lines.lengths)
    return times[some], lines.take(some)


@kernel
def _are_newest(order: Array, times: Array, lines: Ragged, held: Ragged, item_of: Array) -> Array:
    """A return is no line of its item's: stock rooms label those "damaged" or "lost"."""
    width, keep = item_of.max() + 1, np.zeros(len(lines.values), np.bool_)
    seen, oldest, last_in = np.zeros(width, np.int64), np.zeros(width, np.int64), np.full(width, -1)
    for basket in order[::-1]:
        for item in held.values[held.offsets[basket] : held.offsets[basket + 1]]:
            is_new = 0 <= item < width and last_in[item] != basket
            if is_new and (seen[item] < NEWEST_BASKETS or oldest[item] == times[basket]):
                seen[item], oldest[item], last_in[item] = seen[item] + 1, times[basket], basket
        for line in range(lines.offsets[basket], lines.offsets[basket + 1]):
            item = item_of[lines.values[line]]
            keep[line] = item >= 0 and last_in[item] == basket
    return keep
