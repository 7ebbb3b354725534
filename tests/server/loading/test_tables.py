"""What a load does to its table: all or nothing, each file once, and no surprise for an owner."""

import gzip
from concurrent.futures import ThreadPoolExecutor

import pytest

from pgsluice.database import connect
from pgsluice.errors import PgsluiceError, UsageError
from pgsluice.loading import loader
from tests.support import wait_for

MILK = "OrderNo,Item\n1,milk\n"
TEA = "OrderNo,Item\n2,tea\n"


def test_files_that_are_all_there_get_one_note(db, tmp_path):
    paths = [tmp_path / f"{day}.csv" for day in range(3)]
    for day, path in enumerate(paths):
        path.write_text(f"order_no,item\n{day},tea\n")
    loader.load(db, paths, "sales")
    (note,) = loader.load(db, paths, "sales").notes
    assert "0.csv: skipped" in note and note.endswith("likewise 2 other files")


def test_a_file_goes_in_once_whatever_its_name(sales):
    assert "2sales.csv: skipped" in sales.load(MILK, MILK)
    assert "already in sales as 1sales.csv" in sales.load(gzip.compress(MILK.encode()), TEA, name=".csv.gz")
    assert sales.rows() == [("1", "milk"), ("2", "tea")]
    sales.load(MILK, again=True)
    assert sales.rows() == [("1", "milk"), ("2", "tea"), ("1", "milk")]


@pytest.mark.parametrize("statement", ["DROP TABLE sales", "TRUNCATE sales", "DELETE FROM sales"])
def test_a_table_that_lost_its_rows_holds_no_file(sales, statement):
    sales.load(MILK, TEA)
    sales.db.execute(statement)
    sales.load(MILK)
    sales.load(TEA)
    assert sales.rows() == [("1", "milk"), ("2", "tea")]
    for record in ("loaded_file", "loaded_table"):
        query = f"TABLE sluice_internal.{record} EXCEPT SELECT r.* FROM sluice_internal.{record} r "
        assert sales.db.execute(query + "JOIN pg_class ON oid = table_id").fetchall() == []


def test_replacing_leaves_an_open_reader_its_rows(sales):
    sales.load(MILK)
    sales.db.execute("SET lock_timeout = '5s'")
    with connect(sales.url) as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        assert reader.execute("TABLE sales").fetchall() == [(1, "milk")]
        sales.load(TEA, replace=True)
        assert reader.execute("TABLE sales").fetchall() == [(1, "milk")]
    sales.load(MILK, TEA)
    assert sales.rows() == [("2", "tea"), ("1", "milk")]


@pytest.mark.parametrize("replace", [False, True])
def test_a_failed_load_changes_nothing(sales, replace):
    sales.load(MILK)
    widening = "OrderNo,Item,Day\nC2,tea,2024-02-28\n"
    with pytest.raises(PgsluiceError, match=r"2sales\.csv: line 2"):
        sales.load(widening, widening.replace("28", "30"), replace=replace)
    assert (sales.types(), sales.rows()) == ({"order_no": "integer", "item": "text"}, [("1", "milk")])
    assert "skipped" in sales.load(MILK)
    assert "skipped" not in sales.load(widening)


@pytest.mark.parametrize("existing", [False, True])
def test_a_load_that_waited_for_another_sees_its_file(sales, existing):
    if existing:
        sales.load("0\n", name=".dat")
    paths = [sales.file("milk\n", "a.dat"), sales.file("tea\n", "b.dat")]
    with connect(sales.url) as first, connect(sales.url) as second, ThreadPoolExecutor() as pool:
        second.execute("SET default_transaction_isolation = 'repeatable read'")
        blockers = f"SELECT pg_blocking_pids({second.info.backend_pid})"
        with first.transaction():
            loader.load(first, paths[:1], "sales")
            waiting = pool.submit(loader.load, second, paths, "SALES")
            wait_for(lambda: sales.db.execute(blockers).fetchone()[0])
        assert waiting.result().files == 1
    assert sales.rows()[existing:] == [(str(1 + existing), "milk"), (str(2 + existing), "tea")]


