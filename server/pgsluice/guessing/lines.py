"""The shape with a row for each line: which column is the basket, and which the item.

Names count first. Without telling names, a basket's key stands in runs or looks like a code, and an item
turns up in many baskets but seldom twice in one.
"""

from collections.abc import Sequence

from pgsluice.guessing import graphs, names
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.sample import Column, Job, Sample, is_partial, joined, named_in, taken_by
from pgsluice.guessing.times import find_time


def find_lines(sample: Sample, job: Job) -> tuple[Column, Column] | None:
    """The basket's key and the item, as given or found. None if the rows are no lines."""
    key, item = named_in(sample, job.get("basket_column")), named_in(sample, job.get("item_column"))
    if job.get("attribute_column") == "*" and not item:
        return None
    free = [c for c in sample if c.filled and c.is_discrete and c not in taken_by(sample, job)]
    named_items = item or [column for column in free if is_item_named(column)]
    basket = joined(key) if key else _named_basket(sample, free, named_items)
    if basket is None:
        lines = _unnamed(sample, [column for column in free if column not in named_items], named_items)
    else:
        found = item[0] if item else None if basket.is_unique and key else find_item(free, basket)
        lines = (basket, found) if found else None
    if lines and not (key or item):
        _doubt_texts(free, *lines)
    return lines


def _doubt_texts(columns: Sample, basket: Column, item: Column) -> None:
    """Reviews are texts, and also say who bought what. On an order's lines, a text is only a remark."""
    texts = [c for c in columns if graphs.is_text(c) and c.share_filled > 0.5 and not item.determines(c)]
    if texts and not basket.named(names.ORDER):
        lines = {"basket_column": basket.name, "item_column": item.name}
        readings = {f"{text.name} is a text to mine": {"graph_column": text.name} for text in texts}
        raise Doubt({f"each {basket.name} is a basket of {item.name}": lines, **readings})


def is_item_named(column: Column) -> bool:
    return column.named(names.ITEM, names.ITEM_CODE) and not _is_line_key(column)


def find_item(columns: Sequence[Column], basket: Column) -> Column | None:
    columns = [c for c in columns if c.filled and c.is_discrete and c.name not in basket.name.split(", ")]
    varying = [column for column in columns if not basket.determines(column)]
    named = list(filter(is_item_named, varying)) or list(filter(is_item_named, columns))
    if candidates := named or [column for column in varying if _could_be_item(column, basket)]:
        # Lines that lack the item would be lost, so a full column beats a code with gaps.
        fullest = max(column.share_filled for column in candidates)
        candidates = [column for column in candidates if column.share_filled >= fullest - 0.02]
        if not named:
            # Small numbers are rather quantities, or places in the basket.
            candidates = [c for c in candidates if c.type == "text" or c.distinct > 30] or candidates
            candidates = [column for column in candidates if column.named(names.TITLE)] or candidates
        candidates.sort(key=lambda c: (not c.named(names.ITEM_CODE), not c.is_coded, -c.distinct))
        if not named:
            candidates = _finest(candidates)
        best = candidates[0]
        if rivals := [
            c for c in candidates if not (best.determines(c) or c.determines(best) or _labels(c, best))
        ]:
            raise Doubt({f"{c.name} is the item": {"item_column": c.name} for c in (best, *rivals)})
        return best
    return None


def find_label(sample: Sample, item: Column) -> Column | None:
    """The words for an item that is a code."""
    if not (item.is_coded or item.named(names.ITEM_CODE)):
        return None
    labels = [column for column in sample if column is not item and _labels(column, item)]
    return min(labels, key=lambda column: not column.named(names.ITEM, names.TITLE), default=None)


def _labels(column: Column, item: Column) -> bool:
    if column.type != "text" or not column.filled or column.is_coded or column.named(*names.KEYS[:-1]):
        return False
    pairs = column.pairs(item)
    items = len({code for _, code in pairs})
    # Descriptions get reworded, and notes such as "damaged" are typed in their place.
    slack = 1.5 if column.named(names.ITEM, names.TITLE) else 1.1
    return len(pairs) <= slack * min(items, column.distinct)


def _is_line_key(column: Column) -> bool:
    return column.named(names.LINE_KEY) and column.is_coded and (column.is_unique or "order" in column.name)


