"""Which column of some lines is the item, and which its label.

An item turns up in many baskets, but seldom twice in one.
"""

import numpy as np

from pgsluice_miners.errors import Ambiguous
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.profile import Sample, Series, apart_from, finest, own_columns

# Products are looked for among so many columns, as each three have to be tried.
_MOST_NUMBERS = 20


def is_item_named(column: Series) -> bool:
    is_of_a_line = column.named(names.LINE_KEY) and (column.is_unique or "order" in column.name)
    return column.named(names.ITEM, names.ITEM_CODE) and not (is_of_a_line and column.is_coded)


def items_for(sample: Sample, basket: Series) -> list[Series]:
    """The columns that could be the item."""
    columns = [c for c in apart_from(own_columns(sample), basket) if c.filled and c.is_discrete]
    varying = [c for c in columns if not basket.determines(c) and not is_place(c, basket)]
    named = [c for c in varying if is_item_named(c)]
    fitting = [c for c in varying if c not in named and _could_be_item(c, basket, sample)]
    # A line's own key may be named like an item, but never comes twice.
    if recurring := [column for column in named if not column.is_unique]:
        return recurring + [code for code in fitting if any(labels(words, code) for words in recurring)]
    return named if named and not fitting else fitting


def find_item(sample: Sample, basket: Series) -> Series | None:
    found = items_for(sample, basket) or [
        c for c in apart_from(own_columns(sample), basket) if c.filled and c.is_discrete and is_item_named(c)
    ]
    if not found:
        return None
    # Lines that lack the item would be lost, so a full column beats a code with gaps.
    fullest = max(column.share_filled for column in found)
    found = [column for column in found if column.share_filled >= fullest - 0.02]
    if parent := find_parent(sample, basket):
        found = [column for column in found if _is_as_on_parents(column, *parent)] or found
    # A title gets reworded, where its code stays.
    found = [c for c in found if not any(labels(c, code) for code in found)] or found
    if not any(map(is_item_named, found)):
        found = _likeliest(found, basket)
    best = min(found, key=lambda c: (not c.named(names.ITEM_CODE), c.is_amount, -_codedness(c), -c.distinct))
    if rivals := [c for c in found if not (best.determines(c) or c.determines(best))]:
        raise Ambiguous({f"{c.name} is the item": {"item_column": c.name} for c in (best, *rivals)})
    return best


def _likeliest(found: Sample, basket: Series) -> list[Series]:
    """Of columns whose names say nothing."""
    twice = {column: column.pairs(basket).rows - column.pairs(basket).different for column in found}
    found = [column for column in found if twice[column] <= 3 * min(twice.values()) + 2]
    found = [c for c in found if not c.is_amount and not (c.is_count and c.distinct <= 30)] or found
    return finest([column for column in found if column.named(names.TITLE)] or found)


def _could_be_item(column: Series, basket: Series, sample: Sample) -> bool:
    if column.named(names.QUANTITY, names.MEASURE, names.LINE_KEY, names.TIME, *names.KEYS[:-1]):
        return False
    if column.is_text and not column.named(names.TITLE):
        return False
    lines, pairs, items, baskets = column.pairs(basket)
    # Where every key has every value, the rows are rather measurements, as of each land in each year.
    if pairs < max(0.75 * lines, 1.2 * baskets) or items > 0.9 * pairs or pairs == items * baskets:
        return False
    # Unlike an item, a quantity or a rating comes twice in a basket as often as chance has it.
    is_small = column.type == "number" and column.distinct <= 30 and np.nanmax(column.numbers) <= 30
    if is_small and len(own_columns(sample)) > 2 and not avoids_repeats(column, basket):
        return False
    return not _is_money(column, sample)


def avoids_repeats(item: Series, basket: Series) -> bool:
    """Whether it comes twice in a basket far less often than chance would have it."""
    lines, pairs, *_ = item.pairs(basket)
    return 4 * (lines - pairs) + 6 < item.chance * (lines - basket.distinct)


