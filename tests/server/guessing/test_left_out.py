"""What `mine` leaves out: rows that are no sales, items that are no products, and what identifies someone."""

import json
import random

import pytest

from tests.server.guessing.test_shapes import BASKETS, USUAL, each_item


def till(desk, name, type, sold, void):
    desk.db.execute(f'CREATE TABLE {desk.name} ("orderId" int, "productName" text, "{name}" {type})')
    rows = [(n, item, sold[n % len(sold)]) for n, basket in enumerate(BASKETS) for item in basket]
    rows += [(60 + n, "test", mark) for n, mark in enumerate(void)]
    desk.db.cursor().executemany(f"INSERT INTO {desk.name} VALUES (%s, %s, %s)", rows)


@pytest.mark.parametrize(
    ("name", "type", "sold", "void"),
    [
        (
            "Order Status",
            "text",
            ["completed", None, "refunded", "not cancelled"],
            ["Voided", "CANCELED", "storniert"],
        ),
        ("status", "order_status", ["paid", None], ["void"]),
        ("type", "varchar(9)", ["sale"], ["VOID"]),
        ("deletedAt", "timestamptz", [None], ["2024-04-01"]),
        ("deleted_at", "bigint", ["0"], ["1711929600"]),
        ("is_void", "boolean", ["false", None], ["true"]),
        ("cancelled", "text", ["N", "no", "", None], ["Y", "yes"]),
    ],
)
def test_voided_rows_are_left_out_now_and_later(desk, name, type, sold, void):
    if type == "order_status":
        desk.db.execute("CREATE TYPE order_status AS ENUM ('paid', 'void')")
    till(desk, name, type, sold, void)
    assert "--filter" in desk.mine("--source", desk.name)
    assert (desk.counts(), desk.job("capture")) == (USUAL, "triggers")
    desk.db.execute(f'UPDATE {desk.name} SET "{name}" = %s WHERE "orderId" = 0', [void[0]])
    desk.command("run", desk.name)
    assert desk.job("baskets") == 59


@pytest.mark.parametrize(
    ("name", "type", "sold"),
    [
        ("state", "text", ["Ohio"]),
        ("deleted_at", "date", ["9999-12-31"]),
        ("member_status", "text", ["cancelled", "ok"]),
    ],
)
def test_other_marks_are_no_voids(desk, name, type, sold):
    till(desk, name, type, sold, [])
    assert "--filter" not in desk.mine("--source", desk.name)


def test_a_void_that_undoes_its_sale_stays(desk):
    lines = each_item(lambda n, item, _: f"{n},{item},1,sale", "order,item,quantity,type")
    desk.mine(desk.file(lines + "0,oats,1,sale\n0,oats,-1,void\n"))
    assert desk.counts() == USUAL


def test_a_later_file_brings_voids_charges_and_twins(desk):
    header = "order,item,status,cancelled_at"
    desk.mine(desk.file(each_item(lambda n, item, _: f"{n},{item},paid,", header)))
    more = "60,oats,wc-cancelled,\n61,oats,paid,2024-03-01\n62,Tea ,shipped,\n62,NONE,,\n62,Postage,paid,\n"
    assert "--exclude-items NONE,Postage --fold-items" in desk.mine(
        desk.file(f"{header}\n{more}", "more.csv")
    )
    assert desk.counts() == (61, USUAL[1] | {"tea": 41})


def test_what_the_user_has_reset_stays_so(desk):
    path = desk.file(each_item(lambda n, item, _: f"{n},{item}", "order,item") + "0,NONE\n0,TEA\n")
    desk.mine(path, given="--no-fold-items")
    desk.db.execute("SELECT sluice.alter_job(%s, reset => '{exclude_items}')", [desk.name])
    assert "--exclude-items '' --no-fold-items" in desk.mine(path)
    assert desk.counts()[1] == USUAL[1] | {"NONE": 1, "TEA": 1}


def test_charges_are_known_by_code_or_label_and_products_stay(desk):
    charges = {
        "POST": "POSTAGE",
        "DOT": "DOTCOM POSTAGE",
        "C2": "Carriage",
        "BANK CHARGES": "",
        "M": "Manual",
    }
    products = [
        "POSTAGE STAMP ALBUM",
        "Baby carriage",
        "Manual",
        "Shipping box",
        "?",
        *(f"mug {n}" for n in range(30)),
    ]
    labels = charges | {str(100 + n): label for n, label in enumerate(products)}
    lines = [f"{n},{code},{label}" for n in range(20) for code, label in labels.items()]
    found = desk.propose(desk.file("\n".join(["invoice,stock_code,description", *lines, "1,110,postage"])))
    assert found.chosen["exclude_items"] == sorted(charges)


def people(count=200):
    rng = random.Random(1)
    return [
        {
            "id": n,
            "plan": rng.choice(["Small Business", "Home Office"]),
            "phone": rng.choice(["Android", "iPhone"]),
            "income": rng.randrange(20_000, 200_000),
            "drift": round(rng.gauss(0, 1), 6),
            "reach": f"p{n % 9}@example.org",
            "line": f"+44 20 7946 0{n % 8}00",
            "served": rng.choice(["Maria Okafor", "John Lindqvist", "Smith, Priya"]),
            "surname": rng.choice(["Okafor", "Lindqvist"]),
            "code": rng.randrange(10**8, 10**9),
            "token": f"{rng.getrandbits(40):x}z",
        }
        for n in range(count)
    ]


