"""Findings, read through SQL and checked against the source table."""

from collections import Counter, defaultdict
from itertools import combinations, zip_longest

import numpy as np
import pytest
from scipy.stats import fisher_exact

from pgsluice_miners.options.kinds import BASKET_KINDS

BASKETS, ONSET = 3000, 2000


def lines(time=lambda basket: basket):
    """Unrelated items; tea brings milk, gin and tonic together bring lime, kale takes off, figs stop."""
    random = np.random.default_rng(7)
    held = {f"other {n}": random.random(BASKETS) < 0.25 for n in range(10)}
    held |= {name: random.random(BASKETS) < 0.35 for name in ("tea", "gin", "tonic")}
    held["milk"] = random.random(BASKETS) < np.where(held["tea"], 0.7, 0.1)
    held["lime"] = random.random(BASKETS) < np.where(held["gin"] & held["tonic"], 0.9, 0.05)
    held["kale"] = random.random(BASKETS) < np.where(np.arange(BASKETS) >= ONSET, 0.4, 0.02)
    held["figs"] = (random.random(BASKETS) < 0.05) & (np.arange(BASKETS) < BASKETS // 2)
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
    assert len(insights) == 4 and not any(rule.quantity_matters for rule in insights)
    assert len({(rule.family, "tea" in items_of(rule)) for rule in insights}) == 2
    assert [rule.family for rule in insights[:2]] == [1, 2]
    assert not items_of(insights[0]) & items_of(insights[1])
    declines = shop.rows("declines", order="rank")
    assert [(row.pattern, row.items, row.terms) for row in trends] == [("kale", ["kale"], None)]
    assert (trends[0].pattern_id is None) == kind.startswith("fuzzy")
    assert trends[0].support_now == pytest.approx(0.4, abs=0.1)
    assert [(row.pattern, row.pattern_id, row.support_now) for row in declines] == [("figs", None, 0)]
    for rows in (insights, trends, declines):
        assert [row.rank for row in rows] == list(range(1, len(rows) + 1))
        assert all(0 < row.p_value <= 0.05 for row in rows)
    assert shop.job().notice is None or shop.job().notice.startswith("A whole table is scanned")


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
    ("kind", "at", "time"),
    [
        ("up_to_date", "integer", lambda basket: basket),
        ("up_to_date", "numeric", lambda basket: (basket // 70 - 40) / 4),
        ("up_to_date", "date", lambda basket: str(np.datetime64("2024-01-01") + basket // 30)),
        ("fuzzy_up_to_date", "integer", lambda basket: basket // 7),
    ],
)
def test_supports_around_the_onset_can_be_checked_in_sql(shop, kind, at, time):
    shop.table(lines(time), at=at)
    create(shop, kind)
    trend = shop.rows("trends", order="rank")[0]
    moment = "at::timestamp AT TIME ZONE 'UTC'" if at == "date" else "at"
    before, after = shop.db.execute(
        f"SELECT count(*) FILTER (WHERE item = 'kale')::float8 / count(DISTINCT basket), min(basket) "
        f"FROM lines GROUP BY {moment} >= %s ORDER BY 2",
        [trend.onset or trend.onset_number],
    )
    assert (trend.onset is None) != (trend.onset_number is None)
    assert (trend.support_before, trend.support_after) == pytest.approx((before[0], after[0]), rel=1e-12)
    assert abs(after[1] - ONSET) <= 0.02 * BASKETS


def test_an_update_gives_the_findings_of_a_rebuild(shop):
    def findings():
        insights = {(rule.rule_id, rule.rank): rule.p_value for rule in shop.rows("insights")}
        changes = [shop.rows(view, order="rank") for view in ("trends", "declines")]
        return insights, changes, shop.rows("timelines", order="pattern, period_start_number")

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
    shop.alter(kind="frequent", reset=["time_column"])
    shop.run()
    assert not any(map(shop.rows, ("trends", "declines", "timelines"))) and shop.rows("insights")
    shop.db.execute("DELETE FROM lines WHERE item IN ('milk', 'lime')")
    shop.run()
    assert shop.job().rules and not shop.rows("insights")


def test_lagging_findings_vanish_with_their_items(shop):
    shop.table(lines())
    create(shop, "frequent")
    shop.db.execute("DELETE FROM lines WHERE item IN ('kale', 'figs', 'milk')")
    shop.db.execute("UPDATE sluice_internal.job_state SET next_run_at = now()")
    shop.run(scheduled=True)
    assert shop.value("SELECT count(*) FROM sluice_internal.finding WHERE type = 'decline'") == 1
    assert not shop.rows("trends") and not shop.rows("declines") and len(shop.rows("insights")) == 3
    left = {item for row in shop.rows("timelines") for item in row.items}
    assert "tea" in left and not left & {"kale", "figs", "milk"}


def test_rules_in_which_the_quantity_matters_rank_first(shop):
    random = np.random.default_rng(8)
    party = random.random(BASKETS) < 0.5
    snacks = [
        (basket, item, 5 if party[basket] else 1, basket)
        for item in ("beer", "nuts")
        for basket in np.flatnonzero(random.random(BASKETS) < 0.4).tolist()
    ]
    shop.table(lines() + snacks)
    create(shop, "fuzzy")
    first, *others = shop.rows("insights", order="rank")
    assert first.quantity_matters and items_of(first) == {"beer", "nuts"}
    assert first.antecedent_terms == first.consequent_terms
    assert len(others) == 4 and not any(rule.quantity_matters for rule in others)


def stamps(start, minutes):
    return lambda basket: f"{np.datetime64(start, 'm') + minutes * basket}Z"


@pytest.mark.parametrize(
    ("kind", "at", "time", "period"),
    [
        ("frequent", "integer", lambda basket: basket - 70, "floor(at / 100.0) * 100"),
        ("up_to_date", "numeric", lambda basket: basket % 1000 / 2000, "floor(at * 100) / 100"),
        ("fuzzy", "timestamptz", stamps("2024-10-26T10:10", 1), "date_trunc('hour', at, 'Europe/Berlin')"),
        ("frequent", "timestamptz", stamps("2024-03-10", 20), "date_trunc('day', at, 'Europe/Berlin')"),
        ("frequent", "timestamptz", stamps("2020-02-10", 2000), "date_trunc('quarter', at, 'Europe/Berlin')"),
    ],
)
def test_timelines_equal_a_plain_count(shop, kind, at, time, period):
    shop.table([line for line in lines(time) if not 300 < line[0] < 500], at=at)
    create(shop, kind, timezone="Europe/Berlin")
    periods = defaultdict(list)
    query = f"SELECT min({period}), array_agg(item), array_agg(quantity::int) FROM lines GROUP BY basket"
    for start, items, quantities in shop.db.execute(query):
        periods[start if at == "timestamptz" else float(start)].append(
            dict(zip(items, quantities, strict=True))
        )
    rows = shop.rows("timelines")
    for row in rows:
        baskets = periods[row.period_start or row.period_start_number]
        degrees = [
            min(degree(held.get(item), term) for item, term in zip_longest(row.items, row.terms or []))
            for held in baskets
        ]
        assert row[6:] == pytest.approx((sum(degrees), len(baskets), sum(degrees) / len(baskets)))
    wanted = {frozenset([row.item]) for row in shop.rows("items")} | set(map(items_of, shop.rows("insights")))
    assert Counter(frozenset(row.items) for row in rows) == dict.fromkeys(wanted, len(periods))
    assert len(wanted) > 17 and 20 < len(periods) <= 60


def degree(quantity, term):
    return quantity is not None and {None: 1, "Low": (5 - quantity) / 4, "High": (quantity - 1) / 4}[term]


def test_only_the_timelines_that_moved_are_written(shop):
    def versions():
        return set(shop.db.execute("SELECT pattern, xmin::text FROM sluice_internal.timeline"))

    shop.table(lines(lambda basket: basket // 60))
    create(shop, "frequent")
    before = versions()
    shop.restart()
    shop.insert([(BASKETS, "kale", 1, 50)])
    shop.run()
    assert [pattern for pattern, _ in versions() - before] == ["kale"]
    newest = {row.pattern: row[6] for row in shop.rows("timelines") if row.period_start_number == 50}
    assert len(newest) == len(before) and sum(newest.values()) == newest["kale"] == 1


def test_a_headline_names_a_joined_column_without_its_table_where_that_is_clear(shop):
    shop.db.execute("""
        CREATE TABLE shops (id integer PRIMARY KEY, region text, name text);
        INSERT INTO shops VALUES (0, 'north', NULL), (1, NULL, 'Dock'), (2, NULL, NULL);
        CREATE TABLE lines (basket integer, item text, shop integer REFERENCES shops);
        INSERT INTO lines SELECT n, (ARRAY['tea', 'rum', 'jam'])[n % 3 + 1], n % 3
        FROM generate_series(1, 300) n
    """)
    shop.create(attribute_column="shops.region, shops.name", quantity_column=None, time_column=None)
    shop.run()
    rows = {frozenset([row.antecedent, row.consequent]): row.headline for row in shop.rows("insights")}
    assert " region=north" in rows[frozenset(["shops.region=north", "tea"])]
    assert " shops.name=Dock" in rows[frozenset(["shops.name=Dock", "rum"])]
