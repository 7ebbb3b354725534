"""The shape with a list in one cell: of items, or of an order's lines."""

from collections import Counter

from pgsluice.loading import lists
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.items import is_item_named
from pgsluice_miners.guessing.profile import Sample, Series


def list_columns(sample: Sample) -> list[Series]:
    """Those that hold lists; if the names of some say that they hold items, only those."""
    found = [column for column in sample if is_list(column)]
    named = [column for column in found if column.named(names.LIST, names.ITEM)]
    return [column for column in named if column.named(names.MAIN_LIST)] or named or found


def describes_lines(listed: Sample, sample: Sample) -> bool:
    """Whether the rows are lines, and these lists only tell of their items, as tags or ingredients do."""
    others = [column for column in sample if not is_list(column)]
    if any(is_item_named(column) and column.is_discrete and not column.is_unique for column in others):
        return True
    orders = [
        column
        for column in others
        if column.is_in_runs or (column.named(names.ORDER) and not column.is_unique)
    ]
    return bool(orders) and any(
        c.is_discrete and c.distinct * 3 < c.filled and all(map(c.determines, listed)) for c in others
    )


def has_lost_its_first(column: Series, heading: str) -> bool:
    """Whether what was taken for its heading is a list like the others."""
    separator = lists.likeliest_separator(column.counts) or ","
    if not is_list(column) or column.type != "text" or column.named(names.LIST, names.ITEM):
        return False
    items = {str(item) for cell in column.counts for item in lists.elements(cell, separator)}
    return lists.is_bracketed(heading) or not items.isdisjoint(map(str.strip, heading.split(separator)))


def has_quantities(column: Series, separator: str | None) -> bool:
    """Whether its items come with numbers that vary, as in `3× tea`. In `2 x 4 timber` they would not."""
    texts = {each.strip() for cell in column.counts for each in cell.split(separator)} if separator else ()
    return len({lists.counted(text)[0] for text in texts}) < 0.8 * len(texts)


def is_list(column: Series) -> bool:
    if column.type == "array":
        return True
    return bool(column.filled) and (_is_bracketed(column) or separator_of(column) is not None)


def separator_of(column: Series) -> str | None:
    """What parts the items of a list that has no brackets.

    A comma is also found in "Milk, whole" and in addresses, but there a part keeps its place.
    """
    if column.type == "json" or _is_bracketed(column) or column.is_moment or column.is_prose:
        return None
    is_named = column.named(names.LIST)
    separator = lists.likeliest_separator(column.counts) or (" " if is_named else None)
    if separator is None or (column.type != "text" and not is_named):
        return None
    firsts: Counter[str] = Counter()
    later: Counter[str] = Counter()
    for cell, count in column.counts.items():
        for place, item in enumerate(cell.split(separator)):
            (later if place else firsts)[lists.counted(item.strip())[0]] += count
    parts = firsts + later
    moving = sum(parts[item] for item in firsts.keys() & later.keys()) / parts.total()
    listing = column.share(lambda cell: separator in cell)
    if is_named and separator != " ":
        return separator if listing > 0.3 or (listing > 0.05 and moving > 0.1) else None
    # Names of several words share some of them too.
    least = 0.5 if separator == " " else 0.1
    return separator if listing > 0.15 and moving > least and len(parts) < 0.7 * parts.total() else None


def _is_bracketed(column: Series) -> bool:
    # An object is a list only if it gives the quantities of items.
    is_object = column.share(lambda cell: cell.startswith("{") and ":" in cell) > 0.5
    return column.share(lists.is_bracketed) > 0.9 and (not is_object or column.named(names.LIST))
