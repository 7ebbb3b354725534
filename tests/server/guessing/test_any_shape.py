"""Random baskets give the same counts in every shape and container."""

import random
from collections import Counter
from contextlib import suppress

import pandas as pd
import pytest

from pgsluice.guessing.doubt import Doubt
from pgsluice.loading.grid import NoHeader
from pgsluice_miners import MiningError, mine
from tests.server.guessing.writers import CONTAINERS, SHAPES, as_csv, one_hot, padded_under_a_header, zipped

WORDS = ["tea", "jam", "rye bread", "eggs", "whole milk", "crème", "7up", "ham", "rice", "baker's yeast"]
ITEMS = [
    WORDS,
    [f"{word} {size}" for word in WORDS for size in "SML"],
    [f"P-{number:03}" for number in range(40)],
    [str(number) for number in range(1, 300, 7)],
    [f"item{number}" for number in range(12)],
]
ROUNDS = 4


def random_baskets(rng):
    items = rng.choice(ITEMS)
    items = rng.sample(items, rng.randint(5, len(items)))
    if rng.random() < 0.2:
        # A few baskets over and over, so that no item ever changes its place.
        usual = [items[:2], items[2:3], items[3:6], items[2:3] + items[6:7]]
        return rng.choices(usual, k=60)
    weights = [1 / (place + 2) for place in range(len(items))]
    most, arrange = rng.choice([3, 5, 9]), rng.choice([list, sorted])
    drawn = (rng.choices(items, weights, k=rng.randint(1, most)) for _ in range(rng.choice([8, 40, 150])))
    return [arrange(dict.fromkeys(basket)) for basket in drawn]


def baskets_in(desk, found):
    key, item = found.chosen["basket_column"], found.chosen["item_column"]
    rows = desk.db.execute(f'SELECT array_agg("{item}"::text) FROM {found.source} GROUP BY "{key}"')
    return Counter(frozenset(items) for (items,) in rows)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_container_gives_the_baskets_or_names_both_readings(desk, shape):
    doubts = 0
    for container in CONTAINERS:
        for round in range(ROUNDS):
            rng = random.Random(seed := f"{shape.__name__} {container.__name__} {round}")
            baskets = random_baskets(rng)
            name, content = container(*shape(baskets, rng))
            if round % 2:
                name, content = zipped(name, content)
            try:
                found = desk.propose(desk.file(content, name))
            except (Doubt, NoHeader) as doubt:
                assert str(doubt).count("give ") > 1
                doubts += 1
            else:
                assert baskets_in(desk, found) == Counter(map(frozenset, baskets)), (seed, found.chosen)
    assert doubts <= 0.15 * ROUNDS * len(CONTAINERS)


@pytest.mark.parametrize("shape", [one_hot, padded_under_a_header])
def test_the_library_reads_a_table_as_the_command_does_or_refuses_it(desk, shape):
    agreed = 0
    for seed in range(40):
        rng = random.Random(seed)
        name, content = as_csv(*shape(random_baskets(rng), rng))
        with suppress(Doubt, NoHeader, MiningError):
            mined = mine(pd.read_csv(path := desk.file(content, name)), min_support=0.001, max_length=1)
            counts = Counter(
                item for basket in baskets_in(desk, desk.propose(path)).elements() for item in basket
            )
            assert {pattern.items[0]: pattern.count for pattern in mined.patterns} == counts, seed
            agreed += 1
    assert agreed >= 10
