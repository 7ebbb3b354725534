"""Findings, times, attributes and readable documents of graph jobs, through SQL."""

import json
import random
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from math import ceil

import pytest

from tests import graph_reference as reference
from tests.graph_reference import parse, random_graph
from tests.server.kinds.test_graph_jobs import as_json, create, published
from tests.shop import call
from tests.support import pgsluice

START = datetime(2024, 1, 1, tzinfo=UTC)


def planted(rng: random.Random):
    """A graph, whose queue depends on whether it has a certain relation."""
    graph = random_graph(rng, 3, 3, "abc")
    types = [type for type, _ in graph.concepts]
    has_it = any((types[a], label) == ("a", "r") for a, label, _ in graph.relations)
    return graph._replace(
        attributes=[f"queue={'x' if rng.random() < (0.9 if has_it else 0.1) else 'y'}"],
        time=rng.randrange(100),
    )


@pytest.mark.parametrize("seed", range(3))
def test_findings_and_the_window_match_brute_force_under_change(shop, seed):
    rng, hierarchy, graphs = random.Random(seed), reference.HIERARCHY[: 2 * (seed % 2)], {}
    options = {
        "time_column": "at",
        "max_age": 80,
        "attribute_column": "queue",
        "min_support": 0.05,
        "max_length": 2,
    }
    create(
        shop, hierarchy=hierarchy, key="id integer, at integer, queue text", graph_format="json", **options
    )
    for step in range(8):
        changes = {
            str(rng.randrange(400)): planted(rng) for _ in range(rng.choice([1, 5, 20]) if step else 500)
        }
        # Without the newest graphs, the window moves back.
        gone = [key for key, graph in graphs.items() if step % 3 == 2 and graph.time > 100 - 2 * step]
        shop.db.execute("DELETE FROM graphs WHERE id::text = ANY (%s)", [[*changes, *gone]])
        shop.insert([(key, g.time, g.attributes[0][-1], as_json(g)) for key, g in changes.items()], "graphs")
        graphs = {key: graph for key, graph in graphs.items() if key not in gone} | changes
        if rng.random() < 0.5:
            shop.restart()
        outcome = shop.run(rebuild=step == 6, verify=step == 5)
        assert (outcome.mode, outcome.drifted_baskets) == ("rebuild" if step in (0, 6) else "update", 0)

        start = max(graph.time for graph in graphs.values()) - 80
        inside = {key: graph for key, graph in graphs.items() if graph.time >= start}
        assert (shop.job().window_start_number, shop.job().baskets) == (start, len(inside))
        need = ceil(Fraction(1, 20) * len(inside))
        assert published(shop) == reference.mine(inside, hierarchy, 2, need, Fraction(1, 10))

        def covered(text, inside=inside):
            return reference.covered(inside, hierarchy, *map(parse, text.split("; ")))

        found = shop.rows("insights")
        assert found
        for row in found:
            left, right = covered(row.antecedent), covered(row.consequent)
            assert row[10:14] == (len(left & right), len(left), len(right), len(inside))
            assert row.lift == pytest.approx(len(left & right) * len(inside) / len(left) / len(right))
        for row in shop.rows("items"):
            assert row[3] == len(covered(f"[{row.item}]"))
        for row in rng.sample(shop.rows("timelines", order="2, 6"), 20):
            times = [inside[key].time for key in covered(row.pattern)]
            assert row[6] == sum(0 <= time - row.period_start_number < 2 for time in times)


def test_which_complaint_is_new_and_in_which_queue(shop, url):
    rng, rows = random.Random(0), []
    for key in range(1200):
        is_new = key >= 900 and rng.random() < 0.2
        verb, noun = ("crash", "app") if is_new else (f"verb{rng.randrange(5)}", rng.choice(["app", "card"]))
        queue = "mobile" if is_new else rng.choice(["mobile", "cards", "loans"])
        rows.append((key, START + timedelta(days=key / 10), queue, f"(agent [{verb}] [{noun}])"))
    options = {"graph_format": "cgif", "time_column": "at", "attribute_column": "queue"}
    create(shop, rows, key="id integer, at timestamptz, queue text", **options)
    shop.run()
    trend, its_queue = shop.rows("trends", order="rank")
    assert its_queue.pattern == "[queue=mobile]"
    assert (trend.pattern, trend.items, trend.onset.month) == (
        "[crash]->(agent)->[app]",
        ["app", "crash"],
        3 + (trend.onset.day < 9),
    )
    query = """SELECT DISTINCT t.pattern, i.consequent FROM sluice.trends t
        JOIN sluice.insights i ON i.antecedent_items <@ t.items AND i.consequent LIKE '[queue=%'"""
    assert shop.db.execute(query).fetchall() == [(trend.pattern, "[queue=mobile]")]
    shown = pgsluice("explain", "shop", trend.pattern, url=url).stdout
    newest = max(key for key, *_, graph in rows if "crash" in graph)
    assert "2024-04-22" in shown and "[queue=mobile]" in shown and f"\n{newest} " in shown
    failed = pgsluice("explain", "shop", "crush", url=url, check=False)
    assert failed.returncode == 1 and "Did you mean: [crash]" in failed.stderr


