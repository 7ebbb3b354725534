"""`sluice.recommend` against a plain reading of `sluice.rules`."""

import random

import psycopg
import pytest

# Their order differs between code points and most collations.
ITEMS = ["a", "B", "c", "D", "é", "f g", "H,", "10", "9"]


def recommend(shop, basket, n=5, name="shop"):
    return shop.db.execute("SELECT * FROM sluice.recommend(%s, %s::text[], %s)", [name, basket, n]).fetchall()


def fill(shop):
    """Few enough patterns that small baskets are searched by subset, and large ones by pattern."""
    rng = random.Random(3)
    baskets = [rng.sample(ITEMS[: 6 + 3 * (key > 100)], rng.randint(1, 5)) for key in range(150)]
    shop.table([(key, item, 1, key) for key, basket in enumerate(baskets) for item in basket])


def check(shop):
    rules, rng, offers = {rule.rule_id: rule for rule in shop.rows("rules")}, random.Random(4), 0
    for _ in range(60):
        basket, n, best = (
            rng.choices([*ITEMS, "unknown", None], k=rng.randint(0, 7)),
            rng.choice([1, 3, 20]),
            {},
        )
        fitting = [r for r in rules.values() if r.lift > 1 and set(r.antecedent_items) <= set(basket)]
        for rule in fitting:
            for item in set(rule.consequent_items) - set(basket):
                best[item] = max(best.get(item, 0), rule.confidence)
        found = recommend(shop, basket, n)
        assert [row[2] for row in found] == sorted(best.values(), reverse=True)[:n]
        assert len({row[0] for row in found}) == len(found)
        for item, _, confidence, lift, rule_id in found:
            rule = rules[rule_id]
            assert rule in fitting and item in rule.consequent_items
            assert (confidence, lift) == (best[item], pytest.approx(rule.lift))
            assert rule.confidence == confidence
        offers += len(found)
    assert offers > 60


@pytest.mark.parametrize(
    "options", [{}, {"max_consequent": 2}, {"max_length": 2}, {"kind": "up_to_date", "min_count": 4}]
)
def test_each_item_comes_by_its_most_confident_rule(shop, options):
    fill(shop)
    shop.create("other", min_support=0.01)
    shop.run("other")
    shop.create(min_support=0.01, **options)
    shop.run()
    check(shop)


def test_the_published_rules_serve_until_new_options_are_run(shop):
    fill(shop)
    shop.create(min_support=0.005)
    assert recommend(shop, ["a"]) == []
    shop.run()
    # Enough for a basket of four items to be searched by subset.
    assert shop.job().patterns > 160
    shop.alter(max_length=2)
    check(shop)


def test_a_best_seller_without_lift_is_not_offered(shop):
    shop.table()
    shop.fill("abz", "abz", "az", "cz", "cz", "z")
    shop.db.execute("ALTER TABLE lines ADD name text; UPDATE lines SET name = upper(item)")
    shop.create(label_column="name")
    shop.run()
    assert [row[:4] for row in recommend(shop, ["a"])] == [("b", "B", 2 / 3, 2.0)]
    assert recommend(shop, ["a"], 0) == recommend(shop, ["a"], None) == recommend(shop, None) == []


@pytest.mark.parametrize(("name", "words"), [("shop", "frequent and up_to_date"), ("nowhere", "nowhere")])
def test_a_fuzzy_or_unknown_job_is_refused(shop, name, words):
    shop.table()
    shop.create(kind="fuzzy")
    with pytest.raises(psycopg.Error, match=words):
        recommend(shop, ["a"], name=name)
