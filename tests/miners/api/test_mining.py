import numpy as np
import pandas as pd
import pytest

from pgsluice_miners.api import mine, mine_frame
from pgsluice_miners.errors import MiningError


def test_a_frame_with_times_returns_and_gaps():
    frame = pd.DataFrame(
        {
            "order": [1, 2, 3, 4, 4, 5, 5, 5, None],
            "product": ["x", "x", "x", "y", "z", "y", "z", "z", "x"],
            "quantity": [1, 1, 1, 1, 1, 1, 2, -2, 1],
            "at": pd.to_datetime([f"2026-01-0{day}" for day in (1, 2, 3, 4, 4, 5, 5, 5, 6)]),
        }
    )
    mined = mine_frame(
        frame, "order", "product", "quantity", "at", kind="up_to_date", min_support=0.6, min_count=1
    )
    assert [(p.items, p.count, p.baskets, p.since) for p in mined.patterns] == [
        (("x",), 3, 5, None),
        (("y",), 2, 2, pd.Timestamp("2026-01-04")),
    ]


def test_lift_averages_one_on_independent_quantities():
    rng = np.random.default_rng(0)
    baskets = [
        {item: int(rng.integers(1, 13)) for item in "abcdef" if rng.random() < 0.6} for _ in range(5000)
    ]
    rules = mine(baskets, "fuzzy", min_support=0.001, min_confidence=0, max_length=2).rules
    assert len(rules) == 6 * 3 * 5 * 3
    assert np.mean([rule.lift for rule in rules]) == pytest.approx(1, abs=0.015)
    # The crisp formula would claim a link between these unrelated items.
    assert np.mean([r.count * r.baskets / (r.antecedent_count * r.consequent_count) for r in rules]) > 1.1


def test_no_baskets_give_no_patterns():
    assert mine([]).patterns == mine([[], [None]], "fuzzy_up_to_date").rules == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"min_support": 2}, "min_support must be a share above 0"),
        ({"max_length": 1.5}, "max_length must be a whole number"),
        ({"exclude_items": "milk"}, "exclude_items must be a list"),
        ({"alpha_cut": 0.5}, "not an option of kind frequent"),
        ({"kind": "fuzzy", "terms": ["a"], "peaks": ["x"]}, "peaks must be finite"),
        ({"support": 0.1}, "no option support"),
        ({"algorithm": "apriori"}, "algorithm must be one of eclat, tree, not 'apriori'"),
        ({"kind": "graph"}, "kind must be one of"),
        ({"kind": "fuzzy", "terms": ["a", "b"], "peaks": [2, 1]}, "peaks must"),
    ],
)
def test_wrong_options_are_named(arguments, message):
    with pytest.raises(MiningError, match=message):
        mine([["a"]], **arguments)


def test_a_list_of_strings_is_not_taken_for_baskets_of_letters():
    with pytest.raises(MiningError, match="basket 0 is a string"):
        mine(["tea", "milk"])