def is_place(column: Series, basket: Series) -> bool:
    """Whether it numbers the lines of each basket: one of n lines has only the n least values."""
    if (
        column.type != "number"
        or column.distinct < 2
        or column.pairs(basket).different < 0.95 * column.filled
    ):
        return False
    both = (column.codes >= 0) & (basket.codes >= 0)
    ranks, keys = np.unique(column.numbers[both], return_inverse=True)[1], basket.codes[both]
    return int(np.count_nonzero(ranks < np.bincount(keys)[keys])) > 0.95 * len(keys)


def is_product(total: Series, count: Series, price: Series) -> bool:
    rows = count.several
    is_close = (
        np.abs(count.numbers[rows] * price.numbers[rows] - total.numbers[rows]) < 0.011 * count.numbers[rows]
    )
    return len({total, count, price}) == 3 and int(is_close.sum()) > 0.8 * len(rows)


def _is_money(column: Series, sample: Sample) -> bool:
    """Whether it is a multiple of a quantity, or that times the quantity is another column."""
    numbers = [c for c in own_columns(sample) if c.type == "number"][:_MOST_NUMBERS]
    for count in (c for c in numbers if column in numbers and c is not column and c.is_count):
        rests = column.numbers[count.several] % count.numbers[count.several]
        is_total = len(rests) > 8 and (rests == 0).mean() > 0.95
        if is_total or any(is_product(total, count, column) for total in numbers):
            return True
    return False


def find_parent(sample: Sample, basket: Series) -> tuple[Series, Series] | None:
    """A column by which a line points to another of its basket, as a size to its shirt; and their key."""
    columns = [column for column in own_columns(sample) if column.is_discrete and column.is_coded]
    for parent in (column for column in columns if column.filled > 2 and column.share_filled < 0.8):
        for key in (column for column in columns if column.is_unique and column.share_filled == 1):
            if _is_as_on_parents(basket, parent, key):
                return parent, key
    return None


def _is_as_on_parents(column: Series, parent: Series, key: Series) -> bool:
    by_key = dict(zip(key.values, column.values, strict=True))
    rows = zip(parent.values, key.values, column.values, strict=True)
    same = sum(above != own and by_key.get(above) == value for above, own, value in rows if above)
    return same > 0.9 * parent.filled


def find_label(sample: Sample, item: Series) -> Series | None:
    """The words for an item that is a code."""
    if found := [column for column in sample if labels(column, item)]:
        return min(
            found,
            key=lambda c: (
                not c.named(names.ITEM, names.TITLE),
                c.share(lambda t: len(t) > 60 or ", " in t) > 0.5,
            ),
        )
    # A catalogue may have one name for all variants, or only a fine class of goods, which still beats a code.
    found = [c for c in words_about(sample, item) if c.share_filled > 0.9 and _codedness(item)]
    found = [c for c in found if c.named(names.ITEM) or c.distinct > max(50, item.distinct / 20)]
    return max(found, key=lambda column: (column.named(names.ITEM), column.distinct), default=None)


def words_about(sample: Sample, item: Series) -> list[Series]:
    """The columns of words that other tables have for each item."""
    words = [c for c in sample if c.table and c.type == "text" and c.distinct > 1 and not c.is_coded]
    return [c for c in words if item.determines(c) and not c.named(names.OTHER_PARTY, *names.KEYS[:-1])]


def labels(column: Series, code: Series) -> bool:
    """Whether it has the words for each of these codes."""
    if column.type != "text" or column.share_filled < 0.3 or column.named(*names.KEYS[:-1], names.ITEM_CODE):
        return False
    is_named = code.named(names.ITEM_CODE) or code.refers_to is not None
    if _codedness(column) >= (2 if is_named else _codedness(code)) or (code.is_amount and not is_named):
        return False
    # Descriptions get reworded, and notes such as "damaged" are typed in their place.
    slack = 1.5 if column.named(names.ITEM, names.TITLE) else 1.25
    _, pairs, words, codes = column.pairs(code)
    return column is not code and pairs <= slack * min(words, codes)


def _codedness(column: Series) -> int:
    """2 for `P-17`, 1 for `TEA` or `green_tea`, and 0 for words."""
    is_terse = column.share(lambda text: " " not in text and (text.isupper() or "_" in text)) > 0.8
    return 2 if column.is_coded else int(is_terse)
