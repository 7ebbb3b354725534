"""Graph jobs, through SQL."""

import json
import random
from collections import defaultdict
from fractions import Fraction
from math import ceil

import pytest

from pgsluice import jobs
from pgsluice.demo.headlines import HEADLINES, HIERARCHY
from pgsluice.kinds.graphs import members as graph_members
from pgsluice.kinds.graphs import model as graph
from pgsluice.kinds.graphs import rows as graph_rows
from pgsluice.shards.context import RunContext
from pgsluice_miners.graphs.model import Graph
from tests import graph_reference as reference
from tests.graph_reference import Answer, parse, parse_all, random_graph, rule_of, without_variables
from tests.shop import call
from tests.support import pgsluice

PET = '{"pet": "cat"}'


def create(shop, rows=(), hierarchy=None, key="id integer", **options):
    """Make the table `graphs` and the job `shop` on it."""
    shop.db.execute(f"CREATE TABLE graphs ({key}, graph text)")
    shop.insert(rows, "graphs")
    if hierarchy is not None:
        shop.db.execute("CREATE TABLE types (child text, parent text)")
        shop.insert(hierarchy, "types")
        options["hierarchy"] = "types"
    columns = {"source": "graphs", "basket_column": "id", "graph_column": "graph"}
    call(shop.db, "create_job", "shop", kind="graph", **(columns | {"graph_format": "document"} | options))


def as_json(graph: Graph) -> str:
    concepts = [{"id": n, "type": type, "referent": name} for n, (type, name) in enumerate(graph.concepts)]
    relations = [{"from": a, "label": label, "to": b} for a, label, b in graph.relations]
    return json.dumps({"concepts": concepts, "relations": relations})


def members(shop):
    found = defaultdict(list)
    for _, cluster, key in shop.rows("cluster_members"):
        found[cluster].append(key)
    return {cluster: frozenset(keys) for cluster, keys in found.items()}


def published(shop) -> Answer:
    keys, job = members(shop), shop.job()
    patterns, clusters, links, rules = (
        shop.rows(v) for v in ("patterns", "clusters", "cluster_links", "rules")
    )
    counts = {pattern.pattern_id: pattern[6] for pattern in patterns}
    assert all((p.length, p.support) == (len(parse(p.pattern)[1]), p[6] / job.baskets) for p in patterns)
    assert all(c.size == len(keys[c.cluster_id]) and c.cohesion_exact for c in clusters)
    for rule in rules:
        left, right = len(keys[rule.antecedent_cluster]), len(keys[rule.consequent_cluster])
        assert (rule[10], rule.antecedent_count, rule.confidence) == (right, left, right / left)
        assert (rule.support, counts[rule.pattern_id]) == (right / job.baskets, right)
        if rule.lift is None:
            assert (rule.leverage, rule.conviction, rule.expected_count) == (None,) * 3
        else:
            assert rule.lift == pytest.approx(right * job.baskets / (left * rule.consequent_count))
        assert rule.antecedent_length == rule.antecedent.count(")->")
    assert all(p.items == sorted({type for type, _ in parse(p.pattern)[0]}) for p in patterns)
    assert all(len(keys[p.cluster_id]) == p[6] for p in patterns)
    shared = {parse(pattern.pattern) for pattern in patterns if pattern[6] == job.baskets}
    answer = Answer(
        {parse(pattern.pattern): pattern[6] for pattern in patterns},
        {keys[c.cluster_id]: (parse_all(c.description), c.cohesion) for c in clusters},
        {(keys[link.parent_id], keys[link.child_id]) for link in links},
        {
            rule_of(
                r.antecedent,
                r.consequent,
                keys[r.antecedent_cluster],
                keys[r.consequent_cluster],
                r.consequent_count,
                r.lift is not None,
                shared,
            )
            for r in rules
        },
    )
    assert list(map(len, answer)) == [job.patterns, len(clusters), len(links), job.rules]
    assert (job.patterns, job.rules) == (len(patterns), len(rules))
    stored = shop.value("SELECT count(*) FROM sluice_internal.cluster_member")
    assert stored == sum(cluster.size for cluster in clusters)
    return answer


def ids(shop):
    sides, rules = {row.cluster_id: row.description for row in shop.rows("clusters")}, shop.rows("rules")
    between = [rule for rule in rules if rule.antecedent_cluster != rule.consequent_cluster]
    within = [rule for rule in rules if rule.antecedent_cluster == rule.consequent_cluster]
    return (
        {("pattern", row.pattern): row.pattern_id for row in shop.rows("patterns")}
        | {("cluster", row.description): row.cluster_id for row in shop.rows("clusters")}
        | {(sides[r.antecedent_cluster], sides[r.consequent_cluster]): r.rule_id for r in between}
        | {(r.antecedent, sides[r.consequent_cluster]): r.rule_id for r in within}
    )


