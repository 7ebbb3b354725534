"""What stands among headerless baskets and holds no items: a column of stores, or comments above them."""

from collections import Counter
from typing import Any

from pgsluice.errors import shown
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.wide.rows import WideRows
from pgsluice.guessing.wide.rule import are_plainly_baskets
from pgsluice.loading.options import Format, Options
from pgsluice.loading.sheet import column_names

# Fewer baskets don't show that an item keeps its place.
_LEAST_ROWS = 8


def refuse_non_items(rows: WideRows, options: Options) -> None:
    if not (rows.headings or options.columns):
        _refuse_comments(rows, options)
        _refuse_columns(rows)


def _refuse_comments(rows: WideRows, options: Options) -> None:
    """Stop if the first rows, and no others, start with #."""
    marked = [bool(cells) and cells[0].startswith("#") for cells in rows.cells]
    count = marked.count(True)
    rest = [basket for basket in rows.baskets[count:] if basket]
    if count and all(marked[:count]) and len(rest) > count and are_plainly_baskets(rest):
        lines, baskets = [*options.skip_lines, *rows.lines[:count]], {"format": Format.BASKETS}
        comments = f"the {rows.unit}s that start with # are comments"
        raise Doubt({comments: {"skip_lines": lines}, "they are baskets": baskets | {"columns": ["items"]}})


def _refuse_columns(rows: WideRows) -> None:
    """Stop if nearly every basket has a value in one place that never turns up in another, as items do."""
    baskets = [basket for basket in rows.baskets if basket]
    if len(baskets) < _LEAST_ROWS:
        return
    counts = Counter(cell for basket in baskets for cell in basket)
    apart = {}
    for place in (*range(max(map(len, baskets))), -1):
        values = Counter(basket[place] for basket in baskets if place < len(basket) and basket[place])
        if values.total() >= 0.9 * len(baskets) and all(counts[cell] == values[cell] for cell in values):
            apart[place] = values
    others = {cell for values in apart.values() for cell in values}
    if apart and are_plainly_baskets([[c for c in basket if c and c not in others] for basket in baskets]):
        examples = [cell for cell, _ in next(iter(apart.values())).most_common()]
        raise _doubt(rows, [place for place in apart if place >= 0], examples)


def _doubt(rows: WideRows, places: list[int], values: list[str]) -> Doubt:
    """Without `places`, the `values` end rows of different lengths."""
    without: dict[str, Any] = {"format": Format.BASKETS, **rows.flags}
    if places:
        front = len(rows.cells[0]) - len(rows.baskets[0])
        names = column_names([""] * (front + places[-1] + 1))
        skipped = [names[front + place] for place in places]
        meaning = f"the values in {' and '.join(skipped)}, such as {shown(values[0])}, are no items"
        without |= {"columns": names, "skip_columns": [*without.get("skip_columns", ()), *skipped]}
    else:
        meaning = f"the last cells, such as {shown(values[0])}, are no items (name them all, or remove them)"
        without["nulls"] = [*without.get("nulls", ()), *values[:5]]
    everything = {"format": Format.BASKETS, "columns": ["items"]}
    return Doubt({meaning: without, "they are": everything, "it is a table": {"format": Format.CSV}})
