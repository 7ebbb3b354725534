"""Numbers that are stored in packs: they read back as written, and spare their rows."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pgsluice.kinds.baskets.tables import RULE
from pgsluice.publishing import Mirrors, Publisher, Rows
from pgsluice_miners.core import Strings
from tests.shop import call


def test_any_series_of_rows_reads_back_and_leaves_no_spare_pack(shop):
    shop.table()
    shop.create()
    set_id, names = shop.value("SELECT id FROM sluice_internal.result_set"), list(RULE.packed)
    stored = f"SELECT antecedent_id, {', '.join(names)} FROM sluice_internal.segment_rule_unpacked ORDER BY 1"

    table = replace(RULE, name="segment_rule", key=["antecedent_id"])
    # A seed, the share of 150 keys that have a row, the share of numbers that are 0, and whether to restart.
    shares = st.sampled_from([0, 0.1, 0.9, 1])
    steps = st.lists(st.tuples(st.integers(0, 3), shares, shares, st.booleans()), min_size=2, max_size=6)

    @given(steps)
    def check(steps):
        mirrors, most, before = Mirrors(), 0, np.full((4, 150), np.nan)
        with shop.db.transaction(force_rollback=True):
            for seed, present, zero, restarts in steps:
                rng, mirrors = np.random.default_rng(seed), Mirrors() if restarts else mirrors
                numbers = rng.integers(-(2**31), 2**31, (4, 150)) * (rng.random((4, 150)) >= zero)
                keys = np.flatnonzero(rng.random(150) < present)
                values = dict(zip(names, [*numbers[:3, keys], numbers[3, keys] / 7], strict=True))
                # All rows, or just the upserts and deletes.
                now = np.where(np.isin(np.arange(150), keys), numbers, np.nan)
                at = keys if seed % 2 else np.flatnonzero((now != before).any(axis=0))
                columns = dict(zip(names, [*numbers[:3, at], numbers[3, at] / 7], strict=True))
                rows = Rows.of(RULE, Strings.of_numbers(at), columns | dict.fromkeys(RULE.fixed, at))
                publisher, before = Publisher(shop.db, set_id, 0, 0, mirrors), now
                publisher.set(table, rows if seed % 2 else rows._replace(stays=np.isin(at, keys)))
                publisher.write()
                assert shop.db.execute(stored).fetchall() == list(zip(keys, *values.values(), strict=True))
                slots = [
                    slot
                    for (slot,) in shop.db.execute("SELECT slot FROM sluice_internal.segment_rule")
                    if slot
                ]
                assert len(set(slots)) == len(slots) == numbers[:, keys].any(axis=0).sum()
                assert set(shop.versions("rule_pack")) == {slot // 32 for slot in slots}
                # A free slot is used before a new one is made.
                most = max(most, len(slots))
                assert all(slot - (set_id << 32) < most for slot in slots)

    check()


def test_deleting_an_old_basket_moves_recent_rules_without_rewriting_them(shop):
    shop.table()
    shop.fill(*["a"] * 100, *["abcde"] * 10)
    shop.create(kind="up_to_date", min_support=0.5, min_count=5)
    shop.check()
    before = shop.versions("rule") | shop.versions("pattern")
    shop.db.execute("DELETE FROM lines WHERE basket = 1")
    changes = shop.check(mode="update").changes
    after = shop.versions("rule") | shop.versions("pattern")
    assert changes["rule", "updated"] == shop.job().rules > 32
    assert [
        row.pattern for row in shop.rows("patterns") if before[row.pattern_id] != after[row.pattern_id]
    ] == ["a"]
    assert all(before[row.rule_id] == after[row.rule_id] for row in shop.rows("rules"))


def test_packs_go_with_their_segment_and_their_job(shop):
    shop.table()
    shop.fill(*["ab"] * 12)
    shop.db.execute("ALTER TABLE lines ADD store integer GENERATED ALWAYS AS (basket % 2) STORED")
    shop.create(kind="fuzzy", segment_column="store")
    shop.run()
    assert len(shop.versions("rule_pack")) == 3
    shop.db.execute("DELETE FROM lines WHERE store = 1")
    shop.run()
    assert len(shop.versions("rule_pack")) == 2
    call(shop.db, "drop_job", "shop")
    assert not shop.versions("rule_pack") and not shop.versions("item_pack")
