"""Each shape of file, through the commands. The usual answer is the same 60 baskets."""

import json
import re
from collections import Counter

import pytest

from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.guessing.doubt import Doubt
from tests.server.guessing.writers import as_csv, as_parquet, as_xlsx, zipped

BASKETS = [
    ["tea", "jam"],
    ["tea", "jam", "rye"],
    ["rye"],
    ["tea", "jam", "egg"],
    ["egg", "rye"],
    ["tea", "jam"],
]
BASKETS *= 10
ITEMS = ["egg", "jam", "rye", "tea"]
USUAL = (60, {"tea": 40, "jam": 40, "rye": 30, "egg": 20})
ORDERS = [
    {"id": n, "line_items": [{"sku": item, "quantity": 1} for item in basket]}
    for n, basket in enumerate(BASKETS)
]


def each(write, header=None):
    """A line for each basket, from its number and its items."""
    return "".join(f"{line}\n" for line in [header, *map(write, range(60), BASKETS)] if line is not None)


def each_item(write, header=None):
    """A line for each item, from its basket's number, the item, and whether it is the basket's first."""
    return each(lambda n, basket: "\n".join(write(n, item, item == basket[0]) for item in basket), header)


def padded(basket, padding=""):
    return ",".join([*basket, padding, padding][:3])


def marks(basket, yes, no):
    return ",".join(yes if item in basket else no for item in ITEMS)


def numbers(basket):
    return " ".join(str(ITEMS.index(item) + 1) for item in basket)


def api_order(number, basket):
    lines = [{"id": 9000 + number * 9 + at, "title": item, "sku": item} for at, item in enumerate(basket)]
    return {"id": number, "tags": "web, vip", "tax_lines": [{"rate": 0.2}], "line_items": lines}


