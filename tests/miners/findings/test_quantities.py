"""Insights about quantities: beyond the basket's scale, and in plain ranges."""

from collections import Counter
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from benchmarks.planted import lists
from benchmarks.planted_orders import SCALES, add_relations, of_mixed_scale
from pgsluice_miners.api import mine, mine_frame


@pytest.mark.parametrize("scales", SCALES)
def test_the_scale_of_orders_is_no_finding_but_a_relation_among_them_is(scales):
    shop = of_mixed_scale(0, scales, 15_000, 40, each=6)
    found = lists(shop, "fuzzy", min_support=0.02)
    assert set(map(frozenset, found["insights"])) == shop.rules and not found["quantities"]
    add_relations(shop, 0, 3)
    assert (
        set(map(frozenset, lists(shop, "fuzzy", min_support=0.02)["quantities"]))
        == shop.quantity_rules
        != set()
    )


@pytest.mark.parametrize("unit", [1, Decimal("0.1")])
@pytest.mark.parametrize("options", [{}, {"alpha_cut": 0.75}, {"strongest_only": True}, {"term_count": 5}])
def test_ranges_hold_just_the_quantities_that_fit_and_count_whole_baskets(unit, options):
    random = np.random.default_rng(0)
    baskets = [
        {f"plain {n}": unit * int(random.integers(1, 30)) for n in random.permutation(9)[:3]}
        for _ in range(3000)
    ]
    for basket in baskets[::4]:
        basket["cup"] = unit * int(random.integers(1, 30))
        basket["saucer"] = basket["cup"] if random.random() < 0.8 else unit * int(random.integers(1, 30))
    (insight,) = [each for each in mine(baskets, "fuzzy", **options).insights if each.quantity_matters]
    items = insight.antecedent + insight.consequent
    bounds = list(zip(items, insight.quantity_from, insight.quantity_to, strict=True))

    def within(bounds):
        return [
            basket
            for basket in baskets
            if all(
                item in basket and (low or 0) <= float(basket[item]) <= (high or 99)
                for item, low, high in bounds
            )
        ]

    assert (insight.plain_count, insight.plain_antecedent_count) == (
        len(within(bounds)),
        len(within(bounds[:1])),
    )
    seen = Counter(tuple(float(basket[item]) for item in items) for basket in within(bounds))
    assert insight.usual_quantities == min(seen, key=lambda each: (-seen[each], each))
    assert all(bound % 1 == 0 for _, *own in bounds for bound in own if bound and unit == 1)
    if "alpha_cut" in options:
        assert (insight.plain_count, insight.plain_antecedent_count) == (
            insight.count,
            insight.antecedent_count,
        )


def test_quantities_beyond_a_float_have_finite_ranges():
    amounts = Decimal("1e-400"), Decimal("1e400")
    baskets = [{"cup": one, "saucer": one, "jam": other} for one in amounts for other in amounts] * 100
    (insight,) = mine(baskets, "fuzzy").insights
    numbers = [*insight.quantity_from, *insight.quantity_to, *insight.usual_quantities]
    assert insight.quantity_matters and np.isfinite([each or 0 for each in numbers]).all()


def test_one_rows_number_is_never_the_usual_one():
    random = np.random.default_rng(0)
    salary = random.normal(0, 1000, 2000)
    frame = pl.DataFrame({"salary": salary, "left": salary < random.normal(-500, 300, 2000)})
    (insight,) = mine_frame(frame, kind="fuzzy", attribute_column=["salary", "left"]).insights
    place = (insight.antecedent + insight.consequent).index("salary")
    assert insight.quantity_from == insight.usual_quantities == (None, None)
    assert insight.plain_count == (frame["left"].to_numpy() & (salary <= insight.quantity_to[place])).sum()
