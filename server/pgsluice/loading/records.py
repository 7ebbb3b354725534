"""JSON as rows: each object is one, and so is each array."""

from collections.abc import Iterator
from typing import Any, TextIO

from pgsluice.errors import PgsluiceError
from pgsluice.formats.files import split_records
from pgsluice.loading.grid import Grid, Layout, Row
from pgsluice.loading.sheet import Sheet, batched, column_names
from pgsluice.loading.values import DECODER, cell_text, flattened

UNIT = "record"
MOST_FIELDS = 100_000


def records(text: TextIO, unwrap: str | None) -> Iterator[Any]:
    text.seek(0)
    return split_records(text, DECODER, unwrap)


def fields_of(text: TextIO, unwrap: str | None) -> dict[str, bool]:
    """Every field that some object has, and whether it only ever holds lists."""
    kinds: dict[str, set[bool]] = {}
    for number, record in enumerate(records(text, unwrap), 1):
        if not isinstance(record, dict):
            raise PgsluiceError(f"record {number} is no object: if each is a basket, give --format baskets")
        for name, value in flattened(record):
            kinds.setdefault(name, set()).update(() if value is None else [isinstance(value, list)])
        if len(kinds) > MOST_FIELDS:
            raise PgsluiceError(f"its objects have over {MOST_FIELDS:,} different fields")
    if not kinds:
        raise PgsluiceError("it is empty")
    return {name: seen == {True} for name, seen in kinds.items()}


def read_objects(text: TextIO, unwrap: str | None, fields: dict[str, bool]) -> Sheet:
    objects = (dict(flattened(record)) for record in records(text, unwrap))
    rows = ((number, [cell_text(row.get(name)) for name in fields]) for number, row in enumerate(objects, 1))
    names = column_names(list(fields))
    types = {name: "jsonb" for name, is_list in zip(names, fields.values(), strict=True) if is_list}
    return Sheet(list(fields), batched(rows, len(fields)), UNIT, types, decimal=".")


def array_grid(text: TextIO, unwrap: str | None) -> Grid:
    def rows() -> Iterator[Row]:
        for number, record in enumerate(records(text, unwrap), 1):
            if not isinstance(record, list) or any(isinstance(value, list | dict) for value in record):
                raise PgsluiceError(f"record {number} is no plain list of items")
            yield number, [cell_text(value) or "" for value in record]

    return Grid(rows(), Layout(UNIT))
