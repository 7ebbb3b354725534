"""Exports whose headers are in another language, or say nothing, or whose values are damaged."""

import os
import random
import re
import subprocess
import sys
from collections import Counter
from itertools import combinations

import pandas as pd
import pytest

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import proposal
from pgsluice.guessing.doubt import Doubt
from pgsluice.loading.options import Options
from pgsluice_miners.api.guesses import guess_columns
from tests.server.guessing.test_layouts_in_use import LINES, roles, table
from tests.server.guessing.test_shapes import USUAL, each, each_item
from tests.support import environment


def numbered(content):
    """With c1, c2 and so on for its headings."""
    header, _, body = content.partition("\n")
    mark = max("\t;,", key=header.count)
    return mark.join(f"c{n}" for n in range(1, header.count(mark) + 2)) + "\n" + body


FOREIGN = {
    "Turkish": (
        "Fiş={order}; Tarih={at:%d.%m.%Y}; Müşteri={person}; Şube={town}; Kodu={code}; Ürün={good}; "
        "Adet={quantity}; Fiyat={price}; Tutar={total}",
        roles("fiş", "kodu", "ürün", "adet", "tarih", "tutar", "müşteri"),
    ),
    "Chinese, with no key": (
        "会员={person}; 日期={at:%Y%m%d}; 商品={good}; 数量={quantity}; 单价={price}",
        {
            "types": {"日期": "date"},
            **roles("会员, 日期", "商品", None, "数量", "日期", "数量, 单价", "会员"),
        },
    ),
    "Polish, with places and ages": (
        "Lp={row}; Paragon={hash}; Poz={place}; Indeks={code}; Nazwa={good}; Dział={aisle}; Ile={quantity}; "
        "Cena={price}; Wiek={age}; Czas={second}",
        {"types": {"czas": "timestamptz"}, **roles("paragon", "indeks", "nazwa", "ile", "czas", "ile, cena")},
    ),
    "Dutch, with only the moment": (
        "Dag={at:%Y-%m-%d}; Tijd={at:%H:%M}; Wat={good}; Soort={kind}",
        roles("dag, tijd", "wat", time="dag, tijd"),
    ),
    "Indonesian, with whole prices": (
        "Nota={order}; Barang={good}; Harga={code}00; Jml={quantity}",
        roles("nota", "barang", quantity="jml"),
    ),
    "Swedish, with prices as text": (
        "Kvitto={order}; Vara={good}; Pris={price} €",
        roles("kvitto", "vara"),
    ),
    "an item that is a place": ("Doc={order}; Item={place}0; Material={code}", roles("doc", "material")),
    "an order that is a place": (
        "Kvitto=B{order}; Product={good}; Order={place}",
        roles("kvitto", "product"),
    ),
}


@pytest.mark.parametrize("case", FOREIGN)
def test_the_values_give_the_roles(desk, case):
    columns, expected = FOREIGN[case]
    assert desk.propose(desk.file(table(columns))).chosen == expected


@pytest.mark.parametrize("order", [sorted, lambda rows: random.Random(0).sample(rows, len(rows))])
def test_lines_in_another_order(desk, order):
    rows = table("={good}; ={kind}; ={order}; ={at}; ={quantity}; ={total}").splitlines(keepends=True)
    path = desk.file("".join(["товар,группа,чек,дата,число,сумма\n", *order(rows)]))
    assert desk.propose(path).chosen == roles("чек", "товар", None, "число", "дата", "сумма")


@pytest.mark.parametrize("case", sorted(LINES.keys() - {"ratings", "reviews in the lines"}))
def test_headings_that_say_nothing_give_the_same_baskets(desk, case):
    def baskets(content):
        chosen = desk.propose(desk.file(content)).chosen
        key, item = (re.sub(r"[^, ]+", r'"\g<0>"', chosen[f"{role}_column"]) for role in ("basket", "item"))
        query = f"SELECT array_agg({item}::text ORDER BY {item}) FROM {desk.name} GROUP BY {key}"
        return sorted(desk.db.execute(query))

    content = LINES[case][0]
    assert baskets(numbered("x,x\n" * case.startswith("no header") + content)) == baskets(content)


def test_the_library_guesses_as_the_command_does(desk):
    path = desk.file(table("a={order}; b={at}; c={good}; d={quantity}; e={price}; f={total}"))
    chosen = desk.propose(path).chosen
    assert chosen == roles("a", "c", None, "d", "b", "f")
    assert guess_columns(pd.read_csv(path, parse_dates=["b"])) | {"kind": "up_to_date"} == chosen


