"""One small table, saved in the ways that people and programs save it."""

import codecs
import csv
import gzip
import io
from datetime import date, datetime, time
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.loading.options import Format

HEADER = "OrderNo,Product,Qty,Price,Day\n"
BODY = '1,"Crème, fraîche",2,2.55,2024-01-31\n1,0042,-1,1200.5,2024-01-31\n2,tea €,3,0.5,2024-02-01\n'
CLEAN = HEADER + BODY
TYPES = {"order_no": "integer", "product": "text", "qty": "integer", "price": "numeric", "day": "date"}
ROWS = [
    ("1", "Crème, fraîche", "2", "2.55", "2024-01-31"),
    ("1", "0042", "-1", "1200.5", "2024-01-31"),
    ("2", "tea €", "3", "0.5", "2024-02-01"),
]
GERMAN = (
    "Order No;Product;Qty;Price;Day\n1;Crème, fraîche;2;2,55;31.01.2024\n"
    "1;0042;-1;1.200,5;31.01.2024\n2;tea €;3;0,5;01.02.2024\n"
)


def saved(**dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def parquet(**columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content)
    return content.getvalue()


SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "old Mac": saved(lineterminator="\r"),
    "German": GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": saved(delimiter="\t").encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "title": "Sales, by line\n\n" + CLEAN,
    "padded title": "Sales,,,,\nExported,2024-02-02,,,\n,,,,\n" + CLEAN,
    "group names": "Order,,Amounts,,\n" + CLEAN,
    "empty rows": HEADER + "\n  \n" + BODY + ",,,,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "spaces after separators": CLEAN.replace(", ", ",").replace(",", ", "),
    "spaces but before quotes": CLEAN.replace(", ", ",").replace(",", ", ").replace(' "', '"'),
    "header repeated": CLEAN.replace("2,tea", HEADER + "2,tea"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_file_gives_the_clean_files_table(sales, content):
    sales.load(content)
    assert (sales.types(), sales.rows()) == (TYPES, ROWS)


DOUBTFUL = {
    "Windows-1252": (CLEAN.encode("cp1252"), "line 2 .*0xe8.*--encoding", {"encoding": "windows-1252"}),
    "unmarked UTF-16": (CLEAN.encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}),
    "no header": (BODY, "line 1 has '1'.*--columns", {"columns": list(TYPES)}),
    "units": (HEADER + ",,each,EUR,\n" + BODY, "line 2 has 'each'.*--skip-line 2", {"skip_lines": [2]}),
    "two headers": ("a,b,c,d,e\n" + CLEAN, "line 2 has 'OrderNo'.*--header 2", {"header": 2}),
    "totals": (CLEAN + "Total,,4,1203.55,\n", "line 5 .*'Total'.*--skip-line 5", {"skip_lines": [5]}),
    "footer": (CLEAN + "3 rows\n", "line 5 has 1 of 5 fields.*--skip-line 5", {"skip_lines": [5]}),
}


@pytest.mark.parametrize(("content", "message", "flags"), DOUBTFUL.values(), ids=DOUBTFUL)
def test_a_doubt_names_its_line_and_the_flag_that_settles_it(sales, content, message, flags):
    with pytest.raises(PgsluiceError, match=f"1sales.csv: .*{message}"):
        sales.load(content)
    assert sales.types() == {}
    sales.load(content, **flags)
    assert (sales.types(), sales.rows()) == (TYPES, ROWS)


@pytest.mark.parametrize(
    "content",
    [
        "milk,bread\nmilk,bread,eggs\neggs,tea,jam\n",
        "milk,bread,eggs\ntea\njam,salt\n",
        "milk\nbread,eggs\ntea,jam\n",
        "milk,bread,eggs\nbread,,\ntea,milk,\n",
        "milk,bread\nmilk,tea\n",
        "1,2,3\n4,5\n",
    ],
)
def test_baskets_are_not_taken_for_a_table(sales, content):
    with pytest.raises(PgsluiceError, match=r"--format baskets --separator ,$"):
        sales.load(content)
    sales.load(content, format=Format.BASKETS, separator=",")
    lines = enumerate(content.splitlines(), 1)
    assert sales.rows() == [(str(number), item) for number, line in lines for item in line.split(",") if item]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("item\nmilk\nitem\n", [("milk",), ("item",)]),
        ("order,item\nA,milk\n\nB,tea\n", [("A", "milk"), ("B", "tea")]),
        ("Sales\n\norder,item\nA,milk\n", [("A", "milk")]),
        ("order,item\nC1,POST\n2,7\n3,8\n", [("C1", "POST"), ("2", "7"), ("3", "8")]),
        ("order,tags\n1,a;b;c\n2,d;e;f\n", [("1", "a;b;c"), ("2", "d;e;f")]),
        (",item\n0,milk\n1,tea\n", [("0", "milk"), ("1", "tea")]),
        ('id,item\n1,5" nail\n2, tea \n', [("1", '5" nail'), ("2", " tea ")]),
    ],
)
def test_plain_files_raise_no_false_alarm(sales, content, rows):
    sales.load(content)
    assert sales.rows() == rows


