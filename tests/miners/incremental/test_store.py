"""What the miners hold: rejected baskets, checksums, and their size after a long life."""

import gc
import random
import sys
from types import FunctionType

import numpy as np
import pytest

from pgsluice_miners.baskets.lines import Lines, pack_lines, unpack_lines
from pgsluice_miners.core import Strings, checksums
from pgsluice_miners.graphs.miner import GraphMiner
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.incremental import saving
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.options.kinds import BASKET_KINDS, KINDS
from pgsluice_miners.options.settings import MinerOptions, Thresholds


def lines(*rows, rejected=None):
    """From rows of key, item, quantity and time."""
    texts = (Strings.of(None if row[i] is None else str(row[i]) for row in rows) for i in range(3))
    return Lines(*texts, np.array([row[3] for row in rows], np.int64), rejected and np.array(rejected))


def holding(kind, *chunks):
    miner = BasketMiner(MinerOptions.of(kind))
    miner.replace(Strings.of([]), chunks)
    return miner


def differences(one, other):
    return checksums.count_differences(one.checksums(), other.checksums())


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_one_rejected_line_leaves_its_whole_basket_out_until_it_is_mended(kind):
    good, mended = [(1, "a", 1, 0), (1, None, 1, 0)], [(2, "a", 1, 1), (2, "b", 1, 1)]
    chunks = [lines(*good, mended[0]), lines((2, None, None, 1), rejected=[True])]
    miner = holding(kind, *unpack_lines(pack_lines(chunks)))
    assert (len(miner), miner.ignored_lines) == (1, 1)
    assert differences(miner, holding(kind, lines(*good))) == 0
    miner.replace(Strings.of(["2"]), [lines(*mended, rejected=[False, False])])
    assert differences(miner, holding(kind, lines(*good, *mended))) == 0


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_checksums_see_what_the_kind_holds_and_not_its_numbering(kind):
    rows = [(1, "a", 1, 5), (1, "b", 2, 5), (2, "b", 3, 6)]
    miner = holding(kind, lines(*rows))
    assert differences(miner, holding(kind, lines((2, "b", "3.0", 6), *rows[1::-1]))) == 0
    for last, differs in (
        ((2, "a", 3, 6), True),
        ((2, "b", 4, 6), KINDS[kind].fuzzy),
        ((2, "b", 3, 7), True),
    ):
        assert differences(miner, holding(kind, lines(*rows[:2], last))) == differs
    assert differences(miner, holding(kind)) == 2


def test_compacting_keeps_terms_and_support_that_a_rebuild_would_change():
    miner = holding(
        "fuzzy", lines(*((key, item, 1, 0) for key in range(100) for item in ("a", f"own {key}")))
    )
    miner.mine(Thresholds.of("fuzzy"))
    new, choice = range(100, 190), miner.whole.choice
    miner.replace(Strings.of(map(str, range(10))), [lines(*((key, "a", 9, 0) for key in new))])
    before = miner.terms_in_force(), miner.renumberings + 1
    miner.compact()
    assert (miner.terms_in_force(), miner.renumberings) == before and before[0]["a"].terms == ("Any",)
    assert len(miner.members) == 91 and miner.whole.choice == choice


