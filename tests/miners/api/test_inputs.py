"""The same baskets in every form that the library takes."""

import pickle
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import chain

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from pgsluice_miners import MiningError, mine, mine_frame

BASKETS = [["tea", "jam"], ["tea", "jam", "rye"], ["rye"], ["tea", "jam", "egg"], ["egg", "rye"]] * 2
ITEMS = ["egg", "jam", "rye", "tea"]
MARKS = np.array([[item in basket for item in ITEMS] for basket in BASKETS])
AMOUNTS = MARKS * np.arange(1, 11)[:, None]
LINES = {
    "order": [f"A{n}" for n, basket in enumerate(BASKETS) for _ in basket],
    "product": [*chain(*BASKETS)],
}
PADDED = {f"item{at + 1}": [[*basket, None, None][at] for basket in BASKETS] for at in range(3)}
FRAMES = {
    "pandas": pd.DataFrame,
    # pandas before 3.1 warns of its own cast of infinity.
    "nullable": np.errstate(invalid="ignore")(lambda columns: pd.DataFrame(columns).convert_dtypes()),
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
    "batch": pa.record_batch,
}
each_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)


def one_hot(matrix, **others):
    return others | dict(zip(ITEMS, matrix.T.tolist(), strict=True))


def check(mined):
    assert mined == mine(BASKETS, min_support=0.1)
    assert (mined.baskets, mined.patterns[0].items, mined.patterns[0].count) == (10, ("jam",), 6)


@each_frame
def test_frames_in_every_shape(frame):
    check(mine_frame(frame(LINES), "order", "product", min_support=0.1))
    check(mine_frame(frame({"n": list(range(10)), "bought": BASKETS}), "n", "bought", min_support=0.1))
    check(mine_frame(frame(one_hot(MARKS, n=list("abcdefghij"))), "n", min_support=0.1))
    gaps = np.where(MARKS, AMOUNTS, None)
    for columns in (PADDED, {"bought": BASKETS}, *map(one_hot, (MARKS, MARKS * 1, AMOUNTS / 2, gaps))):
        check(mine(frame(columns), min_support=0.1))


@pytest.mark.parametrize(
    "baskets",
    [
        dict(enumerate(BASKETS)),
        iter(map(set, BASKETS)),
        [dict(zip(ITEMS, row, strict=True)) for row in MARKS],
        [[*basket, pd.NA, pd.NaT, np.float32("nan"), None] for basket in BASKETS],
        pd.Series([*BASKETS, pd.NA]),
        pl.Series([*BASKETS, None]),
        pa.array(BASKETS),
        pa.chunked_array([BASKETS[:3], [None, *BASKETS[3:]]]),
        list(map(np.array, BASKETS)),
        pd.DataFrame(zip(*PADDED.values(), strict=True)),
        pd.DataFrame(zip(*PADDED.values(), strict=True)).convert_dtypes().to_numpy(),
        pd.DataFrame(one_hot(MARKS)).astype(pd.SparseDtype(bool, False)),
        pd.crosstab(pd.Series(LINES["order"]), pd.Series(LINES["product"])),
    ],
)
def test_collections(baskets):
    check(mine(baskets, min_support=0.1))


@pytest.mark.parametrize(
    "matrix",
    [
        MARKS,
        MARKS * 1.0,
        MARKS.astype(np.float16),
        MARKS.tolist(),
        (MARKS * 1).tolist(),
        pl.Series(MARKS.tolist()),
        sparse.csr_matrix(AMOUNTS),
    ],
)
def test_matrices(matrix):
    check(mine(matrix, item_names=np.array(ITEMS), min_support=0.1))
    assert [pattern.items for pattern in mine(matrix, min_support=0.5).patterns[:3]] == [
        ("1",),
        ("2",),
        ("3",),
    ]


def test_quantities_in_columns_are_those_of_lines():
    expected = mine([dict(zip(ITEMS, row, strict=True)) for row in AMOUNTS], "fuzzy", min_support=0.1)
    assert expected.patterns[0].terms
    assert mine(pl.DataFrame(one_hot(AMOUNTS)), "fuzzy", min_support=0.1) == expected
    assert mine(sparse.coo_array(AMOUNTS), "fuzzy", item_names=ITEMS, min_support=0.1) == expected


def test_numbers_side_by_side_are_items():
    baskets = [[7, 0, 2**60 + 1], [7], [2, 7]]
    expected = mine(baskets, min_support=0.1)
    padded = pd.DataFrame([[7, 0, 2**60 + 1], [7, None, None], [2, 7, None]], dtype="Int64")
    assert mine(padded, min_support=0.1) == expected
    assert mine(pd.DataFrame([[7, None], [2, 7]]), min_support=0.1) == mine(baskets[1:], min_support=0.1)
    assert mine(np.array([[7, 0], [2, 7]]), min_support=1).patterns[0].items == ("7",)


