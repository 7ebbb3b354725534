"""One-hot tables and lists in a cell, into a row for each item; and numbers for rows that have no key."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgsluice.errors import PgsluiceError, UsageError, many, shown
from pgsluice.loading import lists, records
from pgsluice.loading.forms import number_pattern, trimmed
from pgsluice.loading.options import Options, Say
from pgsluice.loading.sheet import Array, Batch, Sheet, column_names, folded, positions, repeated
from pgsluice.loading.values import cell_text, flattened
from pgsluice_miners.guessing.one_hot import NO, YES, ZERO

BASKET, ROW_NUMBER = "basket", "row_number"
QUANTITY = f"^(?:{number_pattern('.')}|{number_pattern(',')})$"


class Items(NamedTuple):
    """The items in a batch of rows."""

    lines: Array
    kept: list[Array]
    """The rows' columns that stay."""
    owners: Array
    """Each item's row."""
    columns: list[Array]


def other_columns(names: Sequence[str], options: Options) -> tuple[list[int], set[int]]:
    """The places of the columns to keep beside the items, and of all that are no items."""
    kept = positions(names, options.keep_columns, "--keep-column")
    return kept, {*kept, *positions(names, options.skip_columns, "--skip-column")}


def item_rows(
    sheet: Sheet, kept: Iterable[int], added: Mapping[str, str | None], batches: Iterator[Items]
) -> Sheet:
    """A row for each item: its basket's number, the columns kept, and those added, with any fixed type."""

    def rows() -> Iterator[Batch]:
        first = 1
        for lines, columns, owners, own in batches:
            if len(owners):
                numbers = pc.add(owners.cast(pa.int64()), first)
                yield Batch(lines.take(owners), [numbers, *(each.take(owners) for each in columns), *own])
            first += len(lines)

    # A column with no heading is named after its place, which is about to change.
    headings = [sheet.headings[at].strip() or sheet.names[at] for at in kept]
    *names, counter = column_names([*headings, *added, BASKET])
    old, new = names[: len(headings)], names[len(headings) :]
    types = {name: sheet.types[name] for name in old if name in sheet.types}
    types |= {name: type for name, type in zip(new, added.values(), strict=True) if type}
    return replace(
        sheet,
        headings=[counter, *headings, *new],
        batches=rows(),
        types={counter: "bigint", **types},
        counter=counter,
    )


def numbered(sheet: Sheet) -> Sheet:
    def rows() -> Iterator[Batch]:
        first = 1
        for lines, columns in sheet.batches:
            yield Batch(lines, [*columns, pa.array(np.arange(first, first + len(lines)))])
            first += len(lines)

    counter = column_names([*sheet.headings, ROW_NUMBER])[-1]
    types = {**sheet.types, counter: "bigint"}
    return replace(sheet, headings=[*sheet.headings, counter], batches=rows(), types=types, counter=counter)


def from_one_hot(sheet: Sheet, options: Options, say: Say) -> Sheet:
    kept, others = other_columns(sheet.names, options)
    places = [at for at in range(len(sheet.headings)) if at not in others]
    names = [sheet.headings[at].strip() for at in places]
    if not names:
        raise UsageError("--keep-column and --skip-column leave no column for an item")
    if "" in names:
        number = places[names.index("")] + 1
        raise PgsluiceError(
            f"column {number} has no item's name: leave it out with --skip-column column_{number}"
        )
    # In JSON, the items may be the fields of one inner object.
    if sheet.unit == records.UNIT and len({name.partition(".")[:2] for name in names}) == 1 < len(names):
        names = [name.partition(".")[2] for name in names]
    items = pa.array(names, pa.string())
    absent = pa.array([*NO, *(null.lower() for null in options.nulls)], pa.string())

    def batches() -> Iterator[Items]:
        empty = 0
        for lines, columns in sheet.batches:
            # Each distinct value is looked at once.
            cells = pa.concat_arrays([columns[at] for at in places]).fill_null("").dictionary_encode()
            values = pc.utf8_lower(trimmed(cells.dictionary))
            is_no = pc.or_(pc.is_in(values, absent), pc.match_substring_regex(values, ZERO))
            values = pc.if_else(pc.is_in(values, pa.array(YES)), "1", values)
            codes = cells.indices.to_numpy().reshape(len(places), -1).T
            rows, at = np.nonzero(~is_no.to_numpy(zero_copy_only=False)[codes])
            quantities = values.take(codes[rows, at])
            if (wrong := pc.index(pc.match_substring_regex(quantities, QUANTITY), False).as_py()) >= 0:
                name = sheet.names[places[at[wrong]]]
                raise PgsluiceError(
                    f"{sheet.unit} {lines[rows[wrong]]} has {shown(quantities[wrong].as_py())} in {name}, "
                    f"which is no yes, no or quantity: mend it, or if it means no, name it with --null; "
                    f"if that column is no item, give --keep-column {name}"
                )
            empty += len(lines) - len(np.unique(rows))
            yield Items(lines, [columns[at] for at in kept], pa.array(rows), [items.take(at), quantities])
        if empty:
            say(f"left out {many(empty, 'row')} with no item")

    return item_rows(sheet, kept, {"item": "text", "quantity": None}, batches())


