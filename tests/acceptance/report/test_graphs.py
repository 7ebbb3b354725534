"""Reports of graph jobs: findings in words, drawings, clusters and examples."""

import gzip
import json
import random
import re
from base64 import b64decode

import pytest

from pgsluice import database, report
from pgsluice.errors import PgsluiceError, UsageError
from tests.browsing import address_of
from tests.reader import reader_of
from tests.shop import call
from tests.support import pgsluice

pytestmark = pytest.mark.xdist_group("report")


def create(shop, rows, graph_format, **options):
    """A job on rows of a graph and a remark, which are numbered from 0."""
    shop.db.execute("CREATE TABLE graphs (id integer, graph text, remark text)")
    shop.insert(((key, *row) for key, row in enumerate(rows)), "graphs")
    columns = {"basket_column": "id", "graph_column": "graph", "graph_format": graph_format}
    call(shop.db, "create_job", "shop", kind="graph", source="graphs", **columns | options)
    shop.run()


def films(shop, **options):
    """Ghost films are all horror. Each film has a secret of its own."""
    genres = [["Horror", "Ghosts, <b>"], ["Horror"], *([f"Genre {n}"] for n in range(8))] * 30
    rows = (
        (
            json.dumps({"genres": each, "secret": f"secret {key}", "by": {"land": key % 7, "age": key % 7}}),
            f"<i>{key}",
        )
        for key, each in enumerate(genres)
    )
    create(shop, rows, "document", min_support="0.05", time_column="id", **options)


def test_documents_are_told_by_their_fields(shop, reader, opened):
    films(shop)
    page = opened("insights")
    page.click("#insights tr:has-text('Ghosts') .rank a")
    assert reader.text(".lead") == (
        "Of the documents with genres=Ghosts, <b>, 100% also have genres=Horror, against 20% of all "
        "(30 documents)."
    )
    assert reader.texts(".sides .concept") == ["document", "Ghosts, <b>", "document", "Horror"]
    assert "timeline" in reader.sections()
    page.click(".lead >> text=Horror")
    assert reader.text(".figures") == "60 documents 20% of all"
    assert reader.text("#timeline h2 + .note") == "genres=Horror"

    # Every rule can be read as fields, and none is left as it came.
    reader.go("specialists?rules.rows=1000")
    sides = reader.texts("#rules .member")
    assert len(reader.column("rules", "If")) == shop.job().rules
    assert {"by.age=3", "by.land=3"} <= set(sides)
    assert not [side for side in sides if set(side) & set("{}[]")]


def test_clusters_of_documents_go_by_what_is_printed(shop, reader, opened):
    films(shop)
    page = opened("clusters?clusters.words=doc", example_column="remark")
    assert not reader.column("clusters", "What they share")
    page.fill("[data-table=clusters] input[type=search]", "genres=Horror")
    shown = reader.column("clusters", "What they share")
    assert shown == ["genres=Horror", "genres=Ghosts, <b> genres=Horror"]
    saved = [row["description"] for row in reader.download("clusters")]
    assert saved == ["genres=Horror", "genres=Ghosts, <b>, genres=Horror"]

    page.click("[data-table=clusters] .more a")
    assert reader.text("#examples h2 + .note") == "3 of 60 documents."
    assert len(shop.db.execute(reader.text(".command")).fetchall()) == 60
    assert reader.column("insights", "With") == ["genres=Ghosts, <b>"]
    assert not [name for name in reader.texts("td .member") if "=" not in name]
    reader.check(page.url.partition("#/")[2])


def test_a_cluster_leads_to_its_rules_and_neighbours(shop, reader, opened):
    graphs = ["[win *w] (agent ?w [candidate: Vell])", "[win *w] (object ?w [race])"]
    graphs += ["[win *w] (agent ?w [candidate: Vell *c]) (object ?w [race]) (boast ?c ?w)"]
    create(shop, ((graph, None) for graph in graphs * 2), "cgif", min_support="0.1")
    both, *parents, top = shop.rows("clusters", order="size")
    page = opened(f"cluster/{top.cluster_id}")
    assert len(reader.column("narrower", "Graphs")) == len(parents) == 2
    page.click("#narrower tr:has-text('Vell') >> text=4")
    assert reader.text("h1") == "Vell win"
    assert reader.texts("#description .concept") == ["win", "candidate: Vell"]
    assert reader.texts("#description .relation") == ["agent to"]
    page.click("#narrower .more a")
    assert page.url.endswith(f"cluster/{both.cluster_id}")
    assert reader.column("broader", "Graphs") == ["4"] * 2
    own = [rule for rule in shop.rows("rules") if both.cluster_id == rule.consequent_cluster]
    saved = reader.download("rules")
    assert sorted((row["antecedent_form"], row["consequent_form"]) for row in saved) == sorted(
        (rule.antecedent, rule.consequent) for rule in own
    )
    # Three relations among three concepts, two of them in a cycle.
    assert page.locator("#description .relation").count() == 3
    assert page.locator("#description .concept:not(.again)").count() == 3
    reader.check("clusters", f"cluster/{both.cluster_id}", "item/win")


