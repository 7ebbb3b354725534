"""The sentences of rules about quantities, for the ranges that the recounted shops lack."""

import pytest

from pgsluice_migrations.findings import INSIGHT

FOUND = {
    "quantity_matters": True,
    "labels": ["age", "gift", "ham"],
    "are_measures": [True, False, False],
    "are_whole": [True, True, False],
    "antecedent_length": 2,
    "plain_antecedent_count": 1200,
    "plain_count": 90,
    "usual_count": 9,
    "quantity_from": [None, None, None],
    "quantity_to": [0.0, None, 0.25],
    "usual_quantities": [-3.0, None, 0.1],
}
START = "Of the 1,200 baskets with age up to 0 and gift, 90 have "


@pytest.mark.parametrize(
    ("changes", "rest"),
    [
        ({}, "up to 0.25 × ham; most often -3 and 0.1."),
        ({"usual_count": 8}, "up to 0.25 × ham."),
        ({"usual_quantities": [None, None, 0.1]}, "up to 0.25 × ham."),
        ({"usual_count": 1, "quantity_to": [0.0, None, 1.0], "are_whole": [True] * 3}, "1 × ham."),
        (
            {"usual_count": 1, "quantity_from": [None, None, 2e3], "quantity_to": [0.0, None, None]},
            "2,000 or more × ham.",
        ),
    ],
)
def test_open_ranges_fractions_and_attributes(changes, rest):
    assert INSIGHT.headline(FOUND | changes, "basket") == START + rest
