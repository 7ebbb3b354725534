"""What readable text calls an item."""

from datetime import timedelta

import pytest

from tests.shop import call


def sell(shop, keys, name, quantity=1):
    shop.insert([(key, "7", quantity, key, name) for key in keys])


def label(shop):
    return shop.value("SELECT pattern FROM sluice.patterns WHERE items = '{7}'")


@pytest.fixture
def till(shop):
    shop.table()
    shop.db.execute("ALTER TABLE lines ADD name text")
    sell(shop, range(100), "MUG ")
    return shop


@pytest.mark.parametrize("shards", [None, 3])
def test_a_renamed_product_gets_its_new_name_once_most_of_its_newest_baskets_have_it(till, shards):
    till.create(label_column="name", shards=shards)
    till.run()
    first = till.rows("patterns")[0].pattern_id
    for keys, name, quantity, shown in [
        (range(100, 109), "BEAKER", 1, "MUG"),
        (range(200, 230), "damaged", -1, "MUG"),
        (range(109, 111), "\u00a0BEAKER", 1, "BEAKER"),
    ]:
        sell(till, keys, name, quantity)
        assert (till.run(verify=True).mode, label(till)) == ("update", shown)
    till.db.execute("DELETE FROM lines WHERE basket = 110; UPDATE lines SET name = NULL WHERE basket = 109")
    till.restart()
    assert (till.run().mode, label(till), till.rows("patterns")[0].pattern_id) == ("update", "MUG", first)
    assert not till.run(rebuild=True).changes


def test_without_a_time_all_baskets_have_a_say(till):
    sell(till, range(100, 150), "BEAKER")
    till.create(label_column="name", time_column=None)
    till.run()
    assert label(till) == "MUG"


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_server_in_a_hurry_drops_a_name_that_has_gone_and_catches_up_with_the_findings(till, is_busy):
    def label_after(change, findings_in):
        till.db.execute(change)
        call(till.db, "refresh", "shop")
        till.db.execute("UPDATE sluice_internal.job_state SET findings_due_at = now() + %s", [findings_in])
        till.run(scheduled=True, is_busy=is_busy)
        return label(till)

    till.create(label_column="name")
    till.run()
    assert label_after("UPDATE lines SET name = 'BEAKER' WHERE basket > 88", timedelta(hours=1)) == "MUG"
    assert till.job().findings_at < till.job().checked_at
    assert label_after("SELECT", timedelta()) == "BEAKER"
    assert till.job().findings_at == till.job().checked_at
    assert label_after("UPDATE lines SET name = 'CUP' WHERE basket > 88", timedelta(hours=1)) == "CUP"


def test_an_item_without_a_label_is_shown_trimmed(shop):
    shop.table([(1, "cup ", 1, 1), (1, "tea", 1, 1), (1, "tea ", 1, 1)])
    shop.create()
    shop.run()
    assert {row.item: row.label for row in shop.rows("items")} == {
        "cup ": "cup",
        "tea": "tea",
        "tea ": "tea (tea )",
    }
