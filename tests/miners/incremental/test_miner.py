"""The basket miner against the brute-force reference, and its shortcuts against whole minings."""

import random
from collections import Counter
from copy import deepcopy
from decimal import Decimal
from fractions import Fraction
from math import ceil, isnan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.baskets.shaping import shaped
from pgsluice_miners.core import Strings
from pgsluice_miners.counts.results import ALWAYS, NEVER, Window
from pgsluice_miners.errors import TooManyResults
from pgsluice_miners.incremental import rule_counts, saving, sums
from pgsluice_miners.incremental import whole as whole_mining
from pgsluice_miners.incremental.candidates import Margins
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.incremental.shards import Shards
from pgsluice_miners.options.declared import MINING_OPTIONS
from pgsluice_miners.options.kinds import BASKET_KINDS, KINDS
from pgsluice_miners.options.maintenance import Maintenance
from pgsluice_miners.options.settings import MinerOptions, Scale, Thresholds
from pgsluice_miners.options.shape import NO_ITEM, Shape
from tests import reference, strategies

# Small enough for a few dozen baskets to use the candidates, and to exceed their margin.
TIGHT = Margins(long_times=1, long_least=3, share=Fraction(2, 3), least=1, limit_cost=False)


def saved(miner):
    return miner.shards.each(saving.save, miner.members.strings()), miner.decisions()


