"""Lists of records that print as a short table, and convert to a data frame."""

from collections.abc import Iterable
from dataclasses import fields
from html import escape
from typing import Any, Literal, TypeVar

import narwhals as nw

from pgsluice_miners.api.records import Record

R = TypeVar("R", bound=Record)
Backend = Literal["pandas", "polars", "pyarrow"]

PRINTED_ROWS = 10
_WIDEST_CELL = 60
_TERMS = {"items": "terms", "antecedent": "antecedent_terms", "consequent": "consequent_terms"}


class Records(list[R]):
    """
    >>> from pgsluice_miners.api.records import Offer
    >>> Records(Offer, [Offer("jam", 2 / 3, 12.0, "partner", None)])
    item  confidence  lift  reason
    jam   0.667       12    partner
    """

    def __init__(self, record: type[R], rows: Iterable[R] = ()) -> None:
        super().__init__(rows)
        self._record = record

    def __getitem__(self, at: Any) -> Any:
        found = super().__getitem__(at)
        return Records(self._record, found) if isinstance(at, slice) else found

    def to_frame(self, backend: Backend = "pandas") -> Any:
        """A column for each field. Itemsets stay tuples in pandas, and are lists in the others."""
        columns = {field.name: [getattr(row, field.name) for row in self] for field in fields(self._record)}
        if backend != "pandas":
            columns = {
                name: [list(cell) if isinstance(cell, tuple) else cell for cell in cells]
                for name, cells in columns.items()
            }
        return nw.from_dict(columns, backend=backend).to_native()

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
