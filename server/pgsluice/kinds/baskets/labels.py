"""What readable text shows for each item. A label stays until a rebuild, or until its item has gone."""

from collections import Counter

import numpy as np

from pgsluice.capture.source import LONGEST, Source
from pgsluice.kinds.rejections import no_text, too_long
from pgsluice_miners.core import Array, Strings, distinct
from pgsluice_miners.incremental.miner import BasketMiner


class Labels:
    def __init__(self) -> None:
        self.by_item: dict[str, str] = {}  # by the item's key
        self._shown_for: object = None

    def add(self, labels: dict[str, str]) -> None:
        if labels:
            self.by_item |= labels
            self._shown_for = None

    def read_new(self, source: Source, miner: BasketMiner) -> dict[str, str]:
        """For each item that has none, its commonest label in the rows to be read; of equals, the first."""
        if not (label := source.job.columns("label")):
            return {}
        # This forgets the same labels in every process, whichever runs it has made.
        if self.by_item:
            miner.settle_if_staged()
            self.shown(miner)
        item, text = (f'{column.sql}::text COLLATE "C"' for column in (*source.job.columns("item"), *label))
        unfit = [too_long("", "item"), no_text(source, "", "item"), no_text(source, "", "label")]
        query = (
            f"SELECT {'' if miner.options.fold_items else 'DISTINCT ON (item)'} "
            f"item, pg_catalog.left(label, {LONGEST}), pg_catalog.count(*) "
            f"FROM (SELECT {item}, {text} FROM {source.rows()}) s(item, label) "
            f"WHERE label ~ '[^[:space:]]' AND NOT ({' OR '.join(fault.test for fault in unfit)}) "
            "GROUP BY item, label ORDER BY item, pg_catalog.count(*) DESC, label"
        )
        lines: Counter[tuple[str, str]] = Counter()
        for name, shown, count in source.select(query):
            if name is not None and (key := miner.options.key_of(name)) not in self.by_item:
                lines[key, shown] += count
        return dict(sorted(sorted(lines, reverse=True), key=lines.__getitem__))

    def shown(self, miner: BasketMiner) -> Array:
        """By item: its label, with the item added where two share one."""
        members = miner.members
        if not self.by_item:
            return members.names
        held = miner.items_in_use()
        if (
            state := (miner.renumberings, members.respellings, len(members), held.tobytes())
        ) != self._shown_for:
            keys, names = members.keys[held], members.names[held]
            self.by_item = {key: self.by_item[key] for key in keys if key in self.by_item}
            labels = np.fromiter(map(self.by_item.get, keys, names), object)
            _, numbers = distinct(Strings.of(labels))
            shared = (np.bincount(numbers)[numbers] > 1) & (labels != names)
            self._shown, self._shown_for = members.names.copy(), state
            self._shown[held] = np.where(shared, labels + " (" + names + ")", labels)
        return self._shown
