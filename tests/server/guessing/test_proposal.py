"""Names, running again, and tables that are there already."""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pgsluice import database
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.guessing import proposal
from pgsluice.loading.options import flags
from tests.server.guessing.test_shapes import BASKETS, FILES, USUAL, each, each_item, marks
from tests.server.guessing.writers import as_parquet
from tests.support import environment, pgsluice, wait_for

LINES = each_item(lambda n, item, _: f"{n},{n // 2},{item},{n % 3 + 1}", "OrderId,Customer,Product,Qty")


def test_run_again_it_takes_in_only_new_files(desk):
    first = desk.file(FILES["zeros.csv"][0], "till 2024-01.csv")
    second = desk.file("tea,oats\n1,1\n0,1\n", "till 2024-02.csv")
    desk.command("mine", first)
    desk.name = "till_2024_01"
    printed = desk.command("mine", first, second)
    assert "2024-01.csv: skipped" in printed
    assert "update of 2 baskets" in printed
    assert desk.counts() == (62, USUAL[1] | {"tea": 41, "oats": 2})


def test_a_flag_changes_the_job_and_stays(desk):
    path = desk.file(LINES)
    desk.mine(path, given="--min-support 0.3")
    desk.mine(path, given="--basket-column Customer")
    assert "--basket-column customer --item-column product --quantity-column qty" in desk.mine(path)
    assert (desk.job("baskets"), desk.job("min_support")) == (30, 0.3)


def test_another_shape_needs_replace(desk):
    path = desk.file(FILES["zeros.csv"][0])
    desk.mine(path, given="--number-rows")
    assert desk.counts()[1]["tea=0"] == 20
    with pytest.raises(PgsluiceError, match="were read without --one-hot: add --replace"):
        desk.mine(path, given="--one-hot")
    desk.mine(path, given="--one-hot --replace")
    assert desk.counts() == USUAL


def test_replace_is_not_suggested_where_it_would_lose_other_files(desk):
    first, second = desk.file(FILES["zeros.csv"][0]), desk.file("tea,jam\n1,1\n", "more.csv")
    desk.mine(first, second)
    with pytest.raises(PgsluiceError, match="without --number-rows: mine them all under another --name"):
        desk.mine(second, given="--number-rows")


SHOP = (
    each_item(
        lambda n, item, _: (
            f"{n},2024-03-{n // 3 + 1:02},{n // 2},{'NS'[n % 2]},S{ord(item[0])},{item},{n % 3 + 1},2,1.5,ok"
        ),
        "order_id,day,customer_id,region,sku,product_name,quantity,boxes,unit_price,status",
    )
    + "3,2024-03-02,1,S,POST,Postage,1,1,5,ok\n"
)
GUESSES = {
    "kind": "up_to_date",
    "basket_column": "order_id",
    "item_column": "sku",
    "label_column": "product_name",
    "quantity_column": "quantity",
    "time_column": "day",
    "value_column": "quantity, unit_price",
    "filter": "(status::text ~* '^ *(void|cancell?ed|deleted)') IS NOT TRUE",
    "exclude_items": ["POST"],
    "segment_column": None,
    "attribute_column": None,
}


def options(desk):
    return {option: desk.job(option) for option in GUESSES}


@pytest.mark.parametrize(
    ("given", "changes"),
    [
        ("--value-column quantity,unit_price", {}),
        ("--value-column quantity", {"value_column": "quantity"}),
        ("--value-column ''", {"value_column": None}),
        ("--label-column product_name", {}),
        ("--time-column order_id", {"time_column": "order_id"}),
        ("--segment-column status", {"segment_column": "status"}),
        ("--attribute-column '*'", {"attribute_column": "*"}),
        ("--basket-column customer_id", {"basket_column": "customer_id"}),
        ("--quantity-column boxes", {"quantity_column": "boxes"}),
        ("--quantity-column ''", {"quantity_column": None}),
        ("--kind up_to_date --max-age '9 days' --timezone Asia/Tokyo --targets S116", {}),
        (
            "--item-column product_name",
            {"item_column": "product_name", "label_column": None, "exclude_items": ["Postage"]},
        ),
        ("--filter ''", {"filter": None}),
        ("--filter 'quantity > 1'", {"filter": "quantity > 1"}),
        ("--exclude-items ''", {"exclude_items": None}),
        ("--exclude-items '\"a, b\",S116' --min-support 0.2", {"exclude_items": ["a, b", "S116"]}),
    ],
)
def test_a_flag_changes_only_what_it_names(desk, given, changes):
    path, name = desk.file(SHOP), desk.name
    desk.mine(path)
    assert options(desk) == GUESSES
    for desk.name, words in [(name, given), (name, ""), (f"{name}_first", given)]:
        (said,) = re.findall("as if given: (.*)", desk.mine(path, given=words))
        assert options(desk) == GUESSES | changes
    desk.name = f"{name}_as_said"
    assert said in desk.mine(path, given=said)
    assert options(desk) == GUESSES | changes


