"""Kernels that handle Python's own objects."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, IntEnum
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgsluice_miners import MiningError, mine
from pgsluice_miners.core import Dictionary, Strings, objects
from pgsluice_miners.core.objects import read_texts, tuples_of

SORTS = (
    st.text("a\0é", max_size=9) | st.text() | st.text(min_size=200),
    st.integers(-(2**63), 2**63 - 1) | st.sampled_from([0, 2**62, -(2**62), -(2**63)]),
)


def groups_of(values):
    return st.lists(st.lists(values | st.none()) | st.tuples(values, values), max_size=5)


@given(st.one_of(*map(groups_of, SORTS)), st.integers(1, 2))
def test_texts_are_those_of_python(groups, times):
    places, picks, texts = read_texts(groups := groups * times, 3)
    assert list(zip(places.tolist(), texts.texts()[picks], strict=True)) == [
        (place, None if value is None else str(value)) for place, own in enumerate(groups, 3) for value in own
    ]


def test_many_short_texts_stay_apart():
    values = ["".join(letters) for length in range(9) for letters in product("a\0\x7f", repeat=length)] * 2
    _, picks, texts = read_texts([values])
    assert texts.texts()[picks].tolist() == values


class Backwards(list):
    def __iter__(self):
        return reversed(self)


@pytest.mark.parametrize(
    "group",
    [
        [True],
        [2**63],
        [-(2**63) - 1],
        [b"a"],
        [1.0],
        [IntEnum("N", "A").A],
        ["\ud800"],
        [[]],
        {1},
        Backwards(),
        "a",
    ],
)
def test_anything_else_is_left_to_python(group):
    assert read_texts([group]) is read_texts([["tea"], group]) is None


def test_a_subclass_of_str_is_its_characters():
    tea = Enum("Item", {"TEA": "tea"}, type=str).TEA
    assert read_texts([[tea, np.str_("é")]]).texts.texts().tolist() == ["tea", "é"]


def test_half_a_character_is_refused():
    with pytest.raises(MiningError, match="not valid Unicode"):
        mine([["\ud800"]])


def test_without_the_interpreters_lock_lists_are_copied_first(monkeypatch):
    expected = mine(baskets := [["tea", "jam"], ["tea"]], min_support=0.5)
    monkeypatch.setattr(objects, "_READS_LISTS", False)
    assert read_texts(baskets) is None
    assert mine(baskets, min_support=0.5) == expected


def test_no_other_thread_changes_a_list_while_it_is_read():
    basket, rounds = ["0"] * 20_000, range(1, 200)

    def refill():
        for n in rounds:
            basket[:] = [str(n) for _ in range(20_000 + n)]

    with ThreadPoolExecutor(1) as other:
        refilling = other.submit(refill)
        while not refilling.done():
            _, picks, texts = read_texts([basket])
            [text] = Dictionary(texts).strings().texts()
            assert len(picks) == 20_000 + int(text)


def test_references_are_counted():
    class Text(str):
        pass

    words, rows = np.array([Text("jam"), Text("tea")], object), np.array([[0, 1], [1, -1]])
    before = [sys.getrefcount(each) for each in (*words, Text)]
    read_texts([list(words)] * 50)
    tuples = tuples_of(words, rows, np.array([0, 1] * 50))
    gc.collect()
    assert tuples.tolist() == [("jam", "tea"), ("tea",)] * 50
    assert tuples[0] is tuples[2]
    del tuples
    for picks, some in (([0, 2], words), ([0, -1], words), ([0], words[:1])):
        with pytest.raises(IndexError):
            tuples_of(some, rows, np.array(picks))
    assert [sys.getrefcount(each) for each in (*words, Text)] == before


@given(
    st.lists(
        st.none() | st.builds(str.ljust, st.text("ab\0"), st.integers(0, 70)) | st.text("a\0", min_size=30)
    ),
    st.sampled_from([0, 40_000]),
)
def test_a_dictionary_tells_strings_of_any_length_apart(texts, others):
    known, numbers = Dictionary(Strings.of_numbers(np.arange(others) - 2**62)), {}
    expected = [-1 if text is None else others + numbers.setdefault(text, len(numbers)) for text in texts]
    assert known.add(Strings.of(texts)).tolist() == known.find(Strings.of(texts)).tolist() == expected
