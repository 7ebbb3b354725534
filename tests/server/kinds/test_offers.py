"""What is on offer, what fills up, substitutes, quantities and a customer's next items, through SQL."""

from datetime import timedelta

import psycopg
import pytest
from psycopg.rows import namedtuple_row

from tests import grocer
from tests.reader import reader_of
from tests.shop import call


def ask(shop, function, *parameters):
    return (
        shop.db.cursor(row_factory=namedtuple_row)
        .execute(f"SELECT * FROM sluice.{function}", parameters or None)
        .fetchall()
    )


def off_offer(shop, name="shop"):
    """They must be in no list of offers."""
    off = {row.item for row in shop.rows("items", name) if not row.on_offer}
    lists = [
        f"recommend('{name}', '{{cup}}', 999)",
        f"recommend('{name}', '{{}}', 9, among => '{{egg,holly}}')",
    ]
    lists += [f"next_items('{name}', '{customer}', 999)" for customer in (1, "nobody")]
    offered = {row.item for function in lists for row in ask(shop, function)}
    assert offered == {row.item for row in shop.rows("items", name)} - off
    assert not off & {row.substitute for row in shop.rows("substitutes", name)}
    assert all(row.on_offer == (row.partner not in off) for row in shop.rows("partners", name))
    return off


@pytest.fixture
def store(shop):
    grocer.table(shop, grocer.lines())
    shop.create(customer_column="customer")
    return shop


def test_what_has_stopped_is_not_offered_until_it_sells_again(store):
    store.insert([(-1, "rarity", 1, grocer.START, 1, None, 1)])
    store.run()
    assert off_offer(store) == {"holly"}
    store.insert([(-2, "holly", 1, grocer.START + timedelta(days=240), 1, None, 1)])
    assert store.run().mode == "update"
    assert off_offer(store) == set()


def test_the_newest_line_says_what_is_available(store):
    store.alter(available_column="stock", label_column="aisle")
    store.run()
    assert off_offer(store) == {"egg"}
    store.db.execute(
        "UPDATE lines SET stock = CASE item WHEN 'saucer' THEN 0 END WHERE item IN ('saucer', 'egg')"
    )
    store.restart()
    assert store.run(verify=True).mode == "update"
    assert off_offer(store) == {"saucer"}


def test_a_change_of_stock_reads_no_basket_and_does_not_wait_for_the_findings(store):
    store.db.execute(
        "CREATE TABLE products AS SELECT DISTINCT item, item <> 'egg' AS in_stock FROM lines;"
        "ALTER TABLE products ADD PRIMARY KEY (item);"
        "ALTER TABLE lines ADD FOREIGN KEY (item) REFERENCES products"
    )
    store.alter(available_column="products.in_stock")
    store.run()
    assert off_offer(store) == {"egg"}
    for item in ("margarine", "saucer"):
        before = store.job().findings_at
        store.db.execute("UPDATE products SET in_stock = item <> %s", [item])
        store.db.execute("UPDATE sluice_internal.job_state SET next_run_at = now()")
        assert store.run(scheduled=True).changed_baskets == 0 and store.job().findings_at == before
        assert off_offer(store) == {item}


def test_best_sellers_fill_up_and_recent_baskets_count_for_more(shop):
    shop.table()
    shop.fill(*["ab", "x", "x", "y", "z"] * 120, *["ac", "y", "y", "x", "z"] * 80, "b")
    shop.create(available_column="quantity")
    shop.run()

    def offers(arguments):
        return " ".join(f"{row.item}:{row.reason}" for row in ask(shop, f"recommend('shop', {arguments})"))

    assert offers("'{a}', 3") == "c:partner b:partner y:popular"
    assert offers("'{}', 2") == offers("'{unknown}', 2") == offers("NULL, 2") == "y:popular x:popular"
    assert offers("'{a}', among => '{x,b,a,unknown}'") == "b:partner x:popular"
    assert offers("'{a}', among => '{}'") == ""


def test_substitutes_are_bought_by_the_same_customers_but_not_together(store):
    for reset in ([], ["customer_column"]):
        store.alter(reset=reset)
        store.run()
        pairs = {(row.item, row.substitute): row.rank for row in store.rows("substitutes")}
        assert pairs["butter", "margarine"] == pairs["margarine", "butter"] == 1
        assert not pairs.keys() & {("cup", "saucer"), ("butter", "bread")}


def test_a_quantity_suits_the_basket(store):
    store.run()
    with pytest.raises(psycopg.Error, match="for the fuzzy kinds"):
        ask(store, "recommend('shop', '{cup}', quantities => '{6}')")
    store.alter(kind="fuzzy")
    store.run()
    for cups, saucers in ((2, 2), (6, 6), (12, 12), (100, 12)):
        first, *others = ask(store, "recommend('shop', '{cup,egg}', 40, quantities => %s)", [cups, 1])
        assert (first.item, first.quantity) == ("saucer", saucers)
        assert {row.quantity for row in others} <= {1, 2}
    assert ask(store, "recommend('shop', '{cup}')")[0].quantity is None
    assert sorted(store.value("SELECT usual_quantities FROM sluice.items WHERE item = 'cup'")) == [2, 6, 12]
    for wrong in ("{}", "{1,2}", "{0}", "{NaN}"):
        with pytest.raises(psycopg.Error, match="a number above 0 for each"):
            ask(store, "recommend('shop', '{cup}', quantities => %s)", wrong)