def test_a_stray_quote_swallows_no_lines(sales):
    content = 'id,item\n1,tea\n2,"Best mug\n3,jam\n'
    with pytest.raises(PgsluiceError, match=r"line 3 has a quote.*--no-quotes"):
        sales.load(content)
    sales.load(content, no_quotes=True)
    assert sales.rows() == [("1", "tea"), ("2", '"Best mug'), ("3", "jam")]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(st.sampled_from('\\N.\t\r\n",; é😀%x'), min_size=1), min_size=1, max_size=6))
def test_any_text_arrives_untouched(sales, values):
    rows = [("0", "plain"), *((str(number), value) for number, value in enumerate(values, 1))]
    text = io.StringIO()
    csv.writer(text).writerows([("id", "item"), *rows])
    sales.load(text.getvalue(), replace=True)
    assert sorted(sales.rows()) == rows


def test_any_heading_makes_a_column(sales):
    sales.load(f'select,"a""; DROP %s {{0}}",Größe,,select,{"é" * 40},xmin\n1,2,3,4,5,6,7\n')
    assert list(sales.types()) == [
        "select",
        "a_drop_s_0",
        "größe",
        "column_4",
        "select_2",
        "é" * 31,
        "xmin_2",
    ]


def test_a_workbook_gives_the_clean_files_table(sales):
    rows = [
        [None, "Sales"],
        [],
        [None, *HEADER.strip().split(",")],
        [None, 1, "Crème, fraîche", 2.0, 2.55, date(2024, 1, 31)],
        [None, None, "0042", -1, 1200.5, date(2024, 1, 31)],
        [None, 2, "tea €", 3, 0.5, date(2024, 2, 1)],
    ]
    book = workbook(merged=["B1:F1", "B4:B5"], notes=[["Read me"], ["first"]], lines=rows)
    assert "took row 3 for the header" in sales.load(book, name=".xlsx", format=Format.CSV)
    assert (sales.types(), sales.rows()) == (TYPES, ROWS)


def test_numbers_typed_as_text_in_a_workbook_are_read_apart_from_its_true_numbers(sales):
    sales.load(workbook(lines=[["price", "weight"], ["2,5", 1.234]]), name=".xlsx")
    book = workbook(lines=[["price", "weight"], ["1,234", 0.5], [1.234, 1]])
    with pytest.raises(PgsluiceError, match=r"row 2 has '1,234'.*--decimal"):
        sales.load(book, name=".xlsx")
    sales.load(book, name=".xlsx", decimal=",")
    assert "skipped" in sales.load(book, name=".xlsx", sheet="lines")
    assert sales.rows() == [("2.5", "1.234"), ("1.234", "0.5"), ("1.234", "1")]


def test_each_sheet_is_chosen_and_remembered_by_itself(sales):
    header = ["price", "at", "hour"]
    book = workbook(
        May=[header, [1.234, datetime(2024, 5, 1, 8, 30), time(8, 30)]],
        June=[header, ["#N/A", datetime(2024, 6, 1), time(9)]],
    )
    with pytest.raises(PgsluiceError, match=r"--sheet: .*'May', 'June'"):
        sales.load(book, name=".xlsx")
    for sheet in ("May", "June", "May"):
        sales.load(book, name=".xlsx", sheet=sheet, nulls=["#N/A"])
    assert sales.rows() == [
        ("1.234", "2024-05-01 08:30:00", "08:30:00"),
        (None, "2024-06-01 00:00:00", "09:00:00"),
    ]