# By the file's name: its content, and the flags with which `load` reads it.
FILES = {
    "zeros.csv": (each(lambda n, b: marks(b, "1", "0"), "egg,jam,rye,tea"), "--one-hot"),
    "booleans.csv": (
        each(lambda n, b: f"{n},{marks(b, 'True', 'False')}", ",egg,jam,rye,tea"),
        "--one-hot --keep-column column_1",
    ),
    "amounts.csv": (each(lambda n, b: marks(b, f"{n % 4 + 1}.0", ""), "egg,jam,rye,tea"), "--one-hot"),
    "commas.csv": (
        each(lambda n, b: f'{n},"{", ".join(b)}"', "order,items"),
        "--list-column items --list-separator ,",
    ),
    "python.csv": (each(lambda n, b: f'{n},"{b}"', "order,items"), "--list-column items"),
    "postgres.csv": (each(lambda n, b: f'{n},"{{{",".join(b)}}}"', "order,items"), "--list-column items"),
    "spark.parquet": (as_parquet(["id", "items"], list(enumerate(BASKETS)))[1], "--list-column items"),
    "quoted.csv": (each(lambda n, b: f'"{",".join(b)}"'), "--format baskets"),
    "ragged.csv": (each(lambda n, b: ",".join(b)), "--format baskets"),
    "ragged.txt": (each(lambda n, b: ";".join(b)), "--format baskets --separator ';'"),
    "spaced.txt": (each(lambda n, b: " ".join(b)), "--format baskets"),
    "lists.txt": (each(lambda n, b: str(b)), "--format baskets"),
    "arrays.json": (json.dumps(BASKETS), "--format baskets"),
    "rows.xlsx": (as_xlsx(None, BASKETS)[1], "--format baskets"),
    "padded.csv": (each(lambda n, b: padded(b, "NA")), "--format baskets --null NA"),
    "frame.csv": (each(lambda n, b: padded(b), "0,1,2"), "--format baskets --header 1"),
    "counted.csv": (
        each(lambda n, b: f"{len(b)},{padded(b)}", "Size,Item 1,Item 2,Item 3"),
        "--format baskets --header 1 --skip-column size",
    ),
    "keyed.csv": (
        each(lambda n, b: f"T{n},{','.join(b)}", "TID,Items"),
        "--format baskets --header 1 --keep-column tid",
    ),
    "flat.jsonl": (each_item(lambda n, item, _: json.dumps({"order": n, "item": item})), "--format records"),
    "nested.json": (json.dumps(ORDERS), "--format records --list-column line_items"),
    "wrapped.json": (
        json.dumps({"orders": ORDERS}),
        "--format records --unwrap orders --list-column line_items",
    ),
    "first_line.csv": (
        each_item(lambda n, item, first: f"{n if first else ''},{item}", "Receipt,Item"),
        "--fill-down receipt",
    ),
    "shop_export.csv": (
        each_item(
            lambda n, item, first: f"#{n},{f'2024-03-01 10:{n:02}:00 -0500' * first},{item}",
            "Name,Paid at,Lineitem name",
        ),
        "--fill-down name",
    ),
    "mac.zip": (zipped("a.csv", each_item(lambda n, item, _: f"{n},{item}", "order,item"))[1], ""),
    "named.dat": (
        each(
            lambda n, b: numbers(b),
            "@CONVERTED_FROM_TEXT" + "".join(f"\n@ITEM={n}={item}" for n, item in enumerate(ITEMS, 1)),
        ),
        "--format baskets",
    ),
    "dense.arff": (
        each(
            lambda n, b: marks(b, "t", "?"),
            "@relation shop\n" + "".join(f"@attribute {item} {{t}}\n" for item in ITEMS) + "@data",
        ),
        "--one-hot",
    ),
    "sparse.arff": (
        each(
            lambda n, b: "{" + ", ".join(f"{ITEMS.index(item)} 1" for item in sorted(b)) + "}",
            "% Sparse\n@RELATION s\n" + "".join(f"@ATTRIBUTE {item} {{0, 1}}\n" for item in ITEMS) + "@DATA",
        ),
        "--one-hot",
    ),
    "orange.basket": (each(lambda n, b: ", ".join(b)), "--format baskets --separator ,"),
    "numpy.csv": (each(lambda n, b: marks(b, "1.000e+00", "0.000e+00"), "egg,jam,rye,tea"), "--one-hot"),
    "mapping.json": (
        json.dumps({f"T{n}": basket for n, basket in enumerate(BASKETS)}),
        "--format records --unwrap '*' --list-column items",
    ),
    "amounts.json": (
        json.dumps([{"order": n, "items": dict.fromkeys(basket, 2)} for n, basket in enumerate(BASKETS)]),
        "--format records --one-hot --keep-column order",
    ),
    "shop_api.json": (
        json.dumps([api_order(n, basket) for n, basket in enumerate(BASKETS)]),
        "--format records --list-column line_items",
    ),
    "colons.txt": (
        each(lambda n, b: f"T{n}: {', '.join(b)}"),
        "--format csv --separator : --columns column_1,column_2 --list-column column_2 --list-separator ,",
    ),
    "pairs.txt": (
        each_item(lambda n, item, _: f"{n} {item}"),
        "--format csv --separator ' ' --columns column_1,column_2",
    ),
    "own_places.csv": (
        each(lambda n, b: ",".join(item * (item in b) for item in ITEMS), "egg,jam,rye,tea"),
        "--format baskets --header 1",
    ),
    "answers.csv": (
        each(lambda n, b: f"{n},{'AB'[n % 2]},{marks(b, 'Yes', 'No')}", "receipt,store,egg,jam,rye,tea"),
        "--one-hot --keep-column receipt --keep-column store",
    ),
    "series.txt": (each(lambda n, b: str(b), "Values"), "--format baskets"),
    "remarks.csv": (
        each(lambda n, b: f"{padded(b)},{'seen' * (n % 2)},{len(b)}", "Item 1,Item 2,Item 3,Remarks,Size"),
        "--format baskets --header 1 --skip-column size --keep-column remarks",
    ),
    "titled.csv": (
        each_item(lambda n, item, first: f"{n if first else ''},{item}", "Sales in May,\n,\nReceipt,Item"),
        "--fill-down receipt",
    ),
    "gaps.jsonl": (
        each_item(lambda n, item, _: json.dumps({"order": n, "item": item, "price": float("nan")})),
        "--format records",
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_mine_needs_no_flag_and_says_those_that_load_takes(desk, name):
    content, given = FILES[name]
    printed = desk.mine(path := desk.file(content, name))
    assert desk.counts() == USUAL
    assert f"as if given: {given} --kind".replace("  ", " ") in printed

    rows = desk.db.execute(f"TABLE {desk.name}").fetchall()
    desk.load(path, f"{given} --replace")
    assert desk.db.execute(f"TABLE {desk.name}").fetchall() == rows


@pytest.mark.parametrize(
    "name", ["booleans.csv", "keyed.csv", "wrapped.json", "shop_export.csv", "ragged.txt"]
)
def test_the_flags_that_it_says_choose_the_same(desk, name):
    path = desk.file(FILES[name][0], name)
    (said,) = re.findall("as if given: (.*)", desk.mine(path))
    desk.name += "_again"
    assert f"as if given: {said}\n" in desk.mine(path, given=said)
    assert desk.counts() == USUAL


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("padded.csv", "--format baskets --separator , --null NA"),
        ("frame.csv", "--format baskets --separator , --header 1"),
        ("counted.csv", "--format baskets --separator , --skip-column size"),
        ("keyed.csv", "--format baskets --separator , --skip-column tid"),
    ],
)
def test_load_obeys_its_flags_for_baskets(desk, name, given):
    desk.load(desk.file(FILES[name][0], name), given)
    found = desk.db.execute(f"SELECT array_agg(item) FROM {desk.name} GROUP BY basket").fetchall()
    assert Counter(frozenset(items) for (items,) in found) == Counter(map(frozenset, BASKETS))


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("zeros.csv", "give --one-hot in place of --format baskets"),
        ("first_line.csv", "it is a table of lines or lists"),
        ("python.csv", "it is a table of lines or lists"),
        ("commas.csv", "it is a table of lines or lists"),
        ("padded.csv", "add --null NA,"),
        ("frame.csv", "add --header 1,"),
        ("counted.csv", "add --header 1 --skip-column size,"),
        ("keyed.csv", "add --header 1 --keep-column tid,"),
    ],
)
def test_load_stops_at_cells_that_are_no_items(desk, name, advice):
    with pytest.raises(PgsluiceError, match=advice):
        desk.load(desk.file(FILES[name][0], name), "--format baskets --separator ,")


