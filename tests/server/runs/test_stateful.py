"""Any sequence of writes, restarts and changed options publishes what the brute-force reference finds."""

from fractions import Fraction

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from pgsluice.kinds.baskets.model import BasketModel
from pgsluice.runs import Runner, snapshots
from pgsluice_miners.incremental.candidates import Margins
from pgsluice_miners.options.kinds import BASKET_KINDS
from tests import reference, strategies
from tests.shop import call

# Shrinking through a database takes minutes. The miner's own property test gives small examples.
QUICK = settings(max_examples=12, stateful_step_count=16, phases=[Phase.generate])

keys = st.integers(0, 14)
times = st.integers(0, 6)
# The reference takes its peaks from `sluice.terms`, whose floats would round a sum of 30 digits.
quantities = strategies.quantities.map(lambda quantity: min(quantity, 10**9))
lines = st.tuples(st.sampled_from([*range(15), None]), strategies.items, quantities, times)


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_every_run_matches_the_reference(shop, kind, monkeypatch):
    monkeypatch.setattr(BasketModel, "margins", Margins(1, 2, Fraction(2, 3), 1, limit_cost=False))
    monkeypatch.setattr(snapshots, "MOST_ENTRIES", 4)
    db = shop.db
    shop.table()

    class Machine(RuleBasedStateMachine):
        @initialize(options=strategies.options(kind), rows=st.lists(lines, min_size=10, max_size=40))
        def start(self, options, rows):
            db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs; DELETE FROM lines")
            shop.insert(rows)
            shop.create(**options)
            self.other, self.ids, self.fixed = Runner(shop.pool), {}, {}
            self.check("rebuild")

        def check(self, mode="update"):
            shop.check(mode=mode)
            ids = {(*p.items, *(p.terms or ())): p.pattern_id for p in shop.rows("patterns")}
            ids |= {(r.pattern_id, *r.consequent_items): r.rule_id for r in shop.rows("rules")}
            assert all(ids[key] == self.ids[key] for key in ids.keys() & self.ids.keys())
            self.ids = ids
            if kind.startswith("fuzzy"):
                terms = {}
                for row in shop.rows("terms", order="position"):
                    terms.setdefault(row.item, []).append((row.term, reference.exact(row.peak)))
                options = shop.options["shop"]
                baskets = reference.baskets_of(db.execute("TABLE lines").fetchall(), options)
                fresh = reference.fresh_terms(baskets, options)
                assert terms.keys() == fresh.keys()
                for item in terms:
                    assert terms[item] == self.fixed.get(
                        item, fresh[item] if mode == "rebuild" else terms[item]
                    )

        @rule(rows=st.lists(lines, min_size=1, max_size=6))
        def insert(self, rows):
            shop.insert(rows)
            self.check()

        @rule(key=keys, item=strategies.items, whole=st.booleans())
        def delete(self, key, item, whole):
            db.execute("DELETE FROM lines WHERE basket = %s AND (%s OR item = %s)", [key, whole, item])
            self.check()

        @rule(key=keys, line=lines, column=st.integers(0, 3))
        def update(self, key, line, column):
            name = ["basket", "item", "quantity", "at"][column]
            db.execute(f"UPDATE lines SET {name} = %s WHERE basket = %s", [line[column], key])
            self.check()

        @rule(rows=st.lists(lines, max_size=25))
        def truncate(self, rows):
            db.execute("TRUNCATE lines")
            shop.insert(rows)
            self.check("rebuild")

        @rule()
        def restart(self):
            shop.restart()
            shop.run(verify=True)

        @rule()
        def switch_server(self):
            shop.runner, self.other = self.other, shop.runner

        @rule(thresholds=strategies.thresholds())
        def alter(self, thresholds):
            shop.alter(**thresholds)
            self.check()

        @precondition(lambda self: kind.startswith("fuzzy"))
        @rule(item=st.sampled_from(strategies.ITEMS), scale=strategies.scales | st.just((None, None)))
        def refit(self, item, scale):
            call(db, "set_terms", "shop", item=item, terms=scale[0], peaks=scale[1])
            self.fixed.pop(item, None)
            if scale[0]:
                self.fixed[item] = list(zip(scale[0], map(Fraction, scale[1]), strict=True))
            self.check()

    run_state_machine_as_test(Machine, settings=QUICK)


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_any_mixture_of_options_matches_the_reference(shop, kind, monkeypatch):
    monkeypatch.setattr(BasketModel, "margins", Margins(1, 2, Fraction(2, 3), 1, limit_cost=False))
    monkeypatch.setattr(snapshots, "MOST_ENTRIES", 4)
    db = shop.db
    shop.wide_table()
    keys = st.integers(0, 20)
    wide_lines = st.tuples(keys, strategies.spellings, strategies.small_quantities, times, strategies.others)

    class Machine(RuleBasedStateMachine):
        @initialize(
            options=strategies.shaping(kind),
            rows=st.lists(wide_lines, min_size=25, max_size=40),
            shards=st.sampled_from([None, 2, 3, 7]),
        )
        def start(self, options, rows, shards):
            options["shards"] = shards
            db.execute("SELECT sluice.drop_job(job) FROM sluice.jobs; DELETE FROM lines")
            shop.insert(rows)
            shop.create(**options)
            self.other = Runner(shop.pool)
            self.check("rebuild")

        def check(self, mode="update"):
            shop.check(query="TABLE lines", mode=mode)
            # `sluice.baskets` counts in plain SQL what the tree holds.
            for row in [] if kind.startswith("fuzzy") else shop.rows("patterns", order="length DESC")[:2]:
                query = "SELECT count(*) FROM sluice.baskets('shop', %s) WHERE (time_number < %s) IS NOT TRUE"
                assert shop.value(query, row.items, row.since_number) == row.count

        @rule(rows=st.lists(wide_lines, min_size=1, max_size=6))
        def insert(self, rows):
            shop.insert(rows)
            self.check()

        @rule(key=keys)
        def delete(self, key):
            db.execute("DELETE FROM lines WHERE basket = %s", [key])
            self.check()

        @rule(key=keys, line=wide_lines, name=st.sampled_from(["class", "store", "price", "age", "tags"]))
        def update(self, key, line, name):
            chosen = ("item", line[1]) if name == "class" else ("basket", key)
            db.execute(f"UPDATE lines SET {name} = %s WHERE {chosen[0]} = %s", [line[4][name], chosen[1]])
            self.check()

        @rule()
        def restart(self):
            shop.restart()
            shop.run(verify=True)

        @rule()
        def rebuild(self):
            assert shop.run(rebuild=True).drifted_baskets == 0
            self.check()

        @rule()
        def switch_server(self):
            shop.runner, self.other = self.other, shop.runner

        @rule(max_age=st.sampled_from(["1", "4"]), wanted=st.sampled_from(["a", "gift"]))
        def alter(self, max_age, wanted):
            shop.alter(**{"targets": [wanted]} if shop.options["shop"]["targets"] else {"max_age": max_age})
            self.check()

    run_state_machine_as_test(Machine, settings=settings(QUICK, max_examples=12, stateful_step_count=8))
