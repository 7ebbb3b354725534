"""Results and findings reach their tables as keyed rows."""

import numpy as np
import pytest

from pgsluice.kinds.findings import Findings
from pgsluice.publishing import Publisher
from pgsluice_migrations.findings import FindingType
from pgsluice_migrations.sentences import percent
from pgsluice_miners.options.kinds import BASKET_KINDS


def baskets(shop, first, count):
    """Among ten families of eight items that go together, and whatever else."""
    random = np.random.default_rng(first)
    shop.insert(
        (key, f"{family} {item}", int(random.integers(1, 3)), key)
        for key, family in enumerate(random.integers(10, size=count).tolist(), first)
        for item in np.flatnonzero(random.random(8) < 0.7).tolist()
    )


@pytest.mark.parametrize("kind", BASKET_KINDS)
def test_a_refresh_hands_over_only_what_its_basket_touches(shop, kind, monkeypatch):
    shop.table()
    baskets(shop, 1, 3000)
    terms = {"terms": ["Low", "High"], "peaks": [1, 5]} if kind.startswith("fuzzy") else {}
    shop.create(kind=kind, min_support="0.01", min_count=25, **terms)
    shop.run()
    handed, set_rows = {}, Publisher.set

    def counting(publisher, table, rows, segment=None):
        handed.setdefault(table.name, len(rows.keys.starts))
        return set_rows(publisher, table, rows, segment)

    monkeypatch.setattr(Publisher, "set", counting)
    shop.insert([(3001, "0 0", 1, 3001), (3001, "0 1", 1, 3001)])
    shop.run(verify=True)
    job = shop.job()
    assert job.patterns > 1000 and handed["item"] == 2
    assert 3 <= handed["pattern"] <= job.patterns / 10 and 2 <= handed["rule"] <= job.rules / 10


def test_a_finding_keeps_its_id_and_first_seen_while_its_figures_move(shop):
    shop.table()
    baskets(shop, 1, 1000)
    shop.create(min_support="0.05")
    shop.run()
    before = {(row.type, *row.items): row for row in shop.rows("findings")}
    baskets(shop, 1001, 100)
    shop.run()
    shop.restart()
    shop.alter(min_support="0.2")
    shop.run(rebuild=True)
    pairs = [(before[key], row) for row in shop.rows("findings") if (key := (row.type, *row.items)) in before]
    assert len(pairs) > 100
    assert all((old.finding_id, old.first_seen) == (new.finding_id, new.first_seen) for old, new in pairs)
    assert any(old.rank != new.rank and old.headline != new.headline for old, new in pairs)


def test_a_new_type_of_finding_needs_only_a_declaration(shop, monkeypatch):
    staple = FindingType(
        "staple",
        "What most baskets have",
        lambda found, noun: f"{found['pattern']} is in {percent(found['support'])} of {noun}s.",
        "pattern text, items, support, rank",
        {"view": "The items that most baskets have."},
    )
    found = {"pattern": ["a"], "items": ["{a}"], "identity": ["a"], "support": [0.097]}
    set_all = Findings.set
    monkeypatch.setattr(Findings, "set", lambda findings: (findings.add(staple, found), set_all(findings)))
    shop.db.execute(staple.view())
    shop.table()
    shop.fill("ab", "a")
    shop.create()
    shop.run()
    (row,), (listed,) = shop.rows("staples"), shop.rows("findings")
    assert row[:5] == ("shop", "a", ["a"], 0.097, 1) and row.headline == "a is in 9.7% of baskets."
    assert (listed.finding_id, listed.type, listed.headline) == (row.finding_id, "staple", row.headline)
