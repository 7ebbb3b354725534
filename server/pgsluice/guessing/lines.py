"""The shape with a row for each line, and which column is the basket.

Names count first. Without a telling name, a basket's key stands in runs or looks like a code.
"""

from collections.abc import Sequence

from pgsluice.guessing import graphs, names
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.items import could_be_item, find_item, finest, is_item_named
from pgsluice.guessing.sample import Given, Sample, Series, is_partial, joined, named_in, taken_by
from pgsluice.guessing.times import find_time

KeyAndItem = tuple[Series, Series]
# In a table of up to so many columns, a key need not stand in runs.
_NARROW = 4


def find_lines(sample: Sample, job: Given) -> KeyAndItem | None:
    """As given or found. None if the rows are no lines."""
    key, item = named_in(sample, job.get("basket_column")), named_in(sample, job.get("item_column"))
    # A key may well be the time or the segment too, and a product's name its label.
    discrete = [column for column in sample if column.filled and column.is_discrete]
    free = [
        c
        for c in discrete
        if c not in taken_by(sample, job, but=("time_column", "label_column", "value_column"))
    ]
    named_items = item or [column for column in free if is_item_named(column)]
    basket = (
        joined(key) if key else _named_basket(sample, [c for c in discrete if c not in item], named_items)
    )
    are_orders = basket and named_items and basket.named(names.ORDER, names.VISIT)
    if job.get("item_column") == "" or (job.get("attribute_column") == "*" and not (item or are_orders)):
        return None
    if basket is None:
        others = [column for column in free if column not in named_items]
        lines = _around_items(sample, others, named_items) if named_items else _by_values(sample, free)
    else:
        found = item[0] if item else None if basket.is_unique and key else find_item(free, basket)
        lines = (basket, found) if found else None
    if lines and not (key or item):
        _doubt_texts(free, *lines)
    return lines


def _doubt_texts(columns: Sample, basket: Series, item: Series) -> None:
    """Reviews are texts, and also say who bought what. On an order's lines, a text is only a remark."""
    texts = [c for c in columns if graphs.is_text(c) and c.share_filled > 0.5 and not item.determines(c)]
    if texts and not basket.named(names.ORDER):
        readings = {f"{text.name} is a text to mine": {"graph_column": text.name} for text in texts}
        raise Doubt({**_reading(basket, item), **readings})


def _one_key(columns: Sequence[Series]) -> Series:
    best, *others = finest(sorted(columns, key=lambda column: -column.filled))
    if rivals := [column for column in others if not best.determines(column)]:
        raise Doubt({f"each {c.name} is a basket": {"basket_column": c.name} for c in (best, *rivals)})
    return best


def _named_basket(sample: Sample, free: Sample, named_items: Sample) -> Series | None:
    # The first rows of a large table that is sorted by item may show no key twice.
    is_by_item = is_partial(sample) and any(item.is_in_runs for item in named_items)
    keys = [column for column in free if is_by_item or not column.is_unique]
    time = find_time(sample)[:1]
    for pattern in (names.ORDER, names.VISIT):
        if found := [column for column in keys if column.named(pattern)]:
            key = _one_key(found)
            for other in (*time, *free):
                if pattern is names.ORDER and _starts_again(key, other):
                    whole = f"each {key.name} is one basket, whatever its {other.name}"
                    reused = f"{key.name} is used again for other baskets"
                    both = joined([key, other]).name
                    raise Doubt({whole: {"basket_column": key.name}, reused: {"basket_column": both}})
            return key
    # Where few people come twice, the rows are rather cases.
    people = [
        c for c in keys if c.named(names.PERSON) and (is_partial(sample) or c.filled > 1.2 * c.distinct)
    ]
    if not people:
        return None
    person = _one_key(people)
    orders = [
        column
        for column in keys
        if column.is_in_runs and column.determines(person) and column.distinct > 1.1 * person.distinct
    ]
    if orders:
        return _one_key(orders)
    visit = joined([person, *time])
    # The times of single clicks or ratings would make baskets of one item.
    least = 1.1 if time and time[0].type == "date" else 1.5
    return visit if visit.filled >= least * visit.distinct > least * person.distinct else person


def _starts_again(key: Series, other: Series) -> bool:
    """Whether the same keys come back on other days or in other stores, as the numbers of receipts do."""
    if key.is_in_runs or is_item_named(other):
        return False
    if other.is_moment:
        other = Series(other.name, "text", [moment and moment[:10] for moment in other.values])
    both = joined([key, other])
    return both.is_in_runs and 1.5 * key.distinct < both.distinct < both.filled / 1.2


def _could_be_keys(columns: Sample) -> list[Series]:
    return [
        column
        for column in columns
        if column.share_filled > 0.9
        and 1 < column.distinct < column.filled
        and not column.named(names.QUANTITY, names.MEASURE, names.LINE_KEY)
        and not column.name.endswith("description")
    ]


def _around_items(sample: Sample, free: Sample, items: Sample) -> KeyAndItem | None:
    """Where only the item is known by its name."""
    keys = [k for k in _could_be_keys(free) if not all(k.determines(i) or i.determines(k) for i in items)]
    keys = [key for key in keys if any(len(key.pairs(item)) >= 0.75 * item.filled for item in items)]
    keys = [key for key in keys if key.is_in_runs] or (keys if len(sample) <= _NARROW else [])
    if not keys:
        return None
    basket = _one_key([key for key in keys if key.named(names.ANY_KEY)] or keys)
    item = items[0] if len(items) == 1 else find_item(items, basket)
    return (basket, item) if item else None


def _by_values(sample: Sample, free: Sample) -> KeyAndItem | None:
    """Where no name tells."""

    def items_for(key: Series) -> list[Series]:
        return [column for column in free if column is not key and could_be_item(column, key)]

    def could_be_cases(key: Series) -> bool:
        """Whether some column of words goes with neither the key nor an item."""
        words = [c for c in sample if c.type in ("text", "boolean") and not key.determines(c)]
        is_key = key.named(names.ANY_KEY) and key.is_in_runs
        return not is_key and not any(all(map(item.determines, words)) for item in items_for(key))

    keys = [k for k in _could_be_keys(free) if (k.is_in_runs or len(sample) <= _NARROW) and items_for(k)]
    keys = [key for key in keys if (key.is_coded and key.is_in_runs) or not could_be_cases(key)]
    most = max((key.distinct for key in keys), default=0)
    signs = {k: k.is_in_runs + k.is_coded + k.named(names.ANY_KEY) + (k.distinct == most) for k in keys}
    keys.sort(key=signs.__getitem__, reverse=True)
    keys[1:] = [key for key in keys[1:] if signs[key] >= signs[keys[0]] - 1 and not keys[0].determines(key)]
    readings = [(key, item) for key in keys if (item := find_item(items_for(key), key))]
    choices = {meaning: job for lines in readings for meaning, job in _reading(*lines).items()}
    if any(could_be_cases(key) for key, _ in readings):
        choices["each row is a case"] = {"attribute_column": "*"}
    if len(choices) > 1:
        raise Doubt(choices)
    return readings[0] if readings else None


def _reading(basket: Series, item: Series) -> dict[str, Given]:
    job = {"basket_column": basket.name, "item_column": item.name}
    return {f"each {basket.name} is a basket of {item.name}": job}
