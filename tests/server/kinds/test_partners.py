"""`sluice.partners` follows the baskets, and only what moves is written."""

import random
from collections import Counter, defaultdict
from itertools import product

import pytest

from tests import reference


def check(shop):
    """Compare the view with a plain count of the source. Returns its rows without the job."""
    lines = shop.db.execute("SELECT basket, item, quantity, at FROM lines").fetchall()
    baskets = [held for _, held in reference.baskets_of(lines, shop.options["shop"])]
    counts = Counter(pair for basket in baskets for pair in product(basket, repeat=2))

    def score(a, b):
        return counts[a, b] / ((counts[a, a] + 50) * (counts[b, b] + 50)) ** 0.5

    best = defaultdict(list)
    close = [
        (a, b) for (a, b), count in counts.items() if a != b and count >= (2 if len(baskets) < 100 else 3)
    ]
    for a, b in sorted(close, key=lambda pair: -score(*pair)):
        best[a].append(score(a, b))
    rows, ranks = shop.rows("partners", order="item, rank"), Counter()
    for row in rows:
        both, own, other = (
            counts[pair] for pair in ((row.item, row.partner), (row.item,) * 2, (row.partner,) * 2)
        )
        ranks[row.item] += 1
        assert (row.count, row.rank) == (both, ranks[row.item])
        assert (row.confidence, row.lift) == pytest.approx((both / own, both * len(baskets) / own / other))
        assert row.score == pytest.approx(score(row.item, row.partner)) and row.score > 0
        assert row.score == pytest.approx(best[row.item][row.rank - 1])
    assert ranks == {item: min(len(scores), 20) for item, scores in best.items()}
    return [row[1:] for row in rows]


def random_lines(rng, keys, items, most):
    return [
        (key, f"i{item}", rng.randint(1, 9), key)
        for key in keys
        for item in rng.sample(range(items), rng.randint(1, most))
    ]


def versions(shop):
    return set(shop.db.execute("SELECT id, xmin::text FROM sluice_internal.partner"))


@pytest.mark.parametrize("kind", ["frequent", "up_to_date", "fuzzy", "fuzzy_up_to_date"])
def test_updates_give_what_a_new_job_would(shop, kind):
    rng = random.Random(1)
    shop.table(random_lines(rng, range(120), 30, 8))
    options = {"kind": kind, "max_basket_size": 7, "exclude_items": ["i3"]}
    shop.create(**options)
    changes = [
        "DELETE FROM lines WHERE item IN ('i1', 'i2') OR basket % 7 = 0",
        "UPDATE lines SET item = 'i1' WHERE item = 'i4' AND basket > 60",
        "UPDATE lines SET quantity = -1 WHERE item = 'i5'",
        "DELETE FROM lines WHERE item <> 'i6' AND basket IN (SELECT basket FROM lines WHERE item = 'i6')",
    ]
    for step, change in enumerate(changes):
        shop.run()
        check(shop)
        shop.db.execute(change)
        shop.insert(random_lines(rng, range(200 + 5 * step, 205 + 5 * step), 6, 1))
        if step == 2:
            shop.restart()
    assert shop.run().mode == "update"
    shop.create("new", **options)
    shop.run("new")
    assert check(shop) == [row[1:] for row in shop.rows("partners", "new", "item, rank")]
    shop.db.execute("DELETE FROM lines")
    shop.run()
    assert check(shop) == []


def test_one_basket_rewrites_few_rows_and_a_rebuild_none(shop):
    shop.table(random_lines(random.Random(2), range(2000), 300, 20))
    shop.create()
    shop.run()
    before = versions(shop)
    shop.run(rebuild=True)
    assert versions(shop) == before and len(before) == 300
    shop.insert([(2000, item, 1, 2000) for item in ("i1", "i2")])
    shop.run()
    assert 2 <= len(versions(shop) - before) <= 30
    check(shop)


def test_measures_agree_with_each_other_while_findings_lag(shop):
    shop.table()
    shop.fill("ab", "ab", "ac", "d")
    shop.create()
    shop.run()
    before = check(shop)
    shop.fill("ab", "a", "a", first=5)
    shop.db.execute("UPDATE sluice_internal.job_state SET next_run_at = now()")
    shop.run(scheduled=True)
    assert shop.job().baskets == 7
    assert [row[1:] for row in shop.rows("partners", order="item, rank")] == before
    shop.run()
    assert check(shop) != before
