"""Types that lose nothing, and the notations of numbers and dates."""

import pytest

from pgsluice.errors import PgsluiceError
from pgsluice.loading.options import DateOrder

TIMESTAMP = "timestamp without time zone"
ZONED = "timestamp with time zone"


def file(*values, separator=";"):
    return f"id{separator}v\n" + "".join(
        f'{number}{separator}"{value}"\n' for number, value in enumerate(values)
    )


@pytest.mark.parametrize(
    "values",
    [
        ["0042", "42"],
        ["1E5", "12"],
        ["+4420", "1"],
        ["12E3", "12e3"],
        ["1.2.10", "1.3.11"],
        ["10-11-12"],
        ["192.168.100.200"],
        ["2.5", "2,5"],
        ["NaN", "inf"],
        ["NA", "3"],
        ["(1)", "1-"],
        ["2024-13-01"],
        ["2024-01-31", "7"],
        ["03/04/2024", "soon"],
        ["1,234", "some"],
    ],
    ids=" ".join,
)
def test_codes_stay_text(sales, values):
    sales.load(file(*values))
    assert sales.column("v") == ("text", values)


@pytest.mark.parametrize(
    ("values", "type", "stored"),
    [
        ([" 7 ", "−3", "", " "], "integer", ["7", "-3", None, None]),
        (["1", "3000000000"], "bigint", ["1", "3000000000"]),
        (["1" * 30, "0.10", "17850.0"], "numeric", ["1" * 30, "0.10", "17850.0"]),
        (["2.5e+01", "1e-05", "NaN"], "numeric", ["25", "0.00001", "NaN"]),
        (["1,234.5", "1,234", "1,234,567"], "numeric", ["1234.5", "1234", "1234567"]),
        (["1.234,5", "1.234", "1\u202f234,5", "1,234"], "numeric", ["1234.5", "1234", "1234.5", "1.234"]),
        (["\uff11\uff12\uff0e\uff15", "", "\uff0d\uff13", "4"], "numeric", ["12.5", None, "-3", "4"]),
        (["true", "FALSE"], "boolean", ["true", "false"]),
        (["8:26", "1:05:09 PM"], "time without time zone", ["08:26:00", "13:05:09"]),
        (["13/01/2024", "3/4/2024"], "date", ["2024-01-13", "2024-04-03"]),
        (["1/13/2024", "3/4/2024", "2024/3/4"], "date", ["2024-01-13", "2024-03-04", "2024-03-04"]),
        (["03.04.2024", "2024.04.03"], "date", ["2024-04-03"] * 2),
        (["3 Apr 2024", "03-APR-24", "April 3, 2024"], "date", ["2024-04-03"] * 3),
        (
            ["2024-01-31", "2024-01-31T08:26:00.5"],
            TIMESTAMP,
            ["2024-01-31 00:00:00", "2024-01-31 08:26:00.5"],
        ),
        (["1/31/2024 8:26 PM", "31 Jan 2024, 20:26"], TIMESTAMP, ["2024-01-31 20:26:00"] * 2),
        (["2024-01-31T09:00+01:00", "2024-01-31 08:00"], ZONED, ["2024-01-31 08:00:00+00"] * 2),
    ],
)
def test_values_get_the_narrowest_type(sales, values, type, stored):
    sales.load(file(*values))
    assert sales.column("v") == (type, stored)


@pytest.mark.parametrize(
    ("value", "flag", "options", "stored"),
    [
        ("03/04/2024", "--date-order", {"date_order": DateOrder.DMY}, "2024-04-03"),
        ("03/04/2024", "--date-order", {"date_order": DateOrder.MDY}, "2024-03-04"),
        ("03/04/2024", "--type v=text", {"types": {"V": "text"}}, "03/04/2024"),
        ("12/1/10 8:26", "--date-order", {"date_order": DateOrder.MDY}, "2010-12-01 08:26:00"),
        ("24/01/31", "ymd", {"date_order": DateOrder.YMD}, "2024-01-31"),
        ("1,234", "--decimal", {"decimal": ","}, "1.234"),
        ("1,234", "--decimal", {"decimal": "."}, "1234"),
        ("1.234", "--decimal", {"decimal": ","}, "1234"),
    ],
)
def test_an_ambiguous_value_is_never_guessed(sales, value, flag, options, stored):
    with pytest.raises(PgsluiceError, match=f"line 3 has '{value}' in v.*{flag}"):
        sales.load(file("", value))
    sales.load(file("", value), **options)
    assert sales.column("v")[1] == [None, stored]


def test_a_point_is_a_point_in_a_file_with_commas(sales):
    sales.load(file("1.234", separator=","))
    assert sales.column("v") == ("numeric", ["1.234"])


