"""Categories, attributes, values, segments and availability from columns of Python values.

A job does the same in SQL, and `tests/acceptance/test_library.py` holds the two equal.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from math import ceil, prod
from numbers import Real
from typing import Any

import numpy as np

from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.baskets.values import LARGEST
from pgsluice_miners.core import Strings
from pgsluice_miners.errors import MiningError
from pgsluice_miners.options.kinds import Kind
from pgsluice_miners.options.ranges import MOST_DISTINCT, QUARTILES, cuts_of, number_text, range_names
from pgsluice_miners.options.shape import JOINT, Shape

# By name: a cell for each line, with None where it is missing.
Columns = Mapping[str, Sequence[Any]]


def shaped(
    lines: Lines,
    kind: Kind,
    has_items: bool,
    categories: Columns,
    attributes: Columns,
    values: Columns,
    segments: Sequence[Any] | None,
    stock: Sequence[Any] | None = None,
) -> tuple[Lines, Shape]:
    """The lines with all that these columns add.

    >>> from pgsluice_miners.options.kinds import KINDS
    >>> lines = Lines(Strings.of(["1"]), Strings.of(["tea"]))
    >>> described = {"gift": [True], "tags": [["new", "green"]], "buyer": [{"town": "Ely"}]}
    >>> shaped(lines, KINDS["frequent"], True, {}, described, {}, None)[0].attributes.texts().tolist()
    ['gift', 'tags=new', 'tags=green', 'buyer.town=Ely']
    """
    if not (has_items or attributes) or (categories and not has_items):
        raise MiningError(
            "category_column needs item_column" if attributes else "name item_column, or attribute_column"
        )
    if categories:
        members = ([_member(name, cell) for cell in cells] for name, cells in categories.items())
        parts = zip(lines.items.texts(), *members, strict=True)
        lines = lines._replace(items=Strings.of(own[0] and JOINT.join(own) for own in parts))
    if stock is not None:
        if not all(cell is None or isinstance(cell, Real | Decimal | np.bool_) for cell in stock):
            raise MiningError("available_column must be one column of booleans or numbers")
        states = ("" if cell is None else str(_text(cell > 0)) for cell in stock)
        lines = lines._replace(
            items=Strings.of(
                own[0] and JOINT.join(own) for own in zip(lines.items.texts(), states, strict=True)
            )
        )
    numbers = tuple(name for name, cells in attributes.items() if _are_numbers(cells))
    if attributes:
        texts = [
            _number_texts(cells, lines, kind.fuzzy) if name in numbers else cells
            for name, cells in attributes.items()
        ]
        rows = [
            [member for name, cell in zip(attributes, row, strict=True) for member in _members(name, cell)]
            for row in zip(*texts, strict=True)
        ]
        flat = Strings.of(member for row in rows for member in row)
        lines = lines._replace(attribute_counts=np.fromiter(map(len, rows), np.int64), attributes=flat)
    if values:
        if kind.fuzzy or len(values) > 2 or not all(map(_are_numbers, values.values())):
            raise MiningError(
                "value_column must be one column of numbers, or two to multiply, in a crisp kind"
            )
        amounts = [
            prod((Decimal(str(cell or 0)) for cell in row), start=Decimal(1))
            for row in zip(*values.values(), strict=True)
        ]
        if any(abs(amount) >= LARGEST for amount in amounts):
            raise MiningError(f"value_column holds a value of {LARGEST:.0e} or more")
        lines = lines._replace(values=Strings.of(map(str, amounts)))
        if has_items and lines.quantities is None:
            lines = lines._replace(quantities=Strings.of("-1" if amount < 0 else "1" for amount in amounts))
    if segments is not None:
        lines = lines._replace(segments=Strings.of(map(_text, segments)))
    return lines, Shape(
        has_items,
        tuple(categories),
        tuple(attributes),
        numbers,
        bool(values),
        segments is not None,
        has_availability=stock is not None,
    )


def _are_numbers(cells: Sequence[Any]) -> bool:
    return all(
        cell is None or (isinstance(cell, Real | Decimal) and not isinstance(cell, bool)) for cell in cells
    )


def _number_texts(cells: Sequence[Any], lines: Lines, is_fuzzy: bool) -> list[str | None]:
    numbers = [None if cell is None else Decimal(str(cell)) for cell in cells]
    distinct = sorted({number for number in numbers if number is not None})
    if is_fuzzy or len(distinct) <= MOST_DISTINCT:
        return [None if number is None else number_text(number) for number in numbers]
    # A number counts once in its basket, however many lines repeat it.
    keys = (
        lines.keys.data[start : start + size].tobytes() for start, size in zip(*lines.keys[1:], strict=True)
    )
    each = sorted(number for _, number in set(zip(keys, numbers, strict=True)) if number is not None)
    cuts = cuts_of([each[ceil(share * len(each)) - 1] for share in QUARTILES], distinct[:2])
    names = range_names(cuts)
    return [None if number is None else names[bisect_right(cuts, number)] for number in numbers]


def _members(name: str, cell: Any, is_nested: bool = False) -> Iterator[str]:
    if isinstance(cell, Mapping):
        for key, value in cell.items():
            yield from _members(f"{name}.{key}", value, True)
    elif isinstance(cell, list | tuple | set | np.ndarray):
        for value in cell:
            yield from _members(name, value, True)
    elif isinstance(cell, bool | np.bool_) and not is_nested:
        yield from [name] * bool(cell)
    elif member := _member(name, cell):
        yield member


def _member(name: str, cell: Any) -> str:
    """Empty for a blank."""
    text = _text(cell)
    return f"{name}={text}" if text and text.strip(" ") else ""


def _text(cell: Any) -> str | None:
    """As PostgreSQL writes it."""
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    return None if cell is None else str(cell)
