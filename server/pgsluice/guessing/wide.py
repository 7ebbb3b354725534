"""The shape with a basket per row: its padding, its header, and whether its cells are items."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

from pgsluice.errors import shown
from pgsluice.guessing.doubt import Doubt
from pgsluice.guessing.wide_header import KNOWN, find_header, items_last, leading_columns
from pgsluice.loading.baskets import basket_rows
from pgsluice.loading.grid import MOST_TITLE_ROWS, Grid
from pgsluice.loading.lists import is_bracketed
from pgsluice.loading.options import Format, Options
from pgsluice.loading.sheet import column_names, folded
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.profile import Series
from pgsluice_miners.guessing.side_by_side import Places, count_numbered, trimmed

PADDING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "\\N")
_MOST_ROWS = 2_000
# Fewer baskets don't show that an item keeps its place.
_LEAST_ROWS = 8
_BASKETS, _TABLE = {"format": Format.BASKETS}, {"format": Format.CSV}
_EVERY_CELL = {"format": Format.BASKETS, "columns": ["items"]}


class WideRows:
    """A file's first rows, taken for baskets."""

    def __init__(self, grid: Grid, options: Options) -> None:
        sample = [r for r in islice(basket_rows(grid, options), _MOST_ROWS) if r[0] >= (options.header or 0)]
        self._options, self._unit, self._lines = options, grid.layout.unit, [line for line, _ in sample]
        rows = [[cell.strip() for cell in cells] for _, cells in sample]
        texts = Series("", "text", [grid.layout.separator.join(row).strip() for _, row in sample[:200]])
        self._are_sentences = texts.is_prose and texts.share(lambda text: text[-1] in ".?!") > 0.3
        self._is_ragged = max(Counter(map(len, rows)).values(), default=0) < 0.8 * len(rows)
        self._width, padding = max(map(len, rows), default=0), _padding(rows, options)
        rows = [trimmed(["" if cell in (*padding, *options.nulls) else cell for cell in row]) for row in rows]

        headings = list(options.columns or grid.headings)
        if order := items_last(headings or (rows[0] if rows else [])):
            headings = headings and [headings[at] for at in order]
            rows = [trimmed([[*cells, *[""] * len(order)][at] for at in order]) for cells in rows]
        padded_to = None if self._is_ragged or grid.layout.separator == " " else self._width
        at = 0 if options.header and rows else None if headings else find_header(rows, padded_to)
        if at is not None:
            headings, rows = headings or rows[at], [cells for cells in rows[at + 1 :] if cells != rows[at]]

        named = set(map(folded, (*options.keep_columns, *options.skip_columns)))
        front = leading_columns([cells for cells in rows if cells], headings, named, at is not None)
        self._front, self._cells, self._headings = len(front), rows, headings
        self.baskets = Places([cells[len(front) :] for cells in rows], self._is_ragged)
        kept, skipped = (
            [n for n in front if front[n] is keep and folded(n) not in named] for keep in (True, False)
        )
        # To name a column of the first row is to say that it is the header.
        is_told = options.header or (at == 0 and not named.isdisjoint(map(folded, headings)))
        flags = {
            "header": None if at is None or is_told else self._lines[at],
            "nulls": padding and [*options.nulls, *padding],
            "keep_columns": kept and [*options.keep_columns, *kept],
            "skip_columns": skipped and [*options.skip_columns, *skipped],
        }
        self.flags: dict[str, Any] = {name: each for name, each in flags.items() if each}
        """What it takes beside `--format baskets`, and is not given."""

    def are_baskets(self) -> bool:
        baskets, headings = self.baskets, self._headings[self._front :]
        if self._are_sentences:
            return False
        self.refuse_non_items()
        if len(headings) > 1:
            return baskets.fit(headings) and not self._start_with_units()
        if max(baskets.lengths, default=0) < 2 or baskets.are_marks():
            return False
        return (not self._front or baskets.could_be_items()) if headings else self._need_no_header()

    def are_a_table(self) -> bool:
        """Whether they plainly are lines or lists, under a header such as `order, item`."""
        counts, top = self.baskets.counts, self._headings[self._front :] or next(iter(self._cells), [])
        if sum(n for item, n in counts.items() if item[0] == "[" and is_bracketed(item)) * 3 > counts.total():
            return True
        roles = (names.KEYS, (names.ITEM, names.ITEM_CODE, names.LIST))
        is_header = all(any(counts[cell] < 2 and names.says(cell, *role) for cell in top) for role in roles)
        return is_header and len(self._cells) > 3 and max(self.baskets.lengths) <= len(top)

    def refuse_non_items(self) -> None:
        """Stop at comments above the baskets, or a column of stores among them, if no heading tells."""
        stem = re.sub(r"\d", "", "".join(self._headings[-1:]))
        is_numbered = count_numbered(self._headings) == len(self._headings)
        if is_numbered and not (self._options.columns or names.says(stem, names.ITEM, names.ITEM_CODE)):
            self._refuse_comments()
            self._refuse_columns()

    def _start_with_units(self) -> bool:
        """Whether only the first row has words. Reading it as a table will then name that row."""
        first, *rest = self.baskets.rows
        is_open = self._unit in ("line", "row") and not self._options.header and len(rest) >= _LEAST_ROWS
        return is_open and any(first) and not re.search(r"\d", "".join(first)) and Places(rest).are_numbers

    def _need_no_header(self) -> bool:
        baskets, rows, cells = self.baskets, self.baskets.rows, self._cells
        for row in cells[:MOST_TITLE_ROWS]:
            # A header's cells are in no other row. It has known names, or one twice, as no basket does.
            own = [
                cell for cell in row if cell and baskets.counts[cell] <= cells.count(row) * row.count(cell)
            ]
            if sum(names.says(cell, *KNOWN) for cell in own) > 1 or len(set(own)) < len(own) == self._width:
                return False
        recurs, others = baskets.first_recurs(), [row for row in rows if row != rows[0]]
        if not recurs and len(set(rows[0])) < len(rows[0]):
            return False
        keys = Series("", "text", [row[0] for row in cells if row])
        if not (keys.distinct > 4 and keys.is_in_runs and len(set(map(tuple, cells))) > 1.5 * keys.distinct):
            # So many copies of the first row are not the headers of files that were joined.
            is_common = len(rows) - len(others) > max(2, 0.05 * len(rows))
            if (is_common or (recurs and baskets.are_ragged_sets())) and baskets.could_be_items():
                return baskets.are_ragged_sets() or not baskets.are_numbers
            if recurs and baskets.are_numbers and all(map(_ascends, rows)):
                return True
        if not (baskets if recurs else Places(others, self._is_ragged)).change_places():
            return False
        if len(set(map(len, rows if recurs else rows[1:]))) < 2:
            return recurs and not baskets.are_numbers
        if recurs or self._could_be_rare():
            return True
        unit, line = self._unit, self._lines[0]
        headed = {
            f"each {unit} is a basket, and {unit} {line} is a header or title": _BASKETS | {"header": line}
        }
        raise Doubt({**headed, f"{unit} {line} is a basket too": _BASKETS, "it is a table": _TABLE})

    def _could_be_rare(self) -> bool:
        """Whether a first row whose items never come again is likely to be a basket all the same."""
        first, counts, lines = self.baskets.rows[0], self.baskets.counts, self._lines
        rare = sum(count == 1 for count in counts.values()) / counts.total()
        # A header is as wide as the rows, and a title has a blank line under it.
        is_short = self._is_ragged or len(self._cells[0]) < self._width
        return rare ** len(first) > 0.02 and is_short and lines[1] - lines[0] <= lines[-1] - lines[-2]

    def _refuse_comments(self) -> None:
        """Stop if the first rows, and no others, start with #."""
        marked = [bool(cells) and cells[0].startswith("#") for cells in self._cells]
        count = marked.count(True)
        rest = [basket for basket in self.baskets.rows[count:] if basket]
        if count and all(marked[:count]) and len(rest) > count and Places(rest).are_plainly_baskets():
            skipped = {"skip_lines": [*self._options.skip_lines, *self._lines[:count]]}
            comments = f"the {self._unit}s that start with # are comments"
            raise Doubt({comments: skipped, "they are baskets": _EVERY_CELL})

    def _refuse_columns(self) -> None:
        """Stop if nearly every basket has a value in one place that is never in another, as items are."""
        baskets, apart = [basket for basket in self.baskets.rows if basket], {}
        for place in (*range(max(map(len, baskets))), -1) if len(baskets) >= _LEAST_ROWS else ():
            values = Counter(basket[place] for basket in baskets if place < len(basket) and basket[place])
            if values.total() >= 0.9 * len(baskets) and all(
                self.baskets.counts[c] == values[c] for c in values
            ):
                apart[place] = values
        others = {"", *(cell for values in apart.values() for cell in values)}
        rest = Places([[cell for cell in row if cell not in others] for row in baskets])
        # A few values that keep their place time after time, as a status does, need fewer others to move.
        is_class = any(values.total() >= _LEAST_ROWS * len(values) for values in apart.values())
        if not (apart and rest.are_plainly_baskets(0.1 if is_class else 0.5)):
            return
        found = [cell for cell, _ in next(iter(apart.values())).most_common()]
        without: dict[str, Any] = _BASKETS | self.flags
        if places := [self._front + place for place in apart if place >= 0]:
            columns = column_names(self._headings or [""] * (places[-1] + 1))
            skipped = [columns[place] for place in places]
            meaning = f"the values in {' and '.join(skipped)}, such as {shown(found[0])}, are no items"
            without |= {"columns": columns, "skip_columns": [*without.get("skip_columns", ()), *skipped]}
        else:
            meaning = (
                f"the last cells, such as {shown(found[0])}, are no items (name them all, or remove them)"
            )
            without["nulls"] = [*without.get("nulls", ()), *found[:5]]
        header = {"header": self.flags["header"]} if "header" in self.flags else {}
        raise Doubt({meaning: without, "they are": _EVERY_CELL | header, "it is a table": _TABLE})


def _padding(rows: Sequence[list[str]], options: Options) -> list[str]:
    """Words for no value that only ever stand at the end of rows, or else twice in one."""
    words = {cell for cells in rows for cell in cells}.intersection(PADDING).difference(options.nulls)
    pairs = {pair for cells in rows for pair in pairwise(cells)}
    inner = {a for a, b in pairs if b and b not in PADDING and (a, a) not in pairs}
    return sorted(words - inner)


def _ascends(basket: list[str]) -> bool:
    """Whether it has three numbers or more, in rising order, as in the usual benchmark files."""
    numbers = [float("".join(cell.split()) or "nan") for cell in basket]
    return len(numbers) > 2 and all(a < b for a, b in pairwise(numbers))
