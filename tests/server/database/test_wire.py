"""Columns on their way from PostgreSQL."""

import pytest

from pgsluice.database import wire


@pytest.mark.parametrize("texts", [[], [None], [""], ["", None, "þÿ", "a\\b", "🍵", None, ""]])
def test_texts_come_the_same_joined_or_as_an_array(db, texts):
    query = f"SELECT {wire.gathered([wire.Text('t'), 't'])} FROM unnest(%s::text[]) t"
    row = db.execute(query, [texts], binary=True).fetchone()
    assert [wire.unpack(column).texts().tolist() for column in row] == [texts, texts]
