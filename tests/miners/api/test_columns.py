"""Results that stay columns until they are read, and the short way to them for plain baskets."""

import copy
import pickle
from dataclasses import replace
from enum import Enum

import numpy as np
import pandas as pd
import pytest

from pgsluice_miners import Miner, TooManyResults, mine, mine_frame
from pgsluice_miners.incremental.set_miner import SetMiner
from pgsluice_miners.incremental.shard import Shard

NAMES = ["tea", "te", "Tea", "é", "a\0b", "jam", "10", "9", " ", "", None, 9, 2.5]


def baskets_of(seed, names=NAMES, count=60):
    rng = np.random.default_rng(seed)
    return [[names[at] for at in rng.integers(len(names), size=rng.integers(9))] for _ in range(count)]


@pytest.mark.parametrize("names", [NAMES, NAMES[:4], [3, 20, -1, 7], [1, True, 1.0, 2**70]])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_support": 0.03, "max_length": 9, "max_consequent": 3},
        {"min_support": 0.05, "exclude_items": ["tea", 3], "targets": ["te", 7, True]},
    ],
)
@pytest.mark.parametrize("kind", [{}, {"kind": "up_to_date", "min_count": 3}])
def test_plain_baskets_give_what_a_store_gives(names, options, kind):
    (miner := Miner(**options, **kind)).add(baskets := baskets_of(1, names))
    mined = mine(baskets, **options, **kind)
    assert mined.rules
    assert (mined, mined.items) == (miner.results(), miner.results().items)


def test_baskets_of_several_sorts_are_numbered_alike():
    baskets = [["7", "tea"]] * 3000 + [[7]] * 3000 + [iter([7, None]), {"tea": 2, "7": 0}]
    counts = {pattern.items: pattern.count for pattern in mine(baskets, min_support=0.1).patterns}
    assert counts == {("7",): 6001, ("tea",): 3001, ("7", "tea"): 3000}


def test_a_string_is_its_characters():
    tea, jam = Enum("Item", {"TEA": "tea", "JAM": "jam"}, type=str)
    for basket in ([tea, jam], [tea, jam, None]):
        assert [rule.consequent for rule in mine([basket], min_support=1, targets=[jam]).rules] == [("jam",)]


@pytest.mark.parametrize("kind", ["frequent", "up_to_date", "fuzzy", "fuzzy_up_to_date"])
def test_order_and_frames_are_those_of_the_records(kind):
    baskets = [{item: 1 + (n + at) % 3 for at, item in enumerate(own)} for n, own in enumerate(baskets_of(2))]
    mined = mine(baskets, kind, min_support=0.04, min_count=1, max_consequent=2)
    for records in (mined.patterns, mined.rules):
        frames = [records.to_frame(backend) for backend in ("pandas", "polars", "pyarrow")]
        some = records[0], records[-1], records[7:2:-2]
        rows = list(records)
        assert some == (rows[0], rows[-1], rows[7:2:-2])
        pd.testing.assert_frame_equal(frames[0], records.to_frame())
        assert frames[1].equals(records.to_frame("polars"))
        assert frames[2].equals(records.to_frame("pyarrow"))
    assert mined.patterns == sorted(mined.patterns, key=lambda p: (-p.count, len(p.items), p.items, p.terms))
    assert mined.rules == sorted(
        mined.rules,
        key=lambda r: (
            -r.confidence,
            -r.count,
            r.antecedent,
            r.consequent,
            r.antecedent_terms,
            r.consequent_terms,
        ),
    )


def test_records_act_as_a_list():
    def rules():
        return mine(baskets_of(3), min_support=0.05).rules

    rows = list(rules())
    assert (
        rows == rules() == copy.copy(rules()) == copy.deepcopy(rules()) == pickle.loads(pickle.dumps(rules()))
    )
    assert rules() + rows == rows + rules() == 2 * rules() == rows * 2
    with pytest.raises(IndexError):
        rules()[len(rows)]
    (changed := rules()).sort(key=lambda rule: rule.lift)
    del changed[0]
    assert changed.to_frame()["lift"].tolist() == sorted(rule.lift for rule in rows)[1:]
    frame = (kept := rules()).to_frame()
    frame.loc[0, "count"] = -1
    assert kept == rows


@pytest.mark.parametrize("kind", ["frequent", "up_to_date", "fuzzy"])
def test_patterns_need_no_rules_and_crisp_ones_no_store(monkeypatch, kind):
    monkeypatch.setattr(f"{SetMiner.__module__}.derive", None)
    if kind != "fuzzy":
        monkeypatch.setattr(Shard, "stage", None)
    assert len(mine([["tea", "jam"]], kind, min_support=1, min_count=1).patterns.to_frame()) == 3


def test_too_many_rules_are_refused_at_once():
    assert len(mine([["tea", "jam"]], min_support=1, max_results=5).rules) == 2
    with pytest.raises(TooManyResults):
        mine([["tea", "jam"]], min_support=1, max_results=4)


@pytest.mark.parametrize("kind", ["frequent", "up_to_date"])
@pytest.mark.parametrize("options", [{}, {"min_support": 0.1, "min_count": 2, "exclude_items": ["tea"]}])
def test_plain_lines_in_any_order_give_what_a_store_gives(kind, options):
    rng = np.random.default_rng(4)
    items = rng.choice([*NAMES[:6], " ", None, *map(str, range(50))], 600, p=[0.1] * 8 + [0.004] * 50)
    keys = rng.integers(150, size=600)
    lines = pd.DataFrame({"key": keys, "item": items, "at": keys // 3 + rng.integers(9, size=600)})
    plain, stored = (
        mine_frame(lines, "key", "item", None, "at", kind, max_basket_size=size, **options)
        for size in (0, 99)
    )
    assert plain.rules
    assert plain == replace(stored, max_basket_size=None)
    assert any(pattern.since for pattern in plain.patterns) == bool(options and kind == "up_to_date")
