"""Lines whose orders and products are in other tables: in the database, or in files, sheets and arrays."""

import io
import json
import re
import secrets

import openpyxl
import pytest

from pgsluice.errors import PgsluiceError
from pgsluice.guessing import proposal
from pgsluice.loading.options import Options
from tests.server.guessing.test_shapes import BASKETS, ITEMS, USUAL
from tests.server.guessing.writers import as_csv

SHOP = {
    "brands": [("id", "name"), (1, "Ely"), (2, "Rye & Co")],
    "categories": [("id", "name"), (1, "Chilled"), (2, "Pantry")],
    "products": [
        ("id", "name", "brand_id", "category_id", "price", "added"),
        *((n, item, n % 2 + 1, min(n, 2), n + 0.5, f"2020-01-0{n}") for n, item in enumerate(ITEMS, 1)),
    ],
    "orders": [
        ("id", "customer_id", "placed", "status"),
        *((n, n % 23, f"2024-03-{n // 3 + 1:02}", "cancelled" if n == 60 else "paid") for n in range(61)),
    ],
    "lines": [
        ("order_id", "product_id", "quantity"),
        *((n, ITEMS.index(item) + 1, n % 3 + 1) for n, b in enumerate([*BASKETS, ["egg"]]) for item in b),
    ],
}
ROLES = {
    "basket_column": "order_id",
    "item_column": "product_id",
    "label_column": "products.name",
    "quantity_column": "quantity",
    "time_column": "orders.placed",
    "category_column": "categories.name",
    "value_column": "quantity, products.price",
    "customer_column": "orders.customer_id",
}
SCHEMA = """
CREATE TABLE brands (id int PRIMARY KEY, name text);
CREATE TABLE categories (id int PRIMARY KEY, name text);
CREATE TABLE products (id int PRIMARY KEY, name text, brand_id int REFERENCES brands,
    category_id int REFERENCES categories, price numeric, added date, deleted_at date DEFAULT NULL);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, placed date, status text);
CREATE TABLE lines (order_id int REFERENCES orders, product_id int REFERENCES products, quantity int)
"""
NORTHWIND_KEYS = [
    ("orders", "order_id", "order_details"),
    ("products", "product_id", "order_details"),
    ("categories", "category_id", "products"),
]


def csv_files(desk, tables=SHOP):
    return [desk.file(as_csv(rows[0], rows[1:])[1], f"{name}.csv") for name, rows in tables.items()]


def workbook(desk, tables=SHOP):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in tables.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return [desk.file(content.getvalue(), "shop.xlsx")]


def one_object(desk, tables=SHOP):
    arrays = {
        name: [dict(zip(rows[0], row, strict=True)) for row in rows[1:]] for name, rows in tables.items()
    }
    return [desk.file(json.dumps(arrays), "shop.json")]


def counts(desk):
    query = "SELECT label, count FROM sluice.items WHERE job = %s AND item !~ '='"
    return desk.job("baskets"), dict(desk.db.execute(query, [desk.name]).fetchall())


def check(desk):
    assert {role: desk.job(role) for role in ROLES} == ROLES
    assert counts(desk) == USUAL


@pytest.mark.parametrize("more", ["", "ALTER TABLE orders ADD free_gift_id int REFERENCES products"])
def test_foreign_keys_are_followed(desk, more):
    desk.db.execute(f"CREATE SCHEMA {desk.name}; SET search_path = {desk.name}; {SCHEMA}")
    for name, (header, *rows) in SHOP.items():
        desk.db.cursor().executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(header))})", rows)
    desk.db.execute("UPDATE products SET deleted_at = '2025-01-01' WHERE id = 1; " + more)
    desk.mine("--source", f"{desk.name}.lines")
    check(desk)
    desk.db.execute("UPDATE orders SET status = 'void' WHERE id = 0")
    assert "update of 1 basket" in desk.mine("--source", f"{desk.name}.lines")
    assert desk.job("baskets") == 59


@pytest.mark.parametrize("save", [csv_files, workbook, one_object])
def test_the_keys_between_files_sheets_and_arrays_are_found(desk, save):
    paths = save(desk)
    first = desk.mine(*paths)
    check(desk)
    again = desk.mine(*paths)
    assert set(re.findall(r"Loaded (\d+) rows", again)) == {"0"} and "rebuil" not in again
    assert re.findall("--kind.*--joins", again) == re.findall("--kind.*--joins", first)


def test_later_files_go_to_their_tables(desk):
    desk.mine(*csv_files(desk))
    more = {
        "april": [SHOP["orders"][0], (60, 1, "2024-03-21", "paid"), (61, 2, "2024-04-01", "paid")],
        "april_lines": [SHOP["lines"][0], (61, 4, 1)],
    }
    printed = desk.mine(*csv_files(desk, more))
    assert "Left out 1 row of" in printed and "update of 2 baskets" in printed
    assert counts(desk) == (62, USUAL[1] | {"egg": 21, "tea": 41})
    renamed = [tuple("green tea" if cell == "tea" else cell for cell in row) for row in SHOP["products"]]
    desk.mine(*csv_files(desk, {"products": renamed}))
    assert counts(desk)[1]["green tea"] == 41


def numbered(rows):
    return [[f"c{n}" for n in range(1, len(rows[0]) + 1)], *rows]