class Shop:
    """A miner, beside the lines that it should reflect."""

    shortcuts = 0

    def __init__(self, options, margins, shards=1):
        self.options, self.lines, self.fixed, self.shards = options, [], {}, shards
        named = (tuple(reference.columns(options, role)) for role in ("category", "attribute"))
        self.shape = Shape(reference.has_items(options), *named)
        self.shape = self.shape._replace(
            numbers=tuple({"age"} & set(self.shape.attributes)),
            has_values=bool(options.get("value_column")),
            has_segments=bool(options.get("segment_column")),
        )
        self.miner, self.copies = self.new_miner(margins), {}

    @property
    def settings(self):
        kind, options = self.options["kind"], {k: v for k, v in self.options.items() if k in MINING_OPTIONS}
        algorithm = self.options.get("algorithm")
        return MinerOptions.of(kind, self.shape, algorithm, **options), Thresholds.of(kind, **options)

    def new_miner(self, margins):
        return BasketMiner(self.settings[0], margins, Shards(self.settings[0], self.shards))

    def chunk(self, lines):
        columns = [Strings.of(None if line[i] is None else str(line[i]) for line in lines) for i in range(3)]
        if not self.shape.has_items:
            columns[1:] = Strings.of([NO_ITEM] * len(lines)), None
        rows = [{"quantity": line[2], **(*line, {})[4]} for line in lines]
        *named, segments = (
            {name: [row[name] for row in rows] for name in reference.columns(self.options, role)}
            for role in ("category", "attribute", "value", "segment")
        )
        chunk = Lines(*columns, np.array([line[3] for line in lines], np.int64))
        return shaped(chunk, self.settings[0].kind, self.shape.has_items, *named, segments.get("store"))[0]

    def replace(self, keys, lines):
        self.lines = [line for line in self.lines if line[0] not in keys] + lines
        # The squares leave some shards empty, and fill the others unevenly.
        staged = {
            number: (
                Strings.of(str(key) for key in keys if key**2 % self.shards == number),
                [self.chunk([line for line in lines if line[0] ** 2 % self.shards == number])],
            )
            for number in range(self.shards)
        }
        changed = sum(self.miner.shards.map(Shard.stage, staged))
        self.miner.fix_terms(self.fixed)
        self.miner.apply(self.window)
        return changed

    @property
    def window(self):
        age = self.options.get("max_age")
        return age and Window(NEVER, lambda newest: ceil(newest - Fraction(age)))

    def copy(self, margins):
        miner = self.new_miner(margins)
        parts, decisions = deepcopy(saved(self.miner))
        miner.shards.map(saving.restore, {number: [part] for number, part in enumerate(parts)})
        miner.take_up(*decisions)
        miner.apply()
        return miner

    def terms(self):
        scales = self.miner.terms_in_force()
        return {item: list(zip(s.terms, map(Fraction, s.peaks), strict=True)) for item, s in scales.items()}

    def results(self, miner=None, maintenance=Maintenance.NOW):
        miner = miner or self.miner
        self.last = miner.mine(self.settings[1], self.window, maintenance)
        return self.records(miner, self.last)[:2]

    def records(self, miner, results):
        items = miner.members.names[miner.member_items]
        members = list(
            zip(items, miner.book.member_terms if miner.book else [None] * len(items), strict=True)
        )
        found, unit = results.patterns, miner.unit
        keys = [tuple(sorted(members[m] for m in row if m >= 0)) for row in found.rows]
        since, last = (
            [None if t == ALWAYS else t for t in times.tolist()] for times in (found.since, found.last)
        )
        values = list(zip(found.counts / unit, results.baskets, since, last, strict=True))
        rules = {}
        for p, x, y, a, b, overlap in zip(*vars(results.rules).values(), strict=True):
            count, n = values[p][:2]
            rules[keys[x], keys[y]] = (
                count,
                a / unit,
                b / unit,
                n,
                (a * b if isnan(overlap) else overlap / unit) / max(n, 1),
            )
        assert (len(set(keys)), len(rules)) == (len(found), len(results.rules))
        amounts = [None] * len(keys) if results.values is None else results.values
        summaries = zip(amounts, *(flags.tolist() for flags in results.flags()), strict=True)
        return dict(zip(keys, values, strict=True)), rules, dict(zip(keys, summaries, strict=True))

    def followed(self, segment):
        """The records that the keyed changes of a segment, or of all baskets, have so far led to."""
        miner, numbering = self.miner, (self.miner.renumberings, self.miner.members.respellings)
        own, (known, tables) = (
            miner.segments().get(segment, miner.whole),
            self.copies.get(segment, (None, ())),
        )
        if changes := own.take_changes(everything=known != numbering):
            found, is_rule = changes
            patterns, rules, summaries = self.records(miner, found)
            if is_rule is None:
                tables = {}, {}, {}
            # As they are stored: a lifetime as the baskets before it, and a side's count against its own.
            for (key, (count, n, *times)), summary in zip(patterns.items(), summaries.values(), strict=True):
                tables[0][key], tables[2][key] = (count, len(own) - n, *times), summary
                if not count:
                    del tables[0][key], tables[2][key]
            for at, ((x, y), (_, a, b, n, expected)) in enumerate(rules.items()):
                overlap = expected * n if miner.unit > 1 else None
                tables[1][x, y] = a - patterns[x][0], b - patterns[y][0], len(own) - n, overlap
                if is_rule is not None and not is_rule[at]:
                    del tables[1][x, y]
            self.copies[segment], self.shortcuts = (numbering, tables), self.shortcuts + (is_rule is not None)
        patterns = {
            key: (count, len(own) - before, *times) for key, (count, before, *times) in tables[0].items()
        }
        rules = {}
        for (x, y), (a, b, before, overlap) in tables[1].items():
            a, b, n = a + patterns[x][0], b + patterns[y][0], len(own) - before
            rules[x, y] = patterns[tuple(sorted(x + y))][0], a, b, n, (overlap or a * b) / n
        return patterns, rules, tables[2]

    def check(self, maintenance=Maintenance.NOW):
        self.results(maintenance=maintenance)
        mined = {reference.ALL: self.last} | self.miner.mine_segments(self.settings[1], self.last)
        segments = {basket.segment for basket in reference.shaped_baskets(self.lines, self.options)}
        assert mined.keys() == {reference.ALL, *segments} - {None}
        for segment, results in mined.items():
            expected = reference.mine(self.lines, self.options, self.terms(), segment)
            expected += (reference.summaries(self.lines, self.options, expected[0], segment),)
            for records in (self.records(self.miner, results), self.followed(segment)):
                for found, wanted in zip(records, expected, strict=True):
                    reference.assert_same(found, wanted)
        ignored = sum(reference.is_ignored(line, self.options) for line in self.lines)
        assert self.miner.ignored_lines == ignored


PLAIN = st.tuples(strategies.items, strategies.quantities, st.integers(0, 12))
SHAPED = st.tuples(strategies.spellings, strategies.small_quantities, st.integers(0, 12), strategies.others)


def changes(line, most):
    return st.dictionaries(st.integers(0, 30), st.lists(line, max_size=5), max_size=most)