def test_items_and_quantities_may_outgrow_16_bits():
    def changed(*chunks):
        miner = BasketMiner(MinerOptions.of("fuzzy", terms=["Low", "High"], peaks=[1, 9]))
        for chunk in chunks:
            miner.replace(Strings.of([]), [chunk])
        return miner

    few, many = [(-1, "a", 3, 0)], [(n // 9, n, n + 1, 0) for n in range(65_600)]
    miner = changed(lines(*few), lines(*many))
    (cases,) = miner.shards.each(Shard.cases, miner.members.find(Strings.of(["a", "65599"])))
    assert cases.values.tolist() == [3, 65_600]
    miner.compact()
    assert differences(miner, changed(lines(*many, *few))) == 0


def test_members_of_16_bits_make_room_for_a_higher_one():
    miner = holding("frequent", lines(*((n // 8, n, 1, 0) for n in range(65_536))))
    miner.replace(Strings.of([]), [lines((-1, 3, 1, 1), (-1, "new", 1, 1))])
    assert sorted(miner.listed_from(None, 1).members.values) == [3, 65_536]
    assert miner.history(None).lengths[[0, 3, 65_535, 65_536]].tolist() == [1, 2, 1, 1]


def test_adding_baskets_never_renumbers():
    miner = holding("fuzzy")
    for key in range(100):
        miner.replace(Strings.of([str(key)]), [lines((key, "a", 1, 0), (key, key, key + 1, 0))])
    assert miner.renumberings == 0


SIZE, STEP = 2000, 50


def picks(key):
    """Items and quantities. Both are wholly new after `SIZE` keys."""
    rng, start = random.Random(key), key // SIZE
    return [
        (f"item {start} {int(300 * rng.random() ** 3)}", f"{rng.randint(1, 40)}.{start:02}") for _ in range(6)
    ]


def write(miner, gone, new):
    if isinstance(miner, GraphMiner):
        relations = [(0, "of", 1), (0, "to", 2)]
        graphs = [
            (
                f"{key:06}",
                Graph(
                    [(item, f"name {key}") for item, _ in picks(key)[:3]],
                    [*relations, (1, picks(key)[3][1], 2)],
                ),
            )
            for key in new
        ]
        miner.apply([(f"{key:06}", None) for key in gone] + graphs)
    else:
        rows = [(f"{key:06}", *pick, key) for key in new for pick in picks(key)]
        miner.replace(Strings.of(f"{key:06}" for key in [*gone, *new]), [lines(*rows)])


def memory(thing, seen):
    """The bytes of all that can be reached from `thing`, spare room included."""
    if id(thing) in seen or isinstance(thing, type):
        return 0
    seen.add(id(thing))
    parts = gc.get_referents(thing)
    if isinstance(thing, np.ndarray):
        parts = [thing.base, *(thing.flat if thing.dtype == object else [])]
    elif isinstance(thing, FunctionType):
        # Its globals would lead to the whole interpreter.
        parts = thing.__closure__ or ()
    elif isinstance(thing, dict):
        parts += thing
    return sys.getsizeof(thing) + sum(memory(part, seen) for part in parts)


@pytest.mark.parametrize("kind", ["frequent", "fuzzy_up_to_date", "graph"])
def test_a_miner_stays_small_while_its_content_is_replaced_ten_times(kind):
    thresholds = Thresholds.of(kind, min_support=0.02)

    def sizes(miner):
        miner.mine(thresholds)
        if isinstance(miner, GraphMiner):
            stored = [miner.save()]
        else:
            stored = [*miner.shards.each(saving.save, miner.members.strings()), miner.decisions()[0]]
        return memory(miner, set()), sum(array.nbytes for arrays in stored for array in arrays.values())

    old, fresh = (GraphMiner() if KINDS[kind].graph else BasketMiner(MinerOptions.of(kind)) for _ in range(2))
    write(old, [], range(SIZE))
    seen = []
    for first in range(STEP, 10 * SIZE + 1, STEP):
        write(old, range(first - STEP, first), range(first + SIZE - STEP, first + SIZE))
        if first > 9 * SIZE:
            seen.append(sizes(old))
        old.mine(thresholds)
    write(fresh, [], range(10 * SIZE, 11 * SIZE))
    ratios = np.max(seen, axis=0) / sizes(fresh)
    if isinstance(fresh, BasketMiner):
        # A build reserves room as if each line had a new key. Hold the old miner to one without that, too.
        fresh.compact()
        ratios = np.append(ratios, np.max(seen, axis=0) / sizes(fresh))
    assert ratios.max() <= 1.5, ratios


def test_terms_that_are_out_of_use_are_forgotten_and_the_others_stay():
    miner, fresh = holding("fuzzy", lines((0, "steady", 3, 0))), holding("fuzzy")
    for quantity in range(1, 60):
        rows = [(1, "steady", 3, 0), (1, "moving", quantity, 0)]
        miner.replace(Strings.of(["1"]), [lines(rows[0])])
        miner.replace(Strings.of(["1"]), [lines(*rows)])
        assert miner.terms_in_force()["moving"].peaks == (quantity,)
    fresh.replace(Strings.of([]), [lines((0, "steady", 3, 0), *rows)])
    assert miner.terms_in_force() == fresh.terms_in_force()
    assert len(miner.book.scales) < 15