def test_next_items_say_what_was_bought_when_and_what_is_due(store):
    store.run()
    offers = ask(store, "next_items('shop', '2', 20)")
    assert len(offers) == 20 and sorted(offers, key=lambda row: -row.probability) == offers
    for row in offers:
        times = [line.at for line in grocer.lines() if (line.customer, line.item) == (2, row.item)]
        assert (row.times_bought, row.last_bought) == (len(times), max(times, default=None))
    (milk,) = (row for row in offers if row.item == "milk")
    assert milk.due_at - milk.last_bought == timedelta(days=14)
    # It reads the source, so it needs no run to know a new basket.
    store.insert([(-1, "milk", 1, milk.due_at, 2, None, 1), (-2, "milk", -1, milk.due_at, 2, None, 1)])
    assert (
        ask(store, "next_items('shop', '2', 20) WHERE item = 'milk'")[0].times_bought == milk.times_bought + 1
    )
    popular = [row.item for row in ask(store, "recommend('shop', '{}', 10)")]
    for nobody in ("999", "no number", " ", None):
        assert [row.item for row in ask(store, "next_items('shop', %s)", nobody)] == popular


def test_next_items_need_customers_and_the_right_to_read_them(store, url):
    with pytest.raises(psycopg.Error, match="has not run yet"):
        ask(store, "next_items('shop', '1')")
    store.run()
    with reader_of(url) as reader_url, psycopg.connect(reader_url, autocommit=True) as reader:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            reader.execute("SELECT sluice.next_items('shop', '1')")
        store.db.execute(f"GRANT SELECT ON lines TO {reader.info.user}")
        assert reader.execute("SELECT * FROM sluice.next_items('shop', '1')").fetchall() == ask(
            store, "next_items('shop', '1')"
        )
    store.alter(reset=["customer_column"])
    with pytest.raises(psycopg.Error, match="give job 'shop' a customer_column"):
        ask(store, "next_items('shop', '1')")


def test_the_customer_may_be_in_another_table(store):
    store.db.execute(
        "CREATE TABLE orders AS SELECT DISTINCT basket, 'no. ' || customer AS buyer FROM lines;"
        "ALTER TABLE orders ADD PRIMARY KEY (basket);"
        "ALTER TABLE lines ADD FOREIGN KEY (basket) REFERENCES orders"
    )
    store.create("joined", customer_column="orders.buyer")
    store.run("joined")
    store.db.execute("UPDATE orders SET buyer = 'no. 3' WHERE buyer = 'no. 4'")
    assert store.run("joined").mode == "update"
    store.db.execute("UPDATE lines SET customer = 3 WHERE customer = 4")
    store.run()
    assert [row[1:] for row in store.rows("items", "joined", "2")] == [
        row[1:] for row in store.rows("items", order="2")
    ]
    joined, flat = ask(store, "next_items('joined', 'no. 3')"), ask(store, "next_items('shop', '3')")
    assert joined == [row._replace(probability=pytest.approx(row.probability, abs=1e-3)) for row in flat]


def test_days_are_those_of_the_jobs_zone_and_numbers_name_customers_by_value(shop):
    shop.table(at="timestamptz")
    shop.db.execute("ALTER TABLE lines ADD customer numeric")
    shop.insert([(1, "tea", 1, "2024-01-01 22:00Z", "7"), (2, "tea", 1, "2024-01-01 23:30Z", "7.0")])
    for zone, repeats in (("UTC", (1, 0, None)), ("Europe/Berlin", (1, 1, 1))):
        shop.create(zone, customer_column="customer", timezone=zone)
        shop.run(zone)
        (tea,), (offer,) = shop.rows("items", zone), ask(shop, "next_items(%s, '7')", zone)
        assert (tea.customers, tea.repeat_share, tea.repeat_days) == repeats
        assert (offer.times_bought, offer.due_at is None) == (2, zone == "UTC")


def test_updates_give_what_a_new_job_would_and_a_rebuild_writes_nothing(store):
    def everything(name):
        views = [
            [row[1:] for row in store.rows(view, name, "2, 4")]
            for view in ("items", "substitutes", "partners")
        ]
        return (
            *views,
            ask(store, "next_items(%s, '3')", name),
            [row[:4] + row[5:] for row in ask(store, "recommend(%s, '{cup}', quantities => '{6}')", name)],
        )

    store.alter(kind="fuzzy")
    store.run()
    for change in (
        "DELETE FROM lines WHERE basket % 17 = 0",
        "UPDATE lines SET customer = 3 WHERE customer = 4",
    ):
        store.db.execute(change)
        store.restart()
        assert store.run().mode == "update"
    store.create("new", **store.options["shop"])
    store.run("new")
    assert everything("shop") == everything("new")
    before = [store.versions(table) for table in ("offer", "substitute", "sold_quantity")]
    assert store.run(rebuild=True).drifted_baskets == 0
    assert [store.versions(table) for table in ("offer", "substitute", "sold_quantity")] == before
    store.db.execute("DELETE FROM lines")
    store.run()
    assert not any(everything("shop"))
    call(store.db, "drop_job", "new")
    assert not store.versions("offer")
