"""The one-hot shape: a column for each item, in which most cells say no or 0."""

import re
from collections.abc import Collection

from pgsluice_miners.errors import Ambiguous
from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.profile import Sample, Series

# What a cell may hold beside a quantity, in lower case.
YES = ("true", "t", "yes", "y", "x", "✓", "wahr", "vrai", "verdadero", "ja", "oui")
NO = ("", "false", "f", "no", "n", "?", "-", "nan", "falsch", "faux", "falso", "nein", "non")
ZERO = r"^-?(0*[.,]?0*|0\.?0*[eE][-+]?0+)$"
_ONE = re.compile(r"1([.,]0*)?([eE][-+]?0+)?")


def is_mark(cell: str) -> bool:
    return _is_no(cell) or cell.lower() in YES or _ONE.fullmatch(cell) is not None


def other_columns(sample: Sample, taken: Collection[str] = ()) -> list[str]:
    """Those that are no items. The columns that are `taken` have another role."""
    items = _item_columns(sample, taken)
    return [column.name for column in sample if column not in items]


def is_one_hot(sample: Sample, taken: Collection[str] = ()) -> bool:
    items = _item_columns(sample, taken)
    others = [c for c in sample if c not in items and c.name not in taken and not _is_of_the_basket(c)]
    are_orders = any(column.is_unique and column.named(names.ORDER) for column in sample)
    least = max(2, len(others) * (2 if are_orders else 4))
    if len(items) < least or any(c.named(names.ITEM, names.ITEM_CODE) for c in others):
        return False
    held = sum(c.share(lambda cell: not _is_no(cell)) * c.share_filled for c in items) / len(items)
    if all(map(_has_marks, items)):
        # Where people answer a few questions, a no says as much as a yes.
        are_answers = any(cell.lower() in ("no", "n") for column in items for cell in column.counts)
        return 0 < held < 0.25 if are_answers and not are_orders else held > 0
    with_none = [c for c in items if c.share_filled < 1 or any(map(_is_no, c.counts))]
    if held > 0.9 or len(with_none) * 3 < len(items) * 2 or any(c.named(names.QUANTITY) for c in items):
        return False
    if len(items) < 4 and any(column.is_in_runs and column.distinct > 4 for column in sample):
        return False
    # An age, or a number that no row lacks, makes it likely that the others are measurements too.
    numbers = [c for c in sample if c.type == "number" and c not in with_none and c.name not in taken]
    measures = [c for c in numbers if not (c.is_unique or c.named(*names.KEYS, names.TOTAL))]
    if held > 0.7 or (measures and len(items) < 20 and not are_orders):
        raise Ambiguous(
            {
                "each column is an item, with its quantities": {"one_hot": True},
                "each column is a measurement, where 0 is a value": {"number_rows": True},
            }
        )
    return True


def _is_no(cell: str) -> bool:
    return cell.lower() in NO or re.match(ZERO, cell) is not None


def _has_marks(column: Series) -> bool:
    # With a slip among its marks it is still an item, and reading it will name the line.
    slips = [cell for cell in column.counts if not is_mark(cell)]
    return not slips or (column.type == "text" and column.share(is_mark) > 0.9)


def _is_of_the_basket(column: Series) -> bool:
    is_key = column.is_unique and column.is_discrete and column.share_filled == 1 and column.filled > 5
    return is_key or column.is_moment or column.type == "time" or column.named(*names.KEYS, names.MEASURE)


def _item_columns(sample: Sample, taken: Collection[str]) -> list[Series]:
    return [
        column
        for column in sample
        if column.name not in taken
        and (
            (_has_marks(column) and not (column.is_unique and column.named(*names.KEYS)))
            or (
                column.type == "number"
                and not _is_of_the_basket(column)
                and column.share(lambda n: n[0] == "-") < 0.1
            )
        )
    ]
