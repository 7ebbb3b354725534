"""Repeats against brute force, chances against what is then bought, and memory."""

import tracemalloc
from collections import defaultdict
from itertools import pairwise
from statistics import median

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgsluice_miners import MiningError, mine, mine_frame
from pgsluice_miners.api import mine_lines
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Ragged, Strings
from pgsluice_miners.incremental.offers import offers_in
from pgsluice_miners.offers.histories import Histories
from pgsluice_miners.options.shape import Shape
from tests import grocer


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12), st.sets(st.integers(0, 2), min_size=1))))
def test_repeats(baskets):
    """A basket is a customer, of whom 0 is nobody, a time, of which three make a day, and items."""
    codes, times = (np.array([basket[part] for basket in baskets], np.int64) for part in (0, 1))
    found = Histories.of(
        codes, times, times // 3 * 1.0, Ragged.of_lists([list(own) for *_, own in baskets])
    ).repeats(3)
    for item in range(3):
        bought, came = defaultdict(list), defaultdict(list)
        for place, (customer, time, items) in enumerate(baskets):
            came[customer or -place].append(time)
            if item in items:
                bought[customer or -place].append(time)
        days = [sorted({time // 3 for time in own}) for own in bought.values()]
        gaps = [later - earlier for own in days for earlier, later in pairwise(own)]
        later = [sum(time > min(bought[who]) for who in bought for time in of[who]) for of in (bought, came)]
        true = len(bought), sum(len(own) > 1 for own in days), median(gaps or [np.nan]), *later
        assert [column[item] for column in found] == pytest.approx(true, nan_ok=True)


def test_of_the_items_given_a_chance_about_that_share_is_bought():
    rows = grocer.lines(customers=700, days=120)
    cut = rows[-1].at.toordinal() - 6
    past = pl.DataFrame([row for row in rows if row.at.toordinal() < cut], infer_schema_length=None)
    mined = mine_frame(past, "basket", "item", time_column="at", customer_column="customer", min_support=0.5)
    bought = {(row.customer, row.item) for row in rows if row.at.toordinal() >= cut}
    chances, outcomes = np.transpose(
        [
            (each.probability, (who, each.item) in bought)
            for who in range(700)
            for each in mined.next_items(who)
            if each.item != "milk"
        ]
    )
    for chance in (0.15, 0.3, 0.55):
        near = np.abs(chances - chance) < 0.05
        assert near.sum() > 300 and outcomes[near].mean() == pytest.approx(chance, abs=0.06)


def test_a_substitute_of_the_same_category_or_price_comes_first():
    baskets = [["bread", spread] for spread in ["butter", "margarine", "jam", "jam"] * 30] + [["tea"]] * 500
    shelves = {"butter": ("dairy", 2), "margarine": ("dairy", 2)}
    rows = [(key, item, *shelves.get(item, (item, 9))) for key, own in enumerate(baskets) for item in own]
    frame = pl.DataFrame(rows, ["basket", "item", "aisle", "price"], orient="row")
    firsts = [
        mine_frame(frame, "basket", "item", **told).substitutes("butter")[0].substitute
        for told in ({}, {"category_column": "aisle"}, {"value_column": "price"})
    ]
    assert firsts == ["jam", "margarine", "margarine"]


def test_wrong_questions_are_refused():
    crisp, fuzzy = (mine([{"tea": 2}], kind) for kind in ("frequent", "fuzzy"))
    for words, ask in {
        "needs customers": lambda: crisp.next_items(1),
        "for the fuzzy kinds": lambda: crisp.recommend(["tea"], quantities=[1]),
        "above 0 for each": lambda: fuzzy.recommend(["tea"], quantities=[0]),
        "a number above 0": lambda: fuzzy.recommend(["tea"], quantities=[None]),
        "among must be a list": lambda: crisp.recommend([], among="tea"),
        "booleans or numbers": lambda: mine_frame(
            pl.DataFrame({"a": ["x"], "b": ["y"]}), item_column="a", available_column="b"
        ),
    }.items():
        with pytest.raises(MiningError, match=words):
            ask()


def test_memory_grows_with_the_lines_and_never_with_pairs_or_customers_times_items():
    def peak(items, customers):
        rng, baskets = np.random.default_rng(0), np.arange(6 * customers) // 3
        # One account stands for all guests.
        owners = np.where(baskets % 10, baskets % customers, -1)
        names = Strings.of(map(str, range(items))).take((items * rng.random(len(baskets)) ** 3).astype(int))
        lines = Lines(Strings.of_numbers(baskets), names, times=baskets, customers=Strings.of_numbers(owners))
        miner, _ = mine_lines(lines, "frequent", Shape(has_customers=True), min_support=0.5)
        tracemalloc.start()
        offers_in(miner, Clock("int8"))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(100, 100)  # compiles
    assert peak(100_000, 100_000) < 250e6


@pytest.mark.parametrize("has_counter", [False, True])
def test_an_items_commonest_weights_are_kept_among_more_quantities_than_16_bits_number(has_counter):
    """Each of 70,000 baskets has another weight of one item. Those of the other item come last."""
    random = np.random.default_rng(0)
    amounts = [*(f"{1 + number / 10_000}" for number in range(70_000)), *["20", "30.5", "30.5"] * 10]
    keys, names = np.arange(len(amounts)), ["ham"] * 70_000 + ["rice"] * 30
    lines = Lines(Strings.of_numbers(keys), Strings.of(names), Strings.of(amounts), random.permutation(keys))
    miner, results = mine_lines(lines, "fuzzy", min_support=0.5, terms=["Low", "High"], peaks=[1, 30])
    if has_counter:
        miner.counted(results)
    sold = offers_in(miner, Clock("int8")).sold
    ham, rice = (
        sold.quantities.row(item).tolist() for item in miner.members.find(Strings.of(names[::70_000]))
    )
    assert rice == [20, 30.5]
    assert len(ham) == 12 and ham == sorted(ham) and all(1 <= each == round(each, 2) <= 8 for each in ham)