def test_the_shared_case(shop, shared):
    (case,) = json.loads((shared / "cases.json").read_text())["graphs"]
    create(shop, enumerate(map(json.dumps, case["graphs"]), 1), graph_format="json", **case["options"])
    shop.run()
    keys = {cluster: sorted(map(int, found)) for cluster, found in members(shop).items()}
    sides = [[keys[r.antecedent_cluster], keys[r.consequent_cluster]] for r in shop.rows("rules")]
    clusters = [
        {
            "graphs": keys[cluster.cluster_id],
            "description": list(map(without_variables, cluster.description.split("; "))),
            "cohesion": round(cluster.cohesion, 9),
            "confidence_1_rules": sides.count([keys[cluster.cluster_id]] * 2),
        }
        for cluster in shop.rows("clusters", order="size")
    ]
    assert clusters == case["clusters"]
    assert sorted([keys[a], keys[b]] for _, a, b in shop.rows("cluster_links")) == case["links"]
    assert sorted(pair for pair in sides if pair[0] != pair[1]) == case["rules"]


@pytest.mark.parametrize(
    ("file", "format"),
    [("little-prince.amr", "penman"), ("en_ewt-ud-dev.conllu", "conllu"), ("movies-2010s.json", "document")],
)
def test_the_real_sets(shop, url, shared, file, format):
    (case,) = [
        c for c in json.loads((shared / "cases.json").read_text())["real"] if c["data"] == f"graphs/{file}"
    ]
    pgsluice("load", shared / "data" / case["data"], "--table", "graphs", url=url)
    columns = {"source": "graphs", "basket_column": "id", "graph_column": "graph", "graph_format": format}
    call(shop.db, "create_job", "shop", kind="graph", **columns, **case["options"])
    shop.run()
    views = {
        "patterns": "patterns",
        "clusters": "clusters",
        "members": "cluster_members",
        "links": "cluster_links",
        "rules_between_clusters": "rules WHERE antecedent_cluster <> consequent_cluster",
        "confidence_1_rules": "rules WHERE antecedent_cluster = consequent_cluster",
    }
    found = {name: shop.value(f"SELECT count(*) FROM sluice.{view}") for name, view in views.items()}
    assert {"data": case["data"], "options": case["options"], "graphs": shop.job().baskets, **found} == case
    shop.db.execute("DELETE FROM graphs WHERE id % 100 = 0; UPDATE graphs SET id = -id WHERE id % 100 = 1")
    shop.restart()
    assert shop.run(verify=True).mode == "update"


@pytest.mark.parametrize("seed", range(4))
def test_any_history_matches_brute_force_and_keeps_ids(shop, seed, monkeypatch):
    monkeypatch.setattr(graph_members, "_BATCH", 200)
    rng = random.Random(seed)
    hierarchy, max_length = (reference.HIERARCHY[:3], 2) if seed % 2 else ((), 3)
    support, graphs, before = Fraction(1, 4), {}, {}
    create(shop, hierarchy=hierarchy, graph_format="json", min_support=0.25, max_length=max_length)
    for step in range(20):
        for _ in range(rng.choice([1, 1, 2, 6]) if step else 60):
            key, other, action = str(rng.randrange(50)), str(rng.randrange(50)), rng.random()
            if action < 0.15 and key in graphs and other not in graphs:
                shop.db.execute("DELETE FROM graphs WHERE id = %s", [other])
                shop.db.execute("UPDATE graphs SET id = %s WHERE id = %s", [other, key])
                graphs[other] = graphs.pop(key)
            elif action < 0.3:
                emptied = rng.choice(["DELETE FROM graphs", "UPDATE graphs SET graph = NULL"])
                shop.db.execute(f"{emptied} WHERE id = %s", [key])
                graphs.pop(key, None)
            else:
                graphs[key] = random_graph(rng, 3, 4, "aab")
                row = [as_json(graphs[key]), key]
                if not shop.db.execute("UPDATE graphs SET graph = %s WHERE id = %s", row).rowcount:
                    shop.db.execute("INSERT INTO graphs (graph, id) VALUES (%s, %s)", row)
        if rng.random() < 0.4:
            shop.restart()
        if rng.random() < 0.1:
            support = Fraction(rng.choice([2, 3, 4]), 10)
            call(shop.db, "alter_job", "shop", min_support=float(support))
        rebuild = not step or rng.random() < 0.1
        assert shop.run(rebuild=rebuild, verify=step % 5 == 0).mode == ("rebuild" if rebuild else "update")
        need = max(2, ceil(support * len(graphs)))
        assert published(shop) == reference.mine(graphs, hierarchy, max_length, need, Fraction(1, 10))
        assert shop.job().ignored_lines == shop.value("SELECT count(*) FROM graphs WHERE graph IS NULL")
        after = ids(shop)
        assert all(after[name] == before[name] for name in after.keys() & before.keys())
        before = after


