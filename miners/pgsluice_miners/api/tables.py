"""Lists of records that print as a short table, and convert to a data frame."""

from collections import UserList
from collections.abc import Iterable, Iterator
from dataclasses import fields
from functools import cached_property
from html import escape
from importlib import import_module
from typing import Any, Literal, NamedTuple, Protocol, SupportsIndex, TypeVar

import narwhals as nw
import numpy as np

from pgsluice_miners.api.records import Record
from pgsluice_miners.core import Array, Strings, offsets_of
from pgsluice_miners.core.objects import tuples_of

R = TypeVar("R", bound=Record)
Backend = Literal["pandas", "polars", "pyarrow"]

PRINTED_ROWS = 10
_WIDEST_CELL = 60
_TERMS = {"items": "terms", "antecedent": "antecedent_terms", "consequent": "consequent_terms"}


class Itemsets(NamedTuple):
    """A column of them: the rows `at` of an itemset matrix, with a word for each member."""

    words: Array
    rows: Array
    at: Array


# In an array, NaN stands for None. None stands for a column of nothing else.
Column = Array | Itemsets | list[Any] | None


class Table(Protocol):
    def __len__(self) -> int: ...

    def columns(self) -> dict[str, Column]:
        """By field. They are new, and the caller's to keep."""


class Records(UserList[R]):
    """A list of records. Those of a `Table` are made only as they are read.

    It is no subclass of `list`, as compiled code would read that without asking, and find it empty.

    >>> from pgsluice_miners.api.records import Offer
    >>> Records(Offer, [Offer("jam", 2 / 3, 12.0, "partner", None)])
    item  confidence  lift  reason
    jam   0.667       12    partner
    """

    def __init__(self, record: type[R], rows: Iterable[R] | Table = ()) -> None:
        self._record, self._names = record, [field.name for field in fields(record)]
        if isinstance(rows, Iterable):
            self.data = list(rows)
        else:
            self._table = rows

    @cached_property
    def data(self) -> list[R]:  # type: ignore[override]
        return self._rows(slice(None))

    def __len__(self) -> int:
        return len(self.data if self._are_made else self._table)

    def __iter__(self) -> Iterator[R]:
        return iter(self.data)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return Records(self._record, self.data[at] if self._are_made else self._rows(at))
        if self._are_made:
            return self.data[at]
        return self._rows(slice(place := range(len(self))[at], place + 1))[0]

    def __add__(self, other: Iterable[R]) -> Any:
        return [*self, *other]

    def __radd__(self, other: Iterable[R]) -> Any:
        return [*other, *self]

    def __mul__(self, times: SupportsIndex) -> Any:
        return self.data * times

    __rmul__ = __mul__

    def copy(self) -> "Records[R]":
        return Records(self._record, self)

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        return Records, (self._record, self.data)

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """A column for each field. Itemsets stay tuples in pandas, and are lists in the others."""
        # Once there are records, the list may have been changed.
        if self._are_made or not self:
            columns: dict[str, Column] = {name: [getattr(row, name) for row in self] for name in self._names}
        else:
            columns = self._table.columns()
        size, columns = len(self), {name: columns[name] for name in self._names}
        if backend == "pandas":
            return _in_pandas(columns, size)
        return nw.from_dict(
            {name: _for_arrow(own, size) for name, own in columns.items()}, backend=backend
        ).to_native()

    @property
    def _are_made(self) -> bool:
        return "data" in vars(self)

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return self._table.columns()

    def _rows(self, at: slice) -> list[R]:
        size = len(range(len(self._table))[at])
        return list(map(self._record, *(cells_of(self._columns[name], size, at) for name in self._names)))

    def __repr__(self) -> str:
        rows = self._printed()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join(filter(None, [*lines, self._footer()]))

    def _repr_html_(self) -> str:
        head, *body = (
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
            for row, tag in zip(self._printed(), ["th", *["td"] * PRINTED_ROWS], strict=False)
        )
        # A notebook would take what stands between two dollar signs for a formula.
        table = f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}<p>{self._footer()}</p></div>'

    def _printed(self) -> list[list[str]]:
        """The header and the first rows."""
        rows = self[:PRINTED_ROWS]
        names = [n for n in self._record.PRINTED if not rows or any(getattr(r, n) is not None for r in rows)]
        return [names, *([_cell(row, name) for name in names] for row in rows)]

    def _footer(self) -> str:
        more = len(self) - PRINTED_ROWS
        return f"and {more:,} more" if more > 0 else "" if self else "(none)"


def cells_of(column: Column, size: int, at: slice = slice(None)) -> list[Any]:
    """Python's values, for the `size` rows `at`."""
    if isinstance(column, Itemsets):
        return list(tuples_of(column.words, column.rows, column.at[at]))
    if isinstance(column, np.ndarray):
        return [None if cell != cell else cell for cell in column[at].tolist()]
    return [None] * size if column is None else column[at]


def _is_empty(column: Column) -> bool:
    return column is None or bool(
        isinstance(column, np.ndarray) and column[0] != column[0] and np.isnan(column).all()
    )


def _in_pandas(columns: dict[str, Any], size: int) -> Any:
    pandas = import_module("pandas")
    index = pandas.RangeIndex(size)
    for name, column in columns.items():
        if isinstance(column, Itemsets):
            columns[name] = tuples_of(*column)
        elif _is_empty(column):
            # Without a type, pandas would look at each cell for one.
            columns[name] = pandas.Series(np.empty(size, object), index, object, copy=False)
    return pandas.DataFrame(columns, index, copy=False)


def _for_arrow(column: Column, size: int) -> Any:
    import pyarrow as pa

    if isinstance(column, Itemsets):
        rows = column.rows.take(column.at, axis=0)
        offsets = pa.array(offsets_of(Strings.of_rows(rows).lengths // 4), pa.int32())
        return pa.ListArray.from_arrays(offsets, pa.array(column.words, pa.string()).take(rows[rows >= 0]))
    if isinstance(column, list):
        return [list(cell) if isinstance(cell, tuple) else cell for cell in column]
    return pa.nulls(size) if _is_empty(column) else pa.array(column, from_pandas=True)


def _cell(row: Record, name: str) -> str:
    value = getattr(row, name)
    if name in _TERMS:
        terms = getattr(row, _TERMS[name], None) or [None] * len(value)
        value = ", ".join(
            f"{item}: {term}" if term else item for item, term in zip(value, terms, strict=True)
        )
    elif isinstance(value, float) and name not in ("since", "onset", "last_seen", "last_bought", "due_at"):
        value = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    text = "" if value is None else str(value)
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    return text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 1]}…"
