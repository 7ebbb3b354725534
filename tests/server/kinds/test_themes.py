"""Themes through SQL, with the real sentence model."""

import json
import random
from collections import Counter
from itertools import product
from pathlib import Path

import pytest

from pgsluice import database, jobs
from pgsluice.database import schema
from pgsluice.formats import language_models, sentence_models
from pgsluice.runs import Request, snapshots
from pgsluice_miners.graphs.themes.neighbours import Neighbours
from tests.figures.views import Recount
from tests.server.kinds.test_graph_jobs import create
from tests.shop import Shop, call
from tests.support import disposable_database, pgsluice, with_database

pytestmark = pytest.mark.xdist_group("text")

SAID = {
    "card": ["My card has not arrived", "The new card still has not arrived", "The card never arrived"],
    "app": ["The app crashes on my phone", "Your app crashed again", "The app crashes when I open it"],
    "fee": ["I was charged a fee", "You charged me a fee for cash", "Why was I charged an extra fee"],
    "dog": ["My dog bit the postman", "Our dog bit a neighbour", "The dog bit my hand"],
}
AROUND = list(product(["", "Hello. ", "Hi, ", "Well, "], [".", " today.", ", please help.", " this week."]))
NAMES = {"card": "card not arrived", "app": "app crashes", "fee": "charged fee", "dog": "dog bit"}


def texts(topic, count=30, first=0):
    every = [start + text + end for start, end in AROUND for text in SAID[topic]]
    return [(topic, text) for text in every[first : first + count]]


def add(shop, rows):
    first = shop.value("SELECT coalesce(max(id), 0) + 1 FROM graphs")
    shop.insert([(key, *row) for key, row in enumerate(rows, first)], "graphs")


def start(shop, **options):
    create(shop, key="id integer, topic text", graph_format="text", **options)
    rows = (
        texts("card", 40) + texts("app", 35) + texts("fee", 30) + [("stray", "Volcanoes erupt in Iceland.")]
    )
    add(shop, random.Random(0).sample(rows * 2, 2 * len(rows)))


def members(shop):
    """By key, the theme's id. It also recounts the themes."""
    found = {row.graph: row.theme_id for row in shop.rows("theme_members")}
    themes, sizes = shop.rows("themes", order="rank"), Counter(found.values())
    assert [(row.theme_id, row.size) for row in themes] == sorted(sizes.items(), key=lambda p: (-p[1], p[0]))
    assert all(row.share == row.size / shop.job().baskets for row in themes)
    assert all(0 <= row.typicality <= 1 for row in shop.rows("theme_members"))
    return found


def topics(shop):
    """The number of texts, by topic and theme."""
    members(shop)
    query = """SELECT topic, theme, count(*) FROM sluice.themes JOIN sluice.theme_members m USING (theme_id)
        JOIN graphs ON id::text = m.graph WHERE m.job = 'shop' GROUP BY 1, 2"""
    return {(topic, theme): count for topic, theme, count in shop.db.execute(query)}


def whole(**counts):
    return {(topic, NAMES[topic]): count for topic, count in counts.items()}


def news(shop):
    return shop.db.execute("SELECT type, items, event, headline FROM sluice.news('shop')").fetchall()


@pytest.fixture
def embedded(monkeypatch):
    """The texts that go to the model."""
    seen, embed = [], sentence_models.embed
    monkeypatch.setattr(sentence_models, "embed", lambda own, *rest: seen.extend(own) or embed(own, *rest))
    return seen


def test_themes_follow_the_texts_and_outlast_rebuilds(shop, url, embedded):
    start(shop, attribute_column="topic")
    shop.run(verify=True)
    assert topics(shop) == whole(card=80, app=70, fee=60)
    first, before = shop.rows("themes", order="rank")[0], members(shop)
    assert first.patterns[0] == "[not arrive]->(agent)->[card]" and first.items == [f"theme={first.theme_id}"]
    assert first.headline == "80 texts (38%) are about “card not arrived”."
    assert (first.finding_id, first.headline) in {
        (row.finding_id, row.headline) for row in shop.rows("findings")
    }
    assert "card not arrived" in pgsluice("themes", "shop", "--limit", 1, url=url).stdout
    assert "In 80 of 212 graphs" in pgsluice("explain", "shop", first.items[0], url=url).stdout

    add(shop, texts("fee", 2, first=30))
    shop.db.execute("DELETE FROM graphs WHERE graph = 'My card has not arrived.'")
    assert shop.run().mode == "update"
    shop.db.execute(
        "UPDATE graphs SET topic = 'app', graph = 'The app crashed.' WHERE graph = 'I was charged a fee.'"
    )
    shop.restart()
    shop.run(verify=True)
    assert topics(shop) == whole(card=78, app=72, fee=60) and set(members(shop).values()) == {
        *before.values()
    }

    rows = shop.rows("theme_members"), shop.rows("themes")
    outcome = shop.run(rebuild=True)
    assert (shop.rows("theme_members"), shop.rows("themes")) == rows and not outcome.drifted_baskets
    options = {"source": "graphs", "basket_column": "id", "graph_column": "graph", "graph_format": "text"}
    call(shop.db, "create_job", "other", kind="graph", **options)
    shop.run("other")
    assert len(embedded) == len(set(embedded)) == 109 and not news(shop)
    assert shop.value("SELECT count(*) FROM sluice_internal.text_vector") == 2 * 107

    # Four texts would be too few to hide among.
    shop.db.execute("DELETE FROM graphs WHERE id IN (SELECT id FROM graphs WHERE topic = 'fee' OFFSET 4)")
    shop.run()
    assert topics(shop) == whole(card=78, app=72)
    shop.db.execute("TRUNCATE graphs")
    shop.run()
    assert not members(shop)


