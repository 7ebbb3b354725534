"""Whether each row is a line, and which columns are then the basket.

A basket's key repeats, and has a column that could be its items. Keys whose names say so are tried first.
"""

from collections.abc import Iterator
from itertools import permutations

from pgsluice_miners.errors import Ambiguous
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.details import find_time
from pgsluice_miners.guessing.items import avoids_repeats, find_item, is_item_named, items_for, labels
from pgsluice_miners.guessing.profile import (
    Sample,
    Series,
    apart_from,
    finest,
    is_partial,
    joined,
    own_columns,
    parts_of,
)

KeyAndItem = tuple[Series, Series]
# In a table of up to so many columns, a key need not stand in runs.
_NARROW = 4
# A table may have thousands of columns. Those with the most values are the likeliest keys.
_MOST_TRIED = 6


def find_lines(sample: Sample, key: Series | None = None, item: Series | None = None) -> KeyAndItem | None:
    """The key and the item, where they are not given. None if the rows are no lines."""
    if key:
        item = item or (None if key.is_unique else find_item(sample, key))
        return (key, item) if item else None
    if key := _Keys(sample, item).find():
        found = item or find_item(sample, key)
        if found and not item:
            _doubt_texts(sample, key, found)
        return (key, found) if found else None
    return None


def could_be_key(column: Series) -> bool:
    is_measure = column.named(names.QUANTITY, names.MEASURE, names.LINE_KEY) and not column.named(names.CODE)
    if is_measure or column.name.endswith("description") or is_item_named(column):
        return False
    return column.is_discrete and column.share_filled > 0.9 and 1 < column.distinct < column.filled