@pytest.mark.parametrize("kind", BASKET_KINDS)
@pytest.mark.parametrize("is_shaped", [False, True])
@settings(max_examples=40)
@given(data=st.data())
def test_any_changes_match_the_reference(kind, is_shaped, data):
    options = data.draw((strategies.shaping if is_shaped else strategies.options)(kind))
    shop = Shop(options, TIGHT, shards=data.draw(st.sampled_from([1, 1, 2, 3, 7])))
    for step in range(data.draw(st.integers(1, 6))):
        change = data.draw(changes(SHAPED if is_shaped else PLAIN, 4 if step else 25))
        event = data.draw(
            st.sampled_from(["none", "none", "restart", "thresholds", "terms", "unseen", "compact"])
        )
        if event == "terms" and step:
            terms, peaks = data.draw(strategies.scales)
            shop.fixed = {data.draw(st.sampled_from(strategies.ITEMS)): Scale(tuple(terms), tuple(peaks))}
        shop.replace(list(change), [(key, *line) for key, lines in change.items() for line in lines])
        if step == 0 and KINDS[kind].fuzzy:
            assert shop.terms() == reference.fresh_terms(
                reference.baskets_of(shop.lines, shop.options), shop.options
            )
        if event == "restart":
            shop.miner = shop.copy(TIGHT)
        elif event == "compact":
            before = shop.terms(), sorted(shop.miner.checksums())
            shop.miner.compact()
            assert (shop.terms(), sorted(shop.miner.checksums())) == before
        elif event == "thresholds":
            shop.options |= data.draw(strategies.thresholds())
        if event != "unseen":
            shop.check(data.draw(st.sampled_from([Maintenance.NOW, *Maintenance])))


@pytest.mark.parametrize(
    ("seed", "kind"), [(seed, kind) for seed in range(6) for kind in BASKET_KINDS[:: 1 if seed < 1 else 3]]
)
def test_shortcuts_equal_whole_mining_on_a_long_stream(kind, seed, monkeypatch):
    """Appends, backdating, edits and deletes, with drifting tastes, on histories of many bitset words."""
    rng = random.Random(seed)
    options = {"kind": kind, "min_support": rng.choice(["0.05", "0.1"]), "min_count": rng.choice([2, 5])}
    if KINDS[kind].fuzzy:
        options |= {
            "strongest_only": seed % 3 == 2,
            **({"terms": ["L", "H"], "peaks": [1, 8]} if seed % 2 else {}),
        }
    options |= [
        {},
        {"segment_column": "store", "max_age": "70", "max_consequent": 3, "min_confidence": "0.3"},
        {"category_column": "class", "max_length": 3},
        {"targets": ["i3", "i7"]},
        {} if KINDS[kind].fuzzy else {"value_column": "quantity"},
        {"segment_column": "store", "category_column": "class", "targets": ["class=1"], "max_length": 3},
    ][seed]
    monkeypatch.setattr(whole_mining, "LEAST_ON_A_SHARD", 2)
    monkeypatch.setattr(whole_mining, "MOST_FETCHED", 500)
    margins = Margins(long_times=2, long_least=6, share=Fraction(1, 2), least=1, limit_cost=seed > 3)
    shop = Shop(options, margins, shards=[1, 2, 1, 3, 7, 1][seed])
    tastes, made, whole = [rng.random() ** 3 for _ in range(12)], 0, Counter()

    def basket(key, time):
        picks = rng.choices(range(12), tastes, k=rng.randint(0, 5))
        time, store = time // (1 + seed % 3 * 4), rng.choice("AAB")
        # Now and then, a product stands in another class.
        others = [{"store": store, "class": (item + (rng.random() < 0.003)) % 4} for item in picks]
        return [
            (key, f"i{item}", rng.choice([1, 2, 3, 9]), time, own)
            for item, own in zip(picks, others, strict=True)
        ]

    for step in range(60):
        tastes[rng.randrange(12)] = rng.random() ** 3
        new = range(made, made := made + (rng.randint(0, 6) if step else 400))
        old = rng.sample(range(new.start), 350 if step == 45 else rng.choice([0, 1, 3, 12])) if step else []
        lines = [line for key in new for line in basket(key, key)]
        lines += [line for key in old[::2] for line in basket(key, rng.choice([key, rng.randrange(made)]))]
        shop.replace([*new, *old], lines)
        mined = []
        for miner in (shop.copy(None), shop.miner):
            shop.results(miner)
            each = {reference.ALL: shop.last} | miner.mine_segments(shop.settings[1], shop.last)
            mined.append([part for results in each.values() for part in shop.records(miner, results)])
        if step % 7 != 3:
            mined.append([part for segment in each for part in shop.followed(segment)])
        for wanted, *others in zip(*mined, strict=True):
            for found in others:
                reference.assert_same(found, wanted)
        whole[shop.last.mined_whole] += 1
    assert whole[False] > 5 and whole[True] > 1 and shop.miner.renumberings and shop.shortcuts > 5
    shop.check()