@pytest.mark.parametrize("options", [{}, {"time_column": "id"}], ids=["untimed", "timed"])
def test_a_new_topic_becomes_a_theme_and_news_once(shop, options):
    start(shop, **options)
    shop.run()
    add(shop, texts("dog"))
    shop.run()
    add(shop, texts("dog", 10, first=30))
    shop.run(rebuild=True)
    assert topics(shop) == whole(card=80, app=70, fee=60, dog=40)
    (items,) = [row.items for row in shop.rows("themes") if row.theme == "dog bit"]
    appeared = [each for each in news(shop) if each[0] != "decline"]
    assert appeared == [("theme", items, "appeared", "30 texts (12%) are about “dog bit”, which is new.")]
    if options:
        (trend,) = shop.rows("trends")
        assert (trend.items, trend.pattern) == (items, f"dog bit ({items[0]})")
        assert trend.headline.startswith("The theme “dog bit” is new since")
        assert sum(row[6] for row in shop.rows("timelines") if row.items == items) == 40


def test_a_new_process_goes_on_from_the_stored_neighbours(shop, monkeypatch):
    start(shop)
    shop.run()
    searches, find_all = [], Neighbours._find_all
    monkeypatch.setattr(Neighbours, "_find_all", lambda self: searches.append(self) or find_all(self))
    # So some runs write a new base, one of them with no new text.
    monkeypatch.setattr(snapshots, "MOST_ENTRIES", 1)
    for new in (texts("fee", 2, 30), [], texts("dog", 3), texts("app", 1, 35), texts("dog", 27, 3)):
        add(shop, new)
        shop.db.execute("UPDATE graphs SET id = -id WHERE id = (SELECT min(id) FROM graphs WHERE id > 0)")
        shop.restart()
        shop.run(verify=True)
    assert topics(shop) == whole(card=80, app=71, fee=62, dog=30) and not searches


def test_a_server_names_a_new_theme_apart_from_its_runs(shop, embedded):
    start(shop)
    shop.run()
    add(shop, texts("dog"))
    call(shop.db, "refresh", "shop")
    shop.db.execute("UPDATE sluice_internal.job_state SET findings_due_at = now()")
    job_id = jobs.named(shop.db, "shop").id
    assert shop.runner.run(job_id, Request(scheduled=True)).findings_due
    assert topics(shop) == whole(card=80, app=70, fee=60)
    shop.runner.find(job_id)
    assert topics(shop) == whole(card=80, app=70, fee=60, dog=30) and len(embedded) == 136


def test_texts_with_no_word_to_show_and_too_few_for_the_count(shop):
    create(shop, key="id integer, topic text", graph_format="text", theme_count=50, max_length=0)
    for rows in ([], [("", "Ada Lovelace")], [("", "Ada Lovelace")] * 6, texts("app", 3)):
        add(shop, rows)
        shop.run(verify=True)
    assert topics(shop) == {("", "a person"): 7}


def test_the_figures_equal_plain_sql_after_an_update(shop):
    start(shop, time_column="id")
    shop.run()
    add(shop, texts("dog") + texts("app", 5, first=35))
    shop.db.execute("DELETE FROM graphs WHERE id % 9 = 0")
    shop.run()
    ((before, after, true_before, true_after),) = shop.db.execute(
        """SELECT support_before, support_after, avg(is_in) FILTER (WHERE id < onset_number)::float8,
            avg(is_in) FILTER (WHERE id >= onset_number)::float8
        FROM sluice.trends JOIN sluice.themes t USING (items), graphs, LATERAL (
            SELECT count(*) AS is_in FROM sluice.theme_members
            WHERE (theme_id, graph) = (t.theme_id, id::text)) m
        GROUP BY 1, 2"""
    )
    assert (before, after) == pytest.approx((true_before, true_after))
    shop.db.execute(
        """ALTER TABLE graphs ADD at date; ALTER TABLE graphs RENAME graph TO body;
        CREATE TABLE concept AS SELECT id::text AS graph, 0 AS id, topic AS type FROM graphs;
        CREATE TABLE relation AS SELECT graph, 0 AS origin, 'is' AS label, 0 AS target FROM concept"""
    )
    only = {"themes": "true", "theme_members": "graph LIKE '%1'", "phrases": "true", "patterns": "false"}
    recount = Recount(shop.db, only)
    assert recount.check("phrases") > 10
    assert recount.check("themes") == 4 and recount.check("theme_members") > 20


