"""Columns on their way from PostgreSQL."""

import pytest

from pgsluice.database import wire


@pytest.mark.parametrize(
    ("joined", "type_", "values"),
    [
        *((wire.Text, "text", texts) for texts in ([], [None], [""], ["", None, "þÿ", "a\\b", "🍵", ""])),
        *((wire.Integer, "int8", numbers) for numbers in ([], [None, 0, -(2**31), 254, None])),
    ],
)
def test_values_come_the_same_joined_or_as_an_array(db, joined, type_, values):
    query = f"SELECT {wire.gathered([joined('v'), 'v'])} FROM unnest(%s::{type_}[]) v"
    row = db.execute(query, [values], binary=True).fetchone()
    expected = [wire.NULL if value is None and type_ == "int8" else value for value in values]
    assert [wire.values(wire.unpack(column), type_).tolist() for column in row] == [expected] * 2