@pytest.mark.parametrize("name", ["zeros.csv", "python.csv", "first_line.csv", "flat.jsonl", "wrapped.json"])
def test_load_reads_a_file_as_it_is_and_tells_of_its_shape(desk, name):
    content, given = FILES[name]
    assert f"load it into another table with {given}\n" in desk.load(desk.file(content, name))


@pytest.mark.parametrize(
    ("name", "given", "flag"),
    [
        ("spark.parquet", "--separator ,", "--separator"),
        ("spark.parquet", "--header 1", "--header"),
        ("rows.xlsx", "--format baskets --encoding latin-1", "--encoding"),
        ("zeros.csv", "--sheet Sales", "--sheet"),
        ("zeros.csv", "--keep-column egg", "--keep-column"),
        ("commas.csv", "--list-separator ,", "--list-separator"),
        ("commas.csv", "--skip-column price", "--skip-column"),
        ("commas.csv", "--unwrap orders", "--unwrap"),
        ("nested.json", "--null NA", "--null"),
        ("named.dat", "--fill-down basket", "--fill-down"),
        ("named.dat", "--date-order dmy", "--date-order"),
        ("dense.arff", "--skip-line 2", "--skip-line"),
    ],
)
def test_a_flag_that_does_not_apply_is_an_error(desk, name, given, flag):
    with pytest.raises(UsageError, match=flag):
        desk.load(desk.file(FILES[name][0], name), given)


def test_load_only_remarks_on_first_cells_that_may_be_keys(desk):
    path = desk.file(each(lambda n, b: f"{n} {numbers(b)}"), "a.dat")
    assert (
        "if the first are keys or counts, load it into another table with --keep-column column_1"
        in desk.load(path)
    )
    assert desk.db.execute(f"SELECT count(*) FROM {desk.name}").fetchone() == (190,)


def test_rows_of_rising_numbers_are_baskets(desk):
    desk.mine(desk.file("".join(f"{1 + n % 2},{3 + n % 3},{6 + n % 23}\n" for n in range(60))))
    baskets, counts = desk.counts()
    assert (baskets, counts["1"], counts["3"]) == (60, 30, 20)


def test_lists_by_customer_are_one_basket_each(desk):
    desk.mine(desk.file(each(lambda n, b: f'{n // 2},"{", ".join(b)}"', "customer,items")))
    assert desk.counts() == (30, {"tea": 30, "jam": 30, "rye": 30, "egg": 20})


def test_a_filter_sees_the_fields_of_an_order_on_all_its_lines(desk):
    def line(n, item, first):
        return f"#{n},{'2024-03-01 10:00:00' * (first and 'rye' in BASKETS[n])},{item}"

    path = desk.file(each_item(line, "Name,Cancelled at,Lineitem name"))
    desk.mine(path, given="--filter 'cancelled_at IS NULL'")
    assert desk.counts() == (30, {"tea": 30, "jam": 30, "egg": 10})