def list_fields(sheet: Sheet, options: Options) -> list[str]:
    """The fields of the objects in a column of lists. Objects may differ, so all are read."""
    fields: dict[str, None] = {}
    for _, baskets in _lists(sheet, options):
        found = [element for basket in baskets for element in basket]
        fields |= dict.fromkeys(
            name for each in found if isinstance(each, dict) for name, _ in flattened(each)
        )
        if found and not fields:
            break
    return list(fields)


def from_lists(sheet: Sheet, fields: Sequence[str], options: Options) -> Sheet:
    """The list's column holds one item in each row. A list of objects gives way to their `fields`."""
    places = _list_places(sheet, options)
    heading = sheet.headings[places[0]]
    kept = [at for at in range(len(sheet.headings)) if at not in places]

    def batches() -> Iterator[Items]:
        for (lines, columns), baskets in _lists(sheet, options):
            owners = np.repeat(np.arange(len(baskets)), [len(basket) for basket in baskets])
            found = [element for basket in baskets for element in basket]
            for owner, element in zip(owners, found, strict=True):
                if isinstance(element, dict) != bool(fields):
                    raise PgsluiceError(
                        f"{sheet.unit} {lines[owner]} mixes objects and plain items in {heading}"
                    )
            objects = [dict(flattened(element)) for element in found if fields]
            values = [[each.get(name) for each in objects] for name in fields] or [found]
            own = [pa.array(map(cell_text, column), pa.string()) for column in values]
            yield Items(lines, [columns[at] for at in kept], pa.array(owners), own)

    taken = {folded(sheet.headings[at]) for at in kept}
    added: dict[str, str | None] = {f"{heading}.{n}" if folded(n) in taken else n: None for n in fields}
    return item_rows(sheet, kept, added or {heading: "text"}, batches())


def _list_places(sheet: Sheet, options: Options) -> list[int]:
    """Columns under one heading are one list."""
    (place,) = positions(sheet.names, [options.list_column or ""], "--list-column")
    return next((places for places in repeated(sheet.headings) if place in places), [place])


def _lists(sheet: Sheet, options: Options) -> Iterator[tuple[Batch, list[list[Any]]]]:
    separator, places = options.list_separator, _list_places(sheet, options)
    for batch in sheet.batches:
        cells, *more = (batch.columns[at].fill_null("").to_pylist() for at in places)
        separator = separator or lists.likeliest_separator(cells)
        if more:
            baskets = [
                [cell.strip() for cell in row if cell.strip()] for row in zip(cells, *more, strict=True)
            ]
        else:
            baskets = [lists.elements(cell, separator or ",") for cell in cells]
        baskets = [[each for each in basket if each not in options.nulls] for basket in baskets]
        if options.list_quantities:
            fields = (sheet.headings[places[0]], "quantity")
            baskets = [
                [dict(zip(fields, lists.counted(str(each)), strict=True)) for each in b] for b in baskets
            ]
        yield batch, baskets
