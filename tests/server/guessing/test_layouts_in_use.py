"""Made-up rows under the headers that shops' exports and well-known data sets have."""

import csv
import io
import random
from collections import Counter
from datetime import datetime, timedelta

import pytest

from pgsluice.guessing.doubt import Doubt

KINDS = ["tea", "jam", "rye bread", "eggs", "whole milk", "soda", "ham", "rice", "oats", "plums"]
GOODS = [f"{sort} {kind}".strip() for sort in ("", "dark", "light", "small", "fine") for kind in KINDS]
TOWNS = ["Leeds", "York", "Bath", "Hull"]
COMPLAINTS = ["My card has not arrived", "I was charged twice for it", "How do I top up the account"]


def lines(orders=300):
    """The fields of each line of a shop's orders."""
    rng = random.Random(0)
    row = 0
    for order in range(1, orders + 1):
        person = rng.randrange(80)
        at = datetime(2024, 1, 13, 8) + timedelta(minutes=order * 437)
        goods = list(
            dict.fromkeys(rng.choices(range(50), [1 / (n + 2) for n in range(50)], k=rng.randint(1, 7)))
        )
        for place, good in enumerate(goods, 1):
            row += 1
            quantity, price = rng.choice([1, 1, 1, 2, 3, 6]), 1.25 + good * 0.5
            yield {
                **{"row": row, "order": order, "place": place, "size": len(goods), "at": at},
                **{"person": 1000 + person, "town": TOWNS[person % 4], "sex": "fm"[person % 3 % 2]},
                **{"age": 18 + person * 7 % 60, "good": GOODS[good], "code": 7000 + good * 3},
                **{"kind": KINDS[good % 10], "aisle": "ABC"[good % 10 % 3], "quantity": quantity},
                **{"price": price, "total": price * quantity, "bit": rng.randrange(2)},
                **{
                    "stars": rng.randint(1, 5),
                    "second": 1_700_000_000 + row * 977,
                    "hash": order * 2654435761,
                },
                **{"later": at + timedelta(days=3), "goods": [GOODS[each] for each in goods]},
                "listed": ", ".join(GOODS[each] for each in goods),
                "parts": ", ".join(random.Random(good).sample(KINDS, 4)),
                "words": f"{rng.choice(COMPLAINTS)} in {rng.choice(TOWNS)} since day {order}.",
            }


def table(columns, each="line", shuffled=False, separator=","):
    """`columns` has each heading and its template, as in `Order={order}; Item={good}`."""
    headings, templates = zip(*(column.split("=") for column in columns.split("; ")), strict=True)
    rows = [line for line in lines() if each == "line" or line["place"] == 1]
    if shuffled:
        random.Random(1).shuffle(rows)
    text = io.StringIO()
    cells = ([template.format(**row) for template in templates] for row in rows)
    csv.writer(text, delimiter=separator).writerows([headings, *cells] if any(headings) else cells)
    return text.getvalue()


def roles(basket, item, label=None, quantity=None, time=None, value=None, customer=None):
    found = {
        "basket": basket,
        "item": item,
        "label": label,
        "quantity": quantity,
        "time": time,
        "value": value,
        "customer": customer,
    }
    columns = {f"{role}_column": name for role, name in found.items() if name}
    return {"kind": "up_to_date" if time else "frequent", **columns}


