"""Insights and trends, read through SQL and checked against the source table."""

from itertools import combinations

import numpy as np
import pytest
from scipy.stats import fisher_exact

from pgsluice_miners.options.kinds import BASKET_KINDS

BASKETS, ONSET = 3000, 2000


def lines(time=lambda basket: basket):
    """Ten unrelated items; tea brings milk, gin and tonic together bring lime, and kale takes off."""
    random = np.random.default_rng(7)
    held = {f"other {n}": random.random(BASKETS) < 0.25 for n in range(10)}
    held |= {name: random.random(BASKETS) < 0.35 for name in ("tea", "gin", "tonic")}
    held["milk"] = random.random(BASKETS) < np.where(held["tea"], 0.7, 0.1)
    held["lime"] = random.random(BASKETS) < np.where(held["gin"] & held["tonic"], 0.9, 0.05)
    held["kale"] = random.random(BASKETS) < np.where(np.arange(BASKETS) >= ONSET, 0.4, 0.02)
    return [
        (basket, item, int(random.choice([1, 1, 1, 2])), time(basket))
        for item, where in held.items()
        for basket in np.flatnonzero(where).tolist()
    ]


def create(shop, kind, **options):
    terms = {"terms": ["Low", "High"], "peaks": [1, 5]} if kind.startswith("fuzzy") else {}
    shop.create(kind=kind, min_support="0.03", **terms, **options)
    shop.run()


def items_of(rule):
    return frozenset(rule.antecedent_items + rule.consequent_items)


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_each_kind_shows_what_was_planted_and_nothing_else(shop, kind):
    shop.table(lines())
    create(shop, kind)
    insights, trends = shop.rows("insights", order="rank"), shop.rows("trends", order="rank")
    cocktail = [
        frozenset(c) for n in (2, 3) for c in combinations(("gin", "tonic", "lime"), n) if "lime" in c
    ]
    assert set(map(items_of, insights)) == {frozenset({"tea", "milk"}), *cocktail}
    assert len({rule.pattern_id for rule in insights}) == len(insights)
    assert not items_of(insights[0]) & items_of(insights[1])
    assert {tuple(trend.items) for trend in trends} == ({("kale",)} if "up_to_date" in kind else set())
    for rows in (insights, trends):
        assert [row.rank for row in rows] == list(range(1, len(rows) + 1))
        assert all(0 < row.p_value <= 0.05 for row in rows)
    assert shop.job().notice is None or shop.job().notice.startswith("Each run scans")


def test_a_p_value_covers_fishers_test_against_every_simpler_rule(shop):
    shop.table(lines())
    create(shop, "frequent")
    baskets = [set(row[0]) for row in shop.db.execute("SELECT array_agg(item) FROM lines GROUP BY basket")]
    insights = shop.rows("insights")
    assert max(rule.antecedent_length for rule in insights) == 2
    for rule in insights:
        left, (right,) = set(rule.antecedent_items), rule.consequent_items
        for simpler in (set(part) for n in range(len(left)) for part in combinations(left, n)):
            table = np.zeros((2, 2), int)
            for basket in baskets:
                table[int(left <= basket), int(right in basket)] += simpler <= basket
            assert fisher_exact(table, alternative="greater").pvalue * 16 * 15 <= rule.p_value


@pytest.mark.parametrize(
    ("kind", "at", "time", "degree"),
    [
        ("up_to_date", "integer", lambda basket: basket, "1"),
        ("up_to_date", "numeric", lambda basket: (basket // 70 - 40) / 4, "1"),
        ("up_to_date", "date", lambda basket: str(np.datetime64("2024-01-01") + basket // 30), "1"),
        ("fuzzy_up_to_date", "integer", lambda basket: basket // 7, "(5 - quantity) / 4"),
    ],
)
def test_supports_around_the_onset_can_be_checked_in_sql(shop, kind, at, time, degree):
    shop.table(lines(time), at=at)
    create(shop, kind)
    trend = shop.rows("trends", order="rank")[0]
    moment = "at::timestamp AT TIME ZONE 'UTC'" if at == "date" else "at"
    before, after = shop.db.execute(
        f"SELECT sum({degree}) FILTER (WHERE item = 'kale')::float8 / count(DISTINCT basket), min(basket) "
        f"FROM lines GROUP BY {moment} >= %s ORDER BY 2",
        [trend.onset or trend.onset_number],
    )
    assert (trend.onset is None) != (trend.onset_number is None)
    assert (trend.support_before, trend.support_after) == pytest.approx((before[0], after[0]), rel=1e-12)
    assert abs(after[1] - ONSET) <= 0.02 * BASKETS


def test_an_update_gives_the_findings_of_a_rebuild(shop):
    def findings():
        insights = {(rule.rule_id, rule.rank): rule.p_value for rule in shop.rows("insights")}
        return insights, shop.rows("trends", order="rank")

    everything = lines()
    shop.table([line for line in everything if line[0] % 20])
    create(shop, "up_to_date")
    old = findings()
    shop.insert([line for line in everything if line[0] % 20 == 0])
    shop.db.execute("DELETE FROM lines WHERE basket % 50 = 1")
    assert shop.run().mode == "update"
    updated = findings()
    shop.run(rebuild=True)
    assert updated == findings() != old


def test_findings_go_with_their_cause(shop):
    shop.table(lines())
    create(shop, "up_to_date")
    assert shop.rows("trends") and shop.rows("insights")
    shop.alter(kind="frequent")
    shop.run()
    assert not shop.rows("trends") and shop.rows("insights")
    shop.db.execute("DELETE FROM lines WHERE item IN ('milk', 'lime')")
    shop.run()
    assert shop.job().rules and not shop.rows("insights")