def test_an_update_parses_and_writes_only_what_changed(shop, monkeypatch):
    create(shop, [(key, PET) for key in range(30)], min_support=0.5)
    shop.run()
    parsed, read = [], graph_rows.read_graph
    monkeypatch.setattr(
        graph_rows, "read_graph", lambda format, text: parsed.append(text) or read(format, text)
    )
    for key in (30, 31, 32):
        shop.insert([(key, PET)], "graphs")
        shop.restart()
        changes = shop.run().changes
        assert {name: rows for name, rows in changes.items() if name[1] != "updated"} == {
            ("cluster_member", "added"): 1
        }
    assert parsed == [PET] * 3
    assert not shop.run(rebuild=True).changes


def test_the_tree_command_shows_the_hierarchy(shop, url):
    create(shop, [(1, '{"a": "<\\"x>"}'), (2, '{"a": "<\\"x>"}'), (3, "{}")], min_support=0.5)
    shop.run()
    assert pgsluice("tree", "shop", url=url).stdout.splitlines() == [
        "graphs: 3, clusters: 2, links: 1",
        "",
        "all graphs",
        "└─ [document] (3, cohesion 0.333)",
        '   └─ [document]->(a)->[<"x>] (2, cohesion 1)',
    ]
    dot = pgsluice("tree", "shop", "--format", "dot", url=url).stdout
    ((_, parent, child),) = shop.rows("cluster_links")
    assert f"{parent} -> {child};" in dot
    assert f'{child} [label="[document]->(a)->[<\\"x>] (2, cohesion 1)"];' in dot


def test_verify_has_no_choice_of_algorithm(shop, url):
    create(shop, [(1, "{}")])
    refused = pgsluice("verify", "shop", "--algorithm", "tree", url=url, check=False)
    assert refused.returncode == 1 and "--algorithm is for the basket kinds" in refused.stderr


def test_verify_finds_a_wrong_member(shop):
    create(shop, [(1, PET), (2, PET)], min_support=0.5)
    shop.run()
    shop.db.execute("UPDATE sluice_internal.cluster_member SET graph = '3' WHERE graph = '2'")
    assert shop.attempt(verify=True).differences == {
        ("cluster_member", "added"): 1,
        ("cluster_member", "removed"): 1,
    }
    shop.run(rebuild=True, verify=True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((7, '{"pet":\n cat}'), "the graph can't be read: line 2, column 2: not valid JSON"),
        (
            (7, '{"a":' * 300 + "1" + "}" * 300),
            "the graph can't be read: field 'a': the graph is nested",
        ),
        (
            (7, '{"a": "' + "x" * 5_000_000 + '"}'),
            "the graph can't be read: the graph is longer",
        ),
        ((2, '{"pet": "dog"}'), "the key is repeated"),
    ],
    ids=["syntax", "depth", "length", "key"],
)
def test_a_bad_row_is_rejected_until_it_is_mended(shop, row, message):
    create(shop, [(1, PET), (2, PET)], min_support=0.5)
    shop.run()
    shop.insert([(3, PET), row], "graphs")
    for rebuild in (False, True):
        shop.run(rebuild=rebuild, verify=True)
        (rejected,) = shop.rows("rejected")
        assert (rejected.key, rejected.error[: len(message)]) == (str(row[0]), message)
        assert (shop.job().state, list(members(shop).values())) == (
            "ready",
            [{"1", "2", "3"} - {rejected.key}],
        )
    shop.db.execute("UPDATE graphs SET id = 7, graph = %s WHERE graph <> %s", [PET, PET])
    shop.run(verify=True)
    assert (shop.job().state, list(members(shop).values())) == ("ready", [{"1", "2", "3", "7"}])


def test_a_change_to_the_hierarchy_rebuilds(shop):
    create(shop, [(1, PET), (2, '{"pet": "dog"}')], [("cat", "animal"), ("dog", None)], min_support=1)
    shop.run()
    assert [row.description for row in shop.rows("clusters")] == ["[document]"]
    shop.insert([("dog", "animal")], "types")
    assert shop.run().mode == "rebuild"
    assert [row.description for row in shop.rows("clusters")] == ["[document]->(pet)->[animal]"]
    shop.insert([("animal", "cat")], "types")
    assert shop.attempt().error == "the hierarchy has a cycle: 'animal' -> 'cat' -> 'animal'"
    shop.db.execute("DELETE FROM types WHERE child = 'animal'")
    shop.run(verify=True)