@pytest.mark.parametrize(
    ("write", "first"),
    [
        (lambda day: 1_709_251_200 + day * 86_400, "2024-03-01"),
        (lambda day: (1_709_251_200 + day * 86_400) * 1000, "2024-03-01"),
        (lambda day: 45_352 + day, "2024-03-01"),
        (lambda day: 45_352.25 + day, "2024-03-01 06:00"),
        (lambda day: 20_240_301 + day, "2024-03-01"),
        (lambda day: f"03/{day + 1:02}/24", "2024-03-01"),
        (lambda day: f"{day + 1:02}.03.24 09:30", "2024-03-01 09:30"),
    ],
    ids=["seconds", "milliseconds", "days", "parts of days", "date key", "mdy", "dmy"],
)
def test_times_in_other_forms(desk, write, first):
    lines = each_item(lambda n, item, _: f"{n},{item},{write(n // 2)}", "order,item,time")
    assert desk.propose(desk.file(lines)).chosen["time_column"] == "time"
    desk.db.execute("SET TimeZone = 'UTC'")
    query = f"SELECT min(time) = %s::timestamp, count(DISTINCT time) FROM {desk.name}"
    assert desk.db.execute(query, [first]).fetchone() == (True, 30)


@pytest.mark.parametrize("first", [40_000, 1_500_000_000])
def test_postcodes_and_telephone_numbers_are_no_times(desk, first):
    lines = each_item(lambda n, item, _: f"{n},{item},{first + n * 7 % 23 * first // 200}", "a,b,c")
    assert desk.propose(desk.file(lines)).chosen == roles("a", "b")


def test_a_rounded_key_is_never_used(desk):
    def export(more):
        return desk.file(
            each_item(
                lambda n, item, _: f"5.76{n // 9}E+17,{item}{more(n)}", f"order,item{more(None) and ',at'}"
            )
        )

    with pytest.raises(PgsluiceError, match="a spreadsheet has rounded order"):
        desk.propose(export(lambda n: ""))
    found = desk.propose(export(lambda n: f",2024-03-01 10:{n or 0:02}"))
    assert found.chosen["basket_column"] == "at" and "has rounded order" in found.notes[0]


@pytest.mark.parametrize("write", ["1\u00a0{:03}".format, "1 {:03}".format, "1.{:03}".format])
def test_keys_with_their_thousands_set_apart(desk, write):
    desk.mine(
        desk.file(each_item(lambda n, item, _: f"{write(n + 1)};{item};{len(item) + n % 2},5", "a;b;c"))
    )
    assert desk.counts() == USUAL


def test_lines_without_their_items_are_no_cases(desk):
    path = desk.file(each_item(lambda n, item, _: f"{n},,{n % 3 + ord(item[0])}.5,{n % 2}x", "a,b,c,d"))
    with pytest.raises(PgsluiceError, match="lines that share a, but b has no values"):
        desk.propose(path)
    assert desk.propose(path, {"attribute_column": "*"}).chosen["number_rows"]


@pytest.mark.parametrize("form", ["{n}× {item}", "{n} x {item}", "{item} x{n}", "{item} ({n})"])
def test_a_list_with_quantities(desk, form):
    lists = each(lambda n, b: f"{n},{'|'.join(form.format(n=n % 7 + 1, item=item) for item in b)}", "a,b")
    assert "--list-quantities" in desk.mine(desk.file(lists))
    assert (desk.counts(), desk.job("quantity_column")) == (USUAL, "quantity")


def test_columns_under_one_heading_are_one_list(desk):
    desk.mine(desk.file(each(lambda n, b: f"K-{n},{'AB'[n % 2]},{','.join([*b, '', ''][:3])}", "k,s,t,t,t")))
    assert desk.counts() == USUAL


def test_a_line_below_another_is_not_counted_again(desk):
    def write(n, item, _):
        own = 1000 + n * 30 + ord(item[0]) - 96
        return f"{own},{n},,{item},2" + f"\n{own + 5000},{n},{own},{item},2" * (item == "tea")

    assert "--filter 'c IS NULL'" in desk.mine(desk.file(each_item(write, "a,b,c,d,qty")))
    assert desk.counts() == USUAL


def test_a_status_is_known_by_its_values(desk):
    desk.mine(desk.file(each_item(lambda n, item, _: f"{n},{item},Pago", "a,b,c") + "60,oats,Cancelado\n"))
    assert desk.counts() == USUAL


def test_guests_are_no_customer(desk):
    lines = each_item(lambda n, item, _: f"{n},{item},{n if n % 3 == 0 else 'Guest'}", "order,item,customer")
    assert "customer_column" not in desk.propose(desk.file(lines)).chosen


