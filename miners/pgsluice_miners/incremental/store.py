"""A job's baskets on all its shards, and what is decided for all: numbers, terms, and which baskets count."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from pgsluice_miners.baskets.census import Census
from pgsluice_miners.baskets.index import BasketList
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.baskets.members import Members
from pgsluice_miners.core import Array, Strings, checksums
from pgsluice_miners.core.arrays import added_up
from pgsluice_miners.core.packing import Arrays, pack_strings, unpack_strings
from pgsluice_miners.counts.constraints import Constraints
from pgsluice_miners.counts.results import ALWAYS, NEVER, Window
from pgsluice_miners.errors import MiningError
from pgsluice_miners.fuzzy.book import NO_SCALE, TermBook
from pgsluice_miners.incremental import saving
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.shard import ALL, NO_TALLY, Shard, Tally, is_wasteful
from pgsluice_miners.incremental.shards import Shards
from pgsluice_miners.itemsets.search import Search
from pgsluice_miners.options.settings import MinerOptions, Scale, Thresholds
from pgsluice_miners.options.shape import MEASURE
from pgsluice_miners.options.tuning import smallest_group

MOST_SEGMENTS = 1000


class BasketStore:
    """Lines are first staged on their shards. They count once the store has applied them."""

    tally: Tally

    def __init__(self, options: MinerOptions, shards: Shards | None = None) -> None:
        self.options, self.shards = options, shards or Shards(options)
        self.window_start, self.window_moves_at = ALWAYS, NEVER
        # Rises whenever items and members get new numbers, and `members` and `book` are new.
        self.renumberings = 0
        self.regraded = 0  # how often a basket that stayed has got other terms
        # The keys of the items whose terms were chosen since `decisions` was last asked.
        self._refitted: set[str] = set()
        self._clear()

    def _clear(self) -> None:
        self.members = Members(self.options)
        self.book = TermBook(self.options) if self.options.kind.fuzzy else None
        self.unit = self.book.unit if self.book else 1
        self.tally = NO_TALLY
        # Whether some shard lacks the book. And how many items were not in use when they were numbered.
        self.has_new_shards, self._spare_items = True, -1

    def __len__(self) -> int:
        return int(self.tally.segments.sum())

    @property
    def numbering(self) -> tuple[int, int]:
        """It changes whenever a number stands for another item or member than before."""
        return self.renumberings, self.members.respellings

    @property
    def member_items(self) -> Array:
        """Each member's item."""
        return self.book.member_items if self.book else np.arange(len(self.members))

    @property
    def ignored_lines(self) -> int:
        return int(self.tally.ignored.sum())

    @property
    def outsize_baskets(self) -> int:
        return int(self.tally.left_out[0])

    @property
    def return_baskets(self) -> int:
        return int(self.tally.left_out[2])

    def shown_items(self, members: Array) -> Array:
        """The items of the baskets that count, but for an attribute's rare values, unless among `members`."""
        counts = self.tally.items
        if not self.options.shape.attributes:
            return np.flatnonzero(counts)
        is_shown = counts >= np.where(self.members.roles >= MEASURE, smallest_group(len(self)), 1)
        is_shown[self.member_items[members]] = True
        return np.flatnonzero(is_shown)

    def items_in_use(self) -> Array:
        """The items of all baskets, whether or not those count."""
        return np.flatnonzero(self.tally.items + self.tally.aside)

    def segment_names(self) -> dict[str, int]:
        """The segments that have baskets, in code-point order, with their numbers."""
        used = np.flatnonzero(self.tally.segments[1:])
        return dict(
            sorted(zip(self.members.segments.strings().take(used).texts(), used.tolist(), strict=True))
        )

    def baskets_in(self, segment: str | None) -> int:
        return len(self) if segment is None else int(self.tally.segments[self._number(segment) + 1])

    def terms_in_force(self) -> dict[str, Scale]:
        book, names = self.book, self.members.names
        return (
            {names[item]: book.scales[book.scale_of[item]] for item in np.flatnonzero(self.tally.items)}
            if book
            else {}
        )

    def search(self, thresholds: Thresholds) -> Search:
        targets = None
        if thresholds.targets:
            targets = np.zeros(len(self.members) + 1, np.bool_)
            targets[self.members.find(Strings.of(thresholds.targets))] = True
        constraints = Constraints(self.members.excluded_pairs, None if targets is None else targets[:-1])
        limits = thresholds.max_length, thresholds.max_results, self.options.kind.timed
        minimum = thresholds.minimum(self.unit)
        return Search(minimum, self.member_items, self.unit, *limits, constraints, self.options.algorithm)

    def history(self, segment: str | None) -> History:
        """Of a segment's baskets, or all, as they now are. It takes the place of the one before."""
        self.shards.each(Shard.take_index, number := self._number(segment))
        return History(partial(self.shards.each, Shard.on_index, number), self.options.kind.timed)

    def release(self, segment: str) -> None:
        self.shards.each(Shard.drop_index, self._number(segment))

    def listed_from(self, segment: str | None, first: int) -> BasketList:
        return BasketList.joined(self.shards.each(Shard.listed_from, self._number(segment), first))

    def checksums(self) -> Array:
        """One for each basket, of its items, its time, segment and customer, and its quantities or values."""
        self.apply()
        keys, items = self.members.keys, checksums.hashes(self.members.keys)
        if not self.book and (numbers := tuple(f"{column}=" for column in self.options.shape.numbers)):
            # A rebuild cuts numbers into other ranges.
            items[[key.startswith(numbers) for key in keys]] = 0
        segments = checksums.hashes([*self.members.segments.strings().texts(), 0])
        return np.concatenate(self.shards.each(Shard.checksums, items, segments))

    def replace(self, keys: Strings, lines: Iterable[Lines], fixed: Mapping[str, Scale] | None = None) -> int:
        """For one shard: drop the baskets `keys`, and add those of `lines`, which are new or among those.

        `fixed` gives items terms of their own. Returns how many baskets were read or dropped.
        """
        (changed,) = self.shards.each(Shard.stage, keys, lines)
        self.fix_terms(fixed or {})
        self.apply()
        return changed

    def fix_terms(self, fixed: Mapping[str, Scale]) -> None:
        if self.book:
            self.book.fix(fixed, self.members)

    def keep_terms(self, names: Array, scales: list[Scale], counts: Array) -> None:
        """Give items these terms, as if they had been fitted to so many baskets each."""
        if self.book:
            items = self.members.add(Strings.of(map(self.options.key_of, names)))
            self.book.restore(items, scales, np.arange(len(scales)), counts)

    def apply(self, window: Window | None = None) -> None:
        """Take in what was staged, move any window, and bring the terms up to date."""
        each, members, book = self.shards.each, self.members, self.book
        numberings = [list(map(members.number, names)) for names in each(Shard.names)]
        sizes = members.roles, (len(members.item_paths), len(members.segments)), self._most_followed()
        self.shards.map(Shard.adopt, {number: (own, *sizes) for number, own in enumerate(numberings)})
        if window:
            newest, later = zip(*each(Shard.on_census, Census.newest, window.now), strict=True)
            self.window_start = ALWAYS if max(newest) == ALWAYS else window.start_for(max(newest))
            self.window_moves_at = min(later)
        counts, moved = added_up(each(Shard.admit, self.window_start)), np.zeros(0, np.int64)
        if book:
            book.reserve(len(members))
            fitted, moved = book.refit(counts, members, partial(each, Shard.cases))
            self._refitted.update(members.keys[fitted])
            if self.options.strongest_only:
                moved = np.union1d(moved, book.choose_strongest(added_up(each(Shard.weigh, book, moved))))
        news = book if len(moved) or self.has_new_shards else None
        tallies, changes, regraded, wasteful = zip(*each(Shard.write, news, moved), strict=True)
        self.regraded += sum(regraded)
        self.shard_sizes = [int(tally.segments.sum()) for tally in tallies]
        self.tally, self.has_new_shards = Tally(*map(added_up, zip(*tallies, strict=True))), False
        members.follow(self.tally.item_paths.copy())
        if (segments := np.count_nonzero(self.tally.segments[1:])) > MOST_SEGMENTS:
            raise MiningError(
                f"segment_column has {segments:,} values, and at most {MOST_SEGMENTS:,} are allowed"
            )
        self._follow(None if None in changes else tuple(map(BasketList.joined, zip(*changes, strict=True))))
        if self._is_wasteful() or any(wasteful):
            self.compact()

    def lose_shards(self) -> None:
        """Some shards are new, and are being staged again from a snapshot."""
        self.has_new_shards = True
        self._follow(None)

    def compact(self) -> None:
        """Drop all that is not in use."""
        decisions = self._decisions(np.flatnonzero(self.tally.items))
        self.shards.each(saving.restage, self.members.strings())
        self._clear()
        self.renumberings += 1
        self.take_up(*decisions)
        self.apply()
        self._refitted = self._refitted.intersection(self.members.keys)

    def decisions(self, only_new: bool = False) -> tuple[Arrays, dict[str, Any]]:
        """The window and terms in force, as arrays and notes.

        With `only_new`, the terms chosen since last asked.
        """
        items = (
            self.members.find(Strings.of(sorted(self._refitted)))
            if only_new
            else np.flatnonzero(self.tally.items)
        )
        self._refitted = set()
        return self._decisions(items[items >= 0])

    def take_up(self, arrays: Arrays, notes: dict[str, Any]) -> None:
        """Go by these `decisions`."""
        self.window_start = notes["window_start"]
        if self.book:
            self.book.fixed = {item: Scale.of(*pair) for item, pair in notes["fixed"].items()}
            items = self.members.add(unpack_strings("items", arrays))
            scales = [Scale.of(*pair) for pair in notes["scales"]]
            self.book.restore(items, scales, arrays["scales"], arrays["fitted"])

    def _decisions(self, items: Array) -> tuple[Arrays, dict[str, Any]]:
        notes: dict[str, Any] = {"window_start": self.window_start}
        if not (book := self.book):
            return {}, notes
        scale_of, is_fitted = np.full(len(items), NO_SCALE), book.fitted_at[items] > 0
        scales, scale_of[is_fitted] = np.unique(book.scale_of[items[is_fitted]], return_inverse=True)
        arrays = pack_strings("items", self.members.strings().items.take(items))
        notes["fixed"] = {item: scale.as_json() for item, scale in book.fixed.items()}
        notes["scales"] = [book.scales[scale].as_json() for scale in scales]
        return arrays | {"scales": scale_of, "fitted": book.fitted_at[items]}, notes

    def _number(self, segment: str | None) -> int:
        return ALL if segment is None else int(self.members.segments.find(Strings.of([segment]))[0])

    def _most_followed(self) -> int:
        """Up to how many changed baskets a shard is to pass on."""
        return 0

    def _follow(self, change: tuple[BasketList, ...] | None) -> None:
        """Hear of the baskets as they were and as they now are; or with None, that they are too many."""

    def _is_wasteful(self) -> bool:
        members, tally, used = self.members, self.tally, len(self.items_in_use())
        lines = int(tally.items.sum() + tally.aside.sum())
        if self._spare_items < 0:
            self._spare_items = len(members) - used
        tables: list[tuple[int, Any]] = [
            (len(members) - self._spare_items, used),
            (len(tally.item_paths), np.count_nonzero(tally.item_paths)),
        ]
        return any(is_wasteful(rows, int(in_use), lines) for rows, in_use in tables)
