"""The numbers of items, categories and attributes, and what the lines tell about them.

An *item path* is the text of a line: its item as it is spelled there, its categories, its label and its
*state*, which says whether the item is available. How many lines have each item path says which spelling
is the commonest, and which members stand on one line.
"""

from collections.abc import Iterable
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, distinct
from pgsluice_miners.options.settings import MinerOptions
from pgsluice_miners.options.shape import CATEGORY, ITEM, JOINT


class Names(NamedTuple):
    """What the numbers in some baskets stand for. NULL is for a number that is not in use."""

    items: Strings
    item_paths: Strings
    segments: Strings


NO_NAMES = Names(*[Strings.of([])] * 3)


class Numbering(NamedTuple):
    """For each of some `Names`, its number among the job's."""

    items: Array
    item_paths: Array
    segments: Array


class Members:
    """An *item* here is any of the three. Its key is its name, folded if the job folds items.

    >>> members = Members(MinerOptions.of("frequent", fold_items=True))
    >>> members.add_item_paths(Strings.of(["Tea", "tea ", "jam"])).tolist()
    [0, 1, 2]
    >>> members.follow(np.array([1, 5, 2]))
    >>> members.names.tolist(), members.spellings
    (['tea ', 'jam'], {'Tea': 'tea '})
    """

    def __init__(self, options: MinerOptions) -> None:
        self._options, self._excluded = options, set(map(options.key_of, options.exclude_items))
        self._items, self.item_paths, self.segments = Dictionary(), Dictionary(), Dictionary()
        # By item. `names` is what results show.
        self.keys, self.names, self.roles = np.zeros(0, object), np.zeros(0, object), np.zeros(0, np.int8)
        # By item path: its item, and then its categories. -1 is for one that is blank or excluded.
        self.of_item_path = np.zeros((0, 1 + len(options.shape.categories)), np.int32)
        # By item path: its item as it is spelled, and its label's number, with -1 for a blank one.
        self._spelled, self.label_of, self.labels = np.zeros(0, object), np.zeros(0, np.int32), Dictionary()
        self.state_of, self.states = np.zeros(0, np.int32), Dictionary()  # likewise
        self._lines = np.zeros(0, np.int64)
        self.spellings: dict[str, str] = {}  # the name that each rarer spelling is folded into
        self.respellings, self._named = 0, 0  # rises when one of the first `_named` items gets another name
        self.excluded_pairs = Ragged.of_lists([])  # by item: those that stand on a line with it

    def __len__(self) -> int:
        return len(self._items)

    def add(self, keys: Strings) -> Array:
        """The numbers of the items with these keys."""
        numbers = self._items.add(keys)
        if len(new := self._items.strings(len(self.keys)).texts()):
            shape = self._options.shape
            roles = map(shape.role_of, new) if shape.categories or shape.attributes else [ITEM] * len(new)
            self.keys, self.names = np.append(self.keys, new), np.append(self.names, new)
            self.roles = np.append(self.roles, np.fromiter(roles, np.int8))
        return numbers

    def add_wanted(self, names: Iterable[str]) -> Array:
        """The numbers of the items with these names; -1 for those that are blank or excluded."""
        keys = map(self._options.key_of, names) if self._options.fold_items else names
        return self.add(Strings.of(self.wanted(keys)))

    def wanted(self, keys: Iterable[str]) -> list[str | None]:
        """With None for those that are blank or excluded."""
        excluded = self._excluded
        return [key if key.strip(" ") and key not in excluded else None for key in keys]

    def add_item_paths(self, texts: Strings) -> Array:
        """The item paths' numbers; -1 for NULL."""
        numbers = self.item_paths.add(texts)
        if len(new := self.item_paths.strings(len(self.of_item_path)).texts()):
            width = self.of_item_path.shape[1]
            if self._options.shape.has_availability:
                new, self.state_of = _split_last(new, self.state_of, self.states)
            if self._options.shape.has_labels:
                new, self.label_of = _split_last(new, self.label_of, self.labels)
            parts: Any = new
            if width > 1:
                parts = [
                    part for text in new for part in (text or JOINT * (width - 1)).rsplit(JOINT, width - 1)
                ]
            self.of_item_path = np.vstack([self.of_item_path, self.add_wanted(parts).reshape(-1, width)])
            self._spelled = np.append(self._spelled, np.array(parts[::width], object))
        return numbers

    def number(self, names: Names) -> Numbering:
        return Numbering(
            self.add(names.items), self.add_item_paths(names.item_paths), self.segments.add(names.segments)
        )

    def strings(self) -> Names:
        return Names(self._items.strings(), self.item_paths.strings(), self.segments.strings())

    def find(self, names: Strings) -> Array:
        """The numbers of the items with these names, in any spelling that is folded; else -1."""
        if not self._options.fold_items:
            return self._items.find(names)
        numbers = (seen := Dictionary()).add(names)
        keys = Strings.of(map(self._options.key_of, seen.strings().texts()))
        found: Array = np.append(self._items.find(keys), np.int32(-1))[numbers]
        return found

    def find_as_shown(self, names: Strings) -> Array:
        """As `find`, but only in the spelling that results show."""
        found = self.find(names)
        return (
            np.where(np.append(self.names, [""])[found] == names.texts(), found, -1)
            if self._options.fold_items
            else found
        )

    def follow(self, lines: Array) -> None:
        """Take in how many lines now have each item path."""
        used, before, self._lines = np.flatnonzero(lines), np.flatnonzero(self._lines), lines
        if self._options.fold_items:
            self._respell(used)
        if self.of_item_path.shape[1] > 1 and not np.array_equal(used, before):
            ones, others, _ = self._pairs()
            self.excluded_pairs = Ragged.of_pairs(np.append(ones, others), np.append(others, ones), len(self))

    def parents(self) -> Ragged:
        """By item or category: the wider categories that stand on most of its lines."""
        ones, others, lines = self._pairs()
        cells = self.of_item_path[: len(self._lines)]
        totals = np.bincount(cells.ravel() + 1, self._lines.repeat(cells.shape[1]), len(self) + 1)[1:]
        # Of two with the same lines, the one from the later column is the wider.
        swap = totals[ones] > totals[others]
        children, parents = np.where(swap, others, ones), np.where(swap, ones, others)
        places, numbers = distinct(Strings.of_numbers(children, parents))
        children, parents = children[places], parents[places]
        keep = (2 * np.bincount(numbers, lines) > totals[children]) & (self.roles[parents] == CATEGORY)
        return Ragged.of_pairs(children[keep], parents[keep], len(self))

    def _pairs(self) -> tuple[Array, ...]:
        """Each two members of each item path in use, and its lines."""
        used = np.flatnonzero(self._lines)
        sides = np.array(list(combinations(range(self.of_item_path.shape[1]), 2)), np.int64).reshape(-1, 2).T
        ones, others = (self.of_item_path[used][:, side].ravel() for side in sides)
        real = (ones >= 0) & (others >= 0)
        return ones[real], others[real], self._lines[used].repeat(sides.shape[1])[real]

    def _respell(self, used: Array) -> None:
        """Name each item by the spelling with the most lines; of equals, the first."""
        items, spelled = self.of_item_path[used, 0], self._spelled[used]
        before, self.names = self.names[: self._named], self.names.copy()
        self.names[items] = spelled
        rivalled = np.isin(items, items[self.names[items] != spelled])
        lines: dict[tuple[int, str], int] = {}
        for item, spelling, count in zip(
            items[rivalled], spelled[rivalled], self._lines[used[rivalled]], strict=True
        ):
            lines[item, spelling] = lines.get((item, spelling), 0) + count
        for item, spelling in sorted(sorted(lines, reverse=True), key=lines.__getitem__):
            self.names[item] = spelling
        self.respellings += bool((before != self.names[: self._named]).any())
        self._named = len(self)
        self.spellings = {
            spelling: self.names[item] for item, spelling in lines if spelling != self.names[item]
        }


def _split_last(paths: Array, numbers: Array, known: Dictionary) -> tuple[Array, Array]:
    """New item paths without their last parts; and `numbers`, followed by those of the parts."""
    rest, _, parts = np.array([path.rpartition(JOINT) for path in paths], object).T
    return rest, np.append(numbers, known.add(Strings.of(part.strip() or None for part in parts)))