def test_printed_flags_reach_a_program_unchanged():
    texts = ["a = 'b'", '"it\'s" $HOME', "'`id`'", "'a!b'", "'a\\\\b'", "*", "; ls", ""]
    for text in texts:
        printed = subprocess.check_output(
            ["bash", "-Hc", f"printf '%s|' {flags({'filter': text})}"], text=True
        )
        assert printed == f"--filter|{text}|"


def test_another_kind_is_another_job_with_the_same_choices(desk):
    desk.mine(path := desk.file(SHOP), given="--basket-column customer_id --filter 'quantity > 1'")
    first, before = desk.name, options(desk)
    with pytest.raises(PgsluiceError, match="is of kind up_to_date") as refusal:
        desk.mine(path, given="--kind fuzzy")
    desk.command(*shlex.split(str(refusal.value).split("`")[1])[1:])
    desk.command("mine", "--source", first, "--name", f"{first}_amounts", "--kind", "fuzzy_up_to_date")
    for desk.name, kind in [(f"{first}_fuzzy", "fuzzy"), (f"{first}_amounts", "fuzzy_up_to_date")]:
        assert options(desk) == before | {"kind": kind, "value_column": None}
    desk.name = first
    assert options(desk) == before


@pytest.mark.parametrize(("answer", "kind"), [("y", "fuzzy"), ("n", "up_to_date")])
def test_at_a_terminal_it_asks_before_it_changes_the_kind(desk, answer, kind):
    desk.mine(path := desk.file(SHOP))
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "w") as typed, os.fdopen(terminal) as stdin:
        print(answer, file=typed, flush=True)
        words = [sys.executable, "-m", "pgsluice", "mine", path, "--name", desk.name, "--kind", "fuzzy"]
        done = subprocess.run(words, stdin=stdin, env=environment(desk.url), capture_output=True, text=True)
    assert "from up_to_date to fuzzy, and replace its results?" in done.stderr
    assert (done.returncode, desk.job("kind")) == (answer == "n", kind)


def test_a_second_command_for_a_name_waits_for_the_first(desk):
    path = desk.file(LINES)
    waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND %s = ANY (pg_blocking_pids(pid))"
    with database.connect(desk.url) as first, ThreadPoolExecutor() as pool:
        with proposal.turn(first, desk.name):
            runs = [pool.submit(pgsluice, "mine", path, "--name", desk.name, url=desk.url) for _ in range(2)]
            wait_for(lambda: database.value(desk.db, waiting, [first.info.backend_pid]) == 2)
        assert all("Waiting for another" in run.result().stderr for run in runs)
    assert desk.counts() == USUAL


@pytest.mark.parametrize(
    ("header", "cells", "value"),
    [
        ("qty,price", lambda n, price: f"{n % 3 + 1},{price}", "qty, price"),
        ("qty,price", lambda n, price: f"{n % 3 + 1},{price * (n % 3 + 1)}", "price"),
        ("qty,price,line_total", lambda n, price: f"2,{price},{price * 2}", "line_total"),
        ("qty,price,total", lambda n, price: f"2,{price},{n}.5", "qty, price"),
        ("qty,price,total", lambda n, price: f"{n % 5 - 1},{price},{price * abs(n % 5 - 1)}", "qty, price"),
        ("amount", lambda n, price: int(price), None),
    ],
    ids=["of one", "of all", "a total", "the order's total", "unsigned returns", "perhaps a quantity"],
)
def test_the_value(desk, header, cells, value):
    path = desk.file(
        each_item(lambda n, item, _: f"{n},{item},{cells(n, ord(item[0]) / 2)}", f"order,item,{header}")
    )
    assert desk.propose(path).chosen.get("value_column") == value
    assert "value_column" not in desk.propose(path, {"kind": "fuzzy"}).chosen


