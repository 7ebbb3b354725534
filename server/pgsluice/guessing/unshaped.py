"""Tables in a shape that no job reads. Taken as they are, they would give rules such as 0 ⇒ 1."""

import re

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import lists, names, one_hot
from pgsluice.guessing.sample import Sample


def refuse_unshaped(sample: Sample) -> None:
    if any(column.named(names.ITEM, names.ITEM_CODE) and not lists.is_list(column) for column in sample):
        return
    if advice := _advice(sample):
        raise PgsluiceError(f"{advice}; or to take its values as they are, give --attribute-column '*'")


def _advice(sample: Sample) -> str | None:
    if listed := [column for column in lists.list_columns(sample) if column.named(names.LIST, names.ITEM)]:
        return (
            f"{listed[0].name} holds lists as text: mine a view that makes them arrays, with string_to_array"
        )
    numbered = [
        c.name for c in sample if names.says(re.sub(r"\d+$", "", c.name), names.ITEM, names.ITEM_CODE)
    ]
    if len(numbered) > 1:
        return f"its items are side by side: mine a view that has them in one ARRAY[{numbered[0]}, …]"
    has_booleans = sum(column.type == "boolean" for column in sample) > 1
    if not has_booleans and one_hot.is_one_hot(sample, (), has_lines=False):
        return "it has a column for each item: mine a view that makes them booleans, such as tea > 0 AS tea"
    return None