def test_columns_are_matched_by_name_and_may_be_added_or_absent(sales):
    sales.load(MILK)
    assert "Added the column qty integer" in sales.load("ITEM,Qty,ORDERNO\ntea,5,2\n")
    assert "has no column qty" in sales.load("order no,item\n3,jam\n")
    with pytest.raises(PgsluiceError, match="sales has no column product"):
        sales.load("OrderNo,Product,Qty\n4,salt,1\n")
    sales.load("OrderNo,Product,Qty\n4,salt,1\n", header=1, columns=["order_no", "item", "qty"])
    assert sales.rows() == [("1", "milk", None), ("2", "tea", "5"), ("3", "jam", None), ("4", "salt", "1")]


def test_a_header_alone_fixes_no_type(sales):
    sales.load("OrderNo,Item\n")
    sales.load(MILK)
    assert sales.types() == {"order_no": "integer", "item": "text"}


def test_a_type_is_never_narrowed_over_existing_rows(sales):
    sales.load("price\n2.5\n")
    with pytest.raises(PgsluiceError, match=r"price is numeric .* alter it in SQL"):
        sales.load("price\n3\n", types={"price": "integer"})
    with pytest.raises(UsageError, match="--type names cost"):
        sales.load("price\n3\n", types={"cost": "integer"})
    sales.load("price\n3\n", replace=True)
    assert sales.column("price") == ("numeric", ["3"])


def test_a_view_in_the_way_of_widening_is_named(sales):
    sales.load(MILK)
    sales.db.execute("CREATE VIEW recent AS TABLE sales")
    with pytest.raises(PgsluiceError, match=r"can't change order_no to text .* view recent"):
        sales.load("OrderNo,Item\nC2,tea\n")
    with pytest.raises(PgsluiceError, match="recent is not an ordinary table"):
        sales.load(TEA, table="recent")


OWN_TABLE = """
CREATE TABLE sales (
    id serial, "OrderNo" smallint, item varchar(5), price numeric(6, 2), day date, at timestamp
)
"""


def test_the_users_own_table_is_filled_as_it_is(sales):
    sales.db.execute(OWN_TABLE)
    before = sales.types()
    content = "order_no;item;price;day;at;extra\n007;42;1.200,500;31.01.2024 00:00;2024-01-31;x\n"
    assert sales.load(content, skip_columns=["Extra"], decimal=",") == ""
    assert sales.types() == before
    assert sales.rows() == [("1", "7", "42", "1200.50", "2024-01-31", "2024-01-31 00:00:00")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("OrderNo\nC1\n", 'line 2, column OrderNo: .*smallint: "C1"'),
        ("OrderNo\n1.5\n", "line 2, column OrderNo"),
        ("item\nbutter\n", "line 2, column item: value too long"),
        ("price\n2.5551\n", "line 2 has '2.5551', of which price would lose a part"),
        ("price\n2.55e-3\n", "price would lose a part"),
        ("day\n2024-01-31 08:00\n", "day would lose a part"),
        ("day\n2024-01-31T00:00:01\n", "day would lose a part"),
        ("at\n2024-01-31 08:00+02\n", "at would lose a part"),
        ("item,extra\ntea,1\n", "no column extra .*--skip-column"),
    ],
)
def test_the_users_own_table_is_never_altered_nor_a_value_cut(sales, content, message):
    sales.db.execute(OWN_TABLE)
    before = sales.types()
    with pytest.raises(PgsluiceError, match=message):
        sales.load(content)
    assert (sales.types(), sales.rows()) == (before, [])


def test_a_table_is_named_as_in_sql(sales):
    (schema,) = sales.db.execute("SELECT current_schema()").fetchone()
    name = '"My ""100%"" {sales}; --"'
    sales.load(MILK, table=name)
    sales.load(MILK, TEA, table=f"{schema.upper()}.{name}")
    assert sales.db.execute(f"TABLE {name}").fetchall() == [(1, "milk"), (2, "tea")]


@pytest.mark.parametrize("name", ["my sales", "a;b", "", "a.b.c", "x" * 64, "sluice_internal.loaded_file"])
def test_a_wrong_table_name_is_misuse(sales, name):
    with pytest.raises(UsageError, match="--table"):
        sales.load(MILK, table=name)