def test_attributes_and_times_are_read_as_for_baskets(shop):
    key = "id integer, at float8, size integer, urgent boolean, tags text[]"
    rows = [(n, -n / 4, n, n % 2 == 0, ["a", None, ""], "[A]") for n in range(20)]
    rows += [
        (20, None, 1, True, None, "[A]"),
        (21, "NaN", 1, True, None, "[A]"),
        (22, 0, 1, True, ["x" * 3000], "[A]"),
    ]
    create(shop, rows, key=key, graph_format="cgif", time_column="at", attribute_column="*")
    shop.run()
    counts = {row.item: row[3] for row in shop.rows("items")}
    assert {item: count for item, count in counts.items() if "size" not in item} == {
        "A": 20,
        "tags=a": 20,
        "urgent=true": 10,
    }
    assert len(counts) == 7
    assert (shop.job().ignored_for, [row.key for row in shop.rows("rejected")]) == ("at (2)", ["22"])
    # The ranges stay until a rebuild, which takes their change for no drift.
    shop.insert([(n, 0, 1000 + n, None, None, "[A]") for n in range(30, 60)], "graphs")
    shop.restart()
    assert shop.run(verify=True).mode == "update"
    assert {row.item for row in shop.rows("items")} == counts.keys()
    assert not shop.run(rebuild=True).drifted_baskets
    assert {row.item for row in shop.rows("items")} != counts.keys()


def test_a_graph_in_the_future_does_not_move_the_window(shop):
    rows = [
        (1, "2020-01-01", "[A]"),
        (2, "2020-01-20", "[A]"),
        (3, "2020-01-25", "[A]"),
        (4, "2999-01-01", "[A]"),
    ]
    create(shop, rows, key="id integer, at date", graph_format="cgif", time_column="at", max_age="10 days")
    shop.run()
    assert (shop.job().baskets, shop.job().window_start) == (3, datetime(2020, 1, 15, tzinfo=UTC))
    call(shop.db, "alter_job", "shop", reset=["max_age"])
    assert (shop.run(verify=True).mode, shop.job().baskets, shop.job().window_start) == ("update", 4, None)


def test_documents_are_readable_whatever_they_share(shop, url):
    rng, rows = random.Random(0), []
    for key in range(400):
        level = rng.choice(["info", "warn", "error"])
        host = "db" if level == "error" and rng.random() < 0.8 else rng.choice(["db", "web", "mail", "cache"])
        constants = {f"constant{n}": f"fixed{n}" for n in range(12)}
        own = {
            "level": level,
            "from": {"host": host},
            "trace": f"{key} " + "x" * 3000,
            "took": rng.randrange(60),
        }
        rows.append((key, json.dumps(constants | own)))
    create(shop, rows, min_support=0.05)
    shop.run(verify=True)
    rules = {(rule.antecedent, rule.consequent): rule for rule in shop.rows("rules")}
    assert not [sides for sides in rules if "constant" in str(sides) or "fixed" in str(sides)]
    rule, (insight,) = rules["level=error", "from.host=db"], shop.rows("insights")
    assert (insight.rule_id, insight[9:20]) == (rule.rule_id, pytest.approx(rule[9:20])) and rule.lift > 1.5
    assert rules["[error]", "level=error"].lift is None
    first = pgsluice("rules", "shop", "--limit", 1, url=url).stdout
    assert "level=error" in first and "from.host=db" in first

    notice = shop.job().notice
    assert (
        "trace (values that hardly repeat)" in notice
        and "took (measurements" in notice
        and "level" not in notice
    )
    shop.db.execute(
        "SELECT sluice.alter_job('shop', ignore_fields => %s::text[])", [notice.rpartition(" ")[2][:-1]]
    )
    assert shop.run().mode == "rebuild"
    assert (shop.job().notice, len(shop.rows("items"))) == (None, 9)
