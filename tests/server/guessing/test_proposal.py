"""Names, running again, and tables that are there already."""

import pytest

from pgsluice.errors import PgsluiceError, UsageError
from tests.server.guessing.test_shapes import BASKETS, FILES, USUAL, each, each_item, marks
from tests.server.guessing.writers import as_parquet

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


def test_a_changed_file_is_not_added_to_its_former_self(desk):
    desk.mine(desk.file(LINES))
    path = desk.file(LINES + "60,30,oats,1\n")
    with pytest.raises(PgsluiceError, match=r"differs from the file of that name.*--replace"):
        desk.mine(path)
    desk.mine(path, given="--replace")
    assert desk.counts() == (61, USUAL[1] | {"oats": 1})


def test_another_shape_needs_replace(desk):
    path = desk.file(FILES["zeros.csv"][0])
    desk.mine(path, given="--number-rows")
    assert desk.counts()[1]["tea=0"] == 20
    with pytest.raises(PgsluiceError, match="were read without --one-hot: add --replace"):
        desk.mine(path, given="--one-hot")
    desk.mine(path, given="--one-hot --replace")
    assert desk.counts() == USUAL


def test_a_table_of_the_users_is_not_filled_by_chance(desk):
    desk.db.execute(f"CREATE TABLE {desk.name} (order_id int, customer int, product text, qty int)")
    with pytest.raises(PgsluiceError, match="there is a table"):
        desk.mine(desk.file(LINES))
    desk.mine(desk.file(LINES), "--table", desk.name)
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
