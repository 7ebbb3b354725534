"""`sluice.recommend` against a plain reading of `sluice.partners` and `sluice.rules`."""

import random
from collections import defaultdict

import psycopg
import pytest

# Their order differs between code points and most collations.
ITEMS = ["a", "B", "c", "D", "é", "f g", "H,", "10", "9"]


def recommend(shop, basket, n=5, name="shop"):
    query = "SELECT item, label, confidence, lift, rule_id FROM sluice.recommend(%s, %s::text[], %s)"
    return shop.db.execute(f"{query} WHERE reason = 'partner'", [name, basket, n]).fetchall()


def fill(shop):
    """The last three items come late, and only the first two vary in quantity."""
    rng = random.Random(3)
    baskets = [rng.sample(ITEMS[: 6 + 3 * (key > 100)], rng.randint(1, 5)) for key in range(150)]
    shop.table(
        (key, item, rng.randint(1, 9) if item in ITEMS[:2] else 1, key)
        for key, basket in enumerate(baskets)
        for item in basket
    )


def expected(partners, rules, counts, basket):
    votes = defaultdict(list)
    for row in partners:
        if row.item in basket and row.partner not in basket and row.on_offer:
            votes[row.partner].append(row)
    for item in sorted(
        votes, key=lambda item: (-round(sum(row.weight for row in votes[item]), 6), counts[item], item)
    ):
        reason = min(votes[item], key=lambda row: (-row.weight, -counts[row.item], row.item))
        same = [
            rule.rule_id
            for rule in rules[reason.item, item]
            if (rule.count, rule.confidence, rule.lift)
            == pytest.approx((reason.count, reason.confidence, reason.lift))
        ]
        yield item, reason.partner_label, reason.confidence, reason.lift, same[0] if same else None


def check(shop):
    """Returns the offers for many baskets."""
    partners, rules, rng, offers = shop.rows("partners"), defaultdict(list), random.Random(4), []
    counts = {row.item: row.count for row in shop.rows("items")}
    for rule in shop.rows("rules"):
        rules[*rule.antecedent_items, *rule.consequent_items].append(rule)
    for _ in range(60):
        basket, n = rng.choices([*ITEMS, "unknown", None], k=rng.randint(0, 7)), rng.choice([1, 3, 2**31 - 1])
        offers += (found := recommend(shop, basket, n))
        assert found == list(expected(partners, rules, counts, basket))[:n]
    assert len(offers) > 60
    return offers


@pytest.mark.parametrize("kind", ["frequent", "up_to_date", "fuzzy", "fuzzy_up_to_date"])
def test_offers_follow_the_sum_of_weights_and_name_a_rule_that_says_the_same(shop, kind):
    fill(shop)
    shop.create("other", min_support=0.01)
    shop.run("other")
    shop.create(kind=kind, min_support=0.1, min_count=4, max_consequent=2)
    shop.run()
    assert {rule_id is None for *_, rule_id in check(shop)} == {True, False}


def test_offers_do_not_depend_on_the_support(shop):
    fill(shop)
    shop.create(min_support=0.005)
    assert recommend(shop, ["a"]) == []
    shop.run()
    before = check(shop)
    shop.alter(min_support=1)
    shop.run()
    assert check(shop) == [(*offer[:4], None) for offer in before]


def test_labels_ties_and_empty_questions(shop):
    shop.table()
    shop.fill("abC", "abC", "a", "x", "y", "z")
    shop.db.execute("ALTER TABLE lines ADD name text; UPDATE lines SET name = item || '!'")
    shop.create(label_column="name")
    shop.run()
    assert [row[:4] for row in recommend(shop, ["a"])] == [("C", "C!", 2 / 3, 2.0), ("b", "b!", 2 / 3, 2.0)]
    assert [row[0] for row in recommend(shop, ["a"], 1)] == ["C"]
    assert recommend(shop, ["a"], 0) == recommend(shop, ["a"], -1) == recommend(shop, ["a"], None) == []
    assert recommend(shop, None) == recommend(shop, []) == recommend(shop, ["x"]) == []


def test_a_huge_basket_is_judged_by_its_commonest_items(shop):
    basket = [f"own {number}" for number in range(201)]
    shop.table((key, item, 1, key) for key, own in enumerate(basket * 3) for item in (own, f"with {own}"))
    shop.insert((key, own, 1, key) for key, own in enumerate(basket[1:], 1000))
    shop.create()
    shop.run()
    offers = recommend(shop, [*basket, "with own 1"], 1000)
    assert {row[0] for row in offers} == {f"with {own}" for own in basket[2:]}


@pytest.mark.parametrize(
    ("name", "words"), [("notes", "for jobs on baskets"), ("nowhere", "no job 'nowhere'")]
)
def test_a_graph_job_or_an_unknown_one_is_refused(shop, name, words):
    shop.db.execute(
        "CREATE TABLE notes (id int, body jsonb); SELECT sluice.create_job('notes', kind => 'graph', "
        "source => 'notes', basket_column => 'id', graph_column => 'body', graph_format => 'document')"
    )
    with pytest.raises(psycopg.Error, match=words):
        recommend(shop, ["a"], name=name)
