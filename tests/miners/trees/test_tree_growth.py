"""Growth from the tree against the brute-force reference, and against Eclat."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgsluice_miners.api import mine
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.itemsets import search
from pgsluice_miners.options.kinds import BASKET_KINDS, Algorithm
from pgsluice_miners.trees import growth
from pgsluice_miners.trees.tree import tree_of
from tests import reference, strategies
from tests.miners.incremental.test_miner import PLAIN, SHAPED, Shop, changes


def shop_of(options, baskets, algorithm, shards=1):
    shop = Shop(options | {"algorithm": algorithm}, None, shards)
    shop.replace(list(baskets), [(key, *line) for key, lines in baskets.items() for line in lines])
    return shop


def break_node_links(monkeypatch):
    def without_links(*arguments):
        built = tree_of(*arguments)
        built[0].nodes["link"] = -1
        return built

    monkeypatch.setattr(growth, "tree_of", without_links)


def drifting(seed, count):
    """Baskets whose items come and go."""
    rng = random.Random(seed)
    tastes = [rng.random() ** 2 for _ in range(14)]
    for _ in range(count):
        if rng.random() < 0.02:
            tastes[rng.randrange(14)] = rng.random() ** 2
        yield {f"i{item}": rng.choice([1, 2, 3, 5, 9]) for item in rng.choices(range(14), tastes, k=6)}


@pytest.mark.parametrize("kind", BASKET_KINDS)
@pytest.mark.parametrize("is_shaped", [False, True])
@settings(max_examples=40)
@given(data=st.data())
def test_it_equals_the_reference_and_eclat(kind, is_shaped, data):
    """Shaped jobs bring excluded pairs, targets and segments."""
    options = data.draw((strategies.shaping if is_shaped else strategies.options)(kind))
    baskets, shards = data.draw(changes(SHAPED if is_shaped else PLAIN, 25)), data.draw(st.integers(1, 3))
    eclat, tree = (shop_of(options, baskets, algorithm, shards) for algorithm in Algorithm)
    tree.check()
    for found, wanted in zip(tree.results(), eclat.results(), strict=True):
        reference.assert_same(found, wanted)


@pytest.mark.parametrize("kind", BASKET_KINDS)
@pytest.mark.parametrize("targets", [None, ["i3", "i7"]])
@settings(max_examples=3)
@given(seed=st.integers(0, 1000))
def test_it_equals_eclat_on_long_histories_and_long_patterns(kind, targets, seed):
    baskets = list(drifting(seed, 1500))
    options = {"min_support": 0.004, "min_count": 3, "max_length": 6, "min_confidence": 0.7}
    eclat, tree = (
        mine(baskets, kind, algorithm=algorithm, targets=targets, **options) for algorithm in Algorithm
    )
    assert (tree.patterns, tree.rules) == (eclat.patterns, eclat.rules)
    assert targets or max(len(pattern.items) for pattern in tree.patterns) > 2


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_it_needs_its_node_links_and_not_the_other_search(kind, monkeypatch):
    baskets = {
        key: [(item, quantity, key) for item, quantity in basket.items()]
        for key, basket in enumerate(drifting(0, 40))
    }
    options = {"kind": kind, "min_support": "0.1", "min_count": 2, "max_length": 3}
    monkeypatch.delattr(search.eclat, "grow")
    shop_of(options, baskets, "tree").check()
    break_node_links(monkeypatch)
    with pytest.raises(AssertionError):
        shop_of(options, baskets, "tree").check()


def test_fuzzy_terms_count_together_in_either_order():
    baskets = [{"a": 3, "b": 2}, {"a": 2, "b": 3}]
    mined = mine(baskets, "fuzzy", algorithm="tree", terms=["Low", "High"], peaks=[1, 3], min_support=0.5)
    assert [(p.terms, p.count) for p in mined.patterns if len(p.items) == 2] == [(("High", "High"), 1)]


def test_it_stops_at_the_limit_where_the_patterns_would_never_end():
    with pytest.raises(TooManyResults):
        mine([range(60)] * 2, algorithm="tree", min_support=1, max_length=60, max_results=1000)