LINES = {
    "members by day": (
        table("Member_number={person}; Date={at:%d-%m-%Y}; itemDescription={good}", shuffled=True),
        roles("member_number, date", "item_description", time="date", customer="member_number"),
    ),
    "bakery": (
        table("Date={at:%Y-%m-%d}; Time={at:%H:%M:%S}; Transaction={order}; Item={good}"),
        roles("transaction", "item", time="date, time"),
    ),
    "only numbers": (
        table("order_id={order}; product_id={code}; add_to_cart_order={place}; reordered={bit}"),
        roles("order_id", "product_id"),
    ),
    "semicolons": (
        table(
            "BillNo={order}; Itemname={good}; Quantity={quantity}; Date={at:%d.%m.%Y %H:%M}; Price={price}; "
            "CustomerID={person}; Country={town}",
            separator=";",
        ),
        roles("bill_no", "itemname", None, "quantity", "date", "quantity, price", "customer_id"),
    ),
    "ratings": (
        table("userId={person}; movieId={code}; rating={stars}.0; timestamp={second}"),
        {"types": {"timestamp": "timestamptz"}, **roles("user_id", "movie_id", time="timestamp")},
    ),
    "superstore": (
        table(
            "Row ID={row}; Order ID=CA-{order}; Order Date={at:%m/%d/%Y}; Ship Date={later:%m/%d/%Y}; "
            "Customer ID=C{person}; City={town}; Product ID=P-{code}; Category={aisle}; Sub-Category={kind}; "
            "Product Name={good}; Sales={total}; Quantity={quantity}; Discount=0.{bit}"
        ),
        roles("order_id", "product_id", "product_name", "quantity", "order_date", "sales", "customer_id"),
    ),
    "listeners": (table("user={person}; artist={good}; sex={sex}; country={town}"), roles("user", "artist")),
    "shop events": (
        table(
            "event_time={at} UTC; event_type=view; product_id={code}; category_code={aisle}.{kind}; "
            "brand={kind}; price={price}; user_id={person}; user_session={hash:x}-s"
        ),
        roles("user_session", "product_id", time="event_time", value="price", customer="user_id"),
    ),
    "a list beside the lines": (
        table(
            "order_details_id={row}; order_id={order}; pizza_id=p_{code}; quantity={quantity}; "
            "order_date={at:%Y-%m-%d}; order_time={at:%H:%M:%S}; unit_price={price}; pizza_category={aisle}; "
            "pizza_ingredients={parts}; pizza_name={good}"
        ),
        roles(
            "order_id", "pizza_id", "pizza_name", "quantity", "order_date, order_time", "quantity, unit_price"
        ),
    ),
    "households": (
        table(
            "household_key={person}; BASKET_ID={hash}; DAY={at:%j}; PRODUCT_ID={code}; QUANTITY={quantity}; "
            "SALES_VALUE={total}; STORE_ID={age}; TRANS_TIME={at:%H%M}"
        ),
        roles("basket_id", "product_id", quantity="quantity", value="sales_value", customer="household_key"),
    ),
    "fashion": (
        table("t_dat={at:%Y-%m-%d}; customer_id=c{person}x; article_id=0{code}; price={price}"),
        roles("customer_id, t_dat", "article_id", time="t_dat", value="price", customer="customer_id"),
    ),
    "marketplace": (
        table(
            "order_id={hash:x}z; order_item_id={place}; product_id=p{code}; seller_id=s{aisle}; "
            "shipping_limit_date={later}; price={price}"
        ),
        roles("order_id", "product_id", value="price"),
    ),
    "till": (
        table(
            "Date={at:%Y-%m-%d}; Time={at:%H:%M:%S}; Category={aisle}; Item={good}; Qty={quantity}.0; SKU=; "
            "Net Sales=${total}; Transaction ID=t{hash:x}; Payment ID=p{hash:x}; Location={town}"
        ),
        roles("transaction_id", "item", quantity="qty", time="date, time"),
    ),
    "German": (
        table(
            "Belegnummer={order}; Datum={at:%d.%m.%Y}; Artikelnummer={code}; "
            "Bezeichnung={good}; Menge={quantity}"
        ),
        roles("belegnummer", "artikelnummer", "bezeichnung", "menge", "datum"),
    ),
    "names that say nothing": (table("b={good}; a={order}; c={price}"), roles("a", "b")),
    "Japanese": (table("伝票={order}; 日付={at:%Y/%m/%d}; 商品={good}"), roles("伝票", "商品", time="日付")),
    "no header": (table("={order}; ={good}"), roles("column_1", "column_2")),
    "no header and numbers": (table("={order}; ={code}"), roles("column_1", "column_2")),
    "in no order": (table("order={order}; item={good}", shuffled=True), roles("order", "item")),
    "with an index": (table("={row}; basket={order}; product={good}"), roles("basket", "product")),
    "diagnoses": (
        table("row_id={row}; subject_id={person}; hadm_id={hash}; seq_num={place}; icd9_code=V{code}"),
        roles("hadm_id", "icd9_code", customer="subject_id"),
    ),
    "a description alone": (
        table("InvoiceNo={order}; Description={good}; Quantity={quantity}; CustomerID={person}"),
        roles("invoice_no", "description", quantity="quantity", customer="customer_id"),
    ),
    "purchase orders": (
        table(
            "SalesOrderNumber=SO{order}; SalesOrderLineNumber={place}; ProductKey={code}; OrderQty={quantity}"
        ),
        roles("sales_order_number", "product_key", quantity="order_qty"),
    ),
    "reviews in the lines": (
        table("order_id={order}; product={good}; comment={words}"),
        roles("order_id", "product"),
    ),
}
ROW = {"number_rows": True, "basket_column": "row_number"}
OTHERS = {
    "a list among other fields": (
        table(
            "Transaction_ID=100{order}; Date={at}; Customer_Name=N{person}; Product={goods}; "
            "Total_Items={size}; Total_Cost={total}; City={town}",
            each="order",
        ),
        {
            "list_column": "product",
            **roles("transaction_id", "product", time="date", customer="customer_name"),
        },
    ),
    "a list under any name": (
        table("when={at}; bought={listed}; shop={town}", each="order"),
        {"list_column": "bought", "list_separator": ",", **roles("basket", "bought", time="when")},
    ),
    "passengers": (
        table(
            "PassengerId={order}; Survived={bit}; Pclass={stars}; Name=Roe, Mx. {hash:x}; Sex={sex}; "
            "Age={age}; Ticket=T{person}; Fare={total}; Embarked={aisle}",
            each="order",
        ),
        {**ROW, "kind": "frequent", "attribute_column": "survived, pclass, sex, age, fare, embarked"},
    ),
    "categories": (
        table("class={bit}x; cap={aisle}; odor={kind}; place={town}", each="order"),
        {**ROW, "kind": "frequent", "attribute_column": "class, cap, odor, place"},
    ),
    "cases without a header": (
        table("={age}; ={town}; ={kind}; =group {bit}", each="order"),
        {**ROW, "kind": "frequent", "attribute_column": "column_1, column_2, column_3, column_4"},
    ),
    "subscribers": (
        table(
            "customerID=C{hash:x}; gender={sex}; tenure={age}; Contract={aisle}; Churn={bit}", each="order"
        ),
        {**ROW, "kind": "frequent", "attribute_column": "gender, tenure, contract, churn"},
    ),
    "one product an order": (
        table("Order ID={order}; Date={at}; Gender={sex}; Product={kind}; Quantity={quantity}", each="order"),
        {**ROW, "kind": "up_to_date", "time_column": "date", "attribute_column": "gender, product, quantity"},
    ),
    "tickets": (
        table("ticket_id={order}; customer={person}; opened={at}; queue={aisle}; body={words}", each="order"),
        {**ROW, "kind": "graph", "graph_column": "body", "graph_format": "text", "time_column": "opened"}
        | {"attribute_column": "queue"},
    ),
    "reviews": (
        table("user_id={person}; product_id=P{code}; stars={stars}; review={words}", each="order"),
        Doubt,
    ),
    "texts alone": (
        table("text={words}", each="order"),
        {**ROW, "kind": "graph", "graph_column": "text", "graph_format": "text"},
    ),
}


@pytest.mark.parametrize("case", LINES | OTHERS)
def test_the_roles_are_found(desk, case):
    content, expected = (LINES | OTHERS)[case]
    if expected is Doubt:
        with pytest.raises(Doubt, match=r"--item-column product_id.*--graph-column review"):
            desk.propose(desk.file(content))
        return
    chosen = desk.propose(desk.file(content)).chosen
    assert {name: value for name, value in chosen.items() if name != "columns"} == expected


@pytest.mark.parametrize("name", ["baskets.csv", "baskets.txt"])
def test_comments_above_baskets_never_become_items(desk, name):
    baskets = [line["goods"] for line in lines() if line["place"] == 1]
    path = desk.file("\n".join(["# Exported on Monday", "# till 4", *map(",".join, baskets)]), name)
    with pytest.raises(Doubt, match="are comments, give --skip-line 1 --skip-line 2; or"):
        desk.mine(path)
    desk.mine(path, given="--skip-line 1 --skip-line 2")
    assert desk.counts() == (300, Counter(item for basket in baskets for item in basket))