@pytest.mark.parametrize(
    ("baskets", "message"),
    [
        (pd.DataFrame(LINES), "give mine_frame a basket_column and an item_column"),
        (pd.DataFrame({"order": [0, 0, 1, 2, 2], "product": [5, 6, 5, 6, 7]}), "can't tell what"),
        (pd.DataFrame(one_hot(MARKS * 1, order=range(10))), "'order' holds no quantities"),
        (pd.DataFrame({"smokes": ["yes", "no"], "runs": ["no", "no"]}), 'attribute_column="'),
        (pd.DataFrame({"n": range(10), "bought": BASKETS}), "'bought' holds lists"),
        (AMOUNTS, 'cells="items" if .* or cells="quantities"'),
        ([1, 2], "basket 0 is 1"),
        ([{"tea": "some"}], "quantities must be numbers"),
    ],
)
def test_what_could_be_misread_is_refused(baskets, message):
    with pytest.raises(MiningError, match=message):
        mine(baskets)


def test_cells_settles_a_doubt():
    check(mine(AMOUNTS, cells="quantities", item_names=ITEMS, min_support=0.1))
    check(mine(pl.DataFrame(dict(zip("abc", PADDED.values(), strict=True))), cells="items", min_support=0.1))


@each_frame
def test_rows_with_a_missing_part_are_ignored(frame):
    columns = {
        "order": [1, None, 2, 2, 2, 2, 3],
        "product": ["tea", "jam", None, "jam", "jam", "tea", "jam"],
        "quantity": [1.0, 1, 1, None, float("inf"), 0.5, 1],
        "at": [1, 1, 1, 1, 1, 1, None],
    }
    mined = mine_frame(frame(columns), *columns, min_support=0.1)
    assert [(p.items, p.count, p.baskets) for p in mined.patterns] == [(("tea",), 2, 2)]


@each_frame
@pytest.mark.parametrize("start", [date(2024, 1, 1), datetime(2024, 1, 1), datetime(2024, 1, 1, tzinfo=UTC)])
def test_times_come_back_as_they_were_given(frame, start):
    times = [start + timedelta(day) for day in (5, 4, 3, 2, 1, 0)]
    lines = frame({"product": ["jam"] * 2 + ["tea"] * 4, "at": times})
    options = {"item_column": "product", "time_column": "at", "min_support": 0.7, "min_count": 1}
    assert [(p.items, p.since) for p in mine_frame(lines, kind="up_to_date", **options).patterns] == [
        (("jam",), times[1])
    ]
    recent = mine_frame(lines, max_age=timedelta(1), **options)
    assert (recent.baskets, recent.window_start) == (2, times[1])


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_dates_of_any_precision_stay_apart_and_survive_a_pickle(unit):
    times = pd.to_datetime([7, 9, 8], unit=unit).as_unit(unit).tz_localize("Asia/Tokyo")
    lines = pd.DataFrame({"product": ["tea", "jam", "tea"], "at": times})
    mined = mine_frame(lines, None, "product", None, "at", "up_to_date", min_support=1, min_count=1)
    assert [(p.items, p.since) for p in mined.patterns] == [(("jam",), times[1])]
    assert [item.last_seen for item in pickle.loads(pickle.dumps(mined)).items] == [times[2], times[1]]


def test_times_of_any_width_serve_unless_they_are_mixed():
    lines = pl.DataFrame({"product": ["tea", "jam"], "at": pl.Series([1, 2], dtype=pl.Int128)})
    assert mine_frame(lines, None, "product", None, "at", max_age=0.5).window_start == 2
    lines = pd.DataFrame({"product": "tea", "at": [date(2024, 1, 1), datetime(2024, 1, 2)]})
    with pytest.raises(MiningError, match="times must be of one sort"):
        mine_frame(lines, None, "product", None, "at")


def test_a_column_of_objects_is_read_whole():
    items = ["1"] * 200 + [b"1", 1, 1.0, None]
    mined = mine_frame(pd.DataFrame({"item": items}), None, "item", min_support=0.001)
    assert {p.items[0]: p.count for p in mined.patterns} == {"1": 201, "b'1'": 1, "1.0": 1}


@each_frame
def test_a_table_of_cases(frame):
    people = frame({"smokes": [True, False, None], "town": ["Ely", "Ely", None], "age": [30, 30, 41]})
    mined = mine_frame(people, attribute_column="*", min_support=0.1, max_length=1)
    counts = {"age=30": 2, "town=Ely": 2, "age=41": 1, "smokes": 1}
    assert {p.items[0]: p.count for p in mined.patterns} == counts


@pytest.mark.parametrize(
    "times", [[-2.5, -0.5, 0.25], [Decimal(1), Decimal("1.00000000000000000001"), Decimal(2)], [-5, 0, 2**70]]
)
def test_numbers_of_any_sort_stay_apart_as_times(times):
    lines = pd.DataFrame({"product": ["tea", "tea", "jam"], "at": np.array(times, object)})
    mined = mine_frame(lines, None, "product", None, "at", "up_to_date", min_support=1, min_count=1)
    assert [(p.items, p.since) for p in mined.patterns] == [(("jam",), times[2])]