def test_numbered_headings_put_files_in_one_table_only_if_their_values_agree(desk):
    lines = [(n, item, n % 3 + 1) for n, basket in enumerate(BASKETS) for item in basket]
    files = {"may": lines[:70], "june": lines[70:]}
    # These have lines too: one with a column more, and one with its key and item in other places.
    files["tills"] = [("till", n, item, count) for n, item, count in lines[:50]]
    files["stock"] = [(count, item, n + 100) for n, item, count in lines[:50]]
    printed = desk.mine(*csv_files(desk, {name: numbered(rows) for name, rows in files.items()}))
    assert "left out tills" in printed and "left out stock" in printed
    assert desk.counts() == USUAL


def test_unlike_cases_under_numbered_headings_are_refused(desk):
    people = [("Ely" if n % 2 else "Rye", n % 7 + 0.5, "yes" if n % 3 else "no") for n in range(60)]
    files = {"people": numbered(people), "pets": numbered([(age, town, pet) for town, age, pet in people])}
    with pytest.raises(PgsluiceError, match=r"pets.*only numbered.*people"):
        desk.mine(*csv_files(desk, files))


def test_no_table_is_reached_through_one_with_the_same_key(desk):
    notes = [("order_id", "note"), *((n, "gift") for n in range(45))]
    orders = [("order_id", *SHOP["orders"][0][1:]), *SHOP["orders"][1:]]
    assert "No key leads" in desk.mine(*csv_files(desk, {"notes": notes, **SHOP, "orders": orders}))
    check(desk)


def test_the_other_tables_may_come_later(desk):
    desk.mine(*csv_files(desk, {"lines": SHOP["lines"]}), given="--kind up_to_date")
    desk.mine(*csv_files(desk))
    check(desk)


@pytest.mark.parametrize("save", [workbook, one_object])
def test_like_sheets_and_arrays_are_one_table(desk, save):
    header, *rows = SHOP["lines"]
    notes = [("about", "by"), ("Sales", "Ann"), ("Sales", "Ann")]
    printed = desk.mine(
        *save(desk, {"notes": notes, "may": [header, *rows[:65]], "june": [header, *rows[65:]]})
    )
    assert "left out notes" in printed and desk.job("baskets") == 61


def test_load_takes_each_sheet_that_is_named(desk):
    header, *rows = SHOP["lines"]
    (path,) = workbook(desk, {name: [header, *rows[:n]] for n, name in enumerate("abc", 1)})
    assert "Loaded 4 rows from 1 file" in desk.load(path, "--sheet a --sheet c")


def test_lines_with_a_renamed_column_are_no_other_table(desk):
    header, *rows = SHOP["lines"]
    paths = csv_files(
        desk, {"may": [header, *rows[:65]], "june": [("order_id", "sku", "quantity"), *rows[65:]]}
    )
    with pytest.raises(PgsluiceError, match="has no column"):
        desk.mine(*paths)


def test_a_table_of_the_users_is_not_taken_for_the_products(desk):
    schema = f"{desk.name}_tables"
    desk.db.execute(f"CREATE SCHEMA {schema} CREATE TABLE products (id int)")
    with pytest.raises(PgsluiceError, match=f"there is a table {schema}.products already"):
        desk.mine(*csv_files(desk))


def test_a_job_may_have_the_name_of_another_table_and_one_may_be_dropped(desk):
    desk.name = "orders"
    desk.mine(*csv_files(desk))
    desk.db.execute("DROP TABLE orders_tables.products")
    desk.mine(*csv_files(desk))
    assert (desk.job("time_column"), counts(desk)) == ("orders_2.placed", USUAL)


def test_a_role_that_can_make_no_schema_gets_longer_names(desk):
    role = f"analyst_{secrets.token_hex(4)}"
    desk.db.execute(f"CREATE ROLE {role} IN ROLE pg_read_all_data, pg_write_all_data")
    desk.db.execute(f"GRANT CREATE ON SCHEMA public TO {role}")
    desk.db.execute(f"GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA sluice_internal TO {role}; SET ROLE {role}")
    try:
        chosen = proposal.for_files(desk.db, csv_files(desk), Options(), {}, desk.name).chosen
    finally:
        desk.db.execute(f"RESET ROLE; DROP OWNED BY {role}; DROP ROLE {role}")
    assert chosen["label_column"] == f"{desk.name}_products.name"


@pytest.mark.parametrize("has_keys", [False, True], ids=["files", "foreign keys"])
def test_northwind(desk, shared, has_keys):
    words = sorted(shared.glob("data/northwind/*"))
    if has_keys:
        desk.db.execute(f"CREATE SCHEMA {desk.name}; SET search_path = {desk.name}")
        for path in words:
            desk.command("load", path, "--table", f"{desk.name}.{path.name.partition('.')[0]}")
        for table, key, holder in NORTHWIND_KEYS:
            desk.db.execute(f"ALTER TABLE {table} ADD PRIMARY KEY ({key})")
            desk.db.execute(f"ALTER TABLE {holder} ADD FOREIGN KEY ({key}) REFERENCES {table}")
        words = ["--source", f"{desk.name}.order_details"]
    desk.mine(*words)
    query = "SELECT count, value FROM sluice.items WHERE job = %s AND label = 'Chai'"
    assert desk.db.execute(query, [desk.name]).fetchone() == (38, pytest.approx(14277.6))
    assert desk.job("category_column") == "categories.category_name"
    assert (desk.job("baskets"), desk.job("kind")) == (830, "up_to_date")
    assert (desk.job("time_column"), desk.job("customer_column")) == (
        "orders.order_date",
        "orders.customer_id",
    )
