"""Some baskets, with their keys. A job has one or more shards, which number their members alike.

A change takes three steps, between which the job may decide on what all shards report. `adopt` takes in
what was read, `admit` says which baskets count, and `write` stores their members. The others are kept
aside, so that the window can move without another look at the source.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.baskets.batch import NO_BASKETS, NONE, Baskets, Batch
from pgsluice_miners.baskets.census import Census
from pgsluice_miners.baskets.index import BasketList, Index, Values
from pgsluice_miners.baskets.lines import PARTS, Lines
from pgsluice_miners.baskets.members import NO_NAMES, Names, Numbering
from pgsluice_miners.baskets.reader import LineReader, sizes_of
from pgsluice_miners.baskets.returns import Returns
from pgsluice_miners.baskets.values import VALUE, sum_by
from pgsluice_miners.core import Array, Ragged, Strings, checksums, with_room, workers
from pgsluice_miners.core.arrays import narrowed, renumbering, resized
from pgsluice_miners.core.ragged_store import RaggedStore
from pgsluice_miners.counts.results import ALWAYS, NEVER
from pgsluice_miners.fuzzy.book import TermBook
from pgsluice_miners.fuzzy.grader import Grader
from pgsluice_miners.fuzzy.terms import Cases
from pgsluice_miners.options.settings import MinerOptions

# In place of a segment's number: the baskets of all segments and of none.
ALL = -2
# Where a basket is.
_NOWHERE, _COUNTED, _ASIDE, _COMING = range(4)
# A table is wasteful if its unused rows pass an eighth of those in use, plus one for every 200 stored lines.
_WASTE, _LINES_A_SPARE_ROW = 8, 200
# Waste is measured only after a 32nd of the lines has been dropped, which spreads the cost over the changes.
_CHECKS = 32


class Tally(NamedTuple):
    """What a shard holds. Those of several add up."""

    items: Array  # by item: the baskets that count and hold it
    aside: Array  # and the other baskets that do
    values: Array  # by item, in the baskets that count, net of returns
    item_paths: Array  # lines, by item path
    segments: Array  # baskets that count: those without a segment, and then by segment
    ignored: Array  # lines, by cause
    left_out: Array  # three numbers: the baskets that are too large, too old, or hold only returns


_NO_COUNTS = np.zeros(0, np.int64)
NO_TALLY = Tally(
    _NO_COUNTS,
    _NO_COUNTS,
    np.zeros(0, VALUE),
    _NO_COUNTS,
    *(np.zeros(size, np.int64) for size in (1, len(PARTS), 3)),
)


class Written(NamedTuple):
    tally: Tally
    # The baskets as they were, and as they are; None if they are many.
    change: tuple[BasketList, BasketList] | None
    regraded: int  # baskets that only got other terms
    is_wasteful: bool


def is_wasteful(rows: int, used: int, lines: int) -> bool:
    return rows - used > used // _WASTE + lines // _LINES_A_SPARE_ROW


def _pieces(ids: Array) -> list[Array]:
    """Of so few baskets that their entries stay in the processor's cache."""
    return np.array_split(ids, len(ids) // 10_000 + 1)


class Shard:
    def __init__(self, options: MinerOptions) -> None:
        self.options, self.reader = options, LineReader(options)
        self.grader = Grader(options, self.reader.quantities) if options.kind.fuzzy else None
        self.batches: list[Batch] = []
        self.census = Census()  # of all baskets, whether or not they count
        self._place, self.segments = np.zeros(0, np.uint8), np.zeros(0, np.int32)  # by basket id
        self.customers = np.zeros(0, np.int64)  # their codes, by basket id, if the job has customers
        # The members of the baskets that count, in the fuzzy kinds with degrees. All are below `_width`.
        self._counted, self._width = RaggedStore(*[np.uint16] * (2 if self.grader else 1)), 0
        self._aside, self._values = RaggedStore(np.int32, np.int32), RaggedStore(np.int32, VALUE)
        self._item_paths = RaggedStore(np.int32)
        self.returns, self.tally = Returns(), NO_TALLY
        self._is_known = np.zeros(0, np.bool_)  # by id: whether it has lines that count, staged ones included
        self._start, self._coming, self._has_aside_news, self._dropped = ALWAYS, NO_BASKETS, False, 0
        # What has ceased to count since the last `write`, while it is no more than `_room` baskets.
        self._removed: list[BasketList] | None = []
        self._room = 0
        # By segment: the ids by position, and the index, as they were at some moment.
        self.indexes: dict[int, tuple[Array, Index]] = {}
        self.counter: Any = None  # of itemsets or of pairs, while findings are worked out

    def for_a_copy(self) -> dict[str, object]:
        return {"indexes": {}, "counter": None}

    def stage(self, keys: Strings | None, chunks: Iterable[Lines]) -> int:
        """Read what replaces the baskets `keys`, or with None all. Returns how many baskets that touches."""
        batch = self.reader.read(keys, chunks)
        touched = self.stage_batch(batch)
        return len(batch.times) if keys is None else touched

    def stage_batch(self, batch: Batch) -> int:
        """Returns how many baskets it adds, changes or removes, with those that hold only returns."""
        self.batches.append(batch)
        is_known = self._is_known = with_room(self._is_known, len(self.reader.keys))
        were = batch.dropped[is_known[batch.dropped]]
        are = np.append(batch.baskets.ids, batch.returned.ids[batch.returned.sizes == 0])
        is_known[were], is_known[are] = False, True
        return len(are) + int(np.count_nonzero(~is_known[were]))

    def names(self) -> list[Names]:
        return [batch.used_names() for batch in self.batches]

    def adopt(self, numberings: list[Numbering], roles: Array, counts: tuple[int, int], room: int) -> None:
        """Take in the batches. `counts` says how many item paths and segments have numbers."""
        keys, items, tally = len(self.reader.keys), len(roles), self.tally
        self._room, self.counter = room, None
        self._place, self.segments = with_room(self._place, keys), with_room(self.segments, keys, -1)
        sizes = items, items, items * self.options.shape.has_values, counts[0], counts[1] + 1, len(PARTS), 3
        self.tally = Tally(*map(resized, tally, sizes))
        if self.grader:
            self.grader.entries.reserve(items)
        for numbering in numberings:
            self._replace(self.batches.pop(0).renumbered(numbering), roles)

    def on_census(self, method: Callable[..., Any], *arguments: object) -> Any:
        return method(self.census, *arguments)

    def admit(self, start: int) -> Array:
        """Move baskets in and out, for a window that begins at `start`.

        Returns, for the fuzzy kinds, how many of those that count hold each item.
        """
        coming, self._coming = self._coming.where(self._place[self._coming.ids] == _COMING), NO_BASKETS
        self._set_aside(coming.where(~(fits := self._fit(coming.ids, start))))
        coming = coming.where(fits)
        self.returns.move_start(start, self.tally.values)
        if start != self._start or self._has_aside_news:
            doubtful = self._doubtful(start)
            fits, places = self._fit(doubtful, start), self._place[doubtful]
            leaving = doubtful[~fits & (places == _COUNTED)]
            contents = self.contents(leaving)
            self._leave(leaving)
            self._set_aside(contents)
            coming = coming.joined(self._take_from_aside(doubtful[fits & (places == _ASIDE)]))
        if start != self._start:
            passed = self.census.between(min(start, self._start), max(start, self._start) - 1)
            self._count_left_out(passed, -1, self._start)
            self._count_left_out(passed, 1, start)
        self._start, self._has_aside_news, self._coming = start, False, coming
        self._place[coming.ids] = _COMING
        if self.grader is None:
            return NONE
        self.grader.entries.add(coming)
        return self.grader.entries.counts[: len(self.tally.items)]

    def cases(self, items: Array) -> Cases:
        assert self.grader
        return self.grader.cases(items)

    def weigh(self, book: TermBook, refitted: Array) -> Array:
        assert self.grader
        self.grader.book = book
        return self.grader.weigh(self._coming, refitted, len(self.tally.items))

    def write(self, book: TermBook | None, moved: Array) -> Written:
        """Store the admitted baskets. If the terms have changed, `moved` says for which items."""
        (ids, rows, _), grader = self._coming, self.grader
        self._count(ids, 1)
        others = ids[:0]
        if grader:
            grader.book = book or grader.book
            # The tally is still that of before, so this passes over the items that are new.
            moved = moved[self.tally.items[moved] > 0]
            others = np.unique(grader.entries.of_items(moved)[2]).astype(np.int64)
            others = others[self._place[others] == _COUNTED]
            self._remove(others)
            rows = grader.members(self._coming.joined(grader.entries.of_baskets(others)))
            ids = np.append(ids, others)
            self._counted.put(ids, rows.lengths, rows.values, rows.degrees)
            self.tally.items[:] = resized(grader.entries.counts, len(self.tally.items))
        else:
            self._counted.put(ids, rows.lengths, narrowed(rows.values))
            np.add.at(self.tally.items, rows.values, 1)
        self._coming, self._place[ids], self._width = NO_BASKETS, _COUNTED, max(self._width, rows.width)
        is_small = self._removed is not None and len(ids) <= self._room
        change = (BasketList.joined(self._removed or []), self.listed(ids)) if is_small else None
        self._removed, self.tally = [], self.tally._replace(ignored=self.reader.ignored_for)
        self.tally.left_out[2] = self.returns.baskets
        return Written(self.tally, change, len(others), self._is_wasteful())

    def ids(self, segment: int = ALL) -> Array:
        """Those of the baskets that count in a segment."""
        return np.flatnonzero(self._counts_in(segment, slice(None)))

    def listed(self, ids: Array) -> BasketList:
        """A basket's members are in no fixed order."""
        if self.options.shape.has_values:
            offsets, members, values = self._values.take(ids)
            rows = Ragged(offsets, members)
        else:
            rows, values = Ragged(*self._counted.take(ids)), np.zeros(0, VALUE)
        rows = self._with_degrees(rows._replace(values=rows.values.astype(np.int32, copy=False)))
        return BasketList(self.census.times[ids], self.segments[ids], rows, values)

    def listed_from(self, segment: int, first: int) -> BasketList:
        ids = self.census.between(first, NEVER)
        return self.listed(ids[self._counts_in(segment, ids)])

    def take_index(self, segment: int) -> None:
        self.indexes.pop(segment, None)
        ids = self.ids(segment)
        ids = ids[np.argsort(self.census.times[ids], kind="stable")].astype(np.int32)
        stored, values = self._values, None
        if self.options.shape.has_values:
            values = Values(stored.starts[ids], stored.sizes[ids], *stored.columns)
        tids = self._with_degrees(self._counted.transposed(ids, self._width))
        self.indexes[segment] = (
            ids,
            Index(self.census.times[ids], tids, values),
        )

    def drop_index(self, segment: int) -> None:
        self.indexes.pop(segment, None)

    def drop_counter(self) -> None:
        self.counter = None

    def on_counter(self, method: Callable[..., Any], *arguments: object) -> Any:
        return method(self.counter, *arguments)

    def on_index(self, segment: int, function: Callable[..., Any], *arguments: object) -> Any:
        return function(self.indexes[segment][1], *arguments)

    def contents(self, ids: Array) -> Baskets:
        """The items of baskets that count, whatever their terms."""
        if self.grader:
            return self.grader.entries.of_baskets(ids)
        return Baskets(ids, self.items_of(ids), NONE)

    def items_of(self, ids: Array) -> Ragged:
        """The same without quantities, and in as few bits as will do."""
        return Ragged(*(self.grader.entries.stored if self.grader else self._counted).take(ids, 1))

    def lines_of(self, ids: Array) -> Ragged:
        """The item paths of these baskets' lines."""
        return Ragged(*self._item_paths.take(ids))

    def as_batch(self, among: Array | None = None) -> Batch:
        """All the baskets, or those `among` some ids. It has no names. Nothing may be on its way in."""
        ids, shape = (
            np.arange(len(self._place), dtype=np.int32) if among is None else among,
            self.options.shape,
        )
        counted, aside = (ids[self._place[ids] == place] for place in (_COUNTED, _ASIDE))
        baskets = self.contents(counted).joined(self._aside_contents(aside))
        batch = Batch(ids[:0], NO_NAMES, baskets, self.census.times[baskets.ids])
        if shape.has_segments:
            batch = batch._replace(segments=self.segments[baskets.ids])
        if shape.has_customers:
            batch = batch._replace(customers=self.customers[baskets.ids])
        if shape.has_values:
            offsets, members, values = self._values.take(baskets.ids)
            batch = batch._replace(baskets=baskets._replace(items=Ragged(offsets, members)), values=values)
        if self.options.keeps_item_paths and among is None:
            lines = self.lines_of(ids := self._item_paths.ids())
            batch = batch._replace(
                line_ids=ids.astype(np.int32).repeat(lines.lengths), item_paths=lines.values
            )
        return batch._replace(returned=self.returns.all()) if among is None else batch

    def keys_in_use(self) -> tuple[Array, Array]:
        ignored = np.flatnonzero(self.reader.ignored) // len(PARTS)
        used = np.concatenate([[0], np.flatnonzero(self._is_known), self._item_paths.ids(), ignored])
        return renumbering(used, len(self.reader.keys))

    def checksums(self, items: Array, segments: Array) -> Array:
        """One for each basket, given those of the items and the segments. An item with 0 is passed over."""
        amounts = checksums.hashes(self.reader.quantities.values) << 1 | 1

        def of_values(values: Array) -> Array:
            return checksums.mixed(values[:, 0] * 1_000_000 + values[:, 1]) << 1 | 1

        def of(ids: Array) -> Array:
            batch = self.as_batch(ids)
            (offsets, held, _), quantities = batch.baskets.items, batch.baskets.quantities
            entries = items.take(held)
            if self.grader:
                entries *= amounts.take(quantities)
            if len(batch.values):
                entries *= of_values(batch.values)
            sums = checksums.sums(offsets, entries) + segments[self.segments[batch.baskets.ids]]
            if len(batch.customers):
                sums += batch.customers
            whole: Array = checksums.mixed(sums) + batch.times
            return whole

        returned = self.returns.all()
        sums = checksums.sums(returned.entries.offsets, items[returned.members] * of_values(returned.values))
        of_returns = checksums.mixed(sums) - returned.times
        return np.concatenate([*workers.map(of, _pieces(np.flatnonzero(self._place))), of_returns])

    def _replace(self, batch: Batch, roles: Array) -> None:
        dropped, baskets, ids = batch.dropped, batch.baskets, batch.baskets.ids
        self._leave(dropped[self._place[dropped] == _COUNTED])
        self._take_from_aside(dropped[self._place[dropped] == _ASIDE])
        self._count_left_out(there := self.census.among(dropped), -1, self._start)
        self.census.drop(there)
        self._place[dropped] = _NOWHERE
        self._dropped += len(dropped)
        self.census.put(ids, batch.times, sizes_of(baskets.items, roles, self.options))
        self._count_left_out(ids, 1, self._start)
        self.returns.replace(dropped, batch.returned, self.tally.values)
        if self.options.shape.has_segments:
            self.segments[ids] = batch.segments
        if self.options.shape.has_customers:
            self.customers = with_room(self.customers, len(self._place))
            self.customers[ids] = batch.customers
        if self.options.shape.has_values:
            self._values.drop(dropped)
            self._values.put(ids, baskets.items.lengths, baskets.items.values, batch.values)
        if self.options.keeps_item_paths:
            np.subtract.at(self.tally.item_paths, self._item_paths.take(dropped)[1], 1)
            np.add.at(self.tally.item_paths, batch.item_paths, 1)
            self._item_paths.drop(dropped)
            firsts = np.flatnonzero(np.diff(batch.line_ids, prepend=-1))
            self._item_paths.put(
                batch.line_ids[firsts], np.diff(firsts, append=len(batch.line_ids)), batch.item_paths
            )
        if len(self._coming.ids) == 0:
            self._coming, self._place[ids] = baskets, _COMING
        else:
            # Joining each of a log's entries to its base would copy the base again and again.
            self._set_aside(baskets)
            self._has_aside_news = True

    def _with_degrees(self, rows: Ragged) -> Ragged:
        return rows if self.grader else rows.crisp()

    def _counts_in(self, segment: int, ids: Array | slice) -> Array:
        counts: Array = self._place[ids] == _COUNTED
        return counts if segment == ALL else counts & (self.segments[ids] == segment)

    def _doubtful(self, start: int) -> Array:
        """The baskets that may be in the wrong place for this start."""
        if self._has_aside_news:
            return np.flatnonzero(self._place)
        return self.census.between(*sorted((start, self._start)))

    def _fit(self, ids: Array, start: int) -> Array:
        times, sizes = self.census.times[ids], self.census.sizes[ids]
        fits: Array = (times >= start) & (sizes <= (self.options.max_basket_size or 2**31 - 1))
        return fits

    def _count_left_out(self, ids: Array, sign: int, start: int) -> None:
        is_old = self.census.times[ids[~self._fit(ids, start)]] < start
        self.tally.left_out[:2] += sign * np.bincount(is_old, minlength=2)

    def _leave(self, ids: Array) -> None:
        """Stop counting these baskets."""
        self._count(ids, -1)
        if self.grader:
            self.grader.drop(ids)
        else:
            np.subtract.at(self.tally.items, self.items_of(ids).values, 1)
        self._remove(ids)

    def _remove(self, ids: Array) -> None:
        if len(ids):
            self._room -= len(ids)
            self._removed = (
                None if self._removed is None or self._room < 0 else [*self._removed, self.listed(ids)]
            )
            self._dropped += int(self.census.sizes[ids].sum()) + len(ids)
            self._counted.drop(ids)

    def _count(self, ids: Array, sign: int) -> None:
        np.add.at(self.tally.segments, self.segments[ids] + 1, sign)
        if self.options.shape.has_values:
            _, members, values = self._values.take(ids)
            self.tally.values[:] += sign * sum_by(members, values, len(self.tally.values))

    def _set_aside(self, baskets: Baskets) -> None:
        ids, items, quantities = baskets
        self._aside.put(ids, items.lengths, items.values, *([quantities] if self.grader else []))
        np.add.at(self.tally.aside, items.values, 1)
        self._place[ids] = _ASIDE

    def _aside_contents(self, ids: Array) -> Baskets:
        offsets, items, quantities = self._aside.take(ids)
        return Baskets(ids, Ragged(offsets, items), quantities if self.grader else NONE)

    def _take_from_aside(self, ids: Array) -> Baskets:
        baskets = self._aside_contents(ids)
        np.subtract.at(self.tally.aside, baskets.items.values, 1)
        self._aside.drop(ids)
        self._dropped += len(baskets.items.values)
        return baskets

    def _is_wasteful(self) -> bool:
        lines = int(self.tally.items.sum() + self.tally.aside.sum())
        if _CHECKS * self._dropped <= lines:
            return False
        self._dropped = 0
        stores = [self._counted, self._aside, self._values, self._item_paths, self.returns.stored]
        # Each table's rows, and how many of them are in use.
        tables = [(len(self.reader.keys), len(self.keys_in_use()[0]))]
        if self.grader:
            stores.append(self.grader.entries.stored)
            quantities = [
                stored.take(stored.ids(), 2)[2] for stored in (self._aside, self.grader.entries.stored)
            ]
            known = len(self.reader.quantities.texts)
            tables.append((known, len(renumbering(np.concatenate(quantities), known)[0])))
        tables += [(stored.used, int(stored.sizes.sum())) for stored in stores]
        return any(is_wasteful(rows, used, lines) for rows, used in tables)
