"""What readable text shows for each item. A label stays until a rebuild, or until its item has gone."""

import numpy as np

from pgsluice.capture.source import LONGEST, Source
from pgsluice.kinds.rejections import no_text, too_long
from pgsluice_miners.core import Array, Strings, distinct
from pgsluice_miners.incremental.miner import BasketMiner


class Labels:
    def __init__(self) -> None:
        self.by_item: dict[str, str] = {}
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
        self.shown(miner)
        item, text = (f'{column.sql}::text COLLATE "C"' for column in (*source.job.columns("item"), *label))
        unfit = [too_long("", "item"), no_text(source, "", "item"), no_text(source, "", "label")]
        query = (
            f"SELECT DISTINCT ON (item) item, pg_catalog.left(label, {LONGEST}) "
            f"FROM (SELECT {item}, {text} FROM {source.rows()}) s(item, label) "
            f"WHERE label ~ '[^[:space:]]' AND NOT ({' OR '.join(fault.test for fault in unfit)}) "
            "GROUP BY item, label ORDER BY item, pg_catalog.count(*) DESC, label"
        )
        return {item: label for item, label in source.select(query) if item not in self.by_item}

    def shown(self, miner: BasketMiner) -> Array:
        """By item: its label, with the item added where two share one."""
        if not self.by_item:
            return miner.reader.names
        held = miner.items_in_use()
        if (state := (miner.renumberings, len(miner.reader.names), held.tobytes())) != self._shown_for:
            names = miner.reader.names[held]
            self.by_item = {name: self.by_item[name] for name in names if name in self.by_item}
            labels = np.fromiter(map(self.by_item.get, names, names), object)
            _, numbers = distinct(Strings.of(labels))
            shared = (np.bincount(numbers)[numbers] > 1) & (labels != names)
            self._shown, self._shown_for = miner.reader.names.copy(), state
            self._shown[held] = np.where(shared, labels + " (" + names + ")", labels)
        return self._shown
