"""A stored tree of baskets whose patterns and rules follow inserts, updates and deletes."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from math import ceil

import numpy as np

from pgsluice_miners import checksums, support
from pgsluice_miners.arrays import Array, Lists
from pgsluice_miners.dictionary import Strings
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.fuzzy import Fuzzifier
from pgsluice_miners.growth import grow
from pgsluice_miners.index import History, Index
from pgsluice_miners.lines import LineReader, Lines
from pgsluice_miners.patterns import ALWAYS, Patterns, Search
from pgsluice_miners.rules import Rules, derive
from pgsluice_miners.settings import Scale, Shape, Thresholds
from pgsluice_miners.sides import Sides
from pgsluice_miners.thresholds import Bar
from pgsluice_miners.tree import Tree
from pgsluice_miners.watch import Margins, Spent, Watch


@dataclass(frozen=True)
class Results:
    patterns: Patterns
    baskets: Array  # in each pattern's lifetime
    rules: Rules
    min_support: Fraction  # in force
    mined_whole: bool  # whether the whole history had to be mined for them


class BasketMiner:
    """Serves all four basket kinds. With `margins` None it takes no shortcuts, and mines whole each time."""

    def __init__(self, shape: Shape, margins: Margins | None = Margins()) -> None:  # noqa: B008
        self.shape, self._margins = shape, margins
        self.reader = LineReader(shape)
        self.fuzzy = Fuzzifier(shape, self.reader) if shape.fuzzy else None
        self.unit = self.fuzzy.unit if self.fuzzy else 1
        self.tree = Tree(np.zeros(0))
        self.chosen_support: support.Choice | None = None
        self._history: History | None = None
        self._watch: Watch | None = None
        self._watching: tuple[Bar, int] | None = None
        self._sides = Sides(self.unit)

    @property
    def history(self) -> History:
        if self._history is None:
            self._history = History(self.tree)
        return self._history

    @property
    def member_items(self) -> Array:
        """Each member's item."""
        return self.fuzzy.member_items if self.fuzzy else np.arange(len(self.reader.items))

    @property
    def item_counts(self) -> Array:
        """How many baskets hold each item. Items past its end are in none."""
        return self.fuzzy.holdings.counts if self.fuzzy else self.tree.header.baskets

    def checksums(self) -> Array:
        """One for each basket, of its items, its time and, for the fuzzy kinds, its quantities."""
        reader, ids, parts = self.reader, self.tree.ids(), []
        items = checksums.hashes(reader.names)
        quantities = checksums.hashes(reader.quantities.values) if self.fuzzy else items
        for part in np.array_split(ids, len(ids) // 20_000 + 1):
            if self.fuzzy:
                _, _, offsets, held, amounts = self.fuzzy.holdings.baskets(part, part)
                entries = checksums.mixed(items[held] + quantities[amounts])
            else:
                offsets, held, _ = self.tree.paths(part)
                entries = items[held]
            parts.append(checksums.mixed(checksums.sums(offsets, entries)) + self.tree.time[part])
        return np.concatenate(parts)

    def replace(self, keys: Strings, lines: Iterable[Lines], fixed: Mapping[str, Scale] | None = None) -> int:
        """Drop the baskets `keys`, then add those of `lines`, which must be new or among `keys`.

        `fixed` gives items terms of their own. Returns how many baskets were written or dropped.
        """
        ids = np.unique(self.reader.ids(keys)).astype(np.int64)
        self.reader.forget(ids)
        baskets = self.reader.read(lines)
        gone, new, times = self.tree.present(ids), baskets.ids, baskets.times
        if self.fuzzy:
            others = self.fuzzy.replace(gone, baskets, fixed or {})
            gone, new = np.append(gone, others), np.append(new, others)
            times, paths = np.append(times, self.tree.time[others]), self.fuzzy.paths(new)
        else:
            paths = baskets.as_paths()
        changed = np.union1d(gone, new) if len(gone) else new
        self._rewrite(changed, gone, new, times, paths)
        return len(changed)

    def _rewrite(self, changed: Array, gone: Array, new: Array, times: Array, paths: Lists) -> None:
        tree = self.tree
        if tree.baskets == 0:
            self.tree = Tree.build(new, times, paths)
            self._forget()
            return
        if self._margins is None or (self._margins.thrifty and 4 * len(changed) > tree.baskets):
            self._forget()
        removed = Index.of(tree, gone) if self._history else None
        tree.delete(gone)
        tree.insert(new, times, paths)
        if self._history and removed is not None:
            added = Index.of(tree, new)
            self._history = self._history.after(changed)
            self._sides.apply(removed, added, self._levels)
            if self._watch:
                self._watch.apply(removed, added)

    def _forget(self) -> None:
        self._history = self._watch = None
        self._sides = Sides(self.unit)

    def mine(self, thresholds: Thresholds) -> Results:
        """The current patterns and rules. Raises `TooManyResults` past `max_results`."""
        if thresholds.min_support is not None:
            self.chosen_support = None
            return self._mine(thresholds, thresholds.min_support)
        if self.chosen_support and not support.is_outgrown(self.tree.baskets, self.chosen_support[1]):
            with suppress(TooManyResults):
                return self._mine(thresholds, self.chosen_support[0])
        self._history = self._watch = None
        chosen = support.choose_support(self.tree.baskets, lambda share: self._fits(thresholds, share))
        self.chosen_support = chosen, self.tree.baskets
        return self._mine(thresholds, chosen)

    def search(self, thresholds: Thresholds, min_support: Fraction) -> Search:
        bar = Bar(min_support * self.unit, max(ceil(thresholds.min_count * self.unit), 1))
        return Search(bar, self.member_items, self.unit, thresholds.max_length, thresholds.max_results)

    @property
    def _levels(self) -> int:
        return self.fuzzy.levels if self.fuzzy else 1

    def _fits(self, thresholds: Thresholds, min_support: Fraction) -> bool:
        index, search = self.history.base, self.search(thresholds, min_support)
        bars = search.bar.by_position(index.times)
        try:
            grow(index, bars, search.items, search.unit, search.max_length, support.MOST_PATTERNS)
        except TooManyResults:
            return False
        return True

    def _mine(self, thresholds: Thresholds, min_support: Fraction) -> Results:
        search = self.search(thresholds, min_support)
        patterns = None
        if self._watch and self._watching == (search.bar, search.max_length):
            with suppress(Spent):
                patterns = self._watch.patterns(self.history, search)
        mined_whole = patterns is None
        found = self._mine_whole(search) if patterns is None else patterns
        if self.shape.timed:
            baskets = self.tree.baskets - np.searchsorted(self.history.times, found.since)
        else:
            found = replace(found, last=np.full(len(found), ALWAYS))
            baskets = np.full(len(found), self.tree.baskets)
        rules = derive(
            found,
            lambda *split: self._count_sides(found, *split),
            thresholds.min_confidence,
            thresholds.max_consequent,
            thresholds.max_results,
        )
        self._sides.end_run()
        return Results(found, baskets, rules, min_support, mined_whole)

    def _mine_whole(self, search: Search) -> Patterns:
        self._watch = None
        if len(self.history.changed):
            self._history = None
        if self._margins:
            with suppress(Spent):
                self._watch = Watch(self.tree, self.history, search, self.shape.timed, self._margins)
                self._watching = search.bar, search.max_length
                return self._watch.patterns(self.history, search)
        return search.run(self.history.base, self.tree.baskets)

    def _count_sides(
        self, patterns: Patterns, owner: Array, left: Array, right: Array
    ) -> tuple[Array, Array, Array]:
        sums = patterns.counts[left], patterns.counts[right], np.full(len(owner), np.nan)
        # Over the whole history, crisp sides have their own patterns' counts.
        need = np.flatnonzero((patterns.since[owner] != ALWAYS) | (self.unit > 1))
        if len(need):
            lengths, since = self.tree.header.baskets, patterns.since[owner[need]]
            counted = self._sides.count(
                self.history, lengths, self._levels, patterns, left[need], right[need], since
            )
            sums[0][need], sums[1][need] = counted[:2]
            if self.unit > 1:
                sums[2][need] = counted[2]
        return sums