def _could_be_item(column: Column, basket: Column) -> bool:
    if column.named(names.QUANTITY, names.MEASURE, names.LINE_KEY, names.TIME, *names.KEYS[:-1]):
        return False
    if graphs.is_text(column) and not column.named(names.TITLE):
        return False
    lines = sum(1 for key, item in zip(basket.values, column.values, strict=True) if key and item)
    pairs = column.pairs(basket)
    baskets = len({key for _, key in pairs})
    return len(pairs) >= max(0.75 * lines, 1.3 * baskets) and column.distinct <= 0.9 * len(pairs)


def _finest(columns: Sequence[Column]) -> list[Column]:
    """Without those that only group another, as a category does. The order stays."""
    return [c for c in columns if not any(o.determines(c) and not c.determines(o) for o in columns)] or [
        *columns
    ]


def _one_key(columns: Sequence[Column]) -> Column:
    best, *others = _finest(sorted(columns, key=lambda column: -column.filled))
    if rivals := [column for column in others if not best.determines(column)]:
        raise Doubt({f"each {c.name} is a basket": {"basket_column": c.name} for c in (best, *rivals)})
    return best


def _named_basket(sample: Sample, free: Sample, named_items: Sample) -> Column | None:
    # The first rows of a large table that is sorted by item may show no key twice.
    is_by_item = is_partial(sample) and any(item.is_in_runs for item in named_items)
    keys = [column for column in free if is_by_item or not column.is_unique]
    time = find_time(sample)[:1]
    for pattern in (names.ORDER, names.VISIT):
        if found := [column for column in keys if column.named(pattern)]:
            key = _one_key(found)
            if time and _starts_again(key, time[0]):
                both = joined([key, *time]).name
                raise Doubt(
                    {
                        f"each {key.name} is one basket, whatever its {time[0].name}": {
                            "basket_column": key.name
                        },
                        f"{key.name} is used again for other baskets": {"basket_column": both},
                    }
                )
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


def _starts_again(key: Column, time: Column) -> bool:
    """Whether the same keys come back on other days, as the numbers of a till's receipts do."""
    days = Column(time.name, "text", [moment and moment[:10] for moment in time.values])
    both = joined([key, days])
    return (
        key.named(names.ORDER)
        and not key.is_in_runs
        and both.distinct > 1.5 * key.distinct
        and both.is_in_runs
    )


def _unnamed(
    sample: Sample, free: Sequence[Column], named_items: Sequence[Column]
) -> tuple[Column, Column] | None:
    keys = [
        column
        for column in free
        if column.share_filled > 0.9
        and 1 < column.distinct < column.filled
        and not column.named(names.QUANTITY, names.MEASURE, names.LINE_KEY)
        and not column.name.endswith("description")
    ]
    if named_items:
        keys = [key for key in keys if not all(key.determines(i) or i.determines(key) for i in named_items)]
        keys = [key for key in keys if any(len(key.pairs(i)) >= 0.75 * i.filled for i in named_items)]
        keys = [key for key in keys if key.is_in_runs] or (keys if len(sample) <= 4 else [])
        if not keys:
            return None
        basket = _one_key([key for key in keys if key.named(names.ANY_KEY)] or keys)
        item = named_items[0] if len(named_items) == 1 else find_item(named_items, basket)
        return (basket, item) if item else None

    def fitting(key: Column) -> list[Column]:
        return [column for column in free if column is not key and _could_be_item(column, key)]

    keys = [key for key in keys if (key.is_in_runs or len(sample) <= 4) and fitting(key)]
    if not keys:
        return None

    most = max(key.distinct for key in keys)

    def signs(key: Column) -> int:
        return key.is_in_runs + key.is_coded + key.named(names.ANY_KEY) + (key.distinct == most)

    keys.sort(key=lambda key: -signs(key))
    rivals = [key for key in keys if signs(key) >= signs(keys[0]) - 1 and not keys[0].determines(key)]
    readings = [(key, item) for key in (keys[0], *rivals) if (item := find_item(fitting(key), key))]
    if len(readings) > 1:
        raise Doubt(
            {
                f"each {key.name} is a basket of {item.name}": {
                    "basket_column": key.name,
                    "item_column": item.name,
                }
                for key, item in readings
            }
        )
    return readings[0] if readings else None