def test_a_code_with_gaps_is_passed_over_and_its_gaps_are_told(desk):
    path = desk.file(
        each_item(lambda n, item, _: f"{n},{item},{f'S-{item}' * (item != 'jam')}", "order,item,sku")
    )
    desk.mine(path)
    assert desk.counts() == USUAL
    assert re.search("40 lines are ignored.* in sku", desk.mine(path, given="--item-column SKU"))


def test_a_survey_has_a_row_for_each_person(desk):
    desk.mine(desk.file("smokes,drinks,runs\n" + "yes,no,no\nno,yes,yes\nno,no,yes\nno,no,no\n" * 20))
    rows, counts = desk.counts()
    assert (rows, counts["smokes=yes"], counts["drinks=yes"], counts["runs=yes"]) == (80, 20, 20, 40)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("ship.tab", "deck,lived\nd,d\n,class\n"),
        ("ship.csv", "deck,lived\nd,d\n,class\n"),
        ("title.tab", "The ship\ndeck,lived\nd,d\n,class\n"),
        ("apart.tab", "The ship,\n\ndeck,lived\n\nd,d\n\n,class\n"),
        ("no_roles.tab", "The ship\ndeck,lived\nd,d\n,\n"),
    ],
)
def test_oranges_header_of_three_lines(desk, name, header):
    content = header + "first,yes\ncrew,no\ncrew,?\n" * 5
    desk.mine(desk.file(content.replace(",", "\t") if name.endswith(".tab") else content, name))
    assert desk.counts() == (15, {"deck=first": 5, "deck=crew": 10, "lived=yes": 5, "lived=no": 5})


@pytest.mark.parametrize(
    ("write", "where"),
    [
        (lambda n, b: ["NS"[n % 2], *b], "column_1"),
        (lambda n, b: [f"T{n}", "paid", *b], "column_2"),
        (lambda n, b: [*b, *[""] * (3 - len(b)), "paid"], "column_4"),
        (lambda n, b: ["NS"[n % 2], *b, *[""] * (3 - len(b)), "paid"], "column_1 and column_5"),
        (lambda n, b: [*b, "paid"], "the last cell"),
    ],
)
def test_a_column_that_is_foreign_to_headerless_baskets_is_named(desk, write, where):
    path = desk.file(each(lambda n, basket: ",".join(write(n, basket[:: 1 if n < 30 else -1]))))
    for given in ("", "--format baskets"):
        with pytest.raises(Doubt, match=f"{where}.* no items") as caught:
            desk.mine(path, given=given)
    without, everything, _ = re.findall("give ([^;]*)", str(caught.value))
    desk.mine(path, given=without)
    assert desk.counts() == USUAL
    desk.name += "_"
    desk.mine(path, given=everything)
    assert desk.counts()[1].items() > USUAL[1].items()


def issue(number, labels):
    """Most of the labels keep their place, as the status does."""
    return f"APP-{number},{('Open', 'Done')[number % 2]},{padded(labels)}"


@pytest.mark.parametrize("header", ["c1,c2,c3,c4,c5", None])
def test_a_status_is_named_though_few_items_change_their_place(desk, header):
    path = desk.file(each(issue, header))
    with pytest.raises(Doubt, match=r"the values in (c|column_)2, such as '\w+', are no items") as caught:
        desk.mine(path)
    desk.mine(path, given=re.findall("give ([^;]*)", str(caught.value))[0])
    assert desk.counts() == USUAL


@pytest.mark.parametrize(
    "header",
    ["Tag,Tag.1,Tag.2", "Tag,Tag.1,Tag.2,Team", "Label,Label.1,Label.2,Team", "Label,Label_2,Label_3"],
)
def test_a_repeated_heading_is_one_list_after_a_program_has_renamed_it(desk, header):
    team = ",red" * header.endswith("Team")
    desk.mine(desk.file(each(lambda n, labels: issue(n, labels) + team, f"Key,Status,{header}")))
    assert desk.counts() == USUAL


def test_columns_under_one_heading_are_a_list_in_any_order(desk):
    desk.mine(desk.file(each(lambda n, b: ",".join(issue(n, b).split(",")[::-1]), "Tag,Tag,Tag,Status,Key")))
    assert desk.counts() == USUAL