def test_sentences_are_told_in_words_with_their_examples(shop, reader, opened):
    chance, rows = random.Random(1), []
    for key in range(600):
        if key >= 450 and key % 2:
            rows.append(
                f"# ::snt No card came, {key}.\n(a / arrive-01 :polarity - :ARG0 (c / card :mod (n / new)))"
            )
        elif key % 5 == 0:
            rows.append(f"# ::snt A fee, {key}.\n(c / charge-01 :ARG1 (f / fee))")
        else:
            rows.append(f"# ::snt Else.\n(w / word{chance.randrange(20)})")
    create(shop, ((row, None) for row in rows), "penman", time_column="id")
    page = opened(examples=True)
    page.click("#trends .spark")
    assert reader.text("span.onset") == "Since 451"
    keys = reader.texts("blockquote .note bdi")
    assert reader.texts("blockquote") == [f"No card came, {key}. Key {key}" for key in keys]
    assert reader.text("#examples h2 + .note") == f"{len(keys)} of 75 sentences." == "3 of 75 sentences."
    (late,) = [cluster for cluster in shop.rows("clusters") if "arrive" in cluster.description]
    reader.check("", address_of(shop, "trends"), f"cluster/{late.cluster_id}")
    assert reader.text("h1") == "new card not arrive"
    assert sorted(reader.texts("#description .concept")) == ["-", "arrive-01", "card", "new"]


def test_nothing_of_a_single_row_is_held_without_the_flag(shop, reader, opened):
    films(shop)
    page = opened(f"cluster/{shop.rows('clusters')[0].cluster_id}")
    assert "only a report made with --examples has them" in reader.text()
    held = gzip.decompress(b64decode(page.text_content("#data"))).decode()
    assert "Horror" in held
    assert not re.search(r"secret \d", held + page.content())


def test_examples_take_the_caller_s_rights_and_the_job_s_filter(shop, url, reader, opened, tmp_path):
    films(shop, filter="graphs.remark NOT LIKE 'draft%' -- published")
    (insight,) = [row for row in shop.rows("insights") if "Ghosts" in row.antecedent]
    opened(f"finding/{insight.finding_id}", examples=True)
    first, gone, last = reader.texts("blockquote .note bdi")
    shop.insert([(first, "{}", "draft")], "graphs")
    out = tmp_path / "films.html"
    with reader_of(url) as own_url, database.connect(own_url) as own:
        command = ["report", "shop", "--out", out, "--example-column", "remark"]
        refused = pgsluice(*command, url=own_url, check=False)
        assert (refused.returncode, out.exists()) == (1, False)
        assert "with your rights: permission denied for table graphs" in refused.stderr

        shop.db.execute(f"GRANT SELECT ON graphs TO {own.info.user}")
        shop.db.execute(f"DELETE FROM graphs WHERE id = {gone}")
        pgsluice(*command, url=own_url)
        shop.db.execute("ALTER TABLE graphs ENABLE ROW LEVEL SECURITY")
        with pytest.raises(PgsluiceError, match=r"a role that may read every row of public\.graphs"):
            report.read(own, "shop", examples=True)
    reader.open(out, f"finding/{insight.finding_id}")
    assert reader.texts("blockquote") == [f"<i>{key} Key {key}" for key in (first, last)]
    with pytest.raises(PgsluiceError, match="has no column 'title'; its columns are id, graph, remark"):
        report.read(shop.db, "shop", example_column="title")


def test_examples_are_refused_for_baskets(shop):
    shop.table()
    shop.create()
    with pytest.raises(UsageError, match="examples are for graph jobs"):
        report.read(shop.db, "shop", examples=True)


def test_drawings_stay_in_their_cards_whatever_the_font(shop, reader, opened):
    short = "(a / arrive-01 :ARG0 (c / card :mod (n / new)))"
    deep = "(r / refund-01 :beneficiary (c / cardholder :accompanier (g / cousin :location (h / hospital))))"
    graphs = [short, deep, *(f"(w / word{n})" for n in range(8))] * 40
    create(shop, ((graph, None) for graph in graphs), "penman")
    page = opened()
    assert {"new", "hospital"} <= set(reader.texts(".card .concept"))
    reader.check("", "clusters", "insights")
    page.add_style_tag(content=".drawing * { letter-spacing: 0.2em }")
    reader.check("", "clusters", "insights")
