"""A notice names the cause, and following its advice cures it."""

import re

import pytest

from pgsluice_miners.options.kinds import BASKET_KINDS

HEALTHY = ["ab", "abc", "bc", "ac"] * 30


def notice_of(shop, **options):
    shop.create(**options)
    shop.run()
    return shop.job().notice


def follow(shop):
    """Set each option as the notice says, and run again."""
    advice = dict(re.findall(r"(m\w+_\w+) (?:from \S+ )?to (\d+(?:\.\d+)?)", shop.job().notice))
    assert advice
    shop.alter(**advice)
    shop.run()
    return shop.job()


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_a_job_has_no_notice_once_it_has_rows(shop, kind):
    shop.table()
    assert "no rows" in notice_of(shop, kind=kind)
    shop.fill(*HEALTHY)
    shop.run()
    assert shop.job().notice is None
    shop.db.execute("DELETE FROM lines")
    shop.run()
    assert "no rows" in shop.job().notice


@pytest.mark.parametrize(
    ("lines", "options", "words"),
    [
        ([(1, "a", 1, 1)], {"filter": "item LIKE '%z{}'"}, "passes the filter"),
        ([(1, "a", None, 1), (None, "a", 1, 1), (2, " ", 1, 1)], {}, "every line (3 in all) is ignored"),
        ([(1, "a", 1, 1)], {"exclude_items": ["a"]}, "exclude_items"),
        ([(1, "a", -1, 1), (2, None, 1, 1)], {}, "quantity_column"),
        ([(1, "a", 1, 1), (1, "b", 1, 1)], {"max_basket_size": 1}, "raise max_basket_size"),
        ([(n, "a", 1, n) for n in range(40)], {}, "every basket has just one item"),
        ([(1, "a", 1, 1), (1, "b", 1, 1)], {}, "only 1 basket,"),
        (
            [(1, "a", 2, 1)],
            {"kind": "fuzzy", "terms": ["Low", "High"], "peaks": [1, 3], "alpha_cut": 0.9},
            "Lower alpha_cut",
        ),
    ],
)
def test_the_cause_is_named(shop, lines, options, words):
    shop.table(lines)
    assert words in notice_of(shop, **options)


@pytest.mark.parametrize(
    ("kind", "options", "named"),
    [
        ("fuzzy", {"min_support": 0.9}, {"min_support"}),
        ("up_to_date", {"min_count": 500}, {"min_count"}),
        ("frequent", {"min_support": 1, "min_count": 500}, {"min_support", "min_count"}),
        ("frequent", {"min_support": 0.7}, {"min_support"}),
        ("fuzzy_up_to_date", {"min_count": 80}, {"min_count"}),
        ("up_to_date", {"min_confidence": 0.9}, {"min_confidence"}),
    ],
)
def test_the_advised_thresholds_give_rules(shop, kind, options, named):
    shop.table()
    shop.fill(*HEALTHY)
    assert set(re.findall(r"min_\w+", notice_of(shop, kind=kind, **options))) == named
    assert shop.job().rules == 0
    job = follow(shop)
    assert job.rules and job.notice is None


def test_rules_that_were_not_asked_for_are_not_missed(shop):
    shop.table()
    shop.fill(*HEALTHY)
    assert notice_of(shop, max_consequent=0) is None


def test_patterns_from_very_few_baskets(shop):
    shop.table()
    shop.fill(*HEALTHY, *(f"a{letter}" for letter in "defghijklm"))
    assert "rest on very few baskets" in notice_of(shop, min_support=0.005)
    assert follow(shop).notice is None


@pytest.mark.parametrize("kind", ["frequent", "fuzzy"])
def test_patterns_from_a_few_huge_baskets(shop, kind):
    shop.table()
    shop.fill(*HEALTHY, *["abcdefghijklmn"] * 6)
    assert "the 6 of 126 with more than 8 items" in notice_of(shop, kind=kind, min_support=0.04)
    job = follow(shop)
    assert (job.baskets, job.notice) == (120, None)
