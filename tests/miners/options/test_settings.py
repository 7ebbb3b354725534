import subprocess
import sys
from fractions import Fraction

import pytest

from pgsluice_miners.errors import MiningError
from pgsluice_miners.options.declared import MINING_OPTIONS, Option
from pgsluice_miners.options.kinds import KINDS
from pgsluice_miners.options.settings import Thresholds


def test_the_declarations_import_without_numpy():
    script = "import sys, pgsluice_miners.options.declared; assert not {'numpy', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("kind", "min_count", "max_length"),
    [
        ("frequent", 1, 4),
        ("up_to_date", 20, 4),
        ("fuzzy", 1, 4),
        ("fuzzy_up_to_date", 20, 4),
        ("graph", 2, 3),
    ],
)
def test_each_kind_has_its_defaults(kind, min_count, max_length):
    assert Thresholds.of(kind) == (None, min_count, Fraction(1, 10), max_length, 1, 2_000_000, None, set(), 0)


def test_only_a_graph_pattern_may_have_length_zero():
    assert Thresholds.of("graph", max_length=0).max_length == 0
    with pytest.raises(MiningError, match="max_length must be a whole number, 1 or more, not 0"):
        Thresholds.of("frequent", max_length=0)


@pytest.mark.parametrize(
    ("name", "words", "right", "wrong"),
    [
        ("min_support", "a share above 0 and at most 1", [1, 1e-9], [0, 1.01, "x", float("nan")]),
        ("min_confidence", "from 0 to 1", [0, 1], [-0.1, 2]),
        ("term_count", "a whole number, from 2 to 7", [2, 7.0], [1, 8, 2.5]),
        ("max_results", "a whole number, from 1 to 2,000,000,000", [1], [0, 2 * 10**9 + 1]),
    ],
)
def test_a_range_gives_both_the_check_and_its_words(name, words, right, wrong):
    for value in right:
        Thresholds.of("fuzzy", **{name: value})
    for value in wrong:
        with pytest.raises(MiningError, match=f"{name} must be {words}"):
            Thresholds.of("fuzzy", **{name: value})


def test_choices_are_listed_in_words():
    assert Option("colour", "text", "", choices=("red", "tan", "blue")).wanted("graph") == "red, tan or blue"


def test_an_option_has_no_default_for_a_kind_that_does_not_take_it():
    assert [MINING_OPTIONS["term_count"].default_for(kind) for kind in KINDS] == [None, None, 3, 3, None]
