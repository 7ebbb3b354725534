"""A text job's themes. They live in their tables, so a rebuild, or another process, goes on from them.

The snapshot has only the texts' neighbours, which can be found again.
"""

from typing import NamedTuple

import numpy as np

from pgsluice import database
from pgsluice.database import Connection, wire
from pgsluice.kinds.graphs.vectors import read_vectors
from pgsluice.publishing import Publisher, Rows, Table, number_keys
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.core.packing import Arrays
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.themes.grouping import LEAST_SIZE, Grouping, Progress, without_small
from pgsluice_miners.graphs.themes.neighbours import Lists

_SQL = database.queries("graphs")
_THEME = Table("theme", ["number"], {"size": "int8"}, {"number": "int8"}, to_keys=number_keys)
_MEMBER = Table(
    "theme_member",
    ["graph"],
    {"digest": "int8", "arrival": "int8", "theme_id": "int8", "typicality": "float8"},
    {"graph": "text"},
)


class Texts(NamedTuple):
    """The distinct ones that have been given a theme or none, in the order in which they came."""

    digests: Array
    arrivals: Array  # the same for those that came in one run
    copies: Array
    numbers: Array  # of their themes, or −1
    ids: Array  # of those
    typicality: Array

    @classmethod
    def stored(cls, connection: Connection, set_id: int) -> "Texts":
        sent = connection.execute(_SQL["themed_texts"], [set_id], binary=True).fetchall()[0]
        types = ["int8"] * 5 + ["float8"]
        return cls(*(wire.values(wire.unpack(each), type_) for each, type_ in zip(sent, types, strict=True)))

    def places(self, digests: Array) -> Array:
        """Of each among them, or −1."""
        order = np.argsort(self.digests)
        near = np.append(order, -1)[np.searchsorted(self.digests[order], digests)]
        return np.where(np.append(self.digests, -1)[near] == digests, near, -1)

    def by_slot(self, miner: GraphMiner) -> tuple[Array, Array]:
        """The id of each slot's theme, or −1, and its arrival."""
        contents = miner.contents()
        ids, places = np.full(len(contents.digests), -1), self.places(contents.digests)
        ids[contents.slots] = np.append(self.ids, -1)[places[contents.slots]]
        return ids, np.append(self.arrivals, 0)[places]


class Themes:
    texts: Texts

    def __init__(self) -> None:
        self._grouping: Grouping | None = None
        # Of each change since all neighbours were last looked for, and of this run's.
        self._history: list[Progress] = []
        self._progress: Progress | None = None

    def for_a_copy(self) -> dict[str, object]:
        """Findings need no vectors."""
        return {"texts": self.texts, "_grouping": None, "_history": [], "_progress": None}

    def load(self, arrays: Arrays, is_base: bool) -> None:
        if is_base:
            self._history = []
        if "theme_progress" in arrays:
            is_whole, *counts = arrays["theme_progress"].tolist()
            lists = Lists(*(arrays[f"theme_{name}"] for name in Lists._fields))
            self._remember(Progress(lists, bool(is_whole), *counts))

    def dump(self, as_base: bool) -> Arrays:
        progress = self._whole() if as_base else self._progress
        if progress is None:
            return {}
        self._remember(progress)
        lists = {f"theme_{name}": array for name, array in progress.lists._asdict().items()}
        return lists | {"theme_progress": np.array(progress[1:], np.int64)}

    def _remember(self, progress: Progress) -> None:
        self._history = [progress] if progress.is_whole else [*self._history, progress]
        self._progress = None

    def _whole(self) -> Progress | None:
        """For the texts as they are."""
        if not (history := self._history + ([self._progress] if self._progress else [])):
            return None
        lists = Lists.united((each.lists for each in history), self.texts.digests)
        return history[-1]._replace(
            lists=lists, is_whole=True, recent=min(history[-1].recent, len(lists.names))
        )

    def set(self, publisher: Publisher, miner: GraphMiner, count: int | None, afresh: bool) -> None:
        """Group the miner's texts, if they have changed. `afresh` gives the themes so far no weight."""
        if not publisher.knows(_MEMBER):
            self.texts, self._grouping = Texts.stored(publisher.connection, publisher.set_id), None
        contents, old = miner.contents(), self.texts
        digests = contents.digests[contents.slots]
        places = old.places(digests)
        copies = np.bincount(places[places >= 0], minlength=len(old.digests))
        new, new_copies = np.unique(digests[places < 0], return_counts=True)
        texts = old
        if afresh or len(new) or (copies != old.copies).any():
            stays = copies > 0
            texts = Texts(*(column[stays] for column in old._replace(copies=copies)))
            if grouping := self._changed(publisher, stays, new):
                arrivals = np.append(texts.arrivals, np.full(len(new), old.arrivals.max(initial=0) + 1))
                grouping.settle(copies := np.append(texts.copies, new_copies), count, afresh)
                # With more digits, each new text would rewrite the rows of its whole theme.
                typicality = np.where(grouping.themes < 0, np.nan, grouping.typicality().round(2))
                every, no_ids = np.append(texts.digests, new), np.full(len(copies), -1)
                texts = Texts(every, arrivals, copies, grouping.themes.copy(), no_ids, typicality)
                self._progress = grouping.progress(every)
            else:
                texts = texts._replace(numbers=without_small(texts.numbers, texts.copies, LEAST_SIZE))
            self._grouping, places = grouping, texts.places(digests)

        numbers = np.unique(texts.numbers[texts.numbers >= 0])
        sizes = np.bincount(texts.numbers + 1, texts.copies)[numbers + 1].astype(np.int64)
        rows = Rows.of(_THEME, Strings.of_numbers(numbers), {"number": numbers, "size": sizes})
        ids = np.append(-1, publisher.set(_THEME, rows).ids)[np.searchsorted(numbers, texts.numbers, "right")]
        self.texts = texts = texts._replace(ids=ids)
        keys, at = [miner.keys[slot] for slot in contents.slots[places >= 0].tolist()], places[places >= 0]
        columns = {
            "graph": np.array(keys, object),
            "digest": texts.digests[at],
            "arrival": texts.arrivals[at],
            "theme_id": np.where(ids < 0, wire.NULL, ids)[at],
            "typicality": texts.typicality[at],
        }
        publisher.set(_MEMBER, Rows.of(_MEMBER, Strings.of(keys), columns))

    def _changed(self, publisher: Publisher, stays: Array, new: Array) -> Grouping | None:
        """With these texts. None if there are none, or if some have no vector; the new ones then wait."""
        old, grouping, known = self.texts, self._grouping, None if self._grouping else self._whole()
        wanted = new if grouping else np.append(old.digests if known else old.digests[stays], new)
        vectors = read_vectors(publisher.connection, publisher.set_id, wanted) if len(wanted) else None
        if not (stays.any() or len(new)) or (len(wanted) and vectors is None):
            return None
        if not grouping:
            assert vectors is not None
            first_free = int(old.numbers.max(initial=-1)) + 1
            if not known:
                return Grouping(vectors, np.append(old.numbers[stays], np.full(len(new), -1)), first_free)
            grouping, vectors = (
                Grouping(vectors[: len(stays)], old.numbers, first_free, known),
                vectors[len(stays) :],
            )
        grouping.change(stays, vectors)
        return grouping