def test_other_columns_and_files_settle_a_doubt(sales):
    sales.load("day;qty;price\n03/04/2024;1.000;2,5\n", "day;qty;price\n13/04/2024;1;1,250\n")
    assert sales.rows() == [("2024-04-03", "1000", "2.5"), ("2024-04-13", "1", "1.250")]


def test_dates_in_both_orders_are_refused(sales):
    with pytest.raises(PgsluiceError, match=r"line 2 has '13/01/2024' .* line 3 has '01/13/2024'"):
        sales.load(file("13/01/2024", "01/13/2024"))


def test_the_databases_complaint_names_the_line_in_the_file(sales):
    lines = "".join(f'{number},"two\nlines",2024-02-28\n' for number in range(40_000))
    with pytest.raises(PgsluiceError, match=r'line 80003, column day: .*"2024-02-30"'):
        sales.load(f"id,note,day\n\n{lines}0,,2024-02-30\n", types={"day": "date"})


@pytest.mark.parametrize("together", [True, False], ids=["one call", "a call each"])
@pytest.mark.parametrize(
    ("day", "bad"),
    [
        *(
            ("2024-02-29", bad)
            for bad in ("0224-02-29", "20244-02-29", "24-02-29", "2023-02-29", "soon", "7")
        ),
        *(("29/02/2024", bad) for bad in ("29/02/0224", "31/04/2024", "00/00/0000")),
    ],
)
def test_a_bad_date_among_dates_is_kept_beside_them(sales, together, day, bad):
    files = [file(*[day] * 20), file(bad, day), file(day)]
    notes = "".join(sales.load(*call) for call in ([files] if together else [[each] for each in files]))
    assert f"v has 1 value that can't be a date (line 2 has '{bad}')" in notes
    assert "has no column" not in notes
    assert sales.column("v") == ("date", ["2024-02-29"] * 20 + [None] + ["2024-02-29"] * 2)
    assert sales.column("v_as_written") == ("text", [None] * 20 + [bad, None, None])


@pytest.mark.parametrize(
    ("values", "note", "options", "stored"),
    [
        (
            ["1", "n/a"],
            "is text, as line 3 has 'n/a'",
            {"nulls": ["n/a"], "types": {"date": "integer"}},
            ["1", None],
        ),
        (["(1)", "2-", "007", "3.0"], "is text", {"types": {"date": "integer"}}, ["-1", "-2", "7", "3"]),
        (["$1,200.50", "-$3"], "is text", {"types": {"date": "numeric"}}, ["1200.50", "-3"]),
        (["1.200 €", "2,50\xa0€"], "is text", {"types": {"date": "numeric"}}, ["1200", "2.50"]),
        (["45322.25"], "count of days", {"types": {"date": "timestamp"}}, ["2024-01-31 06:00:00"]),
    ],
)
def test_a_surprising_type_is_explained_and_can_be_chosen(sales, values, note, options, stored):
    content = file(*values).replace("id;v", "id;date")
    assert note in sales.load(content)
    sales.load(content, replace=True, **options)
    assert sales.column("date")[1] == stored


@pytest.mark.parametrize("together", [True, False], ids=["one call", "a call each"])
@pytest.mark.parametrize(
    ("values", "type", "stored"),
    [
        (["1", "3000000000", "2.50"], "numeric", ["1", "3000000000", "2.50"]),
        (["536365", "2.50", "C536379", "007"], "text", ["536365", "2.50", "C536379", "007"]),
        (["", "1", ""], "integer", [None, "1", None]),
        (["2024-01-31", "2024-01-31 08:00"], TIMESTAMP, ["2024-01-31 00:00:00", "2024-01-31 08:00:00"]),
        (["2024-01-31 08:00", "2024-01-31 08:00Z"], ZONED, ["2024-01-31 08:00:00+00"] * 2),
        (["2024-01-31", "soon"], "text", ["2024-01-31", "soon"]),
    ],
)
def test_a_later_file_widens_a_column(sales, together, values, type, stored):
    sales.db.execute("SET TimeZone = 'Asia/Tokyo'; SET DateStyle = 'SQL, MDY'")
    files = [file(value) for value in values]
    for call in [files] if together else [[each] for each in files]:
        sales.load(*call, again=True)
    sales.db.execute("SET TimeZone = 'UTC'; SET DateStyle = ISO")
    assert sales.column("v") == (type, stored)


@pytest.mark.parametrize("mark", ".,")
def test_a_trailing_minus_is_read_under_either_decimal_mark(sales, mark):
    sales.load("item;count\ntea;3-\njam;2\n", decimal=mark, types={"count": "integer"})
    assert sales.column("count") == ("integer", ["-3", "2"])