@pytest.mark.parametrize("title", ["# Exported today\n# By me", "Issues,,,,"])
def test_a_repeated_heading_under_a_title_is_no_basket(desk, title):
    path = desk.file(each(issue, f"{title}\nIssue key,Status,Labels,Labels,Labels"))
    with pytest.raises(PgsluiceError, match="--header N"):
        desk.mine(path)
    desk.mine(path, given=f"--header {len(title.splitlines()) + 1}")
    assert desk.counts() == USUAL


def test_a_row_of_units_is_no_basket_of_numbers(desk):
    path = desk.file(each(lambda n, b: padded(numbers(b).split()), "Item 1,Item 2,Item 3\n-,-,-"))
    with pytest.raises(PgsluiceError, match="--skip-line 2"):
        desk.mine(path)
    desk.mine(path, given="--skip-line 2")
    assert desk.counts() == (60, {str(ITEMS.index(item) + 1): count for item, count in USUAL[1].items()})


@pytest.mark.parametrize("name", ["units.csv", "units.parquet"])
@pytest.mark.parametrize("units", [["years", "cm", ""], ["", "cm", ""]])
def test_a_row_of_units_is_no_case(desk, name, units):
    header, rows = ["age", "height", "town"], [[f"{20 + n % 3}", f"{170 + n % 4}", "Ely"] for n in range(60)]
    write, line = (as_csv, 2) if name.endswith(".csv") else (as_parquet, 1)
    path = desk.file(write(header, [units, *rows])[1], name)
    with pytest.raises(PgsluiceError, match=f"over a column of numbers.*--skip-line {line}"):
        desk.mine(path)
    desk.mine(path, given=f"--skip-line {line}")
    assert desk.job("baskets") == 60


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dat", "1 2:9:4 5\n1 3:7:4 3\n", "SPMF's utility format"),
        ("a.txt", "1 -1 2 3 -1 -2\n2 -1 -2\n", "SPMF's sequence format"),
        ("a.basket", "tea=2, jam\ntea, jam=3\n", "Orange's basket format"),
        ("a.arff", "@relation r\n@attribute a {t}\n@data\nu\n", "can't be read as ARFF"),
        ("a.csv", FILES["zeros.csv"][0] + "0,1,#N/A!,1\n", "line 62 has '#n/a!' in rye"),
        ("a.txt", FILES["lists.txt"][0] + "60 baskets\n", "line 61 has '60 baskets'.*--skip-line 61"),
        ("a.json", '{"order": {"0": 1, "1": 1}, "item": {"0": "tea", "1": "jam"}}', "it is one JSON object"),
        ("a.csv", "order,item\n", "it has no rows"),
        ("a.csv", "1.5,tea,2024-01-31\n", "can't find the header"),
        ("a.csv", "", "it is empty"),
    ],
)
def test_what_is_not_read_is_refused_by_name(desk, name, content, message):
    with pytest.raises(PgsluiceError, match=message):
        desk.mine(desk.file(content, name))


@pytest.mark.parametrize(
    ("content", "readings"),
    [
        (
            each_item(
                lambda n, item, _: f"{n},{item},{'xyz'[(n + len(item) + ord(item[0])) % 3]}",
                "order,product,drug",
            ),
            ["--item-column product", "--item-column drug"],
        ),
        (
            each(lambda n, b: f"{n},{'|'.join(b)},{'|'.join(BASKETS[n - 1])}", "id,bought,viewed"),
            ["--list-column bought", "--list-column viewed"],
        ),
        (
            each_item(lambda n, item, _: f"{n % 10},2024-01-{n // 10 + 13},{item}", "receipt,day,item"),
            ["--basket-column receipt", "--basket-column 'receipt, day'"],
        ),
        (
            each_item(lambda n, item, _: f"{n % 20},{'ABC'[n // 20]},{item}", "receipt,store,item"),
            ["--basket-column receipt", "--basket-column 'receipt, store'"],
        ),
        (
            each(lambda n, b: f"{30 + n % 25},{n % 2},{n % 4},{n % 3 / 2}", "age,sex,pain,drop"),
            ["--one-hot", "--number-rows"],
        ),
        (
            each_item(lambda n, item, _: f"C{n // 2},{item}{n % 5},{'fm'[n % 2]}", "land,job,sex"),
            ["--basket-column land --item-column job", "--attribute-column '*'"],
        ),
    ],
)
def test_a_doubt_names_both_readings_and_each_then_works(desk, content, readings):
    path = desk.file(content)
    with pytest.raises(Doubt) as caught:
        desk.mine(path)
    assert re.findall("give ([^;]*)", str(caught.value)) == readings
    for given in readings:
        desk.name += "_"
        assert given in desk.mine(path, given=given)