@pytest.mark.parametrize(
    ("text", "language", "advice"),
    [
        ("Das Paket kam {} Tage zu spät und war schon offen", "en", ["de"]),
        ("Das Paket kam {} Tage zu spät und war schon offen", "de", []),
        ("The parcel came {} days late, and was open.", "en", []),
    ],
)
def test_text_in_another_language(desk, text, language, advice):
    path = desk.file(each(lambda n, _: f"{n % 5};{text.format(n)}", "a;b"))
    notes = desk.propose(path, {"language": language}).notes
    assert re.findall(r"give --language (\w+)", " ".join(notes)) == advice


def test_a_workbook_only_in_name(desk):
    desk.mine(
        desk.file(each_item(lambda n, item, _: f"{n}\t{item}", "order\titem").encode("utf-16"), "a.xls")
    )
    assert desk.counts() == USUAL
    with pytest.raises(PgsluiceError, match="an HTML or XML page"):
        desk.mine(desk.file("\n<html><table></table></html>", "b.xls"))


def test_at_a_terminal_a_doubt_is_a_question(desk):
    path = desk.file(each_item(lambda n, item, _: f"{n % 20},{'ABC'[n // 20]},{item}", "receipt,store,item"))
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "w") as typed, os.fdopen(terminal) as stdin:
        print("3\n2", file=typed, flush=True)
        words = [sys.executable, "-m", "pgsluice", "mine", path, "--name", desk.name]
        done = subprocess.run(words, stdin=stdin, env=environment(desk.url), capture_output=True, text=True)
    assert "2. receipt is used again for other baskets (--basket-column 'receipt, store')" in done.stderr
    assert desk.counts() == USUAL


# The made-up inputs with known answers. Each has 60 baskets of 10 items, and its top pair in 30 of them.
KNOWN = {
    "ratings_no_header.data": {"time"},
    "ratings_typed_header.inter": {"time"},
    "ratings_unix_time.csv": {"time"},
    "date_serial.csv": {"time", "quantity"},
    "date_key_star_schema.csv": {"quantity", "value"},
    "two_digit_year.csv": {"time"},
    "two_digit_year_dashes.csv": {"time"},
    "portuguese_headers.csv": {"time", "quantity", "value"},
    "indonesian_headers.csv": {"label", "quantity"},
    "erp_first_line_only.csv": {"time", "quantity"},
    "listing_renamed.csv": {"label"},
    "ids_with_thousands_space.csv": {"quantity"},
    "order_id_scientific.csv": {"time"},
    "barcode_scientific.csv": {"quantity"},
    "list_with_quantity_prefix.csv": {"time", "quantity"},
    "parent_and_child_lines.csv": {"time", "quantity"},
    "voided_status.csv": {"quantity", "value"},
    "overlap/*": {"time"},
    "three_tables/*": {"label", "time"},
    "sheet_per_period.xlsx": {"label", "quantity"},
    "lines_after_big_table.json.gz": {"quantity"},
    "repeated_label_columns.csv": set(),
    "tab_text.xls": set(),
}
# These have no header to replace, or only it says what the columns are.
AS_THEY_ARE = ("ratings_no_header", "sheet_per_period", "lines_after_big_table", "repeated_label_columns")


@pytest.mark.parametrize(
    ("name", "is_numbered"),
    [(name, each) for name in KNOWN for each in (False, True) if not (each and name.startswith(AS_THEY_ARE))],
)
def test_the_known_answers(desk, shared, name, is_numbered):
    paths = sorted(shared.glob(f"inputs/{name}"))
    if is_numbered:
        paths = [desk.file(numbered(path.read_text()), path.name) for path in paths]
    chosen = proposal.for_files(desk.db, paths, Options(), {}, desk.name).chosen
    assert {f"{role}_column" for role in KNOWN[name]} <= chosen.keys()
    key, item = (re.sub(r"[^, ]+", r'"\g<0>"', chosen[f"{role}_column"]) for role in ("basket", "item"))
    query = f"SELECT array_agg({item} ORDER BY {item}) FROM {desk.name} WHERE {chosen.get('filter', True)}"
    baskets = [items for (items,) in desk.db.execute(f"{query} GROUP BY {key}")]
    pairs = Counter(pair for items in baskets for pair in combinations(items, 2))
    assert (len(baskets), len(set().union(*baskets)), max(pairs.values())) == (60, 10, 30)


@pytest.mark.parametrize(
    ("name", "message"), [("product_column_empty.csv", "product has no values"), ("html_table.xls", "HTML")]
)
def test_the_known_refusals(desk, shared, name, message):
    with pytest.raises(PgsluiceError, match=message) as refusal:
        desk.propose(shared / "inputs" / name)
    assert not isinstance(refusal.value, Doubt)
