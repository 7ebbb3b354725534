"""Which column of some lines is the item, and which its label.

Names count first. Without a telling name, an item turns up in many baskets but seldom twice in one.
"""

from collections.abc import Sequence

from pgsluice.guessing import graphs, names
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.sample import Sample, Series


def is_item_named(column: Series) -> bool:
    return column.named(names.ITEM, names.ITEM_CODE) and not _is_line_key(column)


def find_item(columns: Sequence[Series], basket: Series) -> Series | None:
    columns = [c for c in columns if c.filled and c.is_discrete and c.name not in basket.name.split(", ")]
    varying = [column for column in columns if not basket.determines(column)]
    # A line's own key may be named like an item, but never comes twice.
    recurring = [column for column in varying if is_item_named(column) and not column.is_unique]
    named = recurring or list(filter(is_item_named, varying)) or list(filter(is_item_named, columns))
    if candidates := named or [column for column in varying if could_be_item(column, basket)]:
        # Lines that lack the item would be lost, so a full column beats a code with gaps.
        fullest = max(column.share_filled for column in candidates)
        candidates = [column for column in candidates if column.share_filled >= fullest - 0.02]
        if not named:
            # Small numbers are rather quantities, or places in the basket.
            candidates = [c for c in candidates if c.type == "text" or c.distinct > 30] or candidates
            candidates = [column for column in candidates if column.named(names.TITLE)] or candidates
        candidates.sort(key=lambda c: (not c.named(names.ITEM_CODE), not c.is_coded, -c.distinct))
        if not named:
            candidates = finest(candidates)
        best = candidates[0]
        if rivals := [
            c for c in candidates if not (best.determines(c) or c.determines(best) or _labels(c, best))
        ]:
            raise Doubt({f"{c.name} is the item": {"item_column": c.name} for c in (best, *rivals)})
        return best
    return None


def find_label(sample: Sample, item: Series) -> Series | None:
    """The words for an item that is a code."""
    if not (item.is_coded or item.named(names.ITEM_CODE)):
        return None
    labels = [column for column in sample if column is not item and _labels(column, item)]
    return min(labels, key=lambda column: not column.named(names.ITEM, names.TITLE), default=None)


def _labels(column: Series, item: Series) -> bool:
    if column.type != "text" or not column.filled or column.is_coded or column.named(*names.KEYS[:-1]):
        return False
    pairs = column.pairs(item)
    items = len({code for _, code in pairs})
    # Descriptions get reworded, and notes such as "damaged" are typed in their place.
    slack = 1.5 if column.named(names.ITEM, names.TITLE) else 1.1
    return len(pairs) <= slack * min(items, column.distinct)


def _is_line_key(column: Series) -> bool:
    return column.named(names.LINE_KEY) and column.is_coded and (column.is_unique or "order" in column.name)


def could_be_item(column: Series, basket: Series) -> bool:
    if column.named(names.QUANTITY, names.MEASURE, names.LINE_KEY, names.TIME, *names.KEYS[:-1]):
        return False
    if graphs.is_text(column) and not column.named(names.TITLE):
        return False
    lines = sum(1 for key, item in zip(basket.values, column.values, strict=True) if key and item)
    pairs = column.pairs(basket)
    baskets = len({key for _, key in pairs})
    return len(pairs) >= max(0.75 * lines, 1.3 * baskets) and column.distinct <= 0.9 * len(pairs)


def finest(columns: Sequence[Series]) -> list[Series]:
    """Without those that only group another, as a category does. The order stays."""
    return [c for c in columns if not any(o.determines(c) and not c.determines(o) for o in columns)] or [
        *columns
    ]
