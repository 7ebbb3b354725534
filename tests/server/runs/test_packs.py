"""Numbers that are stored in packs: they read back as written, and spare their rows."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pgsluice.database import wire
from pgsluice.kinds.baskets.tables import RULE
from pgsluice.publishing import Publication
from pgsluice_miners.core import Strings
from tests.shop import call


def test_any_series_of_rows_reads_back_and_leaves_no_spare_pack(shop):
    shop.table()
    shop.create()
    set_id, names = shop.value("SELECT id FROM sluice_internal.result_set"), list(RULE.packed)
    stored = f"SELECT antecedent_id, {', '.join(names)} FROM sluice_internal.rule_unpacked ORDER BY 1"

    # A seed, the share of 150 keys that have a row, the share of numbers that are 0, and whether to restart.
    shares = st.sampled_from([0, 0.1, 0.9, 1])
    steps = st.lists(st.tuples(st.integers(0, 3), shares, shares, st.booleans()), min_size=2, max_size=6)

    @given(steps)
    def check(steps):
        memory, most = {}, 0
        with shop.db.transaction(force_rollback=True):
            for seed, present, zero, restarts in steps:
                rng, memory = np.random.default_rng(seed), {} if restarts else memory
                numbers = rng.integers(-(2**31), 2**31, (4, 150)) * (rng.random((4, 150)) >= zero)
                keys = np.flatnonzero(rng.random(150) < present)
                values = dict(zip(names, [*numbers[:3, keys], numbers[3, keys] / 7], strict=True))
                publication = Publication(shop.db, set_id, memory)
                publication.set_now(
                    publication.mirror(
                        RULE, ["antecedent_id"], lambda ids: Strings.of_numbers(wire.values(ids, "int8"))
                    ),
                    Strings.of_numbers(keys),
                    values,
                    lambda at, keys=keys: dict.fromkeys(RULE.fixed, keys[at]),
                )
                assert shop.db.execute(stored).fetchall() == list(zip(keys, *values.values(), strict=True))
                slots = [slot for (slot,) in shop.db.execute("SELECT slot FROM sluice_internal.rule") if slot]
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