HARMLESS = {"plan", "phone", "income", "drift"}
IDENTIFYING = {"reach", "line", "served", "surname", "code", "token"}


def as_csv(rows):
    return "\n".join([",".join(rows[0]), *(",".join(map(json.dumps, row.values())) for row in rows)])


def published(desk):
    return {item.partition("=")[0] for item in desk.counts()[1]}


@pytest.mark.parametrize("given", ["", "--attribute-column '*'"])
def test_columns_that_identify_someone_are_passed_over(desk, given):
    printed = desk.mine(desk.file(as_csv(people())), given=f"--basket-column id {given}")
    assert published(desk) == HARMLESS
    assert all(f" {name} (" in printed.partition("Passed over")[2] for name in IDENTIFYING)
    desk.mine("--source", desk.name, given="--attribute-column plan,surname")
    assert published(desk) == {"plan", "surname"}


@pytest.mark.parametrize(
    ("name", "form", "value", "identifies"),
    [
        ("price", "number", lambda n: 100_000 + n * 977, False),
        ("views", "number", lambda n: n**3, False),
        ("epoch", "number", lambda n: 1_700_000_000 + n * 977, False),
        ("store_id", "number", lambda n: n % 40, False),
        ("city", "text", lambda n: ["San Jose", "New York", "Santa Maria"][n % 3], False),
        ("sold", "text", lambda n: f"01-03-20{10 + n % 15}", False),
        ("ref7", "number", lambda n: 1_000_000 + n * 977, True),
        ("line", "number", lambda n: n, True),
        ("customerId", "number", lambda n: n % 40, True),
        ("customer", "text", lambda n: f"C{n % 40}", True),
        ("paid_with", "text", lambda n: f"4111 1111 1111 {1000 + n % 30}", True),
        ("origin", "text", lambda n: f"192.0.2.{n % 60}", True),
        ("extra", "parts", lambda n: json.dumps({"to": f"p{n % 3}@example.org"}), True),
    ],
)
def test_what_identifies_someone(desk, name, form, value, identifies):
    query = "SELECT sluice_internal.identifying(%s, %s, %s) IS NOT NULL"
    assert desk.db.execute(query, [name, form, [str(value(n)) for n in range(300)]]).fetchone() == (
        identifies,
    )


def test_a_star_judges_columns_when_their_values_come_and_keeps_to_that(desk):
    desk.db.execute(f"CREATE TABLE {desk.name} (id int, plan text, code bigint)")
    create = "SELECT sluice.create_job(%(job)s, 'frequent', %(job)s, 'id', attribute_column => '*')"
    desk.db.execute(create, {"job": desk.name})
    desk.db.cursor().executemany(f"INSERT INTO {desk.name} VALUES (%(id)s, %(plan)s, %(code)s)", people())
    desk.command("run", desk.name)
    assert published(desk) == {"plan"}
    assert "code (personal or serial numbers)" in desk.job("notice")
    desk.db.execute(
        f"UPDATE {desk.name} SET code = 1; ALTER TABLE {desk.name} ADD first_name text DEFAULT 'Ngozi'"
    )
    desk.command("run", "--rebuild", desk.name)
    assert published(desk) == {"plan"}


def test_noisy_and_identifying_fields_of_documents_are_ignored(desk):
    documents = [
        {"version": 1, "plan": row.pop("plan"), "product": {"name": row.pop("phone")}, "user": row}
        for row in people()
    ]
    for n, each in enumerate(documents):
        each["user"]["name"] = ["Ngozi", "Yusuf"][n % 2]
    desk.mine(desk.file(json.dumps(documents), "people.json"), given="--graph-format document")
    assert set(desk.job("ignore_fields")) == {
        *("version", "id", "income", "drift", "code", "token"),
        *("user.name", "user.reach", "user.line", "user.served", "user.surname"),
    }


@pytest.mark.parametrize(
    ("given", "said"),
    [("voided_status.csv", "--filter"), ("soft_deleted.sql", "--filter"), ("overlap/*.csv", "(22 lines)")],
)
def test_the_known_answers(desk, shared, given, said):
    words = sorted(shared.glob(f"inputs/{given}"))
    if given.endswith(".sql"):
        desk.db.execute(words[0].read_text())
        words = ["--source", '"OrderItem"']
    printed = desk.mine(*words)
    assert said in printed and "60 baskets hold 10 different items" in printed
    insights = desk.db.execute(
        "SELECT antecedent_items || consequent_items, count FROM sluice.insights WHERE job = %s", [desk.name]
    )
    assert [(sorted(items), count) for items, count in insights] == [(["jam", "tea"], 30)]
    if "*" in given:
        assert desk.db.execute(f"SELECT sum(quantity) FROM {desk.name}").fetchone() == (338,)