def test_a_mistyped_year_costs_one_basket(desk):
    lines = each_item(lambda n, item, _: f"{n},{item},{'0224' if n == 1 else '2024'}-03-01", "order,item,day")
    printed = desk.mine(desk.file(lines))
    assert "(line 4 has '0224-03-01')" in printed
    assert (desk.job("time_column"), desk.job("baskets")) == ("day", 59)


def test_a_table_of_the_users_is_not_filled_by_chance(desk):
    desk.db.execute(f"CREATE TABLE {desk.name} (order_id int, customer int, product text, qty int)")
    with pytest.raises(PgsluiceError, match="there is a table"):
        desk.mine(desk.file(LINES))
    assert "rows are only added" in desk.mine(desk.file(LINES), "--table", desk.name)
    with pytest.raises(PgsluiceError, match="has changed"):
        desk.mine(desk.file(LINES + "60,30,oats,1\n"), "--table", desk.name)
    assert desk.counts() == USUAL


def test_a_job_on_another_table_is_left_alone(desk):
    desk.mine(desk.file(LINES))
    desk.db.execute(f"CREATE TABLE {desk.name}_copy AS TABLE {desk.name}")
    with pytest.raises(PgsluiceError, match="give another --name"):
        desk.mine("--source", f"{desk.name}_copy")


def test_a_table_of_lines(desk):
    desk.load(desk.file(LINES))
    desk.db.execute(f'ALTER TABLE {desk.name} RENAME product TO "Product Name"')
    assert "--item-column 'Product Name'" in desk.command("mine", "--source", desk.name)
    assert desk.counts() == USUAL


def test_a_table_with_an_array(desk):
    desk.db.execute(f"CREATE TABLE {desk.name} (id serial, things text[])")
    desk.db.cursor().executemany(f"INSERT INTO {desk.name} (things) VALUES (%s)", [[b] for b in BASKETS])
    desk.mine("--source", desk.name)
    assert desk.counts() == USUAL


def test_a_table_of_booleans(desk):
    desk.load(desk.file(each(lambda n, b: f"{n},{marks(b, 'true', 'false')}", "id,egg,jam,rye,tea")))
    desk.mine("--source", desk.name)
    assert desk.counts() == USUAL


@pytest.mark.parametrize(
    ("name", "advice"),
    [("zeros.csv", "makes them booleans"), ("commas.csv", "string_to_array"), ("counted.csv", "ARRAY")],
)
def test_a_table_in_a_shape_that_no_job_reads(desk, name, advice):
    desk.load(desk.file(FILES[name][0]), "--header 1 --number-rows")
    with pytest.raises(PgsluiceError, match=advice):
        desk.mine("--source", desk.name)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("", "give either files, or a table"),
        ("--source t --null NA", "--null is for files"),
        ("a.csv --min-support much", "min_support must be a number"),
        ("a.csv --report nowhere/a.html", "there is no folder nowhere"),
    ],
)
def test_misuse(desk, given, message):
    with pytest.raises(UsageError, match=message):
        desk.mine(given=given)


def test_blank_rows_do_not_hide_the_time(desk):
    rows = [[n, item, "2024-01-31"] for n, basket in enumerate(BASKETS) for item in basket]
    name, content = as_parquet(["order_id", "product", "day"], rows + [[None] * 3] * 9)
    assert "--time-column day" in desk.chosen(desk.file(content, name))


def test_a_padded_title_above_lines_without_a_header(desk):
    desk.mine(desk.file(each_item(lambda n, item, _: f"{n},{item}", "Sales,\n,")))
    assert desk.counts() == USUAL