@pytest.mark.parametrize("kind", ["frequent", "up_to_date"])
def test_deferred_maintenance_keeps_stale_candidates_until_the_next(kind):
    rng = random.Random(0)
    margins = Margins(long_times=1, long_least=20, share=Fraction(1, 20), least=1)
    shop = Shop({"kind": kind, "min_support": "0.1", "min_count": 10}, margins)

    def add(keys, items):
        shop.replace(keys, [(key, item, 1, key) for key in keys for item in rng.sample(items, 2)])

    add(range(600), "abcdef")
    shop.results()
    add(range(600, 630), "abx")
    shop.check(Maintenance.DEFERRED)
    assert not shop.last.mined_whole
    shop.check()
    assert shop.last.mined_whole


def test_a_pattern_appears_when_other_baskets_go():
    shop = Shop({"kind": "frequent", "min_support": "0.1"}, Margins(least=1))
    shop.replace([], [(key, "x" if key < 3 else "y", 1, 0) for key in range(100)])
    for key in range(30, 100):
        assert (("x", None),) not in shop.results()[0]
        shop.replace([key], [])
    assert shop.results()[0][(("x", None),)][:2] == (3, 30)


def test_an_edit_changes_the_strongest_term_of_other_baskets():
    options = {"kind": "fuzzy", "min_support": "0.1", "terms": ["Low", "High"], "peaks": [1, 5]}
    shop = Shop(options | {"strongest_only": True}, TIGHT)
    shop.replace([], [(1, "a", 1, 0), (2, "a", 2, 0), (3, "a", 5, 0), (4, "b", 1, 0)])
    assert (("a", "Low"),) in shop.results()[0]
    shop.replace([1], [(1, "a", 5, 0)])
    assert shop.results()[0][(("a", "High"),)][0] == 2.25
    shop.check()


def test_terms_are_fitted_again_when_an_items_baskets_double_or_halve():
    shop = Shop({"kind": "fuzzy", "min_support": "0.1"}, TIGHT)
    shop.replace([], [(key, "a", 1, 0) for key in range(4)] + [(key, "b", 1, 0) for key in range(100, 150)])
    assert shop.replace([4, 5, 6], [(key, "a", 9, 0) for key in (4, 5, 6)]) == 3
    assert shop.terms()["a"] == [("Any", 1)]
    assert shop.replace([7], [(7, "a", 9, 0)]) == 1
    assert shop.terms()["a"] == [("Low", 1), ("High", 9)]
    shop.replace([0, 1, 2, 3], [])
    assert shop.terms()["a"] == [("Any", 9)]
    shop.check()


def test_histograms_past_the_memory_budget_are_counted_in_batches(monkeypatch):
    monkeypatch.setattr(rule_counts, "BUDGET", 40)
    monkeypatch.setattr(sums, "BUDGET", 40)
    rng = random.Random(0)
    shop = Shop({"kind": "fuzzy_up_to_date", "min_support": "0.1", "min_count": 1}, TIGHT)
    for keys in (range(30), range(28, 33)):
        shop.replace(keys, [(k, item, Decimal(rng.randint(1, 999)) / 100, k) for k in keys for item in "abc"])
        shop.check()
    assert len(shop.last.rules) > 40


@pytest.mark.parametrize("options", [{"max_length": 40}, {"max_length": 5, "max_consequent": 4}])
def test_an_explosion_stops_at_the_limit(options):
    shop = Shop({"kind": "frequent", "min_support": 1, **options}, Margins())
    shop.replace([], [(key, str(item), 1, 0) for key in (1, 2) for item in range(40)])
    with pytest.raises(TooManyResults, match="max_results"):
        shop.results()


def test_itemsets_without_a_target_do_not_count_against_the_limit():
    options = {
        "kind": "frequent",
        "min_support": 1,
        "targets": ["x", "y"],
        "max_results": 3,
        "max_consequent": 0,
    }
    shop = Shop(options, None)
    shop.replace([], [(key, item, 1, 0) for key, target in enumerate("xy") for item in (target, *"abc")])
    assert shop.results() == ({}, {})


def test_the_limit_counts_patterns_and_rules_exactly():
    shop = Shop({"kind": "frequent", "min_support": 1, "max_results": 16}, None)
    shop.replace([], [(1, item, 1, 0) for item in "abc"])
    assert list(map(len, shop.results())) == [7, 9]
    shop.options["max_results"] = 15
    with pytest.raises(TooManyResults):
        shop.results()
