"""Jobs on raw text, with spaCy's real English model."""

import json

import pytest

from pgsluice.formats import content_words, text
from pgsluice.formats.limits import MAX_TEXT
from tests.server.kinds.test_graph_jobs import create
from tests.shop import call
from tests.support import pgsluice

pytestmark = pytest.mark.xdist_group("text")

TEXTS = ["My card hasn't arrived", "the card did not arrive", "The app crashed.", "The app crashed."]


@pytest.fixture
def parsed(monkeypatch):
    """The texts that go to the parser."""
    seen, read_all = [], text.read_all
    monkeypatch.setattr(text, "read_all", lambda texts, *rest: seen.extend(texts) or read_all(texts, *rest))
    return seen


def stored(shop):
    return shop.value("SELECT count(*) FROM sluice_internal.parse")


def test_a_text_is_parsed_once(shop, parsed, monkeypatch):
    create(shop, enumerate(TEXTS), graph_format="text")
    shop.run()
    relations = {row.pattern: row[6] for row in shop.rows("patterns") if row.length}
    assert relations == {"[not arrive]->(agent)->[card]": 2, "[crash]->(agent)->[app]": 2}
    shop.restart()
    shop.db.execute("UPDATE graphs SET graph = 'I lost it' WHERE id = 0")
    shop.run(verify=True)
    assert (shop.run(rebuild=True).drifted_baskets, stored(shop)) == (0, 3)
    call(
        shop.db,
        "create_job",
        "other",
        kind="graph",
        source="graphs",
        basket_column="id",
        graph_column="graph",
        graph_format="text",
    )
    shop.run("other")
    assert (parsed, stored(shop)) == ([*TEXTS[:3], "I lost it"], 6)
    call(shop.db, "drop_job", "other")

    monkeypatch.setattr(content_words, "VERSION", -1)
    assert (shop.run().mode, len(parsed), stored(shop)) == ("rebuild", 7, 3)


def test_names_that_are_no_longer_kept_leave_no_trace(shop):
    create(shop, enumerate(TEXTS), graph_format="text", keep_names=True)
    shop.run()
    shop.insert([(key, "Ada Lovelace paid.") for key in (7, 8)], "graphs")
    shop.run()
    assert "Ada" in str(shop.rows("rule_events"))
    call(shop.db, "alter_job", "shop", reset=["keep_names"])
    shop.run(verify=True)
    assert "[pay]->(agent)->[PERSON]" in {row.pattern for row in shop.rows("patterns")}
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'sluice_internal'"
    for (table,) in shop.db.execute(tables).fetchall():
        assert "Lovelace" not in str(shop.db.execute(f"TABLE sluice_internal.{table}").fetchall()), table


def test_odd_texts_do_not_fail_the_job(shop):
    odd = [None, "", "🙂", "<div></div>", "Ma carte n'est pas arrivée", "word " * (MAX_TEXT // 4)]
    create(shop, enumerate(TEXTS + odd), graph_format="text")
    shop.run(verify=True)
    assert (shop.job().baskets, shop.job().ignored_lines) == (5, 4)
    (rejected,) = shop.rows("rejected")
    assert rejected.key == "9" and "is longer than 100,000 characters" in rejected.error


def test_a_json_string_is_read_as_its_text(shop):
    create(shop, [(key, json.dumps('The "app"\ncrashed.')) for key in (1, 2)], graph_format="text")
    shop.db.execute("ALTER TABLE graphs ALTER graph TYPE jsonb USING graph::jsonb")
    shop.run()
    assert {row.item for row in shop.rows("items")} == {"app", "crash"}


def test_a_language_without_a_model_fails_with_the_command(shop):
    create(shop, enumerate(TEXTS), graph_format="text", language="fi")
    assert "python -m spacy download fi_core_news_sm" in shop.attempt().error


def test_explain_shows_the_sentences(shop, url):
    create(shop, enumerate([*TEXTS, "Where is my refund?"]), graph_format="text")
    shop.run()
    shown = pgsluice("explain", "shop", "not arrive", "card", url=url).stdout
    assert (
        "In 2 of 5 graphs (40%)" in shown
        and all(each in shown for each in TEXTS[:2])
        and "crashed" not in shown
    )
    assert "Where is my refund?" in pgsluice("explain", "shop", "refund", url=url).stdout