def test_theme_count_and_the_window(shop):
    start(shop, theme_count=2, time_column="id")
    shop.run()
    assert len(set(members(shop).values())) == 2
    call(shop.db, "alter_job", "shop", theme_count=7)
    assert (shop.run(verify=True).mode, len(set(members(shop).values()))) == ("update", 7)
    call(shop.db, "alter_job", "shop", reset=["theme_count"])
    shop.run()
    assert topics(shop) == whole(card=80, app=70, fee=60) and not news(shop)
    call(shop.db, "alter_job", "shop", max_age=99)
    shop.run(verify=True)
    assert min(map(int, members(shop))) in (113, 114)
    call(shop.db, "alter_job", "shop", graph_format="cgif", filter="false", reset=["max_age"])
    shop.run()
    for table in ("theme", "theme_member", "text_vector"):
        assert not shop.value(f"SELECT count(*) FROM sluice_internal.{table}")


def test_headlines_have_phrases_and_views_have_patterns(shop):
    start(shop, attribute_column="topic")
    shop.run()
    by_sides = {frozenset((row.antecedent, row.consequent)): row.headline for row in shop.rows("insights")}
    headline = by_sides[frozenset(("[not arrive]", "[topic=card]"))]
    assert "“not arrived”" in headline and " topic=card, " in headline
    assert not [row.headline for row in shop.rows("findings") if "[" in row.headline]


def test_without_the_model_a_job_runs_on_and_keeps_its_themes(shop, url, tmp_path):
    start(shop)
    shop.run()
    before = members(shop)
    add(shop, texts("dog"))
    shop.db.execute("DELETE FROM graphs WHERE id = %s", [gone := min(before)])
    pgsluice("run", "shop", "--rebuild", url=url, env={"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"})
    del before[gone]
    assert members(shop) == before and shop.job().baskets == 241
    assert "can't be fetched" in shop.job().notice and sentence_models.VARIABLE in shop.job().notice
    shop.run(rebuild=True)
    assert members(shop).items() >= before.items() and len(members(shop)) == len(before) + 30
    assert shop.job().notice is None


def test_a_folder_of_ones_own(shop, tmp_path, monkeypatch, embedded):
    network, tokenizer = sentence_models.find("en").files
    monkeypatch.setenv(sentence_models.VARIABLE, str(tmp_path))
    start(shop)
    shop.run()
    assert "needs the files onnx/model.onnx and tokenizer.json" in shop.job().notice
    assert shop.rows("patterns") and not members(shop)

    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").symlink_to(network)
    (tmp_path / "tokenizer.json").write_text(json.dumps(json.loads(Path(tokenizer).read_text())))
    shop.run(rebuild=True)
    assert topics(shop) == whole(card=80, app=70, fee=60) and sentence_models.find("de")
    # To the job these other bytes are another model.
    monkeypatch.delenv(sentence_models.VARIABLE)
    before = members(shop)
    add(shop, texts("fee", 1, first=30))
    assert (shop.run().mode, len(embedded)) == ("rebuild", 2 * 106 + 1)
    assert members(shop).items() > before.items()


def test_a_download_with_the_wrong_hash_is_refused(monkeypatch):
    monkeypatch.setitem(sentence_models._FILES, "tokenizer.json", "0" * 64)
    with pytest.raises(sentence_models.NoModel, match="wrong SHA-256"):
        sentence_models._default.__wrapped__()


def test_other_languages_go_by_their_words(shop, monkeypatch, embedded):
    # English texts and their parser stand in, as no other language's model is installed.
    english = language_models.find("en")
    monkeypatch.setattr(language_models, "find", lambda language: english)
    start(shop, language="nl")
    shop.run()
    found = topics(shop)
    assert sum(found.values()) == 210 and len({theme for _, theme in found}) == len(found) <= 5
    assert "shared words" in shop.job().notice and not embedded


def test_a_database_without_curly_quotes(server_url):
    with disposable_database(server_url, options="ENCODING 'LATIN1' LOCALE 'C'") as name:
        schema.migrate(url := with_database(server_url, name))
        with database.connect(url) as db, database.Pool(url) as pool:
            start(shop := Shop(db, pool))
            shop.run()
            add(shop, texts("dog"))
            shop.run()
            assert [each[-1] for each in news(shop)] == ["30 texts (12%) are about 'dog bit', which is new."]


def test_names_leave_the_news_when_they_are_no_longer_kept(shop):
    start(shop, keep_names=True)
    shop.run()
    add(shop, [("name", f"Ada Lovelace wrote{end}") for _, end in AROUND * 2])
    shop.run()
    assert "Lovelace" in str(news(shop))
    call(shop.db, "alter_job", "shop", reset=["keep_names"])
    shop.run()
    for (table,) in shop.db.execute(
        "SELECT tablename FROM pg_tables WHERE schemaname = 'sluice_internal'"
    ).fetchall():
        assert "Lovelace" not in str(shop.db.execute(f"TABLE sluice_internal.{table}").fetchall()), table
