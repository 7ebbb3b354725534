"""Shards in this process: any number gives the same, for any type of key."""

import pytest

from tests.miners.trees.test_tree_growth import break_node_links

VIEWS = (
    "patterns",
    "rules",
    "items",
    "insights",
    "trends",
    "declines",
    "timelines",
    "partners",
    "substitutes",
)


def stock(shop, basket="integer"):
    shop.table(basket=basket)
    baskets = ["ab", "cy", "dy", "e", "abe"] * 60 + ["ab", "cx", "dx", "ex"] * 30
    shop.insert((key, item, 1 + key % 3, key) for key, own in enumerate(baskets) for item in own)
    shop.insert([(None, "a", 1, 0), (1000, "z" * 3000, 1, 0)])


def test_changing_the_number_costs_one_rebuild_and_changes_no_row(shop):
    stock(shop)
    shop.create(kind="fuzzy_up_to_date", min_support=None)
    shop.run()
    before = {view: sorted(shop.rows(view), key=repr) for view in VIEWS}
    assert all(before.values()) and shop.job().shards == 1
    for shards in (7, 2):
        shop.alter(shards=shards)
        assert [shop.run().mode, shop.run().mode] == ["rebuild", "update"]
        assert {view: sorted(shop.rows(view), key=repr) for view in VIEWS} == before
        assert shop.value("SELECT count(*) FROM sluice_internal.snapshot_part") == shop.job().shards == shards


@pytest.mark.parametrize(("kind", "shards"), [("frequent", None), ("fuzzy_up_to_date", 3)])
def test_verify_can_mine_from_the_tree(shop, kind, shards, monkeypatch):
    shop.table()
    shop.insert((key, item, 1, key) for key, own in enumerate(["ab", "ac", "bc", "abc"] * 30) for item in own)
    shop.create(kind=kind, shards=shards)
    shop.run(verify=True, algorithm="tree")
    break_node_links(monkeypatch)
    shop.run(verify=True)
    assert "pattern" in {table for table, _ in shop.attempt(verify=True, algorithm="tree").differences}


@pytest.mark.parametrize("basket", ["smallint", "text", "numeric", "jsonb"])
def test_a_change_reaches_the_shard_that_read_its_basket(shop, basket):
    stock(shop, basket)
    shop.create(shards=3)
    shop.run()
    respelled = "basket::text::numeric::numeric(9, 2)::text" if basket in ("numeric", "jsonb") else "basket"
    shop.db.execute(f"UPDATE lines SET basket = {respelled}::{basket}, quantity = 2 WHERE item = 'a'")
    shop.db.execute("INSERT INTO lines VALUES (NULL, 'b', 1, 0)")
    shop.run(verify=True)
    job = shop.job()
    assert (job.baskets, job.ignored_lines, shop.counts()["ab"], len(shop.rows("rejected"))) == (
        420,
        2,
        150,
        1,
    )
    assert shop.value("SELECT min(baskets) FROM sluice_internal.shard") > 100


def test_a_part_that_no_commit_named_is_swept(ready):
    ready.db.execute(
        "INSERT INTO sluice_internal.snapshot_part SELECT id, 'x', 0, 'y' FROM sluice_internal.job"
    )
    ready.restart()
    assert ready.run(verify=True).mode == "update"
    assert ready.value("SELECT count(*) FROM sluice_internal.snapshot_part") == 1
