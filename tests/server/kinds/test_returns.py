"""Returns, and what a run says of the baskets that it changed."""

import pandas as pd
import pytest

from pgsluice_miners import mine_frame

# With their prices.
LINES = [
    (1, "tea", 2, 1, 3),
    (1, "jam", 1, 1, 5),
    (2, "tea", 1, 2, 3),
    (2, "jam", -1, 2, 5),
    (3, "tea", -2, 3, 3),
]


@pytest.fixture
def till(shop):
    shop.table()
    shop.db.execute("ALTER TABLE lines ADD price numeric")
    shop.insert(LINES)
    return shop


def items(shop):
    return {row.item: (row[3], row.value) for row in shop.rows("items")}


@pytest.mark.parametrize("quantity", ["quantity", None])
def test_a_return_is_no_sale_and_lowers_its_items_value(till, quantity):
    till.create(value_column="quantity, price", quantity_column=quantity)
    till.run()
    assert items(till) == {"tea": (2, 3), "jam": (1, 0)}
    assert (till.job().baskets, till.job().return_baskets) == (2, 1)
    assert till.value("SELECT value FROM sluice.patterns WHERE items = '{tea}'") == 9
    assert till.value("SELECT array_agg(basket) FROM sluice.baskets('shop', '{jam}')") == ["1"]
    till.db.execute("DELETE FROM lines WHERE basket = 3")
    till.restart()
    assert till.run(verify=True).changed_baskets == 1
    assert (items(till)["tea"], till.job().return_baskets) == ((2, 9), 0)
    assert till.run(rebuild=True).drifted_baskets == 0


def test_the_library_takes_a_negative_value_for_a_return_too():
    frame = pd.DataFrame({"order": [1, 2, 3], "item": "tea", "amount": [3, 3, -3]})
    mined = mine_frame(frame, "order", "item", value_column="amount")
    assert (mined.baskets, mined.patterns[0].value) == (2, 6)


def test_a_new_process_counts_the_baskets_that_were_deleted(till):
    till.create()
    till.run()
    till.db.execute("DELETE FROM lines WHERE basket < 3")
    till.restart()
    assert str(till.run(is_last=True)).startswith("update of 2 baskets")