def test_parquet_keeps_its_values(sales):
    columns = {
        "Sku": (pa.array(["42"]).dictionary_encode(), "text", "42"),
        "Big": ([2**62], "numeric", str(2**62)),
        "Price": ([1.234], "numeric", "1.234"),
        "Tiny": ([1e-7], "numeric", "0.0000001"),
        "Exact": ([Decimal("2.50")], "numeric", "2.50"),
        "Paid": ([True], "boolean", "true"),
        "Day": (["2024-01-31"], "date", "2024-01-31"),
        "At": (pa.array([0], pa.timestamp("ns")), "timestamp without time zone", "1970-01-01 00:00:00"),
        "Zoned": (
            pa.array([0], pa.timestamp("us", "+09:00")),
            "timestamp with time zone",
            "1970-01-01 00:00:00+00",
        ),
        "Tags": ([["é", None]], "text[]", "{é,NULL}"),
        "Box": ([{"size": 2, "at": [1.5]}], "jsonb", '{"at": [1.5], "size": 2}'),
        "Raw": ([b"\xff\x00"], "text", "\\xff00"),
    }
    sales.load(parquet(**{name: column[0] for name, column in columns.items()}), name=".parquet")
    assert sales.types() == {name.lower(): column[1] for name, column in columns.items()}
    assert sales.rows() == [tuple(column[2] for column in columns.values())]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (".csv", "", "it is empty"),
        (".dat", "\n", "it is empty"),
        (".json", "", "it is empty"),
        (".xlsx", "", "it is empty"),
        (".csv", "a,b\n1,x\0\n", "line 2 has a NUL"),
        (".csv.gz", gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (".xlsx", CLEAN, "can't be read as a workbook"),
        (".xlsx", workbook(), "it is empty"),
        (".parquet", CLEAN, "can't be read as Parquet"),
        (".parquet", parquet(item=["a", "b\0"]), "row 2: invalid byte"),
        (".dat", "milk,tea\n", "--separator ','"),
        (".amr", "(a / go)\n\n(b / stay\n", "line 3"),
        (".json", '{"a": 1}\n{"a": "\\u0000"}\n', "graph 2"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_an_unreadable_file_is_one_message(sales, name, content, message):
    with pytest.raises(PgsluiceError, match=f"1{name}: .*{message}"):
        sales.load(content, name=name)
    assert sales.types() == {}


def test_a_workbooks_point_is_in_doubt_beside_text_with_commas(sales):
    content = workbook(lines=[["qty", "price", "weight"], ["1.200", "1.785,55", 1.234], [2, "3,50", 1.5]])
    with pytest.raises(PgsluiceError, match=r"row 2 has '1\.200' in qty.*--decimal"):
        sales.load(content, name=".xlsx")
    sales.load(content, name=".xlsx", decimal=",")
    assert sales.rows() == [("1200", "1785.55", "1.234"), ("2", "3.50", "1.5")]


@pytest.mark.parametrize("separator", ",;\t")
def test_oranges_baskets_have_any_separator(sales, separator):
    sales.load(f"rye bread{separator}jam\ngreen tea\n", name=".basket")
    assert sales.rows() == [("1", "rye bread"), ("1", "jam"), ("2", "green tea")]


def test_an_unknown_suffix_asks_for_the_format(sales):
    with pytest.raises(UsageError, match="--format"):
        sales.load(CLEAN, name=".txt")


def test_baskets_go_on_from_the_last(sales):
    sales.load("01 2\r\n\r\n 3\t4 4 \r\n", "5", name=".dat")
    sales.load(gzip.compress(b'"a;b"; c\n'), name=".dat.gz", separator=";")
    assert sales.types() == {"basket": "bigint", "item": "text"}
    assert [" ".join(row) for row in sales.rows()] == [
        "1 01",
        "1 2",
        "2 3",
        "2 4",
        "2 4",
        "3 5",
        "4 a;b",
        "4 c",
    ]


CONLLU = "# text = Go\n1\tGo\tgo\tVERB\t_\t_\t0\troot\t_\t_"


@pytest.mark.parametrize(
    ("name", "content", "type", "row"),
    [
        (".amr", "# ::snt Go\r\n(g / go-02)\r\n", "text", ("# ::snt Go\n(g / go-02)", "Go")),
        (".conllu", CONLLU + "\n\n", "text", (CONLLU, "Go")),
        (".amr", "# ::snt\xa0Go\n(g / go-02)", "text", ("# ::snt\xa0Go\n(g / go-02)", "Go")),
        (".cgif", "(attr [Cat] [Black])\n", "text", ("(attr [Cat] [Black])",)),
        (".json", '[{"title": "Amélie"}]'.encode("utf-16"), "jsonb", ('{"title": "Amélie"}',)),
        (".jsonl", '{"a": "x\\ty"}\n', "jsonb", ('{"a": "x\\ty"}',)),
    ],
)
def test_graphs_are_numbered_and_kept_as_written(sales, name, content, type, row):
    sales.load(content, content, name=name, again=True)
    assert sales.column("graph")[0] == type
    assert sales.rows() == [("1", *row), ("2", *row)]
