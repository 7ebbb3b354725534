"""Mining again and again, as baskets come and go."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pgsluice_miners.api.baskets import read_baskets
from pgsluice_miners.api.cells import Entries, Texts, texts_of
from pgsluice_miners.api.matrices import Cells
from pgsluice_miners.api.memory import Memory
from pgsluice_miners.api.mined import Mined, mined_of
from pgsluice_miners.api.mining import window_of_places
from pgsluice_miners.api.records import Event
from pgsluice_miners.api.tables import Records
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.errors import MiningError
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.options.settings import MinerOptions, Thresholds

_NOTHING = np.zeros((0, 2), object)


class Miner:
    """Baskets whose results follow each change, as a job's do. It takes the options of `mine`.

    Its findings have the ids of those of a job with this `name`.

    >>> miner = Miner(min_support=0.5)
    >>> miner.add({"A1": ["tea", "milk"], "A2": ["tea"], "A3": ["jam"]})
    ['A1', 'A2', 'A3']
    >>> [pattern.items for pattern in miner.results().patterns]
    [('tea',)]
    >>> miner.remove(["A3"])
    >>> [pattern.items for pattern in miner.results().patterns]
    [('tea',), ('milk',), ('milk', 'tea')]
    """

    def __init__(
        self,
        kind: str = "frequent",
        *,
        name: str = "",
        max_age: Any = None,
        algorithm: str | None = None,
        **options: Any,
    ) -> None:
        self._miner = BasketMiner(MinerOptions.of(kind, algorithm=algorithm, **options))
        self._given = Thresholds.of(kind, **options)
        self._window = window_of_places(max_age)
        self._clock = Clock("int8" if self._miner.options.kind.timed or self._window else None)
        # By key: how many baskets came before it, which is also its time.
        self._places: dict[Hashable, int] = {}
        self._added = 0
        # By place: the items and quantities that the miner has yet to get.
        self._changed: dict[int, Array] = {}
        self._mined: Mined | None = None
        self._memory = Memory(name)

    def __len__(self) -> int:
        return len(self._places)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._places

    def add(
        self, baskets: Any, *, cells: Cells = None, item_names: Sequence[object] | None = None
    ) -> list[Hashable]:
        """Add baskets in any form that `mine` takes, and return their keys.

        A mapping gives its own keys, and one that is there has its basket replaced. Else they are places.
        """
        entries, count = read_baskets(baskets, cells, item_names)
        keys: list[Hashable] = list(range(self._added, self._added + count))
        if isinstance(baskets, Mapping):
            keys = list(baskets)
        elif taken := [key for key in keys if key in self._places]:
            raise MiningError(f"the key {taken[0]} is in use: give these baskets as a mapping too")
        quantities = entries.quantities or Texts.ones(len(entries.rows))
        order = np.argsort(entries.rows, kind="stable")
        pairs = np.column_stack([entries.items.cells(), quantities.cells()])[order]
        ends = np.searchsorted(entries.rows[order], np.arange(count + 1)).tolist()
        for key, start, end in zip(keys, ends, ends[1:], strict=False):
            if key not in self._places:
                self._places[key], self._added = self._added, self._added + 1
            self._changed[self._places[key]] = pairs[start:end]
        return keys

    def remove(self, keys: Iterable[Hashable]) -> None:
        """Remove the baskets with these keys: all of them, or if one is unknown, none."""
        if isinstance(keys, str) or not isinstance(keys, Iterable):
            raise MiningError(f"keys must be a list, such as [{keys!r}]")
        keys = dict.fromkeys(keys)
        if unknown := [key for key in keys if key not in self._places]:
            raise MiningError(f"there is no basket with the key {unknown[0]!r}")
        self._changed |= {self._places.pop(key): _NOTHING for key in keys}

    def results(self) -> Mined:
        """Those of the baskets as they now are. Earlier results keep only the findings already asked for."""
        if self._mined and not self._changed:
            return self._mined
        if self._mined:
            self._mined._findings.expire(
                "the baskets have changed since: ask the newest results for findings"
            )
        self._mined = None
        self._stage()
        try:
            found = self._miner.mine(self._given, self._window)
        except MiningError:
            self._miner.whole.forget()
            raise
        self._mined = mined_of(self._miner, found, self._given, self._clock, np.ndarray.tolist, self._memory)
        return self._mined

    def news(self) -> Records[Event]:
        """The net change among the findings since the last call, the most important first.

        Findings are compared with those that were last asked for, so the first look brings no news.
        """
        self.results()._findings.get()
        return self._memory.take_news()

    def _stage(self) -> None:
        changed, self._changed = self._changed, {}
        places = np.fromiter(changed, np.int64)
        rows = places.repeat(list(map(len, changed.values())))
        entries = Entries(rows, *map(texts_of, np.concatenate([_NOTHING, *changed.values()]).T))
        lines = entries.lines(rows if self._clock.type else None)
        self._miner.shards.each(Shard.stage, Strings.of_numbers(places), [lines])