class _Keys:
    """The search for the key."""

    def __init__(self, sample: Sample, item: Series | None) -> None:
        self._sample, self._item, self._own = sample, item, own_columns(sample)
        self._time = find_time([column for column in sample if column is not item])
        # The first rows of a large table that is sorted by item may show no key twice.
        items = [item] if item else filter(is_item_named, self._own)
        is_by_item = is_partial(sample) and any(column.is_in_runs for column in items)
        self._columns = [
            column
            for column in self._own
            if column.filled and column.is_discrete and column is not item
            if is_by_item or not column.is_unique
        ]

    def find(self) -> Series | None:
        keys = list(filter(could_be_key, self._columns))
        likeliest = sorted(keys, key=lambda key: (not key.is_in_runs, -key.distinct))[:_MOST_TRIED]
        keys = [
            key for key in (*(key for key in keys if key in likeliest), *self._pairs()) if self._items(key)
        ]
        in_runs = [key for key in keys if key.is_in_runs]
        for pattern in (names.ORDER, names.VISIT):
            if named := [c for c in self._columns if c.named(pattern) and self._is_no_less(c, in_runs)]:
                return self._unless_used_again(_one_key(named), pattern is names.ORDER)
        # Where few people come twice, the rows are rather cases.
        people = [c for c in self._columns if c.named(names.PERSON)]
        if people := [c for c in people if is_partial(self._sample) or c.filled > 1.2 * c.distinct]:
            person = _one_key(people)
            orders = [k for k in in_runs if k.determines(person) and k.distinct > 1.1 * person.distinct]
            return _one_key(orders) if orders else self._by_day(person)
        return self._by_values(keys) or self._by_values(list(filter(self._items, self._by_time())))

    def _items(self, key: Series) -> list[Series]:
        """Those that are seldom twice in a basket."""
        items = [self._item] if self._item else items_for(self._sample, key)
        items = [c for c in items if c.pairs(key).different >= 0.75 * c.filled]
        # An item's category only parts a basket.
        parts = parts_of(self._own, key)
        return [c for c in items if not key.determines(c) and not any(map(c.determines, parts))]

    def _is_no_less(self, named: Series, in_runs: Sample) -> bool:
        """Beside a true key, `order` may be a line's place, and `transaction` its sort."""
        keys = [key for key in in_runs if key in self._columns and key.distinct > 3 * named.distinct]
        return named.is_in_runs or not keys

    def _pairs(self) -> Iterator[Series]:
        """Two columns that only together tell where a basket ends, such as a customer and a day's key."""
        columns = [c for c in self._columns if c.share_filled > 0.9 and not is_item_named(c)] + self._time[:1]
        steady = [c for c in columns if c.runs < 0.8 * (1 - c.chance) * c.filled and c.table is None]
        steady = sorted(steady, key=lambda column: -column.distinct)[:_MOST_TRIED]
        for first, second in permutations(steady, 2):
            if first.is_moment or first.is_in_runs or first.distinct < 5 or not _is_time_like(second):
                continue
            both = joined([first, second])
            if both.is_in_runs and both.distinct > 1.3 * max(first.distinct, second.distinct):
                yield joined([first, *self._time]) if second.is_moment else both

    def _by_time(self) -> Iterator[Series]:
        """For rows without a key: the moment of a sale, or who bought on a day."""
        if self._time and joined(self._time).type != "date" and joined(self._time).is_in_runs:
            yield joined(self._time)
        elif self._time and len(self._own) <= _NARROW:
            people = (c for c in self._columns if could_be_key(c) and c.is_coded and not c.is_count)
            yield from (day for person in people if (day := self._by_day(person)) is not person)

    def _by_day(self, person: Series) -> Series:
        days = self._time or [c for c in self._columns if c.named(names.TIME) and c.named(names.CODE)][:1]
        visit = joined([person, *apart_from(days, person)])
        # The times of single clicks or ratings would make baskets of one item.
        least = 1.1 if days and days[0].type == "date" else 1.5
        return visit if visit.filled >= least * visit.distinct > least * 1.1 * person.distinct else person

    def _unless_used_again(self, key: Series, is_order: bool) -> Series:
        """The same keys may come back on other days or in other stores, as the numbers of receipts do."""
        for other in (*self._time[:1], *self._columns) if is_order and not key.is_in_runs else ():
            days = [moment and moment[:10] for moment in other.values]
            both = joined([key, Series(other.name, "text", days) if other.is_moment else other])
            is_finer = 1.5 * key.distinct < both.distinct < both.filled / 1.2
            if both.is_in_runs and is_finer and not is_item_named(other):
                whole = f"each {key.name} is one basket, whatever its {other.name}"
                reused = f"{key.name} is used again for other baskets"
                raise Ambiguous({whole: {"basket_column": key.name}, reused: {"basket_column": both.name}})
        return key

    def _by_values(self, keys: Sample) -> Series | None:
        """The key with clearly the most signs of being one."""
        keys = finest([key for key in keys if self._is_shown(key)])
        signs = {key: self._signs(key, keys) for key in keys}
        keys.sort(key=signs.__getitem__, reverse=True)
        keys[1:] = [k for k in keys[1:] if signs[k] >= signs[keys[0]] - 1 and not keys[0].determines(k)]
        if len(keys) == 1 and not self._could_be_cases(keys[0]):
            return self._by_day(keys[0])
        items = ((key, self._item or find_item(self._sample, key)) for key in keys)
        readings = dict(_reading(key, item) for key, item in items if item)
        if any(map(self._could_be_cases, keys)):
            readings["each row is a case"] = {"attribute_column": "*"}
        if readings:
            raise Ambiguous(readings)
        return None

    def _is_shown(self, key: Series) -> bool:
        """Whether there is more to it than that two columns seldom have the same pair of values."""
        if self._could_be_cases(key):
            return key.is_in_runs and key.is_coded
        is_narrow = len(self._own) <= _NARROW
        is_clear = any(avoids_repeats(item, key) for item in self._items(key))
        return key.is_in_runs or is_narrow or is_clear or self._has_one_time(key)

    def _has_one_time(self, key: Series) -> bool:
        return any(time.distinct > 1 and key.determines(time) for time in apart_from(self._time[:1], key))

    def _signs(self, key: Series, keys: Sample) -> int:
        others = [other for other in keys if other is not key]
        has_most = all(key.distinct >= other.distinct for other in others)
        # Files of ratings have the person first.
        leads = key is self._own[0] and all(key.distinct >= max(30, 3 * other.distinct) for other in others)
        weak = (key.is_coded, key.named(names.ANY_KEY), has_most, leads)
        return 2 * key.is_in_runs + 2 * self._has_one_time(key) + sum(weak)

    def _could_be_cases(self, key: Series) -> bool:
        """Whether a column of words goes with neither key nor item, and nothing speaks for lines."""
        items = self._items(key)
        if self._item or any(map(is_item_named, items)) or self._has_one_time(key):
            return False
        has_label = any(labels(column, item) for item in items for column in self._sample)
        if key.is_in_runs and (key.named(names.ANY_KEY) or has_label):
            return False
        words = [c for c in self._own if c.type in ("text", "boolean") and not key.determines(c)]
        return not any(all(map(item.determines, words)) for item in items)


def _is_time_like(column: Series) -> bool:
    """Whether it moves on and never comes back, as the days of a file that is in their order."""
    return column.is_moment or column.is_in_runs


def _one_key(columns: Sample) -> Series:
    best, *others = finest(sorted(columns, key=lambda column: -column.filled))
    if rivals := [column for column in others if not best.determines(column)]:
        raise Ambiguous({f"each {c.name} is a basket": {"basket_column": c.name} for c in (best, *rivals)})
    return best


def _doubt_texts(sample: Sample, basket: Series, item: Series) -> None:
    """Reviews are texts, and also say who bought what. On an order's lines, a text is only a remark."""
    texts = [c for c in own_columns(sample) if c.is_text and c.share_filled > 0.5 and not item.determines(c)]
    if texts and not basket.named(names.ORDER):
        readings = {f"{text.name} is a text to mine": {"graph_column": text.name} for text in texts}
        raise Ambiguous(dict([_reading(basket, item)]) | readings)


def _reading(basket: Series, item: Series) -> tuple[str, dict[str, str]]:
    options = {"basket_column": basket.name, "item_column": item.name}
    return f"each {basket.name} is a basket of {item.name}", options