def test_rows_without_a_key_or_a_concept_are_ignored(shop):
    rows = [(1, "[A]"), (2, "[A]"), (2, None), (None, "[A]"), (None, "["), (3, " "), (4, "/* none */")]
    create(shop, rows, graph_format="cgif", min_support=1)
    shop.run()
    assert (shop.job().baskets, shop.job().ignored_lines) == (2, 5)
    shop.db.execute("DELETE FROM graphs WHERE graph = '[' OR id = 3")
    shop.run(verify=True)
    assert (shop.job().baskets, shop.job().ignored_lines) == (2, 3)


def test_keys_are_equal_by_type_and_shown_as_text(shop):
    rows = [("1.0", "a, b", PET), ("1.0", "c", PET), ("2", "a, b", PET)]
    create(shop, rows, key="id numeric, part text", basket_column="id, part", min_support=1)
    shop.run()
    shop.db.execute("UPDATE graphs SET id = 1.00 WHERE part = 'c'")
    shop.run(verify=True)
    assert list(members(shop).values()) == [{'(1.0,"a, b")', "(1.00,c)", '(2,"a, b")'}]
    shop.insert([("2.0", "a, b", PET)], "graphs")
    shop.run(verify=True)
    assert "is repeated" in shop.rows("rejected")[0].error


def test_too_many_results_leave_the_last_ones(shop):
    create(shop, [(1, PET), (2, PET)], min_support=0.5, max_results=1000)
    shop.run()
    before = ids(shop)
    shop.insert([(key, json.dumps({"tags": list(range(200))})) for key in (3, 4)], "graphs")
    assert "max_results allows (1,000)" in shop.attempt().error
    assert ids(shop) == before


def test_an_array_of_equal_values_gives_few_patterns(shop):
    create(shop, [(key, json.dumps({"a": [0] * 1000})) for key in (1, 2)], min_support=1)
    shop.run()
    assert [row.length for row in shop.rows("patterns", order="length")] == [0, 0, 1, 2, 3]


def test_a_job_can_change_its_kind(shop):
    create(shop, [(1, "[cat]"), (2, "[cat]")], graph_format="cgif", min_support=1)
    shop.run()
    first = published(shop)
    shop.db.execute("ALTER TABLE graphs ADD name text DEFAULT 'cat'")
    call(
        shop.db,
        "alter_job",
        "shop",
        kind="frequent",
        item_column="name",
        reset=["graph_column", "graph_format"],
    )
    shop.run()
    assert (shop.counts(), members(shop)) == ({"cat": 2}, {})
    assert [(row.pattern, row.length, row.cluster_id) for row in shop.rows("patterns")] == [("cat", 1, None)]
    graph_options = {"graph_column": "graph", "graph_format": "cgif"}
    call(shop.db, "alter_job", "shop", kind="graph", reset=["item_column"], **graph_options)
    shop.run(verify=True)
    assert (published(shop), [row.item for row in shop.rows("items", order="item")]) == (first, ["cat"])


def test_empty_results_have_a_notice(shop):
    create(shop, graph_format="cgif")
    shop.run()
    assert shop.job().notice == "The source has no graphs."
    shop.insert([(1, "[A]"), (2, "[B]")], "graphs")
    shop.run()
    assert shop.job().notice.startswith("No concept is in enough graphs")


def test_the_headlines_with_automatic_support(shop):
    create(shop, enumerate(cgif for _, cgif in HEADLINES), HIERARCHY, graph_format="cgif")
    shop.run()
    assert (shop.job().min_count, shop.job().notice) == (2, None)
    rules = {(rule.antecedent, rule.consequent): rule.confidence for rule in shop.rows("rules")}
    assert rules["[public_works]", "[public_works]->(place)->[district]"] == 1

    job = jobs.named(shop.db, "shop")
    outline = graph.GraphModel(RunContext(shop.db, job)).outline(depth=10, width=100)
    assert {edge for edge in outline.edges if edge[0]} == {link[1:] for link in shop.rows("cluster_links")}
    assert len(outline.nodes) == 1 + len(shop.rows("clusters"))
    top = graph.GraphModel(RunContext(shop.db, job)).outline(depth=1, width=1)
    assert top.nodes[top.edges[0][1]].startswith("[politician] (21, cohesion 0.")
    assert top.nodes[top.edges[1][1]].endswith("more")
